"""Savings for every fork of the warm interpreter. None changes what any code computes."""

import gc
import inspect
import sys
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np
import sklearn.metrics
import sklearn.model_selection
from sklearn.base import BaseEstimator

from autograder.sandbox.walls.linux import libc

_HUGE_PAGE = 2 << 20
_COLLAPSE = 25


def remember_introspection() -> None:
    """On small data, a fifth of scikit-learn's time goes on asking `inspect` the same questions."""
    functions = [*vars(sklearn.metrics).values(), *vars(sklearn.model_selection).values()]
    functions.append(inspect.unwrap(np.unique))
    classes = [BaseEstimator]
    while classes:
        classes += (kind := classes.pop()).__subclasses__()
        functions.append(vars(kind).get("__init__"))
    for function in functions:
        if isinstance(function, FunctionType) and not hasattr(function, "__signature__"):
            inner = inspect.unwrap(function)
            inner.__signature__ = inspect.signature(inner)

    slow = inspect.getattr_static

    def getattr_static(obj: Any, attr: str, *default: Any, **named: Any) -> Any:
        # Asked of every table that scikit-learn checks, about methods that only classes define.
        if default and attr.startswith("__narwhals_") and not isinstance(obj, type):
            return getattr(type(obj), attr, *default)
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
