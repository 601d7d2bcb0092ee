"""Checks for the lab on comparing models."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from numpy.typing import NDArray

from autograder.checks import (
    Case,
    Draw,
    Function,
    Wrong,
    check,
    expect,
    matches_reference,
)

from ..mercafresh import NUMERIC, PUBLIC_SEED, churn


def public_files() -> dict[str, pd.DataFrame]:
    return {"churn_complete.csv": churn(PUBLIC_SEED, missing=False)[[*NUMERIC, "churn"]]}


@matches_reference(
    "mcnemar_table",
    points=2,
    at_least=2,
    what="the table",
    advice="Compare each model's labels with `y_true`. The table is 2 × 2 even if a model "
    "is never wrong.",
)
def right_and_wrong(rng: np.random.Generator) -> Iterator[Case]:
    """The four counts are right, with more than two classes too."""
    for classes in (3, 4, 2):
        truth = rng.integers(classes, size=200)
        guess = rng.integers(classes, size=(2, 200))
        one, two = np.where(rng.random((2, 200)) < [[0.7], [0.35]], truth, guess)
        yield truth, one, two
        yield truth, truth.copy(), two  # half of the table is empty


@matches_reference(
    "mcnemar_p",
    points=3,
    what="the p-value",
    advice="The p-value must not depend on which model leads: take the absolute value of b "
    "− c before you subtract 1.",
)
def three_methods(draw: Draw) -> Iterator[Case]:
    """Each method's p-value is right, whichever model leads and when neither does."""
    rng = draw.rng()
    for method in ("plain", "corrected", "exact"):
        few, lead = rng.integers(3, 12, 2)
        # Model 1 ahead, model 2 ahead, a draw, and no disagreement at all.
        for b, c in ((few + lead, few), (few, few + lead + 1), (few, few), (0, 0)):
            if (method, b, c) != ("plain", few, few):
                yield np.array([[rng.integers(100, 200), b], [c, rng.integers(25, 40)]]), method


def marks(draw: Draw, n: int, models: int) -> NDArray[np.int64]:
    """Right (1) or wrong (0) for models of unequal skill, which find the same rows hard."""
    rng = draw.rng("marks", n)
    ease = rng.normal(size=(rng.integers(100, 140), 1))
    skill = rng.permutation(np.linspace(0.7, 1.6, models))
    return np.asarray(ease + skill + rng.normal(size=(len(ease), models)) > 0, dtype=np.int64)


@matches_reference(
    "cochran_q",
    points=2,
    at_least=2,
    what="(Q, p)",
    advice="Take k from the number of columns, for the degrees of freedom too.",
)
def q_and_p(draw: Draw) -> Iterator[Case]:
    """Q and its p-value are right for three or more models."""
    for n in range(8):
        yield (marks(draw, n, 3 + n % 3),)


@check("cochran_q", points=1, needs=q_and_p, examples=3)
@given(b=st.integers(1, 20), c=st.integers(0, 20), agreed=st.integers(1, 30))
def two_models_give_mcnemar(student: Function, b: int, c: int, agreed: int) -> None:
    """For two models Q is McNemar's statistic, however many rows they agree on."""
    correct = np.repeat([[1, 0], [0, 1], [1, 1], [0, 0]], [b, c, agreed, 2], axis=0)
    q, _ = expect(student(correct), "(Q, p)").items(2)
    expect(q, "Q").close_to((b - c) ** 2 / (b + c))


@matches_reference(
    "adjust_p",
    points=2,
    at_least=3,
    what="the list of adjusted p-values",
    advice="Adjust the sorted values, then put them back: if `order` sorts them, "
    "`np.argsort(order)` undoes it.",
)
def three_adjustments(rng: np.random.Generator) -> Iterator[Case]:
    """Each method's values are right, and in the order given."""
    # Close neighbours need the running maximum or minimum, and large values need the cap.
    for method in ("holm", "bh", "bonferroni") * 2:
        rising = np.array([0.002, 0.02, 0.021, 0.022, 0.09, 0.6, 0.7]) * rng.uniform(0.9, 1.3)
        yield rng.permutation(rising), method


@check("adjust_p", points=1, needs=three_adjustments, examples=3)
@given(thousandths=st.lists(st.integers(1, 1000), min_size=2, max_size=8))
def strictness_in_order(student: Function, thousandths: list[int]) -> None:
    """For any p-values, raw ≤ Benjamini-Hochberg ≤ Holm ≤ 1."""
    raw = np.array(thousandths) / 1000
    bh, holm = (expect(student(raw, how)).array(raw.shape) for how in ("bh", "holm"))
    steps = np.diff([raw, bh, holm, np.ones_like(raw)], axis=0)
    if not (steps > -1e-9).all():
        raise Wrong(
            "For some p-values, the adjusted values are not in that order.",
            advice="Try equal p-values and large ones. Cap each adjusted value at 1.",
        )


@matches_reference(
    "pairwise_p",
    points=2,
    at_least=3,
    what="the dict of p-values",
    advice="Test each pair once, with the test that the task names, and adjust for the "
    "number of pairs and not of models.",
)
def every_pair(draw: Draw) -> Iterator[Case]:
    """Each pair's p-value is adjusted for the number of pairs."""
    for n in range(8):
        correct = marks(draw, n, 4)
        # A twin never disagrees with its model.
        yield (np.c_[correct, correct[:, 0]] if n == 1 else correct,)


@matches_reference(
    "stuart_maxwell",
    points=2,
    at_least=2,
    what="(statistic, p)",
    advice="Leave one label out of both the differences and their covariance, and use one "
    "degree of freedom fewer than there are labels.",
)
def label_frequencies(draw: Draw) -> Iterator[Case]:
    """The statistic and its p-value are right for three and for four labels."""
    for n in range(6):
        k = 3 + n % 2
        table = draw.rng(n).integers(2, 15, (k, k)) + 40 * np.eye(k, dtype=int)
        table[-1, 0] = 0
        yield (table,)


def gaps(draw: Draw, n: int, shape: tuple[int, ...]) -> NDArray[np.float64]:
    """Differences in score whose first value and mean are negative for an odd `n`."""
    values = draw.rng("gaps", n).normal(0, 0.02, shape)
    values.flat[0] = values.max()
    shifted: NDArray[np.float64] = values - values.mean() + draw.rng(n).uniform(0.008, 0.02)
    return -shifted if n % 2 else shifted


@matches_reference(
    "five_by_two",
    points=2,
    at_least=2,
    advice="t uses only the very first difference, and F uses all ten. Each repeat's "
    "variance is a sum of squares about its own mean, not divided by 2.",
)
def t_and_f(draw: Draw) -> Iterator[Case]:
    """Both statistics and both p-values are right, whichever method leads."""
    for n in range(4):
        yield (gaps(draw, n, (5, 2)),)


@matches_reference(
    "corrected_t",
    points=2,
    at_least=2,
    what="(t, p)",
    advice="Use `ddof=1`, one degree of freedom fewer than there are differences, and "
    "twice the tail above the absolute value of t.",
)
def widened_variance(draw: Draw) -> Iterator[Case]:
    """The statistic and its two-sided p-value are right, whichever method leads."""
    for n in range(4):
        yield gaps(draw, n, (15 + 5 * n,)), 800 + 100 * (n % 2), 200 // (1 + n)
