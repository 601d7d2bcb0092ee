"""What rewritten code calls in place of its own calls, attributes, subscripts and operators."""

import operator
import sys
from collections.abc import Callable, Iterable, Iterator
from types import FunctionType, GeneratorType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.impute import SimpleImputer

from autograder.tracing import patches
from autograder.tracing.flow import lineage, roles
from autograder.tracing.flow.drawing import Blank
from autograder.tracing.flow.following import SELECTIONS, Operation, names
from autograder.tracing.flow.lineage import PANDAS, is_table
from autograder.tracing.flow.listener import Listener, harmless
from autograder.tracing.flow.results import Results
from autograder.tracing.flow.scoring import SHOWS
from autograder.tracing.flow.shortcuts import Sweeps
from autograder.tracing.flow.sources import MIN_ROWS
from autograder.tracing.flow.tags import CONTAINERS, UNMARKED, Marks, Tag

_NUMBERS = frozenset((int, float, bool, np.float64, np.int64))
_FILLS = names("append extend insert add update setdefault pop get")
_MIDDLES = names("median mode")
_KEYED = names("max min sorted sort")
_TAKE_DATA = ("fit", "train_test_split", "cross_val", "shuffle", "resample")
_ESTIMATOR_METHODS = frozenset((*patches.FITS, *patches.PREDICTIONS))


class Hooks:
    def __init__(self, listener: Listener) -> None:
        self._listener, self._tags = listener, listener.tags
        self._results, self._sweeps = Results(listener), Sweeps()

    def call(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        receiver = function.__self__ if isinstance(function, MethodType) else None
        return self._call(function, receiver, str(getattr(function, "__name__", "")), args, kwargs)

    def method(self, receiver: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
        function = getattr(receiver, name)
        if isinstance(receiver, CONTAINERS) and name in _FILLS:
            if name == "extend" and args and (added := self._tags.get(args[0])):
                own = self._tags.get(receiver) or Tag()
                self._tags.put(receiver, Tag(None, Marks.of([own.marks, added.marks]), added.step))
            return function(*args, **kwargs)
        self._listener.note_read(name)
        if name in ("query", "eval") and (isinstance(receiver, PANDAS) or receiver is pd):
            frame = sys._getframe(1)  # where pandas would look for `@variable`
            kwargs = {"local_dict": frame.f_locals, "global_dict": frame.f_globals, **kwargs}
        if name in _ESTIMATOR_METHODS and _is_home_made(receiver):
            unbound = getattr(type(receiver), name)
            return self._listener.hear("estimator", name, unbound, (receiver, *args), kwargs)
        if name.startswith("staged_predict") and args:
            return self._stages(receiver, function(*args, **kwargs), args[0])
        owner = None if isinstance(receiver, ModuleType) else receiver
        return self._call(function, owner, name, args, kwargs)

    def attribute(self, owner: Any, name: str) -> Any:
        result = getattr(owner, name)
        if tag := self._tags.get(owner):
            with harmless():
                self._results.attribute(Operation(name, [(owner, tag)], receiver=owner), result)
        self._listener.note_read(name)
        return result

    def operate(self, name: str, *values: Any) -> Any:
        result = getattr(operator, f"__{name}__")(*values)
        if type(result) in _NUMBERS and not any(map(self._tags.get, values)):
            return result
        with harmless():
            if name == "mod" and isinstance(values[0], str):
                self._listener.scoring.shown(values[1:])
            elif not isinstance(result, list | tuple) or any(map(self._tags.get, values)):
                self._results.of(Operation(name, self._tags.within(values), values), result)
        return result

    def compare(self, name: str, left: Any, right: Any, keeps_best: bool) -> Any:
        result = self.operate(name, left, right)
        if isinstance(result, bool | np.bool_) and name not in ("eq", "ne"):
            self._listener.scoring.weighed((left, right), keeps_best)
        return result

    def show(self, value: Any) -> Any:
        with harmless():
            self._listener.scoring.shown([value])
        return value

    def unpack(self, value: Any) -> Any:
        """The cells of a confusion matrix are scores too."""
        tag = self._tags.get(value)
        if not (tag and tag.marks.scores and isinstance(value, np.ndarray) and value.ndim == 1):
            return value
        items = list(value)
        for item in items:
            self._tags.put(item, Tag(marks=tag.marks))
        return items

    def of(self, owner: Any, replay: bool) -> Any:
        return _Subscripted(owner, self._results, replay)

    def into(self, owner: Any) -> Any:
        tagged = self._tags.get(owner) and not isinstance(owner, CONTAINERS)
        followed = tagged or is_table(roles.table_of(owner))
        return _Subscripted(owner, self._results, False) if followed else owner

    def _call(self, function: Any, receiver: Any, name: str, args: Any, kwargs: Any) -> Any:
        if isinstance(function, Blank):
            return function(*args, **kwargs)
        if name in ("max", "min", "sorted") and args and isinstance(args[0], GeneratorType):
            args = (list(args[0]), *args[1:])
        if name in SHOWS:
            self.show(args if name != "format" else (*args, *kwargs.values()))
        module = _module_of(function, receiver)
        if module == "__main__" or name == "print":  # we see all that goes on within
            return function(*args, **kwargs)
        with harmless():
            if isinstance(receiver, pd.DataFrame):
                self._results.adopt(receiver)
            # Lists of rows, texts or labels, which we did not see being filled.
            takes_data = module.startswith(("sklearn", "imblearn")) and name.startswith(_TAKE_DATA)
            for given in args if takes_data else ():
                if isinstance(given, list) and len(given) >= MIN_ROWS:
                    self._listener.adopt(given, new=True)
            self._results.side_by_side(receiver, name)
        operands = self._tags.within([receiver, *args, *kwargs.values()])
        operation = Operation(name, operands, args, kwargs, receiver, module)
        tag = self._tags.get(receiver) or Tag()
        rows, table = tag.rows, receiver if tag.table is None else tag.table
        if rows and name in SELECTIONS and isinstance(table, PANDAS):
            result, rows = self._listener.selector.method(table, rows, name, args, kwargs, function)
            with harmless():
                self._results.selected(operation, result, rows)
            return None if kwargs.get("inplace") else result
        if name == "shuffle" and len(args) == 1 and type(args[0]) is np.ndarray and operands:
            return self._shuffle(function, operation)
        if name == "cross_val_score" and self._listener.order.quick:
            return self._sweeps.score(lambda: self._run(function, operation), args, kwargs)
        if name in _KEYED and module == "builtins" and callable(kwargs.get("key")):
            function = _noting_keys(function, operation.keys)
        return self._run(self._amplified(function, operation), operation)

    def _amplified(self, function: Callable[..., Any], operation: Operation) -> Any:
        """A few rows cannot move a median or a mode, so take it from just the distorted ones."""
        receiver, name, part = operation.receiver, operation.name, self._results.changed_part
        if name in _MIDDLES and isinstance(receiver, PANDAS):
            across = operation.args or operation.kwargs.get("axis")
            return function if across else getattr(part(receiver), name)
        if isinstance(receiver, SimpleImputer) and receiver.strategy == "most_frequent":
            if name == "fit":
                return lambda table, *_: receiver.fit(part(table))
            if name == "fit_transform":
                return lambda table, *_: receiver.fit(part(table)).transform(table)
        return function

    def _stages(self, model: Any, stages: Iterable[Any], table: Any) -> Iterator[Any]:
        """A boosted model's predictions after each round, all told as its last."""
        tag = self._tags.get(model.predict(table)) or Tag()
        for stage in stages:
            self._tags.put(stage, tag)
            yield stage

    def _run(self, function: Callable[..., Any], operation: Operation) -> Any:
        listener, report = self._listener, self._listener.report
        predictions, scores = len(report.trace.predictions), len(report.comparisons)
        outer, listener.entered = listener.entered, predictions
        try:
            result = function(*operation.args, **operation.kwargs)
        finally:
            listener.entered = outer
        if operation.name in ("max", "min") and isinstance(result, float):
            result = result * 1  # a copy, or its marks would be on the one in the list too
        made = UNMARKED
        if len(report.comparisons) > scores:
            made = Marks(scores=frozenset(range(scores, len(report.comparisons))))
        if operation.name == "cross_val_predict" or not made:
            numbers = range(predictions, len(report.trace.predictions))
            outermost = [n for n in numbers if not report.trace.predictions[n].inner]
            made = Marks(predictions=frozenset(outermost)) if outermost else UNMARKED
        with harmless():
            self._results.called(operation, result, made)
        return result

    def _shuffle(self, function: Callable[..., Any], operation: Operation) -> Any:
        array, rows = operation.args[0], self._tags.rows(operation.args[0])
        if rows is None or operation.kwargs or operation.module.startswith("sklearn"):
            return self._run(function, operation)
        positions = np.arange(len(array))
        function(positions)
        array[:] = array[positions]
        self._results.selected(operation, array, lineage.take(rows, positions))
        return None


def _noting_keys(function: Callable[..., Any], keys: list[Any]) -> Callable[..., Any]:
    def call(*args: Any, key: Callable[[Any], Any], **kwargs: Any) -> Any:
        def noted(item: Any) -> Any:
            keys.append(key(item))
            return keys[-1]

        return function(*args, key=noted, **kwargs)

    return call


def _module_of(function: Any, receiver: Any) -> str:
    if receiver is not None and not isinstance(receiver, type):
        # A model of the notebook's own is fitted by a library's code.
        return "sklearn" if isinstance(receiver, BaseEstimator) else type(receiver).__module__
    return str(getattr(function, "__module__", None) or type(function).__module__)


def _is_home_made(value: Any) -> bool:
    """A model in scikit-learn's style that does not derive from its classes."""
    methods = [getattr(type(value), name, None) for name in ("fit", "predict")]
    return not isinstance(value, BaseEstimator) and all(type(m) is FunctionType for m in methods)


class _Subscripted:
    """Stands in for the owner in `owner[key]`, `owner[key] = value` and `owner.key = value`."""

    __slots__ = ("_parts",)

    def __init__(self, owner: Any, results: Results, replay: bool) -> None:
        object.__setattr__(self, "_parts", (owner, results, replay))

    def __getitem__(self, key: Any) -> Any:
        owner, results, replay = self._parts
        result = owner[key]
        try:
            return results.item(owner, key, result, replay)
        except Exception:
            return result

    def __setitem__(self, key: Any, value: Any) -> None:
        owner, results, _ = self._parts
        owner[key] = value
        with harmless():
            results.stored(owner, key, value)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._parts[0], name)

    def __setattr__(self, name: str, value: Any) -> None:
        owner, results, _ = self._parts
        setattr(owner, name, value)
        if isinstance(owner, pd.DataFrame) and name in owner.columns:
            with harmless():
                results.stored(owner, name, value)
