# %% [markdown]
# # Capstone: catching fraud
#
# About one order in thirty at MercaFresh, an online grocer, is paid for with a stolen card or from
# a stolen account. A small team can check a few orders a day before they are packed. They need a
# model that puts the likeliest fraud at the top of their queue, and **an honest estimate** of how
# well it will do in the months to come.
#
# This time the method is yours. There are four parts: a measure that the team understands, a study,
# the model, and a report. Fill in each cell that says `YOUR CODE HERE` or `YOUR ANSWER HERE`, and
# add cells of your own if you like.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

orders = pd.read_csv("orders.csv", parse_dates=["time"])  # simulated; oldest first
X, y = orders.drop(columns="fraud"), orders["fraud"]
print(f"{len(y)} orders, of which {y.sum()} were fraud")
orders.head()

# %% [markdown]
# ## The data
#
# | Column | Meaning |
# |---|---|
# | `time` | when the order was placed |
# | `amount_eur` | its value |
# | `gift_cards` | how many gift cards are in it |
# | `orders_last_hour` | earlier orders from the same account in the past hour |
# | `account_age_days` | how long the account has existed |
# | `new_device` | 1 if the account has not used this device before today |
# | `km_from_billing` | from the billing address to the delivery address; sometimes unknown |
# | `failed_payments` | payments that were declined just before the order |
# | `payment_method` | `card`, `paypal` or `transfer` |
# | `chargeback` | 1 if the bank has since taken the money back |
# | `fraud` | the target: 1 if an inquiry found that the order was fraud |
#
# The table was exported long after the last order. Your model has to decide **at the checkout**.
# Ask of every column whether it is known by then.

# %% picture=true
fig, ax = plt.subplots(figsize=(9, 2.8))
days = (X["time"] - X["time"].min()) / pd.Timedelta(days=1)
ax.plot(days[y == 0], X["amount_eur"][y == 0], ".", color="silver", markersize=3, label="Honest")
ax.plot(days[y == 1], X["amount_eur"][y == 1], "x", color="crimson", label="Fraud")
ax.set(xlabel="Day", ylabel="Amount (euros)", ylim=(0, None))
ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
plt.show()

# %% [markdown]
# Three things make this harder than predicting churn.
#
# - **Fraud is rare.** "Never fraud" is 97% accurate. We judge the *ranking* instead, by **average
#   precision**: walk down the queue, note the precision so far at each fraud, and take the mean.
#   Guessing scores about the share of fraud, 0.03, and a perfect queue scores 1. With so few cases,
#   every estimate is noisy.
# - **It comes in bursts.** A thief often orders several times within an hour. Shuffle the rows, and
#   a model is tested on near copies of its training rows.
# - **It changes.** Thieves change their methods, and the model will only ever meet orders that are
#   later than those it learned from. Your evaluation must do the same.
#
# Here is a queue of five orders, with fraud in first and fourth place. The precision is 1/1 at the
# first fraud and 2/4 at the second:

# %%
average_precision_score([1, 0, 0, 1, 0], [0.9, 0.7, 0.6, 0.4, 0.1])

# %% [markdown]
# The guide has more on [this
# metric](https://scikit-learn.org/stable/modules/model_evaluation.html), on [splitting by
# time](https://scikit-learn.org/stable/modules/cross_validation.html), and on
# [leaks](https://scikit-learn.org/stable/common_pitfalls.html).
#
# ## 1. What the team gets
#
# The team works down the queue until its time runs out. It wants to know how many of its checks
# find something, and how much fraud is stopped.
#
# **Your task.** Write `queue_report(fraud, scores, amounts, capacity)`. The first three are NumPy
# arrays with an entry for each order: 0 or 1, a score (higher is more suspect, and none are equal),
# and euros. There is at least one fraud. The team checks the `capacity` orders with the highest
# scores, where `capacity` is from 1 to the number of orders. Return a dict of three shares from 0
# to 1, not rounded:
#
# - `"precision"`: of the checked orders, the share that are fraud;
# - `"recall"`: of the fraudulent orders, the share that are checked;
# - `"money"`: of the euros in fraudulent orders, the share that is in checked ones.


# %% answer="queue_report"
def queue_report(fraud, scores, amounts, capacity):
    """The precision, recall and share of stolen money among the most suspect orders."""
    ### BEGIN SOLUTION
    checked = np.argsort(-scores)[:capacity]
    at_risk = fraud * amounts
    return {
        "precision": fraud[checked].mean(),
        "recall": fraud[checked].sum() / fraud.sum(),
        "money": at_risk[checked].sum() / at_risk.sum(),
    }
    ### END SOLUTION


# %% test="queue_report"
few = queue_report(
    np.array([1, 0, 1, 1]), np.array([0.9, 0.8, 0.1, 0.2]), np.array([80.0, 50, 10, 10]), 2
)
same_as_solution(
    [few["precision"], few["recall"], few["money"]],
    "These are precision, recall and money. The two highest scores hold one of three "
    "frauds, and 80 of 100 stolen euros.",
)
same_as_solution(
    queue_report(
        np.array([0, 1, 1, 0, 1]), np.array([5.0, -1, 3, 0, 9]), np.array([70.0, 40, 25, 10, 35]), 4
    ),
    "Check the orders with the highest scores. Recall and money count only the fraudulent orders.",
)

# %% [markdown]
# ## 2. The study
#
# Time decides every split. The folds move forwards through the earlier orders, and the latest
# orders wait until you have chosen:

# %% picture=true
plan = np.tri(4, 5, 1) + np.eye(4, 5, 1) - 1
plt.figure(figsize=(7, 1.9))
plt.pcolormesh(np.where(plan < 0, np.nan, plan), cmap="Blues", vmin=-0.3, edgecolors="white")
plt.xticks([2, 4.5], ["Earlier orders, oldest first", "Test set"])
plt.yticks(np.arange(4) + 0.5, ["Fold 1", "Fold 2", "Fold 3", "Refit"])
plt.gca().set(title="Light: learned from. Dark: scored on.", ylim=(4, 0))
plt.show()

# %% [markdown]
# **Your task.** Find a good model, and estimate how well it will do on later orders. Write ordinary
# notebook code that runs from top to bottom. A sound plan is:
#
# 1. Set the latest orders aside as a test set. Fix your folds, metric and seed.
# 2. Compare at least two candidates on the same folds of the rest, each fold later than its
#    training rows. `scoring="average_precision"` is the metric. Think about features: skewed
#    columns, the hour of the day, the gaps.
# 3. Choose one by those folds, refit it, and score it on the test set, once.
#
# Leave the fold scores in a dict called `study`, from each candidate's name to its scores.
#
# **How it is graded.** We run your **whole notebook**, your own cells included, and audit every
# evaluation in it. Score **with a scikit-learn metric or scorer**, as `queue_report` alone does not
# count, and let your code fill `study`: do not type scores in.
#
# - 4 points: a model clearly beats guessing, and no evaluation leaks. Nothing is learned from
#   held-out or later rows, and the rows that choose the winner do not give its final score.
# - 2 more: `study` holds the average precision of two or more candidates on the same folds, of
#   which there are at least two.
#
# Delete experiments that you know to be leaky, and keep the notebook under ten seconds or so, as we
# run it many times. Your use of the test set is marked with your report.

# %% answer="study"
### BEGIN SOLUTION
cut = int(0.75 * len(X))
X_past, y_past, X_test, y_test = X[:cut], y[:cut], X[cut:], y[cut:]
folds = TimeSeriesSplit(3)

signs = ["gift_cards", "new_device", "failed_payments"]
sizes = ["amount_eur", "account_age_days", "km_from_billing"]
candidates = {
    name: make_pipeline(
        make_column_transformer((FunctionTransformer(np.log1p), columns)),
        SimpleImputer(strategy="median"),
        StandardScaler(),
        LogisticRegression(),
    )
    for name, columns in {"signs": signs, "signs and sizes": signs + sizes}.items()
}
study = {
    name: cross_val_score(model, X_past, y_past, cv=folds, scoring="average_precision")
    for name, model in candidates.items()
}

chosen = max(study, key=lambda name: study[name].mean())
chances = candidates[chosen].fit(X_past, y_past).predict_proba(X_test)[:, 1]
print(f"Test average precision of {chosen}: {average_precision_score(y_test, chances):.3f}")
### END SOLUTION

# %% test="study"
assert len(dict(study)) >= 2, "Put the fold scores of two or more candidates in `study`."
for name, fold_scores in study.items():
    print(f"{name}: {np.mean(fold_scores):.3f} ± {np.std(fold_scores):.3f}")
assert max(np.nanmean(s) for _, s in study.items()) > 0.08, (
    "No candidate does better than guessing."
)

# %% [markdown]
# ## 3. The model
#
# **Your task.** Write `fraud_model(X, y)`, which fits your chosen recipe on **all** the rows that
# it is given, and returns the fitted model. `X` has the same columns as above, oldest order first,
# with `time` as dates. The model's `predict_proba` must take such raw rows, and give the chance of
# fraud in column 1. Keep fitting and predicting under ten seconds or so. Do not rely on variables
# from your study: copy what you need into this cell, so that it works alone.
#
# We fit it on another 90 days of orders, and score it by average precision on the 300 days that
# follow. The 8 points slide from nothing at the baseline, which ranks orders by their amount (about
# 0.1), to all 8 at about 0.57, three quarters of the way to our reference model. These figures
# move with the hidden orders, so your report gives the ones that applied to you. The model earns
# nothing if an order's chance depends on anything that is unknown at its checkout, **later orders
# in the same table included**.


# %% answer="fraud_model"
def fraud_model(X, y):
    """A fitted model whose `predict_proba` gives each order's chance of fraud."""

    ### BEGIN SOLUTION
    def at_checkout(table):
        numbers = np.log1p(table.drop(columns=["time", "payment_method", "chargeback"]))
        night = table["time"].dt.hour < 6
        return numbers.assign(night=night, card=table["payment_method"] == "card").astype(float)

    fill = SimpleImputer(strategy="median", add_indicator=True)
    steps = FunctionTransformer(at_checkout), fill, StandardScaler(), LogisticRegression()
    return make_pipeline(*steps).fit(X, y)
    ### END SOLUTION


# %% test="fraud_model"
# Only a check of the form: these are training rows, so a score would mean nothing.
raw = pd.read_csv("orders.csv", parse_dates=["time"])
answer = fraud_model(raw.drop(columns="fraud"), raw["fraud"])
both = np.asarray(answer.predict_proba(raw.drop(columns="fraud")[-50:]))
assert both.shape == (50, 2), "Give two columns: the chance of honesty, then that of fraud."
charged, open_case = (
    np.asarray(answer.predict_proba(raw.drop(columns="fraud")[-50:].assign(chargeback=n)))
    for n in (1, 0)
)
assert np.allclose(charged, open_case), "The model uses a column that is not known at the checkout."

# %% [markdown]
# ## 4. The report
#
# **Question (6 points).** Write about 250 words for the head of the fraud team, who knows the
# business but not machine learning. Cover:
#
# - which columns you used, and any that you left out, and why;
# - how you tested, and why that resembles real use;
# - the candidates' scores with their spread, and your choice;
# - what the team can expect if it checks two orders a day, and how sure you are;
# - what could go wrong in service, for the shop or for honest customers, and how you would notice.

# %% [markdown] written="final_report" points=6
# I used only what is known at the checkout. `chargeback` nearly gives the answer away, but arrives
# weeks later, so I left it out.
#
# I set the latest quarter of the orders aside. On the rest, I trained on the past and tested on
# what came next, three times, as the model will be used. Shuffling would have put one thief's
# orders on both sides. On those same folds, a model with amount, account age and distance as well
# as the warning signs ranked orders better than one with the signs alone, though both varied a good
# deal from fold to fold. I chose it, tested it once on the latest orders, and refitted on
# everything.
#
# At two checks a day, expect about half of them to find fraud, and about three frauds in four to be
# caught. The test period held only some thirty frauds from fewer thieves, so these figures could
# easily be off by ten points or more.
#
# Thieves adapt, so we should track the hit rate each week and retrain on recent orders. We should
# also check a few orders at random, or we will never learn what the model misses. New customers and
# those who send gifts look suspect, so a flag should lead to a check, never straight to a refusal.
#
# Rubric:
#
# - [1] Leaves out `chargeback`, because of when it is known.
# - [1] Splits by time, and says why.
# - [1] Compares two or more candidates on the same folds, with their spread.
# - [1] Uses the test set once, and refits the model.
# - [1] Puts the result in the team's terms, with its uncertainty.
# - [1] Names a real risk, with a way to watch for it.
