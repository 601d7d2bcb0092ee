"""Serves the judge's requests: run a cell, call a function, fork."""

import os
import pickle
import pwd
import random
import signal
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

import msgspec

from autograder.sandbox import inside, wire
from autograder.sandbox.codec import Encoder
from autograder.sandbox.guest import equality, errors, files
from autograder.sandbox.guest.gauge import Gauge
from autograder.sandbox.guest.residue import Residue
from autograder.sandbox.guest.shell import shell
from autograder.sandbox.session import Order

_TOO_LARGE = wire.Error("ValueError", "the result is too large to send back")
_encode = msgspec.msgpack.Encoder().encode
# Made in advance, for when there is no memory left to make them.
_PAST_MEMORY = wire.frame(_encode(wire.Reply(limit="memory")))
_PAST_DISK = wire.frame(_encode(wire.Reply(limit="disk")))


def start(channel: socket.socket, home: Path, order: Order, own_root: bool) -> None:
    os.chdir(folder := order.workspace.folder(home))
    for name in ("PYTHONPATH", "MPLCONFIGDIR"):
        del os.environ[name]
    user = "student"
    with suppress(KeyError):
        user = user if own_root else pwd.getpwuid(os.getuid()).pw_name
    os.environ.update(HOME=str(home), TMPDIR=str(home / "tmp"), PWD=str(folder))
    os.environ.update(USER=user, LOGNAME=user)
    tempfile.tempdir = None
    sys.dont_write_bytecode = True
    shell.start_in(folder)
    inside.pin_random(0)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _Kernel(channel, home, order, own_root).serve()


class _Kernel:
    def __init__(self, channel: socket.socket, home: Path, order: Order, own_root: bool) -> None:
        self.home, self.workspace, self.own_root = home, order.workspace, own_root
        self.gauge = Gauge(home, order, own_root)
        self.folder, self.packed = order.workspace.folder(home), b""
        self.adopt(channel)

    def adopt(self, channel: socket.socket) -> None:
        self.channel, self.pid = channel, os.getpid()
        self.forks: list[int] = []
        self.send(wire.Reply(self.pid))

    def serve(self) -> None:
        try:
            while True:
                request, descriptors = wire.read_request(self.channel)
                action, args = pickle.loads(request)
                del request  # it may hold all the student's files
                getattr(self, action)(*args, *descriptors)
        except MemoryError:
            self.give_up(_PAST_MEMORY)

    def give_up(self, reply: bytes) -> NoReturn:
        """Later code would starve. The judge rebuilds the state without the statement at fault."""
        if os.getpid() == self.pid:
            self.channel.sendall(reply)
        os._exit(0)

    def check_limits(self, raised: BaseException | None = None) -> None:
        if isinstance(raised, MemoryError) and self.gauge.out_of_memory():
            self.give_up(_PAST_MEMORY)
        if self.gauge.out_of_files():
            self.give_up(_PAST_DISK)

    def send(self, message: wire.Reply | wire.Started, arrays: bytes = b"") -> None:
        if os.getpid() != self.pid:  # the notebook forked, and its child ran on to here
            os._exit(0)
        encoded = _encode(message)
        if len(encoded) > wire.MAX_MESSAGE or len(arrays) > wire.MAX_ARRAYS:
            encoded, arrays = _encode(wire.Reply(error=_TOO_LARGE)), b""
        self.channel.sendall(wire.frame(encoded, arrays))

    def furnish(self, given: dict[str, tuple[int, bytes]], left: bytes | None) -> None:
        files.furnish(given, self.workspace.linked)
        if left is not None:
            files.apply_changes(self.home / "work", left)
        self.send(wire.Reply(refused=files.has_barred_programs(self.folder)))

    def watch(self, notebook: str) -> None:
        self.residue = Residue(self.home, self.folder / notebook, self.own_root)
        self.send(wire.Reply())

    def left_nothing(self) -> None:
        self.send(wire.Reply(self.residue.is_none()))

    def tidy(self) -> None:
        files.remove_new(self.home)
        self.send(wire.Reply())

    def changes(self, start: int) -> None:
        """Send the next part of the changes to the files, and whether it is the last."""
        packed = self.packed if start else files.pack_changes(self.home / "work")
        end = start + wire.MAX_ARRAYS
        self.packed = packed if end < len(packed) else b""
        self.send(wire.Reply(end >= len(packed)), packed[start:end])

    def read(self, name: str, limit: int) -> None:
        data = b""
        with suppress(OSError, ValueError):
            if (path := self.folder / name).is_file() and path.stat().st_size <= limit:
                data = path.read_bytes()
        self.send(wire.Reply(), data)

    def run_cell(self, source: wire.Source, number: int | None, until: int | None) -> None:
        def started(line: int) -> None:
            self.check_limits()
            self.send(wire.Started(line))

        reply = wire.Reply()
        try:
            with _interruptible(), equality.watching(source, self.folder) as suspects:
                reply.value = shell.run(source, number, until, started)
                reply.too_equal = equality.any_equals_everything(suspects)
        except BaseException as raised:
            reply = self.failure(raised)
            shell.outputs.add(errors.traceback_of(raised))
        reply.outputs = shell.outputs.take()
        self.check_limits()
        self.send(reply)

    def call(self, function: bytes) -> None:
        encoder = Encoder(_hold)
        try:
            with _interruptible():
                tree = encoder.encode(pickle.loads(function)())
            reply, arrays = wire.Reply(tree), encoder.arrays.getvalue()
        except BaseException as raised:
            reply, arrays = self.failure(raised), b""
        shell.outputs.take()
        self.check_limits()
        self.send(reply, arrays)

    def failure(self, raised: BaseException) -> wire.Reply:
        self.check_limits(raised)
        refused = errors.comes_from_the_machine(raised)
        return wire.Reply(error=errors.describe(raised), refused=refused)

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
