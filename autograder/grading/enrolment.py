"""Which of the course's students each person in a roster is, and what was imported for them."""

import re
from collections.abc import Iterator
from datetime import datetime

import msgspec
from msgspec import Struct

from autograder.course import Course
from autograder.course.gradebook import MAX_NAME
from autograder.lms import Person, Roster


class Imported(Struct, kw_only=True, omit_defaults=True):
    student: str
    digests: list[str] = []  # of every version so far, the one in `submitted/` last
    serial: int = 0
    late: bool = False  # as the LMS flags it
    extended: bool = False  # in the LMS
    local_time: str = ""  # as the LMS shows it
    time: datetime | None = None  # what we made of that
    zone_assumed: bool = False
    prefixes: dict[str, str] = {}


class Imports(Struct, kw_only=True):
    """One assignment's, by the LMS and the person's key in it."""

    version: int = 1
    zone: str | None = None  # of the LMS's times, if the instructor gave it
    people: dict[str, Imported] = {}

    @classmethod
    def load(cls, course: Course, name: str) -> "Imports":
        return course.state.load(f"imports/{name}.json", cls) or cls()

    def save(self, course: Course, name: str) -> None:
        course.state.write(f"imports/{name}.json", msgspec.json.encode(self), durable=True)

    def identify(self, course: Course, name: str, roster: Roster) -> dict[str, Imported]:
        """A record for everyone, by `Person.key`. No two people get the same student id."""
        enrolled = {student: dict[str, str | None]() for student in course.students(name)}
        enrolled |= course.gradebook.students()
        spelled = {student.casefold(): student for student in enrolled}
        known = {
            (field, value.casefold()): student
            for student, details in enrolled.items()
            for field in ("lms_user_id", "email")
            if (value := details.get(field))
        }
        records = ((key, self.people.get(f"{roster.system}/{key}")) for key in roster.people)
        found = {key: record for key, record in records if record}
        taken = {record.student.casefold() for record in found.values()}

        def claim(person: Person, student: str | None) -> None:
            if student and person.key not in found and student.casefold() not in taken:
                taken.add(student.casefold())
                found[person.key] = Imported(student=student)
                self.people[f"{roster.system}/{person.key}"] = found[person.key]

        for person in roster.people.values():
            claim(person, known.get(("lms_user_id", person.user_id)))
            claim(person, known.get(("email", person.email.casefold())))
        for person in roster.people.values():
            for login in (*person.logins, person.user_id):
                student = spelled.get(login.casefold())
                if student and not _someone_else(person, enrolled[student]):
                    claim(person, student)
        for person in roster.people.values():
            for student in _new_ids(person, roster.system):
                if person.key in found:
                    break
                holder = spelled.get(student.casefold())
                # A made-up id that exists was made up for this person, in another assignment.
                if holder is None or not _someone_else(person, enrolled[holder]):
                    claim(person, holder or student)
        return {key: found[key] for key in roster.people}


def details_of(person: Person) -> dict[str, str]:
    details = {"first_name": person.first_name, "last_name": person.last_name}
    details |= {"email": person.email, "lms_user_id": person.user_id}
    return {key: value.replace("\0", "")[:MAX_NAME] for key, value in details.items() if value}


def _differ(one: str | None, other: str) -> bool:
    return bool(one and other) and (one or "").casefold() != other.casefold()


def _someone_else(person: Person, details: dict[str, str | None]) -> bool:
    # Other tools keep other things in `lms_user_id`, such as a hash from LTI.
    user_id = details.get("lms_user_id") or ""
    other_user = user_id.isdigit() and _differ(user_id, person.user_id)
    return other_user or _differ(details.get("email"), person.email)


def _new_ids(person: Person, system: str) -> Iterator[str]:
    for login in person.logins:
        # nbgrader puts ids in globs and URLs, and its exchange splits names at "+".
        if re.fullmatch(r"\w[\w.@-]{0,55}", login):
            yield login
    made_up = f"{system.lower()}-{person.key[:40]}"
    yield made_up
    yield from (f"{made_up}-{number}" for number in range(2, 100_000))
