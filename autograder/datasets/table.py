"""Find the table in a CSV file, as a spreadsheet or a program saved it."""

import csv
import difflib
import io
import re
import unicodedata
from pathlib import Path

import pandas as pd

from autograder.model import UserError

MAX_MB = 100
SEPARATORS = (",", ";", "\t", "|")
HEADER_WITHIN = 50  # lines


def read_table(path: Path, target: str) -> tuple[pd.DataFrame, str]:
    """The cells as text, indexed by line number, and the separator.

    The header is the first row of several cells that names `target`.
    """
    text = _read_text(path)
    separator, start = _find_header(path.name, text, target)
    (_, header), *body = [row for row in _rows(path.name, text, separator) if row[0] >= start]
    rows = {}
    for line, cells in body:
        if any(cells[len(header) :]):
            raise UserError(
                f"{path.name}, line {line}: {len(cells)} cells under {len(header)} column names. "
                f"Put quotes around any value with {separator!r} in it."
            )
        if any(cells) and cells != header:
            rows[line] = (cells + [""] * len(header))[: len(header)]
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
    return table.loc[:, [bool(name) for name in header]], separator


def find_column(file: str, columns: list[str], name: str) -> str:
    """The file's spelling of a column's name."""
    alike = [column for column in columns if _key(column) == _key(name)]
    if name in alike or len(alike) == 1:
        return name if name in alike else alike[0]
    close = difflib.get_close_matches(name, columns, n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"It has: {', '.join(columns[:30])}."
    raise UserError(f"{file} has no column {name!r}. {hint}")


def _key(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_MB * 2**20:
            raise UserError(f"{path.name} is over {MAX_MB} MB. Use a sample of its rows.")
        return unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise UserError(f'{path.name} is not UTF-8 text. Save it as "CSV UTF-8".') from None
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from None


def _rows(file: str, text: str, separator: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        return [(reader.line_num, [" ".join(cell.split()) for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise UserError(f"{file}, line {reader.line_num}: {error}. Is a quote open?") from None


def _find_header(file: str, text: str, target: str) -> tuple[str, int]:
    top = "\n".join(text.split("\n", HEADER_WITHIN)[:HEADER_WITHIN])
    rows = [
        ([cell for cell in cells if cell], line, separator)
        for separator in SEPARATORS
        for line, cells in _rows(file, top, separator)
    ]
    # The widest row wins, as a title may name the target too.
    rows.sort(key=lambda row: (-len(row[0]), row[1]))
    for cells, line, separator in rows:
        if len(cells) > 1 and _key(target) in map(_key, cells):
            return separator, line
    if rows and len(rows[0][0]) > 1:
        find_column(file, rows[0][0], target)
    raise UserError(f"{file} has no row of column names with {target!r} and at least one other.")
