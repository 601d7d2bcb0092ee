"""Where Python's view of the system would depend on the kind of sandbox."""

import _multiprocessing  # type: ignore[import-not-found]
import ctypes
import mmap
import multiprocessing.heap
import os
import signal
from typing import Any

from autograder.sandbox.usage import FROM_OUTSIDE
from autograder.sandbox.walls.linux import libc

_semaphores: list[object] = []  # never freed, since the C library did not make them
_kill = os.kill


def do_without_dev_shm() -> None:
    """Let `multiprocessing` work under Landlock, for processes that it forks."""
    named: Any = _multiprocessing.SemLock

    class SemLock(named):  # type: ignore[misc]
        def __new__(cls, kind: int, value: int, most: int, name: str, unlink: bool) -> Any:
            if not unlink:  # a process that is spawned finds it by its name
                return named(kind, value, most, name, unlink)
            memory = mmap.mmap(-1, mmap.PAGESIZE)
            address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
            libc("sem_init", address, 1, value)
            _semaphores.extend([memory, made := named._rebuild(address, kind, most, None)])
            return made

    vars(_multiprocessing)["SemLock"] = SemLock
    multiprocessing.heap.Arena._dir_candidates = []  # type: ignore[attr-defined]


def own_up_to_kills() -> None:
    """Code that kills its own process exits instead, so that nothing outside gets the blame.

    The first process in a namespace would otherwise ignore the signal, too.
    """

    def kill(pid: int, number: int, /) -> None:
        itself = pid in (0, os.getpid(), -os.getpgrp())
        if itself and number in FROM_OUTSIDE and signal.getsignal(number) in (signal.SIG_DFL, None):
            os._exit(128 + number)
        _kill(pid, number)

    os.kill = kill
    os.killpg = lambda group, number, /: kill(-group, number)
