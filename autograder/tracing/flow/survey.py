"""After the first run: find each model's outcome, and each source's dates, groups and copies."""

import re
from typing import Any

import numpy as np
import pandas as pd

from autograder.tracing.distortion import FEW_VALUES
from autograder.tracing.flow.listener import Listener, harmless
from autograder.tracing.flow.records import ROW_BITS, Source, Target, Use
from autograder.tracing.flow.sources import as_numbers, is_key, positions_in
from autograder.tracing.records import Floats, Ints
from autograder.tracing.sketch import numbers

MAX_HORIZON = 31  # rows by which a label may be ahead of its features
_SAMPLE = 3000
_FEW_GAPS = 100
_DATE = re.compile(r"\s*(\d{4}[-/.]\d{1,2}\b|\d{1,2}[-/. ](\d{1,2}|[A-Za-z]{3,})[-/. ]\d{2,4})")
_PERSON = re.compile(r"customer|client|patient|user|subject|person|account|member|student", re.I)


def survey(listener: Listener) -> None:
    report, tables = listener.report, listener.sources.tables
    used = {number for use in report.uses.values() for number in _sources(use)}
    # Picking from a table of correlations, say, is no split, and must follow the values.
    for key, number in listener.selector.sources.items():
        if number not in used:
            del report.selections[key]
    used &= tables.keys()
    for number in used:
        with harmless():
            _describe(report.sources[number], tables[number], listener.order.ordered)
    found: dict[object, Target] = {}
    asked = {n for each in report.trace.predictions for n in (each.fit, *each.fits[-1:])}
    for number, fit in enumerate(report.trace.fits):
        use = report.uses.get(fit.key)
        if number not in asked or fit.labels is None or use is None or use.rows is None:
            continue
        same = fit.site, fit.inner, *sorted(_sources(use))
        if same not in found:
            found[same] = Target({}, False)
            with harmless():
                found[same] = _target(listener, use, fit.labels, used)
        report.targets[fit.key] = found[same]


def _sources(use: Use) -> set[int]:
    layers = [layer for rows in (use.rows, use.labels) if rows for layer in rows.layers]
    return {int(number) for layer in layers for number in pd.unique(layer >> ROW_BITS)}


def _target(listener: Listener, use: Use, labels: Floats, used: set[int]) -> Target:
    tables, sources = listener.sources.tables, listener.report.sources
    layers: dict[int, Ints] = {}
    for layer in (layer for rows in (use.rows, use.labels) if rows for layer in rows.layers):
        for number in used.intersection(pd.unique(layer >> ROW_BITS).tolist()):
            layers.setdefault(number, layer)
    shifted = any(sources[number].lagged for number in layers)
    best, same_row = None, True
    for ahead in range(MAX_HORIZON + 1 if shifted else 1):
        matches = [
            (rank, sources[number].kind == "generated", number, column)
            for number, layer in layers.items()
            for rank, column in _matches(
                tables[number], sources[number], number, layer, labels, ahead
            )
        ]
        if matches:
            (loose, _), _, *best = min(matches)
            # Generated features may be drawn by class, and a generated label from a feature.
            kind = sources[best[0]].kind
            same_row = not ahead and kind != "generated" and not (loose and kind == "simulated")
            break
    columns: dict[int, tuple[int, ...]] = {}
    if best is None:
        same_row, wanted = False, listener.lagged_columns
        for number in layers:  # the noise in a generated series
            table, source = tables[number], sources[number]
            noisy = source.width == 1 and table.dtypes.iloc[0].kind == "f"
            if source.kind == "generated" and source.lagged and noisy:
                columns[number] = (0,)
    else:
        table, source = tables[best[0]], sources[best[0]]
        twins = _twins(table, best[1]) if source.kind == "file" else []
        twins += np.flatnonzero(table.columns.isin(listener.order.after_outcome)).tolist()
        columns[best[0]] = (best[1], *twins)
        wanted = {name for name in table.columns[[best[1], *twins]] if isinstance(name, str)}
    for number in used - columns.keys():  # such as a separate file of test rows
        if named := np.flatnonzero(tables[number].columns.isin(wanted)).tolist():
            columns[number] = tuple(named)
    for number in layers.keys() - _sources(Use(rows=use.rows)):
        columns.setdefault(number, tuple(range(sources[number].width)))
    for number in layers:
        if not (listener.order.ordered and sources[number].series):
            _judge_series(sources[number], layers[number], number, labels)
    return Target(columns, same_row)


def _matches(
    table: pd.DataFrame, source: Source, number: int, layer: Ints, labels: Floats, ahead: int
) -> list[tuple[tuple[bool, int], int]]:
    """The columns that these labels follow from, each with a rank: the lowest is likeliest."""
    positions, labels = positions_in(number, layer), labels[layer >> ROW_BITS == number]
    if ahead:
        order = np.arange(source.rows) if source.times is None else np.argsort(source.times)
        later = np.argsort(order)[positions] + ahead
        positions, labels = order[later[later < source.rows]], labels[later < source.rows]
    sample = np.arange(0, len(labels), len(labels) // _SAMPLE + 1)
    positions, labels = positions[sample], labels[sample]
    classes, found = len(np.unique(labels)), []
    if classes < 2 or len(labels) < 10:
        return []
    for column, values in enumerate(numbers(table.iloc[positions]).T):
        if classes > FEW_VALUES and (values == labels).mean() > 0.7:  # but for gaps or outliers
            found.append(((False, classes), column))
            continue
        known = ~np.isnan(values)
        order = np.lexsort((labels[known], values[known]))
        steps, rises = np.diff(values[known][order]), np.diff(labels[known][order])
        distinct = int(np.count_nonzero(steps)) + 1
        if known.mean() < 0.5 or distinct < 2 or rises[steps == 0].any():
            continue
        if distinct <= min(FEW_VALUES, len(labels) / 3) or (rises >= 0).all() or (rises <= 0).all():
            found.append(((distinct != classes, distinct), column))
    return found


def _twins(table: pd.DataFrame, target: int) -> list[int]:
    """Other columns that give the outcome away: another name for it, or parts that add up to it."""
    if len(table) < 50 or table.shape[1] > 200:
        return []
    values = numbers(table.iloc[:: len(table) // _SAMPLE + 1])
    outcome, others = values[:, target], [n for n in range(table.shape[1]) if n != target]
    classes = len(pd.unique(outcome))
    if classes <= FEW_VALUES:
        pairs = ((n, pd.DataFrame(values[:, [n, target]]).drop_duplicates()) for n in others)
        return [n for n, seen in pairs if len(seen) == classes == seen[0].nunique(dropna=False)]
    amounts = [n for n in others if len(pd.unique(values[:, n])) > FEW_VALUES]
    amounts = [n for n in amounts if np.isfinite(values[:, n]).all()]
    weights = np.linalg.lstsq(values[:, amounts], outcome)[0].round()
    parts = [n for n, weight in zip(amounts, weights, strict=True) if weight]
    exact = np.allclose(values[:, amounts] @ weights, outcome) and np.abs(weights).max() == 1
    return parts if exact and len(parts) <= 4 else []


def _describe(source: Source, table: pd.DataFrame, ordered: bool) -> None:
    columns = [table.index.to_series(), *(table.iloc[:, n] for n in range(min(source.width, 200)))]
    for column in columns:
        dates = _dates(column)
        if dates is not None and source.times is None:
            regular = _is_regular(dates)
            source.series, source.events = ordered or regular, ordered and not regular
            if source.series or source.lagged:
                source.times = np.unique(dates, return_inverse=True)[1].astype(np.int64)
        name = str(column.name)
        repeats = (is_key(name) or _PERSON.fullmatch(name)) and not column.is_unique
        if repeats and (source.groups is None or _PERSON.search(name)):
            source.groups = pd.factorize(column)[0].astype(np.int64)
            source.people = bool(_PERSON.search(name))
    amounts = [c if (found := as_numbers(c)) is None else found for c in columns[1:]]
    rare = [gaps for gaps in (c.isna().to_numpy() for c in amounts) if 0 < gaps.sum() <= _FEW_GAPS]
    if rare and np.any(rare, axis=0).mean() < 0.2:
        source.rare_gaps = np.flatnonzero(np.any(rare, axis=0))
    if source.kind == "file" and source.width >= 5:
        hashes = pd.util.hash_pandas_object(table, index=False)
        # The chance that two rows are equal, were the columns independent.
        chance = np.prod([(c.value_counts(True, dropna=False) ** 2).sum() for c in columns[1:]])
        if chance * len(table) < 1e-4 and hashes.duplicated().mean() > 0.2:
            source.copies = pd.factorize(hashes)[0].astype(np.int64)


def _dates(column: pd.Series) -> Ints | None:
    if column.dtype.kind == "O" and all(_DATE.match(str(value)) for value in column.head(10)):
        text = column.astype(str)
        readings = [pd.to_datetime(text, errors="coerce", dayfirst=day) for day in (False, True)]
        column = max(readings, key=lambda dates: (dates.count(), dates.is_monotonic_increasing))
    if column.dtype.kind != "M" or column.isna().any():
        return None
    return np.asarray(column.astype(np.int64), np.int64)


def _is_regular(dates: Ints) -> bool:
    """Whether there are about as many rows for each of some evenly spaced times."""
    times, counts = np.unique(dates, return_counts=True)
    gaps = np.diff(times)
    if len(times) < 24 or counts.max() > 1.5 * np.median(counts):
        return False
    return bool((np.abs(gaps / np.median(gaps) - 1) < 0.15).mean() > 0.6)


def _judge_series(source: Source, layer: Ints, number: int, labels: Floats) -> None:
    """Dates alone make no time series: one day's outcome must say something of the next."""
    if not (source.series or source.lagged):
        return
    positions, labels = positions_in(number, layer), labels[layer >> ROW_BITS == number]
    times = positions if source.times is None else source.times[positions]
    means: Any = pd.Series(labels).groupby(times).mean()
    means = means.reindex(range(means.index.min(), means.index.max() + 1))
    memory = np.nanmax([0, *(abs(means.autocorr(lag)) for lag in (1, 7))])
    remembers = memory > max(0.15, 4 / np.sqrt(means.count()))
    source.series = bool(remembers or (source.series and source.lagged))
