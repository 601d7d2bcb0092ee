"""Due dates and extensions, kept in nbgrader's gradebook. Times are UTC, without a zone.

Stored results show a change at once. Follow it with `grading.lateness.follow` for the pages.
"""

import re
from datetime import UTC, datetime, timedelta

from dateutil import parser, tz
from msgspec import structs
from sqlalchemy import select

from autograder.course import tables as t
from autograder.course.cells import put
from autograder.course.course import Course
from autograder.course.gradebook import check_student_id
from autograder.course.late import DAY, read_policy, write_policy
from autograder.course.receipts import parse_time
from autograder.model import UserError

EXAMPLE = "2030-03-02 23:59 Europe/Madrid"
MAX_EXTENSION = timedelta(days=3650)
_FIXED = re.compile(r"UTC([+-][01]\d:[0-5]\d)?")


def timezone(course: Course, name: str) -> str | None:
    """The zone of the assignment's deadline, or the exchange's if the course sets one."""
    configured = course.config.Exchange.get("timezone")
    return read_policy(course.state, name).timezone or configured or None


def check_timezone(zone: str) -> str:
    # Abbreviations are refused: CET stands still in summer, and IST or CST is several places.
    named = _FIXED.fullmatch(zone.upper()) or (
        zone[:1].isalpha() and "/" in zone and ".." not in zone
    )
    if not named or tz.gettz(zone) is None:
        raise UserError(f"{zone!r} is not a time zone. Use a name such as Europe/Madrid, or UTC.")
    return zone


def split_zone(text: str) -> tuple[str, str | None]:
    """The date and time, and the zone's name if they end in one."""
    rest, _, last = text.strip().rpartition(" ")
    if last[:1].isalpha() and last.upper() not in ("AM", "PM") and rest:
        return rest, check_timezone(last.upper() if last.upper() == "UTC" else last)
    return text.strip(), None


def zone_of(text: str, known: str | None) -> str | None:
    """The zone that a deadline sets. A bare offset will do, unless a place is already known."""
    written, named = split_zone(text)
    if named or not written or "/" in (known or ""):
        return named
    offset = parser.parse(written).strftime("%z")
    return f"UTC{offset[:3]}:{offset[3:5]}".removesuffix("+00:00") if offset else None


def read_time(text: str, zone: str | None, *, earliest: bool = False) -> datetime:
    """A time that a person typed. `zone` applies unless it has its own zone or offset.

    An hour that the clocks repeat is refused, or with `earliest` taken the first time round.
    """
    written, named = split_zone(text)
    try:
        moment = parse_time(written)
        # An offset in the text wins over any zone, which is how we know that there is one.
        if moment == parse_time(f"{written} Asia/Tokyo"):
            return moment
        if not (zone := named or zone):
            raise UserError(f"{text!r} has no time zone. Write it like {EXAMPLE!r}.")
        local = moment.replace(tzinfo=tz.gettz(zone))
        if not tz.datetime_exists(local) or (tz.datetime_ambiguous(local) and not earliest):
            raise UserError(f"The clocks change at {written} in {zone}. Give an offset: +01:00.")
        return local.astimezone(UTC).replace(tzinfo=None)
    except (ValueError, OverflowError):
        raise UserError(
            f"{text!r} is not one certain date and time. Write it like {EXAMPLE!r}."
        ) from None


def show_time(moment: datetime, zone: str | None) -> str:
    local = moment.replace(tzinfo=UTC).astimezone(tz.gettz(zone or "UTC"))
    return f"{local:%Y-%m-%d %H:%M:%S}".removesuffix(":00") + f" {zone or 'UTC'}"


def set_deadline(course: Course, name: str, text: str, percent: float | None = None) -> None:
    """Set the due date as a person typed it, or none, and the penalty if one is given."""
    known = timezone(course, name)
    due = read_time(text, known) if text else None
    if percent is not None:
        set_penalty(course, name, percent)
    set_due_date(course, name, due, zone_of(text, known))


def set_due_date(course: Course, name: str, due: datetime | None, zone: str | None = None) -> None:
    """Extensions keep their length, as in nbgrader. `zone` is remembered for other times."""
    course.assignment(name)  # gives it a row
    with course.gradebook.transaction() as db:
        put(db, t.assignment, {"name": name}, {"duedate": due})
        if zone:
            policy = read_policy(course.state, name)
            write_policy(course.state, name, structs.replace(policy, timezone=zone))


def set_penalty(course: Course, name: str, percent: float | None) -> None:
    """Take this percentage of the score for each day begun. None leaves it to the plug-in."""
    course.require(name)
    if percent is not None and not 0 <= percent <= 100:
        raise UserError("The penalty is a percentage from 0 to 100.")
    with course.state.lock("gradebook"):
        policy = read_policy(course.state, name)
        write_policy(course.state, name, structs.replace(policy, percent=percent))


def penalises(course: Course, name: str, student: str) -> bool:
    """Whether being late can cost this student anything."""
    rule = course.late_rule(name)
    return bool(rule and course.gradebook.due_date(name) and rule(student, 100.0, 365.0 * DAY))


def extensions(course: Course, name: str) -> dict[str, timedelta]:
    query = select(t.submission.c.student_id, t.submission.c.extension).join(t.assignment)
    with course.gradebook.transaction(writes=False) as db:
        rows = db.execute(query.where(t.assignment.c.name == name)).all()
    return {row.student_id: row.extension for row in rows if row.extension}


def due_date(course: Course, name: str, student: str) -> datetime | None:
    """With this student's extension, whether or not they have submitted."""
    due = course.gradebook.due_date(name)
    return due and due + extensions(course, name).get(student, timedelta())


def extend(course: Course, name: str, student: str, until: datetime | timedelta) -> datetime:
    """Replace a student's extension, and return their due date. Enrols them if need be."""
    check_student_id(student)
    course.assignment(name)  # the student's rows follow its cells
    if (due := course.gradebook.due_date(name)) is None:
        raise UserError(f"{name} has no due date to extend. Set one with `autograder deadline`.")
    extension = until - due if isinstance(until, datetime) else until
    if not timedelta() <= extension <= MAX_EXTENSION:
        shown = show_time(due, timezone(course, name))
        raise UserError(f"An extension must end after the due date, {shown}, and within ten years.")
    with course.gradebook.transaction() as db:
        row = course.gradebook.open_entry(db, name, student).submission
        put(db, t.submission, {"id": row.id}, {"extension": extension or None})
    return due + extension
