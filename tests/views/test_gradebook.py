"""Marks, penalties and changed cells, read back through nbgrader, on SQLite and PostgreSQL."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
from nbgrader.api import MissingEntry

from autograder import people, views
from autograder.grades import Deadline, Extension
from autograder.grading.status import assignment_status
from autograder.lms.exporting import RESUBMITTED
from autograder.record import settings
from autograder.record.log import changes
from tests.support.awkward import graded_cell
from tests.support.plain_course import PlainCourse, fresh

DUE = "2030-01-10 12:00:00 UTC"
PLUGIN = """
from nbgrader.plugins import BasePlugin

class Half(BasePlugin):
    def late_submission_penalty(self, student_id, score, total_seconds_late):
        return score / 2
"""


@pytest.fixture
def plain(tmp_path, databases):
    return PlainCourse(tmp_path, *databases)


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

    plain.hand_in("ana", essay="Second thoughts.")
    assert plain.grade(pool)["ana"].score == 6.25
    assert grades(plain, "ana")["essay"] == (None, None, True)
    assert "Well argued" not in plain.page("ana")
    plain.hand_in("ana")
    assert plain.grade(pool)["ana"].score == 7.75, "the first answer has its mark again"


def test_a_mark_belongs_to_the_answer_that_formgrader_showed(plain, pool):
    plain.hand_in("changed", "same", "slow")
    plain.grade(pool)
    plain.hand_in("slow", essay="Handed in while the marker read the first one.")
    for student in ("changed", "same", "slow"):
        plain.formgrader(student, "essay", 2)
        plain.formgrader(student, "sketch", 1)
    with plain.gradebook() as book:
        open_page = book.find_grade("essay", "problem1", "ps1", "changed").id
    plain.hand_in("changed", essay="A better answer.")
    plain.grade(pool)
    assert plain.exported() == {"changed": RESUBMITTED, "same": 9, "slow": RESUBMITTED}
    assert assignment_status(plain.record(), "ps1").awaiting_marks == ["changed", "slow"]
    with plain.gradebook() as book, pytest.raises(MissingEntry):
        book.find_grade_by_id(open_page)


def test_the_later_of_two_changes_wins_and_the_log_has_both(plain, pool):
    plain.hand_in("ana")
    plain.grade(pool)
    plain.mark("ana", "sketch", 1)
    plain.mark("ana", "essay", 2, comment="Good.")
    plain.formgrader("ana", "essay", 0.5)
    assert plain.exported() == {"ana": 7.5}
    assert plain.grade(pool)["ana"].score == 7.5 and "Good." in plain.page("ana")
    plain.formgrader("ana", "essay", None)
    assert plain.exported() == {"ana": "awaiting marks"}
    plain.mark("ana", "essay", 1)
    assert grades(plain, "ana")["essay"] == (None, 1, False)
    authors = [each.author for each in changes(plain.record(), name="ps1", count=4)]
    assert authors == ["tutor", "nbgrader", "nbgrader", "tutor"]


def test_an_extension_to_a_date_stays_and_one_of_days_follows(plain, pool):
    plain.hand_in("dated", "days", "theirs")
    plain.grade(pool)
    with plain.changing() as record:
        settings.set_deadline(record, "ps1", Deadline(due=datetime(2030, 1, 10)), "dr")
        settings.extend(record, "ps1", "dated", Extension(until=datetime(2030, 1, 15)), "dr")
        settings.extend(record, "ps1", "days", Extension(seconds=5 * 86400), "dr")
    with plain.gradebook() as book:
        book.grant_extension("ps1", "theirs", days=1)
    for day, expected in ((12, (15, 17, 13)), (20, (20, 25, 21)), (11, (15, 16, 12))):
        with plain.gradebook() as book:
            book.update_or_create_assignment("ps1", duedate=datetime(2030, 1, day))
        plain.grade(pool)
        with plain.gradebook() as book:
            shown = [book.find_submission("ps1", s).duedate for s in ("dated", "days", "theirs")]
        assert tuple(each.day for each in shown) == expected


def test_people_come_from_the_gradebook_and_go_to_it(plain, pool):
    plain.hand_in("ana", "typo")
    plain.grade(pool)
    record = plain.record()
    people.enrol(record, {"ana": {"email": "ana@example.edu"}, "new": {}}, "dr")
    shutil.rmtree(plain.root / "submitted/typo")
    with plain.gradebook() as book:
        book.update_or_create_student("ana", first_name="Ana")
        book.remove_student("typo")
    views.publish_people(record)
    with plain.gradebook() as book:
        assert {(s.id, s.first_name, s.email) for s in book.students} == {
            ("ana", "Ana", "ana@example.edu"),
            ("new", None, None),
        }
    assert set(plain.exported()) == {"ana", "new"}


def test_cells_and_notebooks_can_come_and_go_after_marking(plain, pool):
    plain.hand_in("ana", "bo")
    plain.grade(pool)
    plain.formgrader("ana", "essay", 2, "Good")
    original = plain.source.read_text()
    with plain.editing() as (named, cells):
        named["test_square"].metadata.nbgrader.points = 10
        cells.remove(named["essay"])
        cells.append(graded_cell("test_more", "assert square(0) == 0", 4))
    assert plain.grade(pool, students=["ana"])["ana"].score == 19
    assert total(plain, "ana") == (19, 20)
    assert plain.exported()["bo"] == "out of date; grade it again"

    plain.source.write_text(original)
    assert plain.grade(pool)["ana"].score == 8
    renamed = plain.source.rename(plain.source.with_stem("other"))
    assert plain.grade(pool)["ana"].score == 8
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

    plain.mark("late", "essay", 2)
    assert total(plain, "late") == (4, 9)
    with plain.gradebook() as book:
        book.grant_extension("ps1", "late", hours=1)
    assert [each.score for each in plain.grade(pool).values()] == [8, 6, None]
    (plain.root / "submitted/prompt/ps1/timestamp.txt").write_text("2030-02-01 00:00:00 UTC")
    assert fresh(plain.grade(pool)) == set()
    assert [total(plain, student)[0] for student in ("late", "prompt")] == [8, 3]


def test_threads_grade_and_mark_side_by_side(plain, pool):
    students = ["ana", "bo", "cy", "di"]
    plain.hand_in(*students)

    def work(student):
        plain.grade(pool, students=[student])
        plain.mark(student, "sketch", 1)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, students))
    assert {total(plain, student) for student in students} == {(7, 9)}
