"""Keep two markers off one answer. A marker claims the answers on her page until she moves on."""

from collections.abc import Iterable
from datetime import timedelta

from sqlalchemy import delete, insert, select

from autograder import times
from autograder.db import tables as t
from autograder.grades import Key
from autograder.record import Record

LASTS = timedelta(hours=1)  # in case she never comes back


def claimed_by_others(record: Record, key: Key, marker: str) -> dict[int, str]:
    """Who has claimed each submission's answer. Call it in the same transaction as `claim`."""
    claim = t.claim.c
    query = select(claim.submission, claim.author).filter_by(notebook=key[0], cell=key[1])
    with record.reading() as db:
        rows = db.execute(query.where(claim.author != marker, claim.at > times.now() - LASTS))
        return {row.submission: row.author for row in rows}


def claim(record: Record, key: Key, submissions: Iterable[int], marker: str) -> None:
    """Give the marker these answers, which nobody else has, in place of those that she had."""
    now, question = times.now(), {"notebook": key[0], "cell": key[1]}
    with record.writing() as db:
        ended = (t.claim.c.author == marker) | (t.claim.c.at <= now - LASTS)
        db.execute(delete(t.claim).filter_by(**question).where(ended))
        rows = [
            question | {"submission": each, "author": marker, "at": now} for each in submissions
        ]
        if rows:
            db.execute(insert(t.claim), rows)
