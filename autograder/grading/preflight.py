"""Grade the instructor's own solutions first: what fails for them would fail for every student."""

from concurrent.futures import Future

from autograder.course import Course
from autograder.grading.store import Proof, Store
from autograder.judge.solutions import check_solutions
from autograder.model import (
    Assignment,
    Result,
)
from autograder.notebooks import answer_with, solutions
from autograder.workers import Workers


class Preflight:
    """Starts at once, unless these very notebooks, checks, data and libraries have passed."""

    def __init__(self, course: Course, assignment: Assignment, pool: Workers) -> None:
        self._course = course
        self._assignment = assignment
        self._store = Store(course.state, assignment.name)
        kept = self._store.load(Proof)
        self._outcome: Proof | Future[Result]
        wanted = (assignment.fingerprint, course.solutions_must_pass)
        if kept and (kept.fingerprint, kept.strict) == wanted:
            self._outcome = kept
        else:
            answers = answer_with(assignment, "instructor", solutions(assignment))
            self._outcome = pool.submit(assignment, answers)

    def wait(self) -> Proof:
        """Raises UserError if the class must not be graded. Gives the gradebook its points."""
        if isinstance(self._outcome, Future):
            result = self._outcome.result()
            self._outcome = prove(self._assignment, result, strict=self._course.solutions_must_pass)
            with self._store.lock():
                self._store.save(self._outcome)
        self._course.gradebook.set_points(self._assignment.name, self._outcome.points)
        return self._outcome


def prove(assignment: Assignment, result: Result, *, strict: bool = True) -> Proof:
    warnings = check_solutions(assignment, result, strict=strict)
    points: dict[str, dict[str, float]] = {}
    for name, cell in result.graded_cells():
        points.setdefault(name, {})[cell.cell.grade_id or ""] = cell.cell.points
    return Proof(
        fingerprint=assignment.fingerprint,
        points=points,
        max_score=result.max_score,
        strict=strict,
        warnings=warnings,
    )
