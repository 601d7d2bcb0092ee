"""nbgrader's gradebook, which shows the record to formgrader and to `nbgrader export`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    Column,
    Connection,
    Integer,
    MetaData,
    Table,
    delete,
    insert,
    inspect,
    select,
    update,
)
from sqlalchemy.exc import SQLAlchemyError

from autograder.course import tables as t
from autograder.course.cells import CellSync, Points
from autograder.course.entries import Entries
from autograder.course.state import State
from autograder.db.database import begin, cause_of, connect
from autograder.model import Assignment, UserError

DETAILS = ("first_name", "last_name", "email", "lms_user_id")
MAX_NAME = 128  # the width of nbgrader's columns
_LOCK = "LOCK TABLE student, assignment, submitted_assignment, grade, comment IN EXCLUSIVE MODE"
# The one table that we add. It tells an older copy of the gradebook from one that was edited.
REVISION = Table("autograder_revision", MetaData(), Column("revision", Integer, nullable=False))


class Gradebook:
    def __init__(self, url: URL, course_id: str, state: State) -> None:
        self._url = url
        self._course_id = course_id or "default_course"
        self._state = state
        self._file = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        self.name = str(self._file or url)
        # A file is opened for each transaction, as someone may delete or replace it meanwhile.
        self._engine = connect(url, pooled=not self._file)
        self._ready = False

    def version(self) -> object:
        """A value that changes with the gradebook. Only a file can tell that it has not changed."""
        if not (self._file and self._file.exists()):
            return object()
        found = self._file.stat()
        return found.st_ino, found.st_size, found.st_mtime_ns

    @contextmanager
    def open(self) -> Iterator["Book"]:
        """One transaction, during which nobody else can write."""
        try:
            self._prepare()
            with self._engine.begin() as db:
                begin(db, lock=_LOCK)
                yield (book := Book(db, self._course_id))
        except SQLAlchemyError as error:
            cause = cause_of(error)
            advice = (
                "If it is from an older nbgrader, run `nbgrader db upgrade`."
                if "column" in cause
                else "If it is damaged, move it away, and it will be written afresh."
            )
            raise UserError(
                f"The gradebook {self.name} cannot be used ({cause}). {advice}"
            ) from error
        for step in book.afterwards:
            step()

    def is_empty(self) -> bool:
        """Whether it is there, but has lost even its tables."""
        return bool(self._file and self._file.exists() and not self._file.stat().st_size)

    def _prepare(self) -> None:
        if self._ready and (not self._file or self._file.exists()):
            return
        with self._state.lock("gradebook"), self._engine.begin() as db:
            begin(db)
            if not inspect(db).has_table(t.assignment.name):
                t.create_tables(db)
        self._ready = True


class Book:
    """The gradebook during a transaction."""

    def __init__(self, db: Connection, course_id: str) -> None:
        self._db = db
        self._course_id = course_id
        self.afterwards: list[Callable[[], None]] = []

    def after_commit(self, step: Callable[[], None]) -> None:
        self.afterwards.append(step)

    def revision(self) -> int | None:
        if not inspect(self._db).has_table(REVISION.name):
            return None
        revision: int | None = self._db.scalar(select(REVISION.c.revision))
        return revision

    def write_revision(self, revision: int) -> None:
        REVISION.create(self._db, checkfirst=True)
        self._db.execute(delete(REVISION))
        self._db.execute(insert(REVISION), {"revision": revision})

    def students(self, only: list[str] | None = None) -> dict[str, list[str]]:
        """The `DETAILS` of each student."""
        query = select(t.student.c.id, *(t.student.c[each] for each in DETAILS))
        rows = self._db.execute(query if only is None else query.where(t.student.c.id.in_(only)))
        return {row[0]: [each or "" for each in row[1:]] for row in rows}

    def write_students(
        self, students: Mapping[str, list[str]], present: Mapping[str, object]
    ) -> None:
        rows: dict[str, dict[str, Any]] = {
            student: {key: value or None for key, value in zip(DETAILS, details, strict=True)}
            for student, details in students.items()
        }
        if new := [row | {"id": key} for key, row in rows.items() if key not in present]:
            self._db.execute(insert(t.student), new)
        for student in rows.keys() & present.keys():
            self._db.execute(update(t.student).filter_by(id=student).values(rows[student]))

    def due_dates(self) -> dict[str, tuple[str, datetime | None]]:
        """The id of each assignment's row, and its due date as nbgrader stores it."""
        rows = self._db.execute(select(t.assignment))
        return {row.name: (row.id, row.duedate) for row in rows}

    def write_due_date(self, assignment: str, due: datetime | None) -> None:
        self._db.execute(update(t.assignment).filter_by(name=assignment).values(duedate=due))

    def write_cells(self, assignment: Assignment, points: Points) -> bool:
        """Returns whether a cell has come or gone."""
        return CellSync(self._db, assignment, points).run(self._course_id)

    def entries(self, assignment: str) -> Entries:
        return Entries(self._db, assignment)
