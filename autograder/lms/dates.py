"""Moodle writes dates in the language of whoever downloads the worksheet."""

import re
from functools import cache
from typing import Literal

from autograder.lms.sheet import fold

LANGUAGES = "en es de fr pt it nl ca gl sv da nb fi pl cs ro tr el ru uk id"
_CLOCK = re.compile(r"(\d{1,2})[:h](\d\d)(?::(\d\d))?\s*(?:([ap])\.?\s?m\b)?", re.IGNORECASE)


def has_clock(text: str) -> bool:
    return len(text) < 100 and bool(_CLOCK.search(text))


def iso_time(text: str) -> str:
    """A date whose month is a word as `YYYY-MM-DD HH:MM:SS`. Any other text stays as it is."""
    if not has_clock(text) or not (clock := _CLOCK.search(text)):
        return text
    date = text.replace(clock[0], " ")
    numbers = sorted(re.findall(r"\d+", date), key=len)
    month = _month({fold(word) for word in re.findall(r"[^\W\d_]+", date)})
    if not month or len(numbers) != 2 or len(numbers[1]) != 4 or re.search("UTC|GMT", date):
        return text
    hour = int(clock[1])
    if clock[4] and hour <= 12:
        hour = hour % 12 + 12 * (clock[4].lower() == "p")
    return f"{numbers[1]}-{month:02}-{int(numbers[0]):02} {hour:02}:{clock[2]}:{clock[3] or '00'}"


def _month(words: set[str]) -> int | None:
    for language in LANGUAGES.split() if words else ():
        if found := words & _months(language).keys():
            return _months(language)[found.pop()] if len(found) == 1 else None
    return None


@cache
def _months(language: str) -> dict[str, int]:
    from babel.dates import get_month_names

    contexts: tuple[Literal["format", "stand-alone"], ...] = ("format", "stand-alone")
    return {
        fold(name.split()[-1]): number
        for context in contexts
        for number, name in get_month_names("wide", context, language).items()
    }
