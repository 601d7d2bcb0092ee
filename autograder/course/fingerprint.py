"""Digests of what an assignment's grading uses, and of the software that runs it.

Runs are stored with the assignment's fingerprint, so every release must compute the same one.
"""

import os
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from msgspec import structs

from autograder.course.reference import code_of, used_files
from autograder.digests import digest as digest
from autograder.digests import files_digest as files_digest
from autograder.model import Assignment, Cell, Limits, Notebook
from autograder.notebooks.timeouts import cell_seconds

PACKAGE = Path(__file__).parent.parent
# A wheel carries the course inside the package; in a checkout it is the repository itself.
BUNDLED = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent
# The parts of this package that the judge runs.
JUDGE = (
    "audit",
    "checks",
    "datasets",
    "handouts",
    "judge",
    "leaks",
    "model",
    "notebooks",
    "sandbox",
    "tracing",
)


def with_fingerprint(assignment: Assignment) -> Assignment:
    files = assignment.supplied | assignment.own_files
    limits = structs.asdict(assignment.limits).items()
    checked = assignment.reference
    parts = {
        "notebooks": notebooks_digest(assignment.notebooks),
        "files": {name: files_digest(path) for name, path in files.items()},
        "reference": checked and reference_digest(checked),
        "secret": checked and assignment.secret,
        "limits": {name: value for name, value in limits if value != getattr(Limits(), name)},
        "programs": sorted(name for name, path in files.items() if _is_program(path)),
        "shared": sorted(name for name in assignment.shared if Path(name).is_absolute()),
        "working folder": assignment.working_folder,
        "timeouts": assignment.timeout_func and _timeouts(assignment),
        "mends": assignment.mends,
    }
    return structs.replace(
        assignment,
        # What is not in use is left out, so that a new setting keeps the fingerprints as they are.
        fingerprint=digest(assignment.name, {name: part for name, part in parts.items() if part}),
        environment=digest(libraries_digest(), _judge_digest()),
    )


def fingerprint_anywhere(assignment: Assignment) -> str:
    """Leaves out the paths that change when the course is put in another folder."""
    placeless = structs.replace(assignment, shared={}, reference=None, working_folder=None)
    used = used_files(assignment.reference) if assignment.reference else []
    secret = assignment.secret if used else None
    return digest(with_fingerprint(placeless).fingerprint, secret, sorted(map(files_digest, used)))


def _is_program(path: Path) -> bool:
    return path.is_file() and bool(path.stat().st_mode & 0o111)


def _timeouts(assignment: Assignment) -> list[float]:
    cells = [cell for notebook in assignment.notebooks for cell in notebook.cells if cell.runs]
    own = Cell(cell_type="code", role="own", source="")
    return [cell_seconds(assignment, cell) for cell in (own, *cells)]


def notebooks_digest(notebooks: Iterable[Notebook]) -> str:
    """Rewording the instructions, or running and saving in Jupyter, leaves this as it was."""
    return digest(
        [
            (notebook.name, cell.cell_type, cell.role, cell.grade_id, cell.points, _graded(cell))
            for notebook in notebooks
            for cell in notebook.cells
            if cell.role != "given" or cell.cell_type == "code"
        ]
    )


def _graded(cell: Cell) -> object:
    """The part of a cell that grading reads. A model answer or a mark scheme is for people."""
    if cell.cell_type == "code":
        return cell.source, cell.hidden_source, cell.metadata.get("tags")
    return cell.source if cell.role != "task" else None


def reference_digest(folder: Path) -> str:
    return digest(
        [
            (
                os.fsencode(os.path.relpath(path, folder)),
                code_of(path) if path.suffix == ".py" else files_digest(path),
            )
            for path in used_files(folder)
        ]
    )


def libraries_digest() -> str:
    """Python's version and that of every installed distribution, from their folders' names."""
    installed = {each.name for entry in sys.path for each in Path(entry).glob("*.dist-info")}
    return digest(sys.version, sorted(installed))


@cache
def _judge_digest() -> str:
    """Our own code, which an install from a git URL changes under one version number."""
    return digest([files_digest(PACKAGE / name) for name in JUDGE])
