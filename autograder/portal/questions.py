"""What a person marks across the class: written answers, tasks, and tests whose checks broke."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from autograder.course import Course
from autograder.course.entries import Marked
from autograder.grading.store import Record, Store
from autograder.model import CellResult, Result
from autograder.reports.exercises import Exercise, exercises


class Answer(NamedTuple):
    student: str
    score: float | None  # a person's
    comment: str | None
    waiting: bool
    changed: bool  # since it was marked

    @property
    def to_mark(self) -> bool:
        return self.waiting or self.changed


@dataclass
class Question:
    notebook: str
    cell: str
    title: str
    answers: list[Answer] = field(default_factory=list)

    @property
    def to_mark(self) -> list[Answer]:
        return [answer for answer in self.answers if answer.to_mark]


class _Cell(NamedTuple):
    key: tuple[str, str]  # notebook and grade id
    title: str
    is_test: bool
    scored: bool  # automatically


def graded_cells(result: Result) -> Iterator[tuple[str, Exercise, CellResult]]:
    for notebook in result.notebooks:
        for exercise in exercises(notebook):
            yield from ((notebook.name, exercise, cell) for cell in exercise.graded)


class Questions:
    """A result holds a whole notebook, so each is read once and the little that matters is kept."""

    def __init__(self, course: Course) -> None:
        self._course = course
        self._outlines: dict[tuple[str, str], tuple[object, list[_Cell]]] = {}

    def of(self, name: str, cell: str | None = None) -> list[Question]:
        """All of an assignment's, or those with this grade id. Answers are in order of id."""
        store = Store(self._course.state, name)
        marks, unmarked = self._course.gradebook.marks(name, cell), Marked()
        found: dict[tuple[str, str], Question] = {}
        for student, version in sorted(store.versions().items()):
            if student not in marks:  # they have left the course
                continue
            for key, title, is_test, scored in self._outline(store, name, student, version):
                if cell not in (None, key[1]):
                    continue
                score, flagged, comment = marks[student].get(key, unmarked)
                if is_test and scored and score is None:
                    continue
                if key not in found:
                    found[key] = Question(*key, title)
                waiting, changed = score is None and not scored, score is not None and flagged
                found[key].answers.append(Answer(student, score, comment, waiting, changed))
        return list(found.values())

    def _outline(self, store: Store, name: str, student: str, version: object) -> list[_Cell]:
        known, cells = self._outlines.get((name, student), (None, []))
        if known != version:
            record = store.load(Record, student)
            cells = [
                _Cell(
                    key=(notebook, each.cell.grade_id or ""),
                    title=exercise.title,
                    is_test=each.cell.role == "test",
                    scored=each.score is not None,
                )
                for notebook, exercise, each in (graded_cells(record.result) if record else ())
            ]
            self._outlines[name, student] = version, cells
        return cells
