"""Work through the queued runs. Stopping at any point loses nothing, and several may share them."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import BaseFileLock

from autograder.grades.outline import outline_of, ungradable_outline
from autograder.grading import runs
from autograder.grading.preflight import Preflight
from autograder.grading.runs import Queued
from autograder.handouts.recognising import CHANGED
from autograder.model import Assignment, Result, Ungradable, UserError
from autograder.record import Record
from autograder.record.reference_runs import ReferenceRun
from autograder.record.results import Finished, save_run
from autograder.submissions.handouts import for_grading
from autograder.submissions.intake import own_digests, stored, work_of
from autograder.workers import Workers

log = logging.getLogger(__name__)
WINDOW_BYTES = 100 * 2**20  # of submissions in flight
RETRY_SECONDS = 20


class _Flight(NamedTuple):
    run: Queued
    preflight: Preflight
    files: dict[str, str]  # their digests
    size: int
    claim: BaseFileLock
    future: Future[Result]


class GradingQueue:
    """Call `step` from one thread.

    A run is claimed with a file lock, which the system frees if this process dies. Trouble that is
    not a submission's own is raised, or with `pauses` holds up its assignment for a while.
    """

    def __init__(
        self, record: Record, workers: Workers, *, window: Callable[[int], int], pauses: bool
    ) -> None:
        """`window` is how many submissions may be in flight, given the number of workers."""
        self._record, self._workers = record, workers
        self._window, self._pauses = window, pauses
        self._flying: dict[int, _Flight] = {}
        self._preflights: dict[str, Preflight] = {}
        self._turns: dict[str, int] = {}  # where in the line a student who was served went
        self._retry_at: dict[str, float] = {}
        self._woken = threading.Event()
        self.problems: dict[str, str] = {}  # why an assignment is paused

    @property
    def paused(self) -> list[str]:
        return [name for name, until in list(self._retry_at.items()) if until > time.monotonic()]

    @property
    def busy(self) -> bool:
        return bool(self._flying) or any(each.future for each in self._preflights.values())

    def is_running(self, submission: int) -> bool:
        return any(each.run.submission == submission for each in list(self._flying.values()))

    def wake(self) -> None:
        self._woken.set()

    def resume(self, name: str) -> None:
        self._retry_at.pop(name, None)
        self.wake()

    def step(self, waiting: list[Queued], seconds: float) -> list[Queued]:
        """Start what there is room for, wait up to `seconds`, and return the saved runs."""
        self.start(waiting)
        self._woken.wait(seconds)
        self._woken.clear()
        return self._finish()

    def prove(self, assignment: Assignment) -> Preflight:
        """Have the instructor's solutions run, if they have not been."""
        known = self._preflights.get(assignment.name)
        if not (known and known.assignment == assignment):
            known = Preflight(self._record, assignment, self._workers)
            self._preflights[assignment.name] = known
            self._watch(known.future)
        return known

    def close(self) -> None:
        for flight in list(self._flying.values()):
            self._land(flight)

    @contextmanager
    def pausing(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not self._pauses:
                raise
            log.error("%s", error, exc_info=None if isinstance(error, UserError) else error)
            self.problems[name] = str(error) or type(error).__name__
            self._retry_at[name] = time.monotonic() + RETRY_SECONDS
            self._preflights.pop(name, None)
            for flight in list(self._flying.values()):
                if flight.run.assignment == name:
                    self._land(flight)

    def start(self, waiting: list[Queued]) -> None:
        def place(run: Queued) -> tuple[tuple[bool, bool], int, int]:
            return run.urgency, max(run.id, self._turns.get(run.by, 0)), run.id

        last = max((run.id for run in waiting), default=0)
        assignments: dict[str, Assignment] = {}
        for run in sorted(waiting, key=place):
            if not self._has_room():
                return
            name = run.assignment
            # One student's uploads go one at a time, so that nobody can hog the workers.
            if name in self.paused or any(f.run.by == run.by for f in self._flying.values()):
                continue
            with self.pausing(name):
                if name not in assignments:
                    assignments[name] = self._record.assignment(name)
                if self._launch(run, assignments[name]):
                    self._turns[run.by] = last + 1

    def _has_room(self) -> bool:
        flying = self._flying.values()
        if not flying or len(flying) < self._workers.jobs:
            return True
        few = len(flying) < self._window(self._workers.jobs)
        return few and sum(each.size for each in flying) < WINDOW_BYTES

    def _launch(self, run: Queued, assignment: Assignment) -> bool:
        record = self._record
        if not (claim := record.course.state.try_lock(f"runs/{run.id}")):
            return False
        try:
            if not runs.is_queued(record, run.id):
                _give_up(claim)
                return False
            preflight, found = self.prove(assignment), stored(record, run.submission)
            work = for_grading(record, run.assignment, run.submission, work_of(record, found))
            files = own_digests(assignment, work)
            future: Future[Result] = Future()
            if found.problem:
                future.set_exception(Ungradable(found.problem))
            else:
                future = self._workers.submit(assignment, work)
        except BaseException:
            _give_up(claim)
            raise
        size = sum(map(len, work.files.values()))
        self._flying[run.id] = _Flight(run, preflight, files, size, claim, future)
        self._watch(future)
        return True

    def _watch(self, future: Future[Result] | None) -> None:
        if future:
            future.add_done_callback(lambda _: self.wake())

    def _finish(self) -> list[Queued]:
        landed = defaultdict(list)
        for flight in self._flying.values():
            landed[flight.preflight].append(flight)
        saved = []
        for preflight in {*self._preflights.values(), *landed}:
            name = preflight.assignment.name
            with self.pausing(name):
                future = preflight.future
                # Nothing is saved before the instructor's solutions have passed.
                if reference := preflight.outcome():
                    if future:
                        self.problems.pop(name, None)
                    done = [each for each in landed[preflight] if each.future.done()]
                    saved += self._save(preflight.assignment, reference, done)
                elif preflight.future is not future:
                    self._watch(preflight.future)
        return saved

    def _save(
        self, assignment: Assignment, reference: ReferenceRun, flights: Collection[_Flight]
    ) -> list[Queued]:
        finished, trouble = [], None
        for flight in flights:
            try:
                finished.append(_finished(assignment, reference, flight))
            except (UserError, OSError) as error:
                trouble = error
        if finished:
            with self._record.writing():
                for each in finished:
                    save_run(self._record, assignment, each)
                self._record.touch(assignment.name, {each.run.by for each in flights})
        if trouble:
            raise trouble
        for flight in flights:
            self._land(flight)
            self.problems.pop(assignment.name, None)
        return [each.run for each in flights]

    def _land(self, flight: _Flight) -> None:
        if self._flying.pop(flight.run.id, None):
            _give_up(flight.claim)


def _give_up(claim: BaseFileLock) -> None:
    # At worst, two processes then claim one run, and only the first result is saved.
    Path(claim.lock_file).unlink(missing_ok=True)
    claim.release()


def _finished(assignment: Assignment, reference: ReferenceRun, flight: _Flight) -> Finished:
    """Raises only for trouble that is not this submission's own."""
    run, faulty = flight.run, False
    try:
        result = flight.future.result()
        if result.status == "graded":
            outline = outline_of(result, flight.files)
            return Finished(run.id, run.submission, result, outline, faulty)
        message, repairs = result.message, result.repairs
        faulty = message == CHANGED  # no fault of hers, so a weaker attempt must not count instead
    except Ungradable as error:
        message, repairs = str(error), ()
    except (UserError, OSError):
        raise
    except Exception as error:
        log.exception("Grading %s failed.", run.by)
        # The error's own text could quote hidden data.
        message = f"The grader failed on this submission ({type(error).__name__})."
        faulty, repairs = True, ()
    outline = ungradable_outline(assignment.notebooks, reference.points, run.digest)
    result = Result(
        assignment=assignment.name,
        student=run.by,
        status="ungradable",
        max_score=outline.max_score,
        message=message,
        repairs=repairs,
    )
    return Finished(run.id, run.submission, result, outline, faulty)
