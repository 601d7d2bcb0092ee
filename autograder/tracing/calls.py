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
from autograder.tracing.records import Floats, Ints, Plan, pack
from autograder.tracing.sketch import numbers

Call = Callable[..., Any]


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


def traced(
    function: Call, plan: Plan, arguments: tuple[Any, ...], nonce: int = 0
) -> tuple[Any, NDArray[np.uint8]]:
    """The function's result and its packed trace. `nonce` tells a repeat from the first call."""
    with Recorder(plan) as recorder:
        result = function(*arguments)
    return result, np.frombuffer(pack(recorder.trace), np.uint8)


def predict_fresh(
    function: Call,
    plan: Plan,
    arguments: tuple[Any, ...],
    key: str,
    given: pd.DataFrame,
    fresh: pd.DataFrame,
) -> Floats | None:
    """What the model behind one prediction says of fresh rows, if it takes rows as they come."""
    found = []

    def predict(event: str, model: Any, data: Any) -> None:
        if event == key and data.equals(given.loc[data.index, data.columns]):
            found.append(numbers(model.predict(fresh[data.columns])))

    with Recorder(plan, predict):
        function(*arguments)
    return found[0] if found else None


def each_table(function: Call, tables: Sequence[pd.DataFrame], nonce: int = 0) -> list[Any]:
    """The result for each table, all from the same random state; None where the function fails."""
    results = []
    for table in tables:
        try:
            with Recorder(Plan(seed=0)):
                results.append(function(table))
        except Exception:
            results.append(None)
    return results


def build_model(function: Call, X: Any, y: Any) -> Any:
    """A fitted model, from a function that fits one or from one that takes no data."""
    try:
        inspect.signature(function).bind()
    except TypeError:
        return function(X, y)
    model = function()
    model.fit(X, y)
    return model


def fit_and_predict(
    function: Call, build: Call, X: Any, y: Any, method: str, *tables: Any
) -> list[Any]:
    """One model's predictions for each table, or None for each if there is no model."""
    model = build(function, X, y)
    if method == "predict_proba" and not hasattr(model, method):
        method = "decision_function"
    return [getattr(model, method)(table) if hasattr(model, method) else None for table in tables]
