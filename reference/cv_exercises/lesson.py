# %% [markdown]
# # Cross-validation: three exercises
#
# MercaFresh, an online grocer, wants to know which customers are about to leave (to *churn*), so
# that it can offer them a reason to stay. Before anyone spends money on a model's advice, you have
# to say how well it will do on customers that it has never seen.
#
# **Cross-validation** estimates that. It cuts the customers into *k* folds, trains on all but one,
# scores the one that was held out, and repeats until each fold has had its turn. The estimate is
# only as good as the way you use it, and this notebook covers three ways to get it wrong:
#
# 1. letting the held-out fold help with training;
# 2. announcing a winner when the gap is only noise;
# 3. reporting a mean without its spread.
#
# Fill in each cell that says `YOUR CODE HERE` or `YOUR ANSWER HERE`. The cell after each function
# lets you try it. Your functions are graded on **other customers**, so compute everything from
# their arguments, and do not round what you return.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, recall_score
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

customers = pd.read_csv("churn.csv")
X = customers.drop(columns="churn").select_dtypes("number")
y = customers["churn"]
cv = StratifiedKFold(5, shuffle=True, random_state=42)

print(f"{len(y)} customers, {y.mean():.0%} of whom left; {X.isna().sum().sum()} values missing")
X.head()

# %% [markdown]
# Only one customer in five leaves, so a model that always says "stays" is 80% accurate and of no
# use. We score the churn class instead. **Recall** is the share of leavers that the model finds,
# **precision** is the share of its alarms that are right, and **F1** is high only when both are.
#
# ## Cross-validation in a picture
#
# Here are the five rounds for 30 customers. Every customer is held out exactly once:

# %% picture=true
roles = np.zeros((5, 30))
for fold, (_, held_out_rows) in enumerate(cv.split(X[:30], np.arange(30) % 2)):
    roles[fold, held_out_rows] = 1
plt.figure(figsize=(7, 1.8))
plt.pcolormesh(roles, cmap="Blues", vmin=-0.3, edgecolors="white")
plt.yticks(np.arange(5) + 0.5, [f"Round {n}" for n in range(1, 6)])
plt.gca().set(xlabel="Customers (light: trained on; dark: held out)", xticks=[], ylim=(5, 0))
plt.show()

# %% [markdown]
# `cross_val_score` runs the rounds for you, and returns one score for each. Here it judges a model
# that sees a single column:

# %%
cross_val_score(GaussianNB(), X[["discount_share"]], y, cv=cv, scoring="f1").round(2)

# %% [markdown]
# Without `scoring`, you would get accuracies. The guide has more on
# [cross-validation](https://scikit-learn.org/stable/modules/cross_validation.html).
#
# ## 1. Find the leak
#
# A colleague fills the gaps, puts the columns on one scale, and cross-validates:

# %%
X_filled = SimpleImputer(strategy="mean").fit_transform(X)
X_scaled = StandardScaler().fit_transform(X_filled)
colleague = cross_val_score(LogisticRegression(max_iter=1000), X_scaled, y, cv=cv, scoring="f1")
print("F1 per fold:", colleague.round(3))

# %% [markdown]
# ### What leaks?
#
# **Question (1 point).** What is wrong with this code? Name the steps at fault, and say what they
# learn that they should not.

# %% [markdown] written="what_leaks" points=1
# The imputer and the scaler are fitted on all customers before the folds are cut. Their means and
# standard deviations include each held-out fold, so the model is trained with knowledge of the
# rows that are supposed to stand for unseen customers.
#
# Rubric:
#
# - [0.5] Names both the imputer and the scaler.
# - [0.5] Says that their statistics come partly from held-out rows. No claim that the score is
#   inflated is needed.

# %% [markdown]
# ### Repair the leak
#
# An imputer **learns** a mean in `fit`, and uses it in `transform`. Say that the last of these four
# customers is held out:

# %%
toy_spend = np.array([[10.0], [np.nan], [20], [900]])
print(
    "Fitted on all four rows:    ", SimpleImputer().fit(toy_spend).transform(toy_spend[:3]).ravel()
)
print(
    "Fitted on the training rows:",
    SimpleImputer().fit(toy_spend[:3]).transform(toy_spend[:3]).ravel(),
)

# %% [markdown]
# In the first line, the held-out 900 has found its way into a training row. A
# [pipeline](https://scikit-learn.org/stable/modules/compose.html) prevents that. It is one model,
# whose `fit` fits each step in turn on the rows that it is given, and whose `predict` only applies
# them:

# %%
toy_model = make_pipeline(SimpleImputer(), GaussianNB())
toy_model.fit([[10], [np.nan], [20], [50], [60]], [0, 0, 0, 1, 1]).predict([[12], [58]])

# %% [markdown]
# The guide lists this leak among the [common
# pitfalls](https://scikit-learn.org/stable/common_pitfalls.html).
#
# **Your task.** Write `leak_free_scores(X, y, cv)`, which returns the F1 of the churn class for
# each fold of the splitter `cv`, in order, as an array or a list. The model is the same: fill gaps
# with the column's mean, then standardise, then `LogisticRegression(max_iter=1000)`. This time,
# every step must learn from the fold's training rows alone.
#
# `X` is a DataFrame of numeric columns with gaps, and `y` is a Series of 0 and 1. A *pipeline*
# chains steps into one model, and `cross_val_score` fits the whole chain afresh for each fold. A
# loop over `cv.split(X, y)` works too.


# %% answer="leak_free_scores"
def leak_free_scores(X, y, cv):
    """The F1 of each fold of `cv`, with nothing learned from held-out rows."""
    ### BEGIN SOLUTION
    model = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression(max_iter=1000))
    return cross_val_score(model, X, y, cv=cv, scoring="f1")
    ### END SOLUTION


# %% test="leak_free_scores"
yours = np.asarray(leak_free_scores(X, y, cv), dtype=float)
assert yours.shape == (5,), "Return one score for each fold."
assert ((yours >= 0) & (yours <= 1)).all(), "F1 lies between 0 and 1."
print("Yours:      ", yours.round(3))
print("Colleague's:", colleague.round(3))
# With more gaps, the way of filling them shows in the scores.
gappy = X[:300].mask(np.arange(2400).reshape(300, 8) % 7 == 0)
same_as_solution(
    leak_free_scores(gappy, y[:300], StratifiedKFold(3)),
    "Use the folds of `cv`, the three steps in the task and F1, with every step fitted on "
    "the fold's training rows.",
    within=1e-3,
    drift=0.05,
)

# %% [markdown]
# The scores hardly moved, if they moved at all. A mean of 800 customers is almost the mean of
# 1,000, so this leak has little to give away. It also shows that **you cannot find a leak by
# looking at the score**.
#
# The same habit does real damage once a step looks at the labels. Below, 200 customers get 2,000
# columns of pure noise, and we keep the 20 columns that best match churn. No honest model can
# learn anything from noise.

# %% picture=true
noise = np.random.default_rng(0).normal(size=(200, 2000))
labels = y.to_numpy()[:200]

picked = SelectKBest(k=20).fit_transform(noise, labels)
before = cross_val_score(LogisticRegression(), picked, labels, cv=cv, scoring="f1")

chain = make_pipeline(SelectKBest(k=20), LogisticRegression())
inside = cross_val_score(chain, noise, labels, cv=cv, scoring="f1")

fig, ax = plt.subplots(figsize=(6, 2))
apart = np.linspace(-0.25, 0.25, 5)  # so that equal scores do not hide each other
ax.plot(before, 1 + apart, "o", inside, apart, "s")
ax.set_yticks([1, 0], ["Picked before the split", "Picked inside each fold"])
ax.set(xlim=(-0.03, 1), ylim=(-0.6, 1.6), xlabel="F1 of each fold", title="A model of pure noise")
plt.show()

# %% [markdown]
# Picked before the split, noise looks nearly as good as our real model. So make it a habit:
# **whatever learns from data belongs inside the fold**.
#
# ## 2. Is B really better?
#
# Over five folds, model A's recall is 0.64 ± 0.05 and model B's is 0.66 ± 0.06 (mean ± standard
# deviation). Your manager wants to announce that B wins.
#
# A quick first look is to draw each model's range, from mean − std to mean + std, and see whether
# the two overlap.
#
# Here are the manager's two models, and a third that really is ahead:

# %% picture=true
plt.figure(figsize=(6, 1.7))
plt.errorbar([0.64, 0.66, 0.82], ["A", "B", "C"], xerr=[0.05, 0.06, 0.04], fmt="o", capsize=5)
plt.gca().set(xlabel="Recall, mean ± std", ylim=(2.6, -0.6))
plt.show()

# %% [markdown]
# A reaches up to 0.69 and B down to 0.60, so they tie. C starts at 0.78, above both.
#
# **Your task.** Write `better_model(scores_a, scores_b)`, which takes two NumPy arrays of fold
# scores. If the two ranges neither overlap nor touch, return `"a"` or `"b"`, whichever has the
# higher mean. Otherwise return `"tie"`. Use NumPy's default standard deviation (`ddof=0`).


# %% answer="better_model"
def better_model(scores_a, scores_b):
    """The winner by the overlap rule: "a", "b" or "tie"."""
    ### BEGIN SOLUTION
    gap = np.mean(scores_a) - np.mean(scores_b)
    if abs(gap) <= np.std(scores_a) + np.std(scores_b):
        return "tie"
    return "a" if gap > 0 else "b"
    ### END SOLUTION


# %% test="better_model"
recall_a = np.array([0.57, 0.60, 0.64, 0.68, 0.71])  # 0.64 ± 0.05
recall_b = np.array([0.72, 0.58, 0.66, 0.61, 0.73])  # 0.66 ± 0.06
same_as_solution(
    better_model(recall_a, recall_b), "The ranges 0.64 ± 0.05 and 0.66 ± 0.06 overlap."
)
same_as_solution(better_model(recall_a, recall_b + 0.2), "B's range is now wholly above A's.")
same_as_solution(better_model(recall_a + 0.2, recall_b), "A's range is now wholly above B's.")
wide, narrow = np.array([0.5, 0.5, 0.7, 0.7]), np.array([0.58, 0.58, 0.62, 0.62])
skewed = np.array([0.4, 0.65, 0.65, 0.65, 0.65])  # 0.6 ± 0.1 like `wide`, with a higher median
close_cases = {
    "just overlap": (wide + 0.11, narrow),
    "just overlap, B ahead": (wide, narrow + 0.11),
    "just miss": (narrow, wide + 0.125),
    "touch": (np.array([0.25, 0.5]), np.array([0.5, 0.75])),
    "skewed": (skewed + 0.11, narrow),
    "one odd fold": (skewed + 0.13, narrow),
}
same_as_solution(
    {case: better_model(a, b) for case, (a, b) in close_cases.items()},
    "Each range runs from mean − std to mean + std, with `ddof=0`. Ranges that touch are a tie.",
)

# %% [markdown]
# ### Pair the folds
#
# The overlap rule is a rule of thumb, not a statistical test. It misses many real differences, and
# a tie never proves that two models are equal. Much of each model's spread comes from the folds:
# some are simply harder than others, for every model.
#
# A sharper comparison is **paired**. Give both models exactly the same folds and subtract their
# scores fold by fold, so that a hard fold cancels out. Then **repeat** with new shuffles, so that
# one lucky cut cannot decide.
#
# These two models tie by the overlap rule. Fold by fold, the second wins every time:

# %%
toy_a, toy_b = np.array([0.50, 0.70, 0.55, 0.75]), np.array([0.53, 0.72, 0.58, 0.77])
print(f"A: {toy_a.mean():.2f} ± {toy_a.std():.2f}, B: {toy_b.mean():.2f} ± {toy_b.std():.2f}")
print("B minus A:", (toy_b - toy_a).round(2))

# %% [markdown]
# **Your task.** Write `paired_differences(model_a, model_b, X, y, repeats)`. Score both
# scikit-learn models on the folds of
# `RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=42)`, and return **B's recall
# minus A's** for each fold, in order, as an array or a list. Nothing is missing from this `X`.


# %% answer="paired_differences"
def paired_differences(model_a, model_b, X, y, repeats):
    """B's recall minus A's on each of 5 * repeats shared folds."""
    ### BEGIN SOLUTION
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=42)
    scores_a = cross_val_score(model_a, X, y, cv=folds, scoring="recall")
    scores_b = cross_val_score(model_b, X, y, cv=folds, scoring="recall")
    return scores_b - scores_a
    ### END SOLUTION


# %%
# The same customers after the shop looked up the missing values in its records.
complete = pd.read_csv("churn_complete.csv")
X_complete, y_complete = complete.drop(columns="churn"), complete["churn"]

# %% test="paired_differences"
small_tree = DecisionTreeClassifier(max_depth=4, random_state=42)
gaps = np.asarray(paired_differences(GaussianNB(), small_tree, X_complete, y_complete, 2))
assert gaps.shape == (10,), "Two repeats of five folds give ten differences."
print("Tree minus naive Bayes:", gaps.round(2))
print(f"Mean {gaps.mean():+.3f} ± {gaps.std():.3f}; the tree wins {(gaps > 0).sum()} of 10 folds")
same_as_solution(
    gaps,
    "Each difference is B's recall minus A's, on one fold of the seeded splitter in the task.",
    within=1e-3,
    drift=0.1,
)

# %% [markdown]
# Repeats reuse the same customers, so these differences are not independent. Do not feed them to
# an ordinary t-test, which would find "significant" gaps between equally good models. The
# `model_comparison` lab has tests that allow for this.

# %% [markdown]
# ### Reply to the manager
#
# **Question (2 points).** Reply to the manager in four or five sentences. Can B be announced on
# recall of 0.66 ± 0.06 against 0.64 ± 0.05? What would you do next, and how would you choose if
# that does not settle it?

# %% [markdown] written="reply_to_manager" points=2
# Not yet: the gap of 0.02 is small beside the 0.05 or so by which each model varies from fold to
# fold, so another shuffle could reverse it. I will run both on the same folds and look at the
# difference in each. I will repeat that over several shuffles, to see whether B wins consistently.
# If they are still tied, we should take the one that is cheaper to run or easier to explain.
#
# Rubric:
#
# - [0.5] Says that the gap is within the noise, without claiming that the models are equal.
# - [0.5] Proposes to compare the models fold by fold, on the same folds.
# - [0.5] Proposes to repeat with other shuffles.
# - [0.5] If they are still tied, chooses on cost or interpretability.

# %% [markdown]
# ## 3. How deep a tree?
#
# A shallow tree misses real patterns (it *underfits*). A deep one memorises accidents of its
# training rows (it *overfits*). Cross-validation lets you see both, provided that you fix the
# protocol (folds, metric and seed) **before** you look at any result, and never go shopping for a
# seed.
#
# With no limit on its depth, a tree looks perfect until it meets rows that it has not seen:

# %%
toy_tree = DecisionTreeClassifier(random_state=0).fit(X_complete[:200], y_complete[:200])
for toy_name, toy_rows in [("its own rows", slice(0, 200)), ("new rows", slice(200, 1000))]:
    toy_f1 = f1_score(y_complete[toy_rows], toy_tree.predict(X_complete[toy_rows]))
    print(f"F1 on {toy_name}: {toy_f1:.2f}")

# %% [markdown]
# The guide has more on [trees](https://scikit-learn.org/stable/modules/tree.html), and on
# [underfitting and overfitting](https://scikit-learn.org/stable/modules/learning_curve.html).
#
# **Your task.** Write `compare_depths(X, y)`. For the depths 3, 5 and 10, cross-validate
# `DecisionTreeClassifier(max_depth=depth, random_state=42)` by F1 on the folds of
# `StratifiedKFold(5, shuffle=True, random_state=42)`. Return a dict `{depth: (mean, std)}` of the
# five scores. Either `ddof` will do. Nothing is missing from this `X`.


# %% answer="compare_depths"
def compare_depths(X, y):
    """{depth: (mean, std)} of F1 for trees of depth 3, 5 and 10, all on the same folds."""
    ### BEGIN SOLUTION
    folds = StratifiedKFold(5, shuffle=True, random_state=42)
    summary = {}
    for depth in (3, 5, 10):
        tree = DecisionTreeClassifier(max_depth=depth, random_state=42)
        scores = cross_val_score(tree, X, y, cv=folds, scoring="f1")
        summary[depth] = (scores.mean(), scores.std())
    return summary
    ### END SOLUTION


# %% test="compare_depths"
by_depth = compare_depths(X_complete, y_complete)
assert set(by_depth) == {3, 5, 10}, "Use the depths as keys."
for depth, (mean, std) in by_depth.items():
    print(f"Depth {depth:>2}: F1 {mean:.3f} ± {std:.3f}")
same_as_solution(
    by_depth,
    "Use F1, the seeded tree, and the shuffled, seeded, stratified folds in the task. Give "
    "the mean and then the std.",
    within=1e-3,
    drift=0.05,
)

# %% [markdown]
# ### Which depth?
#
# **Question (1 point).** Which depth would you pick, and how sure are you? Use both the means and
# the spreads, and say what you think goes wrong at the other two depths.

# %% [markdown] written="which_depth" points=1
# Depth 5 has the highest mean. Depth 3 is too simple to capture the patterns, and depth 10 fits
# noise in its training rows. The gaps are not much larger than the spread between folds, so five
# folds are only moderate evidence; a paired, repeated comparison would say more.
#
# Rubric:
#
# - [0.5] Argues for a depth from the means and the spreads. A simpler tree is fine where the ranges
#   overlap.
# - [0.5] Says that depth 3 underfits and depth 10 overfits.

# %% [markdown]
# Cross-validation measures a recipe; it does not hand you a model. Once you have chosen the depth,
# fit that tree again on all your training customers, and use that one.
