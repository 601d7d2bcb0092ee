"""What the churn and demand lessons claim about their data, and how their models are scored."""

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from autograder.leaks import sliding_credit
from reference.churn_pipeline.export import AFTER_OUTCOME, export, records
from reference.mercafresh import NUMERIC, demand
from tests.support.lessons import checks_of, solved


@pytest.mark.parametrize("seed", range(3))
def test_cleaning_an_export_gives_the_records_back(seed):
    pd.testing.assert_frame_equal(
        solved("churn_pipeline").clean_export(export(seed)), records(seed)
    )


def test_only_the_post_outcome_column_is_too_good_to_be_true():
    lab = solved("churn_pipeline")
    strengths = lab.column_strengths(lab.X_all, lab.y)
    assert strengths.pop(AFTER_OUTCOME) > 0.95
    assert max(strengths.values()) < 0.85


@pytest.mark.parametrize("seed", range(3))
def test_an_equally_good_churn_model_gets_full_marks_and_a_poor_one_does_not(seed):
    checks = checks_of("churn_pipeline")
    rows = checks.HIDDEN_CUSTOMERS // checks.TRAINING_SETS
    truth, predicted = [], {"reference": [], "all": [], "one": []}
    for n in range(checks.TRAINING_SETS):
        X, y = checks.with_emails(100 * seed + n, 1000)
        X_new, y_new = checks.with_emails(100 * seed + n + 50, rows)
        truth.extend(y_new)
        predicted["reference"].extend(solved("churn_pipeline").churn_model(X, y).predict(X_new))
        for name, columns in (("all", NUMERIC), ("one", ["days_since_last_order"])):
            tree = DecisionTreeClassifier(max_depth=5, random_state=0).fit(X[columns], y)
            predicted[name].extend(tree.predict(X_new[columns]))
    given = {"reference": predicted["reference"], "baseline": 1, "margin": checks.MARGIN}
    assert sliding_credit(truth, student=predicted["all"], **given).share == 1
    assert sliding_credit(truth, student=predicted["one"], **given).share < 1


def test_the_reference_forecast_beats_the_seasonal_naive_one():
    lab, ratios = solved("demand_forecast"), []
    for seed in range(12):
        sales = demand(seed, 758)
        history, future = sales[:730], sales[730:]
        predicted = lab.forecast(history, future.drop(columns="units"))
        naive = lab.seasonal_naive(history["units"], 28)
        ratios.append(lab.relative_mae(future["units"].to_numpy(), predicted, naive))
    assert np.median(ratios) < 0.7
