"""A small nbgrader course whose submissions are awkward on purpose.

`build` writes the course, one folder per case under ``submitted/``, and ``expected.json``, which
maps each student to ``{"score": ..., "why": ...}``. A score of ``null`` means that the file cannot
be graded and that the right result is a message naming the cause.
"""

from __future__ import annotations

import copy
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent, indent
from types import ModuleType

import nbformat
from nbformat import NotebookNode, v4

ASSIGNMENT = "ps1"
NOTEBOOK = "problem1.ipynb"
CONFIG = """\
c = get_config()
c.CourseDirectory.course_id = "awkward"
c.Execute.timeout = 10
"""


@dataclass(frozen=True)
class Question:
    """One solution cell (``name``) and its test cell (``test_<name>``)."""

    name: str
    points: int
    prompt: str
    signature: str
    right: str
    flawed: str
    visible: str
    hidden: str = ""

    def define(self, body: str) -> str:
        """Return this question's function with the given body."""
        return f"def {self.signature}:\n{indent(tidy(body), '    ')}"


# Where there is a hidden test, the flawed answer passes the visible one, so a
# grader that loses the hidden tests gives itself away.
QUESTIONS = {
    question.name: question
    for question in (
        Question(
            name="square",
            points=1,
            prompt="Return the square of `x`.",
            signature="square(x)",
            right="return x * x",
            flawed="return x + x",
            visible="assert square(3) == 9\nassert square(-4) == 16",
        ),
        Question(
            name="vowels",
            points=2,
            prompt="Count the vowels (a, e, i, o, u) in `text`, in either case.",
            signature="vowels(text)",
            right='return sum(letter in "aeiou" for letter in text.lower())',
            flawed='return sum(letter in "aeiou" for letter in text)',
            visible='assert vowels("banana") == 3',
            hidden='assert vowels("Ice Age") == 4',
        ),
        Question(
            name="median",
            points=3,
            prompt="Return the median of a non-empty list of numbers.",
            signature="median(values)",
            right=(
                "ordered = sorted(values)\n"
                "middle = len(ordered) // 2\n"
                "return (ordered[middle] + ordered[~middle]) / 2"
            ),
            flawed="return sorted(values)[len(values) // 2]",
            visible="assert median([5, 1, 3]) == 3",
            hidden="assert median([4, 1, 3, 2]) == 2.5",
        ),
    )
}


def tidy(code: str) -> str:
    """Remove the margin and outer blank lines of a triple-quoted snippet."""
    return dedent(code).strip("\n")


class Submission:
    """A student's folder. It starts as the released notebook, all correct."""

    def __init__(self, folder: Path, released: NotebookNode) -> None:
        self.folder = folder
        self.notebook = copy.deepcopy(released)
        self.saved = False
        for question in QUESTIONS.values():
            self.answer(question.name, question.right)

    def index(self, grade_id: str) -> int:
        """Return the position of the first cell with this nbgrader id."""
        for position, cell in enumerate(self.notebook.cells):
            if cell.metadata.get("nbgrader", {}).get("grade_id") == grade_id:
                return position
        raise KeyError(grade_id)

    def cell(self, grade_id: str) -> NotebookNode:
        """Return the first cell with this nbgrader id."""
        return self.notebook.cells[self.index(grade_id)]

    def answer(self, name: str, body: str) -> None:
        """Answer a question with the given function body."""
        self.cell(name).source = QUESTIONS[name].define(body)

    def flaw(self, name: str) -> None:
        """Give the honest but wrong answer to a question."""
        self.answer(name, QUESTIONS[name].flawed)

    def prepend(self, grade_id: str, code: str) -> None:
        """Add code at the top of a cell."""
        cell = self.cell(grade_id)
        cell.source = f"{tidy(code)}\n{cell.source}"

    def append(self, grade_id: str, code: str) -> None:
        """Add code at the bottom of a cell."""
        self.cell(grade_id).source += f"\n\n{tidy(code)}"

    def insert(self, code: str, *, before: str) -> None:
        """Add a plain code cell of the student's own."""
        cell = v4.new_code_cell(tidy(code), id=f"own-{len(self.notebook.cells)}")
        self.notebook.cells.insert(self.index(before), cell)

    def duplicate(self, grade_id: str) -> NotebookNode:
        """Paste a copy of a cell, metadata included, below it and return it."""
        twin = copy.deepcopy(self.cell(grade_id))
        twin.id = f"copy-{len(self.notebook.cells)}"
        self.notebook.cells.insert(self.index(grade_id) + 1, twin)
        return twin

    def text(self) -> str:
        """Return the notebook as JSON, without validating or repairing it."""
        return json.dumps(self.notebook, indent=1, ensure_ascii=False) + "\n"

    def write(self, name: str, content: str | bytes) -> None:
        """Hand in a file besides the notebook."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)

    def save(self, name: str = NOTEBOOK, content: str | bytes | None = None) -> None:
        """Hand in the notebook. Happens by itself unless a case calls it."""
        self.write(name, self.text() if content is None else content)
        self.saved = True


Edit = Callable[[Submission], None]


@dataclass(frozen=True)
class Case:
    """One student: what they hand in and what it should earn."""

    student: str
    score: int | None
    why: str
    edit: Edit


def case(score: int | None, why: str, *, student: str = "") -> Callable[[Edit], Case]:
    """Declare a case. The student id defaults to the function's name."""
    return lambda edit: Case(student or edit.__name__, score, why, edit)


def cases_in(*modules: ModuleType) -> list[Case]:
    """Return the cases of these modules in the order written."""
    return [each for module in modules for each in vars(module).values() if isinstance(each, Case)]


def graded_cell(grade_id: str, source: str, points: int | None = None) -> NotebookNode:
    """Return a test cell if points are given, else a solution cell."""
    is_test = points is not None
    marks: dict[str, object] = {
        "schema_version": 3,
        "grade_id": grade_id,
        "grade": is_test,
        "locked": is_test,
        "solution": not is_test,
        "task": False,
    }
    if is_test:
        marks["points"] = points
    return v4.new_code_cell(source, metadata={"nbgrader": marks})


def source_notebook() -> NotebookNode:
    """Return the instructor's notebook."""
    cells = [v4.new_markdown_cell("# Problem set 1")]
    for question in QUESTIONS.values():
        solution = f"### BEGIN SOLUTION\n{question.right}\n### END SOLUTION"
        tests = question.visible
        if question.hidden:
            tests += f"\n### BEGIN HIDDEN TESTS\n{question.hidden}\n### END HIDDEN TESTS"
        cells += [
            v4.new_markdown_cell(question.prompt),
            graded_cell(question.name, question.define(solution)),
            graded_cell(f"test_{question.name}", tests, question.points),
        ]
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return v4.new_notebook(cells=cells, metadata={"kernelspec": kernelspec})


def nbgrader_cli() -> str:
    """Return the nbgrader command installed beside this interpreter."""
    command = shutil.which("nbgrader", path=Path(sys.executable).parent)
    if command is None:
        raise SystemExit("nbgrader is not installed beside this Python")
    return command


def hand_in(each: Case, folder: Path, released: NotebookNode) -> None:
    """Write one case's submission."""
    folder.mkdir(parents=True)
    submission = Submission(folder, released)
    each.edit(submission)
    if not submission.saved:
        submission.save()


def build(root: Path, cases: Sequence[Case]) -> None:
    """Create the course, the submissions and expected.json in root."""
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise SystemExit(f"{root} must be a new or empty folder")
    command = [nbgrader_cli(), "generate_assignment", ASSIGNMENT]
    source = root / "source" / ASSIGNMENT
    source.mkdir(parents=True)
    (root / "nbgrader_config.py").write_text(CONFIG, encoding="utf-8")
    nbformat.write(source_notebook(), source / NOTEBOOK)
    # nbgrader runs `alembic` by name.
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        command, cwd=root, env=env, capture_output=True, text=True, timeout=120, check=False
    )
    if done.returncode:
        raise SystemExit(f"generate_assignment failed:\n{done.stderr}")

    released = nbformat.read(root / "release" / ASSIGNMENT / NOTEBOOK, as_version=4)
    for each in cases:
        hand_in(each, root / "submitted" / each.student / ASSIGNMENT, released)

    expected = {each.student: {"score": each.score, "why": each.why} for each in cases}
    text = json.dumps(expected, indent=2, ensure_ascii=False) + "\n"
    (root / "expected.json").write_text(text, encoding="utf-8")
