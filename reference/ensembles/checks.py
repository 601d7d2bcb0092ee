"""Checks for the ensembles lab."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from autograder.checks import (
    Case,
    Draw,
    Function,
    Wrong,
    assert_unchanged,
    check,
    expect,
    matches_reference,
)
from autograder.leaks import Mistake, assert_unmoved, cross_validation

from ..leak_names import naming_leaks, new_rows_apart
from ..mercafresh import NUMERIC, PUBLIC_SEED, churn, complete_xy


def public_files() -> dict[str, pd.DataFrame]:
    return {"churn_complete.csv": churn(PUBLIC_SEED, missing=False)[[*NUMERIC, "churn"]]}


def old_and_new(draw: Draw, label: object) -> tuple[pd.DataFrame, pd.Series, pd.DataFrame]:
    X, y = complete_xy(draw.seed(label), rows=240)
    return X[:200], y[:200], X[200:]


def small_tree() -> DecisionTreeClassifier:
    """Its leaves are mixed, so that a chance is not a vote."""
    return DecisionTreeClassifier(max_depth=3, random_state=0)


@naming_leaks(new_rows_apart(lambda f, X, y, new: f(GaussianNB(), X, y, [np.arange(len(y))], new)))
@matches_reference(
    "bagged_chances",
    points=2,
    what="the array of chances",
    advice="Fit a fresh copy of the model on each bag's row positions, repeats included. "
    "Average the chances of class 1, not the votes.",
)
def mean_over_bags(draw: Draw) -> Iterator[Case]:
    """The chances are the mean over one model for each bag."""
    for n, model in enumerate((GaussianNB(), small_tree())):
        X, y, X_new = old_and_new(draw, n)
        yield model, X, y, list(draw.rng("bags", n).integers(200, size=(3 + n, 200))), X_new


@matches_reference(
    "forest_scores",
    points=2,
    at_least=1,
    what="the pair of scores",
    advice="Use the forest and seed in the task. `oob_score_` is an accuracy, so work out "
    "the F1 from the out-of-bag predictions.",
)
def training_and_out_of_bag(draw: Draw) -> Iterator[Case]:
    """The training and out-of-bag F1 are right on unseen customers."""
    # With this seed and size, every row is out of some bag.
    for n in range(6):
        yield *complete_xy(draw.seed(n), rows=200), 20 + n


def baskets(draw: Draw, label: object) -> tuple[pd.DataFrame, pd.Series, pd.DataFrame]:
    """No two columns cut these rows alike, so an unseeded tree has no tie to break."""
    X, _, X_new = old_and_new(draw, label)
    columns = ["orders_last_90d", "days_since_last_order", "tenure_months", "discount_share"]
    spent = X["avg_basket_eur"] + draw.rng("cents", label).uniform(0, 0.01, len(X))
    return X[columns], spent, X_new[columns]


@naming_leaks(new_rows_apart(lambda f, X, y, new: f(X, y.astype(float), new, 3, 0.5)))
@matches_reference(
    "boosted_predictions",
    points=2.5,
    what="the array of predictions",
    advice="Start from the mean. Fit each tree to the latest residuals, and add `rate` times "
    "its predictions to both the training and the new rows.",
)
def fits_the_residuals(draw: Draw) -> Iterator[Case]:
    """The predictions are right after a few rounds, and after none."""
    for n, plan in enumerate([(5, 0.4), (0, 0.1)]):
        yield *baskets(draw, n), *plan


@check("boosted_predictions", points=0.5, needs=fits_the_residuals, examples=3)
@given(rounds=st.integers(0, 3), rate=st.sampled_from([0.05, 0.5, 1.0]))
def each_round_helps(student: Function, draw: Draw, rounds: int, rate: float) -> None:
    """One more round always lowers the squared error on the training rows."""
    X, y, _ = baskets(draw, "property")
    before, after = (
        ((expect(student(X, y, X, n, rate)).array((len(y),)) - y) ** 2).sum()
        for n in (rounds, rounds + 1)
    )
    if after >= before:
        raise Wrong(
            "One more round did not lower the training error.",
            advice="Fit `rounds` trees, each to the latest residuals, and add `rate` times each.",
        )


def folds_held_out(student: Function, draw: Draw) -> Iterator[Callable[[], None]]:
    X, y = complete_xy(draw.seed(), rows=150)
    models, cv = [GaussianNB()], KFold(3)
    yield lambda: assert_unmoved(
        student,
        (models, X, y, cv),
        (models, X, y.mask(y.index < 50, 1 - y), cv),
        lambda a, b: (
            not np.allclose(expect(a).array((150, 1))[:50], expect(b).array((150, 1))[:50])
        ),
        Mistake(
            "overlap-leak",
            "Your code gives a row its chance from a model that was trained on that row.",
            "In each fold, fit a new copy on the training rows, and predict the held-out ones.",
        ),
        change="We changed the labels of the first fold's held-out rows.",
        moved="Their chances changed.",
    )
    yield cross_validation(student, draw, X, y, call=lambda *given: (models, *given)).assert_no_leak


@naming_leaks(folds_held_out)
@matches_reference(
    "out_of_fold_chances",
    points=2.5,
    view=lambda r: expect(r).array(),
    what="the array of chances",
    advice="Give each model a column of chances of class 1, and put each fold's chances back "
    "at its own row positions.",
)
def chances_from_other_folds(draw: Draw) -> Iterator[Case]:
    """Each chance comes from the fold that holds its row out."""
    for n, models in enumerate(([small_tree(), GaussianNB()], [GaussianNB()])):
        cv = StratifiedKFold(3 + n, shuffle=True, random_state=draw.seed("folds", n))
        yield models, *old_and_new(draw, n)[:2], cv


@check("out_of_fold_chances", points=0.5, needs=chances_from_other_folds, examples=2)
@given(row=st.integers(0, 199))
def blind_to_its_own_label(student: Function, draw: Draw, row: int) -> None:
    """Changing a row's label does not change that row's chance."""
    X, y, _ = old_and_new(draw, "property")
    cv = KFold(3, shuffle=True, random_state=draw.seed("folds"))
    assert_unchanged(
        student,
        ([GaussianNB()], X, y, cv),
        ([GaussianNB()], X, y.mask(y.index == row, 1 - y), cv),
        "A row's chance changes with its own label.",
        advice="Take each row's chance from the model of the one fold that holds the row out.",
        view=lambda chances: expect(chances, "the chances").array((len(y), 1))[row],
    )


@naming_leaks(new_rows_apart(lambda f, X, y, new: f([GaussianNB()], X, y, np.c_[y], new)))
@matches_reference(
    "stacked_chances",
    points=2,
    what="the array of chances",
    tolerance=1e-4,
    advice="Fit the blender on the out-of-fold chances that you are given. Refit each base "
    "model on all the rows before it predicts the new ones.",
)
def blends_refitted_models(draw: Draw) -> Iterator[Case]:
    """The blender learns out of fold, and blends base models fitted on all the rows."""
    for n, models in enumerate(([small_tree(), GaussianNB()], [GaussianNB()])):
        X, y, X_new = old_and_new(draw, n)
        noise = draw.rng("chances", n).uniform(0, 0.75, (len(y), len(models)))
        yield models, X, y, noise + 0.25 * np.array(y)[:, None], X_new


@matches_reference(
    "early_stop",
    points=1.5,
    what="the pair of epochs",
    advice="Only a strictly lower loss resets the patience. Count epochs as the task does, "
    "and cover the case where patience never runs out.",
)
def stops_when_patience_ends(rng: np.random.Generator) -> Iterator[Case]:
    """The best and last epochs are right on bumpy curves."""
    # A bump, a tie with the lowest loss, a fall that is no new lowest, and a late recovery.
    shape = np.array([9, 7, 8, 5, 6, 4, 7, 4, 6, 5, 3, 2]) * rng.uniform(0.05, 0.1)
    for patience in (3, 4, 6, 1):
        opening = sorted(rng.uniform(1, 2, rng.integers(1, 9)).tolist(), reverse=True)
        yield [*opening, *shape.tolist()], patience
    yield shape[:9].tolist(), 5


@check("early_stop", points=0.5, needs=stops_when_patience_ends, examples=6)
@given(losses=st.lists(st.integers(1, 9), min_size=1, max_size=8), patience=st.integers(1, 3))
def never_looks_ahead(student: Function, losses: list[int], patience: int) -> None:
    """A loss that would have come after the stop changes nothing."""
    stalled = [loss / 10 for loss in losses] + [1.0] * patience
    assert_unchanged(
        student,
        (stalled, patience),
        ([*stalled, 0.01], patience),
        "A loss that comes after the stop changes your result.",
        advice="Leave the loop as soon as patience runs out. Later epochs would never be run.",
    )


def behaviour(result: Any, draw: Draw) -> dict[str, Any]:
    X_new = old_and_new(draw, "new")[2]
    model = expect(result).model("predict_proba")
    # Training goes back to its best epoch, so the chances seldom show the patience.
    return {"chances": model.predict_proba(X_new), "epochs": model[-1].n_iter_}


@matches_reference(
    "deep_network",
    points=2,
    at_least=1,
    view=behaviour,
    what="the trained network",
    tolerance=1e-4,
    advice="Compare each setting with the task, and fit the scaler and the network as one "
    "pipeline on the rows given.",
)
def network_as_described(draw: Draw) -> Iterator[Case]:
    """The pipeline is the network described, fitted on the rows given."""
    for n in range(3):
        yield complete_xy(draw.seed(n), rows=200)
