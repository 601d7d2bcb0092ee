# %% [markdown]
# # Statistics: from a sample to a claim
#
# MercaFresh has data on 1,000 customers and wants to make claims about all of them. Another 1,000
# would have given slightly different numbers, and so would any score that you later compute for a
# model. This lab is about describing a sample, and about saying how far to trust it.
#
# Your functions are graded on **other data**, so compute everything from their arguments, and do
# not round. Data arrives as NumPy arrays, with NaN for a missing value where the task says so. You
# may use anything in NumPy, pandas and
# [`scipy.stats`](https://docs.scipy.org/doc/scipy/reference/stats.html). The same ideas
# apply to [scores from cross-validation](https://scikit-learn.org/stable/modules/cross_validation.html).

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats

customers = pd.read_csv("churn.csv")
baskets = customers["avg_basket_eur"].to_numpy()
known_baskets = baskets[~np.isnan(baskets)]

# %% picture=true
fig, ax = plt.subplots(figsize=(6, 2.8))
ax.hist(known_baskets, bins=40, color="silver")
ax.axvline(np.median(known_baskets), color="C0", label="Median")
ax.axvline(np.mean(known_baskets), color="C1", linestyle="--", label="Mean")
ax.set(xlabel="Average basket (€)", ylabel="Customers")
ax.legend()
plt.show()

# %% [markdown]
# ## 1. Centre and spread
#
# Baskets are *skewed*: a few large ones pull the **mean** above the **median**, the middle value.
# Spread has the same two flavours. The **standard deviation** reacts to every extreme value. The
# **interquartile range** (IQR), the 75th percentile minus the 25th, covers the middle half and
# ignores them.
#
# Watch what one huge basket does to each, and what one gap does:

# %%
for toy_values in ([20, 25, 30, 35, 40], [20, 25, 30, 35, 400]):
    print(
        f"mean {np.mean(toy_values):.0f}, std {np.std(toy_values):.0f},",
        "quartiles",
        np.percentile(toy_values, [25, 50, 75]),
    )
print("With a gap, the mean is", np.mean([20, np.nan, 40]))

# %% [markdown]
# The quartiles do not move. A single NaN spoils NumPy's plain mean, so find the gaps with
# `np.isnan` and leave them out.
#
# **Your task.** Write `summarise(values)`, which returns a dict with the keys `"mean"`, `"median"`,
# `"std"` and `"iqr"`. Leave out missing values. For the standard deviation either `ddof` will do
# (NumPy divides by *n*, pandas by *n* − 1). Take percentiles as NumPy and pandas do by default.


# %% answer="summarise"
def summarise(values):
    """The mean, median, std and iqr of the values that are not missing."""
    ### BEGIN SOLUTION
    known = values[~np.isnan(values)]
    low, median, high = np.percentile(known, [25, 50, 75])
    return {"mean": known.mean(), "median": median, "std": known.std(), "iqr": high - low}
    ### END SOLUTION


# %% test="summarise"
tiny = summarise(np.array([1.0, 2, 3, 4, 90]))
same_as_solution(
    [tiny["mean"], tiny["median"], tiny["iqr"]],
    "These are the mean, median and IQR of 1, 2, 3, 4 and 90.",
)
same_as_solution(
    summarise(np.array([3.0, np.nan, 8, 1, 20, 5, np.nan, 13])),
    "Leave the two gaps out of all four summaries.",
)
pd.Series(summarise(baskets)).round(2)

# %% [markdown]
# ## 2. Distributions: how surprising is this?
#
# One customer in five leaves. In one district, 15 of 50 did. Is something wrong there? If *n*
# customers each leave independently with chance *p*, the number who leave has a **binomial**
# distribution, with mean *np* and standard deviation √(*np*(1 − *p*)).
#
# A sum of many small, independent parts is close to a bell-shaped **normal** distribution with the
# same mean and standard deviation. That is the *central limit theorem*. The bell is smooth, so it
# spreads the count 15 over the stretch from 14.5 to 15.5.
#
# The dark bars are the exact chance of 15 or more. The area under the curve to the right of 14.5 is
# close to it:

# %% picture=true
counts = np.arange(0, 23)
plt.figure(figsize=(6, 2.6))
plt.bar(counts, stats.binom.pmf(counts, 50, 0.2), color=np.where(counts >= 15, "C0", "silver"))
smooth = np.linspace(0, 22, 200)
plt.plot(smooth, stats.norm.pdf(smooth, 10, np.sqrt(8)), "k", label="Normal curve")
plt.axvline(14.5, color="C1", linestyle="--", label="14.5")
plt.gca().set(xlabel="Leavers among 50 customers", ylabel="Chance")
plt.legend()
plt.show()

# %% [markdown]
# Mind the edge when you ask SciPy for a tail. For three tosses of a coin:

# %%
print("1 head or fewer: ", stats.binom.cdf(1, 3, 0.5))
print("More than 1 head:", stats.binom.sf(1, 3, 0.5))
print("A normal value with mean 10 and std 2 is above 12:", stats.norm.sf(12, 10, 2).round(3))

# %% [markdown]
# **Your task.** Write `chance_of_at_least(k, n, p)`, which returns `(exact, approximate)`: the
# binomial chance of `k` **or more**, and the area above `k − 0.5` under that normal curve. In
# `stats.binom` and `stats.norm`, `cdf(x, ...)` is the chance of `x` or less, and `sf(x, ...)` the
# chance of more than `x`. `p` is strictly between 0 and 1.


# %% answer="chance_of_at_least"
def chance_of_at_least(k, n, p):
    """(exact, approximate) chance of k or more in n tries."""
    ### BEGIN SOLUTION
    spread = np.sqrt(n * p * (1 - p))
    return stats.binom.sf(k - 1, n, p), stats.norm.sf(k - 0.5, n * p, spread)
    ### END SOLUTION


# %% test="chance_of_at_least"
assert np.isclose(chance_of_at_least(2, 2, 0.5)[0], 0.25), "Two heads in two tosses."
print("15 or more of 50:", np.round(chance_of_at_least(15, 50, 0.2), 4))
same_as_solution(
    [chance_of_at_least(15, 50, 0.2), chance_of_at_least(8, 40, 0.25)],
    "Count `k` itself in the exact chance, and start the normal area at `k` − 0.5.",
)

# %% [markdown]
# About 6%: rare for one district, but among a hundred such districts you should expect six.
#
# ## 3. Correlation
#
# **Pearson's** correlation, from −1 to 1, measures how closely two columns follow a straight line.
# **Spearman's** is Pearson's on the *ranks*, so it measures whether one rises with the other along
# any curve, and one outlier cannot take it over. Neither sees a U shape, and neither shows a cause:
# late deliveries could produce both support tickets and low satisfaction.
#
# Here are three shapes, with both correlations of each:

# %% picture=true
along = np.linspace(-1, 1, 25)
shapes = {
    "A noisy line": along + np.random.default_rng(0).normal(0, 0.3, 25),
    "A rising curve": np.exp(5 * along),
    "A U": along**2 + along / 1000,
}
fig, axes = plt.subplots(1, 3, figsize=(9, 2.3))
for ax, (shape, heights) in zip(axes, shapes.items(), strict=True):
    ax.plot(along, heights, ".")
    r, rho = stats.pearsonr(along, heights)[0], stats.spearmanr(along, heights)[0]
    ax.set(title=shape, xlabel=f"Pearson {r:.2f}, Spearman {rho:.2f}", xticks=[], yticks=[])
plt.show()

# %% [markdown]
# A rank is a place in the sorted order. Equal values share their places:

# %%
stats.rankdata([10, 50, 50, 900])

# %% [markdown]
# **Your task.** Write `correlations(x, y)`, which returns `(pearson, spearman)`. Use only the rows
# in which **both** values are present. Tied values share the average of their ranks, as in SciPy
# and pandas. Neither column is constant.


# %% answer="correlations"
def correlations(x, y):
    """(pearson, spearman) of the complete pairs."""
    ### BEGIN SOLUTION
    both = ~np.isnan(x) & ~np.isnan(y)
    x, y = x[both], y[both]
    return np.corrcoef(x, y)[0, 1], np.corrcoef(stats.rankdata(x), stats.rankdata(y))[0, 1]
    ### END SOLUTION


# %% test="correlations"
straight, ranked = correlations(np.array([1.0, 2, 3, 4]), np.array([1.0, 10, 100, 1000]))
assert straight < 0.9 and np.isclose(ranked, 1), "A rising curve is perfect only by rank."
lateness, satisfaction = customers[["late_delivery_rate", "satisfaction"]].to_numpy().T
print("Late deliveries and satisfaction:", np.round(correlations(lateness, satisfaction), 3))
same_as_solution(
    correlations(lateness, satisfaction),
    "Use the rows in which both values are known, and give ties their mean rank.",
)

# %% [markdown]
# ## 4. A confidence interval for the mean
#
# The standard deviation *s* says how much *customers* differ. The **standard error**, *s* / √*n*,
# says how much the *mean* would differ from sample to sample. A confidence interval is
#
# mean ± *t* × standard error,
#
# where *t* comes from Student's t distribution with *n* − 1 degrees of freedom. For 95%, it is the
# value with 2.5% above it, `stats.t.ppf(0.975, n - 1)`, which leaves another 2.5% for the other
# side. The 95% describes the *method*: of many intervals made this way, about 95% hold the truth.
#
# Small samples need a larger *t*, because *s* is itself uncertain. The standard error shrinks only
# with the root of *n*:

# %%
for toy_n in (5, 20, 500):
    toy_t, toy_error = stats.t.ppf(0.975, toy_n - 1), 15 / np.sqrt(toy_n)  # if s is €15
    print(f"n = {toy_n:>3}: t = {toy_t:.2f}, so the mean is known to ± €{toy_t * toy_error:.1f}")

# %% [markdown]
# **Your task.** Write `mean_interval(values, confidence)`, which returns `(low, high)` for a
# `confidence` such as 0.95. Here *s* must use `ddof=1`. Nothing is missing.


# %% answer="mean_interval"
def mean_interval(values, confidence):
    """(low, high): the t interval for the mean."""
    ### BEGIN SOLUTION
    n = len(values)
    margin = stats.t.ppf((1 + confidence) / 2, n - 1) * values.std(ddof=1) / np.sqrt(n)
    return values.mean() - margin, values.mean() + margin
    ### END SOLUTION


# %% test="mean_interval"
samples = np.random.default_rng(3).choice(known_baskets, (40, 30))
ends = np.array([mean_interval(sample, 0.95) for sample in samples])
assert ends.shape == (40, 2) and (ends[:, 0] < ends[:, 1]).all(), "Return (low, high)."
missed = (ends[:, 0] > known_baskets.mean()) | (ends[:, 1] < known_baskets.mean())
fig, ax = plt.subplots(figsize=(6, 2.8))
ax.vlines(range(40), *ends.T, colors=np.where(missed, "C3", "silver"), linewidth=2 + missed)
ax.axhline(known_baskets.mean(), color="black", linewidth=1)
ax.set(xlabel="Sample of 30 customers", ylabel="Mean basket (€)")
ax.set_title(f"{missed.sum()} of 40 intervals miss the true mean")
plt.show()
same_as_solution(
    mean_interval(known_baskets[:8], 0.8),
    "For 8 values at 80%, use t with 7 degrees of freedom, 10% in each tail, and `ddof=1`.",
)

# %% [markdown]
# ## 5. The bootstrap
#
# A median has no such handy formula, and nor has an F1 score. The **bootstrap** needs none. It lets
# the sample stand in for the population: draw *n* values from your *n*, **with replacement**,
# compute the statistic, and do that many times. The results show how much the statistic wobbles,
# and their middle 95% is a *percentile interval*.
#
# Here are three resamples of five baskets. Some values come twice and some not at all, so the
# median moves:

# %%
toy_rng = np.random.default_rng(1)
for _ in range(3):
    toy_sample = toy_rng.choice([12, 25, 31, 48, 90], size=5, replace=True)
    print(toy_sample, "has the median", np.median(toy_sample))

# %% [markdown]
# **Your task.** Write `bootstrap_median(values, confidence)`. Take the medians of at least 2,000
# resamples, and return `(low, high)`: the percentiles that enclose the middle `confidence` of them,
# with equal shares left out on each side. Nothing is missing. Use any random generator, with or
# without a seed; the grader allows for chance.


# %% answer="bootstrap_median"
def bootstrap_median(values, confidence):
    """(low, high): the percentile bootstrap interval for the median."""
    ### BEGIN SOLUTION
    resamples = np.random.default_rng(0).choice(values, (2000, len(values)))
    tail = (1 - confidence) / 2
    return tuple(np.quantile(np.median(resamples, axis=1), [tail, 1 - tail]))
    ### END SOLUTION


# %% test="bootstrap_median"
lower, upper = bootstrap_median(known_baskets[:200], 0.95)
assert lower < np.median(known_baskets[:200]) < upper, "The interval surrounds the median."
print(f"From 200 customers, the median basket is between €{lower:.2f} and €{upper:.2f}")
# The medians of resamples of 0, 1, ..., 400 are close to normal, with mean 200 and std 10.
same_as_solution(
    [bootstrap_median(np.arange(401.0), 0.95), bootstrap_median(np.arange(401.0), 0.5)],
    "Each resample is as long as `values`, and drawn with replacement. Leave out half of 1 "
    "− `confidence` on each side.",
    within=0.025,
)

# %% [markdown]
# ## 6. A paired t-test
#
# Twelve customers tried a new app, and we know each one's basket before and after. Customers differ
# from each other far more than the app changes any of them, so comparing the two groups' means
# would bury the effect. Instead, take each customer's **difference**, and ask whether the mean
# difference is far from zero: *t* = mean / standard error, with `ddof=1` and *n* − 1 degrees of
# freedom.
#
# The **p-value** is the chance of a *t* at least this far from zero, in either direction, *if* the
# true mean difference is zero. It is not the chance that the app does nothing. The test needs
# independent pairs, which the folds of a cross-validation are not (see `model_comparison`).
#
# These four customers are far apart, yet each one spends a little more:

# %%
toy_before, toy_after = np.array([20, 45, 70, 95]), np.array([23, 47, 74, 98])
print(f"Customers differ by about {toy_before.std(ddof=1):.1f}")
print(
    "Their changes:",
    toy_after - toy_before,
    f"differ by about {(toy_after - toy_before).std(ddof=1):.1f}",
)

# %% [markdown]
# A gain of 3 is lost in a spread of 32, and plain to see in a spread of 0.8.
#
# **Your task.** Write `paired_test(before, after)`, which returns `(t, p)` for the differences
# **after minus before**, with a two-sided p. Nothing is missing, and the differences vary.


# %% answer="paired_test"
def paired_test(before, after):
    """(t, two-sided p) for after minus before."""
    ### BEGIN SOLUTION
    result = stats.ttest_rel(after, before)
    return result.statistic, result.pvalue
    ### END SOLUTION


# %% test="paired_test"
old_app = np.array([22.0, 61, 35, 48, 19, 83, 40, 29, 55, 37, 70, 26])
new_app = np.array([25.0, 62, 39, 47, 23, 88, 41, 33, 54, 40, 75, 26])
t_value, p_value = paired_test(old_app, new_app)
assert t_value > 0, "Baskets grew, so t is positive."
print(f"Paired: t = {t_value:.2f}, p = {p_value:.4f}")
print(f"Ignoring the pairs: p = {stats.ttest_ind(new_app, old_app).pvalue:.4f}")
same_as_solution(
    [paired_test(old_app[:5], new_app[:5]), paired_test(new_app[:4], old_app[:4])],
    "Test each customer's own difference, after minus before, with `ddof=1` and both tails.",
)

# %% [markdown]
# ## 7. Bayes' theorem
#
# A fraud alarm rings for 90% of fraudulent orders (its *sensitivity*) and for 5% of honest ones
# (its *false alarm rate*). It rings. Is the order 90% likely to be fraud? That depends on the
# *prior*: how common fraud is. If it is 1%, then of 10,000 orders, 100 are fraud and 90 of those
# ring, while 9,900 are honest and 495 of those ring. Only 90 of the 585 alarms are real.
#
# $$P(\text{fraud} \mid \text{alarm}) =
# \frac{P(\text{alarm} \mid \text{fraud})\, P(\text{fraud})}{P(\text{alarm})}$$
#
# The same reasoning works for silence: count the frauds among the orders that do *not* ring.
#
# Here are those 10,000 orders as a table. Each chance that you need is one cell divided by its
# column's total:

# %%
pd.DataFrame({"Rings": [90, 495], "Silent": [10, 9405]}, index=["Fraud", "Honest"])

# %% [markdown]
# **Your task.** Write `posterior(prior, sensitivity, false_alarm_rate)`, which returns
# `(if_alarm, if_silent)`: the chance of **fraud** when the alarm rings, and the chance of **fraud**
# when it does not. All three arguments are strictly between 0 and 1.


# %% answer="posterior"
def posterior(prior, sensitivity, false_alarm_rate):
    """(if_alarm, if_silent): the chance of fraud in each case."""
    ### BEGIN SOLUTION
    alarm = prior * sensitivity + (1 - prior) * false_alarm_rate
    return prior * sensitivity / alarm, prior * (1 - sensitivity) / (1 - alarm)
    ### END SOLUTION


# %% test="posterior"
same_as_solution(posterior(0.01, 0.9, 0.05)[0], "As in the lesson, 90 of the 585 alarms are real.")
for share in (0.001, 0.01, 0.2):
    if_alarm, if_silent = posterior(share, 0.9, 0.05)
    print(f"Prior {share:.1%}: {if_alarm:.1%} after an alarm, {if_silent:.2%} after silence")
same_as_solution(
    posterior(0.3, 0.7, 0.2),
    "Both numbers are chances of fraud: first among the orders that ring, then among those "
    "that do not.",
)

# %% [markdown]
# ### Correct the report
#
# **Question (3 points).** A draft report says the following. Correct each sentence.
#
# 1. "The 95% interval for the mean basket is €38 to €41, so 95% of customers spend €38 to €41."
# 2. "The app trial gave p = 0.004, so there is only a 0.4% chance that the app has no effect."
# 3. "Support tickets correlate with churn, so closing the help desk will keep customers."

# %% [markdown] written="correct_the_report" points=3
# 1. The interval is about the mean, not about individuals, who vary far more. It narrows as the
# sample grows, and the spread of baskets does not.
# 2. If the true mean change were zero, a t this extreme would occur 0.4% of the time. The chance
# of no effect given the data is the reverse condition, and would need a prior, as with the alarm.
# 3. A correlation does not show a cause. Late deliveries could cause both the tickets and the
# leaving, and closing the desk would only hide the sign. A randomised experiment could tell.
#
# Rubric:
#
# - [1] Says that the interval is about the mean, not about individual customers.
# - [1] Says that a p-value assumes no effect, and is not the chance of no effect.
# - [0.5] Says that a correlation does not show a cause.
# - [0.5] Offers a plausible common cause, or an experiment.
