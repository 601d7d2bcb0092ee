"""The Linux calls that Python 3.11 has no function for."""

import ctypes
import os
import struct

SET_PDEATHSIG = 1
SET_SECCOMP = 22
SET_CHILD_SUBREAPER = 36
_SET_NO_NEW_PRIVS = 38
_CAPABILITY_VERSION_3 = 0x20080522

_libc = ctypes.CDLL(None, use_errno=True)


def libc(name: str, *args: int | bytes | None) -> int:
    """Call the C library, and raise OSError on failure."""
    wide = [ctypes.c_long(arg) if isinstance(arg, int) else arg for arg in args]
    result: int = getattr(_libc, name)(*wide)
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{name}: {os.strerror(number)}")
    return result


def prctl(option: int, value: int, pointer: bytes | int = 0) -> None:
    libc("prctl", option, value, pointer, 0, 0)


def drop_privileges() -> None:
    """Give up every capability, root's too, with no way to regain one."""
    prctl(_SET_NO_NEW_PRIVS, 1)
    libc("capset", struct.pack("Ii", _CAPABILITY_VERSION_3, 0), bytes(24))
