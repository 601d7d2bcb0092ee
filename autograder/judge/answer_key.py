"""An assignment's checks and live reference, and their use on one student's notebook."""

from contextlib import ExitStack, suppress
from functools import cached_property, partial
from pathlib import Path

from msgspec import structs

from autograder.checks import Check, Draw, Function, Work, load_checks
from autograder.checks.declare import Preview
from autograder.checks.loading import describe_fault
from autograder.checks.previews import preview_table
from autograder.checks.runner import Exercise
from autograder.digests import digest
from autograder.handouts.dealing import checks_of, draw_of
from autograder.judge import held
from autograder.judge.hints import with_hint
from autograder.judge.memo import KeptMemo, Memo
from autograder.judge.notebook_run import NotebookRun
from autograder.judge.rounds import play
from autograder.judge.setting import Setting
from autograder.model import (
    Assignment,
    CellResult,
    Evidence,
    Finding,
    Notebook,
    Round,
    UserError,
)
from autograder.notebooks import Rebuilt, answer_with, rebuild, solutions
from autograder.notebooks.timeouts import cell_seconds
from autograder.sandbox import Killed, Process, Raised, RestartingKernel, Sandbox, Stopped
from autograder.sandbox.explain import UNANSWERED
from autograder.sandbox.session import ATTEMPTS


class AnswerKey:
    def __init__(self, assignment: Assignment, folder: Path, sandbox: Sandbox) -> None:
        self.assignment, self.sandbox = assignment, sandbox
        self.checks = checks_of(assignment) if assignment.handout else load_checks(folder)
        self.points = {f"test_{name}": points for name, points in self.checks.points.items()}
        tests = {
            c.grade_id for each in assignment.notebooks for c in each.cells if c.role == "test"
        }
        declared: list[Check | Preview] = [*self.checks.checks, *self.checks.previews]
        for each in declared:
            if f"test_{each.exercise}" not in tests:
                raise UserError(
                    f"{each.location}: {assignment.name} has no test cell with the id "
                    f"test_{each.exercise}. Correct the name, or add the cell and build."
                )
        self._solutions = solutions(assignment)
        # With data for each student, the files would only grow and seldom be read.
        kept = None if self.checks.per_student or assignment.handout else assignment.cache
        self._memo = KeptMemo(kept, self._version()) if kept else Memo()
        self._kernels: dict[str, RestartingKernel] = {}
        self._references: dict[str, Function] = {}

    def with_points(self, notebook: Notebook) -> Notebook:
        cells = (
            structs.replace(cell, points=self.points.get(cell.grade_id or "", cell.points))
            for cell in notebook.cells
        )
        return structs.replace(notebook, cells=tuple(cells))

    def check(self, run: NotebookRun) -> list[CellResult]:
        """The run's results, with the checked cells scored."""
        results = list(run.results)
        student = run.setting.student
        work = self._work(run)
        exercises = {
            position: Exercise(self.checks, name, self._reference(run.notebook.name, name), work)
            for position, result in enumerate(results)
            if result.cell.role == "test" and result.cell.grade_id in self.points
            for name in [(result.cell.grade_id or "").removeprefix("test_")]
        }
        students = {n: _student(run, each.name) for n, each in exercises.items()}
        missing = {n: _missing(run, function) for n, function in students.items()}

        # Public data first: nothing that this sandbox says can be shown once it has seen the rest.
        with suppress(Killed), ExitStack() as stack:
            public = stack.enter_context(run.rerun_in_public()) if run.private else None
            for n, function in students.items():
                if missing[n] is None:
                    shown = _student(public, function.name) if public else function
                    tables = self._previews(shown, exercises[n].reference)
                    results[n] = structs.replace(results[n], preview=tables)

        run.kernel.go_private()
        draw = Draw(self.assignment.secret, hidden=True).within(self.assignment.name)
        draw = draw.within("student", student) if self.checks.per_student else draw
        draw = Draw() if self.assignment.public else draw
        for n, exercise in exercises.items():
            self._score(run, exercise, students[n], draw.within(exercise.name), missing[n])
        run.kernel.close()

        if unexplained := [n for n, exercise in exercises.items() if exercise.unexplained]:
            with suppress(Killed), run.rerun_in_public(max(unexplained) + 1) as public:
                for n in unexplained:
                    exercises[n].explain(_student(public, exercises[n].name))
        for n, exercise in exercises.items():
            name = exercise.name
            answer = "\n".join(r.cell.source for r in results[:n] if r.cell.grade_id == name)
            solution = self._solutions.get(name, "")
            checks = with_hint(exercise.results.values(), name, answer, solution, work.cells)
            results[n] = structs.replace(results[n], checks=checks)
        return results

    def measure(self, run: NotebookRun, round_: Round) -> list[CellResult]:
        """Only the cells that a leaderboard asks about, scored on its rows."""
        run.kernel.go_private()
        results = []
        work = self._work(run)
        for cell in run.notebook.cells:
            name = (cell.grade_id or "").removeprefix("test_")
            if cell.grade_id in self.points and round_.exercise in (None, name):
                exercise = Exercise(
                    self.checks, name, self._reference(run.notebook.name, name), work
                )
                checks = play(round_, self.assignment, exercise, _student(run, name))
                results.append(CellResult(cell, checks=checks))
        return results

    def close(self) -> None:
        for kernel in self._kernels.values():
            kernel.close()

    @cached_property
    def _solved(self) -> Rebuilt:
        return rebuild(self.assignment, answer_with(self.assignment, "reference", self._solutions))

    @property
    def _setting(self) -> Setting:
        return Setting.of(self.assignment, self.sandbox, "reference", self._solved, self.points)

    def _version(self) -> str:
        """Of all that the reference's results follow from. The checks only ask for them."""
        assignment = self.assignment
        cells = [cell for each in self._solved.notebooks for cell in each.cells]
        steps = [(cell.code, cell_seconds(assignment, cell)) for cell in cells if cell.runs]
        # What is in a shared folder is not read, so any change of the assignment starts afresh.
        unknown = assignment.fingerprint if assignment.shared else None
        notebooks = [f"{each.name}.ipynb" for each in assignment.notebooks]
        return digest(self._setting.digest(notebooks), steps, sorted(self.points), unknown)

    def _work(self, run: NotebookRun) -> Work:
        setting, limits = run.setting.public, self.assignment.limits
        handout = draw_of(self.assignment.handout)
        return Work(run.notebook.cells, setting.files, limits, setting.open, handout)

    def _score(
        self,
        run: NotebookRun,
        exercise: Exercise,
        student: Function,
        draw: Draw,
        missing: Finding | None,
    ) -> None:
        """Run the checks, again if a sandbox is killed, and hold what the machine may have cost."""
        refusals = run.kernel.refusals()
        for _ in range(ATTEMPTS):
            exercise.results.clear()
            exercise.unexplained.clear()
            with suppress(Killed):
                exercise.run(student, draw, missing)
                break
            student = _student(run, exercise.name)
        else:
            for each in self.checks.checks:
                if each.exercise == exercise.name and each not in exercise.results:
                    exercise.results[each] = held.not_run(each.name, each.title, each.points)
        cause = run.hindrances[f"test_{exercise.name}"]
        if cause := cause or (held.REFUSED if run.kernel.refusals() > refusals else None):
            exercise.results = {c: held.held(each, cause) for c, each in exercise.results.items()}
            exercise.unexplained.clear()

    def _previews(self, student: Function, reference: Function) -> tuple[Evidence, ...]:
        tables = []
        for preview in self.checks.previews:
            if preview.exercise == student.name:
                try:
                    tables.append(preview_table(preview, student, reference))
                except UserError:
                    raise
                except Exception as error:
                    raise UserError(describe_fault(error, self.checks.folder)) from error
                finally:
                    student.release()
                    reference.release()
        return tuple(table for table in tables if table is not None)

    def _reference(self, notebook: str, name: str) -> Function:
        if name not in self._references:

            def function(label: str, source: str | None, trusted: bool) -> Function:
                fork = partial(self._fork_reference, notebook, name, source)
                key = f"{name}/{label}/{source}".encode()
                return Function(name, None, self.assignment.limits, fork, self._memo, key, trusted)

            reference = function("", None, True)
            for answer in self.checks.answers:
                # A leak with a message is one that the cases must tell from a right answer.
                told = answer.label.endswith("-leak") and answer.message
                if answer.exercise == name and (told or answer.label in ("variant", "wrong")):
                    source = answer.source(self._solutions.get(name, ""))
                    other = function(answer.name, source, answer.label == "variant")
                    if answer.label == "variant":
                        reference.variants.append(other)
                    else:
                        reference.mistakes[answer.name] = other
            self._references[name] = reference
        return self._references[name]

    def _fork_reference(self, notebook: str, name: str, source: str | None) -> Process:
        if notebook not in self._kernels:
            [cells] = (each for each in self._solved.notebooks if each.name == notebook)
            run = NotebookRun(self._setting, cells)
            if run.kernel.lost_steps:  # its answers could be wrong, and would be kept
                run.kernel.close()
                raise Killed
            run.kernel.trust()
            self._kernels[notebook] = run.kernel
        process = self._kernels[notebook].fork(f"test_{name}")
        if source is not None:
            process.run_cell(source, None, self.assignment.limits.cell_seconds)
        return process


def _student(run: NotebookRun, name: str) -> Function:
    cell = next((c.number for c in run.notebook.cells if c.grade_id == name), None)
    fork = partial(run.kernel.caller, f"test_{name}")
    limits = run.assignment.limits
    return Function(name, cell, limits, fork, Memo(), _tidy=run.kernel.tidy)


def _missing(run: NotebookRun, function: Function) -> Finding | None:
    """Why there is nothing to check, if the answer is blank or does not define its function."""
    name = function.name
    answer = next((each for each in run.results if each.cell.grade_id == name), None)
    defined, cell = True, None
    with suppress(Killed, KeyError, Raised, Stopped, TypeError, ValueError):
        defined, cell = run.kernel.defined_in(f"test_{name}", name)
    if answer and not answer.cell.answered and (not defined or cell == answer.cell.number):
        return Finding(
            kind=UNANSWERED,
            message="This has not been answered yet.",
            advice="Write your answer in its cell, in place of `raise NotImplementedError()`."
            if "NotImplementedError" in answer.cell.source
            else "The code in its cell is still as you got it. Change it as the task says.",
            cell=function.cell,
        )
    if defined:
        return None
    return (answer and answer.error) or Finding(
        kind="undefined",
        message=f"Your notebook does not define `{name}` above its test cell.",
        advice=f"Keep the name `{name}` exactly as it was given, then restart and run all cells.",
        cell=function.cell,
    )
