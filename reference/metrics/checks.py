"""Checks for the lab on metrics."""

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
    check,
    expect,
    matches_reference,
)
from autograder.leaks import tune_then_test

from ..mercafresh import NUMERIC, PUBLIC_SEED, churn, complete_xy, demand

Labels = NDArray[np.int64]
Scores = NDArray[np.float64]

THRESHOLDS = np.arange(1, 20) / 20
# How many true negatives, false positives, false negatives and true positives there are.
COUNTS = st.lists(st.integers(0, 6), min_size=4, max_size=4).filter(any)
# Whole numbers, so that ties are common and exact.
CLASS_SCORES = st.lists(st.integers(-5, 5), min_size=1, max_size=8)


def public_files() -> dict[str, pd.DataFrame]:
    return {"churn_complete.csv": churn(PUBLIC_SEED, missing=False)[[*NUMERIC, "churn"]]}


def scored(draw: Draw, n: int) -> tuple[Labels, Scores]:
    """Labels, and probabilities in twentieths: some tie, and some fall exactly on a threshold."""
    rng = draw.rng("scored", n)
    labels = (rng.random(rng.integers(200, 300)) < 0.25).astype(int)
    return labels, np.round(20 * rng.beta(2 + 2 * labels, 5 - 2 * labels)) / 20


def with_counts(counts: list[int]) -> tuple[Labels, Labels]:
    return np.repeat([0, 0, 1, 1], counts), np.repeat([0, 1, 0, 1], counts)


def predictions(draw: Draw) -> Iterator[Case]:
    labels, scores = scored(draw, 0)
    yield labels, (scores >= 0.35).astype(int)
    yield labels, 0 * labels
    yield 0 * labels, 0 * labels


@matches_reference(
    "confusion_counts",
    points=1,
    what="the matrix",
    advice="Rows are the truth and columns the prediction, with 0 before 1. The matrix is 2 "
    "× 2 even if a class is absent.",
)
def four_counts(draw: Draw) -> Iterator[Case]:
    """The counts are right and in their places, even if a class is absent."""
    yield from predictions(draw)


@check("confusion_counts", points=1, needs=four_counts, examples=4)
@given(counts=COUNTS)
def counts_come_back(student: Function, counts: list[int]) -> None:
    """Rows made from any four counts give those counts back."""
    expect(student(*with_counts(counts)), "the matrix").close_to([counts[:2], counts[2:]])


@matches_reference(
    "precision_recall_f1",
    points=2,
    what="(precision, recall, f1)",
    advice="Each of the three has its own denominator, which can be 0: nobody flagged, "
    "nobody leaving, or no true positives.",
)
def three_ratios(draw: Draw) -> Iterator[Case]:
    """The three values are right, also when there is nothing to divide by."""
    yield from [with_counts([3, 2, 1, 0]), *predictions(draw)]


@check("precision_recall_f1", points=1, needs=three_ratios, examples=3)
@given(counts=COUNTS)
def mirror_image(student: Function, counts: list[int]) -> None:
    """Swapping misses with false alarms swaps precision with recall; true negatives do nothing."""
    tn, fp, fn, tp = counts
    precision, recall, f1 = expect(student(*with_counts(counts))).array((3,))
    mirrored = student(*with_counts([tn + 20, fn, fp, tp]))
    expect(mirrored, "the result after the swap").close_to([recall, precision, f1])


@matches_reference(
    "roc_points",
    points=2,
    at_least=1,
    what="(fpr, tpr)",
    advice="Keep the thresholds in the order given. Divide false positives by all who "
    "stay, and true positives by all who leave.",
)
def rates_by_threshold(draw: Draw) -> Iterator[Case]:
    """Both rates are right at each threshold, in the order given."""
    for n in range(4):
        yield *scored(draw, n), draw.rng(n).permutation(21)[:15] / 20


@matches_reference(
    "auc_by_pairs",
    points=2,
    at_least=2,
    what="the AUC",
    advice="Count each tied pair as half. If you work with ranks, equal scores must share "
    "their mean rank, which `argsort` does not give.",
)
def share_of_pairs(draw: Draw) -> Iterator[Case]:
    """The AUC is right on unseen scores, ties included."""
    for n in range(4):
        yield scored(draw, n)


@check("auc_by_pairs", points=1, needs=share_of_pairs, examples=3)
@given(negatives=CLASS_SCORES, positives=CLASS_SCORES)
def only_order_counts(student: Function, negatives: list[int], positives: list[int]) -> None:
    """Reversing the order of the scores turns the AUC into 1 − AUC, whatever their scale."""
    labels = np.repeat([0, 1], [len(negatives), len(positives)])
    scores = np.array(negatives + positives, dtype=float)
    auc = expect(student(labels, scores), "the AUC").number()
    expect(student(labels, 7 - scores**3), "the AUC of the reversed scores").close_to(1 - auc)


@matches_reference(
    "regression_errors",
    points=2,
    advice="R² compares the sum of the squared errors with that of the true values about "
    "their own mean. Do not centre the errors.",
)
def three_errors(draw: Draw) -> Iterator[Case]:
    """MAE, RMSE and R² are right for a fair forecast and for a bad one."""
    # Last week's sales as the forecast, and then a forecast so biased that R² is negative.
    units = demand(draw.seed(), days=70)["units"].to_numpy(float)
    yield units[7:], units[:-7]
    yield units[7:], 1.6 * units[:-7]


@check("regression_errors", points=1, needs=three_errors, examples=4)
@given(values=st.lists(st.integers(-50, 50), min_size=2, max_size=9, unique=True))
def mean_scores_zero(student: Function, values: list[int]) -> None:
    """Always predicting the mean gives an R² of 0, and an RMSE equal to the spread."""
    truth = np.array(values, dtype=float)
    found = expect(student(truth, np.full(len(truth), truth.mean())))
    errors = found.mapping(["mae", "rmse", "r2"])
    expect([errors["r2"], errors["rmse"]], "[r2, rmse]").close_to([0, truth.std()])


@matches_reference(
    "cheapest_threshold",
    points=2,
    at_least=3,
    what="(threshold, total_cost)",
    advice="Flag scores at or above the threshold, price each kind of mistake by its own "
    "cost, and break a tie as the task says.",
)
def lowest_cost(draw: Draw) -> Iterator[Case]:
    """The threshold is the cheapest one, whichever mistake is dearer."""
    # Every threshold from 0.3 to 0.6 makes the same single mistake.
    yield np.array([0, 0, 1, 0, 1]), np.array([0.1, 0.2, 0.6, 0.7, 0.9]), np.arange(10) / 10, 3, 8
    for n in range(8):
        costs = draw.rng("costs", n).integers([5, 30], [15, 70]).tolist()
        yield *scored(draw, n), THRESHOLDS, *costs[:: -1 if n % 2 else 1]


@check("threshold_and_test", points=2)
def chosen_without_test_set(student: Function, draw: Draw) -> None:
    """The test set influences neither the model nor the threshold, and no fold leaks."""
    tune_then_test(student, draw, *complete_xy(draw.seed())).assert_no_leak(validation=True)


@matches_reference(
    "threshold_and_test",
    points=2,
    needs=chosen_without_test_set,
    at_least=2,
    what="(threshold, test_cost)",
    advice="Choose the threshold from the pooled out-of-fold probabilities of the whole "
    "pipeline, then refit it on the whole training set.",
)
def threshold_and_cost(draw: Draw) -> Iterator[Case]:
    """The threshold and its test cost are right on unseen customers."""
    for n in range(40):
        X, y = complete_xy(draw.seed("train", n), 150)
        if n > 1 and n % 2:
            # A wild row, so that it matters which rows the scaler learns from.
            X.iloc[0] = 1000 * X.max()
        yield X, y, *complete_xy(draw.seed("test", n), 400)
