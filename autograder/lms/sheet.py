"""CSV files as spreadsheets save them, and as they may safely open them."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from pathlib import Path

from msgspec import Struct

from autograder.model import UserError

MAX_BYTES = 50 * 2**20
MAX_ROWS = 50_000
MAX_TITLE_ROWS = 20
_NUMBER = re.compile(r"-?(\d{1,9}([.,]\d*)?|[.,]\d+)([eE][+-]?0?\d)?")

csv.field_size_limit(MAX_BYTES)  # Moodle puts a student's whole online text in one cell


class Sheet(Struct, frozen=True, kw_only=True):
    name: str
    header: list[str]
    rows: list[list[str]]  # none is empty, and each is as long as the header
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
        comma = "," in like or ("." not in like and self.separator == ";")
        return f"{value:.2f}".replace(".", "," if comma else ".")


def read_sheet(
    path: Path, is_header: Callable[[list[str], list[list[str]]], bool], expected: str
) -> Sheet:
    """Find the separator and the row at which `is_header(row, the next rows)` holds."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_BYTES >> 20} MB.")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(
            f"{path} is not UTF-8 text. Use the download as it came, or save it as CSV UTF-8."
        ) from None
    for separator in ",;\t":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
        rows = list(islice((row for row in reader if any(map(str.strip, row))), MAX_ROWS + 1))
        if len(rows) > MAX_ROWS:
            raise UserError(f"{path} has more than {MAX_ROWS:,} rows.")
        for at, row in enumerate(rows[:MAX_TITLE_ROWS]):
            if is_header(row, rows[at + 1 : at + 2]):
                header, *body = _squared(rows[at:], path)
                bom = data.startswith(b"\xef\xbb\xbf")
                return Sheet(name=str(path), header=header, rows=body, separator=separator, bom=bom)
    raise UserError(f"{path} is not {expected}.")


def _squared(rows: list[list[str]], path: Path) -> list[list[str]]:
    """Without the empty columns around the table, or the header where it is repeated."""
    titled = [index for index, title in enumerate(rows[0]) if title.strip()]
    start, end = titled[0], titled[-1] + 1
    for row in rows:
        if any(map(str.strip, row[len(rows[0]) :])):
            raise UserError(f"{path}: the row of {row[0][:80]!r} has more cells than the header.")
    kept = [rows[0], *(row for row in rows if row != rows[0])]
    return [(row + [""] * (end - len(row)))[start:end] for row in kept]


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
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def cell_at(row: Sequence[str], column: int | None) -> str:
    return "" if column is None else unicodedata.normalize("NFC", row[column].strip())


def fold(text: str) -> str:
    """Only the letters and digits, without case or accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))
