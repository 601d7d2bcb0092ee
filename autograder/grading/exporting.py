"""Grades and feedback for an LMS or a spreadsheet. Only a final grade is ever written."""

import io
import zipfile
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from autograder.course import Course, deadlines
from autograder.grading.enrolment import Imports
from autograder.grading.inbox import Inbox
from autograder.grading.lateness import settle_times
from autograder.grading.ledger import Ledger
from autograder.grading.store import Record
from autograder.grading.times import lacks_time
from autograder.lms import Roster, Target
from autograder.lms.sheet import as_text, write_csv
from autograder.model import Grade
from autograder.reports import feedback_page

MISSING = "no submission"
RESUBMITTED = "resubmitted after marking; confirm or change the marks"
UNTIMED = "late by an unknown time; give it with `autograder received`"
EXTENDED = "late here, but has an extension in Moodle; give it with `autograder extend`"


class Export(Struct, kw_only=True):
    data: bytes = b""
    feedback: bytes = b""  # a zip archive, if one was asked for
    column: str = ""
    written: list[str] = []
    left_out: dict[str, str] = {}  # why, by student id
    pages: int = 0
    notes: list[str] = []


class _Outcome(NamedTuple):
    student: str
    held: str | None  # why there is no final grade
    standing: Grade | None = None  # only of the work that is in `submitted/` now
    record: Record | None = None


def export_grades(
    course: Course,
    name: str,
    roster: Roster | None = None,
    *,
    feedback: bool = False,
    column: str | None = None,
    scale: bool = True,
) -> Export:
    """The roster's LMS file, or with no roster a plain table with a column for each question."""
    run = _Export(course, name, feedback)
    with run.archive:
        if roster:
            run.for_lms(roster, column, scale)
        else:
            run.plain()
    run.export.feedback = run.buffer.getvalue() if feedback else b""
    return run.export


class _Export:
    def __init__(self, course: Course, name: str, feedback: bool) -> None:
        self.course, self.name, self.feedback = course, name, feedback
        self.assignment = course.assignment(name, sync=False)
        settle_times(course, name)
        self.ledger = Ledger(course, name)
        self.entries = course.gradebook.entries(name)
        self.imports = Imports.load(course, name)
        self.submitted = set(course.students(name))
        self.export = Export()
        self.buffer = io.BytesIO()
        self.archive = zipfile.ZipFile(self.buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1)

    def for_lms(self, roster: Roster, column: str | None, scale: bool) -> None:
        export = self.export
        records = self.imports.identify(self.course, self.name, roster)
        keys = {record.student: key for key, record in records.items()}
        scores, out_of, unreachable = {}, 0.0, []
        for outcome in self._outcomes(list(keys)):
            key, standing = keys[outcome.student], outcome.standing
            if standing:
                out_of = standing.result.max_score
            if standing and not outcome.held:
                scores[key] = standing.score or 0.0
            pages = self._pages(outcome)
            for page, html in pages.items():
                if path := roster.feedback_name(key, records[key].prefixes, page, len(pages)):
                    self._add(path, html)
                else:
                    unreachable.append(outcome.student)
        others = [each for each in self.course.assignments() if each != self.name]
        out_of = out_of or sum(c.points for n in self.assignment.notebooks for c in n.cells)
        target = Target(
            assignment=self.name, out_of=out_of, others=others, column=column, scale=scale
        )
        sheet = roster.grade_sheet(scores, target)
        export.data, export.column, export.notes = sheet.data, sheet.column, sheet.notes
        export.written = [records[key].student for key in scores if key not in sheet.left_out]
        export.left_out |= {records[key].student: why for key, why in sheet.left_out.items()}
        export.left_out |= dict.fromkeys(sorted(self.submitted - set(keys)), "not in the roster")
        if unreachable:
            export.notes.append(
                f"{roster.system} takes feedback only under the name of an imported file, so "
                f"there is none for: {', '.join(dict.fromkeys(unreachable))}."
            )

    def plain(self) -> None:
        notebooks = self.assignment.notebooks
        questions = {
            (each.name, cell.grade_id): f"{each.name}/" * (len(notebooks) > 1) + str(cell.grade_id)
            for each in notebooks
            for cell in each.cells
            if cell.role in ("test", "written", "task")
        }
        details = ("last_name", "first_name", "email")
        totals = ("late_penalty", "score", "max_score")
        rows = [["student", *details, "status", *map(as_text, questions.values()), *totals]]
        enrolled = self.course.gradebook.students()
        for outcome in self._outcomes(sorted(self.submitted | set(enrolled))):
            student, standing = outcome.student, outcome.standing
            numbers: list[float | None] = [None] * (len(questions) + len(totals))
            if standing and standing.score is not None:
                scores = {
                    (notebook, cell.cell.grade_id): standing.cell_score(notebook, cell)
                    for notebook, cell in standing.result.graded_cells()
                }
                final = (sum(standing.penalties.values()), standing.score)
                numbers = [*map(scores.get, questions), *((None, None) if outcome.held else final)]
                numbers.append(standing.result.max_score)
            person = (enrolled.get(student, {}).get(each) or "" for each in details)
            words = (student, *person, outcome.held or "graded")
            rows.append([*map(as_text, words), *map(_number, numbers)])
            if not outcome.held:
                self.export.written.append(student)
            for page, html in self._pages(outcome).items():
                self._add(f"{student}/{page}.html", html)
        self.export.data = write_csv(rows, bom=True)  # Excel needs the mark to read accents

    def _outcomes(self, students: list[str]) -> Iterator[_Outcome]:
        inbox = Inbox(self.course, self.assignment)
        imported = {record.student: record for record in self.imports.people.values()}
        extended = {student for student, record in imported.items() if record.extended}
        extended -= deadlines.extensions(self.course, self.name).keys()
        for student in students:
            outcome = self._outcome(student, inbox)
            if (standing := outcome.standing) and not outcome.held and student in imported:
                untimed = lacks_time(imported[student], standing.submitted_at)
                if untimed and deadlines.penalises(self.course, self.name, student):
                    outcome = outcome._replace(held=UNTIMED)
                elif standing.penalties and student in extended:
                    outcome = outcome._replace(held=EXTENDED)
            if outcome.held:
                self.export.left_out[student] = outcome.held
            yield outcome

    def _outcome(self, student: str, inbox: Inbox) -> _Outcome:
        if student not in self.submitted:
            return _Outcome(student, MISSING)
        if (record := self.ledger.store.load(Record, student)) is None:
            return _Outcome(student, "not graded yet")
        handin = inbox.read(student)
        if not record.is_of(self.assignment.fingerprint, handin.digest):
            return _Outcome(student, "out of date; grade it again")
        entry, time = self.entries.get(student), handin.receipt.submitted_at
        standing = self.course.gradebook.standing(entry, record.result, time)
        held = None
        if standing.score is None:
            held = "ungradable"
        elif standing.awaiting:
            held = "awaiting marks"
        elif entry and entry.unconfirmed(record.old_marks):
            held = RESUBMITTED
        return _Outcome(student, held, standing, record)

    def _pages(self, outcome: _Outcome) -> dict[str, bytes]:
        student, _, standing, record = outcome
        if not (self.feedback and standing and record):
            return {}
        shown = self.ledger.settled(record, self.entries.get(student))
        if shown and shown.submitted_at == standing.submitted_at:  # the pages on disk are today's
            folder = self.course.folder("feedback", self.name, student)
            return {page: (folder / f"{page}.html").read_bytes() for page in record.notebooks}
        return {page: feedback_page(standing, page).encode() for page in record.notebooks}

    def _add(self, path: str, html: bytes) -> None:
        self.archive.writestr(path, html)
        self.export.pages += 1


def _number(value: float | None) -> str:
    return "" if value is None else f"{round(value, 4):.10g}"
