"""Grades and feedback for an LMS or a spreadsheet. Only a final grade is ever written."""

import io
import zipfile
from collections.abc import Iterable, Mapping

from msgspec import Struct
from sqlalchemy import select

from autograder import people, views
from autograder.db import tables as t
from autograder.grades import Hold, StudentGrade
from autograder.grading.batch import require_zone
from autograder.grading.runs import failed_import_may_work
from autograder.grading.summary import max_score, reweighted
from autograder.lms import Roster, Target
from autograder.lms.matching import read_entries
from autograder.lms.sheet import as_text, write_csv
from autograder.record import Record
from autograder.record.rubrics import take_in_lesson
from autograder.record.views import View, read_views, unpublished
from autograder.views.folders import Folders

RESUBMITTED = "resubmitted after marking; confirm or change the marks"
EXCLUDED = "left out by the course's configuration"
_DETAILS = ("last_name", "first_name", "email")


class Export(Struct, kw_only=True):
    data: bytes = b""
    feedback: bytes = b""  # a zip archive, if one was asked for
    column: str = ""
    written: list[str] = []
    left_out: dict[str, str] = {}  # why, by student id
    pages: int = 0
    notes: list[str] = []


def export_grades(
    record: Record,
    name: str,
    roster: Roster | None = None,
    *,
    feedback: bool = False,
    column: str | None = None,
    scale: bool = True,
) -> Export:
    """The roster's LMS file, or with no roster a plain table with a column for each question."""
    grades, refused = current_grades(record, name)
    require_zone(name, grades.values())
    run = _Export(record, name, grades, feedback)
    with run.archive:
        if roster:
            run.for_lms(roster, column, scale)
        else:
            run.plain()
    run.export.feedback = run.buffer.getvalue() if feedback else b""
    run.export.left_out |= dict.fromkeys(refused, "not enrolled")
    run.export.notes += reweighted(grades)
    environment = record.assignment(name).environment
    if retried := ", ".join(
        student
        for student, grade in grades.items()
        if grade.score and failed_import_may_work(grade.score.attempt, environment)
    ):
        run.export.notes.append(
            f"An import failed in the work of {retried}, and the installed libraries have changed "
            f"since. Run `autograder grade {name}` to try it again."
        )
    return run.export


def export_term(record: Record) -> Export:
    """A row a student and a column an assignment. No total is given while a grade is not final."""
    views.publish_people(record)
    names = record.course.assignments()
    export = term_table(record, {name: current_grades(record, name)[0] for name in names})
    handed_in = select(t.submission.c.assignment).filter_by(withdrawn=False).distinct()
    with record.reading() as db:
        export.notes += [
            f"The work on {name} is in no total, since that assignment is not in source/. "
            "Put it back under that name if it should count."
            for name in sorted(set(db.scalars(handed_in)) - set(names))
        ]
    return export


def term_table(record: Record, term: Mapping[str, Mapping[str, StudentGrade]]) -> Export:
    export = Export()
    rows = [["student", *_DETAILS, *map(as_text, term), "total"]]
    for student, person in _exported(record, term.values()).items():
        own = {name: grades[student] for name, grades in term.items() if student in grades}
        if (total := term_total(own.values())) is None:
            name = next(name for name in own if own[name].hold not in (None, Hold.MISSING))
            export.left_out[student] = f"{name}: {reason(own[name])}"
        else:
            export.written.append(student)
        scores = (own[name].final if name in own else None for name in term)
        rows.append([*_identity(person), *map(_number, (*scores, total))])
    export.data = write_csv(rows, bom=True)
    return export


def term_total(grades: Iterable[StudentGrade]) -> float | None:
    """The sum, or None while a grade is not final. Work that was not handed in adds nothing."""
    total = 0.0
    for grade in grades:
        if grade.hold not in (None, Hold.MISSING):
            return None
        total += grade.final or 0.0
    return round(total, 6)


def class_of(
    record: Record, term: Iterable[Mapping[str, StudentGrade]]
) -> dict[str, people.Person]:
    """The students, and anyone else who has handed in."""
    term = list(term)
    return {
        key: person
        for key, person in people.everyone(record).items()
        if person.is_student or any(key in grades and grades[key].attempts for grades in term)
    }


def _exported(
    record: Record, term: Iterable[Mapping[str, StudentGrade]]
) -> dict[str, people.Person]:
    """Or someone whose grades the configuration hides would seem to have handed in nothing."""
    includes = record.course.includes
    return {key: person for key, person in class_of(record, term).items() if includes(key)}


def reason(grade: StudentGrade | None) -> str | None:
    """Why the student has no final grade."""
    if grade is None:
        return Hold.MISSING
    if grade.hold == Hold.AWAITING and grade.score and grade.work.marks:
        # Say so if every answer that waits had a mark in an earlier attempt.
        attempt, work = grade.score.attempt, grade.work
        theirs = (
            each
            for each in work.marks
            if each.team == attempt.team and each.submission != attempt.id
        )
        marked = {each.cell for each in theirs if each.gives_points}
        again = (q.cell in marked and q.key not in grade.score.marks for q in grade.score.awaiting)
        if all(again) and grade.counting == grade.attempts[-1]:
            return RESUBMITTED
    return grade.hold


def current_grades(
    record: Record, name: str, quiet_for: float = 0
) -> tuple[dict[str, StudentGrade], Iterable[str]]:
    """Take in people's changes. Returns the grades, and the folders that were refused."""
    record.course.require(name)
    refused = views.take_in(record, name, quiet_for=quiet_for)
    if not (grades := record.grades(name)):
        return {}, refused
    # This also raises a fault in the assignment, which would pass for grades that are out of date.
    take_in_lesson(record, record.assignment(name))
    # A mark can make another attempt the one to mark next, which formgrader then has to show.
    if behind := [each for each in unpublished(record, name) if each in grades]:
        shown = read_views(record, name, behind)
        if moved := [each for each in behind if _shows_another(shown[each], grades[each])]:
            views.publish(record, name, moved)
    includes = record.course.includes
    return {key: grade for key, grade in record.grades(name).items() if includes(key)}, refused


def _shows_another(view: View, grade: StudentGrade) -> bool:
    shown = view.gradebook and view.gradebook.submission
    return bool(shown and grade.score and shown != grade.score.attempt.id)


def _identity(person: people.Person) -> list[str]:
    return [as_text(text) for text in (person.id, *(getattr(person, each) for each in _DETAILS))]


class _Export:
    def __init__(
        self, record: Record, name: str, grades: dict[str, StudentGrade], feedback: bool
    ) -> None:
        self.record, self.name, self.grades = record, name, grades
        self.enrolled = _exported(record, [grades])
        self.views = read_views(record, name, None) if feedback else {}
        self.export = Export()
        self.buffer = io.BytesIO()
        self.archive = zipfile.ZipFile(self.buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1)

    def for_lms(self, roster: Roster, column: str | None, scale: bool) -> None:
        export = self.export
        entries = read_entries(self.record, self.name, roster)
        removed = {key for key, each in people.everyone(self.record).items() if each.removed}
        scores, out_of, unreachable = {}, 0.0, []
        for key, entry in entries.items():
            grade = self.grades.get(student := entry.person)
            if grade and grade.score and grade.up_to_date:
                out_of = grade.score.max_score
            if grade and grade.final is not None:
                scores[key] = grade.final
            elif not self.record.course.includes(student):
                export.left_out[student] = EXCLUDED
            else:
                why = "removed from the course" if student in removed else reason(grade)
                export.left_out[student] = why or ""
            pages = self._pages(student)
            for page, html in pages.items():
                if path := roster.feedback_name(key, entry.prefixes, page, len(pages)):
                    self._add(path, html)
                else:
                    unreachable.append(student)
        target = Target(
            assignment=self.name,
            out_of=out_of or max_score(self.record, self.name),
            others=[each for each in self.record.course.assignments() if each != self.name],
            column=column,
            scale=scale,
        )
        sheet = roster.grade_sheet(scores, target)
        export.data, export.column, export.notes = sheet.data, sheet.column, sheet.notes
        export.written = [entries[key].person for key in scores if key not in sheet.left_out]
        export.left_out |= {entries[key].person: why for key, why in sheet.left_out.items()}
        listed = {entry.person for entry in entries.values()}
        others = (key for key, grade in self.grades.items() if grade.attempts and key not in listed)
        export.left_out |= dict.fromkeys(others, "not in the roster")
        if unreachable:
            export.notes.append(
                f"{roster.system} takes feedback only under the name of an imported file, so "
                f"there is none for: {', '.join(dict.fromkeys(unreachable))}."
            )

    def plain(self) -> None:
        notebooks = self.record.assignment(self.name).notebooks
        questions = [
            (each.name, cell.grade_id or "")
            for each in notebooks
            for cell in each.cells
            if cell.role in ("test", "written", "task")
        ]
        titles = (as_text("/".join(key) if len(notebooks) > 1 else key[1]) for key in questions)
        totals = ("late_penalty", "score", "max_score")
        rows = [["student", *_DETAILS, "status", *titles, *totals]]
        for student, person in self.enrolled.items():
            grade = self.grades.get(student)
            numbers: list[float | None] = [None] * (len(questions) + len(totals))
            if grade and grade.up_to_date and (score := grade.score) and score.total is not None:
                final = (None, None) if grade.hold else (score.penalty, score.total)
                numbers = [*map(score.scores.get, questions), *final, score.max_score]
            if why := reason(grade):
                self.export.left_out[student] = why
            else:
                self.export.written.append(student)
            rows.append([*_identity(person), why or "graded", *map(_number, numbers)])
            for page, html in self._pages(student).items():
                self._add(f"{student}/{page}.html", html)
        self.export.data = write_csv(rows, bom=True)  # without a BOM, Excel garbles accents

    def _pages(self, student: str) -> dict[str, bytes]:
        grade, view = self.grades.get(student), self.views.get(student)
        if not (view and grade and grade.up_to_date):
            return {}
        return Folders(self.record, self.name, grade, view, self.enrolled[student]).pages()

    def _add(self, path: str, html: bytes) -> None:
        self.archive.writestr(path, html)
        self.export.pages += 1


def _number(value: float | None) -> str:
    return "" if value is None else f"{round(value, 4):.10g}"
