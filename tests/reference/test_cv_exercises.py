"""`cv_exercises` against model-labelled answers that its own `answers.toml` does not list."""

import tomllib
from itertools import zip_longest
from pathlib import Path

import numpy as np
import pytest
from msgspec import structs

from autograder.authoring.scaffold import init_course
from autograder.checks import Draw
from autograder.notebooks import answer_with
from reference.cv_exercises.checks import score_pairs
from tests.support.leaks import SECRET

EXAMPLES = Path(__file__).parents[1] / "leaks/answers/examples"
FILES = [
    EXAMPLES / "leak_free_scores.toml",
    EXAMPLES / "compare_depths.toml",
    Path(__file__).with_name("better_model.toml"),
]
COLUMNS = [[(f.stem, each) for each in tomllib.loads(f.read_text())["answer"]] for f in FILES]
NOTEBOOKS = [dict(filter(None, row)) for row in zip_longest(*COLUMNS)]


@pytest.fixture(scope="module")
def assignment(tmp_path_factory):
    course = init_course(tmp_path_factory.mktemp("course"), ["cv_exercises"])
    return structs.replace(course.assignment("cv_exercises"), secret=SECRET.encode())


@pytest.mark.parametrize("answers", NOTEBOOKS, ids=lambda each: each["leak_free_scores"]["name"])
def test_answers_are_judged_as_labelled(assignment, pool, answers):
    cells = {name: answer["code"] for name, answer in answers.items()}
    result = pool.submit(assignment, answer_with(assignment, "ana", cells)).result()
    graded = {cell.cell.grade_id: cell for _, cell in result.graded_cells()}
    assert graded["test_paired_differences"].score == 0  # left blank
    for name, answer in answers.items():
        cell, label = graded[f"test_{name}"], answer["label"]
        leaks = {finding.kind for finding in cell.findings if finding.is_leak}
        assert (cell.score == cell.cell.points) == (label == "correct"), (answer, cell.findings)
        if label.endswith("-leak"):
            assert leaks & {label, *answer.get("also", ())}, (answer, cell.findings)
        else:
            assert not leaks, (answer, cell.findings)
        if label == "correct":
            assert "error" not in [output["output_type"] for output in cell.outputs], answer


def verdict(a, b, reach=lambda a, b: a.std() + b.std(), centre=np.mean, wins=np.greater):
    gap = centre(a) - centre(b)
    return ("a" if gap > 0 else "b") if wins(abs(gap), reach(a, b)) else "tie"


@pytest.mark.parametrize(
    "mistake",
    [
        {"centre": np.median},
        {"wins": np.greater_equal},
        {"reach": lambda a, b: 2 * a.std()},
        {"reach": lambda a, b: 2 * b.std()},
        {"reach": lambda a, b: a.var() + b.var()},
        {"reach": lambda a, b: np.hypot(a.std(), b.std())},
        {"reach": lambda a, b: 2 * max(a.std(), b.std())},
        {"reach": lambda a, b: a.std(ddof=1) + b.std(ddof=1)},
        {"reach": lambda a, b: a.std(ddof=1) + b.std()},
        {"reach": lambda a, b: (a.std() + b.std()) / len(a) ** 0.5},
        {"reach": lambda a, b: (np.ptp(a) + np.ptp(b)) / 2},
        {"reach": lambda a, b: (a - b).std()},
        {"reach": lambda a, b: 0.08},
    ],
)
def test_every_draw_tells_a_misread_overlap_rule_from_the_right_one(mistake):
    for secret in range(50):
        pairs = list(score_pairs(Draw(bytes([secret]), hidden=True)))
        assert any(verdict(a, b) != verdict(a, b, **mistake) for a, b in pairs)


def test_rounding_decides_no_case():
    for secret in range(200):
        for a, b in score_pairs(Draw(bytes([secret]), hidden=True)):
            margin = abs(abs(a.mean() - b.mean()) - a.std() - b.std())
            assert margin > 0.002 or (margin == 0 and {*a, *b} <= {0.25, 0.5, 0.75})
            assert 0 <= min(*a, *b) <= max(*a, *b) <= 1
