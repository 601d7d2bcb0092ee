"""Tokens that work once and for a time. Only their digests are kept."""

import secrets
from datetime import timedelta
from typing import Any, Literal

from sqlalchemy import delete, insert, select

from autograder import times
from autograder.db import tables as t
from autograder.people.links import digest
from autograder.record import Record

Kind = Literal["launch", "link", "registration"]
LASTS: dict[Kind, timedelta] = {
    "launch": timedelta(minutes=10),
    "link": timedelta(days=1),
    "registration": timedelta(days=7),
}
MAX_OPEN = 10_000  # of one kind, since anyone can start a launch. The oldest give way.


def issue(record: Record, kind: Kind, content: dict[str, Any], token: str = "") -> str:
    token, now, expires = token or secrets.token_hex(16), times.now(), t.lti_ticket.c.expires
    newest = select(expires).filter_by(kind=kind).order_by(expires.desc())
    row = {"id": digest(token), "kind": kind, "content": content, "expires": now + LASTS[kind]}
    with record.writing() as db:
        oldest_kept = db.scalar(newest.offset(MAX_OPEN - 1).limit(1)) or now
        db.execute(delete(t.lti_ticket).filter_by(kind=kind).where(expires <= oldest_kept))
        db.execute(insert(t.lti_ticket), row)
    return token


def take(record: Record, kind: Kind, token: str) -> dict[str, Any] | None:
    """What it was issued with, for the first who asks in time."""
    query = delete(t.lti_ticket).filter_by(id=digest(token), kind=kind).returning(t.lti_ticket)
    with record.writing() as db:
        row = db.execute(query).first()
    return row.content if row and row.expires > times.now() else None
