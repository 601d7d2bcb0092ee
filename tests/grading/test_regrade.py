"""What makes a grade out of date, and what a regrade keeps."""

import pytest
from nbformat import v4
from typer.testing import CliRunner

from autograder.cli import app
from autograder.model import UserError
from autograder.record.results import Move
from tests.support.plain_course import PlainCourse, fresh


@pytest.fixture
def plain(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return PlainCourse(tmp_path)


def say(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def test_after_an_install_grades_stand_and_failed_imports_are_tried_again(plain, pool, monkeypatch):
    plain.hand_in("ana", essay="")
    plain.hand_in("bo", essay="", square="import cowsay")
    plain.grade(pool)
    for student in ("ana", "bo"):
        plain.mark(student, "sketch", 1)
    assert fresh(plain.grade(pool)) == set()
    (plain.root / "site/cowsay-6.1.dist-info").mkdir(parents=True)
    monkeypatch.syspath_prepend(plain.root / "site")
    assert plain.exported() == {"ana": 7, "bo": 6}
    assert fresh(plain.grade(pool)) == {"bo"}
    assert fresh(plain.grade(pool)) == set()


def test_a_regrade_lists_every_score_that_it_moved(plain, pool):
    plain.hand_in("ana")
    plain.hand_in("bo", wrong=["median"])
    plain.grade(pool)
    with plain.editing() as (named, _):
        named["test_median"].source = "median([1])"
    moved = {student: each.moved for student, each in plain.grade(pool).items()}
    assert moved == {
        "ana": (Move("problem1", "test_median", 3, 1),),
        "bo": (Move("problem1", "test_median", 0, 1),),
    }
    assert [each.moved for each in plain.grade(pool, force=True).values()] == [(), ()]


def test_an_override_survives_a_regrade_and_other_changes_but_not_a_new_answer(plain, pool):
    plain.hand_in("ana", wrong=["median"])
    plain.grade(pool)
    assert "5.5 of 9 so far" in say("override", "ps1", "ana", "median", "2.5", "--reason", "Near.")
    with plain.editing() as (named, cells):
        named["test_median"].source += "\nassert True"
        cells.insert(0, v4.new_code_cell("import math"))
    assert plain.grade(pool)["ana"].score == 5.5
    plain.hand_in("ana", wrong=["median", "square"], essay="More.")
    assert (plain.grade(pool)["ana"].score, "Near." in plain.page("ana")) == (4.5, True)
    plain.hand_in("ana", median="def median(values): return None")
    assert (plain.grade(pool)["ana"].score, "Near." in plain.page("ana")) == (3, False)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("nobody", "essay", "1"), "not enrolled"),
        (("ana", "nothing", "1"), "Name one of test_square"),
        (("ana", "essay", "2.5"), "from 0 to 2 points"),
        (("ana", "essay", "nan"), "from 0 to 2 points"),
        (("new", "essay", "1"), "not graded yet"),
    ],
)
def test_a_bad_override_changes_nothing(plain, pool, arguments, cause):
    plain.hand_in("ana")
    plain.grade(pool)
    plain.hand_in("new")
    with pytest.raises(UserError, match=cause):
        say("override", "ps1", *arguments, "--reason", "Why.")
    assert not plain.record().grade("ps1", "ana").work.marks


def test_the_term_has_no_total_while_a_grade_is_not_final(plain, pool):
    (plain.root / "source/ps2").mkdir()
    (plain.root / "source/ps2/problem1.ipynb").write_bytes(plain.source.read_bytes())
    (plain.root / "class.txt").write_text("ana\nbo\ncy\n")
    say("enrol", "class.txt")
    plain.hand_in("ana", "bo", essay="")
    plain.grade(pool)
    plain.mark("ana", "sketch", 0.5)
    assert say("export", "--term").splitlines() == [
        "\ufeffstudent,last_name,first_name,email,ps1,ps2,total",
        "ana,,,,6.5,,6.5",
        "bo,,,,,,",
        "cy,,,,,,0",
    ]
