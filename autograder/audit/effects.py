"""What a change to held-out rows did to one evaluation."""

from enum import Enum, auto

import numpy as np

from autograder.audit.batches import Batch
from autograder.audit.evaluations import Evaluation, Mask
from autograder.leaks.movement import Moved, model_moved
from autograder.tracing.distortion import FEW_VALUES
from autograder.tracing.flow.records import Report
from autograder.tracing.records import Floats
from autograder.tracing.sketch import differs, same


class Effect(Enum):
    VOID = auto()  # the rerun failed, or has other rows
    NONE = auto()
    TRAINING = auto()  # the features that the model was fitted on moved
    LABELS = auto()  # or most of their labels
    OTHER_ROWS = auto()  # or the features of held-out rows that we left alone
    OWN_LABEL = auto()  # or those of rows whose label alone we changed
    SETTINGS = auto()  # or the model, though its data did not


def effect(each: Evaluation, batch: Batch, labels: bool, after: Report) -> Effect:
    before, old = each.report, each.prediction
    new = next((p for p in after.trace.predictions if p.key == old.key), None)
    if new is None or not all(_same_rows(before, after, key) for key in (old.key, each.fit.key)):
        return Effect.VOID
    moved = model_moved(before.trace, old, after.trace, new)
    fits = [
        (before.trace.fits[a], after.trace.fits[b])
        for a, b in zip(old.fits, new.fits, strict=False)
    ]
    if batch.past_only:
        ids = each.training.layers[0]
        assert batch.first is not None
        earlier = ~np.isin(ids, batch.rows) | (np.isin(ids, batch.first) & each.target.same_row)
        past = any(_moved(a.data.sketch, b.data.sketch, earlier).any() for a, b in fits)
        return Effect.TRAINING if past else Effect.NONE
    if not all(same(a.data.sketch, b.data.sketch) for a, b in fits):
        return Effect.TRAINING
    if moved & Moved.WIDTH:  # by columns of zeros, for categories that we made up
        return Effect.VOID
    inputs = np.zeros(len(each.at), bool)
    for a, b in zip(old.inputs, new.inputs, strict=False):
        if len(a.sketch) == len(b.sketch) == len(old.output):
            inputs |= differs(a.sketch, b.sketch)[each.at]
    spared, changed = ~batch.touches(each), batch.touches(each, labels)
    if inputs[spared].any():
        return Effect.OTHER_ROWS
    if labels and each.target.same_row and inputs.any():
        first = np.isin(each.ids, batch.rows if batch.first is None else batch.first)
        if inputs[first].any() or not (inputs[~changed].any() or each.source.lagged):
            return Effect.OWN_LABEL
    if moved & Moved.LABELS:
        rescaled = any(_mostly_moved(a.labels, b.labels) for a, b in fits)
        return Effect.LABELS if rescaled and labels and each.source.kind == "file" else Effect.NONE
    outputs = _moved(old.output, new.output, None)[each.at][spared].any()
    if labels and (moved & Moved.SETTINGS or outputs or _rescored(each, after, spared)):
        return Effect.SETTINGS
    return Effect.NONE


def ignored(each: Evaluation, after: Report) -> bool:
    """Whether the model's output stayed as it was, whatever it was given."""
    old = each.prediction
    return all(same(old.output, p.output) for p in after.trace.predictions if p.key == old.key)


def _same_rows(before: Report, after: Report, key: str) -> bool:
    old, new = before.uses[key].rows, after.uses[key].rows if key in after.uses else None
    return bool(old and new and np.array_equal(old.layers[0], new.layers[0]))


def _moved(old: Floats, new: Floats, among: Mask | None) -> Mask:
    if len(old) != len(new) or (among is not None and len(among) != len(old)):
        return np.zeros(len(old), bool)
    return differs(old, new) if among is None else differs(old, new) & among


def _mostly_moved(old: Floats | None, new: Floats | None) -> bool:
    """Classes cut at the median of all rows define the task, and are no leak."""
    if old is None or new is None or len(np.unique(old)) <= FEW_VALUES:
        return False
    return bool(_moved(old, new, None).mean() > 0.5)


def _rescored(each: Evaluation, after: Report, spared: Mask) -> bool:
    """Whether the same output was turned into other predictions, as by a new threshold."""
    others = {comparison.key: comparison for comparison in after.comparisons}
    ours = (each.report.comparisons[number] for number in each.comparisons)
    return any(
        _moved(c.predicted, others[c.key].predicted, spared).any()
        for c in ours
        if c.key and c.key in others and len(np.unique(c.predicted)) <= FEW_VALUES
    )
