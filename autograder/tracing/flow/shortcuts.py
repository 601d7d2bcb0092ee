"""Smaller forests and searches. Which data a model is given does not depend on their size."""

import math
from collections.abc import Callable, Iterator
from typing import Any

from sklearn.model_selection import ParameterGrid, ParameterSampler

_SMALL = 16  # trees
_CANDIDATES = 3


def shrink(estimator: Any, kwargs: dict[str, Any]) -> bool:
    """Give an ensemble fewer trees. Sizes stay apart, in case the notebook chooses among them."""
    settings = vars(estimator)
    if "n_estimators" not in settings or "eval_set" in kwargs or settings.get("warm_start"):
        return False  # how far these grow may be just what is chosen
    trees = settings["n_estimators"] or 100
    if trees > _SMALL:
        estimator.n_estimators = min(math.isqrt(trees) // 2 + 1, _SMALL)
    return bool(trees > _SMALL)


def shrink_searches(on_shrink: Callable[[], None]) -> None:
    for candidates in (ParameterGrid, ParameterSampler):

        def few(self: Any, every: Any = candidates.__iter__) -> Iterator[Any]:
            found = list(every(self))
            if len(found) > _CANDIDATES:
                on_shrink()
            return iter(found[:: math.ceil(len(found) / _CANDIDATES) or 1])

        candidates.__iter__ = few
