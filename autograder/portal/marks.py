"""The form for a mark, and what a marker reads beside it. Three kinds of page have them."""

from collections.abc import Sequence
from typing import NamedTuple

from flask import abort
from msgspec import structs
from wtforms import HiddenField, SelectMultipleField
from wtforms.validators import Length

from autograder import people
from autograder.grades import GivenMark, Key, Policy, Question, Score, StudentGrade, points_of
from autograder.handouts import deal
from autograder.handouts.stamps import stamp_of
from autograder.model import Cell, CellResult, Result
from autograder.notebooks import code
from autograder.notebooks.rubric import without_items
from autograder.portal.context import record
from autograder.portal.forms import Lines, Number, PageForm
from autograder.record.marks import MAX_COMMENT, NewMark
from autograder.record.rubrics import describe_item, items_of, take_in_lesson
from autograder.reports.exercises import Exercise, exercises
from autograder.submissions.intake import find

_TOO_LONG = f"Keep the comment under {MAX_COMMENT:,} characters."


class MarkForm(PageForm):
    seen = HiddenField(name="mark_seen")
    items = SelectMultipleField(coerce=int, validate_choice=False)
    score = Number("Points")
    comment = Lines("Comment", validators=[Length(max=MAX_COMMENT, message=_TOO_LONG)])
    reuse = SelectMultipleField(validate_choice=False)

    def __init__(
        self, policy: Policy, question: Question, given: GivenMark | None, *, sent: bool
    ) -> None:
        mark = NewMark() if sent else NewMark.like(given)
        super().__init__(sent=sent, items=mark.items, score=mark.points, comment=mark.comment)
        self.policy, self.question, self.given = policy, question, given
        self.rubric = items_of(policy, question.key)
        self.show(given and given.id)

    def read(self, *, needs_reason: bool = True) -> NewMark | None:
        """None if something is wrong with it, which the form then says."""
        if not self.validate():
            return None
        question, points = self.question, self.score.data
        items = tuple(item.id for item in self.rubric if item.id in (self.items.data or ()))
        lines = self.comment.data.splitlines()
        reused = (line for line in dict.fromkeys(self.reuse.data or ()) if line not in lines)
        comment = "\n".join([*lines, *reused])
        total = sum(self.policy.items[each].points for each in items) + (points or 0)
        if len(items) < len(set(self.items.data or ())):
            self.score.errors = ["An item that you ticked has since been removed. Check the mark."]
        elif not items and points is None:
            self.score.errors = [
                "Tick an item or give points, which may be 0."
                if self.rubric
                else "Give the points."
            ]
        elif points is not None and not (
            0 <= total <= question.points + 1e-9 or (items and not points)
        ):
            self.score.errors = [f"Give a mark from 0 to {question.points:g} in all."]
        elif len(comment) > MAX_COMMENT:
            self.comment.errors = [_TOO_LONG]
        elif (
            needs_reason and question.kind == "test" and question.score is not None and not comment
        ):
            self.comment.errors = ["Give a reason for overruling the score. The student sees it."]
        if self.errors:
            return None
        extra = NewMark.like(self.given).extra_credit
        return NewMark(points=points, items=items, extra_credit=extra, comment=comment)

    def overtaken(self, mark: NewMark) -> bool:
        """Whether someone has saved another mark since the page was opened."""
        saved = NewMark.like(self.given)
        rows = zip(self._described(saved).items(), self._described(mark).values(), strict=True)
        return self.is_stale(
            self.given and self.given.id, {title: (old, new) for (title, old), new in rows}
        )

    def _described(self, mark: NewMark) -> dict[str, str]:
        items = (self.policy.items[each] for each in mark.items if each in self.policy.items)
        points = points_of(self.policy, mark, self.question)
        return {
            "Mark": "None" if points is None else f"{points:g} of {self.question.points:g}",
            "Items": ", ".join(describe_item(item.points, item.text) for item in items) or "None",
            "Comment": mark.comment or "None",
        }


class FoundAnswer(NamedTuple):
    grade: StudentGrade  # of whoever handed it in
    score: Score
    question: Question

    @property
    def members(self) -> tuple[str, ...]:
        return self.grade.work.members[self.score.attempt.team]

    @property
    def mark(self) -> GivenMark | None:
        return self.score.marks.get(self.question.key)


def graded_submission(name: str, number: int) -> tuple[StudentGrade, Score]:
    stored = find(record, number)
    if not stored or stored.assignment != name:
        abort(404)
    grade = record.grade(name, stored.by)
    attempt = grade.attempt(number) or abort(404)
    return grade, grade.score_of(attempt) or abort(404)


def find_answer(name: str, key: Key, number: int) -> FoundAnswer:
    grade, score = graded_submission(name, number)
    question = score.run.outline.find(*key)
    if not question or question.kind == "answer" or not score.run.outline.graded:
        abort(404)
    return FoundAnswer(grade, score, question)


def label(found: FoundAnswer, *, named: bool = False) -> str:
    """What a marker knows of whose answer it is."""
    if not named and found.grade.policy.rules.marking == "anonymous":
        return f"Answer {found.score.attempt.id}"
    return ", ".join(each.shown for each in people.everyone(record, found.members).values())


class Reading(NamedTuple):
    exercise: Exercise
    cell: CellResult
    code: Sequence[CellResult]  # that the question asks about
    model: Cell | None  # the instructor's answer or mark scheme


def reading(name: str, result: Result, key: Key) -> Reading:
    assignment = record.assignment(name)
    notebook = next((each for each in result.notebooks if each.name == key[0]), None) or abort(404)
    if stamp := stamp_of(notebook.metadata):  # the model answer is that of her own handout
        assignment = deal(assignment, stamp.id, files=False, marking=True)
    ours = (c for each in assignment.notebooks if each.name == key[0] for c in each.cells)
    by_id = {cell.grade_id: cell for cell in ours}
    for exercise in exercises(notebook):
        for cell in exercise.graded:
            if cell.cell.grade_id == key[1]:
                is_test = cell.cell.role == "test"
                own = exercise.answers[0].cell.grade_id if is_test and exercise.answers else key[1]
                model = by_id.get(own)
                model = (
                    structs.replace(model, source=without_items(model))
                    if model and model.hidden_source
                    else None
                )
                asked = () if is_test else _asked_about(notebook.cells, exercise)
                return Reading(exercise, cell, asked, model)
    return abort(404)


def take_in_rubrics(name: str) -> None:
    take_in_lesson(record, record.assignment(name))


def _asked_about(cells: Sequence[CellResult], exercise: Exercise) -> list[CellResult]:
    """The code that defines a name which the question mentions, or else the nearest above it."""
    start = next(n for n, each in enumerate(cells) if each is exercise.graded[0])
    above = [
        each
        for each in cells[:start]
        if each.cell.cell_type == "code" and each.cell.role in ("answer", "given")
        if not each.cell.metadata.get("jupyter", {}).get("source_hidden")
    ]
    words = code.words(exercise.prompt.cell.source) if exercise.prompt else frozenset()
    named = [each for each in above if code.defines(each.cell.source) & words]
    answers = [each for each in above if each.cell.role == "answer"]
    nearest = [each for each in above if each in (*answers[-1:], *above[-1:])]
    return named[-3:] or nearest
