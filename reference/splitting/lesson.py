# %% [markdown]
# # Splitting data
#
# MercaFresh, an online grocer, has a model that predicts which customers will leave (*churn*). How
# well will it do next month? Its score on the customers that it learned from cannot say, just as
# an exam that repeats the homework cannot say who understood it. We have to hold some customers
# back, and **how** we hold them back decides whether the answer can be trusted.
#
# You will start with a single split, see how much luck it contains, and work up to a complete,
# honest evaluation. Your functions are graded on **other customers**, so compute everything from
# their arguments, and do not round what you return. Throughout, `X` is a DataFrame of numbers with
# nothing missing, `y` is a Series of 0 (stays) and 1 (leaves), both have the index 0, 1, 2, …, and
# `model` is an unfitted scikit-learn classifier. F1 is always that of the class 1.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, f1_score, log_loss
from sklearn.model_selection import (
    GroupKFold,
    LeaveOneOut,
    RepeatedStratifiedKFold,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
    cross_validate,
    train_test_split,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

customers = pd.read_csv("churn_complete.csv")
X, y = customers.drop(columns="churn"), customers["churn"]
print(f"{len(y)} customers, {y.mean():.0%} of whom left")
X.head()

# %% [markdown]
# ## 1. Three parts, three jobs
#
# | Part | Job | Used |
# |---|---|---|
# | training | the model learns from it | freely |
# | validation | you choose between models and settings with it | many times |
# | test | it tells you how good the final choice is | once, at the end |
#
# Why three? The winner of a contest on the validation rows was partly lucky on those rows, so its
# validation score flatters it. Only rows that took no part in any choice give a fair figure.
#
# Churners are scarce, and a careless split can leave a part with too few. A **stratified** split
# gives each part its share of each class. `train_test_split` does that only if you pass `stratify`.
#
# Here 20 rows, the last five of them churners, are split both ways under four seeds:

# %%
toy_y = np.array([0] * 15 + [1] * 5)
for toy_name, toy_by in [("Plain:     ", None), ("Stratified:", toy_y)]:
    toy_tests = [
        train_test_split(toy_y, test_size=0.2, stratify=toy_by, random_state=s)[1] for s in range(4)
    ]
    print(toy_name, "churners among the 4 test rows", [int(part.sum()) for part in toy_tests])

# %% [markdown]
# `train_test_split` cuts whatever you give it into two, so you can give it row positions, and cut
# one of its parts again. The guide covers [all the splitters in this
# lab](https://scikit-learn.org/stable/modules/cross_validation.html).
#
# **Your task.** Write `three_way_split(y, seed)`, which returns `(train, validation, test)`: three
# arrays or lists of **row positions**, in any order. Every row goes to exactly one part. The parts
# get 60%, 20% and 20% of each class, give or take three rows. Choose the rows at random in any way
# you like, provided that the integer `seed` decides the choice: the same seed gives the same split,
# and another seed gives another.


# %% answer="three_way_split"
def three_way_split(y, seed):
    """Row positions of a stratified 60/20/20 split: (train, validation, test)."""
    ### BEGIN SOLUTION
    rows = np.arange(len(y))
    rest, test = train_test_split(rows, test_size=0.2, stratify=y, random_state=seed)
    train, validation = train_test_split(rest, test_size=0.25, stratify=y[rest], random_state=seed)
    return train, validation, test
    ### END SOLUTION


# %% test="three_way_split"
parts = [list(part) for part in three_way_split(y, 0)]
assert len(parts) == 3, "Return three parts."
assert sorted(parts[0] + parts[1] + parts[2]) == list(range(len(y))), "Use each position once."
for name, part in zip(["train", "validation", "test"], parts, strict=True):
    print(f"{name:>10}: {len(part)} rows, {y.iloc[part].mean():.1%} churn")
for part, share in zip(parts, [0.6, 0.2, 0.2], strict=True):
    off = np.bincount(y.iloc[part], minlength=2) - share * np.bincount(y)
    assert np.abs(off).max() <= 3, "The parts need 60%, 20% and 20% of each class, in that order."
again, other = ([sorted(part) for part in three_way_split(y, seed)] for seed in (0, 1))
assert [sorted(part) for part in parts] == again != other, "`seed` must decide the split."

# %% [markdown]
# ## 2. The seed lottery
#
# A test part of 200 customers holds about 40 churners. Swap a few easy ones for hard ones and the
# score moves, though the method has not changed at all. Let us measure by how much.
#
# With 40 churners, a handful of customers is worth several points of F1:

# %%
toy_truth = np.repeat([1, 0], [40, 160])
for toy_found in (22, 25, 28):
    toy_flags = np.repeat([1, 0, 1, 0], [toy_found, 40 - toy_found, 12, 148])
    print(f"{toy_found} churners found, 12 false alarms: F1 {f1_score(toy_truth, toy_flags):.2f}")

# %% [markdown]
# **Your task.** Write `seed_lottery(model, X, y, seeds)`. For each seed in the list, split with
# `train_test_split(X, y, test_size=0.2, stratify=y, random_state=seed)`, fit the model on the
# larger part and take its F1 on the smaller. Return the scores in the order of `seeds`, as an
# array or a list.


# %% answer="seed_lottery"
def seed_lottery(model, X, y, seeds):
    """The held-out F1 of one 80/20 split for each seed."""
    ### BEGIN SOLUTION
    scores = []
    for seed in seeds:
        split = train_test_split(X, y, test_size=0.2, stratify=y, random_state=seed)
        X_train, X_test, y_train, y_test = split
        scores.append(f1_score(y_test, model.fit(X_train, y_train).predict(X_test)))
    return scores
    ### END SOLUTION


# %% test="seed_lottery"
tickets = np.asarray(seed_lottery(GaussianNB(), X, y, list(range(20))), dtype=float)
assert tickets.shape == (20,), "Return one score for each seed."
fig, ax = plt.subplots(figsize=(6, 2.5))
ax.plot(tickets, "o")
ax.axhline(tickets.mean(), color="grey", linestyle="--")
ax.annotate(" Mean", (1, tickets.mean()), xycoords=("axes fraction", "data"), va="center")
ax.set(xlabel="Seed", xticks=range(0, 20, 2), ylabel="Held-out F1", title="One model, 20 splits")
plt.show()
same_as_solution(
    seed_lottery(GaussianNB(), X[:300], y[:300], [7, 3]),
    "Split afresh for each of the seeds given, with `stratify`, and take the F1 on the "
    "smaller part.",
)

# %% [markdown]
# Every dot is the same method on the same customers. Reporting the highest would be reporting a
# lottery win: **never tune the seed**. Fix your protocol (the splits, the metric and the seed)
# before you look at any result.
#
# ## 3. k-fold cross-validation, by hand
#
# The cure for one noisy split is to let every row be held out once. Cut the rows into *k* folds;
# in each of *k* rounds, hold one fold out and train on the others. With *k* = 2 the two halves
# simply swap roles. With *k* = 5 each model trains on 80% of the rows.
#
# Here are twelve rows in four folds:

# %% picture=true
plt.figure(figsize=(6, 1.6))
plt.pcolormesh(np.repeat(np.eye(4), 3, axis=1), cmap="Blues", vmin=-0.3, edgecolors="white")
plt.xticks(np.arange(12) + 0.5, range(12))
plt.yticks(np.arange(4) + 0.5, [f"Round {n}" for n in range(1, 5)])
plt.gca().set(xlabel="Row (light: trained on; dark: held out)", ylim=(4, 0))
plt.show()

# %% [markdown]
# `divmod(14, 4)` gives `(3, 2)`: with 14 rows, each fold gets three, and two rows are left to share
# out.
#
# **Your task.** Write `kfold_indices(n_rows, k)`, for 2 ≤ `k` ≤ `n_rows`. Return a list of `k`
# pairs `(train, held_out)` of row positions, each an array or a list. Do not shuffle: the first
# fold is the first block of rows, the second fold the next block, and so on. If the rows do not
# divide evenly, the **first** folds get one more each. So 7 rows in 3 folds hold out `[0, 1, 2]`,
# then `[3, 4]`, then `[5, 6]`. scikit-learn's `KFold` does just this; try it without.


# %% answer="kfold_indices"
def kfold_indices(n_rows, k):
    """A list of k (train, held_out) pairs of row positions."""
    ### BEGIN SOLUTION
    rows = np.arange(n_rows)
    return [(np.setdiff1d(rows, fold), fold) for fold in np.array_split(rows, k)]
    ### END SOLUTION


# %% test="kfold_indices"
rounds = list(kfold_indices(7, 3))
same_as_solution(
    [sorted(held_out) for _, held_out in rounds],
    "Hold out blocks in order, and give the spare row to the first fold.",
)
assert sorted(rounds[1][0]) == [0, 1, 2, 5, 6], "Train on all the rows outside the fold."
same_as_solution(
    [[sorted(train), sorted(fold)] for train, fold in kfold_indices(6, 4)],
    "With 6 rows in 4 folds, the first two folds get a second row.",
)

# %% [markdown]
# Files are often sorted, so in practice we shuffle, and for classes we stratify:
# `StratifiedKFold(5, shuffle=True, random_state=42)`. The integer seed makes that splitter cut the
# same folds each time it is used, which you need in order to compare two models. The exception is
# data in time order: shuffling would let a model learn from the future (see `demand_forecast`).
#
# ## 4. Several metrics at once
#
# `cross_val_score` gives one metric per fold. `cross_validate(..., scoring=[...])` gives several
# from the same fits, in a dict with keys such as `"test_f1"`. ("Test" there means the held-out
# fold, not your test set.)
#
# scikit-learn wants every score to be better when higher, so it **negates** losses and names them
# `neg_…`. *Log loss* is one: it punishes a model for being confident and wrong, it is never below
# zero, and you ask for it as `"neg_log_loss"`.
#
# Here is what comes back for two other metrics, one of which is a loss:

# %%
toy_result = cross_validate(
    GaussianNB(), X[:200], y[:200], cv=2, scoring=["recall", "neg_brier_score"]
)
{key: values.round(2) for key, values in toy_result.items() if key.startswith("test_")}

# %% [markdown]
# The guide lists [every name that `scoring`
# takes](https://scikit-learn.org/stable/modules/model_evaluation.html).
#
# **Your task.** Write `score_report(model, X, y, cv)`. Cross-validate on the folds of the splitter
# `cv`, and return a dict with the keys `"accuracy"`, `"f1"` and `"log_loss"`. Each value is
# `(mean, std)` over the held-out folds; either `ddof` will do. Give the log loss its true sign.


# %% answer="score_report"
def score_report(model, X, y, cv):
    """{metric: (mean, std)} over the folds, for accuracy, f1 and log_loss."""
    ### BEGIN SOLUTION
    result = cross_validate(model, X, y, cv=cv, scoring=["accuracy", "f1", "neg_log_loss"])
    by_fold = {
        "accuracy": result["test_accuracy"],
        "f1": result["test_f1"],
        "log_loss": -result["test_neg_log_loss"],
    }
    return {name: (scores.mean(), scores.std()) for name, scores in by_fold.items()}
    ### END SOLUTION


# %% test="score_report"
report = score_report(GaussianNB(), X, y, StratifiedKFold(5, shuffle=True, random_state=42))
assert set(report.keys()) == {"accuracy", "f1", "log_loss"}, (
    "Use exactly the three keys in the task."
)
for name, (mean, std) in report.items():
    print(f"{name:>8}: {mean:.3f} ± {std:.3f}")
same_as_solution(
    score_report(GaussianNB(), X[:300], y[:300], StratifiedKFold(3)),
    "Use the held-out folds of `cv`. Each value is (mean, std), and log loss is positive.",
)

# %% [markdown]
# Always report the spread beside the mean. It shows how much the folds differ, which is a warning
# about small gaps between models; it is not a confidence interval for the mean.
#
# ## 5. When rows belong together
#
# The marketing team's table has one row per customer **per month**. A customer's rows are much
# alike and share one label. Ordinary folds put her March row in training and her April row in the
# held-out fold, so a model can score well just by recognising her:

# %%
monthly = pd.read_csv("monthly.csv")
X_monthly, y_monthly = monthly[X.columns], monthly["churn"]
neighbours = make_pipeline(StandardScaler(), KNeighborsClassifier(3))
by_row = StratifiedKFold(5, shuffle=True, random_state=42)
print("F1:", cross_val_score(neighbours, X_monthly, y_monthly, cv=by_row, scoring="f1").round(2))
monthly.sort_values("customer_id").head(4)

# %% [markdown]
# The shop wants predictions for customers that the model has never met, so the folds must keep
# each customer's rows together. `GroupKFold` does, if you tell it who is who with `groups=`.
#
# With two rows for each of three customers, each fold holds out one whole customer:

# %%
toy_ids = np.array(["Ana", "Ben", "Cai", "Ana", "Ben", "Cai"])
for toy_train, toy_held_out in GroupKFold(3).split(toy_ids, groups=toy_ids):
    print("Trained on", toy_ids[toy_train], "and held out", toy_ids[toy_held_out])

# %% [markdown]
# **Your task.** Write `grouped_scores(X, y, customer_ids)`, where `customer_ids` holds one id for
# each row. Return the F1 of each fold of `GroupKFold(5)`, in order, as an array or a list. The
# model is the one above: `StandardScaler()`, then `KNeighborsClassifier(3)`. The scaler learns from
# data too, so it must see only each fold's training rows.


# %% answer="grouped_scores"
def grouped_scores(X, y, customer_ids):
    """The F1 of five folds that never divide a customer's rows."""
    ### BEGIN SOLUTION
    model = make_pipeline(StandardScaler(), KNeighborsClassifier(3))
    return cross_val_score(model, X, y, groups=customer_ids, cv=GroupKFold(5), scoring="f1")
    ### END SOLUTION


# %% test="grouped_scores"
by_customer = np.asarray(grouped_scores(X_monthly, y_monthly, monthly["customer_id"]), dtype=float)
assert by_customer.shape == (5,), "Return one score for each fold."
print("F1 on new customers:", by_customer.round(2))
# Groups of equal size can be dealt to the folds in more than one way, so these all differ.
group_sizes = np.arange(12, 32)
households = pd.Series(np.repeat(group_sizes, group_sizes))
same_as_solution(
    grouped_scores(X[:430], y[:430], households),
    "Use `GroupKFold(5)` with the ids as `groups`, the scaler inside the pipeline, and F1.",
)

# %% [markdown]
# ## 6. How many folds?
#
# Each round trains on only (*k* − 1)/*k* of the rows, but the model that you finally use trains on
# all of them. Less data makes a worse model, so cross-validation is a little **pessimistic**, most
# of all with a small *k* and few rows. To see it, imagine that we had only 60 customers. We train
# on as many as each *k* would leave, and use 500 others to find out how good those models are.

# %% picture=true
training_rows = {"k = 2": 30, "k = 3": 40, "k = 5": 48, "k = 10": 54, "final model": 60}
features, labels = np.c_[np.ones(len(X)), X], y.to_numpy()
shuffler, accuracy = np.random.default_rng(0), np.zeros((200, 5))
for sample in range(200):
    sixty = shuffler.choice(500, 60, replace=False)
    for place, n in enumerate(training_rows.values()):
        # A least-squares line, cut at 0.5: a classifier that is quick to fit a thousand times.
        weights = np.linalg.lstsq(features[sixty[:n]], labels[sixty[:n]])[0]
        accuracy[sample, place] = np.mean((features[500:] @ weights > 0.5) == labels[500:])

fig, ax = plt.subplots(figsize=(6, 2.5))
ax.plot([f"{k}\n{n} rows" for k, n in training_rows.items()], accuracy.mean(axis=0), "o-")
ax.set(ylabel="True accuracy", title="What each k measures (mean of 200 samples)")
plt.show()

# %% [markdown]
# A larger *k* costs more, since every round is a fit. So does **repeating** the whole
# cross-validation with new shuffles, which averages away the luck of one cut but does nothing about
# the pessimism. Five or ten folds are the usual compromise.
#
# A repeated splitter simply yields more folds. Two repeats of three folds make six fits:

# %%
toy_folds = RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0)
[held_out.tolist() for _, held_out in toy_folds.split(np.zeros(6), [0, 0, 0, 1, 1, 1])]

# %% [markdown]
# **Your task.** Write `compare_fold_counts(model, X, y, ks, repeats)`. For each `k` in the list
# `ks`, cross-validate by **accuracy** with
# `RepeatedStratifiedKFold(n_splits=k, n_repeats=repeats, random_state=42)`. Return a dict
# `{k: (mean, std, fits)}`: the mean and standard deviation (either `ddof`) of all the fold scores,
# and the number of times that a model was fitted for that `k`.


# %% answer="compare_fold_counts"
def compare_fold_counts(model, X, y, ks, repeats):
    """{k: (mean, std, fits)} for repeated k-fold accuracy."""
    ### BEGIN SOLUTION
    summary = {}
    for k in ks:
        folds = RepeatedStratifiedKFold(n_splits=k, n_repeats=repeats, random_state=42)
        scores = cross_val_score(model, X, y, cv=folds, scoring="accuracy")
        summary[k] = (scores.mean(), scores.std(), len(scores))
    return summary
    ### END SOLUTION


# %% test="compare_fold_counts"
by_k = compare_fold_counts(GaussianNB(), X[:80], y[:80], [2, 5, 10], 2)
assert set(by_k.keys()) == {2, 5, 10}, "Use each k as a key."
for k, (mean, std, n_fits) in by_k.items():
    print(f"k = {k:>2}: accuracy {mean:.3f} ± {std:.3f}, from {n_fits} fits")
same_as_solution(
    by_k,
    "Take the mean and std of the accuracy over every fold of every repeat, and count one "
    "fit for each fold.",
)

# %% [markdown]
# The spread grows with *k* because each fold is smaller, not because the mean gets worse. And on
# one small sample, luck can easily hide the pessimism that the figure shows on average.
#
# ## 7. Leave one out
#
# The largest *k* is the number of rows: **leave-one-out**. It is nearly free of pessimism and needs
# no seed, but it costs a fit for every row, so it suits small data.
#
# It also has a trap. A fold of one customer who stays has no churner to find, and scikit-learn
# scores its F1 as 0 even when the prediction is right. Averaged over folds, a *perfect* model would
# get about 0.2. Instead, **pool** the held-out predictions of all rounds and score them once.
#
# Here are five perfect predictions, scored both ways:

# %%
toy_truth = [0, 0, 0, 0, 1]
print("Mean of one F1 a row:", np.mean([f1_score([v], [v], zero_division=0) for v in toy_truth]))
print("One pooled F1:       ", f1_score(toy_truth, toy_truth))

# %% [markdown]
# **Your task.** Write `leave_one_out_f1(model, X, y)`. Predict each row with the model fitted on
# all the other rows, and return the F1 of those pooled predictions. `cross_val_predict` can help.


# %% answer="leave_one_out_f1"
def leave_one_out_f1(model, X, y):
    """One F1, from the pooled leave-one-out predictions."""
    ### BEGIN SOLUTION
    return f1_score(y, cross_val_predict(model, X, y, cv=LeaveOneOut()))
    ### END SOLUTION


# %% test="leave_one_out_f1"
obvious = pd.DataFrame({"days_idle": [1.0, 2, 3, 4, 5, 6, 7, 90, 91, 92]})
pooled = leave_one_out_f1(GaussianNB(), obvious, pd.Series([0] * 7 + [1] * 3))
assert np.isclose(pooled, 1), "Every prediction here is right, so F1 is 1."
mixed = pd.DataFrame({"days_idle": [1.0, 3, 4, 6, 9, 14, 22, 30, 12, 25, 38, 41]})
same_as_solution(
    leave_one_out_f1(GaussianNB(), mixed, pd.Series([0] * 8 + [1] * 4)),
    "Predict each row with a model fitted on all the others, and take one F1 of those predictions.",
)

# %% [markdown]
# ## 8. The whole protocol
#
# Cross-validation takes the place of the validation part, not of the test part:
#
# 1. Lock the test set away.
# 2. Cross-validate **on the training set only**, and make all your choices there.
# 3. **Refit** the chosen model on the whole training set. The *k* models of the folds were only
#    for measuring, and each missed some of the data.
# 4. Score that model on the test set, once.
#
# Each line below is one fit. The test rows appear only in the last:

# %% picture=true
plan = np.full((4, 4), np.nan)
plan[:3, :3], plan[3] = np.eye(3), [0, 0, 0, 1]
plt.figure(figsize=(6, 1.8))
plt.pcolormesh(plan, cmap="Blues", vmin=-0.3, edgecolors="white")
plt.xticks([1.5, 3.5], ["Training set", "Test set"])
plt.yticks(np.arange(4) + 0.5, ["Fold 1", "Fold 2", "Fold 3", "Refit"])
plt.gca().set(title="Light: learned from. Dark: scored on.", ylim=(4, 0))
plt.show()

# %% [markdown]
# **Your task.** Write `final_evaluation(model, X_train, y_train, X_test, y_test, cv)`, which does
# steps 2 to 4 with F1. Return `(cv_mean, cv_std, test_f1)`, where the first two summarise the folds
# of `cv` (either `ddof`).


# %% answer="final_evaluation"
def final_evaluation(model, X_train, y_train, X_test, y_test, cv):
    """(cv_mean, cv_std, test_f1), with the test set used once."""
    ### BEGIN SOLUTION
    scores = cross_val_score(model, X_train, y_train, cv=cv, scoring="f1")
    final = clone(model).fit(X_train, y_train)
    return scores.mean(), scores.std(), f1_score(y_test, final.predict(X_test))
    ### END SOLUTION


# %% test="final_evaluation"
five = StratifiedKFold(5, shuffle=True, random_state=42)
locked_X, locked_y = X[800:].reset_index(drop=True), y[800:].reset_index(drop=True)
cv_mean, cv_std, test_f1 = final_evaluation(
    GaussianNB(), X[:800], y[:800], locked_X, locked_y, five
)
assert 0 <= cv_std < cv_mean <= 1, "The order is (cv_mean, cv_std, test_f1)."
print(f"Cross-validated F1 {cv_mean:.3f} ± {cv_std:.3f}; test F1 {test_f1:.3f}")
same_as_solution(
    (cv_mean, cv_std, test_f1),
    "Cross-validate by F1 on the training set alone, refit on all of it, and score the test "
    "set once.",
)

# %% [markdown]
# ### Review a protocol
#
# **Question (3 points).** A colleague works on the monthly table, which has grown to 50,000 rows.
# She writes: "I tried 20 seeds for an 80/20 split of the rows. Seed 13 gives F1 = 0.97, so that is
# what we will get on new customers. To be extra sure I could run leave-one-out; one fit takes two
# seconds." Give two separate reasons why 0.97 is too high, say what leave-one-out would cost and
# whether it would help, and propose a protocol.

# %% [markdown] written="review_protocol" points=3
# First, the best of 20 seeds is the luckiest split, not a typical one. Second, splitting by row
# puts the same customers on both sides, so the model gains by recognising them. Leave-one-out
# would take 50,000 fits, about 28 hours, and would leak even more, because all of a customer's
# other rows stay in training. I would fix the metric and the seed first, lock away a test set of
# whole customers, run five grouped folds on the rest and report mean ± std, then refit on all the
# training customers and score the test set once.
#
# Rubric:
#
# - [0.5] Says that the seed was chosen by its score.
# - [0.5] Says that the same customers are on both sides.
# - [0.5] Gives the cost of leave-one-out: 50,000 fits, or about a day.
# - [0.5] Says that leave-one-out by row keeps the leak.
# - [0.5] Proposes grouped folds, reported with a spread.
# - [0.5] Proposes a final refit, and a test set that is used once.
