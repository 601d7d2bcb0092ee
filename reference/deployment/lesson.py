# %% [markdown]
# # A model in service
#
# MercaFresh, an online grocer, has a model that predicts which customers will leave (*churn*). From
# Monday, those whom it flags get an offer to stay. In a notebook, a model meets one tidy table. In
# service it meets broken requests, a world that keeps changing, and real people, who may be treated
# unevenly and whose data is not ours to spread around. You will deal with each in turn.
#
# Fill in each cell that says `YOUR CODE HERE` or `YOUR ANSWER HERE`. Your functions are graded on
# **other data**, so compute everything from their arguments, and do not round. Each is graded on
# its own: do not call one from another. A list will do for an array.
#
# ## Reading: the tools of the trade
#
# | Job | Common tools | Worth knowing |
# |---|---|---|
# | Models on tables | scikit-learn | One interface, `fit` and `predict`. Start here |
# | Boosted trees | XGBoost, LightGBM, CatBoost | Quick on large tables, with a like interface |
# | Deep learning | PyTorch, TensorFlow, JAX, Keras | For images, sound and text; they use GPUs |
# | Saving a model | joblib, skops, ONNX | ONNX files run without Python |
# | Serving it | FastAPI, Flask, or a nightly job | A nightly batch is simpler, and often enough |
# | Keeping track | MLflow, DVC | Which code and data made which model |
#
# joblib saves a *pickle*. Loading a pickle can run any code, so load only files that you trust, and
# with the library versions that wrote them. Whatever the format, **save the preparation with the
# model**. Ours is a logistic regression, refitted on all the training customers, and simple enough
# to save as plain numbers. The guide compares the
# [ways to save a model](https://scikit-learn.org/stable/model_persistence.html).

# %%
import hashlib
import hmac

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import ks_2samp
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

customers = pd.read_csv("churn.csv")
X, y = customers.drop(columns="churn").select_dtypes("number"), customers["churn"]
live = pd.read_csv("later_month.csv")  # other customers, months later; no labels yet
offers = pd.read_csv("offers.csv")  # a simulated trial of an earlier model

pipeline = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), LogisticRegression())
imputer, scaler, classifier = pipeline.fit(X, y)
saved = pd.DataFrame(
    {
        "median": imputer.statistics_,
        "mean": scaler.mean_,
        "std": scaler.scale_,
        "weight": classifier.coef_[0],
    },
    index=X.columns,
)
intercept = classifier.intercept_[0]
saved.round(2)

# %% [markdown]
# ## 1. Check the request
#
# A model never complains. Give it a satisfaction of 85 on a scale of 1 to 10, and it answers with
# great confidence. So check each request at the door, and report **all** its faults at once. Tell a
# *gap*, which the model was trained to handle, from a field that is not there at all, which
# suggests that the sender has changed.
#
# Python makes these cases easy to confuse:

# %%
toy_record = {"age": None, "height": float("nan"), "rooms": "3"}
print(
    "get() cannot tell a gap from an absent field:", toy_record.get("age"), toy_record.get("pets")
)
print("`in` can:", "age" in toy_record, "pets" in toy_record)
print(
    "NaN is neither inside a range nor outside:",
    0 <= toy_record["height"] <= 3,
    toy_record["height"] > 3,
)
print("Text is not a number:", isinstance(toy_record["rooms"], (int, float)))

# %% [markdown]
# **Your task.** Write `faulty_fields(record, limits)`. `record` is a dict from field names to plain
# Python values, and `limits` is a dict from each required field to its `(lowest, highest)`. Return
# the names of the required fields that are at fault, as a list or a set, in any order:
#
# - a field that is absent is at fault, but one whose value is `None` or NaN is a gap, and is fine;
# - an `int` or `float` is fine if it is within its limits, both included;
# - anything else is at fault, even text such as `"7"`. You will not be sent `True` or `False`.
#
# Ignore fields that are not in `limits`.


# %% answer="faulty_fields"
def faulty_fields(record, limits):
    """The required fields that are absent, not numbers, or out of range."""
    ### BEGIN SOLUTION
    faulty = []
    for name, (lowest, highest) in limits.items():
        value = record.get(name, "absent")
        if value is None:
            continue
        # Every comparison with NaN is false, so a NaN gets through.
        if not isinstance(value, int | float) or value < lowest or value > highest:
            faulty.append(name)
    return faulty
    ### END SOLUTION


# %% test="faulty_fields"
limits = {"satisfaction": (1, 10), "support_tickets": (0, 50), "discount_share": (0, 1)}
sound = {"satisfaction": None, "support_tickets": 2, "discount_share": 0.3, "plan": "plus"}
assert len(faulty_fields(sound, limits)) == 0, "A gap and an extra field are both fine."
assert set(faulty_fields({"satisfaction": 85, "support_tickets": "2"}, limits)) == set(limits), (
    "Name all three faults: a value out of range, text, and an absent field."
)
assert set(faulty_fields({**sound, "satisfaction": 0}, limits)) == {"satisfaction"}, (
    "Zero is a number and not a gap, so compare it with its limits."
)
ranges = dict.fromkeys(["low", "high", "nan", "under", "over", "text", "empty", "absent"], (0, 10))
request = {
    "low": 0,
    "high": 10.0,
    "nan": float("nan"),
    "under": -0.5,
    "over": 10.5,
    "text": "3",
    "empty": "",
}
same_as_solution(
    sorted(faulty_fields(request, ranges)),
    "Both limits are allowed, and so is NaN. Text and absent fields are at fault.",
)

# %% [markdown]
# ## 2. The same answer, alone or in a crowd
#
# The website asks about one customer, and the nightly job about all of them. **A customer's answer
# must not depend on who else is in the batch.** It will if you fill gaps or scale with the batch's
# own statistics. Any such difference between training and service is called *training-serving
# skew*, and it raises no error.
#
# Here the same €60 basket is standardised in two batches, each by its own mean and spread:

# %%
for toy_batch in (np.array([60, 20, 25]), np.array([60, 90, 120])):
    print(f"In {toy_batch}, it becomes {(toy_batch[0] - toy_batch.mean()) / toy_batch.std():+.2f}")

# %% [markdown]
# It is large in one and small in the other. The guide calls this [inconsistent
# preprocessing](https://scikit-learn.org/stable/common_pitfalls.html).
#
# **Your task.** Write `predict_churn(saved, intercept, table)`. `saved` is like the DataFrame
# above, with a row for each feature. `table` is a DataFrame of one or more customers. Its columns
# come in any order, and may include others, which you ignore.
#
# 1. Raise `ValueError` if a feature's column is absent, or holds a negative or infinite value.
# 2. Fill each feature's gaps (NaN) with its saved `median`, subtract its `mean`, and divide by its
#    `std`.
# 3. Multiply by the `weight`s, add up, and add the `intercept`, to get a score $z$ for each row.
# 4. Return the probabilities $1 / (1 + e^{-z})$, as an array in the order of the rows.


# %% answer="predict_churn"
def predict_churn(saved, intercept, table):
    """Each customer's probability of churn, from the saved numbers alone."""
    ### BEGIN SOLUTION
    if absent := [name for name in saved.index if name not in table]:
        raise ValueError(f"These columns are absent: {absent}")
    features = table[saved.index]
    if ((features < 0) | np.isinf(features)).any(axis=None):
        raise ValueError("A value is negative or infinite.")
    filled = features.fillna(saved["median"])
    scaled = (filled - saved["mean"]) / saved["std"]
    return 1 / (1 + np.exp(-(scaled.to_numpy() @ saved["weight"].to_numpy() + intercept)))
    ### END SOLUTION


# %% test="predict_churn"
served = np.asarray(predict_churn(saved, intercept, live.copy()))
assert np.allclose(served, pipeline.predict_proba(live)[:, 1]), "It should match the pipeline."
assert np.allclose(predict_churn(saved, intercept, live[:1].copy()), served[0]), "Alone, too."
print(f"Mean probability of churn in the later month: {served.mean():.3f}")
backwards = live[:5].iloc[:, ::-1].assign(balance=-1.0)
assert np.allclose(predict_churn(saved, intercept, backwards), served[:5]), (
    "Pick the columns by name, and ignore the others."
)
for fault, bad in {
    "an absent column": live[:5].drop(columns="satisfaction"),
    "a negative value": live[:5].assign(satisfaction=-1.0),
    "an infinite value": live[:5].assign(satisfaction=np.inf),
}.items():
    try:
        predict_churn(saved, intercept, bad)
    except ValueError:
        continue
    raise AssertionError(f"Raise `ValueError` for {fault}.")

# %% [markdown]
# ## 3. Has the world moved?
#
# Whether a customer has left is known only months later, so a failing model can go unnoticed for a
# long time. What you can watch at once is its input. **Data drift** is a change in the features.
# **Concept drift** is a change in what they mean for the outcome, as when a rival opens; only fresh
# labels can show that.

# %% picture=true
fig, axes = plt.subplots(1, 2, figsize=(8, 2.5))
for ax, name in zip(axes, ["avg_basket_eur", "tenure_months"], strict=True):
    for label, table in {"Training": X, "Later month": live}.items():
        ax.hist(table[name].dropna(), range(0, 131, 6), density=True, histtype="step", label=label)
    ax.set(xlabel=name, yticks=[])
axes[0].set(ylabel="Share of customers")
axes[1].legend()
plt.show()

# %% [markdown]
# The **population stability index** (PSI) puts a number on such a shift. Cut the *training* values
# into bins that hold equal shares. With $t_i$ and $l_i$ the shares of the training and live values
# in bin $i$,
#
# $$\text{PSI} = \sum_i (l_i - t_i) \ln \frac{l_i}{t_i}$$
#
# By a common rule of thumb, below 0.1 is stable, and above 0.25 is a large shift.
#
# With four bins, each holds a quarter of the training values. If the live values have moved
# upwards, the outer bins add the most:

# %%
toy_before, toy_after = np.full(4, 0.25), np.array([0.1, 0.2, 0.3, 0.4])
toy_terms = (toy_after - toy_before) * np.log(toy_after / toy_before)
print("By bin:", toy_terms.round(3), " PSI:", toy_terms.sum().round(3))

# %% [markdown]
# **Your task.** Write `stability_index(training, live, bins)`, for two arrays with no gaps. The
# inner edges are `np.quantile(training, q)` for q = 1/`bins`, 2/`bins`, ..., (`bins` − 1)/`bins`.
# The first and last bins are open-ended, so that every value is in a bin, and no value lies on an
# edge. Count both sets of shares from the data. Replace a share of zero by 0.0001, and leave the
# others as they are. Return the PSI, using the natural logarithm.


# %% answer="stability_index"
def stability_index(training, live, bins):
    """The PSI of `live` against `training`."""
    ### BEGIN SOLUTION
    edges = np.quantile(training, np.linspace(0, 1, bins + 1))
    edges[[0, -1]] = -np.inf, np.inf
    before = np.histogram(training, edges)[0] / len(training)
    after = np.histogram(live, edges)[0] / len(live)
    before, after = (np.where(shares == 0, 0.0001, shares) for shares in (before, after))
    return ((after - before) * np.log(after / before)).sum()
    ### END SOLUTION


# %% test="stability_index"
halves = stability_index(np.array([1.0, 2, 3, 4]), np.array([0.0, 3, 4, 9]), 2)
assert np.isclose(halves, 0.2747, atol=1e-4), "The shares go from (1/2, 1/2) to (1/4, 3/4)."
for name in ["avg_basket_eur", "tenure_months"]:
    index = stability_index(X[name].dropna().to_numpy(), live[name].dropna().to_numpy(), 10)
    print(f"{name}: PSI {index:.3f}")
same_as_solution(
    stability_index(np.arange(12.0) ** 2, np.array([10.0, 20, 40, 50, 100, 300, 500]), 4),
    "Take the edges from the training quantiles, leave the outer bins open, and count an "
    "empty bin as 0.0001.",
)

# %% [markdown]
# ## 4. An alarm that seldom cries wolf
#
# Two samples always differ a little. The **Kolmogorov-Smirnov test** asks whether they differ by
# more than chance, in centre, spread or shape. But test eight columns at the 5% level, and about
# one quiet month in three raises an alarm. **Bonferroni's correction** divides the level by the
# number of tests, which keeps the chance of any false alarm at 5% or less.
#
# With enough rows, even a harmless shift is significant. Let the test say *whether* a column moved,
# and the PSI *how far*.
#
# Here is one sample against another of its kind, and against one with the same centre and a wider
# spread:

# %%
toy_old, toy_new = np.random.default_rng(0).normal(size=(2, 100))
print(f"The same kind: p = {ks_2samp(toy_old, toy_new).pvalue:.4f}")
print(f"Wider:         p = {ks_2samp(toy_old, 3 * toy_new).pvalue:.4f}")

# %% [markdown]
# **Your task.** Write `drifted_columns(training, live, alpha)`, for two numeric DataFrames with the
# same columns. Drop each column's own gaps, and compare its two samples with `ks_2samp` (two-sided,
# its default). Return the names whose p-value is below `alpha` divided by the number of columns, as
# a list or a set, in any order.


# %% answer="drifted_columns"
def drifted_columns(training, live, alpha):
    """The columns that have moved by more than chance, after Bonferroni's correction."""
    ### BEGIN SOLUTION
    level = alpha / training.shape[1]
    tests = {name: ks_2samp(training[name].dropna(), live[name].dropna()) for name in training}
    return [name for name, test in tests.items() if test.pvalue < level]
    ### END SOLUTION


# %% test="drifted_columns"
moved = drifted_columns(X, live, 0.05)
assert "avg_basket_eur" in moved and "tenure_months" not in moved, "Compare with the figure."
print("Drifted:", sorted(moved))
even = np.linspace(0, 1, 100)
then = pd.DataFrame(dict.fromkeys(["same", "a little", "moved", "wider", "gappy"], even))
now = then.assign(**{"a little": even + 0.205, "moved": even + 0.5, "wider": 4 * even - 1.5})
now["gappy"] = (now["gappy"] + 2).where(now.index % 20 == 0)
same_as_solution(
    sorted(drifted_columns(then, now, 0.05)),
    "Drop each column's own gaps, use the KS test, and divide `alpha` by the number of columns.",
)

# %% [markdown]
# An alarm is a reason to look, not yet to retrain: the cause may be a broken data feed. If you do
# retrain, test the new model on customers **later** than those it learned from. Shuffled folds
# would mix the months, and hide the very drift that you are worried about.
#
# ## 5. Does it work for everyone?
#
# A good overall score can hide a group that the model fails. Leaving age out of the features is no
# cure, as other columns can stand in for it. You have to measure, group by group:
#
# | Column | Is the share flagged among | If it is equal across groups |
# |---|---|---|
# | `flagged` | all the group's customers | *demographic parity* |
# | `recall` | those who left | *equal opportunity* |
# | `false_alarms` | those who stayed | with equal recall, *equalised odds* |
#
# When groups leave at different rates, no useful model can make all three equal. Which one matters
# is a judgement about who is harmed. Keep the counts in view, too: a recall from ten leavers is
# mostly noise.
#
# The mean of 0s and 1s is a share, and `groupby` takes it for each group. Here it is the share of
# parcels that were late:

# %%
toy_late = pd.Series([1, 0, 0, 1, 1, 0])
toy_late.groupby(pd.Series(["north", "north", "north", "south", "south", "west"])).mean()

# %% [markdown]
# The guide defines [recall and its
# relatives](https://scikit-learn.org/stable/modules/model_evaluation.html).
#
# **Your task.** Write `group_report(left, flagged, groups)`, for three Series with the same index.
# The first two hold 0 and 1, and the third holds text. Return a DataFrame indexed by group, in any
# order, with the three columns above and `leavers`, the number who left. A share of nobody is
# unknown: make it NaN, not 0.


# %% answer="group_report"
def group_report(left, flagged, groups):
    """Each group's share flagged, recall, false alarm rate and number of leavers."""
    ### BEGIN SOLUTION
    report = {
        "flagged": flagged.groupby(groups).mean(),
        "recall": flagged.where(left == 1).groupby(groups).mean(),
        "false_alarms": flagged.where(left == 0).groupby(groups).mean(),
        "leavers": left.groupby(groups).sum(),
    }
    return pd.DataFrame(report)
    ### END SOLUTION


# %% test="group_report"
by_age = group_report(offers["churn"], offers["flagged"], offers["age_group"])
assert set(by_age.columns) == {"flagged", "recall", "false_alarms", "leavers"}, (
    "Use exactly the four column names in the task."
)
assert set(by_age.index) == set(offers["age_group"]), "Index the table by group."
went, marked = pd.Series([1, 1, 1, 0, 0, 0, 0, 1]), pd.Series([1, 0, 0, 1, 0, 1, 0, 1])
same_as_solution(
    group_report(went, marked, pd.Series(list("aaaaabbc"))),
    "Each rate has its own denominator within the group. A share of nobody is NaN.",
)
by_age.round(2)

# %% [markdown]
# ## 6. Pseudonyms
#
# An outside analyst is to study the trial. Laws such as the EU's GDPR ask you to use personal data
# for a stated purpose, to share no more than it needs, and to delete it afterwards. The analyst
# needs to tell customers apart, but not to know who they are.
#
# A plain hash of an email address hides little: anyone can hash a list of addresses and look for
# matches. A **keyed** hash (HMAC) cannot be recomputed without a secret key, which you keep away
# from the data. For bytes `key` and `message`, it is
# `hmac.new(key, message, hashlib.sha256).hexdigest()`.
#
# Change the key, or one letter of the address, and the hash has nothing in common with the first:

# %%
for toy_key, toy_text in [
    (b"one", "ana@example.org"),
    (b"two", "ana@example.org"),
    (b"one", "Ana@example.org"),
]:
    print(toy_key, toy_text, hmac.new(toy_key, toy_text.encode(), hashlib.sha256).hexdigest()[:16])

# %% [markdown]
# **Your task.** Write `pseudonymise(table, key, keep)`. The DataFrame `table` has a column `email`,
# with no gaps; `key` is bytes; and `keep` is a list of other columns. Return a new DataFrame with
# the same rows in the same order, and only the columns in `keep` and a new one, `customer`. That is
# the keyed hash of the address, stripped of outer spaces, in lower case and encoded as UTF-8, so
# that one person always gets one pseudonym.


# %% answer="pseudonymise"
def pseudonymise(table, key, keep):
    """Only the columns in `keep`, and a keyed pseudonym in place of the email address."""
    ### BEGIN SOLUTION
    addresses = table["email"].str.strip().str.lower()
    hashes = [hmac.new(key, each.encode(), hashlib.sha256).hexdigest() for each in addresses]
    return table[keep].assign(customer=hashes)
    ### END SOLUTION


# %% test="pseudonymise"
shared = pseudonymise(offers.copy(), b"for this lab only", ["age", "postcode", "churn"])
assert set(shared.columns) == {"customer", "age", "postcode", "churn"}, (
    "Keep only the columns in `keep`, and add `customer`."
)
assert shared["customer"].nunique() == len(offers), "Each address gets its own pseudonym."
twice = pd.DataFrame(
    {"email": [" Ana@Example.org ", "ana@example.org"], "age": [31, 31], "plan": "plus"}
)
hidden = pseudonymise(twice, b"a key", ["age"])
assert not any("@" in str(label) for label in hidden.index), "Keep addresses out of the index too."
same_as_solution(
    hidden, "Strip the address and put it in lower case before you hash it with the key."
)
shared.head(3)

# %% [markdown]
# ## 7. Hidden in a crowd?
#
# Pseudonymous is not anonymous. A neighbour knows your age and postcode, and if only one row has
# both, they have found you. Such columns are *quasi-identifiers*. A table is **k-anonymous** if
# every row shares its combination of them with at least $k - 1$ others. Coarser values, such as age
# groups, make bigger crowds. Even that is no guarantee: if everyone in your crowd left, then so did
# you.
#
# These five people form three crowds. With *k* = 2, two of the five rows are exposed:

# %%
toy = pd.DataFrame({"age": [30, 30, 30, 30, 70], "town": ["Vigo", "Vigo", "Vigo", "Lugo", "Vigo"]})
toy.value_counts()

# %% [markdown]
# **Your task.** Write `exposed_share(table, columns, k)`. Return the share of the **rows**, from 0
# to 1, whose combination of values in the list `columns` occurs fewer than `k` times in the table.
# A gap (NaN) is a value like any other: read about `dropna` in `groupby`.


# %% answer="exposed_share"
def exposed_share(table, columns, k):
    """The share of rows that are in a crowd of fewer than `k`."""
    ### BEGIN SOLUTION
    crowds = table.groupby(columns, dropna=False).size()
    return crowds[crowds < k].sum() / len(table)
    ### END SOLUTION


# %% test="exposed_share"
same_as_solution(
    exposed_share(pd.DataFrame({"age": [30, 30, 30, 41]}), ["age"], 2),
    "One row of these four is in a crowd of fewer than two.",
)
for known in (["age", "postcode"], ["age_group", "postcode"], ["age_group", "plan"]):
    print(f"{known}: {exposed_share(offers, known, 5):.0%} are in a crowd of fewer than five")
people = pd.DataFrame({"age": [30, 30, 30, 41, 41, np.nan, np.nan, 30], "plan": list("aaaaaaab")})
same_as_solution(
    [exposed_share(people, ["age", "plan"], k) for k in (2, 3)],
    "Count the rows whose combination occurs fewer than `k` times. Rows with a gap form "
    "crowds too.",
)

# %% [markdown]
# ### A note to the manager
#
# **Question (3 points).** Write a short note to the manager, with a point on each of these. Use
# your results.
#
# 1. What has drifted, and what should be done about it?
# 2. Whom did the trial serve worst, by which measure, and why is that the measure that matters?
# 3. Is the table from section 6 safe to publish, now that the addresses are gone?

# %% [markdown] written="note_to_manager" points=3
# 1. Baskets are larger and deliveries are late more often than in training. We should first rule
#    out a fault in the data, then score the model on recent labels as they arrive, and retrain if
#    it has slipped, testing on later customers.
# 2. Leavers aged 60 and over were flagged far less often than younger ones. Being flagged brings an
#    offer, so the harm is in being missed, and recall measures that. The group has few leavers, so
#    the size of the gap is uncertain.
# 3. No. Age and postcode together single out nearly everyone, so it is still personal data. We
#    should drop the postcode, group the ages, and share it only with those who need it.
#
# Rubric:
#
# - [1] Names the two drifted columns, and checks the cause or fresh labels before or as well as
#   retraining.
# - [1] Finds the low recall of the oldest group, and ties that measure to a harm.
# - [1] Says that quasi-identifiers still expose people, and gives a remedy.
