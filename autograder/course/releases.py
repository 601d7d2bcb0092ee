"""Every version of a notebook that students may have fetched.

Releasing a mended notebook overwrites the old one, so each version that is seen is kept.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from autograder.course.state import State
from autograder.model import Cell, Notebook, Ungradable, UserError
from autograder.notebooks import read_notebook
from autograder.notebooks.mends import find_mends

_NONE = b'{"version": 1, "notebooks": {}}'
_Version = tuple[Cell, ...]


class _Releases(Struct):
    version: Literal[1]
    notebooks: dict[str, list[_Version]]


def mends_since_release(
    state: State, assignment: str, notebooks: Iterable[Notebook], folders: Sequence[Path]
) -> dict[str, dict[str, str]]:
    """As `Assignment.mends`. `folders` may each hold a released copy of the assignment."""
    name, mends = f"releases/{assignment}.json", {}
    with state.lock("releases"):
        kept = _load(state, name)
        for notebook in notebooks:
            versions = kept.notebooks.setdefault(notebook.name, [])
            for folder in folders:
                if (found := _read(folder / f"{notebook.name}.ipynb")) and found not in versions:
                    versions.append(found)
                    state.write(name, msgspec.json.encode(kept), durable=True)
            changed = [find_mends(version, notebook.cells) for version in versions]
            if any(changed):
                mends[notebook.name] = {old: new for each in changed for old, new in each.items()}
    return mends


def _load(state: State, name: str) -> _Releases:
    try:
        return msgspec.json.decode(state.read(name) or _NONE, type=_Releases)
    except msgspec.DecodeError as error:
        raise UserError(f"{state.folder / name} is damaged ({error}). Restore it.") from None


def _read(path: Path) -> _Version | None:
    with suppress(OSError, Ungradable):
        return tuple(
            Cell(cell_type="code", role=cell.role, source=cell.source, grade_id=cell.grade_id)
            for cell in read_notebook(path.read_bytes(), path.name).cells
            if cell.cell_type == "code"
        )
    return None
