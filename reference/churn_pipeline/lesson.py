# %% [markdown]
# # From a raw export to a churn model
#
# MercaFresh, an online grocer, has exported its customer records, and wants a model that says who
# will leave (*churn*) next month. A model takes a tidy table of numbers. The export has repeated
# rows, typing errors, gaps, text, and one column that is too good to be true.
#
# One question sorts all the work ahead: **does this step learn anything from the data?**
#
# | Kind of step | Examples | Where it goes |
# |---|---|---|
# | A fixed rule | mend a spelling, take a logarithm, divide one column by another | anywhere |
# | It learns | fill with a median, standardise, select columns | inside the model's pipeline |
#
# Fill in each cell that says `YOUR CODE HERE` or `YOUR ANSWER HERE`. Your functions are graded on
# **other customers**, so compute everything from their arguments, and do not round. Each is
# graded on its own: do not call one from another.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

raw = pd.read_csv("export.csv")
print(len(raw), "rows for", raw["customer_id"].nunique(), "customers")
print("Plans:", sorted(raw["plan"].unique()))
print(raw[["avg_basket_eur", "satisfaction"]].agg(["min", "median", "max"]))

# %% [markdown]
# | Column | Holds |
# |---|---|
# | `customer_id` | the account's number |
# | `tenure_months` | months since the first order |
# | `orders_last_90d`, `avg_basket_eur` | how often and how much they bought |
# | `days_since_last_order` | how long they have been idle |
# | `support_tickets`, `late_delivery_rate` | complaints, and the share of late deliveries |
# | `discount_share` | the share of their spending that was on offers |
# | `satisfaction` | their last survey answer, from 1 to 10 |
# | `winback_emails` | emails from the "We miss you" campaign, which writes to closed accounts |
# | `plan`, `payment_method`, `postcode` | text |
# | `churn` | 1 if they left in the following month, else 0 |
#
# ## 1. Clean
#
# The summary above shows four faults, and the database team has explained each:
#
# - Some customers were exported twice, not always with the same spelling. Left in, one copy could
#   be trained on and the other used to test.
# - `plan` has stray spaces and capitals.
# - A `satisfaction` of −1 means that the survey was skipped. It is a gap, not a very low score.
# - An `avg_basket_eur` above 500 was stored in cents.
#
# Each kind of repair takes one line of pandas. Here they are on another table:

# %%
toy = pd.DataFrame({"id": [7, 7, 8], "city": ["Vigo", "vigo", " LUGO"], "grams": [900.0, 900, 2]})
toy = toy.drop_duplicates("id").copy()  # keeps the first row of each id
toy["city"] = toy["city"].str.strip().str.title()
toy.loc[toy["grams"] < 10, "grams"] *= 1000  # changes only the rows that were in kilos
toy

# %% [markdown]
# **Your task.** Write `clean_export(raw)`. Keep the first row of each `customer_id`, strip `plan`
# and put it in lower case, turn a `satisfaction` of −1 into NaN, and divide baskets above 500 by
# 100. Return a DataFrame with the same columns and the kept rows in their original order. Leave
# all gaps as they are. The index does not matter.


# %% answer="clean_export"
def clean_export(raw):
    """One row a customer, with spellings, codes and units mended."""
    ### BEGIN SOLUTION
    clean = raw.drop_duplicates("customer_id").copy()
    clean["plan"] = clean["plan"].str.strip().str.lower()
    clean["satisfaction"] = clean["satisfaction"].replace(-1, np.nan)
    clean.loc[clean["avg_basket_eur"] > 500, "avg_basket_eur"] /= 100
    return clean
    ### END SOLUTION


# %% test="clean_export"
cleaned = clean_export(raw.copy())
assert len(cleaned) == raw["customer_id"].nunique(), "Keep one row for each customer."
assert set(cleaned["plan"]) == {"basic", "plus", "premium"}, "There are three plans."
assert cleaned["satisfaction"].min() >= 1, "Survey answers run from 1 to 10."
tricky = raw[:4].assign(
    customer_id=["C9", "C1", "C9", "C5"],
    avg_basket_eur=[np.nan, 500.0, 30, 2550],
    satisfaction=[-1.0, 7, 4, 9],
)
same_as_solution(
    clean_export(tricky)[["customer_id", "avg_basket_eur", "satisfaction"]],
    "Keep each customer's first row in its place, gaps included. A basket of exactly 500 is "
    "in euros.",
)

# %% [markdown]
# The rest of the notebook uses a clean copy, so you can go on even if your function is not ready.

# %%
customers = pd.read_csv("customers.csv")
y = customers["churn"]
X_all = customers.drop(columns=["customer_id", "churn"])

skipped = customers["satisfaction"].isna()
print(f"Churn: {y[skipped].mean():.0%} if the survey was skipped, {y[~skipped].mean():.0%} if not")

# %% picture=true
fig, (left, right) = plt.subplots(1, 2, figsize=(8, 2.6), sharey=True)
baskets = customers["avg_basket_eur"].dropna()
left.hist(baskets, bins=30, histtype="stepfilled")
left.set(xlabel="Average basket (€)", ylabel="Customers", title="A long right tail")
right.hist(np.log1p(baskets), bins=30, histtype="stepfilled")
right.set(xlabel="log(1 + average basket)", title="The same column, transformed")
plt.show()

# %% [markdown]
# ## 2. Fill the gaps
#
# Dropping every row with a gap loses customers, and the shop still needs a prediction for them. So
# we fill (*impute*) the gaps. A long tail pulls a column's mean away from the typical customer; the
# **median** stays put. Gaps are seldom random, either: unhappy people skip surveys. A column that
# **flags** the gap keeps that clue after filling.
#
# A median is learned from data. It must come from the training customers, and then be applied
# unchanged to new ones, who may well arrive one at a time.
#
# `fillna` takes a value for each column. Notice that the flag has to be made while the gap is still
# there:

# %%
toy = pd.DataFrame({"age": [30, np.nan, 50], "rooms": [2, 3, np.nan]})
print(toy.fillna({"age": 41, "rooms": 2}))
print("Age was missing:", toy["age"].isna().tolist())

# %% [markdown]
# scikit-learn's [imputers](https://scikit-learn.org/stable/modules/impute.html) do the same inside
# a pipeline.
#
# **Your task.** Write `fill_gaps(train, new)`. Both are DataFrames with the same numeric columns,
# among them `satisfaction`. Return `new` with each gap filled by that column's median in `train`,
# and with one more column, `satisfaction_missing`: 1 (or `True`) where `satisfaction` was missing,
# else 0.


# %% answer="fill_gaps"
def fill_gaps(train, new):
    """`new`, filled with the medians of `train`, and a flag for the skipped survey."""
    ### BEGIN SOLUTION
    filled = new.fillna(train.median())
    filled["satisfaction_missing"] = new["satisfaction"].isna().astype(int)
    return filled
    ### END SOLUTION


# %% test="fill_gaps"
numbers = X_all.select_dtypes("number")
ready = fill_gaps(numbers[:800].copy(), numbers[800:].copy())
assert ready.shape == (200, numbers.shape[1] + 1), "Return the rows of `new`, with one more column."
assert ready.notna().all(axis=None), "Some gaps are left."
print(int(ready["satisfaction_missing"].sum()), "of the 200 new customers skipped the survey")
old = pd.DataFrame({"satisfaction": [2.0, 7, 8, np.nan], "orders": [1.0, 2, 30, 4]})
recent = pd.DataFrame({"satisfaction": [np.nan, 3, 10], "orders": [50.0, np.nan, 70]})
same_as_solution(
    fill_gaps(old, recent),
    "Fill with the medians of `train` alone, and flag the rows in which `satisfaction` was "
    "missing.",
)

# %% [markdown]
# ## 3. Transform, and make new features
#
# A linear model can only add up its columns, each with a weight. It cannot divide one by another,
# or notice that two things matter only together, unless you make that column for it. A logarithm
# helps too: it pulls in a long tail, so that a few big spenders do not decide the weight.
#
# Arithmetic on columns works row by row. To combine two conditions, use `&`, with brackets around
# each:

# %%
toy = pd.DataFrame({"euros": [10, 100, 1000], "items": [2, 4, 50]})
toy.assign(
    log_euros=np.log(toy["euros"]),
    euros_per_item=toy["euros"] / toy["items"],
    few_but_dear=(toy["items"] < 5) & (toy["euros"] > 50),
)

# %% [markdown]
# Each tenfold step in euros became an equal step in the logarithm.
#
# **Your task.** Write `add_features(customers)`, which returns the DataFrame with all its columns
# and these three more. Where `avg_basket_eur` is missing, so is `log_basket`. The other inputs have
# no gaps. `True` and `False` will do for 1 and 0.
#
# | New column | Value |
# |---|---|
# | `log_basket` | the natural logarithm of 1 + `avg_basket_eur` |
# | `tickets_per_order` | `support_tickets` / (`orders_last_90d` + 1), as some have no orders |
# | `new_bargain_hunter` | 1 if `tenure_months` < 12 **and** `discount_share` > 0.4, else 0 |


# %% answer="add_features"
def add_features(customers):
    """The same table with three more columns, each computed from its own row."""
    ### BEGIN SOLUTION
    is_new = customers["tenure_months"] < 12
    return customers.assign(
        log_basket=np.log1p(customers["avg_basket_eur"]),
        tickets_per_order=customers["support_tickets"] / (customers["orders_last_90d"] + 1),
        new_bargain_hunter=(is_new & (customers["discount_share"] > 0.4)).astype(int),
    )
    ### END SOLUTION


# %% test="add_features"
richer = add_features(X_all.copy())
assert richer.shape == (len(X_all), X_all.shape[1] + 3), "Keep every row and column; add three."
print("Churn rate by", y.groupby(richer["new_bargain_hunter"]).mean().round(2).to_string())
on_the_edge = X_all[:4].assign(
    tenure_months=[3.0, 12, 5, 40],
    discount_share=[0.6, 0.6, 0.4, 0.1],
    orders_last_90d=[0, 4, 9, 1],
    support_tickets=[2, 1, 0, 3],
    avg_basket_eur=[20.0, np.nan, 5, 80],
)
same_as_solution(
    add_features(on_the_edge)[["log_basket", "tickets_per_order", "new_bargain_hunter"]],
    "Follow the table to the letter. A tenure of exactly 12, or a share of exactly 0.4, "
    "does not count.",
)

# %% [markdown]
# ## 4. Encode and scale, in one object
#
# Numbering the payment methods 0, 1 and 2 would claim that PayPal lies halfway between a card and
# a transfer. **One-hot encoding** gives each category a 0/1 column of its own instead. Some day a
# category will turn up that training never saw, and the encoder must survive it.
#
# **Standardising** subtracts a column's mean and divides by its standard deviation. Without it, a
# column in euros drowns one in shares, in any model that measures distances or penalises weights.
#
# A `ColumnTransformer` sends each group of columns through its own steps, and puts the results
# side by side. It learns in `fit`, and applies what it learned in `transform`:
#
# ```python
# ColumnTransformer([
#     ("a name", make_pipeline(first_step, second_step), some_columns),
#     ("another name", other_step, other_columns),
# ])
# ```
#
# Here is each step alone. It is fitted on three customers, and applied to two new ones:

# %%
toy_encoder = OneHotEncoder(handle_unknown="ignore").fit([["card"], ["paypal"], ["card"]])
print(toy_encoder.transform([["paypal"], ["voucher"]]).toarray())
print(StandardScaler().fit([[10], [20], [30]]).transform([[20], [40]]).round(2))

# %% [markdown]
# The unseen voucher became all zeros, and the mean of 20 became 0. The guide has more on
# [preprocessing](https://scikit-learn.org/stable/modules/preprocessing.html) and on [combining
# steps](https://scikit-learn.org/stable/modules/compose.html).
#
# **Your task.** Write `make_preprocessor(numeric, text)`, which takes two lists of column names
# and returns an **unfitted** transformer. It fills the `numeric` columns with their medians and
# then standardises them (`SimpleImputer`, `StandardScaler`). It one-hot encodes the `text` columns,
# with a column for every category seen in `fit` and all zeros for an unseen one (see
# `handle_unknown` in `OneHotEncoder`). It drops all other columns and adds no flags. The output may
# be sparse or dense, with its columns in any order.


# %% answer="make_preprocessor"
def make_preprocessor(numeric, text):
    """An unfitted transformer from a table of customers to a matrix of numbers."""
    ### BEGIN SOLUTION
    for_numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    for_text = OneHotEncoder(handle_unknown="ignore")
    return ColumnTransformer([("numbers", for_numbers, numeric), ("text", for_text, text)])
    ### END SOLUTION


# %% test="make_preprocessor"
preprocessor = make_preprocessor(["tenure_months", "satisfaction"], ["plan"]).fit(X_all[:800])
matrix = preprocessor.transform(X_all[800:])
assert matrix.shape == (200, 5), "Two numbers and three plans make five columns."
newcomers = X_all[800:802].assign(satisfaction=[np.nan, 4], plan=["plus", "family"])
prepared = preprocessor.transform(newcomers)
prepared = prepared.toarray() if hasattr(prepared, "toarray") else np.asarray(prepared, float)
same_as_solution(
    np.sort(prepared, axis=1),
    "These are two new customers, each with their values sorted. Fill with the median, then "
    "standardise. An unseen plan becomes zeros.",
    within=2e-3,
)

# %% [markdown]
# ## 5. Too good to be true
#
# No pipeline can protect you from a column that is filled in **after** the outcome. It is there in
# the records, in training and test rows alike, so every score looks superb. On the day that you
# need a prediction, it is empty.
#
# A quick screen is to ask how well each column alone ranks the customers. The **AUC** is the chance
# that a random leaver has a higher value than a random stayer: 0.5 is no signal, and both 1 and 0
# are perfect separation. People are hard to predict, so one column near perfection needs
# explaining.
#
# Here are three columns for the same two stayers and two leavers:

# %%
toy_columns = {"higher for leavers": [1, 2, 8, 9], "lower": [9, 8, 2, 1], "no signal": [1, 9, 4, 5]}
for toy_name, toy_values in toy_columns.items():
    print(f"{toy_name}: AUC {roc_auc_score([0, 0, 1, 1], toy_values)}")

# %% [markdown]
# **Your task.** Write `column_strengths(X, y)`. For each numeric column of `X`, compute
# `auc = roc_auc_score(labels, values)` on the rows where **that column** is not missing. Its
# strength is the larger of `auc` and `1 - auc`. Skip the text columns. Return a dict or a Series
# from column name to strength, in any order.


# %% answer="column_strengths"
def column_strengths(X, y):
    """How well each numeric column alone separates the classes, from 0.5 to 1."""
    ### BEGIN SOLUTION
    strengths = {}
    for name in X.select_dtypes("number"):
        known = X[name].notna()
        auc = roc_auc_score(y[known], X.loc[known, name])
        strengths[name] = max(auc, 1 - auc)
    return strengths
    ### END SOLUTION


# %% test="column_strengths"
strongest = pd.Series(column_strengths(X_all.copy(), y)).sort_values(ascending=False)
assert len(strongest) == 9, "There are nine numeric columns."
print(strongest.round(2).to_string())
same_as_solution(
    strongest,
    "Score each column on the rows where that column is known, and take the larger of `auc` "
    "and 1 − `auc`.",
)

# %% [markdown]
# ### Which column must go?
#
# **Question (2 points).** Which column must no model use, and why? Argue from the table of columns
# at the top, not from its strength alone. What would cross-validation report if you kept it, and
# what would happen when the shop used the model on its current customers?

# %% [markdown] written="post_outcome_column" points=2
# `winback_emails`. The campaign writes to closed accounts, so the column is a consequence of
# churn, and is not known when the prediction is needed. Cross-validation would report an excellent
# score, because the held-out rows carry the same giveaway. Current customers have had no such
# emails, so the model would say that almost all of them stay.
#
# Rubric:
#
# - [0.5] Names `winback_emails`.
# - [0.5] Says that it is recorded after the outcome. Its strength alone is no proof.
# - [0.5] Says that cross-validation would look very good, and cannot reveal it.
# - [0.5] Says that in use the model would miss the leavers.

# %% [markdown]
# ## 6. Evaluate honestly
#
# Now put the steps together. `make_pipeline(preprocessor, classifier)` is itself a model, so
# `cross_val_score` fits all of it afresh on each fold's training rows. Preprocess *before*
# cross-validating, and the held-out rows have helped to build the model that they are meant to
# test. That is a **leak**, even when the score hardly moves.
#
# Only one customer in five leaves, so we score by the **F1** of the churn class, which is high only
# if the model finds most leavers and raises few false alarms.
#
# Here is the pattern, with one column and a poor model. The imputer is inside the pipeline, so each
# fold learns its own:

# %%
toy_prepare = ColumnTransformer([("fill", SimpleImputer(), ["days_since_last_order"])])
toy_model = make_pipeline(toy_prepare, LogisticRegression())
cross_val_score(toy_model, X_all, y, cv=2, scoring="recall").round(2)

# %% [markdown]
# The guide explains this leak under [common
# pitfalls](https://scikit-learn.org/stable/common_pitfalls.html).
#
# **Your task.** Write `evaluate_churn(X, y, cv)`, which returns the F1 of the churn class for each
# fold of the splitter `cv`, in order, not rounded, as an array or a list. `X` has the eleven
# features below, gaps and text included; keep all its rows, in order. Use any columns, any
# preprocessing and any model.
#
# You are graded on honesty here, not on a high score. Nothing may be learned or chosen from a
# fold's held-out rows, so do not return the best of several recipes. Each number must be your
# model's true F1 on those rows. Fixed rules may come before the split, and so may a mere list of
# the categories (`pd.get_dummies`). Use `cv` as it comes: the grader passes other splitters, with
# other numbers of folds.

# %%
NUMERIC = list(customers.loc[:, "tenure_months":"satisfaction"].columns)
TEXT = ["plan", "payment_method", "postcode"]
X = customers[NUMERIC + TEXT]
print(list(X.columns))
cv = StratifiedKFold(5, shuffle=True, random_state=42)


# %% answer="evaluate_churn"
def evaluate_churn(X, y, cv):
    """The held-out F1 of each fold of `cv`, for a model of your choice."""
    ### BEGIN SOLUTION
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), NUMERIC),
        (OneHotEncoder(handle_unknown="ignore"), ["plan", "payment_method"]),
    )
    model = make_pipeline(prepare, LogisticRegression(max_iter=1000))
    return cross_val_score(model, X, y, cv=cv, scoring="f1")
    ### END SOLUTION


# %% test="evaluate_churn"
class WatchedFolds(KFold):
    used = False

    def split(self, *args, **kwargs):
        WatchedFolds.used = True
        return super().split(*args, **kwargs)


watched = WatchedFolds(5, shuffle=True, random_state=42)
fold_f1 = np.asarray(evaluate_churn(X.copy(), y.copy(), watched), dtype=float)
assert fold_f1.shape == (5,), "Return one score for each fold."
assert WatchedFolds.used, "Use the folds of the argument `cv`, not folds of your own."
assert ((fold_f1 >= 0) & (fold_f1 <= 1)).all(), "F1 lies between 0 and 1."
print(f"F1 {fold_f1.mean():.3f} ± {fold_f1.std():.3f}; by fold:", fold_f1.round(3))
assert fold_f1.mean() < 0.76, "No honest F1 is this high. Is it accuracy, or a training score?"

# %% [markdown]
# ## 7. Hand over a model
#
# Cross-validation measures a recipe, and throws its models away. Use `evaluate_churn` to try a few
# recipes on the same folds. Do 120 postcode columns help, with about eight customers in each? Does
# `class_weight="balanced"`? Then **fit the best one again on all the customers**.
#
# **Your task.** Write `churn_model(X, y)`, which returns a **fitted** model. `X` is like `X_all`:
# the eleven features and `winback_emails`. The model's `predict` gets a DataFrame with those same
# columns, gaps and text included, and returns 0 or 1 for each row, so all preparation must be
# inside it. `FunctionTransformer(f)` makes a fixed rule `f` into a pipeline step.
#
# The model must use nothing that is known only after the outcome, and its prediction for one
# customer must not depend on who else is in the batch. It is scored by F1 on thousands of hidden
# customers. Always saying "leaves" scores about 0.35 and earns nothing. A well-prepared logistic
# regression scores about 0.62, and full marks start four fifths of the way there, at about 0.57.
# These figures move with the hidden customers, so your report gives the ones that applied to you.
# We fit your model five times, on different customers, so that luck evens out.


# %% answer="churn_model"
def churn_model(X, y):
    """A fitted model that takes customers as they are in `X`."""
    ### BEGIN SOLUTION
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), NUMERIC),
        (OneHotEncoder(handle_unknown="ignore"), ["plan", "payment_method"]),
    )
    model = make_pipeline(prepare, LogisticRegression(max_iter=1000))
    return model.fit(X, y)
    ### END SOLUTION


# %% test="churn_model"
fitted = churn_model(X_all[:800].copy(), y[:800].copy())
# On the day of the prediction, every account is still open.
predicted = np.asarray(fitted.predict(X_all[800:].assign(winback_emails=0)))
assert predicted.shape == (200,), "Predict one label for each customer."
assert set(predicted) <= {0, 1}, "Predict 0 or 1."
print(f"F1 on 200 held-out customers: {f1_score(y[800:], predicted):.3f}")
with_emails = np.asarray(fitted.predict(X_all[800:].assign(winback_emails=3)))
assert (with_emails == predicted).all(), "The model uses a column that is known only afterwards."
assert f1_score(y[800:], predicted) > 0.4, "This is close to the baseline. Use more of the columns."
