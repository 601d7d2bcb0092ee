"""Read the result of the instructor's own solutions. What fails there would fail for everyone."""

import ast
from collections.abc import Iterator

from autograder.judge import held
from autograder.judge.nbgrader_tests import ALLOW_WILDCARDS, TOO_EQUAL
from autograder.model import Assignment, Cell, CellResult, NotebookResult, Output, Result, UserError
from autograder.notebooks import code
from autograder.sandbox.explain import names_hidden_path

# Errors that come from the machine, whatever the answers are.
MISSING = ("ModuleNotFoundError", "ImportError", "FileNotFoundError", "PermissionError", "URLError")
_ADVICE = (
    "Student code sees this Python's packages and the files beside the notebook, and has no "
    "network. Install what is missing or mend the notebook. To grade anyway, set "
    "c.Autograder.solutions_must_pass = False."
)
_HIDDEN_PATH = (
    "Student code cannot see folders outside the assignment. To show it one, read-only, add "
    'c.Autograder.shared_folders = ["/path/to/folder"] to nbgrader_config.py.'
)
_LANDLOCK = "This machine's sandbox has no `/tmp` or sockets. `autograder doctor` has the remedy."
_WILDCARD = f"If an object is meant to equal everything, tag the test cell `{ALLOW_WILDCARDS}`."
_MAX_QUOTED = 500


def check_solutions(
    assignment: Assignment, result: Result, *, strict: bool = True
) -> tuple[str, ...]:
    """Return warnings, or raise `UserError` if the class must not be graded."""
    stop = f"Your own solutions to {assignment.name} fail here, so nobody was graded."
    if result.status == "ungradable":
        raise UserError(f"{stop}\n{result.message}")
    problems = [(fault != held.REFUSED, fault) for fault in dict.fromkeys(result.faults)]
    sources = {notebook.name: notebook.cells for notebook in assignment.notebooks}
    for notebook in result.notebooks:
        problems += _problems(notebook, sources[notebook.name], bool(assignment.reference))
    if strict and (fatal := [text for serious, text in problems if serious]):
        advice = [*_remedies(result), _ADVICE]
        raise UserError("\n".join([stop, *(f"- {text}" for text in fatal[:5]), *advice]))
    return tuple(f"With your own solutions, {text}" for _, text in problems[:5])


def _remedies(result: Result) -> Iterator[str]:
    cells = [cell for notebook in result.notebooks for cell in notebook.cells]
    said = [(out["ename"], out["evalue"]) for cell in cells for out in _raised(cell)]
    said += [(name, fault) for fault in result.faults for name in MISSING if name in fault]
    if any(names_hidden_path(*each) for each in said):
        yield _HIDDEN_PATH
    if result.sandbox == "landlock" and any(name == "PermissionError" for name, _ in said):
        yield _LANDLOCK
    if any(TOO_EQUAL in cell.findings for cell in cells):
        yield _WILDCARD


def _raised(cell: CellResult) -> list[Output]:
    return [out for out in cell.outputs if out["output_type"] == "error"]


def _statement(cell: CellResult) -> str:
    """The line that raised, with those that continue it."""
    lines, first = cell.cell.code.split("\n"), (cell.failed_line or 0) - 1
    if not 0 <= first < len(lines):
        return ""
    nodes = ast.walk(tree) if (tree := code.parse(cell.cell.code)) else ()
    spans = [
        (node.lineno - 1, node.end_lineno or node.lineno)
        for node in nodes
        if isinstance(node, ast.stmt) and not hasattr(node, "body")
    ]
    start, end = next(((a, b) for a, b in spans if a <= first < b), (first, first + 1))
    text = " ".join(line.strip() for line in lines[start:end])
    return f"\n    line {first + 1}: {text[:_MAX_QUOTED]}"


def _problems(
    notebook: NotebookResult, source: tuple[Cell, ...], checked: bool
) -> Iterator[tuple[bool, str]]:
    """Whether each problem must stop the class, and what it is. An unsolved stub cannot pass."""
    answers = [cell for cell in source if cell.role == "answer"]
    solved = bool(answers) and all(map(_has_solution, answers))
    # Then a student's code is refused too, and its marks wait for a person.
    refused = any(
        (cell.error and cell.error.kind == held.REFUSED_CELL.kind)
        or any(check.fault == held.REFUSED for check in cell.checks)
        for cell in notebook.cells
    )
    # With no marked region, a slow answer cell may be a starting point to improve on.
    marked = any("SOLUTION" in cell.code for cell in answers)
    failed = any(_lost(cell) and not cell.score for cell in notebook.cells)
    for number, cell in enumerate(notebook.cells, 1):
        raised = _raised(cell)
        findings = [cell.error] if cell.error else cell.findings
        intended = "raises-exception" in cell.cell.metadata.get("tags", ())
        broke = cell.error or (raised and cell.cell.role != "test")
        if not (_lost(cell) or (broke and not intended)):
            continue
        causes = [f"{out['ename']}: {out['evalue']}".strip(": ") for out in raised]
        causes = causes or [" ".join(filter(None, (f.message, f.detail))) for f in findings]
        name = f" ({cell.cell.grade_id})" if cell.cell.grade_id else ""
        cause = causes[0] if causes else f"it earns {cell.score:g} of {cell.cell.points:g}"
        cause = cause[:_MAX_QUOTED] + _statement(cell)
        slow = any(finding.kind == "time-limit" for finding in findings)
        serious = (
            (any(out["ename"] in MISSING for out in raised) and not refused)
            or (checked and _lost(cell))
            or (solved and failed and (marked or not slow))
        )
        yield serious, f"cell {cell.cell.number or number}{name} of {notebook.name}.ipynb: {cause}"


def _lost(cell: CellResult) -> bool:
    return (
        cell.cell.role == "test" and cell.score is not None and cell.score < cell.cell.points - 1e-6
    )


def _has_solution(cell: Cell) -> bool:
    released = {line.strip() for line in cell.source.splitlines()}
    added = {line.strip() for line in cell.code.splitlines()} - released
    written = any(line and not line.startswith("#") for line in added)
    return written and "YOUR CODE HERE" not in cell.code
