"""Personal sign-in links. Only their digests are kept."""

import hashlib
import secrets
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

from autograder.course import Course
from autograder.course.gradebook import check_student_id
from autograder.model import UserError
from autograder.portal.database import Database


class Person(NamedTuple):
    id: str
    instructor: bool


def digest_of(token: str) -> str:
    # A token is 256 random bits, so it needs no salt and no slow hash.
    return hashlib.sha256(token.encode()).hexdigest()


def holder(database: Database, digest: str) -> Person | None:
    rows = database.run("SELECT person, instructor FROM links WHERE digest = ?", digest)
    return Person(rows[0]["person"], bool(rows[0]["instructor"])) if rows else None


def invite(
    course: Course, people: Sequence[str], url: str, *, instructor: bool = False
) -> dict[str, str]:
    """A new link for each person, who is enrolled unless an instructor. Old links still work."""
    address = urlsplit(url)
    if address.scheme not in ("http", "https") or not address.netloc or "?" in url or "#" in url:
        raise UserError(f"{url!r} is not the portal's address. Give one like https://example.org.")
    for person in people:
        check_student_id(person)
    database = Database(course.state)
    links = {}
    for person in dict.fromkeys(people):
        if not instructor:
            course.gradebook.enrol(person)
        token = secrets.token_hex(32)
        database.run("INSERT INTO links VALUES (?, ?, ?)", digest_of(token), person, instructor)
        # In the query, since servers log the path of a request that fails.
        links[person] = f"{url.rstrip('/')}/signin?token={token}"
    return links


def revoke(course: Course, people: Sequence[str]) -> None:
    """End all of these people's links, and the sessions that were started with them."""
    database = Database(course.state)
    known = {row["person"] for row in database.run("SELECT person FROM links")}
    for person in known.intersection(people):
        database.run("DELETE FROM links WHERE person = ?", person)
    if unknown := set(people) - known:
        others = " The others' links are revoked." if known.intersection(people) else ""
        raise UserError(f"There is no link to revoke for {', '.join(sorted(unknown))}.{others}")
