"""Running cells in order, so that one that kills its kernel costs no other cell."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Self

from msgspec import structs

from autograder.sandbox.process import Process, Stopped
from autograder.sandbox.session import Session
from autograder.sandbox.wire import CellRun

_Step = Callable[[Process], object]


class RestartingKernel:
    """A kernel that is rebuilt after a crash, by running what came before again in a new session.

    That costs a healthy notebook nothing, where a checkpoint before each cell would cost a fork.
    """

    def __init__(self, open_session: Callable[[], Session]) -> None:
        self._open = open_session
        self._session = open_session()
        self._history: list[_Step] = []
        self.snapshots: dict[str, Process] = {}

    @property
    def kernel(self) -> Process:
        return self._session.kernel

    @property
    def mode(self) -> str | None:
        return self._session.mode

    def run_cell(self, source: str, number: int | None, seconds: float) -> CellRun:
        def up_to(line: int | None) -> Callable[[Process], CellRun]:
            return lambda kernel: kernel.run_cell(source, number, seconds, line)

        try:
            run = up_to(None)(self.kernel)
        except Stopped as stop:
            if self.restart():  # it was an earlier cell's doing, such as processes that it left
                return self.run_cell(source, number, seconds)
            # As after an exception, the statements before the fatal one keep their effect.
            partial = self._attempt(up_to(stop.line), doubtful=True) if stop.line else None
            run = partial if isinstance(partial, CellRun) else CellRun()
            return structs.replace(run, value=None, stopped=stop.reason)
        interrupted = run.stopped and (run.error.top_line if run.error else None)
        self._history.append(up_to(interrupted or None))
        return run

    def snapshot(self, name: str) -> None:
        """Keep the state as it is now, in `snapshots[name]`."""

        def take(kernel: Process) -> None:
            self.snapshots[name] = kernel.fork()

        self._attempt(take)

    def fork(self, name: str) -> Process:
        """A new process in a snapshot's state, even if an earlier one brought the session down."""
        with suppress(KeyError, Stopped):
            return self.snapshots[name].fork()
        self.restart()
        if name not in self.snapshots:
            raise Stopped("crash")
        return self.snapshots[name].fork()

    def trust(self) -> None:
        self._session.trust()

    def tidy(self) -> None:
        """Remove the files that have appeared since this was first called."""
        with suppress(Stopped):
            self.kernel.request("tidy", seconds=10)

    def written(self) -> dict[str, bytes]:
        """The files in the working folder, for a later notebook to find."""
        from autograder.sandbox.codec import decode  # NumPy and pandas are slow to import

        try:
            reply, arrays = self.kernel.request("written", seconds=30)
            files = decode(reply.value, arrays, lambda *_: None)
            return {name: data.tobytes() for name, data in files if _is_relative(name)}
        except (Stopped, ValueError, TypeError, AttributeError):
            return {}

    def restart(self) -> bool:
        """Rebuild the state and snapshots in a new session. True if a step had to be left out."""
        steps = len(self._history)
        while True:
            self._session.close()
            self.snapshots.clear()
            self._session = self._open()
            for step in self._history:
                try:
                    step(self.kernel)
                    self._session.check_totals()
                except Stopped:
                    self._history.remove(step)
                    break
            else:
                return len(self._history) < steps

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
        self._session.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _is_relative(name: str) -> bool:
    parts = PurePosixPath(name).parts
    return bool(parts) and not name.startswith("/") and ".." not in parts and "\0" not in name
