"""Work out the rows of an operation's result from those of its operands."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from autograder.tracing import lineage
from autograder.tracing.lineage import PANDAS, is_table, length, size
from autograder.tracing.records import Ints, Rows, Source
from autograder.tracing.tags import Operand, Tags


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


SELECTIONS = names("""sample sort_values sort_index dropna drop_duplicates drop query head tail
    nlargest nsmallest take truncate filter drop_nulls slice limit""")
_REORDERINGS = names("""merge merge_asof shuffle permutation choice sort sorted flip flipud unique
    delete compress random_sample join index_select""")
_STACKINGS = names("cat concat concatenate vstack hstack row_stack append r_")
_RELABELLINGS = names("reset_index set_index set_axis rename to_period to_timestamp")
_WINDOWS = names("diff convolve sliding_window_view")
_SUMMARIES = names("value_counts describe corr corrwith cov crosstab pivot_table pivot melt")
# These keep rows in place, but for the functions named above and those that we hook.
_LIBRARIES = ("numpy", "pandas", "builtins", "scipy", "operator", "sklearn", "polars", "torch")


@dataclass
class Operation:
    name: str
    operands: list[Operand]  # the tagged ones
    args: Sequence[Any] = ()
    kwargs: dict[str, Any] = field(default_factory=dict)
    receiver: Any = None
    module: str = "operator"


class Follower:
    def __init__(self, tags: Tags, sources: dict[int, Source]) -> None:
        self._tags, self._sources = tags, sources

    def rows(self, operation: Operation, result: Any) -> Rows | None:
        known = [(value, tag) for value, tag in operation.operands if tag.rows]
        scrambles = operation.name == "permutation" and isinstance(operation.args[0], pd.Series)
        if not known or scrambles or operation.name in _SUMMARIES:
            return None
        for rule in (self._stacked, self._repeated, self._windows):
            with suppress(Exception):
                if rows := rule(operation, result):
                    return rows
        parts = []
        for value, tag in known:
            assert tag.rows is not None
            table = value if tag.table is None else tag.table
            if part := _aligned(operation, table, tag.rows, result, tag.table is not None):
                parts.append(part)
        if (
            len(parts) == 2
            and operation.name in ("merge", "join")
            and all(map(self._is_whole, parts))
        ):
            # Totals by customer, joined to the customers one to one, are those customers' rows.
            return lineage.side_by_side(sorted(parts, key=self.is_derived))[0]
        return self.together(parts) if parts else None

    def together(self, parts: Sequence[Rows]) -> Rows:
        if len(parts) == 1:
            return parts[0]
        # A table of means by group is looked up, and says nothing of whose row this is.
        real = [part for part in parts if not self.is_derived(part)]
        rows, offset = lineage.side_by_side(real or parts)
        self._note_lag(offset)
        return rows

    def recognise(self, table: Any) -> Rows | None:
        """The rows of a table that reached us unseen, such as one group of a `groupby`."""
        if isinstance(table, list):
            with suppress(Exception):
                return self._windows(Operation("list", [], [table]), table)
            return None
        for value, tag in self._tags.recent(12):
            alike = isinstance(value, PANDAS) == isinstance(table, PANDAS)
            if alike and tag.rows and length(value) >= length(table):
                positions = matched(value, tag.rows, table)
                if positions is not None and (positions >= 0).mean() > 0.9:
                    return lineage.take(tag.rows, positions)
        return None

    def note_lag(self, rows: Rows) -> None:
        self._note_lag([lineage.source_of(layer) for layer in rows.layers])

    def _note_lag(self, sources: list[int]) -> None:
        for number in self._sources.keys() & set(sources):
            self._sources[number].lagged = True

    def is_derived(self, rows: Rows) -> bool:
        source = self._sources.get(lineage.source_of(rows.layers[0]))
        return source is not None and source.kind == "derived"

    def _is_whole(self, rows: Rows) -> bool:
        """Whether these are most of their source's rows, each once."""
        source = self._sources.get(lineage.source_of(rows.layers[0]))
        return bool(source and not rows.repeated and size(rows) > 0.9 * source.rows)

    def _stacked(self, operation: Operation, result: Any) -> Rows | None:
        if operation.name not in _STACKINGS:
            return None
        parts = operation.args[0] if operation.args else operation.kwargs["objs"]
        parts = operation.args[:2] if operation.name == "append" else parts
        parts = list(parts.values() if isinstance(parts, dict) else parts)
        sizes = [length(part) if np.ndim(part) else 1 for part in parts]
        if len(parts) < 2 or sum(sizes) != length(result):
            return None
        return lineage.stacked([self._tags.rows(p) or n for p, n in zip(parts, sizes, strict=True)])

    def _repeated(self, operation: Operation, result: Any) -> Rows | None:
        if operation.name not in ("repeat", "tile"):
            return None
        given = [operation.receiver] if is_table(operation.receiver) else []
        table, times, *_ = *given, *operation.args, operation.kwargs.get("repeats")
        rows = self._tags.rows(table)
        if rows is None or length(result) == size(rows):
            return None
        if operation.name == "tile":
            positions = np.tile(np.arange(size(rows)), np.ravel(times)[0])
        else:
            positions = np.repeat(np.arange(size(rows)), times)
        return lineage.take(rows, positions) if len(positions) == length(result) else None

    def _windows(self, operation: Operation, result: Any) -> Rows | None:
        """Each window counts as its last row."""
        first = operation.args[0]
        if operation.name in _WINDOWS and (rows := self._tags.rows(first)):
            if not 0 < length(result) <= size(rows):
                return None
            found = lineage.take(rows, np.arange(size(rows) - length(result), size(rows)))
        elif isinstance(first, list) and len(first) == length(result) > size(
            self._tags.rows(first[0]) or _NO_ROWS
        ):
            parts = [self._tags.rows(item) for item in first]
            found = Rows(layers=(np.array([part.layers[0][-1] for part in parts]),))  # type: ignore[union-attr]
        else:
            return None
        self.note_lag(found)
        return found


_NO_ROWS = Rows(layers=(np.zeros(0, np.int64),))


def matched(table: Any, rows: Rows, result: Any) -> Ints | None:
    """Where `result`'s rows are in `table`, by their index and values, or else their values."""
    if isinstance(table, PANDAS) and isinstance(result, PANDAS):
        positions = lineage.by_content(table, rows, result, with_index=True)
        if positions is not None:
            return positions
    return lineage.by_content(table, rows, result)


def _aligned(operation: Operation, table: Any, rows: Rows, result: Any, lent: bool) -> Rows | None:
    """`lent` says that the operand was a `groupby` of `table`, or the like."""
    name, as_long = operation.name, size(rows) == length(result)
    labelled = isinstance(table, PANDAS) and isinstance(result, PANDAS)
    same_index = labelled and as_long and table.index.equals(result.index)
    if name == "join" and labelled:
        name = "join by index"
    if name == "merge" and as_long and operation.kwargs.get("how") == "left":
        first = operation.receiver if is_table(operation.receiver) else operation.args[0]
        if table is first:
            return rows
    familiar = operation.module.startswith(_LIBRARIES)
    if name in _REORDERINGS or name in SELECTIONS or not familiar:
        if name in ("drop", "dropna", "filter") and as_long:
            return rows
        positions = matched(table, rows, result)
        if positions is None:
            unchanged = as_long and not familiar and (same_index or not labelled)
            return rows if unchanged else None
    elif as_long and (same_index or not labelled or name in _RELABELLINGS):
        return rows
    elif lent:  # one row a group, unless `apply` has kept the rows
        positions = lineage.by_content(table, rows, result) if name == "apply" else None
    else:
        positions = lineage.by_index(table, result)
        if name in ("apply", "map", "replace"):  # a table to look values up in
            positions = None
    return None if positions is None else lineage.take(rows, positions)
