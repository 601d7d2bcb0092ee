"""A course folder, laid out as its nbgrader configuration says."""

import glob
import os
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from nbgrader.converters import Autograde
from nbgrader.exchange.default import Exchange
from nbgrader.preprocessors import AssignLatePenalties
from sqlalchemy import URL, make_url
from traitlets.config import Config

from autograder.course.assignment import AssignmentReader
from autograder.course.config import (
    CONFIG_FILE,
    QUIET,
    Autograder,
    load_config,
    read_directory,
    read_limits,
    reading_config,
)
from autograder.course.gradebook import Gradebook
from autograder.course.late import per_day
from autograder.course.source import source_notebooks
from autograder.course.state import FOLDER, RECORD_FILE, State
from autograder.model import Assignment, UserError

Step = Literal["source", "release", "submitted", "autograded", "feedback"]
STEPS = (
    "source",
    "source_with_tests",
    "solution",
    "release",
    "submitted",
    "autograded",
    "feedback",
)


class Course:
    """A course's folders and settings. It is safe to share between threads."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.directory = read_directory(config)  # nbgrader's CourseDirectory
        self.root = Path(self.directory.root)
        self.shared: bool = self.directory.groupshared
        self.state = State(self.root, shared=self.shared)
        self.limits = read_limits(config)
        self.solutions_must_pass = Autograder(config=config).solutions_must_pass
        autograde = Autograde(self.directory, config=config, log=QUIET)
        self.enrols: bool = autograde.create_student
        self._exchange = Exchange(self.directory, config=config, log=QUIET)
        self.timezone: str | None = config.Exchange.get("timezone") or None
        self._wanted = self.directory.student_id, self.directory.student_id_exclude.split(",")
        own = Autograder(config=config).db_url
        self.record_url = self._located(own or f"sqlite:///{FOLDER}/{RECORD_FILE}")
        penalties = AssignLatePenalties(parent=autograde, log=QUIET)
        penalties.init_plugin()
        self._late_plugin = penalties.plugin_inst if penalties.enabled else None
        self.gradebook_url = self._located(self.directory.db_url)

    def _located(self, address: str) -> URL:
        """A database's URL, with a relative SQLite path taken from the course's folder."""
        url = make_url(address)
        if url.get_backend_name() != "sqlite":
            return url
        return url.set(database=str(self.root / (url.database or "")))

    @classmethod
    def open(cls, root: Path | None = None) -> Self:
        """The course whose `nbgrader_config.py` is in `root`, by default the current folder."""
        folder = (root or Path.cwd()).resolve()
        with reading_config(folder):
            course = cls(load_config(folder))
        if not (folder / CONFIG_FILE).exists() and not course.assignments():
            above = next((each for each in folder.parents if (each / CONFIG_FILE).exists()), None)
            advice = (
                f"Run this in {above}."
                if above
                else "Go to your course's folder, or start one with `autograder init DIR`."
            )
            raise UserError(f"{folder} is not a course: it has no {CONFIG_FILE}. {advice}")
        return course

    @cached_property
    def gradebook(self) -> Gradebook:
        return Gradebook(self.gradebook_url, self.directory.course_id, self.state)

    def late_rule(
        self, percent: float | None
    ) -> Callable[[str, float, float], float | None] | None:
        """An assignment's own per-day penalty, or else the configured plug-in."""
        plugin = self._late_plugin if percent is None else per_day(percent)
        return plugin.late_submission_penalty if plugin else None

    def folder(self, step: Step, assignment: str, student: str = ".") -> Path:
        name = getattr(self.directory, f"{step}_directory")
        return Path(self.directory.format_path(name, student, assignment))

    def assignments(self) -> list[str]:
        """The folders in `source/` that hold a notebook."""
        names = self._matches(self.folder("source", "\0"))
        return [name for name in names if source_notebooks(self.folder("source", name))]

    def students(self, assignment: str) -> list[str]:
        """The names of the folders in `submitted/` that have this assignment."""
        return list(
            filter(self.includes, self._matches(self.folder("submitted", assignment, "\0")))
        )

    def includes(self, student: str) -> bool:
        """Whether the configuration, or one of nbgrader's buttons, leaves this student in."""
        wanted, excluded = self._wanted
        return student not in excluded and (student == wanted or fnmatchcase(student, wanted))

    def misplaced(self, assignment: str) -> list[Path]:
        """What is named like the assignment in `submitted/`, but is not where work is read from."""
        top = self.root / self.directory.submitted_directory
        placed = self._matches(self.folder("submitted", assignment, "\0"))
        folders = {self.folder("submitted", assignment, student) for student in placed}
        read = {path for folder in folders for path in (folder, *folder.parents)}
        others = [path for path in top.glob("*") if path not in read]
        paths = [*others, *(path for folder in others for path in folder.glob("*"))]
        names = {f"{assignment}{suffix}".casefold() for suffix in ("", ".ipynb", ".zip")}
        return sorted(path for path in paths if path.name.casefold() in names)

    @staticmethod
    def _matches(template: Path) -> list[str]:
        """The names that make `template` exist when put in place of its NUL."""
        parts = str(template).split("\0")
        pattern = re.compile("(.*)".join(map(re.escape, parts)), re.DOTALL)
        paths = glob.glob("*".join(map(glob.escape, parts)))  # noqa: PTH207
        # A stray file among the students' folders is no student. One in a submission's place is.
        paths = [path for path in paths if parts[-1] or Path(path).is_dir()]
        return sorted(found[1] for path in paths if (found := pattern.fullmatch(path)))

    def require(self, assignment: str) -> None:
        """Refuse a name that is not one of this course's assignments."""
        if assignment not in (names := self.assignments()):
            known = f"It has: {', '.join(names)}." if names else "It has none yet."
            source = self.directory.source_directory
            raise UserError(f"There is no assignment {assignment!r} in {source}/. {known}")

    def assignment(self, name: str) -> Assignment:
        """The assignment as `source/` has it now."""
        self.require(name)
        return self.reader.read(name)

    @cached_property
    def reader(self) -> AssignmentReader:
        return AssignmentReader(self.directory, self.state, self.folder, self.private())

    def private(self) -> tuple[Path, ...]:
        """The folders and files that students' code must never see."""
        folders = [self.root / getattr(self.directory, f"{step}_directory") for step in STEPS]
        folders += [self.root, self.root / "reference", self.state.folder]
        folders += [Path(self._exchange.root), Path(self._exchange.cache)]
        return tuple(sorted({path.resolve() for path in (*folders, *self.database_files())}))

    def database_files(self) -> list[Path]:
        urls = (self.gradebook_url, self.record_url)
        return [Path(url.database or "") for url in urls if url.get_backend_name() == "sqlite"]

    def uses_exchange(self) -> bool:
        name = self.directory.course_id
        return bool(name) and os.path.exists(Path(self._exchange.root, name))  # noqa: PTH110
