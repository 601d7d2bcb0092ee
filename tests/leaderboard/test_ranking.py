"""The Ladder and the shared ranks, against published values and SciPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats

from autograder.leaderboard.pseudonyms import pseudonym
from autograder.leaderboard.ranking import climbs, mcnemar, merit, paired_t, shared_ranks
from autograder.leaks.metrics import named_metric
from autograder.leaks.predictions import Predictions
from benchmarks.leaderboard import measured, parted, probing


@pytest.mark.parametrize(("b", "c", "p"), [(11, 1, 26 / 4096), (25, 15, 0.153860), (0, 0, 1)])
def test_mcnemar_is_exact(b, c, p):
    first = np.packbits([1] * 900 + [1] * b + [0] * c + [0] * 29)
    second = np.packbits([1] * 900 + [0] * b + [1] * c + [0] * 29)
    assert mcnemar(first, second[None]) == pytest.approx([p], abs=1e-6)


def test_the_test_of_an_error_is_the_paired_t_test_on_blocks():
    truth, *errors = np.random.default_rng(0).normal(size=(3, 400))
    one, other = (measured(truth, truth + each, "mae") for each in errors)
    p = paired_t(np.array([one.score - other.score]), np.subtract([one.jackknife], other.jackknife))
    blocks = (abs(each).reshape(20, 20).mean(axis=1) for each in errors)
    assert p == pytest.approx([stats.ttest_rel(*blocks).pvalue])


def test_the_ladder_takes_only_a_gain_beyond_noise():
    truth, error = np.random.default_rng(0).normal(size=(2, 400))
    best, clear = (measured(truth, truth + share * error, "mae") for share in (1, 0.9))
    lucky = measured(truth, truth + 0.999 * error[::-1], "mae")
    assert merit(lucky) > merit(best)
    assert [climbs(best, each) for each in (best, lucky, clear)] == [False, False, True]
    assert climbs(None, best)
    assert not climbs(clear, best)


def test_one_wild_entry_does_not_tie_the_class():
    truth, error = np.random.default_rng(0).normal(size=(2, 400))
    wild = error.copy()
    wild[0] = 1e9
    entries = [measured(truth, truth + each, "mae") for each in (error, 2 * error, wild)]
    assert shared_ranks(entries)[:2] == [1, 2]
    assert shared_ranks(entries)[2] > 1


@settings(max_examples=25, derandomize=True, database=None, deadline=None)
@given(
    seed=st.integers(0, 1000),
    rates=st.lists(st.floats(0, 0.6), max_size=6),
    metric=st.sampled_from(["accuracy", "f1", "mae"]),
    rows=st.sampled_from([3, 30, 500]),
)
def test_ranks_follow_the_scores_and_copies_share_one(seed, rates, metric, rows):
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, size=rows).astype(float)
    entries = [measured(truth, abs(truth - (rng.random(rows) < each)), metric) for each in rates]
    ranks = shared_ranks(sorted(entries * 2, key=merit, reverse=True))
    assert ranks == sorted(ranks)
    assert ranks[::2] == ranks[1::2]
    assert all(rank == ranks.index(rank) + 1 for rank in ranks)


@pytest.mark.parametrize("metric", ["accuracy", "f1"])
def test_equals_are_seldom_parted_and_a_clear_gap_is(metric):
    assert parted(60, 800, metric, entries=20, gap=0) <= 0.1
    assert parted(20, 1000, metric, entries=2, gap=0.08) >= 0.9


def test_probing_gains_nothing_on_the_final_rows():
    gains, errors = probing(trials=30, uploads=100, rows=500)
    assert gains.plain > 0.05
    assert gains.ladder < gains.plain / 2
    assert abs(gains.final) < 3 * errors.final < 0.015
    assert abs(gains.final_after_plain) < 3 * errors.final_after_plain < 0.015


@pytest.mark.parametrize(
    "form", [np.asarray, sparse.csr_array, lambda X: [str(row) for row in X], np.atleast_3d]
)
def test_used_rows_are_told_in_any_form_of_table(form):
    X, y = np.random.default_rng(0).normal(size=(30, 2)), np.arange(30.0)

    def scored(test, train):
        tables = [(form(X[rows]), y[rows]) for rows in (test, train)]
        return Predictions(named_metric("mae"), *[y[test]] * 4, tables[0], (tables[1],))

    unused = scored(np.s_[5:30], np.s_[:5]).unused_by([scored(np.s_[:10], np.s_[10:15])])
    assert list(unused) == [False] * 10 + [True] * 15


def test_a_pseudonym_needs_the_secret_and_differs_between_boards():
    asked = [
        (b"secret", "lab", "f", ["ana", "ben"]),
        (b"other", "lab", "f", ["ana", "ben"]),
        (b"secret", "lab2", "f", ["ana", "ben"]),
        (b"secret", "lab", "g", ["ana", "ben"]),
        (b"secret", "lab", "f", ["ana"]),
    ]
    assert len({pseudonym(*each) for each in asked}) == len(asked)
    assert pseudonym(b"secret", "lab", "f", ["ben", "ana"]) == pseudonym(*asked[0])
    assert len({pseudonym(b"secret", "lab", "f", [f"s{n}"]) for n in range(1000)}) == 1000
