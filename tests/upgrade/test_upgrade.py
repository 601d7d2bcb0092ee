"""A course that release 0.1.0 stored (see `write_course.py`) opens whole."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from nbgrader.api import Gradebook

from autograder.grades import Rules
from autograder.grading.batch import grade_class
from autograder.lms import read_roster
from autograder.lms.exporting import export_grades
from autograder.lms.importing import import_class
from autograder.model import UserError
from autograder.opening import open_record
from autograder.portal.app import create_app
from autograder.portal.services import Services
from tests.support.portal import words
from tests.upgrade.write_course import MOODLE, notebook

# The one difference: a mark for an answer that has since been replaced is no longer shown.
STALE = b"confirm or change the marks,4,2,", b"confirm or change the marks,4,,"
KILLED = """
import os, signal, sys
from pathlib import Path
from sqlalchemy import Engine, event
from autograder.opening import open_record

steps = iter(range(int(sys.argv[1]), -1, -1))
def step(*_):
    if not next(steps):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(lambda name, _: name == "os.rename" and step())
event.listen(Engine, "commit", step)
open_record()
"""


@pytest.fixture
def root(tmp_path):
    with tarfile.open(Path(__file__).with_name("course-0.1.0.tar.xz")) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    return tmp_path / "course"


def assert_exports_as_before(root):
    record = open_record(root)
    for name in ("essays", "uploads"):
        before = (root.parent / f"{name}.csv").read_bytes().replace(*STALE)
        assert export_grades(record, name).data.decode() == before.decode()
    canvas = export_grades(record, "essays", read_roster(root / "roster.csv"))
    assert canvas.data == (root.parent / "canvas.csv").read_bytes()


def test_grades_export_as_they_were_with_no_regrade(root, databases, pool):
    with (root / "nbgrader_config.py").open("a") as file:
        file.writelines(f"{line}\n" for line in databases[:1])
    secret = (root / ".autograder/secret").read_bytes()
    assert_exports_as_before(root)
    assert not any(each.fresh for each in grade_class(open_record(root), "uploads", pool))
    assert_exports_as_before(root)
    summaries = grade_class(open_record(root), "essays", pool)
    assert [(each.student, each.score) for each in summaries if each.fresh] == [("ungraded", 6)]
    assert "Well put." in (root / "feedback/ana/essays/p.html").read_text()
    assert (root / ".autograder/secret").read_bytes() == secret
    assert (root / ".autograder/version-1/portal.db").exists()


def test_a_copy_that_lost_its_files_times_opens_alike(root):
    for path in [*sorted(root.rglob(".autograder/**/*")), *root.rglob("reference/**/*")]:
        os.utime(path)
    assert_exports_as_before(root)


def test_links_attempts_rules_and_deadlines_are_kept(root, pool):
    record, links = open_record(root), json.loads((root.parent / "links.json").read_text())
    app = create_app(Services(record, pool))
    bea, teacher = app.test_client(), app.test_client()
    bea.get(f"/signin?token={links['bea']}")
    teacher.get(f"/signin?token={links['dr']}")
    assert "5.5 / 7 Counts Attempt 1" in words(bea.get("/assignments/uploads"))
    assert "Say more." in words(bea.get("/attempts/2"))
    assert b"First words." in bea.get("/attempts/1/files").data
    assert [bea.get(f"/assignments/{name}").status_code for name in ("essays", "hidden")] == [
        200,
        404,
    ]
    assert (teacher.get("/teach/hidden").status_code, bea.get("/teach/hidden").status_code) == (
        200,
        404,
    )
    assert "due 2026-03-09 12:00 Europe/Madrid" in words(
        teacher.get("/teach/essays/students/absent")
    )
    assert record.policy("uploads").rules == Rules(counts="best", attempts_a_day=5, late="refused")
    assert record.policy("hidden").rules.held
    assert len(record.grade("essays", "gil").attempts) == 2


def test_imports_and_marks_on_removed_cells_are_kept(root, pool):
    (root / "moodle.csv").write_text(MOODLE)
    report = import_class(
        open_record(root), "essays", root / "in.zip", read_roster(root / "moodle.csv")
    )
    assert (report.unchanged, report.new, report.replaced) == (["jo"], [], [])
    (root / "source/essays/p.ipynb").write_text(notebook(extra=True))
    [ana] = grade_class(open_record(root), "essays", pool, students=["ana"])
    assert ana.score == 7.75


def test_a_mark_that_awaited_a_second_look_can_still_be_confirmed(root):
    record = open_record(root)
    with Gradebook(f"sqlite:///{root}/gradebook.db") as book:
        book.find_grade("why", "p", "essays", "rewrote").needs_manual_grade = False
        book.db.commit()
    assert "rewrote" in export_grades(record, "essays").written


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("reference/uploads/checks.py", "2 * number", "3 * number"),
        ("source/uploads/p.ipynb", "double(2) == 4", "double(3) == 6"),
    ],
)
def test_grades_that_were_out_of_date_stay_so(root, file, old, new):
    (root / file).write_text((root / file).read_text().replace(old, new))
    assert export_grades(open_record(root), "uploads").written == []


def test_with_its_results_deleted_no_mark_passes_to_another_answer(root, pool):
    shutil.rmtree(root / ".autograder/results")
    (root / "submitted/ana/essays/p.ipynb").write_text(notebook(essay="Rewritten."))
    scores = {
        s.student: s.cells[-1].score
        for s in grade_class(open_record(root), "essays", pool)
        if s.cells
    }
    assert (scores["ana"], scores["rewrote"], scores["late"]) == (None, None, 2)


@pytest.mark.parametrize(
    ("file", "content"),
    [
        (".autograder/portal.db", b""),
        (".autograder/secret", b"0123abcd"),
        (".autograder/rules/uploads.json", b'{"version": 1, "cou'),
        ("gradebook.db", b""),
    ],
)
def test_damage_stops_the_upgrade_and_a_restored_file_lets_it_finish(root, file, content):
    whole = (root / file).read_bytes()
    (root / file).write_bytes(content)
    with pytest.raises(UserError, match=file):
        open_record(root)
    (root / file).write_bytes(whole)
    assert_exports_as_before(root)


@pytest.mark.slow
def test_the_upgrade_survives_kill_9(root):
    """It is killed again and again, a little further on each time, until it gets through."""
    kills = 0
    for steps in (0, 2, 6, 9, 3, 5, 8, 12, 20, 1000):
        done = subprocess.run([sys.executable, "-c", KILLED, str(steps)], cwd=root)
        kills += done.returncode == -signal.SIGKILL
        if done.returncode == 0:
            break
    assert (done.returncode, kills > 4) == (0, True)
    assert_exports_as_before(root)


def test_an_overruled_test_does_not_let_an_earlier_attempt_win(root):
    with Gradebook(f"sqlite:///{root}/gradebook.db") as book:
        book.find_grade("test_double", "p", "uploads", "bea").manual_score = 0
        book.db.commit()
    assert open_record(root).grade("uploads", "bea").final == 1.5
