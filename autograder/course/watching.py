"""Read an assignment again only when something that it is made from has changed."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from autograder.course.course import Course
from autograder.course.reference import used_files
from autograder.model import Assignment

Version = list[tuple[str, int, int]]


class AssignmentCache:
    def __init__(self, course: Course) -> None:
        self._course = course
        self._kept: dict[str, tuple[list[Path], Version, Assignment]] = {}
        self._lock = threading.Lock()

    def get(self, name: str) -> Assignment:
        if (kept := self._kept.get(name)) and kept[1] == version_of(kept[0]):
            return kept[2]
        with self._lock:
            self._course.require(name)
            places = self._places(name)
            version = version_of(places)
            if not (kept := self._kept.get(name)) or kept[1] != version:
                self._kept[name] = kept = places, version, self._course.assignment(name)
            return kept[2]

    def _places(self, name: str) -> list[Path]:
        course = self._course
        source, reference = course.folder("source", name), course.root / "reference" / name
        used = used_files(reference) if (reference / "checks.py").exists() else []
        ends = (course.config.IncludeHeaderFooter.get(each) for each in ("header", "footer"))
        return [
            source,
            course.folder("release", name),
            reference,
            *(path for path in used if not path.is_relative_to(reference)),
            *(course.root / each for each in ends if isinstance(each, str) and each),
        ]


def version_of(places: list[Path]) -> Version:
    """A value that changes with any file in these places, or with an installed library."""
    version = [each for place in places for each in _files(str(place), 20)]
    for entry in sys.path:
        if entry.endswith("-packages"):
            version += _files(entry, 0)
    return version


def _files(path: str, depth: int) -> Iterator[tuple[str, int, int]]:
    with suppress(OSError):  # it is not there, or an editor is saving it
        found = os.stat(path)  # noqa: PTH116 (a page may look at hundreds)
        yield path, found.st_size, found.st_ctime_ns
        for name in sorted(os.listdir(path)) if depth else ():  # noqa: PTH208
            if name != "__pycache__":
                yield from _files(f"{path}/{name}", depth - 1)
