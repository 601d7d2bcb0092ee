"""Moodle writes dates in the language of whoever downloads the worksheet."""

import re
from functools import cache
from typing import Literal

from autograder.lms.sheet import fold

LANGUAGES = "en es de fr pt it nl ca gl sv da nb fi pl cs ro tr el ru uk id"
_CLOCK = re.compile(r"(\d{1,2})[:h](\d\d)(?::(\d\d))?\s*(?:([ap])\.?\s?m\b)?", re.IGNORECASE)
_SIGNED = re.compile(
    r"(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일](?!.*[午오])"
)  # 24-hour clocks only


def has_clock(text: str) -> bool:
    return len(text) < 100 and bool(_CLOCK.search(text))


def iso_time(text: str) -> str:
    """A date whose month is a word as `YYYY-MM-DD HH:MM:SS`. Any other text stays as it is."""
    if not has_clock(text) or not (clock := _CLOCK.search(text)):
        return text
    date = text.replace(clock[0], " ")
    numbers = sorted(re.findall(r"\d+", date), key=len)
    month = _month({fold(word) for word in re.findall(r"[^\W\d_]+", date)})
    if signed := _SIGNED.search(date):
        month, numbers = int(signed[2]), [signed[3], signed[1]]
    if not month or len(numbers) != 2 or len(numbers[1]) != 4 or re.search("UTC|GMT", date):
        return text
    hour = int(clock[1])
    if clock[4] and hour <= 12:
        hour = hour % 12 + 12 * (clock[4].lower() == "p")
    return f"{numbers[1]}-{month:02}-{int(numbers[0]):02} {hour:02}:{clock[2]}:{clock[3] or '00'}"


def _month(words: set[str]) -> int | None:
    for language in LANGUAGES.split() if words else ():
        if found := words & _months(language, "wide").keys():
            return _months(language, "wide")[found.pop()] if len(found) == 1 else None
    # A short word can be a month in one language and a weekday in another.
    short = (_months(language, "abbreviated") for language in LANGUAGES.split() if words)
    numbers = {months[word] for months in short for word in words & months.keys()}
    return numbers.pop() if len(numbers) == 1 else None


@cache
def _months(language: str, width: Literal["wide", "abbreviated"]) -> dict[str, int]:
    from babel.dates import get_month_names

    contexts: tuple[Literal["format", "stand-alone"], ...] = ("format", "stand-alone")
    return {
        fold(name.split()[-1]): number
        for context in contexts
        for number, name in get_month_names(width, context, language).items()
    }
