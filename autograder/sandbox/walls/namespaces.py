"""A private machine: its own files, processes, network and shared memory."""

import os
import resource
import struct
from pathlib import Path

from autograder.model import Limits
from autograder.sandbox.view import DEVICES, View
from autograder.sandbox.walls.linux import libc

_NEW_MOUNTS, _NEW_UTS, _NEW_IPC = 0x20000, 0x4000000, 0x8000000
_NEW_USER, _NEW_PID, _NEW_NET = 0x10000000, 0x20000000, 0x40000000
_READ_ONLY, _NO_SUID, _NO_DEVICES, _NO_EXEC = 1, 2, 4, 8
_BIND, _RECURSIVE, _PRIVATE, _DETACH = 0x1000, 0x4000, 0x40000, 2
_MOUNT_SETATTR, _AT_CWD, _AT_RECURSIVE = 442, -100, 0x8000
_STUDENT = 1000
_STAGE = Path("/tmp")  # where the new root is assembled, unseen by any other process
HOME = Path("/sandbox")


def create() -> None:
    """Make the namespaces. The caller's next child is the first process in them."""
    user, group = os.geteuid(), os.getegid()
    libc("unshare", _NEW_USER | _NEW_PID | _NEW_NET | _NEW_IPC | _NEW_UTS)
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{_STUDENT} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{_STUDENT} {group} 1")


def enter(view: View, limits: Limits) -> Path:
    """Swap the root for an empty one in memory, with the view mounted read-only."""
    libc("unshare", _NEW_MOUNTS)
    _mount(None, Path("/"), None, _RECURSIVE | _PRIVATE)
    layers = [*view.layers(), *((device, True) for device in DEVICES)]
    # Opened first, because the stage may cover them.
    sources = {path: os.open(path, os.O_PATH) for path, shown in layers if shown}
    _tmpfs(_STAGE, f"size={limits.disk_mb}m,nr_inodes=50000")
    for name in ("tmp", "proc", "dev/shm", HOME.name):
        (_STAGE / name).mkdir(parents=True)
    for path, shown in layers:
        if shown:
            _bind(Path(f"/proc/self/fd/{sources[path]}"), _staged(path))
        elif _staged(path).is_dir():
            _tmpfs(_staged(path), "size=4k,nr_inodes=2000")
        else:
            _bind(Path(os.devnull), _staged(path))
    for descriptor in sources.values():
        os.close(descriptor)
    # Read-only, since the settings in it belong to root, who may be the real user here.
    _mount("proc", _STAGE / "proc", "proc", _READ_ONLY | _NO_SUID | _NO_DEVICES | _NO_EXEC)
    os.chdir(_STAGE)
    libc("syscall", {"x86_64": 155, "ppc64le": 203}.get(os.uname().machine, 41), b".", b".")
    libc("umount2", b".", _DETACH)  # the old root, which pivot_root left on top
    os.chdir("/")
    streams = {Path("/dev", n): Path("fd", str(i)) for i, n in enumerate(("stdin", "stdout"))}
    for alias, target in sorted(
        {**view.aliases, **streams, Path("/dev/fd"): Path("/proc/self/fd")}.items()
    ):
        if not os.path.lexists(alias):
            alias.parent.mkdir(parents=True, exist_ok=True)
            alias.symlink_to(target)
    # Counted per user namespace. It does not bind root, so the keeper counts too.
    hard = resource.getrlimit(resource.RLIMIT_NPROC)[1]
    if hard == resource.RLIM_INFINITY or hard > 4 * limits.processes:
        resource.setrlimit(resource.RLIMIT_NPROC, (4 * limits.processes,) * 2)
    return HOME


def _staged(path: Path) -> Path:
    return _STAGE / path.relative_to("/")


def _mount(source: str | None, target: Path, kind: str | None, flags: int, data: str = "") -> None:
    names = [None if name is None else os.fsencode(name) for name in (source, target, kind)]
    libc("mount", *names, flags, data.encode())


def _tmpfs(target: Path, options: str) -> None:
    _mount("tmpfs", target, "tmpfs", _NO_SUID | _NO_DEVICES, f"{options},mode=755")


def _bind(source: Path, target: Path) -> None:
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        target.mkdir() if source.is_dir() else target.touch()
    _mount(str(source), target, None, _BIND | _RECURSIVE)
    wanted = struct.pack("4Q", _READ_ONLY | _NO_SUID, 0, 0, 0)
    libc("syscall", _MOUNT_SETATTR, _AT_CWD, bytes(target), _AT_RECURSIVE, wanted, len(wanted))
