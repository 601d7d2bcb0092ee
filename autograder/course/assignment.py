"""Gather all that grading one assignment uses."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from nbgrader.converters import Autograde
from nbgrader.coursedir import CourseDirectory

from autograder.course import fingerprint
from autograder.course.config import QUIET, read_limits
from autograder.course.source import SourceReader, source_notebooks, supplied_files
from autograder.course.state import State
from autograder.model import Assignment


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
        supplied = supplied_files(folder, self._directory.ignore, list(own))
        reference = Path(self._directory.root) / "reference" / name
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
        )
        return fingerprint.with_fingerprint(assignment)
