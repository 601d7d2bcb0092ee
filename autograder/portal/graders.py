"""The threads that work through the queue, a student at a time."""

import logging
import threading
import time
from concurrent.futures import BrokenExecutor
from datetime import datetime, timedelta
from functools import partial

from autograder.grading.inbox import Inbox
from autograder.model import Ungradable, UserError
from autograder.portal.attempts import Attempt, Outcome
from autograder.portal.chores import RETRY_SECONDS, Chores
from autograder.portal.counting import settle
from autograder.portal.site import Site, now
from autograder.workers import Workers

log = logging.getLogger(__name__)
QUIET = timedelta(seconds=30)  # since the last attempt was graded


class Graders:
    """Stopping at any point loses nothing: an attempt leaves the queue after it is published."""

    def __init__(self, site: Site, pool: Workers) -> None:
        self._site = site
        self._pool = pool
        self._changed = threading.Condition()
        self._stopped = False
        self._threads = 0
        self._running: dict[str, int] = {}  # attempt ids, by student
        self._served: dict[str, datetime] = {}
        self._last_served = datetime.min
        self._retry_at: dict[int, float] = {}
        self.chores = Chores(site, pool)

    def start(self) -> None:
        self._hire()
        threading.Thread(target=self._do_chores, daemon=True).start()

    def stop(self) -> None:
        self._stopped = True
        self.wake()

    def wake(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def is_running(self, attempt: Attempt) -> bool:
        return self._running.get(attempt.student) == attempt.id

    def regrade(self, name: str) -> None:
        """Queue, behind all new uploads, every attempt that does or could count."""
        site = self._site
        attempts = site.attempts.of(name)
        latest = {attempt.student: attempt for attempt in attempts}
        best = site.rules(name).counts == "best"
        for attempt in attempts if best else latest.values():
            site.attempts.run_again(attempt)
        self.chores.regrade_folders(name)
        self._retry_at.clear()
        self.wake()

    def _hire(self) -> None:
        """One more thread than workers, so that none idles while a result is being written."""
        wanted = self._pool.jobs + 1  # a cluster can grow
        with self._changed:
            while self._threads < wanted:
                threading.Thread(target=self._grade_queue, daemon=True).start()
                self._threads += 1

    def _grade_queue(self) -> None:
        while not self._stopped:
            attempt = None
            try:
                if attempt := self._claim():
                    self._hire()
                    self._grade(attempt)
                    self._site.problems.pop(attempt.assignment, None)
            except Exception as error:
                self._complain(error, attempt.assignment if attempt else None)
                if attempt:
                    self._retry_at[attempt.id] = time.monotonic() + RETRY_SECONDS
                else:
                    time.sleep(1)
            if attempt:
                with self._changed:
                    del self._running[attempt.student]
                    self._served[attempt.student] = self._last_served = now()

    def _claim(self) -> Attempt | None:
        """The next in line. A student who has been served goes to the back of it."""
        with self._changed:
            ready = [
                attempt
                for attempt in self._site.attempts.waiting()
                if attempt.student not in self._running
                and self._retry_at.get(attempt.id, 0) <= time.monotonic()
            ]
            if not ready:
                self._changed.wait(2)
                return None
            first = min(
                ready,
                key=lambda a: (a.runs_done > 0, max(a.time, self._served.get(a.student, a.time))),
            )
            self._running[first.student] = first.id
            return first

    def _grade(self, attempt: Attempt) -> None:
        site = self._site
        outcome = site.attempts.outcome(attempt)
        if outcome is None or outcome.run != attempt.runs_wanted:
            site.attempts.save(attempt, self._run(attempt))
        settle(site, attempt.assignment, attempt.student, fresh=attempt)
        site.attempts.finish(attempt)

    def _run(self, attempt: Attempt) -> Outcome:
        site = self._site
        assignment = site.assignment(attempt.assignment)
        proof = self.chores.prove(assignment)
        ungradable = partial(proof.ungradable, assignment.name, attempt.student)
        handin = Inbox(site.course, assignment).read(attempt.student, site.attempts.folder(attempt))
        outcome = partial(
            Outcome,
            run=attempt.runs_wanted,
            fingerprint=assignment.fingerprint,
            digest=handin.digest,
        )
        try:
            if handin.problem:
                raise Ungradable(handin.problem)
            result = self._pool.submit(assignment, handin.submission).result()
            return outcome(final=True, result=result)
        except Ungradable as error:
            return outcome(final=True, result=ungradable(str(error)))
        except Exception as error:
            if self._stopped or isinstance(error, UserError | OSError | BrokenExecutor):
                raise  # not this attempt's doing, so it keeps its place
            log.exception("Grading attempt %d of %s failed.", attempt.id, attempt.student)
            return outcome(final=False, result=ungradable(error))

    def _do_chores(self) -> None:
        while not self._stopped:
            try:
                quiet = self._last_served < now() - QUIET
                if self._running or not self.chores.do_next(quiet):
                    time.sleep(0.2)
            except Exception as error:
                self._complain(error)
                time.sleep(0.2)

    def _complain(self, error: Exception, name: str | None = None) -> None:
        if not self._stopped:
            log.error("%s", error, exc_info=None if isinstance(error, UserError) else error)
            if name:
                self._site.problems[name] = str(error) or type(error).__name__
