"""Have the solutions and the students' attempts scored on a leaderboard's rows."""

import logging
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from math import isclose, isfinite

from msgspec import structs

from autograder.leaderboard.boards import Board, Outcome, Rows, read_solutions, save_outcomes
from autograder.leaderboard.standings import Job, standings_of
from autograder.model import Assignment, CheckResult, Measurement, Result, Round, UserError
from autograder.notebooks import answer_with, solutions
from autograder.record import Record
from autograder.record.results import read_diagnoses
from autograder.sandbox.explain import CRASH, UNANSWERED
from autograder.submissions.handouts import for_grading
from autograder.submissions.intake import stored, work_of
from autograder.workers import Workers

log = logging.getLogger(__name__)
MIN_ROWS = 20
_NO_FRESH_ROWS = (
    "Final ranks need rows that no report has used, and the check of `{}` has too few. Take its "
    "test rows from a `Dataset` or from `draw`, or give it others when `draw.final` is true."
)


def scored_exercises(record: Record, name: str, workers: Workers) -> dict[str, Outcome]:
    """The exercises that can have a leaderboard, with what the solutions score on its rows."""
    assignment = record.assignment(name)
    rows = Rows(name, "", False, assignment.fingerprint)
    if assignment.reference is None:
        return {}
    if (found := read_solutions(record, rows)) is None:
        checks = _run_solutions(assignment, Round(), workers)
        outcomes = {exercise: _outcome(each) for exercise, each in checks.items()}
        found = {exercise: each for exercise, each in outcomes.items() if each.measurement}
        # After a fault, an exercise may be missing, so the next look tries again.
        if found or all(each.status != "fault" for each in outcomes.values()):
            save_outcomes(record, rows, {None: found})
    return found


def marks_for(record: Record, board: Board, workers: Workers, *, final: bool) -> Outcome:
    """What the solution scores. Raises `UserError` if the board cannot have such ranks."""
    name, exercise = board.assignment, board.exercise
    if exercise not in (known := scored_exercises(record, name, workers)):
        raise UserError(
            f"{name} has no exercise `{exercise}` that is scored on hidden data. Choose one whose "
            "check calls `score_model`, `score_forecast` or `sliding_credit`."
        )
    if not final:
        return known[exercise]
    assignment = record.assignment(name)
    rows = Rows(name, exercise, True, assignment.fingerprint)
    if found := read_solutions(record, rows):
        return found[exercise]
    round_ = Round(final=True, exercise=exercise, check=known[exercise].check)
    checks = _run_solutions(assignment, round_, workers).get(exercise, ())
    if not (checks and (measured := checks[-1].measurement)):
        cause = next((each.fault for each in checks if each.fault), "The check scored nothing.")
        raise UserError(f"Your solution of `{exercise}` fails on the final rows.\n{cause}")
    # A few rows that are left over from a used table would be no fair sample of it.
    if measured.rows < max(MIN_ROWS, 8 * len(measured.unused or b"") // 4):
        raise UserError(_NO_FRESH_ROWS.format(exercise))
    if not (outcome := _outcome(checks)).measurement:
        raise UserError(_NO_FRESH_ROWS.format(exercise))
    save_outcomes(record, rows, {None: {exercise: outcome}})
    return outcome


def score_waiting(
    record: Record,
    board: Board,
    workers: Workers,
    *,
    go_on: Callable[[], bool] = lambda: True,
    advance: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    """Until nothing waits, or `go_on` says to stop. Each score is saved as it comes."""
    assignment = record.assignment(board.assignment)
    marks = {
        last: marks_for(record, board, workers, final=last) for last in {False, bool(board.closed)}
    }
    while go_on() and (jobs := standings_of(record, board).jobs):
        if jobs[0].rows.fingerprint != assignment.fingerprint:
            return  # it was edited meanwhile
        flying: deque[tuple[Job, Future[Result]]] = deque()
        waiting = deque(_not_barred(record, board, jobs))
        while flying or (waiting and go_on()):
            while waiting and len(flying) < workers.jobs and go_on():
                job = waiting.popleft()
                ours = marks[job.rows.final]
                unused = ours.measurement.unused if ours.measurement else None
                round_ = Round(
                    final=job.rows.final, exercise=board.exercise, check=ours.check, unused=unused
                )
                work = work_of(record, stored(record, job.attempt.id))
                work = for_grading(record, board.assignment, job.attempt.id, work)
                flying.append(
                    (job, workers.submit(assignment, structs.replace(work, round=round_)))
                )
            if flying:
                job, future = flying.popleft()
                outcome = _finished(future, marks[job.rows.final].measurement)
                save_outcomes(record, job.rows, {_run(job): outcome})
                advance(len(jobs) - len(waiting) - len(flying), len(jobs))


def _run(job: Job) -> int:
    assert job.attempt.run
    return job.attempt.run.id


def _not_barred(record: Record, board: Board, jobs: list[Job]) -> list[Job]:
    """Save the outcome of each attempt that its report rules out, and return the others."""
    scores = filter(None, (job.grade.score_of(job.attempt) for job in jobs))
    diagnoses, left = read_diagnoses(record, scores), []
    barred: dict[Rows, dict[int | None, Outcome]] = defaultdict(dict)
    for job in jobs:
        cells = [c for c in diagnoses[job.attempt.id].cells if c.cell == f"test_{board.exercise}"]
        kinds = {finding.kind for cell in cells for finding in cell.findings}
        statuses = {check.status for cell in cells for check in cell.checks}
        if any(kind.endswith("-leak") for kind in kinds):
            barred[job.rows][_run(job)] = Outcome("leak")
        elif not cells or kinds & {UNANSWERED, "undefined"}:
            barred[job.rows][_run(job)] = Outcome("failed")
        # Any of these may have cut a test for leaks short.
        elif statuses & {"fault", "skipped"} or any(map(_cuts_short, kinds)):
            barred[job.rows][_run(job)] = Outcome("untested")
        else:
            left.append(job)
    for rows, outcomes in barred.items():
        save_outcomes(record, rows, outcomes)
    return left


def _cuts_short(kind: str) -> bool:
    return kind in (CRASH, "ignored-argument") or kind.endswith("-limit")


def _run_solutions(
    assignment: Assignment, round_: Round, workers: Workers
) -> dict[str, tuple[CheckResult, ...]]:
    work = answer_with(assignment, "instructor", solutions(assignment))
    return _checks(workers.submit(assignment, structs.replace(work, round=round_)).result())


def _checks(result: Result) -> dict[str, tuple[CheckResult, ...]]:
    cells = (cell for _, cell in result.graded_cells())
    return {(cell.cell.grade_id or "").removeprefix("test_"): cell.checks for cell in cells}


def _finished(future: Future[Result], marks: Measurement | None) -> Outcome:
    """Raises only for trouble that is not this attempt's own."""
    try:
        outcome = _outcome([each for cell in _checks(future.result()).values() for each in cell])
    except (UserError, OSError):
        raise
    except Exception:
        log.exception("An attempt could not be scored for a leaderboard.")
        return Outcome("fault")
    # A check that draws its rows without `draw` gives scores that cannot be paired.
    if outcome.measurement and marks and not _same_rows(outcome.measurement, marks):
        log.warning("The check `%s` did not score everyone on the same rows.", outcome.check)
        return Outcome("fault")
    return outcome


def _same_rows(one: Measurement, other: Measurement) -> bool:
    return (one.metric, one.rows) == (other.metric, other.rows) and isclose(
        one.baseline, other.baseline, rel_tol=1e-6
    )


def _outcome(checks: Sequence[CheckResult]) -> Outcome:
    if any(each.status == "fault" for each in checks[-1:]):
        return Outcome("fault")
    measured = checks[-1].measurement if checks else None
    if any(finding.is_leak for each in checks for finding in each.findings):
        return Outcome("untested")  # its report shows no leak, so there is none to point to
    if measured and all(map(isfinite, (measured.score, measured.baseline, measured.reference))):
        return Outcome("scored", checks[-1].name, measured)
    return Outcome("failed")
