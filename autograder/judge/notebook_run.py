"""One run of a notebook from top to bottom."""

from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Self

from msgspec import msgpack, structs

from autograder.judge.nbgrader_tests import finding_of, score_test
from autograder.model import Assignment, Cell, CellResult, Finding, Notebook
from autograder.sandbox import CellRun, RestartingKernel, Sandbox

_MAX_OUTPUT = 12 << 20
_MAX_OVERRUNS = 5  # by the student's own cells, of which there could be any number
_NOT_RUN = Finding(
    kind="not-run",
    message=f"This cell was not run, because {_MAX_OVERRUNS} of your own cells were stopped.",
)


class NotebookRun:
    """Runs the cells and keeps a snapshot before each test cell in `checked`.

    With `hidden` off, no hidden test is run, and so all that the notebook says can be shown.
    `left` are files that earlier notebooks wrote, and `private` says if they ran hidden tests.
    """

    def __init__(
        self,
        assignment: Assignment,
        notebook: Notebook,
        files: Mapping[str, bytes | Path],
        sandbox: Sandbox,
        checked: Collection[str],
        *,
        hidden: bool = True,
        private: bool = False,
        left: Mapping[str, bytes] = MappingProxyType({}),
    ) -> None:
        self.assignment, self.notebook, self.files = assignment, notebook, {**files, **left}
        self.public_files = files if private else self.files
        self.private = private  # whether hidden code has been within the notebook's reach
        limits = assignment.limits
        # Room for our own: each snapshot, and the calls that it has yet to reap.
        roomier = structs.replace(limits, processes=limits.processes + 3 * len(checked))
        self.open = partial(sandbox.open, self.files, roomier, assignment.private)
        self.kernel = RestartingKernel(self.open)
        self._checked, self._hidden = checked, hidden
        self._overruns, self._room = 0, _MAX_OUTPUT
        try:
            self.results = [self._run(cell) for cell in notebook.cells]
        except BaseException:
            self.kernel.close()
            raise

    def _run(self, cell: Cell) -> CellResult:
        checked = cell.role == "test" and cell.grade_id in self._checked
        if checked:
            self.kernel.snapshot(cell.grade_id or "")
        if cell.role == "own" and cell.cell_type == "code" and self._overruns >= _MAX_OVERRUNS:
            return CellResult(cell, error=_NOT_RUN)
        code = cell.code if self._hidden and not checked else cell.source
        run = CellRun()
        if cell.runs and code.strip():
            self.private |= code != cell.source
            number = None if cell.role == "test" or code != cell.source else cell.number
            run = self.kernel.run_cell(code, number, self.assignment.limits.cell_seconds)
            self._overruns += cell.role == "own" and run.stopped is not None
        finding = finding_of(run, cell, self.notebook.cells, self.assignment.limits, self.private)
        result = CellResult(cell, self._kept(run), self.private)
        if cell.role != "test":
            return structs.replace(result, error=finding)
        return (
            result if checked else structs.replace(result, checks=(score_test(cell, run, finding),))
        )

    def _kept(self, run: CellRun) -> tuple[dict[str, object], ...]:
        self._room -= len(msgpack.encode(run.outputs))
        if self._room < 0 and run.outputs:
            text = "[This notebook has too much output, so the rest was left out.]\n"
            return ({"output_type": "stream", "name": "stderr", "text": text},)
        return run.outputs

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kernel.close()
