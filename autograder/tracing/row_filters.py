"""Subscripts and methods that pick rows. A rerun picks the same ones, whatever their values."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from autograder.tracing import lineage
from autograder.tracing.lineage import PANDAS, length
from autograder.tracing.operations import matched
from autograder.tracing.records import Ints, Replay, Rows
from autograder.tracing.tags import Tags

_MAX_REPLAYED = 400  # selections by one operation on one line
_ALL = slice(None)


class RowFilters:
    def __init__(self, tags: Tags, record: dict[str, Ints], replay: Replay | None) -> None:
        self._tags, self._record = tags, record
        self._replay = replay.row_filters if replay else None
        self.sources: dict[str, int] = {}  # whose rows each recorded selection picked

    def settle(self, name: str, rows: Rows, positions: Ints | None) -> Ints | None:
        """Record which rows were picked. A rerun gets back the first run's, if they differ."""
        key, visits = self._tags.key(f"{name} of {lineage.size(rows)}")
        if self._replay is None:
            if visits <= _MAX_REPLAYED and positions is not None and (positions >= 0).all():
                self._record[key] = positions
                self.sources[key] = lineage.source_of(rows.layers[0])
            return None
        first = self._replay.get(key)
        return None if first is None or np.array_equal(first, positions) else first  # type: ignore[arg-type]

    def subscript(
        self, owner: Any, table: Any, rows: Rows, key: Any, result: Any, replay: bool
    ) -> tuple[Any, Rows | None]:
        """`result` is `owner[key]`, where `owner` is `table` or its `loc` or `iloc`."""
        along, rest = (key[0], key[1:]) if type(key) is tuple and key else (key, ())
        if along is Ellipsis or (isinstance(along, slice) and along == _ALL):
            return result, rows if length(result) == length(table) else None
        if isinstance(table, pd.DataFrame) and owner is table and not _picks_rows(key):
            return result, rows
        if lineage.library_of(table) == "polars" and np.asarray(along).dtype.kind == "U":
            return result, rows
        positions = _positions(owner, table, along)
        if positions is None or len(positions) != length(result):
            return result, None
        if replay and not isinstance(along, slice):
            first = self.settle("subscript", rows, positions)
            if first is not None:
                result, positions = _again(owner, table, first, rest), first
        return result, lineage.take(rows, positions)

    def polars(self, table: Any, rows: Rows, name: str, result: Any) -> tuple[Any, Rows | None]:
        """Its tables have no index, so their rows are placed by their values."""
        in_place = name in ("drop", "filter", "drop_nulls") and len(result) == len(table)
        positions = np.arange(len(table)) if in_place else lineage.by_content(table, rows, result)
        if (first := self.settle(name, rows, positions)) is not None:
            result, positions = table[first].select(result.columns), first
        return result, None if positions is None else lineage.take(rows, positions)

    def method(
        self, table: Any, rows: Rows, name: str, args: Any, kwargs: Any, call: Callable[..., Any]
    ) -> tuple[Any, Rows | None]:
        """Call a pandas method such as `sample`, keeping the index until the rows are placed."""
        options = {k: v for k, v in kwargs.items() if k not in ("inplace", "ignore_index")}
        try:
            result = call(*args, **options)
        except ValueError:  # a class is now too small for its sample
            if self._replay is None or name != "sample":
                raise
            result = table.iloc[:0]
        if not isinstance(result, PANDAS):
            return result, None
        if table.index.is_unique:
            positions = lineage.by_index(table, result)
        elif name == "drop" and len(result) == len(table):
            positions = np.arange(len(table))
        else:
            positions = matched(table, rows, result)
        first = self.settle(name, rows, positions)
        if first is not None:
            kept = table if result.ndim == 1 else table.loc[:, table.columns.isin(result.columns)]
            result, positions = kept.iloc[first].copy(), first
        if kwargs.get("ignore_index"):
            result = result.reset_index(drop=True)
        if kwargs.get("inplace"):
            table._update_inplace(result)
            result = table
        return result, None if positions is None else lineage.take(rows, positions)


def _picks_rows(key: Any) -> bool:
    if isinstance(key, slice) or callable(key):
        return True
    return not isinstance(key, str) and np.ndim(key) == 1 and np.asarray(key).dtype == bool


def _positions(owner: Any, table: Any, along: Any) -> Ints | None:
    everything: Any = np.arange(length(table))
    if isinstance(table, PANDAS):
        along = along(table) if callable(along) else along
        everything = pd.Series(everything, table.index)
        everything = everything if owner is table else getattr(everything, owner.name)
    along = lineage.array_of(along) if lineage.library_of(along) in ("polars", "torch") else along
    picked = np.asarray(everything[along], np.int64)
    return picked if picked.ndim == 1 else None


def _again(owner: Any, table: Any, positions: Ints, rest: tuple[Any, ...]) -> Any:
    if not isinstance(table, PANDAS):
        return table[(positions, *rest)] if rest else table[positions]
    picked = table.iloc[positions].copy()
    return getattr(picked, owner.name)[(_ALL, *rest)] if rest else picked
