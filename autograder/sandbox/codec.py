"""Plain data on its way out of the sandbox: a tree of tagged lists, and the bytes of its arrays."""

import datetime as dt
import io
import math
import numbers
from collections.abc import Callable, KeysView, Mapping, ValuesView
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from autograder.sandbox.wire import MAX_ARRAYS, Garbled

MAX_DEPTH = 32
MAX_COLUMNS = 5_000
MAX_TABLES = 20_000  # Series, frame columns and indexes cost far more to build than to send
_RAW_KINDS = "biufcmM"
_SEQUENCES: dict[str, type] = {"list": list, "tuple": tuple, "set": set}


def text(value: str) -> str:
    """A plain `str` that UTF-8 can carry."""
    return str.encode(value, errors="replace").decode()


class Encoder:
    def __init__(self, hold: Callable[[object], int]) -> None:
        self.hold = hold
        self.arrays = io.BytesIO()

    def encode(self, value: Any, depth: int = 0) -> Any:
        if depth > MAX_DEPTH:
            raise ValueError(f"the result is nested more than {MAX_DEPTH} deep")
        depth += 1
        match value:
            case _ if value is None or value is pd.NaT or value is pd.NA:
                return None
            case bool() | np.bool_():
                return bool(value)
            case str():
                return text(value)
            case dt.date() | np.datetime64():
                return ["date", pd.Timestamp(value).isoformat()]
            case dt.timedelta() | np.timedelta64():
                return ["duration", pd.Timedelta(value).value]
            case numbers.Integral() if abs(int(value)) < 2**63:
                return int(value)
            case numbers.Real() | Decimal():
                return float(value)
            case numbers.Complex():
                return ["complex", float(value.real), float(value.imag)]
            case pd.Period():
                return ["period", value.ordinal, value.freqstr]
            case pd.Interval():
                ends = self.encode(value.left, depth), self.encode(value.right, depth)
                return ["interval", *ends, value.closed]
            case np.ndarray():
                return self._array(np.asarray(value), depth)
            case pd.DataFrame():
                columns = [self._column(column, depth) for _, column in value.items()]
                labels = self._index(value.columns, depth)
                return ["frame", self._index(value.index, depth), labels, columns]
            case pd.Series():
                index, name = self._index(value.index, depth), self.encode(value.name, depth)
                return ["series", index, name, self._column(value, depth)]
            case pd.Index() | pd.api.extensions.ExtensionArray():
                return self._column(value, depth)
            case Mapping():
                pairs = [[self.encode(part, depth) for part in pair] for pair in value.items()]
                return ["dict", pairs]
            case tuple():
                return ["tuple", [self.encode(item, depth) for item in value]]
            case set() | frozenset():
                return ["set", [self.encode(item, depth) for item in value]]
            case list() | range() | KeysView() | ValuesView():
                return ["list", [self.encode(item, depth) for item in value]]
        if _is_small_sparse(value):
            return self._array(value.toarray(), depth)
        return ["handle", self.hold(value), text(type(value).__name__)]

    def _array(self, array: np.ndarray, depth: int) -> list[Any]:
        if array.dtype.kind in _RAW_KINDS:
            self.arrays.write(array.tobytes())
            return ["array", array.dtype.str, list(array.shape)]
        items = [self.encode(item, depth) for item in array.ravel().tolist()]
        return ["objects", items, list(array.shape)]

    def _column(self, column: Any, depth: int) -> list[Any]:
        if isinstance(column.dtype, pd.SparseDtype):
            return self._array(np.asarray(column), depth)
        if not isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            # Nullable numbers become NumPy's, with NaN for a gap.
            if pd.isna(column).any():
                return self._array(column.to_numpy(float, na_value=np.nan), depth)
            return self._array(np.array(column.tolist()), depth)
        return self._array(np.asarray(column), depth)

    def _index(self, index: Any, depth: int) -> list[Any]:
        return [self._column(index, depth), [self.encode(name, depth) for name in index.names]]


def _is_small_sparse(value: Any) -> bool:
    if not type(value).__module__.startswith("scipy.sparse"):
        return False
    return bool(math.prod(value.shape) * 8 <= MAX_ARRAYS // 2)


def decode(tree: Any, arrays: bytes, handle: Callable[[int, str], object]) -> Any:
    """Build the value, with `handle(index, type_name)` for each object that stayed inside."""
    try:
        return _Decoder(arrays, handle).decode(tree, 0)
    except Exception as error:  # a forged tree can upset NumPy and pandas in many ways
        raise Garbled(str(error)) from None


class _Decoder:
    def __init__(self, arrays: bytes, handle: Callable[[int, str], object]) -> None:
        self.arrays = io.BytesIO(arrays)
        self.handle = handle
        self.tables = 0

    def decode(self, tree: Any, depth: int) -> Any:
        if depth > MAX_DEPTH + 2:
            raise ValueError("nested too deep")
        depth += 1
        match tree:
            case None | bool() | int() | float() | str():
                return tree
            case [str(tag), list(items)] if tag in _SEQUENCES:
                return _SEQUENCES[tag](self.decode(item, depth) for item in items)
            case ["dict", list(pairs)]:
                return {self.decode(key, depth): self.decode(item, depth) for key, item in pairs}
            case ["date", str(when)] if when[:1].isdigit() or when == "NaT":
                return pd.Timestamp(when)
            case ["duration", int(nanoseconds)]:
                return pd.Timedelta(nanoseconds)
            case ["complex", float(real), float(imaginary)]:
                return complex(real, imaginary)
            case ["period", int(ordinal), str(unit)] if len(unit) < 12:
                return pd.Period(ordinal=ordinal, freq=unit)
            case ["interval", left, right, str(closed)]:
                return pd.Interval(self.decode(left, depth), self.decode(right, depth), closed)
            case ["array", str(name), list(shape)] if len(name) < 12:
                dtype = np.dtype(name)
                if dtype.kind not in _RAW_KINDS:
                    raise ValueError("not a plain array")
                data = self.arrays.read(_size(shape) * dtype.itemsize)
                return np.frombuffer(data, dtype).reshape(shape).copy()
            case ["objects", list(items), list(shape)] if _size(shape) == len(items):
                values = (self.decode(item, depth) for item in items)
                return np.fromiter(values, object, len(items)).reshape(shape)
            case ["series", index, name, column]:
                rows = self._index(index, depth)
                return pd.Series(self._column(column, depth), rows, name=self.decode(name, depth))
            case ["frame", index, labels, list(columns)] if len(columns) <= MAX_COLUMNS:
                data_by_position = {n: self._column(each, depth) for n, each in enumerate(columns)}
                frame = pd.DataFrame(data_by_position, self._index(index, depth))
                return frame.set_axis(self._index(labels, depth), axis="columns")
            case ["handle", int(index), str(type_name)]:
                return self.handle(index, type_name[:80])
        raise ValueError("not plain data")

    def _column(self, tree: Any, depth: int) -> np.ndarray:
        self.tables += 1
        if self.tables > MAX_TABLES:
            raise ValueError("too many tables")
        column = self.decode(tree, depth)
        if not isinstance(column, np.ndarray) or column.ndim != 1:
            raise ValueError("not a column")
        return column

    def _index(self, tree: Any, depth: int) -> Any:
        values, names = self._column(tree[0], depth), [self.decode(n, depth) for n in tree[1]]
        if len(names) > MAX_DEPTH:
            raise ValueError("too many levels")
        if len(names) > 1:
            return pd.MultiIndex.from_tuples(values, names=names)
        if values.dtype == np.float16:  # pandas has no such index
            values = values.astype(float)
        return pd.Index(values, name=names[0])


def _size(shape: list[Any]) -> int:
    if len(shape) > 8 or not all(type(n) is int and n >= 0 for n in shape):
        raise ValueError("not a shape")
    size: int = math.prod(shape)
    # An empty array costs nothing to send, however long its other axes are.
    if size > MAX_ARRAYS or (size == 0 and math.prod(max(n, 1) for n in shape) > 1_000_000):
        raise ValueError("too large")
    return size
