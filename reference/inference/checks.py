"""Checks for the statistics lab."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from numpy.typing import NDArray
from scipy import stats

from autograder.checks import (
    Case,
    Draw,
    Function,
    Wrong,
    check,
    expect,
    matches_reference,
)

from ..mercafresh import PUBLIC_SEED, churn

Values = NDArray[np.float64]

RESAMPLES = 2000  # the fewest that the task allows
DISTINCT = st.lists(st.integers(-50, 50), min_size=5, max_size=12, unique=True)
PERCENT = st.integers(1, 99).map(lambda n: n / 100)


def public_files() -> dict[str, pd.DataFrame]:
    return {"churn.csv": churn(PUBLIC_SEED)}


def baskets(draw: Draw, n: int, rows: int) -> Values:
    return draw.rng("baskets", n).lognormal(3.5, 0.7, rows).round(2)


def with_gaps(values: Values, every: int) -> Values:
    return np.where(np.arange(len(values)) % every == 1, np.nan, values)


@matches_reference(
    "summarise",
    points=2,
    at_least=2,
    what="the summary",
    advice="Leave the gaps out of every summary. `np.percentile` counts from 0 to 100.",
)
def centre_and_spread(draw: Draw) -> Iterator[Case]:
    """The four summaries are right on unseen baskets, some of them missing."""
    for n in range(3):
        yield (with_gaps(baskets(draw, n, 60 + n), 9),)


@matches_reference(
    "chance_of_at_least",
    points=2,
    what="(exact, approximate)",
    advice="`sf(k)` is the chance of more than k, which leaves k itself out. Check the half "
    "step in the approximation too.",
)
def upper_tails(draw: Draw) -> Iterator[Case]:
    """Both chances are right, above and below the mean."""
    n, p = int(draw.rng("n").integers(30, 90)), draw.rng("p").uniform(0.2, 0.4)
    yield from [(round(n * p) + lead, n, p) for lead in (4, -2)]


@matches_reference(
    "correlations",
    points=2,
    at_least=1,
    what="(pearson, spearman)",
    advice="Keep only the rows in which both values are known, and give tied values their "
    "mean rank.",
)
def two_correlations(draw: Draw) -> Iterator[Case]:
    """Both correlations are right on columns with gaps and ties."""
    # Columns with ties, and with gaps in different rows.
    for n in range(4):
        customers = churn(draw.seed(n), rows=120, missing=False)
        x, y = customers[["support_tickets", "satisfaction"]].to_numpy(float).T
        yield with_gaps(x, 7), with_gaps(y, 11)


@check("correlations", points=1, needs=two_correlations, examples=4)
@given(values=DISTINCT)
def falling_curve(student: Function, values: list[int]) -> None:
    """Along any falling curve, Spearman's correlation is −1."""
    x = np.array(values, dtype=float)
    _, spearman = expect(student(x, -(x**3)), "(pearson, spearman)").items(2)
    expect(spearman, "Spearman's correlation").close_to(-1)


@matches_reference(
    "mean_interval",
    points=2,
    what="(low, high)",
    advice="Use the t distribution with n − 1 degrees of freedom, a standard error with "
    "`ddof=1`, and half of 1 − `confidence` in each tail.",
)
def t_interval(draw: Draw) -> Iterator[Case]:
    """The interval is right for small samples, at any confidence."""
    yield from [(baskets(draw, 0, 12), 0.95), (baskets(draw, 1, 40), 0.8)]


def allowed_ends(values: Values, share: float) -> Values:
    """Between which values that quantile of resampled medians falls, bar one run in 10**8.

    For an odd number of values, a resample's median is at most the i-th smallest exactly when
    more than half of its draws are. A quantile of the resamples sits at a beta-distributed level.
    """
    n, rank = len(values), share * RESAMPLES
    at_most = stats.binom.sf(n // 2, n, np.arange(1, n + 1) / n)
    # A rank to spare on each side covers every way of interpolating a percentile.
    lowest = stats.beta.ppf(5e-9, rank - 1, RESAMPLES - rank + 2)
    highest = stats.beta.isf(5e-9, rank + 2, RESAMPLES - rank - 1)
    return np.sort(values)[np.searchsorted(at_most, [lowest, highest])]


@check("bootstrap_median", points=3)
def percentile_interval(student: Function, draw: Draw) -> None:
    """Both ends are where resampling puts them, allowing for chance."""
    for n, confidence in enumerate((0.95, 0.6)):
        values, tail = baskets(draw, n, 301), (1 - confidence) / 2
        ends = expect(student(values, confidence), "(low, high)").array((2,))
        least, most = np.transpose([allowed_ends(values, share) for share in (tail, 1 - tail)])
        if ((least - 1e-9 <= ends) & (ends <= most + 1e-9)).all():
            continue
        if np.isclose(*ends):
            raise Wrong(
                "The interval has no width.",
                advice="Every resample seems to be the same. Draw with replacement, and if you "
                "set a seed, set it once, outside the loop.",
                kind="identical-resamples",
            )
        if np.allclose(ends, np.quantile(values, [tail, 1 - tail]), rtol=0.05):
            raise Wrong(
                "These are percentiles of the values themselves.",
                advice="They describe single customers. Take percentiles of resampled medians.",
                kind="percentiles-of-the-data",
            )
        raise Wrong(
            "The ends are not where resampled medians put them.",
            advice="Make each resample as long as `values`, take its median, and leave out half "
            "of 1 − `confidence` on each side. `np.percentile` counts from 0 to 100, and "
            "`np.quantile` from 0 to 1.",
            kind="wrong-ends",
        )


@matches_reference(
    "paired_test",
    points=2,
    at_least=2,
    what="(t, p)",
    advice="Work on each customer's own difference, in the order that the task gives. The "
    "p-value counts both tails.",
)
def t_and_p(draw: Draw) -> Iterator[Case]:
    """The statistic and its two-sided p-value are right, for a rise and for a fall."""
    for n, effect in enumerate((2, -2, 1, -1)):
        before = baskets(draw, n, 10 + 5 * n)
        noise = draw.rng(n).normal(0, 4, len(before))
        yield before, before + effect + noise - noise.mean()


@matches_reference(
    "posterior",
    points=2,
    at_least=2,
    what="(if_alarm, if_silent)",
    advice="For each outcome, divide the chance of fraud with that outcome by the whole "
    "chance of that outcome, honest orders included.",
)
def both_posteriors(draw: Draw) -> Iterator[Case]:
    """Both chances are right for other alarms."""
    for n in range(3):
        yield tuple(draw.rng(n).uniform([0.02, 0.6, 0.02], [0.3, 0.9, 0.2]))


@check("posterior", points=1, needs=both_posteriors, examples=4)
@given(prior=PERCENT, rate=PERCENT)
def useless_alarm(student: Function, prior: float, rate: float) -> None:
    """An alarm that rings as often for honest orders as for fraud leaves the prior unchanged."""
    expect(student(prior, rate, rate), "(if_alarm, if_silent)").close_to([prior, prior])
