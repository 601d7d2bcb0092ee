"""The page for one audited notebook or script."""

from collections.abc import Sequence

from autograder.model import Cell, Finding
from autograder.reports.pages import render


def audit_page(
    name: str,
    cells: Sequence[Cell],
    verdict: str,
    message: str | None,
    findings: Sequence[Finding],
    notes: Sequence[str] = (),
) -> str:
    """`verdict` is leak, clean or inconclusive. A script is one cell, unnamed in findings."""
    numbered = {cell.number or number: cell for number, cell in enumerate(cells, 1)}
    only = next(iter(numbered)) if len(cells) == 1 else None
    located = [(finding, finding.cell or only) for finding in dict.fromkeys(findings)]
    return render(
        "audit.html",
        name=name,
        verdict=verdict,
        message=message,
        notes=notes,
        findings=sorted(located, key=lambda pair: not pair[0].is_leak),
        cells=numbered,
        marked={
            number: {finding.line for finding, cell in located if cell == number and finding.line}
            for number in numbered
        },
        links=(),
    )
