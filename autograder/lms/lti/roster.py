"""The members of the linked LMS courses: reading them, and enrolling or joining each."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import Struct, structs
from sqlalchemy import insert, select, update

from autograder import people, times, views
from autograder.db import tables as t
from autograder.lms import matching
from autograder.lms.lti import courses, joining, roles
from autograder.lms.lti.client import MEMBERS, Client, LmsError
from autograder.lms.lti.courses import LmsCourse
from autograder.lms.lti.launch import Refused, with_query
from autograder.lms.lti.members import Listed, Member
from autograder.lms.roster import RosterRow
from autograder.model import UserError
from autograder.people import Person, identities
from autograder.record import Record

MAX_MEMBERS = 20_000
_MEDIA = "application/vnd.ims.lti-nrps.v2.membershipcontainer+json"


class _Page(Struct):
    members: list[Listed]
    context: dict[str, Any] = {}


def members(record: Record, course: LmsCourse, subject: str | None = None) -> dict[str, Member]:
    fields = Member.__struct_fields__
    query = select(*(t.lti_member.c[each] for each in fields)).filter_by(course=course.id)
    with record.reading() as db:
        rows = db.execute(query.filter_by(subject=subject) if subject else query).all()
    return {row[0]: Member(**dict(zip(fields, row, strict=True))) for row in rows}


def joined(record: Record, course: LmsCourse) -> dict[str, str]:
    """People's ids, by subject."""
    query = select(t.identity.c.subject, t.identity.c.person)
    with record.reading() as db:
        return dict(db.execute(query.filter_by(issuer=course.issuer, undone=False)).all())


def read(record: Record, course: LmsCourse) -> str:
    """Read its roster and its columns, and return what went wrong. Nobody is removed here."""
    problems = []
    with courses.client(record, course) as lms:
        for job, url, service in (
            (_read_members, course.members_url, "The roster"),
            (courses.read_columns, course.columns_url, "The list of columns"),
        ):
            try:
                if url:
                    job(record, course, lms)
                else:
                    problems.append(
                        f"{service} is not shared with the tool. Switch that on in the LMS, and "
                        "open the autograder from the course again."
                    )
            except UserError as error:
                problems.append(f"{service} could not be read. {error}")
    courses.change(record, course, read=times.now(), read_problem=" ".join(problems))
    return " ".join(problems)


def admit(record: Record, course: LmsCourse, member: Member) -> Person:
    """The person who has just launched."""
    with record.writing():
        known = members(record, course, member.subject)
        if was := known.get(member.subject):
            # The roster has the last word, since whoever edits a link can set its parameters.
            kept = {key: value for key, value in structs.asdict(was).items() if value}
            member = structs.replace(member, **kept | {"role": member.role, "active": True})
        _save(record, course, known, [member])
    if not member.role:
        raise Refused(
            "Only the course's students, teachers and assistants can use the autograder. "
            "Observers, designers and Canvas's test student cannot."
        )
    if (person := identities.find(record, course.issuer, member.subject)) is None:
        _settle(record, course)
        person = identities.find(record, course.issuer, member.subject)
    if person is None:
        raise Refused(
            "The autograder cannot tell for sure who you are in its list. Ask your instructor to "
            "confirm that on the portal's LMS page, and then open this link again."
        )
    if person.removed:
        raise Refused("You have been removed from this course in the autograder. Ask its teacher.")
    return person


def unjoined(record: Record, course: LmsCourse) -> list[joining.Match]:
    with record.reading():
        whose = joined(record, course)
        waiting = [
            each
            for subject, each in sorted(members(record, course).items())
            if each.active and each.role and subject not in whose
        ]
        if not waiting:
            return []
        undone = {each.subject for each in identities.listed(record, issuer=course.issuer)}
        return joining.match(waiting, people.everyone(record), set(whose.values()), undone)


def decide(record: Record, course: LmsCourse, subject: str, person: str | None, author: str) -> str:
    """Join a member to this person, or with None enrol them anew. Returns the person's id."""
    views.publish_people(record)
    with record.writing():
        known, whose = people.everyone(record), joined(record, course)
        member = members(record, course).get(subject)
        if member is None or not member.role:
            raise UserError("The LMS course has no such member. Read its roster again.")
        if subject in whose:
            raise UserError(
                f"{member.label} is already joined to {whose[subject]}. To undo that, open that "
                "person's page."
            )
        if person is not None and (person := people.match_id(person, known)) not in known:
            raise UserError(f"Nobody here has the id {person[:150]!r}. Check it, or enrol them.")
        [person] = _join(record, course, [(member, person)], known, author)
    views.publish_people(record)
    return person


def accept_emails(
    record: Record, course: LmsCourse, author: str, seen: Iterable[str] | None = None
) -> int:
    """Join all of whom only the email is in doubt, or those of them whose subjects were `seen`."""
    views.publish_people(record)
    with record.writing():
        found = [each for each in unjoined(record, course) if each.doubt == joining.BY_EMAIL]
        wanted = {each.member.subject for each in found} if seen is None else set(seen)
        pairs = [(each.member, each.likely[0]) for each in found if each.member.subject in wanted]
        _join(record, course, pairs, people.everyone(record), author)
    views.publish_people(record)
    return len(pairs)


def _read_members(record: Record, course: LmsCourse, lms: Client) -> None:
    before, url = members(record, course), course.members_url
    if course.family == "canvas":  # which gives user ids and logins only when asked about a link
        url = with_query(url, {"rlid": course.context})
    listed: dict[str, Member] = {}
    for page in lms.pages(MEMBERS, url, _MEDIA, _Page):
        if str(page.context.get("id", course.context)) != course.context:
            raise LmsError("The LMS answered with the members of another course.")
        active = (each.read() for each in page.members if each.status in (None, "", "Active"))
        listed |= {each.subject: each for each in active}
        if len(listed) > MAX_MEMBERS:
            raise LmsError(f"The LMS lists over {MAX_MEMBERS:,} members, which is our limit.")
    if not all(0 < len(each) <= identities.MAX_LENGTH and each.isprintable() for each in listed):
        raise LmsError("The LMS lists a member whose id is empty, too long or not printable.")
    with record.writing():
        known = members(record, course)
        for subject in listed.keys() & known.keys():  # a launch may have told us more
            new = {key: value for key, value in structs.asdict(listed[subject]).items() if value}
            listed[subject] = structs.replace(known[subject], **new | {"role": new.get("role", "")})
        absent = (known[each] for each in before.keys() - listed.keys())
        # Moodle lets a manager launch as a teacher of a course whose roster does not have her.
        left = [
            structs.replace(m, active=False) for m in absent if m.listed or m.role != "instructor"
        ]
        _save(record, course, known, [*listed.values(), *left])
    _settle(record, course)


def _save(
    record: Record, course: LmsCourse, known: Mapping[str, Member], latest: list[Member]
) -> None:
    subjects = [each.subject for each in latest] if len(latest) == 1 else None
    with record.writing() as db, roles.following(record, subjects):
        if new := [structs.asdict(each) for each in latest if each.subject not in known]:
            db.execute(insert(t.lti_member).values(course=course.id), new)
        for member in latest:
            if (was := known.get(member.subject, member)) == member:
                continue
            theirs = update(t.lti_member).filter_by(course=course.id, subject=member.subject)
            db.execute(theirs.values(structs.asdict(member)))
            if not (member.active and member.role):
                courses.sign_out(record, course, [member.subject])
            elif not (was.active and was.role == member.role):  # Moodle drops a leaver's grades
                columns = select(t.lti_column.c.id).filter_by(course=course.id)
                score = t.lti_score.c
                courses.resend(record, score.subject == member.subject, score.column.in_(columns))
        _complete(record, course, [each for each in latest if known.get(each.subject) != each])


def _complete(record: Record, course: LmsCourse, changed: list[Member]) -> None:
    """An LMS may name its members only later, as when Canvas's privacy level is corrected."""
    whose = joined(record, course) if changed else {}
    if pairs := [(each, whose[each.subject]) for each in changed if each.subject in whose]:
        _join(record, course, pairs, people.everyone(record), roles.AUTHOR)


def _settle(record: Record, course: LmsCourse) -> None:
    """Join or enrol every member about whom there is no doubt."""
    if all(each.doubt for each in unjoined(record, course)):
        return
    views.publish_people(record)  # nbgrader's own list may have people whom we lack
    with record.writing():
        plain = (each for each in unjoined(record, course) if not each.doubt)
        pairs = [(each.member, next(iter(each.likely), None)) for each in plain]
        _join(record, course, pairs, people.everyone(record), roles.AUTHOR)
    views.publish_people(record)


def _join(
    record: Record,
    course: LmsCourse,
    pairs: Iterable[tuple[Member, str | None]],
    known: Mapping[str, Person],
    author: str,
) -> list[str]:
    """Details are filled in where they are missing, so that a CSV file finds the person later."""
    ids, changes, joins = {each.casefold() for each in known}, {}, []
    emails = {each.email.casefold() for each in known.values()}
    user_ids = {each.lms_user_id for each in known.values()}
    for member, person in pairs:
        details = {"first_name": member.first_name, "last_name": member.last_name}
        # Imports and sign-ins go by the email, so nobody gets one that names someone else.
        email = member.email.casefold()
        if email not in emails and (email not in ids or email == (person or "").casefold()):
            details["email"] = member.email
        if member.user_id not in user_ids:
            details["lms_user_id"] = member.user_id
        emails.add(email)
        if person is None:
            key = hashlib.sha256(member.subject.encode()).hexdigest()[:8]
            row = RosterRow(key=key, logins=(member.login, member.sis_id, member.email))
            person = next(new for new in matching.new_ids(row, "lms") if new.casefold() not in ids)
            ids.add(person.casefold())
            changes[person] = details | {"role": member.role}
        elif not known[person].removed:
            changes[person] = {k: v for k, v in details.items() if not getattr(known[person], k)}
        joins.append((member, person))
    people.enrol(record, changes, author)
    for member, person in joins:
        identities.join(record, course.issuer, member.subject, person, author, member.label)
    return [person for _, person in joins]
