"""A course whose two exercises are scored on hidden data: a classifier and a forecast."""

import shutil

from autograder.authoring.build import build
from tests.support.authored import AuthoredCourse

LESSON = """\
# %% [markdown]
# # Contest

# %%
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

# %% answer="model"
def model(X, y):
    return LogisticRegression().fit(X, y)

# %% test="model"
assert callable(model)

# %% answer="forecast"
def forecast(history, future):
    return np.full(len(future), history["units"].mean())

# %% test="forecast"
assert callable(forecast)
"""
CHECKS = '''\
import numpy as np
import pandas as pd

from autograder.checks import check
from autograder.leaks import returned_model, score_forecast, score_model


def customers(rng, rows):
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    return X, (X.sum(axis=1) + rng.normal(size=rows) / 2 > 0).astype(int)


@check("model", points=1)
def leak_free(student, draw):
    """No new row sways another."""
    returned_model(student, draw, *customers(draw.rng("probe"), 200)).assert_no_leak()


@check("model", points=2)
def predicts(student, reference, draw):
    """The model predicts well."""
    train, test = customers(draw.rng("train"), 300), customers(draw.rng("test"), 1500)
    return score_model(student, reference, *train, *test, metric="accuracy")


@check("forecast", points=2)
def forecasts(student, reference, draw):
    """The forecast is close."""
    series = pd.DataFrame({"day": range(300), "units": draw.rng().normal(50, 5, 300)})
    return score_forecast(student, reference, series, target="units", horizon=100, windows=1)
'''
_STEP = """\
def model(X, y):
    step = FunctionTransformer(lambda X: {})
    return make_pipeline(step, LogisticRegression()).fit(X, y)
"""
MODELS = {
    "good": _STEP.format("X"),
    "also good": _STEP.format("X * 1.001"),
    "weak": _STEP.format("X[['a']]"),
    "leaky": _STEP.format("X - X.mean()"),
    "broken": "def model(X, y):\n    raise ValueError(X.iloc[0, 0])",
}
FORECAST = "def forecast(history, future):\n    return [{}] * len(future)"


class ContestCourse(AuthoredCourse):
    """Its assignment is called `baskets`."""

    def __init__(self, root):
        super().__init__(root)
        shutil.rmtree(self.folder)
        self.folder.mkdir()
        (self.folder / "lesson.py").write_text(LESSON)
        (self.folder / "checks.py").write_text(CHECKS)
        build(self.open(), "baskets")

    def entry(self, model, level=50):
        return self.notebook(model=MODELS[model], forecast=FORECAST.format(level))
