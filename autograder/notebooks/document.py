"""A notebook's JSON, read within limits on time and memory whatever is in it.

A few bytes of JSON can stand for a hundred of Python objects, so values are counted before any is
built. Saved outputs are skipped, and never built at all.
"""

import codecs
import json
import re
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import islice

import msgspec
from msgspec import Raw, Struct

from autograder.model import Ungradable

MAX_CELLS = 5000
MAX_VALUES = 300_000  # lines, and entries of metadata
MAX_SOURCE = 24 << 20
MAX_KEPT = 64 << 20  # with the pictures that are attached
MAX_IRREGULAR = 16 << 20  # of a file that is not strictly JSON, outputs included
_MAX_METADATA = 1 << 20  # more than this is the state of widgets

# A string, which is passed over, or the start of a value.
_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[{\[,]', re.DOTALL)
_OTHER_FORMATS = (
    (rb"\s*+\Z", "is empty"),
    (rb"PK\x03\x04", "is a zip archive or an office document, not a notebook"),
    (rb"%PDF", "is a PDF, not a notebook"),
    (rb"\s*+<", "is a web page (HTML), not a notebook"),
    (rb"version https://git-lfs", "is a Git LFS pointer, not the notebook itself"),
    (rb"(?s).{0,20000000}\n<<<<<<< ", "holds an unresolved Git merge conflict"),
    (rb"\s*+(#|import |from |def )", "is a script or plain text, not a notebook"),
)


class TooLarge(Ungradable):
    """A limit was passed, and nothing more of the submission is read."""


@dataclass
class Allowance:
    """What the notebooks of one submission may still hold together."""

    tokens: int = 2 * MAX_VALUES  # most values are a comma and a string
    size: int = MAX_KEPT

    def spend(self, data: bytes, label: str) -> None:
        self.size -= len(data)
        if self.size < 0:
            raise TooLarge(f"{label} is over the limit of {MAX_KEPT >> 20} MB without its outputs.")
        self.tokens -= sum(1 for _ in islice(_TOKEN.finditer(data), self.tokens + 1))
        if self.tokens < 0:
            raise TooLarge(f"{label} is over the limit of {MAX_VALUES:,} lines and other values.")


_cells_read: ContextVar[int] = ContextVar("cells_read")
_NULL = Raw(b"null")


class _TooManyCells(Exception):
    pass


class _Cell(Struct):
    cell_type: Raw = _NULL
    id: Raw = _NULL
    source: Raw = _NULL
    input: Raw = _NULL
    level: Raw = _NULL
    metadata: Raw = _NULL
    attachments: Raw = _NULL

    def __post_init__(self) -> None:
        _cells_read.set(count := _cells_read.get() + 1)
        if count > MAX_CELLS:
            raise _TooManyCells


class _Notebook(Struct):
    cells: list[_Cell]
    metadata: Raw = _NULL


class _Kernel(Struct):
    kernelspec: Raw = Raw(b"{}")
    language_info: Raw = Raw(b"{}")


def read_document(data: bytes, label: str, allowance: Allowance) -> object:
    try:
        try:
            slim = _without_outputs(data, label)
        except ValueError:  # damaged, an old format, or JSON as only Python's reader takes it
            if len(data) > MAX_IRREGULAR:
                raise
            allowance.spend(data, label)
            return _leniently(data)
        allowance.spend(slim, label)
        try:
            return msgspec.json.decode(slim)
        except ValueError:
            if len(slim) > MAX_IRREGULAR:
                raise
            return _leniently(slim)
    except _TooManyCells:
        raise TooLarge(f"{label} is over the limit of {MAX_CELLS:,} cells.") from None
    except RecursionError:
        raise Ungradable(f"{label} is nested too deeply to be a notebook.") from None
    except ValueError as error:
        where = f" at line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        causes = (cause for start, cause in _OTHER_FORMATS if re.match(start, data))
        cause = next(causes, f"is damaged or cut short: its JSON is not valid{where}")
        raise Ungradable(
            f"{label} {cause}. Save the notebook from Jupyter and hand it in again."
        ) from None


def _without_outputs(data: bytes, label: str) -> bytes:
    _cells_read.set(0)
    start = len(codecs.BOM_UTF8) * data.startswith(codecs.BOM_UTF8)
    notebook = msgspec.json.decode(memoryview(data)[start:], type=_Notebook)
    if len(notebook.metadata) > _MAX_METADATA:
        kernel = msgspec.json.decode(notebook.metadata, type=_Kernel)
        if len(kernel.kernelspec) + len(kernel.language_info) > _MAX_METADATA:
            kernel = _Kernel()
        notebook.metadata = Raw(msgspec.json.encode(kernel))
    sizes = [[len(part) for part in msgspec.structs.astuple(cell)] for cell in notebook.cells]
    if sum(sum(each[:-1]) for each in sizes) > MAX_SOURCE:
        raise TooLarge(f"The cells of {label} hold more than {MAX_SOURCE >> 20} MB of text.")
    if sum(map(sum, sizes)) > MAX_KEPT:
        raise TooLarge(f"{label} is over the limit of {MAX_KEPT >> 20} MB without its outputs.")
    return msgspec.json.encode(notebook)


def _leniently(data: bytes) -> object:
    text = data.decode(json.detect_encoding(data), "replace")
    return json.loads(text.rstrip("\0"), strict=False)  # some transfers pad a file
