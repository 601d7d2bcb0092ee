"""The forms in which `score_model` takes its data."""

import numpy as np
import pandas as pd
import pytest

from autograder.leaks import score_model
from tests.support.leaks import answer

NEAREST = "def f(X, y):\n    return KNeighborsClassifier(1).fit(X, y)"


def table(labels):
    X = pd.DataFrame({"a": np.linspace(0, 1, len(labels)), "b": 0.0})
    return X, pd.Series(labels, name="y")


def test_every_form_of_the_data_gives_the_same_credit(sandbox):
    train, test = table([0] * 20 + [1] * 20), table([0] * 33 + [1] * 27)
    with answer(sandbox, NEAREST) as f:
        credits = [
            score_model(f, f, train, test),
            score_model(f, f, train=[train], test=test),
            score_model(f, f, *train, *test),
            score_model(f, f, (*train, *test)),
            score_model(f, f, pd.concat(train, axis=1), pd.concat(test, axis=1), target="y"),
        ]
        assert {(each.share, each.note) for each in credits} == {(1, credits[0].note)}
        with pytest.raises(ValueError, match="X_train, y_train, X_test, y_test"):
            score_model(f, f, *train, test[0])


@pytest.mark.parametrize("names", [(3, 5, 8), ("poor", "fair", "good")])
def test_a_class_that_only_the_training_rows_have_may_be_predicted(sandbox, names):
    train, test = table(np.repeat(names, [2, 19, 19])), table(np.repeat(names[1:], 30))
    with answer(sandbox, NEAREST) as f:
        assert score_model(f, f, train, test).share == 1
