"""Checks for the introductory lab."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from autograder.checks import (
    Case,
    Draw,
    Function,
    Wrong,
    check,
    expect,
    matches_reference,
)
from autograder.leaks import Mistake, assert_apart, assert_unmoved, tune_then_test

from ..leak_names import naming_leaks
from ..mercafresh import PUBLIC_SEED, churn, complete_xy


def customers(seed: int, rows: int = 1000) -> pd.DataFrame:
    table = churn(seed, rows, missing=False)
    table.insert(0, "customer_id", np.arange(10001, 10001 + rows))
    return table


def public_files() -> dict[str, pd.DataFrame]:
    return {"customers.csv": customers(PUBLIC_SEED)}


@matches_reference(
    "kind_of_task",
    points=2,
    what="the kind of task",
    advice="Try text with many values, numbers with four, and two numbers other than 0 and 1.",
)
def names_the_task(draw: Draw) -> Iterator[Case]:
    """The kind of task follows from the target's values."""
    # Columns under meaningless names, so that only their values can decide.
    table = customers(draw.seed(), rows=80)[["churn", "postcode", "satisfaction"]]
    table = table.assign(tickets=np.arange(80) % 4, floor=1.0 + np.arange(80) % 2)
    names = [f"column_{n}" for n in draw.rng().permutation(5)]
    for target in (*names, None):
        yield table.set_axis(names, axis=1), target


def target_left_out(student: Function, draw: Draw) -> Iterator[Callable[[], None]]:
    table = customers(draw.seed(), rows=30)
    for target in ("churn", "avg_basket_eur"):
        yield partial(
            assert_unmoved,
            student,
            (table, target),
            (table.assign(**{target: 1 - table[target]}), target),
            lambda *both: (
                not pd.DataFrame.equals(*(expect(expect(r).items(2)[0]).frame() for r in both))
            ),
            Mistake(
                "target-leak",
                "Your code leaves the target among the features in `X`.",
                "Drop the column that `target` names, whichever it is.",
            ),
            change="We changed the target column, and nothing else.",
            moved="`X` changed with it.",
        )


@naming_leaks(target_left_out)
@matches_reference(
    "frame",
    points=2,
    what="the pair `(X, y)`",
    advice="Try another target, such as `plan`. Then `churn` is a feature like any other.",
)
def features_and_target(draw: Draw) -> Iterator[Case]:
    """`X` has the numeric features and nothing else, whichever column is the target."""
    targets = ("churn", "avg_basket_eur", "plan")
    for target in targets:
        yield customers(draw.seed(target), rows=30), target


@check("hold_out", points=2, examples=4)
@given(rows=st.integers(150, 250), percent=st.sampled_from([30, 20, 40]))
def fair_split(student: Function, draw: Draw, rows: int, percent: int) -> None:
    """Every row goes, with its label, to one side, and the test rows are a random share."""
    X, y = complete_xy(draw.seed(), rows)
    # Each row's basket is made unique, so that a split may renumber the index.
    X = X.assign(avg_basket_eur=20 + np.arange(rows) / 4)
    parts = expect(student(X, y, percent / 100)).items(4)
    if not all(isinstance(part, pd.DataFrame) for part in parts[:2]):
        raise Wrong(
            "The first two parts should be the DataFrames `X_train` and `X_test`.",
            advice="Return both parts of `X` first, and then both parts of `y`.",
            kind="wrong-order",
        )
    baskets = [expect(part).frame(columns=X.columns)["avg_basket_eur"] for part in parts[:2]]
    train, test = (pd.Index(X["avg_basket_eur"]).get_indexer(each) for each in baskets)
    assert_apart(student, [side[side >= 0] for side in (train, test)])
    if sorted([*train, *test]) != list(range(rows)):
        raise Wrong(
            "Some rows are on neither side, or twice on one.",
            advice="Draw the test rows once, without replacement, and train on all the others.",
            kind="not-a-partition",
        )
    if abs(len(test) - rows * percent / 100) > 1.01:
        raise Wrong(
            "The test set is not `test_share` of the rows.",
            advice="Work its size out from the argument, and check which part is which.",
            kind="wrong-share",
        )
    for side, labels in zip((train, test), parts[2:], strict=True):
        if not np.array_equal(expect(labels, "the labels").array(), y.iloc[side]):
            raise Wrong(
                "Some rows have lost their own labels.",
                advice="Shuffle once, and use the same row numbers for `X` and `y`.",
                kind="labels-mixed-up",
            )
    if np.ptp(np.diff(np.sort(test))) <= 1:
        raise Wrong(
            "The test rows are one block, or evenly spaced.",
            advice="If the table is sorted, they may be unlike the rest. Shuffle before you cut.",
            kind="not-shuffled",
        )


def test_labels_unseen(student: Function, draw: Draw) -> Iterator[Callable[[], None]]:
    train, few, most = (pd.Series(np.arange(16) < ones, dtype=int) for ones in (7, 5, 12))
    yield lambda: assert_unmoved(
        student,
        (train, few),
        (train, most),
        # Only a baseline that goes from predicting 0 to predicting 1 has these two accuracies.
        lambda *both: bool(np.allclose([expect(r).number() for r in both], [11 / 16, 12 / 16])),
        Mistake(
            "target-leak",
            "Your baseline learns its commonest label from `y_test`, which it is scored on.",
            "Find the commonest label of `y_train`, and only then look at `y_test`.",
        ),
        change="We changed which label is the commonest in `y_test`.",
        moved="The baseline predicted that label instead.",
    )


@naming_leaks(test_labels_unseen)
@matches_reference(
    "baseline_accuracy",
    points=2,
    what="the accuracy",
    advice="Find the commonest label of the training set, which may be text or 1. Then take "
    "the share of the test labels that equal it.",
)
def commonest_label(draw: Draw) -> Iterator[Case]:
    """The baseline learns its label from the training set, and is scored on the test set."""
    # The commonest training label is not always 0, nor the commonest in the test set, or in both.
    plans = np.array(["plus", "basic", "premium"])
    mixes = (np.array([0, 1]), [31, 9]), (np.array([1, 0]), [12, 75]), (plans, [8, 21, 14])
    for n, (labels, in_test) in enumerate(mixes):
        rng = draw.rng(n)
        counts = np.array([[60, 20, 10][: len(labels)], in_test]) + rng.integers(0, 6, len(labels))
        train, test = (rng.permutation(np.repeat(labels, each)) for each in counts)
        yield pd.Series(train), pd.Series(test)


@check("fit_and_score", points=1)
def learns_from_training_rows(student: Function, draw: Draw) -> None:
    """The tree learns from the training set alone."""
    X, y = complete_xy(draw.seed())
    # A tree that learns from its arguments is as accurate with the labels swapped.
    plain, swapped = (
        expect(student(X[:250], labels[:250], X[250:], labels[250:], 4)).array((2,))
        for labels in (y, 1 - y)
    )
    if np.allclose(plain + swapped, 1) and not np.allclose(plain, 0.5):
        raise Wrong(
            "The tree does not learn from the labels that the function is given.",
            advice="Fit it on the arguments `X_train` and `y_train`. The notebook's own `X` and "
            "`y` hold the test rows too.",
            kind="fitted-on-other-rows",
        )
    tune_then_test(
        student, draw, X, y, metric="accuracy", call=lambda *split: (*split, 4)
    ).assert_no_leak()


@matches_reference(
    "fit_and_score",
    points=2,
    needs=learns_from_training_rows,
    at_least=2,
    what="the pair of accuracies",
    advice="Fit one tree with the depth and seed in the task on the training set. Return its "
    "training accuracy first, and its test accuracy second.",
)
def both_accuracies(draw: Draw) -> Iterator[Case]:
    """Both accuracies are right on unseen customers."""
    for n in range(6):
        X, y = complete_xy(draw.seed(n), rows=400)
        yield X[:250], y[:250], X[250:], y[250:], (3, 7)[n % 2]
