"""The generators keep their columns, and the lesson's story usually holds on them."""

import numpy as np
from sklearn.metrics import f1_score
from sklearn.tree import DecisionTreeClassifier

from reference.mercafresh import FEATURES, NUMERIC, TEXT, churn, complete_xy, demand


def test_churn():
    customers, complete = churn(7, 5000), churn(7, 5000, missing=False)
    assert list(customers) == [*FEATURES, "churn"]
    assert customers.equals(churn(7, 5000))
    assert not customers.equals(churn(8, 5000))
    assert 0.18 < customers["churn"].mean() < 0.23
    assert customers[NUMERIC].isna().any().sum() == 4
    assert customers[TEXT].notna().all(axis=None)
    assert customers.fillna(complete).equals(complete)
    # Those who skip the survey are less happy, so the gaps are not random.
    skipped = complete["satisfaction"][customers["satisfaction"].isna()]
    assert skipped.mean() < complete["satisfaction"].mean() - 0.3


def test_depth_five_usually_beats_three_and_ten():
    X_test, y_test = complete_xy(0, 3000)
    trees = [DecisionTreeClassifier(max_depth=depth, random_state=42) for depth in (3, 5, 10)]
    scores = [
        [f1_score(y_test, tree.fit(*complete_xy(seed, 800)).predict(X_test)) for tree in trees]
        for seed in range(1, 11)
    ]
    assert (np.argmax(scores, axis=1) == 1).sum() >= 7


def test_demand():
    sales = demand(7)
    assert list(sales) == ["date", "price_eur", "promo", "holiday", "units"]
    assert (sales["date"].diff().dropna().dt.days == 1).all()
    assert demand(7, 800).head(730).equals(sales)
    by_weekday = sales.groupby(sales["date"].dt.day_of_week)["units"].mean()
    assert (by_weekday.idxmax(), by_weekday.idxmin()) == (5, 6)
    assert sales.groupby("promo")["units"].mean().is_monotonic_increasing
    assert sales["units"][365:].mean() > sales["units"][:365].mean()
