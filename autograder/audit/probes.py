"""Change held-out rows, run the notebook again, and see whether the model moved."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np

from autograder.audit.batches import Batch, after_gaps, batches
from autograder.audit.evaluations import Evaluation, Mask, has_final
from autograder.audit.findings import Teller, moved_picture
from autograder.audit.origin import Origins
from autograder.audit.runs import Runs, Unfinished
from autograder.leaks import wording
from autograder.leaks.movement import Moved, model_moved
from autograder.model import Finding
from autograder.tracing.distortion import FEW_VALUES
from autograder.tracing.flow.records import Change, Place, Report, Step
from autograder.tracing.records import Floats, Site
from autograder.tracing.sketch import differs

MAX_BATCHES = 12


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
    if moved & (Moved.TRAINING | Moved.WIDTH):
        return Effect.TRAINING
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


@dataclass
class Prober:
    runs: Runs
    report: Report
    everything: list[Evaluation]
    tell: Teller
    accused: set[Evaluation]  # of another leak, which explains what their labels move
    chosen: bool  # a choice has been blamed already

    def __post_init__(self) -> None:
        self.tested: set[Evaluation] = set()
        self.unrepeatable: set[Evaluation] = set()
        self.untested: set[Evaluation] = set()
        self.stopped: Unfinished | None = None

    def leaks(self, evaluations: list[Evaluation]) -> Iterator[Finding]:
        found = batches(evaluations)
        self.untested.update(each for batch in found[MAX_BATCHES:] for each in batch.evaluations)
        filled = next(filter(None, map(after_gaps, evaluations)), [])
        for batch in found[:MAX_BATCHES] + filled:
            targets = {n: c for e in batch.evaluations for n, c in e.target.columns.items()}
            if targets:
                change = Change(rows=batch.changed(True), targets=targets, labels=True)
                yield from self._probe(batch, change)
            if batch.past_only:
                continue
            change = Change(rows=batch.rows, targets=targets, labels=False)
            leaks = list(self._probe(batch, change))
            if not leaks and self.report.lowest:
                change = Change(rows=batch.rows, targets=targets, labels=False, push="down")
                leaks = list(self._probe(batch, change))
            yield from leaks

    def _probe(self, batch: Batch, change: Change) -> Iterator[Finding]:
        """Try ever gentler changes on the evaluations whose code cannot take the last."""
        todo = [e for e in batch.evaluations if not (change.labels and e in self.accused)]
        for care in range(2 if change.labels else 3):
            if not todo:
                return
            change = Change(
                rows=change.rows,
                targets=change.targets,
                labels=change.labels,
                push=change.push,
                care=care,
            )
            what = "labels" if change.labels else "features"
            try:
                after = self.runs.run(f"Changing held-out {what}", change=change, until=_end(todo))
                effects = {each: self._effect(each, batch, change, after) for each in todo}
                todo = [each for each in todo if effects[each] is Effect.VOID]
                self.tested.update(e for e in effects if effects[e] is not Effect.VOID)
                moved = {
                    e: how for e, how in effects.items() if how not in (Effect.VOID, Effect.NONE)
                }
                for each, finding in self._explain(batch, change, moved):
                    if finding is None:
                        todo.append(each)
                    else:
                        yield finding
            except Unfinished as stop:
                self.stopped = stop
        self.untested.update(todo)

    def _effect(self, each: Evaluation, batch: Batch, change: Change, after: Report) -> Effect:
        found = effect(each, batch, change.labels, after)
        if found is Effect.SETTINGS and (self.chosen or has_final(self.everything, [each])):
            return Effect.NONE
        failed = {f.place for f in after.failures} - {f.place for f in self.report.failures}
        broke = any(place <= self.report.uses[each.prediction.key].place for place in failed)
        return Effect.VOID if broke and found is not Effect.NONE else found

    @cached_property
    def _control(self) -> Report:
        return self.runs.run("Checking that it repeats", watch=True)

    def _explain(
        self, batch: Batch, change: Change, moved: dict[Evaluation, Effect]
    ) -> Iterator[tuple[Evaluation, Finding | None]]:
        """The findings for each evaluation that moved, or None if it moved for no fault of its own."""
        for each in [*moved]:
            again = effect(each, Batch([each], np.zeros(0, np.int64)), True, self._control)
            if again is not Effect.NONE:
                if (
                    Effect.SETTINGS not in (again, moved[each])
                    or moved[each] is not Effect.SETTINGS
                ):
                    self.unrepeatable.add(each)
                del moved[each]
        if not moved:
            return
        after = self.runs.run("Finding the line", change=change, until=_end([*moved]), watch=True)
        suspect = batch.rows
        if batch.past_only and batch.first is not None:
            suspect = np.setdiff1d(suspect, batch.first)
        origins = Origins(self._control, after, suspect)
        for each, how in moved.items():
            fitted, asked = (self._control.uses[event.key] for event in (each.fit, each.prediction))
            if how is Effect.SETTINGS:
                yield each, self._chosen(each)
            elif how is Effect.OWN_LABEL:
                if not any(f.reshapes and f.place < asked.place for f in self.report.failures):
                    step = origins.own_label(asked.step)
                    yield each, self._own_label(each, step.site if step else each.fit.site)
            else:
                start = {Effect.TRAINING: fitted.step, Effect.LABELS: fitted.labels_step}
                steps = origins.spreading(start.get(how, asked.step))
                yield from self._spread(each, how, change.labels, steps, batch)

    def _spread(
        self, each: Evaluation, how: Effect, labels: bool, steps: list[Step], batch: Batch
    ) -> Iterator[tuple[Evaluation, Finding | None]]:
        real = [step for step in steps if step.role != "categories"]
        if steps and not real:
            yield each, None
        resampled = {resampling.site for resampling in self.report.resamplings}
        what = "the training rows" if how is not Effect.OTHER_ROWS else "other held-out rows"
        picture = moved_picture(how is not Effect.OTHER_ROWS)
        for site, role in (
            [(step.site, step.role) for step in real] if steps else [(each.fit.site, "")]
        ):
            fitted = role in ("fit", "supervised")
            # Prices and holidays are known in advance, so only a fitted step is held to account.
            if site in resampled or (each.over_time and not labels and not fitted):
                continue
            if labels and each.over_time and not fitted:
                message = (
                    "This uses the target from later on. We changed it from one time onwards, and "
                    "earlier rows moved for the model scored {scored}."
                )
                picture = wording.time_picture("We changed the future, and the past moved")
                yield each, self.tell.leak("temporal-leak", message, site, each, picture)
            elif (labels and not (each.over_time and role == "fit")) or role == "supervised":
                message = (
                    "This looks at the labels of held-out rows. We changed some of them, and "
                    f"{what} moved for the model scored {{scored}}."
                )
                yield each, self.tell.leak("target-leak", message, site, each, picture)
            else:
                message = (
                    "This learns from held-out rows. We changed some of them, and "
                    f"{what} moved for the model scored {{scored}}."
                )
                yield each, self.tell.leak("preprocessing-leak", message, site, each, picture)

    def _own_label(self, each: Evaluation, site: Site | None) -> Finding:
        message = (
            "A feature gives the outcome away. We changed nothing but the outcome of some held-out "
            "rows, and their features moved for the model scored {scored}."
        )
        advice = wording.ADVICE["temporal-leak"] if each.source.lagged else wording.OUTCOME_ADVICE
        kind = "temporal-leak" if each.source.lagged else "target-leak"
        return self.tell.leak(kind, message, site, each, advice=advice)

    def _chosen(self, each: Evaluation) -> Finding:
        message = (
            "The model scored {scored} is tuned on its held-out rows. We changed some of their "
            "labels, and it changed too, though its training rows did not."
        )
        choices = [c for c in self.report.choices if c.order <= each.first.order]
        return self.tell.leak(
            "selection-leak", message, choices[-1].site if choices else each.fit.site, each
        )


def _end(evaluations: list[Evaluation]) -> Place:
    return max(e.report.comparisons[e.comparisons[-1]].place for e in evaluations)
