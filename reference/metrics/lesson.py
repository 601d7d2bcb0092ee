# %% [markdown]
# # Metrics
#
# One MercaFresh customer in five leaves. A "model" that says *everyone stays* is therefore 80%
# accurate, and saves nobody. A metric is a statement about which mistakes matter, so choosing one
# is part of the problem, and you should do it before you see any results.
#
# In this lab you build the common metrics from counts and sums, then use them to make a decision
# in euros. scikit-learn has most of them ready-made. Using it costs no marks, but you will learn
# more by writing them in NumPy first and comparing afterwards.
#
# Your functions are graded on **other data**, so compute everything from their arguments, and do
# not round. Until the last exercise, labels, predictions and scores arrive as NumPy arrays. The
# *positive* class is 1, a customer who leaves.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

customers = pd.read_csv("churn_complete.csv")
training, testing = customers[:700], customers[700:].reset_index(drop=True)
X_train, y_train = training.drop(columns="churn"), training["churn"]
X_test, y_test = testing.drop(columns="churn"), testing["churn"]

# The test set stays shut until the end. To explore, we use out-of-fold probabilities: each
# training customer's comes from a model that did not learn from that customer.
churn_model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
cv = StratifiedKFold(5, shuffle=True, random_state=42)
risk = cross_val_predict(churn_model, X_train, y_train, cv=cv, method="predict_proba")[:, 1]
left, flagged = y_train.to_numpy(), (risk >= 0.5).astype(int)
print(f"Accuracy: the model {np.mean(flagged == left):.1%}, 'all stay' {np.mean(left == 0):.1%}")

# %% [markdown]
# ## 1. The confusion matrix
#
# Accuracy lumps two different mistakes together. The confusion matrix keeps them apart:
#
# | | predicted 0 | predicted 1 |
# |---|---|---|
# | **truly 0** | true negatives (TN) | false positives (FP): false alarms |
# | **truly 1** | false negatives (FN): misses | true positives (TP) |
#
# To count one of the four, combine two comparisons with `&` and add up:

# %%
toy_true, toy_pred = np.array([1, 1, 1, 0, 0, 0, 0, 0]), np.array([1, 0, 0, 1, 0, 0, 0, 0])
toy_missed = (toy_true == 1) & (toy_pred == 0)
print(toy_missed, "makes", toy_missed.sum(), "misses")

# %% [markdown]
# The guide describes [every metric in this
# lab](https://scikit-learn.org/stable/modules/model_evaluation.html), and many more.
#
# **Your task.** Write `confusion_counts(y_true, y_pred)` for two arrays of 0 and 1. Return the
# counts as `[[TN, FP], [FN, TP]]`, an array or nested lists. The result is always 2 × 2, even if
# only one class occurs.


# %% answer="confusion_counts"
def confusion_counts(y_true, y_pred):
    """[[TN, FP], [FN, TP]]"""
    ### BEGIN SOLUTION
    return np.bincount(2 * y_true + y_pred, minlength=4).reshape(2, 2)
    ### END SOLUTION


# %% test="confusion_counts"
tiny = confusion_counts(np.array([0, 0, 0, 0, 0, 1]), np.array([0, 0, 0, 1, 1, 1]))
same_as_solution(tiny, "There are three true negatives, two false alarms, no miss and one hit.")
print(np.asarray(confusion_counts(left, flagged)))
same_as_solution(
    [
        confusion_counts(np.zeros(3, int), np.zeros(3, int)),
        confusion_counts(np.array([1, 1, 1, 0]), np.array([0, 0, 1, 0])),
    ],
    "Rows are the truth and columns the prediction. The matrix is 2 × 2 even if a class is absent.",
)

# %% [markdown]
# ## 2. Precision, recall and F1
#
# - **Precision** = TP / (TP + FP). Of the customers that we flagged, how many really leave?
# - **Recall** = TP / (TP + FN). Of the customers who leave, how many did we flag?
#
# Either is easy to get alone: flag everyone and recall is 1. **F1** = 2PR / (P + R), their
# *harmonic* mean, stays near the smaller of the two, so it is high only when both are. None of the
# three counts true negatives, which is why a crowd of easy, loyal customers cannot lift them.
#
# In the toy example, one of two alarms is right and one of three leavers is found. Compare F1 with
# a plain mean, there and for a model that flags everyone:

# %%
for toy_name, toy_p, toy_r in [("The toy model", 1 / 2, 1 / 3), ("Flag everyone", 0.2, 1.0)]:
    print(
        f"{toy_name}: mean {(toy_p + toy_r) / 2:.2f}, F1 {2 * toy_p * toy_r / (toy_p + toy_r):.2f}"
    )

# %% [markdown]
# **Your task.** Write `precision_recall_f1(y_true, y_pred)`, which returns
# `(precision, recall, f1)`. Wherever a formula would divide by zero, as when nobody is flagged,
# that value is 0.


# %% answer="precision_recall_f1"
def precision_recall_f1(y_true, y_pred):
    """(precision, recall, f1) of the class 1."""
    ### BEGIN SOLUTION
    hits = np.sum((y_true == 1) & (y_pred == 1))
    if hits == 0:
        return 0.0, 0.0, 0.0
    precision, recall = hits / y_pred.sum(), hits / y_true.sum()
    return precision, recall, 2 * precision * recall / (precision + recall)
    ### END SOLUTION


# %% test="precision_recall_f1"
same_as_solution(
    precision_recall_f1(np.array([1, 0, 0, 0]), np.ones(4, int)),
    "With one leaver in four and everyone flagged, precision is low and recall is perfect.",
)
print("The model: ", np.round(precision_recall_f1(left, flagged), 3))
print("'All stay':", np.round(precision_recall_f1(left, 0 * left), 3))
truths, nobody = np.array([1, 1, 1, 0, 0]), np.zeros(5, int)
pairs = {
    "usual": (truths, np.array([1, 0, 0, 1, 0])),
    "no alarms": (truths, nobody),
    "no leavers": (nobody, truths),
    "no hits": (truths, 1 - truths),
}
same_as_solution(
    {case: precision_recall_f1(*pair) for case, pair in pairs.items()},
    "Return (precision, recall, f1), with 0 wherever a formula would divide by zero.",
)

# %% [markdown]
# ## 3. The ROC curve
#
# The model does not really say "leaves" or "stays". It gives a score, and *we* flag the customers
# whose score reaches a **threshold**. Nothing is sacred about 0.5:

# %% picture=true
fig, axes = plt.subplots(2, figsize=(6, 3.4), sharex=True)
for label, (ax, name) in enumerate(zip(axes, ["Stayed", "Left"], strict=True)):
    ax.hist(risk[left == label], np.linspace(0, 1, 21), histtype="stepfilled", color=f"C{label}")
    ax.axvline(0.5, color="black", linestyle="--", label="Threshold")
    ax.set(ylabel=name)
axes[0].set(title="Number of customers")
axes[0].legend()
axes[1].set(xlabel="Predicted probability of leaving")
plt.show()

# %% [markdown]
# Slide the line to the left and you catch more leavers, but also raise more false alarms. The
# **ROC curve** draws that trade for every threshold. It plots the *true positive rate*,
# TP / (TP + FN), which is recall again, against the *false positive rate*, FP / (FP + TN).
#
# Here is one point of the curve, for three stayers, two leavers and a threshold of 0.4:

# %%
toy_stayers, toy_leavers = np.array([0.1, 0.3, 0.6]), np.array([0.4, 0.9])
print("False positive rate:", np.mean(toy_stayers >= 0.4).round(2))
print("True positive rate: ", np.mean(toy_leavers >= 0.4))

# %% [markdown]
# **Your task.** Write `roc_points(y_true, scores, thresholds)`. A customer is flagged when the
# score is **greater than or equal to** the threshold. Return `(fpr, tpr)`: two arrays or lists with
# one rate for each threshold, in the order given. Both classes occur in `y_true`.


# %% answer="roc_points"
def roc_points(y_true, scores, thresholds):
    """(fpr, tpr), each with one value for each threshold."""
    ### BEGIN SOLUTION
    flags = scores >= thresholds[:, None]
    fpr = flags[:, y_true == 0].mean(axis=1)
    tpr = flags[:, y_true == 1].mean(axis=1)
    return fpr, tpr
    ### END SOLUTION


# %% test="roc_points"
fpr, tpr = roc_points(left, risk, np.linspace(0, 1, 101))
assert len(fpr) == len(tpr) == 101, "Return one point for each threshold."
assert np.allclose([fpr[0], tpr[0]], 1), "A threshold of 0 flags everyone."
fig, ax = plt.subplots(figsize=(3.6, 3.6))
ax.plot(fpr, tpr, label="The model")
ax.plot([0, 1], [0, 1], "--", color="grey", label="Guessing")
ax.set(xlabel="False positive rate", ylabel="True positive rate")
ax.legend()
plt.show()
same_as_solution(
    roc_points(
        np.array([0, 0, 0, 1, 1]), np.array([0.1, 0.5, 0.7, 0.5, 0.9]), np.array([0.7, 0.2, 0.5])
    ),
    "Return (fpr, tpr) in the order of the thresholds given. A score equal to the threshold "
    "is flagged.",
)

# %% [markdown]
# ## 4. The area under the curve
#
# **AUC**, the area under the ROC curve, sums up all thresholds in one number, and it has a plain
# meaning. Pick one leaver and one stayer at random: AUC is the chance that the leaver has the
# higher score. So 0.5 is guessing and 1 is a perfect ranking.
#
# AUC looks at the order of the scores alone. It does not say whether they are good probabilities,
# and when positives are rare, a model can have a high AUC while most of its alarms are false.
#
# The same five customers make six pairs. The leaver is ahead in five of them, so the AUC is 5/6:

# %%
pd.DataFrame(
    [[leaver > stayer for stayer in toy_stayers] for leaver in toy_leavers],
    index=pd.Index(toy_leavers, name="Leaver"),
    columns=pd.Index(toy_stayers, name="Stayer"),
)

# %% [markdown]
# **Your task.** Write `auc_by_pairs(y_true, scores)`. Over all pairs of one positive and one
# negative row, return the share in which the positive has the higher score. A pair with equal
# scores counts as **half**. Both classes occur, and the scores can be any numbers.


# %% answer="auc_by_pairs"
def auc_by_pairs(y_true, scores):
    """The share of (positive, negative) pairs that are ranked the right way round."""
    ### BEGIN SOLUTION
    lead = scores[y_true == 1][:, None] - scores[y_true == 0]
    return np.mean(lead > 0) + np.mean(lead == 0) / 2
    ### END SOLUTION


# %% test="auc_by_pairs"
same_as_solution(
    auc_by_pairs(np.array([0, 0, 1, 1]), np.array([0.1, 0.6, 0.4, 0.9])),
    "The positive has the higher score in three of these four pairs.",
)
print(f"AUC: {auc_by_pairs(left, risk):.3f}")
same_as_solution(
    auc_by_pairs(np.array([1, 0, 0, 1, 0, 0, 1]), np.array([2.0, 2, -1, 5, 2, 3, 0])),
    "Compare every positive with every negative, and count a tie as half.",
)

# %% [markdown]
# ## 5. When the target is a number
#
# MercaFresh also forecasts daily sales. There, a prediction is not right or wrong but off by some
# amount, the *error* $e_i = y_i - \hat y_i$.
#
# | Metric | Formula | Reads as |
# |---|---|---|
# | MAE | mean of $\lvert e_i \rvert$ | the average miss, in the target's units |
# | RMSE | square root of the mean of $e_i^2$ | the same units, but big misses weigh more |
# | R² | $1 - \sum e_i^2 / \sum (y_i - \bar y)^2$ | 1 is perfect; 0 ties with predicting $\bar y$ |
#
# Here $\bar y$ is the mean of the true values. Despite its name, R² is negative for a model that
# does worse than that mean.
#
# Squaring is what makes a big miss count. Here, one day in four is most of the total:

# %%
toy_errors = np.array([2, -3, 1, -14])
print("Share of the absolute errors:", (np.abs(toy_errors) / np.abs(toy_errors).sum()).round(2))
print("Share of the squared errors: ", (toy_errors**2 / (toy_errors**2).sum()).round(2))

# %% [markdown]
# **Your task.** Write `regression_errors(y_true, y_pred)`, which returns a dict with the keys
# `"mae"`, `"rmse"` and `"r2"`. The true values are never all the same.


# %% answer="regression_errors"
def regression_errors(y_true, y_pred):
    """{"mae": ..., "rmse": ..., "r2": ...}"""
    ### BEGIN SOLUTION
    errors = y_true - y_pred
    mse = np.mean(errors**2)
    return {"mae": np.mean(np.abs(errors)), "rmse": np.sqrt(mse), "r2": 1 - mse / np.var(y_true)}
    ### END SOLUTION


# %% test="regression_errors"
sold = np.array([100.0, 120, 140, 160])
steady = regression_errors(sold, sold + np.array([10, -10, 10, -10]))
one_bad_day = regression_errors(sold, sold + np.array([0, 0, 0, 40]))
same_as_solution(
    [steady["mae"], steady["rmse"], steady["r2"]],
    "These are the MAE, RMSE and R² of a forecast that is off by 10 every day.",
)
same_as_solution(
    regression_errors(sold, np.array([150.0, 125, 180, 170])),
    "This forecast is always too high, and worse than predicting the mean of the true values.",
)
pd.DataFrame({"Off by 10 every day": steady, "Off by 40 once": one_bad_day})

# %% [markdown]
# MAE cannot tell those two forecasts apart, and RMSE can. Which is right depends on whether one
# empty shelf is worse for the shop than four thin ones.
#
# ## 6. A threshold by cost
#
# Back to churn. Each flagged customer gets a voucher. A false alarm wastes it, at a cost of €10,
# and a miss loses a customer whom we could have kept, at a cost of €50. F1 knows nothing of this.
# When you know the costs, use them: the best threshold is the one with the lowest
#
# total cost = `cost_fp` × FP + `cost_fn` × FN.
#
# For our customers, the two costs pull in opposite directions, and their sum has a lowest point:

# %% picture=true
cuts = np.linspace(0.02, 0.98, 49)
wasted = np.array([10 * np.sum(risk[left == 0] >= cut) for cut in cuts])
lost = np.array([50 * np.sum(risk[left == 1] < cut) for cut in cuts])
plt.figure(figsize=(6, 2.8))
plt.plot(cuts, wasted, "--", label="False alarms")
plt.plot(cuts, lost, ":", label="Misses")
plt.plot(cuts, wasted + lost, "k", label="Total")
plt.gca().set(xlabel="Threshold", ylabel="Cost (€)")
plt.legend()
plt.show()

# %% [markdown]
# The guide has a chapter on [tuning the
# threshold](https://scikit-learn.org/stable/modules/classification_threshold.html).
#
# **Your task.** Write `cheapest_threshold(y_true, scores, thresholds, cost_fp, cost_fn)`, which
# returns `(threshold, total_cost)` for the cheapest of the given thresholds. Flag as before, with
# `>=`. The thresholds are an array in rising order, and the costs are whole numbers. On a tie, take
# the smallest threshold.


# %% answer="cheapest_threshold"
def cheapest_threshold(y_true, scores, thresholds, cost_fp, cost_fn):
    """(threshold, total_cost) of the cheapest threshold."""
    ### BEGIN SOLUTION
    flags = scores >= thresholds[:, None]
    false_alarms = np.sum(flags & (y_true == 0), axis=1)
    misses = np.sum(~flags & (y_true == 1), axis=1)
    costs = cost_fp * false_alarms + cost_fn * misses
    best = np.argmin(costs)
    return thresholds[best], costs[best]
    ### END SOLUTION


# %%
THRESHOLDS = np.arange(1, 20) / 20  # 0.05, 0.10, ..., 0.95

# %% test="cheapest_threshold"
for miss in (10, 50, 200):
    threshold, total = cheapest_threshold(left, risk, THRESHOLDS, 10, miss)
    assert 0 < threshold < 1, "The order is (threshold, total_cost)."
    print(f"A miss costs €{miss:>3}: flag from {threshold:.2f}, for a total of €{total:.0f}")
five = np.array([0, 0, 1, 0, 1]), np.array([0.1, 0.2, 0.6, 0.7, 0.9]), np.arange(10) / 10
same_as_solution(
    [cheapest_threshold(*five, 3, 8), cheapest_threshold(*five, 8, 3)],
    "Flag with `>=`, give each mistake its own cost, and take the smallest threshold on a tie.",
)

# %% [markdown]
# The dearer a miss, the lower the threshold. If the probabilities were exactly right, the best one
# would be `cost_fp / (cost_fp + cost_fn)`. They seldom are, so we search.
#
# ## 7. Choose first, test afterwards
#
# That search is **learning from data**, just as fitting is. Choose the threshold on the test set,
# and the test cost is the best of 19 tries, no longer a fair estimate. Choose it on a model's
# predictions for its own training rows, and you tune it to scores that are too good to be true.
# Out-of-fold probabilities, like `risk` at the top of this notebook, avoid both faults.
#
# `predict_proba` gives a column for each class, so column 1 is the chance of leaving.
# `cross_val_predict` gives the same for every row, from the fold that held it out:

# %%
toy_X, toy_y = [[1], [2], [3], [4], [5], [6]], [0, 0, 1, 0, 1, 1]
cross_val_predict(LogisticRegression(), toy_X, toy_y, cv=3, method="predict_proba").round(2)

# %% [markdown]
# **Your task.** Write `threshold_and_test(X_train, y_train, X_test, y_test)`. The `X` are
# DataFrames of numbers with nothing missing, and the `y` are Series. The model is a pipeline of
# `StandardScaler()` and `LogisticRegression(max_iter=1000)`: whenever you fit it, fit both steps.
#
# 1. Get out-of-fold probabilities for the training set, on the folds of
#    `StratifiedKFold(5, shuffle=True, random_state=42)`.
# 2. Pool them, and choose the cheapest of `THRESHOLDS` as in exercise 6, at €10 for a false alarm
#    and €50 for a miss.
# 3. Refit the model on the whole training set, and flag the test customers with that threshold.
#
# Return `(threshold, test_cost)`, the second being the total cost on the test set. You may call
# your `cheapest_threshold`, but a mistake there would then count here too.


# %% answer="threshold_and_test"
def threshold_and_test(X_train, y_train, X_test, y_test):
    """(threshold, test_cost), with the threshold chosen without the test set."""

    ### BEGIN SOLUTION
    def cost(y, scores, threshold):
        flags = scores >= threshold
        return 10 * np.sum(flags & (y == 0)) + 50 * np.sum(~flags & (y == 1))

    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    folds = StratifiedKFold(5, shuffle=True, random_state=42)
    held_out = cross_val_predict(model, X_train, y_train, cv=folds, method="predict_proba")[:, 1]
    test_scores = model.fit(X_train, y_train).predict_proba(X_test)[:, 1]
    best = min(THRESHOLDS, key=lambda t: cost(y_train.to_numpy(), held_out, t))
    return best, cost(y_test.to_numpy(), test_scores, best)
    ### END SOLUTION


# %% test="threshold_and_test"
threshold, test_cost = threshold_and_test(X_train, y_train, X_test, y_test)
assert np.isclose(THRESHOLDS, threshold).any(), "The threshold is one of THRESHOLDS."
print(f"Flag from {threshold:.2f}: €{test_cost:.0f} on the test set")
print(f"Flag nobody: €{50 * y_test.sum()}. Flag everyone: €{10 * (y_test == 0).sum()}.")
same_as_solution(
    (threshold, test_cost),
    "Choose from the pooled out-of-fold probabilities, refit on the whole training set, and "
    "total the cost on the test set.",
    drift=0.06,
)

# %% [markdown]
# ### Defend your threshold
#
# **Question (3 points).** Your manager has two objections. "Your threshold is less accurate than
# 0.5, so it must be worse. And I tried all 19 thresholds on the test set and found one that costs
# less than yours, so let us report that cost." Answer both. Then say what happens to precision,
# recall and AUC when the threshold falls from 0.5 to yours.

# %% [markdown] written="defend_threshold" points=3
# Accuracy prices both mistakes alike, but a miss costs five times as much as a false alarm, so it
# pays to accept several more false alarms for each miss avoided. The manager's cost is the best of
# 19 tries on the very customers that it is reported for: it includes their luck, and new customers
# will probably cost more. Mine was chosen without them, so it is a fair estimate. A lower threshold
# flags more customers, so recall rises and precision usually falls. AUC does not change, because it
# depends on the ranking and on no threshold.
#
# Rubric:
#
# - [1] Gives the unequal costs as the reason that accuracy misleads.
# - [1] Says that a choice made on the test set gives an optimistic figure.
# - [0.5] Says that recall rises and precision usually falls.
# - [0.5] Says that the AUC does not change.
