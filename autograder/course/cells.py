"""Keep the gradebook's notebooks and cells in step with an assignment, losing no manual mark."""

import json
from collections.abc import Iterator
from typing import Any

from nbformat import from_dict
from nbgrader import utils
from nbgrader.api import new_uuid
from sqlalchemy import Connection, Table, delete, insert, select, update

from autograder.course import tables as t
from autograder.course.state import State
from autograder.model import Assignment, Cell, Notebook

Values = dict[str, Any]
# Where a person's work on a cell is stored: the table, the cell types that have it, its columns.
MANUAL = (
    (t.grade, t.GRADED, ("manual_score", "extra_credit")),
    (t.comment, t.COMMENTED, ("manual_comment",)),
)
TYPES = {
    "answer": ("SolutionCell",),
    "test": ("GradeCell",),
    "written": ("GradeCell", "SolutionCell"),
    "task": ("TaskCell",),
}


def put(db: Connection, table: Table, key: Values, values: Values | None = None) -> str:
    """Make the row with this key hold these values, writing only if it must. Returns its id."""
    values = values or {}
    row = db.execute(select(table).filter_by(**key)).mappings().first()
    if row is None:
        new = {"id": new_uuid()} | key | values
        db.execute(insert(table), new)
        return str(new["id"])
    if any(row[column] != value for column, value in values.items()):
        db.execute(update(table).filter_by(id=row["id"]).values(values))
    return str(row["id"])


class CellSync:
    """One transaction's work. Marks on a cell that is gone wait in a file until it comes back."""

    def __init__(self, db: Connection, state: State, assignment: Assignment) -> None:
        self._db = db
        self._state = state
        self._assignment = assignment
        self._file = f"retired-marks/{assignment.name}.json"
        # By notebook, cell and student.
        self._retired: dict[str, dict[str, dict[str, Values]]] = json.loads(
            state.read(self._file) or '{"marks": {}}'
        )["marks"]

    def run(self, course_id: str) -> None:
        db, name = self._db, self._assignment.name
        self._id = db.scalar(select(t.assignment.c.id).filter_by(name=name)) or put(
            db, t.assignment, {"name": name}, {"course_id": put(db, t.course, {"id": course_id})}
        )
        wanted = {notebook.name for notebook in self._assignment.notebooks}
        for row in db.execute(select(t.notebook).filter_by(assignment_id=self._id)).all():
            if row.name not in wanted:
                self._sync_cells(row.id, Notebook(name=row.name, cells=()))
                db.execute(delete(t.submitted_notebook).filter_by(notebook_id=row.id))
                db.execute(delete(t.notebook).filter_by(id=row.id))
        for notebook in self._assignment.notebooks:
            key = {"name": notebook.name, "assignment_id": self._id}
            kernelspec = json.dumps(notebook.metadata.get("kernelspec", {}))
            self._sync_cells(put(db, t.notebook, key, {"kernelspec": kernelspec}), notebook)

    def _sync_cells(self, notebook_id: str, notebook: Notebook) -> None:
        db = self._db
        wanted = {
            (cell.grade_id, kind): cell
            for cell in notebook.cells
            for kind in TYPES.get(cell.role, ())
        }
        rows = db.execute(select(t.cell).filter_by(notebook_id=notebook_id))
        present = {(row.name, row.type): row.id for row in rows}
        for name, kind in present.keys() - wanted.keys():
            self._retire(notebook.name, name, kind, present[name, kind])
        for (name, kind), cell in wanted.items():
            key = {"name": name, "type": kind, "notebook_id": notebook_id}
            cell_id = present.get((name, kind)) or put(db, t.cell, key)
            values: Values = {}
            if kind in t.GRADED:
                values = {"max_score": cell.points, "cell_type": _cell_type(cell)}
                if cell.role == "test" and self._assignment.reference and (name, kind) in present:
                    del values["max_score"]  # the checks decide it
            put(db, t.cell_types[kind], {"id": cell_id}, values)
            if (name, kind) not in present:
                self._add_rows(notebook_id, cell_id, kind, notebook.name, cell.grade_id or "")
        sources = dict(_source_cells(notebook))
        stale = delete(t.source_cell).filter_by(notebook_id=notebook_id)
        names = db.scalars(select(t.source_cell.c.name).filter_by(notebook_id=notebook_id))
        for name in set(names) - sources.keys():
            db.execute(stale.filter_by(name=name))
        for name, values in sources.items():
            put(db, t.source_cell, {"name": name, "notebook_id": notebook_id}, values)

    def _retire(self, notebook: str, name: str, kind: str, cell_id: str) -> None:
        marks: dict[str, Values] = {}
        for table, _, columns in MANUAL:
            query = (
                select(t.submission.c.student_id, table)
                .select_from(table.join(t.submitted_notebook).join(t.submission))
                .where(table.c.cell_id == cell_id)
            )
            for row in self._db.execute(query).mappings():
                if values := {key: row[key] for key in columns if row[key] is not None}:
                    marks.setdefault(row["student_id"], {}).update(values)
            self._db.execute(delete(table).filter_by(cell_id=cell_id))
        self._db.execute(delete(t.cell_types[kind]).filter_by(id=cell_id))
        self._db.execute(delete(t.cell).filter_by(id=cell_id))
        kept = self._retired.setdefault(notebook, {}).setdefault(name, {})
        # What the gradebook holds now replaces what an earlier removal of this cell left here.
        replaced = [key for _, kinds, columns in MANUAL if kind in kinds for key in columns]
        for student in kept.keys() | marks.keys():
            earlier = kept.get(student, {}).items()
            kept[student] = {k: v for k, v in earlier if k not in replaced} | marks.get(student, {})
        if kept:
            data = json.dumps({"version": 1, "marks": self._retired}, indent=1)
            self._state.write(self._file, data.encode(), durable=True)

    def _add_rows(
        self, notebook_id: str, cell_id: str, kind: str, notebook: str, name: str
    ) -> None:
        """Give the submissions that are already in the gradebook a place for a new cell."""
        db = self._db
        retired = self._retired.get(notebook, {}).get(name, {})
        for row in db.execute(select(t.submission).filter_by(assignment_id=self._id)).all():
            page = {"notebook_id": notebook_id, "assignment_id": row.id}
            key = {"cell_id": cell_id, "notebook_id": put(db, t.submitted_notebook, page)}
            marks = retired.get(row.student_id, {})
            for table, kinds, columns in MANUAL:
                if kind in kinds:
                    db.execute(insert(table), key | {each: marks.get(each) for each in columns})


def _cell_type(cell: Cell) -> str:
    return "code" if cell.cell_type == "code" else "markdown"  # the gradebook has no raw cells


def _source_cells(notebook: Notebook) -> Iterator[tuple[str, Values]]:
    """What stock nbgrader restores locked cells from."""
    for cell in notebook.cells:
        source = cell.source if cell.role in ("answer", "written") else cell.code
        node = from_dict({"cell_type": cell.cell_type, "source": source, "metadata": cell.metadata})
        locked = utils.is_locked(node)
        if cell.grade_id and (locked or cell.role in TYPES):
            values = {"cell_type": _cell_type(cell), "locked": locked, "source": source}
            yield cell.grade_id, values | {"checksum": utils.compute_checksum(node)}
