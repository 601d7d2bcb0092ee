"""Checks for the three cross-validation exercises."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from autograder.checks import (
    Case,
    Draw,
    Function,
    check,
    matches_reference,
    preview,
)
from autograder.leaks import cross_validation, own_folds

from ..leak_names import naming_leaks
from ..mercafresh import NUMERIC, PUBLIC_SEED, churn, complete_xy, numeric_xy

Scores = NDArray[np.float64]
# Forgives rounding to three decimals. One changed prediction moves a score by more.
TOLERANCE = 6e-4


def public_files() -> dict[str, pd.DataFrame]:
    return {
        "churn.csv": churn(PUBLIC_SEED),
        "churn_complete.csv": churn(PUBLIC_SEED, missing=False)[[*NUMERIC, "churn"]],
    }


@check("leak_free_scores", points=2)
def folds_stay_apart(student: Function, draw: Draw) -> None:
    """Held-out rows never influence the model."""
    cross_validation(student, draw, *numeric_xy(draw.seed())).assert_no_leak()


# A leak may or may not move these scores, and the mark should not depend on which.
@matches_reference(
    "leak_free_scores",
    points=2,
    needs=folds_stay_apart,
    at_least=2,
    what="the F1 per fold",
    tolerance=TOLERANCE,
    advice="Put mean imputation, standard scaling and `LogisticRegression(max_iter=1000)` in "
    "one pipeline, and score it by F1 on the folds of `cv`.",
)
def fold_scores(draw: Draw) -> Iterator[Case]:
    """The fold scores are right on unseen customers."""
    # Customers with more gaps than usual, so that the way of filling them shows in the scores.
    for n in range(12):
        X, y = numeric_xy(draw.seed(n), rows=400)
        X = X.mask(draw.rng("gaps", n).random(X.shape) < 0.15)
        splitter = StratifiedKFold if n % 2 else KFold
        yield X, y, splitter(3 + n % 2, shuffle=True, random_state=draw.seed("folds", n))


@preview("leak_free_scores", caption="F1 per fold on the public customers", item="Fold")
def public_folds(draw: Draw) -> Case:
    return *numeric_xy(PUBLIC_SEED), StratifiedKFold(5, shuffle=True, random_state=42)


def scores(shape: Scores, mean: float, std: float) -> Scores:
    shifted: Scores = mean + std * (shape - shape.mean()) / shape.std()
    return shifted.round(4)


def score_pairs(draw: Draw) -> Iterator[Case]:
    """Ranges that just meet or just miss, far enough from the edge that rounding cannot decide."""
    rng = draw.rng()
    for reach, wide_leads in ((0.94, True), (0.94, False), (1.04, True), (1.04, False)):
        stds = [rng.uniform(0.04, 0.06), rng.uniform(0.02, 0.03)][:: 1 if wide_leads else -1]
        # Skewed, so that each median lies on the wrong side of the edge.
        shape = (np.array([-2, 0.2, 0.5, 0.6, 0.7]) + rng.normal(0, 0.05, 5)) * np.sign(1 - reach)
        low = rng.uniform(0.5, 0.6)
        ahead = scores(rng.permutation(shape), low + reach * sum(stds), stds[0])
        behind = scores(-rng.permutation(shape), low, stds[1])
        yield from ((ahead, behind), (behind, ahead))
    # Halves and quarters are exact in binary, so these ranges touch however they are computed.
    lower, upper = np.array([0.25, 0.5, 0.5, 0.25]), np.array([0.75, 0.5, 0.5, 0.75])
    yield from ((lower, upper), (upper, lower))
    # Ten folds, and one odd score on each side that reaches into the other's range.
    shape = np.array([-3.0, *rng.normal(0.3, 0.1, 9)])
    yield scores(shape, 0.72, 0.03), scores(-shape, 0.62, 0.03)
    # A plain tie by this rule, though B is ahead in most folds.
    yield scores(shape, 0.64, 0.05), scores(shape, 0.66, 0.06)


@matches_reference(
    "better_model",
    points=2,
    what="the verdict",
    advice="Work out both ends of each range from the mean and NumPy's `std`. A model wins "
    "only if its lower end is strictly above the other's upper end.",
)
def overlap_rule(draw: Draw) -> Iterator[Case]:
    """The verdict follows the overlap rule, in close cases too."""
    yield from score_pairs(draw)


def both_held_out(student: Function, draw: Draw) -> Iterator[Callable[[], None]]:
    models = GaussianNB(), DecisionTreeClassifier(max_depth=3, random_state=0)
    X, y = complete_xy(draw.seed())
    yield own_folds(student, draw, X, y, call=lambda X, y: (*models, X, y, 1)).assert_no_leak


@naming_leaks(both_held_out)
@matches_reference(
    "paired_differences",
    points=2,
    at_least=1,
    what="the list of differences",
    tolerance=TOLERANCE,
    advice="In each fold, fit both models afresh on its training rows alone, and take "
    "their recall on its held-out rows.",
)
def shared_folds(draw: Draw) -> Iterator[Case]:
    """Each difference is B's recall minus A's on one and the same fold."""
    # Evenly matched models, so that each wins some folds.
    for n in range(6):
        trees = (DecisionTreeClassifier(max_features=3, random_state=s) for s in (0, 1))
        yield *trees, *complete_xy(draw.seed(n), rows=200), 2


@check("compare_depths", points=1)
def trees_scored_on_held_out_rows(student: Function, draw: Draw) -> None:
    """Each tree is scored on rows that it has not seen."""
    own_folds(student, draw, *complete_xy(draw.seed()), examples=0).assert_no_leak()


@matches_reference(
    "compare_depths",
    points=2,
    needs=trees_scored_on_held_out_rows,
    at_least=1,
    what="the summary",
    tolerance=TOLERANCE,
    advice="Use the tree, the seeds and the shuffled stratified folds that the task names, "
    "and score by F1.",
)
def depth_summary(draw: Draw) -> Iterator[Case]:
    """The means and spreads are right on unseen customers."""
    for n in range(6):
        yield complete_xy(draw.seed(n), rows=400)
