"""The gradebook's rows for students' submissions to one assignment."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from typing import Any

from msgspec import Struct
from nbgrader.api import new_uuid
from sqlalchemy import (
    Connection,
    Select,
    Table,
    and_,
    bindparam,
    delete,
    insert,
    or_,
    select,
    update,
)

from autograder.course import tables as t
from autograder.model import Key, UserError

NO_RESPONSE = "No response."


class Manual(Struct, frozen=True, array_like=True):
    """What a person can enter in a row of `grade`, or in a row of `comment`."""

    score: float | None = None
    extra_credit: float | None = None
    flagged: bool = False  # a score that nbgrader lists as needing a second look
    comment: str | None = None


class Entered(Struct):
    """What people can change about one submission."""

    id: str
    timestamp: datetime | None
    extension: timedelta | None
    rows: dict[str, tuple[Key, bool, Manual]] = {}  # by id: the cell, whether a comment, its values


class Entry(Struct, kw_only=True):
    """What one submission's rows should hold."""

    afresh: bool  # give the rows new ids, so that a page showing older work cannot save to them
    timestamp: datetime | None = None
    extension: timedelta | None = None
    penalties: Mapping[str, float] = {}
    # The automatic scores. With None, existing rows keep all that they hold but the extension.
    scores: dict[Key, float | None] | None = None
    blank: set[Key] = set()
    marks: dict[Key, Manual] = {}


class Entries:
    def __init__(self, db: Connection, assignment: str) -> None:
        self._db = db
        self._assignment = assignment

    def entered(
        self, students: list[str] | None, watched: Collection[str] = ()
    ) -> dict[str, Entered]:
        """Only the rows in which something is entered, and those with the `watched` ids."""
        found = {
            row.student_id: Entered(row.id, row.timestamp, row.extension)
            for row in self._read(select(t.submission).select_from(_SUBMISSIONS), students)
        }
        grade, comment = t.grade.c, t.comment.c
        graded = or_(grade.manual_score.is_not(None), grade.extra_credit.is_not(None))
        seen = set()

        def read(grades: Any, comments: Any) -> None:
            columns = grade.manual_score, grade.extra_credit, grade.needs_manual_grade
            for who, page, cell, row, score, extra, flag in self._read(
                _rows(t.grade, *columns).where(grades), students
            ):
                if not (math.isfinite(score or 0) and math.isfinite(extra or 0)):
                    raise UserError(
                        f"The gradebook's mark for {who} on {cell} is not a number. Correct it."
                    )
                values = Manual(score, extra or None, bool(flag) and score is not None)
                found[who].rows[row] = (page, cell), False, values
                seen.add(row)
            for who, page, cell, row, text in self._read(
                _rows(t.comment, comment.manual_comment).where(comments), students
            ):
                found[who].rows[row] = (page, cell), True, Manual(comment=text or None)
                seen.add(row)

        read(graded, comment.manual_comment.is_not(None))
        cleared = [row for row in watched if row not in seen]
        for start in range(0, len(cleared), 900):  # a statement takes only so many values
            some = cleared[start : start + 900]
            read(grade.id.in_(some), comment.id.in_(some))
        return found

    def write(self, entries: Mapping[str, Entry]) -> None:
        """Change only what differs."""
        students = list(entries)
        flagged = self.remove([student for student in students if entries[student].afresh])
        layout = self._db.execute(_LAYOUT, {"assignment": self._assignment}).all()
        submissions = select(t.submission).select_from(_SUBMISSIONS)
        owners = {row.student_id: row for row in self._read(submissions, students)}
        pages = {(row.student_id, row.name): row for row in self._read(_PAGES, students)}
        cells = {
            (table, *row[:3]): row
            for table in (t.grade, t.comment)
            for row in self._read(_rows(table, *(c for c in table.c if c.name != "id")), students)
        }
        rows = _Rows()
        for student, entry in entries.items() if layout else ():
            place = {"assignment_id": layout[0].assignment_id, "student_id": student}
            there = owners.get(student)
            untouched = there and entry.scores is None
            timestamp = there.timestamp if there and untouched else entry.timestamp
            values: dict[str, Any] = {"timestamp": timestamp, "extension": entry.extension}
            owner = rows.put(t.submission, there, place, values)
            page_ids: dict[str, str] = {}
            for cell in () if untouched else layout:
                name, key = cell.notebook, (cell.notebook, cell.name)
                if name not in page_ids:
                    place = {"assignment_id": owner, "notebook_id": cell.notebook_id}
                    place["flagged"] = (student, name) in flagged
                    values = {"late_submission_penalty": entry.penalties.get(name)}
                    there = pages.get((student, name))
                    page_ids[name] = rows.put(t.submitted_notebook, there, place, values)
                place = {"notebook_id": page_ids[name], "cell_id": cell.id}
                mark, score = entry.marks.get(key, _NOTHING), (entry.scores or {}).get(key)
                if cell.type in t.GRADED:
                    values = {
                        "auto_score": score,
                        "manual_score": mark.score,
                        "extra_credit": mark.extra_credit,
                        "needs_manual_grade": score is None and mark.score is None,
                    }
                    rows.put(t.grade, cells.get((t.grade, student, *key)), place, values)
                if cell.type in t.COMMENTED:
                    blank = NO_RESPONSE if key in entry.blank else None
                    values = {"auto_comment": blank, "manual_comment": mark.comment}
                    rows.put(t.comment, cells.get((t.comment, student, *key)), place, values)
        rows.save(self._db)

    def remove(self, students: list[str]) -> set[tuple[str, str]]:
        """Delete these students' rows, and return each (student, notebook) that was flagged."""
        if not students:
            return set()
        pages = self._read(_PAGES, students)
        ids = [row.id for row in pages]
        for table in (t.grade, t.comment) if ids else ():
            self._db.execute(delete(table).where(table.c.notebook_id.in_(ids)))
        self._db.execute(delete(t.submitted_notebook).where(t.submitted_notebook.c.id.in_(ids)))
        owners = self._read(select(t.submission.c.id).select_from(_SUBMISSIONS), students)
        self._db.execute(delete(t.submission).where(t.submission.c.id.in_([r.id for r in owners])))
        return {(row.student_id, row.name) for row in pages if row.flagged}

    def _read(self, query: Select[Any], students: list[str] | None) -> list[Any]:
        query = query.where(t.assignment.c.name == self._assignment)
        if students is not None:
            query = query.where(_WHO.in_(students))
        return [row for row in self._db.execute(query).all() if row.id]


class _Rows:
    """Collects changes, so that each table takes one statement of each kind."""

    def __init__(self) -> None:
        self._new: dict[Table, list[dict[str, Any]]] = defaultdict(list)
        self._changed: dict[Table, list[dict[str, Any]]] = defaultdict(list)

    def put(self, table: Table, row: Any, place: dict[str, Any], values: dict[str, Any]) -> str:
        """Returns the row's id. `place` is written only if the row is new."""
        if row is None:
            self._new[table].append({"id": (made := new_uuid())} | place | values)
            return str(made)
        if any(getattr(row, column) != value for column, value in values.items()):
            self._changed[table].append({"row": row.id} | values)
        return str(row.id)

    def save(self, db: Connection) -> None:
        for table in (t.submission, t.submitted_notebook, t.grade, t.comment):
            if self._new[table]:
                db.execute(insert(table), self._new[table])
            if self._changed[table]:
                db.execute(
                    update(table).where(table.c.id == bindparam("row")), self._changed[table]
                )


_NOTHING = Manual()
_WHO = t.submission.c.student_id
_SUBMISSIONS = t.submission.join(t.assignment)
_LAYOUT = (
    select(t.notebook.c.assignment_id, t.notebook.c.id.label("notebook_id"))
    .add_columns(t.notebook.c.name.label("notebook"), t.cell.c.id, t.cell.c.name, t.cell.c.type)
    .select_from(t.assignment.join(t.notebook).outerjoin(t.cell))
    .where(t.assignment.c.name == bindparam("assignment"))
)
# nbgrader's indexes are on pairs of columns. Outer joins on both, in this order, use them;
# otherwise finding one student's grades reads the whole course's.
_NOTEBOOKS = _SUBMISSIONS.outerjoin(t.notebook).outerjoin(
    t.submitted_notebook,
    and_(
        t.submitted_notebook.c.notebook_id == t.notebook.c.id,
        t.submitted_notebook.c.assignment_id == t.submission.c.id,
    ),
)
_PAGES = select(t.submitted_notebook, _WHO, t.notebook.c.name).select_from(_NOTEBOOKS)
_CELLS = {
    table: _NOTEBOOKS.outerjoin(t.cell, t.cell.c.notebook_id == t.notebook.c.id).outerjoin(
        table,
        and_(table.c.cell_id == t.cell.c.id, table.c.notebook_id == t.submitted_notebook.c.id),
    )
    for table in (t.grade, t.comment)
}


def _rows(table: Table, *columns: Any) -> Select[Any]:
    place = _WHO, t.notebook.c.name.label("notebook"), t.cell.c.name.label("cell")
    return select(*place, table.c.id, *columns).select_from(_CELLS[table])
