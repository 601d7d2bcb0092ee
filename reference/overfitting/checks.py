"""Checks for the lab on overfitting and regularisation."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Lasso
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale

from autograder.checks import (
    Case,
    Draw,
    Function,
    check,
    compare,
    expect,
    matches_reference,
    unordered,
)
from autograder.leaks import cross_validation

from ..leak_names import naming_leaks
from ..mercafresh import NUMERIC, PUBLIC_SEED, churn, complete_xy

# Euros of spending for one standard deviation of each of NUMERIC.
EFFECTS = [20, 70, 60, -35, 0, -15, -25, 30]


def public_files() -> dict[str, pd.DataFrame]:
    return {
        "churn_complete.csv": churn(PUBLIC_SEED, missing=False)[[*NUMERIC, "churn"]],
        "spending.csv": pd.concat(spending(PUBLIC_SEED, noise=32), axis=1),
    }


def spending(seed: int, rows: int = 80, noise: int = 12) -> tuple[pd.DataFrame, pd.Series]:
    """Customers with survey answers that mean nothing, and what they spend next quarter."""
    X, _ = complete_xy(seed, rows)
    rng = np.random.default_rng([seed, 2])
    spend = (450 + scale(X) @ EFFECTS + rng.normal(0, 60, rows)).clip(0).round(2)
    survey = {f"survey_{n + 1:02}": rng.integers(1, 6, rows) for n in range(noise)}
    return X.assign(**survey), pd.Series(spend, name="spend_eur")


def folds(draw: Draw, n: int) -> KFold:
    return KFold(3, shuffle=True, random_state=draw.seed("folds", n))


def depths_held_out(student: Function, draw: Draw) -> Iterator[Callable[[], None]]:
    X, y = complete_xy(draw.seed())
    yield cross_validation(
        student, draw, X, y, call=lambda X, y, cv: (X, y, [3], cv)
    ).assert_no_leak


@naming_leaks(depths_held_out)
@matches_reference(
    "depth_curve",
    points=2,
    at_least=1,
    what="(train, validation)",
    advice="Both curves are means over the folds of `cv`. The training score is each "
    "fold's tree on that fold's own training rows.",
)
def scores_by_depth(draw: Draw) -> Iterator[Case]:
    """Both curves are right on unseen customers."""
    for n in range(4):
        yield *complete_xy(draw.seed(n), 300), [2, 4 + n], folds(draw, n)


def sizes_held_out(student: Function, draw: Draw) -> Iterator[Callable[[], None]]:
    X, y = complete_xy(draw.seed())
    yield cross_validation(
        student, draw, X, y, call=lambda X, y, cv: (GaussianNB(), X, y, [120], cv)
    ).assert_no_leak


@naming_leaks(sizes_held_out)
@matches_reference(
    "size_curve",
    points=2,
    at_least=1,
    what="(train, validation)",
    advice="Take the first `size` of each fold's training rows, not of `X`. Score on those "
    "same rows, and on the whole held-out fold.",
)
def scores_by_size(draw: Draw) -> Iterator[Case]:
    """Both curves are right on unseen customers."""
    for n in range(4):
        # Neighbours depend on the columns' scale, so scaling before the folds moves their score.
        model = GaussianNB() if n else KNeighborsClassifier(3)
        yield model, *complete_xy(draw.seed(n), 360), [110 + n, 200], folds(draw, n)


@matches_reference(
    "diagnose",
    points=1,
    what="the verdict",
    advice="Test the two rules separately, as the task words them. A score that is exactly "
    "on a limit is no fault.",
)
def four_verdicts(rng: np.random.Generator) -> Iterator[Case]:
    """The verdict follows both rules."""
    # Each score is 0.02 or more from a limit, or exactly on it, so rounding decides nothing.
    for lead, excess in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
        goal, max_gap = rng.uniform(0.5, 0.8), rng.uniform(0.09, 0.15)
        train = goal + lead * rng.uniform(0.02, 0.04)
        yield train, train - max_gap - excess * rng.uniform(0.02, 0.04), goal, max_gap
    train = rng.uniform(0.6, 0.7)
    yield train, train + 0.09, 0.5, 0.05
    # Eighths are exact in binary.
    yield 0.75, 0.625, 0.75, 0.125


@matches_reference(
    "ridge_weights",
    points=2,
    at_least=2,
    what="(w, b)",
    tolerance=1e-5,
    advice="Centre each column by its own mean: on an array, `.mean()` with no `axis` "
    "gives one number for the whole table.",
)
def ridge_solution(draw: Draw) -> Iterator[Case]:
    """The weights and the intercept are right on unseen customers."""
    for n in range(3):
        yield *spending(draw.seed(n), noise=n), draw.rng(n).uniform(2, 40)


@check("ridge_weights", points=1, needs=ridge_solution, examples=3)
@given(shift=st.integers(1, 500), alpha=st.integers(1, 1000))
def intercept_is_free(student: Function, draw: Draw, shift: int, alpha: int) -> None:
    """Adding a constant to the target moves the intercept and no weight."""
    X, y = spending(draw.seed(), rows=30, noise=0)
    w, b = expect(student(X, y, alpha), "(w, b)").items(2)
    wanted = [expect(w, "w").array(), expect(b, "b").number() + shift]
    expect(student(X, y + shift, alpha), "the shifted (w, b)").close_to(wanted, 1e-5)


@matches_reference(
    "lasso_survivors",
    points=2,
    at_least=2,
    view=unordered,
    what="the list of names",
    advice="Standardise the columns, fit `Lasso` with the given `alpha`, and keep every "
    "weight that is not 0, negative ones too.",
)
def kept_columns(draw: Draw) -> Iterator[Case]:
    """The right columns survive on unseen customers."""
    # Penalties at which no weight is about to appear or vanish.
    for n in range(40):
        X, y = spending(draw.seed(n), noise=4)
        alpha = draw.rng(n).uniform(8, 20)
        kept = [Lasso(alpha * by).fit(scale(X), y).coef_ != 0 for by in (0.96, 1, 1.04)]
        if (kept[0] == kept[1]).all() and (kept[1] == kept[2]).all():
            yield X, y, alpha


@check("elastic_net_errors", points=1)
def scaled_inside_folds(student: Function, draw: Draw) -> None:
    """Held-out rows never influence the model."""
    X, y = spending(draw.seed(), rows=300, noise=2)
    cross_validation(
        student, draw, X, y, metric="rmse", call=lambda X, y, cv: (X, y, cv, 0.5, 0.5)
    ).assert_no_leak()


@matches_reference(
    "elastic_net_errors",
    points=2,
    needs=scaled_inside_folds,
    at_least=1,
    what="the RMSE per fold",
    tolerance=1e-4,
    advice="Scale inside the pipeline, pass on both settings, and return the positive root "
    "of each fold's mean squared error.",
)
def fold_errors(draw: Draw) -> Iterator[Case]:
    """The RMSE of each fold is right on unseen customers."""
    for n in range(3):
        yield *spending(draw.seed(n)), folds(draw, n), *draw.rng(n).uniform([1.5, 0.7], [3, 0.9])


def in_use(new: pd.DataFrame, result: Any) -> dict[str, Any]:
    model, rmse = expect(result, "(model, rmse)").items(2)
    return {"rmse": rmse, "predictions": expect(model, "the model").model("predict").predict(new)}


def one_alpha(student: Function, draw: Draw) -> Iterator[Callable[[], None]]:
    """With one alpha, since the task itself asks for the best of several scores."""
    X, y = spending(draw.seed(), rows=300, noise=2)
    yield cross_validation(
        student, draw, X, y, metric="rmse", call=lambda X, y, cv: (X, y, [8], cv)
    ).assert_no_leak


@naming_leaks(one_alpha, allowed=("selection-leak",))
@check("tuned_ridge", points=3)
def chosen_and_refitted(student: Function, reference: Function, draw: Draw) -> None:
    """The best alpha's RMSE is right, and its model is refitted on all the rows."""
    new, _ = spending(draw.seed("new"), rows=20)
    cases = ((*spending(draw.seed(n), 60), [0.01, 8 + n, 900], folds(draw, n)) for n in range(6))
    compare(
        student,
        reference,
        cases,
        at_least=2,
        view=partial(in_use, new),
        advice="Choose by the mean of the folds' held-out RMSE, not by R² or MSE. Return that "
        "mean, and the pipeline refitted on all the rows.",
    )
