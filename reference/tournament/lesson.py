# %% [markdown]
# # A tournament of models
#
# In **supervised learning**, a model learns from examples that come with the right answer: a number
# (*regression*) or a class (*classification*). No method is best on every problem, so MercaFresh,
# an online grocer, will hold a tournament to find which one best predicts who leaves (*churns*).
#
# You will first build two simple models yourself, to see that there is no magic inside. Then you
# will run six against each other under fair rules, read the result with care, and hand one over.
#
# Fill in each cell that says `YOUR CODE HERE` or `YOUR ANSWER HERE`. Your functions are graded on
# **other data**, so compute everything from their arguments, and do not round. Each is graded on
# its own: do not call one from another.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import f1_score, recall_score
from sklearn.model_selection import StratifiedKFold, cross_val_score, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

customers = pd.read_csv("churn.csv")
features, labels = customers.drop(columns="churn").select_dtypes("number"), customers["churn"]
# The rows are in random order. The last 200 are locked away until the tournament is over.
X, y, X_test, y_test = features[:800], labels[:800], features[800:], labels[800:]

# %% [markdown]
# ## 1. Linear regression
#
# A linear model predicts $b + w_1 x_1 + w_2 x_2 + \dots$, with an *intercept* $b$ and a *weight*
# for each column. **Least squares** picks those that make the sum of the squared errors smallest. A
# weight is the change in the prediction for one more unit of its column, **with the others held
# fixed**, so the weights have to be fitted together.
#
# With one column, least squares finds the line whose red errors have the smallest sum of squares:

# %% picture=true
hours, rating = np.arange(7.0), np.array([9, 8.8, 7, 7.4, 5.2, 5.6, 3.5])
line = LinearRegression().fit(hours[:, None], rating)
plt.figure(figsize=(5, 2.6))
plt.vlines(hours, rating, line.predict(hours[:, None]), color="C3")
plt.plot(hours, line.predict(hours[:, None]), "-", hours, rating, "ko")
plt.gca().set(xlabel="Hours late", ylabel="Rating")
plt.show()

# %% [markdown]
# What a model has learned is kept in attributes whose names end in `_`:

# %%
toy_line = LinearRegression().fit([[0], [1], [2]], [5, 7, 9])
print("Intercept", toy_line.intercept_.round(2), "and weights", toy_line.coef_)

# %% [markdown]
# The guide has more on [linear models](https://scikit-learn.org/stable/modules/linear_model.html).
#
# **Your task.** Write `fit_line(X, y)`, which takes a numeric DataFrame and a Series with nothing
# missing. Return `(intercept, weights)` of the least-squares fit, with the weights as an array or a
# list in the order and the units of the columns. Use `LinearRegression`, or give `np.linalg.lstsq`
# an extra column of ones.


# %% answer="fit_line"
def fit_line(X, y):
    """The least-squares intercept, and a weight for each column."""
    ### BEGIN SOLUTION
    model = LinearRegression().fit(X, y)
    return model.intercept_, model.coef_
    ### END SOLUTION


# %% test="fit_line"
surveyed = X.dropna()
causes = ["late_delivery_rate", "support_tickets"]
intercept, weights = fit_line(surveyed[causes], surveyed["satisfaction"])
assert len(weights) == 2, "Return one weight for each column."
late, tickets = weights
print(f"satisfaction ≈ {intercept:.2f} {late:+.2f} × late rate {tickets:+.2f} × tickets")
same_as_solution(
    (intercept, weights),
    "Fit the intercept and all the weights together, in the columns' own units.",
)

# %% [markdown]
# ## 2. Nearest neighbours
#
# **k-nearest neighbours** fits nothing. To classify a customer, it finds the $k$ most similar
# training customers and lets them vote. Similar means a small Euclidean distance: the square root
# of the sum of the squared differences, column by column. A column with large numbers would decide
# that sum alone, which is why such models need their columns standardised.
#
# The star is a new customer. Two of its three nearest neighbours left, so the vote is that it
# leaves:

# %% picture=true
plt.figure(figsize=(3.8, 3))
plt.plot([1, 1.5, 2.3, 0.8], [1, 2.9, 1.5, 2], "o", label="Stayed")
plt.plot([3.3, 3.1, 4.6, 4.4], [2.6, 1.4, 3, 1], "X", label="Left")
plt.plot(3, 2, "k*", markersize=14)
plt.gca().add_patch(plt.Circle((3, 2), 1.05, fill=False, linestyle="--"))
plt.gca().set(aspect="equal", xlim=(0.3, 5.2), ylim=(0, 4.2), xticks=[], yticks=[])
plt.legend(loc="upper center", ncols=2)
plt.show()

# %% [markdown]
# For one new row, the distances and their order are:

# %%
toy_distances = np.linalg.norm(np.array([[3, 4], [0, 1], [6, 8]]) - np.array([0, 0]), axis=1)
print(
    "Distances",
    toy_distances,
    "so the rows from nearest to farthest are",
    np.argsort(toy_distances),
)

# %% [markdown]
# The guide has more on [nearest
# neighbours](https://scikit-learn.org/stable/modules/neighbors.html).
#
# **Your task.** Write `neighbour_vote(X_train, y_train, X_new, k)`. The first three are NumPy
# arrays, already standardised, and the labels are 0 and 1. Return the majority label of the `k`
# nearest training rows for each row of `X_new`, as an array or a list. `k` is odd, and no distances
# tie. Try it with NumPy alone: `np.argsort` helps.


# %% answer="neighbour_vote"
def neighbour_vote(X_train, y_train, X_new, k):
    """For each new row, the majority label of its `k` nearest training rows."""
    ### BEGIN SOLUTION
    distances = np.sqrt(((X_new[:, None] - X_train) ** 2).sum(axis=2))
    nearest = np.argsort(distances, axis=1)[:, :k]
    return (y_train[nearest].mean(axis=1) > 0.5).astype(int)
    ### END SOLUTION


# %% test="neighbour_vote"
points, colours = np.array([[0.0, 0], [1, 0], [0, 2], [5, 5], [6, 5]]), np.array([1, 0, 0, 1, 1])
same_as_solution(
    list(neighbour_vote(points, colours, np.array([[0.1, 0.1], [5, 4]]), 1)),
    "With k = 1, each new row takes the label of its nearest training row.",
)
same_as_solution(
    list(neighbour_vote(points, colours, np.array([[0.1, 0.1], [5, 4]]), 3)),
    "With k = 3, the majority of the three nearest rows decides.",
)
cloud = np.sin(np.arange(1.0, 136) ** 2).reshape(45, 3)
same_as_solution(
    [neighbour_vote(cloud[:25], np.arange(25) % 2, cloud[25:], k) for k in (1, 5)],
    "Let the `k` training rows with the smallest Euclidean distance vote, and return a "
    "label of 0 or 1.",
)

# %% [markdown]
# ## 3. The tournament
#
# There are six contenders.
#
# - **Logistic regression** squeezes a weighted sum into a probability. It is quick, and its weights
#   can be read.
# - A **support vector machine** draws a curved boundary with as wide a margin as it can. It decides
#   by the sign of a score, not by a probability, and is slow on many rows.
# - A **neural network** learns 32 combinations of the columns, and then combines those. It is
#   flexible, but wants data and tuning.
# - A **decision tree** asks up to five yes-or-no questions. It is easy to explain, but changes a
#   lot with the sample.
# - **Nearest neighbours** lets 15 similar customers vote, so it must keep all the training rows.
# - **Naive Bayes** fits a bell curve to each column in each class, as if the columns were
#   independent there. It is very quick.

# %%
contenders = {
    "logistic": LogisticRegression(max_iter=1000),
    "svm": SVC(),
    "network": MLPClassifier((32,), learning_rate_init=0.01, tol=0.01, random_state=42),
    "tree": DecisionTreeClassifier(max_depth=5, random_state=42),
    "neighbours": KNeighborsClassifier(15),
    "bayes": GaussianNB(),
}

# %% [markdown]
# Write the rules down **before** anyone plays, so that no result can tempt you to change them:
#
# - **The same folds for all.** Some folds are harder than others. A splitter that shuffles gives
#   the same folds each time only if its `random_state` is an integer. Never shop for a better seed.
# - **Preparation inside the pipeline**, so that it is learned from each fold's training rows alone.
# - **The metric.** One customer in five leaves, so accuracy flatters. **Recall** is the share of
#   leavers found. **F1** also counts false alarms, and decides the ranking.
# - **The test set stays out.**
#
# Here one contender plays two folds, on a column with no gaps:

# %%
toy_result = cross_validate(
    GaussianNB(), X[["discount_share"]], y, cv=2, scoring=["precision", "accuracy"]
)
print(list(toy_result))
print(toy_result["test_precision"].round(2))

# %% [markdown]
# `test_` there means the held-out fold. The guide has more on
# [cross-validation](https://scikit-learn.org/stable/modules/cross_validation.html) and
# [pipelines](https://scikit-learn.org/stable/modules/compose.html).
#
# **Your task.** Write `run_tournament(contenders, X, y)`. `contenders` is a dict of unfitted
# classifiers, and `X` is numeric, with gaps. Put each classifier in a pipeline after
# `SimpleImputer(strategy="median")` and `StandardScaler()`, and cross-validate it with
# `StratifiedKFold(5, shuffle=True, random_state=42)`. Return
# `{name: {"f1": five scores, "recall": five scores}}`, with the scores of the churn class in fold
# order, as arrays or lists. `cross_validate(..., scoring=["f1", "recall"])` gets both from one fit.


# %% answer="run_tournament"
def run_tournament(contenders, X, y):
    """Each contender's F1 and recall on the same five folds."""
    ### BEGIN SOLUTION
    folds = StratifiedKFold(5, shuffle=True, random_state=42)
    results = {}
    for name, classifier in contenders.items():
        model = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), classifier)
        scores = cross_validate(model, X, y, cv=folds, scoring=["f1", "recall"])
        results[name] = {"f1": scores["test_f1"], "recall": scores["test_recall"]}
    return results
    ### END SOLUTION


# %% test="run_tournament"
played = run_tournament(contenders, X, y)
assert set(played) == set(contenders), "Use the contenders' names as keys."

fig, axes = plt.subplots(1, 2, figsize=(8, 2.8), sharex=True, sharey=True)
for ax, metric in zip(axes, ["f1", "recall"], strict=True):
    by_fold = np.array([played[name][metric] for name in contenders])
    ax.plot(by_fold, np.arange(6) + 0.25, ".", color="grey")
    ax.errorbar(by_fold.mean(axis=1), range(6), xerr=by_fold.std(axis=1), fmt="o")
    ax.set(xlabel=f"{metric.capitalize()}: folds, and mean ± std")
axes[0].set(yticks=range(6), yticklabels=list(contenders), ylim=(5.7, -0.5))
plt.show()
same_as_solution(
    {name: played[name] for name in ("neighbours", "bayes")},
    "Give each contender the median imputer, the scaler and the seeded folds in the task, "
    "and keep every fold's F1 and recall.",
)

# %% [markdown]
# ## 4. The league table
#
# A mean alone invites the reader to believe its third decimal. Always put the spread beside it.
#
# A dict of arrays becomes a table with a column for each key, and pandas summarises by column:

# %%
toy_scores = pd.DataFrame({"steady": [0.60, 0.61, 0.62], "jumpy": [0.45, 0.62, 0.79]})
toy_scores.agg(["mean", "min", "max"])

# %% [markdown]
# The second has the higher mean, and you should trust it far less.
#
# **Your task.** Write `league_table(scores)`. `scores` is a dict from a name to an array of fold
# scores. Return a DataFrame indexed by name, with the columns `mean` and `std`, and the highest
# mean first. No means are equal. Either `ddof` will do.


# %% answer="league_table"
def league_table(scores):
    """The mean and spread of each contender, best first."""
    ### BEGIN SOLUTION
    folds = pd.DataFrame(scores)
    table = pd.DataFrame({"mean": folds.mean(), "std": folds.std(ddof=0)})
    return table.sort_values("mean", ascending=False)
    ### END SOLUTION


# %% test="league_table"
league = league_table({"a": np.array([0.5, 0.6, 0.4]), "b": np.array([0.7, 0.6, 0.8])})
assert list(league.index) == ["b", "a"], "Index the table by name, best first."
assert set(league.columns) == {"mean", "std"}, "Name the columns `mean` and `std`."
if "played" in globals():
    print(league_table({name: np.array(played[name]["f1"]) for name in played}).round(3))
three = league_table(
    {
        "a": np.array([0.5, 0.6, 0.1]),
        "b": np.array([0.4, 0.4, 0.7]),
        "c": np.array([0.3, 0.45, 0.6]),
    }
)
same_as_solution(
    {"order": list(three.index), "mean": list(three["mean"]), "std": list(three["std"])},
    "Sort by the mean, highest first, and give the standard deviation of the fold scores.",
)

# %% [markdown]
# ## 5. Who is tied?
#
# As a first look, call a contender **tied** with the leader if their ranges, from mean − std to
# mean + std, overlap or touch. This is a rule of thumb. A tie says that five folds cannot separate
# the two, never that they are equal. The `model_comparison` lab has proper tests.
#
# The band is the leader's range. The second contender's mean is outside it, but its range reaches
# in, so it is tied:

# %% picture=true
plt.figure(figsize=(6, 1.7))
plt.axvspan(0.61, 0.67, color="0.9")
plt.errorbar(
    [0.64, 0.6, 0.5], ["Leader", "Tied", "Behind"], xerr=[0.03, 0.02, 0.02], fmt="o", capsize=5
)
plt.gca().set(xlabel="F1, mean ± std", ylim=(2.6, -0.6))
plt.show()

# %% [markdown]
# **Your task.** Write `tied_with_leader(table)`. `table` is indexed by name and has the columns
# `mean` and `std`, with its rows **in any order**. The leader has the highest mean. Return the
# names of the leader and of all who are tied with it, as a list or a set, in any order.


# %% answer="tied_with_leader"
def tied_with_leader(table):
    """The leader, and every contender whose range reaches the leader's."""
    ### BEGIN SOLUTION
    leader = table.loc[table["mean"].idxmax()]
    reaches = table["mean"] + table["std"] >= leader["mean"] - leader["std"]
    return list(table.index[reaches])
    ### END SOLUTION


# %% test="tied_with_leader"
example = pd.DataFrame({"mean": [0.50, 0.64, 0.60], "std": [0.02, 0.03, 0.02]}, index=list("abc"))
assert set(tied_with_leader(example)) == {"b", "c"}, (
    "Name the leader, b, and each contender whose range reaches the leader's."
)
if "played" in globals():
    f1_folds = pd.DataFrame({name: np.array(played[name]["f1"]) for name in played})
    print("Tied on F1:", sorted(tied_with_leader(f1_folds.agg(["mean", "std"]).T)))
edges = pd.DataFrame(
    {"mean": [0.5, 0.75, 0.25, 0.5625], "std": [0.125, 0.125, 0.25, 0.03125]}, index=list("abcd")
)
same_as_solution(
    sorted(tied_with_leader(edges)),
    "Compare each range with the leader's alone, using both spreads. Ranges that touch are tied.",
)
uneven = pd.DataFrame(
    {"mean": [0.64, 0.62, 0.55, 0.60, 0.48], "std": [0.10, 0.01, 0.02, 0.20, 0.02]},
    index=list("abcde"),
)
same_as_solution(
    sorted(tied_with_leader(uneven)),
    "The leader is a, by its mean, so a range must reach 0.54, wherever the other ranges end.",
)

# %% [markdown]
# ### Which model?
#
# **Question (2 points).** Which contender would you give MercaFresh? Use your F1 scores and their
# spread, say what recall adds, and give a reason that is not a score. What would be wrong with
# trying a few more seeds until your favourite comes first?

# %% [markdown] written="which_model" points=2
# Logistic regression. Its F1 range overlaps the leader's, as do the others', so these folds cannot
# rank them. Recall says how many leavers we would reach; all six miss a good share of them, and if
# a lost customer costs far more than an offer I would favour recall or lower the threshold. Among
# the tied models, logistic regression is quick, and its weights can be explained. Trying seeds
# until it wins would choose the folds to suit the answer, and report luck as skill.
#
# Rubric:
#
# - [0.5] Uses means and spreads, and treats overlapping models as not separated rather than equal.
#   Any tied model will do.
# - [0.5] Reads recall as the share of leavers found.
# - [0.5] Gives a reason that is not a score, such as cost or interpretability.
# - [0.5] Says that the protocol is fixed beforehand, and a seed is never tuned.

# %% [markdown]
# ## 6. The final refit
#
# Cross-validation fitted five copies of each pipeline, each on four fifths of the rows, and threw
# them away. The pipeline that you passed in is still unfitted. Do not keep the copy from the best
# fold, either: it had the easiest test, not the best training. **Fit the winner again on all the
# training rows**, and only then open the test set, once.
#
# You can see that cross-validation leaves a model untouched. Only `fit` gives it weights:

# %%
toy_model = LinearRegression()
cross_val_score(toy_model, X[["orders_last_90d"]], y, cv=2)
print("Fitted after cross-validation:", hasattr(toy_model, "coef_"))
print("Fitted after fit:", hasattr(toy_model.fit(X[["orders_last_90d"]], y), "coef_"))

# %% [markdown]
# **Your task.** Write `final_model(classifier, X, y)`. Return the same pipeline as in the
# tournament (median imputer, scaler, `classifier`), fitted on all of `X` and `y`. Its `predict`
# must take raw rows like those of `X`, gaps included.


# %% answer="final_model"
def final_model(classifier, X, y):
    """The whole pipeline, fitted on all the training rows."""
    ### BEGIN SOLUTION
    model = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), classifier)
    return model.fit(X, y)
    ### END SOLUTION


# %% test="final_model"
# Logistic regression stands in for your choice.
predicted = final_model(clone(contenders["logistic"]), X, y).predict(X_test)
assert len(predicted) == len(y_test), "Predict one label for each customer."
print(f"Test F1 {f1_score(y_test, predicted):.3f}, recall {recall_score(y_test, predicted):.3f}")
gappy = X[:160].mask(np.arange(1280).reshape(160, 8) % 3 == 0)
same_as_solution(
    final_model(KNeighborsClassifier(1), gappy[:100], y[:100]).predict(gappy[100:]),
    "Fit the median imputer, the scaler and the classifier given on all of the rows given, "
    "and on no others.",
)
