import errno
import itertools
import os
import shutil
from concurrent.futures import Future
from pathlib import Path

import nbformat
import pytest

from autograder import people
from autograder.grades import Rules
from autograder.grading.batch import WINDOW_PER_JOB, refresh_class
from autograder.grading.status import assignment_status
from autograder.model import UserError
from autograder.record.settings import set_rules
from tests.support.plain_course import PlainCourse, fresh
from tests.support.workers import Remembering


@pytest.fixture
def plain(tmp_path):
    return PlainCourse(tmp_path)


def published(plain):
    files = (path for step in ("autograded", "feedback") for path in (plain.root / step).rglob("*"))
    return {path: path.stat().st_mtime_ns for path in files if path.is_file()}


def test_a_rerun_runs_and_writes_only_what_changed(plain, pool):
    plain.hand_in("ana", "bo")
    (plain.hand_in("cut") / "problem1.ipynb").write_text('{"cells": [')
    plain.grade(pool)
    before, watched = published(plain), Remembering(pool)
    assert [each.score for each in plain.grade(watched).values()] == [6, 6, None]
    assert (watched.asked, published(plain)) == ([], before)

    plain.hand_in("bo", wrong=["median"])
    assert plain.grade(watched)["bo"].score == 3
    assert watched.asked == ["bo"]
    assert fresh(plain.grade(pool, students=["ana"], force=True)) == {"ana"}
    with pytest.raises(UserError, match=r"no submission in .*submitted/nobody/ps1"):
        plain.grade(pool, students=["nobody"])


def test_what_was_deleted_or_overwritten_comes_back_without_a_run(plain, pool):
    plain.hand_in("ana", "bo")
    plain.grade(pool)
    page = plain.page("ana")
    (plain.root / "feedback/ana/ps1/problem1.html").write_text("stock feedback, hidden tests too")
    shutil.rmtree(plain.root / "autograded")
    (plain.root / "gradebook.db").unlink()
    assert fresh(plain.grade(pool)) == set()
    assert plain.page("ana") == page
    assert (plain.root / "autograded/ana/ps1/problem1.ipynb").exists()
    with plain.gradebook() as book:
        assert book.find_submission("ps1", "ana").score == 6


def test_an_ungradable_resubmission_keeps_no_stale_score(plain, pool):
    folder = plain.hand_in("ana")
    plain.grade(pool)
    (folder / "problem1.ipynb").write_text("%PDF-1.7")
    summary = plain.grade(pool)["ana"]
    assert (summary.status, summary.score, summary.max_score) == ("ungradable", None, 9)
    assert "is a PDF" in plain.page("ana")
    assert not (plain.root / "autograded/ana/ps1").exists()
    with plain.gradebook() as book:
        grades = book.find_submission_notebook("problem1", "ps1", "ana").grades
        assert {(each.auto_score, each.needs_manual_grade) for each in grades} == {(None, True)}


def test_a_link_in_place_of_a_submission_is_not_followed(plain, pool):
    folder = plain.hand_in("ana", timestamp="2030-01-01 12:00 UTC")
    for student, target in (("copier", folder), ("dangling", plain.root / "nowhere")):
        (plain.root / "submitted" / student).mkdir()
        (plain.root / "submitted" / student / "ps1").symlink_to(target)
    assert [each.score for each in plain.grade(pool).values()] == [6, None, None]
    assert (plain.root / "feedback/copier/ps1/timestamp.txt").read_text() == ""


def test_a_groupshared_course_is_open_to_its_group(plain, pool):
    plain.configure("c.CourseDirectory.groupshared = True")
    plain.hand_in("ana")
    plain.grade(pool)
    private = list((plain.root / ".autograder").rglob("*"))
    assert {path.stat().st_mode & 0o067 for path in private} == {0o060}
    assert {path.stat().st_mode & 0o060 for path in published(plain)} == {0o060}


def test_feedback_gets_nothing_hidden_and_data_is_not_copied(plain, pool):
    (plain.source.parent / "rows.csv").write_text("1,2\n")
    (plain.source.parent / "plot.png").write_bytes(b"picture")
    with plain.editing() as (_, cells):
        cells[0].source = "![](plot.png) ![](../../gradebook.db) ![](gone.png)"
    reads = "def square(x):\n    open('rows.csv')\n    return x * x"
    plain.hand_in("ana", wrong=["vowels"], square=reads, essay="<script>alert(1)</script>")
    assert plain.grade(pool)["ana"].score == 4
    names = {str(path.relative_to(plain.root)).replace("/ana/ps1", "") for path in published(plain)}
    receipts = ("timestamp.txt", "submission_secret.txt")
    assert names == {
        *(f"autograded/{name}" for name in ("problem1.ipynb", "plot.png", *receipts)),
        *(f"feedback/{name}" for name in ("problem1.html", *receipts)),
    }
    assert not any(text in plain.page("ana") for text in ("Ice Age", "Axes", "The model answer"))
    marked_up = (plain.root / "autograded/ana/ps1/problem1.ipynb").read_text()
    nbformat.validate(nbformat.reads(marked_up, 4))
    assert ("Ice Age" in marked_up, "Axes" in marked_up, "<script" in marked_up) == (1, 1, 0)


def test_students_who_cannot_be_recorded_do_not_stop_the_class(plain, pool):
    plain.configure("c.Autograde.create_student = False")
    with plain.gradebook() as book:
        book.add_student("ana", first_name="Ana", last_name="Ruiz")
    folder = plain.hand_in("ana", "stranger")
    shutil.copytree(folder.parent, plain.root / "submitted" / os.fsdecode(b"caf\xe9"))
    ana, unnamed, stranger = plain.grade(pool).values()
    assert (ana.score, "Ana Ruiz" in plain.page("ana")) == (6, True)
    assert "cannot be a student id" in unnamed.message
    assert "create_student is off" in stranger.message
    assert set(people.everyone(plain.record())) == {"ana"}


def test_a_fault_of_ours_is_no_zero_and_is_tried_again(plain, pool, caplog):
    plain.hand_in("ana", "bo")
    failure = Future()
    failure.set_exception(KeyError("oops"))
    broken = Remembering(pool, lambda student: student == "ana" and failure)
    assert [each.score for each in plain.grade(broken).values()] == [
        None,
        6,
    ]
    assert "KeyError: 'oops'" in caplog.text
    assert fresh(plain.grade(pool)) == {"ana"}


def test_a_submission_replaced_while_it_runs_is_graded_again(plain, pool):
    plain.hand_in("ana")

    def resubmit(student):
        if student == "ana":
            plain.hand_in("ana", wrong=["median"])

    assert plain.grade(Remembering(pool, resubmit))["ana"].score == 3


def test_few_submissions_are_in_flight(plain, pool):
    plain.hand_in(*"abcdefghijkl")
    watched, ahead = Remembering(pool), []
    plain.grade(watched, on_progress=lambda done, _: ahead.append(len(watched.asked) - done))
    assert 0 < max(ahead) <= WINDOW_PER_JOB + 1, "and the instructor's own"


def test_a_rerun_finishes_the_job_whichever_write_failed(plain, pool, monkeypatch):
    watched, replace = Remembering(pool), Path.replace
    plain.hand_in("ana")
    plain.grade(watched)
    for failing in itertools.count():
        writes = itertools.count()

        def full_disk(path, target, writes=writes, failing=failing):
            if next(writes) == failing:
                raise OSError(errno.ENOSPC, "No space left on device")
            return replace(path, target)

        score = 6 if failing % 2 else 3
        plain.hand_in("ana", wrong=["median"] if score == 3 else [])
        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", full_disk)
            try:
                plain.grade(watched)
                break
            except OSError:
                assert not list(plain.root.rglob("*.tmp"))
        assert plain.grade(watched)["ana"].score == score
        assert f'"total"><b>{score}</b>' in plain.page("ana")
        marked_up = (plain.root / "autograded/ana/ps1/problem1.ipynb").read_text()
        assert ("[failed]" in marked_up) == (score == 3)
    assert failing >= 6


def test_held_feedback_leaves_no_earlier_page(plain, pool):
    plain.hand_in("ana")
    plain.grade(pool)
    plain.hand_in("ana", wrong=["median"])
    set_rules(plain.record(), "ps1", Rules(feedback="held"), "dr")
    plain.grade(pool)
    refresh_class(plain.record(), "ps1")
    assert not list(plain.root.glob("feedback/*/*/*.html"))
    set_rules(plain.record(), "ps1", Rules(), "dr")
    assert fresh(plain.grade(pool)) == set()
    assert "median" in plain.page("ana")


def test_status_puts_everyone_in_one_state(plain, pool):
    plain.hand_in("changed", "done")
    (plain.hand_in("cut") / "problem1.ipynb").write_text("")
    plain.grade(pool)
    plain.hand_in("changed", "new", wrong=["square"])
    status = assignment_status(plain.record(), "ps1")
    states = (status.graded, status.ungradable, status.out_of_date, status.not_graded)
    assert states == (["done"], ["cut"], ["changed"], ["new"])
    assert status.awaiting_marks == ["done"]
    (plain.source.parent / "data.csv").write_text("new")
    assert assignment_status(plain.record(), "ps1").out_of_date == ["changed", "cut", "done"]
