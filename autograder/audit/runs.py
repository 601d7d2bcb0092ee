"""Runs of one notebook, each in a fork of the same kernel and on a fresh copy of its files."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any, Self

import msgspec
from msgspec import structs

from autograder.sandbox import Process, Raised, Session, Stopped
from autograder.sandbox.wire import MAX_ARRAYS, Reason
from autograder.tracing import flow
from autograder.tracing.flow.records import Order, Place, Report, unpack_report
from autograder.tracing.records import Plan

MAX_REPORT = 1 << 30
_PART = MAX_ARRAYS // 2


class Unfinished(Exception):
    """A run was stopped; if for time, then perhaps in a known statement."""

    def __init__(self, reason: Reason, place: Place | None = None) -> None:
        super().__init__(reason)
        self.reason, self.place = reason, place


class Runs:
    def __init__(
        self,
        open_session: Callable[[], Session],
        order: Order,
        seconds: float,
        on_run: Callable[[str], None],
    ) -> None:
        self.order, self.count = order, 0
        self._open, self._seconds, self._on_run = open_session, seconds, on_run
        self._session: Session | None = None

    def run(self, purpose: str, **changes: Any) -> Report:
        """Run with these changes to the order. Raises `Unfinished`."""
        self._on_run(purpose)
        self.count += 1
        try:
            with self._kernel().fork() as fork:
                report = self._report(fork, structs.replace(self.order, **changes))
        except Stopped as stop:
            self.close()
            raise Unfinished(stop.reason, _place(stop)) from None
        except (Raised, msgspec.DecodeError, ValueError, TypeError, AttributeError) as error:
            self.close()
            memory = isinstance(error, Raised) and error.error.type == "MemoryError"
            raise Unfinished("memory" if memory else "crash") from error
        if report.wrote:
            self.close()
        return report

    @cached_property
    def control(self) -> Report:
        """A run with nothing changed, to which any movement is compared."""
        return self.run("Checking that it repeats", watch=True)

    def replay(self, first: Report) -> None:
        """From now on, make the splits and pick the rows that this run did."""
        plan = Plan(seed=0, replay={split.key: split.folds for split in first.trace.splits})
        self.order = structs.replace(self.order, plan=plan, selections=first.selections)

    def _kernel(self) -> Process:
        if self._session is None:
            self._session = self._open()
            self._session.kernel.call(flow.preload, self.order.cells, seconds=120)
        self._session.kernel.request("tidy", seconds=30)
        return self._session.kernel

    def _report(self, fork: Process, order: Order) -> Report:
        size = fork.call(flow.run, order, seconds=self._seconds)
        if size > MAX_REPORT:
            raise Unfinished("memory")
        parts = (fork.call(flow.part, start, _PART).tobytes() for start in range(0, size, _PART))
        return unpack_report(b"".join(parts))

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
