"""Change held-out rows, run the code again, and see whether anything moved that must not."""

from collections.abc import Iterator

import numpy as np
from msgspec import structs

from autograder.leaks import wording
from autograder.leaks.batches import Batch, touched
from autograder.leaks.evaluations import ScoredRows, has_final, known
from autograder.leaks.movement import DATA, Moved, Movement, moved_among, movement
from autograder.leaks.origin import Origins, is_at_fault
from autograder.leaks.subject import Subject, end_of, lines_moved
from autograder.model import Finding
from autograder.tracing.lineage import source_of
from autograder.tracing.records import (
    ROW_BITS,
    Change,
    Intervention,
    Mask,
    Place,
    Push,
    Site,
    Step,
    Strength,
    Trace,
)

Leaks = Iterator[tuple[ScoredRows, Finding]]


class Probes:
    """`explained` are the evaluations whose labels are known to reach the model."""

    def __init__(
        self, subject: Subject, everything: list[ScoredRows], explained: set[ScoredRows]
    ) -> None:
        self._subject, self._trace = subject, subject.trace
        self._everything, self._explained = everything, explained
        self.tested: set[ScoredRows] = set()
        self.unrepeatable: set[ScoredRows] = set()
        self.unexplained: set[ScoredRows] = set()  # they moved, but we cannot say through what
        self.unreached: set[ScoredRows] = set()  # their models were given nothing that we changed

    def leaks(self, batch: Batch, push: Push) -> Leaks:
        """One rerun changes labels and features together. Only if that moves anything, one each."""
        targets = {n: c for each in batch.scored for n, c in each.outcome.columns.items()}
        blank = Change(targets=targets, push=push, strength=self._subject.strength)
        todo = batch.scored
        if not batch.past_only:
            both = structs.replace(blank, features=batch.features, labels=batch.all_labels)
            after = self._run(both, todo, watch=False)
            moved = [each for each in todo if not self._holds_still(each, both, after)]
            todo = [each for each in todo if each in moved or self._may_stop_on(each)]
        by_labels = [e for e in todo if e.outcome.columns and e not in self._explained]
        labels = structs.replace(blank, labels=batch.some_labels)
        features = structs.replace(blank, features=batch.rows)
        refused: set[ScoredRows] = set()
        probes = [self._probe(batch, labels, by_labels, refused)]
        if not batch.past_only:
            # A line gets its first finding. Generated features may move with their labels.
            generated = batch.scored[0].source.kind == "generated"
            probes.insert(not generated, self._probe(batch, features, todo, refused))
        for probe in probes:
            yield from probe
        self.tested.update(set(todo) - refused)

    def _may_stop_on(self, each: ScoredRows) -> bool:
        """One change may leave the best round where it was, so such a model gets them all."""
        return any(fit.may_stop for fit in each.fits) and not has_final(self._everything, [each])

    def _run(self, change: Change, scored: list[ScoredRows], watch: bool = True) -> Trace | None:
        enough = () if watch else tuple(c.key for each in scored for c, _ in each.comparisons)
        intervention = Intervention(change=change, watch=watch, until=end_of(scored), enough=enough)
        return self._subject.run(intervention, "Changing held-out rows")

    def _movement(self, each: ScoredRows, after: Trace | None) -> Movement | None:
        """None if the change broke the code, or made it train on other rows of a file."""
        moved = movement(each, after)
        if moved is None or after is None or not (moved.same_rows or each.source.kind == "given"):
            return None
        return None if each.first.place in _broken(after) - _broken(self._trace) else moved

    def _holds_still(self, each: ScoredRows, change: Change, after: Trace | None) -> bool:
        moved, spared = self._movement(each, after), ~touched(each, change.features)
        if moved is None or moved.of(spared) or moved.other_width:
            return False
        if _is_of_unknown_rows(each) and not (spared.all() or (moved.inputs | moved.outputs).any()):
            self.unreached.add(each)
        self.tested.add(each)
        return True

    def _probe(
        self, batch: Batch, change: Change, todo: list[ScoredRows], refused: set[ScoredRows]
    ) -> Leaks:
        """Try ever gentler changes on the evaluations whose code cannot take the last."""
        labels, listed = bool(len(change.labels)), set()
        strengths = [each for each in Strength if each >= change.strength]
        for strength in [change.strength, *strengths[-2:]] if labels else strengths:
            # A list of categories is no reason to leave the whole numbers alone.
            wanted = [e for e in todo if e not in listed or strength < Strength.ONLY_DECIMALS]
            if not wanted:
                break
            change = structs.replace(change, strength=strength)
            if strength is Strength.ONLY_DECIMALS:
                few = {"labels": batch.few(change.labels), "features": batch.few(change.features)}
                change = structs.replace(change, **few)
            after = self._run(change, wanted)
            for each in wanted:
                if (moved := self._movement(each, after)) is None or after is None:
                    continue
                flags = self._steady(each, self._forbidden(each, batch, change, moved))
                renumbered = moved.only_categories or (moved.other_width and not strength)
                found = None
                if labels or not renumbered:
                    found = self._explain(each, batch, change, after, flags, moved)
                if found is None:
                    listed.add(each)
                    continue
                todo = [other for other in todo if other is not each]
                if found and self._counts(each, batch):
                    yield from ((each, finding) for finding in found)
        for each in todo:
            if each not in listed:
                refused.add(each)
            elif not labels:
                yield from self._by_counts(each, batch, change)

    def _forbidden(self, each: ScoredRows, batch: Batch, change: Change, moved: Movement) -> Moved:
        """What moved, of all that must not."""
        spared, labels = ~touched(each, batch.rows), bool(len(change.labels))
        if batch.past_only:
            assert each.training is not None and batch.first is not None
            ids = each.training.layers[0]
            at_the_cut = np.isin(ids, batch.first) & each.outcome.same_row
            earlier = ~np.isin(ids, batch.rows) | at_the_cut
            past = any(moved_among(a.data.sketch, b.data.sketch, earlier) for a, b in moved.fits)
            return Moved.TRAINING if past else Moved.NOTHING
        flags = moved.of(spared)
        if labels and each.outcome.same_row:
            flags |= moved.of(self._own_label(each, batch, change, moved))
        if Moved.LABELS in flags and each.source.kind != "given" and Moved.TRAINING not in flags:
            rescaled = labels and moved.labels_rescaled and each.source.kind == "file"
            return Moved.LABELS if rescaled else flags & Moved.INPUTS
        # Where a model's data held still, only another label can have made it choose otherwise.
        seen_into = each.seen_into and each.source.kind != "given"
        return flags & DATA if seen_into and not (labels or self._may_stop_on(each)) else flags

    def _own_label(self, each: ScoredRows, batch: Batch, change: Change, moved: Movement) -> Mask:
        """The relabelled rows that no earlier row's label can have moved."""
        relabelled = touched(each, change.labels)
        spreads = (moved.inputs | moved.outputs)[~relabelled].any() or each.over_time
        if batch.first is None or not spreads:
            return relabelled
        return touched(each, batch.first)

    def _steady(self, each: ScoredRows, flags: Moved) -> Moved:
        """The part of a movement that a run with no change does not show."""
        if not flags:
            return flags
        control = movement(each, self._subject.control)
        noise = DATA if control is None else control.of(np.ones(len(each.at), bool))
        if noise & DATA or (noise and not each.seen_into):
            self.unrepeatable.add(each)
            return Moved.NOTHING
        return flags & DATA if noise else flags  # a model that no seed controls, on the same data

    def _counts(self, each: ScoredRows, batch: Batch) -> bool:
        subject, control = self._subject, self._subject.control
        if subject.only_reported and control and lines_moved(self._trace, control):
            return len(batch.scored) == 1  # the result would move whatever we falsified
        return subject.reports([each])

    def _explain(
        self,
        each: ScoredRows,
        batch: Batch,
        change: Change,
        after: Trace,
        flags: Moved,
        moved: Movement,
    ) -> list[Finding] | None:
        """The findings, or None if all that happened is that a list of categories changed."""
        subject, control, labels = self._subject, self._subject.control, bool(len(change.labels))
        if not flags or control is None:
            return []
        tell = wording.Rerun(subject, each, change, flags)
        if batch.past_only:
            return [tell.finding(wording.BACKFILL, each.source.filled)]
        only_labels = flags & DATA & ~Moved.WEIGHTS == Moved.LABELS
        if labels and only_labels and not moved.labels_rescaled:
            return [tell.finding(wording.TRAINED_ON, each.fit_site)]
        origins, (start, end) = Origins(control, after, batch.rows), _watched(each, control, flags)
        spared = ~touched(each, batch.rows)
        if labels and not moved.of(spared) & flags:
            own = self._own_label(each, batch, change, moved)
            step = origins.own_label(start, known(layer[own] for layer in each.rows.layers))
            return self._outcome_as_feature(each, tell, moved, step)
        steps = origins.spreading(start, end)
        # Simulated data is often made one class after another, which is no leak of the labels.
        if labels and each.source.kind == "generated":
            steps = [step for step in steps if not origins.has_other_rows(step)]
        drawn = self._trace.drawn_by_class
        if labels and drawn and each.source.kind != "file":  # all that follows it moves too
            steps = [s for s in steps if s.site and s.site > drawn and s.role != "fit"]
        at_fault = list(filter(is_at_fault, steps))
        chose = labels or Moved.SETTINGS in flags or self._may_stop_on(each)
        if chose and not flags & DATA and each.fits:
            scores = [step.site for step in at_fault if step.role == "score"]
            # A threshold from the share of a class moves the predictions too, and is no choice.
            if scores or not at_fault or Moved.SETTINGS in flags or _model_moved(each, after):
                return self._tuned(each, tell, scores[0] if scores else each.fit_site)
        if not at_fault:
            if not labels and any(step.parents for step in steps):
                return None
            if each.source.kind == "given":
                return [tell.spread(None, origins)]
            # Generated features may follow their labels.
            if not labels or each.source.kind == "file":
                self.unexplained.add(each)
        return [f for step in at_fault for f in self._blame(each, tell, step, origins, labels)]

    def _tuned(self, each: ScoredRows, tell: wording.Rerun, site: Site | None) -> list[Finding]:
        """Validation rows may choose a model, if other rows then test it."""
        return [] if has_final(self._everything, [each]) else [tell.finding(wording.TUNED, site)]

    def _blame(
        self, each: ScoredRows, tell: wording.Rerun, step: Step, origins: Origins, labels: bool
    ) -> list[Finding]:
        fitted = step.role in ("fit", "supervised")
        # Prices and holidays are known in advance, so only a fitted step is held to account.
        in_advance = each.over_time and not (labels or fitted or each.source.events)
        follows_choice = step.role in ("select", "score") or origins.is_unprompted(step)
        picked = each in self._explained and follows_choice
        if in_advance or picked or any(step.site == r.site for r in self._trace.resamplings):
            return []
        searched = any(fit.searched and fit.site == step.site for fit in self._trace.fits)
        if step.role == "score" or (searched and has_final(self._everything, [each])):
            return self._tuned(each, tell, step.site)
        forecast = each.source.lagged or (each.source.series and not each.source.events)
        if forecast and labels and not fitted:
            return [tell.finding(wording.LOOKS_AHEAD, step.site)]
        by_class = step.role == "fit" and each.source.kind in ("generated", "derived")
        supervised = step.role == "supervised" or (labels and not (forecast or by_class))
        return [tell.spread(step, origins, supervised)]

    def _outcome_as_feature(
        self, each: ScoredRows, tell: wording.Rerun, moved: Movement, step: Step | None
    ) -> list[Finding]:
        if any(place == each.first.place for place, _ in self._trace.affected):
            return []  # a statement that failed may have been meant to drop the column
        if self._subject.after_outcome and not moved.outputs.any():
            return []  # a model may be handed such a column and leave it aside
        made_up = each.source.kind == "simulated" and not each.over_time
        if made_up and step and step.columns and set(step.columns) <= set(each.source.columns):
            return []  # a column of noise is moved by class, so that there is something to learn
        # Given code may load an after-outcome column. Fitting on it is the author's doing.
        site = step.site if step else each.fit_site
        site = site or (each.fit_site if self._subject.after_outcome else None)
        lagged = each.source.lagged or (each.source.series and each.source.kind == "given")
        return [tell.finding(wording.LOOKS_AHEAD if lagged else wording.OUTCOME_AS_FEATURE, site)]

    def _by_counts(self, each: ScoredRows, batch: Batch, change: Change) -> Leaks:
        """Tell a list of categories from a count, by overwriting held-out rows with earlier ones.

        Many different rows, or one row many times, give the same lists but not the same counts.
        """
        source = source_of(each.ids)
        rows = batch.rows[batch.rows >> ROW_BITS == source]
        kept = np.setdiff1d(np.r_[each.own_training, each.ids[each.own_scored]], rows)
        if each.source.kind != "given" or len(kept) < 12:
            return
        rows = rows[rows > kept[11]]
        donors = (
            kept[np.searchsorted(kept, rows) - 1],
            *(np.full(len(rows), kept[n]) for n in (3, 11)),
        )
        first, *others = (
            self._run(structs.replace(change, features=rows, donors=d), [each]) for d in donors
        )
        if first is None or (again := _in_run(each, first)) is None:
            return
        for second in others:
            moved = movement(again, second)
            if moved and second and (flags := self._steady(each, moved.of(~touched(each, rows)))):
                origins = Origins(first, second, rows)
                steps = origins.spreading(*_watched(each, first, flags))
                if self._counts(each, batch):
                    tell = wording.Rerun(self._subject, each, change, flags)
                    yield each, tell.spread(next((s for s in steps if s.parents), None), origins)
                return


def _broken(trace: Trace) -> set[Place]:
    return {failure.place for failure in trace.failures} | {place for place, _ in trace.affected}


def _is_of_unknown_rows(each: ScoredRows) -> bool:
    """Whether the model was asked about a table that we did not see come from the data."""
    made = each.prediction
    layers = made.data.rows.layers if made and made.data.rows else ()
    sources = filter(None, (each.trace.sources.get(source_of(layer)) for layer in layers))
    loaded = any(source.kind in ("file", "given") for source in sources)
    return bool(made and not loaded and any(np.ptp(sketch) for sketch in made.inputs))


def _in_run(each: ScoredRows, trace: Trace) -> ScoredRows | None:
    """The same evaluation in another run."""
    made = (p for p in trace.predictions if each.prediction and p.key == each.prediction.key)
    later = {comparison.key: comparison for comparison in trace.comparisons}
    comparisons = [(later[c.key], given) for c, given in each.comparisons if c.key in later]
    return (
        ScoredRows(trace, next(made, None), each.at, each.rows, comparisons)
        if comparisons
        else None
    )


def _model_moved(each: ScoredRows, after: Trace) -> bool:
    """Whether the model itself says something else, and not just a threshold after it."""
    old = each.prediction
    new = (p.output for p in after.predictions if old and p.key == old.key)
    return bool(old and old.inputs and any(not np.allclose(old.output, output) for output in new))


def _watched(each: ScoredRows, control: Trace, flags: Moved) -> tuple[int, int]:
    """The step that made what moved, and the first step that comes too late to be its cause."""
    again = _in_run(each, control) or each
    last = again.comparisons[-1][0]  # earlier ones may be what adjusted the predictions
    table, end = last.predicted, last.steps
    if again.fits and flags & (Moved.TRAINING | Moved.LABELS | Moved.WEIGHTS):
        fit = again.fits[-1]
        table, end = fit.data if Moved.TRAINING in flags else fit.labels, fit.steps
    elif again.prediction and Moved.INPUTS in flags:
        table, end = again.prediction.data, again.prediction.steps
    return table.step, end
