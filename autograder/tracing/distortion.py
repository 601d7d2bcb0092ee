"""Change chosen rows as hard as we can while keeping their values valid.

What only describes a table stays as it was: its types, its gaps, and the list and order of its
categories. Code may use those without leaking.
"""

from collections.abc import Hashable, Iterable
from typing import Any, Literal

import numpy as np
import pandas as pd

from autograder.tracing.records import Ints

Push = Literal["up", "down"]
PUSHES: tuple[Push, Push] = ("up", "down")

FEW_VALUES = 20  # a numeric column with no more than these may well be used as categories


def distort(
    table: pd.DataFrame,
    rows: Ints,
    columns: Iterable[Hashable] | None = None,
    push: Push = "up",
    gentle: bool = False,
) -> pd.DataFrame:
    """A copy with new values at these row positions. Dates are left alone.

    A gentle change stays within each column's range and adds no category. It is for code that
    refuses the other kind, or makes a column for each value.
    """
    changed = table.copy()
    wanted = set(table.columns if columns is None else columns)
    for number, name in enumerate(table.columns):
        column = table.iloc[:, number]
        if name in wanted and column.dtype.kind not in "mM":
            changed.isetitem(number, _distort_column(column, rows, push, gentle, number))
    return changed


def relabel(labels: pd.Series, rows: Ints, keep_counts: bool = False) -> pd.Series:
    """A copy in which these rows have other labels.

    With `keep_counts` the rows trade labels, so that code which samples by class draws as many
    random numbers as before.
    """
    values = labels.to_numpy(copy=True)
    if keep_counts:
        order = rows[np.argsort(values[rows], kind="stable")]
        values[order] = np.roll(values[order], len(order) // 2)
    elif is_discrete(labels):
        classes = np.unique(values)
        values[rows] = classes[np.searchsorted(classes, values[rows]) - 1]
    else:  # turned upside down, and moved to above the rest
        values[rows] = 3 * np.nanmax(values) - np.nanmin(values) - values[rows]
    return pd.Series(values, labels.index, labels.dtype, labels.name)


def is_discrete(labels: pd.Series) -> bool:
    return labels.dtype.kind not in "iuf" or bool(labels.nunique() <= FEW_VALUES)


def _distort_column(column: pd.Series, rows: Ints, push: Push, gentle: bool, number: int) -> Any:
    values = column.array.copy()
    codes, distinct = pd.factorize(column)  # numbered in order of first appearance
    rows = rows[codes[rows] >= 0]
    numeric = column.dtype.kind in "iuf"
    if numeric and len(distinct) > FEW_VALUES:
        values[rows] = _pushed(column, rows, push, gentle, number)
        return values
    if not numeric and len(distinct) > len(column) / 2 and _is_prose(column):
        values[rows] = distinct[0 if push == "up" else -1]
        return values
    # The first row of each category keeps it, so that their list and order stay the same.
    pool = np.sort(rows) if gentle else np.arange(len(codes))
    rows = np.setdiff1d(rows, pool[np.unique(codes[pool], return_index=True)[1]])
    if not len(rows):
        return values
    if numeric and len(distinct) > 2 and push == "up" and not gentle:
        values[rows] = _fitting(column, 2.0 * distinct.max() - distinct.min())
        return values
    if numeric:
        choice = distinct.argmax() if push == "up" else distinct.argmin()
    else:
        counts = np.bincount(codes[codes >= 0])[: max(codes[: rows.max()].max(), 0) // 2 + 2]
        choice = counts.argmin() if push == "up" else counts.argmax()
    values[rows[rows > np.argmax(codes == choice)]] = distinct[choice]
    return values


def _is_prose(column: pd.Series) -> bool:
    """Sentences are data to learn from, where other text is a list of categories or names."""
    return bool(column.dropna().head(50).astype(str).str.count(" ").mean() >= 4)


def _pushed(column: pd.Series, rows: Ints, push: Push, gentle: bool, number: int) -> Any:
    low, high = float(column.min()), float(column.max())
    span = high - low
    # Half of the rows share a value, to move a mode. The others differ, so that no two rows
    # become duplicates.
    turn = np.arange(len(rows))
    spread = np.where((turn + number) % 2, (turn + 1) / (len(rows) + 1), 0.0)
    if gentle:
        new = high - span * spread / 10 if push == "up" else low + span * spread / 10
    elif push == "up":  # each column by its own factor, which upsets their relative scale
        new = high + span * (3 + spread) * 3 ** (number % 3)
    elif low < 0:
        new = low - span * (3 + spread)
    else:  # keep the sign, for logarithms and roots
        new = low * (1 - spread) / 2 if low > 0 else span * spread / 100
    return _fitting(column, new)


def _fitting(column: pd.Series, values: Any) -> Any:
    kind = getattr(column.dtype, "numpy_dtype", column.dtype)
    if kind.kind in "iu":
        values = np.clip(np.round(values), np.iinfo(kind).min, np.iinfo(kind).max // 2)
    return np.asarray(values).astype(kind)
