"""Which of the course's people each row of a roster is."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from msgspec import Struct, structs
from sqlalchemy import delete, insert, select

from autograder import people, views
from autograder.db import tables as t
from autograder.lms.class_list import read_class_list
from autograder.lms.roster import Roster, RosterRow
from autograder.record import Record


class LmsEntry(Struct, kw_only=True):
    """Whose a row of one assignment's roster is, and what has been imported from it."""

    person: str
    versions: list[str] = []  # a digest of each version that was imported, the latest last
    serial: str = "0"  # this and `prefixes` are as in `HandIn`, and the rest as in `RosterRow`
    prefixes: dict[str, str] = {}
    extended: bool = False
    due: str = ""


class Enrolled(Struct, kw_only=True):
    new: list[str]
    known: list[str]
    not_listed: list[str]  # students of the course whom the roster does not have
    teams: int

    def describe(self) -> str:
        said = [f"Newly enrolled: {len(self.new):,}. Enrolled before: {len(self.known):,}."]
        if self.teams:
            said.append(f"Teams, whose members hand in together from now on: {self.teams:,}.")
        if self.not_listed:
            more = ", and others" if self.not_listed[20:] else ""
            said.append(
                "These students are not in the roster, and stay enrolled: "
                f"{', '.join(self.not_listed[:20])}{more}."
            )
        return " ".join(said)


def enrol_roster(record: Record, path: Path, author: str, groups: Path | None = None) -> Enrolled:
    """Nobody is removed and no role is lowered, since a roster may be a part of the class."""
    system, rows = read_class_list(path, groups)
    views.publish_people(record)
    with record.writing():
        enrolled = people.everyone(record)
        ids = match(rows, system, enrolled, {}, ())
        has_teams = any(row.group for row in rows)
        changes = {}
        for row in rows:
            known, role = enrolled.get(ids[row.key]), row.role
            if known and not known.removed:
                role = max(role, known.role, key=people.ROLES.index)
            team = {"team_name": row.group} if has_teams else {}
            changes[ids[row.key]] = details_of(row) | {"role": role} | team
        new = people.enrol(record, changes, author)
    views.publish_people(record)
    return Enrolled(
        new=new,
        known=sorted(changes.keys() - set(new)),
        not_listed=[
            key for key, each in enrolled.items() if each.is_student and key not in changes
        ],
        teams=len({row.group for row in rows} - {""}),
    )


def read_entries(record: Record, name: str, roster: Roster) -> dict[str, LmsEntry]:
    """An entry for everyone in the roster, by `RosterRow.key`. No two get the same student id."""
    prefix, fields = f"{roster.system}/", LmsEntry.__struct_fields__
    with record.reading() as db:
        rows = db.execute(select(t.lms_entry).filter_by(assignment=name)).mappings().all()
        handed_in = select(t.view.c.person).filter_by(assignment=name)
        with_work = set(db.scalars(handed_in.where(t.view.c.submitted.is_not(None))))
    kept = {
        key: LmsEntry(**{field: row[field] for field in fields})
        for row in rows
        if (key := row["key"].removeprefix(prefix)) in roster.people and key != row["key"]
    }
    known = {key: entry.person for key, entry in kept.items()}
    ids = match(roster.people.values(), roster.system, people.everyone(record), known, with_work)
    return {
        key: structs.replace(kept.get(key) or LmsEntry(person=""), person=ids[key])
        for key in roster.people
    }


def save_entries(record: Record, name: str, system: str, entries: Mapping[str, LmsEntry]) -> None:
    rows = [
        {"assignment": name, "key": f"{system}/{key}"} | structs.asdict(entry)
        for key, entry in entries.items()
    ]
    with record.writing() as db:
        record.ensure(name)
        for start in range(0, len(rows), 500):
            some = rows[start : start + 500]
            theirs = t.lms_entry.c.key.in_([row["key"] for row in some])
            db.execute(delete(t.lms_entry).filter_by(assignment=name).where(theirs))
            db.execute(insert(t.lms_entry), some)


def match(
    rows: Iterable[RosterRow],
    system: str | None,
    enrolled: Mapping[str, people.Person],
    known: Mapping[str, str],
    with_work: Collection[str],
) -> dict[str, str]:
    """A student id for each row, by `RosterRow.key`. `known` has those that were matched before."""
    rows = list(rows)
    spellings: dict[str, list[str]] = {}
    for each in enrolled:
        spellings.setdefault(each.casefold(), []).append(each)
    by_detail = {
        (field, value.casefold()): student
        for student, person in enrolled.items()
        for field in ("lms_user_id", "email")
        if (value := getattr(person, field))
    }
    found, taken = dict(known), set(known.values())

    def spelled(login: str) -> str:
        alike = spellings.get(login.casefold(), [login])
        return login if login in alike else alike[0]

    def claim(row: RosterRow, student: str | None) -> None:
        if student and row.key not in found and student not in taken:
            taken.add(student)
            found[row.key] = student
            spellings.setdefault(student.casefold(), [student])

    for row in rows:
        claim(row, by_detail.get(("lms_user_id", row.user_id)))
        # A plain list gives the course's own ids, so it can correct an email.
        if system is None and row.logins and row.logins[0] == row.key and row.key in enrolled:
            claim(row, row.key)
        claim(row, by_detail.get(("email", row.email.casefold())))
    for row in rows:
        for login in (*row.logins, row.user_id):
            if (student := spelled(login)) in enrolled and not _someone_else(
                row, enrolled[student]
            ):
                claim(row, student)
    for row in rows:
        for new in new_ids(row, system):
            if row.key in found:
                break
            # A made-up id that exists was made up for this person, in another assignment.
            student = spelled(new)
            if student not in enrolled or not _someone_else(row, enrolled[student]):
                claim(row, student)
    # One person can be enrolled under two spellings, and have handed in under the other one.
    for row in rows:
        alike = spellings.get(found[row.key].casefold(), ())
        twins = [each for each in alike if each in with_work and each not in taken]
        only = twins[0] if len(twins) == 1 and found[row.key] not in with_work else None
        if only and not _someone_else(row, enrolled[only]):
            taken.add(only)
            found[row.key] = only
    return found


def details_of(person: RosterRow) -> dict[str, str]:
    details = {"first_name": person.first_name, "last_name": person.last_name}
    details |= {"email": person.email, "lms_user_id": person.user_id}
    return {key: value for key, value in details.items() if value}


def _differ(one: str | None, other: str) -> bool:
    return bool(one and other) and (one or "").casefold() != other.casefold()


def _someone_else(person: RosterRow, known: people.Person) -> bool:
    # Other tools keep other things in `lms_user_id`, such as a hash from LTI.
    user_id = known.lms_user_id
    other_user = user_id.isdigit() and _differ(user_id, person.user_id)
    return other_user or _differ(known.email, person.email)


def new_ids(person: RosterRow, system: str | None) -> Iterator[str]:
    for login in person.logins:
        # nbgrader puts ids in globs and URLs, and its exchange splits names at "+".
        if re.fullmatch(r"\w[\w.@-]{0,55}", login):
            yield login
    if system is None and person.logins and not re.search(r"[/+]|^[.]", person.logins[0]):
        yield person.logins[0]  # the instructor's own choice
    key = re.sub(r"[^\w.@-]", "-", person.key[:40])
    made_up = f"{(system or 'student').lower()}-{key}"
    yield made_up
    yield from (f"{made_up}-{number}" for number in range(2, 100_000))
