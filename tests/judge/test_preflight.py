from concurrent.futures import Future

import pytest
from nbformat import v4

from autograder.model import UserError
from autograder.notebooks import answer_with
from tests.support.plain_course import PlainCourse, fresh
from tests.support.workers import Remembering

CHECKS = """
from autograder.checks import check, expect

@check("square", points=5)
def squares(student):
    '''It squares.'''
    {}
"""


@pytest.fixture
def plain(tmp_path):
    course = PlainCourse(tmp_path, "c.Execute.timeout = 1")
    course.hand_in("ana")
    return course


def set_check(plain, body):
    (plain.root / "reference/ps1").mkdir(parents=True, exist_ok=True)
    (plain.root / "reference/ps1/checks.py").write_text(CHECKS.format(body))


def assert_stops(plain, pool, cause):
    with pytest.raises(UserError, match=f"(?s)nobody was graded.*{cause}"):
        plain.grade(pool)
    assert not (plain.root / "feedback").exists()
    with plain.gradebook() as book:
        assert book.assignment_submissions("ps1") == []


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import not_installed", "cell 1 of problem1.ipynb: .* named 'not_installed'"),
        ("open('../../elsewhere.csv')", "elsewhere.csv"),
    ],
)
def test_something_missing_here_stops_the_class(plain, pool, code, cause):
    with plain.editing() as (_, cells):
        cells.insert(0, v4.new_code_cell(code))
    assert_stops(plain, pool, cause)
    with plain.editing() as (_, cells):
        cells[0].metadata.tags = ["raises-exception"]
    assert plain.grade(pool)["ana"].score == 6


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("return x.removed_in_this_version", "AttributeError"),
        ("return x + 1", "AssertionError"),
        ("while True: pass", "test_square"),
    ],
)
def test_a_solution_that_fails_its_test_stops_the_class(plain, pool, body, cause):
    with plain.editing() as (named, _):
        named["square"].source = named["square"].source.replace("return x * x", body)
    assert_stops(plain, pool, cause)


def test_solutions_that_fail_once_are_tried_again(plain, pool):
    assignment, unlucky = plain.open().assignment("ps1"), Future()
    blank = pool.submit(assignment, answer_with(assignment, "instructor", {})).result()
    unlucky.set_result(blank)
    failures = [unlucky]
    workers = Remembering(pool, lambda who: who == "instructor" and failures and failures.pop())
    assert plain.grade(workers)["ana"].score == 6
    assert workers.asked.count("instructor") == 2


def test_the_instructor_may_grade_anyway(plain, pool, caplog):
    with plain.editing() as (named, _):
        named["square"].source = named["square"].source.replace("x * x", "0")
    plain.configure("c.Autograder.solutions_must_pass = False")
    assert plain.grade(pool)["ana"].score == 6
    assert "test_square" in caplog.text
    plain.configure("c.Autograder.solutions_must_pass = True")
    with pytest.raises(UserError, match="test_square"):
        plain.grade(pool)


@pytest.mark.parametrize(
    ("body", "cause"), [("{}['typo']", "KeyError"), ("expect(student(3)).close_to(8)", "square")]
)
def test_a_wrong_check_stops_the_class(plain, pool, body, cause):
    set_check(plain, body)
    assert_stops(plain, pool, cause)


def test_checks_set_the_points_and_their_faults_wait_for_a_person(plain, pool):
    set_check(plain, "{9: 'fine'}[student(3)]")
    plain.hand_in("bo", wrong=["square"])
    ana, bo = plain.grade(pool).values()
    assert (ana.score, ana.max_score, bo.cells[0].score) == (10, 13, None)
    assert "KeyError" in bo.faults[0]
    assert "KeyError" not in plain.page("bo")
    assert fresh(plain.grade(pool)) == {"bo"}
    with plain.gradebook() as book:
        grade = book.find_grade("test_square", "problem1", "ps1", "bo")
        assert (grade.auto_score, grade.max_score, grade.needs_manual_grade) == (None, 5, True)
