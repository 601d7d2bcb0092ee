"""A course folder, laid out as its nbgrader configuration says."""

import glob
import re
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

from nbgrader.converters import Autograde
from nbgrader.exchange.default import Exchange
from nbgrader.preprocessors import AssignLatePenalties
from sqlalchemy import make_url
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
from autograder.course.entries import LateRule
from autograder.course.gradebook import Gradebook
from autograder.course.late import per_day, read_policy
from autograder.course.source import source_notebooks
from autograder.course.state import State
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
    """Safe to share between threads."""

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
        self.timezone: str = self._exchange.timezone
        penalties = AssignLatePenalties(parent=autograde, log=QUIET)
        penalties.init_plugin()
        self._late_plugin = penalties.plugin_inst if penalties.enabled else None
        self._db_url = make_url(self.directory.db_url)
        self._db_file = None
        if self._db_url.get_backend_name() == "sqlite":
            self._db_file = self.root / (self._db_url.database or "")
            self._db_url = self._db_url.set(database=str(self._db_file))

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
        return Gradebook(self._db_url, self.directory.course_id, self.state, self.late_rule)

    def late_rule(self, assignment: str) -> LateRule | None:
        """The assignment's own per-day penalty, or else the configured plug-in."""
        percent = read_policy(self.state, assignment).percent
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
        """Everyone with a folder in `submitted/`, unless the configuration leaves them out."""
        excluded = self.directory.student_id_exclude.split(",")
        wanted = self.directory.student_id
        return [
            student
            for student in self._matches(self.folder("submitted", assignment, "\0"))
            if student not in excluded and (student == wanted or fnmatchcase(student, wanted))
        ]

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

    def own_files(self, assignment: str) -> dict[str, Path]:
        return self.reader.own_files(assignment)

    def assignment(self, name: str, *, sync: bool = True) -> Assignment:
        """The assignment as `source/` has it now. `sync` brings the gradebook's cells into step."""
        self.require(name)
        assignment = self.reader.read(name)
        if sync:
            self.gradebook.sync(assignment)
        return assignment

    @cached_property
    def reader(self) -> AssignmentReader:
        return AssignmentReader(self.directory, self.state, self.folder, self._private())

    def _private(self) -> tuple[Path, ...]:
        folders = [self.root / getattr(self.directory, f"{step}_directory") for step in STEPS]
        folders += [self.root, self.root / "reference", self.state.folder]
        folders += [Path(self._exchange.root), Path(self._exchange.cache)]
        if self._db_file:
            folders.append(self._db_file)
        return tuple(sorted({path.resolve() for path in folders}))
