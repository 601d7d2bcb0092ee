"""A kernel that answers from a student's transcript, and opens a sandbox only for what is new.

An answer's key is a digest of all that led to it: the setting, each cell that ran before, and the
requests to its own fork. That leaves out what forks have in common besides, such as files. So a run
in which the code touches any of that is unsound: nothing of it is kept, and if it has recalled
anything, the judge starts again without the transcript.
"""

import builtins
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from autograder.digests import digest
from autograder.judge.setting import Setting
from autograder.judge.transcript import Transcript
from autograder.sandbox import CellRun, Error, Killed, Process, Raised, RestartingKernel, Stopped
from autograder.sandbox.process import Callee
from autograder.sandbox.wire import Source


class RecallingKernel(RestartingKernel):
    def __init__(self, setting: Setting, transcript: Transcript, file: str, hidden: bool) -> None:
        """`file` is the notebook's. Code that does not read it goes on as it did, if it changes."""
        super().__init__(setting.open)
        self.transcript, self._file = transcript, file
        self._state = digest(setting.digest(without=[file]), hidden)
        self._whole = digest(setting.digest(), hidden)  # a cell may list the file, with its size
        self._states: dict[str, str] = {}  # of the snapshots
        self._skipped: deque[Callable[[], object]] = deque()
        self._started = self._called = self._closed = self._in_private = False

    @property
    def mode(self) -> str | None:
        if self._started or not (mode := self.transcript.recall(self._whole, str)):
            self._catch_up()
            mode = super().mode
            self.transcript.note(self._whole, mode)
        return str(mode)

    def run_cell(self, source: str | Source, number: int | None, seconds: float) -> CellRun:
        text = source if isinstance(source, Source) else Source(source, source)
        step = ascii((text.code, text.shown, number, seconds))
        self._state = digest(self._state, step, text.trusted)
        key = digest(self._whole, self._state)
        run_it = partial(self._run_cell, key, source, number, seconds)
        if not self._started and (known := self.transcript.recall(key, CellRun)):
            self._skipped.append(run_it)
            return known  # type: ignore[no-any-return]
        self._catch_up()
        return run_it()

    def snapshot(self, name: str) -> None:
        self._state = self._states[name] = digest(self._state, name)
        self._skipped.append(partial(super().snapshot, name))
        if self._started:
            self._catch_up()

    def caller(self, name: str) -> Callee:
        return _Fork(self, name, digest(self._states[name], self._in_private))

    def fork(self, name: str) -> Process:
        self._catch_up(name)
        self._count_processes()
        return super().fork(name)

    def defined_in(self, snapshot: str, name: str) -> tuple[bool, int | None]:
        key = digest(self._states[snapshot], "defines", name)
        if not (found := self.transcript.recall(key, tuple[bool, int | None])):
            self._catch_up(snapshot)
            found = super().defined_in(snapshot, name)
            self.transcript.note(key, (bool(found[0]), found[1] if type(found[1]) is int else None))
        return found  # type: ignore[no-any-return]

    def go_private(self) -> None:
        self._in_private = True

    def refusals(self) -> int:
        return super().refusals() if self._started else 0

    def tidy(self) -> None:
        if self._started:
            super().tidy()

    def read(self, name: str, limit: int) -> bytes | None:
        self._catch_up()
        return super().read(name, limit)

    def restart(self) -> bool:
        self.transcript.sound = False
        return super().restart()

    def close(self) -> None:
        if self._started and not self._closed:
            self._closed = True
            self._count_processes()
            self.transcript.sound = self.transcript.sound and self._left_nothing()
        super().close()

    def _run_cell(
        self, key: str, source: str | Source, number: int | None, seconds: float
    ) -> CellRun:
        run = super().run_cell(source, number, seconds)
        if run.stopped or run.killed or (run.error and _is_the_machines(run.error)):
            self.transcript.sound = False
        self.transcript.note(key, run)
        return run

    def _catch_up(self, snapshot: str | None = None) -> None:
        """Take the steps that were recalled, as far as this snapshot."""
        if not self._started:
            self._started = True
            try:
                self.kernel.request("watch", self._file, seconds=30)
            except (Stopped, Killed):
                self.restart()
        while self._skipped and snapshot not in self.snapshots:
            self._skipped.popleft()()

    def _count_processes(self) -> None:
        """Before the first call, any but the kernel and its snapshots are the notebook's own."""
        if not self._called:
            self._called = True
            self.transcript.sound &= len(self._session.processes()) == 1 + len(self.snapshots)

    def _left_nothing(self) -> bool:
        with suppress(Stopped, Killed):
            untouched = self.kernel.request("left_nothing", seconds=30)[0].value is True
            return untouched and not (self.refusals() or self._session.killed)
        return False


class _Fork:
    """Stands for a fork of a snapshot, which is made at the first request that is new."""

    def __init__(self, kernel: RecallingKernel, snapshot: str, key: str) -> None:
        self._kernel, self._snapshot, self._key = kernel, snapshot, key
        self._process: Process | None = None
        self._skipped: list[bytes] = []

    def call_pickled(self, function: bytes, seconds: float) -> tuple[Any, bytes]:
        transcript = self._kernel.transcript
        self._key = digest(self._key, function, seconds)
        if not self._process and (known := transcript.recall(self._key, tuple[Any, bytes] | Error)):
            self._skipped.append(function)
            if isinstance(known, Error):
                raise Raised(known)
            return known  # type: ignore[no-any-return]
        self._process = self._process or self._kernel.fork(self._snapshot)
        while self._skipped:
            with suppress(Raised):
                self._process.call_pickled(self._skipped.pop(0), seconds)
        try:
            result = self._process.call_pickled(function, seconds)
        except Raised as raised:
            transcript.sound &= not _is_the_machines(raised.error)
            transcript.note(self._key, raised.error)
            raise
        transcript.note(self._key, result)
        return result

    def close(self) -> None:
        if self._process:
            self._process.close()


def _is_the_machines(error: Error) -> bool:
    """Whether installing something, or a quieter hour, might mend it."""
    kind = getattr(builtins, error.type, None)
    return isinstance(kind, type) and issubclass(kind, OSError | ImportError | MemoryError)
