"""The course as the portal's threads share it."""

import threading
import zipfile
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from io import BytesIO
from pathlib import Path

from autograder.course import Course
from autograder.course.rules import Rules, read_rules
from autograder.grading.ledger import Ledger
from autograder.model import Assignment
from autograder.notebooks.folder import is_clutter
from autograder.portal.attempts import Attempts
from autograder.portal.database import Database
from autograder.portal.questions import Questions

Versions = tuple[tuple[Path, int, int], ...]


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


class Site:
    def __init__(self, course: Course) -> None:
        self.course = course
        self.database = Database(course.state)
        self.attempts = Attempts(course.state, self.database)
        self.questions = Questions(course)
        self.problems: dict[str, str] = {}  # why an assignment's queue is not moving
        self._locks: defaultdict[tuple[str, ...], threading.Lock] = defaultdict(threading.Lock)
        self._assignments: dict[str, tuple[Versions, Assignment]] = {}

    def lock(self, *name: str) -> threading.Lock:
        return self._locks[name]

    def rules(self, name: str) -> Rules:
        return read_rules(self.course.state, name)

    def ledger(self, name: str) -> Ledger:
        return Ledger(self.course, name)

    def is_released(self, name: str) -> bool:
        """Whether students may see one of the course's assignments."""
        return any(self.course.folder("release", name).glob("*.ipynb")) and self.rules(name).visible

    def released(self) -> list[str]:
        return list(filter(self.is_released, self.course.assignments()))

    def knows(self, name: str, student: str) -> bool:
        return self.course.gradebook.is_enrolled(student) or student in self.course.students(name)

    def assignment(self, name: str) -> Assignment:
        """As its files have it now. It is read again only when one of them has changed."""
        reference = self.course.root / "reference"
        shared = (path for path in reference.glob("*") if not (path / "checks.py").exists())
        versions = _versions(self.course.folder("source", name), reference / name, *shared)
        with self.lock("assignment", name):
            if name not in self._assignments or self._assignments[name][0] != versions:
                self._assignments[name] = versions, self.course.assignment(name)
            return self._assignments[name][1]

    def handout(self, name: str) -> dict[str, Path]:
        """The released files by relative path, notebooks first. A link could lead to source/."""
        folder = self.course.folder("release", name).resolve()
        paths = sorted(folder.rglob("*"), key=lambda path: (path.suffix != ".ipynb", path))
        files = {path.relative_to(folder).as_posix(): path for path in paths if path.is_file()}
        return {
            relative: path
            for relative, path in files.items()
            if not is_clutter(relative) and path.resolve().is_relative_to(folder)
        }

    def handout_zip(self, name: str) -> bytes:
        files = self.handout(name)
        with self.lock("handout", name):
            return _kept_zip(name, tuple(files.items()), _versions(*files.values()))


def _versions(*places: Path) -> Versions:
    found = []
    for place in places:
        for path in place.rglob("*") if place.is_dir() else [place]:
            with suppress(FileNotFoundError):  # an editor is saving it
                if path.is_file() and "__pycache__" not in path.parts:
                    found.append((path, path.stat().st_size, path.stat().st_mtime_ns))
    return tuple(sorted(found))


def zipped(folder: str, files: Iterable[tuple[str, Path]]) -> bytes:
    content = BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for relative, path in files:
            archive.write(path, f"{folder}/{relative}")
    return content.getvalue()


@lru_cache(maxsize=4)  # a class downloads the handout all at once
def _kept_zip(folder: str, files: tuple[tuple[str, Path], ...], versions: Versions) -> bytes:
    return zipped(folder, files)
