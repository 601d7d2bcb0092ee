"""Where each assignment stands, without running or changing anything."""

from msgspec import Struct

from autograder.course import Course
from autograder.grading.inbox import Inbox
from autograder.grading.store import Record, Store


class Status(Struct, kw_only=True):
    """Student ids. Everyone who submitted is in exactly one of the next four lists."""

    assignment: str
    submitted: list[str]
    graded: list[str] = []
    ungradable: list[str] = []
    # The submission, notebooks, checks, data or libraries have changed.
    out_of_date: list[str] = []
    not_graded: list[str] = []
    awaiting_marks: list[str] = []  # among the graded


def assignment_status(course: Course, name: str) -> Status:
    course.require(name)
    status = Status(assignment=name, submitted=course.students(name))
    store = Store(course.state, name)
    if not store.students():
        status.not_graded += status.submitted
        return status
    assignment = course.assignment(name, sync=False)
    inbox = Inbox(course, assignment)
    entries = course.gradebook.entries(name)
    for student in status.submitted:
        record = store.load(Record, student)
        if record is None:
            status.not_graded.append(student)
        elif not record.is_of(assignment.fingerprint, inbox.read(student).digest):
            status.out_of_date.append(student)
        elif record.result.status == "ungradable":
            status.ungradable.append(student)
        else:
            status.graded.append(student)
            entry = entries.get(student)
            unmarked = course.gradebook.standing(entry, record.result, None).awaiting
            if unmarked or (entry and entry.unconfirmed(record.old_marks)):
                status.awaiting_marks.append(student)
    return status
