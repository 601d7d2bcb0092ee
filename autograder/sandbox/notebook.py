"""Running cells in order, so that one that kills its kernel costs no other cell."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Self, TypeVar

from msgspec import structs

from autograder.sandbox import inside
from autograder.sandbox.process import Callee, Killed, Process, Stopped
from autograder.sandbox.session import ATTEMPTS, Session
from autograder.sandbox.wire import CellRun, Source

_Step = Callable[[Process], object]
_T = TypeVar("_T")


class RestartingKernel:
    """A kernel that is rebuilt after a crash, by running what came before again in a new session.

    That costs a healthy notebook nothing, where a checkpoint before each cell would cost a fork.
    Any method raises `Killed` if the rebuilding is killed again and again.
    """

    def __init__(self, open_session: Callable[[], Session]) -> None:
        self._open = open_session
        self._history: list[_Step] = []
        self._earlier_refusals = 0
        self.snapshots: dict[str, Process] = {}
        self.lost_steps = 0  # those that were killed from outside each time, and left out

    @cached_property
    def _session(self) -> Session:
        return self._open()

    @property
    def kernel(self) -> Process:
        return self._session.kernel

    @property
    def mode(self) -> str | None:
        return self._session.mode

    def refusals(self) -> int:
        return self._earlier_refusals + self._session.refusals()

    def run_cell(self, source: str | Source, number: int | None, seconds: float) -> CellRun:
        return self._persist(lambda: self._run(source, number, seconds)) or CellRun(killed=True)

    def _run(self, source: str | Source, number: int | None, seconds: float) -> CellRun:
        def up_to(line: int | None) -> Callable[[Process], CellRun]:
            return lambda kernel: kernel.run_cell(source, number, seconds, line)

        try:
            run = up_to(None)(self.kernel)
        except Stopped as stop:
            if self.restart():  # it was an earlier cell's doing, such as processes that it left
                return self._run(source, number, seconds)
            # As after an exception, the statements before the fatal one keep their effect.
            partial = self._attempt(up_to(stop.line), doubtful=True) if stop.line else None
            run = partial if isinstance(partial, CellRun) else CellRun()
            return structs.replace(run, value=None, stopped=stop.reason)
        interrupted = run.stopped and (run.error.top_line if run.error else None)
        self._history.append(up_to(interrupted or None))
        return run

    def _persist(self, action: Callable[[], _T]) -> _T | None:
        for _ in range(ATTEMPTS):
            try:
                return action()
            except Killed:
                self.restart()
        self.lost_steps += 1
        return None

    def snapshot(self, name: str) -> None:
        """Keep the state as it is now, in `snapshots[name]`."""

        def take(kernel: Process) -> None:
            self.snapshots[name] = kernel.fork()

        self._persist(lambda: self._attempt(take))

    def fork(self, name: str) -> Process:
        """A new process in a snapshot's state, even if an earlier one brought the session down."""
        with suppress(KeyError, Stopped, Killed):
            if not self._session.killed:
                return self.snapshots[name].fork()
        self.restart()
        if name not in self.snapshots:
            raise Stopped("crash")
        return self.snapshots[name].fork()

    def caller(self, name: str) -> Callee:
        """As `fork`, for calls alone."""
        return self.fork(name)

    def defined_in(self, snapshot: str, name: str) -> tuple[bool, int | None]:
        defined, cell = self.snapshots[snapshot].call(inside.defined_in, name)
        return defined, cell

    def go_private(self) -> None:
        """Note that hidden inputs come next, so nothing that is said from now on may be shown."""

    def trust(self) -> None:
        self._session.trust()

    def tidy(self) -> None:
        """Remove the files that have appeared since this was first called."""
        with suppress(Stopped, Killed):  # the next fork then starts afresh
            self.kernel.request("tidy", seconds=10)

    def read(self, name: str, limit: int) -> bytes | None:
        """A file in the working folder, if it has at most `limit` bytes."""
        with suppress(Stopped):
            return self._persist(lambda: self.kernel.request("read", name, limit, seconds=30)[1])
        return None

    def changes(self, limit: int) -> bytes | None:
        """What was done to the files, for a later notebook to find. Only a sandbox can read it.

        None if that could not be had, or takes more than `limit` bytes.
        """

        def fetch() -> bytes | None:
            packed = bytearray()
            with suppress(Stopped):
                while len(packed) <= limit:
                    reply, part = self.kernel.request("changes", len(packed), seconds=120)
                    packed += part
                    if reply.value is True or not part:
                        return bytes(packed)
            return None

        return self._persist(fetch)

    def restart(self) -> bool:
        """Rebuild the state and snapshots in a new session. True if a step had to be left out."""
        steps, kills = len(self._history), 0
        while kills < ATTEMPTS:
            self._earlier_refusals = self.refusals()
            self._session.close()
            self.snapshots.clear()
            self._session = self._open()
            try:
                for step in self._history:
                    step(self.kernel)
                    self._session.check_totals()
            except Stopped:
                self._history.remove(step)
            except Killed:
                kills += 1
            else:
                return len(self._history) < steps
        raise Killed

    def _attempt(self, step: _Step, doubtful: bool = False) -> object:
        """`doubtful` is the start of a fatal cell, whose leftover processes may be the cause."""
        before = len(self._session.processes()) if doubtful else 0
        try:
            result = step(self.kernel)
            if doubtful and len(self._session.processes()) > before:
                raise Stopped("processes")
        except Stopped:
            return self._attempt(step, doubtful) if self.restart() else None
        self._history.append(step)
        return result

    def close(self) -> None:
        if "_session" in vars(self):
            self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
