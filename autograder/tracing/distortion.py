"""Change chosen rows as hard as we can while keeping their values valid.

What only describes a table stays as it was: its types, its gaps, and the list and order of its
categories. Code may use those without leaking.
"""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from autograder.tracing.lineage import positions_in
from autograder.tracing.records import Change, Ints, Push, Strength

PUSHES: tuple[Push, Push] = ("up", "down")
_MAX_COLUMNS = 70  # that are distorted
FEW_VALUES = 20  # a numeric column with no more than these may well be used as categories


def changed_columns(
    table: pd.DataFrame, source: int, change: Change, kept: Collection[str] = ()
) -> dict[int, pd.Series]:
    """The new values of a source's columns, by position. Dates, keys and `kept` are left alone."""
    targets, new = change.targets.get(source, ()), {}
    relabelled, rows = positions_in(source, change.labels), positions_in(source, change.features)
    for number in targets if len(relabelled) else ():
        column = table.iloc[:, number].reset_index(drop=True)
        known = np.flatnonzero(column.notna())
        among, new[number] = np.flatnonzero(np.isin(known, relabelled)), column.copy()
        keep_counts = change.strength is Strength.WITHIN_RANGE or change.push == "down"
        new[number].iloc[known] = relabel(
            column.iloc[known], among, keep_counts and is_discrete(column)
        ).array
    names = list(map(str, table.columns))
    chosen = [n for n, name in enumerate(names) if n not in targets and name not in kept]
    chosen = [n for n in chosen if not change.only or names[n] in change.only]
    if len(chosen) > _MAX_COLUMNS and change.donors is None:  # a sample, and those with gaps
        gaps, sample = table.isna().any().to_numpy(), {*chosen[:: len(chosen) // _MAX_COLUMNS + 1]}
        chosen = [number for number in chosen if number in sample or gaps[number]]
    for number in chosen if len(rows) else ():
        column = table.iloc[:, number].reset_index(drop=True)
        if column.dtype.kind in "mM" or (is_key(column) and not change.only):
            continue
        if change.donors is None:
            new[number] = _distorted(column, rows, change, number)
        elif len(donors := positions_in(source, change.donors)) == len(rows):
            order = np.arange(len(column))
            order[rows] = donors
            new[number] = column.iloc[order].reset_index(drop=True)
    return new


def changed_table(
    table: pd.DataFrame, source: int, change: Change, kept: Collection[str] = ()
) -> pd.DataFrame:
    changed = table.copy()
    for number, column in changed_columns(table, source, change, kept).items():
        changed.isetitem(number, column.array)
    return changed


def is_key(column: pd.Series) -> bool:
    """Whether a column only numbers its rows."""
    if column.dtype.kind not in "iuf" or not column.is_unique or (column % 1 != 0).any():
        return False
    return bool(float(column.max()) - float(column.min()) < 1.5 * len(column))


def rare_gaps(table: pd.DataFrame) -> Ints | None:
    """The rows that lack a value which nearly all have."""
    columns = (column for _, column in table.iloc[:, :200].items())
    gaps = (c.isna() if (found := as_numbers(c)) is None else found.isna() for c in columns)
    rare = [each.to_numpy() for each in gaps if 0 < each.sum() <= 100]
    rows = np.flatnonzero(np.any(rare, axis=0))
    return rows if 0 < len(rows) < 0.2 * len(table) else None


def as_numbers(column: pd.Series) -> pd.Series | None:
    """A column of amounts that was read as text, because of a blank or a question mark."""
    if column.dtype.kind != "O" or isinstance(column.dtype, pd.CategoricalDtype):
        return None
    if pd.to_numeric(column.head(20), errors="coerce").count() < 5:
        return None
    values = pd.to_numeric(column, errors="coerce").astype(float)
    return values if values.count() > 0.5 * len(values) and values.nunique() > FEW_VALUES else None


def _distorted(column: pd.Series, rows: Ints, change: Change, number: int) -> pd.Series:
    free = change.strength < Strength.WITHIN_RANGE
    amounts = as_numbers(column) if free else None
    # Without gaps, digits are more likely to be a list of postcodes or the like.
    if amounts is not None and (
        amounts.hasnans or (amounts % 1 != 0).any() or amounts.nunique() > len(amounts) / 2
    ):
        changed = _distorted(amounts, rows, change, number)
        text = changed.map(lambda value: f"{value:.15g}")
        return column.mask(changed.notna() & (changed != amounts), text)
    if _is_prose(column):  # no new words, but other counts of them
        extra = column.dropna().iloc[0 if change.push == "up" else -1]
        return column.mask(np.isin(column.index, rows), column + " " + extra if free else extra)
    whole = column.dtype.kind != "f" or bool((column.dropna() % 1 == 0).all())
    if whole and change.strength is Strength.ONLY_DECIMALS:
        return column
    # Code looks up the values of a short list, and fails on a new one.
    listed = isinstance(column.name, str) and column.nunique() <= FEW_VALUES
    gentle = not free or (change.strength is Strength.NO_NEW_CATEGORIES and listed)
    given = column.astype(object) if whole and not free else column
    values = _distort_column(given, rows, change.push, gentle and given.dtype.kind in "iuf", number)
    return pd.Series(values, name=column.name).astype(column.dtype)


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
    first = column.dropna().head(50)
    wordy = column.dtype.kind == "O" and len(first) > 0 and all(type(v) is str for v in first)
    return bool(
        wordy
        and first.astype(str).str.count(" ").median() >= 4
        and first.nunique() > 0.8 * len(first)
    )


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
