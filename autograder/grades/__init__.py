"""From the facts in the record to a grade. Every function here is pure.

`grade_student` takes a `Policy`, which is the same for the class, and one student's `Work`. It
scores her attempts, chooses the one that counts, and returns a `StudentGrade`.
"""

from autograder.grades.counting import Hold, StudentGrade, grade_student, is_current
from autograder.grades.facts import (
    Attempt,
    Deadline,
    Extension,
    GivenMark,
    LateRule,
    Policy,
    RubricItem,
    Rules,
    Run,
    Source,
    Timing,
    Work,
)
from autograder.grades.outline import Outline, Question
from autograder.grades.scoring import Score, points_of
from autograder.model import Key

__all__ = [
    "Attempt",
    "Deadline",
    "Extension",
    "GivenMark",
    "Hold",
    "Key",
    "LateRule",
    "Outline",
    "Policy",
    "Question",
    "RubricItem",
    "Rules",
    "Run",
    "Score",
    "Source",
    "StudentGrade",
    "Timing",
    "Work",
    "grade_student",
    "is_current",
    "points_of",
]
