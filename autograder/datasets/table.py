"""A data set's CSV file as a table of text."""

import difflib
import re
import unicodedata
from pathlib import Path

import pandas as pd

from autograder.model import UserError
from autograder.sheets import CsvFile, Header


def read_table(path: Path, target: str) -> tuple[pd.DataFrame, str]:
    """The cells as text, indexed by line number, and the separator."""
    file = CsvFile(path)
    found = _find_header(file, target)
    header, start = _tidy(found.titles), found.line
    rows = {line: _tidy(cells) for line, cells in file.body(found)}
    if not rows:
        raise UserError(f"{path.name} has column names on line {start}, but no rows.")
    table = pd.DataFrame.from_dict(rows, orient="index", columns=header, dtype=object)
    # Columns with no name are a spreadsheet's margins, or the row numbers that pandas saves.
    for position, name in enumerate(header):
        cells = table.iloc[:, position]
        if not name and cells.any() and not (position == 0 and cells.is_unique):
            raise UserError(f"{path.name}, line {start}: column {position + 1} has no name.")
        if name and header.count(name) > 1:
            raise UserError(f"{path.name}, line {start}: two columns are called {name!r}.")
    return table.loc[:, [bool(name) for name in header]], found.separator


def find_column(file: str, columns: list[str], name: str) -> str:
    """The file's spelling of a column's name."""
    alike = [column for column in columns if _key(column) == _key(name)]
    if name in alike or len(alike) == 1:
        return name if name in alike else alike[0]
    close = difflib.get_close_matches(name, columns, n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"It has: {', '.join(columns[:30])}."
    raise UserError(f"{file} has no column {name!r}. {hint}")


def _key(name: str) -> str:
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFC", name)).casefold()


def _tidy(cells: list[str]) -> list[str]:
    return [unicodedata.normalize("NFC", " ".join(c.replace("\0", "").split())) for c in cells]


def _find_header(file: CsvFile, target: str) -> Header:
    def is_wide(row: list[str], _: object = None) -> bool:
        return sum(map(bool, _tidy(row))) > 1

    if header := file.header(lambda row, _: is_wide(row) and _key(target) in map(_key, row)):
        return header
    if widest := file.header(is_wide):  # for a hint at the name that was meant
        find_column(file.name, [*filter(None, _tidy(widest.titles))], target)
    raise UserError(f"{file.name} has no row of column names with {target!r} and one other.")
