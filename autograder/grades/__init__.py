"""From the facts in the record to a grade. Every function here is pure."""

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
from autograder.grades.outline import Key, Outline, Question
from autograder.grades.scoring import Score, points_of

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
