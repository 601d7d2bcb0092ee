"""Gather all that grading one assignment uses."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from msgspec import structs
from nbgrader.converters import Autograde
from nbgrader.coursedir import CourseDirectory
from nbgrader.exchange.default import Exchange

from autograder.course import fingerprint
from autograder.course.config import QUIET, Autograder, read_limits, read_timeout_func
from autograder.course.releases import mends_since_release
from autograder.course.shared import shared_folders
from autograder.course.source import SourceReader, source_notebooks, supplied_files
from autograder.course.state import State
from autograder.model import Assignment
from autograder.model.assignment import USUAL_FOLDER

# In `source/NAME/`. nbgrader leaves out a notebook in a subfolder, unless its own name starts with
# a dot: that it would copy to `release/`, solutions and all.
TEMPLATE = ".personal/template.ipynb"


class AssignmentReader:
    def __init__(
        self,
        directory: CourseDirectory,
        state: State,
        folder: Callable[[Literal["source", "release"], str], Path],
        private: tuple[Path, ...],
    ) -> None:
        self._directory, self._state = directory, state
        self._folder, self._private = folder, private
        self._limits = read_limits(directory.config)
        self._timeout_func = read_timeout_func(directory.config)
        self._shared = Autograder(config=directory.config).shared_folders
        exchange = Exchange(directory, config=directory.config, log=QUIET)
        self._outbound = Path(exchange.root, directory.course_id, "outbound")
        self._source = SourceReader(directory, state)
        autograde = Autograde(directory, config=directory.config, log=QUIET)
        self._own_files: dict[str, list[str]] = autograde.exclude_overwriting

    def own_files(self, assignment: str) -> dict[str, Path]:
        """Released files that students edit and hand in (`Autograde.exclude_overwriting`)."""
        folder = self._folder("source", assignment)
        names = (Path(name).as_posix() for name in self._own_files.get(assignment, ()))
        return {name: folder / name for name in names if (folder / name).is_file()}

    def read(self, name: str) -> Assignment:
        secret = self._state.secret
        folder = self._folder("source", name)
        notebooks = tuple(self._source.read(name, path) for path in source_notebooks(folder))
        own = self.own_files(name)
        supplied = supplied_files(folder, self._directory.ignore, list(own), self._private)
        released = [self._folder("release", name), self._outbound / name]
        reference = Path(self._directory.root) / "reference" / name
        template = None
        if (folder / TEMPLATE).is_file():
            template = structs.replace(self._source.read(name, folder / TEMPLATE), name=name)
        checked = (reference / "checks.py").exists()
        assignment = Assignment(
            name=name,
            notebooks=notebooks,
            fingerprint="",
            secret=secret,
            supplied=supplied,
            own_files=own,
            reference=reference if checked else None,
            limits=self._limits,
            cache=self._state.folder / "cache" / name,
            private=self._private,
            shared=shared_folders(self._shared, Path(self._directory.root), self._private),
            working_folder=self._working_folder(name),
            timeout_func=self._timeout_func,
            mends=mends_since_release(self._state, name, notebooks, released),
            template=template,
        )
        return fingerprint.with_fingerprint(assignment)

    def _working_folder(self, name: str) -> str | None:
        """Where nbgrader would run the notebooks, unless that is the usual place."""
        step, student = self._directory.autograded_directory, "{student_id}"
        path = self._directory.format_path(step, student, name)
        folder = os.path.relpath(path, self._directory.root)
        return None if folder == f"{USUAL_FOLDER}/{name}" else folder
