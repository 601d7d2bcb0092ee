"""An LMS download goes in, is graded in the sandbox, and grades and feedback come out."""

import io
import zipfile
from datetime import datetime

import pytest
from typer.testing import CliRunner

from autograder import people
from autograder.cli import app
from autograder.model import UserError
from tests.support.awkward_files import zipped
from tests.support.lms_files import CANVAS, MOODLE, continental, rows_of
from tests.support.plain_course import PlainCourse
from tests.support.workers import Remembering

pytestmark = pytest.mark.slow


class Week(PlainCourse):
    """Out of 9: 6 by tests, a written answer left blank, and a task that a person marks."""

    def __call__(self, *arguments, status=0):
        done = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done.stdout

    def notebook(self, *wrong, essay="", **answers):
        return super().notebook(*wrong, essay=essay, **answers)

    def download(self, roster, files, *options, status=0):
        (self.root / "roster.csv").write_text(roster)
        (self.root / "in.zip").write_bytes(zipped(files))
        return self("import", "ps1", "in.zip", "--roster", "roster.csv", *options, status=status)

    def upload(self, separator=","):
        files = ("--roster", "roster.csv", "--output", "out.csv", "--feedback", "out.zip")
        said = self("export", "ps1", *files)
        with zipfile.ZipFile(io.BytesIO((self.root / "out.zip").read_bytes())) as archive:
            pages = {name: archive.read(name).decode() for name in archive.namelist()}
        return rows_of((self.root / "out.csv").read_bytes(), separator), pages, said

    def mark(self, *students, score=1):
        for student in students:
            super().mark(student, "sketch", score)

    def enrol(self, student, **details):
        with self.gradebook() as book:
            book.add_student(student, **details)

    def people(self):
        return people.everyone(self.record())

    def due_in_nbgrader(self, due):
        with self.gradebook() as book:
            book.update_or_create_assignment("ps1", duedate=due)

    def submitted(self, student):
        return {p.name: p.read_bytes() for p in (self.root / f"submitted/{student}/ps1").iterdir()}


@pytest.fixture
def week(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Week(tmp_path)


def test_canvas(week, pool):
    right = week.notebook()
    (week.root / "groups.csv").write_text("canvas_user_id,group_name\n1045,Team 3\n3,Team 3\n")
    first = {
        "núñezjosé_1042_100_problem1.ipynb": week.notebook("median"),
        "roebo_1043_101_problem1.ipynb": week.notebook("square", "vowels"),
        "kimjo_1044_102_problem1.ipynb": right[:200],
        "team3_1045_103_Final version.ipynb": week.notebook("square"),
        "studenttest_1099_104_problem1.ipynb": right,
        "ghost_9999_105_problem1.ipynb": right,
    }
    said = week.download(continental(CANVAS), first, "--groups", "groups.csv")
    assert "Canvas: 5 new" in said
    assert "user 9999 is not in" in said
    assert week.people()["jnunez"].last_name == "Núñez"

    again = {
        "roebo_LATE_1043_110_problem1-1.ipynb": week.notebook(median="from stats import median"),
        "roebo_LATE_1043_111_stats-1.py": "from statistics import median",
    }
    assert "Late:\n  broe (Roe, Bo)" in week.download(continental(CANVAS), again)
    assert sorted(week.submitted("broe")) == ["problem1.ipynb", "stats.py"]
    kept = week.root / ".autograder/earlier/ps1/broe/1/problem1.ipynb"
    assert kept.read_bytes() == first["roebo_1043_101_problem1.ipynb"]
    said = week.download(continental(CANVAS), first, "--groups", "groups.csv")
    assert "0 new, 0 replaced, 4 unchanged" in said
    assert "stats.py" in week.submitted("broe")

    week.grade(pool)
    week.mark("jnunez", "broe", "eve", score=0.5)
    rows, pages, said = week.upload(";")
    assert rows == [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "PS 1 (5501)"],
        ["Núñez, José", "1042", "S001", "jnunez", "ML-A", "3,50"],
        ["Roe, Bo", "1043", "S002", "broe", "ML-A", "6,50"],
        ["'=Cmd, Eve", "1045", "S004", "eve", "ML-B", "5,50"],
        ["Ito, Ai", "3", "S005", "aito", "ML-B", "5,50"],
    ]
    assert (week.root / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert "ungradable: jkim" in said
    assert pages["roebo_LATE_1043_110_problem1.html"] == week.page("broe")
    assert "cut short" in pages["kimjo_1044_102_problem1.html"]

    # Canvas does not say how late, so with a penalty in force the grade waits for the time.
    week("deadline", "ps1", "2026-03-02 23:59 Europe/Madrid", "--penalty", "10")
    assert "autograder received`: broe" in week.upload(";")[2]
    week("received", "ps1", "broe", "2026-03-04 08:00")
    assert week.upload(";")[0][2][-1] == "5,20"


def test_moodle(week, pool):
    files = {
        "José Núñez_7311_assignsubmission_file/mine/problem1 (2).ipynb": week.notebook("vowels"),
        "Team A_52_assignsubmission_file/problem1.ipynb": week.notebook(),
        "Team A_52_assignsubmission_file/timestamp.txt": "2020-01-01 00:00:00 UTC",
    }
    said = week.download(continental(MOODLE), files)
    assert "Missing:\n  eve (=Eve Cmd)\nLate:\n  bo (Bo Roe)\n  bo@example.org (Bo Lee)" in said
    week.grade(pool)
    week.mark("jose", "bo")
    # The worksheet's times have no zone, and take the deadline's even if that comes later.
    week("deadline", "ps1", "2026-03-02 23:59 Europe/Madrid", "--penalty", "50")
    assert week.submitted("bo")["timestamp.txt"] == b"2026-03-02 23:59:00.000000 UTC"
    week("extend", "ps1", "bo", "--days", "1")

    rows, pages, _ = week.upload(";")
    expected = rows_of(continental(MOODLE).encode(), ";")
    expected[1][5], expected[2][5], expected[3][5], expected[4][1] = (
        "5,00",
        "7,00",
        "7,00",  # a group has as long as any of its members
        "'=Eve Cmd",
    )
    assert rows == expected
    names = ("José Núñez_7311", "Bo Roe_7312", "Bo Lee_7313")
    assert list(pages) == [f"{name}_assignsubmission_file/feedback.html" for name in names]

    newer = {"José Núñez_7311_assignsubmission_file/problem1.ipynb": week.notebook()}
    later = MOODLE.replace("9:15 PM", "9:45 PM")
    assert "1 replaced" in week.download(later, newer)
    assert "Older than" in week.download(later, files)
    rows, pages, said = week.upload()
    assert (rows[1][5], len(pages)) == ("", 2)
    assert "out of date; grade it again: jose" in said


def test_a_zone_is_asked_for_only_where_it_changes_a_penalty(week, pool):
    files = {"José Núñez_7311_assignsubmission_file/problem1.ipynb": week.notebook()}
    week.due_in_nbgrader(datetime(2026, 3, 2, 21))
    week("deadline", "ps1", "--penalty", "50")
    with pytest.raises(UserError, match=r"jose's late penalty .* `--timezone"):
        week.download(MOODLE, files)
    assert not (week.root / "submitted").exists()

    week.due_in_nbgrader(datetime(2026, 3, 4))
    week.download(MOODLE, files)
    week.grade(pool)
    week.mark("jose")
    assert week.upload()[0][1][5] == "7.00"
    week.due_in_nbgrader(datetime(2026, 3, 2, 21))
    for step in (week.upload, lambda: week.grade(pool), lambda: week("report", "ps1")):
        with pytest.raises(UserError, match="--timezone"):
            step()
    week.download(MOODLE, files, "--timezone", "Europe/Madrid")
    assert week.upload()[0][1][5] == "7.00"
    week.download(MOODLE, files, "--timezone", "America/Lima")
    assert week.exported()["jose"] == 3.5
    week.download(MOODLE, files)
    assert week.upload()[0][1][5] == "3.50"

    status = '"Submitted for grading - Extension granted until: Friday, 6 March 2026, 9:00 AM"'
    week.download(MOODLE.replace("Submitted for grading", status, 1), files)
    assert "`autograder extend`: jose" in week.upload()[2]
    week("extend", "ps1", "jose", "--days", "4")
    assert week.upload()[0][1][5] == "7.00"


def test_the_plain_table_leaves_blank_what_is_not_known(week, pool):
    week.hand_in("ana", "bo", wrong=["vowels"], essay="")
    week.enrol("cy", last_name="=1+1", first_name="Cy, Jr")
    week.grade(pool)
    week.mark("ana")
    assert week("export", "ps1").splitlines() == [
        "\ufeffstudent,last_name,first_name,email,status,"
        "test_square,test_vowels,test_median,essay,sketch,late_penalty,score,max_score",
        "ana,,,,graded,1,0,3,0,1,0,5,9",
        "bo,,,,awaiting marks,1,0,3,0,,,,9",
        'cy,\'=1+1,"Cy, Jr",,no submission,,,,,,,,',
    ]


def test_the_penalty_follows_extensions_and_marks(week, pool):
    week("deadline", "ps1", "2026-07-01 23:59 America/New_York", "--penalty", "10")
    with pytest.raises(UserError, match="not enrolled"):
        week("extend", "ps1", "ana", "--days", "2")
    week("extend", "ps1", "ana", "--until", "2026-07-03 23:59", "--enrol")
    assert week.record().grade("ps1", "ana").due == datetime(2026, 7, 4, 3, 59)
    week.hand_in("ana", "bo", essay="", timestamp="2026-07-03 04:00:00 UTC")
    assert {k: each.score for k, each in week.grade(pool).items()} == {"ana": 6, "bo": 4.8}

    def in_nbgrader():
        with week.gradebook() as book:
            return book.find_submission("ps1", "bo").late_submission_penalty

    week.mark("bo")
    assert (in_nbgrader(), "1.4" in week.page("bo")) == (1.4, True)
    week("extend", "ps1", "bo", "--days", "1")
    assert (in_nbgrader(), "6.3" in week.page("bo")) == (0.7, True)
    assert "bo has until 2026-07-02 23:59 America/New_York" in week("deadline", "ps1")
    week("deadline", "ps1", "--clear")
    assert not in_nbgrader()


def test_the_penalty_as_the_courses_plug_in(week):
    week.configure(
        'c.AssignLatePenalties.plugin_class = "autograder.course.late.PerDayPenalty"',
        "c.PerDayPenalty.percent = 25",
    )
    rule = week.open().late_rule(None)
    assert [rule("s", 8, seconds) for seconds in (1, 86400, 86401, 1e9)] == [2, 2, 4, 8]


def test_a_bad_archive_changes_nothing(week):
    good = {"roebo_1043_1_problem1.ipynb": "{}"}
    with pytest.raises(UserError, match="points outside"):
        week.download(CANVAS, good | {"../x": ""})
    with pytest.raises(UserError, match=r"Nothing in in\.zip belongs to anyone"):
        week.download(MOODLE, good)
    assert not (week.root / "submitted").exists()
    assert not week.people()


def test_an_oversized_submission_does_not_stop_the_others(week, monkeypatch):
    monkeypatch.setattr("autograder.lms.importing.MAX_BYTES", 5)
    files = {"roebo_1043_1_a.ipynb": "{}", "kimjo_1044_2_a.ipynb": "far too long"}
    assert "Refused:\n  jkim: It is over" in week.download(CANVAS, files, status=1)
    assert week.open().students("ps1") == ["broe"]


def test_the_latest_of_two_uploads_gets_the_name_and_a_repair_survives_another_import(week):
    files = {"roebo_1043_1_problem1.ipynb": "old", "roebo_1043_2_problem1-1.ipynb": "new"}
    week.download(CANVAS, files)
    assert week.submitted("broe") == {"problem1.ipynb": b"new", "earlier-problem1.ipynb": b"old"}
    (week.root / "submitted/broe/ps1/problem1.ipynb").write_text("mended")
    week.download(CANVAS, files)
    assert week.submitted("broe")["problem1.ipynb"] == b"mended"


def test_people_keep_the_ids_that_they_have_and_never_share_one(week):
    week.enrol("pepe", lms_user_id="1042", first_name="Pepe")
    week.enrol("BRoe")
    week.enrol("jkim", lms_user_id="77")
    week.download(CANVAS.replace("S004,eve", ",../eve"), {})
    students = week.people()
    assert set(students) == {"pepe", "BRoe", "jkim", "S003", "canvas-1045", "aito"}
    assert (students["pepe"].first_name, students["pepe"].last_name) == ("Pepe", "Núñez")


@pytest.mark.parametrize("in_one_step", [True, False])
def test_every_earlier_import_is_kept(week, monkeypatch, in_one_step):
    if not in_one_step:
        monkeypatch.setattr("autograder.views.submitted._swap", lambda *_: False)
    for number, name in enumerate("abc"):
        week.download(CANVAS, {f"roebo_1043_{number + 1}_{name}": name})
    kept = sorted(week.root.glob(".autograder/earlier/ps1/broe/*/*"))
    assert [path.name for path in kept] == ["a", "b"]
    assert [path.name for path in (week.root / "submitted/broe").rglob("*")] == ["ps1", "c"]


def test_a_groups_work_is_graded_and_marked_once_even_if_the_group_is_named_later(week, pool):
    files = {"team3_1045_103_problem1.ipynb": week.notebook("square")}
    week.download(CANVAS, files)
    week.grade(pool)
    week.mark("eve", score=0.5)
    (week.root / "groups.csv").write_text("canvas_user_id,group_name\n1045,Team 3\n3,Team 3\n")
    week.download(CANVAS, files, "--groups", "groups.csv")
    workers = Remembering(pool)
    week.grade(workers)
    assert (workers.asked, week.exported()["aito"], week.exported()["eve"]) == (["eve"], 5.5, 5.5)
    week.formgrader("aito", "sketch", 1)
    assert week.exported()["eve"] == 6


@pytest.mark.parametrize("both_in_gradebook", [False, True])
def test_ids_that_differ_by_letter_case_are_one_person(week, pool, both_in_gradebook):
    week.enrol("BROE", email="bo@example.edu")
    if both_in_gradebook:
        week.enrol("broe")
    week.hand_in("broe", essay="")
    [student] = week.grade(pool)
    week(
        "override",
        "ps1",
        student.swapcase() if not both_in_gradebook else student,
        "sketch",
        "1",
        "--reason",
        "Seen.",
    )
    (week.root / "roster.csv").write_text(CANVAS)
    assert [row[1::4] for row in week.upload()[0][1:]] == [["1043", "7.00"]]
    assert "Seen." in week.page("broe")
    assert len(week.people()) == 1 + both_in_gradebook


def test_two_folders_that_differ_by_letter_case_are_two_people(week, pool):
    week.enrol("Ana")
    week.hand_in("ana")
    week.hand_in("Ana", wrong=["median"])
    assert {key: each.score for key, each in week.grade(pool).items()} == {"Ana": 3, "ana": 6}


def test_a_moodle_draft_is_no_hand_in(week):
    files = {"José Núñez_7311_assignsubmission_file/problem1.ipynb": week.notebook()}
    said = week.download(MOODLE.replace("Submitted for grading", "Draft (not submitted)", 1), files)
    assert "Not handed in:\n  jose" in said
    assert week.exported()["jose"] == "no submission"
