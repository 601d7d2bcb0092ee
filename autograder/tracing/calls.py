"""The ways in which the leak properties call a student's function, for `student.through`."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.model_selection import BaseCrossValidator, KFold, StratifiedKFold, TimeSeriesSplit

from autograder.tracing.distortion import is_discrete
from autograder.tracing.recorder import Recorder
from autograder.tracing.records import Floats, Ints, Plan, Trace, pack
from autograder.tracing.sketch import column_of, numbers
from autograder.tracing.watch import Watcher

Call = Callable[..., Any]
Traced = tuple[Any, NDArray[np.uint8]]

SOFT_FIRST = ("predict_proba", "decision_function", "predict")


class FixedFolds(BaseCrossValidator):  # type: ignore[misc]
    """Folds by position, whatever the values. It splits any other table in the usual way."""

    shuffle, random_state = True, 0

    def __init__(self, folds: Sequence[tuple[Ints, Ints]], rows: int, ordered: bool = False):
        self.folds, self.rows, self.ordered = folds, rows, ordered
        self.n_splits = len(folds)

    def __repr__(self) -> str:
        return f"FixedFolds(n_splits={self.n_splits})"

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        if (X.shape[0] if hasattr(X, "shape") else len(X)) == self.rows:
            yield from ((train.copy(), test.copy()) for train, test in self.folds)
        elif self.ordered:
            yield from TimeSeriesSplit(self.n_splits).split(X)
        else:
            classes = y is not None and is_discrete(pd.Series(np.ravel(y)))
            usual = StratifiedKFold if classes else KFold
            yield from usual(self.n_splits, shuffle=True, random_state=0).split(X, y)


def traced(function: Call, plan: Plan, arguments: tuple[Any, ...], nonce: int = 0) -> Traced:
    """The function's result and its packed trace. `nonce` tells a repeat from the first call."""
    with Recorder(plan) as recorder:
        result = function(*arguments)
    return result, np.frombuffer(pack(recorder.trace), np.uint8)


def predict_fresh(
    function: Call,
    plan: Plan,
    arguments: tuple[Any, ...],
    key: str,
    method: str,
    given: list[pd.DataFrame],
    fresh: pd.DataFrame,
) -> Floats | None:
    """What the model behind one prediction says of fresh rows, if it takes rows as they come."""
    found = []

    def predict(event: str, model: Any, data: Any) -> None:
        raw = (table.reindex(index=data.index, columns=data.columns) for table in given)
        if event == key and any(data.equals(table) for table in raw):
            found.append(column_of(getattr(model, method)(fresh[data.columns])))

    with Recorder(plan, predict):
        function(*arguments)
    return found[0] if found else None


def pinned(function: Call, *arguments: Any) -> Any:
    """Call from one random state, which no fit along the way can pass on to the next."""
    with Recorder(Plan(seed=0)):
        return function(*arguments)


def each_table(function: Call, tables: Sequence[Any]) -> list[Any]:
    """The result for each table, or None where the function fails."""
    results = []
    for table in tables:
        try:
            results.append(pinned(function, table))
        except Exception:
            results.append(None)
    return results


def watch_feature(function: Call, table: pd.DataFrame, row: int, feature: Floats) -> Traced:
    """A trace in which a variable is its number of columns if one is this feature, or else empty.

    The feature may still have gaps in other rows than `row`.
    """

    def is_feature(column: Floats) -> bool:
        if column.shape != feature.shape:
            return False
        known = np.isfinite(column) | (np.arange(len(column)) == row)
        return np.allclose(column[known], feature[known], rtol=1e-6, equal_nan=True)

    def holds(variable: Any) -> Floats:
        if isinstance(variable, np.ndarray) and variable.ndim == 2:
            variable = pd.DataFrame(variable)
        several = isinstance(variable, pd.DataFrame | dict)
        columns = [column for _, column in variable.items()] if several else [variable]
        return np.full(
            int(any(is_feature(numbers(column)) for column in columns)), 1.0 * len(columns)
        )

    trace = Trace()
    watcher = Watcher(trace.steps, int, holds)
    watcher.start()
    try:
        pinned(function, table)
    finally:
        watcher.stop()
    return None, np.frombuffer(pack(trace), np.uint8)


def build_model(function: Call, X: Any, y: Any) -> Any:
    """A fitted model, from a function that fits one or from one that takes no data."""
    try:
        inspect.signature(function).bind()
    except TypeError:
        return function(X, y)
    model = function()
    if hasattr(model, "fit"):
        model.fit(X, y)
    return model


def fit_and_predict(
    function: Call, build: Call, X: Any, y: Any, methods: Sequence[str], tables: Sequence[Any]
) -> list[Any]:
    """One model's output for each table, by the first of `methods` that it has.

    Only the first table may make it fail; there is None for the others, and if there is no model.
    """
    predict = _first_method(build(function, X, y), methods)
    if predict is None:
        return [None] * len(tables)
    return [pinned(predict, tables[0]), *each_table(predict, tables[1:])]


def watch_building(function: Call, build: Call, X: Any, y: Any) -> Traced:
    return None, traced(build, Plan(seed=0), (function, X, y))[1]


def watch_prediction(function: Call, build: Call, X: Any, y: Any, table: Any) -> Traced:
    return watch_table(_first_method(build(function, X, y), SOFT_FIRST), table)


def watch_table(function: Call, table: Any) -> Traced:
    return None, traced(function, Plan(seed=0, watch=True), (table,))[1]


def _first_method(model: Any, methods: Sequence[str]) -> Any:
    return next((getattr(model, name) for name in methods if hasattr(model, name)), None)
