"""Carry a change of deadline, extension or time through to the gradebook and the pages."""

from collections.abc import Iterable

from autograder.course import Course, deadlines
from autograder.grading.enrolment import Imports
from autograder.grading.inbox import Inbox
from autograder.grading.ledger import Ledger
from autograder.grading.times import is_corrected, require_zone, retime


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


def settle_times(course: Course, name: str) -> None:
    """Give imported times the zone that has been set since. Refuse if they need one and lack it."""
    if not any(each.zone_assumed for each in Imports.load(course, name).people.values()):
        return
    with course.state.lock(f"import-{name}"):
        imports = Imports.load(course, name)
        people = imports.people.values()
        assumed = [p for p in people if p.zone_assumed and not is_corrected(course, name, p)]
        if not (zone := imports.zone or deadlines.timezone(course, name)):
            require_zone(course, name, {each.student: each.local_time for each in assumed})
            return
        for record in assumed:
            retime(course, name, record, zone)
        imports.save(course, name)
    follow(course, name, [each.student for each in assumed])
