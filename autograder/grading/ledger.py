"""Publish results: to the store, then the gradebook, then `autograded/` and `feedback/`.

Each step can be repeated, so a run that was cut short anywhere is finished by the next one.
"""

from collections.abc import Callable, Iterator
from uuid import uuid4

from msgspec import structs

from autograder.course import Course
from autograder.course.entries import Entry, OldMark
from autograder.course.gradebook import check_student_id
from autograder.course.rules import read_rules
from autograder.grading.folders import Folders
from autograder.grading.inbox import Handin, Inbox
from autograder.grading.store import Record, Shown, Store
from autograder.model import Assignment, Grade, Mark, Result, UserError


class Ledger:
    """One assignment's results. Any number of threads and runs may use it side by side.

    While the rules hold feedback back, no page is written, and stale ones are removed.
    """

    def __init__(
        self,
        course: Course,
        name: str,
        *,
        on_warning: Callable[[str], None] | None = None,
    ) -> None:
        self._course = course
        self._name = name
        self.warn = on_warning or (lambda _: None)
        self.store = Store(course.state, name)

    def publish(
        self, assignment: Assignment, handin: Handin, result: Result, *, final: bool = True
    ) -> Grade | None:
        """Publish a new result, unless the student has handed in something else meanwhile."""
        check_student_id(result.student)
        with self.store.lock():
            latest = Inbox(self._course, assignment).read(result.student)
            if latest.digest != handin.digest:
                return None
            earlier = self.store.load(Record, result.student)
            old_marks = earlier.old_marks if earlier else ()
            if earlier and earlier.digest != handin.digest:
                old_marks = (*{*old_marks, *self._flag_marks(earlier.result, result)},)
            record = Record(
                id=uuid4().hex,
                fingerprint=assignment.fingerprint,
                digest=handin.digest,
                final=final and not result.faults,
                notebooks=tuple(notebook.name for notebook in assignment.notebooks),
                receipt=latest.receipt,
                result=result,
                old_marks=old_marks,
            )
            self.store.save(record, result.student)
            return self._show(record)

    def refresh(self, student: str, handin: Handin | None = None) -> Grade:
        """Bring the penalty and the pages up to date with today's marks and due date.

        Nothing runs. A `handin` of the same work brings its timestamp.
        """
        with self.store.lock():
            record = self._record(student)
            if record is None:
                raise UserError(f"{student} has no result for {self._name}. Grade it first.")
            if handin and handin.digest == record.digest and handin.receipt != record.receipt:
                record = structs.replace(record, receipt=handin.receipt)
                self.store.save(record, student)
            return self._show(record)

    def mark(self, student: str, notebook: str, cell: str, mark: Mark) -> Grade:
        """Replace a person's score, extra credit and comment on one cell, and refresh."""
        self._course.gradebook.mark(self._name, student, notebook, cell, mark)
        return self.refresh(student)

    def standing(self, student: str) -> Grade | None:
        """The stored result with today's marks and penalty. Writes nothing."""
        if (record := self._record(student)) is None:
            return None
        return self._standing(
            record, self._course.gradebook.entries(self._name, student).get(student)
        )

    def standings(self) -> Iterator[Grade]:
        """The same for the class, one at a time. Leaves out anyone who has left the course."""
        if students := self.store.students():
            entries = self._course.gradebook.entries(self._name)
            present = entries.keys() | set(self._course.students(self._name))
            for student in students:
                if student in present and (record := self.store.load(Record, student)):
                    yield self._standing(record, entries.get(student))

    def settled(self, record: Record, entry: Entry | None) -> Grade | None:
        """The standing, if gradebook and folders already show it. Takes no lock and no query."""
        if entry is None:
            return None
        standing = self._standing(record, entry)
        folders = Folders(self._course, record)
        shown = Shown(
            autograded=folders.autograded_stamp(), feedback=folders.feedback_stamp(standing)
        )
        if shown != self.store.load(Shown, record.result.student):
            return None
        return standing if entry.shows(standing, record.receipt.nbgrader_time) else None

    def _flag_marks(self, earlier: Result, result: Result) -> list[OldMark]:
        """Marks outlive the work that they were given for, so the marker is told of new work."""
        before, after = (
            {
                (name, c.cell.grade_id, c.cell.source)
                for name, c in each.graded_cells()
                if c.cell.role == "written"
            }
            for each in (earlier, result)
        )
        same = {(name, grade_id) for name, grade_id, _ in before & after}
        if marks := self._course.gradebook.flag_marks(self._name, result.student, same):
            cells = ", ".join(cell for _, cell, _ in marks)
            self.warn(
                f"{result.student} resubmitted after you marked {cells}. The marks stand, but are "
                "not exported until you confirm or change them in formgrader or the portal."
            )
        return marks

    def _record(self, student: str) -> Record | None:
        check_student_id(student)
        return self.store.load(Record, student)

    def _standing(self, record: Record, entry: Entry | None) -> Grade:
        return self._course.gradebook.standing(entry, record.result, record.receipt.submitted_at)

    def _show(self, record: Record) -> Grade:
        result, receipt = record.result, record.receipt
        standing = self._course.gradebook.record(
            result, receipt.submitted_at, receipt.nbgrader_time
        )
        folders = Folders(self._course, record)
        before = self.store.load(Shown, result.student) or Shown()
        if folders.autograded_stamp() != before.autograded:
            folders.write_autograded()
        page = before.feedback
        if folders.feedback_stamp(standing) != page:
            held = read_rules(self._course.state, self._name).held
            folders.write_feedback(None if held else standing)
            page = "" if held else folders.feedback_stamp(standing)
        if (after := Shown(autograded=folders.autograded_stamp(), feedback=page)) != before:
            self.store.save(after, result.student)
        return standing
