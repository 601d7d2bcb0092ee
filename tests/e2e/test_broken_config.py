"""nbgrader skips a configuration file that raises. It must not then run a student's code."""

from pathlib import Path

from autograder.authoring.scaffold import new_assignment
from autograder.course.config import BUTTONS, BUTTONS_FILE
from tests.support.plain_course import run
from tests.support.small_course import SmallCourse, answer, graded


def test_the_buttons_stop_and_run_nothing(tmp_path):
    new_assignment(root := tmp_path, "first")
    written = (root / "nbgrader_config.py").read_text()
    course = SmallCourse(root, [answer("f", "f = 1"), graded("t", "assert f == 1")], written)
    run(root, "nbgrader", "generate_assignment", "ps1")
    course.submission(f=f"open({str(root / 'escaped')!r}, 'w')")
    course.write("nbgrader_config.py", f"{written}\nimport not_installed")
    assert "not_installed" in run(root, "nbgrader", "autograde", "ps1", status=1).stderr
    assert not (root / "escaped").exists()


def test_this_repository_is_guarded_like_a_new_course():
    assert (Path(__file__).parents[2] / BUTTONS_FILE).read_text() == BUTTONS
