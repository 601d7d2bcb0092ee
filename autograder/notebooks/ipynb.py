"""The notebook file format, read leniently and written strictly.

nbformat is not used: it is slow to import, and refuses files that Jupyter's users can still open.
"""

import hashlib
import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from autograder.model import Cell, Notebook, Output, Role, Ungradable
from autograder.notebooks.document import MAX_CELLS, Allowance, TooLarge, read_document

MAX_LINES = 100_000
MAX_CODE = 2_000_000  # characters
MAX_TEXT = 20_000_000  # characters; Markdown may have pictures in it
MAX_DEPTH = 20  # metadata below this is dropped
UNREADABLE = "\N{REPLACEMENT CHARACTER}"

_NOT_TEXT = re.compile("[\0\ud800-\udfff]")
_CELL_ID = re.compile(r"[a-zA-Z0-9_-]{1,64}")


def clean(text: str) -> str:
    """Replace what can be neither compiled nor stored: NUL and lone surrogates."""
    return _NOT_TEXT.sub(UNREADABLE, text)


def read_notebook(data: bytes, name: str, allowance: Allowance | None = None) -> Notebook:
    """Read a notebook of any nbformat version, without its outputs."""
    name = clean(name).removesuffix(".ipynb")
    label = f"`{name}`" if "." in name else f"`{name}.ipynb`"
    document = _mapping(read_document(data, label, allowance or Allowance()))
    cells = document.get("cells")
    if cells is None and isinstance(sheets := document.get("worksheets"), list):
        pages = (_mapping(sheet).get("cells") for sheet in sheets)
        cells = [cell for page in pages if isinstance(page, list) for cell in page]
    if not isinstance(cells, list):
        raise Ungradable(f"{label} is JSON but not a notebook: it has no list of cells.")
    if len(cells) > MAX_CELLS:
        raise TooLarge(f"{label} is over the limit of {MAX_CELLS:,} cells.")
    read = tuple(_cell(_mapping(cell), number, label) for number, cell in enumerate(cells, 1))
    for what, limit, size in (
        ("lines", MAX_LINES, sum(cell.source.count("\n") for cell in read)),
        ("characters of code", MAX_CODE, sum(len(c.source) for c in read if c.cell_type == "code")),
        ("characters", MAX_TEXT, sum(len(cell.source) for cell in read)),
    ):
        if size > limit:
            raise TooLarge(f"The cells of {label} hold more than {limit:,} {what}.")
    metadata = {k: v for k, v in _mapping(document.get("metadata")).items() if k != "widgets"}
    return Notebook(name=name, cells=read, metadata=_plain(metadata))


def write_notebook(
    notebook: Notebook,
    *,
    hidden: bool = False,
    outputs: Sequence[Sequence[Output]] | None = None,
) -> bytes:
    """Return valid nbformat 4.5, laid out as Jupyter saves it.

    `hidden` writes the instructor's text where a cell has one. `outputs` has a list for each cell.
    """
    cells = []
    taken: set[str] = set()
    for index, cell in enumerate(notebook.cells):
        cell_id = cell.id or f"cell-{index}"
        while cell_id in taken:
            cell_id = f"{cell_id[:40]}-{index}" if cell_id == cell.id else f"x{cell_id}"
        taken.add(cell_id)
        entry: dict[str, Any] = {
            "cell_type": cell.cell_type,
            "id": cell_id,
            "metadata": _metadata(cell),
            "source": (cell.code if hidden else cell.source).splitlines(keepends=True),
        }
        if cell.cell_type == "code":
            entry |= {"execution_count": None, "outputs": list(outputs[index]) if outputs else []}
        elif cell.attachments:
            entry["attachments"] = cell.attachments
        cells.append(entry)
    document = {"cells": cells, "metadata": notebook.metadata, "nbformat": 4, "nbformat_minor": 5}
    text = json.dumps(document, indent=1, sort_keys=True, ensure_ascii=False)
    return f"{text}\n".encode(errors="replace")


def is_locked(cell: Cell) -> bool:
    """Whether the instructor's text replaces the student's."""
    if cell.role != "given":
        return cell.role in ("test", "task")
    return cell.hidden_source is not None or bool(_nbgrader_metadata(cell.metadata).get("locked"))


def is_as_released(cell: Cell) -> bool:
    """Whether a locked cell still has the checksum that nbgrader gave it."""
    graded = cell.role == "test"
    parts = (cell.source, cell.cell_type, graded, False, True, cell.grade_id)
    text = "".join(map(str, (*parts, cell.points) if graded else parts))
    checksum = hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()
    return bool(checksum == _nbgrader_metadata(cell.metadata).get("checksum"))


def _cell(raw: Mapping[str, Any], number: int, label: str) -> Cell:
    kind = raw.get("cell_type")
    source = raw.get("source") or raw.get("input") or ""
    if isinstance(source, list):
        lines = [line for line in source if line is not None]
        if all(isinstance(line, str) for line in lines):
            # The oldest formats, and some scripts, leave the line ends out.
            source = ("" if any("\n" in line for line in lines) else "\n").join(lines)
    if not isinstance(source, str):
        raise Ungradable(f"Cell {number} of {label} is damaged: its source is not text.")
    source = clean(source).replace("\r\n", "\n").replace("\r", "\n")
    if kind == "heading":
        level = raw.get("level")
        source = f"{'#' * (level if type(level) is int and 0 < level < 7 else 1)} {source}"
    metadata = _plain(_mapping(raw.get("metadata")))
    nbgrader = _nbgrader_metadata(metadata)
    role = _role(nbgrader)
    grade_id, cell_id = nbgrader.get("grade_id"), raw.get("id")
    is_text = kind in ("markdown", "heading", "html")
    return Cell(
        cell_type="markdown" if is_text else "raw" if kind in ("raw", "plaintext") else "code",
        role=role,
        source=source,
        grade_id=grade_id if grade_id and isinstance(grade_id, str) else None,
        points=_points(nbgrader) if role in ("test", "written", "task") else 0.0,
        number=number,
        id=cell_id if isinstance(cell_id, str) and _CELL_ID.fullmatch(cell_id) else None,
        metadata=metadata,
        attachments=_attachments(raw.get("attachments")),
    )


def _role(nbgrader: Mapping[str, Any]) -> Role:
    if nbgrader.get("task"):
        return "task"
    if nbgrader.get("solution"):
        return "written" if nbgrader.get("grade") else "answer"
    return "test" if nbgrader.get("grade") else "given"


def _points(nbgrader: Mapping[str, Any]) -> float:
    try:
        points = float(nbgrader.get("points", 0))  # the first schema kept them as text
    except (TypeError, ValueError):
        return 0.0
    return points if 0 < points < math.inf else 0.0


def _metadata(cell: Cell) -> dict[str, Any]:
    """The cell's metadata, with nbgrader's part in today's schema and true to `cell`."""
    metadata = {key: value for key, value in cell.metadata.items() if key != "nbgrader"}
    if cell.grade_id is None:
        return metadata
    old = _nbgrader_metadata(cell.metadata)
    nbgrader = {key: old[key] for key in ("cell_type", "checksum") if key in old} | {
        "schema_version": 3,
        "grade_id": cell.grade_id,
        "grade": cell.role in ("test", "written"),
        "solution": cell.role in ("answer", "written"),
        "task": cell.role == "task",
        "locked": bool(old.get("locked", cell.role not in ("answer", "written"))),
    }
    if cell.role in ("test", "written", "task"):
        nbgrader["points"] = int(cell.points) if cell.points % 1 == 0 else cell.points
    return metadata | {"nbgrader": nbgrader}


def _attachments(raw: object) -> dict[str, Any]:
    return {
        name: {
            kind: "".join(map(str, data)) if isinstance(data, list) else data
            for kind, data in _mapping(bundle).items()
            if isinstance(data, str | list)
        }
        for name, bundle in _plain(_mapping(raw)).items()
    }


def _nbgrader_metadata(metadata: Mapping[str, Any]) -> Mapping[str, Any]:
    return _mapping(metadata.get("nbgrader"))


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _plain(value: Any, depth: int = MAX_DEPTH) -> Any:
    """A copy that every serialiser takes: shallow, finite and valid Unicode."""
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, dict):
        return {clean(k): _plain(v, depth - 1) for k, v in value.items()} if depth else {}
    if isinstance(value, list):
        return [_plain(each, depth - 1) for each in value] if depth else []
    return value if value is None or abs(value) < 2**63 else None
