"""Read and show times and time zones. Every datetime that goes in or out is UTC, without a zone."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from autograder.model import UserError

EXAMPLE = "2030-03-02 23:59 Europe/Madrid"
MAX_LENGTH = 200

_USUAL = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d{6})? UTC", re.ASCII)
_CLOCK = re.compile(
    r"(?:(?<=\d)T|(?<!\d))(?P<hour>\d\d?)"
    r"(?:(?:[:h]|(?<=T\d\d))(?P<minute>\d\d)(?:(?::|(?<=T\d{4}))(?P<second>\d\d(?:[.,]\d+)?))?"
    r"(?![\d:])|(?= ?[ap]\.?m\b))(?: ?(?P<half>[ap])\.?m\b\.?)?",
    re.IGNORECASE,
)
_OFFSET = re.compile(
    r"(?:(?P<base>UTC|GMT|UT)\s*)?(?P<sign>[+-])(?(base)\s*)"
    r"(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?(?![\d:.])",
    re.IGNORECASE,
)
_WORD = re.compile(r"(?<!\w)[A-Za-z][\w/]*(?:(?<=/GMT)[+-]\d+|(?:-[A-Za-z_]+)*)")
_UTC_NAMES = {"utc", "gmt", "ut", "z", "zulu", "etc/utc", "etc/gmt"}
# Abbreviations with one meaning in common use, by a place that has them. The tz database cannot
# say which those are. CST, IST, BST and the like mean something only in a zone that uses them.
_PLACES = {
    abbreviation: place
    for place, abbreviations in {
        "Europe/Lisbon": "WET WEST",
        "Europe/Berlin": "CET CEST",
        "Europe/Athens": "EET EEST",
        "Europe/Moscow": "MSK",
        "Africa/Lagos": "WAT",
        "Africa/Maputo": "CAT",
        "Africa/Nairobi": "EAT",
        "Africa/Johannesburg": "SAST",
        "America/St_Johns": "NST NDT",
        "America/New_York": "EST EDT ET",
        "America/Chicago": "CDT CT",
        "America/Denver": "MST MDT MT",
        "America/Los_Angeles": "PST PDT PT",
        "America/Anchorage": "AKST AKDT",
        "Pacific/Honolulu": "HST",
        "Asia/Karachi": "PKT",
        "Asia/Jakarta": "WIB",
        "Asia/Singapore": "SGT",
        "Asia/Hong_Kong": "HKT",
        "Asia/Seoul": "KST",
        "Asia/Tokyo": "JST",
        "Australia/Perth": "AWST",
        "Australia/Adelaide": "ACST ACDT",
        "Australia/Sydney": "AEST AEDT",
        "Pacific/Auckland": "NZST NZDT",
    }.items()
    for abbreviation in abbreviations.split()
}


class _Written(NamedTuple):
    clock: datetime  # what a clock on the wall shows
    name: str  # of a zone, or its abbreviation; may be empty
    offset: timedelta | None


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def read_zone(text: str) -> str:
    """The name under which to store a zone that a person typed."""
    name = _tidy(text)
    if name.lower() in _UTC_NAMES:
        return "UTC"
    if name.lower() == "aoe":
        return "UTC-12:00"
    if offset := _OFFSET.fullmatch(name):
        return _offset_name(_read_offset(offset))
    if re.fullmatch(r"etc/gmt[+-]0*[1-9]\d*", name, re.IGNORECASE):
        raise UserError(
            f"The sign in {name} means the opposite of what it seems to. "
            "Use a name such as Europe/Madrid, or an offset such as UTC+02:00."
        )
    if place := _PLACES.get(name.upper()):
        # As a zone for the whole year, CET may or may not be meant to follow summer time.
        if name.upper() in _seasons(ZoneInfo(place), now()) and _has_summer_time(place):
            raise UserError(
                f"{name} is not a time zone for the whole year. Use a name such as {place}."
            )
        return place
    if known := _zone_names().get(name.lower().replace(" ", "_")):
        return known
    raise UserError(f"{text[:80]!r} is not a time zone. Use a name such as Europe/Madrid, or UTC.")


def zone_info(zone: str | None) -> tzinfo:
    """Accepts what `read_zone` does and, as nbgrader's exchange does, any tz database name."""
    if not zone or zone == "UTC":
        return UTC
    name = _zone_names().get(zone.lower()) or read_zone(zone)
    if offset := _OFFSET.fullmatch(name):
        return timezone(_read_offset(offset))
    return ZoneInfo(name)


def read_time(text: str, zone: str | None, *, earliest: bool = False) -> datetime:
    """A time that a person typed. `zone` applies unless it has its own zone or offset.

    An hour that the clocks repeat is refused, or with `earliest` taken the first time round.
    """
    written = _read(text)
    if written.offset is None and not (written.name or zone):
        raise UserError(f"{text!r} has no time zone. Write it like {EXAMPLE!r}.")
    return _moment(written, zone, earliest=earliest, typed=True)


def zone_in(text: str, known: str | None) -> str | None:
    """The zone that a typed deadline names, or None to keep the `known` one.

    A bare offset counts as a zone only while no place, such as Europe/Madrid, is known.
    """
    if not text.strip():
        return None
    written = _read(text)
    if written.name and not _is_abbreviation(written.name):
        return read_zone(written.name)
    if len(written.name) == 2:  # ET or PT, which is a place all year
        return _PLACES.get(written.name.upper())
    if known and known.lower() not in _UTC_NAMES and isinstance(zone_info(known), ZoneInfo):
        return None
    if written.offset is None and not written.name:
        return None
    return _offset_name(written.clock - _moment(written, known, earliest=True, typed=True))


def read_timestamp(text: str, zone: str | None) -> datetime:
    """A `timestamp.txt`, in UTC unless it names a zone.

    `zone` is the exchange's, which gives meaning to an abbreviation such as CST.
    """
    if _USUAL.fullmatch(text := text.strip()):
        with suppress(ValueError):
            return datetime.fromisoformat(text.removesuffix(" UTC"))
    written = _read(text)
    return _moment(written, zone if written.name else None, earliest=True, typed=False)


def local_time(moment: datetime, zone: str | None) -> datetime:
    """The moment as a clock in that zone shows it. Unlike all other times here, it has a zone."""
    return moment.replace(tzinfo=UTC).astimezone(zone_info(zone))


def show_time(moment: datetime, zone: str | None) -> str:
    local = local_time(moment, zone)
    return f"{local:%Y-%m-%d %H:%M:%S}".removesuffix(":00") + f" {zone or 'UTC'}"


def to_gradebook(moment: datetime, zone: str | None) -> datetime:
    """What nbgrader would store for a hand-in at this moment. `zone` is `c.Exchange.timezone`.

    The exchange stamps a hand-in with the zone's abbreviation, and nbgrader's `parse_utc` reads it:

    - as it should, if dateutil knows a zone of that name: UTC, GMT, CET, EET, WET, EST, MST, HST,
      and the abbreviations of the machine's own zone. The gradebook then holds UTC.
    - not at all otherwise: PST, PDT, CST, EDT, CEST, BST, IST, JST. It then holds the local time.
    - as that many seconds, if it is a number such as -03. It then holds nearly the local time.

    So in New York or Madrid the gradebook is on UTC in winter and on local time in summer.
    """
    from dateutil import tz

    local = local_time(moment, zone)
    name = local.tzname() or "UTC"
    clock = local.replace(tzinfo=None, fold=0)
    if re.fullmatch(r"[+-]\d+", name):
        return clock - timedelta(seconds=int(name))
    return clock - (clock.replace(tzinfo=tz.gettz(name)).utcoffset() or timedelta())


def from_gradebook(stored: datetime, zone: str | None) -> datetime:
    """The moment from which stock nbgrader calls work late, if `stored` is the due date.

    That undoes `to_gradebook`, and is what a person meant who gave the date as the exchange writes
    one (`--duedate "2030-03-02 23:59:00 PST"`). Where the gradebook is on local time, it is also
    what they meant by a date with no zone, or by leaving formgrader's zone field at +0000.

    A date given with `America/Los_Angeles` or `UTC`, or with -0800 in formgrader's field, is stored
    as true UTC. The gradebook keeps no zone, so this cannot be told apart. Where it is on local
    time, we take such a date for local time too, as stock nbgrader does.

    Within hours of a change of the clocks, two moments or none may be stored alike. UTC is taken
    if it fits or if nothing does, and otherwise the later moment.
    """
    days = (stored + timedelta(days=each) for each in (0, -2, 2))
    shifts = {to_gradebook(day, zone) - day for day in days}
    fits = [stored - each for each in shifts if to_gradebook(stored - each, zone) == stored]
    return stored if stored in fits else max(fits, default=stored)


def _read(text: str) -> _Written:
    """Split a text into its date and time, its zone's name and its offset.

    dateutil gets only the date. It would flip the sign of UTC+2, and would read an abbreviation
    by this machine's own zone.
    """
    tidy = re.sub(r"^(\d{8})[ _-]?(?=\d{6}(?!\d))", r"\1T", _tidy(text))
    try:
        if len(tidy) > MAX_LENGTH or not (clock := _CLOCK.search(tidy)):
            raise ValueError("no time of day")
        rest, name, offset = _split_zone(tidy[clock.end() :])
        day = _read_day(f"{tidy[: clock.start()]} {rest}")
        return _Written(day + _time_of_day(clock), name, offset)
    except (ValueError, OverflowError):
        raise UserError(
            f"{text[:80]!r} is not one certain date and time. Write it like {EXAMPLE!r}."
        ) from None


def _split_zone(tail: str) -> tuple[str, str, timedelta | None]:
    """What follows the time of day, as the rest of the date, a zone's name and an offset."""
    from dateutil.parser import parserinfo

    tail, names, offset = re.sub(r"[()\[\]]", " ", re.sub(r"^[Zz]\b", "+00:00", tail)), [], None
    for found in _OFFSET.finditer(tail):
        before = tail[: found.start()]
        if not before[-1:].strip():  # not the hyphen of a date, or the sign of Etc/GMT+2
            tail, offset = f"{before} {tail[found.end() :]}", _read_offset(found)
            names = [_offset_name(offset)] if found["base"] else []
            break
    words = parserinfo()
    for word in _WORD.findall(tail):
        if not (words.month(word) or words.jump(word) or words.weekday(word) is not None):
            tail = tail.replace(word, " ", 1)
            names.append(word)
    if len(names) > 1:  # "America/New York", or "UTC+02:00 (CEST)"
        names = names[:1] if offset is not None and _is_abbreviation(names[-1]) else names
    return tail.strip(" ,."), " ".join(names), offset


def _read_day(text: str) -> datetime:
    from dateutil import parser

    # A part that is missing, or a day that could be the month, makes the two readings differ.
    day = parser.parse(text, default=datetime(2000, 1, 1), tzinfos=_no_zone)
    dayfirst = not re.search(r"\d{4}[-/. ]\d\d?[-/. ]\d|\d{8}", text)
    other = parser.parse(text, default=datetime(2004, 3, 3, 3), dayfirst=dayfirst, tzinfos=_no_zone)
    weekdays = set(map(parser.parserinfo().weekday, re.findall("[A-Za-z]+", text))) - {None}
    if other - day != timedelta(hours=3) or day.time() != time() or weekdays - {day.weekday()}:
        raise ValueError("more than one reading")
    if str(day.year) not in text or not 1900 <= day.year < 9000:
        raise ValueError("no full year")
    return day


def _time_of_day(clock: re.Match[str]) -> timedelta:
    hour, minute = int(clock["hour"]), int(clock["minute"] or 0)
    second = float((clock["second"] or "0").replace(",", "."))
    if half := (clock["half"] or "").lower():
        if hour > (12 if half == "a" else 23) or (hour, half) == (0, "p"):
            raise ValueError("not in that half of the day")
        hour = hour % 12 + 12 * (half == "p")
    if minute > 59 or second >= 60 or (hour, minute, second) > (24, 0, 0):
        raise ValueError("no time of day")
    return timedelta(hours=hour, minutes=minute, seconds=second)


def _no_zone(name: str | None, seconds: int | None) -> None:
    if name or seconds is not None:
        raise ValueError("a second zone")


def _moment(written: _Written, zone: str | None, *, earliest: bool, typed: bool) -> datetime:
    clock, name, offset = written
    if not name and offset is not None:
        return clock - offset
    if _is_abbreviation(name):
        if offset is not None:
            return clock - offset
        offsets = _abbreviated(name.upper(), clock, zone, typed=typed)
    else:
        place = zone_info(read_zone(name) if name else zone)
        offsets = [each.utcoffset() or timedelta() for each in _readings(clock, place)]
    if offset is not None:
        if offset not in offsets:
            raise UserError(
                f"{name} is not at {_offset_name(offset)} on {clock:%Y-%m-%d}. "
                "Give either the zone or the offset."
            )
        return clock - offset
    if not offsets or (len(set(offsets)) > 1 and not earliest):
        raise UserError(
            f"The clocks change at {clock:%Y-%m-%d %H:%M} in {name or zone}. "
            "Give an offset, such as +01:00."
        )
    return clock - offsets[0]


def _abbreviated(name: str, clock: datetime, zone: str | None, *, typed: bool) -> list[timedelta]:
    """The offsets that an abbreviation can stand for at this time."""
    for place in filter(None, (zone, _PLACES.get(name))):
        info = zone_info(place)
        readings, seasons = _readings(clock, info), _seasons(info, clock)
        if named := [each for each in readings if f"{each:%Z}".upper() == name]:
            return [each.utcoffset() or timedelta() for each in named]
        if name in seasons and typed:
            # People write PST in July, and may mean the time that the clocks then show.
            raise UserError(
                f"{place} is not on {name} at {clock:%Y-%m-%d %H:%M}. "
                f"Write {place} in its place, or {_offset_name(seasons[name])}."
            )
        if name in seasons:
            return [seasons[name]]
    if name in _PLACES:  # ET or SGT, which the tz database does not write
        return [each.utcoffset() or timedelta() for each in readings]
    raise UserError(
        f"{name} is not a time zone that has only one meaning. "
        "Use a name such as Europe/Madrid, or an offset such as UTC+02:00."
    )


def _is_abbreviation(name: str) -> bool:
    if name.upper() in _PLACES:
        return True
    named = name.lower() in {*_UTC_NAMES, "aoe"} or name.lower() in _zone_names()
    return name.isalpha() and len(name) <= 5 and not named


def _readings(clock: datetime, place: tzinfo) -> list[datetime]:
    """Empty if the clocks skip this time. If they repeat it, the earlier moment comes first."""
    both = (clock.replace(tzinfo=place, fold=fold) for fold in (0, 1))
    return [each for each in both if each.astimezone(UTC).astimezone(place) == each]


def _seasons(place: tzinfo, near: datetime) -> dict[str, timedelta]:
    """The place's offsets in that year, by abbreviation."""
    days = (datetime(near.year, month, 15, tzinfo=place) for month in (1, 7))
    return {f"{day:%Z}".upper(): day.utcoffset() or timedelta() for day in days}


def _has_summer_time(place: str) -> bool:
    return len(_seasons(ZoneInfo(place), now())) > 1


def _read_offset(found: re.Match[str]) -> timedelta:
    offset = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
    if offset > timedelta(hours=14):
        raise UserError(f"{found[0]} is not a time zone. Offsets go up to 14 hours, as in +02:00.")
    return -offset if found["sign"] == "-" else offset


def _offset_name(offset: timedelta) -> str:
    return timezone(offset).tzname(None)


def _tidy(text: str) -> str:
    """With plain spaces and minus signs, as text pasted from a web page may not have."""
    return re.sub("[\u2010-\u2015\u2212]", "-", " ".join(text.lstrip("\ufeff").split()))


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}
