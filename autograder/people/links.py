"""Personal sign-in links. Only digests of tokens are kept."""

import hashlib
import secrets
from collections.abc import Sequence
from urllib.parse import urlsplit

from msgspec import structs
from sqlalchemy import insert, select

from autograder.db import tables as t
from autograder.model import UserError
from autograder.people.enrolment import Person, Role, end_access, enrol, everyone, find, match_id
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
        enrol(record, {each: {"role": role} if role else {} for each in ids.values()}, author)
        enrolled = everyone(record)
        tokens = {typed: secrets.token_hex(32) for typed in ids}
        rows = [
            {"id": digest(token), "person": ids[typed], "role": enrolled[ids[typed]].role}
            for typed, token in tokens.items()
        ]
        if rows:
            db.execute(insert(t.link), rows)
    # In the query, since servers log the path of a request that fails.
    return {typed: f"{url.rstrip('/')}/signin?token={token}" for typed, token in tokens.items()}


def revoke(record: Record, people: Sequence[str], author: str) -> None:
    """End all of these people's links, and all their sessions."""
    with record.writing():
        known = everyone(record)
        ended = {each for each in people if end_access(record, match_id(each, known))}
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
    with record.reading() as db:
        link = db.execute(select(t.link).filter_by(id=digest(token))).first()
        person = link and find(record, link.person)
    # Release 0.1.0 let one id have both a student's link and an instructor's.
    return structs.replace(person, role=link.role) if link and person else None


def digest(token: str) -> str:
    # A token is 256 random bits, so it needs no salt and no slow hash.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
