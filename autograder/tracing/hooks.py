"""What rewritten code calls in place of its own calls, attributes, subscripts and operators."""

import operator
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from types import GeneratorType, MethodType, ModuleType
from typing import Any
from unittest.mock import MagicMock

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.impute import SimpleImputer

from autograder.tracing import drawing, lineage, paths, roles, smaller_models
from autograder.tracing.comparisons import MEETINGS, RANKINGS, SHOWS
from autograder.tracing.libraries import TABLES, Libraries, is_network
from autograder.tracing.lineage import MIN_ROWS, PANDAS, is_table, library_of
from autograder.tracing.operations import SELECTIONS, Operation, names
from autograder.tracing.outdated import Outdated
from autograder.tracing.propagation import Propagation
from autograder.tracing.recorder import Recorder, unfailing
from autograder.tracing.tags import CONTAINERS, UNMARKED, Marks, Tag
from autograder.tracing.tallies import Tally, is_single

_NUMBERS = frozenset((int, float, bool, np.float64, np.int64))
_FILLS = names("append extend insert add update setdefault pop get")
_MIDDLES = names("median mode")
_JOINS = names("merge merge_asof join")
_FORMULAS = ("from_formula", "dmatrix", "dmatrices", "model_matrix")
_TAKE_DATA = ("fit", "train_test_split", "cross_val", "shuffle", "resample")
_HOT = 400  # visits, after which an operation in a loop is followed only loosely


class Hooks:
    def __init__(self, recorder: Recorder, outdated: bool = False) -> None:
        self.outdated = Outdated(recorder.trace.outdated if outdated else None)
        self._recorder, self._tags = recorder, recorder.tags
        self._comparisons, self._libraries = recorder.comparisons, Libraries(recorder)
        self._results, self._sweeps = (
            Propagation(recorder, self._libraries),
            smaller_models.Sweeps(),
        )
        self._visits: dict[object, list[Any]] = {}
        self._tallies: dict[object, Tally] = defaultdict(lambda: Tally(recorder))
        self.own_modules = {"__main__"}
        self.drew = False  # whether the latest call to return was one that draws
        self.measured = False  # whether the code took a number from a drawing, such as a limit

    def call(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        receiver = function.__self__ if isinstance(function, MethodType) else None
        if self._is_hot(args) and not _is_sklearn(function, receiver):
            return self._loosely(function, args, kwargs)
        return self._call(function, receiver, str(getattr(function, "__name__", "")), args, kwargs)

    def method(self, receiver: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
        if name == "collect" and is_table(receiver):  # `_run` has done so already
            return receiver
        receiver, name, args = self.outdated.method(receiver, name, args, kwargs)
        function = self.outdated.attribute(receiver, name)
        if isinstance(receiver, CONTAINERS) and name in _FILLS:
            if name == "extend" and args and (added := self._tags.get(args[0])):
                self._results.extended(receiver, added)
            return function(*args, **kwargs)
        if name in ("query", "eval") and (isinstance(receiver, PANDAS) or receiver is pd):
            frame = sys._getframe(1)  # where pandas would look for `@variable`
            kwargs = {"local_dict": frame.f_locals, "global_dict": frame.f_globals, **kwargs}
        if self._is_hot((receiver, *args)) and not _is_sklearn(function, receiver):
            return self._loosely(function, args, kwargs, receiver)
        self._recorder.note_read(name)
        if name.startswith("staged_predict") and args:
            return self._stages(receiver, function(*args, **kwargs), args[0])
        owner = None if isinstance(receiver, ModuleType) else receiver
        return self._call(function, owner, name, args, kwargs)

    def attribute(self, owner: Any, name: str) -> Any:
        result = self.outdated.attribute(owner, name)
        if (tag := self._tags.get(owner)) and not self._is_hot([owner]):
            with unfailing():
                self._results.attribute(Operation(name, [(owner, tag)], receiver=owner), result)
        if isinstance(owner, BaseEstimator) or name == "history":
            self._recorder.note_read(name)
        return result

    def operate(self, name: str, *given: Any) -> Any:
        function, values, compared = getattr(operator, f"__{name}__"), list(given), UNMARKED
        if name in ("eq", "ne") and self._recorder.whole_file:
            self._tally(given)
        plain = type(given[0]) in _NUMBERS and type(given[-1]) in _NUMBERS
        if plain and not any(map(self._tags.get, given)):
            return function(*given)
        if self._is_hot(given):
            return self._loosely(function, given, {})
        with unfailing():
            self._results.adopt_filled(given)
            if name in MEETINGS and len(values) == 2:
                compared = self._comparisons.meet(name, values)
        result = function(*values)
        with unfailing():
            if name == "mod" and isinstance(given[0], str):
                self.show(given[1:])
            elif not isinstance(result, list | tuple) or any(map(self._tags.get, given)):
                operation = Operation(name, self._tags.within(given), given)
                self._note_ranking(operation)
                self._results.of(operation, result, compared)
        return result

    def _tally(self, pair: tuple[Any, ...]) -> None:
        if is_single(pair[0]) and is_single(pair[1]):
            frame, tags = sys._getframe(2), filter(None, map(self._tags.peek, pair))
            if not any(tag.marks.predictions for tag in tags):  # `meet` sees to those
                with unfailing():
                    self._tallies[id(frame.f_code), frame.f_lasti].add(*pair)

    def show(self, value: Any) -> Any:
        with unfailing():
            self._comparisons.shown(self._recorder.events, [value])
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
        return _Subscripted(owner, self._results, replay, self._is_hot([owner]), self.outdated)

    def into(self, owner: Any) -> Any:
        tagged = self._tags.get(owner) and not isinstance(owner, CONTAINERS)
        followed = (tagged or is_table(roles.table_of(owner))) and not self._is_hot([owner])
        return (
            _Subscripted(owner, self._results, False, False, self.outdated) if followed else owner
        )

    def _is_hot(self, values: Iterable[Any]) -> bool:
        """Whether the author's line has done this often, also to tables of this length."""
        if self._recorder.opaque:
            return True
        frame = sys._getframe(2)
        place = id(frame.f_code), frame.f_lasti, self._tags.dataset
        # The code is kept, so that no other gets its identity.
        visits = self._visits.get(place) or self._visits.setdefault(place, [0, {}, frame.f_code])
        visits[0] += 1
        length = next(
            (len(value) for value in values if type(value) is np.ndarray and value.ndim), 0
        )
        visits[1][length] = visits[1].get(length, 0) + 1
        return bool(visits[0] > _HOT and visits[1][length] > 2)

    def _loosely(self, function: Any, args: Any, kwargs: Any, receiver: Any = None) -> Any:
        """Pass on only that the result comes from a model, which is quick."""
        result = function(*args, **kwargs)
        if type(result) is np.ndarray and not self._tags.peek(result):
            tags = [tag for tag in map(self._tags.peek, (receiver, *args)) if tag]
            if tags:
                fits = max((tag.marks.fits for tag in tags), key=len)
                self._tags.put(
                    result, Tag(None, Marks(fits=fits, learned=True), max(t.step for t in tags))
                )
        return result

    def _call(self, function: Any, receiver: Any, name: str, args: Any, kwargs: Any) -> Any:
        module, recorder = _module_of(function, receiver), self._recorder
        library = module.partition(".")[0]
        if isinstance(function, MagicMock) or library in drawing.LIBRARIES:
            result, self.drew = function(*args, **kwargs), True
            self.measured |= isinstance(
                result[0] if type(result) is tuple and result else result, float
            )
            return result
        network = receiver if name == "forward" else function
        if args and is_network(network) and next(network.parameters(), None) is not None:
            result = recorder.opaquely(function, *args, **kwargs)
            with unfailing():
                self._libraries.forward(network, args, result)
            return result
        if name in ("max", "min", "sorted") and args and isinstance(args[0], GeneratorType):
            args = (list(args[0]), *args[1:])
        if function is map and len(args) == 2 and _holds_tables(args[1]):
            return map(partial(self.call, args[0]), args[1])
        if name == "meshgrid" and library == "numpy" and recorder.quick:
            args = smaller_models.coarser(args)
        if module in self.own_modules:  # we see all that goes on within
            return self._own(function, receiver, name, args, kwargs)
        if name in SHOWS:
            self.show(args if name != "format" else (*args, *kwargs.values()))
        if name == "print":
            self.drew = False
            return function(*args, **kwargs)
        with unfailing():
            self._prepare(library, receiver, name, args, kwargs)
        # In `labels.view_as(predictions)`, only a shape is taken from the argument.
        given = () if library == "torch" and name.endswith("_as") else (*args, *kwargs.values())
        operands = self._tags.within([receiver, *given, function if receiver is None else None])
        operation = Operation(name, operands, args, kwargs, receiver, module)
        tag = self._tags.get(receiver) or Tag()
        rows, table = tag.rows, receiver if tag.table is None else tag.table
        if rows and name in SELECTIONS and isinstance(table, PANDAS):
            result, rows = recorder.filters.method(table, rows, name, args, kwargs, function)
            with unfailing():
                self._results.selected(operation, result, rows)
            return None if kwargs.get("inplace") else result
        if rows and name in (*SELECTIONS, "sort", "unique") and library_of(table) == "polars":
            result = function(*args, **kwargs)
            with unfailing():
                result, rows = recorder.filters.polars(table, rows, name, result)
                self._results.selected(operation, result, rows)
            return result
        if name == "shuffle" and len(args) == 1 and type(args[0]) is np.ndarray and operands:
            return self._shuffle(function, operation)
        if name == "permutation_importance":  # its scores are of scrambled rows, and test nothing
            return recorder.quietly(function, *args, **kwargs)
        if str(getattr(function, "__name__", "")) in _FORMULAS:
            return self._run(partial(_as_the_author, function), operation, function)
        if name == "cross_val_score" and recorder.quick:
            return self._sweeps.score(lambda: self._run(function, operation), args, kwargs)
        return self._run(self._amplified(function, operation), operation, function)

    def _own(self, function: Any, receiver: Any, name: str, args: Any, kwargs: Any) -> Any:
        before = [id(value) for value in getattr(receiver, "__dict__", {}).values()]
        result, self.drew = function(*args, **kwargs), False
        if hasattr(receiver, "__dict__") and args:
            with unfailing():
                operation = Operation(name, self._tags.within(args), args, kwargs, receiver)
                self._libraries.own_method(operation, before, result)
        return result

    def _prepare(self, library: str, receiver: Any, name: str, args: Any, kwargs: Any) -> None:
        recorder = self._recorder
        self._results.adopt_filled([receiver, *args])
        if isinstance(receiver, pd.DataFrame):
            self._results.adopt(receiver)
        # Lists of rows, texts or labels, which we did not see being filled.
        takes_data = library in ("sklearn", "imblearn") and name.startswith(_TAKE_DATA)
        for given in args if takes_data else ():
            if isinstance(given, list) and len(given) >= MIN_ROWS:
                recorder.adopt(given, new=True)
        self._results.side_by_side(receiver, name)
        if name in _JOINS and len(tables := [t for t in (receiver, *args) if is_table(t)]) == 2:
            keys = [np.ravel(kwargs[key]) for key in ("on", "left_on", "right_on") if key in kwargs]
            keys = keys or [
                np.array([name for name in tables[0].columns if name in tables[1].columns])
            ]
            recorder.trace.replay.join_keys.extend(map(str, np.concatenate(keys)))
        if library == "torch":
            self._libraries.follow_loaders()
            if name == "backward":
                self._libraries.backward(receiver)
        if name == "fit" and recorder.quick:
            smaller_models.fewer_rounds(receiver, kwargs)

    def _amplified(self, function: Callable[..., Any], operation: Operation) -> Any:
        """A few rows cannot move a median or a mode, so take it from just the distorted ones."""
        receiver, name, part = operation.receiver, operation.name, self._results.changed_part
        if not self._recorder.whole_file:
            return function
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

    def _run(self, function: Callable[..., Any], operation: Operation, called: Any = None) -> Any:
        trace, name, library = (
            self._recorder.trace,
            operation.name,
            operation.module.partition(".")[0],
        )
        args, made = list(operation.args), UNMARKED
        with unfailing():
            made = self._meet(operation, args, any_name=library in ("torch", "keras"))
        predictions, scores, fits = len(trace.predictions), len(trace.comparisons), len(trace.fits)
        run = partial(self.outdated.call, function, operation.kwargs)
        result = (
            paths.retrying(run, args, trace.found_files)
            if self._recorder.whole_file
            else run(*args)
        )
        if library_of(result) == "polars" and hasattr(result, "collect"):
            result = result.collect()  # the steps of a lazy query can be followed only one by one
        self.drew = library_of(result) in drawing.LIBRARIES or name in ("hist", "plot")
        if name in ("max", "min") and isinstance(result, float):
            result = result * 1  # a copy, or its marks would be on the one in the list too
        if len(trace.comparisons) > scores and not made:
            made = Marks(scores=frozenset(range(scores, len(trace.comparisons))))
        if name == "cross_val_predict" or not made:
            numbers = range(predictions, len(trace.predictions))
            outermost = [n for n in numbers if not trace.predictions[n].inner]
            made = Marks(predictions=frozenset(outermost)) if outermost else UNMARKED
        with unfailing():
            self._note_ranking(operation)
            unseen = library not in TABLES and not made and len(trace.fits) == fits
            if not (unseen and self._libraries.called(operation, called, result)):
                self._results.called(operation, result, made)
        return result

    def _meet(self, operation: Operation, args: list[Any], any_name: bool) -> Marks:
        """`any_name` is for a library whose losses and metrics we do not know by name."""
        own = [operation.receiver] if is_table(operation.receiver) else []
        known = operation.name in MEETINGS
        if len(pair := (own + args)[:2]) < 2 or not (known or (any_name and not own)):
            return UNMARKED
        if not known and not any(tag.marks.of_a_model for _, tag in self._tags.within(pair)):
            return UNMARKED
        made = self._comparisons.meet(operation.name, pair, any_name and not known)
        args[: 2 - len(own)] = pair[len(own) :]
        return made

    def _note_ranking(self, operation: Operation) -> None:
        if operation.name in RANKINGS and not any(tag.rows for _, tag in operation.operands):
            marks = Marks.of(tag.marks for _, tag in operation.operands)
            self._comparisons.ranked(self._recorder.events, marks)

    def _shuffle(self, function: Callable[..., Any], operation: Operation) -> Any:
        array, rows = operation.args[0], self._tags.rows(operation.args[0])
        if rows is None or operation.kwargs or operation.module.startswith("sklearn"):
            return self._run(function, operation)
        positions = np.arange(len(array))
        function(positions)
        array[:] = array[positions]
        self._results.selected(operation, array, lineage.take(rows, positions))
        return None


def _holds_tables(items: Any) -> bool:
    return isinstance(items, list | tuple) and len(items) < MIN_ROWS and all(map(is_table, items))


def _as_the_author(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Call with the author's variables in sight, for a formula such as `y ~ np.log(x)`."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    variables = {**frame.f_locals, "__call": partial(function, *args, **kwargs)}
    return eval("__call()", frame.f_globals, variables)


def _is_sklearn(function: Any, receiver: Any) -> bool:
    module = getattr(function, "__module__", None) or ""
    return isinstance(receiver, BaseEstimator) or module.startswith("sklearn")


def _module_of(function: Any, receiver: Any) -> str:
    if isinstance(receiver, BaseEstimator):  # even the author's own is fitted by a library's code
        return "sklearn"
    if hasattr(type(receiver), "train_on_batch"):
        return "keras"
    if receiver is not None and not isinstance(receiver, type):
        return type(receiver).__module__
    return str(getattr(function, "__module__", None) or type(function).__module__)


class _Subscripted:
    """Stands in for the owner in `owner[key]`, `owner[key] = value` and `owner.key = value`."""

    __slots__ = ("_parts",)

    def __init__(self, owner: Any, results: Any, replay: bool, hot: bool, outdated: Any) -> None:
        object.__setattr__(self, "_parts", (owner, results, replay, hot, outdated))

    def __getitem__(self, key: Any) -> Any:
        owner, results, replay, hot, outdated = self._parts
        result = outdated.item(owner, key)
        first = key[0] if type(key) is tuple and key else key
        if hot and (type(first) is not slice or first.stop is None):  # windows are worth following
            return result
        try:
            return results.item(owner, key, result, replay)
        except Exception:
            return result

    def __setitem__(self, key: Any, value: Any) -> None:
        owner, results, *_ = self._parts
        owner[key] = value
        with unfailing():
            results.stored(owner, key, value)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._parts[0], name)

    def __setattr__(self, name: str, value: Any) -> None:
        owner, results, *_ = self._parts
        setattr(owner, name, value)
        if isinstance(owner, pd.DataFrame) and name in owner.columns:
            with unfailing():
                results.stored(owner, name, value)
