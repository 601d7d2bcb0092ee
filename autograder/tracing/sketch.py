"""Reduce tables, labels and settings to a few numbers that can be compared between runs."""

import zlib
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator

from autograder.tracing.lineage import array_of, is_table
from autograder.tracing.records import MAX_COLUMNS, Floats, Mask

_MISSING = -777.125  # outside the range of arcsinh
_TOLERANCE = 1e-8
_MAX_CELLS = 2_000_000
_MANY_ROWS = 500
_MAX_ITEMS = 400
_DEPTH = 4
_NUMBERS = (int, float, np.number, np.bool_, str)
_MAX_RECODED = 2000  # rows; probes have fewer


def numbers(values: Any) -> Floats:
    """An array of the same shape, with a stable number in place of anything that is not one."""
    large = isinstance(values, pd.DataFrame) and len(values) >= _MANY_ROWS
    if large and all(kind.kind in "biuf" for kind in values.dtypes):
        # NumPy would take a mix of booleans and numbers through Python objects.
        return np.array(values.to_numpy(np.float64))
    array = np.asarray(array_of(values))
    try:
        return array.astype(np.float64)
    except (TypeError, ValueError):
        if array.ndim == 2:
            return np.column_stack([numbers(column) for column in array.T])
        codes, distinct = pd.factorize(array.ravel())
        known = [zlib.crc32(str(value).encode()) / 2**28 for value in distinct]
        return np.asarray(np.array([*known, np.nan])[codes].reshape(array.shape))


def sketch_rows(table: Any) -> tuple[Floats, int]:
    """One number a row, and the number of columns."""
    if sparse.issparse(table):
        matrix = sparse.csr_array(table, dtype=np.float64, copy=True)
        matrix.data = _squash(matrix.data)
        return matrix @ _weights(matrix.shape[1]), matrix.shape[1]
    array = numbers(table)
    array = array.reshape(len(array), -1) if array.size else np.zeros((len(array), 0))
    # Not a matrix product: BLAS rounds equal rows differently, by their position.
    sketch = (_squash(array) * _weights(array.shape[1])).sum(axis=1)
    return sketch, array.shape[1]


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
    return sketch_rows(array)[0] if len(places) else None


def column_of(values: Any) -> Floats:
    """One number a row for labels or predictions: the values themselves wherever they fit."""
    if sparse.issparse(values):
        return sketch_rows(values)[0]
    array = numbers(values)
    if array.ndim == 2 and array.shape[1] == 2 and np.allclose(array.sum(axis=1), 1):
        return array[:, 1].copy()
    return array.ravel() if array.size == len(array) else sketch_rows(array)[0]


def sketch_of(value: Any, depth: int = _DEPTH) -> Floats:
    """Numbers that change when the value does; one a row for a table, and a column as it is."""
    if is_table(value) or isinstance(value, pd.Index):
        return sketch_rows(value)[0] if len(value.shape) > 1 else numbers(value).ravel()
    if isinstance(value, _NUMBERS) or getattr(value, "shape", None) == ():
        return numbers(value).ravel()
    if isinstance(value, BaseEstimator) or type(value).__module__ == "__main__":
        value = vars(value)
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple) and depth:
        if all(isinstance(item, _NUMBERS) for item in value):
            return numbers(value)
        return np.concatenate([sketch_of(item, depth - 1) for item in value[:_MAX_ITEMS]])
    return np.zeros(0)


def follows(predicted: Floats, output: Floats) -> bool:
    """Whether these predictions are a model's output, perhaps cut at a threshold or rescaled."""
    order = np.lexsort((predicted, output))
    steps, rises = np.diff(output[order]), np.diff(predicted[order])
    return not rises[steps == 0].any() and bool((rises >= 0).all() or (rises <= 0).all())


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


def differs(before: Floats, after: Floats, tolerance: float = _TOLERANCE) -> Mask:
    """Which entries differ by more than rounding. The lengths must agree."""
    return ~np.isclose(before, after, rtol=tolerance, atol=tolerance, equal_nan=True)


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
