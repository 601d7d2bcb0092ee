"""Runs of one file, each in a fork of the same kernel and on a fresh copy of its files."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Self

import msgspec
from msgspec import structs

from autograder.leaks.subject import OutOfBudget, Subject
from autograder.sandbox import Process, Raised, Session, Stopped
from autograder.sandbox.wire import MAX_ARRAYS, Reason
from autograder.tracing import program
from autograder.tracing.program import Program
from autograder.tracing.records import Intervention, Place, Replay, Strength, Trace, unpack

_MAX_TRACE = 1 << 30
_NEAR = 3  # cells, from one that reads a model's size to one that fails for it
_OF_SIZE = ("IndexError", "KeyError", "ValueError", "AssertionError")  # as from a smaller model
_PART = MAX_ARRAYS // 2


class Unfinished(Exception):
    """A run was stopped; if for time, then perhaps in a known statement."""

    def __init__(self, reason: Reason, place: Place | None = None) -> None:
        super().__init__(reason)
        self.reason, self.place = reason, place


class FileRuns(Subject):
    strength, only_reported = Strength.NO_NEW_CATEGORIES, False

    def __init__(
        self,
        open_session: Callable[[], Session],
        code: Program,
        seconds: float,
        on_run: Callable[[str], None],
    ) -> None:
        self.count, self.script = 0, code.script is not None
        self.after_outcome = code.declared.after_outcome
        self.stopped: Unfinished | None = None  # the first run, before its end
        self._code, self._open, self._seconds, self._on_run = code, open_session, seconds, on_run
        self._session: Session | None = None
        self._done: dict[bytes, Trace | None] = {}

    def start(self) -> None:
        """Make the first run. Raises `Unfinished`."""
        try:
            self.trace = self._run(Intervention(), None, "Running it")
        except Unfinished as stop:
            if stop.place is None:
                raise
            # What comes before a statement that takes too long can still show a leak.
            self.stopped = stop
            self.trace = self._run(Intervention(), None, "Running it up to the slow part")
        if any(
            failure.error.type in _OF_SIZE and read <= failure.place < (read[0] + _NEAR, 0)
            for failure in self.trace.failures
            for read in self.trace.size_read.items()
        ):
            quick, small = self._code, self.trace
            with suppress(Unfinished):
                self.start_at_full_size()
            if len(self.trace.failures) >= len(small.failures):
                self._code, self.trace = quick, small

    def start_at_full_size(self) -> None:
        """Begin again with every model at its own size. Raises `Unfinished`."""
        self._code = structs.replace(self._code, quick=False)
        self.trace = self._run(Intervention(), None, "Running it with its models at full size")
        self._done.clear()
        vars(self).pop("control", None)

    def run(self, intervention: Intervention, purpose: str) -> Trace | None:
        key = pickle.dumps(intervention)
        if key not in self._done:
            try:
                self._done[key] = self._run(intervention, self.trace.replay, purpose)
            except Unfinished as stop:
                if stop.reason == "time":
                    raise OutOfBudget from None
                self._done[key] = None
        return self._done[key]

    def _run(self, intervention: Intervention, replay: Replay | None, purpose: str) -> Trace:
        self._on_run(purpose)
        self.count += 1
        if self.stopped and (slow := self.stopped.place) and intervention.until is None:
            intervention = structs.replace(intervention, until=(slow[0], slow[1] - 1))
        try:
            with self._kernel().fork() as fork:
                size = fork.call(
                    program.run, self._code, intervention, replay, seconds=self._seconds
                )
                if size > _MAX_TRACE:
                    raise Unfinished("memory")
                parts = (fork.call(program.part, start, _PART) for start in range(0, size, _PART))
                trace = unpack(b"".join(part.tobytes() for part in parts))
        except Stopped as stop:
            self.close()
            raise Unfinished(stop.reason, _place(stop)) from None
        except (Raised, msgspec.DecodeError, ValueError, TypeError, AttributeError) as error:
            self.close()
            memory = isinstance(error, Raised) and error.error.type == "MemoryError"
            raise Unfinished("memory" if memory else "crash") from error
        if trace.wrote:
            self.close()
        return trace

    def _kernel(self) -> Process:
        if self._session is None:
            self._session = self._open()
            self._session.kernel.call(program.preload, self._code.cells, seconds=120)
        self._session.kernel.request("tidy", seconds=30)
        return self._session.kernel

    def close(self) -> None:
        if self._session is not None:
            self._session.close()
            self._session = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _place(stop: Stopped) -> Place | None:
    with suppress(ValueError):
        cell, statement = map(int, stop.error.message.split() if stop.error else ())
        return cell, statement
    return None
