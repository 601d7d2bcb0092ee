"""Slips that explain a failed exercise better than its checks can. No score depends on them."""

import ast
from collections.abc import Iterable

from msgspec import structs

from autograder.model import Cell, CheckResult, Finding
from autograder.notebooks.code import defines, parse, statements, uses
from autograder.sandbox.explain import CRASH, UNANSWERED


def with_hint(
    results: Iterable[CheckResult], name: str, answer: str, solution: str, cells: Iterable[Cell]
) -> tuple[CheckResult, ...]:
    """Reword the first finding, and its repeats, if the function `name` shows such a slip."""
    checks = tuple(results)
    first = next((finding for check in checks for finding in check.findings), None)
    if not (first and (theirs := _function(answer, name))):
        return checks
    better = _reworded(first, theirs, _function(solution, name), cells)
    return tuple(
        structs.replace(check, findings=tuple(better if f == first else f for f in check.findings))
        for check in checks
    )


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
