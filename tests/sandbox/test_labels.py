"""The short way through scikit-learn's checks of labels ends where the long way does."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.sandbox.guest import labels

FORMS = [
    list,
    np.array,
    pd.Series,
    lambda values: np.array(values, np.int8)[::2],
    lambda values: np.array(values, float),
    lambda values: np.array(values, int)[:, None],
    lambda values: pd.Series(values, dtype="Int64"),
    lambda values: pd.Series(values, dtype="category"),
]


def outcome(function, y):
    try:
        result = np.asarray(function(y))
    except ValueError as error:
        return str(error)
    return result.tolist(), result.dtype, result.flags.c_contiguous, result.flags.writeable


@pytest.mark.parametrize("shortcut", [labels.type_of_target, labels.column_or_1d])
@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.integers(0, 1)) | st.lists(st.integers(-1, 2)), st.sampled_from(FORMS))
def test_it_agrees_with_scikit_learn(shortcut, values, form):
    assert outcome(shortcut, form(values)) == outcome(shortcut.__wrapped__, form(values))
