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

# %% [markdown]
# ## 4. Evolutionary search
#
# **Evolutionary search** keeps a *population* of settings. In each generation the best survive
# (*selection*), and the rest make way for slightly changed copies of the survivors (*mutation*).
# Fuller versions, such as SciPy's `differential_evolution`, also mix settings from several parents.
# Neither this nor Bayesian search is sure to beat random search on a small problem.
#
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

# %% [markdown]
# ## 5. The one-standard-error rule
#
# However you search, the top few results usually differ by less than their noise. Then prefer the
# simplest. Take the candidate with the best mean score, and its **standard error** (SE): the
# standard deviation of its $k$ fold scores, divided by $\sqrt{k}$. Choose the **simplest**
# candidate whose mean is at least that best mean minus that SE. Folds share training rows, so this
# is a rule of thumb and not a statistical test.
#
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
assert one_se_choice(three_models) == 1

# %% [markdown]
# ## 6. Tune, then test once
#
# Tuning adapts to the data, just as fitting does. So the search's `best_score_` is no longer an
# honest estimate, and you need rows that **took no part in the choice**. Two mistakes spoil them:
# picking the setting with the best test score, and cross-validating with the test rows included.
#
# Back to the customers. One in five leaves, so we score by the F1 of the churn class.
#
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

# %% [markdown]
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
# Rubric, 0.5 each: choosing and scoring on the same folds makes the maximum optimistic; reports the
# nested score with its spread; a seed is fixed, never tuned; search and refit on all the rows.
