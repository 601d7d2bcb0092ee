"""Read the result of the instructor's own solutions. What fails there would fail for everyone."""

from collections.abc import Iterator

from autograder.model import Assignment, Cell, CellResult, NotebookResult, Result, UserError

# Errors that come from the machine, whatever the answers are.
MISSING = ("ModuleNotFoundError", "ImportError", "FileNotFoundError", "PermissionError", "URLError")


def check_solutions(
    assignment: Assignment, result: Result, *, strict: bool = True
) -> tuple[str, ...]:
    """Return warnings, or raise `UserError` if the class must not be graded."""
    stop = f"Your own solutions to {assignment.name} fail here, so nobody was graded."
    if result.status == "ungradable":
        raise UserError(f"{stop}\n{result.message}")
    problems = [(True, fault) for fault in dict.fromkeys(result.faults)]
    sources = {notebook.name: notebook.cells for notebook in assignment.notebooks}
    for notebook in result.notebooks:
        problems += _problems(notebook, sources[notebook.name], bool(assignment.reference))
    if strict and (fatal := [text for serious, text in problems if serious]):
        advice = (
            "Student code sees this Python's packages and the files beside the notebook, and has "
            "no network. Install what is missing or mend the notebook. To grade anyway, set "
            "c.Autograder.solutions_must_pass = False."
        )
        raise UserError("\n".join([stop, *(f"- {text}" for text in fatal[:5]), advice]))
    return tuple(f"With your own solutions, {text}" for _, text in problems[:5])


def _problems(
    notebook: NotebookResult, source: tuple[Cell, ...], checked: bool
) -> Iterator[tuple[bool, str]]:
    """Whether each problem must stop the class, and what it is. An unsolved stub cannot pass."""
    answers = [cell for cell in source if cell.role == "answer"]
    solved = bool(answers) and all(map(_has_solution, answers))
    # With no marked region, a slow answer cell may be a starting point to improve on.
    marked = any("SOLUTION" in cell.code for cell in answers)
    failed = any(_lost(cell) and not cell.score for cell in notebook.cells)
    for number, cell in enumerate(notebook.cells, 1):
        raised = [out for out in cell.outputs if out["output_type"] == "error"]
        findings = [cell.error] if cell.error else cell.findings
        intended = "raises-exception" in cell.cell.metadata.get("tags", ())
        if not (_lost(cell) or (cell.error and not intended)):
            continue
        causes = [f"{out['ename']}: {out['evalue']}".strip(": ") for out in raised]
        causes = causes or [" ".join(filter(None, (f.message, f.detail))) for f in findings]
        name = f" ({cell.cell.grade_id})" if cell.cell.grade_id else ""
        cause = causes[0][:500] if causes else f"it earns {cell.score:g} of {cell.cell.points:g}"
        slow = any(finding.kind == "time-limit" for finding in findings)
        serious = (
            any(out["ename"] in MISSING for out in raised)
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
