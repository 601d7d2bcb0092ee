"""Makes a Landlock sandbox behave as one in namespaces, or counts where it cannot.

The system call filter hands some calls to this thread of the keeper. Whatever program makes them
and however it reports their failure, the judge then knows that the machine was the cause.

A path can change after it has been read here, so none is trusted: Landlock still rules on the calls
that go ahead, and the others are done through a descriptor that is known to be in the sandbox.
"""

import ctypes
import errno
import fcntl
import os
import select
import socket
import struct
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from autograder.sandbox.view import View
from autograder.sandbox.walls.landlock import MACHINE
from autograder.sandbox.walls.namespaces import SCRATCH

_RECEIVE, _SEND = 0xC0502100, 0xC0182101
_REQUEST, _RESPONSE = struct.Struct("QI4xi12x6Q"), struct.Struct("QqiI")
_AT_CWD, _AT_NO_FOLLOW, _MAX_PATH = -100, 0x100, 4096
_NOW, _OMIT = (1 << 30) - 1, (1 << 30) - 2
# Which arguments are the folder's descriptor and the path.
_PATHS = {
    **dict.fromkeys(("open", "creat", "mkdir", "chmod"), (None, 0)),
    **dict.fromkeys(("openat", "mkdirat", "fchmodat", "utimensat"), (0, 1)),
    "symlink": (None, 1),
    "symlinkat": (1, 2),
}
_DONE_HERE = ("chmod", "fchmod", "fchmodat", "utimensat")
_ITSELF = {"/proc/self/": "", "/dev/fd/": "fd/", "/dev/stdout": "fd/1", "/dev/stderr": "fd/2"}
# A call's result: an error number, 0 for success, or this to let the kernel carry it out.
_GO_AHEAD = None


class _Unreadable(Exception):
    """This machine lets no process read another's memory."""


class Supervisor:
    """Made before the keeper forks. With no `calls` to supervise, it does nothing."""

    def __init__(self, calls: dict[int, str], folder: Path, view: View) -> None:
        self.refusals = 0
        self._calls, self._folder, self._view = calls, folder, view
        self._ends = socket.socketpair() if calls else None

    def hand_over(self, listener: int) -> None:
        """In the child, which must not be able to answer its own calls."""
        assert self._ends
        with self._ends[0], self._ends[1]:
            socket.send_fds(self._ends[1], [b"+"], [listener])
        os.close(listener)

    def start(self) -> None:
        """In the keeper."""
        if self._ends:
            self._ends[1].close()
            threading.Thread(target=self._serve, args=self._ends[:1], daemon=True).start()

    def _serve(self, child: socket.socket) -> None:
        for listener in socket.recv_fds(child, 1, 1)[1]:
            poll = select.poll()
            poll.register(listener, select.POLLIN)
            while not poll.poll()[0][1] & select.POLLHUP:
                with suppress(OSError):  # the caller has died
                    self._answer(listener)

    def _answer(self, listener: int) -> None:
        request = fcntl.ioctl(listener, _RECEIVE, bytes(_REQUEST.size))
        serial, pid, number, *arguments = _REQUEST.unpack(request)
        try:
            result = self._decide(self._calls[number], pid, arguments)
        except _Unreadable:
            self.refusals += 1  # for all we know
            result = 0 if self._calls[number] in _DONE_HERE else _GO_AHEAD
        except Exception as error:  # a caller must never be left waiting
            result = getattr(error, "errno", None) or errno.EINVAL
        fcntl.ioctl(listener, _SEND, _RESPONSE.pack(serial, 0, -(result or 0), result is _GO_AHEAD))

    def _decide(self, call: str, pid: int, arguments: list[int]) -> int | None:
        match call:
            case "kill" | "tkill" | "tgkill":
                return _GO_AHEAD if _is_inside(_int(arguments[0]), pid) else errno.EPERM
            case "chmod" | "fchmod" | "fchmodat":
                with self._own(_path(call, pid, arguments)) as file:
                    file.chmod(mode := arguments[2 if call == "fchmodat" else 1] & 0o777)
                    if file.is_dir():  # the keeper ends a sandbox whose files it cannot count
                        self.refusals += mode & 0o500 != 0o500
                    elif mode & 0o111 and os.statvfs(file).f_flag & os.ST_NOEXEC:
                        self.refusals += 1
            case "utimensat":
                if not arguments[3] & _AT_NO_FOLLOW:
                    with self._own(_path(call, pid, arguments)) as file:
                        os.utime(file, ns=_times(file, pid, arguments[2]))
            case "socket":
                # The C library asks for name services with sockets that do not block, and libraries
                # probe for IPv6. Both do without.
                wanted = _int(arguments[0]) in (socket.AF_UNIX, socket.AF_INET)
                self.refusals += wanted and not arguments[1] & socket.SOCK_NONBLOCK
                return errno.EACCES
            case _ if call in _PATHS:
                with suppress(OSError, ValueError, OverflowError):
                    path = Path(os.path.realpath(_path(call, pid, arguments)))
                    self.refusals += self._only_in_namespaces(path, call.startswith("mkdir"))
                return _GO_AHEAD
            case _:
                self.refusals += 1
                return errno.EPERM
        return 0

    def _only_in_namespaces(self, path: Path, is_new_folder: bool) -> bool:
        """Whether using this path could go better in a private root."""
        alike = (self._folder, *self._view.visible, *self._view.hidden, *MACHINE.split())
        if any(f"{path}/".startswith(f"{each}/") for each in alike):
            return False
        if is_new_folder:
            return not path.exists()
        leads_in = any(f"{each}/".startswith(f"{path}/") for each in self._view.visible)
        if leads_in and str(path) not in map(str, SCRATCH):  # Python lists these, to import
            return False
        if path.is_relative_to("/etc"):  # a program does without settings only if they are absent
            return path.is_file()
        at_the_top = path.parent == Path("/") and not path.exists()
        return at_the_top or any(map(path.is_relative_to, SCRATCH))

    @contextmanager
    def _own(self, path: Path) -> Iterator[Path]:
        """A name for the file that stays true, if the file is in the sandbox's folder."""
        descriptor = os.open(path, os.O_PATH)
        try:
            pinned = Path(f"/proc/self/fd/{descriptor}")
            if self._folder not in pinned.readlink().parents:
                raise PermissionError(errno.EROFS, "not the sandbox's own")
            yield pinned
        finally:
            os.close(descriptor)


def _int(argument: int) -> int:
    return ctypes.c_int(argument).value


def _is_inside(target: int, caller: int) -> bool:
    """All the sandbox's processes are in one group, which the keeper is not in."""
    group = os.getpgid(caller)
    return target in (0, -group) or (target > 0 and os.getpgid(target) == group)


def _read(pid: int, address: int, size: int) -> bytes:
    try:
        with Path(f"/proc/{pid}/mem").open("rb", buffering=0) as memory:
            return os.pread(memory.fileno(), size, address)
    except PermissionError:
        raise _Unreadable from None


def _path(call: str, pid: int, arguments: list[int]) -> Path:
    if call == "fchmod" or (call == "utimensat" and not arguments[1]):
        return Path(f"/proc/{pid}/fd/{_int(arguments[0])}")
    at, name = _PATHS[call]
    descriptor = _AT_CWD if at is None else _int(arguments[at])
    base = Path(f"/proc/{pid}", "cwd" if descriptor == _AT_CWD else f"fd/{descriptor}")
    given = os.fsdecode(_read(pid, arguments[name], _MAX_PATH).partition(b"\0")[0])
    # These would otherwise lead to the keeper's own descriptors.
    for name_of_itself, path in _ITSELF.items():
        if given.startswith(name_of_itself):
            return Path(f"/proc/{pid}/{path}{given.removeprefix(name_of_itself)}")
    return base / given


def _times(file: Path, pid: int, address: int) -> tuple[int, int]:
    given = struct.unpack("4q", _read(pid, address, 32)) if address else (0, _NOW, 0, _NOW)

    def one(seconds: int, nanoseconds: int, before: int) -> int:
        special = {_NOW: time.time_ns(), _OMIT: before}
        return special.get(nanoseconds, seconds * 10**9 + nanoseconds)

    found = file.stat()
    return one(given[0], given[1], found.st_atime_ns), one(given[2], given[3], found.st_mtime_ns)
