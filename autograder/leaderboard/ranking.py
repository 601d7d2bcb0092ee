"""The statistics of a leaderboard: the Ladder, and ranks that are shared within noise."""

from collections.abc import Sequence
from math import comb
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autograder.model import Measurement

LEVEL = 0.05


def merit(measurement: Measurement) -> float:
    """The score, turned so that more is better."""
    return measurement.score if measurement.higher_is_better else -measurement.score


def climbs(best: Measurement | None, new: Measurement) -> bool:
    """The parameter-free Ladder (Blum and Hardt, 2015): a gain must exceed its standard error."""
    if best is None:
        return True
    gain = merit(new) - merit(best)
    return gain > 0 and bool(gain > _errors(np.subtract([new.jackknife], best.jackknife))[0][0])


def shared_ranks(measurements: Sequence[Measurement]) -> list[int]:
    """The rank of each, given the best first.

    Entries share the rank of their leader, down to the first that a paired test finds worse. That
    one leads the next rank. A leader was picked for its score, so Bonferroni's correction counts
    every pair of entries, and not only those that are tested.
    """
    if not measurements:
        return []
    scores = np.array([each.score for each in measurements])
    blocks = np.array([each.jackknife for each in measurements])
    right = np.array([np.frombuffer(each.right or b"", np.uint8) for each in measurements])
    level = LEVEL / max(comb(len(scores), 2), 1)
    ranks: list[int] = []
    while (top := len(ranks)) < len(scores):
        gaps = scores[top + 1 :] - scores[top]
        if right.size:
            p = mcnemar(right[top], right[top + 1 :])
        else:
            p = paired_t(gaps, blocks[top + 1 :] - blocks[top])
        # Equal scores are never parted.
        worse = np.flatnonzero((p < level) & (np.diff(scores[top:]) != 0))
        ranks += [top + 1] * (1 + int(worse[0] if len(worse) else len(gaps)))
    return ranks


def mcnemar(leader: NDArray[np.uint8], others: NDArray[np.uint8]) -> NDArray[np.float64]:
    """The exact test's p-values, from the rows that each got right, as packed bits."""
    from scipy.special import bdtr  # the portal starts without SciPy

    b, c = (
        np.bitwise_count(x).sum(axis=1, dtype=int) for x in (leader & ~others, others & ~leader)
    )
    return np.asarray(np.minimum(1, 2 * bdtr(np.minimum(b, c), b + c, 0.5)))


def paired_t(gaps: NDArray[Any], blocks: NDArray[Any]) -> NDArray[np.float64]:
    """Two-sided p-values, from the gaps on all rows and with each block left out.

    For a mean over rows, such as the MAE, this is the paired t-test on the blocks' scores.
    """
    from scipy.special import stdtr

    errors, counts = _errors(blocks)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.nan_to_num(2 * stdtr(counts - 1, -abs(gaps) / errors), nan=1))


def _errors(blocks: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """Each row's jackknife standard error, and the number of blocks on which it is defined."""
    known = np.isfinite(blocks)
    counts, values = known.sum(axis=1), np.where(known, blocks, 0)
    divisor = np.maximum(counts, 1)
    spread = ((values - (values.sum(axis=1) / divisor)[:, None]) ** 2 * known).sum(axis=1)
    return np.sqrt(spread * (divisor - 1) / divisor), counts
