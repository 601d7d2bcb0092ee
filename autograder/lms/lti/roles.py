"""A person's role follows the highest that the linked LMS courses give her."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from sqlalchemy import select

from autograder import people
from autograder.db import tables as t
from autograder.people import identities
from autograder.record import Record

AUTHOR = "LMS"
_RANK = ("", *people.ROLES).index
_Roles = dict[tuple[str, str], str]  # by issuer and subject


@contextmanager
def following(record: Record, subjects: Collection[str] | None = None) -> Iterator[None]:
    """Around a change to members or links. A role that was set here lasts until the LMS's moves."""
    with record.writing():
        current, ever = _given(record, subjects)
        before = ever | current
        yield
        for account, role in _given(record, subjects)[0].items():
            if before.get(account, role) != role:
                person = identities.find(record, *account)
                if person and not person.removed:
                    people.enrol(record, {person.id: {"role": role}}, AUTHOR)


def _given(record: Record, subjects: Collection[str] | None) -> tuple[_Roles, _Roles]:
    """Those that count now, and those of any course, even one that was unlinked or left."""
    member = t.lti_member.c
    counts = member.active & t.lti_course.c.linked
    query = select(t.lti_platform.c.issuer, member.subject, member.role, counts).select_from(
        t.lti_member.join(t.lti_course).join(t.lti_platform)
    )
    with record.reading() as db:
        rows = db.execute(query if subjects is None else query.where(member.subject.in_(subjects)))
        ranked = sorted(rows, key=lambda row: _RANK(row.role))
    current = {(issuer, subject): role for issuer, subject, role, now in ranked if now and role}
    return current, {(issuer, subject): role for issuer, subject, role, _ in ranked}
