"""After the first run: find each model's outcome, and each source's dates, groups and copies."""

import itertools
import re
from typing import Any

import numpy as np
import pandas as pd

from autograder.tracing.distortion import FEW_VALUES, rare_gaps
from autograder.tracing.lineage import positions_in, positions_of
from autograder.tracing.recorder import Recorder, unfailing
from autograder.tracing.records import (
    ROW_BITS,
    Declared,
    Floats,
    Input,
    Ints,
    Outcome,
    Rows,
    Source,
)
from autograder.tracing.sketch import numbers, same

MAX_HORIZON = 31  # rows by which a label may be ahead of its features
_SAMPLE = 3000
MIN_GROUPS = 15
MAX_GROUP = 60  # rows; more make a category, such as a shop, and not an individual
_DATE = re.compile(r"\s*(\d{4}[-/.]\d{1,2}\b|\d{1,2}[-/. ](\d{1,2}|[A-Za-z]{3,})[-/. ]\d{2,4})")


def describe_sources(recorder: Recorder, declared: Declared) -> None:
    trace, tables = recorder.trace, recorder.sources.tables
    inputs = [fit.data for fit in trace.fits] + [made.data for made in trace.predictions]
    inputs += [fit.labels for fit in trace.fits]
    inputs += [side for each in trace.comparisons for side in (each.actual, each.predicted)]
    used = _sources(*{id(each.rows): each.rows for each in inputs}.values())
    # Picking from a table of correlations, say, is no split, and must follow the values.
    for key, number in recorder.filters.sources.items():
        if number not in used:
            del trace.replay.row_filters[key]
    used &= tables.keys()
    for number in used:
        with unfailing():
            _describe(trace.sources[number], tables[number], declared)
    found: dict[object, tuple[Input, Outcome]] = {}
    for each in trace.comparisons:
        made = [trace.predictions[n] for n in each.predictions[:1]]
        fits = [n for p in made for n in (p.fit, *p.fits[-1:]) if n is not None] or each.fits
        fit = next(
            (f for n in fits if len((f := trace.fits[n]).labels.sketch) and f.data.rows), None
        )
        labels = fit.labels if fit else each.actual
        features = fit.data.rows if fit else made[0].data.rows if made else each.predicted.rows
        if features and len(features.layers[0]) != len(labels.sketch):
            features = None
        line = (fit or each).site, (fit or each).inner, *sorted(_sources(features, labels.rows))
        if line not in found or _disagree(labels, found[line][0]):
            outcome = Outcome({}, False)
            with unfailing():
                outcome = _outcome(recorder, declared, features, labels.rows, labels.sketch, used)
            found[line] = labels, outcome
        trace.outcomes[each.key] = found[line][1]


def _disagree(labels: Input, others: Input) -> bool:
    """Whether the same rows have other labels, as in a loop over several outcomes."""
    if not (labels.rows and others.rows):
        return False
    ids, *at = np.intersect1d(labels.rows.layers[0], others.rows.layers[0], return_indices=True)
    return not same(labels.sketch[at[0][ids >= 0]], others.sketch[at[1][ids >= 0]])


def _sources(*tables: Rows | None) -> set[int]:
    layers = [layer for rows in tables if rows for layer in rows.layers]
    return {int(number) for layer in layers for number in pd.unique(layer >> ROW_BITS)}


def _outcome(
    recorder: Recorder,
    declared: Declared,
    features: Rows | None,
    labelled: Rows | None,
    labels: Floats,
    used: set[int],
) -> Outcome:
    tables, sources = recorder.sources.tables, recorder.trace.sources
    layers: dict[int, Ints] = {}
    for layer in (layer for rows in (features, labelled) if rows for layer in rows.layers):
        for number in used.intersection(pd.unique(layer >> ROW_BITS).tolist()):
            layers.setdefault(number, layer)
    shifted = any(sources[number].lagged for number in layers)
    best, same_row = None, True
    # Labels that a loop gathered look generated, so we first seek them further along the series.
    gathered = {n for n in layers if shifted and sources[n].kind == "generated"}
    gathered = {n for n in gathered if not sources[n].lagged}
    horizon = range(MAX_HORIZON + 1 if shifted else 1)
    for among, ahead in itertools.product((layers.keys() - gathered, gathered), horizon):
        matches = [
            (rank, sources[number].kind == "generated", number, column)
            for number in among
            for rank, column in _matches(
                tables[number], sources[number], number, layers[number], labels, ahead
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
        same_row, wanted = False, recorder.lagged_columns
        for number in layers:  # the noise in a generated series
            table, source = tables[number], sources[number]
            noisy = source.width == 1 and table.dtypes.iloc[0].kind == "f"
            if source.kind == "generated" and source.lagged and noisy:
                columns[number] = (0,)
    else:
        table, source = tables[best[0]], sources[best[0]]
        twins = _twins(table, best[1]) if source.kind == "file" else []
        twins += np.flatnonzero(table.columns.isin(declared.after_outcome)).tolist()
        columns[best[0]] = (best[1], *twins)
        wanted = {name for name in table.columns[[best[1], *twins]] if isinstance(name, str)}
    for number in used - columns.keys():  # such as a separate file of test rows
        if named := np.flatnonzero(tables[number].columns.isin(wanted)).tolist():
            columns[number] = tuple(named)
    for number in layers.keys() - _sources(features) if features or best is None else ():
        columns.setdefault(number, tuple(range(sources[number].width)))
    for number, layer in layers.items():
        source, own = sources[number], layer >> ROW_BITS == number
        if not ((declared.ordered or declared.time) and source.series):
            _judge_series(source, layer, number, labels)
        if source.groups is None and not source.series:
            _find_groups(source, tables[number], positions_of(layer[own]), labels[own])
    return Outcome(columns, same_row)


def _find_groups(source: Source, table: pd.DataFrame, at: Ints, labels: Floats) -> None:
    """A column of individuals: each has a few rows, which are alike in outcome and in features."""
    if not 1 < table.shape[1] <= 200 or len(np.unique(at)) < len(at):
        return
    values = numbers(table.iloc[at])
    amounts = [column for column in values.T if len(pd.unique(column)) > FEW_VALUES]
    for number, (name, column) in enumerate(table.items()):
        codes = pd.factorize(column, sort=column.dtype.kind in "iu")[0]
        sizes = np.bincount(codes + 1)
        if column.dtype.kind not in "iuO" or not MIN_GROUPS < len(sizes) >= len(codes) / MAX_GROUP:
            continue
        if (sizes[codes + 1] > 1).mean() < 0.9 or likeness(codes[at], labels) < 0.5:
            continue
        # Neighbouring amounts, such as ages, have similar outcomes. Neighbouring ids have not.
        means = pd.Series(labels).groupby(codes[at]).mean()
        smooth = column.dtype.kind != "O" and means.autocorr() > 0.4
        others = (each for each in amounts if not np.array_equal(each, values[:, number]))
        if not smooth and any(
            likeness(codes[at], np.nan_to_num(x)) > 0.8
            for x in others
            if not np.array_equal(x, labels)
        ):
            source.groups, source.group_column = codes.astype(np.int64), str(name)
            return


def likeness(groups: Ints, values: Floats) -> float:
    """How much knowing a row's group says of its value: the intraclass correlation."""
    means = pd.Series(values).groupby(groups).transform("mean")
    spare = len(values) - len(np.unique(groups))
    if spare < 10 or not values.var():
        return 0
    return float(1 - ((values - means) ** 2).sum() / spare / values.var())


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
        bands = np.count_nonzero(rises) < classes <= min(FEW_VALUES, len(labels) / 10)
        monotonic = (rises >= 0).all() or (rises <= 0).all()
        if distinct <= min(FEW_VALUES, len(labels) / 3) or monotonic or bands:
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


def _describe(source: Source, table: pd.DataFrame, declared: Declared) -> None:
    source.columns = tuple(map(str, table.columns[:2000]))
    columns = [table.index.to_series(), *(table.iloc[:, n] for n in range(min(source.width, 200)))]
    for column in columns:
        named = str(column.name) == declared.time
        dates = _dates(column) if named or not declared.time else None
        if named and dates is None:
            dates = pd.factorize(column, sort=True)[0]
        if dates is not None and source.times is None:
            regular, ordered = _is_regular(dates), named or declared.ordered
            source.series, source.events = ordered or regular, ordered and not regular
            if source.series or source.lagged:
                source.times = np.unique(dates, return_inverse=True)[1].astype(np.int64)
        if str(column.name) == declared.group:
            source.groups, source.group_column = (
                pd.factorize(column)[0].astype(np.int64),
                declared.group,
            )
            source.declared_groups = True
    source.rare_gaps = rare_gaps(table)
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
