# %% [markdown]
# # Comparing models
#
# On MercaFresh's test customers, one churn model is a point or two more accurate than another. Is
# it better, or was it lucky? A statistical test asks how often a gap this large would appear if the
# two were equally good. That chance is the **p-value**. A small one (say, below 0.05) is evidence
# of a difference. A large one means too little evidence; it does not show that they are equal.
#
# | You compare | Test | Exercise |
# |---|---|---|
# | two fitted models, on one test set | McNemar | 1, 2 |
# | three or more fitted models | Cochran's Q, then corrected pairs | 3, 4, 5 |
# | how often two models predict each label | Stuart-Maxwell | 6 |
# | two learning methods, over many training sets | 5x2cv, corrected resampled t | 7, 8 |
#
# Every one of them is **paired**: the models must be scored on the same rows or the same folds.
# Choose the test before you see the results.
#
# Your functions get NumPy arrays and are graded on **other data**; do not round. For tail areas,
# use `scipy.stats`: `stats.chi2.sf(x, df)` is the chance of a value above `x`, and `stats.t` and
# `stats.f` work alike.

# %%
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

customers = pd.read_csv("churn_complete.csv")
X, y = customers.drop(columns="churn").to_numpy(), customers["churn"].to_numpy()
models = {
    "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
    "naive Bayes": GaussianNB(),
    "stump": DecisionTreeClassifier(max_depth=1, random_state=42),
}
truth = y[500:]
guesses = np.column_stack([m.fit(X[:500], y[:500]).predict(X[500:]) for m in models.values()])
is_right = (guesses == truth[:, None]).astype(int)  # a row per customer, a column per model
pd.Series(is_right.mean(axis=0), index=list(models), name="Test accuracy")

# %% [markdown]
# ## 1. McNemar's table
#
# Two accuracies do not say whether the models fail on the *same* customers. This table does:
#
# | | model 2 right | model 2 wrong |
# |---|---|---|
# | **model 1 right** | a | b |
# | **model 1 wrong** | c | d |
#
# Of *n* rows, model 1 gets a + b right and model 2 gets a + c. It is not a confusion matrix: it
# counts right and wrong, so it is 2 × 2 however many classes there are.
#
# Both of these models get four rows of six right, but not the same four:

# %%
toy_truth = np.array([0, 1, 2, 0, 1, 2])
toy_one, toy_two = np.array([0, 1, 2, 0, 0, 0]), np.array([0, 1, 1, 1, 1, 2])
pd.DataFrame({"model 1 right": toy_one == toy_truth, "model 2 right": toy_two == toy_truth}).T

# %% [markdown]
# Count the columns: a = 2, b = 2, c = 2 and d = 0.
#
# **Your task.** Write `mcnemar_table(y_true, pred_1, pred_2)` for three arrays of integer labels,
# with any number of classes. Return `[[a, b], [c, d]]`, as an array or nested lists.


# %% answer="mcnemar_table"
def mcnemar_table(y_true, pred_1, pred_2):
    """[[both right, only 1 right], [only 2 right, both wrong]]"""
    ### BEGIN SOLUTION
    one, two = pred_1 == y_true, pred_2 == y_true
    return [[np.sum(row & column) for column in (two, ~two)] for row in (one, ~one)]
    ### END SOLUTION


# %% test="mcnemar_table"
tiny = mcnemar_table(np.array([0, 1, 2, 2]), np.array([0, 1, 2, 0]), np.array([0, 2, 1, 1]))
same_as_solution(tiny, "Both models are right on one row, only model 1 on two, and neither on one.")
print(np.asarray(mcnemar_table(truth, guesses[:, 0], guesses[:, 1])))
same_as_solution(
    [
        mcnemar_table(truth, guesses[:, 0], guesses[:, 2]),
        mcnemar_table(truth, truth.copy(), guesses[:, 2]),
    ],
    "Compare each model with `y_true`, and put model 1 in the rows. The table is 2 × 2 even "
    "if a model is never wrong.",
)

# %% [markdown]
# ## 2. McNemar's test
#
# Only b and c say anything about which model is better. If the two are equally good, each of those
# b + c rows is a fair coin toss. There are three ways to ask whether the coin looks fair:
#
# | `method` | p-value |
# |---|---|
# | `"plain"` | the chi-square tail, with 1 degree of freedom, above (b − c)² / (b + c) |
# | `"corrected"` | the same, above (∣b − c∣ − 1)² / (b + c), which allows for counts being whole |
# | `"exact"` | 2 × `stats.binom.cdf(min(b, c), b + c, 0.5)`, but at most 1 |
#
# The first two are approximations. Prefer the exact test when b + c is below about 25.
#
# Say that the models differ on 12 rows, and model 1 wins 10 of them. The exact p-value adds up the
# dark bars, which are the results at least that lopsided:

# %% picture=true
wins = np.arange(13)
plt.figure(figsize=(6, 2.4))
plt.bar(wins, stats.binom.pmf(wins, 12, 0.5), color=np.where(abs(wins - 6) >= 4, "C0", "silver"))
plt.gca().set(
    xlabel="Rows won by model 1, if the models are equally good", ylabel="Chance", xticks=wins
)
plt.title(f"p = {stats.binomtest(10, 12).pvalue:.3f}")
plt.show()

# %% [markdown]
# **Your task.** Write `mcnemar_p(table, method)`, which returns the p-value for a 2 × 2 array. If
# b + c = 0, the models never differ: return 1 for every method. (If b = c, you may apply the
# correction or skip it. Libraries differ.)


# %% answer="mcnemar_p"
def mcnemar_p(table, method):
    """The two-sided p-value of McNemar's test: "plain", "corrected" or "exact"."""
    ### BEGIN SOLUTION
    b, c = table[0][1], table[1][0]
    if b + c == 0:
        return 1.0
    if method == "exact":
        return min(1.0, 2 * stats.binom.cdf(min(b, c), b + c, 0.5))
    gap = abs(b - c) - (method == "corrected")
    return stats.chi2.sf(gap**2 / (b + c), 1)
    ### END SOLUTION


# %% test="mcnemar_p"
# Both tables have accuracies of 99.7% and 99.6%. Only the first gives evidence of a difference.
lopsided, mixed = np.array([[9959, 11], [1, 29]]), np.array([[9945, 25], [15, 15]])
same_as_solution(
    mcnemar_p(mixed, "plain"),
    "Here b is 25 and c is 15. Take the chi-square tail with 1 degree of freedom.",
)
for how in ("plain", "corrected", "exact"):
    print(f"{how:>9}: p = {mcnemar_p(lopsided, how):.4f} and {mcnemar_p(mixed, how):.4f}")
tables = {
    "model 2 leads": np.array([[50, 3], [9, 8]]),
    "no difference": np.array([[50, 0], [0, 8]]),
}
same_as_solution(
    {
        (case, how): mcnemar_p(table, how)
        for case, table in tables.items()
        for how in ("plain", "corrected", "exact")
    },
    "It must not matter which model leads, and p is 1 if b + c = 0.",
)
assert np.isclose(mcnemar_p(np.array([[50, 4], [4, 8]]), "exact"), 1), "A p-value is at most 1."

# %% [markdown]
# ## 3. Cochran's Q
#
# With *k* models, first ask one question: do they differ at all? Let $G_j$ be the number of rows
# that model *j* gets right, $L_i$ the number of models that get row *i* right, and *T* the total of
# either. Then
#
# $$Q = (k - 1)\,\frac{k \sum_j G_j^2 - T^2}{k\,T - \sum_i L_i^2}$$
#
# is about chi-square with *k* − 1 degrees of freedom if all are equally accurate. For two models it
# is the plain McNemar statistic.
#
# Here are the ingredients, for three rows and three models:

# %%
toy_correct = np.array([[1, 1, 0], [1, 0, 0], [1, 1, 1]])
print("G:", toy_correct.sum(axis=0), " L:", toy_correct.sum(axis=1), " T:", toy_correct.sum())

# %% [markdown]
# So Q = 2 × (3 × 14 − 36) / (3 × 6 − 14) = 3.
#
# **Your task.** Write `cochran_q(correct)`. The array has a row for each test row and a column for
# each model, with 1 for right and 0 for wrong. Return `(Q, p)`. The models differ on at least one
# row, so you will not divide by zero.


# %% answer="cochran_q"
def cochran_q(correct):
    """(Q, p) for a rows-by-models array of 0 and 1."""
    ### BEGIN SOLUTION
    k, total = correct.shape[1], correct.sum()
    by_model, by_row = correct.sum(axis=0), correct.sum(axis=1)
    q = (k - 1) * (k * np.sum(by_model**2) - total**2) / (k * total - np.sum(by_row**2))
    return q, stats.chi2.sf(q, k - 1)
    ### END SOLUTION


# %% test="cochran_q"
same_as_solution(
    cochran_q(np.array([[1, 0, 0], [1, 1, 0], [1, 0, 0], [1, 1, 1]]))[0],
    "Sum by column for G and by row for L. Here G is 4, 2, 1 and T is 7.",
)
q_value, q_p = cochran_q(is_right)
print(f"Q = {q_value:.2f}, p = {q_p:.4f}")
four_models = np.c_[is_right[:60], is_right[60:120, 2]]
same_as_solution(
    cochran_q(four_models), "Take k from the number of columns, and use k − 1 degrees of freedom."
)

# %% [markdown]
# ## 4. Many tests, many false alarms
#
# Q does not say *which* models differ. That takes a test for each pair, and each is another chance
# of a false alarm: ten independent tests at 0.05 raise at least one 40% of the time. So we adjust
# the *m* p-values upwards, and compare the adjusted ones with 0.05. Give the smallest rank 1.
#
# | `method` | Multiply each p by | Then |
# |---|---|---|
# | `"bonferroni"` | *m* | |
# | `"holm"` | *m* − rank + 1 | from the smallest up, raise each to the largest so far |
# | `"bh"` | *m* / rank | from the largest down, lower each to the smallest so far |
#
# Bonferroni and Holm both limit the chance of *any* false alarm, and Holm never finds less.
# Benjamini-Hochberg (`"bh"`) promises less and so finds more: it limits the expected *share* of
# your findings that are false, if the tests are independent or positively related.
#
# Here are three p-values, already in rising order:
#
# | p | Bonferroni | Holm, multiplied | Holm | BH, multiplied | BH |
# |---|---|---|---|---|---|
# | 0.010 | 0.030 | 0.030 | 0.030 | 0.030 | 0.030 |
# | 0.030 | 0.090 | 0.060 | 0.060 | 0.045 | 0.040 |
# | 0.040 | 0.120 | 0.040 | 0.060 | 0.040 | 0.040 |
#
# Yours will not be in order, so you will need to sort and to put back:

# %%
toy_values = np.array([30, 10, 20])
toy_order, toy_restored = np.argsort(toy_values), np.zeros(3, int)
toy_restored[toy_order] = toy_values[toy_order] + 1
print("Sorted:", toy_values[toy_order], " changed and put back:", toy_restored)

# %% [markdown]
# **Your task.** Write `adjust_p(p_values, method)`. The p-values come in any order. Return the
# adjusted ones **in that same order**, none above 1, as an array or a list.
# `np.maximum.accumulate` gives "the largest so far".


# %% answer="adjust_p"
def adjust_p(p_values, method):
    """Adjusted p-values by "bonferroni", "holm" or "bh", in the order given."""
    ### BEGIN SOLUTION
    m, order = len(p_values), np.argsort(p_values)
    rising, rank = p_values[order], np.arange(1, m + 1)
    if method == "bonferroni":
        adjusted = rising * m
    elif method == "holm":
        adjusted = np.maximum.accumulate(rising * (m - rank + 1))
    else:
        adjusted = np.minimum.accumulate((rising * m / rank)[::-1])[::-1]
    return adjusted.clip(max=1)[np.argsort(order)]
    ### END SOLUTION


# %% test="adjust_p"
raw = np.array([0.04, 0.012, 0.03, 0.02])
same_as_solution(
    adjust_p(raw, "holm"),
    "Holm multiplies the smallest p by m, and then raises each to the largest so far.",
)
same_as_solution(
    {
        how: adjust_p(np.array([0.6, 0.021, 0.7, 0.002, 0.02]), how)
        for how in ("bonferroni", "holm", "bh")
    },
    "Adjust the sorted values, cap them at 1, and put them back in the order given.",
)
pd.DataFrame({how: adjust_p(raw, how) for how in ("bonferroni", "holm", "bh")}).assign(raw=raw)

# %% [markdown]
# ## 5. Which pairs differ?
#
# Now put the pieces together. What counts is the number of **tests**, not of models: four models
# make six pairs. It is customary to look at pairs only after Q finds something, although the
# adjustment is valid without it.
#
# `combinations` lists each pair once:

# %%
list(combinations(range(4), 2))

# %% [markdown]
# **Your task.** Write `pairwise_p(correct)`, for an array as in exercise 3. Run the **exact**
# McNemar test on every pair of columns, whatever Q says, and adjust by **Bonferroni**. Return a
# dict `{(i, j): adjusted_p}` for all column numbers i < j, counted from 0. You may call earlier
# functions, but a mistake in them would then count here too.


# %% answer="pairwise_p"
def pairwise_p(correct):
    """{(i, j): p} by the exact McNemar test, adjusted by Bonferroni."""
    ### BEGIN SOLUTION
    pairs = list(combinations(range(correct.shape[1]), 2))
    adjusted = {}
    for i, j in pairs:
        b, c = np.sum(correct[:, i] > correct[:, j]), np.sum(correct[:, i] < correct[:, j])
        adjusted[i, j] = min(1.0, len(pairs) * 2 * stats.binom.cdf(min(b, c), b + c, 0.5))
    return adjusted
    ### END SOLUTION


# %% test="pairwise_p"
by_pair = pairwise_p(is_right)
assert set(by_pair.keys()) == {(0, 1), (0, 2), (1, 2)}, "Use each pair (i, j) with i < j as a key."
for (first, second), pair_p in by_pair.items():
    print(f"{list(models)[first]} against {list(models)[second]}: adjusted p = {pair_p:.4f}")
wins = np.repeat([[1, 0, 0, 1], [1, 1, 0, 1], [0, 1, 1, 0]], [9, 5, 1], axis=0)
same_as_solution(
    pairwise_p(wins),
    "Four models make six exact tests. Multiply each p-value by six, and cap it at 1.",
)

# %% [markdown]
# ## 6. Stuart-Maxwell: a different question
#
# Two models sort support messages into *delivery*, *billing* and *quality*. Would replacing one
# with the other change each team's workload? That is about how often each label is predicted, and
# **not about accuracy**: the true labels play no part.
#
# Let $N_{ij}$ count the rows that model 1 labels *i* and model 2 labels *j*, for *k* labels.
#
# 1. $d_i$ is the total of row *i* minus the total of column *i*.
# 2. In the matrix $V$, $V_{ij} = -(N_{ij} + N_{ji})$ off the diagonal, and $V_{ii}$ is the total of
#    row *i* plus the total of column *i* minus $2 N_{ii}$.
# 3. The $d_i$ add up to zero, so drop the last label from both $d$ and $V$.
# 4. The statistic $d^\top V^{-1} d$ is about chi-square with *k* − 1 degrees of freedom.
#
# Here is the first step. Model 1 (the rows) says *delivery* eight times more often than model 2
# does:

# %%
toy_table = np.array([[30, 9, 2], [1, 25, 4], [2, 3, 24]])
print("Model 1:", toy_table.sum(axis=1), " model 2:", toy_table.sum(axis=0))

# %% [markdown]
# For the last step, `np.linalg.solve(V, d)` gives $V^{-1} d$.
#
# **Your task.** Write `stuart_maxwell(table)` for a *k* × *k* array, and return `(statistic, p)`.
# Leave counts of zero as they are. The reduced $V$ always has an inverse here.


# %% answer="stuart_maxwell"
def stuart_maxwell(table):
    """(statistic, p) for equal label frequencies."""
    ### BEGIN SOLUTION
    rows, columns = table.sum(axis=1), table.sum(axis=0)
    d = (rows - columns)[:-1]
    V = (np.diag(rows + columns) - table - table.T)[:-1, :-1]
    statistic = d @ np.linalg.solve(V, d)
    return statistic, stats.chi2.sf(statistic, len(d))
    ### END SOLUTION


# %% test="stuart_maxwell"
routed = np.array([[20, 10, 5], [3, 30, 15], [0, 5, 40]])
same_as_solution(
    stuart_maxwell(routed)[0],
    "Work out d and V from the row and column totals, and drop the last label from both.",
)
shifted = np.array([[0, 30, 0], [0, 0, 30], [30, 0, 0]])
print("Two models that never agree, but fill the same queues: p =", stuart_maxwell(shifted)[1])
same_as_solution(
    stuart_maxwell(np.array([[9, 4, 2, 1], [1, 8, 3, 5], [2, 2, 7, 1], [0, 3, 2, 9]])),
    "Drop the last label from both d and V, and use k − 1 degrees of freedom.",
)

# %% [markdown]
# ## 7. Comparing methods: 5x2cv
#
# So far the models were fixed. To compare two *methods*, you must retrain them on different
# training sets, and it is tempting to give the differences from cross-validation to an ordinary
# t-test. But that test assumes independent values, and folds share their rows. Below, two methods
# are equally good by construction: each cuts one of two equally useful features between the class
# means. A test at the 0.05 level should "find" a difference in 5% of the 400 data sets.

# %% picture=true
simulation = np.random.default_rng(0)
feature = simulation.normal(size=(2, 400, 2, 50))  # method, data set, class, row
feature[:, :, 1] += 1
fold_gaps = []
for _ in range(10):
    for fold in np.split(simulation.permutation(50), 5):
        cut = np.delete(feature, fold, axis=3).mean(axis=(2, 3), keepdims=True)
        accuracy = np.mean((feature[..., fold] > cut) == [[False], [True]], axis=(2, 3))
        fold_gaps.append(accuracy[0] - accuracy[1])
alarms = [np.mean(stats.ttest_1samp(fold_gaps[: 5 * r], 0).pvalue < 0.05) for r in range(1, 11)]

fig, ax = plt.subplots(figsize=(6, 2.8))
ax.plot(range(1, 11), 100 * np.array(alarms), "o-", label="Ordinary t-test")
ax.axhline(5, color="grey", linestyle="--", label="What it promises")
ax.set(xlabel="Repeats of 5-fold cross-validation", ylabel="False alarms (%)", ylim=(0, 75))
ax.legend()
plt.show()

# %% [markdown]
# Repeats add numbers but no customers, and the test mistakes them for evidence. One remedy is
# **5x2cv**: five repeats of 2-fold cross-validation, in which a repeat's two training sets never
# overlap. Let $d_{i1}$ and $d_{i2}$ be the two differences in score in repeat *i*, and
# $s_i^2 = (d_{i1} - d_{i2})^2 / 2$.
#
# - $t = d_{11} / \sqrt{\text{mean of } s_i^2}$ has 5 degrees of freedom. Its numerator really is
#   the very first difference alone.
# - $F = \sum d_{ij}^2 / (2 \sum s_i^2)$ uses all ten, which makes it steadier. It has 10 and 5
#   degrees of freedom.
#
# For example, a repeat with the differences 0.03 and 0.01 has $s_i^2 = 0.02^2 / 2 = 0.0002$. If
# that is also the mean of the five, and this repeat is the first, then $t = 0.03 / 0.0141 = 2.12$:

# %%
print(f"The two-sided p is {2 * stats.t.sf(2.12, 5):.3f}")

# %% [markdown]
# **Your task.** Write `five_by_two(differences)` for a 5 × 2 array with a row for each repeat.
# Return a dict with the keys `"t"`, `"p_t"`, `"f"` and `"p_f"`. `p_t` is **two-sided**: twice the
# tail above ∣t∣. `p_f` is the tail above F, not doubled. The $s_i^2$ are never all zero.


# %% answer="five_by_two"
def five_by_two(differences):
    """{"t": ..., "p_t": ..., "f": ..., "p_f": ...}"""
    ### BEGIN SOLUTION
    variances = differences.var(axis=1, ddof=1)
    t = differences[0, 0] / np.sqrt(variances.mean())
    f = np.sum(differences**2) / (2 * variances.sum())
    return {"t": t, "p_t": 2 * stats.t.sf(abs(t), 5), "f": f, "p_f": stats.f.sf(f, 10, 5)}
    ### END SOLUTION


# %%
# The integer seed gives both methods the same folds. Without it, the scores would not be pairs.
halves = RepeatedStratifiedKFold(n_splits=2, n_repeats=5, random_state=42)
logistic_f1 = cross_val_score(models["logistic"], X, y, cv=halves, scoring="f1")
bayes_f1 = cross_val_score(models["naive Bayes"], X, y, cv=halves, scoring="f1")
f1_gaps = logistic_f1 - bayes_f1
print(f"Logistic minus naive Bayes: {f1_gaps.mean():+.3f} ± {f1_gaps.std():.3f}")

# %% test="five_by_two"
example = five_by_two(np.array([[-3, -2], [1, -3], [-2, 0], [-1, -2], [2, -2]]) / 75)
same_as_solution(
    [example["t"], example["f"]],
    "These are t and F. The numerator of t is the very first difference alone.",
)
same_as_solution(
    example, "`p_t` is two-sided, with 5 degrees of freedom. `p_f` is one tail, with 10 and 5."
)
pd.Series(five_by_two(f1_gaps.reshape(5, 2))).round(4)

# %% [markdown]
# ## 8. The corrected resampled t-test
#
# The other remedy, due to Nadeau and Bengio, keeps any repeated cross-validation and widens the
# variance. For *J* differences *d*, each from `n_train` training and `n_test` held-out rows,
#
# $$t = \frac{\bar d}{\sqrt{\left(\frac{1}{J} + \frac{n_\text{test}}{n_\text{train}}\right) s^2}}$$
#
# with *J* − 1 degrees of freedom, where $s^2$ is the variance of *d* with `ddof=1`. The ordinary
# test has only the 1/*J*, which enough repeats shrink to nothing. The second term stays.
#
# Here is the standard error of each test, for 5-fold cross-validation with *s* = 0.04:

# %%
for toy_J in (5, 50, 5000):
    toy_ordinary, toy_corrected = 0.04 * np.sqrt([1 / toy_J, 1 / toy_J + 1 / 4])
    print(f"J = {toy_J:>4}: ordinary {toy_ordinary:.4f}, corrected {toy_corrected:.4f}")

# %% [markdown]
# scikit-learn has a [worked comparison with this
# test](https://scikit-learn.org/stable/auto_examples/model_selection/plot_grid_search_stats.html),
# and a guide to [repeated folds](https://scikit-learn.org/stable/modules/cross_validation.html).
#
# **Your task.** Write `corrected_t(differences, n_train, n_test)`, which returns `(t, p)` with a
# **two-sided** p. The differences are a flat array, and are never all the same.


# %% answer="corrected_t"
def corrected_t(differences, n_train, n_test):
    """(t, two-sided p) of the corrected resampled t-test."""
    ### BEGIN SOLUTION
    J = len(differences)
    t = differences.mean() / np.sqrt((1 / J + n_test / n_train) * differences.var(ddof=1))
    return t, 2 * stats.t.sf(abs(t), J - 1)
    ### END SOLUTION


# %% test="corrected_t"
same_as_solution(
    corrected_t(np.array([0.02, 0.01, 0.03, -0.01, 0.05]), 800, 200)[0],
    "Add `n_test / n_train` to 1/J, and take the variance with `ddof=1`.",
)
print(f"Corrected p = {corrected_t(f1_gaps, 500, 500)[1]:.4f}")
print(f"Ordinary  p = {stats.ttest_1samp(f1_gaps, 0).pvalue:.4f}")
same_as_solution(
    corrected_t(np.array([-0.02, 0.01, -0.04, -0.03, -0.05, 0]), 900, 100),
    "Use `ddof=1`, J − 1 degrees of freedom, and twice the tail above the absolute value of t.",
)

# %% [markdown]
# ### Three claims
#
# **Question (3 points).** Say what is wrong with each claim, and what you would do instead.
#
# 1. "McNemar gives p = 0.4, so the two models are equally good."
# 2. "I tested all pairs of five models. One pair has p = 0.03, so those two differ."
# 3. "Five folds showed nothing, so I repeated them 100 times, and now the t-test gives p < 0.001."

# %% [markdown] written="three_claims" points=3
# 1. A large p-value is only a lack of evidence; b + c may be too small to show a real gap. I would
# report the gap and the counts, and get more test rows or choose on cost.
# 2. Five models make ten tests, so one p of 0.03 is unremarkable: Bonferroni turns it into 0.3. I
# would run Cochran's Q and adjust the pairwise p-values by Holm.
# 3. The 500 differences reuse the same rows, so they are not independent and the ordinary test's
# standard error is far too small. The protocol was also changed after seeing the result. I would
# fix it beforehand, and use the corrected resampled t-test or 5x2cv.
#
# Rubric:
#
# - [0.5] Says that a large p-value does not show that the models are equal.
# - [0.5] Offers a sound remedy for claim 1, such as more test rows or reporting the gap.
# - [0.5] Says that ten tests make one p of 0.03 unremarkable.
# - [0.5] Adjusts for ten tests, with or without an overall test first.
# - [0.5] Says that repeated folds are not independent.
# - [0.5] Proposes the corrected resampled t-test or 5x2cv.
