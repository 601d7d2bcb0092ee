"""Read an assignment's `source/` folder as `nbgrader generate_assignment` does, writing nothing."""

import json
import os
import shutil
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import msgspec
import nbformat
from nbgrader import utils
from nbgrader.converters import GenerateAssignment
from nbgrader.coursedir import CourseDirectory
from nbgrader.nbgraderformat import MetadataValidator
from nbgrader.preprocessors import (
    CheckCellMetadata,
    ClearSolutions,
    IncludeHeaderFooter,
    InstantiateTests,
    SaveCells,
)
from traitlets.utils.importstring import import_item

from autograder.course.config import QUIET
from autograder.course.fingerprint import libraries_digest
from autograder.course.state import State
from autograder.digests import digest, files_digest
from autograder.model import Notebook, UserError
from autograder.notebooks import read_notebook

# A cell's metadata holds the instructor's text under this key while nbgrader's steps cut it down.
FULL_TEXT = "autograder_full_text"


def source_notebooks(folder: Path) -> list[Path]:
    return sorted(each for each in folder.glob("*.ipynb") if not each.name.startswith("."))


def supplied_files(
    folder: Path, ignore: Sequence[str], own: Sequence[str] = (), private: Sequence[Path] = ()
) -> dict[str, Path]:
    """The files that go with the notebooks, less those in `own`, which each student hands in.

    A subfolder with nothing withheld and no link in it is one entry, however many files it has.
    Links are followed, but never in a circle or to a folder that holds anything `private`.
    """

    def walk(here: Path, way: tuple[Path, ...]) -> Iterator[tuple[Path, bool]]:
        way = (*way, here.resolve())
        for path in sorted(here.iterdir()):
            withheld = any(fnmatch(path.name, pattern) for pattern in (*ignore, "*.ipynb"))
            if withheld or path.relative_to(folder).as_posix() in own:
                yield path, False
            elif not path.is_dir():
                yield path, path.is_file()
            elif path.is_symlink() and any(each.is_relative_to(path.resolve()) for each in way):
                yield path, False
            else:
                inside = list(walk(path, way))
                whole = all(wanted and not each.is_symlink() for each, wanted in inside)
                yield from [(path, True)] if whole else inside

    files = {
        path.relative_to(folder).as_posix(): path.resolve()
        for path, wanted in walk(folder, tuple(private))
        if wanted
    }
    for name in files:
        if (legible := os.fsencode(name).decode(errors="replace")) != name:
            raise UserError(f"The name of {folder / legible} is not in UTF-8. Rename the file.")
    return files


class SourceReader:
    """Runs the configured `GenerateAssignment` steps, other than the one that saves cells."""

    def __init__(self, directory: CourseDirectory, state: State) -> None:
        self._directory = directory
        self._root = Path(directory.root)
        self._state = state
        converter = GenerateAssignment(directory, config=directory.config, log=QUIET)
        self._converter = converter
        self._steps = [
            import_item(step) if isinstance(step, str) else step for step in converter.preprocessors
        ]

    def read(self, assignment: str, path: Path) -> Notebook:
        try:
            released = self._release(assignment, path)
        except (UserError, OSError):
            raise
        except Exception as error:
            cause = getattr(error, "message", None) or str(error) or type(error).__name__
            raise UserError(f"{path} cannot be made into an assignment: {cause}") from error
        full_texts = [cell.metadata.pop(FULL_TEXT, cell.source) for cell in released.cells]
        notebook = read_notebook(json.dumps(released).encode(), path.name)
        cells = tuple(
            msgspec.structs.replace(cell, hidden_source=None if text == node.source else text)
            for cell, node, text in zip(notebook.cells, released.cells, full_texts, strict=True)
        )
        return msgspec.structs.replace(notebook, name=path.stem, cells=cells)

    def _release(self, assignment: str, path: Path) -> Any:
        with warnings.catch_warnings(action="ignore"):  # about cells without an id
            node = nbformat.reads(path.read_text("utf-8-sig"), as_version=4)
        _require_python(node, path)
        validator = MetadataValidator()
        validator.log = QUIET
        validator.upgrade_notebook_metadata(node)
        names = {"assignment": assignment, "notebook": path.stem, "student": "."}
        resources = {
            "metadata": {"name": path.stem, "path": str(path.parent)},
            "nbgrader": names | {"db_url": self._directory.db_url},
        }
        checked = False
        for step in self._steps:
            if isinstance(step, type):
                step = step(parent=self._converter, log=QUIET)
            if isinstance(step, ClearSolutions | SaveCells):
                # nbgrader grades with the text that it saves, which has no solutions any more.
                for cell in node.cells:
                    if isinstance(step, ClearSolutions) or not utils.is_solution(cell):
                        cell.metadata[FULL_TEXT] = cell.source
            if isinstance(step, IncludeHeaderFooter):
                step.header = step.header and str(self._root / step.header)
                step.footer = step.footer and str(self._root / step.footer)
            if isinstance(step, CheckCellMetadata):
                if step.enabled and not checked:
                    validator.validate_nb(node)  # the step itself hides what is wrong
                checked = True
            elif isinstance(step, InstantiateTests):
                self._expand_autotests(step, node, resources, path)
            elif not isinstance(step, SaveCells):
                node, resources = step(node, resources)
        return node

    def _expand_autotests(self, step: Any, node: Any, resources: Any, path: Path) -> None:
        """Expansion runs the solutions in a Jupyter kernel, so its outcome is kept."""
        code = [cell for cell in node.cells if cell.cell_type == "code"]
        if not step.enabled or not any(step.autotest_delimiter in cell.source for cell in code):
            return
        templates = path.parent / step.autotest_filename
        if not templates.exists():
            templates = self._root / step.autotest_filename
        if not templates.exists():
            raise UserError(f"{path} has AUTOTEST lines, but {templates} is missing.")
        step.autotest_filename = str(templates)
        supplied = supplied_files(path.parent, self._directory.ignore)
        key = digest(
            [cell.source for cell in node.cells],
            [files_digest(each) for each in (templates, *supplied.values())],
            [step.autotest_delimiter, step.hashed_delimiter, step.use_salt],
            libraries_digest(),
        )
        name = f"autotests/{path.parent.name}/{path.stem}.json"
        with self._state.lock("autotests"):
            kept = json.loads(self._state.read(name) or "{}")
            if (kept.get("version"), kept.get("key")) != (1, key):
                with tempfile.TemporaryDirectory() as scratch:  # solutions may write files
                    shutil.copytree(path.parent, scratch, dirs_exist_ok=True)
                    step(node, resources | {"metadata": {"path": scratch}})
                kept = {"version": 1, "key": key, "sources": [cell.source for cell in code]}
                self._state.write(name, json.dumps(kept).encode(), durable=True)
        for cell, source in zip(code, kept["sources"], strict=True):
            cell.source = source


def _require_python(node: Any, path: Path) -> None:
    kernel = node.metadata.get("kernelspec", {})
    language = kernel.get("language") or node.metadata.get("language_info", {}).get("name")
    if language and "python" not in language.lower():
        raise UserError(
            f"{path} is written in {language} (kernel {kernel.get('name', 'unnamed')}). Only "
            "Python notebooks can be graded here: use stock nbgrader for this assignment."
        )
    if language:
        kernel["language"] = "python"  # the one spelling that ClearSolutions knows
