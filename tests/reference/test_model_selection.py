"""The solutions reproduce the iris figures of Raschka's STAT 451 notes, and the cases are fair."""

import numpy as np
import pytest
from scipy.stats import norm, sem
from sklearn.datasets import make_circles
from sklearn.model_selection import (
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
    train_test_split,
)
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from autograder.checks import Draw
from tests.support.lessons import checks_of, solved


@pytest.fixture(scope="module")
def lab():
    return solved("model_selection")


def test_iris_at_depth_three(lab):
    assert (len(lab.species), len(lab.test_species)) == (127, 23)
    assert lab.iris_scores.mean() == pytest.approx(0.952564, abs=1e-6)
    assert lab.iris_test == pytest.approx(0.956522, abs=1e-6)
    pooled = cross_val_predict(lab.iris_tree, lab.flowers, lab.species, cv=lab.iris_folds)
    assert np.mean(pooled == lab.species) == pytest.approx(0.952756, abs=1e-6)


def test_iris_grid_ties_gini_and_entropy_at_depth_three(lab):
    grid = {"criterion": ["gini", "entropy"], "max_depth": [1, 2, 3, 4, 5, 6, None]}
    table = lab.score_grid(lab.iris_tree, grid, lab.flowers, lab.species, 10, "accuracy")
    assert table.max() == pytest.approx(0.960897, abs=1e-6)
    assert np.argwhere(np.isclose(table, table.max())).tolist() == [[0, 2], [1, 2]]


def test_one_se_rule_picks_depth_three_on_the_petals(lab):
    folds = StratifiedKFold(10, shuffle=True, random_state=1)
    trees = (DecisionTreeClassifier(max_depth=depth, random_state=123) for depth in range(1, 11))
    scores = [cross_val_score(tree, lab.flowers[:, 2:], lab.species, cv=folds) for tree in trees]
    assert lab.one_se_choice(np.array(scores)) + 1 == 3


def test_one_se_rule_picks_gamma_one_on_the_circles(lab):
    """The notes pick 0.1, which is within one standard deviation but not one standard error."""
    X, y = make_circles(300, noise=0.275, factor=0.2, random_state=1)
    X, _, y, _ = train_test_split(X, y, test_size=0.3, stratify=y, random_state=12345)
    folds, gammas = StratifiedKFold(10, shuffle=True, random_state=1), np.logspace(-3, 4, 8)
    scores = np.array([cross_val_score(SVC(C=10, gamma=each), X, y, cv=folds) for each in gammas])
    tenth, one = scores[2:4]
    assert (tenth.mean(), one.mean()) == pytest.approx((0.8857, 0.9190), abs=5e-5)
    assert one.std() / 10**0.5 == pytest.approx(0.017, abs=5e-4)
    assert tenth.mean() > one.mean() - one.std()
    assert gammas[lab.one_se_choice(scores)] == 1


def test_one_se_rule_is_neither_argmax_nor_one_standard_deviation(lab):
    scores = np.array([[0.915] * 5, [0.93] * 5, [0.90, 0.92, 0.94, 0.96, 0.98]])
    assert lab.one_se_choice(scores) == 1


def test_one_se_cases_have_one_answer_under_either_ddof(lab):
    for secret in range(200):
        for (scores,) in checks_of("model_selection").close_races(Draw().within(secret)):
            means = scores.mean(axis=1)
            bar = means.max() - sem(scores[means.argmax()])
            assert lab.one_se_choice(scores) == np.argmax(means >= bar)


def test_expected_improvement_is_the_mean_gain(lab):
    mean, std = np.array([0.5, 0.6, 0.7]), np.array([0.1, 0.02, 0.05])
    gains = [
        norm(mu, sigma).expect(lambda score: score - 0.6, lb=0.6, ub=2)
        for mu, sigma in zip(mean, std, strict=True)
    ]
    assert lab.expected_improvement(mean, std, 0.6) == pytest.approx(gains, abs=1e-7)


@pytest.mark.parametrize("secret", range(3))
def test_the_stripes_need_the_tie_rule_and_the_deepest_tree(lab, secret):
    _, tied, deep, *_ = checks_of("model_selection").tuning_cases(Draw().within(secret))
    assert lab.tune_and_test(*tied) == (8, 1)
    assert lab.tune_and_test(*deep) == (12, 1)
