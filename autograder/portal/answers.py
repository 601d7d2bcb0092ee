"""Find the answer that a page is about, and what a marker reads beside it."""

from collections.abc import Sequence
from typing import NamedTuple

from flask import abort
from msgspec import structs

from autograder import people
from autograder.grades import GivenMark, Key, Question, Score, StudentGrade
from autograder.handouts import deal
from autograder.handouts.stamps import stamp_of
from autograder.model import Cell, CellResult, Result
from autograder.notebooks import code
from autograder.notebooks.rubric import without_items
from autograder.portal.context import record
from autograder.record.rubrics import take_in_lesson
from autograder.reports.exercises import Exercise, exercises
from autograder.submissions.intake import find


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
