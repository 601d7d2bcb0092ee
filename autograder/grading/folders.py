"""A student's folders in `autograded/` and `feedback/`, as nbgrader's commands expect them."""

import hmac
import os
import re
import shutil
import textwrap
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from msgspec import structs

from autograder.course import Course
from autograder.course.fingerprint import PACKAGE, digest, files_digest
from autograder.course.receipts import SECRET, TIMESTAMP
from autograder.course.state import make_folder, write_atomically
from autograder.grading.store import Record
from autograder.model import CellResult, Grade, Notebook, NotebookResult, Output
from autograder.notebooks import write_notebook
from autograder.reports import feedback_page, sanitise_cell, sanitise_outputs

_PICTURE = re.compile(r"""(?:\]\(|src=["'])([^()"'\s:]+\.(?:png|jpe?g|gif|svg|webp))""", re.I)
_INDENTED = textwrap.TextWrapper(100, initial_indent="    ", subsequent_indent="    ")


class Folders:
    def __init__(self, course: Course, record: Record) -> None:
        self._course = course
        self._record = record
        where = (record.result.assignment, record.result.student)
        self._autograded = course.folder("autograded", *where)
        self._feedback = course.folder("feedback", *where)

    def autograded_stamp(self) -> str:
        """Changes when the folder has to be written again. A marker's edits are left alone."""
        record = self._record
        names = [TIMESTAMP, *(f"{name}.ipynb" for name in record.notebooks)]
        return digest(record.id, record.receipt, [(self._autograded / n).exists() for n in names])

    def feedback_stamp(self, standing: Grade) -> str:
        """Changes when a page would, or when something else has written over it."""
        record = self._record
        names = [TIMESTAMP, SECRET, *(f"{name}.html" for name in record.notebooks)]
        files = [_version(self._feedback / name) for name in names]
        around = structs.asdict(standing) | {"result": record.id}
        return digest(around, record.receipt, files, _reports_digest())

    def write_autograded(self) -> None:
        """With no folder, formgrader lists an ungradable submission as not graded."""
        result = self._record.result
        files = {f"{each.name}.ipynb": _marked_up(each) for each in result.notebooks}
        if self._autograded.is_dir():
            for path in self._autograded.iterdir():
                if path.is_dir() and not path.is_symlink():
                    shutil.rmtree(path)
                elif path.name not in files:
                    path.unlink()
        if result.status == "graded":
            self._write(self._autograded, files | dict(self._pictures()))
        elif self._autograded.is_dir():
            self._autograded.rmdir()

    def write_feedback(self, standing: Grade | None) -> None:
        """With no standing, only take away the pages of an earlier result."""
        names = self._record.notebooks if standing else ()
        pages = {f"{n}.html": feedback_page(standing, n).encode() for n in names if standing}
        for path in self._feedback.glob("*.html"):  # release_feedback publishes them all
            if path.name not in pages:
                path.unlink()
        if pages:
            self._write(self._feedback, pages)

    def _write(self, folder: Path, files: dict[str, bytes]) -> None:
        # release_feedback stops at the first student who lacks either of these files.
        receipt = self._record.receipt
        secret = receipt.secret or self._invented_secret()
        files = {TIMESTAMP: receipt.text.encode(), SECRET: secret.encode()} | files
        shared = self._course.shared
        for name, data in files.items():
            make_folder((folder / name).parent, 0o2775 if shared else None)
            write_atomically(folder / name, data, 0o664 if shared else 0o644)

    def _invented_secret(self) -> str:
        result = self._record.result
        label = f"feedback/{result.assignment}/{result.student}".encode()
        return hmac.new(self._course.state.secret, label, "sha256").hexdigest()

    def _pictures(self) -> Iterator[tuple[str, bytes]]:
        """The only supplied files that are copied: pictures that the instructor's text shows."""
        result = self._record.result
        source = self._course.folder("source", result.assignment)
        cells = (each.cell for notebook in result.notebooks for each in notebook.cells)
        text = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
        for name in {Path(unquote(each)) for each in _PICTURE.findall(text)}:
            inside = not name.is_absolute() and ".." not in name.parts
            if inside and os.path.isfile(source / name):  # noqa: PTH113 (takes any text)
                yield name.as_posix(), (source / name).read_bytes()


def _marked_up(notebook: NotebookResult) -> bytes:
    """The notebook that a marker reads in formgrader, hidden tests included."""
    cells = tuple(sanitise_cell(each.cell) for each in notebook.cells)
    outputs = [[*sanitise_outputs(each.outputs), *_verdicts(each)] for each in notebook.cells]
    safe = Notebook(name=notebook.name, cells=cells, metadata=notebook.metadata)
    return write_notebook(safe, hidden=True, outputs=outputs)


def _verdicts(cell: CellResult) -> list[Output]:
    lines = []
    for check in cell.checks:
        score = "?" if check.status == "fault" else f"{check.score:g}"
        lines.append(f"[{check.status}] {score}/{check.points:g}  {check.title}\n")
        lines += [f"{_INDENTED.fill(finding.message)}\n" for finding in check.findings]
    return [{"output_type": "stream", "name": "stdout", "text": "".join(lines)}] if lines else []


def _version(path: Path) -> tuple[int, int] | None:
    try:
        found = path.stat()
    except FileNotFoundError:
        return None
    return found.st_size, found.st_mtime_ns


@cache
def _reports_digest() -> str:
    return files_digest(PACKAGE / "reports")
