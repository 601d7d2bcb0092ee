"""What a sandbox's processes use, seen from outside."""

import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from autograder.model import Limits
from autograder.sandbox.wire import Reason

FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_MB = 1 << 20
# Only code that hides from the clock gets this far, so a busy machine changes no grade.
_WALL_FACTOR = 40
_LONGEST_GAP = 0.5  # seconds between samples; past that the judge was starved or suspended


def members(keeper: int, pinned: bool) -> list[psutil.Process]:
    """Every process under a keeper. `pinned` ones cannot leave its session, the quicker test."""
    found = []
    if not pinned:
        with suppress(psutil.Error):
            return psutil.Process(keeper).children(recursive=True)
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if pid != keeper and os.getsid(pid) == keeper:
                found.append(psutil.Process(pid))
    return found


class Clock:
    """Time charged to one request: CPU time, or wall time while nothing wants to run."""

    def __init__(self) -> None:
        self.charged = 0.0
        self._watched, self._sampled = 0.0, time.monotonic()
        self._cpu: float | None = None

    def due(self, interval: float) -> bool:
        return time.monotonic() - self._sampled >= interval

    def sample(self, processes: list[psutil.Process], replied: Callable[[], bool]) -> None:
        """Processes that have `replied` are idle because they wait for the judge."""
        cpu, running = 0.0, False
        for process in processes:
            with suppress(psutil.Error), process.oneshot():
                cpu += sum(process.cpu_times()[:4])
                running = running or _wants_to_run(process)
        now = time.monotonic()
        gap = min(now - self._sampled, _LONGEST_GAP)
        self._watched += gap
        if self._cpu is not None:
            self.charged += max(cpu - self._cpu, 0.0 if running or replied() else gap)
        self._cpu, self._sampled = cpu, now

    def past(self, seconds: float) -> bool:
        return self.charged > seconds or self._watched > _WALL_FACTOR * seconds


def _wants_to_run(process: psutil.Process) -> bool:
    threads = [process]
    if psutil.LINUX and process.num_threads() > 1:
        threads = [psutil.Process(thread.id) for thread in process.threads()]
    busy = (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
    return any(thread.status() in busy for thread in threads)


class Totals(NamedTuple):
    exceeded: Reason | None
    swollen: bool  # one process holds over half of the memory that all may have


def totals(processes: list[psutil.Process], limits: Limits, shared: int) -> Totals:
    """The limit that the processes pass together. Each inherited `shared` bytes of memory."""
    threads, grown = 0, [0]
    for process in processes:
        with suppress(psutil.Error), process.oneshot():
            threads += process.num_threads()
            grown.append(max(0, process.memory_info().rss - shared))
    allowed = limits.memory_mb * _MB
    swollen = 2 * max(grown) > allowed
    if threads > limits.processes:
        return Totals("processes", swollen)
    # Forks share pages, which only the slower proportional count allows for.
    if (sum(grown) > allowed or len(processes) > 48) and _memory(processes) > allowed + shared:
        return Totals("memory", swollen)
    return Totals(None, swollen)


def _memory(processes: list[psutil.Process]) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            try:
                total += process.memory_full_info().pss
            except (psutil.AccessDenied, AttributeError):
                total += process.memory_info().rss
    return total


def room_left(
    folder: Path, processes: list[psutil.Process], room: tuple[int, int]
) -> tuple[int, int]:
    """How many more bytes and files a folder on disk may take. Negative once it is past `room`."""
    sizes: dict[int, int] = {}
    try:
        for stat in _stats(folder, processes):
            sizes[stat.st_ino] = stat.st_blocks * 512
            if len(sizes) > room[1]:
                break
    except (OSError, RecursionError):  # a folder made so that it cannot be measured
        return -1, -1
    return room[0] - sum(sizes.values()), room[1] - len(sizes)


def was_killed(pid: int | None) -> bool:
    """Whether a process ended by a signal that its own faults cannot bring about.

    Its parent leaves it unreaped until the next request, so one that is gone went with its parent.
    """
    if not psutil.LINUX:
        return False
    try:
        status = int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[49])
    except OSError:
        return True
    return os.WIFSIGNALED(status) and os.WTERMSIG(status) in FROM_OUTSIDE


def _stats(folder: Path, processes: list[psutil.Process]) -> Iterator[os.stat_result]:
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):
                yield entry.stat(follow_symlinks=False)
            if entry.is_dir(follow_symlinks=False):
                yield from _stats(Path(entry.path), [])
    # A deleted file takes up room for as long as it is open.
    for process in processes:
        with suppress(OSError):
            for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
                if (stat := descriptor.stat()).st_nlink == 0:
                    yield stat
