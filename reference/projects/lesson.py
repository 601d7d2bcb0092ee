# %% [markdown]
# # Three small projects
#
# So far, each task told you which model to build. These do not. You get a table, a pile of images
# and a heap of text, and for each you hand in the best model that you can. All three data sets are
# simulated. In each, **how you present the data to the model** matters more than which model it is.
#
# ## The rules
#
# Each challenge asks for a function `f(X, y)` that returns a **fitted** model with a `predict`
# method. We call it on a fresh training set, as large as the file that you have, and score the
# model on thousands of rows that nobody has seen. So:
#
# - Learn everything from `X` and `y`, inside the function. Helpers go in the same cell.
# - Put all preparation in the model, as a `Pipeline` does, since `predict` gets raw rows. A
#   prediction must not depend on the other rows that are sent with it. `FunctionTransformer` turns
#   a function of yours into a pipeline step.
# - Keep fitting and predicting under ten seconds or so. Search for settings in cells of your own,
#   and type the winners in.
#
# Each challenge has 5 points for its hidden score. They slide from nothing at a simple baseline to
# all 5 most of the way to our reference model, and each task says where. One more point is for a
# stated twist.
#
# ## A way to work
#
# 1. Look at the data, and fix your folds, metric and seed before you try anything.
# 2. Score something simple. Then change one thing at a time, always on the same folds.
# 3. Keep a change only if it gains more than the folds differ by. Read the worst mistakes for
#    ideas.
# 4. Refit your choice on all the rows.
#
# The cell after each function scores it on one held-out quarter of the file. That is a quick check
# that it works. If you tune by that number, it stops being honest: use cross-validation on the
# training part for that, and keep notes for the question at the end. The guide has chapters on
# [pipelines](https://scikit-learn.org/stable/modules/compose.html) and on
# [common pitfalls](https://scikit-learn.org/stable/common_pitfalls.html).

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import ndimage
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import accuracy_score, mean_absolute_error
from sklearn.model_selection import KFold, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC


def load(name, target):
    """X_train, X_test, y_train and y_test, with a quarter of the rows held out."""
    table = pd.read_csv(name)
    return train_test_split(table.drop(columns=target).squeeze(), table[target], random_state=42)


homes, homes_test, prices, prices_test = load("houses.csv", "price_eur")
images, images_test, shown, shown_test = load("digits.csv", "digit")
texts, texts_test, pleased, pleased_test = load("reviews.csv", "pleased")

# %% [markdown]
# ## 1. House prices
#
# An estate agent wants a first estimate of what a home will sell for. `district`, `kind` and
# `condition` are text. The other columns are numbers, and some have gaps.

# %% picture=true
fig, axes = plt.subplots(1, 2, figsize=(8, 2.8), gridspec_kw={"wspace": 0.3})
axes[0].plot(homes["area_m2"], prices / 1000, ".", alpha=0.4)
axes[0].set(xlabel="Area (m²)", ylabel="Price (thousand euros)")
axes[1].plot(np.log(homes["area_m2"]), np.log(prices), ".", alpha=0.4)
axes[1].set(xlabel="Log of the area", ylabel="Log of the price")
plt.show()
homes.head()

# %% [markdown]
# The prices fan out, because effects on a price *multiply*: a good district adds a percentage, not
# a fixed sum. Logarithms turn products into sums, which a linear model can fit.
# `TransformedTargetRegressor` fits a model to a transformed target and turns its predictions back,
# and `make_column_transformer` treats text and numbers differently. Boosted trees are another road.
#
# Here is a first try to beat, with one column and a logarithmic target, scored on three fixed
# folds:

# %%
toy_model = TransformedTargetRegressor(Ridge(), func=np.log, inverse_func=np.exp)
toy_errors = -cross_val_score(
    toy_model, np.log(homes[["area_m2"]]), prices, cv=KFold(3), scoring="neg_mean_absolute_error"
)
print(f"MAE {toy_errors.mean():,.0f} ± {toy_errors.std():,.0f} euros")

# %% [markdown]
# **Your task.** Write `house_model(X, y)`. `X` is a DataFrame like `homes`, and `y` holds the
# prices. The model predicts prices **in euros**.
#
# - **Score:** mean absolute error (MAE). The baseline multiplies the area by the median price per
#   square metre, and is off by about 75,000. The reference is off by about 25,000, and full marks
#   start at about 34,000. In all three projects, such figures move with the hidden data, so your
#   report gives the ones that applied to you.
# - **Twist:** the city is building a new district. For this point, your model must beat the
#   baseline, and also give a price for homes in a district that it has never seen.


# %% answer="house_model"
def house_model(X, y):
    """A fitted model of a home's price in euros."""
    ### BEGIN SOLUTION
    logs = FunctionTransformer(np.log1p)
    prepare = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["district", "kind", "condition"]),
        remainder=make_pipeline(SimpleImputer(strategy="median"), logs, StandardScaler()),
    )
    model = make_pipeline(prepare, Ridge())
    return TransformedTargetRegressor(model, func=np.log, inverse_func=np.exp).fit(X, y)
    ### END SOLUTION


# %% test="house_model"
valuer = house_model(homes.copy(), prices.copy())
estimates = valuer.predict(homes_test.copy())
assert len(estimates) == len(homes_test), "Predict one price for each home."
print(f"Held-out MAE: {mean_absolute_error(prices_test, estimates):,.0f} euros")
assert mean_absolute_error(prices_test, estimates) < 45_000, (
    "This is far from full marks. Predict in euros, and use more of the columns."
)
elsewhere = valuer.predict(homes_test.assign(district="Riverside"))
assert np.isfinite(elsewhere).all(), "Give a price in a district that the model has never seen."

# %% [markdown]
# ## 2. Handwritten digits
#
# A warehouse wants to read the quantities that pickers write on their slips. Each image has 12 × 12
# pixels, from 0 (paper) to 9 (ink), laid out row after row in 144 columns.
# `np.asarray(X, dtype=float).reshape(-1, 12, 12)` turns a table back into images.

# %% picture=true
squares = np.asarray(images[:48]).reshape(3, 16, 12, 12)
framed = np.pad(squares, [(0, 0), (0, 0), (1, 1), (1, 1)], constant_values=1)
plt.figure(figsize=(10, 2))
plt.imshow(np.hstack(np.hstack(framed)), cmap="gray_r")
plt.axis("off")
plt.show()
print("Top row:", shown[:16].tolist())

# %% [markdown]
# The pixels already share a scale, and standardising them would only magnify the dust in the
# corners. Models that compare whole images, such as `SVC`, do well here. But
# none of them knows that two pixels are neighbours, so the same digit moved a little looks like a
# stranger. There are two classic remedies:
#
# - **Normalise:** move every image so that its ink is centred. See `ndimage.center_of_mass` and
#   `ndimage.shift`, whose `order=1` is quick.
# - **Augment:** add moved copies of the training images. Do so *after* any split, or a copy of a
#   held-out image ends up in training.
#
# Here is a tiny image with one spot of ink, before and after a move of one pixel to the right:

# %%
toy_image = np.array([[0, 0, 0], [9, 0, 0], [0, 0, 0]], dtype=float)
toy_moved = ndimage.shift(toy_image, (0, 1), order=1)
print("Ink at", np.array(ndimage.center_of_mass(toy_image)), "as a row:", toy_image.ravel())
print("Ink at", np.array(ndimage.center_of_mass(toy_moved)), "as a row:", toy_moved.ravel())

# %% [markdown]
# As rows of a table, the two share no ink at all. The guide has more on [support vector
# machines](https://scikit-learn.org/stable/modules/svm.html).
#
# **Your task.** Write `digit_model(X, y)`. `X` is a DataFrame like `images`, and `y` holds the
# digits, 0 to 9, which the model predicts.
#
# - **Score:** accuracy. The baseline picks the digit whose average image is nearest, and gets about
#   0.78. The reference gets about 0.92, and full marks start at about 0.885.
# - **Twist:** a new scanner puts each image one pixel up, down, left or right. For this point, your
#   model must still read at least 70% of them.


# %% answer="digit_model"
def digit_model(X, y):
    """A fitted model of the digit in an image."""

    ### BEGIN SOLUTION
    def centred(table):
        squares = np.asarray(table, dtype=float).reshape(-1, 12, 12)
        offsets = [5.5 - np.array(ndimage.center_of_mass(square)) for square in squares]
        moved = [ndimage.shift(*pair, order=1) for pair in zip(squares, offsets, strict=True)]
        return np.reshape(moved, (-1, 144))

    return make_pipeline(FunctionTransformer(centred), SVC(C=10)).fit(X, y)
    ### END SOLUTION


# %% test="digit_model"
reader = digit_model(images.copy(), shown.copy())
read = reader.predict(images_test.copy())
assert len(read) == len(images_test), "Predict one digit for each image."
nudged = np.roll(np.asarray(images_test).reshape(-1, 12, 12), 1, axis=2).reshape(-1, 144)
read_nudged = reader.predict(pd.DataFrame(nudged, columns=images.columns))
print(f"Held-out accuracy: {accuracy_score(shown_test, read):.3f}")
print(f"One pixel to the right: {accuracy_score(shown_test, read_nudged):.3f}")
assert accuracy_score(shown_test, read) > 0.78, "This does not beat the baseline. Try `SVC`."
assert accuracy_score(shown_test, read_nudged) > 0.58, (
    "The model is thrown by moved digits. Train on moved copies, or centre the ink. New images "
    "need centring too, so do it inside the pipeline, with a `FunctionTransformer`."
)

# %% [markdown]
# ## 3. The mood of a review
#
# MercaFresh, an online grocer, wants to spot unhappy reviews as they come in. The label is 1 if the
# writer was pleased, and 0 if not.

# %%
for label, text in zip(pleased[:6], texts[:6], strict=True):
    print(label, text)

# %% [markdown]
# A model needs numbers. A **bag of words** has a column for each word, which counts how often the
# review uses it (`CountVectorizer`). **TF-IDF** also turns down the words that occur everywhere
# (`TfidfVectorizer`). The vocabulary is learned from data, so the vectoriser belongs inside the
# pipeline. Linear models suit these wide, mostly empty tables; their `C` is worth tuning.
#
# A bag forgets the order of the words, so it cannot tell "fresh, not late" from "late, not fresh".
# Runs of neighbouring words, called *n-grams*, bring a little of it back. Beware of ready-made
# lists of "stop words" to ignore: look at what is on them.
#
# Here are the columns that two opposite reviews get, with single words and with pairs:

# %%
toy_texts = ["fresh, not late", "late, not fresh"]
for toy_range in [(1, 1), (2, 2)]:
    toy_bag = CountVectorizer(ngram_range=toy_range).fit(toy_texts)
    print(
        pd.DataFrame(
            toy_bag.transform(toy_texts).toarray(), toy_texts, toy_bag.get_feature_names_out()
        )
    )

# %% [markdown]
# The guide has more on [features from
# text](https://scikit-learn.org/stable/modules/feature_extraction.html).
#
# **Your task.** Write `review_model(X, y)`. `X` is a **Series** of texts, and `y` holds 0 and 1,
# which the model predicts.
#
# - **Score:** accuracy. The baseline always says "pleased", and gets about 0.55. The reference gets
#   about 0.94, and full marks start at about 0.88.
# - **Twist:** we also send reviews of one short remark, half of them like "The driver was not
#   rude." For this point, your model must get at least 80% of those reviews right.


# %% answer="review_model"
def review_model(X, y):
    """A fitted model of whether a review's writer was pleased."""
    ### BEGIN SOLUTION
    return make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), LogisticRegression(C=10)).fit(X, y)
    ### END SOLUTION


# %% test="review_model"
critic = review_model(texts.copy(), pleased.copy())
moods = critic.predict(texts_test.copy())
assert len(moods) == len(texts_test), "Predict one label for each review."
print(f"Held-out accuracy: {accuracy_score(pleased_test, moods):.3f}")
pair = pd.Series(["The driver was rude.", "The driver was not rude."], name="text")
print(dict(zip(pair, np.asarray(critic.predict(pair)).tolist(), strict=True)))
assert accuracy_score(pleased_test, moods) > 0.8, (
    'This is far from full marks. Can the model tell "rude" from "not rude"?'
)

# %% [markdown]
# ### Your report
#
# **Question (4 points).** Report on one of the three challenges, in about 150 words. How did you
# evaluate your ideas? Give the scores of your first model and your last, and say which change
# mattered. Describe one kind of mistake that your model still makes. Do you expect its hidden score
# to be above or below your best cross-validated one, and why?

# %% [markdown] written="project_report" points=4
# For the reviews I fixed five shuffled folds of the training part, with seed 42, and scored every
# idea by accuracy on them. Single words with logistic regression gave about 0.6, hardly above the
# baseline. Adding pairs of words gave about 0.9, a gain many times the spread of about 0.02 between
# folds, since "not rude" now has a column of its own. A larger `C` added a little. The model still
# fails on mixed reviews, as it does not know that what follows "but" counts most. I picked the best
# of several tries, which makes my score a little too hopeful; but the final model is fitted on more
# rows than any fold was, which works the other way. I expect about the same.
#
# Rubric:
#
# - [1] Uses one protocol for all ideas, with the held-out quarter left out of the choices.
# - [1] Gives two scores with their spread, and the change that mattered.
# - [1] Describes a real kind of mistake, found by looking.
# - [1] Mentions the optimism of the best of many tries, or the gain from more rows.
