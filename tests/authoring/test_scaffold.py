"""`autograder init` and `autograder new`."""

import pytest

from autograder.authoring.build import plan
from autograder.authoring.scaffold import BUNDLED, bundled_labs, init_course, new_assignment
from autograder.course import Course
from autograder.model import UserError
from tests.support.plain_course import PlainCourse


def test_init_writes_every_lab_as_the_repository_has_it(tmp_path):
    (tmp_path / ".gitignore").write_text("notes/")
    course = init_course(tmp_path)
    assert course.assignments() == bundled_labs()
    for path in (tmp_path / "release").glob("*/*"):
        assert path.read_bytes() == (BUNDLED / path.relative_to(tmp_path)).read_bytes(), path
    assert plan(course, "cv_exercises") == []
    ignored = (tmp_path / ".gitignore").read_text().splitlines()
    assert {"notes/", "/.autograder/", "/submitted/"} <= set(ignored)


def test_a_new_course_is_private(tmp_path):
    assert init_course(tmp_path / "new", ["workflow"]).root.stat().st_mode & 0o077 == 0


def test_init_overwrites_nothing(course):
    before = course.files()
    with pytest.raises(UserError, match="already has nbgrader_config"):
        init_course(course.root)
    with pytest.raises(UserError, match="is a file"):
        init_course(course.root / "nbgrader_config.py")
    with pytest.raises(UserError, match="No bundled lab"):
        init_course(course.root / "other", ["cv"])
    assert course.files() == before


@pytest.mark.parametrize("name", ["baskets", "../up", "two words", "", "1st", "a.b", "__init__"])
def test_new_refuses_a_bad_or_taken_name(course, name):
    before = course.files()
    with pytest.raises(UserError, match=r"cannot name|already exists"):
        new_assignment(course.root, name)
    assert course.files() == before


def test_new_starts_no_course_inside_another(course):
    with pytest.raises(UserError, match="inside the course"):
        new_assignment(course.root / "reference", "more")


def test_new_follows_a_plain_courses_own_layout(tmp_path):
    PlainCourse(tmp_path, "c.CourseDirectory.release_directory = 'handouts'")
    config = (tmp_path / "nbgrader_config.py").read_text()
    new_assignment(tmp_path, "week-2")
    assert (tmp_path / "handouts/week-2/week-2.ipynb").exists()
    assert (tmp_path / "nbgrader_config.py").read_text() == config
    assert plan(Course.open(tmp_path), "week-2") == []
    with pytest.raises(UserError, match="already exists"):
        new_assignment(tmp_path, "ps1")
