"""An assignment with checks, made in memory, for tests that call the judge directly."""

from textwrap import dedent

from autograder.judge import grade
from autograder.model import Assignment, Cell, Limits, Notebook
from autograder.notebooks import answer_with, solutions

HEADER = """\
import numpy as np
from hypothesis import given, strategies as st
from autograder.checks import *
"""


class Checked:
    def __init__(self, folder, sandbox, answers, checks, toml="", limits=None, secret=b"secret"):
        reference = folder / "reference" / "lab"
        reference.mkdir(parents=True, exist_ok=True)
        (reference / "checks.py").write_text(HEADER + dedent(checks))
        (reference / "answers.toml").write_text(dedent(toml))
        cells = []
        for name, code in answers.items():
            stub = f"def {name}(*args):\n    raise NotImplementedError()"
            cell = {"cell_type": "code", "source": stub, "hidden_source": dedent(code).strip()}
            cells.append(Cell(role="answer", grade_id=name, **cell))
            cells.append(Cell(cell_type="code", role="test", grade_id=f"test_{name}", source="1"))
        self.sandbox = sandbox
        self.assignment = Assignment(
            name="lab",
            notebooks=(Notebook(name="lab", cells=tuple(cells)),),
            fingerprint=checks + toml,
            secret=secret,
            reference=reference,
            limits=limits or Limits(),
            private=(folder,),
        )

    def submission(self, student="ana", **answers):
        """The instructor's answers, but for those given."""
        answers = solutions(self.assignment) | {n: dedent(a).strip() for n, a in answers.items()}
        return answer_with(self.assignment, student, answers)

    def grade(self, student="ana", **answers):
        return grade(self.assignment, self.submission(student, **answers), self.sandbox)


def cell_of(result, name):
    return next(c for _, c in result.graded_cells() if c.cell.grade_id == f"test_{name}")
