"""Carry a change of deadline, extension or time through to the gradebook and the pages."""

from collections.abc import Iterable

from autograder.course import Course, deadlines
from autograder.grading.enrolment import Imports
from autograder.grading.importing import retime
from autograder.grading.inbox import Inbox
from autograder.grading.ledger import Ledger


def follow(course: Course, name: str, students: Iterable[str] | None = None) -> None:
    """Refresh these students, or all. Nothing is run."""
    if students is None and (zone := deadlines.timezone(course, name)):
        with course.state.lock(f"import-{name}"):
            imports = Imports.load(course, name)
            if assumed := [each for each in imports.people.values() if each.zone_assumed]:
                for record in assumed:
                    retime(course, name, record, zone)
                imports.save(course, name)
    ledger = Ledger(course, name)
    graded = set(ledger.store.students()) & set(course.students(name))
    graded &= graded if students is None else set(students)
    if graded:
        inbox = Inbox(course, course.assignment(name))
        for student in sorted(graded):
            ledger.refresh(student, inbox.read(student))
