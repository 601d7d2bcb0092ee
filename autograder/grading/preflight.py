"""Grade the instructor's own solutions first: what fails for them would fail for every student."""

from concurrent.futures import Future

from autograder.judge.solutions import check_solutions
from autograder.judge.transcript import INSTRUCTOR
from autograder.model import Assignment, Result, UserError
from autograder.notebooks import answer_with, solutions
from autograder.record import Record
from autograder.record.reference_runs import (
    Points,
    ReferenceRun,
    read_reference_run,
    save_reference_run,
)
from autograder.workers import Workers


def has_passed(record: Record, assignment: Assignment, *, here: bool) -> ReferenceRun | None:
    """The run in which these very solutions passed; with `here`, on today's libraries."""
    run = read_reference_run(record, assignment.name)
    wanted = assignment.fingerprint, record.course.solutions_must_pass
    same = run and (run.fingerprint, run.strict) == wanted
    return run if run and same and (not here or run.environment == assignment.environment) else None


def checked_points(assignment: Assignment, result: Result) -> Points:
    points: Points = {}
    for name, each in result.graded_cells() if assignment.reference else ():
        if each.cell.role == "test":
            points.setdefault(name, {})[each.cell.grade_id or ""] = each.cell.points
    return points


class Preflight:
    """Starts at once, unless the solutions have passed before."""

    def __init__(self, record: Record, assignment: Assignment, workers: Workers) -> None:
        self._record, self.assignment, self._workers = record, assignment, workers
        self._passed = has_passed(record, assignment, here=True)
        self._tries = 2  # one failure may be the machine's doing
        self.future = None if self._passed else self._start()

    def outcome(self) -> ReferenceRun | None:
        """None while it runs. Raises `UserError` if the class must not be graded."""
        if self._passed or not (self.future and self.future.done()):
            return self._passed
        assignment, strict = self.assignment, self._record.course.solutions_must_pass
        result = self.future.result()
        try:
            warnings = check_solutions(assignment, result, strict=strict)
        except UserError:
            if not self._tries:
                raise
            self.future = self._start()
            return None
        run = ReferenceRun(
            fingerprint=assignment.fingerprint,
            environment=assignment.environment,
            strict=strict,
            points=checked_points(assignment, result),
            warnings=list(warnings),
        )
        save_reference_run(self._record, assignment.name, run)
        self._passed, self.future = run, None
        return run

    def _start(self) -> Future[Result]:
        self._tries -= 1
        answers = answer_with(self.assignment, INSTRUCTOR, solutions(self.assignment))
        return self._workers.submit(self.assignment, answers)
