import linecache
import textwrap

import msgspec
import numpy as np
import pytest

from autograder.tracing.recorder import Recorder
from autograder.tracing.records import Intervention, pack, unpack

SETUP = """
import numpy as np, pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)))
y = (X[0] + X[1] ** 2 > 1).astype(int)
"""


def run(source, replay=None, **changes):
    names = {}
    exec(SETUP, names)
    source = textwrap.dedent(source).lstrip("\n")
    linecache.cache["<cell 4>"] = (len(source), None, source.splitlines(True), "<cell 4>")
    with Recorder(Intervention(**changes), replay) as recorder:
        exec(compile(source, "<cell 4>", "exec"), names)
    return unpack(pack(recorder.trace).tobytes()), names


def test_a_pipeline_is_followed_to_its_final_estimator():
    trace, names = run("""
        pipe = make_pipeline(StandardScaler(), LogisticRegression())
        scores = cross_val_score(pipe, X, y, cv=3, scoring="f1")
    """)
    assert [score.value for score in trace.comparisons] == list(names["scores"])
    assert [(fit.name, fit.inner) for fit in trace.fits[:3]] == [
        ("StandardScaler", True),
        ("LogisticRegression", True),
        ("Pipeline", False),
    ]
    first = trace.predictions[0]
    assert (first.site, first.fit, first.fits) == ((4, 2), 2, (1,))
    assert np.array_equal(first.output, trace.comparisons[0].predicted.sketch)


@pytest.mark.parametrize(
    ("model", "finals"),
    [
        ("RandomForestClassifier(3)", ["RandomForestClassifier"]),
        ("GridSearchCV(SVC(), {'C': [1, 2]}, cv=2)", ["SVC"]),
        (
            "VotingClassifier([('a', SVC()), ('b', DecisionTreeClassifier())])",
            ["SVC", "DecisionTreeClassifier"],
        ),
    ],
)
def test_final_estimators(model, finals):
    trace, _ = run(f"{model}.fit(X, y).predict(X)")
    assert [trace.fits[n].name for n in trace.predictions[-1].fits] == finals


def test_a_class_defined_while_recording():
    trace, _ = run("""
        class Mine(ClassifierMixin, BaseEstimator):
            def fit(self, X, y):
                return self
            def predict(self, X):
                return np.ones(len(X))
        Mine().fit(X, y).score(X, y)
    """)
    assert (len(trace.fits), len(trace.predictions), len(trace.comparisons)) == (1, 1, 1)


def test_hooks_change_nothing():
    source = """
        a, b = train_test_split(X, random_state=1)
        result = (list(a.index), hasattr(SVC(), "predict_proba"), f1_score(y_pred=y, y_true=1 - y),
                  list(cross_val_score(SGDClassifier(random_state=0), X, y, cv=2)))
    """
    plain = {}
    exec(SETUP + textwrap.dedent(source), plain)
    assert run(source)[1]["result"] == plain["result"]


def test_splits_are_replayed_when_the_labels_change():
    source = "part, _ = train_test_split(X, stratify={}, random_state=0)"
    trace, names = run(source.format("y"))
    plan = trace.replay
    assert run(source.format("y[::-1]"), plan)[1]["part"].equals(names["part"])
    assert not run(source.format("y[::-1]"))[1]["part"].equals(names["part"])


def test_what_one_fit_draws_does_not_reach_the_next():
    source = """
        rng = np.random.default_rng(1)
        rng.random({0}), np.random.random({0})
        SVC().fit(X, y)
        drawn = rng.random(), np.random.random()
    """
    first, second = (run(source.format(n))[1]["drawn"] for n in (1, 2))
    assert first == second


@pytest.mark.parametrize(("metric", "best"), [("f1_score", 1), ("log_loss", 0)])
def test_a_score_can_be_made_better_or_worse(metric, best):
    source = f"""
        from sklearn.metrics import log_loss
        score = {metric}(y, DecisionTreeClassifier(max_depth=1).fit(X, y).predict(X))
    """
    trace, names = run(source)
    keys = (trace.comparisons[0].key,)
    assert run(source, promote=keys)[1]["score"] == best != names["score"]
    assert abs(run(source, demote=keys)[1]["score"] - best) > abs(names["score"] - best)


def test_a_forged_trace_is_refused():
    trace, _ = run("SVC().fit(X, y).predict(X)")
    trace.fits.clear()
    with pytest.raises(msgspec.DecodeError):
        unpack(pack(trace).tobytes())
