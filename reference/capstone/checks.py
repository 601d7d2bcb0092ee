"""Checks for the capstone: an audit of the whole notebook, and a score on later orders."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from autograder.audit import assert_clean
from autograder.checks import (
    Case,
    Credit,
    Draw,
    Function,
    Work,
    Wrong,
    assert_unchanged,
    check,
    expect,
    matches_reference,
)
from autograder.leaks import returned_model, sliding_credit

from ..challenges import predictions
from ..mercafresh import PUBLIC_SEED
from .orders import AFTER_OUTCOME, orders
from .study import best, fold_scores, scores_by_chance

PAST, LATER = 3600, 12000  # orders: 90 days and 300
# The share of the reference's lead that a model may lack. Untuned boosting lacks about 0.12 of it,
# and a model of the three warning signs alone 0.55.
MARGIN = 0.25
# Guessing has an average precision near 0.04, and a ROC AUC near 0.5.
LEAST_GAIN, MOST_BY_CHANCE = 0.04, 0.3


def public_files() -> dict[str, pd.DataFrame]:
    return {"orders.csv": pd.concat(orders(PUBLIC_SEED, PAST), axis=1)}


def queue(draw: Draw, label: object) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rng = draw.rng(label)
    fraud = rng.permutation(np.arange(80) < rng.integers(12, 20)).astype(int)
    return fraud, rng.beta(1 + 2 * fraud, 4), rng.lognormal(4, 0.7, 80).round(2)


@matches_reference(
    "queue_report",
    points=1.5,
    at_least=2,
    what="the report",
    advice="Check the orders with the highest scores. Precision divides by the checked "
    "orders, and the other two shares by all of the fraud.",
)
def top_of_the_queue(draw: Draw) -> Iterator[Case]:
    """The three shares are right on unseen orders."""
    for n, capacity in enumerate((10, 25, 30, 8)):
        yield *queue(draw, n), capacity


@check("queue_report", points=0.5, needs=top_of_the_queue, examples=4)
@given(capacity=st.sampled_from([1, 15, 79, 80]), shift=st.integers(-5, 5))
def only_the_order_counts(student: Function, draw: Draw, capacity: int, shift: int) -> None:
    """Scores on another scale, but in the same order, give the same report."""
    fraud, scores, amounts = queue(draw, "property")
    assert_unchanged(
        student,
        (fraud, scores, amounts, capacity),
        (fraud, 3 * scores + shift, amounts, capacity),
        "The report changes when the scores are rescaled, though their order is the same.",
        advice="Take the `capacity` highest scores, whatever their size. Do not use a threshold.",
    )


@check("study", points=4)
def honest_study(student: Function, notebook: Work) -> None:
    """Your study evaluates a model that learns from the orders, and no held-out data reaches it."""
    assert_clean(notebook, ordered=True, after_outcome=[AFTER_OUTCOME])
    study, by_chance = fold_scores(student), scores_by_chance(student, notebook)
    if by_chance and abs(best(study) - best(by_chance)) < LEAST_GAIN:
        raise Wrong(
            "Your best score in `study` is about the same when we shuffle the `fraud` labels, so "
            "it does not show that any model has learned to find fraud.",
            kind="nothing-learned",
            advice="Fit a model on the columns known at the checkout, and let your code put its "
            "average precision in `study`. A dummy model, an accuracy or a number that you type "
            "in stays the same whatever the labels are.",
        )


@check("study", points=2, needs=honest_study)
def compares_candidates(student: Function, notebook: Work) -> None:
    """Two or more candidates are compared by average precision, on the same folds."""
    study = [scores for scores in fold_scores(student) if len(scores) > 1]
    if not any(len(a) == len(b) and (a != b).any() for a, b in combinations(study, 2)):
        raise Wrong(
            "`study` does not hold two different candidates with a score for each of the same "
            "folds.",
            kind="nothing-compared",
            advice="Make one splitter with two or more folds, score every candidate with it, and "
            "keep all the fold scores, not only their mean.",
        )
    by_chance = scores_by_chance(student, notebook)
    if by_chance and not 0 <= min(each.mean() for each in by_chance) <= MOST_BY_CHANCE:
        raise Wrong(
            "The scores in `study` are not average precisions.",
            kind="wrong-metric",
            advice='Pass `scoring="average_precision"`. With so little fraud, other metrics can '
            "look good while the top of the queue is full of honest orders.",
        )


def past_and_later(draw: Draw) -> tuple[tuple[pd.DataFrame, pd.Series], pd.DataFrame, pd.Series]:
    """The later orders are as the checkout sees them: no bank has yet taken anything back."""
    X, y = orders(draw.seed(), PAST + LATER)
    # Copies, as a pickled slice could otherwise carry the rows beyond it.
    return (X[:PAST].copy(), y[:PAST].copy()), X[PAST:].assign(**{AFTER_OUTCOME: 0}), y[PAST:]


@check("fraud_model", points=8)
def ranks_later_orders(student: Function, reference: Function, draw: Draw) -> Credit:
    """From what is known at the checkout, the model puts later fraud at the top of the queue."""
    train, X, y = past_and_later(draw)
    [whole] = predictions(student, train, X, method="predict_proba")
    chances = expect(whole, "the table of chances").array((len(X), 2))
    # Their middle is inside a burst, where a look at the next orders would tell most.
    burst = 500 + int(X["orders_last_hour"].iloc[500:-500].argmax())
    later = X.iloc[burst - 500 : burst + 500].assign(**{AFTER_OUTCOME: np.arange(1000) % 2})
    model = returned_model(student, draw, *train, after_outcome=[AFTER_OUTCOME], later=later.copy())
    model.assert_no_leak()
    [ours] = predictions(reference, train, X, method="predict_proba")
    return sliding_credit(
        y,
        student=chances,
        reference=ours,
        baseline=X["amount_eur"],
        metric="average_precision",
        margin=MARGIN,
        advice="Use every column that is known at the checkout. Take logarithms of the skewed "
        "ones, and add the hour of the day. With so little fraud, a simple model is hard to beat.",
    )
