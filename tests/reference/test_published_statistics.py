"""The statistics labs' solutions against published values and independent implementations."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from sklearn.datasets import load_iris
from sklearn.linear_model import Ridge
from sklearn.metrics import f1_score, make_scorer, r2_score, roc_auc_score, roc_curve
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_score
from sklearn.naive_bayes import GaussianNB

from autograder.checks import Draw
from tests.support.lessons import checks_of, solved

# Benjamini and Hochberg (1995), in ten-thousandths.
TRIAL = np.array([1, 4, 19, 95, 201, 278, 298, 344, 459, 3240, 4262, 5719, 6528, 7590, 10000]) / 1e4
# Kuncheva's three classifiers.
KUNCHEVA = np.repeat(
    [[int(bit) for bit in f"{n:03b}"] for n in range(7, -1, -1)], [80, 2, 0, 2, 9, 1, 3, 3], axis=0
)


def printed(value):
    """Equal to a figure that is given to six decimals."""
    return approx(value, abs=1e-6)


@pytest.fixture(scope="module")
def lab():
    return solved("model_comparison")


@pytest.mark.parametrize(
    ("table", "p_values"),
    [
        ([[9959, 11], [1, 29]], [0.003892, 0.009375, 26 / 4096]),
        ([[9945, 25], [15, 15]], [0.113846, 0.154729, 0.153860]),
        ([[10, 5], [5, 10]], [1, 0.751830, 1]),
        ([[10, 0], [0, 10]], [1, 1, 1]),
    ],
)
def test_mcnemar(lab, table, p_values):
    found = [lab.mcnemar_p(np.array(table), how) for how in ("plain", "corrected", "exact")]
    assert found == printed(p_values)


def test_cochran_q_and_its_pairs(lab):
    assert lab.cochran_q(KUNCHEVA) == printed((7.529412, 0.023174))
    assert lab.cochran_q(KUNCHEVA[:, :2]) == printed((16 / 3, 0.020921))
    tables = [lab.mcnemar_table(1, *KUNCHEVA[:, pair].T) for pair in ([0, 1], [0, 2], [1, 2])]
    exact = np.array([lab.mcnemar_p(table, "exact") for table in tables])
    assert exact == printed([0.038574, 0.076813, 1])
    assert min(lab.adjust_p(exact, "holm")) > 0.05
    assert lab.pairwise_p(KUNCHEVA) == approx(
        {(0, 1): 3 * exact[0], (0, 2): 3 * exact[1], (1, 2): 1}
    )


def test_adjusted_p_values(lab):
    bonferroni, holm, bh = (lab.adjust_p(TRIAL, how) for how in ("bonferroni", "holm", "bh"))
    assert [sum(p < 0.05) for p in (TRIAL, bonferroni, holm, bh)] == [9, 3, 3, 4]
    assert bh[:7] == printed([0.0015, 0.003, 0.0095, 0.035625, 0.0603, 0.063857, 0.063857])
    assert holm[:8] == printed([0.0015, 0.0056, 0.0247, 0.114, 0.2211, 0.278, 0.278, 0.278])
    close = np.array([0.01, 0.02, 0.04])
    assert [sum(lab.adjust_p(close, how) < 0.05) for how in ("holm", "bonferroni")] == [3, 1]
    unsorted = np.array([0.04, 0.012, 0.03, 0.02])
    assert lab.adjust_p(unsorted, "holm") == approx([0.06, 0.048, 0.06, 0.06])
    assert lab.adjust_p(unsorted, "bh") == approx([0.04] * 4)


def test_stuart_maxwell(lab):
    vision = [[1520, 266, 124, 66], [234, 1512, 432, 78], [117, 362, 1772, 205], [36, 82, 179, 492]]
    assert lab.stuart_maxwell(np.array(vision)) == printed((11.956570, 0.007533))
    with_zero = np.array([[20, 10, 5], [3, 30, 15], [0, 5, 40]])
    assert lab.stuart_maxwell(with_zero)[0] == approx(13.7647, abs=1e-4)
    every_label_shifted = 30 * np.roll(np.eye(3, dtype=int), 1, axis=1)
    assert lab.stuart_maxwell(every_label_shifted) == approx((0, 1))


@pytest.mark.parametrize(
    ("differences", "wanted"),
    [
        ([-3, -2, 1, -3, -2, 0, -1, -2, 2, -2], [-1.538968, 0.184431, 1.052632, 0.509484]),
        ([21, 24, 24, 19, 22, 31, 22, 21, 25, 19], [5.386386, 0.002975, 34.934211, 0.000533]),
    ],
)
def test_five_by_two(lab, differences, wanted):
    found = lab.five_by_two(np.reshape(differences, (5, 2)) / 75)
    assert [found[key] for key in ("t", "p_t", "f", "p_f")] == printed(wanted)


def test_corrected_and_ordinary_t(lab):
    gaps = np.repeat([-0.12, -0.08, -0.04, 0, 0.04, 0.08, 0.2], [1, 2, 10, 53, 29, 4, 1])
    assert lab.corrected_t(gaps, 90, 10) == printed((0.750313, 0.454846))
    few = np.array([0.02, 0.01, 0.03, -0.01, 0.05])
    assert lab.corrected_t(few, 4, 1) == printed((1.333333, 0.253288))
    t, p = solved("inference").paired_test(0 * gaps, gaps)
    assert (t, p / 2) == printed((2.611165, 0.005213))


def test_pooling_gives_a_perfect_model_full_f1_where_the_mean_of_folds_gives_a_fifth():
    X, y = np.r_[0:8, 90, 91, 92, 8:12][:, None], np.repeat([0, 1, 0], [8, 3, 4])
    by_row = make_scorer(f1_score, zero_division=0)
    assert cross_val_score(GaussianNB(), X, y, cv=LeaveOneOut(), scoring=by_row).mean() == 0.2
    assert solved("splitting").leave_one_out_f1(GaussianNB(), X, y) == 1


def test_folds_by_hand_are_scikit_learns():
    kfold_indices = solved("splitting").kfold_indices
    for rows, k in ((7, 3), (10, 2), (9, 9), (127, 10)):
        np.testing.assert_equal(kfold_indices(rows, k), list(KFold(k).split(range(rows))))


def test_metrics_are_scikit_learns():
    metrics = solved("metrics")
    labels, scores = checks_of("metrics").scored(Draw(), 0)
    fpr, tpr, thresholds = roc_curve(labels, scores)
    np.testing.assert_allclose(metrics.roc_points(labels, scores, thresholds), [fpr, tpr])
    assert metrics.auc_by_pairs(labels, scores) == approx(roc_auc_score(labels, scores))
    assert metrics.regression_errors(labels, scores)["r2"] == approx(r2_score(labels, scores))


def test_ridge_by_hand_is_scikit_learns():
    X, y = load_iris(return_X_y=True, as_frame=True)
    w, b = solved("overfitting").ridge_weights(X, y, 7)
    ridge = Ridge(7).fit(X, y)
    assert [*w, b] == approx([*ridge.coef_, ridge.intercept_])


@pytest.mark.parametrize("confidence", [0.95, 0.6])
def test_bootstrap_check_accepts_scipys_intervals_but_not_doubled_tails(confidence):
    checks, tail = checks_of("inference"), (1 - confidence) / 2
    for n in range(10):
        values = checks.baskets(Draw(), n, 301)
        run = stats.bootstrap(
            (values,),
            np.median,
            n_resamples=2000,
            method="percentile",
            random_state=np.random.default_rng(n),
        )
        for share in (tail, 1 - tail):
            least, most = checks.allowed_ends(values, share)
            assert least <= np.quantile(run.bootstrap_distribution, share) <= most
        if confidence == 0.6:
            doubled = np.quantile(run.bootstrap_distribution, 2 * tail)
            assert doubled > checks.allowed_ends(values, tail)[1]
