"""How many submissions this machine can grade at once."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from autograder.model import Limits

_COMMAND_MB = 500  # the command itself and the warm interpreter
_JOB_MB = Limits().memory_mb + 200  # a notebook at the default limit, and its judge


def default_jobs(root: Path = Path("/")) -> int:
    """A job for each core, as far as the memory goes. `root` holds `proc/` and `sys/`."""
    memory = min(psutil.virtual_memory().total, *_memory_limits(root), math.inf)
    return max(1, min(usable_cores(root), int((memory / 2**20 - _COMMAND_MB) // _JOB_MB)))


def usable_cores(root: Path = Path("/")) -> int:
    """Those that this process may run on, within any quota of a container or a batch system."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for group in _groups(root, "cpu"):
        with suppress(ValueError):  # there is no quota
            quota, period = _numbers(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
            cores = min(cores or 1, math.ceil(quota / period))
    return cores or 1


def _memory_limits(root: Path) -> Iterator[int]:
    for group in _groups(root, "memory"):
        yield from _numbers(group, "memory.max", "memory.high", "memory.limit_in_bytes")


def _groups(root: Path, controller: str) -> Iterator[Path]:
    """This process's control group and all above it, in either version of the hierarchy."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                top = root / "sys/fs/cgroup" / (controllers and controller)
                own = Path(path.lstrip("/"))
                yield from (top / each for each in (own, *own.parents))


def _numbers(group: Path, *names: str) -> Iterator[int]:
    for name in names:
        with suppress(OSError):
            yield from (int(word) for word in (group / name).read_text().split() if word.isdigit())
