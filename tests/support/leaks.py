"""Put an answer cell in a real sandbox and try the leak properties on it."""

import os
import re
from contextlib import contextmanager
from importlib.util import find_spec
from textwrap import dedent

import pytest

from autograder import leaks
from autograder.checks import Draw, Function, Wrong
from autograder.model import Limits
from reference import mercafresh

CELL = 4
SECRET = os.environ.get("AUTOGRADER_TEST_SECRET", "one")
IMPORTS = """\
import numpy as np, pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.compose import *
from sklearn.dummy import *
from sklearn.ensemble import *
from sklearn.feature_selection import *
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import *
from sklearn.metrics import *
from sklearn.model_selection import (
    GridSearchCV, GroupKFold, KFold, StratifiedKFold, TimeSeriesSplit, TunedThresholdClassifierCV,
    cross_val_predict, cross_val_score, cross_validate, train_test_split,
)
from sklearn.naive_bayes import *
from sklearn.neighbors import *
from sklearn.pipeline import *
from sklearn.preprocessing import *
from sklearn.svm import *
from sklearn.tree import *
"""


def skip_without_libraries(code):
    for name in re.findall(r"\b(torch|keras|statsmodels|polars|xgboost|lightgbm|imblearn)\b", code):
        if not find_spec(name):
            pytest.skip(f"{name} is not installed: see the `libraries` extra")


def hidden(secret=SECRET):
    return Draw(secret.encode(), hidden=True)


@contextmanager
def answer(sandbox, code, name="f", limits=None, handout="", files=None):
    limits = limits or Limits()
    with sandbox.open(files or {}, limits) as session:
        for number, source in ((1, IMPORTS + handout), (CELL, dedent(code).lstrip("\n"))):
            run = session.kernel.run_cell(source, number, 30)
            assert run.error is None, run.error
        yield Function(name, CELL, limits, session.kernel.fork, {})


def finding_of(assertion):
    try:
        assertion()
    except Wrong as wrong:
        return wrong.finding
    return None


def properties(student, draw, rename=str):
    """The leak property of one of the course's functions, and what else it must satisfy."""
    seed = draw.seed()

    def xy(data):
        X, y = data(seed)
        return X.rename(columns=rename), y.rename(rename(y.name))

    if student.name == "make_features":
        series = mercafresh.demand(seed, 420).rename(columns=rename)
        shape = leaks.time_features(student, draw, series, target=rename("units"))
        return shape.assert_no_leak, shape.assert_uses_past
    if student.name == "compare_depths":
        return (leaks.own_folds(student, draw, *xy(mercafresh.complete_xy)).assert_no_leak,)
    attach, data = {
        "leak_free_scores": (leaks.cross_validation, mercafresh.numeric_xy),
        "evaluate_churn": (leaks.cross_validation, mercafresh.churn_xy),
        "nested_scores": (leaks.cross_validation, mercafresh.complete_xy),
        "tune_and_test": (leaks.tune_then_test, mercafresh.complete_xy),
    }[student.name]
    shape = attach(student, draw, *xy(data))
    return shape.assert_no_leak, shape.assert_honest
