"""Turn a table's text into numbers, dates and labels. What could mean two things is an error."""

import re
from collections.abc import Sequence
from typing import NoReturn

import pandas as pd

from autograder.model import UserError

# A superset of what `pandas.read_csv` takes for missing, so that students see the gaps that we do.
MISSING = {
    *("", "-", "--", "—", "–", "?", ".", "na", "n/a", "n.a.", "nan", "-nan", "null", "<na>"),
    *("#n/a", "#na", "#n/a n/a", "#div/0!", "#value!", "#ref!", "#num!"),
    *("1.#ind", "-1.#ind", "1.#qnan", "-1.#qnan"),
}
YES_NO = [("yes", "no"), ("y", "n"), ("true", "false"), ("t", "f"), ("1", "0")]
NUMBER = {
    ".": re.compile(r"[+-]?([1-9]\d{0,2}(,\d{3})+|\d+|(?=\.\d))(\.\d*)?([eE][+-]?\d+)?"),
    ",": re.compile(r"[+-]?([1-9]\d{0,2}(\.\d{3})+|\d+|(?=,\d))(,\d*)?([eE][+-]?\d+)?"),
}
# Currency signs, percent signs, and spaces or apostrophes between thousands.
DECORATION = re.compile(r"[$€£¥%]|^'|(?<=\d)['’\s](?=\d{3}\b)|(?<!\d)\s|\s(?!\d)")
_PLAIN = str.maketrans("−０１２３４５６７８９．，－％", "-0123456789.,-%")
DAY_MONTH_YEAR = [
    layout.replace("/", between).replace("Y", year)
    for layout in ("%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d", "%d/%b/%Y", "%d/%B/%Y", "%b/%d/%Y")
    for between in "/-. "
    for year in "Yy"
]
DATE_FORMATS = [
    day + time
    for day in (*DAY_MONTH_YEAR, "%b %d, %Y", "%B %d, %Y", "%A, %B %d, %Y", "%A, %d %B %Y")
    for time in ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
]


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
    bare = {}
    for name, column in table.items():
        cells = column.dropna()
        digits = {cell: _bare(cell) for cell in cells.unique()}
        numeric = cells.isin([cell for cell, text in digits.items() if _marks(text)])
        if len(cells) and numeric.all():
            bare[name] = digits
        elif numeric.mean() >= 0.9:
            advice = "Correct it, or list it in `missing`, or list the column in `text`."
            refuse(file, cells[~numeric], f"is not a number. {advice}")
    table = table.copy()
    votes = {name: [*map(_marks, digits.values())] for name, digits in bare.items()}
    in_file = _decimal_mark([vote for each in votes.values() for vote in each])
    for name, digits in bare.items():
        cells = table[name]
        mark = decimal or _decimal_mark(votes[name]) or in_file
        doubtful = "," if separator == "," else ",."
        if not mark and (odd := [cell for cell in digits if {*cell} & {*doubtful}]):
            advice = 'Pass `decimal="."` or `decimal=","`.'
            refuse(file, cells[cells.isin(odd)], f"may have decimals or thousands. {advice}")
        mark = mark or "."
        if odd := [cell for cell, text in digits.items() if mark not in _marks(text)]:
            refuse(file, cells[cells.isin(odd)], f"does not have {mark!r} as its decimal mark.")
        numbers = {cell: _number(cell, text, mark) for cell, text in digits.items()}
        table[name] = pd.to_numeric(cells.map(numbers))
    return table


def _bare(cell: str) -> str:
    text = DECORATION.sub("", cell.translate(_PLAIN))
    return re.sub(r"^\((.*)\)$|^([\d.,]+)-$", r"-\1\2", text)  # accountants' negatives


def _marks(text: str) -> str:
    """The decimal marks under which `text` is a number."""
    return "".join(mark for mark, pattern in NUMBER.items() if pattern.fullmatch(text))


def _number(cell: str, text: str, mark: str) -> float:
    text = text.replace("," if mark == "." else ".", "").replace(",", ".")
    if "%" in cell:
        return round(float(text) / 100, 12)
    whole = re.fullmatch(r"([+-]?\d{1,18})(\.0*)?", text)
    return int(whole[1]) if whole else float(text)


def _decimal_mark(votes: list[str]) -> str | None:
    """The commoner mark among numbers that can be read only one way."""
    return max(".,", key=votes.count) if "." in votes or "," in votes else None


def read_times(file: str, cells: pd.Series, date_format: str | None) -> pd.Series:
    """Dates. A column of numbers, such as years, is in order as it is."""
    if pd.api.types.is_numeric_dtype(cells):
        return cells
    formats = [date_format] if date_format else ["ISO8601", *DATE_FORMATS]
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
