"""`autograder grade` on existing nbgrader courses, and nbgrader's own commands around it."""

import csv
import json
import os
import shutil

import pytest
from nbgrader.apps import NbGraderAPI

from tests.support import awkward, awkward_cases, awkward_cells, awkward_files
from tests.support.plain_course import NBGRADER, SHIPPED_CONFIG, PlainCourse, grade_json, run

CASES = awkward.cases_in(awkward_cases, awkward_cells, awkward_files)


def exported(root):
    run(root, "nbgrader", "export")
    with (root / "grades.csv").open() as file:
        return {row["student_id"]: float(row["score"]) for row in csv.DictReader(file)}


@pytest.fixture(scope="module")
def awkward_class(tmp_path_factory):
    root = tmp_path_factory.mktemp("awkward")
    awkward.build(root, CASES)
    with (root / "nbgrader_config.py").open("a") as file:
        file.write("c.Execute.timeout = 2\nprint('a noisy configuration')\n")
    return root, grade_json(root, "ps1")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.student)
def test_awkward_submissions_get_fair_scores(awkward_class, case):
    root, graded = awkward_class
    found = graded[case.student]
    assert found["score"] == case.score, case.why
    assert (found["status"] == "ungradable") == bool(found["message"]) == (case.score is None)
    assert "Ice Age" not in (root / "feedback" / case.student / "ps1/problem1.html").read_text()


def test_the_json_has_the_documented_shape(awkward_class):
    control = awkward_class[1]["control"]
    assert (control["status"], control["max_score"], control["message"]) == ("graded", 6, None)
    cells = [(cell["id"], cell["score"], cell["max_score"]) for cell in control["cells"]]
    assert cells == [("test_square", 1, 1), ("test_vowels", 0, 2), ("test_median", 3, 3)]
    assert {"kind", "message", "cell", "line"} <= control["cells"][1]["findings"][0].keys()


def test_a_rerun_lists_everyone_and_status_counts_them(awkward_class):
    root, graded = awkward_class
    assert grade_json(root, "ps1") == {k: each | {"fresh": False} for k, each in graded.items()}
    ungradable = sum(case.score is None for case in CASES)
    counts = [len(CASES), len(CASES) - ungradable, 0, ungradable, 0, 0]
    lines = run(root, "autograder", "status").stdout.splitlines()
    assert ["ps1", *map(str, counts)] in [line.split() for line in lines]


def test_the_user_guide_course(tmp_path):
    for name in ("source", "submitted"):
        shutil.copytree(NBGRADER / "docs/source/user_guide" / name, tmp_path / name)
    (tmp_path / "exchange").mkdir()
    (tmp_path / "nbgrader_config.py").write_text(
        "c.CourseDirectory.course_id = 'guide'\n"
        "c.IncludeHeaderFooter.header = 'source/header.ipynb'\n"
        f"c.Exchange.root = '{tmp_path}/exchange'\n"
    )
    graded = grade_json(tmp_path, "ps1")
    scores = {k: [cell["score"] for cell in each["cells"][:4]] for k, each in graded.items()}
    assert scores == {"bitdiddle": [0, 1, 0, 0.5], "hacker": [1, 1, 0.5, 0.5]}
    assert {each["max_score"] for each in graded.values()} == {13}
    assert exported(tmp_path) == {"bitdiddle": 1.5, "hacker": 3}
    run(tmp_path, "nbgrader", "release_feedback", "ps1")
    assert len(list(tmp_path.glob("exchange/guide/feedback/*.html"))) == 4


@pytest.fixture
def plugged(tmp_path):
    """A course with the shipped configuration, and a student who tries to leave a mark outside."""
    plain = PlainCourse(tmp_path, SHIPPED_CONFIG)
    escape = f"try: open('{tmp_path}/escaped', 'w')\nexcept OSError: pass\nsquare = lambda x: x * x"
    folder = plain.hand_in("ana", wrong=["vowels"], square=escape, timestamp="2030-01-01 10:00 UTC")
    (folder / "notes.txt").symlink_to(plain.source)
    (plain.hand_in("cut") / "problem1.ipynb").write_text('{"cells": [')
    yield plain
    assert not (tmp_path / "escaped").exists()
    assert not list(tmp_path.glob("*/ana/ps1/notes.txt"))[1:]


def test_nbgraders_commands_use_the_sandbox_and_our_reports(plugged):
    plugged.configure("c.CourseDirectory.db_url = 'sqlite:///unused.db'")
    options = ("ps1", "--db", "sqlite:///marks.db", "--Execute.timeout=9")
    log = run(plugged.root, "nbgrader", "autograde", *options).stderr
    assert "ana: 4/9" in log
    assert "cut is ungradable" in log
    page = plugged.page("ana")
    shutil.rmtree(plugged.root / "feedback")
    run(plugged.root, "nbgrader", "generate_feedback", *options)
    assert plugged.page("ana") == page
    assert [path.name for path in plugged.root.glob("*.db")] == ["marks.db"]


def test_formgraders_buttons(plugged):
    course = plugged.open()
    api = NbGraderAPI(course.directory, config=course.config)
    assert api.autograde("ps1", "ana")["success"]
    assert api.get_autograded_students("ps1") == {"ana"}
    (listed,) = api.get_notebook_submissions("ps1", "problem1")
    assert (listed["score"], listed["failed_tests"], listed["needs_manual_grade"]) == (4, 1, 1)
    with api.gradebook as book:
        book.find_comment("essay", "problem1", "ps1", "ana").manual_comment = "Well argued"
        book.db.commit()
    assert api.generate_feedback("ps1", "ana")["success"]
    assert "Well argued" in plugged.page("ana")


def test_nbgrader_stops_when_the_package_is_missing_or_fails(plugged):
    (plugged.root / "hiding").mkdir()
    (plugged.root / "hiding/autograder.py").write_text("raise ModuleNotFoundError('autograder')")
    hidden = os.environ | {"PYTHONPATH": str(plugged.root / "hiding")}
    done = run(plugged.root, "nbgrader", "autograde", "ps1", status=1, env=hidden)
    assert "autograder.course.buttons.Grade" in done.stderr

    plugged.source.write_text(json.dumps({"cells": "none"}))
    done = run(plugged.root, "nbgrader", "autograde", "ps1", status=1)
    assert "problem1.ipynb cannot be made into an assignment" in done.stderr
    assert not (plugged.root / "autograded").exists()
