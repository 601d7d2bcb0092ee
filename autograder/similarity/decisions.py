"""What people made of a pair. A decision is never changed or deleted, and moves no grade."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import insert, select

from autograder import times
from autograder.db import tables as t
from autograder.model import UserError
from autograder.record import Record

VERDICTS = {"copied": "Copied", "cleared": "Not copied", "open": "Undecided"}
MAX_NOTE = 2000

Sides = tuple[tuple[str, ...], tuple[str, ...]]  # as `Pair.a` and `Pair.b`


class Decision(NamedTuple):
    verdict: str
    note: str
    seen: int  # the id of the latest submission that its author could see
    author: str
    at: datetime


def decide(
    record: Record, name: str, sides: Sides, verdict: str, note: str, seen: int, author: str
) -> None:
    if verdict not in VERDICTS or len(note) > MAX_NOTE or "\0" in note:
        raise UserError(f"Choose a decision, and keep its note to {MAX_NOTE:,} characters.")
    a, b = sides
    row = {"assignment": name, "a": "/".join(a), "b": "/".join(b), "verdict": verdict}
    row |= {"note": note, "author": author}
    other = f"that of {', '.join(b)}" if b else "the solution"
    text = f"The work of {', '.join(a)}, beside {other}, was marked “{VERDICTS[verdict]}”."
    with record.writing() as db:
        for side in filter(None, sides):
            record.log(author, text, name, side[0])
        db.execute(insert(t.similarity_decision), {**row, "seen": seen, "at": times.now()})
        record.touch(name, ())  # the class report shows it


def decisions(record: Record, name: str) -> dict[Sides, list[Decision]]:
    """The latest first."""
    query = select(t.similarity_decision).filter_by(assignment=name)
    found = defaultdict(list)
    with record.reading() as db:
        for row in db.execute(query.order_by(t.similarity_decision.c.id.desc())):
            decision = Decision(row.verdict, row.note, row.seen, row.author, row.at)
            found[side_of(row.a), side_of(row.b)].append(decision)
    return dict(found)


def side_of(text: str) -> tuple[str, ...]:
    return tuple(filter(None, text.split("/")))
