"""What `reference/NAME/` puts into `source/NAME/`: the notebook and the public data."""

import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from autograder.authoring.handout import code_of
from autograder.authoring.lesson import LessonCell, read_lesson
from autograder.authoring.personal import personal_notebooks, sample_of
from autograder.authoring.visible import Results, results_for, with_results
from autograder.checks import Checks, Draw, load_checks
from autograder.course.assignment import TEMPLATE
from autograder.course.fingerprint import digest
from autograder.handouts import Handout
from autograder.handouts.drawing import public_files
from autograder.handouts.stamps import SAMPLE_KEY
from autograder.model import Cell, Notebook, UserError
from autograder.notebooks import write_notebook

LESSON = "lesson.py"
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}
SKIPPED = {"tags": ["skip-execution"]}  # nbgrader leaves such a cell out too
# Folded away in JupyterLab and in Colab, which also wants a title.
FOLDED = {"jupyter": {"source_hidden": True}, "cellView": "form"}
PORTAL = """\
## Check your work before you hand in

If your course has a portal, run the two cells below and paste your sign-in link when asked. You
get a full report on public data, leaks included. It costs no attempt, it does **not** hand your
work in, and your link is not saved in the notebook."""


class Source(NamedTuple):
    files: dict[str, bytes]  # by their path in `source/NAME/`
    results: Results | None  # what the visible tests were written from


def read_source(folder: Path, beside: Mapping[str, Path], *, afresh: bool = False) -> Source:
    """The same bytes on every machine.

    `beside` are the instructor's own files in `source/NAME/`, which the lesson may read. `afresh`
    runs the solutions for the visible tests again.
    """
    lesson = read_lesson(folder / LESSON)
    checks = load_checks(folder) if (folder / "checks.py").exists() else None
    sample = sample_of(checks, lesson) if checks else None
    if checks:
        _match(checks, lesson, sample)
    files = public_files(checks, Draw(SAMPLE_KEY)) if checks else {}
    results = results_for(
        folder, lesson, {**beside, **files}, checks.answers if checks else (), afresh=afresh
    )
    if results:
        lesson = [with_results(cell, results) if cell.kind == "test" else cell for cell in lesson]
    cells = _cells(lesson, checks.points if checks else {})
    if results:
        # Below the lesson's own set-up, so that it parts no task from its answer.
        first = next(n for n, cell in enumerate(cells) if cell.cell_type == "code")
        tool = _tool("same_as_solution", "Run this cell once: the test cells need it.")
        cells.insert(first + (cells[first].role == "given"), tool)
    cells += _portal_cells(folder.name)
    notebook = Notebook(name=folder.name, cells=tuple(cells), metadata=METADATA)
    if sample:
        template, notebook = personal_notebooks(notebook, sample)
        files[TEMPLATE] = write_notebook(template)
    return Source({f"{folder.name}.ipynb": write_notebook(notebook), **files}, results)


def _tool(name: str, title: str, assignment: str = "") -> Cell:
    code = code_of(name).replace('"ASSIGNMENT"', json.dumps(assignment))
    return _added(f"autograder_{name}", f"# @title {title}\n{code}", FOLDED)


def _added(key: str, source: str, metadata: dict[str, Any]) -> Cell:
    return Cell(
        cell_type="code",
        role="given",
        source=source,
        metadata=metadata,
        grade_id=key,
        id=digest(key)[:12],
    )


def _portal_cells(name: str) -> list[Cell]:
    return [
        Cell(cell_type="markdown", role="given", source=PORTAL, id=digest(PORTAL)[:12]),
        _tool("check_my_work", "Run this cell once: it defines check_my_work.", name),
        _added("autograder_check", "check_my_work()", SKIPPED),
    ]


def _match(checks: Checks, lesson: list[LessonCell], sample: Handout | None) -> None:
    fill = sample.filled if sample else str
    answers = {cell.name: fill(cell.source) for cell in lesson if cell.kind == "answer"}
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


def _cells(lesson: list[LessonCell], checked: Mapping[str, float]) -> list[Cell]:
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
                metadata=SKIPPED if cell.picture else {},
            )
        )
    return cells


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
