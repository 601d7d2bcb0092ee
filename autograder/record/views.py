"""What nbgrader's folders and gradebook last held for each student."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

from msgspec import Struct, msgpack
from sqlalchemy import bindparam, select, update

from autograder.course.entries import Manual
from autograder.db import tables as t
from autograder.record.record import Record, ids_to_list


class Submitted(Struct, frozen=True, kw_only=True):
    """A student's folder in `submitted/`."""

    folder: str  # the student's id as it is spelled there
    submission: int
    timestamp: str | None
    secret: str = ""
    version: str = ""  # a digest of its files' sizes and times, which spares reading them
    keep_when_replaced: bool = False  # as it may have files that the record leaves out


class Written(Struct, frozen=True, kw_only=True):
    """A student's rows in the gradebook."""

    id: str
    submission: int | None  # the one that they show
    extension: float | None
    rows: dict[str, Manual] = {}  # those in which something is entered, by id
    # After an upgrade from release 0.1.0 with no stored result, a flagged mark is on earlier work.
    flags_mean_earlier: bool = False


class View(Struct, kw_only=True):
    """What we last wrote or saw in one student's folders and rows."""

    changed: int = 0  # the assignment's revision when her grade last could move
    published: int = 0  # the value of `changed` that the folders and rows show
    submitted: Submitted | None = None
    gradebook: Written | None = None
    autograded: str = ""  # as `Folders.autograded_stamp`
    feedback: str = ""  # as `Folders.feedback_stamp`


_SUBMITTED, _WRITTEN = msgpack.Decoder(Submitted), msgpack.Decoder(Written)


def read_views(record: Record, name: str, students: Collection[str] | None) -> dict[str, View]:
    query = select(t.view).filter_by(assignment=name)
    if (listed := ids_to_list(students)) is not None:
        query = query.where(t.view.c.person.in_(listed))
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
