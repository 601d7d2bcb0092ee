"""Which source rows a table holds, and how that follows from the tables it was made from."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs
from scipy import sparse

from autograder.sandbox import inside
from autograder.tracing.records import ROW_BITS, UNKNOWN, Ints, Rows

PANDAS = (pd.DataFrame, pd.Series)
_TABLES = (*PANDAS, np.ndarray, pd.api.extensions.ExtensionArray, sparse.spmatrix, sparse.sparray)
_MAX_LAYERS = 40
MIN_ROWS = 12  # of a table that may be data


def is_table(value: Any) -> bool:
    if isinstance(value, _TABLES):
        return bool(value.ndim)
    return library_of(value) in ("polars", "torch", "tensorflow") and bool(
        len(getattr(value, "shape", ()))
    )


def library_of(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def array_of(table: Any) -> Any:
    return table.detach().numpy() if library_of(table) == "torch" else np.asarray(table)


def ids_of(source: int, rows: int) -> Ints:
    return (source << ROW_BITS) + np.arange(rows)


def positions_of(ids: Ints) -> Ints:
    return ids & ((1 << ROW_BITS) - 1)


def positions_in(source: int, ids: Ints) -> Ints:
    return positions_of(ids[ids >> ROW_BITS == source])


def length(value: Any) -> int:
    return int(value.shape[0]) if hasattr(value, "shape") else len(value)


def size(rows: Rows) -> int:
    return len(rows.layers[0])


def source_of(layer: Ints) -> int:
    """The source of a layer's rows; of several, always the same one."""
    return int(layer.max(initial=UNKNOWN)) >> ROW_BITS


def take(rows: Rows, positions: Ints) -> Rows:
    """These rows, where a negative position is one that we could not place."""
    layers = tuple(np.where(positions < 0, UNKNOWN, layer[positions]) for layer in rows.layers)
    known, site = positions[positions >= 0], inside.where()
    rising = bool((np.diff(known) > 0).all())
    distinct = len(known) if rising else np.count_nonzero(np.bincount(known))
    return Rows(
        layers=layers,
        cut=site if distinct < size(rows) else rows.cut,
        repeated=rows.repeated or (site if distinct < len(known) else None),
        shuffled=rows.shuffled or (None if rising else site),
    )


def is_scrambled(rows: Rows, others: Rows) -> bool:
    """Whether these are the same rows, shuffled since."""
    ours, theirs = rows.layers[0], others.layers[0]
    return not np.array_equal(ours, theirs) and np.array_equal(np.sort(ours), np.sort(theirs))


def side_by_side(parts: Sequence[Rows]) -> tuple[Rows, list[int]]:
    """The rows of equally long tables put together, and the sources that were offset in that.

    A row made from several rows of one source, such as a window, counts as the last of them.
    """
    layers: dict[int, Ints] = {}
    offset = []
    for layer in (layer for part in parts for layer in part.layers):
        source = source_of(layer)
        first = layers.setdefault(source, layer)
        if first is not layer and not np.array_equal(first, layer):
            layers[source] = np.maximum(first, layer)
            if np.ptp(first - layer) == 0:
                offset.append(source)
    return _with_sites(tuple(layers.values())[:_MAX_LAYERS], parts), offset


def stacked(parts: Sequence[Rows | int]) -> Rows:
    """One table below another. A number stands for that many rows of which we know nothing."""
    known = [part for part in parts if isinstance(part, Rows)]

    def layer_of(part: Rows | int, depth: int) -> Ints:
        if isinstance(part, Rows):
            return part.layers[min(depth, len(part.layers) - 1)]
        return np.full(part, UNKNOWN)

    depths = range(max(len(part.layers) for part in known))
    layers = tuple(np.concatenate([layer_of(part, depth) for part in parts]) for depth in depths)
    rows = _with_sites(layers, known)
    ids = layers[0][layers[0] >= 0]
    if rows.repeated is None and len(pd.unique(ids)) < len(ids):
        return structs.replace(rows, repeated=inside.where())
    return rows


def _with_sites(layers: tuple[Ints, ...], parts: Sequence[Rows]) -> Rows:
    sites = {
        name: next(filter(None, (getattr(part, name) for part in parts)), None)
        for name in ("cut", "repeated", "shuffled")
    }
    return Rows(layers=layers, **sites)


def by_index(table: Any, result: Any) -> Ints | None:
    """The positions in `table` of the labels in `result`'s index."""
    if not (isinstance(table, PANDAS) and isinstance(result, PANDAS) and table.index.is_unique):
        return None
    with suppress(Exception):
        positions = np.asarray(table.index.get_indexer(result.index), np.int64)
        return positions if (positions >= 0).any() else None
    return None


def by_content(table: Any, rows: Rows, result: Any, with_index: bool = False) -> Ints | None:
    """The positions in `table` of `result`'s rows. Rows that are equal by chance are not placed."""
    with suppress(Exception):
        old, new = _hashes(table, result, with_index)
        if np.array_equal(old, new):
            return np.arange(len(old))
        codes, distinct = pd.factorize(old)
        first = np.empty(len(distinct), np.int64)
        first[codes[::-1]] = np.arange(len(codes))[::-1]
        for layer in rows.layers:
            first[codes[layer != layer[first[codes]]]] = UNKNOWN
        found = pd.Index(distinct).get_indexer(new)
        positions = np.where(found < 0, UNKNOWN, first[found])
        if (positions >= 0).mean() >= 0.5:
            return positions
    return None


def as_frame(table: Any) -> pd.DataFrame:
    if library_of(table) == "polars":
        columns = table.get_columns() if len(table.shape) > 1 else [table]
        return pd.DataFrame({column.name: column.to_numpy() for column in columns})
    if library_of(table) in ("torch", "tensorflow"):
        table = array_of(table)
    if isinstance(table, np.ndarray) and table.dtype.names is None:
        table = table.reshape(len(table), -1)
    return pd.DataFrame(table)


def _hashes(table: Any, result: Any, with_index: bool) -> list[Any]:
    old, new = as_frame(table), as_frame(result)
    if hasattr(table, "columns") and hasattr(result, "columns"):
        shared = old.columns.intersection(new.columns)
        old, new = old[shared], new[shared]
    if old.shape[1] != new.shape[1] or not old.shape[1]:
        raise ValueError("nothing to compare")
    return [pd.util.hash_pandas_object(each, index=with_index).to_numpy() for each in (old, new)]
