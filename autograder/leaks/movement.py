"""What differs between two runs, for the predictions of one set of rows."""

from dataclasses import dataclass
from enum import Flag, auto

import numpy as np
from numpy.typing import NDArray

from autograder.leaks.metrics import in_same_order
from autograder.leaks.reading import Reading, Side
from autograder.tracing.records import Fit, Floats, Ints, Prediction, Trace
from autograder.tracing.sketch import same

Mask = NDArray[np.bool_]


class Moved(Flag):
    NOTHING = 0
    TRAINING = auto()  # the features that a final estimator was fitted on
    LABELS = auto()  # or their labels and weights
    SETTINGS = auto()
    INPUTS = auto()  # what it was given for rows that we left alone
    OUTPUT = auto()  # what was predicted for those rows
    WIDTH = auto()  # the number of columns, which a new category is enough to change
    CATEGORIES = auto()  # and that is all that happened, so the rest cannot be compared


FITTED = Moved.TRAINING | Moved.LABELS


@dataclass(frozen=True, eq=False)
class Cover:
    """A prediction that holds one for each row of a side."""

    prediction: Prediction
    at: Ints | None  # where those rows are, if it holds others too
    sure: bool  # that its rows are the side's in order, and not just as many

    def of(self, values: Floats) -> Floats:
        return values if self.at is None else values[self.at]


def covers(reading: Reading, side: Side) -> list[Cover]:
    rows, total = side.rows, len(reading.run.labels)
    possible = [
        Cover(prediction, None if len(prediction.output) == len(rows) else rows, False)
        for prediction in reading.run.trace.predictions
        if len(prediction.output) in (len(rows), total)
    ]
    scored = set()
    for score, predicted in reading.calls_on(rows):
        earlier = (c for c in reversed(possible) if c.prediction.order < score.order)
        scored.add(
            next((c for c in earlier if follows(predicted, c.of(c.prediction.output))), None)
        )
    found = []
    for cover in possible:
        # An index that counts from zero may have been reset, and says nothing.
        named = is_index(cover.prediction.data.index, rows) and rows.max() >= len(rows)
        if cover in scored or named:
            found.append(Cover(cover.prediction, cover.at, True))
        elif side.given and side.position is not None:
            found.append(cover)
    return found


def is_index(index: Ints | None, rows: Ints) -> bool:
    return index is not None and np.array_equal(index, rows)


def follows(predicted: Floats, output: Floats) -> bool:
    """Whether these predictions are a model's output, perhaps cut at a threshold or rescaled."""
    levels = np.unique(predicted)
    if len(levels) == 2:
        first, second = (output[predicted == level] for level in levels)
        return bool(first.max() < second.min() or second.max() < first.min())
    return len(levels) > 2 and in_same_order(predicted, output)


def model_moved(before: Trace, old: Prediction, after: Trace, new: Prediction) -> Moved:
    """How the final estimators behind the same prediction differ between two runs."""
    if len(old.fits) != len(new.fits):
        return Moved.SETTINGS
    moved = Moved.NOTHING
    for first, second in zip(old.fits, new.fits, strict=True):
        a, b = before.fits[first], after.fits[second]
        if _only_categories(a, b):
            return Moved.CATEGORIES
        for flag, equal in (
            (Moved.TRAINING, same(a.data.sketch, b.data.sketch)),
            (Moved.WIDTH, a.data.width == b.data.width),
            (Moved.LABELS, same(a.labels, b.labels) and same(a.weights, b.weights)),
            (Moved.SETTINGS, a.settings == b.settings),
        ):
            moved |= Moved.NOTHING if equal else flag
    return moved


def _only_categories(a: Fit, b: Fit) -> bool:
    """Whether two training tables differ only by columns for categories that neither holds."""
    if a.columns is None or b.columns is None or same(a.data.sketch, b.data.sketch):
        return False
    shared = np.isclose(a.columns[:, None], b.columns, rtol=1e-8)
    unmatched = (~shared.any(axis=0)).sum() + (~shared.any(axis=1)).sum()
    if a.data.width == b.data.width:
        return not unmatched and len(a.columns) < a.data.width
    return bool(unmatched <= 1)  # with `drop_first`, another category may now be the first


def rows_moved(cover: Cover, new: Prediction, untouched: Mask) -> Moved:
    """How the same prediction differs for the rows of its side that we left alone."""
    old = cover.prediction

    def differ(first: Floats, second: Floats) -> bool:
        return len(first) == len(second) == len(old.output) and not same(
            cover.of(first)[untouched], cover.of(second)[untouched]
        )

    if not cover.sure and differ(old.data.sketch, new.data.sketch):
        lost = ~np.isin(cover.of(old.data.sketch), new.data.sketch)
        if lost.sum() <= (~untouched).sum():  # the rows may only be in another order
            return Moved.NOTHING
    inputs = any(differ(a.sketch, b.sketch) for a, b in zip(old.inputs, new.inputs, strict=False))
    return (Moved.INPUTS if inputs else Moved.NOTHING) | (
        Moved.OUTPUT if differ(old.output, new.output) else Moved.NOTHING
    )


def trained_on(trace: Trace, cover: Cover) -> int:
    """How many of the side's rows were in the model's training data; 0 if chance could say so."""
    prediction, most = cover.prediction, 0
    fits = [trace.fits[n] for n in prediction.fits]
    pairs = [(rows, fit.data) for rows in prediction.inputs for fit in fits]
    if prediction.fit is not None:
        pairs.append((prediction.data, trace.fits[prediction.fit].data))
    for rows, training in pairs:
        if len(rows.sketch) == len(prediction.output):
            sketch = cover.of(rows.sketch)
            if len(np.unique(sketch)) > 0.9 * len(sketch):
                most = max(most, int(np.isin(sketch, training.sketch).sum()))
    return most if most > 0.2 * len(cover.of(prediction.output)) else 0
