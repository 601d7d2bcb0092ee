"""The commands in each page's examples, run in order on a small course.

The tutorials and the pages on clusters, LTI and your own notebooks have tests of their own.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from autograder.authoring.scaffold import init_course
from autograder.notebooks import answer_with, solutions
from tests.support.awkward_files import zipped
from tests.support.plain_course import PlainCourse, run

DOCS = Path(__file__).parents[2] / "docs"
APART = ("tutorial", "own-data", "own-notebooks", "clusters", "lti")
ROSTER = """\
Student,ID,SIS User ID,SIS Login ID,Section,ps1 (5501),cv_exercises (5502)
    Points Possible,,,,,9.00,15.00
"Example, Ana",1,S1,ana,A,,
"Doe, Jo",2,S2,jdoe,A,,
"Roe, Bo",3,S3,broe,A,,
"""


def commands(page):
    """All but those that start a server, which would not return."""
    blocks = "".join(re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL))
    lines = re.findall(r"^autograder .*", blocks, re.MULTILINE)
    return [each for each in lines if not re.search(r"\bserve\b", each)]


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    """Two bundled labs and a plain assignment, with ana's work on `cv_exercises` graded."""
    root = tmp_path_factory.mktemp("docs") / "course"
    assignment = init_course(root, ["cv_exercises", "leak_hunt"]).assignment("cv_exercises")
    plain = PlainCourse(root.with_name("plain"))
    shutil.copytree(plain.source.parent, root / "source/ps1")
    work = answer_with(assignment, "ana", solutions(assignment)).files["cv_exercises.ipynb"]
    (root / "submitted/ana/cv_exercises").mkdir(parents=True)
    (root / "submitted/ana/cv_exercises/cv_exercises.ipynb").write_bytes(work)
    (root / "roster.csv").write_text(ROSTER)
    (root / "cv_exercises.zip").write_bytes(zipped({"exampleana_1_11_cv_exercises.ipynb": work}))
    (root / "ps1.zip").write_bytes(zipped({"doejo_2_12_problem1.ipynb": plain.notebook()}))
    run(root, "autograder", "grade", "cv_exercises")
    return root


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [each for each in sorted(DOCS.glob("*.md")) if commands(each) and each.stem not in APART],
    ids=lambda page: page.name,
)
def test_each_command_does_its_job(page, course, tmp_path):
    root = shutil.copytree(course, tmp_path / "course")
    env = os.environ | {"HOME": str(tmp_path)}
    for line in commands(page):
        if importing := re.match(r"autograder import (\w+)", line):
            shutil.copy(root / f"{importing[1]}.zip", root / "submissions.zip")
        done = subprocess.run(["sh", "-c", line], cwd=root, env=env, capture_output=True, text=True)
        assert (done.returncode, "Traceback" in done.stderr) == (0, False), f"{line}\n{done.stderr}"
