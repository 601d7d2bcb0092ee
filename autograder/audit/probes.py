"""Change held-out rows, run the notebook again, and see whether the model moved."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from autograder.audit.batches import Batch, after_gaps, batches
from autograder.audit.effects import Effect, effect, ignored
from autograder.audit.evaluations import Evaluation, has_final
from autograder.audit.findings import Teller
from autograder.audit.origin import Origins, is_at_fault
from autograder.audit.runs import Runs, Unfinished
from autograder.model import Finding
from autograder.tracing.flow.records import Change, Place, Report, Step
from autograder.tracing.records import Site

MAX_BATCHES = 12

# A finding, or None where a model moved through no fault of the notebook's.
_Explained = Iterator[tuple[Evaluation, Finding | None]]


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
        self._watch = False  # once a line has had to be found, more are likely to

    def leaks(self, evaluations: list[Evaluation]) -> Iterator[Finding]:
        found = batches(evaluations)
        self.untested.update(each for batch in found[MAX_BATCHES:] for each in batch.evaluations)
        for batch in found[:MAX_BATCHES]:
            by_labels = list(self._probe(batch, labels=True))
            leaks = list(self._probe(batch, labels=False))
            if not leaks and self.report.lowest:
                leaks = list(self._probe(batch, labels=False, push="down"))
            # A line gets its first finding. Generated features may move with their labels.
            generated = batch.evaluations[0].source.kind == "generated"
            yield from leaks + by_labels if generated else by_labels + leaks
        for batch in next(filter(None, map(after_gaps, evaluations)), []):
            yield from self._probe(batch, labels=True)

    def _probe(
        self, batch: Batch, labels: bool, push: Literal["up", "down"] = "up"
    ) -> Iterator[Finding]:
        """Try ever gentler changes on the evaluations whose code cannot take the last."""
        targets = {n: c for each in batch.evaluations for n, c in each.target.columns.items()}
        todo = [e for e in batch.evaluations if not labels or (targets and e not in self.accused)]
        for care in range(3):
            if not todo:
                return
            rows = batch.changed(labels, few=care == 2)
            change = Change(rows=rows, targets=targets, labels=labels, push=push, care=care)
            purpose = f"Changing held-out {'labels' if labels else 'features'}"
            try:
                after = self.runs.run(purpose, change=change, until=_end(todo), watch=self._watch)
                effects = {each: self._effect(each, batch, labels, after) for each in todo}
                todo = [each for each in todo if effects.get(each) is Effect.VOID]
                self.tested.update(effects.keys() - todo)
                moved = {e: how for e, how in effects.items() if self._is_real(e, how)}
                for each, finding in self._explain(batch, change, moved, after) if moved else ():
                    if finding is None:
                        todo.append(each)
                    else:
                        yield finding
            except Unfinished as stop:
                self.stopped = stop
                if stop.reason == "time":
                    break
        self.untested.update(todo)

    def _effect(self, each: Evaluation, batch: Batch, labels: bool, after: Report) -> Effect:
        found = effect(each, batch, labels, after)
        if found is Effect.SETTINGS and (self.chosen or has_final(self.everything, [each])):
            return Effect.NONE
        # A model may be handed an after-outcome column and leave it aside.
        if found is Effect.OWN_LABEL and self.runs.order.after_outcome and ignored(each, after):
            return Effect.NONE
        failed = {f.place for f in after.failures} - {f.place for f in self.report.failures}
        broke = any(place <= self.report.uses[each.prediction.key].place for place in failed)
        return Effect.VOID if broke and found is not Effect.NONE else found

    def _is_real(self, each: Evaluation, how: Effect) -> bool:
        """Whether it moved, and stays put when nothing is changed."""
        if how in (Effect.VOID, Effect.NONE):
            return False
        again = effect(each, Batch([each], np.zeros(0, np.int64)), True, self.runs.control)
        if again is Effect.SETTINGS:  # a model that no seed controls, on the same data
            return how is not Effect.SETTINGS
        if again is not Effect.NONE:
            self.unrepeatable.add(each)
        return again is Effect.NONE

    def _explain(
        self, batch: Batch, change: Change, moved: dict[Evaluation, Effect], after: Report
    ) -> _Explained:
        tell, origins = self.tell, None
        for each, how in moved.items():
            if batch.past_only:
                yield each, tell.future(each, each.source.filled)
                continue
            if how is Effect.SETTINGS:
                yield each, self._tuned(each, each.fit.site)
                continue
            if origins is None:
                if not self._watch:
                    self._watch, end = True, _end([*moved])
                    after = self.runs.run("Finding the line", change=change, until=end, watch=True)
                origins = Origins(self.runs.control, after, batch.rows)
            fitted, asked = (
                self.runs.control.uses[event.key] for event in (each.fit, each.prediction)
            )
            if how is not Effect.OWN_LABEL:
                use = asked if how is Effect.OTHER_ROWS else fitted
                start = use.labels_step if how is Effect.LABELS else use.step
                steps = origins.spreading(start, use.steps)
                if change.labels and each.source.kind == "generated":  # a class at a time
                    steps = [step for step in steps if not origins.has_other_rows(step)]
                yield from self._spread(each, how is not Effect.OTHER_ROWS, change.labels, steps)
            elif not any(f.reshapes and f.place < asked.place for f in self.report.failures):
                step = origins.own_label(asked.step)
                # Given code may load an after-outcome column. Fitting on it is the author's doing.
                blamed = step and (step.site or not self.runs.order.after_outcome)
                yield each, tell.own_label(each, step.site if step and blamed else each.fit.site)

    def _tuned(self, each: Evaluation, otherwise: Site | None) -> Finding:
        choices = [c for c in self.report.choices if c.order <= each.first.order]
        return self.tell.tuned(each, choices[-1].site if choices else otherwise)

    def _spread(
        self, each: Evaluation, training: bool, labels: bool, steps: list[Step]
    ) -> _Explained:
        if not any(map(is_at_fault, steps)):
            yield each, None
        resampled = {resampling.site for resampling in self.report.resamplings}
        for step in filter(is_at_fault, steps):
            fitted = step.role in ("fit", "supervised")
            # Prices and holidays are known in advance, so only a fitted step is held to account.
            in_advance = each.over_time and not (labels or fitted or each.source.events)
            picked = self.chosen and step.role in ("select", "score")
            if step.site in resampled or in_advance or picked:
                continue
            if step.role == "score":
                yield each, self._tuned(each, step.site)
            elif each.over_time and labels and not fitted:
                yield each, self.tell.future(each, step.site)
            else:
                drawn = fitted and each.source.kind == "generated"  # its features, by class
                supervised = step.role == "supervised" or (labels and not (each.over_time or drawn))
                yield each, self.tell.spread(each, step.site, training, supervised)


def _end(evaluations: list[Evaluation]) -> Place:
    return max(e.report.comparisons[e.comparisons[-1]].place for e in evaluations)
