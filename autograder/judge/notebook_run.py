"""One run of a notebook from top to bottom."""

from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cache, cached_property
from typing import Self

from msgspec import msgpack, structs

from autograder.judge import held
from autograder.judge.nbgrader_tests import (
    ALLOW_WILDCARDS,
    UNEXPLAINED,
    finding_of,
    private_finding_of,
    score_test,
)
from autograder.judge.pictures import Pictures
from autograder.judge.recalling import RecallingKernel
from autograder.judge.setting import Setting
from autograder.model import Cell, CellResult, Finding, Notebook
from autograder.notebooks import code
from autograder.notebooks.timeouts import cell_seconds
from autograder.sandbox import CellRun, Killed, RestartingKernel
from autograder.sandbox.wire import Source, Trusted

_MAX_OUTPUT = 12 << 20
_MAX_CARRIED = 1 << 30  # bytes of files, from one notebook to the next
_MAX_OVERRUNS = 5  # by the student's own cells, of which there could be any number
_NOT_RUN = Finding(
    kind="not-run",
    message=f"This cell was not run, because {_MAX_OVERRUNS} of your own cells were stopped.",
)


class NotebookRun:
    """Runs the cells and keeps a snapshot before each test cell that has checks.

    With `hidden` off, no hidden test is run, and so all that the notebook says can be shown.
    """

    def __init__(self, setting: Setting, notebook: Notebook, *, hidden: bool = True) -> None:
        self.setting, self.assignment, self.notebook = setting, setting.assignment, notebook
        self.private = setting.private  # whether hidden code has been within the notebook's reach
        self.kernel = (
            RecallingKernel(setting, setting.transcript, f"{notebook.name}.ipynb", hidden)
            if setting.transcript
            else RestartingKernel(setting.open)
        )
        # For each snapshot, why its state may not be what another machine would give.
        self.hindrances: dict[str, str | None] = {}
        self.results: list[CellResult] = []
        self._hidden, self._overruns, self._refusals, self._room = hidden, 0, 0, _MAX_OUTPUT
        self._error_types: dict[int, str] = {}
        try:
            for cell in notebook.cells:
                self.results.append(self._run(cell))
        except BaseException:
            self.kernel.close()
            raise

    def hindrance(self) -> str | None:
        """What the machine has done so far that could cost marks."""
        if self.kernel.lost_steps:
            return held.KILLED
        return held.REFUSED if self.kernel.refusals() else self.setting.hindrance

    def next_setting(self) -> Setting:
        """As under nbgrader, a later notebook finds the files as an earlier one left them."""
        left = self.kernel.changes(_MAX_CARRIED)
        hindrance = self.hindrance() or (held.NOT_CARRIED if left is None else None)
        private = self.private and bool(left)
        return replace(self.setting, left=left or b"", private=private, hindrance=hindrance)

    def rerun_in_public(self, cells: int | None = None) -> "NotebookRun":
        """The first `cells` again, in a sandbox that has seen nothing hidden."""
        kept = (
            structs.replace(each.cell, source="") if _timed_out(each) else each.cell
            for each in self.results[:cells]
        )
        notebook = structs.replace(self.notebook, cells=tuple(kept))
        return NotebookRun(self.setting.public, notebook, hidden=False)

    def complete(self) -> None:
        """Add the errors and pictures that only a sandbox with nothing hidden in it may give."""
        with ExitStack() as stack:
            public = cache(lambda: stack.enter_context(self.rerun_in_public()))
            shown = None
            if any(UNEXPLAINED in (each.error, *each.findings) for each in self.results):
                with suppress(Killed):
                    shown = public()
            self._explain(shown)

            def made(name: str, limit: int) -> bytes | None:
                with suppress(Killed):
                    return (public() if self.private else self).kernel.read(name, limit)
                return None

            pictures = Pictures(self.setting.files, made)
            self.results = [
                structs.replace(each, cell=pictures.attached(each.cell)) for each in self.results
            ]

    def _explain(self, public: "NotebookRun | None") -> None:
        for n, result in enumerate(self.results):
            # The public run lacks the files that earlier notebooks wrote after hidden tests.
            if public and self.setting.private:
                public = None if public._error_types.get(n) == "FileNotFoundError" else public
            if result.cell.role != "test":
                # Whatever this run did: a student can add any number of cells to signal with.
                if result.outputs_private and (public or result.error == UNEXPLAINED):
                    error = public.results[n].error if public else None
                    self.results[n] = structs.replace(result, error=error)
            elif public and result.findings == (UNEXPLAINED,):
                same = public._error_types.get(n) == self._error_types.get(n)
                if same and (findings := public.results[n].findings):
                    check = structs.replace(result.checks[0], findings=findings)
                    self.results[n] = structs.replace(result, checks=(check,))

    def _run(self, cell: Cell) -> CellResult:
        checked = cell.role == "test" and cell.grade_id in self.setting.checked
        if checked:
            self.kernel.snapshot(cell.grade_id or "")
            self.hindrances[cell.grade_id or ""] = self.hindrance()
        if cell.role == "own" and cell.cell_type == "code" and self._overruns >= _MAX_OVERRUNS:
            return CellResult(cell, (), self.private, UNEXPLAINED if self.private else _NOT_RUN)
        text = cell.code if self._hidden and not checked else cell.source
        run, finding = CellRun(), None
        if cell.runs and text.strip():
            self.private |= text != cell.source
            run, finding = self._execute(cell, text, checked)
        line = run.error.top_line if run.error else None
        result = CellResult(cell, self._kept(run), self.private, failed_line=line)
        if cell.role != "test":
            return structs.replace(result, error=finding)
        if checked:
            return result
        check = score_test(cell, run, finding)
        if run.killed:
            check = held.not_run(check.name, check.title, check.points)
        elif check.status != "passed":
            check = held.held(check, self.hindrance())
        return structs.replace(result, checks=(check,))

    def _execute(self, cell: Cell, text: str, checked: bool) -> tuple[CellRun, Finding | None]:
        limits, seconds = self.assignment.limits, cell_seconds(self.assignment, cell)
        number = None if cell.role == "test" or text != cell.source else cell.number
        scored = cell.role == "test" and not checked
        watched = scored and ALLOW_WILDCARDS not in cell.metadata.get("tags", ())
        source = Source(text, cell.source, self._trusted if watched else None)
        run = self.kernel.run_cell(source, number, seconds)
        self._overruns += cell.role == "own" and (run.stopped is not None or run.killed)
        if run.error:
            self._error_types[len(self.results)] = run.error.type
        if self.private:
            before = self.notebook.cells[: len(self.results)]
            return run, private_finding_of(run, cell, before, limits, seconds)
        finding = finding_of(run, cell, self.notebook.cells, limits, seconds)
        if finding and not scored and (refusals := self.kernel.refusals()) > self._refusals:
            self._refusals = refusals
            finding = structs.replace(
                held.REFUSED_CELL, detail=finding.detail, cell=finding.cell, line=finding.line
            )
        return run, finding

    @cached_property
    def _trusted(self) -> Trusted:
        [source] = (each for each in self.assignment.notebooks if each.name == self.notebook.name)
        # Never a hidden word, which the sandbox would learn before its time.
        text = "\n".join(cell.source for cell in source.cells if cell.cell_type == "code")
        # A cell with the instructor's own wildcard in it stays so when a student adds to it.
        given = (c.source for c in source.cells if c.role == "given" and "__eq__" in c.source)
        wildcards = [set(code.tidy(each).split("\n")) for each in given]
        cells = [
            cell
            for cell in self.notebook.cells
            if cell.role in ("given", "test")
            or any(each <= set(code.tidy(cell.source).split("\n")) for each in wildcards)
        ]
        return Trusted(
            frozenset(cell.number for cell in cells if cell.number),
            frozenset(self.assignment.supplied),
            code.words(text),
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


def _timed_out(result: CellResult) -> bool:
    """Whether it is known, to anyone, that running this cell again would only waste the time."""
    slow = result.error is not None and result.error.kind == "time-limit"
    return slow and result.cell.role == "own" and not result.outputs_private
