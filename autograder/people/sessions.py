"""Who is signed in to the portal. Only digests of tokens are kept."""

import secrets
from datetime import timedelta
from typing import Any

from msgspec import structs
from sqlalchemy import delete, func, insert, select

from autograder import times
from autograder.db import tables as t
from autograder.people.enrolment import Person, find
from autograder.people.links import digest
from autograder.record import Record

# The issuer is asked again after this long, so that an account which it has closed loses access.
IDENTITY_LASTS = timedelta(days=14)


def start_by_link(record: Record, link: str) -> str | None:
    """`link` is the digest of a link's token. None if there is no such link."""
    with record.writing() as db:
        known = db.scalar(select(t.link.c.id).filter_by(id=link))
        return _start(record, link=link) if known else None


def start_by_identity(record: Record, issuer: str, subject: str) -> str | None:
    """None unless the identity is joined to someone who is in the course."""
    query = select(t.identity.c.id).filter_by(issuer=issuer, subject=subject, undone=False)
    with record.writing() as db:
        identity = db.scalar(query.join(t.person).filter_by(removed=False))
        if identity is None:
            return None
        db.execute(delete(t.session).where(t.session.c.ends < times.now()))
        return _start(record, identity=identity, ends=times.now() + IDENTITY_LASTS)


def holder(record: Record, token: str) -> Person | None:
    """Who has this session. It is read afresh, so a new role or a removal counts at once."""
    whose = func.coalesce(t.link.c.person, t.identity.c.person).label("whose")
    query = select(whose, t.link.c.role, t.session.c.ends).select_from(
        t.session.outerjoin(t.link).outerjoin(t.identity)
    )
    with record.reading() as db:
        row = db.execute(query.where(t.session.c.id == digest(token))).first()
        person = find(record, row.whose) if row and row.whose else None
    if not row or not person or (row.ends and row.ends < times.now()):
        return None
    if row.role:  # a link's own, as `link_holder` explains
        return structs.replace(person, role=row.role)
    return None if person.removed else person


def end(record: Record, token: str) -> None:
    with record.writing() as db:
        db.execute(delete(t.session).filter_by(id=digest(token)))


def _start(record: Record, **started_by: Any) -> str:
    token = secrets.token_hex(32)
    with record.writing() as db:
        db.execute(insert(t.session), {"id": digest(token), **started_by})
    return token
