"""Grade a class: run what has changed, and publish each result as it arrives."""

import traceback
from collections import deque
from collections.abc import Callable, Container, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from functools import cached_property, partial

from autograder.course import Course
from autograder.course.gradebook import check_student_id
from autograder.grading.inbox import Handin, Inbox
from autograder.grading.lateness import settle_times
from autograder.grading.ledger import Ledger
from autograder.grading.preflight import Preflight
from autograder.grading.store import Proof, Record
from autograder.grading.summary import Summary
from autograder.model import Grade, Result, Ungradable, UserError
from autograder.notebooks.ipynb import clean
from autograder.workers import Workers

# Submissions in flight: enough that no worker waits for us, and few enough to hold in memory.
WINDOW_PER_JOB = 4
WINDOW_BYTES = 100 * 2**20


def grade_class(
    course: Course,
    name: str,
    pool: Workers,
    *,
    students: Iterable[str] | None = None,
    force: bool = False,
    on_progress: Callable[[int, int], None] | None = None,
    on_warning: Callable[[str], None] | None = None,
) -> list[Summary]:
    """Grade these students, or all, and return a summary of each, in order of id.

    `force` also runs submissions that are up to date. `on_progress` gets the number done and the
    total.
    """
    wanted = choose_students(course, name, students)
    settle_times(course, name)
    run = _Run(course, name, pool, Ledger(course, name, on_warning=on_warning))
    summaries = []
    for summary in run.results(wanted, force):
        summaries.append(summary)
        if on_progress:
            on_progress(len(summaries), len(wanted))
    return sorted(summaries, key=lambda summary: summary.student)


def refresh_class(
    course: Course,
    name: str,
    *,
    students: Iterable[str] | None = None,
    on_warning: Callable[[str], None] | None = None,
) -> list[Summary]:
    """Show today's marks and penalties with the stored results. Nothing is run."""
    ledger = Ledger(course, name)
    wanted = choose_students(course, name, students)
    settle_times(course, name)
    known = sorted(set(wanted) & set(ledger.store.students()))
    if missing := sorted(set(wanted) - set(known)):
        message = f"Not graded yet: {', '.join(missing)}. Run `autograder grade {name}`."
        if not known:
            raise UserError(message)
        if on_warning:
            on_warning(message)
    return [Summary.of(ledger.refresh(student)) for student in known]


def choose_students(course: Course, name: str, students: Iterable[str] | None) -> list[str]:
    course.require(name)
    present = course.students(name)
    wanted = present if students is None else sorted(set(students))
    if absent := set(wanted) - set(present):
        raise UserError(
            f"There is no submission in {course.folder('submitted', name, min(absent))}."
        )
    return wanted


class _Run:
    def __init__(self, course: Course, name: str, pool: Workers, ledger: Ledger) -> None:
        self._course = course
        self._pool = pool
        self._ledger = ledger
        self._assignment = course.assignment(name)
        self._preflight = Preflight(course, self._assignment, pool)
        self._inbox = Inbox(course, self._assignment)
        self._flying: dict[Future[Result], Handin] = {}

    @cached_property
    def _proof(self) -> Proof:
        proof = self._preflight.wait()
        for warning in proof.warnings:
            self._ledger.warn(warning)
        return proof

    def results(self, students: list[str], force: bool) -> Iterator[Summary]:
        queue = deque(students)
        fingerprint = self._assignment.fingerprint
        gradebook = self._course.gradebook
        only = students[0] if len(students) == 1 and students[0].isprintable() else None
        entries = gradebook.entries(self._assignment.name, only)
        enrolled = None if self._course.enrols else gradebook.students()
        try:
            while True:
                while queue and self._has_room():
                    student = queue.popleft()
                    if refusal := self._refusal(student, enrolled):
                        yield Summary.of(Grade(result=self._ungradable(clean(student), refusal)))
                        continue
                    handin = self._inbox.read(student)
                    record = None if force else self._ledger.store.load(Record, student)
                    if record and record.final and record.is_of(fingerprint, handin.digest):
                        same = record.receipt == handin.receipt
                        settled = same and self._ledger.settled(record, entries.get(student))
                        yield Summary.of(settled or self._ledger.refresh(student, handin))
                    else:
                        self._start(handin)
                _ = self._proof  # nothing new is published before it
                if not self._flying:
                    return
                for future in wait(self._flying, return_when=FIRST_COMPLETED).done:
                    handin = self._flying.pop(future)
                    if standing := self._finish(future, handin):
                        yield Summary.of(standing, fresh=True)
                    else:  # it was replaced while it ran
                        queue.append(handin.submission.student)
        except BrokenExecutor as error:
            raise UserError(f"The workers stopped ({error}). Run again to finish.") from error

    def _has_room(self) -> bool:
        if not self._flying or len(self._flying) < self._pool.jobs:
            return True
        files = (data for each in self._flying.values() for data in each.submission.files.values())
        few = len(self._flying) < WINDOW_PER_JOB * self._pool.jobs
        return few and sum(map(len, files)) < WINDOW_BYTES

    @staticmethod
    def _refusal(student: str, enrolled: Container[str] | None) -> str | None:
        """Why this student can have no row in the gradebook."""
        try:
            check_student_id(student)
        except UserError as error:
            return str(error)
        if enrolled is not None and student not in enrolled:
            return f"{student} is not in the gradebook, and c.Autograde.create_student is off."
        return None

    def _start(self, handin: Handin) -> None:
        if handin.problem:
            future: Future[Result] = Future()
            future.set_exception(Ungradable(handin.problem))
        else:
            future = self._pool.submit(self._assignment, handin.submission)
        self._flying[future] = handin

    def _finish(self, future: Future[Result], handin: Handin) -> Grade | None:
        """Publish what came back. Only trouble that is not this submission's own stops the run."""
        student = handin.submission.student
        publish = partial(self._ledger.publish, self._assignment, handin)
        try:
            result = future.result()
            if result.status == "ungradable":
                raise Ungradable(result.message)
            return publish(result)
        except Ungradable as error:
            return publish(self._ungradable(student, str(error)))
        except (UserError, OSError, BrokenExecutor):
            raise
        except Exception as error:
            self._ledger.warn(f"Grading {student} failed:\n{traceback.format_exc()}")
            return publish(self._ungradable(student, error), final=False)

    def _ungradable(self, student: str, cause: str | Exception) -> Result:
        return self._proof.ungradable(self._assignment.name, student, cause)
