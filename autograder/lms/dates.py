"""Moodle writes dates in the language of whoever downloads the worksheet."""

import re
from datetime import date, datetime
from functools import cache, lru_cache
from typing import Literal

from autograder.lms.sheet import fold

LANGUAGES = "en es de fr pt it nl ca gl sv da nb fi pl cs ro tr el ru uk id hr sl sk hu bg lt he ar"
_CLOCK = re.compile(r"(\d{1,2})[:h](\d\d)(?::(\d\d))?")
_HALF = re.compile(
    r"(?<![^\W\d])(?:(?:a\.?\s?m|π\.?μ|öö|ص)|(?P<pm>p\.?\s?m|μ\.?μ|ös|م))\b"
    r"|上午|午前|오전|(?P<afternoon>下午|午後|오후)",
    re.IGNORECASE,
)
_NUMBERED_MONTH = re.compile(r"(\d\d?) ?[月월](?![曜요])")
_ISO = re.compile(r"(\d{4})-(\d\d)-(\d\d)")


def is_date(text: str) -> bool:
    return len(text) < 200 and bool(_CLOCK.search(text) and re.search(r"\d{4}|\d[/.]\d", text))


def iso_time(text: str) -> str:
    """As `read_date`, but a text that it cannot read stays as it is."""
    return read_date(text) or text


@lru_cache(maxsize=1024)
def read_date(text: str) -> str:
    """As `YYYY-MM-DD HH:MM:SS`, or empty unless the month is certain. Other words may be there."""
    if not is_date(text) or re.search("UTC|GMT", text):
        return ""
    clock = list(_CLOCK.finditer(text))[-1]
    # "am" is also a German word, so it counts only next to the time.
    half = _HALF.search(text[max(clock.start() - 3, 0) : clock.end() + 7])
    hour = int(clock[1])
    if half and hour <= 12:
        hour = hour % 12 + 12 * bool(half["pm"] or half["afternoon"])
    try:
        day = _day(f"{text[: clock.start()]} {text[clock.end() :]}")
        return str(datetime(day.year, day.month, day.day, hour, int(clock[2]), int(clock[3] or 0)))
    except (ValueError, OverflowError):
        return ""


def _day(text: str) -> date:
    if (iso := _ISO.search(text)) and len(re.findall(r"\d+", text)) == 3:
        return date(*map(int, iso.groups()))
    numbered = _NUMBERED_MONTH.search(text)
    day, year = sorted(re.findall(r"\d+", _NUMBERED_MONTH.sub(" ", text)), key=len)
    if len(year) != 4:
        raise ValueError("no year")
    if numbered:
        return date(int(year), int(numbered[1]), int(day))
    words = {fold(word) for word in re.findall(r"[^\W\d_]+", text)}
    # A word can be one month in Polish and another in Croatian, or a weekday if it is short.
    widths: tuple[Literal["wide", "abbreviated"], ...] = ("wide", "abbreviated")
    for width in widths:
        months = set()
        for language in LANGUAGES.split():
            names = _months(language, width)
            for month in {names[word] for word in words & names.keys()}:
                months.add(month)
                if width == "wide" and _is_on(words, language, int(year), month, int(day)):
                    return date(int(year), month, int(day))
        if months:
            (month,) = months
            return date(int(year), month, int(day))
    raise ValueError("no month")


def _is_on(words: set[str], language: str, year: int, month: int, day: int) -> bool:
    """Whether the words have that date's weekday."""
    weekday = (date(year, month, 1).weekday() + day - 1) % 7
    return _weekdays(language)[weekday] in words


@cache
def _weekdays(language: str) -> dict[int, str]:
    from babel.dates import get_day_names

    return {number: fold(name) for number, name in get_day_names("wide", locale=language).items()}


@cache
def _months(language: str, width: Literal["wide", "abbreviated"]) -> dict[str, int]:
    from babel.dates import get_month_names

    contexts: tuple[Literal["format", "stand-alone"], ...] = ("format", "stand-alone")
    return {
        fold(name.split()[-1]): number
        for context in contexts
        for number, name in get_month_names(width, context, language).items()
    }
