"""The scores that a task may ask for, and labels in a form that can be compared with a trace."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics

from autograder.tracing.distortion import is_discrete
from autograder.tracing.records import Floats
from autograder.tracing.sketch import numbers

# Of true positives, false positives, false negatives and true negatives; each may be an array.
Formula = Callable[[Any, Any, Any, Any], Any]

_BLOCKS = 20


@dataclass(frozen=True)
class Metric:
    """A score, `function(truth, predicted)`.

    With `probabilities`, the predictions are the probabilities of the positive class.
    """

    name: str
    function: Callable[..., Any]
    higher_is_better: bool = True
    probabilities: bool = False
    from_counts: Formula | None = None  # the same score for labels 0 and 1, many times faster

    def __call__(self, truth: Floats, predicted: Floats) -> float:
        """NaN where the score is not defined for these predictions."""
        if self.from_counts and is_binary(truth) and is_binary(predicted):
            tn, fp, fn, tp = np.bincount((2 * truth + predicted).astype(int), minlength=4)
            return float(self.from_counts(tp, fp, fn, tn))
        try:
            return float(self.function(truth, predicted))
        except ValueError:
            return np.nan


def is_binary(values: Floats) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def _share(part: Any, whole: Any) -> Any:
    return part / np.maximum(whole, 1)


def _f1(tp: Any, fp: Any, fn: Any, tn: Any) -> Any:
    return _share(2 * tp, 2 * tp + fp + fn)


def _macro(tp: Any, fp: Any, fn: Any, tn: Any) -> Any:
    return (_f1(tp, fp, fn, tn) + _f1(tn, fn, fp, tp)) / 2


def _weighted(tp: Any, fp: Any, fn: Any, tn: Any) -> Any:
    total = (tp + fn) * _f1(tp, fp, fn, tn) + (tn + fp) * _f1(tn, fn, fp, tp)
    return total / (tp + fp + fn + tn)


def _counted(name: str, function: Any, formula: Formula, **options: Any) -> Metric:
    return Metric(name, partial(function, **options), from_counts=formula)


FOR_CLASSES = {
    "f1": _counted("F1", metrics.f1_score, _f1, zero_division=0),
    "accuracy": _counted(
        "accuracy", metrics.accuracy_score, lambda tp, fp, fn, tn: (tp + tn) / (tp + fp + fn + tn)
    ),
    "f1_macro": _counted("macro F1", metrics.f1_score, _macro, average="macro"),
    "f1_weighted": _counted("weighted F1", metrics.f1_score, _weighted, average="weighted"),
    "precision": _counted(
        "precision", metrics.precision_score, lambda tp, fp, *_: _share(tp, tp + fp)
    ),
    "recall": _counted("recall", metrics.recall_score, lambda tp, _, fn, __: _share(tp, tp + fn)),
    "balanced_accuracy": _counted(
        "balanced accuracy",
        metrics.balanced_accuracy_score,
        lambda tp, fp, fn, tn: (_share(tp, tp + fn) + _share(tn, tn + fp)) / 2,
    ),
    "roc_auc": Metric("ROC AUC", metrics.roc_auc_score, probabilities=True),
    "average_precision": Metric(
        "average precision", metrics.average_precision_score, probabilities=True
    ),
    "log_loss": Metric("log loss", metrics.log_loss, False, probabilities=True),
}
FOR_NUMBERS = {
    "mae": Metric("MAE", metrics.mean_absolute_error, False),
    "mse": Metric("MSE", metrics.mean_squared_error, False),
    "rmse": Metric("RMSE", metrics.root_mean_squared_error, False),
    "mape": Metric("MAPE", metrics.mean_absolute_percentage_error, False),
    "r2": Metric("R²", metrics.r2_score),
}


def named_metric(metric: str | Metric) -> Metric:
    known = FOR_CLASSES | FOR_NUMBERS
    if isinstance(metric, str) and metric not in known:
        raise ValueError(f"unknown metric {metric!r}: use a Metric or one of {', '.join(known)}")
    return known[metric] if isinstance(metric, str) else metric


class Target:
    """A task's labels as numbers, and its metric. Text classes are numbered in sorted order."""

    def __init__(self, labels: Any, metric: str | Metric | None = None) -> None:
        labels = pd.Series(labels)
        if labels.isna().any():
            raise ValueError("some labels are missing")
        discrete = is_discrete(labels)
        default = ("f1" if labels.nunique() == 2 else "accuracy") if discrete else "mae"
        self.metric = named_metric(metric or default)
        self.discrete = discrete and self.metric not in FOR_NUMBERS.values()
        self._traced = numbers(np.unique(labels) if self.discrete else [])
        numeric = labels.dtype.kind in "iufb"
        self.classes = self._traced if numeric else np.arange(len(self._traced), dtype=float)

    @property
    def family(self) -> list[Metric]:
        """The task's metric, then those that it may be mistaken for."""
        named = FOR_CLASSES if self.discrete else FOR_NUMBERS
        return [self.metric, *(other for other in named.values() if other is not self.metric)]

    def encode(self, values: Any) -> Floats:
        """Labels or predictions as our numbers, even if the student has renumbered the classes."""
        array = numbers(values)
        if self.discrete:
            for names in (self._traced, np.arange(len(self.classes)), np.array([-1, 1])):
                matches = array[..., None] == names
                if len(names) == len(self.classes) and matches.any(axis=-1).all():
                    return np.asarray(self.classes[matches.argmax(axis=-1)])
        return array

    def are(self, values: Floats, labels: Floats) -> bool:
        """Whether traced values are these labels, perhaps renumbered or on a log scale."""
        if values.shape != labels.shape:
            return False
        if self.discrete:
            if len(values) and ((values == values[0]) != (labels == labels[0])).any():
                return False  # the usual answer, and much quicker
            return np.array_equal(pd.factorize(values)[0], pd.factorize(labels)[0])
        return np.array_equal(np.argsort(values, kind="stable"), np.argsort(labels, kind="stable"))

    def translate(self, predicted: Floats, theirs: Floats, ours: Floats) -> Floats:
        """Predictions in the student's names for the classes, given the same labels in both."""
        matches = predicted[:, None] == theirs
        known = self.discrete and matches.any(axis=1).all()
        return ours[matches.argmax(axis=1)] if known else predicted

    def score(self, truth: Floats, predicted: Floats, metric: Metric | None = None) -> float:
        """NaN for what cannot be predictions of the kind that the metric takes."""
        metric = metric or self.metric
        if self.discrete and not metric.probabilities:
            predicted = self.encode(predicted)
            if not np.isin(predicted, self.classes).all():
                return np.nan
        return metric(truth, predicted)


def standard_error(statistic: Callable[[Any], float], rows: int) -> float:
    """By the jackknife over blocks of neighbouring rows, which allows for runs of similar days.

    `statistic` gets a mask of the rows to use.
    """
    count = min(_BLOCKS, rows)
    block = np.arange(rows) * count // rows
    values = np.array([statistic(block != left_out) for left_out in range(count)])
    values = values[np.isfinite(values)]
    return float(np.sqrt((count - 1) * values.var())) if len(values) else 0.0
