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
from autograder.checks.mismatches import Mismatch, item_name, pattern
from autograder.checks.outcomes import Wrong

_SEQUENCES = (list, tuple, np.ndarray, pd.Series, pd.Index)
_MAX_CLASSES = 20
_MAX_SHOWN = 12  # items of a list, to be written out
_ABOUT_VALUES = (Mismatch.VALUE, Mismatch.VALUES, Mismatch.NAN, Mismatch.NOT_NAN, Mismatch.NAMES)


class _Short(reprlib.Repr):
    def repr1(self, x: Any, level: int) -> str:
        numeric = float | np.generic | np.ndarray | pd.Series | pd.DataFrame
        return show(x) if isinstance(x, numeric) else super().repr1(x, level)


_short = _Short()
_short.maxlist = _short.maxtuple = _short.maxdict = _short.maxset = _MAX_SHOWN
_short.maxstring = _short.maxother = 120


def expect(value: Any, what: str = "the result") -> "Expectation":
    return Expectation(value, what)


def show(value: Any) -> str:
    if isinstance(value, pd.DataFrame):
        return f"a DataFrame of shape {value.shape}"
    if isinstance(value, np.ndarray | pd.Series):
        return (
            show(np.asarray(value).tolist())
            if value.size < 500
            else f"an array of shape {value.shape}"
        )
    if isinstance(value, float | np.floating):
        return f"{value:.6g}".replace("nan", "NaN")
    if isinstance(value, np.generic):
        return repr(value.item())
    return _short.repr(value)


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
            self._fail(Mismatch.NAN)
        return float(value)

    def array(self, shape: Sequence[int | None] | None = None, missing: bool = False) -> np.ndarray:
        """As floats. `None` in the shape allows any length."""
        array = _as_floats(self.value)
        if array is None:
            self._wrong_type("an array or list of numbers")
        if shape is not None:
            self._has_shape(array.shape, tuple(shape))
        if not missing and np.isnan(array).any():
            self._fail(Mismatch.NAN, f"We counted {np.isnan(array).sum()} among {array.size}.")
        return array

    def frame(self, rows: int | None = None, columns: Iterable[Any] = ()) -> pd.DataFrame:
        if not isinstance(self.value, pd.DataFrame):
            self._wrong_type("a DataFrame")
        if absent := [name for name in columns if name not in self.value.columns]:
            self._fail(Mismatch.COLUMN_ABSENT, f"There is no column {show(absent[0])}.")
        if self.value.columns.has_duplicates:
            self._fail(Mismatch.COLUMN_TWICE, f"The columns are {show(list(self.value.columns))}.")
        if rows is not None and len(self.value) != rows:
            self._fail(Mismatch.ROWS, _both(len(self.value), rows))
        return self.value

    def items(self, count: int | None = None) -> list[Any]:
        """The parts of a tuple, list or the like."""
        value = self.value.to_numpy() if isinstance(self.value, pd.DataFrame) else self.value
        if not isinstance(value, _SEQUENCES) or getattr(value, "ndim", 1) == 0:
            self._wrong_type("a list, tuple or array")
        if count is not None and len(value) != count:
            self._fail(Mismatch.LENGTH, _lengths(len(value), count))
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
            self._fail(Mismatch.KEYS, _both(found, wanted))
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
            if slip := pattern(*paired_numbers(self.value, wanted)):
                wrong.finding = structs.replace(wrong.finding, advice=slip)
            raise

    def _compare(self, wanted: Any, tolerance: float) -> None:
        if isinstance(wanted, np.ndarray) and wanted.ndim == 0:
            wanted = wanted[()]
        if isinstance(wanted, pd.DataFrame):
            self._compare_frames(wanted, tolerance)
        elif isinstance(wanted, dict) or _by_label(self.value, wanted):
            found = self.mapping(wanted.keys())
            for key, item in wanted.items():
                self._part(found[key], f"the entry for {show(key)}")._compare(item, tolerance)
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
            self._fail(Mismatch.COLUMN_EXTRA, f"It is the column {show(extra[0])}.")
        grouped = wanted.index.name is not None and _same_classes(found.index, wanted.index)
        if grouped or _keyed(wanted.index):
            if set(found.index) != set(wanted.index):
                self._fail(Mismatch.LABELS, _both(list(found.index), list(wanted.index)))
            found = found.loc[wanted.index]
        for name, column in wanted.items():
            part = self._part(found[name].to_numpy(), f"the column {show(name)}")
            part._compare(column.to_numpy(), tolerance)

    def _compare_sequences(self, wanted: Any, tolerance: float) -> None:
        expected = _as_floats(wanted)
        if _is_flat(self.value) and _is_flat(wanted) and len(self.value) != len(wanted):
            self._wrong_length(list(self.value), list(wanted))
        if expected is None or expected.size == 0:
            pairs = zip(self.items(len(wanted)), wanted, strict=True)
            for position, (found_item, item) in enumerate(pairs):
                self._part(found_item, item_name(position))._compare(item, tolerance)
            return
        found = self.array(expected.shape, missing=True)
        if (gaps := np.isnan(found) & ~np.isnan(expected)).any():
            self._fail(Mismatch.NAN, _first(gaps, found, expected))
        if (filled := np.isnan(expected) & ~np.isnan(found)).any():
            self._fail(Mismatch.NOT_NAN, _first(filled, found, expected))
        if (off := ~np.isclose(found, expected, tolerance, tolerance, equal_nan=True)).any():
            self._fail(Mismatch.VALUES, _first(off, found, expected))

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
            self._fail(Mismatch.SHAPE, _both(found, wanted).replace("None", "any"))

    def _part(self, value: Any, name: str) -> "Expectation":
        at = f"{name} of {self.at}" if self.at else name
        return Expectation(value, self.what, self.advice, at)

    def _differs(self, found: Any, wanted: Any) -> NoReturn:
        several = self.at or isinstance(wanted, set)
        self._fail(Mismatch.VALUES if several else Mismatch.VALUE, _both(found, wanted))

    def _wrong_length(self, found: list[Any], wanted: list[Any]) -> NoReturn:
        # Names are picked out by a rule, so advice on having one entry for each row would mislead.
        names = all(isinstance(item, str) for item in wanted) and len(wanted) <= _MAX_SHOWN
        short = max(len(found), len(wanted)) <= _MAX_SHOWN
        self._fail(
            Mismatch.NAMES if names else Mismatch.LENGTH,
            _both(found, wanted) if short else _lengths(len(found), len(wanted)),
        )

    def _wrong_type(self, form: str) -> NoReturn:
        if self.value is None and not self.at:
            raise Wrong(Mismatch.NONE.message.format(form=form), advice=Mismatch.NONE.advice)
        mismatch = Mismatch.TYPE_INSIDE if self.at else Mismatch.TYPE
        self._fail(mismatch, f"We got {show(self.value)}.", form)

    def _fail(self, mismatch: Mismatch, detail: str = "", form: str = "") -> NoReturn:
        # A check's own advice is about the method, which does not help with a misspelt key.
        about_values = mismatch in _ABOUT_VALUES and self.advice
        advice = self.advice if about_values else f"{mismatch.advice} {self.advice or ''}".strip()
        raise Wrong(
            mismatch.message.format(what=self.what, form=form),
            advice=advice,
            detail=(f"Look at {self.at}. {detail}".strip() if self.at else detail) or None,
        )


def paired_numbers(found: Any, wanted: Any) -> np.ndarray:
    """Two rows: the numbers found and those wanted, wherever the two have the same form."""
    parts: Iterable[tuple[Any, Any]] = ()
    if isinstance(found, float | np.floating) and isinstance(wanted, numbers.Real):
        return np.array([[found], [wanted]], float)
    keyed = isinstance(found, dict | pd.Series | pd.DataFrame)
    if keyed and (isinstance(wanted, dict | pd.DataFrame) or _by_label(found, wanted)):
        parts = ((found[key], item) for key, item in wanted.items() if key in found)
    elif (theirs := _as_floats(found)) is not None and (ours := _as_floats(wanted)) is not None:
        if theirs.shape == ours.shape:
            return np.array([theirs.ravel(), ours.ravel()])
    elif isinstance(found, list | tuple) and isinstance(wanted, list | tuple):
        parts = zip(found, wanted, strict=False)
    return np.hstack([np.empty((2, 0)), *(paired_numbers(*each) for each in parts)])


def _by_label(found: Any, wanted: Any) -> bool:
    """Whether a wanted Series is matched by its labels, and not by position."""
    if not isinstance(wanted, pd.Series):
        return False
    if _keyed(wanted.index) or (isinstance(found, dict) and wanted.index.is_unique):
        return True
    return isinstance(found, pd.Series) and _same_classes(found.index, wanted.index)


def _same_classes(found: pd.Index, wanted: pd.Index) -> bool:
    """Whether both hold the same labels, and these name things such as classes or customers."""
    if not (wanted.is_unique and len(found) == len(wanted) and set(found) == set(wanted)):
        return False
    # A long run of 0, 1, 2, ... only numbers the rows, perhaps afresh after they were sorted.
    numbering = list(range(len(wanted)))
    return len(wanted) <= _MAX_CLASSES or numbering not in (list(found), list(wanted))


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


def _both(found: Any, wanted: Any) -> str:
    return f"We got {show(found)} where we expected {show(wanted)}."


def _lengths(found: int, wanted: int) -> str:
    return f"We got a length of {found} where we expected a length of {wanted}."


def _is_flat(value: Any) -> bool:
    one_axis = isinstance(value, _SEQUENCES) and getattr(value, "ndim", 1) == 1
    return one_axis and all(map(pd.api.types.is_scalar, value))


def _first(where: np.ndarray, found: np.ndarray, wanted: np.ndarray) -> str:
    place = tuple(int(n) for n in np.argwhere(where)[0])
    return (
        f"The difference is in {where.sum()} of {where.size} values, first at position "
        f"{', '.join(map(str, place))} (counting from 0). {_both(found[place], wanted[place])}"
    )
