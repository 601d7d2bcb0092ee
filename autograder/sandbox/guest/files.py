"""The working folder."""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from autograder.sandbox import wire

_WRITING = os.O_WRONLY | os.O_RDWR
_CHANGES = {"os.mkdir": 1, "os.remove": 1, "os.rename": 2, "shutil.rmtree": 1}
_MAX_WRITTEN = 2000
_known: set[Path] | None = None


def furnish(copied: dict[str, bytes], linked: dict[str, Path]) -> None:
    for name, target in linked.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).symlink_to(target)
    if linked:
        sys.addaudithook(_CopyOnWrite({str(Path(n).absolute()): to for n, to in linked.items()}))
    for name, content in copied.items():
        with suppress(OSError):  # a name that clashes, or that this file system refuses
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content)


def remove_new(home: Path) -> None:
    """Remove what has appeared since the first use of this function."""
    global _known
    present = set(_within(home))
    _known = present if _known is None else _known
    for path in sorted(present - _known, reverse=True):
        with suppress(OSError):
            path.rmdir() if path.is_dir() and not path.is_symlink() else path.unlink()


def written(home: Path) -> list[tuple[str, np.ndarray]]:
    """The working folder's own files, as far as they fit in one reply."""
    found, room = [], wire.MAX_ARRAYS
    for path in sorted(_within(home / "work"))[:_MAX_WRITTEN]:
        with suppress(OSError):
            if path.is_file() and not path.is_symlink() and path.stat().st_size <= room:
                found.append((str(path.relative_to(home / "work")), np.fromfile(path, np.uint8)))
                room -= found[-1][1].size
    return found


def _within(folder: Path) -> list[Path]:
    found = []
    with suppress(OSError, RecursionError):
        for entry in os.scandir(folder):
            found.append(Path(entry.path))
            if entry.is_dir(follow_symlinks=False):
                found += _within(Path(entry.path))
    return found


class _CopyOnWrite:
    """Swaps a link to read-only data for a copy, just before the notebook writes through it."""

    def __init__(self, links: dict[str, Path]) -> None:
        self.links = links

    def __call__(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "open" and args[2] & _WRITING:
            self.detach(args[0])
        elif event in _CHANGES:
            for path in args[: _CHANGES[event]]:
                self.detach(path)

    def detach(self, name: Any) -> None:
        if isinstance(name, int):
            return
        path = Path(os.path.normpath(Path(os.fsdecode(name)).absolute()))
        for link in (path, *path.parents):
            if (target := self.links.pop(str(link), None)) and link.is_symlink():
                link.unlink()
                if target.is_dir():
                    # File by file, since the folder may be far larger than the disk limit.
                    link.mkdir()
                    for child in target.iterdir():
                        (link / child.name).symlink_to(child)
                        self.links[str(link / child.name)] = child
                    self.detach(path)
                else:
                    shutil.copyfile(target, link)
