"""The ways in which a result can differ from what was wanted, in words for the student."""

from enum import Enum

import numpy as np

_ORDINALS = ("first", "second", "third", "fourth", "fifth")
_READ_AGAIN = "Read what the task says to return, and print your result to compare."
_NAMES = "Use exactly the names in the task, with the same spelling and capitals."
_ONE_FOR_EACH = (
    "Check what the task wants one entry for, that no rows are dropped or repeated, and that "
    "`return` comes after your loop and not inside it."
)
_STEP_BY_STEP = (
    "Call your function on a small example, print each step, and compare it with the task."
)


class Mismatch(Enum):
    """A message and its advice. `what` is never the subject, so it may be singular or plural."""

    TYPE = "We expected {form} for {what}, and got something else.", _READ_AGAIN
    TYPE_INSIDE = "We expected {form} inside {what}, and got something else.", _READ_AGAIN
    NONE = (
        "Your function returns `None`, where we expected {form}.",
        "A function that ends without `return` gives `None`. Return the result, as printing it "
        "is not enough.",
    )
    LENGTH = "The number of items in {what} is wrong.", _ONE_FOR_EACH
    NAMES = (
        "There are too many or too few items in {what}.",
        "Read which items the task asks for, and try your function on an example of each kind.",
    )
    ROWS = "The number of rows in {what} is wrong.", _ONE_FOR_EACH
    SHAPE = "The shape of {what} is wrong.", _ONE_FOR_EACH
    KEYS = "The keys in {what} are not those that the task asks for.", _NAMES
    LABELS = "The row labels in {what} are not those that the task asks for.", _NAMES
    COLUMN_ABSENT = "A column is missing from {what}.", _NAMES
    COLUMN_EXTRA = (
        "There is a column in {what} that the task does not ask for.",
        "Drop your helper columns, and any that the task leaves out, before you return.",
    )
    COLUMN_TWICE = "Two columns in {what} have the same name.", "Keep one column of each name."
    NAN = (
        "We found a missing value (NaN) in {what}, where there should be a number.",
        "Look for gaps in the input that you have not dealt with, a division of 0 by 0, or pandas "
        "lining up two different indexes.",
    )
    NOT_NAN = (
        "We found a number in {what}, where the value should be missing (NaN).",
        "Leave a value missing where the task says that it cannot be known.",
    )
    VALUE = "We got the wrong value for {what}.", _STEP_BY_STEP
    VALUES = "We found wrong values in {what}.", _STEP_BY_STEP

    def __init__(self, message: str, advice: str) -> None:
        self.message, self.advice = message, advice


def item_name(position: int) -> str:
    known = position < len(_ORDINALS)
    return f"the {_ORDINALS[position]} item" if known else f"item number {position + 1}"


def pattern(found: np.ndarray, wanted: np.ndarray) -> str | None:
    """Advice, if one simple slip would turn the wanted numbers into those found."""
    off = ~np.isclose(found, wanted, 0, 1e-12, equal_nan=True)
    found, wanted = found[off], wanted[off]
    if not (found.any() and np.isfinite(found).all() and np.isfinite(wanted).all()):
        return None
    if any(np.allclose(found, wanted.round(digits), 0, 1e-12) for digits in range(2, 6)):
        return "Your numbers look rounded. Return them in full, and round only what you print."
    # Small whole numbers, such as labels and counts, fit these patterns by chance.
    if (wanted == wanted.round()).all() and len(np.unique(wanted)) < 4:
        return None
    if np.allclose(found, -wanted, 1e-6, 0):
        return (
            "The wrong numbers have the right size and the opposite sign. Check the order of each "
            "subtraction, and remember that scikit-learn's `neg_` scorers change the sign."
        )
    if np.allclose(found, 100 * wanted, 1e-6, 0):
        return "Your numbers are percentages. Return shares from 0 to 1."
    if np.allclose(np.sort(found), np.sort(wanted), 1e-6, 0):
        return "You have the right numbers in the wrong places. Check the order in the task."
    return None
