"""Record the fits, predictions, splits and metric calls of running code, and the rows of each."""

import itertools
import threading
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from msgspec import structs
from sklearn.utils import _safe_indexing, indexable

from autograder.sandbox import inside
from autograder.tracing import estimators, lineage, patches, smaller_models
from autograder.tracing.comparisons import Comparisons
from autograder.tracing.lineage import MIN_ROWS, ids_of, is_table, length, size
from autograder.tracing.operations import Follower
from autograder.tracing.pinning import pin
from autograder.tracing.records import (
    Fit,
    Floats,
    Input,
    Intervention,
    Ints,
    Place,
    Prediction,
    Replay,
    Resampling,
    Rows,
    Split,
    Trace,
)
from autograder.tracing.row_filters import RowFilters
from autograder.tracing.sketch import column_of, recoded, sketch_rows, varying_columns
from autograder.tracing.sources import Sources
from autograder.tracing.tags import UNMARKED, Marks, Tag, Tags

MAX_FOLDS = 100  # recorded for one split; leave-one-out would otherwise fill the memory
_HISTORY = "_recorded_fits"  # on a model, so that a copy or a pickle of it has them too

Call = Callable[..., Any]


@contextmanager
def unfailing() -> Iterator[None]:
    """What we cannot follow goes unfollowed; it must not become the author's exception."""
    with suppress(Exception), np.errstate(all="ignore"):
        yield


def _attempt(read: Call, *args: Any) -> Any:
    with unfailing():
        return read(*args)
    return None


class _Enough(BaseException):
    """Leaves a function whose later folds this run is not about."""


@dataclass
class _Open:
    """An estimator's method that has not returned yet."""

    estimator: Any
    method: str
    inputs: list[Floats] = field(default_factory=list)
    fits: list[int] = field(default_factory=list)


class _Thread(threading.local):
    def __init__(self) -> None:
        self.stack: list[_Open] = []
        self.quiet = self.opaque = False


class Recorder:
    """Use as a context manager, then read `trace`. `replay` is None in the first run.

    In a `whole_file`, tables are distorted as they are loaded and row filters are replayed. A
    function gets its tables ready made.
    """

    def __init__(
        self,
        intervention: Intervention,
        replay: Replay | None = None,
        *,
        seed: int = 0,
        whole_file: bool = False,
        quick: bool = False,
    ) -> None:
        self.intervention, self.replay, self.seed = intervention, replay, seed
        self.whole_file, self.quick = whole_file, quick
        self.trace = trace = Trace()
        self.place: Place = (0, 0)
        self.events = 0
        self.tags = Tags(trace.steps if intervention.watch else None)
        self.sources = Sources(trace.sources, intervention.change if whole_file else None, replay)
        self.follower = Follower(self.tags, trace.sources)
        self.filters = RowFilters(self.tags, trace.replay.row_filters, replay)
        self.comparisons = Comparisons(trace, self.tags, intervention, self.event, not whole_file)
        self.on_prediction: Call | None = None  # gets the key, the method and its input
        self.lagged_columns: set[str] = set()
        self.label_names: set[object] = set()
        self._counts: Counter[str] = Counter()
        self._thread = _Thread()
        self._run = id(self)  # tells our fits from those of an earlier recorder

    def __enter__(self) -> "Recorder":
        patches.install()
        patches.listener = self
        self.pin("start")
        return self

    def __exit__(self, *_: object) -> None:
        self.trace.intact = patches.reach(self)
        patches.listener = None

    def intercept(self, kind: str, name: str, call: Call, args: Any, kwargs: dict[str, Any]) -> Any:
        if kind == "canary":
            return self
        if kind == "index":
            return self._index(call, args, kwargs)
        stack, full_size = self._thread.stack, None
        if self.quick and name in patches.FITS:
            full_size = _attempt(smaller_models.shrink, args[0], kwargs)
            self.trace.shrunk |= full_size is not None
            call = smaller_models.on_fewer_rows(call) if name == "fit" else call
        if self._thread.quiet or (stack and args and stack[-1].estimator is args[0]):
            return call(*args, **kwargs)
        if kind == "metric":
            result = self.comparisons.metric(name, call, args, kwargs, self.quietly)
            self.pin(f"after {self.tags.key(name)[0]}")
            return result
        if name == "train_test_split":
            return self._train_test_split(call, args, kwargs)
        if kind == "split":
            return self._split(call, args, kwargs)
        data = argument(args, kwargs, 1, "X")
        _attempt(self.adopt, data, not stack)
        tag, marks = self.tags.get(data) or Tag(), UNMARKED
        given = None if name == "transform" else _attempt(self.input, data)
        if given is None:
            result = self.quietly(call, *args, **kwargs)
        elif name in patches.FITS:
            result = self._fit(name, given, full_size, call, args, kwargs)
        else:
            result, marks = self._predict(name, given, call, args, kwargs)
        with unfailing():
            if name == "fit_resample" and tag.rows:
                return self._resampled(args[0], data, argument(args, kwargs, 2, "y"), tag, result)
            if is_table(result) and result is not data and length(result) == length(data):
                self.tags.put(result, Tag(tag.rows, marks, tag.step))
        return result

    def input(self, table: Any) -> Input:
        tag, (sketch, width) = self.tags.get(table) or Tag(), sketch_rows(table)
        return Input(sketch=sketch, width=width, rows=tag.rows, step=tag.step)

    def adopt(self, table: Any, new: bool) -> None:
        """Find the rows of a table or list that reached us unseen, or else number `new` ones."""
        tag = self.tags.get(table) or Tag()
        if tag.rows or not (is_table(table) or isinstance(table, list)) or length(table) < MIN_ROWS:
            return
        rows = self.follower.recognise(table)
        if rows is None and new:
            kind: Any = "derived" if is_table(table) else "generated"
            rows = self.sources.add(table, kind, self.tags.key("adopt")[0])
        step = self.tags.step("adopt", table, rows, self.tags.within([table]))
        self.tags.put(table, Tag(rows, tag.marks, step))

    def note_read(self, name: str) -> None:
        """The code has asked for an attribute or method of this name."""
        self.trace.out_of_bag |= name in ("oob_score_", "oob_decision_function_", "oob_prediction_")
        self.trace.search_read |= name in ("best_score_", "cv_results_")
        if self.quick and smaller_models.SIZED.fullmatch(name):
            self.trace.size_read.setdefault(*self.place)

    def _index(self, call: Call, args: Any, kwargs: dict[str, Any]) -> Any:
        """All of scikit-learn's splitting and resampling goes through `_safe_indexing`."""
        result = call(*args, **kwargs)
        if args and (tag := self.tags.get(args[0])):
            with unfailing():
                rows, indices = tag.rows, argument(args, kwargs, 1, "indices")
                if rows and not kwargs.get("axis"):
                    rows = lineage.take(rows, np.arange(size(rows))[np.asarray(indices)])
                self.tags.put(result, Tag(rows, tag.marks, tag.step))
        return result

    def _fit(
        self, method: str, data: Input, full_size: object, call: Call, args: Any, kwargs: Any
    ) -> Any:
        enough = () if self.whole_file else self.intervention.enough
        if enough and {each.key for each in self.trace.comparisons}.issuperset(enough):
            self.trace.cut_short = True
            raise _Enough
        estimator, table = args[0], argument(args, kwargs, 1, "X")
        is_model, compared = hasattr(estimator, "predict"), len(self.trace.comparisons)
        event = self.event(f"fit {is_model}", type(estimator).__name__, len(data.sketch))
        given = argument(args, kwargs, 2, "y")
        labels = (given is not None and _attempt(self.comparisons.column, given)) or Input()
        self.pin(event["key"])
        result = self._descend(_Open(estimator, method), call, args, kwargs)
        with unfailing():
            self.label_names.add(getattr(given, "name", None))
            if data.rows and labels.rows:
                self.follower.together([data.rows, labels.rows])  # notes a lag between the two
        weight = kwargs.get("sample_weight")
        weight = None if weight is None else _attempt(column_of, weight)
        if weight is not None and len(weight) == len(data.sketch) == len(labels.sketch):
            used = np.flatnonzero(weight)
            data, labels, weight = _part(data, used), _part(labels, used), weight[used]
        final, outermost = is_model and not estimators.is_wrapper(estimator), not event["inner"]
        searched = len(self.trace.comparisons) > compared
        fit = Fit(
            **event,
            data=data,
            labels=labels,
            weights=_attempt(estimators.weights_of, estimator, weight),
            settings=f"{_attempt(estimators.settings_of, estimator)} {full_size}",
            columns=_attempt(varying_columns, table) if final else None,
            recoded=_attempt(recoded, table) if outermost else None,
            stock=outermost and bool(_attempt(estimators.is_stock, estimator)),
            searched=searched,
            may_stop=estimators.may_stop(kwargs, estimator),
        )
        self.trace.fits.append(fit)
        with unfailing():
            kept = self._fits_of(estimator) if estimators.remembers(estimator, method) else []
            vars(estimator)[_HISTORY] = self._run, [*kept[:MAX_FOLDS], len(self.trace.fits) - 1]
            if searched:
                own = frozenset(range(compared, len(self.trace.comparisons)))
                self.tags.put(estimator, Tag(marks=Marks(scores=own)))
        self.pin(f"after {fit.key}")
        return result

    def _fits_of(self, estimator: Any) -> list[int]:
        run, fits = getattr(estimator, "__dict__", {}).get(_HISTORY, (None, []))
        return list(fits) if run == self._run else []

    def _predict(
        self, method: str, data: Input, call: Call, args: Any, kwargs: Any
    ) -> tuple[Any, Marks]:
        estimator, stack = args[0], self._thread.stack
        opened = _Open(estimator, method)
        result = self._descend(opened, call, args, kwargs)
        own = self._fits_of(estimator)
        if not opened.inputs:  # it asked no other estimator, so it is a final one
            opened.fits = own
            opened.inputs = [data.sketch]
        if stack and stack[-1].method in patches.PREDICTIONS:
            stack[-1].inputs += opened.inputs
            stack[-1].fits += opened.fits
            return result, UNMARKED
        if (output := _attempt(column_of, result)) is None:
            return result, UNMARKED
        event = self.event(method, type(estimator).__name__, len(data.sketch))
        marks = self.predicted(
            event, data, output, own[-1] if own else None, opened.fits, opened.inputs
        )
        if self.on_prediction:
            asked = getattr(estimator, method), argument(args, kwargs, 1, "X")
            _attempt(self.quietly, self.on_prediction, event["key"], *asked)
        if event["key"] in self.intervention.demote:
            result = estimators.falsified(result, rows=self.intervention.rows.get(event["key"]))
        return result, marks

    def predicted(
        self, event: Any, data: Input, output: Floats, fit: int | None, fits: Any, inputs: Any
    ) -> Marks:
        made = Prediction(
            **event, data=data, output=output, fit=fit, fits=tuple(fits), inputs=tuple(inputs)
        )
        self.trace.predictions.append(made)
        return Marks(predictions=frozenset([len(self.trace.predictions) - 1]))

    def _descend(self, opened: _Open, call: Call, args: Any, kwargs: dict[str, Any]) -> Any:
        if not estimators.is_wrapper(opened.estimator):
            return self.quietly(call, *args, **kwargs)
        self._thread.stack.append(opened)
        try:
            return call(*args, **kwargs)
        finally:
            self._thread.stack.pop()

    def _split(self, call: Call, args: Any, kwargs: dict[str, Any]) -> Any:
        data, labels = argument(args, kwargs, 1, "X"), argument(args, kwargs, 2, "y")
        folds = self.quietly(call, *args, **kwargs)
        grouped = estimators.keeps_groups(args[0])
        split = self._open_split(type(args[0]).__name__, data, labels, grouped)
        return folds if split is None else self._follow(split, iter(folds))

    def _follow(self, split: Split, folds: Iterator[Any]) -> Iterator[Any]:
        replay = self.replay.splits.get(split.key, []) if self.replay else []
        for number in itertools.count():
            fold = self.quietly(next, folds, None)
            if fold is None:
                return
            if number < len(replay):
                fold = tuple(side.copy() for side in replay[number])
            if number < MAX_FOLDS:
                split.folds.append((_positions(fold[0]), _positions(fold[1])))
            self.pin(f"fold {number} of {split.key}")
            yield fold

    def _train_test_split(self, call: Call, arrays: Any, options: dict[str, Any]) -> Any:
        split = self._open_split("train_test_split", arrays[0], options.get("stratify"), False)
        if split is None:
            return self.quietly(call, *arrays, **options)
        if self.replay and (replay := self.replay.splits.get(split.key)):
            train, test = replay[0]
        else:
            *_, train, test = self.quietly(call, *arrays, np.arange(split.size), **options)
        split.folds.append((_positions(train), _positions(test)))
        self.pin(f"after {split.key}")
        tables = indexable(*arrays)
        return [self._index(_safe_indexing, (t, s), {}) for t in tables for s in (train, test)]

    def _open_split(self, name: str, data: Any, labels: Any, grouped: bool) -> Split | None:
        if (rows := _attempt(length, data)) is None:
            return None
        split = Split(
            **self.event("split", name, rows),
            size=rows,
            rows=self.tags.rows(data),
            labels=None if labels is None else _attempt(column_of, labels),
            grouped=grouped,
            folds=[],
        )
        self.trace.splits.append(split)
        self.trace.replay.splits[split.key] = split.folds
        self.pin(split.key)
        return split

    def _resampled(self, sampler: Any, data: Any, labels: Any, given: Tag, result: Any) -> Any:
        assert given.rows is not None
        positions = getattr(sampler, "sample_indices_", None)
        if positions is not None and len(positions) == length(result[0]):
            positions = np.asarray(positions, np.int64)
            first = self.filters.settle("resample", given.rows, positions)
            if first is not None:
                positions, result = first, tuple(_safe_indexing(t, first) for t in (data, labels))
            rows = lineage.take(given.rows, positions)
        else:
            rows = self._synthesised(data, given.rows, result[0])
        for part in result:
            self.tags.put(part, Tag(rows, step=given.step))
        return result

    def _synthesised(self, data: Any, given: Rows, result: Any) -> Rows:
        """The rows that a sampler kept, and new ids for those that it made up."""
        total, kept = length(result), length(data)
        source = zlib.crc32(self.tags.key(f"synthesise {kept}")[0].encode())
        self.trace.resamplings.append(Resampling(inside.where(), source, given.layers[0]))
        start = lineage.by_content(data, given, _safe_indexing(result, slice(0, min(kept, total))))
        positions = np.full(total, -1)
        if start is not None:
            positions[: len(start)] = start
        made_up = ids_of(source, total)
        layers = (
            np.where(positions < 0, made_up, x) for x in lineage.take(given, positions).layers
        )
        return structs.replace(given, layers=tuple(layers))

    def event(self, kind: str, name: str, rows: int) -> dict[str, Any]:
        # Counting by size keeps one fold's keys apart from another's, whatever that one does.
        site, depth = inside.where(), len(self._thread.stack)
        key = f"{kind} {site} {depth} {rows}"
        self._counts[key] += 1
        self.events += 1
        return {
            "key": f"{key} {self._counts[key]}",
            "order": self.events,
            "site": site,
            "name": name,
            "inner": depth > 0,
            "place": self.place,
            "steps": len(self.trace.steps),
        }

    def pin(self, key: str) -> None:
        if not self._thread.stack:
            pin(self.seed, key)

    @property
    def opaque(self) -> bool:
        """Whether we are within a network's layers, where there is nothing to follow."""
        return self._thread.opaque

    def opaquely(self, call: Call, /, *args: Any, **kwargs: Any) -> Any:
        opaque, self._thread.opaque = self._thread.opaque, True
        try:
            return call(*args, **kwargs)
        finally:
            self._thread.opaque = opaque

    def quietly(self, call: Call, /, *args: Any, **kwargs: Any) -> Any:
        quiet, self._thread.quiet = self._thread.quiet, True
        try:
            return call(*args, **kwargs)
        finally:
            self._thread.quiet = quiet


def argument(args: Any, kwargs: dict[str, Any], position: int, name: str) -> Any:
    return args[position] if len(args) > position else kwargs.get(name)


def _part(table: Input, positions: Ints) -> Input:
    rows = table.rows and lineage.take(table.rows, positions)
    return structs.replace(table, sketch=table.sketch[positions], rows=rows)


def _positions(side: Any) -> Ints:
    array = np.asarray(side)
    return np.flatnonzero(array) if array.dtype == bool else array.astype(np.int64)
