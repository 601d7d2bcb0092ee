"""A roster's cells, and CSV files that a spreadsheet may safely open."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path

from msgspec import Struct

from autograder.model import UserError
from autograder.sheets import CsvFile

MAX_ROWS = 50_000
_NUMBER = re.compile(r"-?(\d{1,9}([.,]\d*)?|[.,]\d+)([eE][+-]?0?\d)?")
_GROUPED = re.compile(r"\d{1,3}([., ])\d{3}(?!\1)[.,]\d+")  # 1,000.00


class Sheet(Struct, frozen=True, kw_only=True):
    name: str
    header: list[str]
    rows: list[list[str]]  # each is as long as the header
    separator: str
    bom: bool

    def column(self, *titles: str) -> int | None:
        """The column with the first of these titles that there is, however it is spelled."""
        found = [fold(title) for title in self.header]
        return next((found.index(fold(each)) for each in titles if fold(each) in found), None)

    def write(self, rows: Iterable[Sequence[str]]) -> bytes:
        """These rows, saved the way that this sheet was."""
        return write_csv(rows, ";" if self.separator == ";" else ",", bom=self.bom)

    def number(self, value: float, like: str) -> str:
        """Two decimals, with the decimal mark of `like`, or else the one that suits the sheet."""
        marks = re.findall("[.,]", like)
        comma = marks[-1] == "," if marks else self.separator == ";"
        return f"{value:.2f}".replace(".", "," if comma else ".")


def read_sheet(
    path: Path, is_header: Callable[[list[str], list[str]], bool], expected: str
) -> Sheet:
    """The table that starts where `is_header(row, next row)` holds, without its margins."""
    file = CsvFile(path)
    if not (header := file.header(is_header)):
        raise UserError(f"{path} is not {expected}.")
    rows = [row for _, row in islice(file.body(header), MAX_ROWS + 1)]
    if len(rows) > MAX_ROWS:
        raise UserError(f"{path} has more than {MAX_ROWS:,} rows.")
    titled = [at for at, title in enumerate(header.titles) if title.strip()]
    titles, *rows = (row[titled[0] : titled[-1] + 1] for row in (header.titles, *rows))
    return Sheet(name=str(path), header=titles, rows=rows, separator=header.separator, bom=file.bom)


def write_csv(rows: Iterable[Sequence[str]], separator: str = ",", *, bom: bool) -> bytes:
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows(rows)
    return out.getvalue().encode("utf-8-sig" if bom else "utf-8")


def as_text(cell: str) -> str:
    """Keep a spreadsheet from running the cell as a formula."""
    bare = cell.strip()
    harmless = bare == "-" or _NUMBER.fullmatch(bare)
    return f"'{cell}" if bare.startswith(("=", "+", "-", "@")) and not harmless else cell


def read_number(cell: str) -> float | None:
    text = unicodedata.normalize("NFKC", cell).strip()
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def cell_at(row: Sequence[str], column: int | None) -> str:
    return "" if column is None else unicodedata.normalize("NFC", " ".join(row[column].split()))


def fold(text: str) -> str:
    """Only the letters and digits, without case or accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))
