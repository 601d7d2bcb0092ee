"""The file to audit, and the files beside it that it may read."""

import importlib.util
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from autograder.model import Cell, Ungradable, UserError
from autograder.notebooks import read_notebook
from autograder.tracing.paths import ELSEWHERE, file_name
from autograder.tracing.records import Code

MAX_BYTES = 200 << 20  # of the file itself, outputs included
MAX_ENTRIES = 200  # beside it; of more, only those that it names are given to it
_MAX_NAMED = 200_000  # in a folder that it names
_MAX_DEPTH = 6
_COURSE = "nbgrader_config.py"
_COURSE_PRIVATE = (
    *(_COURSE, ".autograder", "gradebook.db"),
    *("reference", "source", "submitted", "autograded", "feedback"),
)


@dataclass(frozen=True)
class Document:
    cells: tuple[Cell, ...]
    script: str | None  # its name, if it is not a notebook

    @property
    def code(self) -> list[Code]:
        return [Code(cell.source, cell.number) for cell in self.cells if cell.cell_type == "code"]


def read_document(path: Path) -> Document:
    suffix = path.suffix.lower()
    if suffix not in (".py", ".ipynb"):
        raise UserError(f"{path.name} is neither a notebook (.ipynb) nor a Python script (.py).")
    try:
        if not path.is_file():
            raise UserError(f"There is no file {path}.")
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{path.name} is larger than the limit of {MAX_BYTES >> 20} MB.")
        data = path.read_bytes()
        if suffix == ".ipynb":
            return Document(read_notebook(data, path.name).cells, None)
        source = importlib.util.decode_source(data)
    except Ungradable as error:
        raise UserError(str(error)) from None
    except (OSError, SyntaxError, ValueError) as error:
        raise UserError(f"{path.name} could not be read: {error}") from None
    return Document((Cell(cell_type="code", role="own", source=source, number=1),), path.name)


def files_beside(path: Path, document: Document) -> tuple[dict[str, Path], list[Path]]:
    """The files and folders that the sandbox gets, by name, and those that it must never see."""
    folder = path.absolute().parent.resolve()
    picker = _Picker(folder, "\n".join(cell.source for cell in document.code))
    given = {str(entry.relative_to(folder)): entry for entry in picker.within(folder)}
    given |= _elsewhere(folder, "\n".join(cell.source for cell in document.code))
    return given, [each for parent in (folder, *folder.parents) for each in _private(parent)]


def _elsewhere(folder: Path, code: str) -> dict[str, Path]:
    """The files in the rest of its repository that the code names and that are not beside it."""
    root = next((each for each in (folder, *folder.parents) if os.path.exists(each / ".git")), None)  # noqa: PTH110
    texts = re.findall(r"""['"]([^'"\n]+\.\w{1,8}(?:\?[^'"\n]*)?)['"]""", code)
    wanted = {file_name(text).casefold() for text in texts}
    wanted -= {entry.name.casefold() for entry in _entries(folder)}
    found, todo, budget = {}, [root] if root and wanted else [], _MAX_NAMED
    while todo and budget > 0:
        entries = _entries(todo.pop())
        budget -= len(entries)
        for entry in (e for e in entries if not (e == folder or e.is_symlink() or _is_private(e))):
            if entry.is_dir():
                todo.append(entry)
            elif root and entry.name.casefold() in wanted:
                found[f"{ELSEWHERE}/{entry.relative_to(root)}"] = entry
    return found


class _Picker:
    """Leaves out dotfiles and a course's private parts. A crowd is left out unless it is named."""

    def __init__(self, folder: Path, code: str) -> None:
        self._folder, self._code = folder, code

    def within(self, folder: Path) -> Iterator[Path]:
        entries = [entry for entry in _entries(folder) if not _is_private(entry)]
        for entry in entries:
            named = entry.name in self._code or (entry.suffix == ".py" and entry.stem in self._code)
            if (len(entries) > MAX_ENTRIES and not named) or not self._may_follow(entry):
                continue
            if entry.is_file():
                yield entry
            elif entry.is_dir() and len(entry.relative_to(self._folder).parts) <= _MAX_DEPTH:
                plain = _is_plain(entry, _MAX_NAMED if named else MAX_ENTRIES)
                if plain:
                    yield entry
                elif named or (plain is not None and not entry.is_symlink()):
                    yield from self.within(entry)

    def _may_follow(self, entry: Path) -> bool:
        """A link may lead to data elsewhere, but to nothing private and not back up."""
        if not entry.is_symlink():
            return True
        target = Path(os.path.realpath(entry))
        way = [each for each in (target, *target.parents) if not self._folder.is_relative_to(each)]
        return bool(way) and entry.name in self._code and not any(map(_is_private, way))


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def _private(folder: Path) -> list[Path]:
    is_course = os.path.isfile(folder / _COURSE)  # noqa: PTH113 (Path's raises if it may not look)
    return [folder / name for name in _COURSE_PRIVATE] if is_course else []


def _is_private(entry: Path) -> bool:
    if entry.name.startswith(".") or not os.access(entry, os.R_OK):
        return True
    return entry.name in _COURSE_PRIVATE and entry in _private(entry.parent)


def _is_plain(folder: Path, limit: int) -> bool | None:
    """Whether a folder holds no link and nothing private; None if it holds more than `limit`."""
    todo, plain = [folder], True
    while todo:
        entries = _entries(todo.pop())
        if (limit := limit - len(entries)) < 0:
            return None
        usual = [each for each in entries if not (each.is_symlink() or _is_private(each))]
        plain &= len(usual) == len(entries)
        todo += filter(Path.is_dir, usual)
    return plain
