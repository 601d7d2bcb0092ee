"""Work for when no student is waiting: preflights, warming up, and regrading other submissions."""

import time
from collections import deque
from collections.abc import Callable
from functools import partial

from autograder.grading.batch import grade_class
from autograder.grading.inbox import Inbox
from autograder.grading.preflight import Preflight
from autograder.grading.store import Proof
from autograder.model import Assignment, UserError
from autograder.notebooks import answer_with, solutions
from autograder.portal.counting import settle
from autograder.portal.site import Site
from autograder.workers import Workers

RETRY_SECONDS = 20
# An extension or a mark given outside the portal can change which attempt is the best.
SETTLE_SECONDS = 120


class Chores:
    """One runs at a time, so that the other workers are free for an upload."""

    def __init__(self, site: Site, pool: Workers) -> None:
        self._site = site
        self._pool = pool
        self._todo: deque[Callable[[], object]] = deque()
        self._warm_ups: deque[Callable[[], object]] = deque(
            partial(self._try_out, name) for name in site.released()
        )
        self._proofs: dict[str, Proof] = {}  # by fingerprint
        self._failures: dict[str, tuple[float, str]] = {}
        self._warm: set[str] = set()
        self._settle_at = 0.0

    def do_next(self, quiet: bool) -> bool:
        """Whether there was anything to do. Warming up waits until no upload is likely."""
        site = self._site
        if todo := self._todo or (self._warm_ups if quiet else None):
            todo.popleft()()
            return True
        if time.monotonic() >= self._settle_at:
            self._settle_at = time.monotonic() + SETTLE_SECONDS
            for name in site.course.assignments():
                if site.rules(name).counts == "best":
                    students = site.attempts.with_a_choice(name)
                    self._todo.extend([partial(settle, site, name, each) for each in students])
        return False

    def expect_uploads(self, name: str) -> None:
        """Have the workers compute the reference's results before a student has to wait for it."""
        if name not in self._warm:
            self._warm.add(name)
            self._warm_ups.extendleft([partial(self._rehearse, name)] * min(self._pool.jobs, 4))

    def regrade_folders(self, name: str) -> None:
        """Regrade the work in `submitted/` that came some other way than through the portal."""
        self._failures.clear()
        self._todo.appendleft(partial(self._grade_folders, name))

    def prove(self, assignment: Assignment) -> Proof:
        """The preflight, run once for all threads. A failure is not retried for every attempt."""
        site, key = self._site, assignment.fingerprint
        with site.lock("preflight", assignment.name):
            until, failure = self._failures.get(key, (0.0, ""))
            if until > time.monotonic():
                raise UserError(failure)
            if key not in self._proofs:
                try:
                    self._proofs[key] = Preflight(site.course, assignment, self._pool).wait()
                except UserError as error:
                    self._failures[key] = time.monotonic() + RETRY_SECONDS, str(error)
                    site.problems[assignment.name] = str(error)
                    raise
                site.problems.pop(assignment.name, None)
            return self._proofs[key]

    def _try_out(self, name: str) -> None:
        self.prove(self._site.assignment(name))

    def _rehearse(self, name: str) -> None:
        assignment = self._site.assignment(name)
        self.prove(assignment)
        answers = answer_with(assignment, "instructor", solutions(assignment))
        submission = answers
        self._pool.submit(assignment, submission).result()

    def _grade_folders(self, name: str) -> None:
        site = self._site
        self._try_out(name)
        inbox = Inbox(site.course, site.assignment(name))

        def is_upload(student: str) -> bool:
            placed = (each for each in site.attempts.of(name, student) if each.placed)
            digests = (inbox.read(student, site.attempts.folder(each)).digest for each in placed)
            return inbox.read(student).digest in digests

        others = [student for student in site.course.students(name) if not is_upload(student)]
        grade_class(site.course, name, self._pool, students=others, force=True)
