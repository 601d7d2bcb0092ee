"""An author's own notebook in `reference/NAME/`, as the source of an assignment."""

import ast
import json
import re
from collections.abc import Container, Iterable
from pathlib import Path

import jupytext
from msgspec.structs import replace

from autograder.authoring.source import LESSON, METADATA, Source
from autograder.checks import Checks, Draw, load_checks
from autograder.datasets import Dataset
from autograder.handouts.drawing import is_personal, public_files
from autograder.model import Cell, Notebook, Ungradable, UserError
from autograder.notebooks import code, read_notebook, write_notebook

MAX_BYTES = 100 * 2**20
SOLUTION, HIDDEN_TESTS = "BEGIN SOLUTION", "BEGIN HIDDEN TESTS"
NO_ANSWERS = (
    "Students would get all of {}, since no cell is an answer. Put each solution between "
    "`### BEGIN SOLUTION` and `### END SOLUTION`."
)
_EXPORT = re.compile(r"\A(#.*\n)*?# jupyter:|^# ?%%.* nbgrader=", re.MULTILINE)
_LESSON_MARKER = re.compile(r"^# ?%%.* (answer|test|written)=", re.MULTILINE)


def own_notebook(folder: Path, source: Path) -> Path | None:
    """`NAME.ipynb`, one that is named as in `source/NAME/`, or a jupytext export as `lesson.py`.

    Any other notebook in the folder is the author's scratch work.
    """
    if (lesson := folder / LESSON).is_file():
        text = lesson.read_text("utf-8-sig", errors="replace")
        return lesson if _EXPORT.search(text) and not _LESSON_MARKER.search(text) else None
    names = [f"{folder.name}.ipynb", *sorted(each.name for each in source.glob("*.ipynb"))]
    return next((folder / name for name in names if (folder / name).is_file()), None)


def read_own(path: Path) -> Notebook:
    """A Jupyter notebook, or any text form of one that jupytext reads."""
    if not path.is_file():
        raise UserError(f"There is no file {path}. Name a notebook, or a jupytext export of one.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over {MAX_BYTES >> 20} MB. Clear its outputs and try again.")
    data = path.read_bytes()
    if path.suffix.lower() != ".ipynb" and not data.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
        try:
            text = data.decode("utf-8-sig").replace("\r\n", "\n")
            data = json.dumps(jupytext.reads(text, fmt={"extension": path.suffix})).encode()
        except UnicodeDecodeError:
            raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
        except Exception as error:
            raise UserError(f"{path} is no notebook that jupytext can read: {error}") from error
    try:
        notebook = read_notebook(data, path.name)
    except Ungradable as error:
        raise UserError(str(error)) from None
    # With jupytext's settings, saving a copy would write a paired file beside it.
    metadata = {key: value for key, value in notebook.metadata.items() if key != "jupytext"}
    return replace(notebook, metadata=metadata if "kernelspec" in metadata else metadata | METADATA)


def read_own_source(path: Path) -> Source:
    folder, notebook = path.parent, read_own(path)
    cells = with_roles(notebook.cells)
    if not any(cell.role in ("answer", "written", "task") for cell in cells):
        raise UserError(NO_ANSWERS.format(path))
    files: dict[str, bytes] = {}
    if (folder / "checks.py").exists():
        checks = load_checks(folder)
        if is_personal(checks):
            raise UserError(
                f"Personal handouts need a {LESSON} in {folder}, in place of a notebook."
            )
        for exercise, points in checks.points.items():
            cells = _with_test(cells, exercise, points, checks, path)
        _match_answers(cells, checks, path)
        files = public_files(checks, Draw())
        _refuse_hidden_rows(checks, files)
    name = f"{folder.name}.ipynb" if path.name == LESSON else path.name
    return Source({name: write_notebook(replace(notebook, cells=tuple(cells))), **files}, None)


def with_roles(cells: Iterable[Cell]) -> list[Cell]:
    """Where nbgrader's toolbar has not said what a cell is for, its markers do."""
    cells = list(cells)
    taken = {cell.grade_id for cell in cells}
    for position, cell in enumerate(cells):
        marked = [key for key in ("answer", "test", "written") if key in cell.metadata]
        points = cell.metadata.get("points")
        points = float(points) if isinstance(points, int | float) else None
        if cell.role == "given" and marked:
            name = f"{'test_' * (marked[0] == 'test')}{cell.metadata[marked[0]]}"
            cell = replace(cell, role=marked[0], grade_id=name, points=points or 0.0)
        elif cell.role == "given" and SOLUTION in cell.source and cell.cell_type == "code":
            cell = replace(cell, role="answer", grade_id=name_for(cell, taken))
        elif cell.role == "given" and (SOLUTION in cell.source or HIDDEN_TESTS in cell.source):
            role = "written" if SOLUTION in cell.source else "test"
            cell = replace(cell, role=role, points=1.0 if points is None else points)
        if cell.role != "given":
            # Nobody could type in a locked answer.
            metadata = {key: value for key, value in cell.metadata.items() if key != "nbgrader"}
            cell = replace(
                cell,
                grade_id=cell.grade_id or f"{cell.role}-{cell.id or position}",
                metadata=metadata if cells[position].role == "given" else cell.metadata,
            )
        cells[position] = cell
        taken.add(cell.grade_id)
    return cells


def functions_in(cell: Cell) -> list[ast.FunctionDef]:
    tree = code.parse(cell.source) if cell.cell_type == "code" else None
    return [node for node in tree.body if isinstance(node, ast.FunctionDef)] if tree else []


def name_for(cell: Cell, taken: Container[str | None]) -> str | None:
    """What an answer is about: its last function, as helpers come first, or its last variable."""
    names = [each.name for each in reversed(functions_in(cell))]
    if not (names or cell.grade_id):
        assigned = (each for each in reversed(code.statements(cell.source)) if not each.is_import)
        names = [name for each in assigned if len(each.binds) == 1 for name in each.binds]
    return next((n for n in names if n not in taken and n.isascii()), cell.grade_id)


def _with_test(
    cells: list[Cell], exercise: str, points: float, checks: Checks, path: Path
) -> list[Cell]:
    """With the cell that the checks give their points to. The author's tests keep their own."""
    answers = [(n, c) for n, c in enumerate(cells) if c.role == "answer" and c.cell_type == "code"]
    found = [n for n, cell in answers if cell.grade_id == exercise]
    found = found or [n for n, cell in answers if exercise in code.binds(cell.source)]
    if not found:
        where = next(each.location for each in checks.checks if each.exercise == exercise)
        names = sorted({name for _, cell in answers for name in code.defines(cell.source)})
        raise UserError(
            f"{where}: this check is for `{exercise}`, but no answer cell of {path.name} defines "
            f"it. They define: {', '.join(names) or 'no function'}."
        )
    test_id, cells = f"test_{exercise}", list(cells)
    for position, cell in enumerate(cells):
        if cell.grade_id == test_id:
            if cell.role == "test" and not cell.points and HIDDEN_TESTS not in cell.source:
                cells[position] = replace(cell, points=points)
                return cells
            cells[position] = replace(cell, grade_id=f"own-{test_id}")
    # By the first test that uses the answer, its helpers are defined. Hidden tests have not run.
    tests = (n for n, cell in enumerate(cells) if n > found[-1] and cell.role == "test")
    using = (n for n in tests if exercise in code.words(cells[n].source))
    source = f"# When you hand in, `{exercise}` is checked on data that you have not seen."
    test = Cell(cell_type="code", role="test", source=source, grade_id=test_id, points=points)
    cells.insert(next(using, found[-1] + 1), replace(test, id=f"checks-{exercise}"[:64]))
    return cells


def _match_answers(cells: list[Cell], checks: Checks, path: Path) -> None:
    solutions = {cell.grade_id: cell.source for cell in cells if cell.role == "answer"}
    for answer in checks.answers:
        if answer.exercise not in solutions or answer.exercise not in checks.points:
            raise UserError(
                f"{checks.folder / 'answers.toml'}: {answer.name} is an answer to "
                f"`{answer.exercise}`. That needs a check in checks.py, and an answer cell in "
                f"{path.name} with that id."
            )
        answer.source(solutions[answer.exercise])  # fails if its `replace` no longer fits


def _refuse_hidden_rows(checks: Checks, files: dict[str, bytes]) -> None:
    for key, data in vars(checks.module).items():
        whole = data.path.read_bytes() if isinstance(data, Dataset) else None
        for name in (name for name, content in files.items() if content == whole):
            raise UserError(
                f"public_files() releases all of {name}, the hidden rows of `{key}` included. "
                f'Release `"{name}": {key}.public_file` in its place.'
            )
