"""Predictions that were scored on hidden rows, as a leaderboard measures them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse

from autograder.leaks.metrics import FOR_CLASSES, Metric
from autograder.model import Measurement
from autograder.tracing.records import Floats, Mask

_BLOCK_ROWS, _FEWEST_BLOCKS, _MOST_BLOCKS = 40, 20, 100
_collected: ContextVar[list["Predictions"] | None] = ContextVar("collected", default=None)


@dataclass(frozen=True)
class Predictions:
    metric: Metric
    truth: Floats
    student: Floats
    reference: Floats
    baseline: Floats
    # Where known, the rows that were scored and that were learned from: tables, or `(X, y)` pairs.
    scored: Any = None
    learned: tuple[Any, ...] = ()

    def measure(self, rows: Mask | None = None) -> Measurement:
        """On all rows, or on these. A block holds neighbours, to allow for runs of like days."""
        kept = slice(None) if rows is None else rows
        truth, student, metric = self.truth[kept], self.student[kept], self.metric

        def score(predicted: Floats, labels: Floats = truth) -> float:
            return metric(labels, predicted) if len(labels) else np.nan

        count = min(max(len(truth) // _BLOCK_ROWS, _FEWEST_BLOCKS), _MOST_BLOCKS, len(truth))
        block = np.arange(len(truth)) * count // max(len(truth), 1)
        return Measurement(
            metric=metric.name,
            higher_is_better=metric.higher_is_better,
            rows=len(truth),
            baseline=score(self.baseline[kept]),
            reference=score(self.reference[kept]),
            score=score(student),
            jackknife=tuple(score(student[block != n], truth[block != n]) for n in range(count)),
            right=_bits(student == truth) if metric is FOR_CLASSES["accuracy"] else None,
        )

    def unused_by(self, earlier: Iterable["Predictions"]) -> Mask:
        """Which of the scored rows were neither scored nor learned from in the earlier ones."""
        unused = np.ones(len(self.truth), dtype=bool)
        keys = None if self.scored is None else _keys(self.scored)
        for each in earlier:
            if np.array_equal(each.truth, self.truth):
                unused[:] = False
            elif keys is not None and each.scored is not None:
                used = np.concatenate([_keys(table) for table in (each.scored, *each.learned)])
                unused &= ~np.isin(keys, used)
        return unused


@contextmanager
def collecting() -> Iterator[list[Predictions]]:
    """The predictions that are scored within, whatever the check then makes of their credit."""
    found: list[Predictions] = []
    token = _collected.set(found)
    try:
        yield found
    finally:
        _collected.reset(token)


def collect(predictions: Predictions) -> None:
    if (found := _collected.get()) is not None:
        found.append(predictions)


def name_tables(scored: Any, learned: Iterable[Any]) -> None:
    """Say which tables the predictions that were last collected came from."""
    if found := _collected.get():
        found[-1] = replace(found[-1], scored=scored, learned=tuple(learned))


def _bits(mask: Mask) -> bytes:
    return np.packbits(mask).tobytes()


def _keys(table: Any) -> NDArray[np.uint64]:
    """Equal for rows that hold the same values."""
    if isinstance(table, tuple):
        return _keys(table[0]) * np.uint64(31) + _keys(table[1])
    if issparse(table):
        table = table.tolil()
        table = pd.DataFrame({"columns": table.rows, "values": table.data})
    elif not isinstance(table, pd.DataFrame):
        table = pd.DataFrame(np.asarray(table).reshape(np.shape(table)[0], -1))
    as_text = dict.fromkeys(table.columns[table.dtypes == np.dtype(object)], str)
    return np.asarray(pd.util.hash_pandas_object(table.astype(as_text), index=False))
