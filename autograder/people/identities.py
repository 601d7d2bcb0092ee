"""Accounts at an identity provider, a hub or an LMS, and the people whom they are joined to.

Nothing here enrols anyone or changes a role.
"""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import delete, insert, select, update

from autograder import times
from autograder.db import tables as t
from autograder.model import UserError
from autograder.people import enrolment
from autograder.people.enrolment import Person
from autograder.record import Record

MAX_LENGTH = 255  # of a subject, as in OpenID Connect and LTI, and of an issuer and a label


class BadAccount(UserError):
    """An issuer or a subject that cannot be stored."""


class Identity(NamedTuple):
    id: int
    issuer: str
    subject: str
    person: str
    label: str
    undone: bool
    author: str
    at: datetime


_IDENTITIES = select(*(t.identity.c[field] for field in Identity._fields)).order_by(t.identity.c.id)


def listed(
    record: Record, *, person: str | None = None, issuer: str | None = None
) -> list[Identity]:
    """The identities that match, oldest first. Joins that were undone are included."""
    wanted = {"person": person, "issuer": issuer}
    query = _IDENTITIES.filter_by(**{k: value for k, value in wanted.items() if value is not None})
    with record.reading() as db:
        return [Identity(*row) for row in db.execute(query)]


def find(record: Record, issuer: str, subject: str) -> Person | None:
    """The person whom this account is joined to, even if they have been removed from the course."""
    with record.reading():
        known = _known(record, issuer, subject)
        return enrolment.find(record, known.person) if known and not known.undone else None


def recognise(
    record: Record,
    issuer: str,
    subject: str,
    *,
    verified_email: str = "",
    login: str = "",
    label: str = "",
) -> Person | None:
    """As `find`, but a new identity is joined to the one person with that email, or that id.

    Give only what the issuer vouches for. No join is made if it was undone before, or if the person
    has another account there, since addresses and logins are handed on to newcomers. A login never
    joins someone who teaches, since ids such as `teacher` are made up here and may be free there.
    """
    with record.writing():
        known = _known(record, issuer, subject)
        if known and not known.undone:
            return enrolment.find(record, known.person)
        email, name = _folded(verified_email), _folded(login)
        fitting = [
            each
            for each in enrolment.everyone(record).values()
            if (email and email in (_folded(each.email), _folded(each.id)))
            or (name and name == _folded(each.id) and each.is_student)
        ]
        fitting = [each for each in fitting if not each.removed]
        if len(fitting) != 1 or (known and known.person == fitting[0].id):
            return None
        person = fitting[0]
        if _has_account(record, person.id, issuer):
            return None
        join(record, issuer, subject, person.id, person.id, label or verified_email or login)
        return person


def join(
    record: Record, issuer: str, subject: str, person: str, author: str, label: str = ""
) -> None:
    """Let this account sign in as this person. It is an error if it is someone else's."""
    with record.writing() as db:
        known = _known(record, issuer, subject)
        if enrolment.find(record, person) is None:
            raise UserError(f"{person} is not in the course. Enrol them first.")
        if known and not known.undone:
            if known.person == person:
                return
            raise UserError(
                "That account is already joined to someone else in the course. An instructor can "
                "undo that on their page."
            )
        label = "".join(filter(str.isprintable, label))[:MAX_LENGTH] or subject
        row = {"person": person, "label": label, "author": author, "at": times.now()}
        row |= {"claimed": False, "undone": False}
        if known:
            db.execute(update(t.identity).filter_by(id=known.id).values(row))
        else:
            db.execute(insert(t.identity), {"issuer": issuer, "subject": subject, **row})
        record.log(author, f"The account {label} at {issuer} was joined to them.", person=person)


def claim(record: Record, issuer: str, subject: str, person: str, label: str) -> None:
    """A join that someone makes for herself. Revoking her links undoes it."""
    with record.writing() as db:
        if _has_account(record, person, issuer):
            raise UserError("You already have an account there. Ask your instructor to undo it.")
        join(record, issuer, subject, person, person, label)
        db.execute(
            update(t.identity).filter_by(issuer=issuer, subject=subject).values(claimed=True)
        )


def unlink(record: Record, issuer: str, subject: str, author: str) -> None:
    """Undo a join, and end the sessions that the account has started."""
    with record.writing() as db:
        if (known := _known(record, issuer, subject)) and not known.undone:
            db.execute(delete(t.session).filter_by(identity=known.id))
            db.execute(update(t.identity).filter_by(id=known.id).values(undone=True))
            said = f"The account {known.label} at {issuer} no longer signs in as them."
            record.log(author, said, person=known.person)


def _has_account(record: Record, person: str, issuer: str) -> bool:
    return any(not each.undone for each in listed(record, person=person, issuer=issuer))


def _known(record: Record, issuer: str, subject: str) -> Identity | None:
    if not all(0 < len(each) <= MAX_LENGTH and each.isprintable() for each in (issuer, subject)):
        raise BadAccount(
            f"An account's issuer and subject must have 1 to {MAX_LENGTH} printable characters."
        )
    with record.reading() as db:
        row = db.execute(_IDENTITIES.filter_by(issuer=issuer, subject=subject)).first()
    return Identity(*row) if row else None


def _folded(text: str) -> str:
    # Outside ASCII, lower case makes different addresses equal: the kelvin sign becomes a k.
    return text.lower() if text.isascii() else text
