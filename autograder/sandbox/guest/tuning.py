"""Savings for every fork of the warm interpreter. None changes what any code computes."""

import gc
import inspect
import sys
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np
import pandas as pd
import sklearn.metrics
import sklearn.model_selection
from sklearn.base import BaseEstimator

from autograder.sandbox.walls.linux import libc

_HUGE_PAGE = 2 << 20
_COLLAPSE = 25


def remember_introspection() -> None:
    """On small data, a fifth of scikit-learn's time goes on asking `inspect` the same questions."""
    functions = [*vars(sklearn.metrics).values(), *vars(sklearn.model_selection).values()]
    classes = [BaseEstimator]
    while classes:
        classes += (kind := classes.pop()).__subclasses__()
        functions.append(vars(kind).get("__init__"))
    for function in functions:
        if isinstance(function, FunctionType) and not hasattr(function, "__signature__"):
            inner = inspect.unwrap(function)
            inner.__signature__ = inspect.signature(inner)

    slow, tables = inspect.getattr_static, (np.ndarray, pd.Series, pd.DataFrame)

    def getattr_static(obj: Any, attr: str, *default: Any, **named: Any) -> Any:
        kind = type(obj)
        known = default and any(kind is each for each in tables)
        if known and not hasattr(kind, attr) and (kind is np.ndarray or attr not in vars(obj)):
            return default[0]
        return slow(obj, attr, *default, **named)

    inspect.getattr_static = getattr_static


def settle_memory() -> None:
    gc.collect()
    gc.freeze()  # a collection in a fork would copy every page
    gc.set_threshold(10_000)
    if sys.platform != "linux":
        return
    # A fork copies one entry for a huge page, where it would copy 512 for small ones.
    for line in Path("/proc/self/maps").read_text().splitlines():
        span, access, _, _, inode, *_ = line.split()
        start, end = (int(address, 16) for address in span.split("-"))
        if access == "rw-p" and inode == "0":
            for page in range(start + -start % _HUGE_PAGE, end - _HUGE_PAGE + 1, _HUGE_PAGE):
                with suppress(OSError):
                    libc("madvise", page, _HUGE_PAGE, _COLLAPSE)
