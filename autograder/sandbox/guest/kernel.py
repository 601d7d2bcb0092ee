"""Serves the judge's requests: run a cell, call a function, fork."""

import os
import pickle
import random
import signal
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec
import psutil

from autograder.model import Limits
from autograder.sandbox import inside, wire
from autograder.sandbox.codec import Encoder
from autograder.sandbox.guest import errors, files
from autograder.sandbox.guest.shell import shell

_TOO_LARGE = wire.Error("ValueError", "the result is too large to send back")
_encode = msgspec.msgpack.Encoder().encode


def start(channel: socket.socket, home: Path, limits: Limits) -> None:
    for name in ("work", "tmp"):
        (home / name).mkdir()
    os.chdir(home / "work")
    for name in ("PYTHONPATH", "MPLCONFIGDIR"):
        del os.environ[name]
    os.environ.update(HOME=str(home), TMPDIR=str(home / "tmp"))
    tempfile.tempdir = None
    sys.dont_write_bytecode = True
    shell.outputs.attach()
    inside.pin_random(0)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _Kernel(channel, home, limits).serve()


class _Kernel:
    def __init__(self, channel: socket.socket, home: Path, limits: Limits) -> None:
        self.home, self.limits = home, limits
        self.adopt(channel)

    def adopt(self, channel: socket.socket) -> None:
        self.channel, self.pid = channel, os.getpid()
        self.forks: list[int] = []
        self.send(wire.Reply(self.pid))

    def serve(self) -> None:
        with suppress(EOFError, ConnectionError):
            while True:
                request, descriptors = wire.read_request(self.channel)
                action, args = pickle.loads(request)
                getattr(self, action)(*args, *descriptors)

    def send(self, message: wire.Reply | wire.Started, arrays: bytes = b"") -> None:
        if os.getpid() != self.pid:  # the notebook forked, and its child ran on to here
            os._exit(0)
        encoded = _encode(message)
        if len(encoded) > wire.MAX_MESSAGE or len(arrays) > wire.MAX_ARRAYS:
            encoded, arrays = _encode(wire.Reply(error=_TOO_LARGE)), b""
        self.channel.sendall(wire.frame(encoded, arrays))

    def furnish(self, copied: dict[str, bytes], linked: dict[str, Path]) -> None:
        files.furnish(copied, linked)
        self.send(wire.Reply())

    def tidy(self) -> None:
        files.remove_new(self.home)
        self.send(wire.Reply())

    def written(self) -> None:
        encoder = Encoder(_hold)
        self.send(wire.Reply(encoder.encode(files.written(self.home))), encoder.arrays.getvalue())

    def run_cell(self, source: str, number: int | None, until: int | None) -> None:
        value = error = None
        try:
            with _interruptible():
                value = shell.run(source, number, until, lambda n: self.send(wire.Started(n)))
        except BaseException as raised:
            error = errors.describe(raised)
            shell.outputs.add(errors.traceback_of(raised))
        if error and error.type == "MemoryError" and self.hoarding():
            os._exit(0)  # later cells would starve; the judge rebuilds the state without this
        self.send(wire.Reply(value, error, shell.outputs.take()))

    def hoarding(self) -> bool:
        return bool(psutil.Process().memory_info().rss > self.limits.memory_mb << 19)

    def call(self, function: bytes) -> None:
        encoder = Encoder(_hold)
        try:
            with _interruptible():
                tree = encoder.encode(pickle.loads(function)())
        except BaseException as raised:
            self.send(wire.Reply(error=errors.describe(raised)))
        else:
            self.send(wire.Reply(tree), encoder.arrays.getvalue())
        shell.outputs.take()

    def fork(self, descriptor: int) -> None:
        self.forks = [pid for pid in self.forks if not _reaped(pid)]
        with socket.socket(fileno=descriptor) as channel, _same_random_state():
            if (pid := os.fork()) == 0:
                self.channel.close()
                ours = socket.socket(fileno=channel.detach())
        if pid == 0:
            ours.setblocking(True)
            shell.outputs.attach()
            self.adopt(ours)
        else:
            self.forks.append(pid)
            self.send(wire.Reply())


def _hold(value: Any) -> int:
    inside.held.append(value)
    return len(inside.held) - 1


def _reaped(pid: int) -> bool:
    try:
        return os.waitpid(pid, os.WNOHANG)[0] != 0
    except ChildProcessError:
        return True


@contextmanager
def _same_random_state() -> Iterator[None]:
    """Python reseeds `random` in the child of a fork."""
    state = random.getstate()
    yield
    random.setstate(state)


@contextmanager
def _interruptible() -> Iterator[None]:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
