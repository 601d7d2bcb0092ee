# %% [markdown]
# # Ensembles and deeper networks
#
# One decision tree is easy to read, but a slightly different sample of customers grows a very
# different tree. MercaFresh, an online grocer, wants a steadier guess at who will leave (*churn*).
# An **ensemble** combines several models, and works when their errors differ, so that some cancel.
#
# You will build the three main kinds yourself: **bagging** averages models grown side by side,
# **boosting** adds models that repair each other in turn, and **stacking** learns how to weigh
# different models. Then you will train a deeper neural network, and stop it in time.
#
# Fill in each cell that says `YOUR CODE HERE` or `YOUR ANSWER HERE`. Your functions are graded on
# **other data**, so compute everything from their arguments, and do not round. Each is graded on
# its own: do not call one from another. Throughout, `X` and `X_new` are numeric DataFrames with
# nothing missing, `y` is a Series, and a *chance* is the predicted probability of churn, which is
# column 1 of `predict_proba`. A list will do for an array.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

customers = pd.read_csv("churn_complete.csv")
features, labels = customers.drop(columns="churn"), customers["churn"]
# The rows are in random order. We fit on 700, and look at the other 300 as we go.
X, y, X_valid, y_valid = features[:700], labels[:700], features[700:], labels[700:]


def report(name, chances):
    """ROC AUC: how often a leaver gets a higher chance than a stayer. Guessing scores 0.5."""
    print(f"{name}: validation AUC {roc_auc_score(y_valid, chances):.3f}")


# %% [markdown]
# ## 1. Bagging
#
# We would like many training sets, and have one. So we draw *bootstrap samples*, or **bags**: $n$
# rows picked from our $n$ **with replacement**. Each bag holds some rows several times and misses
# about 37% of them. Fit a model to each bag and average the predictions, and much of each model's
# jumpiness (its *variance*) cancels. An error that they all share (*bias*) stays, so bagging helps
# deep trees a lot, and a straight line hardly at all.
#
# Each grey line below is a deep tree, fitted to one bag of the same points. Their mean is calmer
# than any of them:

# %% picture=true
sampler, grid = np.random.default_rng(0), np.linspace(0, 6, 200)[:, None]
seen_x = sampler.uniform(0, 6, (40, 1))
seen_y = np.sin(seen_x[:, 0]) + sampler.normal(0, 0.4, 40)
curves = [
    DecisionTreeRegressor().fit(seen_x[rows], seen_y[rows]).predict(grid)
    for rows in sampler.integers(40, size=(25, 40))
]
plt.figure(figsize=(7, 2.6))
plt.plot(grid, np.transpose(curves), color="0.85", linewidth=0.8)
plt.plot(seen_x, seen_y, "k.")
plt.plot(grid, np.mean(curves, axis=0), linewidth=2, label="Mean of 25 trees")
plt.legend()
plt.show()

# %% [markdown]
# A bag is just a list of row positions:

# %%
toy_bag = [0, 3, 3, 1, 0]
X.iloc[toy_bag, :3]

# %% [markdown]
# The guide covers [bagging, forests, boosting and
# stacking](https://scikit-learn.org/stable/modules/ensemble.html).
#
# **Your task.** Write `bagged_chances(model, X, y, bags, X_new)`. `model` is an unfitted
# classifier, and `bags` is a list of arrays of row **positions** (as for `.iloc`), with repeats.
# Fit a copy of the model to each bag, repeats included. Return an array with the mean of the
# copies' chances for each row of `X_new`. `clone(model)` makes a fresh copy.


# %% answer="bagged_chances"
def bagged_chances(model, X, y, bags, X_new):
    """The mean chance of churn, over one copy of the model for each bag."""
    ### BEGIN SOLUTION
    members = [clone(model).fit(X.iloc[bag], y.iloc[bag]) for bag in bags]
    return np.mean([member.predict_proba(X_new)[:, 1] for member in members], axis=0)
    ### END SOLUTION


# %% test="bagged_chances"
deep_tree = DecisionTreeClassifier(random_state=42)
bags = list(np.random.default_rng(42).integers(len(X), size=(10, len(X))))
bagged = np.asarray(bagged_chances(clone(deep_tree), X, y, bags, X_valid))
assert bagged.shape == (len(X_valid),), "Return one chance for each new row."
report("One tree", deep_tree.fit(X, y).predict_proba(X_valid)[:, 1])
report("Ten bagged trees", bagged)
same_as_solution(
    bagged_chances(GaussianNB(), X, y, bags[:3], X_valid[:5]),
    "Fit a fresh copy to each bag, repeats included, and average the chances of class 1.",
)

# %% [markdown]
# ## 2. Random forests
#
# Bagged trees still resemble each other, since all of them start with the strongest column. A
# **random forest** also offers each split only a random few of the columns. Each tree gets a little
# worse, but they differ more, and the average usually gains. More trees cost time, but do not
# overfit.
#
# A forest nearly memorises its training rows, so its training score says nothing. Luckily, each row
# is missing from about a third of the bags. Predict it with those trees only, and you have an
# **out-of-bag** prediction: a held-out one, with no extra fitting. (Like shuffled folds, this needs
# independent rows. It is too hopeful for a time series, or for repeated customers.)
#
# With six rows and three bags, row 2 would be predicted by the first and third trees:

# %%
for toy_bag in ([0, 0, 1, 3, 4, 4], [1, 2, 2, 3, 5, 5], [0, 1, 1, 4, 5, 5]):
    print("The bag", toy_bag, "leaves out", sorted(set(range(6)) - set(toy_bag)))

# %% [markdown]
# **Your task.** Write `forest_scores(X, y, trees)`. Fit
# `RandomForestClassifier(n_estimators=trees, oob_score=True, random_state=42)` to all the rows.
# Return `(training_f1, out_of_bag_f1)`, both the F1 of the churn class. The first scores the
# forest's `predict` on `X`. For the second, its `oob_decision_function_` is laid out like the
# result of `predict_proba`: predict churn where the chance is **above** 0.5, not equal to it.


# %% answer="forest_scores"
def forest_scores(X, y, trees):
    """A forest's F1 on its own training rows, and out of bag."""
    ### BEGIN SOLUTION
    forest = RandomForestClassifier(n_estimators=trees, oob_score=True, random_state=42).fit(X, y)
    out_of_bag = forest.oob_decision_function_[:, 1] > 0.5
    return f1_score(y, forest.predict(X)), f1_score(y, out_of_bag)
    ### END SOLUTION


# %% test="forest_scores"
training_f1, out_of_bag_f1 = forest_scores(X, y, 25)
assert 0 <= out_of_bag_f1 < training_f1 <= 1, "The training score comes first, and is higher."
print(f"F1 on the training rows {training_f1:.3f}, out of bag {out_of_bag_f1:.3f}")
same_as_solution(
    (training_f1, out_of_bag_f1),
    "Use the seeded forest in the task. Both scores are the F1 of the churn class, and "
    "`oob_score_` is an accuracy.",
    drift=0.08,
)

# %% [markdown]
# ## 3. Gradient boosting
#
# Boosting works the other way round: it starts too simple, and reduces the bias step by step. It is
# easiest to see when predicting a number:
#
# 1. Predict the mean of `y` for everyone.
# 2. Fit a small tree to the *residuals*: `y` minus the prediction so far.
# 3. Add the tree's prediction times a *learning rate*, and go back to step 2.
#
# The residuals point in the direction that lowers the squared error fastest, hence *gradient*
# boosting. A classifier does the same with the log loss. Unlike a forest, **boosting does overfit
# as you add trees**, so the number of rounds has to be chosen on held-out rows.

# %% picture=true
rng = np.random.default_rng(0)
hours = np.sort(rng.uniform(0, 24, 60))[:, None]
orders = 20 - 10 * np.cos(hours[:, 0] * np.pi / 9) + rng.normal(0, 3, 60)
booster = GradientBoostingRegressor(n_estimators=120, learning_rate=0.3, max_depth=2)
stages = list(booster.fit(hours, orders).staged_predict(hours))

fig, axes = plt.subplots(1, 3, figsize=(9, 2.4), sharey=True)
for ax, rounds, verdict in zip(axes, [1, 8, 120], ["too few", "enough", "too many"], strict=True):
    ax.plot(hours, orders, ".", color="silver")
    ax.step(hours, stages[rounds - 1], where="mid")
    ax.set(title=f"After round {rounds}: {verdict}", xlabel="Hour of the day")
axes[0].set(ylabel="Orders (simulated)")
plt.show()

# %% [markdown]
# After 120 rounds, the trees are chasing single points.
#
# Here is the first round in numbers, at a rate of 0.5:

# %%
toy_X, toy_y = [[1], [2], [3], [4]], np.array([10, 12, 20, 22])
toy_residuals = toy_y - toy_y.mean()
toy_step = DecisionTreeRegressor(max_depth=1).fit(toy_X, toy_residuals).predict(toy_X)
print("Residuals of the mean:", toy_residuals)
print("The tree predicts:    ", toy_step)
print("What is left to learn:", toy_residuals - 0.5 * toy_step)

# %% [markdown]
# **Your task.** Write `boosted_predictions(X, y, X_new, rounds, rate)`, where `y` holds numbers.
# Follow the three steps for `rounds` rounds (perhaps 0), each with a new
# `DecisionTreeRegressor(max_depth=2, min_samples_leaf=10)`. Return the final predictions for
# `X_new`, as an array. Keep two running predictions: one for `X`, and one for `X_new`.


# %% answer="boosted_predictions"
def boosted_predictions(X, y, X_new, rounds, rate):
    """Predictions for `X_new` after `rounds` small trees, each fitted to the residuals."""
    ### BEGIN SOLUTION
    fitted, new = np.full(len(X), y.mean()), np.full(len(X_new), y.mean())
    for _ in range(rounds):
        tree = DecisionTreeRegressor(max_depth=2, min_samples_leaf=10).fit(X, y - fitted)
        fitted += rate * tree.predict(X)
        new += rate * tree.predict(X_new)
    return new
    ### END SOLUTION


# %% test="boosted_predictions"
known, mood = features.drop(columns="satisfaction"), features["satisfaction"]
for rounds in (0, 3, 12):
    guess = np.asarray(boosted_predictions(known[:700], mood[:700], known[700:], rounds, 0.3))
    assert guess.shape == (300,), "Return one prediction for each new row."
    print(f"{rounds:>2} rounds: satisfaction is off by {np.abs(guess - mood[700:]).mean():.2f}")
same_as_solution(
    [boosted_predictions(known[:700], mood[:700], known[700:704], n, 0.5) for n in (0, 3)],
    "Start from the mean. Fit each tree to the latest residuals, and add `rate` times its "
    "predictions.",
)

# %% [markdown]
# In practice, use `HistGradientBoostingClassifier` or its regressor. They are quick, accept missing
# values, and are often the models to beat on tables.
#
# ## 4. Stacking, out of fold
#
# **Stacking** feeds the chances from several *base models* to a *blender*, which learns how far to
# trust each. There is a trap. A deep tree is perfect on its own training rows, so a blender trained
# on those chances would trust it alone. The blender must see how the models do on rows **that they
# were not fitted on**. Cross-validation gives every row such an *out-of-fold* chance.
#
# Here are a deep tree's chances for ten customers, both ways:

# %%
toy_X, toy_y = X[["discount_share"]].to_numpy()[:60], y[:60]
toy_tree = DecisionTreeClassifier(random_state=0)
print("Truth:           ", toy_y[:10].to_numpy(float))
print("On training rows:", toy_tree.fit(toy_X, toy_y).predict_proba(toy_X)[:10, 1])
print(
    "Out of fold:     ",
    cross_val_predict(toy_tree, toy_X, toy_y, cv=3, method="predict_proba")[:10, 1],
)

# %% [markdown]
# **Your task.** Write `out_of_fold_chances(models, X, y, cv)`. `models` is a list of unfitted
# classifiers, and the splitter `cv` holds out every row exactly once. Return an array with a row
# for each row of `X`, in the same order, and a column for each model. Each entry is the chance from
# a copy of that model fitted on the training rows of the fold that holds that row out. Loop over
# `cv.split(X, y)`, or read about the `method` of `cross_val_predict`.


# %% answer="out_of_fold_chances"
def out_of_fold_chances(models, X, y, cv):
    """A column of chances for each model, each from a copy that never saw the row."""
    ### BEGIN SOLUTION
    columns = [cross_val_predict(model, X, y, cv=cv, method="predict_proba") for model in models]
    return np.column_stack([both[:, 1] for both in columns])
    ### END SOLUTION


# %%
base_models = [DecisionTreeClassifier(min_samples_leaf=8, random_state=42), GaussianNB()]
cv = StratifiedKFold(5, shuffle=True, random_state=42)

# %% test="out_of_fold_chances"
held_out = np.asarray(out_of_fold_chances(clone(base_models), X, y, cv))
assert held_out.shape == (len(X), 2), "A row for each customer, and a column for each model."
print("Out-of-fold AUC of each:", [round(roc_auc_score(y, column), 3) for column in held_out.T])
two_models = [GaussianNB(), GaussianNB(priors=[0.5, 0.5])]
three_folds = StratifiedKFold(3, shuffle=True, random_state=1)
same_as_solution(
    np.asarray(out_of_fold_chances(two_models, X, y, three_folds))[:5],
    "These are the first five rows. Put each fold's chances of class 1 back at its own row "
    "positions.",
)

# %% [markdown]
# ## 5. The finished stack
#
# The copies from the folds have done their job, and are thrown away. For new customers we want the
# best base models that we can get, so we **refit each on all the training rows**. The blender stays
# as it was trained, on the out-of-fold chances. scikit-learn's `StackingClassifier` does all this.
#
# The blender is an ordinary model whose columns are chances. Here the first base model is useful
# and the second is not, and the weights show it:

# %%
toy_chances = [[0.1, 0.6], [0.2, 0.4], [0.3, 0.5], [0.7, 0.5], [0.8, 0.6], [0.9, 0.4]]
LogisticRegression().fit(toy_chances, [0, 0, 0, 1, 1, 1]).coef_.round(2)

# %% [markdown]
# **Your task.** Write `stacked_chances(models, X, y, out_of_fold, X_new)`. `models` are unfitted,
# and `out_of_fold` is a ready array like the one in section 4. Fit `LogisticRegression()` to that
# array, as it is, as the blender. Return an array with the blender's chance for each row of
# `X_new`, given the chances from the base models fitted on all of `X`.


# %% answer="stacked_chances"
def stacked_chances(models, X, y, out_of_fold, X_new):
    """The blender's chance of churn for each new row."""
    ### BEGIN SOLUTION
    blender = LogisticRegression().fit(out_of_fold, y)
    refitted = [clone(model).fit(X, y) for model in models]
    opinions = np.column_stack([model.predict_proba(X_new)[:, 1] for model in refitted])
    return blender.predict_proba(opinions)[:, 1]
    ### END SOLUTION


# %% test="stacked_chances"
ready = [cross_val_predict(m, X, y, cv=cv, method="predict_proba")[:, 1] for m in base_models]
stacked = np.asarray(stacked_chances(clone(base_models), X, y, np.column_stack(ready), X_valid))
assert stacked.shape == (len(X_valid),), "Return one chance for each new row."
for name, model in zip(["Tree", "Naive Bayes"], base_models, strict=True):
    report(name, clone(model).fit(X, y).predict_proba(X_valid)[:, 1])
report("Stack", stacked)
same_as_solution(
    stacked_chances([GaussianNB()], X, y, ready[1][:, None] ** 2, X_valid[:5]),
    "Fit the blender on the `out_of_fold` array that you are given, and refit the base "
    "models on all the rows.",
    within=1e-3,
    drift=0.01,
)

# %% [markdown]
# ## 6. Stopping in time
#
# A **multilayer perceptron** (MLP) is a stack of another sort. Each *hidden layer* takes weighted
# sums of the layer before and bends them, so that later layers can build on what earlier ones
# found. It learns in small steps, and one pass through the training rows is an *epoch*. As with
# boosting, the training loss keeps falling long after the loss on held-out rows has turned upwards.
#
# **Early stopping** watches that validation loss. The curve is bumpy, so it waits for `patience`
# epochs **in a row** without a new lowest loss. Then it stops, and goes back to the best epoch.
#
# With a patience of 3, this run survives the bump at epoch 3, stops at epoch 8, and keeps epoch 5:

# %% picture=true
plt.figure(figsize=(6, 2.6))
plt.plot(0.15 + 0.75 * 0.72 ** np.arange(9), "--", color="grey", label="Training loss")
plt.plot([0.95, 0.72, 0.6, 0.63, 0.52, 0.48, 0.51, 0.5, 0.55], "o-", label="Validation loss")
plt.axvspan(5.5, 8.3, color="0.92", label="Patience runs out")
plt.plot(5, 0.48, "C3*", markersize=16)
plt.gca().set(xlabel="Epoch", ylabel="Loss", ylim=(0, 1.25))
plt.legend(ncols=3, loc="upper center", fontsize="small")
plt.show()

# %% [markdown]
# **Your task.** Write `early_stop(losses, patience)`. `losses` is a list of validation losses, for
# epochs 0, 1, 2 and so on, and `patience` is at least 1. Return `(best, last)`. `last` is the epoch
# that uses up the patience, or the final epoch if none does. `best` is the epoch with the lowest
# loss up to then. Only a strictly lower loss is a new lowest.


# %% answer="early_stop"
def early_stop(losses, patience):
    """The epoch to keep, and the last epoch that is run."""
    ### BEGIN SOLUTION
    best = 0
    for epoch, loss in enumerate(losses):
        if loss < losses[best]:
            best = epoch
        if epoch - best >= patience:
            break
    return best, epoch
    ### END SOLUTION


# %% test="early_stop"
bumpy = [0.9, 0.6, 0.7, 0.5, 0.6, 0.55, 0.4]
assert tuple(early_stop(bumpy, 2)) == (3, 5), "Epochs 4 and 5 bring no new lowest loss."
assert tuple(early_stop(bumpy, 3)) == (6, 6), "With more patience, training runs to the end."
runs = {
    "a tie": ([0.5, 0.6, 0.5, 0.7, 0.1], 3),
    "a fall that is no new lowest": ([0.3, 0.9, 0.8, 0.7, 0.1], 2),
    "never stops": ([0.5, 0.2, 0.3], 4),
    "two bumps": ([0.9, 1.0, 0.5, 0.6, 0.4], 2),
}
same_as_solution(
    {case: early_stop(*run) for case, run in runs.items()},
    "Only a strictly lower loss than the lowest so far resets the patience. Return (best, "
    "last), counted from 0.",
)

# %% [markdown]
# ## 7. A deeper network
#
# With `early_stopping=True`, `MLPClassifier` sets aside some of its training rows and does much the
# same, watching their accuracy. Those rows come from the **training** set: the epoch is a choice,
# and a test set must not make choices. Unlike trees, networks also need standardised columns.
#
# The layers decide how many weights there are to learn. Our 700 rows would have to pin down:

# %%
for toy_layers in [(8,), (64, 64)]:
    toy_sizes = np.array([8, *toy_layers, 1])  # eight columns in, one chance out
    print(f"hidden_layer_sizes={toy_layers}: {(toy_sizes[:-1] + 1) @ toy_sizes[1:]} weights")

# %% [markdown]
# The guide has more on [neural
# networks](https://scikit-learn.org/stable/modules/neural_networks_supervised.html).
#
# **Your task.** Write `deep_network(X, y)`, which returns a fitted pipeline of `StandardScaler()`
# and an `MLPClassifier` with:
#
# - two hidden layers, of 32 and then 16 units;
# - early stopping, with a fifth of the rows set aside, and `n_iter_no_change=8` as its patience;
# - `learning_rate_init=0.01`, `random_state=42`, and every other setting at its default.
#
# `help(MLPClassifier)` has the names that you need.


# %% answer="deep_network"
def deep_network(X, y):
    """A fitted pipeline: a scaler, then a network of two hidden layers that stops early."""
    ### BEGIN SOLUTION
    network = MLPClassifier(
        hidden_layer_sizes=(32, 16),
        early_stopping=True,
        validation_fraction=0.2,
        n_iter_no_change=8,
        learning_rate_init=0.01,
        random_state=42,
    )
    return make_pipeline(StandardScaler(), network).fit(X, y)
    ### END SOLUTION


# %% test="deep_network"
trained = deep_network(X, y)
report("Network", trained.predict_proba(X_valid)[:, 1])
print(f"It stopped after {trained[-1].n_iter_} of at most 200 epochs.")
assert tuple(trained[-1].hidden_layer_sizes) == (32, 16), "Use layers of 32 and then 16 units."
assert hasattr(trained[0], "transform"), "The pipeline starts with the scaler."
assert trained[-1].random_state == 42, "Use the seed in the task."
assert trained[-1].early_stopping, "Switch early stopping on."
assert trained[-1].n_iter_no_change == 8, "The patience is 8."
assert trained[-1].learning_rate_init == 0.01, "Use the learning rate in the task."
same_as_solution(
    trained.predict_proba(X_valid[:5])[:, 1],
    "Compare each setting with the task, and fit the whole pipeline on all the rows given.",
    within=1e-3,
    drift=1,
)

# %% [markdown]
# ### Three proposals
#
# **Question (3 points).** A colleague makes three proposals. Answer each in a sentence or two.
#
# 1. "More trees made the forest better, so let us boost for 10,000 rounds too."
# 2. "Folds are slow. Let us train the blender on the base models' chances for their own training
#    rows."
# 3. "The validation AUCs above show which model is best. Let us ship the highest, and promise the
#    board that number."

# %% [markdown] written="three_proposals" points=3
# 1. A forest averages trees that are grown independently, so more of them only steady the average.
#    Boosted trees each fit what is left over, which in the end is noise; choose the rounds by early
#    stopping.
# 2. On their own training rows, the models that overfit most look best, so the blender would trust
#    the wrong ones. It has to learn from chances like those that it will get for new customers.
# 3. These come from one split of 300 customers with no spread, so small gaps may be luck, and the
#    highest of several scores is too hopeful. Compare on shared, repeated folds, then score the
#    choice once on a test set that played no part.
#
# Rubric:
#
# - [1] Contrasts averaging with fitting residuals, and chooses the rounds on held-out rows.
# - [1] Says that chances for training rows reward the models that overfit.
# - [0.5] Says that one split gives no spread.
# - [0.5] Says that the score which made the choice is optimistic.
