"""Which of the course's people each member of an LMS course is. In doubt, an instructor says.

Only what the institution sets can join two without asking: Canvas's user id, a login or an SIS id.
A user can often set her own name and email, and LTI does not say that either was verified.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping

from msgspec import Struct

from autograder.lms.lti.members import Member
from autograder.people import Person


class Match(Struct, frozen=True):
    """With no doubt, the member is the one person in `likely`, or else is new."""

    member: Member
    likely: tuple[str, ...]
    doubt: str = ""


BY_EMAIL = "Only the email is the same, and the LMS does not say that it was verified."


def match(
    members: Iterable[Member],
    enrolled: Mapping[str, Person],
    taken: Collection[str],
    undone: Collection[str],
) -> list[Match]:
    """`taken` are the people who have an account there; `undone`, subjects that were unjoined."""
    index: dict[tuple[str, str], list[str]] = defaultdict(list)
    for key, person in enrolled.items():
        index["id", _folded(key)].append(key)
        index["email", _folded(person.email)].append(key)
        index["user", person.lms_user_id].append(key)
        if key not in taken:  # two people may well have one name
            index["name", " ".join(sorted(_words(person.name)))].append(key)
            index["like", _folded(key)].append(key)
    free = {each.role for key, each in enrolled.items() if key not in taken and not each.removed}

    def found(kind: str, *values: str) -> set[str]:
        return {key for value in values if value for key in index.get((kind, value), ())}

    rows = []
    for member in members:
        email, ids = _folded(member.email), (_folded(member.login), _folded(member.sis_id))
        sure = found("user", member.user_id) | found("id", *ids)
        mailed = found("email", email) | found("id", email)
        if "@" in member.login:
            mailed |= found("email", ids[0])
        alike = found("name", " ".join(sorted(_words(member.name))))
        alike |= found("like", *(each.partition("@")[0] for each in (email, ids[0])))
        rows.append((member, sure, mailed, alike))
    wanted = Counter(key for _, sure, mailed, _ in rows for key in sure | mailed)
    shared = Counter(each for member, *_ in rows for each in _own_ids(member))
    # Someone who is plainly another member is not this one's likeness.
    claimed = {key for _, sure, _, _ in rows for key in sure}

    def doubt(member: Member, sure: set[str], likely: list[str]) -> str:
        if member.subject in undone:
            return "An instructor has undone this account's join."
        if not likely:
            if any(shared[each] > 1 for each in _own_ids(member)):
                return "Another member of the LMS course has the same login or id."
            if member.role in free and not (member.name or member.email or _own_ids(member)):
                return "The LMS gives no name, email or login. Let it share those with the tool."
            return ""
        person = enrolled[likely[0]]
        if len(likely) > 1:
            return "More than one person here fits."
        if wanted[person.id] > 1 or person.id in taken:
            return "Another account in the LMS fits the same person."
        if person.removed:
            return "The person who fits was removed from the course."
        if person.role != member.role:
            return f"The role is {member.role} in the LMS, and {person.role} here."
        if _contradicts(member, person):
            return "Some details fit, and others differ."
        return "" if sure else BY_EMAIL

    matches = []
    for member, sure, mailed, alike in rows:
        likely = sorted(sure | mailed)
        if likely or not (alike := alike - claimed):
            matches.append(Match(member, tuple(likely), doubt(member, sure, likely)))
        else:
            why = "Someone here has a like name or login."
            matches.append(Match(member, tuple(sorted(alike)), why))
    return matches


def _own_ids(member: Member) -> list[tuple[str, str]]:
    ids = {"login": member.login, "sis_id": member.sis_id, "user_id": member.user_id}
    return [(kind, _folded(value)) for kind, value in ids.items() if value]


def _contradicts(member: Member, person: Person) -> bool:
    theirs, ours = _words(member.name), _words(person.name)
    if theirs and ours and not (theirs <= ours or ours <= theirs):
        return True
    # Other tools keep other things in `lms_user_id`, such as a hash.
    if member.user_id and person.lms_user_id.isdigit():
        return member.user_id != person.lms_user_id
    emails = (_folded(member.email), _folded(member.login))
    return bool(member.email and person.email) and _folded(person.email) not in emails


def _words(name: str) -> set[str]:
    plain = (
        each for each in unicodedata.normalize("NFKD", name) if not unicodedata.combining(each)
    )
    return set(re.findall(r"\w+", "".join(plain).casefold()))


def _folded(text: str) -> str:
    # Outside ASCII, lower case makes different logins equal.
    return text.lower() if text.isascii() else text
