"""The part of a result that a grade needs: each question's score, and a digest of its answer.

A mark is stored with that digest, so it carries over to any attempt that has the same answer.
"""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Literal

from msgspec import Struct, msgpack

from autograder.model import Cell, CellResult, Key, Notebook, Result
from autograder.notebooks import code
from autograder.reports.exercises import exercises

Kind = Literal["test", "written", "task", "answer"]  # an answer takes comments, and has no points
KINDS: dict[str, Kind] = {"test": "test", "written": "written", "task": "task", "answer": "answer"}


class Question(Struct, frozen=True, array_like=True, gc=False):
    notebook: str
    cell: str
    kind: Kind
    points: float
    score: float | None  # the automatic one, or None where a person has to give it
    answered: bool
    answer: bytes  # a digest of all that a person reads to mark it

    @property
    def key(self) -> Key:
        return self.notebook, self.cell


class Outline(Struct, frozen=True, array_like=True, gc=False):
    """All the questions of one run."""

    graded: bool  # False if the work was ungradable: then only a person can give any score
    max_score: float
    questions: tuple[Question, ...]

    def find(self, notebook: str, cell: str) -> Question | None:
        return next((q for q in self.questions if q.cell == cell and q.notebook == notebook), None)

    def find_renamed(self, notebook: str, cell: str, answer: bytes | None) -> Question | None:
        """The question with this id and answer, if its notebook no longer has that name."""
        same = [each for each in self.questions if (each.cell, each.answer) == (cell, answer)]
        renamed = all(each.notebook != notebook for each in self.questions)
        return same[0] if renamed and len(same) == 1 else None


def outline_of(result: Result, files: Mapping[str, str]) -> Outline:
    """The outline of a graded result. `files` has the digest of each of the student's files."""
    others = sorted((k, v) for k, v in files.items() if not k.lower().endswith(".ipynb"))
    cells = [each.cell for notebook in result.notebooks for each in notebook.cells]
    work = {
        notebook.name: [
            c.cell for c in notebook.cells if c.cell.role in ("answer", "written", "own")
        ]
        for notebook in result.notebooks
    }
    all_work = sorted(_digest(each, others) for each in work.values())
    own_code = [c for c in cells if c.role in ("own", "answer") and c.cell_type == "code"]
    questions = []
    for notebook in result.notebooks:
        everything = _digest(work[notebook.name], all_work)
        tested = {
            cell.cell.grade_id: [answer.cell for answer in exercise.answers]
            for exercise in exercises(notebook)
            for cell in exercise.graded
        }
        for each in notebook.cells:
            cell = each.cell
            if not (kind := KINDS.get(cell.role)):
                continue
            answer = everything  # a task, or an answer left blank, may be answered anywhere
            if kind == "test" and (answers := tested.get(cell.grade_id)):
                answer = _digest([*answers, *_helpers(answers, own_code)], others)
            elif kind in ("written", "answer") and cell.answered:
                answer = _digest([cell])
            questions.append(_question(notebook.name, each, kind, answer))
    return Outline(True, result.max_score, tuple(questions))


def ungradable_outline(
    notebooks: Iterable[Notebook], points: Mapping[str, Mapping[str, float]], work: str
) -> Outline:
    """An outline with no scores. `points` is the checks' worth, and `work` the files' digest."""
    answer = _digest([], work)
    questions = tuple(
        Question(notebook.name, name, kind, worth, None, False, answer)
        for notebook in notebooks
        for cell in notebook.cells
        if (kind := KINDS.get(cell.role)) and (name := cell.grade_id)
        for worth in [points.get(notebook.name, {}).get(name, cell.points)]
    )
    return Outline(False, round(sum(each.points for each in questions), 6), questions)


def _question(notebook: str, result: CellResult, kind: Kind, answer: bytes) -> Question:
    cell = result.cell
    return Question(
        notebook, cell.grade_id or "", kind, cell.points, result.score, cell.answered, answer
    )


def _helpers(answers: list[Cell], own_code: list[Cell]) -> list[Cell]:
    """The student's other cells that set a name which these answers use."""
    used = list(answers)
    for cell in used:  # grows as we go
        words = code.words(cell.source)
        used += [c for c in own_code if c not in used and code.binds(c.source) & words]
    return used[len(answers) :]


def _digest(cells: Iterable[Cell], more: object = None) -> bytes:
    read = [(code.tidy(cell.source), cell.attachments) for cell in cells]
    return hashlib.sha256(msgpack.encode((read, more), order="deterministic")).digest()[:16]
