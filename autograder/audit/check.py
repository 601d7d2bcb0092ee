"""Audit a whole submitted notebook from a check."""

from autograder.audit.verdict import audit
from autograder.checks import Work, Wrong
from autograder.tracing.flow.records import Code

INCONCLUSIVE = "inconclusive"
_CELLS_A_RUN = 4  # a run may take as long as this many cells at their limit


def assert_clean(notebook: Work) -> None:
    """Fail unless the student's own cells evaluate a model, and no leak starts in them."""
    cells = [
        Code(cell.source, None if cell.role == "given" else cell.number)
        for cell in notebook.cells
        if cell.runs and cell.role != "test"
    ]
    found = audit(cells, notebook.open, seconds=_CELLS_A_RUN * notebook.limits.cell_seconds)
    if found.verdict == "inconclusive":
        advice = "Fit a model and score it on held-out rows, in a cell that runs without an error."
        raise Wrong(found.message, kind=INCONCLUSIVE, advice=advice)
    if found.findings:
        first = found.findings[0]
        raise Wrong(
            first.message,
            kind=first.kind,
            advice=first.advice,
            cell=first.cell,
            line=first.line,
            evidence=first.evidence,
        )
