"""What `reference/NAME/` puts into `source/NAME/`: the notebook and the public data."""

import math
from collections import Counter
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

import pandas as pd

from autograder.authoring.lesson import LessonCell, read_lesson
from autograder.checks import Checks, load_checks
from autograder.checks.loading import describe_fault
from autograder.course.fingerprint import digest
from autograder.model import Cell, Notebook, UserError
from autograder.notebooks import write_notebook

LESSON = "lesson.py"
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def source_files(folder: Path) -> dict[str, bytes]:
    """The same bytes on every machine, by their path in `source/NAME/`."""
    lesson = read_lesson(folder / LESSON)
    if not (folder / "checks.py").exists():
        return {f"{folder.name}.ipynb": _notebook(folder.name, lesson, {})}
    checks = load_checks(folder)
    _match(checks, lesson)
    notebook = _notebook(folder.name, lesson, checks.points)
    return {f"{folder.name}.ipynb": notebook, **_public_files(checks, folder)}


def _match(checks: Checks, lesson: list[LessonCell]) -> None:
    answers = {cell.name: cell.source for cell in lesson if cell.kind == "answer"}
    for check in checks.checks:
        if check.exercise not in answers:
            raise UserError(
                f"{check.location}: this check is for `{check.exercise}`, but {LESSON} has no cell "
                f'with `answer="{check.exercise}"`. It has: {", ".join(answers) or "none"}.'
            )
    for answer in checks.answers:
        if answer.exercise not in answers:
            raise UserError(
                f"{checks.folder / 'answers.toml'}: {answer.exercise}, {answer.name}: {LESSON} has "
                f'no cell with `answer="{answer.exercise}"`.'
            )
        answer.source(answers[answer.exercise])  # fails if its `replace` no longer fits


def _notebook(name: str, lesson: list[LessonCell], checked: Mapping[str, float]) -> bytes:
    cells = []
    section, counts = "start", Counter[str]()
    for cell in lesson:
        if cell.kind == "given":
            # Named after the graded cell above, so that adding a cell renames only its neighbours.
            counts[cell.cell_type] += 1
            key = f"{section}_{cell.cell_type}_{counts[cell.cell_type]}"
        else:
            section = key = cell.grade_id
            counts.clear()
        # With an id, given code is read-only, so that later cells can rely on it.
        prose = cell.kind == "given" and cell.cell_type != "code"
        cells.append(
            Cell(
                cell_type=cell.cell_type,
                role=cell.kind,
                source=cell.source,
                grade_id=None if prose else key,
                points=float(_points(cell, checked)),
                id=digest(key)[:12],
            )
        )
    return write_notebook(Notebook(name=name, cells=tuple(cells), metadata=METADATA))


def _points(cell: LessonCell, checked: Mapping[str, float]) -> float:
    if cell.kind == "test" and cell.name in checked:
        if cell.points is not None or "BEGIN HIDDEN TESTS" in cell.source:
            raise UserError(
                f"{cell.where}: `{cell.name}` is graded by its checks alone, so this cell can "
                "have neither `points` nor hidden tests."
            )
        return checked[cell.name]
    if cell.kind == "test" and cell.points is None:
        raise UserError(
            f'{cell.where}: checks.py has no check of "{cell.name}". Add one, or give this '
            "cell `points` to grade by its asserts."
        )
    return cell.points or 0


def _public_files(checks: Checks, folder: Path) -> dict[str, bytes]:
    declare = getattr(checks.module, "public_files", None)
    if declare is None:
        return {}
    try:
        files = declare()
    except Exception as error:
        raise UserError(describe_fault(error, folder)) from error
    where = f"{folder / 'checks.py'}, line {declare.__code__.co_firstlineno}"
    if not isinstance(files, dict):
        raise UserError(f"{where}: public_files() must return a dict by file name.")
    return {_file_name(where, name): _content(where, value) for name, value in files.items()}


def _file_name(where: str, name: object) -> str:
    path = PurePosixPath(str(name))
    if path.is_absolute() or ".." in path.parts or not path.name or path.suffix == ".ipynb":
        raise UserError(f"{where}: {name!r} must be a path beside the notebook, and no notebook.")
    return str(path)


def _content(where: str, value: object) -> bytes:
    if isinstance(value, pd.DataFrame):
        value = value.to_csv(index=False, lineterminator="\n", float_format=_short)
    if not isinstance(value, str | bytes):
        raise UserError(f"{where}: a file is a DataFrame, text or bytes, not {type(value)}.")
    return value.encode() if isinstance(value, str) else value


def _short(number: float) -> str:
    """Eight digits, and always the cents: the last bits differ between libraries and machines."""
    if number == 0 or not math.isfinite(number):
        return repr(float(number) + 0.0)
    return repr(round(float(number), max(2, 7 - math.floor(math.log10(abs(number))))))
