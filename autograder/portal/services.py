"""What the portal's threads share: the record, the queue, and the jobs in the background."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any, TypeVar

from autograder import views
from autograder.grades import Key, StudentGrade
from autograder.grading import runs
from autograder.grading.queue import GradingQueue
from autograder.leaderboard.keeper import BoardKeeper
from autograder.lms.lti.sender import Sender
from autograder.marking.groups import Grouper
from autograder.marking.questions import Answers, answers_by_question
from autograder.model import UserError
from autograder.portal.warming import WarmUps
from autograder.record import Record
from autograder.record.rubrics import take_in_lesson
from autograder.record.views import unpublished
from autograder.submissions.handouts import no_longer_held
from autograder.workers import Workers

log = logging.getLogger(__name__)
T = TypeVar("T")
AT_ONCE = 5  # a request writes the views of this many students, and leaves more to a thread
RUSH_SECONDS = 3  # in a rush, how long changes gather before the thread writes their views
LOOK_SECONDS = 3  # the least time between two looks at `submitted/` and the gradebook
LOOK_SHARE = 0.04  # the greatest share of one core that those looks may take
QUIET_SECONDS = 2  # how long a folder must be unchanged before it is taken in


class Services:
    """Four threads grade, rank leaderboards, keep the views up to date and send grades to the LMS.

    Stopping at any point loses nothing, since all that is still to do is in the record.
    """

    def __init__(self, record: Record, workers: Workers) -> None:
        self.record, self.workers = record, workers
        # One more than the workers, so that none idles, and a new upload never waits behind many.
        self.queue = GradingQueue(record, workers, window=lambda jobs: jobs + 1, pauses=True)
        self.warm_ups = WarmUps(record, self.queue, workers)
        self.boards = BoardKeeper(record, workers)
        self.groupers: dict[tuple[str, Key], Grouper] = defaultdict(Grouper)
        self.troubles: dict[str, str] = {}  # why an assignment's views are not being kept up
        self._kept: dict[tuple[str, str], tuple[object, Any]] = {}
        self._gradebook_read: dict[str, object] = {}
        self._behind: set[str] = set()
        self.in_rush = False  # more students wait for a report than there are workers
        self._woken, self._stopped = threading.Event(), threading.Event()
        self.sender = Sender(record, self._stopped, QUIET_SECONDS)
        jobs = (self._grade, self._rank, self._keep_up, self.sender.run)
        self._threads = [threading.Thread(target=job, daemon=True) for job in jobs]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._woken.set()
        self.sender.wake()
        self.queue.wake()
        for thread in self._threads:
            if thread.is_alive():
                thread.join(5)

    @property
    def running(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    def problem(self, name: str) -> str | None:
        return self.queue.problems.get(name) or self.troubles.get(name)

    def kept(self, what: str, name: str, make: Callable[[Mapping[str, StudentGrade]], T]) -> T:
        """Something made from a class's grades, and made again only when those have changed."""
        grades = self.record.grades(name)
        source, made = self._kept.get((what, name), (None, None))
        if source is not grades:
            self._kept[what, name] = grades, (made := make(grades))
        return made  # type: ignore[no-any-return]

    def answers(self, name: str) -> dict[Key, Answers]:
        return self.kept("answers", name, lambda grades: answers_by_question(self.record, grades))

    def take_in(
        self, name: str, students: Collection[str] | None = None, *, folders: bool = False
    ) -> None:
        """Take in people's changes. A whole class's `folders` are slow, so read only if asked."""
        if students is not None or folders:
            views.take_in(self.record, name, students)
        elif (version := self.record.course.gradebook.version()) != self._gradebook_read.get(name):
            views.take_in(self.record, name, folders=False)
            self._gradebook_read[name] = version

    def changed(self, name: str, students: Collection[str] | None = None) -> None:
        """Call this after a change to the record, to wake the queue and write the views."""
        self.queue.wake()
        if not self.in_rush:  # or every request would wait its turn at the gradebook
            self.publish(name, students)
        self._behind.add(name)
        self._woken.set()

    def publish(self, name: str, students: Collection[str] | None) -> None:
        behind = set(unpublished(self.record, name))
        behind &= behind if students is None else set(students)
        if len(behind) <= AT_ONCE and (behind or students is None):
            self._try(partial(views.publish, self.record, students=behind), name)

    def _grade(self) -> None:
        queue = self.queue
        while not self._stopped.is_set():
            try:
                waiting = runs.queued(self.record, paused=queue.paused, limit=400)
                self.in_rush = sum(run.is_awaited for run in waiting) > self.workers.jobs
                if waiting:
                    self.warm_ups.postpone()
                else:
                    self.warm_ups.step()
                if saved := queue.step(waiting, 1):
                    self._behind.update([run.assignment for run in saved])
                    self._woken.set()
                    queue.wake()
            except Exception:
                if not self._stopped.wait(1):
                    log.exception("The queue could not be read.")
        queue.close()

    def _rank(self) -> None:
        self.boards.run(self._stopped, lambda: self.queue.busy)

    def _keep_up(self) -> None:
        next_look = 0.0
        while not self._stopped.is_set():
            self._woken.clear()
            for name in list(self._behind):
                self._behind.discard(name)
                self._try(self.catch_up, name)
            if time.monotonic() >= next_look:
                started = time.thread_time()
                for name in self.record.course.assignments():
                    if self._try(
                        partial(views.take_in, self.record, quiet_for=QUIET_SECONDS), name
                    ):
                        self._behind.add(name)
                rest = (time.thread_time() - started) / LOOK_SHARE
                next_look = time.monotonic() + min(max(LOOK_SECONDS, rest), 60)
            self._stopped.wait(RUSH_SECONDS if self.in_rush else 0)
            self._woken.wait(0 if self._behind else max(0, next_look - time.monotonic()))

    def catch_up(self, name: str) -> None:
        """Queue what needs a run, write the views, and compute what the pages will need."""
        record = self.record
        if grades := record.grades(name):
            assignment = record.assignment(name)
            take_in_lesson(record, assignment)
            due = (runs.attempts_to_run(each, assignment.environment) for each in grades.values())
            attempts = [attempt for own in due for attempt in own]
            if attempts := attempts + no_longer_held(record, name, grades.values()):
                runs.enqueue(record, name, attempts)
                self.queue.wake()
        if grades or unpublished(record, name):
            views.publish(record, name)
        if grades and not self.queue.busy:  # group the answers now, so that no page waits for it
            for key, answers in self.answers(name).items():
                self.groupers[name, key].learn(answers.to_mark)
        self.troubles.pop(name, None)

    def _try(self, job: Callable[[str], object], name: str) -> bool:
        try:
            job(name)
        except Exception as error:
            if not self._stopped.is_set() and self.troubles.get(name) != str(error):
                log.error("%s", error, exc_info=None if isinstance(error, UserError) else error)
            self.troubles[name] = str(error)
            return False
        return True
