"""Comparing in stages: type, shape, missing values, then values.

Messages describe only what was wanted. What the student returned goes in the detail.
"""

import datetime as dt
import numbers
import reprlib
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from msgspec import structs

from autograder.checks.function import Handle
from autograder.checks.outcomes import Wrong

_SEQUENCES = (list, tuple, np.ndarray, pd.Series, pd.Index)
_ROUNDED = "Your numbers look rounded. Return them in full, and round only what you print."
_short = reprlib.Repr()
_short.maxlist = _short.maxtuple = _short.maxdict = _short.maxset = 12
_short.maxstring = _short.maxother = 120


def expect(value: Any, what: str = "the result") -> "Expectation":
    return Expectation(value, what)


def show(value: Any) -> str:
    if isinstance(value, pd.DataFrame):
        return f"a DataFrame of shape {value.shape}"
    if isinstance(value, np.ndarray | pd.Series):
        return show(np.asarray(value).tolist()) if value.size < 500 else f"shape {value.shape}"
    if isinstance(value, float | np.floating):
        return f"{value:.6g}"
    return _short.repr(value.item() if isinstance(value, np.generic) else value)


class Expectation:
    def __init__(self, value: Any, what: str, advice: str | None = None, at: str = "") -> None:
        self.value, self.what, self.advice = value, what, advice
        self.at = at  # the part being looked at; keys may come from hidden data

    def number(self) -> float:
        value = self.value
        if isinstance(value, np.ndarray | pd.Series) and value.size == 1:
            value = np.asarray(value).item()
        if not isinstance(value, numbers.Real | np.bool_):
            self._wrong_type("a number")
        if np.isnan(float(value)):
            self._fail("is missing (NaN)")
        return float(value)

    def array(self, shape: Sequence[int | None] | None = None, missing: bool = False) -> np.ndarray:
        """As floats. `None` in the shape allows any length."""
        array = _as_floats(self.value)
        if array is None:
            self._wrong_type("an array or list of numbers")
        if shape is not None:
            self._has_shape(array.shape, tuple(shape))
        if not missing and np.isnan(array).any():
            self._fail("has missing values (NaN)", f"{np.isnan(array).sum()} are missing")
        return array

    def frame(self, rows: int | None = None, columns: Iterable[Any] = ()) -> pd.DataFrame:
        if not isinstance(self.value, pd.DataFrame):
            self._wrong_type("a DataFrame")
        if absent := [name for name in columns if name not in self.value.columns]:
            self._fail("lacks a column", f"there is no {show(absent[0])}")
        if self.value.columns.has_duplicates:
            self._fail("has two columns of the same name", show(list(self.value.columns)))
        if rows is not None and len(self.value) != rows:
            self._fail("has the wrong number of rows", f"got {len(self.value)}, wanted {rows}")
        return self.value

    def items(self, count: int | None = None) -> list[Any]:
        """The parts of a tuple, list or the like."""
        value = self.value.to_numpy() if isinstance(self.value, pd.DataFrame) else self.value
        if not isinstance(value, _SEQUENCES) or getattr(value, "ndim", 1) == 0:
            self._wrong_type("a list, tuple or array")
        if count is not None and len(value) != count:
            self._fail("has the wrong length", f"got {len(value)} items, wanted {count}")
        return list(value)

    def mapping(self, keys: Iterable[Any] | None = None) -> dict[Any, Any]:
        """A dict or Series, with exactly these keys."""
        if not isinstance(self.value, dict | pd.Series):
            self._wrong_type("a dict")
        wanted = None if keys is None else list(keys)
        found = list(self.value.keys())
        if not all(map(pd.api.types.is_hashable, found)):
            self._wrong_type("a dict")
        if wanted is not None and (len(found) != len(wanted) or set(found) != set(wanted)):
            self._fail("has the wrong keys", f"got {show(found)}, wanted {show(wanted)}")
        return dict(self.value.items())

    def model(self, *methods: str) -> Handle:
        """An object with these methods: `fit` and `predict` unless you name others."""
        methods = methods or ("fit", "predict")
        if not isinstance(self.value, Handle) or not all(map(self.value.has, methods)):
            self._wrong_type("a model with " + " and ".join(f"`{name}`" for name in methods))
        return self.value

    def close_to(self, wanted: Any, tolerance: float = 1e-6, advice: str | None = None) -> None:
        """Numbers may differ by `tolerance`, plus that share of the wanted value."""
        try:
            Expectation(self.value, self.what, advice, self.at)._compare(wanted, tolerance)
        except Wrong as wrong:
            if _is_rounded(*paired_numbers(self.value, wanted)):
                wrong.finding = structs.replace(wrong.finding, advice=_ROUNDED)
            raise

    def _compare(self, wanted: Any, tolerance: float) -> None:
        if isinstance(wanted, np.ndarray) and wanted.ndim == 0:
            wanted = wanted[()]
        if isinstance(wanted, pd.DataFrame):
            self._compare_frames(wanted, tolerance)
        elif isinstance(wanted, dict) or (isinstance(wanted, pd.Series) and _keyed(wanted.index)):
            found = self.mapping(wanted.keys())
            for key, item in wanted.items():
                self._part(found[key], key)._compare(item, tolerance)
        elif isinstance(wanted, set):
            found_items = list(self.value) if isinstance(self.value, set) else self.items()
            if not all(map(pd.api.types.is_hashable, found_items)) or set(found_items) != wanted:
                self._differs(found_items, wanted)
        elif isinstance(wanted, _SEQUENCES):
            self._compare_sequences(wanted, tolerance)
        elif isinstance(wanted, Handle):
            if not isinstance(self.value, Handle):
                self._wrong_type("an object such as a model")
        else:
            self._compare_scalars(wanted, tolerance)

    def _compare_frames(self, wanted: pd.DataFrame, tolerance: float) -> None:
        found = self.frame(len(wanted), wanted.columns)
        if extra := [name for name in found.columns if name not in wanted.columns]:
            self._fail("has a column too many", show(extra[0]))
        if _keyed(wanted.index):
            self._part(pd.Series(0, found.index), "index").mapping(wanted.index)
            found = found.loc[wanted.index]
        for name, column in wanted.items():
            self._part(found[name].to_numpy(), name)._compare(column.to_numpy(), tolerance)

    def _compare_sequences(self, wanted: Any, tolerance: float) -> None:
        expected = _as_floats(wanted)
        if expected is None or expected.size == 0:
            pairs = zip(self.items(len(wanted)), wanted, strict=True)
            for position, (found_item, item) in enumerate(pairs):
                self._part(found_item, position)._compare(item, tolerance)
            return
        found = self.array(expected.shape, missing=True)
        if (gaps := np.isnan(found) != np.isnan(expected)).any():
            self._fail(
                "has missing values (NaN) in the wrong places", _first(gaps, found, expected)
            )
        if (off := ~np.isclose(found, expected, tolerance, tolerance, equal_nan=True)).any():
            self._fail("has the wrong values", _first(off, found, expected))

    def _compare_scalars(self, wanted: Any, tolerance: float) -> None:
        found = self.value
        if pd.isna(wanted):
            same = pd.api.types.is_scalar(found) and pd.isna(found)
        elif isinstance(wanted, numbers.Real | np.bool_):
            same = np.isclose(self.number(), float(wanted), tolerance, tolerance)
        elif isinstance(wanted, numbers.Complex) and isinstance(found, numbers.Complex):
            same = np.isclose(complex(found), complex(wanted), tolerance, tolerance)
        elif isinstance(wanted, dt.date | np.datetime64):
            if not isinstance(found, dt.date | np.datetime64):
                self._wrong_type("a date")
            same = pd.Timestamp(found) == pd.Timestamp(wanted)
        elif isinstance(wanted, str) and not isinstance(found, str):
            self._wrong_type("text")
        else:
            same = pd.api.types.is_scalar(found) and found == wanted
        if not same:
            self._differs(found, wanted)

    def _has_shape(self, found: tuple[int, ...], wanted: tuple[int | None, ...]) -> None:
        lengths = zip(found, wanted, strict=False)
        if len(found) != len(wanted) or any(n is not None and n != m for m, n in lengths):
            self._fail("has the wrong shape", f"got {found}, wanted {wanted}")

    def _part(self, value: Any, key: Any) -> "Expectation":
        return Expectation(value, self.what, self.advice, f"{self.at}[{show(key)}]")

    def _differs(self, found: Any, wanted: Any) -> NoReturn:
        self._fail("is not what it should be", f"got {show(found)}, wanted {show(wanted)}")

    def _wrong_type(self, wanted: str) -> NoReturn:
        if self.value is None and not self.at:
            self.advice = "A function that ends without `return` gives `None`. Return the result."
        self._fail(f"should be {wanted}", f"got {show(self.value)}")

    def _fail(self, problem: str, detail: str | None = None) -> NoReturn:
        subject = f"part of {self.what}" if self.at else self.what
        if detail is not None:
            detail = f"At {self.at}: {detail}." if self.at else f"{detail[0].upper()}{detail[1:]}."
        message = f"{subject[:1].upper()}{subject[1:]} {problem}."
        raise Wrong(message, advice=self.advice, detail=detail)


def paired_numbers(found: Any, wanted: Any) -> np.ndarray:
    """Two rows: the numbers found and those wanted, wherever the two have the same form."""
    parts: Iterable[tuple[Any, Any]] = ()
    if isinstance(found, float | np.floating) and isinstance(wanted, numbers.Real):
        return np.array([[found], [wanted]], float)
    keyed = isinstance(found, dict | pd.Series | pd.DataFrame)
    if keyed and isinstance(wanted, dict | pd.DataFrame):
        parts = ((found[key], item) for key, item in wanted.items() if key in found)
    elif (theirs := _as_floats(found)) is not None and (ours := _as_floats(wanted)) is not None:
        if theirs.shape == ours.shape:
            return np.array([theirs.ravel(), ours.ravel()])
    elif isinstance(found, list | tuple) and isinstance(wanted, list | tuple):
        parts = zip(found, wanted, strict=False)
    return np.hstack([np.empty((2, 0)), *(paired_numbers(*each) for each in parts)])


def _is_rounded(found: np.ndarray, wanted: np.ndarray) -> bool:
    off = ~np.isclose(found, wanted, 0, 1e-12, equal_nan=True)
    return bool(found[off].any()) and any(
        np.allclose(found[off], wanted[off].round(digits), 0, 1e-12) for digits in range(2, 6)
    )


def _keyed(index: pd.Index) -> bool:
    return bool(index.inferred_type == "string" and index.is_unique)


def _as_floats(value: Any) -> np.ndarray | None:
    if not isinstance(value, (*_SEQUENCES, pd.DataFrame)):
        return None
    try:
        array = np.asarray(value)
    except (ValueError, TypeError):  # ragged
        return None
    plain = (numbers.Real, np.bool_, type(None))
    if array.dtype.kind in "biuf" or (
        array.dtype.kind == "O" and all(isinstance(each, plain) for each in array.flat)
    ):
        return array.astype(float)
    return None


def _first(where: np.ndarray, found: np.ndarray, wanted: np.ndarray) -> str:
    place = tuple(int(n) for n in np.argwhere(where)[0])
    return (
        f"{where.sum()} of {where.size} differ. At position {', '.join(map(str, place))} "
        f"we got {show(found[place])}, and wanted {show(wanted[place])}"
    )
