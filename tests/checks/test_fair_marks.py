"""Where full marks start when a check fixes no margin."""

import numpy as np
import pytest

from autograder.leaks import sliding_credit


@pytest.mark.parametrize(("error", "full"), [(29_000, True), (38_000, False)])
def test_a_distant_baseline_does_not_excuse_a_much_larger_error(error, full):
    rng = np.random.default_rng(0)
    prices = rng.lognormal(12.5, 0.5, 600)
    misses = rng.laplace(size=(2, 600))
    ours, theirs = prices + [[24_800], [error]] * misses / np.abs(misses).mean(axis=1)[:, None]
    credit = sliding_credit(prices, student=theirs, reference=ours, baseline=np.median(prices))
    assert (credit.share == 1) == full
    assert "Full marks start at about 3" in credit.note and credit.finding.advice
