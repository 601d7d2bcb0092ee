"""The score of one attempt: its automatic scores, the marks that belong to it, and its penalty."""

from collections import defaultdict
from datetime import datetime
from typing import Protocol

from msgspec import Struct, structs

from autograder.grades.facts import Attempt, GivenMark, Policy, Run, Work
from autograder.grades.lateness import due_for, penalties, received_at, sharers
from autograder.grades.outline import Outline, Question
from autograder.model import Key


class Score(Struct, frozen=True, kw_only=True):
    """What one attempt earns, whether or not it is the one that counts."""

    attempt: Attempt
    run: Run
    marks: dict[Key, GivenMark]
    scores: dict[Key, float | None]  # of each question with points; None while it awaits a mark
    awaiting: tuple[Question, ...]
    penalties: dict[str, float]  # by notebook
    total: float | None  # so far, after the penalty; None if the attempt is ungradable
    ceiling: float  # the total if all that awaits a mark got full marks
    received: datetime | None
    due: datetime | None  # with extensions

    @property
    def max_score(self) -> float:
        return self.run.outline.max_score

    @property
    def penalty(self) -> float:
        return round(sum(self.penalties.values(), 0.0), 6)

    @property
    def time_unreadable(self) -> bool:
        return self.attempt.timing.unreadable and self.due is not None


def score_attempt(policy: Policy, work: Work, attempt: Attempt) -> Score | None:
    """None until the attempt has been run."""
    if (run := attempt.run) is None:
        return None
    outline = run.outline
    marks = _marks_on(work, attempt, outline) if work.marks else {}
    scores: dict[Key, float | None] = {}
    awaiting = []
    earned: dict[str, float] = defaultdict(float)
    for question in outline.questions:
        if question.kind == "answer":
            continue
        key, score = (question.notebook, question.cell), question.score
        if mark := marks.get(key):
            given = points_of(policy, mark, question)
            score = score if given is None else given
            score = None if score is None else score + mark.extra_credit
        scores[key] = score
        earned[question.notebook] += score or 0.0
        if score is None:
            awaiting.append(question)

    received = received_at(policy, attempt.timing)
    due = due_for(policy, work, sharers(policy, work, attempt))
    late = (received - due).total_seconds() if received and due else 0.0
    lost = penalties(policy, work.student, earned, late)
    total = ceiling = _total(earned, lost)
    if awaiting:
        for question in awaiting:
            mark = marks.get(question.key)
            earned[question.notebook] += question.points + (mark.extra_credit if mark else 0.0)
        ceiling = _total(earned, penalties(policy, work.student, earned, late))
    ungradable = (not outline.graded and (awaiting or not scores)) or (
        due and attempt.timing.unreadable
    )
    return Score(
        attempt=attempt,
        run=run,
        marks=marks,
        scores=scores,
        awaiting=tuple(awaiting),
        penalties=lost,
        total=None if ungradable else total,
        ceiling=ceiling,
        received=received,
        due=due,
    )


class Marked(Protocol):
    """A `GivenMark`, or a `NewMark` that is yet to be stored."""

    @property
    def points(self) -> float | None: ...
    @property
    def items(self) -> tuple[int, ...]: ...


def points_of(policy: Policy, mark: Marked, question: Question) -> float | None:
    """A mark's points with those of its rubric items, or None if it is only a comment."""
    if not mark.items:
        return mark.points
    items = sum(policy.items[each].points for each in mark.items if each in policy.items)
    return round(min(max(items + (mark.points or 0.0), 0.0), question.points), 6)


def _marks_on(work: Work, attempt: Attempt, outline: Outline) -> dict[Key, GivenMark]:
    """The latest mark on each answer, given to this attempt or to the same answer in another."""
    marks = {}
    for mark in work.marks_for(attempt):
        question = outline.find(mark.notebook, mark.cell) or outline.find_renamed(
            mark.notebook, mark.cell, mark.answer
        )
        if question and (mark.submission == attempt.id or mark.answer == question.answer):
            marks[question.key] = _within(mark, question)
    return marks


def _within(mark: GivenMark, question: Question) -> GivenMark:
    """Only a mark that was more than full marks when it was given can be so now."""
    if not mark.items and question.points < min(mark.points or 0, mark.worth or 0):
        return structs.replace(mark, points=question.points)
    return mark


def _total(earned: dict[str, float], lost: dict[str, float]) -> float:
    return round(max(0.0, sum(earned.values()) - sum(lost.values())), 6)
