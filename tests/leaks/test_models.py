import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from autograder.checks import Untested, Wrong
from autograder.leaks import (
    returned_model,
    score_forecast,
    score_model,
    sliding_credit,
    time_features,
)
from reference.mercafresh import complete_xy, demand
from tests.support.leaks import answer, finding_of, hidden

X, Y = complete_xy(1, 600)
GOOD = "f = lambda: make_pipeline(StandardScaler(), LogisticRegression())"
BY_BATCH = """
def standardise(table):
    return (table - table.mean()) / table.std()

f = lambda X, y: make_pipeline(FunctionTransformer(standardise), GaussianNB()).fit(X, y)
"""
DROPS = """
def f():
    known = make_column_transformer(("drop", ["refund"]), remainder="passthrough")
    return make_pipeline(known, SVC())
"""


@pytest.mark.parametrize(
    ("code", "after_outcome", "wanted"),
    [
        (GOOD, (), None),
        ("f = lambda: DummyClassifier(strategy='stratified')", (), None),
        (BY_BATCH, (), ("preprocessing-leak", 2)),
        (GOOD, ("refund",), ("target-leak", None)),
        ("def f(X, y):\n    return GaussianNB().fit(X, y)", ("refund",), ("target-leak", 2)),
        (DROPS, ("refund",), None),
        ("f = lambda: None", (), ("wrong-result", None)),
    ],
)
def test_a_returned_model(sandbox, code, after_outcome, wanted):
    with answer(sandbox, code) as student:
        model = returned_model(
            student, hidden(), X.assign(refund=Y), Y, after_outcome=after_outcome
        )
        finding = finding_of(model.assert_no_leak)
    assert (finding and (finding.kind, finding.line)) == wanted


@pytest.mark.parametrize(
    ("prediction", "reason"),
    [
        ("np.full(len(X), next(calls))", "predicts differently each time"),
        ("np.zeros(len(X)) if X.equals(first.setdefault(0, X)) else 1 / 0", "fails on every"),
    ],
)
def test_a_model_that_never_repeats_or_refuses_changes_waits(sandbox, prediction, reason):
    code = f"""
        calls, first = iter(range(99)), dict()
        class Model:
            def predict(self, X):
                return {prediction}
        f = lambda X, y: Model()
    """
    with answer(sandbox, code) as student, pytest.raises(Untested, match=reason):
        returned_model(student, hidden(), X, Y).assert_no_leak()


@pytest.mark.parametrize(("periods", "wanted"), [(1, None), (-1, "temporal-leak")])
def test_later_rows_may_look_back_but_not_ahead(sandbox, periods, wanted):
    step = f"FunctionTransformer(lambda table: table.diff({periods}).fillna(0))"
    with answer(sandbox, f"f = lambda: make_pipeline({step}, GaussianNB())") as student:
        model = returned_model(student, hidden(), X[:400], Y[:400], later=X[400:])
        finding = finding_of(model.assert_no_leak)
    assert (finding and finding.kind) == wanted


@pytest.mark.parametrize("metric", ["f1", "roc_auc"])
@pytest.mark.parametrize(
    ("model", "least", "most"),
    [
        ("LogisticRegression(max_iter=500)", 1, 1),
        (
            "make_pipeline(make_column_transformer((scale_it, ['satisfaction'])), GaussianNB())",
            0.05,
            0.95,
        ),
        ("DummyClassifier()", 0, 0),
    ],
)
def test_credit_slides_from_the_baseline_to_the_reference(sandbox, metric, model, least, most):
    code = f"scale_it = StandardScaler()\nf = lambda: {model}"
    if metric == "f1":
        code = code.replace("GaussianNB()", "GaussianNB(priors=[0.5, 0.5])")
    with answer(sandbox, GOOD) as reference, answer(sandbox, code) as student:
        credit = score_model(student, reference, (X, Y), complete_xy(2, 4000), metric=metric)
    assert least <= credit.share <= most
    assert list(dict(credit.evidence[0].bars)) == ["Baseline", "Yours", "Full marks", "Reference"]


def test_a_model_as_good_as_the_reference_gets_full_marks():
    shares = []
    for seed in range(100):
        X, y = complete_xy(seed, 4000)
        Z = ((X - X.mean()) / X.std()).to_numpy()
        ours, theirs = (
            LogisticRegression().fit(Z[rows], y[rows]).predict(Z[2000:])
            for rows in (slice(0, 1000), slice(1000, 2000))
        )
        shares.append(sliding_credit(y[2000:], student=theirs, reference=ours, baseline=1).share)
    assert shares.count(1) >= 99


@pytest.mark.parametrize("predictions", [[1, 0], [0.3] * 40, [np.nan] * 40, None, ["yes"] * 40])
def test_unusable_predictions_are_wrong(predictions):
    truth = np.arange(40) % 2
    with pytest.raises(Wrong):
        sliding_credit(truth, student=predictions, reference=truth, baseline=1)


@pytest.mark.parametrize(("error", "share"), [(1, 1), (3.9, 1), (8, 2 / 3), (16, 0), (20, 0)])
def test_a_fixed_margin_is_a_share_of_the_lead(error, share):
    truth = np.linspace(0, 100, 60)
    given = {"student": truth + error, "reference": truth + 1, "baseline": truth + 16}
    assert sliding_credit(truth, **given, metric="mae", margin=0.2).share == pytest.approx(share)
    with pytest.raises(ValueError, match="share of the reference's lead"):
        sliding_credit(truth, **given, metric="mae", margin=20)


FORECAST = """
def f(history, future):
    assert "units" not in future and history.date.max() < future.date.min()
    table = lambda t: np.c_[pd.get_dummies(t.date.dt.dayofweek), t.promo, t.holiday]
    recent = history.tail(120)
    return np.exp(Ridge(0.1).fit(table(recent), np.log(recent.units)).predict(table(future)))
"""


@pytest.mark.parametrize(
    ("code", "share"),
    [(FORECAST, 1), ("f = lambda history, future: list(history.units[-7:]) * 4", 0)],
)
def test_a_forecast_against_the_seasonal_naive_one(sandbox, code, share):
    with answer(sandbox, FORECAST) as reference, answer(sandbox, code) as student:
        assert score_forecast(student, reference, demand(3), target="units").share == share


@pytest.mark.parametrize(("lag", "kind"), [(7, None), (6, "temporal-leak")])
def test_features_for_a_longer_horizon(sandbox, lag, kind):
    with answer(sandbox, f"f = lambda t: t[['units']].shift({lag})") as student:
        features = time_features(student, hidden(), demand(1, 90), target="units", horizon=7)
        finding = finding_of(features.assert_no_leak)
    assert (finding and finding.kind) == kind


@pytest.mark.parametrize(
    "features",
    [
        "t.assign(units=t.units.shift()).dropna().reset_index(drop=True)",
        "t.assign(units=t.units.shift()).sort_values('price_eur', ignore_index=True)",
    ],
)
def test_misplaced_rows_are_not_a_leak(sandbox, features):
    with answer(sandbox, f"f = lambda t: {features}") as student:
        shape = time_features(student, hidden(), demand(1, 90), target="units")
        assert finding_of(shape.assert_no_leak).kind == "wrong-result"


def test_features_that_fail_on_a_changed_series_wait(sandbox):
    series = demand(1, 90)
    code = f"def f(t):\n    assert t.units.sum() == {series.units.sum()}\n    return t[['units']]"
    with answer(sandbox, code) as student, pytest.raises(Untested, match="fails on most series"):
        time_features(student, hidden(), series, target="units").assert_no_leak()
