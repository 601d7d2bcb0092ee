"""Personal sign-in links, and the sessions that they start. Only digests of tokens are kept."""

import hashlib
import secrets
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

from msgspec import structs
from sqlalchemy import Select, delete, insert, select

from autograder.db import tables as t
from autograder.model import UserError
from autograder.people.enrolment import Person, Role, end_links, enrol, everyone, find, match_id
from autograder.record import Record


def invite(
    record: Record, people: Sequence[str], url: str, author: str, role: Role | None = None
) -> dict[str, str]:
    """A new link for each of these people, whose earlier links still work.

    They are enrolled if need be. With no `role`, they keep theirs, and someone new is a student.
    """
    address = urlsplit(url)
    if address.scheme not in ("http", "https") or not address.netloc or "?" in url or "#" in url:
        raise UserError(f"{url!r} is not the portal's address. Give one like https://example.org.")
    with record.writing() as db:
        known = everyone(record)
        ids = {typed: match_id(typed, known) for typed in people}
        for typed, person in ids.items():
            if person not in known and typed.lower().endswith((".csv", ".tsv", ".txt", ".xlsx")):
                raise UserError(
                    f"{typed} looks like a file, so nobody was invited. To enrol everyone in it, "
                    f"run `autograder enrol {typed}`."
                )
        # Someone who comes back does so as a student, unless a role is given again.
        back = {each for each in ids.values() if each in known and known[each].removed}
        roles = {each: role or ("student" if each in back else None) for each in ids.values()}
        enrol(record, {each: {"role": new} if new else {} for each, new in roles.items()}, author)
        enrolled = everyone(record)
        tokens = {typed: secrets.token_hex(32) for typed in ids}
        rows = [
            {"id": _digest(token), "person": ids[typed], "role": enrolled[ids[typed]].role}
            for typed, token in tokens.items()
        ]
        if rows:
            db.execute(insert(t.link), rows)
    # In the query, since servers log the path of a request that fails.
    return {typed: f"{url.rstrip('/')}/signin?token={token}" for typed, token in tokens.items()}


def revoke(record: Record, people: Sequence[str], author: str) -> None:
    """End all of these people's links, and the sessions that were started with them."""
    with record.writing():
        known = everyone(record)
        ended = {each for each in people if end_links(record, match_id(each, known))}
        for person in ended:
            record.log(author, "Their links were revoked.", person=match_id(person, known))
    if unknown := ", ".join(sorted(set(people) - ended)):
        raise UserError(
            f"There is no link to revoke for {unknown}. The others' links are revoked."
            if ended
            else f"There is no link to revoke for {unknown}. Check the id."
        )


def invited(record: Record) -> set[str]:
    with record.reading() as db:
        return set(db.scalars(select(t.link.c.person)))


def link_holder(record: Record, token: str) -> Person | None:
    return _holder(record, select(t.link).filter_by(id=_digest(token)))


def start_session(record: Record, link_token: str) -> str:
    token = secrets.token_hex(32)
    with record.writing() as db:
        db.execute(insert(t.session), {"id": _digest(token), "link": _digest(link_token)})
    return token


def session_holder(record: Record, token: str) -> Person | None:
    return _holder(record, select(t.link).join(t.session).where(t.session.c.id == _digest(token)))


def end_session(record: Record, token: str) -> None:
    with record.writing() as db:
        db.execute(delete(t.session).filter_by(id=_digest(token)))


def _holder(record: Record, query: Select[Any]) -> Person | None:
    """In the role of the link: release 0.1.0 let one id have a student's and an instructor's."""
    with record.reading() as db:
        link = db.execute(query).first()
        person = link and find(record, link.person)
    return structs.replace(person, role=link.role) if link and person else None


def _digest(token: str) -> str:
    # A token is 256 random bits, so it needs no salt and no slow hash.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
