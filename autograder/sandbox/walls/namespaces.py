"""A private machine: its own files, processes, network and shared memory."""

import fcntl
import os
import resource
import socket
import struct
from pathlib import Path

from autograder.sandbox.session import Order
from autograder.sandbox.view import DEVICES
from autograder.sandbox.walls.linux import libc
from autograder.sandbox.workspace import SPARE_BYTES, SPARE_FILES

_NEW_MOUNTS, _NEW_UTS, _NEW_IPC = 0x20000, 0x4000000, 0x8000000
_NEW_USER, _NEW_PID, _NEW_NET = 0x10000000, 0x20000000, 0x40000000
_READ_ONLY, _NO_SUID, _NO_DEVICES, _NO_EXEC = 1, 2, 4, 8
_BIND, _RECURSIVE, _PRIVATE, _DETACH = 0x1000, 0x4000, 0x40000, 2
_MOUNT_SETATTR, _AT_CWD, _AT_RECURSIVE = 442, -100, 0x8000
_STUDENT = 1000
_SET_INTERFACE_FLAGS, _UP = 0x8914, 1
HOME = Path("/sandbox")
SCRATCH = (Path("/tmp"), Path("/var/tmp"), Path("/dev/shm"))


def create() -> None:
    """Make the namespaces. The caller's next child is the first process in them."""
    user, group = os.geteuid(), os.getegid()
    libc("unshare", _NEW_USER | _NEW_PID | _NEW_NET | _NEW_IPC | _NEW_UTS)
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{_STUDENT} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{_STUDENT} {group} 1")
    with socket.socket() as any_socket:  # a `localhost` of its own
        fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))


def enter(order: Order, stage: Path) -> Path:
    """Swap the root for one in memory, with the view mounted read-only.

    It is assembled over `stage`, unseen by any other process.
    """
    view, limits = order.view, order.limits
    libc("unshare", _NEW_MOUNTS)
    _mount(None, Path("/"), None, _RECURSIVE | _PRIVATE)
    _make_root(order, stage)
    for path, shown in [*view.layers(), *((device, True) for device in DEVICES)]:
        staged = stage / path.relative_to("/")
        if shown:
            _bind(path, staged)
        elif staged.is_dir():
            _tmpfs(staged, "size=4k,nr_inodes=2000")
        else:
            _bind(Path(os.devnull), staged)
    # Read-only, since the settings in it belong to root, who may be the real user here.
    _mount("proc", stage / "proc", "proc", _READ_ONLY | _NO_SUID | _NO_DEVICES | _NO_EXEC)
    os.chdir(stage)
    libc("syscall", {"x86_64": 155, "ppc64le": 203}.get(os.uname().machine, 41), b".", b".")
    libc("umount2", b".", _DETACH)  # the old root, which pivot_root left on top
    os.chdir("/")
    names = ("stdin", "stdout", "stderr")
    streams = {Path("/dev", name): Path("fd", str(n)) for n, name in enumerate(names)}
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


def _make_root(order: Order, stage: Path) -> None:
    size, count = order.workspace.room(order.limits)
    on_disk = os.open(stage, os.O_PATH)
    _tmpfs(stage, f"size={size + SPARE_BYTES},nr_inodes={count + SPARE_FILES}")
    for path in (*SCRATCH, Path("/proc"), Path("/etc"), HOME):
        (stage / path.relative_to("/")).mkdir(parents=True)
    if not order.workspace.small:
        _mount(f"/proc/self/fd/{on_disk}", stage / HOME.name, None, _BIND)
    os.close(on_disk)
    order.workspace.copy_to(stage / HOME.name, order.view.hidden)
    for name, text in {
        "passwd": f"student:x:{_STUDENT}:{_STUDENT}::{HOME}:/bin/sh",
        "group": f"student:x:{_STUDENT}:",
        "hosts": f"127.0.0.1 localhost {socket.gethostname()}\n::1 localhost",
        "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files",
        "host.conf": "multi on",
    }.items():
        (stage / "etc" / name).write_text(f"{text}\n")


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
