"""Audit a whole submitted notebook from a check."""

from collections.abc import Sequence

from autograder.audit.verdict import audit
from autograder.checks import Untested, Work, Wrong
from autograder.tracing.records import Code

INCONCLUSIVE = "inconclusive"
_CELLS_A_RUN = 4  # a run may take as long as this many cells at their limit


def assert_clean(
    notebook: Work,
    *,
    ordered: bool = False,
    time: str | None = None,
    group: str | None = None,
    after_outcome: Sequence[str] = (),
) -> None:
    """Fail unless the student's own cells evaluate a model, and no leak starts in them.

    With `ordered`, no model may learn from rows dated after those that it is scored on.
    `after_outcome` names columns that are known only after the outcome. A notebook that we
    cannot test waits for a person.
    """
    cells = [
        Code(cell.source, None if cell.role == "given" else cell.number)
        for cell in notebook.cells
        if cell.runs and cell.role != "test"
    ]
    seconds = _CELLS_A_RUN * notebook.limits.cell_seconds
    found = audit(
        cells,
        notebook.open,
        ordered=ordered,
        time=time,
        group=group,
        after_outcome=after_outcome,
        seconds=seconds,
        outdated=False,
    )
    if found.findings:
        raise Wrong.of(found.findings[0])
    if found.verdict == "clean":
        return
    # That nothing is scored, or that the notebook's own code fails, is plain for all to see.
    if found.needs_a_person:
        raise Untested(found.message)
    advice = "Fit a model and score it on held-out rows, in a cell that runs without an error."
    raise Wrong(found.message, kind=INCONCLUSIVE, advice=advice)
