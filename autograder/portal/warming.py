"""While nobody waits, run the instructor's solutions: faults show early, and workers are warm."""

import time
from collections import deque
from concurrent.futures import Future

from autograder.grading.queue import GradingQueue
from autograder.judge.transcript import INSTRUCTOR
from autograder.model import Result, Submission
from autograder.notebooks import answer_with, solutions
from autograder.record import Record
from autograder.record.settings import is_open
from autograder.workers import Workers

QUIET_SECONDS = 30  # since anything was queued


class WarmUps:
    """One runs at a time, so that the other workers are free for an upload."""

    def __init__(self, record: Record, queue: GradingQueue, workers: Workers) -> None:
        self._record, self._queue, self._workers = record, queue, workers
        names = (name for name in record.course.assignments() if is_open(record.policy(name)))
        self._todo = deque((name, False) for name in names)  # and whether to run it in any case
        self._expected: set[str] = set()
        self._running: Future[Result] | None = None
        self._not_before, self._cold = 0.0, True

    def expect_uploads(self, name: str) -> None:
        """Have the workers compute the reference's results before a student has to wait for it."""
        if name not in self._expected:
            self._expected.add(name)
            self._todo.extendleft([(name, True)] * min(self._workers.jobs, 4))
            self._queue.wake()

    def postpone(self) -> None:
        self._not_before = time.monotonic() + QUIET_SECONDS

    def step(self) -> None:
        """Call from the queue's thread."""
        busy = self._queue.busy or (self._running and not self._running.done())
        if busy or not self._todo or time.monotonic() < self._not_before:
            return
        name, rehearse = self._todo.popleft()
        with self._queue.pausing(name):
            assignment = self._record.assignment(name)
            proving = self._queue.prove(assignment).future
            if not proving and rehearse:
                answers = answer_with(assignment, INSTRUCTOR, solutions(assignment))
                self._running = self._workers.submit(assignment, answers)
                self._running.add_done_callback(lambda _: self._queue.wake())
            if self._cold and assignment.reference:
                self._cold = False
                # With nothing to run, each of these only starts a worker and loads the checks.
                for _ in range(self._workers.jobs - bool(proving or rehearse)):
                    self._workers.submit(assignment, Submission(student=INSTRUCTOR, files={}))
