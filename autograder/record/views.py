"""What nbgrader's folders and gradebook last held for each student."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

from msgspec import Struct, msgpack
from sqlalchemy import bindparam, select, update

from autograder.course.entries import Manual
from autograder.db import tables as t
from autograder.record.record import MAX_LISTED, Record


class Submitted(Struct, frozen=True, kw_only=True):
    """A student's folder in `submitted/`."""

    folder: str  # the student's id as it is spelled there
    submission: int
    timestamp: str | None
    secret: str = ""
    version: str = ""  # of its files' sizes and times, which spares us reading them
    keep_when_replaced: bool = False  # whether it is kept when other work takes its place


class Written(Struct, frozen=True, kw_only=True):
    """A student's rows in the gradebook."""

    id: str
    submission: int | None  # the one that they show
    extension: float | None
    rows: dict[str, Manual] = {}  # those in which something is entered, by id
    # Release 0.1.0 flagged the marks that were given for earlier work, and lost its note of which.
    flags_mean_earlier: bool = False


class View(Struct, kw_only=True):
    changed: int = 0
    published: int = 0
    submitted: Submitted | None = None
    gradebook: Written | None = None
    autograded: str = ""  # these two are digests
    feedback: str = ""


_SUBMITTED, _WRITTEN = msgpack.Decoder(Submitted), msgpack.Decoder(Written)


def read_views(record: Record, name: str, students: Collection[str] | None) -> dict[str, View]:
    query = select(t.view).filter_by(assignment=name)
    if students is not None and len(students) <= MAX_LISTED:
        query = query.where(t.view.c.person.in_(list(students)))
    with record.reading() as db:
        return {
            row.person: View(
                changed=row.changed,
                published=row.published,
                submitted=row.submitted and _SUBMITTED.decode(row.submitted),
                gradebook=row.gradebook and _WRITTEN.decode(row.gradebook),
                autograded=row.autograded,
                feedback=row.feedback,
            )
            for row in db.execute(query).all()
        }


def save_views(record: Record, name: str, changes: Mapping[str, Mapping[str, Any]]) -> None:
    """Set these fields of `View`, by student."""
    alike = defaultdict(list)
    for student, fields in changes.items():
        values = {k: msgpack.encode(v) if isinstance(v, Struct) else v for k, v in fields.items()}
        if values:
            alike[frozenset(values)].append(values | {"student": student})
    theirs = update(t.view).filter_by(assignment=name, person=bindparam("student"))
    if alike:
        with record.writing() as db:
            for rows in alike.values():
                db.execute(theirs, rows)


def unpublished(record: Record, name: str) -> list[str]:
    """The students whose views are behind the record."""
    behind = select(t.view.c.person).where(t.view.c.changed > t.view.c.published)
    with record.reading() as db:
        return sorted(db.scalars(behind.filter_by(assignment=name)))
