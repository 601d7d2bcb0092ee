"""The courses of an LMS that are linked to this one, and the columns of their gradebooks."""

import re
import secrets
from collections.abc import Collection
from contextlib import closing
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct
from sqlalchemy import ColumnElement, delete, insert, select, update

from autograder.course.release import title
from autograder.db import tables as t
from autograder.grading.summary import max_score
from autograder.lms.lti import platforms, roles, tickets
from autograder.lms.lti.client import COLUMNS, Client, LmsError, decoded
from autograder.lms.lti.launch import Launch, Refused
from autograder.model import UserError
from autograder.record import Record

_MEDIA = "application/vnd.ims.lis.v2.lineitem"


class LmsCourse(Struct, frozen=True):
    id: int
    platform: int
    deployment: str
    context: str
    title: str
    family: str
    members_url: str
    columns_url: str
    linked: bool
    read: datetime | None
    read_problem: str
    problem: str
    tries: int
    retry: datetime | None
    issuer: str

    @property
    def shown(self) -> str:
        return self.title or self.context

    @property
    def next_try(self) -> datetime | None:
        """A restored course waits for ever, until a person ends the wait."""
        return None if self.retry == datetime.max else self.retry


class Column(Struct, frozen=True):
    id: int
    course: int
    assignment: str
    url: str
    tag: str  # the assignment that the LMS's list last named for it
    gone: bool
    maximum: float | None  # as the LMS's list last gave it


class _LineItem(Struct):
    id: str
    tag: str | None = None
    resourceId: str | None = None
    scoreMaximum: float | None = None


def linked(record: Record) -> list[LmsCourse]:
    query = select(t.lti_course, t.lti_platform.c.issuer).join(t.lti_platform)
    with record.reading() as db:
        rows = db.execute(query.where(t.lti_course.c.linked).order_by(t.lti_course.c.id))
        return [LmsCourse(**row) for row in rows.mappings()]


def get(record: Record, number: int) -> LmsCourse:
    if found := [each for each in linked(record) if each.id == number]:
        return found[0]
    raise UserError(f"No linked LMS course has the number {number}. See `autograder lti status`.")


def client(record: Record, course: LmsCourse) -> closing[Client]:
    return closing(Client(record, platforms.get(record, course.platform)))


def change(record: Record, course: LmsCourse, **values: Any) -> None:
    with record.writing() as db:
        db.execute(update(t.lti_course).filter_by(id=course.id).values(values))


def of_launch(record: Record, platform: platforms.Platform, launch: Launch) -> LmsCourse:
    """Anyone who teaches anywhere in the LMS can add the tool, so its word alone is not enough."""
    place = (platform.id, launch.deployment, launch.context.id)
    for course in linked(record):
        if (course.platform, course.deployment, course.context) == place:
            details = launch.course_details
            if any(getattr(course, key) != value for key, value in details.items()):
                change(record, course, **details)
            return course
    if launch.who.role != "instructor":
        raise Refused("This course is not linked to the autograder yet. Tell your instructor.")
    code = secrets.token_hex(6)
    found = dict(zip(("platform", "deployment", "context"), place, strict=True))
    tickets.issue(record, "link", found | launch.course_details, code)
    code = "-".join(re.findall("....", code))
    raise Refused(
        f"This course is not linked to the autograder yet. To link it, enter the code `{code}` on "
        f"the portal's LMS page, or run `autograder lti link {code}`. Then open this link again.",
        "Link this course",
    )


def link(record: Record, code: str, author: str) -> LmsCourse:
    with record.writing() as db, roles.following(record):
        if (found := tickets.take(record, "link", re.sub(r"[\s-]", "", code.lower()))) is None:
            raise UserError(
                "That code is mistyped, used or over a day old. For a new one, open the "
                "autograder from your course in the LMS, as its teacher."
            )
        same = {key: found[key] for key in ("platform", "context")}
        row = found | {"linked": True, "read": None}
        if number := db.scalar(select(t.lti_course.c.id).filter_by(**same)):
            db.execute(update(t.lti_course).filter_by(id=number).values(row))
        else:
            number = db.scalar(insert(t.lti_course).values(row).returning(t.lti_course.c.id))
        course = get(record, number)
        record.log(author, f"The LMS course “{course.shown}” was linked.")
    return course


def unlink(record: Record, course: LmsCourse, author: str) -> str:
    """What was sent is remembered, in case it is linked again."""
    with roles.following(record):
        change(record, course, linked=False)
        sign_out(record, course)
        record.log(author, f"The LMS course “{course.shown}” was unlinked.")
    return (
        f"“{course.shown}” is unlinked: nobody can sign in from it, and it gets no more grades. "
        "Its people stay enrolled until you remove them."
    )


def sign_out(record: Record, course: LmsCourse, subjects: Collection[str] | None = None) -> None:
    theirs = select(t.identity.c.id).filter_by(issuer=course.issuer)
    everyone = select(t.lti_member.c.subject).filter_by(course=course.id)
    theirs = theirs.where(t.identity.c.subject.in_(everyone if subjects is None else subjects))
    with record.writing() as db:
        db.execute(delete(t.session).where(t.session.c.identity.in_(theirs)))


def columns(record: Record, course: LmsCourse, *, gone: bool = False) -> list[Column]:
    with record.reading() as db:
        rows = db.execute(select(t.lti_column).filter_by(course=course.id).order_by("id"))
        return [Column(**row) for row in rows.mappings() if gone or not row["gone"]]


def note_column(record: Record, course: LmsCourse, url: str, name: str, **more: Any) -> None:
    if not (len(url) <= platforms.MAX_ADDRESS and url.isprintable()):
        return
    row = {"assignment": name, "url": url, "gone": False} | more
    with record.writing() as db:
        known = (c for c in columns(record, course, gone=True) if _place(c.url) == _place(url))
        if (column := next(known, None)) is None:
            db.execute(insert(t.lti_column), row | {"course": course.id})
        elif any(getattr(column, key) != value for key, value in row.items()):
            db.execute(update(t.lti_column).filter_by(id=column.id).values(row))
            # Canvas scales a grade as it arrives, and leaves it so when the maximum changes.
            if more.get("maximum", column.maximum) != column.maximum:
                resend(record, t.lti_score.c.column == column.id)


def resend(record: Record, *which: ColumnElement[bool]) -> None:
    """Make grades that were sent due once more: these, or all."""
    graded = t.lti_score.c.points.is_not(None)
    with record.writing() as db:
        db.execute(update(t.lti_score).where(graded, *which).values(delivered=False))


def line_item(record: Record, name: str) -> dict[str, Any]:
    """What an LMS makes a column from."""
    if not (points := max_score(record, name)):
        raise UserError(f"{name} has no points, so it can have no column in the LMS.")
    label = title(record.course, name)
    return {"label": label, "scoreMaximum": points, "resourceId": name, "tag": name}


def read_columns(record: Record, course: LmsCourse, lms: Client) -> None:
    """Find the columns that links to assignments have made, and notice those that are deleted."""
    before, names = columns(record, course, gone=True), record.course.assignments()
    pages = lms.pages(COLUMNS, course.columns_url, f"{_MEDIA}container+json", list[_LineItem])
    items = {_place(item.id): item for page in pages for item in page}
    known = {_place(each.url): each for each in before}
    with record.writing() as db:
        for place, item in items.items():
            tag = next((each for each in (item.resourceId, item.tag) if each in names), "")
            # A launch knows better than a tag, which may stay when a link is pointed elsewhere.
            column = known.get(place)
            retagged = column and column.tag and tag not in ("", column.tag)
            if name := column.assignment if column and not retagged else tag:
                tagged = {"tag": tag} if tag else {}
                note_column(record, course, item.id, name, maximum=item.scoreMaximum, **tagged)
        deleted = [column.id for place, column in known.items() if place not in items]
        db.execute(update(t.lti_column).where(t.lti_column.c.id.in_(deleted)).values(gone=True))


def make_column(record: Record, course: LmsCourse, name: str, author: str) -> None:
    """For an assignment that has no link of its own in the LMS."""
    record.course.require(name)
    if not course.columns_url:
        raise LmsError(
            f"The LMS does not let the tool make columns in “{course.shown}”. Switch that on "
            "there, and open the autograder from the course again."
        )
    with record.course.state.lock("lti-columns"), client(record, course) as lms:
        read_columns(record, course, lms)  # an earlier try may have worked after all
        if all(each.assignment != name for each in columns(record, course)):
            reply = lms.post(COLUMNS, course.columns_url, f"{_MEDIA}+json", line_item(record, name))
            made = decoded(reply, _LineItem)
            note_column(record, course, made.id, name, tag=name, maximum=made.scoreMaximum)
            record.log(author, f"A column was made in the LMS course “{course.shown}”.", name)


def _place(url: str) -> tuple[str, ...]:
    """Without the host, since one Canvas answers to several names."""
    try:
        return urlsplit(url)[2:4]
    except ValueError:
        return (url,)
