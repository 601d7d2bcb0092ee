"""Read an assignment's submissions from `submitted/`."""

from pathlib import Path

from msgspec import Struct

from autograder.course import Course
from autograder.course.fingerprint import digest
from autograder.course.receipts import TIMESTAMP, Receipt, read_receipt
from autograder.model import Assignment, Submission, Ungradable
from autograder.notebooks import read_submission


class Handin(Struct, frozen=True, kw_only=True):
    """One student's folder at one moment."""

    submission: Submission
    receipt: Receipt
    problem: str | None = None  # why it is ungradable, if that is known before anything runs
    digest: str  # of all that its result depends on


class Inbox:
    def __init__(self, course: Course, assignment: Assignment) -> None:
        self._course = course
        self._assignment = assignment

    def read(self, student: str, folder: Path | None = None) -> Handin:
        """What is in the student's folder in `submitted/`, or in one laid out like it."""
        course, assignment = self._course, self._assignment
        folder = folder or course.folder("submitted", assignment.name, student)
        submission, receipt, problem = Submission(student=student, files={}), Receipt(), None
        try:
            submission = read_submission(
                folder, student, ignore=course.directory.ignore, supplied=assignment.supplied
            )
        except Ungradable as error:
            problem = str(error)
        if not (problem and (folder.is_symlink() or folder.parent.is_symlink())):
            receipt = read_receipt(folder, course.timezone)
        if not problem and receipt.unreadable and course.gradebook.due_date(assignment.name):
            problem = (
                f"`{TIMESTAMP}` does not hold a clear date and time, so it is not known whether "
                "this submission is late. An instructor can correct it, as in "
                "`2030-01-31 23:59:00 UTC`."
            )
        key = digest(problem or submission)
        return Handin(submission=submission, receipt=receipt, problem=problem, digest=key)
