"""What became of a cell, and the score of a plain nbgrader test."""

import math
import re
from collections.abc import Sequence
from functools import partial

from msgspec import structs

from autograder.model import Cell, CheckResult, Finding, Limits
from autograder.sandbox import CellRun
from autograder.sandbox.explain import CRASH, builtin_name, explain_error, explain_limit, placed

FAILED_TEST = "failed-test"
# Messages that are safe after a hidden test, provided that the name is one the student can read.
_ABOUT_A_NAME = re.compile(
    r"\w+Error: (?:name '(\w+)' is not defined|No module named '([\w.]+)'|division by zero"
    r"|(?:list|string|tuple) index out of range)"
)


def finding_of(
    run: CellRun, cell: Cell, cells: Sequence[Cell], limits: Limits, private: bool
) -> Finding | None:
    """Why the cell did not reach its end. Once `private`, a message could quote a test."""
    if run.stopped:
        finding = explain_limit(run.stopped, limits, limits.cell_seconds, run.error)
    elif run.error is None:
        return None
    else:
        finding = explain_error(run.error)
        if private and not _is_harmless(finding.detail or "", cells):
            finding = structs.replace(finding, detail=None)
        if cell.role == "test" and finding.kind == CRASH and run.error.cell is None:
            finding = _failed_line(finding, cell, builtin_name(run.error), run.error.top_line)
    return placed(finding, cells, None if cell.role == "test" else cell.number)


def _is_harmless(detail: str, cells: Sequence[Cell]) -> bool:
    if not (match := _ABOUT_A_NAME.fullmatch(detail)):
        return False
    name = re.compile(rf"\b{re.escape(match[1] or match[2] or '')}\b")
    return any(name.search(cell.source) for cell in cells)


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
    failed = Finding(kind=FAILED_TEST, message="The tests ran to their end, and gave no credit.")
    return result(status="failed", score=0.0, findings=(failed,))
