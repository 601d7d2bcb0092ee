"""Find the table in a CSV file, as a spreadsheet or a program saved it.

An empty cell takes one byte in the file and eight in memory, so the numbers of lines, columns and
empty cells are limited as well as the file's size.
"""

import codecs
import csv
import io
from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

from autograder.model import UserError

SEPARATORS = ",;\t|"
MB = 2**20
MAX_LINES = 5_000_000
MAX_ROW_LENGTH = 2_000_000  # Moodle puts a student's whole online text in one cell
MAX_TITLE_LENGTH = 1000
HEADER_WITHIN_ROWS = 50  # that are not empty
HEADER_WITHIN_LINES = 10_000
HEADER_WITHIN_LENGTH = 500_000
# Beyond the first so many, a table may have this many empty cells for each one that is filled.
FREE_EMPTY_CELLS, EMPTY_PER_FILLED = 2_000_000, 20
_EMPTY_ROW = 10  # counts as at least this many cells, since a row costs more time than a cell
_BLANK = f"{SEPARATORS} \r\n".encode()

csv.field_size_limit(MAX_ROW_LENGTH)


class Header(NamedTuple):
    titles: list[str]
    line: int
    separator: str


class CsvFile:
    def __init__(self, path: Path, *, max_mb: int = 100, max_columns: int = 20_000) -> None:
        self.path, self.name, self._max_columns = path, path.name, max_columns
        try:
            with path.open("rb") as file:
                self._data = file.read(max_mb * MB + 1)
        except OSError as error:
            raise UserError(f"{path} cannot be read: {error.strerror}.") from None
        if len(self._data) > max_mb * MB:
            raise UserError(f"{path} is over the limit of {max_mb} MB.")
        self.bom = self._data.startswith(codecs.BOM_UTF8)
        self._tops: dict[str, list[tuple[int, list[str]]]] = {}
        self._last_line = _last_filled_line(self._data)
        if self._last_line > MAX_LINES:
            raise UserError(f"{path} is over the limit of {MAX_LINES:,} lines.")

    def header(self, fits: Callable[[list[str], list[str]], bool]) -> Header | None:
        """The row for which `fits(row, next row)` holds. The widest wins: a title may fit too."""
        found, too_wide = [], []
        for separator in SEPARATORS:
            if separator not in self._tops:
                self._tops[separator] = self._top(separator)
            for (line, row), (_, below) in pairwise([*self._tops[separator], (0, [])]):
                if len(row) > self._max_columns:
                    too_wide.append(line)
                elif max(map(len, row)) <= MAX_TITLE_LENGTH and fits(row, below):
                    found.append(Header(row, line, separator))
        if too_wide and not found:
            raise UserError(
                f"{self.name}, line {min(too_wide)}: the row is over the limit of "
                f"{self._max_columns:,} columns."
            )
        return min(found, key=lambda h: (-len(filled(h.titles)), h.line), default=None)

    def body(self, header: Header) -> Iterator[tuple[int, list[str]]]:
        """Each row with its line number, padded to the header. Skips empty rows and headers."""
        width, titles = len(header.titles), filled(header.titles)
        allowance = FREE_EMPTY_CELLS
        for line, row in self._rows(header.separator, header.line, strict=True):
            cells = filled(row)
            if len(cells) == 1 and not cells[0].strip(SEPARATORS):
                cells = row = []  # an empty row that was saved with another separator
            size = max(len(row), width if cells else _EMPTY_ROW)
            allowance += (EMPTY_PER_FILLED + 1) * len(cells) - size
            if allowance < 0:
                raise UserError(
                    f"{self.name}, line {line}: nearly all of the cells up to here are empty. "
                    "Delete the empty rows and columns."
                )
            if filled(row[width:]):
                raise UserError(
                    f"{self.name}, line {line}: {len(row)} cells under {width} column names. "
                    f"Put quotes around any value with {header.separator!r} in it."
                )
            if cells and cells != titles:
                yield line, row[:width] + [""] * (width - len(row))

    def _top(self, separator: str) -> list[tuple[int, list[str]]]:
        """The rows that may be the header or come right after it."""
        top, length = [], 0
        for line, row in self._rows(separator):
            length += len(row) + len(text := "".join(row))
            if text.strip():
                top.append((line, row[: self._max_columns + 1]))
            far = line > HEADER_WITHIN_LINES or length > HEADER_WITHIN_LENGTH
            if far or len(top) == HEADER_WITHIN_ROWS:
                break
        return top

    def _rows(
        self, separator: str, line: int = 1, *, strict: bool = False
    ) -> Iterator[tuple[int, list[str]]]:
        """Unless `strict`, a quote that is left open takes the rows below it into its cell."""
        first, room = line, MAX_ROW_LENGTH
        text = io.TextIOWrapper(io.BytesIO(self._data), encoding="utf-8-sig", newline="")

        def lines() -> Iterator[str]:
            nonlocal room
            every = iter(lambda: text.readline(MAX_ROW_LENGTH + 1), "")
            for each in islice(every, first - 1, self._last_line):
                # A line break costs as much time as many characters.
                room -= max(len(each), 20)
                if room < 0 and not strict and len(each) <= MAX_ROW_LENGTH:
                    return  # this may just be the wrong separator
                if room < 0:
                    raise UserError(
                        f"{self.name}, line {line}: the row is over the limit of "
                        f"{MAX_ROW_LENGTH:,} characters, or a quote is not closed."
                    )
                yield each

        reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=strict)
        try:
            for row in reader:
                yield line, row
                line, room = first + reader.line_num, MAX_ROW_LENGTH
        except csv.Error:
            raise UserError(
                f"{self.name}, line {line}: a quote is not closed at the end of its cell. "
                'Write a quote inside a value twice, as in "12"" pizza".'
            ) from None
        except UnicodeDecodeError:
            raise UserError(f'{self.path} is not UTF-8 text. Save it as "CSV UTF-8".') from None


def filled(row: list[str]) -> list[str]:
    return list(filter(None, map(str.strip, row)))


def _last_filled_line(data: bytes) -> int:
    """A spreadsheet may save a million empty rows under the table. They need not be read."""
    for start in reversed(range(0, len(data), MB)):
        if (part := data[start : start + MB]).translate(None, _BLANK):
            end = start + len(part.rstrip(_BLANK))
            feeds, returns = (data.count(each, 0, end) for each in (b"\n", b"\r"))
            pairs = data.count(b"\r\n", 0, end) if feeds and returns else 0
            return feeds + returns - pairs + 1
    return 0
