"""Prove an assignment's checks against its right, blank and wrong answers."""

import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from itertools import zip_longest
from queue import SimpleQueue

from msgspec import Struct, structs

from autograder.authoring.draft import drafted
from autograder.checks import Answer, load_checks
from autograder.checks.outcomes import FULL_MARKS
from autograder.course import Course
from autograder.course.fingerprint import digest
from autograder.handouts import answers_for, deal
from autograder.handouts.stamps import SAMPLE, id_for
from autograder.model import Assignment, Bars, CellResult, CheckResult, Result, UserError
from autograder.notebooks import answer_with, solutions
from autograder.workers import Workers

RIGHT = ("correct", "variant")
HANDOUTS = 4
_reading = threading.Lock()  # reading an assignment imports the instructor's code


class Verdict(Struct, frozen=True, kw_only=True):
    assignment: str
    checks: int
    answers: int  # beside the reference and the blank
    problems: tuple[str, ...]
    seconds: float
    notes: tuple[str, ...] = ()  # what the instructor should know, such as where full marks start


def verify(
    course: Course,
    name: str,
    pool: Workers,
    secret: bytes,
    answers: Sequence[Answer] | None = None,
    handouts: int = HANDOUTS,
) -> Verdict:
    """Judge the assignment as `reference/` has it now, built or not, and write nothing.

    `answers` stand in for those of `answers.toml`. Of personal handouts, that many are tried.
    """
    started = time.monotonic()
    with ExitStack() as stack:
        with _reading:
            draft, _ = stack.enter_context(drafted(course, name))
            read = draft.assignment(name)
            if answers is None:
                answers = load_checks(read.reference).answers if read.reference else ()
        tried = len(answers)
        assignment = structs.replace(
            read, secret=secret, fingerprint=digest(read.fingerprint, secret), cache=None
        )
        problems: list[str] = []
        caught: dict[Answer, bool] = {}
        for label, dealt in _handouts(assignment, handouts):
            trial = _Trial(dealt, pool)
            reference, blank = trial.submit(trial.solved), trial.submit({})
            found = [*_reference_problems(reference.result()), *_blank_problems(blank.result())]
            if not found:  # otherwise every answer would only repeat them
                others = [*answers, *answers_for(dealt)]
                found += [*_too_easy(reference.result()), *trial.problems(others)]
                caught |= trial.caught
                tried += len(others) - len(answers)
            problems += [label + each for each in found]
        dealing = [*_variety(assignment, handouts)]
    return Verdict(
        assignment=name,
        checks=sum(len(cell.checks) for _, cell in reference.result().graded_cells()),
        answers=tried,
        problems=tuple(dict.fromkeys(problems)),
        seconds=time.monotonic() - started,
        notes=(*dealing, *_full_marks(reference.result()), *_visible_share(caught)),
    )


def _handouts(assignment: Assignment, count: int) -> Iterator[tuple[str, Assignment]]:
    """Each with the words that name it in a problem. The sample is the first."""
    if assignment.template is None:
        yield "", assignment
        return
    yield "On the sample: ", deal(assignment, SAMPLE)
    for number in range(1, count):
        student = f"verify-{number}"
        dealt = deal(assignment, id_for(assignment, "student", student))
        yield f"On the handout of `--student {student}`: ", dealt


def _variety(assignment: Assignment, verified: int, draws: int = 1000) -> Iterator[str]:
    """Drawing is cheap, so a class's worth of it shows a rare crash, and too little variety."""
    if assignment.template is not None:
        ids = (id_for(assignment, "student", f"verify-{number}") for number in range(draws))
        cells = (deal(assignment, id, files=False).notebooks[0].cells for id in ids)
        solved = {tuple(cell.code for cell in each if cell.role == "answer") for each in cells}
        yield (
            f"Handouts graded: {verified}. Different solutions among {draws:,} handouts drawn: "
            f"{len(solved):,}."
        )


def verify_each(
    course: Course,
    runs: Sequence[tuple[str, bytes]],
    pools: Sequence[Workers],
    handouts: int = HANDOUTS,
) -> Iterator[Verdict]:
    """Verify each assignment under its secret, one to a pool at a time. Verdicts come in order."""
    idle: SimpleQueue[Workers] = SimpleQueue()
    for each in pools:
        idle.put(each)

    def one(run: tuple[str, bytes]) -> Verdict:
        name, pool = run[0], idle.get()
        try:
            return verify(course, name, pool, run[1], handouts=handouts)
        except UserError as error:
            return Verdict(assignment=name, checks=0, answers=0, problems=(str(error),), seconds=0)
        finally:
            idle.put(pool)

    threads = ThreadPoolExecutor(len(pools))
    try:
        yield from threads.map(one, runs)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


class _Trial:
    def __init__(self, assignment: Assignment, pool: Workers) -> None:
        self._assignment = assignment
        self._pool = pool
        self.solved = solutions(assignment)
        self.caught: dict[Answer, bool] = {}  # whether each wrong answer fails its visible test

    def submit(self, cells: dict[str, str]) -> Future[Result]:
        submission = answer_with(self._assignment, "instructor", cells)
        return self._pool.submit(self._assignment, submission)

    def problems(self, answers: Sequence[Answer]) -> Iterator[str]:
        """One notebook holds an answer to every exercise; a misjudged one is retried alone."""
        exercises = dict.fromkeys(answer.exercise for answer in answers)
        columns = [[each for each in answers if each.exercise == name] for name in exercises]
        packs = [[each for each in row if each] for row in zip_longest(*columns)]
        graded = [(pack, self.submit(self._cells(pack))) for pack in packs]
        self.caught = {
            answer: _fails_visibly(answer, future.result())
            for pack, future in graded
            for answer in pack
            if answer.label not in RIGHT
        }
        retried = [
            (answer, self.submit(self.solved | self._cells([answer])))
            for pack, future in graded
            for answer in pack
            if _answer_problem(answer, future.result())
        ]
        for answer, future in retried:
            if problem := _answer_problem(answer, future.result()):
                yield f"{answer.exercise}: the {answer.label} answer `{answer.name}` {problem}"

    def _cells(self, answers: Sequence[Answer]) -> dict[str, str]:
        return {each.exercise: each.source(self.solved[each.exercise]) for each in answers}


def _reference_problems(result: Result) -> Iterator[str]:
    if result.status == "ungradable":
        yield f"The reference cannot be graded: {result.message}"
    for notebook in result.notebooks:
        for cell in notebook.cells:
            where = cell.cell.grade_id or f"cell {cell.cell.number}"
            if problem := _not_right(cell):
                yield f"{where}: the reference {problem}"


def _too_easy(result: Result) -> Iterator[str]:
    for _, cell in result.graded_cells():
        for check in (each for each in cell.checks if each.too_easy):
            yield (
                f"{cell.cell.grade_id}: `{check.name}` gives full marks to {check.too_easy}. "
                "Score on more rows, set a smaller `margin`, or improve the solution."
            )


def _full_marks(result: Result) -> Iterator[str]:
    for _, cell in result.graded_cells():
        for chart in (each for check in cell.checks for each in check.evidence):
            if isinstance(chart, Bars) and FULL_MARKS in (bars := dict(chart.bars)):
                yield (
                    f"{cell.cell.grade_id}: full marks start at about {bars[FULL_MARKS]:,g}. The "
                    f"baseline gets {bars['Baseline']:,g} and the solution {bars['Reference']:,g}."
                )


def _fails_visibly(answer: Answer, result: Result) -> bool:
    return any(
        output["output_type"] == "error"
        for _, cell in result.graded_cells()
        if cell.cell.grade_id == f"test_{answer.exercise}"
        for output in cell.outputs
    )


def _visible_share(caught: dict[Answer, bool]) -> Iterator[str]:
    leaks = [failed for answer, failed in caught.items() if answer.label.endswith("-leak")]
    if caught:
        count, others = sum(caught.values()), len(caught) - len(leaks)
        share = f"The visible tests fail {count} of {len(caught)} wrong answers"
        yield f"{share} ({count / len(caught):.0%})." + (
            f" That is {count - sum(leaks)} of {others} mistakes and {sum(leaks)} of "
            f"{len(leaks)} leaks."
            if leaks
            else ""
        )


def _blank_problems(result: Result) -> Iterator[str]:
    if result.status == "ungradable":
        yield f"The blank notebook cannot be graded: {result.message}"
    for _, cell in result.graded_cells():
        for check in cell.checks:
            if check.fault:
                yield f"{cell.cell.grade_id}: the blank notebook {_loses(check)}"
            elif check.score > 0:
                yield f"{cell.cell.grade_id}: the blank notebook earns marks from `{check.name}`."


def _answer_problem(answer: Answer, result: Result) -> str | None:
    if result.status == "ungradable":
        return f"cannot be graded: {result.message}"
    cells = {each.cell.grade_id: each for notebook in result.notebooks for each in notebook.cells}
    cell = cells[f"test_{answer.exercise}"]
    if answer.label in RIGHT:
        return _not_right(cell) or _not_right(cells[answer.exercise])
    if broken := [check for check in cell.checks if check.fault]:
        return _loses(broken[0])
    if all(check.score >= check.points for check in cell.checks):
        return f"gets full marks from {', '.join(f'`{check.name}`' for check in cell.checks)}."
    earned = (cell.score or 0) / cell.cell.points
    if answer.share is not None and abs(earned - answer.share) > 1e-3:
        return f"earns {earned:.0%} of the points, and not {answer.share:.0%}."
    kinds = {finding.kind for finding in cell.findings}
    wanted = {answer.name if answer.label == "wrong" else answer.label, *answer.also}
    if not any(kind.endswith("-leak") for kind in wanted):
        for check in cell.checks:
            if any(finding.is_leak for finding in check.findings):
                return f"is called a leak: it {_loses(check)}"
    if kinds & wanted:
        return None
    losses = " It ".join(_loses(check) for check in cell.checks if check.findings)
    return f"does not get its own diagnosis. It {losses or 'loses marks with no finding.'}"


def _not_right(cell: CellResult) -> str | None:
    """Why this is not how a right answer's cell should end."""
    for check in cell.checks:
        if check.fault or check.score < check.points - 1e-9:
            return _loses(check)
    if "raises-exception" in cell.cell.metadata.get("tags", ()):
        return None
    for output in cell.outputs:
        if output["output_type"] == "error":
            return f"raises in the notebook: {output['ename']}: {output['evalue']}"
    return f"does not run: {cell.error.message}" if cell.error else None


def _loses(check: CheckResult) -> str:
    if check.fault:
        return f"breaks the check `{check.name}`: {check.fault}"
    said = [
        " ".join(filter(None, (f"[{finding.kind}]", finding.message, finding.detail)))
        for finding in check.findings
    ]
    why = " ".join(said) or check.note or ""
    return f"gets {check.score:g} of {check.points:g} from `{check.name}`. {why}".strip()
