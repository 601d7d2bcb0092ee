"""nbgrader's own test notebooks. The scores are stock nbgrader's, cell by cell."""

import shutil

import nbformat
import pytest

from autograder.course import Course
from autograder.grading.batch import grade_class
from autograder.opening import record_of
from tests.support.plain_course import NBGRADER

pytestmark = pytest.mark.slow

FILES = NBGRADER / "tests/apps/files"
SQUARES = [1, 1, 0.5, 0.5, None, None]

# The source, then what each submission gets. None waits for a person.
CASES = {
    "submitted-unchanged": {
        "submitted-unchanged": [1, 0, 0, 0],
        "submitted-changed": [1, 1, None, None],
        "submitted-cheat-attempt": [1, 0, None, None],
        "submitted-cheat-attempt-alternative": [1, 0, None, None],
        "submitted-grade-cell-changed": [1, 0, 0, 0],
        "submitted-locked-cell-changed": [1, 0, 0, 0],
    },
    "test": {"test": SQUARES, "test-with-output": SQUARES},
    "test-v1": {"test-v0": SQUARES, "test-v2": SQUARES},
    "test-hidden-tests": {"test-hidden-tests": [0, 1, 0, 0.5]},
    "autotest-simple": {"autotest-simple-unchanged": [0], "autotest-simple-changed": [1]},
    "autotest-hashed": {"autotest-hashed-unchanged": [0], "autotest-hashed-changed": [1]},
    "autotest-hidden": {
        "autotest-hidden-unchanged": [0],
        "autotest-hidden-changed-wrong": [0],
        "autotest-hidden-changed-right": [1],
    },
    "autotest-multi": {"autotest-multi-unchanged": [0] * 4, "autotest-multi-changed": [1, 1, 0, 1]},
    "open_relative_file": {"open_relative_file": [10]},
    "side-effects": {"side-effects": []},
    "timeout": {"timeout": [0]},
    "infinite-loop": {"infinite-loop": []},
    "validating-environment-variable": {"validating-environment-variable": [0]},
    "validation-zero-points": {"validation-zero-points": [0]},
}


def lay_out(root, source):
    (root / "nbgrader_config.py").write_text("c.Execute.timeout = 1\n")
    shutil.copy(FILES / "autotests.yml", root)
    folders = {f"submitted/{name}": name for name in CASES[source]} | {"source": source}
    for folder, name in folders.items():
        (root / folder / "ps1").mkdir(parents=True)
        shutil.copy(FILES / f"{name}.ipynb", root / folder / "ps1/p1.ipynb")
    shutil.copy(FILES / "data.txt", root / "source/ps1")


@pytest.mark.parametrize("source", CASES)
def test_scores_agree_with_nbgrader(tmp_path, pool, source):
    lay_out(tmp_path, source)
    summaries = grade_class(record_of(Course.open(tmp_path)), "ps1", pool)
    assert [each.message for each in summaries if each.status != "graded"] == []
    assert {s.student: [cell.score for cell in s.cells] for s in summaries} == CASES[source]
    assert not any(
        each.fresh for each in grade_class(record_of(Course.open(tmp_path)), "ps1", pool)
    )


def test_a_cell_that_the_instructor_tags_is_skipped(tmp_path, pool):
    lay_out(tmp_path, "open_relative_file")
    for path in tmp_path.rglob("p1.ipynb"):
        notebook = nbformat.read(path, 4)
        cell = nbformat.v4.new_code_cell("!rm data.txt", metadata={"tags": ["skip-execution"]})
        del cell["id"]  # the notebook is older than cell ids
        notebook.cells.insert(0, cell)
        nbformat.write(notebook, path)
    [summary] = grade_class(record_of(Course.open(tmp_path)), "ps1", pool)
    assert summary.score == 10
