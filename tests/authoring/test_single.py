"""`autograder check`, and per-student data."""

import json

import pytest

from autograder.authoring.scaffold import new_assignment
from autograder.authoring.single import grade_file
from autograder.grading.batch import grade_class
from autograder.model import UserError
from autograder.opening import record_of
from tests.support.plain_course import run

pytestmark = pytest.mark.slow

MEAN = "def typical_basket(orders):\n    return orders.basket_eur.mean()"


def test_check_shows_the_report_and_leaves_the_course_alone(course, tmp_path_factory):
    folder = tmp_path_factory.mktemp("downloads")
    notebook, report = folder / "my answers (1).ipynb", folder / "report.html"
    notebook.write_bytes(course.notebook(typical_basket=MEAN))
    before = course.files()
    shown = run(course.root, "autograder", "check", notebook, "--output", report).stdout
    assert "This is the mean" in shown
    assert "Score: 0/3" in shown
    assert "This is the mean" in report.read_text()
    assert {p: data for p, data in course.files().items() if "cache" not in p.parts[-4:]} == before


def test_the_assignment_is_told_from_cells_and_then_names(course, pool):
    new_assignment(course.root, "twin")
    for name in ("twin.ipynb", "mine.ipynb", "cut.ipynb"):
        (course.root / name).write_bytes(course.notebook())
    (course.root / "cut.ipynb").write_text(json.dumps({"cells": []})[:-3])

    def graded(file, name=None):
        return grade_file(course.open(), course.root / file, pool, name=name, student="ana")

    assert graded("twin.ipynb").assignment == "twin"
    assert graded("mine.ipynb", "baskets").assignment == "baskets"
    with pytest.raises(UserError, match="--assignment with one of: baskets, twin"):
        graded("mine.ipynb")
    with pytest.raises(UserError, match="cut short"):
        graded("cut.ipynb", "baskets")


@pytest.mark.parametrize("per_student", [False, True])
def test_per_student_data_differs_by_student_and_not_by_regrade(course, pool, per_student):
    course.append(
        "checks.py",
        "from autograder.checks import check\n"
        f'PER_STUDENT = {per_student}\n@check("typical_basket", points=1)\n'
        'def by_luck(student, draw):\n    """Shows the draw."""\n    return draw.rng().random()\n',
    )
    with (course.root / "nbgrader_config.py").open("a") as file:
        file.write("c.Autograder.solutions_must_pass = False\n")
    for student in ("ana", "ben", "cyd"):
        course.hand_in(student, typical_basket=MEAN.replace("mean", "median"))

    def scores():
        return [
            each.score
            for each in grade_class(record_of(course.open()), "baskets", pool, force=True)
        ]

    (course.root / ".autograder/secret").write_text("one")
    first = scores()
    assert all(2 < score < 3 for score in first)
    assert len(set(first)) == (3 if per_student else 1)
    assert scores() == first
    (course.root / ".autograder/secret").write_text("two")
    assert not set(scores()) & set(first)
