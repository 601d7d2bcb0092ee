"""Reduce tables, labels and settings to a few numbers that can be compared between runs."""

import zlib
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from autograder.tracing.records import MAX_COLUMNS, Floats, Ints, Rows

_MISSING = -777.125  # outside the range of arcsinh
_TOLERANCE = 1e-8
_MAX_CELLS = 2_000_000
_MANY_ROWS = 500
_MAX_RECODED = 2000  # rows; probes have fewer


def numbers(values: Any) -> Floats:
    """An array of the same shape, with a stable number in place of anything that is not one."""
    large = isinstance(values, pd.DataFrame) and len(values) >= _MANY_ROWS
    if large and all(kind.kind in "biuf" for kind in values.dtypes):
        # NumPy would take a mix of booleans and numbers through Python objects.
        return np.array(values.to_numpy(np.float64))
    array = np.asarray(values)
    try:
        return array.astype(np.float64)
    except (TypeError, ValueError):
        if array.ndim == 2:
            return np.column_stack([numbers(column) for column in array.T])
        codes, distinct = pd.factorize(array.ravel())
        known = [zlib.crc32(str(value).encode()) / 2**28 for value in distinct]
        return np.asarray(np.array([*known, np.nan])[codes].reshape(array.shape))


def rows_of(table: Any) -> Rows:
    if sparse.issparse(table):
        matrix = sparse.csr_array(table, dtype=np.float64, copy=True)
        matrix.data = _squash(matrix.data)
        return Rows(matrix @ _weights(matrix.shape[1]), matrix.shape[1])
    array = numbers(table)
    array = array.reshape(len(array), -1) if array.size else np.zeros((len(array), 0))
    # Not a matrix product: BLAS rounds equal rows differently, by their position.
    sketch = (_squash(array) * _weights(array.shape[1])).sum(axis=1)
    return Rows(sketch, array.shape[1], index_of(table))


def varying_columns(table: Any) -> Floats | None:
    """One number for each column that is not constant; None for a table that is too large."""
    if sparse.issparse(table):
        if np.prod(table.shape) > _MAX_CELLS:
            return None
        table = table.toarray()
    array = _squash(numbers(table))
    varying = np.asarray(_weights(len(array)) @ array)[np.ptp(array, axis=0) > _TOLERANCE]
    return varying if len(varying) <= MAX_COLUMNS else None


def recoded(table: Any) -> Floats | None:
    """The sketch with each column that may hold codes numbered afresh; None if none may."""
    if sparse.issparse(table) or len(table) > _MAX_RECODED:
        return None
    array = numbers(table)
    whole = ((array == array.round()) & (array >= -1) & (array < 4 * len(array))).all(axis=0)
    low, high = array.min(axis=0), array.max(axis=0)
    places = np.flatnonzero(whole & (high > 1) & (low <= 1 + high / 4))
    for place in places:
        codes, distinct = pd.factorize(array[:, place])
        if len(distinct) < 0.9 * len(codes):  # any more are ranks
            array[:, place] = codes
    return rows_of(array).sketch if len(places) else None


def column_of(values: Any) -> Floats:
    """One number a row for labels or predictions: the values themselves wherever they fit."""
    if sparse.issparse(values):
        return rows_of(values).sketch
    array = numbers(values)
    if array.ndim == 2 and array.shape[1] == 2 and np.allclose(array.sum(axis=1), 1):
        return array[:, 1].copy()
    return array.ravel() if array.size == len(array) else rows_of(array).sketch


def index_of(table: Any) -> Ints | None:
    index = getattr(table, "index", None)
    if isinstance(index, pd.Index) and index.dtype.kind in "iu":
        return np.array(index, dtype=np.int64)
    return None


def plain(value: Any) -> Any:
    """A parameter without the objects in it, whose text differs from run to run."""
    if isinstance(value, float | np.floating):
        return f"{value:.9g}"
    if value is None or isinstance(value, str | int | np.integer | np.bool_):
        return str(value)
    if isinstance(value, dict):
        return [(plain(key), plain(item)) for key, item in value.items()]
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
        return [plain(item) for item in value[:100]]
    return type(value).__name__


def differs(before: Floats, after: Floats) -> NDArray[np.bool_]:
    """Which entries differ by more than rounding. The lengths must agree."""
    return ~np.isclose(before, after, rtol=_TOLERANCE, atol=_TOLERANCE, equal_nan=True)


def same(before: Floats | None, after: Floats | None) -> bool:
    if before is None or after is None:
        return before is after
    return before.shape == after.shape and (
        before.tobytes() == after.tobytes() or not differs(before, after).any()
    )


def _squash(array: Floats) -> Floats:
    """Keep a column of huge values from drowning the others."""
    squashed = np.arcsinh(array)
    return np.where(np.isfinite(squashed), squashed, _MISSING)


def _weights(width: int) -> Floats:
    return 1.5 + np.sin(np.arange(1.0, width + 1) ** 2)
