"""Digests that tell whether anything that can change a grade has changed."""

import hashlib
import os
import sys
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

import msgspec

from autograder.model import Assignment, Notebook

PACKAGE = Path(__file__).parent.parent
# The parts of this package that show results or carry them about, and decide none.
VIEWS = {"authoring", "bundled", "cli", "course", "lms", "portal", "reports"}


def digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(parts, order="deterministic")).hexdigest()


def files_digest(path: Path) -> str:
    """The contents of a file, or the names and contents of everything in a folder."""
    if path.is_dir():
        return digest([(os.fsencode(each.name), files_digest(each)) for each in _entries(path)])
    if not path.is_file():
        return ""
    stat = path.stat()
    return _file_digest(path, stat.st_ino, stat.st_size, stat.st_ctime_ns)


@lru_cache(maxsize=65536)
def _file_digest(path: Path, *_version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _entries(folder: Path) -> list[Path]:
    caches = ("__pycache__", ".ipynb_checkpoints", ".git")
    return sorted(each for each in folder.iterdir() if each.name not in caches)


def with_fingerprint(assignment: Assignment) -> Assignment:
    files = assignment.supplied | assignment.own_files
    fingerprint = digest(
        assignment.name,
        notebooks_digest(assignment.notebooks),
        {key: files_digest(path) for key, path in files.items()},
        assignment.reference and reference_digest(assignment.reference),
        assignment.secret,
        assignment.limits,
        libraries_digest(),
        engine_digest(),
    )
    return msgspec.structs.replace(assignment, fingerprint=fingerprint)


def notebooks_digest(notebooks: Iterable[Notebook]) -> str:
    """What the notebooks say. Running and saving one in Jupyter leaves this as it was."""
    return digest(
        [
            (notebook.name, cell.cell_type, cell.role, cell.grade_id, cell.points, cell.source,
             cell.hidden_source, cell.metadata.get("tags"), cell.attachments)
            for notebook in notebooks
            for cell in notebook.cells
        ]
    )  # fmt: skip


def reference_digest(folder: Path) -> str:
    """An assignment's folder in `reference/`, the shared files, and any other folder it names."""
    entries = _entries(folder.parent)
    others = {each for each in entries if (each / "checks.py").exists()} - {folder}
    used = [each for each in entries if each not in others]
    for each in used:  # grows as we go
        code = b"".join(
            file.read_bytes() for file in ([each] if each.suffix == ".py" else each.rglob("*.py"))
        )
        named = sorted(other for other in others if os.fsencode(other.name) in code)
        used += named
        others -= set(named)
    return digest([(os.fsencode(each.name), files_digest(each)) for each in used])


def libraries_digest() -> str:
    """Python's version and that of every installed distribution, from their folders' names."""
    installed = {each.name for entry in sys.path for each in Path(entry).glob("*.dist-info")}
    return digest(sys.version, sorted(installed))


@cache
def engine_digest() -> str:
    """Our own grading code: an install from a git URL changes it under one version number."""
    return digest([files_digest(each) for each in _entries(PACKAGE) if each.name not in VIEWS])
