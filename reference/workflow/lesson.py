# %% [markdown]
# # Your first model, from question to score
#
# MercaFresh, an online grocer, loses about one customer in five. If it knew who was about to leave
# (to *churn*), it could offer them a reason to stay. Nobody can write down the rule for that, but
# the shop has records of who left before. **Machine learning** finds a rule from such examples.
#
# Nearly every project takes the same steps, and you will take each once:
#
# 1. **Frame** the question: what is predicted, and from what?
# 2. **Split** the examples, keeping some back for a test.
# 3. Set a **baseline**: how well can you do without learning?
# 4. **Fit** a model, and **evaluate** it on the examples that you kept back.
#
# Fill in each cell that says `YOUR CODE HERE` or `YOUR ANSWER HERE`, and run the cell below it to
# try your work. Your functions are graded on **other data**, so compute everything from their
# arguments, and do not round. Each is graded on its own: do not call one from another.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier, plot_tree

customers = pd.read_csv("customers.csv")
print(customers.head(3).T)

# %% picture=true
fig, ax = plt.subplots(figsize=(6.5, 3.4))
for value, name, marker in ((0, "Stayed", "."), (1, "Left", "x")):
    group = customers[customers["churn"] == value]
    ax.plot(group["days_since_last_order"], group["satisfaction"], marker, alpha=0.6, label=name)
ax.set(xlabel="Days since the last order", ylabel="Satisfaction", title="One mark a customer")
ax.legend()
plt.show()

# %% [markdown]
# `customers` is a pandas **DataFrame**: a table with a row for each customer (printed on its side
# above). One column, such as `customers["churn"]`, is a **Series**. The figure shows a pattern,
# with many exceptions: idle and unhappy customers leave more often.
#
# ## A whole model in five lines
#
# Before you take the steps one by one, watch them on six customers. A **decision tree** learns
# yes-or-no questions. `fit` shows it examples with their answers, and `predict` asks it about
# customers that it has not seen.

# %%
toy_X = pd.DataFrame({"days_idle": [2, 5, 9, 30, 41, 60]})
toy_y = pd.Series([0, 0, 0, 1, 1, 1])  # 1 means that the customer left

toy_tree = DecisionTreeClassifier(max_depth=1)  # a model that knows nothing yet
toy_tree.fit(toy_X, toy_y)  # it learns from the examples
toy_tree.predict(pd.DataFrame({"days_idle": [4, 50]}))  # it answers for two new customers

# %% [markdown]
# It expects the first to stay (0) and the second to leave (1). Nobody gave it a rule. Here is the
# one that it found:

# %% picture=true
plt.figure(figsize=(6, 3.4))
plot_tree(
    toy_tree,
    feature_names=["days_idle"],
    class_names=["stays", "leaves"],
    impurity=False,
    fontsize=9,
)
plt.show()

# %% [markdown]
# It cut halfway between 9 and 30 days. Every scikit-learn model is used with these same two calls,
# as [Getting started](https://scikit-learn.org/stable/getting_started.html) shows.
#
# ## 1. What kind of task is it?
#
# The column to predict is the **target**. It decides the kind of task.
#
# | Kind | Target | Example |
# |---|---|---|
# | Classification | one of a few classes | Will this customer leave? Which plan will they pick? |
# | Regression | a quantity | How much will they spend? |
# | Clustering | none | Which customers resemble each other? |
#
# The first two are *supervised*: each example comes with its answer. Clustering is *unsupervised*.
# (In a third family, *reinforcement learning*, a program learns from rewards for its own actions.)
# Classes are often stored as numbers: `churn` is 0 or 1, yet it is no quantity.
#
# Two questions about a column tell the kinds apart. Try them on three columns:

# %%
for toy_name in ["churn", "plan", "avg_basket_eur"]:
    toy_column = customers[toy_name]
    print(toy_name, pd.api.types.is_numeric_dtype(toy_column), toy_column.nunique())

# %% [markdown]
# `churn` is numeric, but has only two values. `plan` is text. Only the basket is a quantity.
#
# **Your task.** Write `kind_of_task(table, target)`, where `target` is the name of a column of the
# DataFrame `table`, or `None`. Return `"clustering"` for `None`. Return `"classification"` if the
# column is not numeric, or has exactly two different values. Otherwise return `"regression"`. See
# `pd.api.types.is_numeric_dtype(column)` and `column.nunique()`.


# %% answer="kind_of_task"
def kind_of_task(table, target):
    """One of "classification", "regression" and "clustering"."""
    ### BEGIN SOLUTION
    if target is None:
        return "clustering"
    column = table[target]
    if not pd.api.types.is_numeric_dtype(column) or column.nunique() == 2:
        return "classification"
    return "regression"
    ### END SOLUTION


# %% test="kind_of_task"
same_as_solution(kind_of_task(customers, "churn"), "`churn` is numeric, but has only two values.")
same_as_solution(kind_of_task(customers, "plan"), "`plan` is text.")
same_as_solution(
    kind_of_task(customers, "avg_basket_eur"), "`avg_basket_eur` is numeric, with many values."
)
same_as_solution(
    kind_of_task(customers, None), "With a target of `None`, there is no column to look at."
)
few = pd.DataFrame({"floor": [1.0, 2, 1, 2], "tickets": [0, 1, 2, 3]})
same_as_solution(
    [kind_of_task(few, "floor"), kind_of_task(few, "tickets"), kind_of_task(customers, "postcode")],
    "We tried two numbers other than 0 and 1, four numbers, and text with many values.",
)

# %% [markdown]
# ## 2. Frame
#
# The columns that a model predicts from are its **features**. By custom they are called `X`, and
# the target `y`. The target must not be among the features, or the model will simply copy it. An
# account number says nothing about a new customer, so it goes too. Text needs encoding, which a
# later lab covers; for now we leave it out.
#
# pandas returns a new table from each step, and leaves the old one as it was:

# %%
toy_table = pd.DataFrame({"name": ["Ana", "Ben"], "age": [31, 58], "orders": [4, 9]})
print(toy_table.drop(columns=["orders"]))
print(toy_table.select_dtypes("number"))

# %% [markdown]
# **Your task.** Write `frame(table, target)`, which returns `(X, y)`. `y` is the column named
# `target`. `X` is a DataFrame of all the numeric columns except the target and `customer_id`. Keep
# the rows in order. The target may be any column, text too. See `table.drop(columns=[...])` and
# `table.select_dtypes("number")`.


# %% answer="frame"
def frame(table, target):
    """The numeric features, and the target."""
    ### BEGIN SOLUTION
    X = table.drop(columns=["customer_id", target]).select_dtypes("number")
    return X, table[target]
    ### END SOLUTION


# %% test="frame"
my_X, my_y = frame(customers.copy(), "churn")
assert my_X.shape == (1000, 8), "There are eight numeric features."
assert len(my_y) == 1000, "Keep every row of the target."
other_X, other_y = frame(customers[:3].copy(), "plan")
same_as_solution(
    {"columns": sorted(other_X.columns), "y": list(other_y)},
    "With `plan` as the target, `churn` is a feature like any other.",
)
same_as_solution(
    sorted(frame(customers.copy(), "satisfaction")[0].columns),
    "The target and the id must not be among the features.",
)

# %% [markdown]
# ## 3. Split
#
# A student who has seen the exam can score well and know nothing. So can a model. To learn how it
# will do on new customers, hide some rows from it: the **test set**. It learns from the others, the
# **training set**.
#
# Tables are often sorted, by age or even by outcome, so choose the test rows at random. (Days in a
# time series are the exception, as a later lab shows.) Each row must keep its own label.
#
# Here eight rows are split. Each label is ten times its row, so you can see that they stay
# together:

# %%
toy_parts = train_test_split(
    [1, 2, 3, 4, 5, 6, 7, 8], [10, 20, 30, 40, 50, 60, 70, 80], random_state=0
)
print("Rows for training and testing:  ", toy_parts[0], toy_parts[1])
print("Labels for training and testing:", toy_parts[2], toy_parts[3])

# %% [markdown]
# `random_state` is a **seed**: the same seed gives the same shuffle. `test_size` sets the share of
# test rows, which is a quarter unless you say otherwise. The guide explains [why we hold rows
# out](https://scikit-learn.org/stable/modules/cross_validation.html).
#
# **Your task.** Write `hold_out(X, y, test_share)`, which returns
# `(X_train, X_test, y_train, y_test)`: two DataFrames and two Series. Put a random `test_share` of
# the rows (0.25 is a quarter; round either way) in the test set, and all the others in the training
# set. `train_test_split` does this, or you can shuffle the row numbers yourself. Any seed will do.


# %% answer="hold_out"
def hold_out(X, y, test_share):
    """A random split into training and test rows."""
    ### BEGIN SOLUTION
    return train_test_split(X, y, test_size=test_share, random_state=42)
    ### END SOLUTION


# %%
# A frame and a split for the rest of the notebook. This file's rows are already in random order.
X, y = customers.loc[:, "tenure_months":"satisfaction"], customers["churn"]
X_train, X_test, y_train, y_test = X[:750], X[750:], y[:750], y[750:]

# %% test="hold_out"
parts = hold_out(X.copy(), y.copy(), 0.25)
assert [len(part) for part in parts] == [750, 250, 750, 250], "Check the order and the sizes."
numbered = X[:100].assign(tenure_months=np.arange(100.0))
one, two, y_one, y_two = hold_out(numbered, y[:100].copy(), 0.4)
in_train, in_test = (list(part["tenure_months"].astype(int)) for part in (one, two))
assert abs(len(in_test) - 40) <= 1, "With a `test_share` of 0.4, test on 40 of 100 rows."
assert sorted(in_train + in_test) == list(range(100)), "Put each row on exactly one side."
assert [*y_one, *y_two] == list(y[in_train + in_test]), "Each row must keep its own label."
assert np.ptp(np.diff(sorted(in_test))) > 1, "Choose the test rows at random."

# %% [markdown]
# ## 4. A baseline
#
# **Accuracy** is the share of predictions that are right. Is 80% good? You cannot say until you
# know what a model that learns next to nothing would get. The simplest **baseline** for
# classification always predicts the commonest class. Like any model, it may look only at the
# training set to decide which that is.
#
# Comparing a Series with a value gives `True` or `False` for each row. Their mean is a share, since
# `True` counts as 1:

# %%
toy_plans = pd.Series(["basic", "plus", "basic", "basic"])
print(toy_plans.value_counts().to_dict())
print("Always saying 'plus' has an accuracy of", (toy_plans == "plus").mean())

# %% [markdown]
# scikit-learn has such baselines ready-made, as [dummy
# estimators](https://scikit-learn.org/stable/modules/model_evaluation.html).
#
# **Your task.** Write `baseline_accuracy(y_train, y_test)`, which takes two Series of labels
# (numbers or text). Return the accuracy on `y_test`, from 0 to 1, of always predicting the
# commonest label of `y_train`. There is no tie for the commonest. See `mode()` or `value_counts()`.


# %% answer="baseline_accuracy"
def baseline_accuracy(y_train, y_test):
    """The test accuracy of always predicting the commonest training label."""
    ### BEGIN SOLUTION
    commonest = y_train.mode()[0]
    return (y_test == commonest).mean()
    ### END SOLUTION


# %% test="baseline_accuracy"
same_as_solution(
    baseline_accuracy(pd.Series([0, 0, 1]), pd.Series([0, 1, 0, 0])),
    "The commonest training label is 0, and three of the four test labels are 0.",
)
print(f"Always predicting 'stays': accuracy {baseline_accuracy(y_train, y_test):.3f}")
same_as_solution(
    [
        baseline_accuracy(pd.Series([1, 1, 0]), pd.Series([0, 0, 0, 1])),
        baseline_accuracy(
            pd.Series(["plus", "basic", "plus"]), pd.Series(["plus"] * 2 + ["basic"] * 3)
        ),
    ],
    "Take the commonest label from the training set, even if it is 1 or text, and score it "
    "on the test set.",
)

# %% [markdown]
# ## 5. Fit and evaluate
#
# A **decision tree** learns a chain of yes-or-no questions, such as "more than 25 days since the
# last order?". Its `max_depth` limits how many it may ask in a row. Every scikit-learn model is
# used in the same way: `model.fit(features, labels)` learns, `model.predict(features)` answers, and
# `accuracy_score(labels, predictions)` marks the answers.
#
# Let us mark the toy tree from the top of the notebook on four new customers:

# %%
toy_answers = toy_tree.predict(pd.DataFrame({"days_idle": [3, 12, 25, 70]}))
print("Predicted:", toy_answers)
print("Accuracy: ", accuracy_score([0, 1, 1, 1], toy_answers))

# %% [markdown]
# It was perfect on its own six examples, and gets three of these four right. Expect such a gap. The
# guide has more on [decision trees](https://scikit-learn.org/stable/modules/tree.html).
#
# **Your task.** Write `fit_and_score(X_train, y_train, X_test, y_test, depth)`. Fit one
# `DecisionTreeClassifier(max_depth=depth, random_state=42)` on the training set. Return its
# accuracy on both sets, from 0 to 1, as `(train_accuracy, test_accuracy)`.


# %% answer="fit_and_score"
def fit_and_score(X_train, y_train, X_test, y_test, depth):
    """A tree's accuracy on the rows that it learned from, and on those that it did not."""
    ### BEGIN SOLUTION
    tree = DecisionTreeClassifier(max_depth=depth, random_state=42)
    tree.fit(X_train, y_train)
    train_accuracy = accuracy_score(y_train, tree.predict(X_train))
    return train_accuracy, accuracy_score(y_test, tree.predict(X_test))
    ### END SOLUTION


# %% test="fit_and_score"
for depth in (4, 20):
    seen, unseen = fit_and_score(X_train, y_train, X_test, y_test, depth)
    assert 0 <= seen <= 1 and 0 <= unseen <= 1, "Accuracy lies between 0 and 1."
    print(f"Depth {depth:>2}: accuracy {seen:.3f} on training rows, {unseen:.3f} on test rows")
same_as_solution(
    fit_and_score(X_train[:400], y_train[:400], X_test, y_test, 3),
    "Fit one seeded tree of this depth on the training rows given. Return its training "
    "accuracy and then its test accuracy.",
    drift=0.02,
)

# %% [markdown]
# ### A perfect model?
#
# **Question (2 points).** A manager sees the deep tree's training accuracy, and wants to announce a
# perfect model. What would you expect of that tree on next month's customers, and why? How does
# it compare with the baseline? Why is the baseline of no use to the shop, although it is right so
# often?

# %% [markdown] written="perfect_model" points=2
# I would expect about its test accuracy, because the test rows, like next month's customers, are
# new to it. The perfect training score only shows that a deep tree can memorise its examples,
# exceptions included. On the test rows it is only a few points above the baseline, and below
# the shallow tree. The baseline is right about four times in five only because most customers stay:
# it never finds a single leaver, and they are the ones that the shop wants to reach.
#
# Rubric:
#
# - [0.5] Expects about the test accuracy on next month's customers.
# - [0.5] Explains the perfect training score by memorising (overfitting).
# - [0.5] Compares the test accuracy with the baseline's.
# - [0.5] Says that the baseline finds no leavers.

# %% [markdown]
# We looked at two depths to make a point. If you tried many and kept the one with the best test
# score, the test set would have helped to build the model, and would no longer be a fair exam.
# Decide how you will split and score **before** you look at results. Later labs show how to choose
# among models without spending the test set, and which scores suit a rare class better than
# accuracy.
