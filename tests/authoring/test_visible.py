"""Visible tests that carry the solution's results."""

import json
import subprocess
import sys

import nbformat
import numpy as np
import pandas as pd
import pytest

from autograder.authoring.build import build, plan
from autograder.authoring.handout.same_as_solution import same_as_solution
from autograder.authoring.scaffold import TEMPLATE
from autograder.authoring.verify import verify
from autograder.model import UserError

pytestmark = pytest.mark.slow

SPREAD = """
# %% picture=true
drawn = open("notes.txt").read()
# %% answer="spread"
def spread(orders):
    return {"sd": orders["basket_eur"].std(ddof=0)}
# %% test="spread" points=1
same_as_solution(spread(orders[:3]), "Take the standard deviation.")
"""
VARIANT = '[[spread]]\nname = "n-1"\nlabel = "variant"\nreplace = ["ddof=0", "ddof=1"]\n'


@pytest.mark.parametrize(
    ("yours", "solution"),
    [
        (pd.Series([0.50001, np.nan], [7, 3]), [0.5, None]),
        (pd.Series({"b": np.float32(2), "a": np.True_}), {"a": 1, "b": 2.0}),
        (pd.DataFrame({"a": pd.array([1, None], "Int64")}), {"a": [1, None]}),
        (pd.DataFrame([[1, 2]]), [[1, 2]]),
        ({np.int64(3): (np.array([0.5]), np.str_("tie"))}, {3: [0.5, "tie"]}),
        ([range(2)], [[0, 1]]),
    ],
)
def test_any_form_of_the_right_result_passes(yours, solution):
    assert same_as_solution(yours, "Hint.", solution=solution) is None


@pytest.mark.parametrize(
    ("yours", "said"),
    [
        ({"a": [1, 2.1]}, r"Hint.\n`result\['a'\]\[1\]` is 2.1, where the solution has 2"),
        ({"a": [1, np.nan]}, "is nan"),
        ({"a": [1, "2"]}, "is '2'"),
        ({"a": [1]}, "length"),
        ({"a": 1}, "should hold 2 items"),
        ({"b": [1, 2]}, "has the keys"),
        (None, "`return`"),
    ],
)
def test_a_wrong_result_fails_and_says_where(yours, said):
    with pytest.raises(AssertionError, match=said):
        same_as_solution(yours, "Hint.", solution={"a": [1, 2]})


def test_drift_is_allowed_only_under_another_release_of_scikit_learn():
    import sklearn

    same_as_solution(0.62, "Hint.", solution=0.6, drift=0.05, sklearn="0.1.0")
    with pytest.raises(AssertionError):
        same_as_solution(0.62, "Hint.", solution=0.6, drift=0.05, sklearn=sklearn.__version__)


def test_build_writes_results_and_no_code_and_keeps_them(course, pool):
    course.append("lesson.py", SPREAD)
    course.append("answers.toml", VARIANT)
    (course.source / "notes.txt").write_text("A file of the instructor's own.")
    before = course.files()
    assert "results.json" in [each.path.name for each in plan(course.open(), "baskets")]
    assert course.files() == before
    build(course.open(), "baskets")
    cells = nbformat.read(course.release / "baskets.ipynb", 4).cells
    [test] = (cell.source for cell in cells if "spread(orders[:3])" in cell.source)
    first = pd.read_csv(course.release / "orders.csv")["basket_eur"][:3]
    assert all(f"{first.std(ddof=ddof):.6g}" in test for ddof in (0, 1))
    assert "leaks, are tested when you hand in" in test and "ddof" not in json.dumps(cells)
    assert plan(course.open(), "baskets") == []
    verdict = verify(course.open(), "baskets", pool, b"a secret")
    assert verdict.problems == ()
    assert verdict.notes == ("The visible tests fail 1 of 1 wrong answers (100%).",)


@pytest.mark.parametrize(("method", "said"), [("median", "Success"), ("mean", "where the sol")])
def test_stock_nbgrader_validates_the_handout(course, tmp_path_factory, method, said):
    home = tmp_path_factory.mktemp("student")
    (home / "orders.csv").write_bytes((course.release / "orders.csv").read_bytes())
    answer = (
        "import sys; sys.modules['autograder'] = None\n"  # so that importing ours would fail
        f"def typical_basket(orders): return orders.basket_eur.{method}()"
    )
    notebook = course.notebook(typical_basket=answer, when_the_mean="For revenue.")
    (home / "baskets.ipynb").write_bytes(notebook)
    command = [sys.executable, "-m", "nbgrader", "validate", "baskets.ipynb"]
    assert said in subprocess.run(command, cwd=home, capture_output=True, text=True).stdout


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("same_as_solution(", "for _ in 'ab': same_as_solution(", "outside any loop"),
        ("same_as_solution(typical_basket(orders)", "same_as_solution(list(range(999))", "small"),
        ("same_as_solution(typical_basket(orders)", "same_as_solution(1 / 0", "ZeroDivision"),
        ("# %%\nimport", "# %% picture=true\nimport", "does not run a picture"),
        ("- [1] Names", "- [1] One.\n# - [0.5] Names", "add up to 1.5"),
    ],
)
def test_mistakes_in_the_lesson_are_named(course, old, new, words):
    course.edit("lesson.py", old, new)
    with pytest.raises(UserError, match=rf"lesson.py, line \d+: .*{words}"):
        build(course.open(), "baskets")


def test_a_new_assignment_comes_with_results_that_still_apply(course):
    assert (course.folder / "results.json").read_text() == (TEMPLATE / "results.json").read_text()
