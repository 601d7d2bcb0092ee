"""Tables whose rows come from outside. Each is known by its content, and is where we distort."""

import zlib
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from autograder.sandbox import inside
from autograder.tracing.distortion import changed_columns
from autograder.tracing.lineage import array_of, as_frame, ids_of, length, library_of
from autograder.tracing.records import Change, Replay, Rows, Source, SourceKind
from autograder.tracing.sketch import sketch_rows

_MAX_KEPT = 500  # copies of sources; a simulation can make any number


class Sources:
    def __init__(
        self, found: dict[int, Source], change: Change | None, replay: Replay | None
    ) -> None:
        self.found, self._change, self._replay = found, change, replay
        self.tables: dict[int, pd.DataFrame] = {}  # as they were loaded, in the first run
        self.outcomes: set[str] = set()  # the names of the columns that hold labels

    def add(self, table: Any, kind: SourceKind, name: str | None = None) -> Rows:
        """Number a table's rows, and distort it in place if this run is to.

        A table that a rerun may make from changed values needs a `name` to be known by.
        """
        number = zlib.crc32(name.encode()) if name else _checksum(table)
        frame = None if sparse.issparse(table) else as_frame(table)
        width = (table if frame is None else frame).shape[-1]
        source = Source(kind=kind, site=inside.where(), rows=length(table), width=width)
        self.found.setdefault(number, source)
        if frame is not None and self._replay is None:
            if kind == "file" or len(self.tables) < _MAX_KEPT:
                self.tables.setdefault(number, frame.copy())
        elif frame is not None and self._change and self._replay:
            targets = self._change.targets.get(number, ())
            self.outcomes.update(str(frame.columns[column]) for column in targets)
            new = changed_columns(frame, number, self._change, self._replay.join_keys)
            for column, values in new.items():
                _write(table, column, values)
        return Rows(layers=(ids_of(number, length(table)),))


def _checksum(table: Any) -> int:
    if isinstance(table, np.ndarray) and table.dtype.kind in "biuf":
        return zlib.crc32(np.ascontiguousarray(table).data)
    return zlib.crc32(sketch_rows(table if sparse.issparse(table) else as_frame(table))[0].data)


def _write(table: Any, number: int, values: pd.Series) -> None:
    if library_of(table) == "torch":
        table = array_of(table)  # which shares its memory
    if isinstance(table, pd.DataFrame):
        table.isetitem(number, values.array)
    elif isinstance(table, pd.Series):
        table.iloc[:] = values.to_numpy()
    elif library_of(table) == "polars" and len(table.shape) > 1:
        old = table.to_series(number)
        new = values.astype(object).where(values.notna(), None).tolist()
        table.replace_column(number, type(old)(old.name, new, strict=False).cast(old.dtype))
    elif isinstance(table, list):
        table[:] = [_with(row, number, value) for row, value in zip(table, values, strict=True)]
    elif isinstance(table, np.ndarray) and table.dtype.names:
        table[table.dtype.names[number]] = values.to_numpy()
    elif isinstance(table, np.ndarray) and table.flags.writeable:
        where: Any = np.unravel_index(number, table.shape[1:]) if table.ndim > 1 else ()
        table[:, *where] = values.to_numpy()


def _with(row: Any, column: int, value: Any) -> Any:
    if isinstance(row, list | tuple | np.ndarray):
        return [*row[:column], value, *row[column + 1 :]]
    return {**row, list(row)[column]: value} if isinstance(row, dict) else value
