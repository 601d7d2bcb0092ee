"""The applied labs: solutions against scikit-learn, fair draws, and the stated figures."""

import ast

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.ensemble import GradientBoostingRegressor, StackingClassifier
from sklearn.metrics import average_precision_score, silhouette_samples

from autograder.checks import Draw, as_partition
from autograder.leaks import score_forecast, sliding_credit
from tests.support.lessons import ROOT, checks_of, solved

DRAW = Draw(b"a secret", hidden=True)


def test_a_round_of_kmeans_and_the_silhouettes_match_scikit_learn():
    lab = solved("segmentation")
    labels, moved = lab.kmeans_round(lab.points, lab.points[:5])
    theirs = KMeans(5, init=lab.points[:5], max_iter=1).fit(lab.points)
    assert moved == pytest.approx(theirs.cluster_centers_)
    expected = silhouette_samples(lab.points, labels)
    assert lab.silhouettes(lab.points, labels) == pytest.approx(expected)


def test_the_seed_of_kmeans_decides_no_hidden_grouping():
    checks = checks_of("segmentation")
    for n in range(10):
        k = 2 + n % 2
        points = checks.standardised(checks.clear_segments(Draw(bytes([n]), hidden=True), k))
        runs = [
            KMeans(k, init=init, n_init=10, random_state=seed).fit_predict(points)
            for seed, init in enumerate(["k-means++", "random", "random"])
        ]
        assert len({tuple(as_partition(labels)) for labels in runs}) == 1


def test_boosting_and_stacking_match_scikit_learn():
    lab = solved("ensembles")
    X, y, X_new = checks_of("ensembles").baskets(DRAW, 0)
    booster = GradientBoostingRegressor(
        n_estimators=6, learning_rate=0.3, max_depth=2, min_samples_leaf=10
    )
    expected = booster.fit(X, y).predict(X_new)
    assert lab.boosted_predictions(X, y, X_new, 6, 0.3) == pytest.approx(expected)

    models, X, y = lab.base_models, lab.X, lab.y
    stack = StackingClassifier(list(zip("ab", models, strict=True)), cv=lab.cv).fit(X, y)
    held_out = lab.out_of_fold_chances(models, X, y, lab.cv)
    ours = lab.stacked_chances(models, X, y, held_out, lab.X_valid)
    assert ours == pytest.approx(stack.predict_proba(lab.X_valid)[:, 1])


def test_the_deployment_files_tell_the_story_of_the_model_answer():
    lab = solved("deployment")
    drifted = lab.drifted_columns(lab.X, lab.live, 0.05)
    assert drifted == ["avg_basket_eur", "late_delivery_rate"]
    report = lab.group_report(lab.offers["churn"], lab.offers["flagged"], lab.offers["age_group"])
    assert report["recall"]["60+"] < report["recall"].drop("60+").min() - 0.3
    assert lab.exposed_share(lab.offers, ["age", "postcode"], 2) > 0.7


@pytest.mark.parametrize(
    ("name", "baseline", "reference"),
    [("house", 75_000, 25_000), ("digit", 0.78, 0.92), ("review", 0.55, 0.94)],
)
def test_each_challenge_scores_as_its_text_says(name, baseline, reference):
    challenge = getattr(checks_of("projects"), f"{name}_challenge")(DRAW)
    X, y = challenge.test
    ours = getattr(solved("projects"), f"{name}_model")(*challenge.train).predict(X)

    def score(predicted):
        return (y - predicted).abs().mean() if name == "house" else (y == predicted).mean()

    assert score(challenge.baseline) == pytest.approx(baseline, rel=0.06)
    assert score(ours) == pytest.approx(reference, rel=0.06)
    guesses = DRAW.rng().choice(challenge.train[1], len(y))
    credit = sliding_credit(
        y, student=guesses, reference=ours, baseline=challenge.baseline, metric=challenge.metric
    )
    assert credit.share == 0


def test_hidden_orders_are_later_and_hold_no_outcome():
    (X, y), X_later, y_later = checks_of("capstone").past_and_later(DRAW)
    assert pd.concat([X, X_later])["time"].is_monotonic_increasing
    assert "fraud" not in X_later and not X_later["chargeback"].any()
    assert 0.025 < y_later.mean() < 0.04
    chances = solved("capstone").fraud_model(X, y).predict_proba(X_later)[:, 1]
    assert average_precision_score(y_later, chances) == pytest.approx(0.75, abs=0.1)
    assert average_precision_score(y_later, X_later["amount_eur"]) == pytest.approx(0.1, abs=0.05)


def test_the_model_report_gives_what_two_checks_a_day_find():
    lab = solved("capstone")
    days = (lab.X_test["time"].max() - lab.X_test["time"].min()).days
    columns = lab.y_test, lab.chances, lab.X_test["amount_eur"]
    report = lab.queue_report(*map(np.asarray, columns), 2 * days)
    assert (report["precision"], report["recall"]) == pytest.approx((0.5, 0.75), abs=0.08)


@pytest.mark.parametrize("lab", ["projects", "capstone"])
def test_released_data_is_small(lab):
    sizes = [path.stat().st_size for path in (ROOT / "release" / lab).glob("*.csv")]
    assert 0 < max(sizes) < 250_000


@pytest.mark.parametrize("secret", [b"one", b"two"])
def test_a_forecast_needs_the_yearly_wave_but_not_the_references_form(secret):
    checks, lab = checks_of("demand_forecast"), solved("demand_forecast")

    def linear(*categories):
        def forecast(history, future):
            days = pd.concat([history, future], ignore_index=True)
            dummies = [pd.get_dummies(getattr(days["date"].dt, name)) for name in categories]
            known = days[["price_eur", "promo", "holiday"]]
            table = np.column_stack([days.index / 365, known, *dummies]).astype(float)
            weights = np.linalg.lstsq(table[:-28], np.log(history["units"]), rcond=1e-9)[0]
            return np.exp(table[-28:] @ weights)

        return forecast

    series = checks.products(Draw(secret, hidden=True))
    months, no_wave = (
        score_forecast(each, lab.forecast, series, target="units", windows=1, margin=checks.MARGIN)
        for each in (linear("day_of_week", "month"), linear("day_of_week"))
    )
    assert months.share == 1
    assert 0.4 < no_wave.share < 1


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("reference/*/lesson.py")), ids=lambda p: p.parent.name
)
def test_every_visible_assert_says_what_is_wrong(path):
    asserts = [
        each for each in ast.walk(ast.parse(path.read_text())) if isinstance(each, ast.Assert)
    ]
    assert [each.lineno for each in asserts if not each.msg] == []
