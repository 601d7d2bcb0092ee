"""Smaller models and searches. Which data a model is given does not depend on their size."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.model_selection import ParameterGrid, ParameterSampler
from sklearn.utils import _safe_indexing

from autograder.sandbox import inside
from autograder.tracing.estimators import is_wrapper
from autograder.tracing.lineage import is_table, length

_TREES = 6
_EPOCHS = 3
_CANDIDATES = 3
_ROUNDS = 6  # of a network or of boosting, each of which is slow
_ROWS = 500  # that a slow model learns from, if it is given three times as many
_MESH = 300  # points along each side of a large grid
_SLOW = (
    *(f"sklearn.{name}" for name in ("ensemble", "neighbors", "neural_network", "svm", "tree")),
    *("sklearn.gaussian_process", "sklearn.linear_model._logistic", "xgboost", "lightgbm"),
)

# What tells the code how large a model or a search is.
SIZED = re.compile(
    r"estimators_\w*|support_\w*|kneighbors|tree_|cv_results_|history|staged_\w+|get_booster|booster_|\w+_(score|curve|improvement)s?_"
    r"(?<!best_score_)(?<!oob_score_)"
)


def shrink(estimator: Any, kwargs: dict[str, Any]) -> object:
    """Give a slow model fewer trees or iterations. Returns how many it had, if it had more."""
    settings, kind = vars(estimator), type(estimator)
    if {"eval_set", "X_val"} & kwargs.keys() or settings.get("warm_start"):
        return None  # how far these grow may be just what is chosen
    if "n_estimators" in settings:
        name, limit = "n_estimators", _TREES
    elif kind.__name__.startswith(("MLP", "HistGradientBoosting")):
        name, limit = "max_iter", _ROUNDS
    else:
        return None
    size = settings[name] or math.inf
    if size <= limit:
        return None
    setattr(estimator, name, limit)
    return size


def on_fewer_rows(fit: Callable[..., Any]) -> Callable[..., Any]:
    """A `fit` that thins the rows out, once we have recorded them all."""

    def thinned(model: Any, *data: Any, **options: Any) -> Any:
        slow = type(model).__module__.startswith(_SLOW) and not is_wrapper(model)
        if slow and len(data) == 2 and not (options or vars(model).get("oob_score")):
            with suppress(Exception):
                labels = pd.Series(np.asarray(data[1]).squeeze())
                if len(labels) >= 3 * _ROWS:
                    kept = np.arange(len(labels)) % (len(labels) // _ROWS) == 0
                    if is_classifier(model):
                        kept |= labels.groupby(labels).cumcount().to_numpy() < 5
                    return fit(model, *(_safe_indexing(each, kept) for each in data))
        return fit(model, *data, **options)

    return thinned


def fewer_rounds(model: Any, options: dict[str, Any]) -> None:
    """For the `fit` of a Keras or state space model, unless a callback may choose where to stop."""
    if hasattr(model, "layers") and options.get("epochs") and not options.get("callbacks"):
        options["epochs"] = min(options["epochs"], _EPOCHS)
        options["steps_per_epoch"] = _ROUNDS
    elif type(model).__module__.startswith("statsmodels.tsa.statespace"):
        options |= {"maxiter": 1, "method": "nm"}


def coarser(axes: tuple[Any, ...]) -> tuple[Any, ...]:
    """The axes for `meshgrid`. A picture of a model's decisions may ask for millions of points."""
    if not all(np.ndim(axis) == 1 for axis in axes) or math.prod(map(len, axes)) < 3 * _MESH**2:
        return axes
    return tuple(axis[:: math.ceil(len(axis) / _MESH)] for axis in axes)


class Sweeps:
    """A loop that cross-validates one kind of model on the same large table is a search too."""

    def __init__(self) -> None:
        self._calls: dict[object, list[tuple[Any, Any]]] = defaultdict(list)

    def score(self, run: Callable[[], Any], args: Any, options: dict[str, Any]) -> Any:
        """Call `cross_val_score` through `run`, or else repeat the latest candidate's scores."""
        if len(args) != 3 or not is_table(args[1]) or length(args[1]) < 3 * _ROWS:
            return run()
        model, *data = args
        parts = [type(part) for _, part in getattr(model, "steps", [("", model)])]
        calls = self._calls[inside.where(), *parts, *map(id, data), repr(options)]
        if len(calls) < _CANDIDATES:
            calls.append((run(), data))  # the data stays alive, so that its identity stays its own
        return calls[-1][0]


def shrink_searches() -> None:
    for candidates in (ParameterGrid, ParameterSampler):

        def few(self: Any, every: Any = candidates.__iter__) -> Iterator[Any]:
            found = list(every(self))
            return iter(found[:: math.ceil(len(found) / _CANDIDATES) or 1])

        candidates.__iter__ = few
