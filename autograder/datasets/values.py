"""Turn a table's text into numbers, dates and labels. What could mean two things is an error."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import product
from typing import NoReturn

import pandas as pd
from babel.numbers import parse_decimal
from pandas.tseries.api import guess_datetime_format

from autograder.model import UserError

# A superset of what `pandas.read_csv` takes for missing, so that students see the gaps that we do.
MISSING = {
    *("", "-", "--", "—", "–", "?", ".", "na", "n/a", "n.a.", "nan", "-nan", "null", "<na>"),
    *("#n/a", "#na", "#n/a n/a", "#div/0!", "#value!", "#ref!", "#num!"),
    *("1.#ind", "-1.#ind", "1.#qnan", "-1.#qnan"),
}
YES_NO = [("yes", "no"), ("y", "n"), ("true", "false"), ("t", "f"), ("1", "0")]
_DIGITS = re.compile(r"[\d.,eE+-]+")
_GROUP = {mark: re.compile(rf"[{mark}]\d{{3}}(?!\d)") for mark in ".,"}
LOCALES = {".": "en", ",": "de"}  # by decimal mark
# Currency signs, percent signs, and spaces or apostrophes between thousands.
DECORATION = re.compile(r"[$€£¥%]|^'|(?<=\d)['’\s](?=\d{3}\b)|(?<!\d)\s|\s(?!\d)")
_PLAIN = str.maketrans("−０１２３４５６７８９．，－％", "-0123456789.,-%")


def refuse(file: str, cells: pd.Series, problem: str) -> NoReturn:
    """Report the first of `cells`."""
    raise UserError(f"{file}, line {cells.index[0]}: {cells.iloc[0]!r} in {cells.name} {problem}")


def blank_missing(table: pd.DataFrame, also: Sequence[str]) -> pd.DataFrame:
    missing = MISSING | {word.casefold() for word in also}
    return table.mask(table.map(lambda cell: cell.casefold() in missing or cell == "None"))


def read_numbers(
    file: str, table: pd.DataFrame, separator: str, decimal: str | None
) -> pd.DataFrame:
    """The table with its numeric columns as numbers."""
    columns = {}
    for name, column in table.items():
        cells = column.dropna()
        readings = {cell: _readings(cell) for cell in cells.unique()}
        numeric = cells.isin([cell for cell, found in readings.items() if found])
        if len(cells) and numeric.all():
            columns[name] = readings
        elif numeric.mean() >= 0.9:
            advice = "Correct it, or list it in `missing`, or list the column in `text`."
            refuse(file, cells[~numeric], f"is not a number. {advice}")
    table = table.copy()
    votes = {name: [*map("".join, readings.values())] for name, readings in columns.items()}
    in_file = _decimal_mark([vote for each in votes.values() for vote in each])
    for name, readings in columns.items():
        cells = table[name]
        mark = decimal or _decimal_mark(votes[name]) or in_file
        doubtful = "," if separator == "," else ",."
        if not mark and (odd := [cell for cell in readings if {*cell} & {*doubtful}]):
            advice = 'Pass `decimal="."` or `decimal=","`.'
            refuse(file, cells[cells.isin(odd)], f"may have decimals or thousands. {advice}")
        mark = mark or "."
        if odd := [cell for cell, found in readings.items() if mark not in found]:
            refuse(file, cells[cells.isin(odd)], f"does not have {mark!r} as its decimal mark.")
        numbers = {cell: found[mark] for cell, found in readings.items()}
        table[name] = pd.to_numeric(cells.map(numbers))
    return table


def _bare(cell: str) -> str:
    text = DECORATION.sub("", cell.translate(_PLAIN))
    return re.sub(r"^\((.*)\)$|^([\d.,]+)-$", r"-\1\2", text)  # accountants' negatives


def _readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark with which it is a number."""
    text, found = _bare(cell), {}
    if not _DIGITS.fullmatch(text):  # Python would also read `inf` and `1_2`
        return {}
    for mark, thousands in (".,", ",."):
        with suppress(ValueError, ArithmeticError):
            if thousands not in text:
                value = Decimal(text.replace(",", "."))
            elif _GROUP[thousands].search(text):
                plain = text.removeprefix("+").removesuffix(mark)
                value = parse_decimal(plain, LOCALES[mark], strict=True)
            else:
                continue  # Babel would refuse it too, but is too slow to ask about every cell
            whole = abs(value) < 10**18 and value == int(value) and "e" not in text.lower()
            number = int(value) if whole else float(value)
            found[mark] = round(number / 100, 12) if "%" in cell else number
    return found


def _decimal_mark(votes: list[str]) -> str | None:
    """The commoner mark among numbers that can be read only one way."""
    return max(".,", key=votes.count) if "." in votes or "," in votes else None


def read_times(file: str, cells: pd.Series, date_format: str | None) -> pd.Series:
    """Dates. A column of numbers, such as years, is in order as it is."""
    if pd.api.types.is_numeric_dtype(cells):
        return cells
    formats = [date_format] if date_format else ["ISO8601", *_date_formats(cells.iloc[0])]
    readings = [_dates(cells, each) for each in formats if _dates(cells[:1], each).notna().all()]
    whole = [dates for dates in readings if dates.notna().all()]
    if not whole:
        unread = max(readings, key=pd.Series.count).isna() if readings else cells.notna()
        refuse(file, cells[unread], "is not a date like the others. Correct it or `date_format`.")
    # Two-digit years leave several readings. Only one of them puts a sorted file in order.
    if len(whole) > 1 and not re.search(r"\d{4}", cells.iloc[0]):
        whole = [dates for dates in whole if dates.is_monotonic_increasing] or whole
    for other in whole[1:]:
        if (differ := other != whole[0]).any():
            refuse(file, cells[differ], 'can be read two ways. Pass e.g. `date_format="%d/%m/%Y"`.')
    return whole[0]


def _date_formats(cell: str) -> list[str]:
    """What pandas takes the cell's format to be, with the day first and with the month first."""
    # It guesses no two-digit year, so each number that could be one is tried with a century.
    years = (found.start() for found in re.finditer(r"(?<![\d:])\d\d(?![\d:])", cell))
    spellings = [(cell, "%Y"), *((f"{cell[:at]}20{cell[at:]}", "%y") for at in years)]
    formats = []
    with warnings.catch_warnings(action="ignore"):  # that the day is not where it was told
        for (text, year), day_first in product(spellings, (True, False)):
            # It also overlooks a 12-hour clock, unless the hour is the same on a 24-hour one.
            text = re.sub(r"(?i)\d+(:[\d:]+ ?)[ap]m", r"11\1AM", text)
            guess = guess_datetime_format(text, dayfirst=day_first) or ""
            if re.match(r"%Y.%[mbB]|.*%[dmbB].*%[dmbB].*%Y", guess):  # nobody writes 2030/31/12
                guess = re.sub("%H(?=.*%p)", "%I", guess).replace("%Y", year)
                formats += [re.sub("%[bB]", month, guess) for month in ("%b", "%B")]  # for May
    return list(dict.fromkeys(formats))


def _dates(cells: pd.Series, date_format: str) -> pd.Series:
    return pd.to_datetime(cells, format=date_format, errors="coerce", utc=True).dt.tz_localize(None)


def read_labels(file: str, cells: pd.Series, positive: object) -> pd.Series:
    """Two classes become 1 and 0. Numbers, and the names of more classes, stay as they are."""
    if positive is None and pd.api.types.is_numeric_dtype(cells):
        return cells
    words = cells.astype(str).str.casefold()
    found = set(words)
    if positive is not None:
        if str(positive).casefold() not in found:
            raise UserError(f"{file} has no row where {cells.name} is {positive!r}.")
        return (words == str(positive).casefold()).astype(int)
    yes, no = ({*side} for side in zip(*YES_NO, strict=True))
    if (known := words.isin(yes | no)).mean() >= 0.9:
        if not known.all():
            refuse(file, cells[~known], "is neither yes nor no.")
        return words.isin(yes).astype(int)
    if len(found) == 2:
        first, second = cells.groupby(words).first()
        raise UserError(
            f"{file}: {cells.name} is {first!r} or {second!r}. Say which of them is class 1, "
            f"such as `positive={first!r}`."
        )
    return one_spelling(cells)


def one_spelling(cells: pd.Series) -> pd.Series:
    """Categories that differ only in letter case take their commonest spelling."""
    counts = cells.value_counts().sort_index().sort_values(kind="stable")
    spelling = {str(cell).casefold(): cell for cell in counts.index}
    if set(spelling) == {"true", "false"}:
        spelling = {"true": 1, "false": 0}  # students' `read_csv` would not leave them as text
    return cells.map({cell: spelling[str(cell).casefold()] for cell in counts.index})
