"""Properties that catch data leaks, and the scoring of models on hidden data. See docs/leaks.md."""

from autograder.leaks.credit import score_forecast, score_model, sliding_credit
from autograder.leaks.metrics import Metric
from autograder.leaks.models import ReturnedModel, returned_model
from autograder.leaks.properties import assert_apart, assert_unmoved
from autograder.leaks.series import TimeFeatures, time_features
from autograder.leaks.shapes import Evaluation, cross_validation, own_folds, tune_then_test
from autograder.leaks.wording import Mistake

__all__ = [
    "Evaluation",
    "Metric",
    "Mistake",
    "ReturnedModel",
    "TimeFeatures",
    "assert_apart",
    "assert_unmoved",
    "cross_validation",
    "own_folds",
    "returned_model",
    "score_forecast",
    "score_model",
    "sliding_credit",
    "time_features",
    "tune_then_test",
]
