"""Checks for the forecasting lab."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from numbers import Real

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

from autograder.checks import (
    Case,
    Credit,
    Draw,
    Function,
    Wrong,
    assert_unchanged,
    check,
    expect,
    matches_reference,
)
from autograder.leaks import own_folds, score_forecast, time_features

from ..leak_names import naming_leaks
from ..mercafresh import PUBLIC_SEED, demand

# The share of the reference's lead that a forecast may lack. Months in place of the yearly wave,
# or no price, cost about 0.06 of it, and no yearly wave at all about 0.38.
MARGIN = 0.2
HORIZON = 28
# A forecast leans one way if this share of its days is on one side of the sales. A sound one has
# about half on each.
ONE_SIDED = 0.8


def public_files() -> dict[str, pd.DataFrame]:
    return {"demand.csv": demand(PUBLIC_SEED)}


@matches_reference(
    "seasonal_naive",
    points=1.5,
    what="the forecast",
    advice="Repeat the last seven days in order, and cut the result to `horizon`, which need "
    "not be whole weeks.",
)
def repeats_last_week(draw: Draw) -> Iterator[Case]:
    """Each day ahead gets the last sales of its own weekday."""
    sizes = ((40, 17), (61, 28), (7, 3))
    for days, horizon in sizes:
        yield demand(draw.seed(days), days)["units"], horizon


@check("seasonal_naive", points=0.5, needs=repeats_last_week, examples=5)
@given(days=st.integers(7, 30), horizon=st.integers(1, 30))
def continues_a_weekly_pattern(student: Function, draw: Draw, days: int, horizon: int) -> None:
    """Sales that repeat every week are forecast without error."""
    units = np.resize(draw.rng().permutation(200)[:7], days + horizon)
    expect(student(pd.Series(units[:days]), horizon), "the forecast").close_to(units[days:])


def forecasts(draw: Draw, label: object) -> tuple[np.ndarray, ...]:
    units = demand(draw.seed(label), 35)["units"].to_numpy(float)
    return units[7:], units[7:] + draw.rng(label).normal(2, 12, 28), units[:-7] + 0.5


@matches_reference(
    "relative_mae",
    points=1,
    at_least=2,
    advice="Take the mean absolute error of each forecast first, and then divide the model's "
    "by the naive one's.",
)
def error_ratio(draw: Draw) -> Iterator[Case]:
    """The ratio is right on unseen forecasts."""
    for n in range(4):
        yield forecasts(draw, n)


def only_earlier_days(student: Function, draw: Draw) -> Iterator[Callable[[], None]]:
    sales = demand(draw.seed(), 60)
    yield time_features(
        student, draw, sales, target="units", call=lambda sales: (sales["units"], 3)
    ).assert_no_leak


@naming_leaks(only_earlier_days)
@matches_reference(
    "past_mean",
    points=1.5,
    what="the means",
    advice="The window ends on the day before. Until there are `window` earlier days, the "
    "mean is missing.",
)
def earlier_days(draw: Draw) -> Iterator[Case]:
    """Each value is the mean of the days before it."""
    for window in (7, 3, 1):
        yield demand(draw.seed(window), 40)["units"], window


@check("past_mean", points=0.5, needs=earlier_days, examples=4)
@given(day=st.integers(1, 29), window=st.integers(1, 10))
def later_days_do_not_matter(student: Function, draw: Draw, day: int, window: int) -> None:
    """Changing sales from a day onwards changes no mean up to that day."""
    units = demand(draw.seed(), 30)["units"]
    assert_unchanged(
        student,
        (units, window),
        (units + 500 * (units.index >= day), window),
        "A day's mean changes with the sales of that day or of later ones.",
        advice="Shift the series by one day before you take the rolling mean.",
        view=lambda means: expect(means, "the means").array((30,), missing=True)[: day + 1],
    )


@check("make_features", points=3)
def only_the_past(student: Function, draw: Draw) -> None:
    """The features use past sales, and never the day's own or later ones."""
    features = time_features(student, draw, demand(draw.seed()), target="units")
    features.assert_no_leak()
    features.assert_uses_past()


@check("make_features", points=1, needs=only_the_past)
def fit_for_a_model(student: Function, draw: Draw) -> None:
    """Every feature is numeric or boolean."""
    features = pd.DataFrame(student(demand(draw.seed())))
    # By value, as a shifted boolean column has the dtype `object`.
    values = features.to_numpy(object).ravel()
    if not all(isinstance(value, Real | np.bool_) for value in values[pd.notna(values)]):
        raise Wrong(
            "Some features are neither numbers nor booleans.",
            advice="A model cannot take dates or text. Turn them into numbers, such as the "
            "weekday's, and leave the originals out.",
            kind="not-numeric",
        )


def lagged(seed: int, days: int) -> tuple[pd.DataFrame, pd.Series]:
    sales = demand(seed, days + 7)
    sales["last_week"] = sales["units"].shift(7)
    sales["day"] = sales.index
    sales = sales[7:].reset_index(drop=True)
    return sales.drop(columns=["date", "units"]), sales["units"]


@check("backtest", points=1)
def walks_forwards(student: Function, draw: Draw) -> None:
    """No model learns from the days that it is scored on, or from later ones."""
    X, y = lagged(draw.seed(), 240)
    own_folds(
        student, draw, X, y, ordered=True, call=lambda X, y: (LinearRegression(), X, y)
    ).assert_no_leak()


@matches_reference(
    "backtest",
    points=2,
    needs=walks_forwards,
    what="the MAE per fold",
    advice="Use the splitter and settings that the task names, fit afresh on each fold's "
    "past, and return positive errors.",
)
def block_errors(draw: Draw) -> Iterator[Case]:
    """Each block's MAE is right on unseen sales."""
    models = LinearRegression(), DecisionTreeRegressor(max_depth=3, random_state=0)
    for n, model in enumerate(models):
        yield model, *lagged(draw.seed(n), 200 + 31 * n)


def products(draw: Draw) -> list[pd.DataFrame]:
    """Each ends four weeks after the one before, so their last weeks cover the year twice."""
    return [demand(draw.seed("product", n), 758 + 28 * (n % 13)) for n in range(26)]


def leaning(student: Function, series: list[pd.DataFrame]) -> tuple[str, str] | None:
    """A message and advice, if the forecasts are nearly all too low or nearly all too high."""
    errors = []
    for table in series:
        history, ahead = table.iloc[:-HORIZON].copy(), table.iloc[-HORIZON:]
        try:
            with student.unrecorded():
                predicted = student(history, ahead.drop(columns="units").copy())
            errors.append(expect(predicted, "the forecast").array((HORIZON,)) - ahead["units"])
        except Wrong:  # the score is settled, and looking for advice must not change it
            return None
    signs = np.sign(np.concatenate(errors))
    if np.mean(signs < 0) >= ONE_SIDED:
        return (
            "Your forecast is too low on most days.",
            "Sales grow, so the model needs a column that counts the days, and the count must "
            "carry on into `future` and not start again at 0. If you fit logarithms, turn the "
            "predictions back with `np.exp`.",
        )
    if np.mean(signs > 0) >= ONE_SIDED:
        return (
            "Your forecast is too high on most days.",
            "Check that each column is made in the same way for `history` and `future`, and that "
            "the count of days carries on from the one into the other with no jump.",
        )
    return None


@check("forecast", points=4)
def beats_the_naive_forecast(student: Function, reference: Function, draw: Draw) -> Credit:
    """The forecast is close to the sales of hidden days."""
    series = products(draw)
    credit = score_forecast(
        student,
        reference,
        series,
        target="units",
        horizon=HORIZON,
        windows=1,
        margin=MARGIN,
        advice="Plot your errors on the last weeks of `sales`, and go through the hints: the "
        "weekday, the trend, the yearly wave, the three planned columns, and the logarithm.",
    )
    if credit.share < 1 and credit.finding and (said := leaning(student, series)):
        message, advice = said
        finding = structs.replace(credit.finding, message=message, advice=advice)
        return replace(credit, finding=finding)
    return credit
