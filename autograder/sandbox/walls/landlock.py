"""File access limited by Landlock, which needs no namespaces."""

import os
import stat
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from autograder.sandbox.view import DEVICES, View
from autograder.sandbox.walls.linux import libc

_CREATE, _ADD_RULE, _RESTRICT = 444, 445, 446
_EXECUTE, _WRITE, _READ, _LIST, _TRUNCATE = 1, 2, 4, 8, 1 << 14
_EVERYTHING = (1 << 15) - 1
_FOR_FILES = _EXECUTE | _WRITE | _READ | _TRUNCATE
_SCOPES = 0b11  # abstract sockets and signals
_FIRST_WITH_TRUNCATE, _FIRST_WITH_SCOPES = 3, 6
# Libraries size themselves by these, and fail on a file that exists but cannot be read. The rest
# give the user and `localhost` their names.
MACHINE = (
    "/proc/cpuinfo /proc/meminfo /proc/stat /proc/self /sys/devices/system/cpu /sys/fs/cgroup"
    " /etc/passwd /etc/group /etc/hosts /etc/host.conf /etc/nsswitch.conf"
)


def version() -> int:
    return libc("syscall", _CREATE, None, 0, 1)


def enter(view: View, folder: Path) -> None:
    if version() < _FIRST_WITH_TRUNCATE:
        raise OSError("this kernel's Landlock is too old to protect files")
    handled = struct.pack("3Q", _EVERYTHING, 0, _SCOPES if version() >= _FIRST_WITH_SCOPES else 0)
    ruleset = libc("syscall", _CREATE, handled, len(handled), 0)
    rules = [(folder, _EVERYTHING), *_readable(view)]
    rules += [(device, _READ | _WRITE | _TRUNCATE) for device in DEVICES]
    rules += [(Path(name), _READ | _LIST) for name in MACHINE.split()]
    for path, access in rules:
        with suppress(FileNotFoundError, PermissionError):
            descriptor = os.open(path, os.O_PATH)
            if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
                access &= _FOR_FILES
            libc("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", access, descriptor), 0)
            os.close(descriptor)
    libc("syscall", _RESTRICT, ruleset, 0)
    os.close(ruleset)


def _readable(view: View) -> Iterator[tuple[Path, int]]:
    """Landlock can only allow, so a folder with a hidden part is allowed entry by entry."""
    layers = view.layers()
    hidden = {path for path, shown in layers if not shown}
    above = {parent for path in hidden for parent in path.parents}

    def around(path: Path) -> Iterator[tuple[Path, int]]:
        if path in above:
            # Imports need the listing. It is inherited, so it is given nowhere else.
            if path.name.endswith("-packages") or (path / "os.py").exists():
                yield path, _LIST
            for child in path.iterdir():
                if not child.is_symlink():
                    yield from around(child)
        elif path not in hidden:
            yield path, _READ | _LIST | _EXECUTE

    for path, shown in layers:
        if shown:
            yield from around(path)
