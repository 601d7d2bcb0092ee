"""The trusted parent of one sandbox. It watches the totals, and leaves nothing behind."""

import os
import pickle
import resource
import select
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import msgspec
import psutil

from autograder.model import Limits
from autograder.sandbox import usage, wire
from autograder.sandbox.session import REST, WITHIN_LIMITS, Opened, Order
from autograder.sandbox.walls import Confinement

_POLL = 0.2


def keep(lifeline: socket.socket, channel: socket.socket, walls: Confinement) -> None:
    """Run a kernel on `channel` until the judge closes `lifeline`, or dies."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.setsid()
    order: Order = pickle.loads(wire.read_request(lifeline)[0])
    opened = Opened(os.getpid(), walls.mode, walls.pinned, walls.refusal)
    lifeline.sendall(wire.frame(msgspec.msgpack.encode(opened)))
    if walls.mode is None:
        return
    # In namespaces the folder is a file system of its own, which has a size and vanishes with them.
    folder = None if walls.mode == "namespaces" else Path(tempfile.mkdtemp(prefix="autograder-"))
    try:
        inherited = psutil.Process().memory_info()
        walls.before_fork()
        if (kernel := os.fork()) == 0:
            lifeline.close()
            _become_kernel(channel, walls, order, folder, getattr(inherited, "data", None))
        channel.close()
        with suppress(OSError):
            os.setpgid(kernel, kernel)
        try:
            _watch(lifeline, order.limits, walls, folder)
        finally:
            _end_all(kernel, walls)
    finally:
        if folder is not None:
            _remove(folder)


def _become_kernel(
    channel: socket.socket, walls: Confinement, order: Order, folder: Path | None, data: int | None
) -> NoReturn:
    try:
        from autograder.sandbox.guest import kernel

        os.setpgid(0, 0)
        _set_limits(order.limits, data)
        home = walls.enter(order.view, order.limits, folder)
        kernel.start(channel, home, order.limits)
    except Exception as error:
        os.write(2, f"The sandbox could not start: {error}\n".encode())
    finally:
        os._exit(0)


def _set_limits(limits: Limits, data: int | None) -> None:
    """`data` is the memory that came with the fork, where the system reports it."""
    wanted = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_FSIZE: limits.disk_mb << 20,
        resource.RLIMIT_NOFILE: 1024,
    }
    if data is not None:
        wanted[resource.RLIMIT_DATA] = data + (limits.memory_mb << 20)
        with suppress(OSError):  # if the machine runs out, student code goes first
            Path("/proc/self/oom_score_adj").write_text("1000")
    for name, value in wanted.items():
        hard = resource.getrlimit(name)[1]
        value = value if hard == resource.RLIM_INFINITY else min(value, hard)
        resource.setrlimit(name, (value, value))


def _watch(
    lifeline: socket.socket, limits: Limits, walls: Confinement, folder: Path | None
) -> None:
    shared = psutil.Process().memory_info().rss
    interval: float | None = _POLL
    while True:
        asked = lifeline.recv(1) if select.select([lifeline], [], [], interval)[0] else None
        if asked == b"":
            return
        if asked == REST:
            interval = None
            continue
        processes = usage.members(os.getpid(), walls.pinned)
        if reason := usage.exceeded(processes, limits, shared, folder):
            lifeline.sendall(reason.encode())
            return
        if asked:
            lifeline.sendall(WITHIN_LIMITS)


def _end_all(kernel: int, walls: Confinement) -> None:
    strays = [] if walls.pinned else usage.members(os.getpid(), pinned=False)
    # The kernel is not reaped before this, so its id cannot have been reused.
    with suppress(OSError):
        os.killpg(kernel, signal.SIGKILL)
    for process in strays:
        with suppress(psutil.Error):
            process.kill()
    with suppress(ChildProcessError):
        while True:
            os.wait()


def _remove(folder: Path) -> None:
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):  # folders made unreadable, or nested beyond Python's reach
        subprocess.run(["chmod", "-R", "u+rwx", folder], check=False)
        subprocess.run(["rm", "-rf", folder], check=False)
