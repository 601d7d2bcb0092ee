"""Checks that are just their cases, and the ready-made views and properties."""

import pytest

from autograder.checks import matches_reference
from tests.support.checked_course import Checked, cell_of

SOLUTIONS = {
    "evens": "def evens(values):\n    return [v for v in values if v % 2 == 0]",
    "groups": "def groups(values, k):\n    return [v % k for v in values]",
    "line": """
        from sklearn.linear_model import LinearRegression
        def line(X, y):
            return LinearRegression().fit(X, y)
    """,
    "pick": "import random\ndef pick(n, seed): return random.Random(seed).sample(range(99), n)",
}
CHECKS = """
    @matches_reference("evens", points=1, view=unordered, advice="Keep 0 too.")
    def kept(rng):
        "The even ones are kept."
        yield (2 * rng.integers(1, 99, 5)).tolist()
        yield [0, 1, 2]

    @check("evens", points=1)
    def odd_ones(student):
        "Odd ones do not matter."
        assert_unchanged(student, ([2],), ([2, 7],), "An odd one counts.", advice="Test it.")

    @matches_reference("groups", points=1, view=as_partition)
    def grouped():
        "The groups are right."
        yield [1, 2, 3, 4, 5], 3

    @matches_reference("line", points=1, view=predictions_on(lambda d: d.rng().normal(size=(3, 1))))
    def fitted(draw):
        "The line is right."
        yield draw.rng().normal(size=(9, 1)), draw.rng("y").normal(size=9)

    @check("pick", points=1)
    def seeded(student):
        "The seed decides."
        assert_seeded(student, lambda seed: (5, seed), 1)
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory, sandbox):
    return Checked(tmp_path_factory.mktemp("lab"), sandbox, SOLUTIONS, CHECKS)


def test_other_right_forms_get_full_marks(lab):
    result = lab.grade(
        evens="def evens(values): return (v for v in values[::-1] if not v % 2)",
        groups="def groups(values, k): return ['abc'[v % k] for v in values]",
        line=SOLUTIONS["line"].replace("LinearRegression()", "LinearRegression(copy_X=False)"),
    )
    assert result.score == 5


def test_every_case_counts_and_each_view_still_tells(lab):
    result = lab.grade(
        evens="def evens(values): return [v for v in values if v]",
        groups="def groups(values, k): return [v // k for v in values]",
        line=SOLUTIONS["line"].replace("Regression()", "Regression(fit_intercept=False)"),
        pick="import random\ndef pick(n, seed): return random.sample(range(99), n)",
    )
    assert result.score == 0
    kept, odd = cell_of(result, "evens").findings
    assert kept.advice == "Keep 0 too." and kept.detail.startswith("We called evens([0, 1, 2]).")
    assert odd.message == "An odd one counts."
    assert "same seed" in cell_of(result, "pick").findings[0].message


def test_a_fixed_seed_is_named(lab):
    result = lab.grade(pick=SOLUTIONS["pick"].replace("Random(seed)", "Random(42)"))
    assert "different seeds" in cell_of(result, "pick").findings[0].message


def test_cases_cannot_ask_for_the_student():
    with pytest.raises(TypeError, match="but not student"):
        matches_reference("f", points=1)(lambda student: [])
