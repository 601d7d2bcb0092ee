"""What differs between two runs for one evaluation."""

from dataclasses import dataclass
from enum import Flag, auto

import numpy as np

from autograder.leaks.evaluations import ScoredRows, is_chance
from autograder.tracing.distortion import FEW_VALUES
from autograder.tracing.records import Comparison, Fit, Floats, Input, Mask, Trace
from autograder.tracing.sketch import differs, same

_ROUNDING = 1e-6  # of predictions, which may be in single precision


class Moved(Flag):
    NOTHING = 0
    TRAINING = auto()  # the features that a final estimator was fitted on
    LABELS = auto()  # or their labels
    WEIGHTS = auto()  # or the weights of rows or classes
    SETTINGS = auto()
    INPUTS = auto()  # what it was given for rows that must hold still
    OUTPUT = auto()  # what was predicted for those rows


DATA = Moved.TRAINING | Moved.LABELS | Moved.WEIGHTS | Moved.INPUTS


@dataclass(frozen=True, eq=False)
class Movement:
    model: Moved
    fits: list[tuple[Fit, Fit]]
    inputs: Mask  # of each scored row
    outputs: Mask
    same_rows: bool  # are trained on

    def of(self, rows: Mask) -> Moved:
        """What moved for these of the scored rows."""
        inputs = Moved.INPUTS if self.inputs[rows].any() else Moved.NOTHING
        return self.model | inputs | (Moved.OUTPUT if self.outputs[rows].any() else Moved.NOTHING)

    @property
    def other_width(self) -> bool:
        return any(old.data.width != new.data.width for old, new in self.fits)

    @property
    def only_categories(self) -> bool:
        """Whether the training table has only other codes, or columns for unused categories."""
        changed = [pair for pair in self.fits if not same(pair[0].data.sketch, pair[1].data.sketch)]
        renumbered = any(a.recoded is not None and same(a.recoded, b.recoded) for a, b in changed)
        return renumbered or any(_only_unused_columns(*pair) for pair in changed)

    @property
    def labels_rescaled(self) -> bool:
        """Scaling is a leak, but classes cut at the median of all rows define the task."""
        pairs = [(old.labels.sketch, new.labels.sketch) for old, new in self.fits]
        amounts = [(a, b) for a, b in pairs if len(a) == len(b) and len(np.unique(a)) > FEW_VALUES]
        return any(differs(a, b).mean() > 0.5 for a, b in amounts)


def movement(each: ScoredRows, after: Trace | None) -> Movement | None:
    """None if the other run failed, or no longer makes this evaluation of these rows."""
    if after is None:
        return None
    inputs, outputs = np.zeros((2, len(each.at)), bool)
    later = {comparison.key: comparison for comparison in after.comparisons}
    comparable = []
    for old, given in each.comparisons:
        new = later.get(old.key)
        if new and _same_rows(old.actual, new.actual) and _same_rows(old.predicted, new.predicted):
            comparable.append(new)
            if not (old.sweeps or each.is_blended or _is_baseline(each, old)):
                outputs |= differs(old.predicted.sketch, new.predicted.sketch, _ROUNDING)[given]
    if each.prediction is None:
        if not comparable:
            return None
        now = {fit.key: fit for fit in after.fits}
        fits = [(fit, now[fit.key]) for fit in each.fits if fit.key in now]
        return Movement(_model_moved(fits), fits, inputs, outputs, True)
    first = each.prediction
    second = next((made for made in after.predictions if made.key == first.key), None)
    if second is None or not _same_rows(first.data, second.data):
        return None
    if not comparable and (
        first.data.rows is None
        or (each.source.kind == "given" and any(c.key in later for c, _ in each.comparisons))
    ):
        return None
    outputs |= differs(first.output, second.output, _ROUNDING)[each.at]
    for a, b in zip(first.inputs, second.inputs, strict=False):
        if len(a) == len(b) == len(first.output):
            inputs |= differs(a, b)[each.at]
    fits = [
        (each.trace.fits[a], after.fits[b]) for a, b in zip(first.fits, second.fits, strict=False)
    ]
    model = _model_moved(fits) | (
        Moved.SETTINGS if len(first.fits) != len(second.fits) else Moved.NOTHING
    )
    if first.fit is not None and second.fit is not None:
        fits.insert(0, (each.trace.fits[first.fit], after.fits[second.fit]))
    return Movement(
        model, fits, inputs, outputs, all(_same_rows(a.data, b.data) for a, b in fits[:1])
    )


def _is_baseline(each: ScoredRows, comparison: Comparison) -> bool:
    """Whether a baseline stands where we took it for the predictions of the model beside it."""
    made = each.prediction
    other = made and made.inputs and not same(comparison.predicted.sketch, made.output)
    return bool(other and each.source.kind != "given" and is_chance(comparison))


def _same_rows(old: Input, new: Input) -> bool:
    if old.rows is None or new.rows is None:
        return old.rows is new.rows and len(old.sketch) == len(new.sketch)
    return np.array_equal(old.rows.layers[0], new.rows.layers[0])


def _model_moved(fits: list[tuple[Fit, Fit]]) -> Moved:
    moved = Moved.NOTHING
    for a, b in fits:
        for flag, equal in (
            (Moved.TRAINING, same(a.data.sketch, b.data.sketch)),
            (Moved.LABELS, same(a.labels.sketch, b.labels.sketch)),
            (Moved.WEIGHTS, same(a.weights, b.weights)),
            (Moved.SETTINGS, a.settings == b.settings),
        ):
            moved |= Moved.NOTHING if equal else flag
    return moved


def _only_unused_columns(a: Fit, b: Fit) -> bool:
    if a.columns is None or b.columns is None:
        return False
    shared = np.isclose(a.columns[:, None], b.columns, rtol=1e-8)
    unmatched = (~shared.any(axis=0)).sum() + (~shared.any(axis=1)).sum()
    if a.data.width == b.data.width:
        return not unmatched and len(a.columns) < a.data.width
    return bool(unmatched <= 1)  # with `drop_first`, another category may now be the first


def moved_among(old: Floats, new: Floats, rows: Mask) -> bool:
    return len(old) == len(new) == len(rows) and bool(differs(old, new)[rows].any())
