"""Carry a change of deadline, extension or time through to the gradebook and the pages."""

from collections.abc import Iterable

from autograder.course import Course
from autograder.grading.inbox import Inbox
from autograder.grading.ledger import Ledger
from autograder.grading.times import settle_times


def follow(course: Course, name: str, students: Iterable[str] | None = None) -> None:
    """Refresh these students, or all. Nothing is run."""
    if students is None:
        settle_times(course, name)
    ledger = Ledger(course, name)
    graded = set(ledger.store.students()) & set(course.students(name))
    graded &= graded if students is None else set(students)
    if graded:
        inbox = Inbox(course, course.assignment(name))
        for student in sorted(graded):
            ledger.refresh(student, inbox.read(student))
