"""Every Python example in the README and in docs/ is run, as the kind of code that it is.

Settings are applied. Checks and lesson cells become an assignment, which is verified. An answer to
a bundled lab is graded. Anything else runs as a cell of a student's notebook.
"""

import ast
import getpass
import json
import re
import shutil
from pathlib import Path

import pytest
from traitlets.config import Config, Configurable

import autograder.course.late
import autograder.portal.app  # noqa: F401  # these two bring in every class of settings
from autograder.authoring.handout import code_of
from autograder.authoring.scaffold import BUNDLED, init_course
from autograder.authoring.verify import verify
from autograder.course import Course
from autograder.notebooks import answer_with
from tests.support.docs import look_alike, python_examples

EXAMPLES = python_examples()
# What a page may leave out of an example of checks.
CHECKS = """\
import numpy as np
import pandas as pd
from hypothesis import given, strategies as st
from sklearn.model_selection import StratifiedKFold

from autograder.checks import *
from autograder.leaks import *

from ..mercafresh import churn

features, labels = churn(1)[["tenure_months", "satisfaction"]], churn(1)["churn"]
"""
SET_UP = """\
# %%
import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import make_classification
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

orders = np.arange(30.0)

def pipeline():
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    prepare = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    return make_pipeline(prepare, LogisticRegression(class_weight="balanced", max_iter=1000))
"""
SCORES = "(X, y, cv): return cross_val_score(pipeline(), X, y, cv=cv, scoring='f1')"
# Solutions to the exercises that examples name, where their page has none.
SOLUTIONS = {
    "adjust_p": "(p, method): return np.minimum(p * len(p), 1)",
    "better_model": "(a, b): return 'tie' if a == b else 'a'",
    "churn_model": "(X, y): return pipeline().fit(X, y)",
    "churn_rate": "(customers): return customers['churn'].mean()",
    "evaluate_churn": SCORES,
    "leak_free_scores": SCORES,
    "project": "(): cross_val_score(LogisticRegression(), *make_classification())\nproject()",
    "spread": "(baskets): return np.std(baskets)",
}
ANY_CHECK = '\n@check("{0}", points=1)\ndef has_{0}(student):\n    """It is answered."""\n'


def exercises(code):
    named = re.findall(r'(?:@\w+\(\s*|answer=|test=)"(\w+)"', code)
    return list(dict.fromkeys(named))


def is_lesson(code):
    return code.startswith("# %%")


def is_checks(code):
    return bool(re.search(r"^(@\w+\(|from autograder\.|def (public_files|personal_))", code, re.M))


def lab_of(code):
    """The bundled lab and the exercise that this code answers, if any."""
    for name in re.findall(r"^def (\w+)", code, re.M):
        for lesson in sorted(BUNDLED.glob("reference/*/lesson.py")):
            if f'answer="{name}"' in lesson.read_text():
                return lesson.parent.name, name
    return None


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda each: f"{each.page}:{each.line}")
def test_example(example, tmp_path, pool, monkeypatch, capsys):
    code = example.code
    monkeypatch.chdir(tmp_path)
    shutil.copy(BUNDLED / "nbgrader_config.py", tmp_path)
    if re.search(r"^c\.[A-Z]", code, re.M):
        apply_settings(code, monkeypatch)
    elif is_lesson(code) or is_checks(code):
        verify_assignment(example, tmp_path, pool)
    elif lab := lab_of(code):
        grade_answer(code, *lab, tmp_path / "course", pool)
    else:
        monkeypatch.setattr(getpass, "getpass", lambda _: "")
        (tmp_path / "ASSIGNMENT.ipynb").write_text(json.dumps({"cells": []}))
        exec(f"{code_of('check_my_work')}\n{code}", {"display": print})
        assert "check_my_work" not in code or "no sign-in link" in capsys.readouterr().out


def test_the_examples_are_found():
    assert {"docs/authoring.md", "docs/checks.md", "docs/leaks.md"} <= {e.page for e in EXAMPLES}
    for example in EXAMPLES:
        ast.parse(example.code, example.page)


def apply_settings(code, monkeypatch):
    config = Config()
    with monkeypatch.context() as patch:
        patch.setattr(Path, "read_text", lambda *_: "a token")  # of a server's own files
        exec(code, {"c": config, "get_config": lambda: config})
    if "JupyterHub" in config:  # the hub's own file
        return
    classes = [Configurable]
    for each in classes:  # grows as we go
        classes += each.__subclasses__()
    known = {(each.__name__, name) for each in classes for name in each.class_trait_names()}
    assert {(section, name) for section in config for name in config[section]} <= known


def verify_assignment(example, root, pool):
    """With what else its page shows of the same exercises, and with stand-ins for the rest."""
    code, names = example.code, exercises(example.code)
    page = [each.code for each in EXAMPLES if each.page == example.page]

    def belongs(other):
        both = (code, other)
        personal = any("personal_handout" in each for each in both) and any("{{" in e for e in both)
        return personal or set(names) & set(exercises(other))

    def shown(is_kind):
        return code if is_kind(code) else next((e for e in page if is_kind(e) and belongs(e)), "")

    lesson, checks = shown(is_lesson), shown(is_checks)
    if "DATA." in checks and "DATA =" not in checks:
        checks = next(each for each in page if "DATA =" in each).partition("@")[0] + checks
    for name in exercises(lesson + checks) or ["spread"]:
        if f'answer="{name}"' not in lesson:
            assert name in SOLUTIONS, f"Add a solution of {name} to SOLUTIONS in this file."
            lesson = f'# %% answer="{name}"\ndef {name}{SOLUTIONS[name]}\n\n{lesson}'
        if f'test="{name}"' not in lesson:
            lesson += f'\n# %% test="{name}"\npass\n'
        scored = re.search(rf'@(check|matches_reference)\(\s*"{name}"', checks)
        if not scored and f'test="{name}" points' not in lesson:
            checks += ANY_CHECK.format(name)
    folder = root / "reference/example"
    folder.mkdir(parents=True)
    shutil.copy(BUNDLED / "reference/mercafresh.py", folder.parent)
    (folder / "lesson.py").write_text(f"{SET_UP}\n{lesson}")
    (folder / "checks.py").write_text(f"{CHECKS}\n{checks}")
    for file in re.findall(r'Dataset\([^"]*"([^"]+)"', checks):
        look_alike(2400).to_csv(folder / file, index=False)
    verdict = verify(Course.open(root), "example", pool, b"secret")
    assert (verdict.problems, verdict.checks > 0) == ((), True)


def grade_answer(code, lab, exercise, root, pool):
    """It may be wrong on purpose, but it has to run."""
    assignment = init_course(root, [lab]).assignment(lab)
    result = pool.submit(assignment, answer_with(assignment, "ana", {exercise: code})).result()
    [cell] = (c for _, c in result.graded_cells() if c.cell.grade_id == f"test_{exercise}")
    assert cell.score is not None
    assert not {each.kind for each in cell.findings} & {"crash", "undefined", "unanswered"}
