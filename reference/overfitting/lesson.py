# %% [markdown]
# # Overfitting and regularisation
#
# A model can fail in two opposite ways. It **underfits** when it is too simple to capture the
# pattern, and **overfits** when it learns accidents of its training rows as well. The cures are
# opposite too, so before MercaFresh pays for more data or a bigger model, you need a diagnosis.
#
# First you will draw the two curves that give one. Then you will treat an overfitted regression
# with a penalty on its weights. Your functions are graded on **other customers**, so compute
# everything from their arguments, and do not round. `X` is always a DataFrame of numbers with
# nothing missing, `y` is a Series, and `cv` is a splitter.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, Ridge
from sklearn.metrics import f1_score, root_mean_squared_error
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    StratifiedKFold,
    cross_val_score,
    cross_validate,
    learning_curve,
    validation_curve,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

customers = pd.read_csv("churn_complete.csv")
X_churn, y_churn = customers.drop(columns="churn"), customers["churn"]
churn_folds = StratifiedKFold(4, shuffle=True, random_state=42)


def draw_curves(steps, train, validation, xlabel):
    _, ax = plt.subplots(figsize=(6, 3))
    ax.plot(steps, train, "o-", label="Training rows")
    ax.plot(steps, validation, "s-", label="Held-out rows")
    ax.fill_between(steps, validation, train, color="grey", alpha=0.15, label="The gap")
    ax.set(xlabel=xlabel, xticks=steps, ylabel="Mean F1")
    ax.legend()
    plt.show()


# %% [markdown]
# ## Too simple, and too clever
#
# Three trees have learned from the same 40 noisy points. The dashed curve is the truth:

# %% picture=true
truth_x = np.linspace(0, 6, 300)[:, None]
seen_x = np.random.default_rng(1).uniform(0, 6, (40, 1))
seen_y = np.sin(seen_x[:, 0]) + np.random.default_rng(2).normal(0, 0.35, 40)
fig, axes = plt.subplots(1, 3, figsize=(9, 2.4))
for ax, levels, verdict in zip(
    axes, [1, 3, 20], ["underfits", "about right", "overfits"], strict=True
):
    ax.plot(truth_x, np.sin(truth_x), "k--", seen_x, seen_y, "C7.", linewidth=1)
    ax.plot(truth_x, DecisionTreeRegressor(max_depth=levels).fit(seen_x, seen_y).predict(truth_x))
    ax.set(title=f"Depth {levels}: {verdict}", xticks=[], yticks=[])
plt.show()

# %% [markdown]
# The last tree passes through every point, and is further from the truth than the second. With
# eight columns you cannot draw this, so you need scores that tell the same story.
#
# ## 1. The validation curve
#
# A *validation curve* turns one knob of complexity, here a tree's depth, and records two scores at
# each setting: on the rows that the model learned from, and on held-out rows. The training score
# tends to rise for ever. The held-out score rises while the model finds real patterns, and falls
# once it starts to memorise. Use the same folds at every setting, so that only the knob changes.
#
# Here is one step of such a curve, by recall on two folds:

# %%
toy_result = cross_validate(
    DecisionTreeClassifier(max_depth=8, random_state=0),
    X_churn[:200],
    y_churn[:200],
    cv=2,
    scoring="recall",
    return_train_score=True,
)
print("On training rows:", toy_result["train_score"].round(2))
print("On held-out rows:", toy_result["test_score"].round(2))

# %% [markdown]
# The guide covers both [validation and learning
# curves](https://scikit-learn.org/stable/modules/learning_curve.html).
#
# **Your task.** Write `depth_curve(X, y, depths, cv)`. For each depth in the list, cross-validate
# `DecisionTreeClassifier(max_depth=depth, random_state=42)` on the folds of `cv`, taking each
# fold's F1 (of the class 1) on its training rows and on its held-out rows. Return
# `(train, validation)`: two arrays or lists with the **mean over the folds** for each depth.
# `validation_curve` can help, and so can `cross_validate(..., return_train_score=True)`.


# %% answer="depth_curve"
def depth_curve(X, y, depths, cv):
    """(train, validation): the mean F1 at each depth."""
    ### BEGIN SOLUTION
    tree = DecisionTreeClassifier(random_state=42)
    train, validation = validation_curve(
        tree, X, y, param_name="max_depth", param_range=depths, cv=cv, scoring="f1"
    )
    return train.mean(axis=1), validation.mean(axis=1)
    ### END SOLUTION


# %% test="depth_curve"
by_depth = depth_curve(X_churn, y_churn, [1, 3, 5, 8, 14], churn_folds)
assert np.shape(by_depth) == (2, 5), "Return two sequences, each with one mean for each depth."
draw_curves([1, 3, 5, 8, 14], *by_depth, "Depth of the tree")
same_as_solution(
    np.asarray(by_depth)[:, :3],
    "Return (train, validation). Each is the mean F1 over the folds of `cv`, for the seeded "
    "tree at each depth.",
    drift=0.03,
)

# %% [markdown]
# ## 2. The learning curve
#
# A *learning curve* keeps the model fixed and varies the number of training rows. It answers a
# question about money: would more data help? If a wide gap is still closing at the right-hand
# edge, probably. If the curves have already met at a poor score, more rows of the same kind will
# not; you need better features or a more flexible model.
#
# `learning_curve` returns three things. The scores have a row for each size and a column for each
# fold:

# %%
toy_sizes, _, toy_held_out = learning_curve(
    DecisionTreeClassifier(max_depth=2, random_state=0),
    X_churn[:300],
    y_churn[:300],
    train_sizes=[20, 150],
    cv=2,
)
print("Sizes:", toy_sizes, "Held-out accuracy:", toy_held_out.round(2), sep="\n")

# %% [markdown]
# **Your task.** Write `size_curve(model, X, y, sizes, cv)`, where `sizes` is a rising list of row
# counts. In each fold and for each size, fit the model on the **first** `size` of that fold's
# training rows, with no further shuffling. Take its F1 on those same `size` rows, and on the whole
# held-out fold. Return `(train, validation)`, with the mean over the folds for each size.
# `learning_curve` does most of this.


# %% answer="size_curve"
def size_curve(model, X, y, sizes, cv):
    """(train, validation): the mean F1 at each training size."""
    ### BEGIN SOLUTION
    _, train, validation = learning_curve(model, X, y, train_sizes=sizes, cv=cv, scoring="f1")
    return train.mean(axis=1), validation.mean(axis=1)
    ### END SOLUTION


# %% test="size_curve"
medium_tree = DecisionTreeClassifier(max_depth=5, random_state=42)
by_size = size_curve(medium_tree, X_churn, y_churn, [50, 150, 400, 750], churn_folds)
assert np.shape(by_size) == (2, 4), "Return two sequences, each with one mean for each size."
draw_curves([50, 150, 400, 750], *by_size, "Training rows (a tree of depth 5)")
same_as_solution(
    size_curve(DecisionTreeClassifier(max_depth=1), X_churn, y_churn, [200, 450], KFold(2)),
    "Fit on the first `size` of each fold's training rows. Score by F1 on those same rows, "
    "and on the whole held-out fold.",
    drift=0.03,
)

# %% [markdown]
# ## 3. Reading the gap
#
# Two separate questions make the diagnosis. *Is the model good enough even on its own training
# rows?* If not, it underfits. *Does it lose much on held-out rows?* If so, it overfits. A model can
# do both at once. "Good enough" and "much" depend on the problem, so they are arguments here.
#
# With a goal of 0.6 and a largest gap of 0.1:
#
# | Training | Held out | Diagnosis | What to try |
# |---|---|---|---|
# | 0.45 | 0.43 | underfits | more flexibility, or better features |
# | 0.99 | 0.65 | overfits | less flexibility, a penalty, or more rows |
# | 0.55 | 0.30 | both | another kind of model, or better features |
# | 0.70 | 0.66 | neither | nothing, unless you raise the goal |
#
# **Your task.** Write `diagnose(train_score, validation_score, goal, max_gap)` for scores where
# higher is better. The model underfits if `train_score` is below `goal`. It overfits if
# `train_score` exceeds `validation_score` by more than `max_gap`. Exactly on a limit is no fault.
# Return `"underfit"`, `"overfit"`, `"both"` or `"neither"`.


# %% answer="diagnose"
def diagnose(train_score, validation_score, goal, max_gap):
    """One of "underfit", "overfit", "both" and "neither"."""
    ### BEGIN SOLUTION
    under = train_score < goal
    over = train_score - validation_score > max_gap
    if under and over:
        return "both"
    return "underfit" if under else "overfit" if over else "neither"
    ### END SOLUTION


# %% test="diagnose"
same_as_solution(
    diagnose(0.45, 0.43, goal=0.6, max_gap=0.1),
    "The training score is below the goal, and the gap is small.",
)
same_as_solution(
    diagnose(0.99, 0.65, goal=0.6, max_gap=0.1),
    "The training score reaches the goal, and the gap is large.",
)
same_as_solution(
    diagnose(0.70, 0.66, goal=0.6, max_gap=0.1),
    "The training score reaches the goal, and the gap is small.",
)
scores = {
    "both": (0.5, 0.25),
    "on both limits": (0.625, 0.5),
    "better held out": (0.75, 0.9375),
    "held out below the goal": (0.6875, 0.59375),
}
same_as_solution(
    {case: diagnose(*pair, 0.625, 0.125) for case, pair in scores.items()},
    "The goal is 0.625 and `max_gap` is 0.125. Test the two rules separately. Exactly on a "
    "limit is no fault.",
)

# %% [markdown]
# A gap is a symptom, not the thing to minimise: a constant model has none. Choose between models by
# their held-out scores, and use the gap to decide what to try next.
#
# ## 4. Ridge: make large weights cost something
#
# Linear models overfit too, when there are many columns and few rows. MercaFresh wants to predict
# next quarter's spending from a pilot of 80 customers. It has 8 real features, and 32 survey
# answers that (as only we know) are pure noise.

# %%
pilot = pd.read_csv("spending.csv")
X_spend, y_spend = pilot.drop(columns="spend_eur"), pilot["spend_eur"]
spend_folds = KFold(5, shuffle=True, random_state=42)
RMSE = "neg_root_mean_squared_error"  # negated, so that higher is better

plain = cross_validate(
    LinearRegression(), X_spend, y_spend, cv=spend_folds, scoring=RMSE, return_train_score=True
)
for side, key in [("training", "train_score"), ("held-out", "test_score")]:
    print(f"RMSE on {side} rows: €{-plain[key].mean():.0f} ± {plain[key].std():.0f}")

# %% [markdown]
# With 40 weights to play with, least squares uses the noise to explain the training rows. **Ridge**
# regression charges for large weights. It finds the weights $w$ and intercept $b$ that minimise
#
# $$\sum_i (y_i - x_i \cdot w - b)^2 + \alpha \sum_j w_j^2 .$$
#
# The intercept is not charged: it only says where the target's zero is. To get it out of the way,
# subtract each column's mean from $X$ and the target's mean from $y$, giving $X_c$ and $y_c$. Then
#
# $$(X_c^\top X_c + \alpha I)\, w = X_c^\top y_c, \qquad b = \bar y - \bar x \cdot w ,$$
#
# where $I$ is the identity matrix and $\bar x$ holds the column means.
#
# With one column, all of this is a single division. Watch the penalty pull a slope of 3 towards
# zero:

# %%
toy_x, toy_y = np.array([-1, 0, 1]), np.array([-3, 0, 3])  # both are centred already
for toy_alpha in (0, 1, 10, 100):
    print(f"alpha = {toy_alpha:>3}: slope {toy_x @ toy_y / (toy_x @ toy_x + toy_alpha):.2f}")

# %% [markdown]
# The guide covers [ridge, the lasso and the elastic
# net](https://scikit-learn.org/stable/modules/linear_model.html).
#
# **Your task.** Write `ridge_weights(X, y, alpha)` for `alpha` > 0, and return `(w, b)`, with `w`
# an array or a list in the order of the columns. Do not rescale the columns here.
# `np.linalg.solve(A, v)` solves $Aw = v$, and `@` multiplies matrices.


# %% answer="ridge_weights"
def ridge_weights(X, y, alpha):
    """(w, b) of ridge regression, with no penalty on the intercept."""
    ### BEGIN SOLUTION
    X, y = X.to_numpy(float), y.to_numpy(float)
    Xc, yc = X - X.mean(axis=0), y - y.mean()
    w = np.linalg.solve(Xc.T @ Xc + alpha * np.eye(X.shape[1]), Xc.T @ yc)
    return w, y.mean() - X.mean(axis=0) @ w
    ### END SOLUTION


# %% test="ridge_weights"
slope, intercept = ridge_weights(pd.DataFrame({"x": [1.0, 2, 3]}), pd.Series([2.0, 4, 6]), 2)
assert np.allclose(slope, [1]), "This penalty halves the least-squares slope of 2."
assert np.isclose(intercept, 2), "The line still passes through the means, (2, 4)."
same_as_solution(
    ridge_weights(X_spend.iloc[:20, :3], y_spend[:20], 50),
    "Centre each column by its own mean, do not rescale, and leave the intercept out of the "
    "penalty.",
)

# %% [markdown]
# ## 5. Lasso: set weights to zero
#
# The **lasso** charges for $\sum |w_j|$ instead. A square becomes negligible near zero and an
# absolute value does not, so ridge only shrinks weights, while the lasso sets weak ones to exactly
# zero. Either penalty depends on units: measure a column in cents rather than euros, and its weight
# becomes a hundred times smaller, which makes it a hundred times cheaper for the lasso and ten
# thousand times cheaper for ridge. So **standardise first**.

# %% picture=true
standard = StandardScaler().fit_transform(X_spend)  # for the picture only: nothing is scored
fig, axes = plt.subplots(1, 2, figsize=(8, 3), sharey=True)
for ax, penalised, powers in zip(axes, [Ridge, Lasso], [(0, 4), (-0.5, 2.3)], strict=True):
    strengths = np.logspace(*powers, 12)
    path = np.array([penalised(alpha=a).fit(standard, y_spend).coef_ for a in strengths])
    noise = ax.plot(np.log10(strengths), path[:, 8:], color="silver", linewidth=0.8)
    real = ax.plot(np.log10(strengths), path[:, :8], color="C0")
    ax.set(title=penalised.__name__, xlabel="log10 of alpha")
axes[0].set_ylabel("Weight")
axes[0].legend([real[0], noise[0]], ["Real features", "Noise"])
plt.show()

# %% [markdown]
# Each line is one weight, as the penalty grows.
#
# In this small case, the second column matters only a little. Ridge keeps it, and the lasso drops
# it:

# %%
toy_X, toy_y = [[1, 1], [1, -1], [-1, 1], [-1, -1]], [5.2, 4.8, -4.8, -5.2]
print("Ridge:", Ridge(alpha=0.5).fit(toy_X, toy_y).coef_.round(2))
print("Lasso:", Lasso(alpha=0.5).fit(toy_X, toy_y).coef_.round(2))

# %% [markdown]
# **Your task.** Write `lasso_survivors(X, y, alpha)`. Standardise the columns of `X`, fit
# `Lasso(alpha=alpha)` on all the rows, and return a list of the **names** of the columns whose
# weight is not zero, in any order.


# %% answer="lasso_survivors"
def lasso_survivors(X, y, alpha):
    """The names of the columns that the lasso keeps."""
    ### BEGIN SOLUTION
    lasso = Lasso(alpha=alpha).fit(StandardScaler().fit_transform(X), y)
    return list(X.columns[lasso.coef_ != 0])
    ### END SOLUTION


# %% test="lasso_survivors"
for strength in (5, 15, 40):
    kept = list(lasso_survivors(X_spend, y_spend, strength))
    assert set(kept) <= set(X_spend.columns), "Return column names."
    print(f"alpha = {strength}: {len(kept)} columns")
print(kept)
same_as_solution(
    sorted(lasso_survivors(X_spend.iloc[:, :12], y_spend, 16)),
    "Standardise, fit with the `alpha` given, and name every column whose weight is not "
    "zero, negative ones too.",
)

# %% [markdown]
# Do not read too much into the list. Noise can survive by luck, and of two similar columns the
# lasso tends to keep one, almost at random. Nor may you cross-validate on the survivors alone:
# every row's target helped to choose them.
#
# ## 6. Elastic net: some of each
#
# The **elastic net** mixes the two penalties, so that it drops useless columns but lets similar
# ones share their weight. `l1_ratio` is the lasso's part of the mix. (scikit-learn's `Ridge` sums
# the squared errors, while `Lasso` and `ElasticNet` average them, so their alphas are on different
# scales. In classifiers the knob is `C`, an inverse: a *smaller* `C` is a stronger penalty.)
#
# Give both models two copies of one column, and see what each does with them:

# %%
toy_twins, toy_y = [[1, 1], [0, 0], [-1, -1]], [6, 0, -6]
print("Lasso:      ", Lasso(alpha=0.5).fit(toy_twins, toy_y).coef_.round(2))
print("Elastic net:", ElasticNet(alpha=0.5, l1_ratio=0.5).fit(toy_twins, toy_y).coef_.round(2))

# %% [markdown]
# **Your task.** Write `elastic_net_errors(X, y, cv, alpha, l1_ratio)`. Return the held-out RMSE of
# each fold of `cv`, in order and positive, as an array or a list. The model is `StandardScaler()`
# followed by `ElasticNet(alpha=alpha, l1_ratio=l1_ratio)`, and both steps must learn from the
# fold's training rows alone.


# %% answer="elastic_net_errors"
def elastic_net_errors(X, y, cv, alpha, l1_ratio):
    """The held-out RMSE of each fold."""
    ### BEGIN SOLUTION
    model = make_pipeline(StandardScaler(), ElasticNet(alpha=alpha, l1_ratio=l1_ratio))
    return -cross_val_score(model, X, y, cv=cv, scoring=RMSE)
    ### END SOLUTION


# %% test="elastic_net_errors"
for strength, mix in [(0.3, 0.5), (8, 0.99), (50, 0.5)]:
    errors = np.asarray(elastic_net_errors(X_spend, y_spend, spend_folds, strength, mix))
    assert errors.shape == (5,), "Return one RMSE for each fold."
    print(f"alpha = {strength}, l1_ratio = {mix}: €{errors.mean():.0f} ± {errors.std():.0f}")
same_as_solution(
    elastic_net_errors(X_spend.iloc[:, :10], y_spend, KFold(3), 2, 0.8),
    "Pass on both settings, scale inside each fold of `cv`, and return each fold's RMSE as "
    "a positive number.",
    within=1e-3,
)

# %% [markdown]
# ## 7. Choose the strength, then refit
#
# Too little penalty overfits and too much underfits, so alpha needs a validation curve of its own.
# The training error cannot choose it, since that always prefers the weakest penalty.
#
# A [grid search](https://scikit-learn.org/stable/modules/grid_search.html) tries each value on the
# same folds, and then refits the winner on all the rows. Here it chooses a tree's depth:

# %%
toy_search = GridSearchCV(
    DecisionTreeRegressor(random_state=0), {"max_depth": [1, 9]}, cv=2, scoring=RMSE
)
toy_search.fit(X_spend.iloc[:, :8].to_numpy(), y_spend)
print(toy_search.best_params_, "with a score of", round(toy_search.best_score_))

# %% [markdown]
# **Your task.** Write `tuned_ridge(X, y, alphas, cv)`. The model is `StandardScaler()` followed by
# `Ridge(alpha=alpha)`, both fitted inside each fold. Choose from the list `alphas` the one with the
# lowest mean of the folds' held-out RMSE. Then **refit** the model on all the rows. Return
# `(model, rmse)`: a fitted pipeline (or search) whose `predict` takes unscaled rows, and that
# lowest mean, as a positive number. With `GridSearchCV` and `make_pipeline`, the setting's name is
# `"ridge__alpha"`.


# %% answer="tuned_ridge"
def tuned_ridge(X, y, alphas, cv):
    """(model, rmse): the refitted best model, and its cross-validated RMSE."""
    ### BEGIN SOLUTION
    model = make_pipeline(StandardScaler(), Ridge())
    search = GridSearchCV(model, {"ridge__alpha": alphas}, cv=cv, scoring=RMSE).fit(X, y)
    return search.best_estimator_, -search.best_score_
    ### END SOLUTION


# %% test="tuned_ridge"
best_ridge, best_rmse = tuned_ridge(X_spend, y_spend, [0.1, 10, 1000], spend_folds)
assert best_rmse > 0, "An RMSE is positive."
print(f"Best RMSE €{best_rmse:.0f}; predictions:", best_ridge.predict(X_spend.head(3)).round())
same_as_solution(
    {"rmse": best_rmse, "predictions": best_ridge.predict(X_spend.head(3))},
    "Choose by the mean of the folds' RMSE, and return the scaler and ridge refitted on all "
    "the rows.",
)

# %% [markdown]
# That RMSE is the best of several tries, so it is a little optimistic. The `model_selection` lab
# shows how to get a fair one.

# %% [markdown]
# ### Would more data help?
#
# **Question (3 points).** MercaFresh can pay to label 5,000 more customers. (a) From your curves,
# diagnose the trees of depth 1 and depth 14. (b) For which of the depths 1 and 5 are the new rows
# more likely to help, and why? (c) A colleague rejects ridge because "it makes the training error
# worse". Reply.

# %% [markdown] written="advise_on_data" points=3
# (a) Depth 1 underfits: both scores are low and close together. Depth 14 overfits: it is almost
# perfect on its training rows and far worse on held-out ones. (b) Depth 5. Its gap narrows and its
# held-out score rises as rows are added. Depth 1 does badly even on its training rows, and more
# rows cannot give it a second question to ask. (c) A penalty always raises the training error,
# because least squares already has the lowest possible. What it gives up is mostly the fit to
# noise, and we judge by held-out error, which here is lower with the penalty.
#
# Rubric:
#
# - [0.5] Argues from the two scores that depth 1 underfits.
# - [0.5] Argues from the two scores that depth 14 overfits.
# - [1] Says that depth 5 gains more from new rows, from its gap or its learning curve.
# - [1] Says that a higher training error is expected, and that held-out error decides.
