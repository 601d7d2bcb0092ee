"""Give the gradebook an assignment's notebooks and cells."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from nbformat import from_dict
from nbgrader import utils
from nbgrader.api import new_uuid
from sqlalchemy import Connection, Table, delete, insert, select, update

from autograder.course import tables as t
from autograder.model import Assignment, Cell, Notebook

Values = dict[str, Any]
Points = Mapping[str, Mapping[str, float]]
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
    """One transaction's work. `points` has what the checks are worth, by notebook and grade id."""

    def __init__(self, db: Connection, assignment: Assignment, points: Points) -> None:
        self._db = db
        self._assignment = assignment
        self._points = points
        self._changed = False

    def run(self, course_id: str) -> bool:
        """Returns whether a cell has come or gone."""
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
        return self._changed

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
            self._remove(kind, present[name, kind])
        self._changed |= present.keys() != wanted.keys()
        for (name, kind), cell in wanted.items():
            key = {"name": name, "type": kind, "notebook_id": notebook_id}
            cell_id = present.get((name, kind)) or put(db, t.cell, key)
            values: Values = {}
            if kind in t.GRADED:
                worth = self._points.get(notebook.name, {}).get(name or "", cell.points)
                values = {"max_score": worth, "cell_type": _cell_type(cell)}
            put(db, t.cell_types[kind], {"id": cell_id}, values)
        sources = dict(_source_cells(notebook))
        stale = delete(t.source_cell).filter_by(notebook_id=notebook_id)
        names = db.scalars(select(t.source_cell.c.name).filter_by(notebook_id=notebook_id))
        for name in set(names) - sources.keys():
            db.execute(stale.filter_by(name=name))
        for name, values in sources.items():
            put(db, t.source_cell, {"name": name, "notebook_id": notebook_id}, values)

    def _remove(self, kind: str, cell_id: str) -> None:
        for table in (t.grade, t.comment):
            self._db.execute(delete(table).filter_by(cell_id=cell_id))
        self._db.execute(delete(t.cell_types[kind]).filter_by(id=cell_id))
        self._db.execute(delete(t.cell).filter_by(id=cell_id))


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
