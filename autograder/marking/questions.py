"""A class's answers, question by question."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from autograder.grades import GivenMark, Key, Question, Score, StudentGrade
from autograder.record import Record
from autograder.record.results import read_diagnoses
from autograder.reports.diagnosis import CellDiagnosis


class Answer(NamedTuple):
    score: Score  # of the attempt that it is in
    key: Key
    diagnosis: CellDiagnosis

    @property
    def id(self) -> int:
        """The id of its submission, which does not tell a marker whose it is."""
        return self.score.attempt.id

    @property
    def points(self) -> float | None:
        return self.score.scores[self.key]

    @property
    def mark(self) -> GivenMark | None:
        return self.score.marks.get(self.key)


@dataclass
class Answers:
    """The answers to one question, in the attempts that count. A team's is there once."""

    question: Question
    title: str
    all: list[Answer] = field(default_factory=list)

    @cached_property
    def to_mark(self) -> list[Answer]:
        return [each for each in self.all if each.points is None]

    @cached_property
    def by_hand(self) -> list[Answer]:
        """Those that a person has marked or has to."""
        return [each for each in self.all if each.points is None or each.mark]

    @cached_property
    def comments(self) -> list[str]:
        """Every line that a marker has written, the most used first."""
        marks = filter(None, (each.mark for each in self.by_hand))
        lines = Counter(line.strip() for mark in marks for line in mark.comment.splitlines())
        return [line for line, _ in lines.most_common() if line]


def position(submission: int) -> int:
    """A sort key that shuffles answers the same way each time, so their order hides names."""
    return submission * 2654435761 % 2**32


def answers_by_question(record: Record, grades: Mapping[str, StudentGrade]) -> dict[Key, Answers]:
    counting = {
        grade.score.attempt.id: grade.score
        for grade in grades.values()
        if grade.score and grade.score.attempt is grade.counting and grade.score.total is not None
    }
    diagnoses = read_diagnoses(record, counting.values())
    found: dict[Key, Answers] = {}
    for submission in sorted(counting, key=position):
        score = counting[submission]
        for cell in diagnoses[submission].cells:
            if (key := (cell.notebook, cell.cell)) not in score.scores:
                continue  # a regrade has just changed the questions
            if key not in found and (question := score.run.outline.find(*key)):
                found[key] = Answers(question, cell.title)
            found[key].all.append(Answer(score, key, cell))
    return found
