"""A short way through scikit-learn's checks of labels, for a plain column of integers.

On small data those checks take a third of a cross-validation. Anything else goes the long way.
"""

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import multiclass, validation

_type_of_target, _column_or_1d = multiclass.type_of_target, validation.column_or_1d


def _integers(y: Any) -> np.ndarray | None:
    if type(y) is not np.ndarray and type(y) is not pd.Series:
        return None
    plain = isinstance(y.dtype, np.dtype) and y.dtype.kind == "i" and y.ndim == 1 and len(y) > 0
    return np.asarray(y) if plain else None


@wraps(_type_of_target)
def type_of_target(y: Any, *args: Any, **options: Any) -> Any:
    if (labels := _integers(y)) is not None and 0 <= labels.min() <= labels.max() <= 1:
        return "binary"
    return _type_of_target(y, *args, **options)


@wraps(_column_or_1d)
def column_or_1d(y: Any, **options: Any) -> Any:
    if (labels := _integers(y)) is not None and options.get("dtype") is None:
        return np.ascontiguousarray(labels)
    return _column_or_1d(y, **options)


def install() -> None:
    shortcuts: tuple[Callable[..., Any], ...] = (type_of_target, column_or_1d)
    for name, module in list(sys.modules.items()):
        for shortcut in shortcuts if name.startswith("sklearn.") else ():
            if vars(module).get(shortcut.__name__) is vars(shortcut)["__wrapped__"]:
                setattr(module, shortcut.__name__, shortcut)
