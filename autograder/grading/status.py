"""Where each assignment stands, without running anything."""

from msgspec import Struct

from autograder import views
from autograder.grades import Hold
from autograder.record import Record


class Status(Struct, kw_only=True):
    """Student ids. Everyone who submitted is in exactly one of the next four lists."""

    assignment: str
    submitted: list[str]
    graded: list[str] = []
    ungradable: list[str] = []
    # The submission, or what its grading uses, has changed.
    out_of_date: list[str] = []
    not_graded: list[str] = []
    awaiting_marks: list[str] = []  # among the graded


def assignment_status(record: Record, name: str) -> Status:
    record.course.require(name)
    refused = sorted(views.take_in(record, name))
    status = Status(assignment=name, submitted=[*refused], not_graded=[*refused])
    lists = {
        Hold.NOT_GRADED: status.not_graded,
        Hold.OUT_OF_DATE: status.out_of_date,
        Hold.UNGRADABLE: status.ungradable,
    }
    for student, grade in record.grades(name).items():
        if grade.attempts and record.course.includes(student):
            status.submitted.append(student)
            lists.get(grade.hold or Hold.AWAITING, status.graded).append(student)
            if grade.hold == Hold.AWAITING:
                status.awaiting_marks.append(student)
    return status
