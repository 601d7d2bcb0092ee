"""A restored course has the grades of the original, and leaves the original alone."""

import copy
import os
import shutil
import threading
from pathlib import Path

import pytest
from msgspec import structs
from sqlalchemy import select

from autograder import views
from autograder.backup import saving
from autograder.backup.restoring import restore
from autograder.backup.saving import back_up
from autograder.db import tables as t
from autograder.leaderboard.boards import Outcome, Rows, read_outcomes, save_outcomes
from autograder.model import UserError
from autograder.opening import open_record
from autograder.portal.app import create_app
from autograder.portal.services import Services
from autograder.record.settings import set_deadline, typed_deadline
from tests.support.plain_course import PlainCourse, fresh, run
from tests.support.portal import PAGE, Portal, words
from tests.upgrade.test_upgrade import assert_exports_as_before, root  # noqa: F401

pytestmark = pytest.mark.slow


def at(course, folder):
    moved = copy.copy(course)
    moved.root = folder
    return moved


def round_trip(course, tmp_path, name="there"):
    back_up(course.record(), tmp_path / "course.tar.gz")
    restore(tmp_path / "course.tar.gz", tmp_path / name)
    return at(course, tmp_path / name)


def rows(record):
    queries = {
        key: select(each).order_by(*each.primary_key) for key, each in t.metadata.tables.items()
    }
    with record.reading() as db:
        return {name: db.execute(query).all() for name, query in queries.items()}


def test_grades_marks_links_and_reports_come_back(tmp_path, databases, workers, caplog):
    course = Portal(tmp_path / "here", workers, *databases)
    ana = course.visitor("ana")
    ana.upload(course.notebook("median"))
    course.hand_in("ben", "cy", timestamp="2030-01-03 10:00:00 UTC")
    with course.changing() as record:
        set_deadline(record, "ps1", typed_deadline(record.policy("ps1"), "2030-01-02 10:00Z"), "dr")
    course.grade(workers)
    for student in ("ana", "ben"):
        course.mark(student, "essay", 1.5, comment="Well put.")
        course.mark(student, "sketch", 1)
    report = words(ana.get(f"{PAGE}/report"))
    assert "Well put." in report
    course.formgrader("ben", "essay", 0.5, "Not yet taken in.")
    before = rows(course.record())

    there = round_trip(course, tmp_path)
    assert rows(there.record()) | {"reference_run": 0} == before | {"reference_run": 0}
    assert not caplog.records
    assert not fresh(there.grade(workers))
    assert "Not yet taken in." in there.page("ben")
    visitor = create_app(Services(there.record(), workers)).test_client()
    visitor.get(ana.link)
    assert words(visitor.get(f"{PAGE}/report")) == report
    exported = there.exported()
    assert (exported["ana"], exported["ben"]) == (5.5, 7.5)

    there.mark("ana", "essay", 0)
    assert (there.score("ana"), course.score("ana")) == (4, 5.5)
    assert rows(course.record()) == before
    assert course.exported() == exported


def test_a_restored_course_can_move_to_postgresql(tmp_path, postgres, workers):
    course = PlainCourse(tmp_path / "here", f"c.Autograder.db_url = {postgres()!r}")
    course.hand_in("ana")
    course.grade(workers)
    there = round_trip(course, tmp_path)
    there.configure(f"c.Autograder.db_url = {postgres()!r}")
    there.hand_in("ben")
    assert fresh(there.grade(workers)) == {"ben"}
    assert round_trip(there, tmp_path, "again").record().grades("ps1").keys() == {"ana", "ben"}


def test_backups_while_uploads_marks_and_grading_go_on(tmp_path, databases, workers):
    course = Portal(tmp_path / "here", workers, *databases)
    visitors = {name: course.visitor(name) for name in ("ana", "ben", "cy")}
    notebooks = [course.notebook(), course.notebook("median", essay="Other words.")]
    acknowledged = []

    def work():
        for turn in range(4):
            for name, visitor in visitors.items():
                reply = visitor.upload(notebooks[turn % 2])
                acknowledged.append(int(reply.location.rpartition("/")[2]))
                course.mark(name, "essay", turn / 2)

    course.services.start()
    (worker := threading.Thread(target=work)).start()
    taken = []
    try:
        while worker.is_alive():
            taken.append(count := len(acknowledged))
            back_up(course.record(), tmp_path / f"{len(taken)}.tar.gz")
            while worker.is_alive() and len(acknowledged) < count + 2:
                worker.join(0.01)
    finally:
        worker.join()
        course.services.stop()
    assert len(acknowledged) == 12
    original = rows(course.record())
    for number, count in enumerate(taken, 1):
        restore(tmp_path / f"{number}.tar.gz", tmp_path / str(number))
        there = at(course, tmp_path / str(number))
        assert all(each.status == "graded" for each in there.grade(workers).values())
        found = rows(there.record())
        assert len(found["submission"]) >= count
        # Nothing in the folders or the gradebook has been taken for a person's change.
        assert found["submission"] == original["submission"][: len(found["submission"])]
        assert [(m.id, m.points, m.author) for m in found["mark"]] == [
            (m.id, m.points, "tutor") for m in original["mark"][: len(found["mark"])]
        ]


@pytest.mark.parametrize("step", ["lock", "config_entries"])
def test_work_that_comes_during_a_backup_is_all_in_or_all_out(tmp_path, workers, monkeypatch, step):
    course = Portal(tmp_path / "here", workers)
    ana, real = course.visitor("ana"), getattr(saving, step)

    def hand_in(essay, points):
        ana.upload(course.notebook(essay=essay))
        course.grade(workers)
        course.mark("ana", "essay", points)

    hand_in("First words.", 1)
    monkeypatch.setattr(saving, step, lambda *given: (hand_in("Later words.", 2), real(*given))[1])
    there = round_trip(course, tmp_path)
    assert not fresh(there.grade(workers))
    found, late = rows(there.record()), step == "lock"
    assert [each.points for each in found["mark"]] == ([1, 2] if late else [1])
    assert len(found["submission"]) == 1 + late
    shown = (there.root / "autograded/ana/ps1/problem1.ipynb").read_text()
    assert ("Later words." in shown) == late


def test_a_course_of_release_0_1_0(root, tmp_path):  # noqa: F811
    run(root, "autograder", "backup", "../old.tar.gz")
    assert (tmp_path / "old.tar.gz").stat().st_mode & 0o777 == 0o600
    shutil.rmtree(root)
    assert not run(tmp_path, "autograder", "restore", "old.tar.gz", "other place").stderr
    assert (tmp_path / "other place").stat().st_mode & 0o777 == 0o700
    assert_exports_as_before(tmp_path / "other place")


def test_paths_links_and_settings_from_elsewhere(tmp_path, workers, monkeypatch, caplog):
    old = tmp_path / "old"
    here, data, jupyter = old / "here", old / "data", old / "jupyter"
    course = PlainCourse(
        here,
        f"c.CourseDirectory.root = {str(here)!r}",
        f"c.CourseDirectory.submitted_directory = {str(old / 'inbox')!r}",
        "c.Autograder.shared_folders = ['datasets']",
    )
    book = f"sqlite:///{old}/book.db"
    (here / "nbgrader_config.json").write_text(f'{{"CourseDirectory": {{"db_url": "{book}"}}}}')
    for folder in (data, jupyter, here / "datasets", here / ".venv", old / "pages"):
        folder.mkdir()
        (folder / "a.csv").write_text(folder.name)
    (here / ".venv/pyvenv.cfg").touch()
    (jupyter / "nbgrader_config.py").write_text("c.Execute.timeout = 77\n")
    monkeypatch.setenv("JUPYTER_CONFIG_DIR", str(jupyter))
    (data / "run.sh").touch(0o755)
    (here / os.fsdecode(b"caf\xe9")).touch()
    (data / "circle").symlink_to(data)
    (here / "source/ps1/data").symlink_to(data)
    (here / "source/ps1/large").symlink_to(here / "datasets")
    (here / "feedback").symlink_to(old / "pages")
    (old / "private.txt").write_text("Not for students.")
    (course.hand_in("ana") / "link.txt").symlink_to(old / "private.txt")
    course.grade(workers)
    course.mark("ana", "essay", 2)
    course.mark("ana", "sketch", 1)

    board = Rows("ps1", "square", True, course.record().assignment("ps1").fingerprint)
    save_outcomes(course.record(), board, {1: Outcome("leak")})

    back_up(course.record(), here / "first.tar.gz")
    back_up(course.record(), here / "second.tar.gz")
    backup = (here / "second.tar.gz").rename(tmp_path / "backup")
    shutil.rmtree(old)
    restore(backup, tmp_path / "there")
    there = at(course, tmp_path / "there")
    assert not caplog.records
    assert there.exported() == {"ana": 9}
    assert not fresh(there.grade(workers))
    moved = structs.replace(board, fingerprint=there.record().assignment("ps1").fingerprint)
    assert (moved != board, read_outcomes(there.record(), moved)) == (True, {1: Outcome("leak")})
    assert (there.root / "source/ps1/data/a.csv").read_text() == "data"
    assert (there.root / "source/ps1/large").readlink() == Path("../../datasets")
    assert (there.root / "submitted/ana/ps1/link.txt").is_symlink()
    assert not {".venv", "first.tar.gz"} & {each.name for each in there.root.iterdir()}
    assert (there.root / os.fsdecode(b"caf\xe9")).exists()
    assert not old.exists()


def test_this_machines_settings_do_not_lead_into_another_course(tmp_path, monkeypatch):
    course = PlainCourse(tmp_path / "here")
    back_up(course.record(), tmp_path / "backup")
    monkeypatch.setenv("JUPYTER_CONFIG_DIR", str(tmp_path))
    (tmp_path / "nbgrader_config.py").write_text(f"c.CourseDirectory.root = {str(course.root)!r}")
    restore(tmp_path / "backup", tmp_path / "there")
    assert open_record(tmp_path / "there").course.root == tmp_path / "there"


def test_grades_that_were_out_of_date_or_lack_their_data_are_held(tmp_path, workers, caplog):
    (data := tmp_path / "data").mkdir()
    (data / "a.csv").write_text("1")
    course = PlainCourse(tmp_path / "here", "c.Autograder.shared_folders = ['../data']")
    (course.source.parent / "a.csv").symlink_to(data / "a.csv")
    course.hand_in("ana")
    course.grade(workers)
    course.mark("ana", "essay", 2)
    course.mark("ana", "sketch", 1)
    assert round_trip(course, tmp_path, "deeper/same").exported() == {"ana": 9}
    assert f"{data}, which is not in the backup" in caplog.text
    (data / "a.csv").write_text("2")
    restore(tmp_path / "course.tar.gz", tmp_path / "changed")
    assert "ps1 does not read here as it did there" in caplog.text
    held = course.exported()
    assert held != {"ana": 9}
    assert at(course, tmp_path / "changed").exported() == held
    assert round_trip(course, tmp_path).exported() == held
    shutil.rmtree(data)
    restore(tmp_path / "course.tar.gz", tmp_path / "without")
    assert "Grades for ps1 are held until you mend this" in caplog.text


def test_a_failed_backup_replaces_nothing(tmp_path):
    course = PlainCourse(tmp_path / "here")
    course.hand_in("ana")
    views.take_in(record := course.record(), "ps1")
    with pytest.raises(UserError, match="is not a backup"):
        back_up(record, course.root / "gradebook.db")
    back_up(record, good := tmp_path / "good")
    before = good.read_bytes()
    next(course.root.glob(".autograder/files/*/*")).write_text("damaged")
    with pytest.raises(UserError, match=r"earlier backup .* was kept"):
        back_up(record, good)
    assert good.read_bytes() == before
    with pytest.raises(UserError, match="was written, but the stored file"):
        back_up(record, tmp_path / "flawed")
    assert {each.name for each in tmp_path.iterdir()} == {"here", "good", "flawed"}
