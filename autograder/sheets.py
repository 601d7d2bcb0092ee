"""Find the table in a CSV file, as a spreadsheet or a program saved it."""

import codecs
import csv
import io
from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

from autograder.model import UserError

SEPARATORS = ",;\t|"
HEADER_WITHIN = 50  # rows that are not empty
MAX_MB = 100

csv.field_size_limit(MAX_MB * 2**20)  # Moodle puts a student's whole online text in one cell


class Header(NamedTuple):
    titles: list[str]
    line: int
    separator: str


class CsvFile:
    def __init__(self, path: Path) -> None:
        self.name = path.name
        try:
            with path.open("rb") as file:
                data = file.read(MAX_MB * 2**20 + 1)
            if len(data) > MAX_MB * 2**20:
                raise UserError(f"{path} is over the limit of {MAX_MB} MB.")
            self._text = data.decode("utf-8-sig")
        except OSError as error:
            raise UserError(f"{path} cannot be read: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise UserError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None
        self.bom = data.startswith(codecs.BOM_UTF8)

    def header(self, fits: Callable[[list[str], list[str]], bool]) -> Header | None:
        """The row for which `fits(row, next row)` holds. The widest wins: a title may fit too."""
        found = []
        for separator in SEPARATORS:
            top = [*islice(self._rows(separator), HEADER_WITHIN), (0, [])]
            for (line, row), (_, below) in pairwise(top):
                if fits(row, below):
                    found.append(Header(row, line, separator))
        return min(found, key=lambda h: (-len(_filled(h.titles)), h.line), default=None)

    def body(self, header: Header) -> Iterator[tuple[int, list[str]]]:
        """Each row with its line, as long as the header. None is empty or repeats the header."""
        width, titles = len(header.titles), _filled(header.titles)
        for line, row in self._rows(header.separator, header.line, strict=True):
            if _filled(row[width:]):
                raise UserError(
                    f"{self.name}, line {line}: {len(row)} cells under {width} column names. "
                    f"Put quotes around any value with {header.separator!r} in it."
                )
            if _filled(row) != titles:
                yield line, (row + [""] * width)[:width]

    def _rows(
        self, separator: str, line: int = 1, *, strict: bool = False
    ) -> Iterator[tuple[int, list[str]]]:
        """Unless `strict`, a quote that is left open takes the rows below it into its cell."""
        first = line
        lines = islice(io.StringIO(self._text, newline=""), first - 1, None)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
        try:
            for row in reader:
                if any(map(str.strip, row)):
                    yield line, row
                line = first + reader.line_num
        except csv.Error:
            raise UserError(
                f"{self.name}, line {line}: a quote is not closed at the end of its cell. "
                'Write a quote inside a value twice, as in "12"" pizza".'
            ) from None


def _filled(row: list[str]) -> list[str]:
    return [cell for cell in map(str.strip, row) if cell]
