"""How a leak is told to a student. Nothing here may come from their code."""

from collections.abc import Hashable, Iterable

from autograder.checks import Credit, Wrong
from autograder.model import Evidence, Folds
from autograder.model.findings import LeakKind
from autograder.tracing.records import Site

ADVICE: dict[LeakKind, str] = {
    "preprocessing-leak": (
        "Learn every statistic (means, scales, limits, counts) from the training rows alone, then "
        "apply it unchanged to the held-out rows. Steps inside a `Pipeline` do this for you."
    ),
    "target-leak": (
        "Anything that looks at the labels, such as feature selection, target encoding or class "
        "weights, is part of training: do it after the split, on the training rows alone."
    ),
    "overlap-leak": (
        "Fit a new model on the training rows alone and score it on the held-out rows alone. "
        "Oversample after you split, and only the training part."
    ),
    "temporal-leak": (
        "Use only what was known at the time: `shift` the target before any rolling or expanding "
        "statistic, never fill gaps from later rows, and train on earlier rows than you score."
    ),
    "selection-leak": (
        "Choose the model, its settings and its threshold with the training rows alone, by an "
        "inner cross-validation or a validation set. Then score only that choice."
    ),
}
GROUP_ADVICE = (
    "Keep all the rows of a group on one side of every split: use `GroupKFold` or "
    "`GroupShuffleSplit`, and pass it the groups."
)
OUTCOME_ADVICE = (
    "Drop the columns that would not be known yet when the prediction is needed, before you fit."
)

OUT_OF_BUDGET = Credit(
    1.0, "Your code ran out of time or memory before every test was done. No leak is claimed."
)
NOT_ALL_TESTED = Credit(
    1.0, "Some of our tests could not be applied to your code. The others found no leak."
)

_BLOCKS = 4  # of a fold, in a picture
_MAX_PLACE = 9999


def leak(
    kind: LeakKind,
    message: str,
    site: Site | None,
    cell: int | None,
    evidence: Iterable[Evidence] = (),
    advice: str | None = None,
) -> Wrong:
    """The finding, at `site` or else at the answer's `cell`."""
    if site is not None and not all(0 < number <= _MAX_PLACE for number in site):
        site = None
    return Wrong(
        message,
        kind=kind,
        advice=advice or ADVICE[kind],
        cell=site[0] if site else cell,
        line=site[1] if site else None,
        evidence=evidence,
    )


def count(number: int, noun: str) -> str:
    return f"one {noun}" if number == 1 else f"{number} {noun}s"


def columns(names: tuple[Hashable, ...] | None) -> str:
    if names is None or len(names) > 3:
        return "the features"
    return " and ".join(f"`{name}`" for name in names)


def folds_picture(
    caption: str, folds: int, probed: int, *, training: str = "t", held_out: str = "Xh"
) -> Folds:
    """A plain k-fold split, except that the two sides of one fold are drawn with these letters."""
    held_out = held_out.ljust(_BLOCKS, held_out[-1])
    if folds == 1:
        return Folds(caption, (training * 2 * _BLOCKS + held_out,), ("Split",))
    return Folds(
        caption,
        tuple(
            "".join(
                (held_out if fold == probed else "h" * _BLOCKS)
                if block == fold
                else (training if fold == probed else "t") * _BLOCKS
                for block in range(folds)
            )
            for fold in range(folds)
        ),
    )


def time_picture(caption: str) -> Folds:
    return Folds(caption, ("ttttt!!XXXXX",), ("Earlier to later",))
