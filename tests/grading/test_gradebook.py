"""Marks, penalties and changed cells, read back through nbgrader, on SQLite and PostgreSQL."""

import os
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest
from sqlalchemy import create_engine, make_url, text

from autograder.grading.exporting import RESUBMITTED, export_grades
from autograder.grading.ledger import Ledger
from autograder.grading.status import assignment_status
from autograder.model import Mark, UserError
from tests.support.awkward import graded_cell
from tests.support.plain_course import PlainCourse, fresh

DUE = "2030-01-10 12:00:00 UTC"
PLUGIN = """
from nbgrader.plugins import BasePlugin

class Half(BasePlugin):
    def late_submission_penalty(self, student_id, score, total_seconds_late):
        return score / 2
"""


@pytest.fixture(params=["sqlite", "postgresql"])
def plain(request, tmp_path):
    if request.param == "sqlite":
        yield PlainCourse(tmp_path)
        return
    if not (server := os.environ.get("AUTOGRADER_TEST_POSTGRES")):
        pytest.skip("needs a server: export AUTOGRADER_TEST_POSTGRES=$(.ci/postgres)")
    name = f"test_{uuid4().hex}"
    url = make_url(server).set(database=name).render_as_string(hide_password=False)
    with create_engine(server, isolation_level="AUTOCOMMIT").connect() as db:
        db.execute(text(f"CREATE DATABASE {name}"))
        yield PlainCourse(tmp_path, f"c.CourseDirectory.db_url = {url!r}")
        db.execute(text(f"DROP DATABASE {name} WITH (FORCE)"))


def grades(plain, student):
    with plain.gradebook() as book:
        page = book.find_submission_notebook("problem1", "ps1", student)
        return {g.name: (g.auto_score, g.manual_score, g.needs_manual_grade) for g in page.grades}


def total(plain, student):
    with plain.gradebook() as book:
        found = book.find_submission("ps1", student)
        return found.score - found.late_submission_penalty, found.max_score


def test_scores_are_written_and_marks_survive_a_regrade(plain, pool):
    plain.hand_in("ana", wrong=["vowels"])
    plain.hand_in("bo", essay="YOUR ANSWER HERE")
    plain.grade(pool)
    assert grades(plain, "ana") == {
        "test_square": (1, None, False),
        "test_vowels": (0, None, False),
        "test_median": (3, None, False),
        "essay": (None, None, True),
        "sketch": (None, None, True),
    }
    assert grades(plain, "bo")["essay"] == (0, None, False)
    with plain.gradebook() as book:
        assert book.find_comment("essay", "problem1", "ps1", "bo").comment == "No response."
        essay = book.find_grade("essay", "problem1", "ps1", "ana")
        essay.manual_score, essay.needs_manual_grade = 1.5, False
        book.find_grade("test_median", "problem1", "ps1", "ana").extra_credit = 0.25
        book.find_comment("essay", "problem1", "ps1", "ana").manual_comment = "Well argued"
        book.db.commit()

    marked = plain.grade(pool)
    assert (fresh(marked), marked["ana"].score) == (set(), 5.75)
    assert "Well argued" in plain.page("ana")

    plain.hand_in("ana")
    assert plain.grade(pool)["ana"].score == 7.75
    assert total(plain, "ana") == (7.75, 9)
    assert grades(plain, "ana")["essay"] == (None, 1.5, False)
    assert "Well argued" in plain.page("ana")

    warnings = []
    plain.hand_in("ana", essay="Second thoughts.")
    assert plain.grade(pool, on_warning=warnings.append)["ana"].score == 7.75
    assert "ana resubmitted after you marked essay" in warnings[0]
    plain.grade(pool, students=["ana"], force=True)
    assert grades(plain, "ana")["essay"] == (None, 1.5, True)


def test_a_mark_for_earlier_work_is_not_final_until_it_is_looked_at(plain, pool):
    students = ["changed", "confirmed", "same", "scripted"]
    plain.hand_in(*students)
    plain.grade(pool)

    def script(student, score):  # leaves needs_manual_grade raised
        with plain.gradebook() as book:
            for cell in ("essay", "sketch"):
                book.find_grade(cell, "problem1", "ps1", student).manual_score = score
            book.db.commit()

    for student in students:
        script(student, 0)
    plain.hand_in("changed", "confirmed", "scripted", essay="A better answer.")
    plain.grade(pool)
    plain.grade(pool, students=["changed"], force=True)
    script("scripted", 1)
    for cell in ("essay", "sketch"):
        Ledger(plain.open(), "ps1").mark("confirmed", "problem1", cell, Mark(score=0))
    assert export_grades(plain.open(), "ps1").left_out == {"changed": RESUBMITTED}
    assert assignment_status(plain.open(), "ps1").awaiting_marks == ["changed"]


def test_cells_and_notebooks_can_come_and_go_after_marking(plain, pool):
    plain.hand_in("ana", "bo")
    plain.grade(pool)
    Ledger(plain.open(), "ps1").mark("ana", "problem1", "essay", Mark(score=2, comment="Good"))
    marks = {"ana": {("problem1", "essay"): (2, False, "Good")}, "bo": {}}
    assert plain.open().gradebook.marks("ps1") == marks
    original = plain.source.read_text()
    with plain.editing() as (named, cells):
        named["test_square"].metadata.nbgrader.points = 10
        cells.remove(named["essay"])
        cells.append(graded_cell("test_more", "assert square(0) == 0", 4))
    assert plain.grade(pool, students=["ana"])["ana"].score == 19
    assert total(plain, "ana") == (19, 20)
    assert grades(plain, "bo")["test_more"] == (None, None, True)

    plain.source.write_text(original)
    assert plain.grade(pool)["ana"].score == 8
    renamed = plain.source.rename(plain.source.with_stem("other"))
    assert plain.grade(pool)["ana"].score == 6
    assert [path.name for path in plain.root.glob("feedback/ana/ps1/*.html")] == ["other.html"]
    renamed.rename(plain.source)
    assert plain.grade(pool)["ana"].score == 8
    assert total(plain, "ana") == (8, 9)
    assert "Good" in plain.page("ana")


def test_the_late_plugin_follows_marks_and_extensions(plain, pool):
    (plain.root / "late_rules.py").write_text(PLUGIN)
    plain.configure("c.AssignLatePenalties.plugin_class = 'late_rules.Half'")
    plain.hand_in("late", timestamp="2030-01-10 12:00:01 UTC")
    plain.hand_in("prompt", timestamp="2030-01-10 13:00:00 +0100")
    plain.hand_in("unclear", timestamp="just before midnight")
    assert [each.score for each in plain.grade(pool).values()] == [6, 6, 6]

    with plain.gradebook() as book:
        book.update_or_create_assignment("ps1", duedate=DUE)
    summaries = plain.grade(pool)
    assert [each.score for each in summaries.values()] == [3, 6, None]
    assert "timestamp.txt" in summaries["unclear"].message
    assert total(plain, "late") == (3, 9)

    assert Ledger(plain.open(), "ps1").mark("late", "problem1", "essay", Mark(score=2)).score == 4
    assert total(plain, "late") == (4, 9)
    with plain.gradebook() as book:
        book.grant_extension("ps1", "late", hours=1)
    assert [each.score for each in Ledger(plain.open(), "ps1").standings()] == [8, 6, None]
    (plain.root / "submitted/prompt/ps1/timestamp.txt").write_text("2030-02-01 00:00:00 UTC")
    assert fresh(plain.grade(pool)) == set()
    assert [total(plain, student)[0] for student in ("late", "prompt")] == [8, 3]


def test_threads_grade_and_mark_side_by_side(plain, pool):
    students = ["ana", "bo", "cy", "di"]
    plain.hand_in(*students)

    def work(student):
        plain.grade(pool, students=[student])
        return ledger.mark(student, "problem1", "sketch", Mark(score=1)).score

    ledger = Ledger(plain.open(), "ps1")
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(work, students)) == [7] * 4
    assert {total(plain, student) for student in students} == {(7, 9)}
    for cell, mark in [("nothing", Mark(score=1)), ("essay", Mark(score=float("nan")))]:
        with pytest.raises(UserError):
            ledger.mark("ana", "problem1", cell, mark)
