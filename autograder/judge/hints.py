"""Slips that explain a failed exercise better than its checks can. No score depends on them."""

import ast
from collections.abc import Iterable

from msgspec import structs

from autograder.model import Cell, CheckResult, Finding
from autograder.notebooks.code import defines, parse, statements, uses
from autograder.sandbox.explain import CRASH, UNANSWERED

# By a part of the error's text, the most telling first.
_CRASHES = {
    "contains NaN": "The data has gaps that this step cannot take. Fill them first, with an "
    "imputer inside the pipeline if there is a model.",
    "could not convert string": "A text column reached a step that takes only numbers. Encode "
    "the column, or leave it out.",
    "is not fitted": "Call `fit` before you use the model. Cross-validation fits only copies.",
    "unknown categories": "New rows can hold a category that the training rows lack. Give the "
    'encoder `handle_unknown="ignore"`.',
    "truth value of": "`if`, `and` and `or` take one value, not a whole array. Combine arrays with "
    "`&` and `|`, with brackets around each comparison.",
    "positional argument": "Keep the arguments of your function exactly as they were given, and "
    "check those of each function that you call.",
    "'NoneType'": "Something here is `None`. Look for a function without `return`, or the result "
    "of a method that works in place.",
    "`KeyError`": "That label is not in the table or dict. Check its spelling, and use `.iloc` to "
    "pick rows by position, since an index need not run 0, 1, 2.",
    "`IndexError`": "A position is past the end. Take sizes from the arguments, which can be "
    "smaller than the data in your notebook.",
    "`ZeroDivisionError`": "A denominator can be 0. See what the task wants in that case, and "
    "test for it before you divide.",
    "`AttributeError`": "This value is not of the type that the line assumes. Check the types in "
    "the task: an array has no `.iloc`, and a list has no `.mean()`.",
}
_ANY_CRASH = (
    "Call your function in the notebook with other arguments that the task allows, and print the "
    "type and shape of each value on the line that fails."
)
_ANY_FAILURE = (
    "Read the task again, and try your function on a small case that you can check by hand."
)


def with_hint(
    results: Iterable[CheckResult], name: str, answer: str, solution: str, cells: Iterable[Cell]
) -> tuple[CheckResult, ...]:
    """Reword the first finding if the function `name` shows such a slip, and give all advice."""
    checks = tuple(results)
    first = next((finding for check in checks for finding in check.findings), None)
    better = {}
    if first and (theirs := _function(answer, name)):
        better[first] = _reworded(first, theirs, _function(solution, name), cells)
    return tuple(
        structs.replace(check, findings=tuple(_advised(better.get(f, f)) for f in check.findings))
        for check in checks
    )


def _advised(finding: Finding) -> Finding:
    if finding.advice:
        return finding
    advice = _ANY_CRASH if finding.kind == CRASH else _ANY_FAILURE
    if finding.kind == CRASH:
        said = f"{finding.message} {finding.detail or ''}"
        advice = next((text for sign, text in _CRASHES.items() if sign in said), advice)
    return structs.replace(finding, advice=advice)


def _reworded(
    finding: Finding, theirs: ast.FunctionDef, ours: ast.FunctionDef | None, cells: Iterable[Cell]
) -> Finding:
    if finding.kind == UNANSWERED:
        if not any(isinstance(statement, ast.Raise) for statement in theirs.body[:-1]):
            return finding
        message = "Your code never runs, because `raise NotImplementedError()` is still above it."
        return structs.replace(finding, kind=CRASH, message=message, advice="Delete that line.")
    if ours is None or finding.is_leak or finding.kind == CRASH:
        return finding
    needed = _names(ours) - _names(theirs)
    if not (ignored := [each.arg for each in theirs.args.args if each.arg in needed]):
        return finding
    if outside := sorted((uses(ast.unparse(theirs)) - _names(ours)) & _variables(cells)):
        hint = (
            f"Your function never uses its argument `{ignored[0]}`, but it reads `{outside[0]}` "
            "from the notebook. We call it with other data, so work from its arguments."
        )
    else:
        hint = f"Your function never uses its argument `{ignored[0]}`, which the task needs."
    return structs.replace(finding, advice=f"{hint} {finding.advice or ''}".rstrip())


def _function(source: str, name: str) -> ast.FunctionDef | None:
    body = reversed(tree.body) if (tree := parse(source)) else ()
    return next((s for s in body if isinstance(s, ast.FunctionDef) and s.name == name), None)


def _names(function: ast.FunctionDef) -> set[str]:
    nodes = (node for node in ast.walk(function) if isinstance(node, ast.Name))
    return {node.id for node in nodes if isinstance(node.ctx, ast.Load)}


def _variables(cells: Iterable[Cell]) -> set[str]:
    """The notebook's own data: the names that are neither imported nor functions."""
    return {
        name
        for cell in cells
        if cell.cell_type == "code"
        for statement in statements(cell.source)
        if not statement.is_import
        for name in statement.binds - defines(cell.source)
    }
