"""A simulated class, made of an assignment's right answers and known mistakes."""

import random
from collections.abc import Iterator
from datetime import timedelta
from itertools import cycle, islice

from autograder import people, times, views
from autograder.authoring.essays import written_answers
from autograder.authoring.verify import RIGHT
from autograder.checks import load_checks
from autograder.course.receipts import TIMESTAMP, timestamp_of
from autograder.grades import Deadline, Extension
from autograder.handouts import answers_for
from autograder.handouts.dealing import checks_of
from autograder.marking import requests
from autograder.model import Assignment
from autograder.notebooks import answer_with, solutions
from autograder.record import Record, settings
from autograder.record.marks import NewMark, add_marks
from autograder.record.rubrics import items_of
from autograder.submissions.handouts import own_handout

SHARE_RIGHT = 0.6
AUTHOR = "the demo"


def simulate_class(record: Record, name: str, size: int = 20) -> list[str]:
    """Enrol `size` simulated students, hand in a notebook for each, and return their ids."""
    course, assignment = record.course, record.assignment(name)
    stamp = timestamp_of(times.now())
    students = [f"demo-{number:02}" for number in range(1, size + 1)]
    rng = random.Random(0)
    shared = _attempts(assignment, size, rng)
    for number, student in enumerate(students):
        dealt = own_handout(record, name, student)
        cells = next(shared)
        if dealt.handout and cells:  # the written answers stay, and the code is for her handout
            cells |= {each: _code_for(dealt, each, number, rng) for each in _exercises(dealt)}
        folder = course.folder("submitted", name, student)
        folder.mkdir(parents=True)
        for file, content in answer_with(dealt, student, cells).files.items():
            (folder / file).write_bytes(content)
        (folder / TIMESTAMP).write_text(stamp)
    names = {s: {"first_name": "Simulated", "last_name": f"student {s[5:]}"} for s in students}
    people.enrol(record, names, AUTHOR)
    return students


def simulate_week(record: Record, name: str, students: list[str]) -> None:
    """Open a graded assignment, and give it a deadline, some marks and a regrade request."""
    due = times.now().replace(hour=23, minute=59, second=0, microsecond=0) + timedelta(days=2)
    settings.set_opening(record, name, times.now(), AUTHOR)
    settings.set_deadline(record, name, Deadline(due=due, zone="UTC", percent=10), AUTHOR)
    settings.extend(record, name, students[-1], Extension(seconds=2 * 86400), AUTHOR)
    strong = record.grade(name, students[0])
    if score := strong.score:
        marks = []
        for question in score.awaiting:
            items = tuple(
                each.id for each in items_of(strong.policy, question.key) if each.points > 0
            )
            mark = NewMark(points=None if items else question.points, items=items, comment="Clear.")
            marks.append((score.attempt, question.key, mark))
        add_marks(record, name, marks, AUTHOR)
    reason = "It gives the right numbers when I run it myself. Could you look at it again?"
    for student in students[2:-1][:2]:
        if score := record.grade(name, student).score:
            lost = (q for q in score.run.outline.questions if q.kind == "test" and q.score == 0)
            for question in islice(lost, 1):
                requests.ask(record, name, student, question.key, reason)
    views.publish(record, name)


def _exercises(assignment: Assignment) -> list[str]:
    cells = (cell for notebook in assignment.notebooks for cell in notebook.cells)
    return [cell.grade_id for cell in cells if cell.role == "answer" and cell.grade_id]


def _code_for(dealt: Assignment, exercise: str, number: int, rng: random.Random) -> str:
    solved = solutions(dealt)[exercise]
    answers = (*checks_of(dealt).answers, *answers_for(dealt))
    right = number == 0 or rng.random() < SHARE_RIGHT
    fitting = [a for a in answers if a.exercise == exercise and (a.label in RIGHT) == right]
    codes = [each.source(solved) for each in fitting]
    return _unmarked(rng.choice([solved, *codes] if right or not codes else codes))


def _attempts(assignment: Assignment, size: int, rng: random.Random) -> Iterator[dict[str, str]]:
    """The first student gets everything right, and the last hands in a blank notebook."""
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
