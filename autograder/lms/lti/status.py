"""How each linked LMS course stands, for the page and the command alike."""

from collections import Counter

from msgspec import Struct

from autograder.lms.lti import courses, outbox, roster
from autograder.lms.lti.courses import LmsCourse
from autograder.lms.lti.joining import Match
from autograder.lms.lti.outbox import Entry, State
from autograder.record import Record

STATES: dict[State, str] = {
    "sent": "Sent",
    "due": "To be sent",
    "failed": "Failed",
    "withdrawn": "Withdrawn",
    "unreachable": "No account",
    "not final": "Not final",
}


class ColumnStatus(Struct):
    assignment: str
    counts: dict[State, int]
    unsent: list[Entry]


class CourseStatus(Struct):
    course: LmsCourse
    members: int
    left: list[str]  # people here who no longer have a role in the LMS course
    unjoined: list[Match]
    columns: list[ColumnStatus]
    without_column: list[str]

    @property
    def has_trouble(self) -> bool:
        stuck = any(entry.is_trouble for each in self.columns for entry in each.unsent)
        return bool(stuck or self.unjoined or self.course.problem or self.course.read_problem)


def status(record: Record) -> list[CourseStatus]:
    return [_status(record, each) for each in courses.linked(record)]


def _status(record: Record, course: LmsCourse) -> CourseStatus:
    members, whose = roster.members(record, course).values(), roster.joined(record, course)
    columns = []
    for column in sorted(courses.columns(record, course), key=lambda each: each.assignment):
        entries = outbox.entries(record, course, column)
        counts = Counter(each.state for each in entries)
        unsent = [each for each in entries if each.state != "sent"]
        columns.append(ColumnStatus(column.assignment, {s: counts[s] for s in STATES}, unsent))
    named = {each.assignment for each in columns}
    left = (each.subject for each in members if not (each.active and each.role))
    return CourseStatus(
        course=course,
        members=sum(bool(each.active and each.role) for each in members),
        left=sorted(whose[each] for each in left if each in whose),
        unjoined=roster.unjoined(record, course),
        columns=columns,
        without_column=[each for each in record.course.assignments() if each not in named],
    )
