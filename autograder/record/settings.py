"""Change an assignment's rules, its deadline and extensions, and whether it is open."""

import math
from collections.abc import Mapping
from datetime import datetime, timedelta

from msgspec import structs
from sqlalchemy import delete, insert, select

from autograder import times
from autograder.db import tables as t
from autograder.grades import Deadline, Extension, Policy, Rules
from autograder.model import UserError
from autograder.record.record import Record

MAX_EXTENSION = timedelta(days=3650)
# Each rule's title, and for a choice the words for each value.
RULES: dict[str, tuple[str, Mapping[str, str]]] = {
    "attempts_a_day": ("Attempts in 24 hours", {}),
    "counts": (
        "Which attempt counts",
        {"latest": "The latest", "best": "The best, after late penalties"},
    ),
    "feedback": (
        "Feedback and scores",
        {"immediate": "Shown at once", "held": "Held until I release them"},
    ),
    "late": ("Late uploads", {"accepted": "Accepted", "refused": "Refused"}),
    "teams": ("Teams", {"shared": "Hand in together", "individual": "Each student hands in alone"}),
    "marking": ("Marking", {"anonymous": "Anonymous", "named": "With students’ names"}),
    "request_days": ("Days to ask for a regrade", {}),
    "checks_an_hour": ("Practice checks in an hour", {}),
}


def describe_rule(rules: Rules, field: str) -> str:
    value = getattr(rules, field)
    return RULES[field][1].get(value, str(value))


def set_rules(record: Record, name: str, rules: Rules, author: str) -> None:
    with record.writing():
        before = record.policy(name).rules
        record.set(name, **structs.asdict(rules))
        if before.held and not rules.held:
            record.set(name, feedback_released=times.now())
        for field, (title, _) in RULES.items():
            if (old := describe_rule(before, field)) != (new := describe_rule(rules, field)):
                record.log(author, f"“{title}” was changed from “{old}” to “{new}”.", name)
        if (before.counts, before.held, before.teams) != (rules.counts, rules.held, rules.teams):
            record.touch(name)


def typed_deadline(policy: Policy, text: str) -> Deadline:
    """The policy's deadline with the due date that a person typed, or with none."""
    return structs.replace(
        policy.deadline,
        due=times.read_time(text, policy.zone) if text else None,
        zone=times.zone_in(text, policy.zone) or policy.deadline.zone,
    )


def describe_deadline(deadline: Deadline, zone: str | None) -> str:
    if deadline.due is None:
        return "There is no deadline."
    due = times.show_time(deadline.due, deadline.zone or zone)
    if deadline.percent is None:
        return f"Work is due {due}, with the course’s own late penalty, if any."
    return f"Work is due {due}, and loses {deadline.percent:g}% for each day begun after that."


def set_deadline(record: Record, name: str, deadline: Deadline, author: str) -> None:
    if deadline.percent is not None and not (
        math.isfinite(deadline.percent) and 0 <= deadline.percent <= 100
    ):
        raise UserError("Give the penalty as a percentage from 0 to 100.")
    with record.writing():
        if record.policy(name).deadline != deadline:
            record.set(name, **structs.asdict(deadline))
            record.log(author, describe_deadline(deadline, record.course.timezone), name)
            record.touch(name)


def extensions(record: Record, name: str) -> dict[str, Extension]:
    with record.reading() as db:
        rows = db.execute(select(t.extension).filter_by(assignment=name).order_by("person"))
        return {row.person: Extension(until=row.until, seconds=row.seconds) for row in rows}


def extend(
    record: Record, name: str, student: str, extension: Extension | None, author: str
) -> datetime:
    """Replace a student's extension with one that a person asks for, and return her due date."""
    with record.writing():
        policy = record.policy(name)
        if (due := policy.deadline.due) is None:
            raise UserError(f"{name} has no due date to extend. Set its deadline first.")
        end = (extension.until or extension.after(due)) if extension else due
        if not timedelta() <= end - due <= MAX_EXTENSION:
            raise UserError(
                f"An extension must end after the due date, {times.show_time(due, policy.zone)}, "
                "and within ten years of it."
            )
        set_extension(record, name, student, extension, author)
    return end


def describe_extension(extension: Extension | None, zone: str | None) -> str:
    if extension is None:
        return "There is no extension."
    if extension.until:
        return f"The extension runs until {times.show_time(extension.until, zone)}."
    days = round((extension.seconds or 0) / 86400, 2)
    return f"The extension runs for {days:g} {'day' if days == 1 else 'days'} after the deadline."


def set_extension(
    record: Record, name: str, student: str, extension: Extension | None, author: str
) -> None:
    key = {"assignment": name, "person": student}
    with record.writing() as db:
        record.log(author, describe_extension(extension, record.policy(name).zone), name, student)
        db.execute(delete(t.extension).filter_by(**key))
        if extension:
            db.execute(insert(t.extension), key | structs.asdict(extension))
        record.touch(name, [student])


def is_open(policy: Policy) -> bool:
    return policy.opens is not None and policy.opens <= times.now()


def set_opening(record: Record, name: str, opens: datetime | None, author: str) -> None:
    """Open the assignment from this time on, or with None close it."""
    with record.writing():
        record.set(name, opens=opens)
        when = opens and times.show_time(opens.replace(microsecond=0), record.policy(name).zone)
        text = f"The assignment is open from {when}." if when else "The assignment is closed."
        record.log(author, text, name)
