"""Checks for the supervised learning lab."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from autograder.checks import (
    Case,
    Draw,
    Function,
    check,
    expect,
    matches_reference,
    predictions_on,
    unordered,
)
from autograder.leaks import own_folds

from ..leak_names import naming_leaks, new_rows_apart
from ..mercafresh import PUBLIC_SEED, churn, complete_xy, numeric_xy

NAMES = ["logistic", "svm", "network", "tree", "neighbours", "bayes"]


def public_files() -> dict[str, pd.DataFrame]:
    return {"churn.csv": churn(PUBLIC_SEED)}


def parts(result: Any) -> tuple[float, np.ndarray]:
    intercept, weights = expect(result).items(2)
    return expect(intercept, "the intercept").number(), expect(weights, "the weights").array()


@matches_reference(
    "fit_line",
    points=1.5,
    at_least=1,
    view=parts,
    what="the line",
    tolerance=1e-5,
    advice="Return the intercept first. With `lstsq`, it is the weight of your column of "
    "ones, wherever you put that column.",
)
def least_squares(draw: Draw) -> Iterator[Case]:
    """The intercept and weights are right on unseen customers."""
    for n in range(3):
        X, _ = complete_xy(draw.seed(n), rows=120)
        yield X[["late_delivery_rate", "support_tickets", "tenure_months"]], X["satisfaction"]


@check("fit_line", points=0.5, needs=least_squares, examples=3)
@given(intercept=st.integers(-9, 9), weights=st.lists(st.integers(-9, 9), min_size=1, max_size=4))
def finds_an_exact_line(student: Function, draw: Draw, intercept: int, weights: list[int]) -> None:
    """Points that lie exactly on a line give that line back."""
    X = pd.DataFrame(draw.rng().normal(size=(20, len(weights)))).add_prefix("x")
    _, found = expect(student(X, X @ weights + intercept)).items(2)
    expect(found, "the list of weights").close_to(weights, tolerance=1e-5)


@naming_leaks(new_rows_apart(lambda f, *tables: f(*map(np.array, tables), 3)))
@matches_reference(
    "neighbour_vote",
    points=2,
    at_least=2,
    what="the list of labels",
    advice="Square each difference, sum over the columns, and let the `k` training rows "
    "with the smallest sums vote.",
)
def majority_of_nearest(draw: Draw) -> Iterator[Case]:
    """Each new row gets the majority label of its nearest neighbours."""
    for n, k in enumerate((5, 1, 3, 7)):
        rng = draw.rng(n)
        points = rng.normal(size=(120, 3))
        labels = (points[:60, 0] + rng.normal(0, 1.5, 60) > 0).astype(int)
        yield points[:60], labels, points[60 + n :], k


def gappy(draw: Draw, label: object, rows: int) -> tuple[pd.DataFrame, pd.Series]:
    """More gaps than usual, so that the way of filling them shows in the predictions."""
    X, y = numeric_xy(draw.seed(label), rows)
    return X.mask(draw.rng("gaps", label).random(X.shape) < 0.2), y


@check("run_tournament", points=1)
def leak_free(student: Function, draw: Draw) -> None:
    """Held-out rows never influence a contender."""
    one = {"logistic": LogisticRegression()}
    X, y = numeric_xy(draw.seed())
    own_folds(student, draw, X, y, call=lambda X, y: (one, X, y)).assert_no_leak()


@matches_reference(
    "run_tournament",
    points=3,
    needs=leak_free,
    at_least=1,
    what="the dict of scores",
    advice="Give every contender the same imputer, scaler and folds that the task names, and "
    "keep the score of each fold.",
)
def same_folds_for_all(draw: Draw) -> Iterator[Case]:
    """Each contender's F1 and recall are right, on the same folds."""
    two = {"three neighbours": KNeighborsClassifier(3), "logistic": LogisticRegression()}
    for n in range(4):
        yield two, *gappy(draw, n, rows=250)


def ranked(table: Any) -> dict[str, Any]:
    frame = expect(table, "the table").frame(columns=["mean", "std"])
    return {"order": list(frame.index), "mean": frame["mean"], "std": frame["std"]}


@matches_reference(
    "league_table",
    points=2,
    at_least=2,
    view=ranked,
    what="the table",
    advice="Put the highest mean first, and do not round.",
)
def ranked_with_spread(draw: Draw) -> Iterator[Case]:
    """The table has each contender's mean and spread, best first."""
    for n in range(3):
        rng = draw.rng(n)
        noise = rng.normal(0, 0.04, (6, 5))
        means = 0.5 + 0.02 * rng.permutation(6) + rng.uniform(0, 0.01, 6)
        scores = means[:, None] + noise - noise.mean(axis=1, keepdims=True)
        yield (dict(zip(NAMES, scores, strict=True)),)


@matches_reference(
    "tied_with_leader",
    points=2,
    view=unordered,
    what="the list of names",
    advice="The leader has the highest mean, wherever its row is. Ranges that only touch "
    "count as tied, and the leader is on the list.",
)
def overlapping_ranges(draw: Draw) -> Iterator[Case]:
    """The names are those whose range reaches the leader's."""
    # Ranges that clearly meet or clearly miss, and then two that touch exactly.
    for n in range(2):
        rng = draw.rng(n)
        std = rng.uniform(0.025, 0.035, 6)
        mean = rng.uniform(0.6, 0.7) - (std + std[0]) * [0, 0.2, 0.9, 1.1, 1.5, 3]
        table = pd.DataFrame({"mean": mean, "std": std}, index=rng.permutation(NAMES).tolist())
        yield (table.iloc[np.roll(np.arange(6), 2 + n)],)
    # Eighths are exact in binary, so these touch however the ends are computed.
    yield (pd.DataFrame({"mean": [0.5, 0.75, 0.25], "std": 0.125}, index=NAMES[:3]),)
    # The highest mean, the highest lower end and the highest upper end are in three different rows.
    rng = draw.rng("spreads")
    uneven = pd.DataFrame(
        {"mean": [0.64, 0.62, 0.55, 0.6, 0.48, 0.45], "std": [0.1, 0.01, 0.02, 0.2, 0.02, 0.11]},
        index=rng.permutation(NAMES).tolist(),
    )
    yield (uneven.iloc[rng.permutation(6)] * rng.uniform(0.8, 1.2),)
    # Any means and spreads, for the wrong rules that nobody has thought of.
    for rows in (1, 2, 4, 6, 12, 12, 24, 24, 24, 24):
        spreads = np.exp(rng.uniform(np.log(0.005), np.log(0.15), rows))
        table = pd.DataFrame({"mean": rng.uniform(0.45, 0.75, rows), "std": spreads})
        yield (table.rename(index="model {}".format),)


def refitted_chances(function: Any, X: pd.DataFrame, y: pd.Series, new: pd.DataFrame) -> Any:
    return function(LogisticRegression(), X, y).predict_proba(new)


@naming_leaks(new_rows_apart(refitted_chances, numeric_xy))
@matches_reference(
    "final_model",
    points=2,
    view=predictions_on(lambda draw: gappy(draw, "new", rows=400)[0]),
    what="the model's predictions",
    advice="Fit the median imputer, the scaler and `classifier` on `X` and `y` as given, "
    "and on no other rows.",
)
def refitted_on_all_rows(draw: Draw) -> Iterator[Case]:
    """The model is the whole pipeline, fitted on every training row."""
    classifiers = KNeighborsClassifier(3), LogisticRegression(C=0.5)
    for n, each in enumerate(classifiers):
        yield each, *gappy(draw, n, rows=200)
