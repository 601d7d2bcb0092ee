"""Choose the rows and folds on which a function is probed."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from autograder.tracing.records import Floats, Ints

Fold = tuple[Ints, Ints]  # positions of the training and the held-out rows

# The share of the rows that each fold holds out. They are unequal, so that a table's size tells
# which fold it is, and large, so that changing one fold's rows can move a median.
FEW_FOLDS = (0.40, 0.27, 0.33)
FIVE_FOLDS = (0.23, 0.18, 0.19, 0.195, 0.205)
MIN_ROWS = 60
_RAREST = 0.15  # the least share of a sample that either of two classes gets


def checked(X: Any, y: Any, after_outcome: Sequence[Hashable]) -> tuple[pd.DataFrame, pd.Series]:
    """The instructor's data, or an error that says what is wrong with it."""
    X, y = pd.DataFrame(X), pd.Series(y)
    if len(X) != len(y) or len(y) < MIN_ROWS:
        raise ValueError(f"X and y need the same number of rows, at least {MIN_ROWS}")
    if not X.columns.is_unique:
        raise ValueError("two columns of X have the same name")
    if absent := [name for name in after_outcome if name not in X]:
        raise ValueError(f"after_outcome lists columns that X lacks: {absent}")
    return X, y


def sample(
    rows: int, total: int, classes: Floats | None, groups: Ints | None, rng: np.random.Generator
) -> Ints:
    """About `rows` positions in random order: whole groups, or else enough of each class."""
    if groups is not None:
        order = rng.permutation(groups.max() + 1)[groups]
        return rng.permutation(np.flatnonzero(order <= np.sort(order)[:rows][-1]))
    order = rng.permutation(total)
    if classes is None:
        return order[:rows]
    least = int(rows * _RAREST * 2 / len(np.unique(classes)))
    rank = pd.Series(order).groupby(classes[order]).cumcount().to_numpy()
    return rng.permutation(order[np.argsort(rank >= least, kind="stable")[:rows]])


def partition(
    shares: Sequence[float], rows: int, classes: Floats | None, groups: Ints | None
) -> list[Fold]:
    """Each row is held out once. The rows are in random order already."""
    if groups is not None:
        place = pd.Series(pd.factorize(groups)[0]).rank(pct=True).to_numpy()
    else:
        strata = np.zeros(rows) if classes is None else classes
        # Scattered, so that the folds are not runs of neighbouring rows.
        scatter = pd.Series(np.arange(rows) * 0.6180339887 % 1)
        place = scatter.groupby(strata).rank(pct=True).to_numpy()
    fold = np.searchsorted(np.cumsum(shares)[:-1], place)
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(len(shares))]


def forward(shares: Sequence[float], rows: int) -> list[Fold]:
    """Each fold trains on the rows before it."""
    edges = (rows * (0.45 + 0.55 * np.cumsum([0, *shares]))).round().astype(int)
    return [(np.arange(edges[k]), np.arange(edges[k], edges[k + 1])) for k in range(len(shares))]
