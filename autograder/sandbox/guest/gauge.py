"""Notices that a limit has been passed in a way that would make all later code fail too."""

import fcntl
import mmap
import os
import resource
from pathlib import Path

from autograder.sandbox import usage
from autograder.sandbox.session import Order
from autograder.sandbox.workspace import SPARE_BYTES, SPARE_FILES


class Gauge:
    """It is read after every statement, so that the one that passed the limit takes the blame."""

    def __init__(self, home: Path, order: Order, own_root: bool) -> None:
        self._home, self._own_root = home, own_root
        self._on_disk = not (own_root and order.workspace.small)
        self._room = order.workspace.room(order.limits)
        self._half_the_memory = order.limits.memory_mb << 19
        self._last_descriptor = resource.getrlimit(resource.RLIMIT_NOFILE)[0] - 1
        self._mark(self._room[0] - order.workspace.size, self._room[1] - order.workspace.count)

    def out_of_files(self) -> bool:
        if self._own_root:
            size, count = _free("/")
            if size < SPARE_BYTES or count < SPARE_FILES:
                return True
        return self._out_of_descriptors() or (self._on_disk and self._over_its_share())

    def out_of_memory(self) -> bool:
        """After a `MemoryError`: whether the notebook holds on to most of what it may have."""
        try:
            mmap.mmap(-1, self._half_the_memory, mmap.MAP_PRIVATE).close()
        except (OSError, MemoryError):
            return True
        return False

    def _out_of_descriptors(self) -> bool:
        try:
            fcntl.fcntl(self._last_descriptor, fcntl.F_GETFD)
        except OSError:
            return False
        return True

    def _over_its_share(self) -> bool:
        """Others use the disk too. Count our files only once it has lost enough to be in doubt."""
        size, count = _free(self._home)
        if size >= self._doubtful[0] and count >= self._doubtful[1]:
            return False
        left = usage.room_left(self._home, [], self._room)
        self._mark(*left)
        return min(left) < 0

    def _mark(self, size: int, count: int) -> None:
        free = _free(self._home)
        self._doubtful = (free[0] - size // 2, free[1] - count // 2)


def _free(path: Path | str) -> tuple[int, int]:
    found = os.statvfs(path)
    return found.f_bavail * found.f_frsize, found.f_favail
