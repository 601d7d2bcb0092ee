"""The files that a sandbox starts with, and how much room they take."""

import os
import shutil
import stat
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from msgspec import Struct

from autograder.model import Limits, Program

MAX_FILES = 50_000
MAX_OPEN_FILES = 1024
# A sandbox can pass its limits by this much, so that one that has passed them can be told from one
# that has just reached them.
SPARE_BYTES, SPARE_FILES = 1 << 20, 100
_BLOCK = 4096
_IN_MEMORY = 64 << 20  # of the files that it starts with; more than this go on disk


class Workspace(Struct, frozen=True):
    """Names are relative to the working folder."""

    path: str  # of the working folder, below `work/` in the sandbox's home
    copied: dict[str, Path]
    linked: dict[str, Path]
    size: int  # of all the files that it starts with
    count: int

    @property
    def small(self) -> bool:
        return self.size <= _IN_MEMORY

    def folder(self, home: Path) -> Path:
        return home / "work" / self.path

    def room(self, limits: Limits) -> tuple[int, int]:
        """The bytes and the files that it may hold. What it starts with is free."""
        return self.size + (limits.disk_mb << 20), self.count + MAX_FILES

    def copy_to(self, home: Path, hidden: Collection[Path]) -> None:
        """This runs before the walls are up, so it takes no name or byte of a student's."""
        (home / "tmp").mkdir(parents=True)
        self.folder(home).mkdir(parents=True)
        for name, source in self.copied.items():
            (self.folder(home) / name).parent.mkdir(parents=True, exist_ok=True)
            for path, found in _walk(source, set(hidden)):
                target = self.folder(home) / name / path.relative_to(source)
                if stat.S_ISDIR(found.st_mode):
                    target.mkdir(exist_ok=True)
                elif stat.S_ISLNK(found.st_mode):
                    target.symlink_to(path.readlink())
                elif stat.S_ISREG(found.st_mode):
                    shutil.copyfile(path, target)
                    target.chmod(0o755 if found.st_mode & 0o111 else 0o644)


def plan_workspace(
    path: str,
    files: Mapping[str, bytes | Path],
    shared: Mapping[str, Path],
    left: bytes,
    link_past: float,
) -> Workspace:
    """Copy every supplied file, but for those in a `shared` folder and those past `link_past`."""
    up = "../" * len(Path(path).parts)
    linked = {up + name: real for name, real in shared.items() if not Path(name).is_absolute()}
    copied, size, count = {}, len(left), 0
    for name, content in files.items():
        if isinstance(content, bytes):
            size, count = size + _on_disk(len(content)), count + 1
            continue
        real = content.resolve()
        is_shared = any(map(real.is_relative_to, shared.values()))
        if not is_shared and (taken := _measure(real, link_past - size)):
            copied[name] = real
            size, count = size + taken[0], count + taken[1]
        else:
            linked[name] = real
    return Workspace(path, copied, linked, size, count)


def contents(files: Mapping[str, bytes | Path]) -> dict[str, tuple[int, bytes]]:
    """The mode and the bytes of each file that the sandbox itself is to write."""
    return {
        name: (0o755 if isinstance(content, Program) else 0o644, bytes(content))
        for name, content in files.items()
        if isinstance(content, bytes)
    }


def _measure(path: Path, limit: float) -> tuple[int, int] | None:
    """The bytes and the files that a copy would take, unless that is over `limit` bytes."""
    size = count = 0
    for _, found in _walk(path, ()):
        size, count = size + _on_disk(found.st_size), count + 1
        if size > limit:
            return None
    return size, count


def _on_disk(size: int) -> int:
    return size + -size % _BLOCK


def _walk(path: Path, left_out: Collection[Path]) -> Iterator[tuple[Path, os.stat_result]]:
    if path not in left_out:
        yield path, (found := path.lstat())
        for child in path.iterdir() if stat.S_ISDIR(found.st_mode) else ():
            yield from _walk(child, left_out)
