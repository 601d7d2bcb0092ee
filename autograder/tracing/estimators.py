"""What to note about an estimator, and how to falsify what it predicts."""

import contextlib
import sys
import zlib
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from autograder.tracing.records import Floats
from autograder.tracing.sketch import numbers, plain

_CLASS_WEIGHTS = ("class_weight", "scale_pos_weight", "priors", "class_prior")
# Where these start from decides how soon they converge, but not to what.
_CONVEX = tuple(
    f"sklearn.linear_model._{name}" for name in ("logistic", "coordinate_descent", "glm", "huber")
)
_PACKAGES = ("impute", "linear_model", "model_selection", "naive_bayes", "preprocessing", "tree")
_STOCK = tuple(f"sklearn.{name}." for name in _PACKAGES)


def keeps_groups(splitter: Any) -> bool:
    """Whether it asks scikit-learn's metadata routing for the groups."""
    return any(kind.__name__ == "GroupsConsumerMixin" for kind in type(splitter).__mro__)


def is_wrapper(estimator: Any) -> bool:
    """Whether it may hand its work to other estimators that are worth recording.

    A forest's trees are not, nor is what goes on within a transformer.
    """
    ensemble = sys.modules.get("sklearn.ensemble")
    if ensemble and isinstance(estimator, ensemble.BaseEnsemble):
        return False
    return hasattr(type(estimator), "predict") and (
        not type(estimator).__module__.startswith(("sklearn.", "xgboost.", "lightgbm."))
        or bool(vars(estimator).keys() & {"steps", "estimator", "estimators", "regressor"})
    )


def is_stock(part: Any) -> bool:
    """Whether it is made of common scikit-learn parts, with no function or column list in them."""
    if isinstance(part, dict):
        return all(map(is_stock, part.values()))
    if isinstance(part, list | tuple):
        return all(map(is_stock, part))
    if not hasattr(part, "fit"):
        return not callable(part)
    settings = [value for name, value in vars(part).items() if "_" not in (name[0], name[-1])]
    known = type(part) is Pipeline or f"{type(part).__module__}.".startswith(_STOCK)
    return known and is_stock(settings)


def may_stop(options: dict[str, Any], model: Any) -> bool:
    """Whether a fit with these options is set up to stop early."""
    settings = getattr(model, "__dict__", {}) | options
    return any(settings.get(name) for name in ("callbacks", "early_stopping_rounds"))


def remembers(estimator: Any, method: str) -> bool:
    """Whether this fit builds on the estimator's earlier ones."""
    return method == "partial_fit" or (
        getattr(estimator, "warm_start", False) is True
        and not type(estimator).__module__.startswith(_CONVEX)
    )


def settings_of(estimator: Any) -> str:
    parameters = {
        name: value
        for name, value in vars(estimator).items()
        if name[0] != "_" and name[-1] != "_" and name not in _CLASS_WEIGHTS
    }
    if not type(estimator).__module__.startswith("sklearn."):
        # Others keep what they learn under any name, and may stop early on an evaluation set.
        parameters = {name: parameters.get(name) for name in estimator._get_param_names()}
        for name in ("best_iteration", "best_iteration_"):
            with contextlib.suppress(Exception):
                parameters[name] = getattr(estimator, name)
    return f"{zlib.crc32(repr((type(estimator).__name__, plain(parameters))).encode()):08x}"


def weights_of(estimator: Any, sample_weight: Any) -> Floats:
    found = [vars(estimator).get(name) for name in _CLASS_WEIGHTS]
    found = [list(value.values()) if isinstance(value, dict) else value for value in found]
    parts = [numbers(value).ravel() for value in (*found, sample_weight) if value is not None]
    return np.concatenate([np.zeros(0), *parts])


def falsified(predictions: Any, truth: Any = None, rows: Any = None) -> Any:
    """Valid predictions that are worse than these, in all rows or at some positions."""
    array = np.array(predictions)
    if rows is not None:
        array[rows] = falsified(array, truth)[rows]
        return array
    if array.dtype == bool or (array.ndim == 1 and np.isin(array, (0, 1)).all()):
        wrong = array if truth is None or truth.size != array.size else truth.reshape(array.shape)
        most = np.arange(len(array)).reshape(-1, *[1] * (array.ndim - 1)) % 5 > 0
        worse = np.where(most, wrong == 0, array).astype(array.dtype)
        # A count of hits that cannot fall must still move, or it would pass for a beaten one.
        if not (most & (array != 0) & (wrong != 0)).any():
            worse.flat[np.flatnonzero((array == 0) & (wrong != 0))[:1]] = 1
        return worse
    if array.ndim == 2 and array.shape[1] > 1:
        return np.roll(array, 1, axis=1)
    if array.dtype.kind != "f":
        classes = np.unique(array if truth is None else np.append(array, truth))
        return classes[np.searchsorted(classes, array) - 1]
    return 1 - array if ((array >= 0) & (array <= 1)).all() else -array - np.abs(array).mean()


def rescored(value: float, higher_is_better: bool, better: bool) -> float:
    """The best possible score, or else a worse one that keeps scores in their order."""
    if better:
        return float(higher_is_better)
    return value - abs(value) / 2 - 0.011 if higher_is_better else 2 * value + 0.11
