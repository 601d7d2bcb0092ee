"""Which of a student's attempts counts, and whether its score is final."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from autograder.grades import lateness
from autograder.grades.facts import Attempt, Policy, Work
from autograder.grades.scoring import Score, score_attempt


class Hold(StrEnum):
    """Why a student has no final grade, in the words of an export."""

    MISSING = "no submission"
    NOT_GRADED = "not graded yet"
    OUT_OF_DATE = "out of date; grade it again"
    UNGRADABLE = "ungradable"
    AWAITING = "awaiting marks"
    NO_ZONE = "in an unknown time zone; give it with `autograder import --timezone`"
    UNTIMED = "late by an unknown time; give it with `autograder received`"
    EXTENDED = "late here, but has an extension in Moodle; give it with `autograder extend`"


class StudentGrade(Struct, frozen=True, kw_only=True):
    """A student's grade on one assignment, with the facts that it was computed from."""

    policy: Policy
    work: Work
    attempts: tuple[Attempt, ...]  # oldest first
    candidates: tuple[Attempt, ...]  # those that may count: the latest, or all if "best" counts
    score: Score | None  # of the attempt that counts, or of the one before while that is queued
    hold: Hold | None  # None when the grade is final
    due: datetime | None  # with extensions
    needs_zone: bool  # as `lateness.needs_zone`, for any candidate

    @property
    def student(self) -> str:
        return self.work.student

    @property
    def counting(self) -> Attempt | None:
        """The attempt that counts, or that will once it has been run."""
        if len(self.candidates) > 1 and self.score:
            return self.score.attempt
        return self.candidates[-1] if self.candidates else None

    @property
    def up_to_date(self) -> bool:
        return self.hold not in (Hold.MISSING, Hold.NOT_GRADED, Hold.OUT_OF_DATE)

    @property
    def final(self) -> float | None:
        return self.score.total if self.score and not self.hold else None

    def score_of(self, attempt: Attempt) -> Score | None:
        if self.score and self.score.attempt.id == attempt.id:
            return self.score
        return score_attempt(self.policy, self.work, attempt)

    def attempt(self, submission: int) -> Attempt | None:
        return next((each for each in self.attempts if each.id == submission), None)

    def received(self, attempt: Attempt) -> datetime | None:
        return lateness.received_at(self.policy, attempt.timing)

    def number(self, attempt: Attempt) -> int:
        """Which of the student's attempts this is, from 1."""
        return 1 + [each.id for each in self.attempts].index(attempt.id)


def grade_student(policy: Policy, work: Work) -> StudentGrade:
    student = work.student
    attempts = tuple(
        each
        for each in work.submissions
        if not each.withdrawn and student in lateness.sharers(policy, work, each)
    )
    if policy.rules.counts == "best":
        candidates, score = attempts, _best(policy, work, attempts)
    else:
        latest = next((each for each in reversed(attempts) if each.run), None)
        candidates, score = attempts[-1:], score_attempt(policy, work, latest) if latest else None
    people = lateness.sharers(policy, work, attempts[-1]) if attempts else (student,)
    due = lateness.due_for(policy, work, people)
    needs_zone = any(lateness.needs_zone(policy, student, each.timing, due) for each in candidates)
    return StudentGrade(
        policy=policy,
        work=work,
        attempts=attempts,
        candidates=candidates,
        score=score,
        hold=_hold(policy, work, candidates, score, needs_zone),
        due=due,
        needs_zone=needs_zone,
    )


def is_current(policy: Policy, attempt: Attempt) -> bool:
    return attempt.run is not None and attempt.run.fingerprint == policy.fingerprint


def _best(policy: Policy, work: Work, attempts: tuple[Attempt, ...]) -> Score | None:
    """The attempt that could score the most.

    If it awaits marks, it is the one that markers see. Once marked, it is either the best or gives
    way to the next that could be. So no attempt is marked that cannot count, and none is missed.
    """

    def rank(score: Score) -> tuple[bool, bool, float, int]:
        attempt, run = score.attempt, score.run
        # An attempt that is ungradable through no fault in its files must not lose silently.
        readable = score.total is not None or run.faulty or score.time_unreadable
        most = (score.total or 0.0) if attempt.passed_over else score.ceiling
        written = sum(q.kind == "written" and q.answered for q in run.outline.questions)
        comparable = is_current(policy, attempt) or not attempt.passed_over
        return comparable, readable, most, written

    scores = (score_attempt(policy, work, each) for each in reversed(attempts))
    return max(filter(None, scores), key=rank, default=None)  # a tie goes to the later


def _hold(
    policy: Policy,
    work: Work,
    candidates: tuple[Attempt, ...],
    score: Score | None,
    needs_zone: bool,
) -> Hold | None:
    if not candidates:
        return Hold.MISSING
    if score is None:
        return Hold.OUT_OF_DATE if any(each.run for each in work.submissions) else Hold.NOT_GRADED
    compared = (score.attempt, *(each for each in candidates if not each.passed_over))
    if score.attempt not in candidates or not all(is_current(policy, each) for each in compared):
        return Hold.OUT_OF_DATE
    if score.total is None:
        return Hold.UNGRADABLE
    if score.awaiting:
        return Hold.AWAITING
    if needs_zone:
        return Hold.NO_ZONE
    if lateness.is_untimed(policy, score.attempt.timing) and lateness.penalises(
        policy, work.student
    ):
        return Hold.UNTIMED
    # An extension that only the LMS knows of matters if some attempt would do better with it.
    if score.due and lateness.extended_elsewhere(policy, work, score.attempt, score.due):
        scores = filter(None, (score_attempt(policy, work, each) for each in compared))
        if any(each.penalties and each.ceiling + each.penalty > score.total for each in scores):
            return Hold.EXTENDED
    return None
