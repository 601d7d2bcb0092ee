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
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import msgspec
import psutil

from autograder.sandbox import usage, wire
from autograder.sandbox.session import MEASURE, REPORT, REST, Opened, Order
from autograder.sandbox.walls import Confinement
from autograder.sandbox.walls.supervisor import Supervisor
from autograder.sandbox.wire import Status
from autograder.sandbox.workspace import MAX_OPEN_FILES, SPARE_BYTES

_POLL = 0.2


def keep(lifeline: socket.socket, channel: socket.socket, walls: Confinement) -> None:
    """Run a kernel on `channel` until the judge closes `lifeline`, or dies."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.setsid()
    order: Order = pickle.loads(wire.read_request(lifeline)[0])
    folder = Path(tempfile.mkdtemp(prefix="autograder-")).resolve()
    try:
        about = (walls.mode, walls.pinned, walls.refusal, walls.remedy)
        _tell(lifeline, Opened(os.getpid(), str(folder), *about))
        if walls.mode is None:
            return
        inherited = getattr(psutil.Process().memory_info(), "data", None)
        supervisor = Supervisor(walls.calls, folder, order.view)
        walls.before_fork()
        if (kernel := os.fork()) == 0:
            lifeline.close()
            _become_kernel(channel, walls, order, folder, supervisor, inherited)
        channel.close()
        with suppress(OSError):
            os.setpgid(kernel, kernel)
        try:
            supervisor.start()
            _watch(lifeline, order, walls, folder, supervisor)
        finally:
            _end_all(kernel, walls)
    finally:
        _remove(folder)


def _tell(lifeline: socket.socket, message: Opened | Status) -> None:
    lifeline.sendall(wire.frame(msgspec.msgpack.encode(message)))


def _become_kernel(
    channel: socket.socket,
    walls: Confinement,
    order: Order,
    folder: Path,
    supervisor: Supervisor,
    data: int | None,
) -> NoReturn:
    try:
        from autograder.sandbox.guest import kernel

        try:
            os.setpgid(0, 0)
            _set_limits(order, data)
            home = walls.enter(order, folder, supervisor)
        except Exception as error:
            hello = wire.Reply(error=wire.Error(type(error).__name__, str(error)))
            channel.sendall(wire.frame(msgspec.msgpack.encode(hello)))
        else:
            kernel.start(channel, home, order, walls.mode == "namespaces")
    finally:
        os._exit(0)


def _set_limits(order: Order, data: int | None) -> None:
    """`data` is the memory that came with the fork, where the system reports it."""
    wanted = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_FSIZE: order.workspace.room(order.limits)[0] + SPARE_BYTES,
        resource.RLIMIT_NOFILE: MAX_OPEN_FILES,
    }
    if data is not None:
        wanted[resource.RLIMIT_DATA] = data + (order.limits.memory_mb << 20)
        with suppress(OSError):  # if the machine runs out, student code goes first
            Path("/proc/self/oom_score_adj").write_text("1000")
    for name, value in wanted.items():
        hard = resource.getrlimit(name)[1]
        value = value if hard == resource.RLIM_INFINITY else min(value, hard)
        resource.setrlimit(name, (value, value))


def _watch(
    lifeline: socket.socket, order: Order, walls: Confinement, folder: Path, supervisor: Supervisor
) -> None:
    shared, room = psutil.Process().memory_info().rss, order.workspace.room(order.limits)
    swollen: deque[bool] = deque(maxlen=3)  # a process that has just died is no longer measured
    resting, due = False, time.monotonic() + _POLL
    while True:
        wait = None if resting else max(due - time.monotonic(), 0)
        asked = lifeline.recv(1) if select.select([lifeline], [], [], wait)[0] else None
        if asked == b"":
            return
        resting |= asked == REST
        breach = None
        if asked in (None, MEASURE):
            started = time.process_time()
            processes = usage.members(os.getpid(), walls.pinned)
            breach, large = usage.totals(processes, order.limits, shared)
            swollen.append(large)
            on_disk = walls.mode != "namespaces" or not order.workspace.small
            if on_disk and min(usage.room_left(folder, processes, room)) < 0:
                breach = breach or "disk"
            # Counting a great many files must not take the core from the notebook.
            due = time.monotonic() + max(_POLL, 3 * (time.process_time() - started))
        if breach or asked in (REPORT, MEASURE):
            _tell(lifeline, Status(breach, any(swollen), supervisor.refusals))
        if breach:
            return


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
