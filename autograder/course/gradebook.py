"""nbgrader's gradebook. Every method is one short transaction, safe across threads and runs."""

import math
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from datetime import datetime
from typing import Any

from nbgrader.api import new_uuid
from sqlalchemy import URL, Connection, Table, bindparam, create_engine, insert, select, update
from sqlalchemy.exc import SQLAlchemyError

from autograder.course import tables as t
from autograder.course.cells import MANUAL, CellSync, put
from autograder.course.entries import Entry, LateRule, Marks, OldMark, read_entries, read_marks
from autograder.course.state import State
from autograder.model import Assignment, Grade, Mark, Result, UserError

MAX_NAME = 128  # the width of nbgrader's columns
_LAYOUT = (
    select(t.notebook.c.assignment_id, t.notebook.c.id.label("notebook_id"))
    .add_columns(t.notebook.c.name.label("notebook"), t.cell.c.id, t.cell.c.name, t.cell.c.type)
    .select_from(t.assignment.join(t.notebook).outerjoin(t.cell))
    .where(t.assignment.c.name == bindparam("assignment"))
)
_UPDATE = {
    table: update(table).where(table.c.id == bindparam("row"))
    for table in (t.submission, t.submitted_notebook, t.grade, t.comment)
}


def check_student_id(student: str) -> None:
    """An id names a folder and a row."""
    fits = 0 < len(student) <= MAX_NAME and student.isprintable() and len(student.encode()) < 240
    if not fits or "/" in student or student.startswith("."):
        raise UserError(
            f"{student!a} cannot be a student id. Use 1 to {MAX_NAME} printable characters, "
            "with no slash and no dot at the start."
        )


class Gradebook:
    def __init__(
        self, url: URL, course_id: str, state: State, late: Callable[[str], LateRule | None]
    ) -> None:
        self._url = url
        self._course_id = course_id or "default_course"
        self._state = state
        self._late = late
        sqlite = url.get_backend_name() == "sqlite"
        options = {"connect_args": {"timeout": 60}} if sqlite else {"pool_pre_ping": True}
        try:
            self._engine = create_engine(url, **options)
        except (ImportError, SQLAlchemyError) as error:
            raise UserError(f"Install the database driver for {url}: {error}") from error
        with self.transaction() as db:
            t.create_tables(db)

    @contextmanager
    def transaction(self, *, writes: bool = True) -> Iterator[Connection]:
        """Writers take turns, so that they can look for a row and then add it."""
        try:
            with self._state.lock("gradebook") if writes else nullcontext():  # noqa: SIM117
                with self._engine.begin() as db:
                    yield db
        except SQLAlchemyError as error:
            cause = str(getattr(error, "orig", error)).strip()
            old = "column" in cause or "no such table" in cause
            advice = " If it is from an older nbgrader, run `nbgrader db upgrade`." if old else ""
            raise UserError(
                f"The gradebook {self._url} cannot be used: {cause}.{advice}"
            ) from error

    def sync(self, assignment: Assignment) -> None:
        with self.transaction() as db:
            CellSync(db, self._state, assignment).run(self._course_id)

    def set_points(self, assignment: str, points: Mapping[str, Mapping[str, float]]) -> None:
        """Record what cells are worth, by notebook and grade id."""
        with self.transaction() as db:
            for row in db.execute(_LAYOUT, {"assignment": assignment}).all():
                worth = points.get(row.notebook, {}).get(row.name)
                if row.type in t.GRADED and worth is not None:
                    put(db, t.cell_types[row.type], {"id": row.id}, {"max_score": worth})

    def enrol(self, student: str, **details: str | None) -> None:
        """Add or update a student. Details: first_name, last_name, email, lms_user_id."""
        check_student_id(student)
        with self.transaction() as db:
            put(db, t.student, {"id": student}, details)

    def enrol_all(self, students: Mapping[str, Mapping[str, str]]) -> None:
        """Add a class in one step. Those who are enrolled get only the details that they lack."""
        blank = dict.fromkeys(t.student.c.keys())
        with self.transaction() as db:
            known = {row["id"]: row for row in db.execute(select(t.student)).mappings()}
            new = []
            for student, details in students.items():
                check_student_id(student)
                if student not in known:
                    new.append({**blank, **details, "id": student})
                elif lacking := {k: v for k, v in details.items() if not known[student][k]}:
                    put(db, t.student, {"id": student}, lacking)
            if new:
                db.execute(insert(t.student), new)

    def students(self) -> dict[str, dict[str, str | None]]:
        """Everyone enrolled, with their details."""
        with self.transaction(writes=False) as db:
            return {row["id"]: dict(row) for row in db.execute(select(t.student)).mappings()}

    def is_enrolled(self, student: str) -> bool:
        with self.transaction(writes=False) as db:
            query = select(t.student.c.id).filter_by(id=student)
            return student.isprintable() and db.scalar(query) is not None

    def due_date(self, assignment: str) -> datetime | None:
        with self.transaction(writes=False) as db:
            due: datetime | None = db.scalar(
                select(t.assignment.c.duedate).filter_by(name=assignment)
            )
        return due

    def entries(self, assignment: str, student: str | None = None) -> dict[str, Entry]:
        with self.transaction(writes=False) as db:
            return read_entries(db, assignment, student)

    def marks(self, assignment: str, cell: str | None = None) -> Marks:
        """Only what people have entered, which is far less to read than `entries`."""
        with self.transaction(writes=False) as db:
            return read_marks(db, assignment, cell)

    def standing(self, entry: Entry | None, result: Result, submitted_at: datetime | None) -> Grade:
        if entry is None:
            return Grade(result=result, submitted_at=submitted_at)
        return entry.standing(result, submitted_at, self._late)

    def record(
        self, result: Result, submitted_at: datetime | None, timestamp: datetime | None
    ) -> Grade:
        """Write a result's scores and penalties. `timestamp` is the time as nbgrader reads it."""
        with self.transaction() as db:
            entry = self.open_entry(db, result.assignment, result.student)
            standing = self.standing(entry, result, submitted_at)
            updates = defaultdict(list)
            for table, values in entry.changes(standing, timestamp):
                updates[table].append(values)
            for table, rows in updates.items():
                db.execute(_UPDATE[table], rows)
        return standing

    def flag_marks(
        self, assignment: str, student: str, same: Container[tuple[str, str | None]]
    ) -> list[OldMark]:
        """Ask for a second look at a student's marked cells, but for `same`, and return them."""
        with self.transaction() as db:
            grades = read_entries(db, assignment, student).get(student, Entry(None)).grades
            rows = [
                r for key, r in grades.items() if r.manual_score is not None and key not in same
            ]
            for row in rows:
                db.execute(_UPDATE[t.grade], {"row": row.id, "needs_manual_grade": True})
        return sorted((row.notebook, row.name, row.manual_score) for row in rows)

    def mark(self, assignment: str, student: str, notebook: str, cell: str, mark: Mark) -> None:
        """Replace a person's score, extra credit and comment on one cell."""
        if not all(
            math.isfinite(each) and each >= 0 for each in (mark.score or 0, mark.extra_credit)
        ):
            raise UserError("A mark must be a number, zero or more.")
        with self.transaction() as db:
            entry = read_entries(db, assignment, student).get(student, Entry(None))
            grade, comment = (
                entry.grades.get((notebook, cell)),
                entry.comments.get((notebook, cell)),
            )
            if grade is None and (comment is None or mark.score is not None or mark.extra_credit):
                raise UserError(
                    f"{student} has no cell {cell!r} to mark in {assignment}/{notebook}."
                )
            if comment is None and mark.comment:
                raise UserError(f"{cell!r} is a test: put the comment on the answer that it tests.")
            if grade:
                values = {"manual_score": mark.score, "extra_credit": mark.extra_credit or None}
                needed = mark.score is None and grade.auto_score is None
                db.execute(
                    _UPDATE[t.grade], {"row": grade.id, "needs_manual_grade": needed, **values}
                )
            if comment:
                db.execute(_UPDATE[t.comment], {"row": comment.id, "manual_comment": mark.comment})

    def open_entry(self, db: Connection, assignment: str, student: str) -> Entry:
        """A student's rows for an assignment that has been synced, adding any that are missing."""
        layout = db.execute(_LAYOUT, {"assignment": assignment}).all()
        if not layout:
            raise UserError(f"The gradebook has no assignment {assignment!r}.")
        entry = read_entries(db, assignment, student).get(student) or Entry(None)
        new: dict[Table, list[dict[str, Any]]] = {table: [] for table in _UPDATE}

        def add(table: Table, **values: str) -> str:
            row_id: str = new_uuid()
            new[table].append({"id": row_id, **values})
            return row_id

        if entry.submission:
            owner = entry.submission.id
        else:
            put(db, t.student, {"id": student})
            owner = add(t.submission, assignment_id=layout[0].assignment_id, student_id=student)
        pages = {name: row.id for name, row in entry.notebooks.items()}
        for row in layout:
            if row.notebook not in pages:
                pages[row.notebook] = add(
                    t.submitted_notebook, assignment_id=owner, notebook_id=row.notebook_id
                )
            for (table, kinds, _), rows in zip(MANUAL, (entry.grades, entry.comments), strict=True):
                if row.type in kinds and (row.notebook, row.name) not in rows:
                    add(table, notebook_id=pages[row.notebook], cell_id=row.id)
        if not any(new.values()):
            return entry
        for table, values in new.items():
            if values:
                db.execute(insert(table), values)
        return read_entries(db, assignment, student)[student]
