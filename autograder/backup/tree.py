"""Which of a course's files go into a copy, under what names, and which links are followed."""

import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from autograder.backup.archive import MAX_DEPTH, Entry, is_backup
from autograder.course import Course
from autograder.course.config import BUTTONS_FILE, CONFIG_FILE
from autograder.course.moving import folders_outside, shared_folders_of
from autograder.course.state import FOLDER, POINTER_FILE, RECORD_FILE
from autograder.model import UserError

GRADEBOOK = "gradebook.db"
RECORD = f"{FOLDER}/{RECORD_FILE}"
STORE = f"{FOLDER}/files"
VIEWS = ("submitted", "autograded", "feedback")
# These are remade when they are needed, or are written apart from the rest.
_LEFT_OUT = {
    *(".git", ".mypy_cache", ".ruff_cache", ".pytest_cache", "lost+found"),
    *(f"{FOLDER}/{name}" for name in ("locks", "cache", POINTER_FILE, f"{RECORD_FILE}.moved")),
    *(CONFIG_FILE, BUTTONS_FILE),
}
_BESIDE_SQLITE = ("", "-journal", "-wal", "-shm")


class Item(NamedTuple):
    name: str
    path: Path
    found: os.stat_result
    target: str = ""

    def entries(self) -> Iterator[Entry]:
        """The one entry, with its file open meanwhile, or none if that has gone."""
        if self.target or stat.S_ISDIR(self.found.st_mode):
            yield Entry(self.name, self.found.st_mode, target=self.target)
            return
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            yield Entry(self.name, self.found.st_mode, file, os.fstat(file.fileno()).st_size)


class Tree:
    def __init__(self, course: Course) -> None:
        self._root, self._private = course.root, course.private()
        self._outside = folders_outside(course)
        shared = (path.resolve() for path in shared_folders_of(course))
        self._shared = [path for path in shared if not path.is_relative_to(self._root)]
        self._views = [self._pattern(course, step) for step in VIEWS] + [[FOLDER, "earlier"]]
        within = ("/".join(each).split("*") for each in self._views)
        self._within_views = re.compile(
            "|".join("[^/]+".join(map(re.escape, parts)) + "/" for parts in within)
        )
        self._release = self._pattern(course, "release")
        databases = (self._root / GRADEBOOK, self._root / RECORD, *course.database_files())
        self._databases = {f"{path}{end}" for path in databases for end in _BESIDE_SQLITE}
        self._ours = {"reference", FOLDER, STORE, course.directory.source_directory}

    def items(self, wanted: Callable[[str], bool] = bool) -> Iterator[Item]:
        """Each folder comes before what is in it, and is entered only if it is `wanted`."""
        yield from self._walk(self._root, "", (self._root,), wanted)

    def is_view(self, name: str) -> bool:
        """Whether it lies among the students' folders, which change along with the record."""
        return bool(self._within_views.match(name))

    def leads_to_view(self, name: str) -> bool:
        return self.is_view(name) or any(
            all(map(fnmatchcase, name.split("/"), pattern)) for pattern in self._views
        )

    def _pattern(self, course: Course, step: str) -> list[str]:
        """The parts of the path to a step's folder, which may lie inside each student's."""
        path = self._root / getattr(course.directory, f"{step}_directory")
        path = path.resolve() if path.resolve().is_relative_to(self._root) else path
        folder = step if step in self._outside else os.path.relpath(path, self._root)
        start = course.directory.directory_structure.partition("{nbgrader_step}")[0]
        start = start.format(student_id="*" if step in VIEWS else ".", assignment_id="*")
        return list(Path(start + folder).parts)

    def _walk(
        self, here: Path, above: str, way: tuple[Path, ...], wanted: Callable[[str], bool]
    ) -> Iterator[Item]:
        if len(way) > MAX_DEPTH:
            raise UserError(f"{here} has over {MAX_DEPTH} levels of folders. Move it away.")
        paths = {}
        with suppress(FileNotFoundError):
            paths = {path.name: path for path in here.iterdir()}
        for last, path in sorted((paths if above else paths | self._outside).items()):
            name = above + last
            if wanted(name) and (item := self._item(name, path, way)):
                yield item
                if stat.S_ISDIR(item.found.st_mode):
                    yield from self._walk(item.path, f"{name}/", (*way, item.path), wanted)

    def _item(self, name: str, path: Path, way: tuple[Path, ...]) -> Item | None:
        if name in _LEFT_OUT or str(path) in self._databases:
            return None
        try:
            found = path.lstat()
            if stat.S_ISLNK(found.st_mode):
                if target := self._target(name, path, way):
                    return Item(name, path, found, target)
                path = path.resolve()
                found = path.stat()
        except FileNotFoundError:
            return None
        theirs = name.startswith(STORE) or self.is_view(name)
        if stat.S_ISDIR(found.st_mode):
            kept = theirs or not (path.name == "__pycache__" or (path / "pyvenv.cfg").exists())
            return Item(name, path, found) if kept else None
        plain = stat.S_ISREG(found.st_mode) and (theirs or not is_backup(path))
        return Item(name, path, found) if plain else None

    def _target(self, name: str, path: Path, way: tuple[Path, ...]) -> str:
        """Where a link is to lead in the copy, or nothing if what it leads to takes its place."""
        if self.is_view(name) or not path.exists():  # a student's could lead anywhere
            return str(path.readlink())
        real = path.resolve()
        if real.is_relative_to(self._root) and name not in (FOLDER, f"{FOLDER}/secret"):
            return os.path.relpath(real, (self._root / name).parent)
        if name in self._ours or self.leads_to_view(name) or name == "/".join(self._release):
            return ""
        # Following these would give students what they are not given now, or never end.
        withheld = any(each.is_relative_to(real) for each in (*way, *self._private))
        if (
            withheld
            or _depth(name, self._release) > 1
            or any(map(real.is_relative_to, self._shared))
        ):
            return str(real)
        return ""


def _depth(name: str, pattern: list[str]) -> int:
    """How many levels below the pattern's folder it lies."""
    parts = name.split("/")
    return len(parts) - len(pattern) if all(map(fnmatchcase, parts, pattern)) else 0
