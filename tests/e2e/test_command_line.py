"""Slips that people make at the command line."""

import json
import os

import pytest
from typer.testing import CliRunner

from autograder.cli import app
from autograder.course import Course
from autograder.model import UserError
from tests.support.plain_course import PlainCourse, run


@pytest.fixture
def course(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return PlainCourse(tmp_path)


def say(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def test_version_and_short_help():
    assert say("--version").startswith("ml-autograder 0.")
    assert "--force" in say("grade", "-h")


@pytest.mark.parametrize("name", ["ps1/", "source/ps1", "./release/ps1/"])
def test_a_name_completed_by_the_shell(course, name):
    assert say("deadline", name) == "ps1 has no due date.\n"


def test_a_subfolder_points_to_its_course(course):
    with pytest.raises(UserError, match=f"Run this in {course.root}[.]"):
        Course.open(course.root / "source/ps1")


def test_work_in_the_wrong_place_is_named(course):
    wrong = ["ana/ps1.ipynb", "bo/PS1", "ps1"]
    for path in [*wrong, "cy/ps2"]:
        (course.root / "submitted" / path).mkdir(parents=True)
    done = run(course.root, "autograder", "feedback", "ps1", "--json")
    assert json.loads(done.stdout) == {"submissions": []}
    assert ", ".join(f"submitted/{path}" for path in wrong) + "." in done.stderr
    (course.root / "submitted/ana/ps1").mkdir()
    assert [path.name for path in course.open().misplaced("ps1")] == ["PS1", "ps1"]


def test_a_report_goes_into_a_pipe_and_does_not_replace_it(course):
    pipe = course.root / "pipe"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        say("report", "ps1", "--output", str(pipe))
        assert b"</html>" in reader.read()
    assert pipe.is_fifo()


def test_a_deadline_with_an_offset_sets_the_zone_of_other_times(course):
    def due(text):
        return say("deadline", "ps1", text).splitlines()[0].removeprefix("ps1 is due ")

    assert due("2030-03-02T23:59-05:00") == "2030-03-02 23:59 UTC-05:00."
    assert due("2030-03-02 23:00") == "2030-03-02 23:00 UTC-05:00."
    assert due("2030-03-02 23:59 UTC +05:30") == "2030-03-02 23:59 UTC+05:30."
    assert str(course.record().policy("ps1").deadline.due) == "2030-03-02 18:29:00"
    assert due("2030-03-02T23:59Z") == "2030-03-02 23:59 UTC."
    due("2030-03-02 23:59 europe/madrid")
    assert due("2030-03-02 12:00 +00:00") == "2030-03-02 13:00 Europe/Madrid."


def test_a_roster_is_not_invited_as_a_student(course):
    with pytest.raises(UserError, match=r"run `autograder enrol roster\.csv`"):
        say("invite", "ana", "roster.csv")
    assert say("export", "--term").splitlines()[1:] == []
