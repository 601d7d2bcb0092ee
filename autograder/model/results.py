"""What comes out of grading. Terminal, JSON, HTML and gradebook are all views of a `Result`."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from autograder.model.assignment import Cell
from autograder.model.findings import Evidence, Finding
from autograder.model.rounds import Measurement

# An nbformat 4 output. It is well formed, but its content is the student's and is not sanitised.
Output = dict[str, Any]

Key = tuple[str, str]  # names a question: its notebook's name and its cell's grade id
_IMPORT_ERRORS = ("ModuleNotFoundError", "ImportError")


class CheckResult(Struct, frozen=True, kw_only=True):
    name: str
    title: str
    # "skipped": a prerequisite failed. "fault": the check itself broke, so a person decides.
    status: Literal["passed", "partial", "failed", "skipped", "fault"]
    score: float
    points: float
    findings: tuple[Finding, ...] = ()
    note: str | None = None  # for the student: why it was skipped, or what was measured
    evidence: tuple[Evidence, ...] = ()
    fault: str | None = None  # for the instructor only
    too_easy: str | None = None  # for `verify`: which weak answer would get full marks as well
    measurement: Measurement | None = None  # only in a leaderboard's round


class CellResult(Struct, frozen=True, omit_defaults=True):
    cell: Cell
    outputs: tuple[Output, ...] = ()
    # True once hidden tests have run in the same process: the outputs are for the instructor only.
    outputs_private: bool = False
    # Why a cell other than a test did not run to its end.
    error: Finding | None = None
    # Only test cells have checks. A plain nbgrader test has one.
    checks: tuple[CheckResult, ...] = ()
    # The student's results on public data beside the reference's.
    preview: tuple[Evidence, ...] = ()
    # The line of `cell.code` that raised. It is as private as the outputs.
    failed_line: int | None = None

    @property
    def graded(self) -> bool:
        return self.cell.role in ("test", "written", "task")

    @property
    def score(self) -> float | None:
        """The automatic score, or None where a person has to give one."""
        if self.cell.role == "test":
            if any(check.status == "fault" for check in self.checks):
                return None
            return round(sum(check.score for check in self.checks), 6)
        return 0.0 if self.cell.role == "written" and not self.cell.answered else None

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(finding for check in self.checks for finding in check.findings)

    @property
    def lacks_library(self) -> bool:
        """Whether this cell, or a call that its checks made, failed on an import."""
        said = [
            *(finding.message for finding in (self.error, *self.findings) if finding),
            *(check.fault for check in self.checks if check.fault),
            *(output["ename"] for output in self.outputs if output["output_type"] == "error"),
        ]
        return any(name in text for text in said for name in _IMPORT_ERRORS)


class NotebookResult(Struct, frozen=True, kw_only=True):
    name: str
    cells: tuple[CellResult, ...]
    metadata: dict[str, Any] = {}


class Result(Struct, frozen=True, kw_only=True):
    assignment: str
    student: str
    status: Literal["graded", "ungradable"]
    max_score: float
    message: str | None = None  # why it is ungradable
    notebooks: tuple[NotebookResult, ...] = ()
    repairs: tuple[str, ...] = ()
    # The kind of sandbox in which the code ran: "namespaces", "landlock" or "unconfined".
    sandbox: str | None = None

    def graded_cells(self) -> Iterator[tuple[str, CellResult]]:
        """Every cell that carries points, with its notebook's name."""
        for notebook in self.notebooks:
            yield from ((notebook.name, cell) for cell in notebook.cells if cell.graded)

    @property
    def score(self) -> float | None:
        """The sum of the automatic scores."""
        if self.status == "ungradable":
            return None
        return round(sum(cell.score or 0.0 for _, cell in self.graded_cells()), 6)

    @property
    def faults(self) -> tuple[str, ...]:
        checks = (check for _, cell in self.graded_cells() for check in cell.checks)
        return tuple(check.fault for check in checks if check.fault)

    @property
    def lacks_library(self) -> bool:
        """Whether an import failed, so that installing a library could change the score."""
        return any(cell.lacks_library for notebook in self.notebooks for cell in notebook.cells)
