"""A simulated class, made of an assignment's right answers and known mistakes."""

import random
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import cycle

from autograder.authoring.essays import written_answers
from autograder.authoring.verify import RIGHT
from autograder.checks import load_checks
from autograder.course import Course
from autograder.course.receipts import TIMESTAMP
from autograder.model import Assignment
from autograder.notebooks import answer_with, solutions

SHARE_RIGHT = 0.6


def simulate_class(course: Course, name: str, size: int = 20) -> list[str]:
    """Enrol `size` simulated students, hand in a notebook for each, and return their ids."""
    assignment = course.assignment(name)
    stamp = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f} UTC"
    students = []
    for number, cells in enumerate(_attempts(assignment, size), 1):
        student = f"demo-{number:02}"
        course.gradebook.enrol(student, first_name="Simulated", last_name=f"student {number:02}")
        folder = course.folder("submitted", name, student)
        folder.mkdir(parents=True)
        for file, content in answer_with(assignment, student, cells).files.items():
            (folder / file).write_bytes(content)
        (folder / TIMESTAMP).write_text(stamp)
        students.append(student)
    return students


def _attempts(assignment: Assignment, size: int) -> Iterator[dict[str, str]]:
    """The first student gets everything right, and the last hands in a blank notebook."""
    rng = random.Random(0)
    solved = solutions(assignment)
    answers = load_checks(assignment.reference).answers if assignment.reference else ()
    cells = [cell for notebook in assignment.notebooks for cell in notebook.cells]
    written = {
        cell.grade_id: written_answers(assignment.name, cell, rng)
        for cell in cells
        if cell.role == "written" and cell.grade_id
    }
    decks = {}
    for exercise in solved.keys() - written.keys():
        own = [each for each in answers if each.exercise == exercise]
        right = [solved[exercise], *(a.source(solved[exercise]) for a in own if a.label in RIGHT)]
        wrong = [each.source(solved[exercise]) for each in own if each.label not in RIGHT]
        decks[exercise] = cycle(right), cycle(wrong or right)
    for number in range(size - 1):
        chosen = {
            exercise: next(right if number == 0 or rng.random() < SHARE_RIGHT else wrong)
            for exercise, (right, wrong) in sorted(decks.items())
        }
        chosen |= {question: next(texts) for question, texts in written.items()}
        yield {name: _unmarked(text) for name, text in chosen.items()}
    yield {}


def _unmarked(code: str) -> str:
    marks = ("BEGIN SOLUTION", "END SOLUTION")
    return "\n".join(line for line in code.split("\n") if not line.rstrip().endswith(marks))
