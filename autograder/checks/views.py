"""Views: what to compare of a result that can be right in more than one form."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from autograder.checks.draw import Draw
from autograder.checks.expect import expect
from autograder.checks.function import Handle


def unordered(result: Any) -> list[Any]:
    """The items of a list, set or the like, in any order."""
    loose = isinstance(result, Handle | Iterable) and not isinstance(result, str | pd.DataFrame)
    return sorted(expect(list(result) if loose else result).items())


def as_partition(labels: Any) -> np.ndarray:
    """Cluster labels under any numbering: only which rows are together counts."""
    return np.asarray(pd.factorize(pd.Series(expect(labels, "the labels").items()))[0])


def predictions_on(rows: Callable[[Draw], Any], method: str = "predict") -> Callable[..., Any]:
    """What a fitted model says of `rows(draw)`."""

    def view(model: Any, draw: Draw) -> Any:
        return getattr(expect(model, "the model").model(method), method)(rows(draw))

    return view
