# %% [markdown]
# # The leak hunt
#
# {{colleague}} has left MercaFresh, the online grocer, and you have inherited two studies: one of
# which customers will leave, and one of how much will sell. Their scores are about to go into a
# report, and nobody has checked them.
#
# **Each study has two leaks**, and all four are of different kinds. A leak is any way in which
# held-out data reaches the model that is then scored on it:
#
# | Kind | The model gets to see |
# |---|---|
# | preprocessing | a value that was learned from the features of held-out rows |
# | target | something that was made from their targets |
# | overlap | the held-out rows themselves |
# | selection | a setting that was chosen by the score on them |
# | temporal | something that was not known yet on the day |
#
# The other steps are sound, although some look suspicious. Of each step, ask: *if I changed one
# held-out row, could that move the prediction for another?* And of its target: *could it move any
# prediction in its fold?*
#
# ## The rules
#
# - Repair the leaks by editing the two functions. Each repair earns 3 points.
# - **Keep what the studies do.** The comment above a step says what it is for, and your version
#   must still do that. Keep the model, the features, the numbers in each step and the folds of
#   `cv`. A leaky step that is deleted earns nothing.
# - You may leave a sound step alone, move it or write it in another way. If you delete it, change
#   what it does or make it leak, that cancels one repair.
# - Your functions are graded on **other data**, so compute every value from their arguments.
# - **Write down the score before you change anything, and after each repair.** The last question
#   asks what each leak cost.

# %%
import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import mean_absolute_error, roc_auc_score
from sklearn.model_selection import (
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_score,
    train_test_split,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

customers = pd.read_csv("churn.csv")
sales = pd.read_csv("demand.csv", parse_dates=["date"])
customers.head()

# %% [markdown]
# ## 1. The churn study
#
# `X` has one row a customer, and `y` is 1 for those who left. Every column of `X` was known before
# they did. The study returns each customer's chance of leaving, as predicted in the round of `cv`
# that held them out. Its score is the ROC AUC: 0.5 for a guess, and 1 for a perfect ranking.
#
# **Your task.** Find the two leaks in `churn_study`, and repair them.

# %% answer="churn_study"
{{churn_study}}

# %% test="churn_study"
# This shows that the study runs, and its score. Leaks are tested when you check or hand in.
folds = StratifiedKFold(5, shuffle=True, random_state=42)
chances = np.asarray(churn_study(customers.drop(columns="churn"), customers["churn"], folds))
assert chances.shape == (len(customers),), "Return one chance for each customer."
print(f"ROC AUC: {roc_auc_score(customers['churn'], chances):.4f}")

# %% [markdown]
# ## 2. The demand forecast
#
# Here `X` has one row a day, in order, and `y` is the `units` sold. Each fold trains on the past
# and holds out the next 60 days. Each of those days is forecast **on its own morning**, so the
# days before it may be used, held out or not. What is known by then depends on the column:
#
# | Columns | Known |
# |---|---|
# | `units`, `visits`, `orders` | once the day is over |
# | `returns_yesterday`, `forecast_celsius` | on the morning of the day |
# | all the others | months ahead, so later days' values may be used too |
#
# The score is the mean absolute error, in units. Lower is better.
#
# **Your task.** Find the two leaks in `demand_study`, and repair them.

# %% answer="demand_study"
{{demand_study}}

# %% test="demand_study"
# This shows that the study runs, and its score. Leaks are tested when you check or hand in.
folds = TimeSeriesSplit(4, test_size=60)
forecasts = np.asarray(demand_study(sales.drop(columns="units"), sales["units"], folds))
assert forecasts.shape == (len(sales),), "Return one value a day, with NaN if it is not held out."
print(f"Mean absolute error: {mean_absolute_error(sales['units'][-240:], forecasts[-240:]):.3f}")

# %% [markdown]
# ## 3. What each leak cost
#
# **Question (4 points).** For each of the four leaks, name the step and its kind, and give the
# score before and after you repaired that leak. Then say which leak flattered its score the most,
# and why. If a repair left the score as it was, or improved it, say why it was still needed.

# %% [markdown] written="what_it_cost" points=4
# The leaks in this handout:
#
# {{planted}}
#
# {{costs}}
#
# A leak flatters most when it carries a row's own target into its features or its training rows.
# One that only shifts a median or a limit can move the score by next to nothing, or the wrong way.
# It still makes the score depend on data that the model will not have in use, and on other data
# the same habit can cost much more.
#
# - [1] Names the four leaky steps and their kinds, and calls no sound step a leak.
# - [1.5] Gives a measured score before and after each repair. The figures depend a little on the
#   order of the repairs, and on how a setting is chosen.
# - [1] Explains the largest gap by what that leak let the model see.
# - [0.5] Says why a leak that costs little here still has to go.
