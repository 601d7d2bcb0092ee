"""The judge's end of one sandboxed process. Nothing that comes from it is trusted."""

import select
import signal
import socket
import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Protocol, Self

import cloudpickle
import msgspec
import psutil

from autograder.sandbox import wire
from autograder.sandbox.usage import Clock, was_killed

_POLL = 0.2
_GRACE = 1.0  # seconds for an interrupted process to say where it was
_FORK_SECONDS = 10.0
_CREDENTIALS = struct.Struct("iII")


class Raised(Exception):
    """The code raised an exception. Its process lives on."""

    def __init__(self, error: wire.Error) -> None:
        super().__init__(f"{error.type}: {error.message}")
        self.error = error


class Stopped(Exception):
    """The process died, or was ended at a limit."""

    def __init__(
        self, reason: wire.Reason, error: wire.Error | None = None, line: int | None = None
    ) -> None:
        super().__init__(reason)
        self.reason = reason
        self.error = error  # where it was when interrupted, if it said
        self.line = line  # the last statement of a cell that it began


class Killed(BaseException):
    """Something outside ended the process, which says nothing about the code that it ran.

    It is no `Exception`, so that neither a check nor Hypothesis can take it for a wrong answer.
    """


class Callee(Protocol):
    """What a check needs of a `Process`."""

    def call_pickled(self, function: bytes, seconds: float) -> tuple[Any, bytes]: ...

    def close(self) -> None: ...


class Owner(Protocol):
    """What a `Process` needs of the `Session` that it runs in."""

    killed: bool

    @property
    def mode(self) -> str | None: ...

    def processes(self) -> list[psutil.Process]: ...

    def note(self, reply: wire.Reply) -> None: ...

    def status(self) -> wire.Status: ...

    def close(self) -> None: ...


def channel_pair() -> tuple[socket.socket, socket.socket]:
    ours, theirs = socket.socketpair()
    if sys.platform == "linux":
        # The kernel then tells us who is at the far end, by the id that we know it under.
        ours.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
    ours.setblocking(False)
    return ours, theirs


class Process:
    def __init__(
        self, channel: socket.socket, session: Owner, seconds: float = _FORK_SECONDS
    ) -> None:
        self._channel, self._session = channel, session
        self._forks: set[Process] = set()
        self._pid: int | None = None
        self._begin(seconds)
        hello = self._exchange(b"", None)[0]
        if hello.error:
            raise Raised(hello.error)
        if self._pid is None and session.mode == "unconfined":
            self._pid = hello.value

    def run_cell(
        self,
        source: str | wire.Source,
        number: int | None,
        seconds: float,
        until: int | None = None,
    ) -> wire.CellRun:
        """Run a cell. Frames of a cell with no `number` are never reported as the student's.

        With `until=LINE`, the cell ends before the statement on that line.
        """
        source = wire.Source(source, source) if isinstance(source, str) else source
        reply, _ = self.request("run_cell", source, number, until, seconds=seconds)
        value = reply.value if isinstance(reply.value, float | bool) else None
        outputs = tuple(msgspec.to_builtins(reply.outputs))
        stopped: wire.Reason | None = "time" if self._interrupted else None
        return wire.CellRun(outputs, reply.error, value, stopped, too_equal=reply.too_equal)

    def call(self, function: Callable[..., Any], *args: Any, seconds: float = 30) -> Any:
        """Run `function(*args)` inside and return its result as plain data."""
        from autograder.sandbox.codec import decode  # NumPy and pandas are slow to import

        tree, arrays = self.call_pickled(cloudpickle.dumps(partial(function, *args)), seconds)
        try:
            return decode(tree, arrays, lambda _, type_name: f"<{type_name}>")
        except wire.Garbled:
            raise self._stop("crash") from None

    def call_pickled(self, function: bytes, seconds: float) -> tuple[Any, bytes]:
        """As `call`, for a function that is already pickled, and leaving the result encoded."""
        reply, arrays = self.request("call", function, seconds=seconds)
        if self._interrupted:
            raise self._stop("time", reply.error)
        if reply.error is not None:
            raise Raised(reply.error)
        return reply.value, arrays

    def fork(self) -> "Process":
        """A new process with this one's state. It is closed when this one is."""
        ours, theirs = channel_pair()
        try:
            with theirs:
                self._begin(_FORK_SECONDS)
                self._exchange(wire.frame(cloudpickle.dumps(("fork", ()))), theirs)
            child = Process(ours, self._session)
        except BaseException:
            ours.close()
            raise
        self._forks = {fork for fork in self._forks if fork._channel.fileno() >= 0} | {child}
        return child

    def request(self, action: str, *args: Any, seconds: float) -> tuple[wire.Reply, bytes]:
        self._begin(seconds)
        return self._exchange(wire.frame(cloudpickle.dumps((action, args))), None)

    def close(self) -> None:
        self._channel.close()
        for fork in self._forks:
            fork.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _begin(self, seconds: float) -> None:
        self._clock, self._allowed = Clock(), seconds
        self._interrupted = False
        self._line: int | None = None

    def _exchange(self, request: bytes, attach: socket.socket | None) -> tuple[wire.Reply, bytes]:
        try:
            unsent = memoryview(request)
            while unsent:
                self._wait(select.POLLOUT)
                if attach is None:
                    unsent = unsent[self._channel.send(unsent) :]
                else:
                    sent = socket.send_fds(self._channel, [unsent], [attach.fileno()])
                    unsent, attach = unsent[sent:], None
            while True:
                reply, arrays = wire.read_reply(self._read)
                if isinstance(reply, wire.Reply):
                    break
                self._line = reply.line
        except wire.Garbled:
            raise self._stop("time" if self._interrupted else "crash") from None
        except (OSError, EOFError):
            raise self._cause_of_death() from None
        self._session.note(reply)
        if reply.limit:
            stop = self._stop(reply.limit)
            if reply.limit == "disk":  # all its processes share the files
                self._session.close()
            raise stop
        return reply, arrays

    def _cause_of_death(self) -> Stopped | Killed:
        killed = self._channel.fileno() >= 0 and was_killed(self._pid)
        status = self._session.status()
        if status.breach or self._interrupted:
            return self._stop(status.breach or "time")
        stop = self._stop("memory" if status.swollen else "crash")
        self._session.killed |= killed
        return Killed() if self._session.killed else stop

    def _read(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            self._wait(select.POLLIN)
            # There is room for credentials only, so descriptors sent our way are dropped.
            room = socket.CMSG_LEN(_CREDENTIALS.size) if sys.platform == "linux" else 0
            chunk, extras, _, _ = self._channel.recvmsg(min(size - len(data), 1 << 18), room)
            if not chunk:
                raise EOFError
            if self._pid is None and extras and extras[0][1] == socket.SCM_CREDENTIALS:
                self._pid = _CREDENTIALS.unpack(extras[0][2])[0]
            data += chunk
        return bytes(data)

    def _ready(self, event: int, seconds: float) -> bool:
        poll = select.poll()
        poll.register(self._channel, event)
        return bool(poll.poll(seconds * 1000))

    def _wait(self, event: int) -> None:
        if self._channel.fileno() < 0:
            raise EOFError
        while True:
            if self._clock.due(_POLL):
                self._keep_time()
            if self._ready(event, _POLL):
                return

    def _keep_time(self) -> None:
        processes = self._session.processes()
        if not any(self._pid in (None, each.pid) and _lives(each) for each in processes):
            # A child may hold the dead process's end of the channel open.
            if not self._ready(select.POLLIN, 0):
                raise EOFError
            return
        self._clock.sample(processes, partial(self._ready, select.POLLIN, 0))
        if self._interrupted and self._clock.past(self._allowed + _GRACE):
            raise self._stop("time")
        if not self._interrupted and self._clock.past(self._allowed):
            self._interrupted = True
            if itself := self._itself():
                with suppress(psutil.Error):
                    itself.send_signal(signal.SIGINT)

    def _itself(self) -> psutil.Process | None:
        # Looked up among the session's own, so that a reused id is never signalled.
        return next((each for each in self._session.processes() if each.pid == self._pid), None)

    def _stop(self, reason: wire.Reason, error: wire.Error | None = None) -> Stopped:
        if itself := self._itself():
            doomed = [itself]
            with suppress(psutil.Error):
                doomed += itself.children(recursive=True)
            for process in doomed:
                with suppress(psutil.Error):
                    process.kill()
        self.close()
        return Stopped(reason, error, self._line)


def _lives(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
