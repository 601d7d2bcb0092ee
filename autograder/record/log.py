"""Read who changed what: marks, and all else that people do to the record."""

from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import select

from autograder.db import tables as t
from autograder.record.record import Record
from autograder.record.rubrics import describe_item


class Change(NamedTuple):
    at: datetime
    author: str
    assignment: str | None
    people: list[str]
    text: str


def changes(
    record: Record,
    *,
    name: str | None = None,
    person: str | None = None,
    start: int = 0,
    count: int,
) -> list[Change]:
    """The latest first, of the course, or of an assignment or a person."""
    events = select(t.event).order_by(t.event.c.id.desc()).limit(start + count)
    marks = select(t.mark, t.team.c.members).join(t.team).order_by(t.mark.c.id.desc())
    marks = marks.limit(start + count)
    if name:
        events = events.where(t.event.c.assignment == name)
        marks = marks.where(t.mark.c.assignment == name)
    if person:
        teams = select(t.team_member.c.team).filter_by(person=person)
        events, marks = (
            events.where(t.event.c.person == person),
            marks.where(t.mark.c.team.in_(teams)),
        )
    with record.reading() as db:
        found = [
            Change(row.at, row.author, row.assignment, [row.person] if row.person else [], row.text)
            for row in db.execute(events)
        ]
        rows = db.execute(marks).mappings().all()
        used = {int(item) for row in rows for item in row["items"].split()}
        items = db.execute(select(t.rubric_item).where(t.rubric_item.c.id.in_(used)))
        texts = {str(item.id): describe_item(item.points, item.text) for item in items}
    found += [
        Change(
            row["at"],
            row["author"],
            row["assignment"],
            row["members"].split("/"),
            _said(row, texts),
        )
        for row in rows
    ]
    return sorted(found, key=lambda each: each.at, reverse=True)[start : start + count]


def _said(mark: Any, items: dict[str, str]) -> str:
    cell, said = mark["cell"], []
    if mark["items"]:
        ticked = ", ".join(items[each] for each in mark["items"].split())
        said.append(f"`{cell}` was marked with {ticked}.")
    if mark["points"] is not None:
        said.append(f"`{cell}` was given {mark['points']:g} by hand.")
    if mark["extra_credit"]:
        said.append(f"`{cell}` has {mark['extra_credit']:g} of extra credit.")
    if mark["comment"]:
        said.append(f"The comment on `{cell}` is “{mark['comment']}”")
    return " ".join(said) or f"The mark on `{cell}` was taken away."
