"""What we know about the notebook's values, kept beside them by their identity."""

import itertools
import weakref
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from autograder.sandbox import inside
from autograder.tracing.lineage import as_frame, is_table, length, size
from autograder.tracing.records import Rows, Step
from autograder.tracing.sketch import sketch_of

CONTAINERS: tuple[Any, ...] = (list, tuple, dict, set, type({}.values()), type({}.items()))
# Python shares these between unrelated variables.
_SHARED = (type(None), int, np.bool_, type, ModuleType, FunctionType, MethodType)
_MAX_ITEMS = 5000
_LONG = 50
_MAX_VISITS = 60  # steps recorded for one operation on one line
_NONE: frozenset[int] = frozenset()


@dataclass(frozen=True, slots=True)
class Marks:
    """The predictions, comparisons and fits that a value was computed from, by their numbers."""

    predictions: frozenset[int] = _NONE
    scores: frozenset[int] = _NONE
    fits: frozenset[int] = _NONE
    learned: bool = False  # it was computed from some summary of many rows
    compared: bool = False  # it is a comparison's own result, row by row

    def __bool__(self) -> bool:
        return bool(self.predictions or self.scores or self.fits or self.learned or self.compared)

    @property
    def of_a_model(self) -> bool:
        return bool(self.predictions or self.scores or self.fits)

    @staticmethod
    def of(parts: Iterable["Marks"]) -> "Marks":
        marked = [part for part in parts if part]
        if len(marked) < 2:
            return marked[0] if marked else UNMARKED
        return Marks(
            _NONE.union(*(part.predictions for part in marked)),
            _NONE.union(*(part.scores for part in marked)),
            _NONE.union(*(part.fits for part in marked)),
            any(part.learned for part in marked),
            any(part.compared for part in marked),
        )


UNMARKED = Marks()


@dataclass(slots=True)
class Tag:
    rows: Rows | None = None
    marks: Marks = UNMARKED
    step: int = -1
    table: Any = None  # what a `groupby`, a `loc` or the like stands for
    across: Rows | None = None  # the rows of a table that is on its side
    labels: Any = None  # that are held together with `table`
    column: Any = None  # that a single value was taken from
    batch_of: Any = None  # the table that a `DataLoader` took these rows from
    filled: bool = False  # it was written to piece by piece, so its rows are new


Operand = tuple[Any, Tag]


class Tags:
    def __init__(self, steps: list[Step] | None) -> None:
        self.steps = steps
        self.dataset = 0  # of the latest batch. A loop's visits are counted anew for each data set
        self._tags: dict[int, tuple[Any, Tag]] = {}
        self._visits: Counter[str] = Counter()

    def get(self, value: Any) -> Tag | None:
        found = self._tags.get(id(value))
        if found is None:
            return None
        tag = found[1]
        if tag.rows is not None and tag.table is None and size(tag.rows) != length(value):
            tag.rows = None  # it has grown or shrunk where we could not see
        return tag

    def peek(self, value: Any) -> Tag | None:
        """The tag as it was put, even if the value's length has changed since."""
        return self._tags.get(id(value), (None, None))[1]

    def rows(self, value: Any) -> Rows | None:
        tag = self.get(value)
        return tag.rows if tag else None

    def put(self, value: Any, tag: Tag) -> None:
        if isinstance(value, _SHARED) or not (
            tag.rows
            or tag.marks
            or tag.across
            or tag.step >= 0
            or tag.filled
            or tag.column is not None
        ):
            return
        key, tags = id(value), self._tags
        try:
            holder = weakref.ref(value, lambda _: tags.pop(key, None))
        except TypeError:
            holder = value  # kept alive, so that nothing else gets its identity
        tags[key] = holder, tag

    def recent(self, limit: int) -> Iterator[Operand]:
        """The latest tables whose rows are known."""
        held = ((h(), tag) for h, tag in reversed([*self._tags.values()]) if type(h) is weakref.ref)
        return itertools.islice(((v, tag) for v, tag in held if tag.rows and is_table(v)), limit)

    def within(self, values: Iterable[Any], depth: int = 3) -> list[Operand]:
        """The tagged ones among these values and the lists and dicts among them."""
        found = []
        for value in values:
            if type(value) is BuiltinMethodType:  # as in `key=scores.get`
                value = value.__self__
            if tag := self.get(value):
                found.append((value, tag))
            if depth and isinstance(value, CONTAINERS) and not (tag and tag.rows):
                if type(value) is list and len(value) > _LONG and self._is_plain(value):
                    continue
                items = value.values() if isinstance(value, dict) else value
                found += self.within(itertools.islice(items, _MAX_ITEMS), depth - 1)
        return found

    def _is_plain(self, items: list[Any]) -> bool:
        """Judged by its ends, since a loop may pass the same long list many times."""
        return not self.within((items[0], items[-1]), 2)

    def key(self, name: str) -> tuple[str, int]:
        """Names this operation in another run of the same code, and counts its visits."""
        key = f"{inside.where()} {name} {self.dataset}"
        self._visits[key] += 1
        return f"{key} {self._visits[key]}", self._visits[key]

    def step(
        self,
        name: str,
        value: Any,
        rows: Rows | None,
        operands: Iterable[Operand],
        role: Any = "",
        columns: Callable[[], Iterable[Any]] = tuple,
    ) -> int:
        """Record an operation, if this run is watched."""
        if self.steps is None:
            return -1
        operands = list(operands)
        models = [v for v in (value, *(v for v, _ in operands)) if isinstance(v, BaseEstimator)]
        if models and name.startswith(("fit", "transform")):
            name = type(models[0]).__name__
        parents = tuple(dict.fromkeys(tag.step for _, tag in operands if tag.step >= 0))
        key, visits = self.key(f"step {name}")
        if visits > _MAX_VISITS or not (parents or rows):
            return max(parents, default=-1)
        values = np.zeros(0)
        with suppress(Exception):
            values = sketch_of(as_frame(value) if rows and isinstance(value, list) else value)
        self.steps.append(
            Step(
                key=key,
                site=inside.where(),
                name=name,
                role=role,
                parents=parents,
                values=values,
                ids=rows.layers[0] if rows and size(rows) == len(values) else None,
                columns=tuple(map(str, columns())),
            )
        )
        return len(self.steps) - 1
