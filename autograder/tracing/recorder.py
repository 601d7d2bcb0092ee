"""Record the fits, predictions, splits and scores of running code."""

import contextlib
import itertools
import threading
import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from autograder.sandbox import inside
from autograder.tracing import estimators, patches
from autograder.tracing.pinning import pin
from autograder.tracing.records import Fit, Ints, Plan, Prediction, Rows, Score, Split, Trace
from autograder.tracing.sketch import column_of, index_of, recoded, rows_of, varying_columns
from autograder.tracing.watch import Watcher

MAX_FOLDS = 100  # recorded for one split; leave-one-out would otherwise fill the memory

Call = Callable[..., Any]


@dataclass
class _Open:
    """An estimator's method that has not returned yet."""

    estimator: Any
    method: str
    inputs: list[Rows] = field(default_factory=list)
    fits: list[int] = field(default_factory=list)


class _Thread(threading.local):
    def __init__(self) -> None:
        self.stack: list[_Open] = []
        self.quiet = False


class Recorder:
    """Use as a context manager, then read `trace`. Code runs as usual unless `plan` says not."""

    def __init__(self, plan: Plan | None = None, on_prediction: Call | None = None) -> None:
        self.plan = plan or Plan()
        self._on_prediction = on_prediction  # gets the key, the estimator and its input
        self.trace = Trace()
        self.events = 0
        self._counts: Counter[str] = Counter()
        self._history: dict[int, list[int]] = {}  # by estimator: the fits that it remembers
        self._thread = _Thread()
        self._watcher = Watcher(self.trace.steps, lambda: self.events)

    def __enter__(self) -> "Recorder":
        patches.install()
        patches.listener = self
        self._pin("start")
        if self.plan.watch:
            self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self.plan.watch:
            self._watcher.stop()
        patches.listener = None

    def hear(self, kind: str, name: str, call: Call, args: Any, kwargs: dict[str, Any]) -> Any:
        stack = self._thread.stack
        if self._thread.quiet or (stack and args and stack[-1].estimator is args[0]):
            return call(*args, **kwargs)
        if kind == "metric":
            return self._metric(name, call, args, kwargs)
        if name == "train_test_split":
            return self._train_test_split(call, args, kwargs)
        if kind == "split":
            return self._split(call, args, kwargs)
        if name == "transform":
            return self._quietly(call, *args, **kwargs)
        data = argument(args, kwargs, 1, "X")
        rows = self._attempt(rows_of, data)
        if rows is None:
            return call(*args, **kwargs)
        record = self._fit if name in patches.FITS else self._predict
        return record(name, rows, call, args, kwargs)

    def _fit(self, method: str, rows: Rows, call: Call, args: Any, kwargs: dict[str, Any]) -> Any:
        estimator = args[0]
        role = estimators.role_of(estimator)
        event = self._event(role, type(estimator).__name__, len(rows.sketch))
        labels = self._attempt(column_of, argument(args, kwargs, 2, "y"))
        self._pin(event["key"], outermost=True)
        result = self._descend(_Open(estimator, method), call, args, kwargs)
        weight = self._attempt(column_of, kwargs.get("sample_weight"))
        if weight is not None and labels is not None and len(weight) == len(rows.sketch):
            used = weight != 0
            index = None if rows.index is None else rows.index[used]
            rows = Rows(rows.sketch[used], rows.width, index)
            labels, weight = labels[used], weight[used]
        weights = self._attempt(estimators.weights_of, estimator, weight)
        final = role == "model" and not estimators.is_wrapper(estimator)
        data = argument(args, kwargs, 1, "X")
        self.trace.fits.append(
            Fit(
                **event,
                role=role,
                data=rows,
                labels=labels,
                weights=np.zeros(0) if weights is None else weights,
                settings=self._attempt(estimators.settings_of, estimator) or "",
                columns=self._attempt(varying_columns, data) if final else None,
                recoded=None if event["inner"] else self._attempt(recoded, data),
                stock=not event["inner"] and bool(self._attempt(estimators.is_stock, estimator)),
            )
        )
        if id(estimator) not in self._history:
            weakref.finalize(estimator, self._history.pop, id(estimator), None)
        earlier = self._history.get(id(estimator), [])
        kept = earlier if estimators.remembers(estimator, method) else []
        self._history[id(estimator)] = [*kept[:MAX_FOLDS], len(self.trace.fits) - 1]
        self._pin(f"after {event['key']}", outermost=True)
        return result

    def _predict(
        self, method: Any, rows: Rows, call: Call, args: Any, kwargs: dict[str, Any]
    ) -> Any:
        estimator, stack = args[0], self._thread.stack
        opened = _Open(estimator, method)
        result = self._descend(opened, call, args, kwargs)
        own = self._history.get(id(estimator), [])
        if not opened.inputs:  # it asked no other estimator, so it is a final one
            opened.inputs, opened.fits = [rows], own
        if stack and stack[-1].method in patches.PREDICTIONS:
            stack[-1].inputs += opened.inputs
            stack[-1].fits += opened.fits
            return result
        output = self._attempt(column_of, result)
        if output is None:
            return result
        event = self._event(method, type(estimator).__name__, len(rows.sketch))
        self.trace.predictions.append(
            Prediction(
                **event,
                method=method,
                data=rows,
                output=output,
                fit=own[-1] if own else None,
                inputs=tuple(opened.inputs),
                fits=tuple(opened.fits),
            )
        )
        if self._on_prediction:
            data = argument(args, kwargs, 1, "X")
            self._attempt(self._quietly, self._on_prediction, event["key"], estimator, data)
        if event["key"] in self.plan.spoil:
            return estimators.spoiled(estimator, method, result, self.plan.spoil[event["key"]])
        return result

    def _descend(self, opened: _Open, call: Call, args: Any, kwargs: dict[str, Any]) -> Any:
        if not estimators.is_wrapper(opened.estimator):
            return self._quietly(call, *args, **kwargs)
        self._thread.stack.append(opened)
        try:
            return call(*args, **kwargs)
        finally:
            self._thread.stack.pop()

    def _metric(self, name: str, call: Call, args: Any, kwargs: dict[str, Any]) -> Any:
        first, second = call.__code__.co_varnames[:2] if kwargs else ("", "")
        given = argument(args, kwargs, 0, first), argument(args, kwargs, 1, second)
        truth, predicted = (self._attempt(column_of, values) for values in given)
        if truth is None or predicted is None:
            return self._quietly(call, *args, **kwargs)
        event = self._event("metric", name, len(truth))
        if event["key"] in self.plan.spoil:
            other = np.roll(given[1], 1, axis=0) if np.array_equal(*given) else given[0]
            args = (given[0], other, *args[2:])
            kwargs = {key: value for key, value in kwargs.items() if key not in (first, second)}
        result = self._quietly(call, *args, **kwargs)
        scalar = isinstance(result, float | int | np.number)
        if scalar and event["key"] in self.plan.reverse:
            result = type(result)(estimators.reversed_score(float(result)))
        elif scalar and event["key"] in self.plan.spoil:  # other predictions may score the same
            result = 0.9 * result + 0.0123
        self.trace.scores.append(
            Score(
                **event,
                truth=truth,
                predicted=predicted,
                index=index_of(given[0]),
                value=float(result) if scalar else None,
                prediction=len(self.trace.predictions) - 1 if self.trace.predictions else None,
            )
        )
        self._pin(f"after {event['key']}", outermost=True)
        return result

    def _split(self, call: Call, args: Any, kwargs: dict[str, Any]) -> Any:
        data, labels = argument(args, kwargs, 1, "X"), argument(args, kwargs, 2, "y")
        folds = self._quietly(call, *args, **kwargs)
        split = self._open_split(type(args[0]).__name__, data, labels)
        return folds if split is None else self._follow(split, iter(folds))

    def _follow(self, split: Split, folds: Iterator[Any]) -> Iterator[Any]:
        replay = self.plan.replay.get(split.key, [])
        for number in itertools.count():
            fold = self._quietly(next, folds, None)
            if fold is None:
                return
            if number < len(replay):
                fold = tuple(side.copy() for side in replay[number])
            if number < MAX_FOLDS:
                split.folds.append((_positions(fold[0]), _positions(fold[1])))
            self._pin(f"fold {number} of {split.key}", outermost=True)
            yield fold

    def _train_test_split(self, call: Call, arrays: Any, options: dict[str, Any]) -> Any:
        split = self._open_split("train_test_split", arrays[0], options.get("stratify"))
        if split is None:
            return self._quietly(call, *arrays, **options)
        *parts, train, test = self._quietly(call, *arrays, np.arange(split.rows), **options)
        if replay := self.plan.replay.get(split.key):
            train, test = replay[0]
            parts = [_safe_indexing(array, side) for array in arrays for side in (train, test)]
        split.folds.append((_positions(train), _positions(test)))
        self._pin(f"after {split.key}", outermost=True)
        return parts

    def _open_split(self, name: str, data: Any, labels: Any) -> Split | None:
        rows = self._attempt(lambda: data.shape[0] if hasattr(data, "shape") else len(data))
        if rows is None:
            return None
        split = Split(
            **self._event("split", name, rows),
            rows=rows,
            index=index_of(data),
            labels=self._attempt(column_of, labels),
            folds=[],
        )
        self.trace.splits.append(split)
        self._pin(split.key, outermost=True)
        return split

    def _event(self, kind: str, name: str, rows: int) -> dict[str, Any]:
        # Counting by size keeps one fold's keys apart from another's, whatever that one does.
        site, depth = inside.where(), len(self._thread.stack)
        key = f"{kind} {site} {depth} {rows}"
        self._counts[key] += 1
        self.events += 1
        return {
            "key": f"{key} {self._counts[key]}",
            "order": self.events - 1,
            "site": site,
            "name": name,
            "inner": depth > 0,
        }

    def _pin(self, key: str, outermost: bool = False) -> None:
        if self.plan.seed is not None and not (outermost and self._thread.stack):
            pin(self.plan.seed, key)

    def _quietly(self, call: Call, /, *args: Any, **kwargs: Any) -> Any:
        quiet, self._thread.quiet = self._thread.quiet, True
        try:
            return call(*args, **kwargs)
        finally:
            self._thread.quiet = quiet

    @staticmethod
    def _attempt(read: Call, *args: Any) -> Any:
        """What we cannot read goes unrecorded; it must not become the student's exception."""
        with contextlib.suppress(Exception), np.errstate(all="ignore"):
            return read(*args)
        return None


def argument(args: Any, kwargs: dict[str, Any], position: int, name: str) -> Any:
    return args[position] if len(args) > position else kwargs.get(name)


def _positions(side: Any) -> Ints:
    array = np.asarray(side)
    return np.flatnonzero(array) if array.dtype == bool else array.astype(np.int64)
