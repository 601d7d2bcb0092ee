"""Checks for the hyperparameter search lab."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from autograder.checks import (
    Case,
    Draw,
    Function,
    Wrong,
    assert_seeded,
    check,
    compare,
    expect,
    matches_reference,
)
from autograder.leaks import Evaluation, cross_validation, tune_then_test

from ..leak_names import naming_leaks
from ..mercafresh import NUMERIC, PUBLIC_SEED, churn, complete_xy

Rows = tuple[pd.DataFrame, pd.Series]
ROUNDING = 6e-4  # forgives a score given to three decimals
SEARCH = (
    "Try all five depths with the seeded tree and the seeded, shuffled folds in the task. Choose "
    "by mean F1, the smallest depth on a tie, and refit on all the training rows."
)


def public_files() -> dict[str, pd.DataFrame]:
    return {"churn_complete.csv": churn(PUBLIC_SEED, missing=False)[[*NUMERIC, "churn"]]}


def cells_held_out(student: Function, draw: Draw) -> Iterator[Callable[[], None]]:
    tree, grid = DecisionTreeClassifier(random_state=0), {"min_samples_leaf": [5], "max_depth": [3]}
    X, y = complete_xy(draw.seed())
    yield cross_validation(
        student, draw, X, y, call=lambda X, y, cv: (tree, grid, X, y, cv, "f1")
    ).assert_no_leak


@naming_leaks(cells_held_out)
@matches_reference(
    "score_grid",
    points=2,
    at_least=1,
    what="the table",
    advice="Keep the grid's own order for rows and columns, as `cv_results_` sorts the "
    "names. Pass on `cv` and the scoring, and keep the model's other settings.",
)
def grid_means(draw: Draw) -> Iterator[Case]:
    """Each cell holds the mean score of its own pair of values."""
    for n in range(4):
        # Not in alphabetical order, which is the order of `cv_results_`.
        grid = {"min_samples_leaf": [12, 1], "max_depth": [2, 6, 3]}
        folds = KFold(2, shuffle=True, random_state=draw.seed("folds", n))
        tree = DecisionTreeClassifier(random_state=n, class_weight="balanced")
        yield tree, grid, *complete_xy(draw.seed(n), rows=200), folds, "f1"


@check("random_settings", points=2)
def log_uniform(student: Function, draw: Draw) -> None:
    """The trials are log-uniform, independent and repeatable."""
    n, seed = 2000, draw.seed() // 4
    low = 10 ** draw.rng().uniform(-5, 0, 3)
    high = low * [1e4, 1e2, 1e3]
    bounds = list(zip(low.tolist(), high.tolist(), strict=True))
    trials = expect(student(bounds, n, seed), "the array of trials").array((n, 3))
    if (trials < low * 0.999).any() or (trials > high * 1.001).any():
        raise Wrong(
            "Some trials lie outside their bounds.",
            advice="Draw between the logarithms of the bounds, then undo that same logarithm.",
            kind="out-of-bounds",
        )
    # Chance passes either limit less than once in a hundred million draws.
    shares = np.log(trials / low) / np.log(high / low)
    if np.abs(np.sort(shares, axis=0) - np.linspace(0, 1, n)[:, None]).max() > 0.08:
        raise Wrong(
            "The trials are not spread evenly on a logarithmic scale.",
            advice="A uniform draw from 0.01 to 100 is below 1 only once in a hundred. "
            "Each factor of ten should get the same share.",
            kind="not-log-uniform",
        )
    if np.abs(np.corrcoef(shares.T) - np.eye(3)).max() > 0.15:
        raise Wrong(
            "The hyperparameters rise and fall together, so most combinations are never tried.",
            advice="Make one generator and keep drawing from it. "
            "Seeding anew for each column repeats the same numbers.",
            kind="dependent-columns",
        )
    assert_seeded(student, lambda each: (bounds, 20, each), seed)


@matches_reference(
    "expected_improvement",
    points=1.5,
    at_least=1,
    what="the expected improvement",
    advice="Higher scores are better here. The gain goes with the normal cdf, and the spread "
    "with the normal pdf.",
)
def formula(draw: Draw) -> Iterator[Case]:
    """The expected improvement follows the formula."""
    for n in range(3):
        rng = draw.rng(n)
        mean, std = rng.uniform(0.45, 0.75, 12), rng.uniform(0.02, 0.15, 12)
        yield mean, std, rng.uniform(0.55, 0.65)


@check("expected_improvement", points=0.5, needs=formula, examples=3)
@given(best=st.integers(1, 9))
def no_doubt_left(student: Function, best: int) -> None:
    """With a `std` of 0, it is the gain over the best score, or 0."""
    mean = np.arange(11) / 10
    found = expect(student(mean, np.zeros(11), best / 10)).array((11,), missing=True)
    if not np.allclose(found, np.maximum(mean - best / 10, 0), atol=1e-6):
        raise Wrong(
            "The result is wrong where `std` is 0.",
            advice="The formula divides by `std`, so those candidates need the rule in the task.",
            kind="zero-std",
        )


def in_order(rows: Any) -> np.ndarray:
    array = expect(rows, "the new population").array((None, None))
    return array[np.lexsort(array.round(6).T)]


@matches_reference(
    "next_generation",
    points=2,
    at_least=2,
    view=in_order,
    what="the new population",
    advice="Order the survivors from best to worst before you add the mutations, and clip "
    "the children.",
)
def selects_and_mutates(draw: Draw) -> Iterator[Case]:
    """The better half survive, each with a child inside the bounds."""
    for n in range(4):
        rng, size, limit = draw.rng(n), 8 + 2 * n, 2 + n
        population = rng.uniform(-limit, limit, (size, 2 + n % 2))
        mutations = rng.normal(0, limit, population[::2].shape)
        yield population, rng.permutation(size) / size - 0.3, mutations, -limit, limit


def close_races(draw: Draw) -> Iterator[Case]:
    """Means some standard errors below the best, never near one, so that both `ddof` agree."""
    for n, gaps in enumerate(
        ([4, 1.4, 0.8, 0.4, 0, 0.6], [0.8, 3, 0, 2], [5, 1.8, 0, 0.3], [6, 3, 1.4, 0.7, 0])
    ):
        rng, folds = draw.rng(n), 10 if n % 2 else 5
        below = np.array([8] * (0 if n == 1 else rng.integers(3)) + gaps)
        noise = rng.normal(size=(len(below), folds))
        noise = (noise - noise.mean(axis=1, keepdims=True)) / noise.std(axis=1, keepdims=True)
        error = rng.uniform(0.008, 0.014)
        spreads = error * np.sqrt(folds) * np.select([below == 0, below == 1.8], [1, 2.5], 0.3)
        yield ((rng.uniform(0.6, 0.8) - error * below)[:, None] + spreads[:, None] * noise,)


@matches_reference(
    "one_se_choice",
    points=2,
    what="the choice",
    advice="The standard error is the best candidate's, and divides by the root of the "
    "number of folds. Take the first row whose mean is within it.",
)
def simplest_within_reach(draw: Draw) -> Iterator[Case]:
    """The choice is the simplest candidate within one standard error of the best."""
    yield from close_races(draw)


def coin_flips(draw: Draw, label: object, rows: int) -> Rows:
    """No depth is truly best for these labels, so any change to the search changes its choice."""
    X, _ = complete_xy(draw.seed("flips", label), rows)
    return X, pd.Series(draw.rng("flips", label).permutation(rows) % 2, name="churn")


def stripes(draw: Draw, count: int, rows: int) -> Rows:
    """Labels that alternate along one column. A tree needs a level for each change.

    So 7 stripes make depths 8 and 12 tie, and 12 stripes make depth 12 win.
    """
    X, _ = complete_xy(draw.seed("stripes", count), rows)
    stripe = draw.rng("stripes", count).permutation(rows) % count
    X = X.assign(**dict.fromkeys(NUMERIC, 1.0)).assign(tenure_months=stripe + 1.0)
    return X, pd.Series(stripe % 2, name="churn")


def halves(X: pd.DataFrame, y: pd.Series) -> Case:
    cut = len(y) * 3 // 5
    return X[:cut], y[:cut], X[cut:].reset_index(drop=True), y[cut:].reset_index(drop=True)


def tuning_cases(draw: Draw) -> Iterator[Case]:
    yield halves(*complete_xy(draw.seed("customers"), rows=400))
    yield halves(*stripes(draw, 7, rows=200))
    yield halves(*stripes(draw, 12, rows=400))
    for n in range(24):
        yield halves(*coin_flips(draw, n, rows=200))


@contextmanager
def naming_the_metric(evaluation: Evaluation) -> Iterator[None]:
    """If the scores are wrong, say so more exactly where they are another metric or splitter's."""
    try:
        yield
    except Wrong:
        evaluation.assert_honest()
        raise


@check("tune_and_test", points=1)
def test_set_kept_out(student: Function, draw: Draw) -> None:
    """The test set takes no part in choosing or fitting the tree."""
    tune_then_test(student, draw, *complete_xy(draw.seed())).assert_no_leak()


@check("tune_and_test", points=3, needs=test_set_kept_out)
def tuned_then_tested(student: Function, reference: Function, draw: Draw) -> None:
    """The depth and the refitted tree's test F1 are right on unseen data."""
    cases, what = tuning_cases(draw), "the depth and test F1"
    with naming_the_metric(tune_then_test(student, draw, *complete_xy(draw.seed()))):
        compare(student, reference, cases, at_least=6, what=what, tolerance=ROUNDING, advice=SEARCH)


def nested_cases(draw: Draw) -> Iterator[Case]:
    def folds(kind: Any, count: int, label: object) -> Any:
        return kind(count, shuffle=True, random_state=draw.seed("folds", label))

    yield *stripes(draw, 12, rows=400), folds(StratifiedKFold, 2, "stripes")
    for n in range(12):
        yield *coin_flips(draw, n, rows=180), folds(KFold if n % 2 else StratifiedKFold, 3, n)


@check("nested_scores", points=1)
def outer_folds_kept_out(student: Function, draw: Draw) -> None:
    """An outer fold takes no part in choosing or fitting the tree that is scored on it."""
    cross_validation(student, draw, *complete_xy(draw.seed())).assert_no_leak()


@check("nested_scores", points=3, needs=outer_folds_kept_out)
def searched_inside_each_fold(student: Function, reference: Function, draw: Draw) -> None:
    """Each outer fold's F1 is right on unseen data."""
    cases, what = nested_cases(draw), "the F1 per outer fold"
    with naming_the_metric(cross_validation(student, draw, *complete_xy(draw.seed()))):
        compare(student, reference, cases, at_least=3, what=what, tolerance=ROUNDING, advice=SEARCH)
