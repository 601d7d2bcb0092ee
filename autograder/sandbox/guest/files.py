"""The working folder."""

import os
import shutil
import stat
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import msgpack

_WRITING = os.O_WRONLY | os.O_RDWR
_CHANGES = {"os.mkdir": 1, "os.remove": 1, "os.rename": 2, "shutil.rmtree": 1}
CLOCK_TICK = 0.011  # seconds; two writes within one can leave a file with the same time
_GONE = 0  # in place of a mode
_known: set[Path] | None = None
_given: dict[Path, tuple[int, ...]] = {}


def furnish(files: dict[str, tuple[int, bytes]], linked: dict[str, Path]) -> None:
    for name, target in linked.items():
        with suppress(FileExistsError):  # a shared folder that is named like the working one
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).symlink_to(target)
    if linked:
        sys.addaudithook(_CopyOnWrite({str(Path(n).absolute()): to for n, to in linked.items()}))
    for name, (mode, content) in files.items():
        _put(Path(name), stat.S_IFREG | mode, content)


def has_barred_programs(folder: Path) -> bool:
    """Whether there are programs here that cannot be run, as on a `/tmp` mounted `noexec`."""
    barred = os.statvfs(folder).f_flag & getattr(os, "ST_NOEXEC", 0)
    return bool(barred) and any(p.is_file() and p.stat().st_mode & 0o111 for p in within(folder))


def apply_changes(root: Path, packed: bytes) -> None:
    """Note how the files are now, and then do to them what the earlier notebooks did."""
    _given.update(_versions(root))
    time.sleep(CLOCK_TICK)
    with suppress(ValueError, TypeError):  # it comes from a sandbox, and may be anything
        for name, mode, content in msgpack.decode(packed) if packed else ():
            _put(root / os.fsdecode(name), mode, content)


def pack_changes(root: Path) -> bytes:
    """All that differs from what `apply_changes` first saw. Empty if nothing does."""
    now = _versions(root)
    changes = [(path, _GONE, b"") for path in sorted(_given.keys() - now.keys(), reverse=True)]
    for path, (mode, *_) in sorted(now.items()):
        if now[path] != _given.get(path):
            with suppress(OSError):
                link = os.fsencode(path.readlink()) if stat.S_ISLNK(mode) else b""
                changes.append((path, mode, path.read_bytes() if stat.S_ISREG(mode) else link))
    named = [(os.fsencode(path.relative_to(root)), *rest) for path, *rest in changes]
    return msgpack.encode(named) if named else b""


def _versions(root: Path) -> dict[Path, tuple[int, ...]]:
    found = {path: path.lstat() for path in within(root)}
    return {
        path: (each.st_mode,) if stat.S_ISDIR(each.st_mode) else (each.st_mode, each.st_ctime_ns)
        for path, each in found.items()
    }


def _put(path: Path, mode: int, content: bytes) -> None:
    with suppress(OSError):  # a name that clashes, or that this file system refuses
        if path.is_symlink() or path.is_file():
            path.unlink()
        elif path.is_dir() and not stat.S_ISDIR(mode):
            path.rmdir()
        if mode != _GONE and not path.parent.is_dir():
            path.parent.mkdir(parents=True)
        if stat.S_ISDIR(mode):
            path.mkdir(exist_ok=True)
        elif stat.S_ISLNK(mode):
            path.symlink_to(os.fsdecode(content))
        elif stat.S_ISREG(mode):
            with open(path, "wb", opener=partial(os.open, mode=mode & 0o777)) as file:
                file.write(content)


def remove_new(home: Path) -> None:
    """Remove what has appeared since the first use of this function."""
    global _known
    present = set(within(home))
    _known = present if _known is None else _known
    for path in sorted(present - _known, reverse=True):
        with suppress(OSError):
            path.rmdir() if path.is_dir() and not path.is_symlink() else path.unlink()


def within(folder: Path) -> list[Path]:
    found = []
    with suppress(OSError, RecursionError):
        for entry in os.scandir(folder):
            found.append(Path(entry.path))
            if entry.is_dir(follow_symlinks=False):
                found += within(Path(entry.path))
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
