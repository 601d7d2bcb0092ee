"""docs/tutorial.md, followed to the letter as far as the portal, which `tests/e2e` drives."""

import re
import subprocess
from pathlib import Path

import nbformat
import pytest
from bs4 import BeautifulSoup

pytestmark = pytest.mark.slow

TUTORIAL = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()


def answer(course, code):
    path = course / "submitted/ana/cv_exercises/cv_exercises.ipynb"
    notebook = nbformat.read(path, 4)
    [cell] = [each for each in notebook.cells if "def leak_free_scores" in each.source]
    cell.source = code
    nbformat.write(notebook, path)


def written(course):
    report = (course / "feedback/ana/cv_exercises/cv_exercises.html").read_text()
    return BeautifulSoup(report, "html.parser").get_text() + "".join(
        each.read_text() for each in course.glob("grades.csv")
    )


def test_each_step_works_and_shows_what_the_tutorial_quotes(tmp_path):
    course, printed = tmp_path / "ml-course", ""
    for language, text in re.findall(r"```(\w+)\n(.*?)```", TUTORIAL, re.DOTALL):
        if language == "python":
            answer(course, text)
        elif language == "text":
            assert " ".join(text.split()) in " ".join((printed + written(course)).split())
        elif "pip install" not in text and "autograder serve" not in text:
            folder = course if course.exists() else tmp_path
            done = subprocess.run(["sh", "-ec", text], cwd=folder, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr
            printed = done.stdout
    assert "/signin?token=" in printed
    assert "Ana Example" in (course / "class.html").read_text()
