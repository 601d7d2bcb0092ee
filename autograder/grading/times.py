"""When work from an LMS was handed in. Moodle's times come without a zone.

Until the zone is known they are read as UTC, and nothing goes on once that could change a penalty.
"""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta

from autograder.course import Course, deadlines
from autograder.course.receipts import read_receipt
from autograder.grading.enrolment import Imported
from autograder.grading.placing import set_time
from autograder.model import UserError

_EXTREMES = (timedelta(hours=-14), timedelta(hours=12))  # from any zone's clock to UTC


def lms_time(text: str, zone: str | None) -> datetime | None:
    with suppress(UserError):
        return deadlines.read_time(text, zone or "UTC", earliest=True) if text else None
    return None


def lacks_time(record: Imported, time: datetime | None) -> bool:
    """Whether the work is late, or may be, with no time to measure that by."""
    return time is None and bool(record.late or record.local_time)


def is_corrected(course: Course, name: str, record: Imported) -> bool:
    """Whether a person has given another time than the LMS's."""
    folder = course.folder("submitted", name, record.student)
    return read_receipt(folder, course.timezone).submitted_at not in (None, record.time)


def retime(course: Course, name: str, record: Imported, zone: str | None) -> None:
    """Read the LMS's time in this zone, unless a person has since corrected it."""
    time = lms_time(record.local_time, zone)
    present = course.folder("submitted", name, record.student).is_dir()
    if time and present and not is_corrected(course, name, record):
        if time != record.time:
            set_time(course, name, record.student, time)
        record.time, record.zone_assumed = time, zone is None


def require_zone(course: Course, name: str, times: Mapping[str, str]) -> None:
    """Refuse if a penalty depends on the zone of these times, which are by student."""
    rule, due = course.late_rule(name), course.gradebook.due_date(name)
    if not (rule and due):
        return
    extensions = deadlines.extensions(course, name)
    for student, text in times.items():
        if time := lms_time(text, None):
            late = time - due - extensions.get(student, timedelta())
            seconds = ((late + shift).total_seconds() for shift in _EXTREMES)
            if len({(each > 0 and rule(student, 100.0, each)) or 0 for each in seconds}) > 1:
                raise UserError(
                    f"Moodle does not give the time zone of {text}, and {student}'s late penalty "
                    f"for {name} depends on it. Import with the zone of your Moodle profile, as "
                    "in `--timezone Europe/Madrid`."
                )
