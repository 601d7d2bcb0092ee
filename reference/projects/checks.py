"""Checks for the three projects: a score on hidden data, and a twist for each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from autograder.checks import Credit, Draw, Function, Wrong, check, expect
from autograder.leaks import returned_model, sliding_credit
from autograder.tracing.calls import SOFT_FIRST

from ..challenges import predictions
from ..mercafresh import PUBLIC_SEED
from .digits import digits
from .houses import houses
from .reviews import denials, reviews

Data = tuple[Any, pd.Series]
MOVED_ACCURACY, DENIAL_ACCURACY = 0.7, 0.8


def public_files() -> dict[str, pd.DataFrame]:
    sets: dict[str, Callable[[int], Data]] = {
        "houses.csv": houses,
        "digits.csv": digits,
        "reviews.csv": reviews,
    }
    return {name: pd.concat(make(PUBLIC_SEED), axis=1) for name, make in sets.items()}


def as_given(function: Any, X: pd.DataFrame, y: pd.Series) -> Any:
    """The student's model for a table. A table of one column reaches her code as a Series."""
    model = function(X.squeeze(axis="columns"), y)
    ask = next(getattr(model, name) for name in SOFT_FIRST if hasattr(model, name))
    return SimpleNamespace(predict=lambda new: ask(new.squeeze(axis="columns")))


@dataclass
class Challenge:
    draw: Draw
    train: Data
    test: Data
    twist: Data
    metric: str
    rule: Callable[[Any, pd.Series, Any], Any]  # the baseline, from X, y and the new X
    margin: float  # the share of the reference's lead that a model may lack
    advice: str

    @cached_property
    def baseline(self) -> Any:
        return self.rule(*self.train, self.test[0])

    def answers(self, student: Function) -> list[Any]:
        """For the test rows and the twist, unless it leaks. Both checks share these calls."""
        found = predictions(student, self.train, self.test[0], self.twist[0])
        returned_model(student, self.draw, *self.train, build=as_given).assert_no_leak()
        return found

    def credit(self, student: Function, reference: Function) -> Credit:
        return sliding_credit(
            self.test[1],
            student=self.answers(student)[0],
            reference=predictions(reference, self.train, self.test[0])[0],
            baseline=self.baseline,
            metric=self.metric,
            margin=self.margin,
            advice=self.advice,
        )

    def twist_accuracy(self, student: Function) -> float:
        labels = expect(self.answers(student)[1], "the array of predictions").array().ravel()
        return float(np.mean(expect(labels).array((len(self.twist[1]),)) == self.twist[1]))


def by_area(X: pd.DataFrame, y: pd.Series, X_new: pd.DataFrame) -> Any:
    return (y / X["area_m2"]).median() * X_new["area_m2"]


def nearest_average(X: pd.DataFrame, y: pd.Series, X_new: pd.DataFrame) -> Any:
    return cdist(X_new, X.groupby(y).mean()).argmin(axis=1)


def house_challenge(draw: Draw) -> Challenge:
    X, y = houses(draw.seed("twist"), rows=40)
    test = houses(draw.seed("test"), rows=8000)
    twist = X.assign(district="Riverside"), y
    advice = (
        "Use every column, with the text one-hot encoded. Effects on a price multiply, so try the "
        "logarithm of the price and of the area."
    )
    # Boosted trees lack 0.11 to 0.15 of the lead, and a line through the raw prices 0.23.
    return Challenge(draw, houses(draw.seed("train")), test, twist, "mae", by_area, 0.19, advice)


def digit_challenge(draw: Draw) -> Challenge:
    test, twist = digits(draw.seed("test"), 3000), digits(draw.seed("twist"), 400, moved=True)
    advice = "Try `SVC` on unscaled pixels, tune its `C`, and centre the ink of each image first."
    # An untuned `SVC` lacks about 0.15 of the lead, and nearest neighbours 0.43.
    train = digits(draw.seed("train"))
    return Challenge(draw, train, test, twist, "accuracy", nearest_average, 0.25, advice)


def review_challenge(draw: Draw) -> Challenge:
    test, twist = reviews(draw.seed("test"), rows=3000), denials(draw.seed("twist"))
    advice = 'Count pairs of words as well as single ones, keep the word "not", and tune `C`.'
    # Untuned models of word pairs lack under 0.1 of the lead, and those of single words 0.78.
    train = reviews(draw.seed("train"))
    return Challenge(draw, train, test, twist, "accuracy", lambda *_: 1, 0.15, advice)


@check("house_model", points=5)
def prices_hidden_homes(student: Function, reference: Function, draw: Draw) -> Credit:
    """The model prices hidden homes well, each from its own row."""
    challenge = house_challenge(draw)
    if np.median(expect(challenge.answers(student)[0], "the array of prices").array()) < 30:
        raise Wrong(
            "The predictions are far too small to be prices in euros.",
            kind="target-not-turned-back",
            advice="If you fit the logarithm of the price, `predict` must undo it.",
        )
    return challenge.credit(student, reference)


@check("house_model", points=1)
def copes_with_a_new_district(student: Function, draw: Draw) -> None:
    """The model beats the baseline, and gives a price in a district that it has never seen."""
    challenge = house_challenge(draw)
    usual, new = challenge.answers(student)
    if new is None or not np.isfinite(expect(new, "the array of prices").array(missing=True)).all():
        raise Wrong(
            "The model gives no price for a home in a new district.",
            kind="unseen-category",
            advice="Decide what a category that was not in training should become. "
            "scikit-learn's encoders have `handle_unknown` for that.",
        )
    truth = challenge.test[1]
    prices = expect(expect(usual, "the array of prices").array().ravel()).array((len(truth),))
    if (truth - prices).abs().mean() >= (truth - challenge.baseline).abs().mean():
        raise Wrong(
            "The model does not beat the baseline.",
            kind="no-better-than-baseline",
            advice="Start from the area and the district, which matter most.",
        )


@check("digit_model", points=5)
def reads_hidden_digits(student: Function, reference: Function, draw: Draw) -> Credit:
    """The model reads hidden digits well."""
    return digit_challenge(draw).credit(student, reference)


@check("digit_model", points=1)
def reads_moved_digits(student: Function, draw: Draw) -> None:
    """The model reads at least 70% of the digits that are moved by a pixel."""
    if digit_challenge(draw).twist_accuracy(student) < MOVED_ACCURACY:
        raise Wrong(
            "The model reads fewer than 70% of the moved digits.",
            kind="thrown-by-a-shift",
            advice="To the model, each pixel is a column of its own. Either train on moves in "
            "all four directions, or centre every image. New images need centring too, so do it "
            "inside the pipeline, with a `FunctionTransformer`.",
        )


@check("review_model", points=5)
def reads_hidden_reviews(student: Function, reference: Function, draw: Draw) -> Credit:
    """The model tells the mood of hidden reviews well."""
    return review_challenge(draw).credit(student, reference)


@check("review_model", points=1)
def understands_not(student: Function, draw: Draw) -> None:
    """The model gets at least 80% of short remarks right, half of which turn on a "not"."""
    if review_challenge(draw).twist_accuracy(student) < DENIAL_ACCURACY:
        raise Wrong(
            "The model gets fewer than 80% of the short remarks right.",
            kind="blind-to-negation",
            advice='Print the features that it makes of "not fresh". Is the "not" still there, '
            "and is it tied to the word that follows?",
        )
