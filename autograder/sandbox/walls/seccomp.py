"""A system call filter, for what namespaces or Landlock leave open."""

import ctypes
import errno
import os
import socket
import struct
import tempfile
from collections.abc import Iterator
from typing import Any

from autograder.sandbox.walls import linux

_REFUSED = """
    acct add_key bpf chroot fanotify_init fsconfig fsmount fsopen fspick io_uring_enter
    io_uring_register io_uring_setup keyctl kexec_load mount move_mount open_by_handle_at open_tree
    perf_event_open pidfd_getfd pivot_root process_vm_readv process_vm_writev ptrace request_key
    setns syslog umount2 unshare userfaultfd
"""
# These hold memory that no process is charged for, or that outlives the run.
_UNCOUNTED = """
    memfd_create mq_open mq_unlink msgctl msgget msgrcv msgsnd semctl semget semop semtimedop shmat
    shmctl shmget
"""
# Landlock does not govern these and a filter cannot see paths. They succeed and do nothing, so that
# copying a file still works.
_METADATA = "chown fchown fchownat lchown utime utimes futimesat"
_ATTRIBUTES = " ".join(
    f"{prefix}{verb}xattr" for prefix in ("", "l", "f") for verb in ("set", "get", "list", "remove")
)
_ON_ANY_PROCESS = "prlimit64 sched_setaffinity sched_setattr sched_setparam sched_setscheduler"
_SIGNALS = "rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal"
# The supervisor decides on these, and on some uses of `open`, `openat` and `socketpair`.
_SUPERVISED = """
    creat mkdir mkdirat symlink symlinkat chmod fchmod fchmodat utimensat kill tkill tgkill socket
    inotify_add_watch ioprio_set setpriority
"""
_SET_FILTER, _NEW_LISTENER, _WAIT_KILLABLE = 1, 8, 32
# Newer than some libseccomp releases, and numbered alike on every architecture:
# memfd_secret, fchmodat2, the four *xattrat calls and file_setattr.
_RECENT = (447, 452, 463, 464, 465, 466, 469)
_SET_FILE_FLAGS = (0x40086602, 0x401C5820)  # ioctls that work on a file opened for reading
_SET_OWNER = {"fcntl": (8, 15), "ioctl": (0x8901, 0x8902)}  # another way to send a signal
_NEW_USER, _LOW_BITS, _SET_DUMPABLE = 0x10000000, 0xFFFFFFFF, 4


def program(in_namespaces: bool) -> bytes:
    """Compile the filter once, so that each sandbox only has to load it."""
    try:
        import pyseccomp
    except (ImportError, RuntimeError, OSError) as error:
        if in_namespaces:
            return b""  # they confine by themselves
        raise OSError("the libseccomp library is missing") from error
    rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
    for number, call, *arguments in _rules(pyseccomp, in_namespaces):
        action = pyseccomp.NOTIFY if number is None else pyseccomp.ERRNO(number)
        rules.add_rule(action, call, *arguments)
    with tempfile.TemporaryFile() as file:  # conda's Python has no os.memfd_create
        rules.export_bpf(file)
        file.seek(0)
        return file.read()


def supervised_calls() -> dict[int, str]:
    names = (*_SUPERVISED.split(), "open", "openat", "socketpair")
    return {_number(name): name for name in names}


def load(compiled: bytes) -> None:
    buffer = ctypes.create_string_buffer(compiled, len(compiled))
    linux.prctl(linux.SET_SECCOMP, 2, _described(buffer))


def load_supervised(compiled: bytes) -> int:
    """Returns the descriptor on which the supervisor hears of calls."""
    buffer = ctypes.create_string_buffer(compiled, len(compiled))
    flags = _NEW_LISTENER | _WAIT_KILLABLE
    return linux.libc("syscall", _number("seccomp"), _SET_FILTER, flags, _described(buffer))


def _described(buffer: "ctypes.Array[ctypes.c_char]") -> bytes:
    return struct.pack("HP", len(buffer) // 8, ctypes.addressof(buffer))


def _number(call: str) -> int:
    import pyseccomp

    return int(pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, call))


def _rules(lib: Any, in_namespaces: bool) -> Iterator[tuple[Any, ...]]:
    """Each is the error number to give, or None to ask the supervisor, a call, and conditions."""

    def equals(position: int, value: int, mask: int = _LOW_BITS) -> Any:
        return lib.Arg(position, lib.MASKED_EQ, mask, value)

    def each(number: int | None, calls: str, *arguments: Any) -> Iterator[tuple[Any, ...]]:
        return ((number, call, *arguments) for call in calls.split())

    yield from each(errno.EPERM, _REFUSED)
    yield from each(errno.ENOSYS, f"{_UNCOUNTED} clone3")  # clone3 hides its flags from a filter
    yield from ((errno.ENOSYS, number) for number in _RECENT)
    yield from each(0, "setsid setpgid")  # one signal to the group then ends everything
    yield errno.EPERM, "clone", equals(0, _NEW_USER, _NEW_USER)
    yield from ((errno.EPERM, "prctl", equals(0, n)) for n in (linux.SET_PDEATHSIG, _SET_DUMPABLE))
    if in_namespaces:
        # Some families, such as vsock, reach past a network namespace.
        yield errno.EACCES, "socket", lib.Arg(0, lib.GT, socket.AF_INET6)
        return
    yield from each(None, _SUPERVISED)
    # Python and the loader, which open by far the most files, always pass O_CLOEXEC.
    for value, flag in ((os.O_CREAT,) * 2, (os.O_DIRECTORY,) * 2, (0, os.O_CLOEXEC)):
        yield None, "open", equals(1, value, flag)
        yield None, "openat", equals(2, value, flag)
    # A datagram pair can send to any named socket.
    yield from ((None, "socketpair", equals(1, n, 0xF)) for n in (2, 3))
    yield from each(0, _METADATA)
    yield from each(errno.EOPNOTSUPP, f"{_ATTRIBUTES} fallocate")
    yield from each(errno.EPERM, f"{_SIGNALS} migrate_pages")
    yield from each(errno.EPERM, _ON_ANY_PROCESS, lib.Arg(0, lib.NE, 0))
    yield from ((errno.EPERM, "ioctl", equals(1, request)) for request in _SET_FILE_FLAGS)
    for call, requests in _SET_OWNER.items():
        yield from ((errno.EPERM, call, equals(1, request)) for request in requests)
