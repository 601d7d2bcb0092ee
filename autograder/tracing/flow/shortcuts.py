"""Smaller forests and searches. Which data a model is given does not depend on their size."""

import math
from collections.abc import Callable, Iterator
from typing import Any

from sklearn.model_selection import ParameterGrid, ParameterSampler

_TREES = 6
_CANDIDATES = 3


def shrink(estimator: Any, kwargs: dict[str, Any]) -> bool:
    """Give an ensemble fewer trees, if it has many."""
    settings = vars(estimator)
    if "n_estimators" not in settings or "eval_set" in kwargs or settings.get("warm_start"):
        return False  # how far these grow may be just what is chosen
    many = bool((settings["n_estimators"] or math.inf) > _TREES)
    if many:
        estimator.n_estimators = _TREES
    return many


def shrink_searches(on_shrink: Callable[[], None]) -> None:
    for candidates in (ParameterGrid, ParameterSampler):

        def few(self: Any, every: Any = candidates.__iter__) -> Iterator[Any]:
            found = list(every(self))
            if len(found) > _CANDIDATES:
                on_shrink()
            return iter(found[:: math.ceil(len(found) / _CANDIDATES) or 1])

        candidates.__iter__ = few
