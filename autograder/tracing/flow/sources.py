"""Tables whose rows come from outside. Each is known by its content, and is where we distort."""

import re
import zlib
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from autograder.sandbox import inside
from autograder.tracing.distortion import FEW_VALUES, distort, relabel
from autograder.tracing.flow.lineage import as_frame, length
from autograder.tracing.flow.records import ROW_BITS, Change, Kind, Rows, Source
from autograder.tracing.records import Ints
from autograder.tracing.sketch import rows_of

MIN_ROWS = 12
_MAX_KEPT = 500  # copies of sources; a simulation can make any number
_MAX_COLUMNS = 70  # that are distorted
_KEY = re.compile(r"(^|[^a-z])(id|key|index)$|(?-i:[a-z](Id|ID)$)|^unnamed: 0$", re.IGNORECASE)


class Sources:
    def __init__(self, found: dict[int, Source], change: Change | None, keep: bool) -> None:
        self.found, self._change, self._keep = found, change, keep
        self.tables: dict[int, pd.DataFrame] = {}  # as they were loaded
        self.outcomes: set[str] = set()  # the names of the columns that hold labels

    def add(self, table: Any, kind: Kind, name: str | None = None) -> Rows:
        """Number a table's rows, and distort it in place if this run is to."""
        number = zlib.crc32(name.encode()) if name else _checksum(table)
        frame = None if sparse.issparse(table) else as_frame(table)
        width = (table if frame is None else frame).shape[-1]
        source = Source(kind=kind, site=inside.where(), rows=length(table), width=width)
        self.found.setdefault(number, source)
        if frame is not None and self._keep and (kind == "file" or len(self.tables) < _MAX_KEPT):
            self.tables.setdefault(number, frame.copy())
        if frame is not None and self._change is not None:
            targets = self._change.targets.get(number, ())
            self.outcomes.update(str(frame.columns[column]) for column in targets)
            rows = positions_in(number, self._change.rows)
            if len(rows):
                _distort(table, frame, rows, targets, self._change)
        return Rows(layers=(ids_of(number, length(table)),))


def ids_of(source: int, rows: int) -> Ints:
    return (source << ROW_BITS) + np.arange(rows)


def positions_in(source: int, ids: Ints) -> Ints:
    own: Ints = ids[ids >> ROW_BITS == source]
    return own - (source << ROW_BITS)


def is_key(name: object) -> bool:
    return bool(_KEY.search(str(name)))


def as_numbers(column: pd.Series) -> pd.Series | None:
    """A column of amounts that was read as text, because of a blank or a question mark."""
    if column.dtype.kind != "O" or isinstance(column.dtype, pd.CategoricalDtype):
        return None
    if pd.to_numeric(column.head(20), errors="coerce").count() < 5:
        return None
    values = pd.to_numeric(column, errors="coerce").astype(float)
    return values if values.count() > 0.5 * len(values) and values.nunique() > FEW_VALUES else None


def _is_prose(column: pd.Series) -> bool:
    first = column.dropna().head(50)
    wordy = all(isinstance(value, str) for value in first) and len(first) > 0
    return bool(wordy and first.str.count(" ").median() >= 4 and first.nunique() > 0.8 * len(first))


def _checksum(table: Any) -> int:
    if isinstance(table, np.ndarray) and table.dtype.kind in "biuf":
        return zlib.crc32(np.ascontiguousarray(table).data)
    return zlib.crc32(rows_of(table if sparse.issparse(table) else as_frame(table)).sketch.data)


def _distort(
    table: Any, frame: pd.DataFrame, rows: Ints, targets: tuple[int, ...], change: Change
) -> None:
    chosen = [n for n in range(frame.shape[1]) if (n in targets) == change.labels]
    if len(chosen) > _MAX_COLUMNS:  # a sample, and those whose gaps may be filled
        gaps = frame.isna().any().to_numpy()
        sample = {*chosen[:: len(chosen) // _MAX_COLUMNS + 1]}
        chosen = [number for number in chosen if number in sample or gaps[number]]
    for number in chosen:
        column = frame.iloc[:, number].reset_index(drop=True)
        if change.labels:
            values = _relabelled(column, rows, change)
        else:
            values = _distorted(column, rows, change, number)
        if values is None:
            continue
        if isinstance(table, pd.DataFrame):
            table.isetitem(number, values.array)
        elif isinstance(table, pd.Series):
            table.iloc[rows] = values.to_numpy()[rows]
        elif isinstance(table, list):
            for row in rows:
                table[row] = _with(table[row], number, values.iloc[row])
        elif isinstance(table, np.ndarray) and table.dtype.names:
            table[table.dtype.names[number]] = values.to_numpy()
        elif isinstance(table, np.ndarray) and table.flags.writeable:
            where: Any = np.unravel_index(number, table.shape[1:]) if table.ndim > 1 else ()
            table[:, *where] = values.to_numpy()


def _with(row: Any, column: int, value: Any) -> Any:
    if isinstance(row, list | tuple | np.ndarray):
        return [*row[:column], value, *row[column + 1 :]]
    return value


def _relabelled(column: pd.Series, rows: Ints, change: Change) -> pd.Series:
    known = np.flatnonzero(column.notna())
    among = np.flatnonzero(np.isin(known, rows))
    values = column.copy()
    values.iloc[known] = relabel(column.iloc[known], among, keep_counts=change.care == 1).array
    return values


def _distorted(column: pd.Series, rows: Ints, change: Change, number: int) -> pd.Series | None:
    if (amounts := as_numbers(column)) is not None and not change.care:
        changed = _distorted(amounts, rows, change, number)
        if changed is None:
            return None
        text = changed.map(lambda value: f"{value:.15g}")
        return column.mask(changed.notna() & (changed != amounts), text)
    if not change.care and _is_prose(column):  # no new words, but other counts of them
        return column.mask(np.isin(column.index, rows), column + " " + column.dropna().iloc[0])
    whole = column.dtype.kind != "f" or bool((column.dropna() % 1 == 0).all())
    counter = whole and column.is_monotonic_increasing and column.is_unique
    if is_key(column.name) or counter or (whole and change.care > 1):
        return None
    # Code looks up the values of a short list, and fails on a new one.
    gentle = change.care > 0 or (isinstance(column.name, str) and column.nunique() <= FEW_VALUES)
    listed = column.astype(object) if whole and change.care else column
    # `distort` pushes each column by a factor that depends on its position.
    padded = pd.DataFrame(dict.fromkeys(range(number % 6), 0) | {"column": listed})
    numeric = listed.dtype.kind in "iuf"
    changed = distort(padded, rows, ["column"], change.push, gentle and numeric)["column"]
    return changed.astype(column.dtype)
