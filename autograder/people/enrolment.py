"""The course's people and their teams."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, Literal

from msgspec import Struct
from sqlalchemy import delete, insert, select, update

from autograder.course.gradebook import DETAILS, MAX_NAME
from autograder.db import tables as t
from autograder.grades import Rules
from autograder.model import UserError
from autograder.record import Record

Role = Literal["student", "marker", "instructor"]
ROLES: tuple[Role, ...] = ("student", "marker", "instructor")


class Person(Struct, frozen=True, gc=False):
    id: str
    role: Role = "student"
    first_name: str = ""
    last_name: str = ""
    email: str = ""
    lms_user_id: str = ""
    team_name: str = ""
    removed: bool = False

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.last_name}".strip()

    @property
    def shown(self) -> str:
        return self.name or self.id

    @property
    def is_student(self) -> bool:
        return self.role == "student" and not self.removed


_PEOPLE = select(*(t.person.c[field] for field in Person.__struct_fields__))


def check_id(person: str) -> None:
    """An id names a folder and a row of the gradebook."""
    fits = 0 < len(person) <= MAX_NAME and person.isprintable() and len(person.encode()) < 240
    if not fits or "/" in person or person.startswith("."):
        raise UserError(
            f"{person[:150]!a} cannot be a student id. Use 1 to {MAX_NAME} printable characters, "
            "with no slash and no dot at the start."
        )


def everyone(record: Record, only: Collection[str] | None = None) -> dict[str, Person]:
    """People by id, in order of id. Those who have been removed are included."""
    query = _PEOPLE if only is None else _PEOPLE.where(t.person.c.id.in_(list(only)))
    with record.reading() as db:
        return {row[0]: Person(*row) for row in sorted(map(tuple, db.execute(query).all()))}


def find(record: Record, person: str) -> Person | None:
    return everyone(record, [person]).get(person) if person.isprintable() else None


def match_id(typed: str, known: Collection[str]) -> str:
    """The known id that this one means: itself, or the only one that differs by letter case."""
    if typed in known:
        return typed
    folded = typed.casefold()
    alike = [each for each in known if each.casefold() == folded]
    return alike[0] if len(alike) == 1 else typed


def enrol(record: Record, people: Mapping[str, Mapping[str, Any]], author: str) -> list[str]:
    """Add these people or give them these fields, by id. Returns those who were not enrolled."""
    for person in people:
        check_id(person)
    with record.writing() as db:
        known = everyone(record, people if len(people) < 100 else None)
        new, returned = [], []
        for person, given in people.items():
            fields = {key: _tidy(value) if key in _TEXT else value for key, value in given.items()}
            if (before := known.get(person)) is None:
                new.append({key: getattr(Person(person), key) for key in _FIELDS} | fields)
                continue
            if before.removed:  # she comes back as a student, unless a role is given again
                fields = {"role": "student"} | fields | {"removed": False}
            if changes := {k: value for k, value in fields.items() if getattr(before, k) != value}:
                _change(record, before, changes, author)
            returned += [person] * before.removed
        if new:
            db.execute(insert(t.person), new)
        for row in new:
            if row["role"] != "student" or len(new) == 1:
                record.log(author, f"The {row['role']} was enrolled.", person=row["id"])
        if len(new) > 1:
            record.log(author, f"{len(new):,} people were enrolled.")
    return [*(row["id"] for row in new), *returned]


def remove(record: Record, person: Person, author: str) -> None:
    """End their access and leave their grades out. Their work and marks are kept."""
    with record.writing():
        _change(record, person, {"removed": True}, author)
        end_access(record, person.id)


def end_access(record: Record, person: str) -> bool:
    """End their links and sessions, and undo accounts that they joined. False if they had none."""
    with record.writing() as db:
        links = select(t.link.c.id).filter_by(person=person)
        identities = select(t.identity.c.id).filter_by(person=person)
        theirs = t.session.c.link.in_(links) | t.session.c.identity.in_(identities)
        ended = db.execute(delete(t.session).where(theirs)).rowcount
        claimed = update(t.identity).filter_by(person=person, claimed=True, undone=False)
        ended += db.execute(claimed.values(undone=True)).rowcount
        return bool(ended + db.execute(delete(t.link).filter_by(person=person)).rowcount)


def team_mates(record: Record, person: Person) -> list[str]:
    """Everyone who hands in with this person, and the person too."""
    query = select(t.person.c.id).filter_by(
        team_name=person.team_name, role="student", removed=False
    )
    with record.reading() as db:
        return sorted({person.id, *(db.scalars(query) if person.team_name else ())})


def hands_in_with(record: Record, rules: Rules, student: str) -> list[str]:
    """Whose work a new submission is: the student's team's, or by these rules hers alone."""
    person = find(record, student) if rules.teams == "shared" else None
    return team_mates(record, person) if person else [student]


def team_id(record: Record, members: Iterable[str]) -> int:
    """The id of the team of exactly these people, which is made when it is first needed."""
    people = sorted(set(members))
    key = "/".join(people)  # no id has a slash
    with record.writing() as db:
        if (team := db.scalar(select(t.team.c.id).filter_by(members=key))) is None:
            team = db.scalar(insert(t.team).values(members=key).returning(t.team.c.id))
            db.execute(insert(t.team_member), [{"team": team, "person": each} for each in people])
        return int(team)


_FIELDS = Person.__struct_fields__
_TEXT = (*DETAILS, "team_name")


def _tidy(text: str) -> str:
    return " ".join(text.replace("\0", "").split())[:MAX_NAME]


def _change(record: Record, before: Person, changes: dict[str, Any], author: str) -> None:
    with record.writing() as db:
        db.execute(update(t.person).filter_by(id=before.id).values(changes))
        said = []
        if "removed" in changes:
            said.append(
                "They were removed from the course."
                if changes["removed"]
                else "They were enrolled again."
            )
        if role := changes.get("role"):
            db.execute(update(t.link).filter_by(person=before.id).values(role=role))
            said.append(f"Their role was changed from {before.role} to {role}.")
        if "team_name" in changes:
            team = changes["team_name"]
            said.append(f"They joined the team {team}." if team else "They left their team.")
        if said:
            record.log(author, " ".join(said), person=before.id)
        if changes.keys() & {"removed", "first_name", "last_name"}:  # reports show the name
            for name in db.scalars(select(t.view.c.assignment).filter_by(person=before.id)).all():
                record.touch(name, [before.id])
