# %% [markdown]
# # Choosing a model, and still knowing how good it is
#
# MercaFresh, an online grocer, predicts with a decision tree which customers will leave (*churn*).
# The tree's questions and thresholds are its **parameters**: `fit` learns them. Its greatest depth
# is a **hyperparameter**: you set it before `fit`. The training score cannot choose it, since a
# deeper tree always fits its own rows at least as well.
#
# So we try several settings and compare them by cross-validation. This notebook covers four ways to
# search, a rule for choosing among close results, and the price of searching: **the winner's score
# is too good**, because it won partly by luck.
#
# Fill in each cell that says `YOUR CODE HERE` or `YOUR ANSWER HERE`. Your functions are graded on
# **other data**, so compute everything from their arguments, and do not round. Each is graded on
# its own: do not call one from another.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import norm
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score, train_test_split
from sklearn.tree import DecisionTreeClassifier

customers = pd.read_csv("churn_complete.csv")
X, y = customers.drop(columns="churn"), customers["churn"]

# %% [markdown]
# ## 1. Grid search
#
# We begin with a classic: 150 irises of three species. Here is the whole routine for one setting.
# Lock a test set away, cross-validate on the rest, **refit** on all the training rows, and test
# once.

# %%
iris_X, iris_y = load_iris(return_X_y=True)
flowers, test_flowers, species, test_species = train_test_split(
    iris_X, iris_y, test_size=0.15, stratify=iris_y, random_state=123
)
iris_tree = DecisionTreeClassifier(max_depth=3, random_state=123)
iris_folds = StratifiedKFold(10, shuffle=True, random_state=123)
iris_scores = cross_val_score(iris_tree, flowers, species, cv=iris_folds)
iris_test = iris_tree.fit(flowers, species).score(test_flowers, test_species)
print(f"Cross-validated accuracy {iris_scores.mean():.3f} ± {iris_scores.std():.3f}")
print(f"Test accuracy {iris_test:.3f}, on {len(test_species)} flowers")

# %% [markdown]
# A **grid search** cross-validates every combination of the values that you list, all on the same
# folds. `GridSearchCV` does it for you, keeps the scores in `cv_results_`, and refits the winner.
# For a loop of your own, `clone(model).set_params(**{name: value})` makes a copy with one setting
# changed.
#
# Here is one such copy. The original keeps its own setting:

# %%
toy_name = "min_samples_leaf"
toy_tree = clone(iris_tree).set_params(**{toy_name: 40})
print("Rows in a leaf:", iris_tree.min_samples_leaf, "and", toy_tree.min_samples_leaf)
print("The copy's accuracy:", cross_val_score(toy_tree, flowers, species, cv=3).round(2))

# %% [markdown]
# The guide covers [grid and random
# search](https://scikit-learn.org/stable/modules/grid_search.html).
#
# **Your task.** Write `score_grid(model, grid, X, y, cv, scoring)`. `grid` is a dict of exactly two
# hyperparameters, each with a list of values. Return a 2-D array (or a list of lists, or a
# DataFrame) of the mean score over the folds of `cv`. It has a row for each value of the dict's
# **first** hyperparameter and a column for each value of its second, in the order listed. Pass `cv`
# and `scoring` on to scikit-learn as they are.


# %% answer="score_grid"
def score_grid(model, grid, X, y, cv, scoring):
    """The mean cross-validated score of every pair of values."""
    ### BEGIN SOLUTION
    (first, rows), (second, columns) = grid.items()
    table = np.empty((len(rows), len(columns)))
    for i, j in np.ndindex(table.shape):
        candidate = clone(model).set_params(**{first: rows[i], second: columns[j]})
        table[i, j] = cross_val_score(candidate, X, y, cv=cv, scoring=scoring).mean()
    return table
    ### END SOLUTION


# %% test="score_grid"
iris_grid = {"criterion": ["gini", "entropy"], "max_depth": [1, 2, 3, 4, 5, 6, None]}
heat = np.asarray(score_grid(iris_tree, iris_grid, flowers, species, 10, "accuracy"), dtype=float)
assert heat.shape == (2, 7), "Two criteria and seven depths make two rows of seven."

fig, ax = plt.subplots(figsize=(7, 2))
ax.imshow(heat, cmap="Blues", vmin=0.92, vmax=1, aspect="auto")
for (row, column), value in np.ndenumerate(heat):
    ax.text(column, row, f"{value:.3f}", ha="center", va="center")
ax.set_xticks(range(7), [str(depth) for depth in iris_grid["max_depth"]])
ax.set_yticks(range(2), iris_grid["criterion"])
ax.set(xlabel="max_depth", title="Mean accuracy over ten folds (white: 0.92 or less)")
plt.show()
small_grid = {"min_samples_leaf": [60, 1], "max_depth": [3, 1]}
balanced = DecisionTreeClassifier(class_weight="balanced", random_state=0)
same_as_solution(
    score_grid(balanced, small_grid, X[:400], y[:400], StratifiedKFold(2), "recall"),
    "Keep the grid's own order and the model's other settings, and use the `cv` and "
    "`scoring` given.",
    within=1e-3,
    drift=0.05,
)

# %% [markdown]
# The best cell should be 0.961, at depth 3. Gini and entropy tie there, and `GridSearchCV` takes
# the first of a tie. The same tree scored 0.953 above, because `cv=10` does not shuffle and so cuts
# other folds. That gap is as large as most in the map. Fix the folds, the metric and the seed
# **before** you look at results, and never tune the seed.
#
# ## 2. Random search
#
# Five values for each of four hyperparameters make 625 combinations, yet try only five values of
# the one that matters. **Random search** draws each trial afresh, so 60 trials see 60 values of
# every hyperparameter. A trial costs the same as in a grid; you just choose how many to pay for.
# (`RandomizedSearchCV` is the ready-made version.)
#
# For settings such as an SVM's `C`, the step from 0.01 to 0.1 matters as much as that from 10 to
# 100. Draw them **log-uniformly**: the logarithm is uniform between the logarithms of the bounds.
#
# Both searches below pay for nine trials. If only the horizontal setting matters, the grid has
# tried three values of it, and the random search nine:

# %% picture=true
searches = {
    "Grid": np.array(list(np.ndindex(3, 3))) / 3 + 1 / 6,
    "Random": np.random.default_rng(7).random((9, 2)),
}
fig, axes = plt.subplots(1, 2, figsize=(6, 2.6))
for ax, (search_name, spots) in zip(axes, searches.items(), strict=True):
    ax.vlines(spots[:, 0], -0.05, spots[:, 1], color="0.8")
    ax.plot(*spots.T, "o")
    ax.set(title=search_name, xlim=(-0.05, 1.05), ylim=(-0.05, 1.05), xticks=[], yticks=[])
plt.show()

# %% [markdown]
# And here is what even steps in the logarithm mean:

# %%
print("Even steps:                 ", np.linspace(0.01, 100, 5).round(2).tolist())
print("Even steps in the logarithm:", (10 ** np.linspace(-2, 2, 5)).round(2).tolist())

# %% [markdown]
# **Your task.** Write `random_settings(bounds, n, seed)`. `bounds` is a list of `(low, high)` pairs
# of positive numbers, one pair for each hyperparameter. Return an array with `n` rows and a column
# for each pair, every value drawn log-uniformly and independently of the others. Use any generator,
# such as `np.random.default_rng(seed)`. The same seed must give the same array, and another seed
# another.


# %% answer="random_settings"
def random_settings(bounds, n, seed):
    """`n` trials, log-uniform within the bounds."""
    ### BEGIN SOLUTION
    low, high = np.log(bounds).T
    rng = np.random.default_rng(seed)
    return np.exp(rng.uniform(low, high, size=(n, len(bounds))))
    ### END SOLUTION


# %% test="random_settings"
trials = np.asarray(random_settings([(0.01, 100), (0.0001, 1)], 200, 0), dtype=float)
assert trials.shape == (200, 2), "Return a row for each trial and a column for each pair."
print(f"{(trials[:, 0] < 1).mean():.0%} of the first column is below 1; expect about half.")
many = [np.asarray(random_settings([(0.01, 100), (0.0001, 1)], 1000, seed)) for seed in (1, 1, 2)]
places = np.log10(many[0] / [0.01, 0.0001]) / 4  # from 0 at the low bound to 1 at the high one
assert ((places > -0.001) & (places < 1.001)).all(), "Keep each column within its bounds."
assert (abs(places.mean(axis=0) - 0.5) < 0.06).all(), "Draw the logarithm uniformly."
assert abs(np.corrcoef(places.T)[0, 1]) < 0.2, "Draw the columns independently of each other."
assert (many[0] == many[1]).all() and (many[0] != many[2]).any(), "`seed` must decide the trials."

# %% [markdown]
# ## 3. Bayesian search
#
# Grid and random search ignore their own results. **Bayesian search** fits a cheap model, the
# *surrogate*, to the trials so far. For any setting, it predicts the score as a mean $\mu$ with a
# standard deviation $\sigma$. The next trial goes where the **expected improvement** over the best
# score so far, $b$, is greatest:
#
# $$\mathrm{EI} = (\mu - b)\,\Phi(z) + \sigma\,\varphi(z), \qquad z = \frac{\mu - b}{\sigma}$$
#
# $\Phi$ is `norm.cdf` and $\varphi$ is `norm.pdf`. The first term favours settings that look good,
# and the second favours those that we know little about. This pays when each trial is slow.
#
# You can check the idea by simulation. The best score so far is 0.60. The second candidate looks
# worse, but it is so uncertain that it has more to offer:

# %%
for toy_mean, toy_std in [(0.59, 0.01), (0.55, 0.1)]:
    toy_scores = np.random.default_rng(0).normal(toy_mean, toy_std, 10_000)
    print(f"{toy_mean} ± {toy_std}: gains {np.maximum(toy_scores - 0.6, 0).mean():.4f} on average")

# %% [markdown]
# The usual surrogate is a [Gaussian
# process](https://scikit-learn.org/stable/modules/gaussian_process.html).
#
# **Your task.** Write `expected_improvement(mean, std, best)`. `mean` and `std` are arrays with a
# value for each candidate, and `best` is a number. Higher scores are better. Return an array or a
# list of EI. Where `std` is 0 there is no doubt left: EI is `mean - best`, or 0 if that is
# negative.


# %% answer="expected_improvement"
def expected_improvement(mean, std, best):
    """By how much each candidate is expected to beat `best`."""
    ### BEGIN SOLUTION
    gain = mean - best
    z = gain / np.where(std > 0, std, 1)
    return np.where(std > 0, gain * norm.cdf(z) + std * norm.pdf(z), np.maximum(gain, 0))
    ### END SOLUTION


# %% test="expected_improvement"
# Four invented trials of one hyperparameter, and a Gaussian process as the surrogate.
tried, scored = np.array([[-4.0], [-2.8], [-2.2], [0.0]]), np.array([0.42, 0.58, 0.61, 0.45])
surrogate = GaussianProcessRegressor(Matern(1.2, nu=2.5), optimizer=None, normalize_y=True)
candidates = np.linspace(-4, 0, 100)
mu, sigma = surrogate.fit(tried, scored).predict(candidates[:, None], return_std=True)
hope = np.asarray(expected_improvement(mu, sigma, scored.max()), dtype=float)
assert hope.shape == (100,), "Return one value for each candidate."

fig, (top, bottom) = plt.subplots(2, figsize=(7, 3.6), sharex=True, height_ratios=[2, 1])
top.fill_between(candidates, mu - 2 * sigma, mu + 2 * sigma, alpha=0.2)
top.plot(candidates, mu, "-", tried, scored, "ko")
top.set(ylabel="Score", title="Trials, and the surrogate's mean ± 2 std")
bottom.plot(candidates, hope, "-", candidates[hope.argmax()], hope.max(), "v")
bottom.margins(y=0.2)
bottom.set(xlabel="log10 of the hyperparameter (the triangle is the next trial)", ylabel="EI")
plt.show()
same_as_solution(
    expected_improvement(np.array([0.5, 0.7, 0.7, 0.5, 0.6]), np.array([0.2, 0.1, 0, 0, 0]), 0.6),
    "Follow the formula. The last three candidates have a `std` of 0, which needs the rule "
    "in the task.",
)

# %% [markdown]
# ## 4. Evolutionary search
#
# **Evolutionary search** keeps a *population* of settings. In each generation the best survive
# (*selection*), and the rest make way for slightly changed copies of the survivors (*mutation*).
# Fuller versions, such as SciPy's `differential_evolution`, also mix settings from several parents.
# Neither this nor Bayesian search is sure to beat random search on a small problem.
#
# `np.argsort` gives positions from the lowest value up, and they can pick rows. `np.clip` keeps
# values within bounds:

# %%
toy_settings, toy_scores = np.array([[1, 10], [2, 20], [3, 30]]), np.array([0.6, 0.9, 0.4])
print("From worst to best:", toy_settings[np.argsort(toy_scores)].tolist())
print("Clipped to 0 and 5:", np.clip([-2, 3, 8], 0, 5))

# %% [markdown]
# **Your task.** Write `next_generation(population, scores, mutations, low, high)`. `population` is
# an array with an even number of rows, one setting a row. `scores` has a score for each; higher is
# better, and none are equal. The better half survive unchanged. The best survivor's child is that
# survivor plus `mutations[0]`, the second best's adds `mutations[1]`, and so on. Clip the children
# to lie between the numbers `low` and `high`. Return the survivors and the children as one array,
# with its rows in any order.


# %% answer="next_generation"
def next_generation(population, scores, mutations, low, high):
    """The better half of the population, and a mutated child of each."""
    ### BEGIN SOLUTION
    best_first = np.argsort(-scores)
    survivors = population[best_first[: len(population) // 2]]
    children = np.clip(survivors + mutations, low, high)
    return np.vstack([survivors, children])
    ### END SOLUTION


# %% test="next_generation"
chance = np.random.default_rng(0)
herd = chance.uniform(-3, 3, size=(8, 2))
for generation in range(10):
    fitness = -((herd - [1, -2]) ** 2).sum(axis=1)  # a stand-in for a score, highest at (1, -2)
    if generation % 3 == 0:
        print(f"Generation {generation}: the best setting is", herd[fitness.argmax()].round(2))
    herd = np.asarray(next_generation(herd, fitness, chance.normal(0, 0.4, (4, 2)), -3, 3))
    assert herd.shape == (8, 2), "The population keeps its size."
parents = np.array([[0.0, 1], [2, 2], [-1, 0], [1, -2]])
children = next_generation(
    parents, np.array([0.7, 0.1, 0.9, 0.4]), np.array([[0.5, -4], [0.25, 0.5]]), -3, 3
)
same_as_solution(
    sorted(np.asarray(children).tolist()),
    "The better half survive unchanged. The best one's child gets the first mutation, and "
    "children are clipped.",
)

# %% [markdown]
# ## 5. The one-standard-error rule
#
# However you search, the top few results usually differ by less than their noise. Then prefer the
# simplest. Take the candidate with the best mean score, and its **standard error** (SE): the
# standard deviation of its $k$ fold scores, divided by $\sqrt{k}$. Choose the **simplest**
# candidate whose mean is at least that best mean minus that SE. Folds share training rows, so this
# is a rule of thumb and not a statistical test.
#
# Here depth 6 has the best mean. Depth 4 is the simplest tree that reaches the band below it:

# %% picture=true
depths, means = np.arange(1, 9), np.array([0.42, 0.52, 0.57, 0.605, 0.615, 0.62, 0.61, 0.59])
plt.figure(figsize=(6, 2.6))
plt.axhspan(0.6, 0.62, color="0.88", label="Within one SE of the best")
plt.plot(depths, means, "o-")
plt.plot(4, 0.605, "C3*", markersize=16, label="Chosen")
plt.gca().set(xlabel="Depth", ylabel="Mean F1 (invented)")
plt.legend(loc="lower right")
plt.show()

# %% [markdown]
# **Your task.** Write `one_se_choice(fold_scores)`. It takes a 2-D array with a row for each
# candidate, from the simplest to the most complex, and a column for each fold. Higher is better.
# Return the chosen row's position, counting from 0. Either `ddof` will do.


# %% answer="one_se_choice"
def one_se_choice(fold_scores):
    """The position of the simplest candidate within one standard error of the best."""
    ### BEGIN SOLUTION
    means = fold_scores.mean(axis=1)
    best = means.argmax()
    error = fold_scores[best].std() / np.sqrt(fold_scores.shape[1])
    return np.flatnonzero(means >= means[best] - error)[0]
    ### END SOLUTION


# %% test="one_se_choice"
three_models = np.array(
    [
        [0.905, 0.910, 0.915, 0.920, 0.925],  # mean 0.915
        [0.920, 0.925, 0.930, 0.935, 0.940],  # mean 0.930
        [0.900, 0.920, 0.940, 0.960, 0.980],  # mean 0.940, SE about 0.013
    ]
)
same_as_solution(
    one_se_choice(three_models),
    "The best mean less its SE is about 0.927. Take the first row that reaches it.",
)
wobble = np.array([-1, 1, -1, 1, -1, 1, -1, 1, 0])
# The best row has an SE of about 0.02, and the others vary much more or much less.
races = [
    [(0.55, 0.3), (0.57, 0.01), (0.586, 0.01), (0.595, 0.01), (0.6, 0.06)],
    [(0.5, 0.01), (0.6, 0.06), (0.59, 0.01)],
    [(0.59, 0.001), (0.5, 0.01), (0.6, 0.06)],
]
same_as_solution(
    [one_se_choice(np.array([mean + size * wobble for mean, size in race])) for race in races],
    "Use the best candidate's SE, which divides by the root of the number of folds. Take "
    "the first row within it.",
)

# %% [markdown]
# ## 6. Tune, then test once
#
# Tuning adapts to the data, just as fitting does. So the search's `best_score_` is no longer an
# honest estimate, and you need rows that **took no part in the choice**. Two mistakes spoil them:
# picking the setting with the best test score, and cross-validating with the test rows included.
#
# Back to the customers. One in five leaves, so we score by the F1 of the churn class.
#
# See how much choosing can flatter. Here every setting is equally good, with a true score of 0.60,
# and each measurement is off by about 0.03:

# %%
toy_measured = np.random.default_rng(0).normal(0.6, 0.03, (100, 500))
for toy_n in (1, 5, 500):
    toy_best = toy_measured[:, :toy_n].max(axis=1)
    print(f"The best of {toy_n:>3} settings seems to score {toy_best.mean():.2f}")

# %% [markdown]
# **Your task.** Write `tune_and_test(X_train, y_train, X_test, y_test)`.
#
# 1. For each depth in 2, 3, 5, 8 and 12, cross-validate
#    `DecisionTreeClassifier(max_depth=depth, random_state=42)` on the training set, by F1, with
#    `StratifiedKFold(5, shuffle=True, random_state=42)`.
# 2. Choose the depth with the highest mean, and the smallest on a tie. (Do not use the
#    one-standard-error rule here.)
# 3. Refit that tree on the whole training set, and score it once on the test set.
#
# Return `(best_depth, test_f1)`. The features are numeric DataFrames with nothing missing, and the
# labels are Series of 0 and 1.


# %% answer="tune_and_test"
def tune_and_test(X_train, y_train, X_test, y_test):
    """The depth that cross-validation picks, and the refitted tree's F1 on the test set."""
    ### BEGIN SOLUTION
    folds = StratifiedKFold(5, shuffle=True, random_state=42)
    tree = DecisionTreeClassifier(random_state=42)
    search = GridSearchCV(tree, {"max_depth": [2, 3, 5, 8, 12]}, cv=folds, scoring="f1")
    search.fit(X_train.to_numpy(), y_train.to_numpy())  # many small fits are quicker on arrays
    return search.best_params_["max_depth"], f1_score(y_test, search.predict(X_test.to_numpy()))
    ### END SOLUTION


# %% test="tune_and_test"
chosen_depth, test_f1 = tune_and_test(X[:750], y[:750], X[750:], y[750:])
assert chosen_depth in (2, 3, 5, 8, 12), "Return the depth first."
assert 0 <= test_f1 <= 1, "F1 lies between 0 and 1."
print(f"Depth {chosen_depth}, test F1 {test_f1:.3f}")
same_as_solution(
    [chosen_depth, test_f1],
    "Choose by mean F1 on the seeded folds of the training set, refit on all of that set, "
    "and score the test set once.",
    within=1e-3,
    drift=0.05,
)

# %% [markdown]
# ## 7. Nested cross-validation
#
# One test set gives one number, and a small one gives a noisy number. **Nested cross-validation**
# repeats the last exercise with each *outer* fold as the test set in turn. A whole search, with its
# own *inner* folds, runs on the outer fold's training rows.
#
# The outer folds may choose different depths, and that is fine: what you measure is the procedure
# "search, then refit", not one depth. For the model that you hand over, run that procedure once
# more on all the rows.
#
# Here is one outer round. The held-out third takes no part until the last line:

# %% picture=true
plan = np.full((5, 6), np.nan)
plan[:4, :4], plan[4] = np.eye(4), [0, 0, 0, 0, 1, 1]
plt.figure(figsize=(6.5, 2))
plt.pcolormesh(plan, cmap="Blues", vmin=-0.3, edgecolors="white")
plt.xticks([2, 5], ["The outer fold's training rows", "Its held-out rows"])
plt.yticks([2, 4.5], ["Inner folds,\nfor every depth", "Refit the best"])
plt.gca().set(title="Light: learned from. Dark: scored on.", ylim=(5, 0))
plt.show()

# %% [markdown]
# scikit-learn has an [example that measures the optimism of not
# nesting](https://scikit-learn.org/stable/auto_examples/model_selection/plot_nested_cross_validation_iris.html).
#
# **Your task.** Write `nested_scores(X, y, cv)`, which returns the F1 of each fold of the outer
# splitter `cv`, in order, as an array or a list. Within each, choose the depth and refit exactly as
# in `tune_and_test`: the same tree, depths, tie rule and seeded inner splitter. A search is itself
# a model, with `fit` and `predict`.


# %% answer="nested_scores"
def nested_scores(X, y, cv):
    """The F1 of each outer fold, with the depth chosen from its training rows alone."""
    ### BEGIN SOLUTION
    folds = StratifiedKFold(5, shuffle=True, random_state=42)
    tree = DecisionTreeClassifier(random_state=42)
    search = GridSearchCV(tree, {"max_depth": [2, 3, 5, 8, 12]}, cv=folds, scoring="f1")
    return cross_val_score(search, X.to_numpy(), y.to_numpy(), cv=cv, scoring="f1")
    ### END SOLUTION


# %% test="nested_scores"
outer = StratifiedKFold(3, shuffle=True, random_state=0)
nested = np.asarray(nested_scores(X, y, outer), dtype=float)
assert nested.shape == (3,), "Return one score for each outer fold."
print(f"Nested F1 {nested.mean():.3f} ± {nested.std():.3f}; by fold:", nested.round(3))
same_as_solution(
    nested,
    "In each fold of `cv`, search by F1 on its training rows alone, with the seeded inner "
    "folds, and refit before you score.",
    within=1e-3,
    drift=0.1,
)

# %% [markdown]
# ### Which score goes in the report?
#
# **Question (2 points).** A colleague searches 500 settings, with `random_state` among the
# hyperparameters, and gets a `best_score_` of 0.69. Nested cross-validation of the same search
# gives 0.61 ± 0.04. Why do the two differ, and which belongs in the report? What do you make of
# searching over `random_state`? Which model should the shop be given?

# %% [markdown] written="which_score" points=2
# The best of 500 noisy scores is partly the luckiest, and the same folds both chose and scored it,
# so 0.69 is optimistic. Report 0.61 ± 0.04: its outer folds took no part in any choice. A seed says
# nothing about customers, so searching over it only collects luck; fix it beforehand. The shop
# should get the result of running the search on all the rows and refitting its winner on them, not
# the model of the best outer fold.
#
# Rubric:
#
# - [0.5] Says that choosing and scoring on the same folds makes the maximum optimistic.
# - [0.5] Reports the nested score, with its spread.
# - [0.5] Says that a seed is fixed, never tuned.
# - [0.5] Gives the shop the result of searching and refitting on all the rows.
