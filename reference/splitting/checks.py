"""Checks for the lab on splitting data."""

from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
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
from autograder.leaks import (
    Mistake,
    assert_apart,
    assert_unmoved,
    cross_validation,
    own_folds,
    tune_then_test,
)

from ..leak_names import naming_leaks
from ..mercafresh import NUMERIC, PUBLIC_SEED, churn, complete_xy

SHARES = (0.6, 0.2, 0.2)
SLACK = 3  # rows of a class by which a part may miss its share


def public_files() -> dict[str, pd.DataFrame]:
    X, y, ids = monthly(PUBLIC_SEED, customers=250)
    return {
        "churn_complete.csv": churn(PUBLIC_SEED, missing=False)[[*NUMERIC, "churn"]],
        "monthly.csv": pd.concat([ids, X, y], axis=1),
    }


def monthly(seed: int, customers: int) -> tuple[pd.DataFrame, pd.Series, pd.Series]:
    """Two to four similar rows for each customer, mixed: features, labels and customer ids."""
    X, y = complete_xy(seed, customers)
    rng = np.random.default_rng([seed, 1])
    who = rng.permutation(np.repeat(np.arange(customers), rng.integers(2, 5, customers)))
    rows = X.iloc[who].reset_index(drop=True)
    drift = rng.normal(1, 0.04, rows.shape)
    drift[:, rows.columns.isin(["orders_last_90d", "support_tickets"])] = 1
    rows = (rows * drift).round({name: 3 if X[name].max() < 1 else 1 for name in X})
    rows["satisfaction"] = rows["satisfaction"].clip(upper=10)
    return rows, y.iloc[who].reset_index(drop=True), pd.Series(who + 1001, name="customer_id")


def positions(rows: Any) -> list[float]:
    return sorted(expect(rows, "each set of row positions").array((None,)).tolist())


def three_parts(result: Any) -> list[list[float]]:
    return [positions(part) for part in expect(result, "the split").items(3)]


@check("three_way_split", points=2)
def stratified_parts(student: Function, draw: Draw) -> None:
    """Every row is in one part, and the parts get 60%, 20% and 20% of each class."""
    # Enough rows and draws that a plain shuffle is not stratified by luck.
    for n in range(4):
        rng = draw.rng(n)
        y = pd.Series(rng.random(rng.integers(4000, 5000)) < rng.uniform(0.2, 0.3), dtype=int)
        parts = three_parts(student(y, int(rng.integers(1000))))
        # Parts that hold labels, and not positions, are another mistake.
        if all(len(set(part)) == len(part) for part in parts):
            assert_apart(student, parts)
        if sorted(row for part in parts for row in part) != list(range(len(y))):
            raise Wrong(
                "The three parts do not hold each row position exactly once.",
                advice="Split the positions, not the labels. Take the second split from the "
                "positions that the first one left over, not from a new count that starts at 0.",
                kind="not-a-partition",
            )
        counts = np.array([np.bincount(y[np.array(part, int)], minlength=2) for part in parts])
        excess = counts - np.outer(SHARES, np.bincount(y))
        if np.abs(excess.sum(axis=1)).max() > 2 * SLACK:
            raise Wrong(
                "The parts are not 60%, 20% and 20% of the rows, in that order.",
                advice="A second split takes its share of the rows that are left, not of all rows.",
                kind="wrong-sizes",
            )
        if np.abs(excess).max() > SLACK:
            raise Wrong(
                "The parts do not get their shares of the churners.",
                advice="Stratify every split that you make, each by the labels of its own rows.",
                kind="not-stratified",
            )


@check("three_way_split", points=1, needs=stratified_parts)
def seed_decides(student: Function, draw: Draw) -> None:
    """The same seed gives the same split, and another seed another."""
    _, y = complete_xy(draw.seed(), rows=300)
    assert_seeded(student, lambda seed: (y, seed), draw.seed() % 1000, view=three_parts)
    # Each step of the split needs the seed, so every part has to move with it.
    one, other = (three_parts(student(y, seed)) for seed in (1, 2))
    if any(a == b for a, b in zip(one, other, strict=True)):
        raise Wrong(
            "One of the parts is the same whatever `seed` is.",
            advice="Give `seed` to every step that shuffles, in place of a fixed number.",
            kind="seed-ignored",
        )


def nth_model(n: int) -> Any:
    """The first depends on the columns' scale, so that scaling before a split moves its score."""
    return GaussianNB() if n else KNeighborsClassifier(3)


def lotteries(draw: Draw) -> Iterator[Case]:
    for n in range(6):
        model = DecisionTreeClassifier(max_depth=3, random_state=0) if n % 2 else nth_model(n)
        seeds = draw.rng("seeds", n).choice(1000, 2 + n % 2, replace=False).tolist()
        yield model, *complete_xy(draw.seed(n), rows=300), seeds


def split_held_out(student: Function, draw: Draw) -> Iterator[Callable[[], None]]:
    X, y = complete_xy(draw.seed())
    yield own_folds(
        student, draw, X, y, call=lambda X, y: (GaussianNB(), X, y, [7, 8, 9])
    ).assert_no_leak


@naming_leaks(split_held_out)
@check("seed_lottery", points=2)
def score_per_seed(student: Function, reference: Function, draw: Draw) -> None:
    """Each seed's F1 is right on unseen customers."""
    compare(
        student,
        reference,
        lotteries(draw),
        at_least=2,
        what="the list of scores",
        advice="Split afresh for each seed, exactly as the task says, and return after the "
        "loop, with one F1 for each seed.",
    )


def rounds(result: Any) -> list[list[list[float]]]:
    pairs = expect(list(result), "the list of rounds").items()
    return [[positions(side) for side in expect(pair, "each round").items(2)] for pair in pairs]


@matches_reference(
    "kfold_indices",
    points=2,
    view=rounds,
    what="the list of rounds",
    advice="Every fold has `n_rows // k` rows, and the first `n_rows % k` folds have one more.",
)
def blocks_in_order(draw: Draw) -> Iterator[Case]:
    """The folds are blocks in order, and the first ones take the spare rows."""
    k, size = draw.rng().integers(4, 9, 2).tolist()
    yield from [(k * size + 2, k), (2 * size, 2), (k, k)]


@check("kfold_indices", points=1, needs=blocks_in_order, examples=5)
@given(k=st.integers(2, 12), extra=st.integers(0, 40))
def held_out_once(student: Function, k: int, extra: int) -> None:
    """For any size, each row is held out once and trains in all the other rounds."""
    rows = list(range(k + extra))
    found = rounds(student(len(rows), k))
    held_out = [row for _, fold in found for row in fold]
    if len(found) != k or held_out != rows or any(sorted(a + b) != rows for a, b in found):
        raise Wrong(
            "For some sizes, the `k` rounds do not hold each row out once and train on the rest.",
            advice="Try `n_rows` equal to `k`, and sizes that `k` divides and does not divide.",
        )


def report_held_out(student: Function, draw: Draw) -> Iterator[Callable[[], None]]:
    X, y = complete_xy(draw.seed())
    yield cross_validation(
        student, draw, X, y, call=lambda X, y, cv: (GaussianNB(), X, y, cv)
    ).assert_no_leak


@naming_leaks(report_held_out)
@matches_reference(
    "score_report",
    points=2,
    at_least=1,
    what="the report",
    advice="Log loss needs probabilities, not labels. It is positive, and so is every "
    "standard deviation. Do not round.",
)
def three_metrics(draw: Draw) -> Iterator[Case]:
    """Each metric has the right mean, spread and sign."""
    for n in range(4):
        model = make_pipeline(StandardScaler(), LogisticRegression(C=draw.rng(n).uniform(0.3, 3)))
        folds = StratifiedKFold(3, shuffle=True, random_state=draw.seed("folds", n))
        yield model, *complete_xy(draw.seed(n), rows=250), folds


@check("grouped_scores", points=1)
def customers_stay_whole(student: Function, draw: Draw) -> None:
    """Nothing about a held-out customer reaches the model."""
    X, y, ids = monthly(draw.seed(), customers=300)
    own_folds(student, draw, X, y, groups=ids).assert_no_leak()


@matches_reference(
    "grouped_scores",
    points=2,
    needs=customers_stay_whole,
    at_least=1,
    what="the F1 per fold",
    advice="Use the model and the grouped splitter that the task names, pass the customers "
    "as `groups`, and score by F1.",
)
def grouped_fold_scores(draw: Draw) -> Iterator[Case]:
    """The fold scores are right on unseen customers."""
    for n in range(4):
        yield monthly(draw.seed(n), customers=150)


def counts_held_out(student: Function, draw: Draw) -> Iterator[Callable[[], None]]:
    X, y = complete_xy(draw.seed())
    yield own_folds(
        student, draw, X, y, call=lambda X, y: (GaussianNB(), X, y, [3], 1)
    ).assert_no_leak


@naming_leaks(counts_held_out)
@matches_reference(
    "compare_fold_counts",
    points=2,
    at_least=1,
    what="the summary",
    advice="Take the mean and spread over every fold of every repeat at once, and do not round.",
)
def scores_and_cost(draw: Draw) -> Iterator[Case]:
    """The scores and the number of fits are right for each k."""
    for n in range(3):
        yield nth_model(n), *complete_xy(draw.seed(n), 150), [2, 3 + n], 3


def each_row_held_out(student: Function, draw: Draw) -> Iterator[Callable[[], None]]:
    X, y = complete_xy(draw.seed())
    yield own_folds(
        student, draw, X, y, rows=60, call=lambda X, y: (GaussianNB(), X, y)
    ).assert_no_leak


@naming_leaks(each_row_held_out)
@matches_reference(
    "leave_one_out_f1",
    points=2,
    at_least=2,
    what="the F1",
    advice="One row has no F1 of its own. Collect every row's held-out prediction, and "
    "compute a single F1 from them all.",
)
def pooled_f1(draw: Draw) -> Iterator[Case]:
    """The F1 is that of the pooled held-out predictions."""
    # Few rows, since each is a fit, with enough churners for F1 to take many values.
    for n in range(8):
        X, y = complete_xy(draw.seed(n), rows=200)
        rows = np.sort(np.r_[np.flatnonzero(y)[: 8 + n % 3], np.flatnonzero(y == 0)[:13]])
        yield nth_model(n), X.iloc[rows].reset_index(drop=True), y[rows].reset_index(drop=True)


def protocols(draw: Draw) -> Iterator[Case]:
    for n in range(8):
        train, test = complete_xy(draw.seed("train", n), 150), complete_xy(draw.seed(n), 500)
        yield nth_model(n), *train, *test, KFold(3, shuffle=True, random_state=draw.seed("cv", n))


def test_set_locked(student: Function, draw: Draw) -> Iterator[Callable[[], None]]:
    model, (_, *train, X_test, y_test, cv) = GaussianNB(), next(protocols(draw))
    other = complete_xy(draw.seed("other"), rows=50)
    yield lambda: assert_unmoved(
        student,
        (model, *train, X_test, y_test, cv),
        (model, *train, *other, cv),
        # Both, since either may be the test score in the wrong place.
        lambda *both: bool(np.not_equal(*(expect(each).array((3,)) for each in both))[:2].all()),
        Mistake(
            "overlap-leak",
            "Your code cuts the folds from rows that include the test set, so any choice made "
            "from their scores has seen the test rows.",
            "Cut the folds from the training set alone.",
        ),
        change="We swapped the test set for another.",
        moved="Your cross-validated scores changed.",
    )
    X, y = complete_xy(draw.seed())
    yield tune_then_test(student, draw, X, y, call=lambda *sets: (model, *sets, cv)).assert_no_leak
    yield cross_validation(
        student, draw, X, y, call=lambda X, y, cv: (model, X, y, *other, cv), scores=itemgetter(0)
    ).assert_no_leak


@naming_leaks(test_set_locked)
@check("final_evaluation", points=3)
def whole_protocol(student: Function, reference: Function, draw: Draw) -> None:
    """The folds use the training set alone, and the refitted model is scored on the test set."""
    compare(
        student,
        reference,
        protocols(draw),
        at_least=2,
        what="(cv_mean, cv_std, test_f1)",
        advice="Cross-validate by F1 on the training set with `cv`, refit `model` on all of "
        "that set, and only then score the test set.",
    )
