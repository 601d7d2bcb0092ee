# %% [markdown]
# # Forecasting demand without seeing the future
#
# MercaFresh, an online grocer, must order its oranges before it knows how many it will sell.
# Too many rot; too few send customers elsewhere. You have two years of daily sales, and the buyers
# want a forecast.
#
# Customers can be shuffled, but days cannot. A forecast is always made **from the past, about the
# future**, and every feature and every test in this notebook has to respect that.
#
# Fill in each cell that says `YOUR CODE HERE` or `YOUR ANSWER HERE`. Your functions are graded on
# **other products and days**, so compute everything from their arguments. Each is graded on its
# own: do not call one from another.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

sales = pd.read_csv("demand.csv", parse_dates=["date"])
print(sales.tail(3))

# %% picture=true
fig, ax = plt.subplots(figsize=(9, 2.8))
ax.plot(sales["date"], sales["units"], linewidth=0.7)
on_offer = sales[sales["promo"] == 1]
ax.plot(on_offer["date"], on_offer["units"], ".", markersize=4, label="Promotion")
ax.set(ylabel="Units sold", ylim=(0, None), title="Daily sales")
ax.legend(loc="upper left")
plt.show()

# %% [markdown]
# There is one row a day, in order, with no gaps. `price_eur`, `promo` and `holiday` are planned, so
# like `date` they are **known in advance**. `units` is known only when the day is over. Look for a
# weekly rhythm, a yearly wave, slow growth, and spikes on promotions.
#
# ## 1. The forecast to beat
#
# The **seasonal naive** forecast says that every Monday will be like the last Monday, every Tuesday
# like the last Tuesday, and so on. It costs nothing, and it is often hard to beat.
#
# Here it forecasts the last two weeks. It has the weekly rhythm, and knows nothing else:

# %% picture=true
recent = sales["units"].to_numpy()[-35:]
plt.figure(figsize=(8, 2.6))
plt.axvspan(-7.5, -0.5, color="0.9", label="The week that is copied")
plt.plot(range(-21, 14), recent, "k.-", label="Sold")
plt.plot(range(14), [*recent[14:21], *recent[14:21]], "C1s--", markersize=4, label="Forecast")
plt.gca().set(xlabel="Days from the start of the forecast", ylabel="Units", ylim=(0, None))
plt.legend(loc="lower left", ncols=3)
plt.show()

# %% [markdown]
# **Your task.** Write `seasonal_naive(units, horizon)`. `units` is a Series of at least seven past
# days, oldest first. Return an array or a list for the next `horizon` days, which repeats the last
# seven days as often as needed. `horizon` is 1 or more, and need not be a whole number of weeks.


# %% answer="seasonal_naive"
def seasonal_naive(units, horizon):
    """The next `horizon` days, if each is like the same weekday of the last week."""
    ### BEGIN SOLUTION
    last_week = np.asarray(units)[-7:]
    return last_week[np.arange(horizon) % 7]
    ### END SOLUTION


# %% test="seasonal_naive"
toy = pd.Series([90, 1, 2, 3, 4, 5, 6, 7])
same_as_solution(
    list(seasonal_naive(toy, 9)),
    "The last week is 1 to 7, so nine days ahead are that week and the start of it again.",
)
same_as_solution(
    [seasonal_naive(pd.Series(np.arange(17) ** 2), horizon) for horizon in (3, 16)],
    "Repeat the last seven days in order, and return exactly `horizon` values.",
)

# %% [markdown]
# ## 2. Is it any good?
#
# The **mean absolute error** (MAE) is the average size of the misses, in units. An MAE of 20 is
# superb for milk and hopeless for saffron, so divide it by the naive forecast's MAE on the same
# days. Below 1, the model earns its keep.
#
# Take the size of each miss before you average, or the misses cancel:

# %%
toy_misses = np.array([100, 120, 90]) - np.array([110, 105, 95])
print(
    "Misses",
    toy_misses,
    "have a mean of",
    toy_misses.mean(),
    "and an MAE of",
    np.abs(toy_misses).mean(),
)

# %% [markdown]
# **Your task.** Write `relative_mae(actual, predicted, naive)`, which takes three NumPy arrays of
# one length and returns the MAE of `predicted` divided by the MAE of `naive`. The naive forecast is
# never perfect.


# %% answer="relative_mae"
def relative_mae(actual, predicted, naive):
    """The forecast's MAE as a share of the naive forecast's."""
    ### BEGIN SOLUTION
    return np.abs(actual - predicted).mean() / np.abs(actual - naive).mean()
    ### END SOLUTION


# %% test="relative_mae"
ratio = relative_mae(np.array([100, 120]), np.array([104, 118]), np.array([90, 122]))
assert np.isclose(ratio, 0.5), "The MAEs are 3 and 6."
same_as_solution(
    relative_mae(np.array([50.0, 80, 20]), np.array([59.0, 78, 21]), np.array([40.0, 85, 23])),
    "Take each forecast's mean absolute error first, and then divide.",
)

# %% [markdown]
# ## 3. Features from the past
#
# To use an ordinary regression model, turn the series into a table with a row for each day. The
# row holds what you knew **the evening before**, and the target is that day's `units`.
#
# `units.shift(1)` moves every value down one row, so each day sees yesterday's sales: a *lag*.
# `units.rolling(3).mean()` averages three rows, and the last of them is **the row itself**. Used as
# it is, that feature holds a third of the answer.
#
# Look at the row with 90. The lag knows nothing of it, and the rolling mean does:

# %%
toy_units = pd.Series([10, 20, 30, 90, 40])
pd.DataFrame(
    {
        "units": toy_units,
        "shift(1)": toy_units.shift(1),
        "rolling(2).mean()": toy_units.rolling(2).mean(),
    }
)

# %% [markdown]
# **Your task.** Write `past_mean(units, window)`. `units` is a Series. Return a Series or an array
# of the same length, whose value for each day is the mean of the `window` days before it, and NaN
# where fewer than `window` days came before.


# %% answer="past_mean"
def past_mean(units, window):
    """For each day, the mean of the `window` days before it."""
    ### BEGIN SOLUTION
    return units.shift(1).rolling(window).mean()
    ### END SOLUTION


# %% test="past_mean"
means = np.asarray(past_mean(pd.Series([10, 20, 60, 0]), 2), dtype=float)
same_as_solution(means, "The third day's mean is that of 10 and 20. Its own 60 must stay out.")
same_as_solution(
    past_mean(pd.Series([4, 8, 3, 9, 30, 1]), 3),
    "Average the `window` days before each day, and give NaN until there are that many.",
)

# %% [markdown]
# ### A table of features
#
# The future has quieter ways in. A centred window reaches forwards. `bfill()` copies a later value
# into an earlier gap. The mean of all Mondays includes the Mondays still to come, and so does
# scaling `units` by the mean of the whole series. One test finds them all: **if sales from day t
# onwards had been different, would row t change?** It must not.
#
# Here is that test on two features. We change the last day's sales, and look at the first rows:

# %%
for toy_units in (pd.Series([10, 20, 30, 40]), pd.Series([10, 20, 30, 400])):
    toy_lag = toy_units.shift(1)
    print(
        "Lag:",
        toy_lag.tolist(),
        " lag / overall mean:",
        (toy_lag / toy_units.mean()).round(2).tolist(),
    )

# %% [markdown]
# The plain lag stays as it was. The scaled one has changed in the past, so it leaks. scikit-learn
# has a longer [example with lagged
# features](https://scikit-learn.org/stable/auto_examples/applications/plot_time_series_lagged_features.html).
#
# **Your task.** Write `make_features(sales)`, which takes a table like the one above and returns a
# DataFrame of numeric or boolean features, with one row for each row of `sales`, in order. NaN is
# allowed, so do not drop the first rows. Row t may use `units` **before** day t only, and the other
# columns freely. At least one feature must use past `units`. The choice is yours: lags of a day and
# a week, a recent mean, the weekday (`sales["date"].dt.day_of_week`) and the promotion are a good
# start.


# %% answer="make_features"
def make_features(sales):
    """What is known about each day on the evening before it."""
    ### BEGIN SOLUTION
    units = sales["units"]
    return sales[["price_eur", "promo", "holiday"]].assign(
        weekday=sales["date"].dt.day_of_week,
        yesterday=units.shift(1),
        last_week=units.shift(7),
        recent_mean=units.shift(1).rolling(14).mean(),
    )
    ### END SOLUTION


# %% test="make_features"
features = make_features(sales.copy())
assert isinstance(features, pd.DataFrame), "Return a DataFrame."
assert len(features) == len(sales), "Return one row for each day."
print(features.tail(3))
kinds = {pd.api.types.infer_dtype(column) for _, column in features.items()}
assert not kinds & {"datetime64", "date", "string"}, (
    "Turn dates and text into numbers, or leave them out."
)
other_sales = sales["units"].to_numpy()[::-1] + 50  # from day 200 on
changed = sales.assign(units=sales["units"].mask(sales.index >= 200, other_sales))
before, again, after = (
    table.astype(object).where(table.notna(), np.nan).to_numpy(float)
    for table in (features, make_features(sales.copy()), make_features(changed))
)
steady = np.isclose(before, again, equal_nan=True).all(axis=0)  # a random column shows nothing
moved = ~np.isclose(before, after, equal_nan=True)[:, steady].all(axis=1)
assert not moved[:201].any(), "A row changes with the sales of its own day, or of later ones."
assert moved.any() or not steady.all(), "At least one feature must use past `units`."

# %% [markdown]
# ## 4. Why shuffling fails
#
# Shuffled folds scatter the held-out days among the training days. The model has seen the day
# before and the day after, and only has to fill in the hole. Nobody can forecast that way.
#
# `TimeSeriesSplit` holds out a block of days, trains on the days before it, and moves forwards.
# This is called a **backtest**. Below, one model is scored both ways. It predicts the mean of the
# five training days nearest in time, so it is good at holes and knows nothing about the future.

# %% picture=true
day = np.arange(len(sales)).reshape(-1, 1)
splitters = {
    "Shuffled folds": KFold(5, shuffle=True, random_state=42),
    "TimeSeriesSplit": TimeSeriesSplit(5),
}
fig, axes = plt.subplots(1, 2, figsize=(9, 2.4), sharey=True)
for ax, (name, splitter) in zip(axes, splitters.items(), strict=True):
    roles, errors = np.full((5, len(day)), np.nan), []
    for fold, (train, test) in enumerate(splitter.split(day)):
        roles[fold, train], roles[fold, test] = 0, 1
        neighbours = KNeighborsRegressor(5).fit(day[train], sales["units"][train])
        errors.append(mean_absolute_error(sales["units"][test], neighbours.predict(day[test])))
    ax.imshow(roles, aspect="auto", cmap="Blues", vmin=-0.3, interpolation="nearest")
    ax.set_title(f"{name}: MAE {np.mean(errors):.0f} ± {np.std(errors):.0f}")
    ax.set_xlabel("Day (light: trained on; dark: held out)")
axes[0].set(ylabel="Fold", yticks=range(5), yticklabels=range(1, 6))
plt.show()

# %% [markdown]
# Shuffling makes the same model look better and steadier than it is.
#
# Here is the splitter on ten days:

# %%
for toy_train, toy_held_out in TimeSeriesSplit(n_splits=3, test_size=2).split(np.arange(10)):
    print("Trained on days", toy_train, "and scored on", toy_held_out)

# %% [markdown]
# Each model has seen only days before its block. The guide has more on [splitting time
# series](https://scikit-learn.org/stable/modules/cross_validation.html).
#
# **Your task.** Write `backtest(model, X, y)`. Score the scikit-learn regressor `model` on the
# folds of `TimeSeriesSplit(n_splits=4, test_size=28)`, fitting it afresh for each. Return the four
# MAEs, oldest first, as **positive** numbers in an array or a list. The rows of the DataFrame `X`
# and the Series `y` are in time order, and nothing is missing.
#
# scikit-learn's scorers all follow "higher is better", so it offers this one as
# `scoring="neg_mean_absolute_error"`.


# %% answer="backtest"
def backtest(model, X, y):
    """The MAE on each of the last four blocks of 28 days, trained on all days before the block."""
    ### BEGIN SOLUTION
    folds = TimeSeriesSplit(n_splits=4, test_size=28)
    return -cross_val_score(model, X, y, cv=folds, scoring="neg_mean_absolute_error")
    ### END SOLUTION


# %% test="backtest"
planned = sales[["price_eur", "promo", "holiday"]]
maes = np.asarray(backtest(LinearRegression(), planned, sales["units"]), dtype=float)
assert maes.shape == (4,), "Return one MAE for each fold."
assert (maes > 0).all(), "An MAE is positive."
print(f"From the plans alone: MAE {maes.mean():.1f} ± {maes.std():.1f}; by fold:", maes.round(1))
same_as_solution(
    maes,
    "Use the splitter in the task, and take each block's MAE from a model fitted on all the "
    "days before it.",
)

# %% [markdown]
# ### Which error is honest?
#
# **Question (2 points).** A colleague's model has an MAE of 12 on shuffled folds and 19 under
# `TimeSeriesSplit`. They want to report 12, "because every row's features use only past sales".
# Which figure should the buyers get, and why do honest features not rescue the other? What else
# would you report beside it?

# %% [markdown] written="which_error" points=2
# They should get 19, because that test imitates real use: train on the past, predict what follows.
# With shuffled folds the model is trained on days after the held-out ones, so it learns the level,
# trend and promotions of the very weeks that it is tested on. The features of each row may be
# honest, but the training set is not. I would add the spread across folds, and the seasonal naive
# forecast's MAE on the same days.
#
# Rubric:
#
# - [0.5] Reports 19, because that test matches real use.
# - [0.5] Says that shuffling trains on later or neighbouring days, whatever the features.
# - [0.5] Would give the spread across folds.
# - [0.5] Would compare with a naive baseline.

# %% [markdown]
# ## 5. Four weeks ahead
#
# The buyers order four weeks at a time. That changes what you know: for the 20th day ahead,
# "yesterday's sales" have not happened yet. You can use lags of 28 days or more, or feed your own
# predictions back in as lags, or rely on what is known in advance.
#
# Some things to try:
#
# - A weekday is a category, not a quantity: give each its own 0/1 column.
# - Growth needs a column that counts the days. A line can continue a trend; a tree cannot. The
#   count must carry on from `history` into `future`.
# - The sine and cosine of `2 * np.pi * day_of_year / 365.25` draw a yearly wave.
# - The price, the promotions and the holidays of the coming days are in `future`. Use all three.
# - A promotion lifts sales by a percentage. Fit `np.log(units)`, and such effects add up; turn the
#   predictions back with `np.exp`.
#
# Choose by backtesting, and then fit on **all** of the history: the latest days matter most.
#
# To turn dates into such columns:

# %%
toy_dates = pd.Series(pd.to_datetime(["2025-01-03", "2025-04-05", "2025-07-04"]))
toy_wave = np.sin(2 * np.pi * toy_dates.dt.day_of_year / 365.25).round(2)
pd.get_dummies(toy_dates.dt.day_name()).assign(wave=toy_wave)

# %% [markdown]
# `get_dummies` makes columns only for the values that it sees, so make them for `history` and
# `future` together.
#
# **Your task.** Write `forecast(history, future)`. `history` is like `sales`, and covers two years
# or more. `future` has the next 28 days, with every column but `units`. Return 28 predictions, in
# order, as an array or a list. They are scored by MAE on 26 other products, at all times of the
# year, so keep one call under a second or two. The seasonal naive forecast earns nothing. For full
# marks, close four fifths of the gap between it and a linear model that follows all the hints.


# %% answer="forecast"
def forecast(history, future):
    """The units sold on each day of `future`."""
    ### BEGIN SOLUTION
    days = pd.concat([history, future], ignore_index=True)
    angle = 2 * np.pi * days["date"].dt.day_of_year / 365.25
    known = days[["price_eur", "promo", "holiday"]].assign(
        trend=days.index / 365, sine=np.sin(angle), cosine=np.cos(angle)
    )
    known = known.join(pd.get_dummies(days["date"].dt.day_name(), drop_first=True))
    model = LinearRegression().fit(known[: len(history)], np.log(history["units"]))
    return np.exp(model.predict(known[len(history) :]))
    ### END SOLUTION


# %% test="forecast"
past, ahead = sales[:-28], sales[-28:]
predicted = np.asarray(forecast(past.copy(), ahead.drop(columns="units")), dtype=float)
assert predicted.shape == (28,), "Return one number for each day of `future`."
repeated = np.tile(past["units"].iloc[-7:], 4)

fig, ax = plt.subplots(figsize=(9, 2.8))
ax.plot(range(1, 29), ahead["units"], "k.-", label="Sold")
for name, values, style in (("Yours", predicted, "-"), ("Seasonal naive", repeated, ":")):
    error = mean_absolute_error(ahead["units"], values)
    ax.plot(range(1, 29), values, style, label=f"{name}: MAE {error:.1f}")
ax.set(xlabel="Days ahead", ylabel="Units", ylim=(0, None), title="The last four weeks")
ax.legend(loc="lower left", ncols=3)
plt.show()
assert predicted.sum() > 0.85 * ahead["units"].sum(), (
    "This forecast is far too low. Check that it is in units, that the count of days carries on "
    "into `future` and does not start again at 0, and that the model has the yearly wave."
)
assert mean_absolute_error(ahead["units"], predicted) < mean_absolute_error(
    ahead["units"], repeated
), "On these four weeks, this is no better than repeating the last week. Is it in units?"
