"""Turn a confirmed leak into a finding: what we changed, what moved, a picture and the cost."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from autograder.checks import OverLimit, Wrong
from autograder.leaks import narrowing, wording
from autograder.leaks.bystanders import Bystanders
from autograder.leaks.cost import cost_of_leak
from autograder.leaks.experiment import PLAIN, Change
from autograder.leaks.movement import FITTED, Moved, trained_on
from autograder.leaks.probe import Effect, Probe
from autograder.leaks.reading import Reading
from autograder.leaks.wording import count
from autograder.model import Evidence, Folds
from autograder.model.findings import LeakKind
from autograder.tracing.records import Score, Site, Split


class Diagnosis:
    def __init__(self, base: Reading) -> None:
        self.base, self.experiment = base, base.experiment
        self.tested = len(self.experiment.folds) == 1  # a test set rather than folds
        self.row = "test row" if self.tested else "held-out row"

    def overlap(self, probe: Probe, effect: Effect) -> Wrong | None:
        cover, trace, rows = probe.culprit(effect), self.base.run.trace, probe.side.rows
        if cover is None or not effect.flags & FITTED:
            return None
        fits = [trace.fits[n] for n in cover.prediction.fits]
        everything = any(len(fit.data.sketch) == len(self.experiment.y) for fit in fits)
        shared = len(rows) if everything else trained_on(trace, cover)
        if not shared:
            return None
        how_many = f"All {shared}" if shared == len(rows) else f"{shared} of the {len(rows)}"
        site = fits[-1].site if fits and probe.side.held_out else cover.prediction.site
        return self._also_trained_on(probe, how_many, site)

    def _also_trained_on(self, probe: Probe, how_many: str, site: Site | None) -> Wrong:
        message = (
            f"{how_many} rows on which you score {self._model(probe)} were also used to train it."
        )
        picture = self._picture(probe, "The scored rows are also training rows", held_out="B")
        return self._leak("overlap-leak", message, site, picture)

    def copies(self, split: Split) -> Wrong:
        message = (
            "Rows were copied, or made from other rows, before the split. A held-out row then has "
            "a twin among the training rows."
        )
        site = split.site
        with suppress(OverLimit):
            run = replace(self.experiment, watch=True).attempt()
            steps = run.trace.steps if run else []
            grown = (s for s in steps if any(len(v) == split.rows for v in s.writes.values()))
            if split.rows != len(self.experiment.y):
                site = next((step.site for step in grown), site)
        picture = self._picture(None, "Copies of a row fall on both sides", held_out="BBh")
        return self._leak("overlap-leak", message, site, picture)

    def shared_groups(self, probe: Probe, effect: Effect) -> Wrong:
        message = (
            f"We changed {count(len(effect.change.rows), 'row')} that belong to the same groups as "
            f"{self.row}s{self._of_fold(probe)}, and {self._model(probe)} changed: those groups "
            "are on both sides of the split."
        )
        picture = self._picture(probe, "One group's rows fall on both sides", held_out="BBh")
        site = narrowing.split_site(probe, effect)
        return self._leak("overlap-leak", message, site, picture, advice=wording.GROUP_ADVICE)

    def future(self, probe: Probe, effect: Effect) -> Wrong:
        message = (
            f"We changed the target in rows that come after {self.row}s{self._of_fold(probe)}, "
            f"and {self._result(probe, effect)}."
        )
        rows = probe.side.rows
        shuffled = np.ptp(rows) >= len(rows) or rows.min() == 0
        site = (
            narrowing.split_site(probe, effect)
            if shuffled
            else narrowing.origin_site(probe, effect)
        )
        picture = wording.time_picture("Later rows reach the model for earlier ones")
        return self._leak("temporal-leak", message, site, picture)

    def after_outcome(self, probe: Probe, effect: Effect) -> Wrong:
        names = wording.columns(self.experiment.after_outcome)
        message = (
            f"We changed {names} in the {self.row}s{self._of_fold(probe)}, and their predictions "
            "changed. That is known only after the outcome."
        )
        site = narrowing.fit_site(probe, effect)
        picture = self._picture(probe, "The outcome reaches the model as a feature", held_out="X")
        return wording.leak(
            "target-leak", message, site, self._cell, [picture], wording.OUTCOME_ADVICE
        )

    def best_of_several(self, rival: Score) -> Wrong:
        message = (
            "You report the best of several scores on the same rows: when we turned their order "
            "round, you reported another model's. The best of several tries is partly luck."
        )
        return self._chosen(None, message, rival.site)

    def chosen_by(self, probe: Probe, effect: Effect, score: Score) -> Wrong:
        message = (
            f"We turned round the order of the scores that use the {self.row}s"
            f"{self._of_fold(probe)}, and you then scored a different model on those same rows: "
            "they helped to choose it."
        )
        return self._chosen(probe, message, score.site)

    def moved_choice(self, probe: Probe, change: Change) -> Wrong:
        message = (
            f"We changed the labels of {count(len(change.relabelled), self.row)}, and the setting "
            "that you return changed: the rows that you score also chose it."
        )
        site = None
        with suppress(OverLimit):
            site = narrowing.result_site(self.experiment, change, probe.side.rows)
        return self._chosen(probe, message, site)

    def _chosen(self, probe: Probe | None, message: str, site: Site | None) -> Wrong:
        picture = self._picture(probe, "The scored rows also chose the model", "!", "X")
        return self._leak("selection-leak", message, site, picture)

    def through_values(self, probe: Probe, effect: Effect) -> Wrong:
        """Held-out labels or features reach the model: find out which, and how few it takes."""
        kind: LeakKind = "preprocessing-leak"
        site = narrowing.fit_site(probe, effect)
        with suppress(OverLimit):
            labels = replace(effect.change, rows=PLAIN.rows)
            by_labels = probe.narrow(effect, labels) if len(labels.relabelled) else None
            fit = by_labels and narrowing.fit_on_relabelled(probe, by_labels)
            if fit and not self.experiment.ordered:
                return self._also_trained_on(probe, "Some of the", fit.site)
            if by_labels:
                kind = narrowing.kind_for_labels(probe, by_labels)
            elif Moved.SETTINGS in effect.flags and narrowing.tried_several(probe):
                kind = kind if effect.flags & FITTED else "selection-leak"
            effect = narrowing.smallest(probe, by_labels or effect, by_labels is not None)
            # One label may reach only its own row, which leaves no trail in the variables.
            site = narrowing.origin_site(probe, by_labels or effect)
        change = effect.change
        if not len(change.rows):
            what = f"the label{'s' * (len(change.relabelled) > 1)} of "
            what += count(len(change.relabelled), self.row)
        else:
            what = f"{wording.columns(change.columns)} in {count(len(change.rows), self.row)}"
        message = f"We changed {what}{self._of_fold(probe)}, and {self._result(probe, effect)}."
        trained = bool(effect.flags & (FITTED | Moved.SETTINGS)) or kind != "preprocessing-leak"
        caption = "The changed rows reach " + ("the model" if trained else "other held-out rows")
        picture = self._picture(probe, caption, "!" if trained else "t")
        return self._leak(kind, message, site, picture)

    def bystanders(self, crowd: Bystanders, change: Change) -> Wrong:
        labels = change is crowd.labels
        message = (
            f"We added rows that no fold trains on or holds out. When we changed their "
            f"{'labels' if labels else 'features'}, your scores changed: something is learned from "
            "the whole table, held-out rows included."
        )
        site = None
        with suppress(OverLimit):
            site = narrowing.result_site(crowd.experiment, change, crowd.rows)
        picture = Folds("Rows outside the training set reach the model", ("!!!!!!hhhXXX",))
        return self._leak("target-leak" if labels else "preprocessing-leak", message, site, picture)

    def _fold(self, probe: Probe | None) -> int | None:
        if probe is None or self.tested:
            return None
        sides = self.base.sides
        return sides.index(probe.side) if 1 < len(sides) <= 10 else None

    def _of_fold(self, probe: Probe) -> str:
        return "" if (fold := self._fold(probe)) is None else f" of fold {fold + 1}"

    def _model(self, probe: Probe) -> str:
        fold = self._fold(probe)
        return "your model" if fold is None else f"the model for fold {fold + 1}"

    def _result(self, probe: Probe, effect: Effect) -> str:
        moved, model = effect.flags, self._model(probe)
        if moved & FITTED:
            return f"the training data of {model} changed"
        if Moved.SETTINGS in moved:
            return f"the settings of {model} changed"
        if Moved.INPUTS in moved and len(effect.change.rows):
            return f"other {self.row}s reached the model with different values"
        others = "other " if len(effect.change.rows) else "the "
        changed = "features" if Moved.INPUTS in moved else "predictions"
        return f"the {changed} of {others}{self.row}s changed"

    def _picture(
        self, probe: Probe | None, caption: str, training: str = "t", held_out: str = "Xh"
    ) -> Folds:
        fold = self._fold(probe)
        folds = 1 if fold is None else len(self.base.sides)
        return wording.folds_picture(
            caption, folds, fold or 0, training=training, held_out=held_out
        )

    @property
    def _cell(self) -> int | None:
        return self.experiment.student.cell

    def _leak(
        self,
        kind: LeakKind,
        message: str,
        site: Site | None,
        picture: Folds,
        advice: str | None = None,
    ) -> Wrong:
        evidence: list[Evidence] = [picture]
        with suppress(OverLimit):
            if cost := cost_of_leak(self.base, kind):
                message += f" {cost[0]}"
                evidence += cost[1]
        return wording.leak(kind, message, site, self._cell, evidence, advice)
