"""The gradebook's students, assignments and due dates."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any

from msgspec import structs
from sqlalchemy import bindparam, select, update

from autograder import people, times
from autograder.course.gradebook import DETAILS, Book
from autograder.db import tables as t
from autograder.model import Assignment, UserError
from autograder.record import Record
from autograder.record.record import MAX_LISTED, ids_to_list
from autograder.record.reference_runs import points_of_checks
from autograder.record.settings import set_deadline
from autograder.views import entries


@contextmanager
def opened(record: Record) -> Iterator[Book]:
    """Open the gradebook, but refuse an emptied one or an older copy, which would undo marks."""
    gradebook = record.course.gradebook
    if gradebook.is_empty() and _remembered(record):
        raise UserError(
            f"The gradebook {gradebook.name} has been emptied, and may have held marks that we had "
            "yet to see. Restore it, or delete it to have it written afresh."
        )
    with gradebook.open() as book:
        with record.reading() as db:
            latest = db.execute(select(t.course.c.gradebook_revision)).scalar_one()
        found = book.revision()
        if latest and (_is_known(record, book) if found is None else found < latest):
            raise UserError(
                f"The gradebook {gradebook.name} is an older copy, and would undo later marks and "
                "extensions. Move it away, and it will be written afresh with all of them."
            )
        changes = record.database.changes()
        yield book
        # Once the record remembers something new about the gradebook, earlier copies are too old.
        if book.afterwards or record.database.changes() != changes:
            book.write_revision(revision := max(latest, found or 0) + 1)
            book.after_commit(lambda: _remember_revision(record, revision))


def _remember_revision(record: Record, revision: int) -> None:
    behind = t.course.c.gradebook_revision < revision
    with record.writing() as db:
        db.execute(update(t.course).where(behind).values(gradebook_revision=revision))


def _is_known(record: Record, book: Book) -> bool:
    """Whether it is the gradebook that we last saw, or a copy of it, and not one made afresh."""
    rows = {name: row for name, (row, _) in book.due_dates().items()}
    return any(rows.get(name) == each["row"] for name, each in _remembered(record).items())


def take_in_due_date(record: Record, book: Book, name: str) -> None:
    if not (found := book.due_dates().get(name)):
        return
    (row, stored), before = found, _remembered(record).get(name)
    if before and before["row"] == row and before["stored"] == _text(stored):
        return
    zone, deadline = record.course.timezone, record.policy(name).deadline
    ours = deadline.due and times.to_gradebook(deadline.due, zone)
    with record.writing():
        # An empty date removes the deadline only if we have seen this row before.
        if stored != ours and (stored or (before and before["row"] == row)):
            deadline = structs.replace(deadline, due=stored and times.from_gradebook(stored, zone))
            set_deadline(record, name, deadline, entries.AUTHOR)
        if not before or before["row"] != row:
            record.touch(name)
        remember_due_date(record, name, row, stored, stored and deadline.due)


def remember_due_date(
    record: Record, name: str, row: str, stored: datetime | None, due: datetime | None
) -> None:
    """Note that the gradebook's row holds `stored`, which stands for the UTC time `due`."""
    record.set(name, in_gradebook={"row": row, "stored": _text(stored), "due": _text(due)})


def write_assignment(record: Record, book: Book, assignment: Assignment) -> None:
    """Give the gradebook the assignment's cells and its due date."""
    name = assignment.name
    take_in_due_date(record, book, name)
    points, row = points_of_checks(record, name), book.due_dates().get(name)
    if record.cells_written.get(name) != (row and row[0], assignment.fingerprint, points):
        # The rows of a cell that has gone are deleted, and with them what was entered there.
        take_in_people(record, book, None)
        entries.take_in(record, book, name, None)
        if book.write_cells(assignment, points):
            record.touch(name)
        take_in_due_date(record, book, name)
        row = book.due_dates()[name]
        record.cells_written[name] = row[0], assignment.fingerprint, points
    due, before = record.policy(name).deadline.due, _remembered(record)[name]
    if before["due"] != _text(due):
        stored = due and times.to_gradebook(due, record.course.timezone)
        book.write_due_date(name, stored)
        book.after_commit(lambda: remember_due_date(record, name, before["row"], stored, due))


def take_in_people(record: Record, book: Book, students: Collection[str] | None) -> None:
    theirs, ours = book.students(ids_to_list(students)), _people(record, students)
    changes: dict[str, dict[str, str]] = {}
    for student, details in theirs.items():
        with suppress(UserError):  # an id that cannot name a folder has no work either
            people.check_id(student)
            if student not in ours or ours[student].in_gradebook != details:
                before = (student in ours and ours[student].in_gradebook) or [""] * len(DETAILS)
                triples = zip(DETAILS, details, before, strict=True)
                changes[student] = {key: value for key, value, old in triples if value != old}
    gone = [key for key, row in ours.items() if row.in_gradebook is not None and key not in theirs]
    if not (changes or gone):
        return
    with record.writing():
        people.enrol(record, changes, entries.AUTHOR)
        remember_people(record, {key: theirs[key] for key in changes} | dict.fromkeys(gone))
        if _is_known(record, book):  # so a person has removed them
            course = record.course
            for student, person in people.everyone(record, gone[:MAX_LISTED]).items():
                folders = (course.folder("submitted", n, student) for n in course.assignments())
                if person.is_student and not any(folder.exists() for folder in folders):
                    people.remove(record, person, entries.AUTHOR)


def write_people(record: Record, book: Book, students: Collection[str] | None) -> None:
    """Write these people, or with None all students. Call `take_in_people` first."""
    ours = _people(record, students)
    wanted = {
        key: details
        for key, row in ours.items()
        if students is not None or (row.role == "student" and not row.removed)
        if (details := [getattr(row, each) for each in DETAILS]) != row.in_gradebook
    }
    if wanted:
        book.write_students(wanted, book.students(ids_to_list(wanted)))
        book.after_commit(lambda: remember_people(record, dict(wanted)))


def remember_people(record: Record, details: dict[str, list[str] | None]) -> None:
    rows = [{"student": key, "in_gradebook": value} for key, value in details.items()]
    with record.writing() as db:
        if rows:
            db.execute(update(t.person).filter_by(id=bindparam("student")), rows)


def _people(record: Record, students: Collection[str] | None) -> dict[str, Any]:
    query, listed = select(t.person), ids_to_list(students)
    with record.reading() as db:
        rows = db.execute(query if listed is None else query.where(t.person.c.id.in_(listed)))
        return {row.id: row for row in rows.all()}


def _remembered(record: Record) -> dict[str, dict[str, Any]]:
    query = select(t.assignment.c.id, t.assignment.c.in_gradebook)
    with record.reading() as db:
        return {name: kept for name, kept in db.execute(query) if kept}


def _text(time: datetime | None) -> str | None:
    return time.isoformat() if time else None
