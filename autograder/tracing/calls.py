"""The ways in which the leak properties call a student's function, for `student.through`."""

import builtins
import copy
import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.model_selection import BaseCrossValidator, KFold, StratifiedKFold, TimeSeriesSplit

from autograder.sandbox import inside
from autograder.tracing.distortion import is_discrete
from autograder.tracing.functions import instrument, preparation
from autograder.tracing.hooks import Hooks
from autograder.tracing.lineage import PANDAS, is_table, length, positions_of, source_of
from autograder.tracing.recorder import Recorder
from autograder.tracing.records import GIVEN, Floats, Intervention, Ints, Replay, Rows, Source, pack
from autograder.tracing.rewrite import HOOKS
from autograder.tracing.sketch import column_of
from autograder.tracing.tags import Tag, Tags

Call = Callable[..., Any]
Traced = tuple[Any, NDArray[np.uint8]]

SOFT_FIRST = ("predict_proba", "decision_function", "predict")


class FixedFolds(BaseCrossValidator):  # type: ignore[misc]
    """Folds by position, whatever the values. It splits any other table in the usual way."""

    # Code may copy the settings of scikit-learn's splitters into one of its own.
    shuffle, random_state, gap, max_train_size = True, 0, 0, None

    def __init__(self, folds: Sequence[tuple[Ints, Ints]], rows: int, ordered: bool = False):
        self.folds, self.rows, self.ordered = folds, rows, ordered
        self.n_splits = len(folds)

    @property
    def test_size(self) -> int:
        return min(len(test) for _, test in self.folds)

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


@dataclass(frozen=True)
class Request:
    """One traced call. An argument as long as one of `rows` holds the rows with those ids."""

    arguments: tuple[Any, ...]
    rows: tuple[Ints, ...]
    intervention: Intervention = field(default_factory=Intervention)
    replay: Replay | None = None
    seed: int = 0
    # If set, the notebook's tables that the function reads are made again from this data.
    notebook_data: pd.DataFrame | None = None


def traced(function: Call, request: Request, on_prediction: Call | None = None) -> Traced:
    """The function's result and its packed trace."""
    recorder = Recorder(request.intervention, request.replay, seed=request.seed)
    recorder.on_prediction, tags = on_prediction, recorder.tags
    total = max((int(positions_of(ids).max()) + 1 for ids in request.rows), default=0)
    recorder.trace.sources[GIVEN] = Source(kind="given", site=None, rows=total, width=0)
    for table in filter(is_table, request.arguments):
        for ids in (ids for ids in request.rows if len(ids) == length(table)):
            rows = Rows(layers=(ids,))
            tags.put(table, Tag(rows, step=tags.step("load", table, rows, [])))
            if table.ndim == 1:
                recorder.sources.outcomes.add(str(getattr(table, "name", "")))
    hooks = Hooks(recorder)
    setattr(builtins, HOOKS, hooks)
    sys.setrecursionlimit(4 * sys.getrecursionlimit())  # for our hooks' frames
    instrument([function, *request.arguments])
    with recorder:
        if request.notebook_data is not None:
            _prepare_again(function, request.notebook_data, Rows(layers=request.rows[:1]), tags)
        try:
            result = function(*request.arguments)
        except BaseException:
            if not recorder.trace.cut_short:
                raise
            result = None
    recorder.trace.result_step = max((tag.step for _, tag in tags.within([result])), default=-1)
    return result, pack(recorder.trace)


def _prepare_again(function: Call, data: pd.DataFrame, rows: Rows, tags: Tags) -> None:
    """Run the statements behind the function's tables, with our rows in place of those loaded."""
    values, statements = inside.namespace(), preparation(function)
    if not statements:
        raise LookupError("it reads no table of the notebook's")
    for code, names in statements:
        exec(code, values)
        for name in (name for name in names if isinstance(values.get(name), PANDAS)):
            loaded, own = pd.DataFrame(values[name]), tags.rows(values[name])
            shared = data.columns.intersection(loaded.columns)
            if len(shared) and not (own and source_of(own.layers[0]) == GIVEN):
                table = loaded.iloc[np.arange(len(data)) % len(loaded)].reset_index(drop=True)
                table[shared] = data[shared]
                values[name] = table = table if values[name].ndim == 2 else table.iloc[:, 0]
                tags.put(table, Tag(rows, step=tags.step("load", table, rows, [])))


def predict_fresh(function: Call, request: Request, key: str, fresh: pd.DataFrame) -> Floats | None:
    """What the model behind one prediction says of fresh rows, if it takes rows as they come."""
    given = [each.copy() for each in request.arguments if isinstance(each, pd.DataFrame)]
    found = []

    def predict(event: str, method: Call, data: Any) -> None:
        raw = (table.reindex(index=data.index, columns=data.columns) for table in given)
        if event == key and any(data.equals(table) for table in raw):
            found.append(column_of(method(fresh[data.columns])))

    traced(function, request, predict)
    return found[0] if found else None


def pinned(function: Call, *arguments: Any) -> Any:
    """Call from one random state, which no fit along the way can pass on to the next."""
    with Recorder(Intervention()):
        return function(*arguments)


def each_call(function: Call, calls: Sequence[Sequence[Any]]) -> list[Any]:
    """The result for each set of arguments, or None where the function fails."""
    results = []
    for arguments in calls:
        try:
            results.append(pinned(function, *copy.deepcopy(arguments)))
        except Exception:
            results.append(None)
    return results


def build_model(function: Call, X: Any, y: Any) -> Any:
    """A fitted model, from a function that fits one or takes no data, or from a model itself."""
    if hasattr(function, "fit") and not callable(function):
        model = clone(function, safe=False)  # without what it has learned in the notebook
        model.fit(X, y)
        return model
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
    return [pinned(predict, tables[0]), *each_call(predict, [[table] for table in tables[1:]])]


def watch_model(function: Call, build: Call, X: Any, y: Any, request: Request) -> Traced:
    """Trace the fitting of a model and then its predictions for the request's one table."""
    instrument([function])

    def predict(table: Any) -> Any:
        return _first_method(build(function, X, y), SOFT_FIRST)(table)

    return None, traced(predict, request)[1]


def _first_method(model: Any, methods: Sequence[str]) -> Any:
    return next((getattr(model, name) for name in methods if hasattr(model, name)), None)
