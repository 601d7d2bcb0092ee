"""What became of a cell, and the score of a plain nbgrader test."""

import builtins
import math
from collections.abc import Sequence
from functools import partial

from msgspec import structs

from autograder.model import Cell, CheckResult, Finding, Limits
from autograder.notebooks import code
from autograder.sandbox import CellRun, Error
from autograder.sandbox.explain import CRASH, builtin_name, explain_error, explain_limit, placed

FAILED_TEST = "failed-test"
ALLOW_WILDCARDS = "allow-wildcards"  # a tag on a test cell
TOO_EQUAL = Finding(
    kind="equals-everything",
    message="Your code gave the test an object that claims to equal whatever it is compared with.",
    advice="Return the value that the task asks for, and have `__eq__` tell different ones apart.",
)
# Stands in for an error until a run with no hidden test can say more.
UNEXPLAINED = Finding(
    kind=CRASH,
    message="A hidden test raised an error.",
    advice="Read the task again, and try inputs that the visible tests leave out.",
)


def finding_of(
    run: CellRun, cell: Cell, cells: Sequence[Cell], limits: Limits, seconds: float
) -> Finding | None:
    """Why the cell did not reach its end, in a sandbox that has seen nothing hidden."""
    if run.stopped:
        finding = explain_limit(run.stopped, limits, seconds, run.error)
    elif run.error is None:
        return TOO_EQUAL if run.too_equal else None
    else:
        finding = explain_error(run.error)
        if cell.role == "test" and finding.kind == CRASH and run.error.cell is None:
            finding = _failed_line(finding, cell, builtin_name(run.error), run.error.top_line)
    return placed(finding, cells, None if cell.role == "test" else cell.number)


def private_finding_of(
    run: CellRun, cell: Cell, before: Sequence[Cell], limits: Limits, seconds: float
) -> Finding | None:
    """The same once hidden tests have run, when any text or number could tell of them.

    So it is one of a few fixed findings, and a line that it quotes is the instructor's.
    """
    if cell.role != "test":
        if cell.answered or not (run.error and run.error.type == "NotImplementedError"):
            return UNEXPLAINED if run.error or run.stopped else None
        return explain_error(Error(run.error.type, "", cell.number))
    if run.stopped or run.error is None:
        return finding_of(structs.replace(run, error=None), cell, (), limits, seconds)
    bare = Error(run.error.type, "")
    if bare.type == "AssertionError" and run.error.cell is None:
        return _failed_line(explain_error(bare), cell, bare.type, run.error.top_line)
    blank = [each for each in before if each.role == "answer" and not each.answered]
    if bare.type == "NotImplementedError" and blank:
        return explain_error(structs.replace(bare, cell=blank[-1].number))
    if bare.type == "NameError" and (name := _undefined(cell, before)):
        return explain_error(Error(bare.type, f"name '{name}' is not defined"))
    return explain_error(bare) if bare.type == "MemoryError" else UNEXPLAINED


def _undefined(test: Cell, before: Sequence[Cell]) -> str | None:
    """A name that the test needs and the student can read, which no earlier cell sets."""
    runnable = [cell.code for cell in before if cell.cell_type == "code"]
    if any(map(code.binds_unknown, runnable)):
        return None
    readable = code.words("\n".join(cell.source for cell in (*before, test)))
    known = frozenset(vars(builtins)).union(*map(code.binds, runnable))
    return min((code.uses(test.code) & readable) - known, default=None)


def _failed_line(finding: Finding, cell: Cell, error: str, number: int | None) -> Finding:
    lines = cell.code.split("\n")
    line = lines[number - 1].strip() if number and 1 <= number <= len(lines) else ""
    outcome = "failed" if error == "AssertionError" else f"raised `{error}`"
    if line and line in map(str.strip, cell.source.split("\n")):
        message = f"This test {outcome}: `{line}`" if "`" not in line else f"A test {outcome}."
        advice = "Run this test in your notebook, and print the values that it compares."
    else:
        message = f"A {'hidden ' if cell.hidden_source else ''}test {outcome}."
        advice = "Read the task again, and try inputs that the visible tests leave out."
    detail = None if finding.detail == error else finding.detail
    return Finding(
        kind=FAILED_TEST, message=message, advice=finding.advice or advice, detail=detail
    )


def score_test(cell: Cell, run: CellRun, finding: Finding | None) -> CheckResult:
    """Full marks if it ran to its end, unless its last value is a number or False."""
    title = "The visible and hidden tests pass." if cell.hidden_source else "The tests pass."
    result = partial(CheckResult, name=cell.grade_id or "test", title=title, points=cell.points)
    value = run.value
    if finding is not None:
        return result(status="failed", score=0.0, findings=(finding,))
    if value is None or value is True or (math.isclose(value, cell.points) and value is not False):
        return result(status="passed", score=cell.points)
    if value > cell.points:
        fault = f"{cell.grade_id} gave {value:g} points, but is worth {cell.points:g}."
        return result(status="fault", score=0.0, fault=fault)
    if value > 0:
        return result(status="partial", score=value, note="The tests gave partial credit.")
    failed = Finding(
        kind=FAILED_TEST,
        message="The tests ran to their end, and gave no credit.",
        advice="Read the task again, and compare what it asks for with what your code returns.",
    )
    return result(status="failed", score=0.0, findings=(failed,))
