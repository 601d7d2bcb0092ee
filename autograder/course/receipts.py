"""The two files that nbgrader's exchange puts beside a submission: its time and its secret."""

import os
import re
import stat
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from dateutil import parser, tz
from msgspec import Struct
from nbgrader.utils import parse_utc

TIMESTAMP = "timestamp.txt"
SECRET = "submission_secret.txt"
MAX_BYTES = 1024
_USUAL = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d{6})? UTC", re.ASCII)


class Receipt(Struct, frozen=True, kw_only=True):
    """Times are UTC, without a zone, as in the gradebook."""

    text: str = ""  # the timestamp as written, if it is readable
    unreadable: bool = False
    submitted_at: datetime | None = None
    # nbgrader misreads zones such as +0100 and CEST, but formgrader wants its own reading stored.
    nbgrader_time: datetime | None = None
    secret: str = ""


def read_receipt(folder: Path, timezone: str) -> Receipt:
    secret = _read(folder / SECRET) or ""
    if (text := _read(folder / TIMESTAMP)) is None:
        return Receipt(secret=secret)
    try:
        if _USUAL.fullmatch(text):  # dateutil would take longer than reading the submission
            time = datetime.fromisoformat(text.removesuffix(" UTC"))
            return Receipt(text=text, submitted_at=time, nbgrader_time=time, secret=secret)
        submitted_at = parse_time(text, timezone)
    except (ValueError, OverflowError):
        return Receipt(unreadable=True, secret=secret)
    try:
        nbgrader_time = parse_utc(text.strip())
    except (ValueError, OverflowError):
        text, nbgrader_time = f"{submitted_at} UTC", submitted_at
    return Receipt(text=text, submitted_at=submitted_at, nbgrader_time=nbgrader_time, secret=secret)


def parse_time(text: str, timezone: str = "UTC") -> datetime:
    """A full date and time, in UTC unless it names a zone. Raises ValueError rather than guess.

    `timezone` is the exchange's, which gives meaning to an abbreviation such as CEST.
    """
    text = text.strip()
    named = re.fullmatch(r"(.*\S)\s+([A-Za-z][A-Za-z_/-]{2,})", text)
    written = named[1] if named else text
    # A part that is missing, or a day that could be the month, makes the two readings differ.
    read = partial(parser.parse, written, tzinfos=_offset)
    moment = read(default=datetime(2000, 1, 1, 0))
    dayfirst = not re.match(r"\d{4}", written)
    if moment != read(default=datetime(2004, 3, 3, 3), dayfirst=dayfirst):
        raise ValueError(f"{text!r} is not one certain date and time")
    if named and moment.tzinfo is None:
        local = (moment.replace(tzinfo=tz.gettz(timezone), fold=fold) for fold in (0, 1))
        zoned = moment.replace(tzinfo=tz.gettz(named[2]))
        moment = next((each for each in local if each.tzname() == named[2]), zoned)
        if moment.tzinfo is None:
            raise ValueError(f"{named[2]} is not a known time zone")
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def _offset(name: str | None, seconds: int | None) -> int | None:
    if name and seconds is None:
        raise ValueError(f"{name} is not a known time zone")
    return seconds


def _read(path: Path) -> str | None:
    """None if there is no such file, and nothing if it is a link or cannot be read."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except FileNotFoundError:
        return None
    except OSError:
        return ""
    try:
        regular = stat.S_ISREG(os.fstat(descriptor).st_mode)
        return os.read(descriptor, MAX_BYTES).decode("utf-8-sig", "replace") if regular else ""
    finally:
        os.close(descriptor)
