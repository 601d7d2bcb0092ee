"""Checks for the ensembles lab."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from autograder.checks import Case, Draw, Function, Wrong, check, compare, expect

from ..mercafresh import NUMERIC, PUBLIC_SEED, churn, complete_xy


def public_files() -> dict[str, pd.DataFrame]:
    return {"churn_complete.csv": churn(PUBLIC_SEED, missing=False)[[*NUMERIC, "churn"]]}


def old_and_new(draw: Draw, label: object) -> tuple[pd.DataFrame, pd.Series, pd.DataFrame]:
    X, y = complete_xy(draw.seed(label), rows=240)
    return X[:200], y[:200], X[200:]


def small_tree() -> DecisionTreeClassifier:
    """Its leaves are mixed, so that a chance is not a vote."""
    return DecisionTreeClassifier(max_depth=3, random_state=0)


def bag_cases(draw: Draw) -> Iterator[Case]:
    for n, model in enumerate((GaussianNB(), small_tree())):
        X, y, X_new = old_and_new(draw, n)
        yield model, X, y, list(draw.rng("bags", n).integers(200, size=(3 + n, 200))), X_new


@check("bagged_chances", points=2)
def mean_over_bags(student: Function, reference: Function, draw: Draw) -> None:
    """The chances are the mean over one model for each bag."""
    compare(student, reference, bag_cases(draw), at_least=2, what="the array of chances")


@check("forest_scores", points=2)
def training_and_out_of_bag(student: Function, reference: Function, draw: Draw) -> None:
    """The training and out-of-bag F1 are right on unseen customers."""
    # With this seed and size, every row is out of some bag.
    cases = ((*complete_xy(draw.seed(n), rows=200), 20 + n) for n in range(6))
    compare(student, reference, cases, what="the pair of scores")


def baskets(draw: Draw, label: object) -> tuple[pd.DataFrame, pd.Series, pd.DataFrame]:
    """No two columns cut these rows alike, so an unseeded tree has no tie to break."""
    X, _, X_new = old_and_new(draw, label)
    columns = ["orders_last_90d", "days_since_last_order", "tenure_months", "discount_share"]
    spent = X["avg_basket_eur"] + draw.rng("cents", label).uniform(0, 0.01, len(X))
    return X[columns], spent, X_new[columns]


@check("boosted_predictions", points=2.5)
def fits_the_residuals(student: Function, reference: Function, draw: Draw) -> None:
    """The predictions are right after a few rounds, and after none."""
    cases = ((*baskets(draw, n), *plan) for n, plan in enumerate([(5, 0.4), (0, 0.1)]))
    compare(student, reference, cases, at_least=2, what="the array of predictions")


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
        raise Wrong("A round did not lower the training error.", advice="Use `rounds` and `rate`.")


def fold_cases(draw: Draw) -> Iterator[Case]:
    for n, models in enumerate(([small_tree(), GaussianNB()], [GaussianNB()])):
        cv = StratifiedKFold(3 + n, shuffle=True, random_state=draw.seed("folds", n))
        yield models, *old_and_new(draw, n)[:2], cv


@check("out_of_fold_chances", points=2.5)
def chances_from_other_folds(student: Function, reference: Function, draw: Draw) -> None:
    """Each chance comes from the fold that holds its row out."""
    cases, what = fold_cases(draw), "the array of chances"
    compare(student, reference, cases, at_least=2, view=lambda r: expect(r).array(), what=what)


@check("out_of_fold_chances", points=0.5, needs=chances_from_other_folds, examples=2)
@given(row=st.integers(0, 199))
def blind_to_its_own_label(student: Function, draw: Draw, row: int) -> None:
    """Changing a row's label does not change that row's chance."""
    X, y, _ = old_and_new(draw, "property")
    cv = KFold(3, shuffle=True, random_state=draw.seed("folds"))
    before, after = (
        expect(student([GaussianNB()], X, labels, cv)).array((len(y), 1))[row]
        for labels in (y, y.mask(y.index == row, 1 - y))
    )
    expect(after, "the row's chance after its label changed").close_to(before)


def stack_cases(draw: Draw) -> Iterator[Case]:
    for n, models in enumerate(([small_tree(), GaussianNB()], [GaussianNB()])):
        X, y, X_new = old_and_new(draw, n)
        noise = draw.rng("chances", n).uniform(0, 0.75, (len(y), len(models)))
        yield models, X, y, noise + 0.25 * np.array(y)[:, None], X_new


@check("stacked_chances", points=2)
def blends_refitted_models(student: Function, reference: Function, draw: Draw) -> None:
    """The blender learns out of fold, and blends base models fitted on all the rows."""
    cases, what = stack_cases(draw), "the array of chances"
    compare(student, reference, cases, at_least=2, what=what, tolerance=1e-4)


def curves(draw: Draw) -> Iterator[Case]:
    rng = draw.rng()
    # A bump, a tie with the lowest loss, a fall that is no new lowest, and a late recovery.
    shape = np.array([9, 7, 8, 5, 6, 4, 7, 4, 6, 5, 3, 2]) * rng.uniform(0.05, 0.1)
    for patience in (3, 4, 6, 1):
        opening = sorted(rng.uniform(1, 2, rng.integers(1, 9)).tolist(), reverse=True)
        yield [*opening, *shape.tolist()], patience
    yield shape[:9].tolist(), 5


@check("early_stop", points=1.5)
def stops_when_patience_ends(student: Function, reference: Function, draw: Draw) -> None:
    """The best and last epochs are right on bumpy curves."""
    compare(student, reference, curves(draw), at_least=5, what="the pair of epochs")


@check("early_stop", points=0.5, needs=stops_when_patience_ends, examples=6)
@given(losses=st.lists(st.integers(1, 9), min_size=1, max_size=8), patience=st.integers(1, 3))
def never_looks_ahead(student: Function, losses: list[int], patience: int) -> None:
    """A loss that would have come after the stop changes nothing."""
    stalled = [loss / 10 for loss in losses] + [1.0] * patience
    stop = expect(student(stalled, patience)).array((2,))
    expect(student([*stalled, 0.01], patience), "the pair of epochs").close_to(stop)


@check("deep_network", points=2)
def network_as_described(student: Function, reference: Function, draw: Draw) -> None:
    """The pipeline is the network described, fitted on the rows given."""
    X_new = old_and_new(draw, "new")[2]

    def behaviour(result: Any) -> dict[str, Any]:
        model = expect(result).model("predict_proba")
        # Training goes back to its best epoch, so the chances seldom show the patience.
        return {"chances": model.predict_proba(X_new), "epochs": model[-1].n_iter_}

    cases = (complete_xy(draw.seed(n), rows=200) for n in range(3))
    compare(student, reference, cases, view=behaviour, what="the trained network", tolerance=1e-4)
