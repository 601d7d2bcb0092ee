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
from autograder.sheets import CsvFile, Header

MAX_MB = 20
MAX_ROWS = 50_000
MAX_COLUMNS = 2000
MAX_CELLS = 1_500_000
_MAX_COMPARED = 500  # characters; normalising can make one into eighteen
_NUMBER = re.compile(r"-?(\d{1,9}([.,]\d*)?|[.,]\d+)([eE][+-]?0?\d)?")
_GROUPED = re.compile(r"\d{1,3}([., ])\d{3}(?!\1)[.,]\d+")  # 1,000.00


class Sheet(Struct, frozen=True, kw_only=True):
    name: str
    header: list[str]
    rows: list[list[str]]  # each is as long as the header
    lines: list[int]  # where each row starts in the file
    separator: str
    bom: bool

    def column(self, *titles: str) -> int | None:
        """The column with the first of these titles that there is, however it is spelled."""
        found = [fold(title) for title in self.header]
        return next((found.index(each) for each in map(fold, titles) if each in found), None)

    def place(self, row: list[str]) -> str:
        """The file and the line of a row, to start a message with."""
        return f"{self.name}, line {self.lines[self.rows.index(row)]}"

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
    file = open_roster(path)
    if not (header := file.header(is_header)):
        raise UserError(f"{path} is not {expected}.")
    return sheet_under(header, file)


def open_roster(path: Path) -> CsvFile:
    return CsvFile(path, max_mb=MAX_MB, max_columns=MAX_COLUMNS)


def sheet_under(header: Header, file: CsvFile) -> Sheet:
    titled = [at for at, title in enumerate(header.titles) if title.strip()]
    kept = slice(titled[0], titled[-1] + 1) if titled else slice(None)
    most = min(MAX_ROWS, MAX_CELLS // len(header.titles))
    rows = {line: row[kept] for line, row in islice(file.body(header), most + 1)}
    if len(rows) > most:
        raise UserError(
            f"{file.path} is over the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells."
        )
    return Sheet(
        name=str(file.path),
        header=header.titles[kept],
        rows=list(rows.values()),
        lines=list(rows),
        separator=header.separator,
        bom=file.bom,
    )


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
    text = unicodedata.normalize("NFKC", cell.strip()[:_MAX_COMPARED])
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def cell_at(row: Sequence[str], column: int | None) -> str:
    if column is None:
        return ""
    return unicodedata.normalize("NFC", " ".join(row[column].replace("\0", "").split()))


def fold(text: str) -> str:
    """Only the letters and digits, without case or accents."""
    plain = unicodedata.normalize("NFKD", text[:_MAX_COMPARED].casefold())
    return "".join(filter(str.isalnum, plain))
