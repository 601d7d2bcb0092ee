"""Make one change, and decide whether it reached the score of one side when it must not."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import or_

import numpy as np

from autograder.checks import OverLimit
from autograder.leaks import codes
from autograder.leaks.experiment import PLAIN, Care, Change, Run, is_ours
from autograder.leaks.layout import victims
from autograder.leaks.movement import Cover, Mask, Moved, covers, is_index, model_moved, rows_moved
from autograder.leaks.reading import Guess, Reading, Side
from autograder.tracing.records import Ints
from autograder.tracing.sketch import differs, same

# Stands among the keys of events for the predictions that the reported score comes from.
REPORTED = "reported"
_DATA = Moved.TRAINING | Moved.LABELS | Moved.INPUTS


@dataclass(frozen=True, eq=False)
class Effect:
    change: Change
    untouched: Mask  # the rows of the side that must stay as they were
    run: Run
    moved: dict[str, Moved]  # by the key of a prediction or metric call

    @property
    def flags(self) -> Moved:
        return reduce(or_, self.moved.values())


class Probe:
    def __init__(self, base: Reading, side: Side) -> None:
        self.base, self.side, self.experiment = base, side, base.experiment
        self.covers = {cover.prediction.key: cover for cover in covers(base, side)}
        self.refused = False  # whether the function would not run on some change, however mild

    def observe(self, change: Change, untouched: Mask | None = None) -> Effect | None:
        """What the change moves, toned down until the function still does the same evaluation."""
        if untouched is None:
            untouched = ~np.isin(self.side.rows, change.rows)
        for milder in self._milder(change):
            run = self.experiment.attempt(milder)
            if run is None or not self._comparable(run):
                continue
            moved = self._moved(run, untouched)
            excuse = Moved.CATEGORIES
            if milder.care is Care.NONE and len(milder.rows):
                excuse |= Moved.WIDTH
            excused = any(flags & excuse for flags in moved.values())
            if not excused and not (len(milder.rows) and self._new_codes(run, moved)):
                return Effect(milder, untouched, run, moved)
        self.refused = True
        return None

    def confirm(self, effect: Effect | None) -> Effect | None:
        """The part of an effect that reaches the reported score and is not there by chance."""
        if effect is None or not effect.moved:
            return None
        feeds = self._only_candidate(effect) or self._feeds(effect.moved)
        if not feeds and REPORTED not in effect.moved:
            return None
        control = self.control
        if control is None or not self._comparable(control):
            self.refused = True
            return None
        # Where the result differs from run to run, it would have moved whatever we spoiled.
        if not same(control.scores, self.base.run.scores):
            feeds = bool(self._winners(self.base)) and self.covers.keys() <= effect.moved.keys()
        noise = self._moved(control, effect.untouched)
        steady = {
            key: flags & ~noise.get(key, Moved.NOTHING)
            for key, flags in effect.moved.items()
            if (feeds or key == REPORTED) and Moved.TRAINING not in noise.get(key, Moved.NOTHING)
        }
        # A random setting or prediction can agree in two runs by luck.
        if noise or not (any(flags & _DATA for flags in steady.values()) or self._recurs(effect)):
            steady = {key: flags & _DATA for key, flags in steady.items()}
        steady = {key: flags for key, flags in steady.items() if flags}
        return replace(effect, moved=steady) if steady else None

    def narrow(self, effect: Effect, change: Change) -> Effect | None:
        """Whether a part of a confirmed change has that effect too."""
        found = self.observe(change, effect.untouched if self.experiment.ordered else None)
        if found is None:
            return None
        moved = {key: flags for key, flags in found.moved.items() if key in effect.moved}
        if not self._steady:
            moved = {key: flags & effect.moved[key] for key, flags in moved.items()}
        return replace(found, moved=moved) if any(moved.values()) else None

    def repeat(self, change: Change) -> Run | None:
        """Run again, following the variables if there is time for that."""
        try:
            return replace(self.experiment, watch=True).attempt(change, nonce=1)
        except OverLimit:
            return self.experiment.attempt(change, nonce=1)

    @cached_property
    def control(self) -> Run | None:
        return self.repeat(PLAIN)

    @cached_property
    def _steady(self) -> bool:
        everything = np.ones(len(self.side.rows), bool)
        return self.control is not None and not self._moved(self.control, everything)

    def culprit(self, effect: Effect) -> Cover | None:
        """Of the predictions that moved, the one most likely to be behind the reported score."""
        moved = [cover for key, cover in self.covers.items() if key in effect.moved]
        winners = [guess.predicted for guess in self._winners(self.base)]
        for cover in moved[::-1]:
            if any(same(cover.of(cover.prediction.output), other) for other in winners):
                return cover
        return max(moved, key=lambda cover: cover.sure, default=None)

    def _new_codes(self, run: Run, moved: dict[str, Moved]) -> bool:
        """Whether all that happened is that a list of categories was numbered differently."""
        trace = self.base.run.trace
        made = (self.covers[key].prediction for key in moved if key in self.covers)
        sizes = {len(trace.fits[each.fit].data.sketch) for each in made if each.fit is not None}
        return any(codes.renumbered(trace, run.trace, size) for size in sizes) and self._only_lists

    @cached_property
    def _only_lists(self) -> bool:
        """Whether the models are blind to how often each row occurs, unlike counts or ranks."""
        X = self.experiment.X
        changes = codes.same_lists(X, victims(X, self.side.rows))
        first, second = (self.experiment.attempt(change) for change in changes)
        if first is None or second is None:
            return False
        other = Probe(Reading(self.experiment, first), self.side)
        return not other._moved(second, ~np.isin(self.side.rows, changes[0].rows))

    def _recurs(self, effect: Effect) -> bool:
        again = self.repeat(effect.change)
        return again is not None and same(again.scores, effect.run.scores)

    def _milder(self, change: Change) -> Iterator[Change]:
        if not len(change.rows):
            yield change
            return
        # With no model in sight, we could not tell a new category's column from a leak.
        least = max(change.care, Care.NONE if self.covers else Care.NO_NEW_CATEGORIES)
        yield from (replace(change, care=care) for care in Care if care >= least)
        if len(change.relabelled):
            yield replace(change, rows=PLAIN.rows)
            yield replace(change, relabelled=PLAIN.relabelled, care=Care.NO_NEW_CATEGORIES)

    def _comparable(self, run: Run) -> bool:
        """Whether the function still scores the same rows."""
        base, side = self.base.run, self.side
        if run.scores.shape != base.scores.shape:
            return False
        if side.position is not None and not np.isfinite(run.scores[side.position]):
            return False
        splits = {split.key for split in run.trace.splits}
        if any(s.key not in splits for s in base.trace.splits if s.rows == len(base.labels)):
            return False
        reading = Reading(self.experiment, run)
        before = {score.key: score for score, _ in self.base.calls_on(side.rows)}
        if not before:
            return reading.follows_our_folds
        named = {key for key, score in before.items() if is_index(score.index, side.rows)}
        return any(
            score.key not in named or is_index(score.index, side.rows)
            for score, _ in reading.calls_on(side.rows)
        )

    def _moved(self, run: Run, untouched: Mask) -> dict[str, Moved]:
        before, after = self.base.run.trace, run.trace
        moved = {}
        for new in after.predictions:
            if cover := self.covers.get(new.key):
                model = model_moved(before, cover.prediction, after, new)
                moved[new.key] = model | rows_moved(cover, new, untouched)
        if self._one_model():
            reading = Reading(self.experiment, run)
            now = {score.key: predicted for score, predicted in reading.calls_on(self.side.rows)}
            for score, predicted in self.base.calls_on(self.side.rows):
                if score.key in now and not same(predicted[untouched], now[score.key][untouched]):
                    moved[score.key] = Moved.OUTPUT
            old, new_winners = self._winners(self.base), self._winners(reading)
            pairs = [(a.predicted, b.predicted) for a in old for b in new_winners]
            encode = self.experiment.target.encode
            if pairs and not any(
                same(encode(a)[untouched], encode(b)[untouched]) for a, b in pairs
            ):
                moved[REPORTED] = Moved.OUTPUT
        return {key: flags for key, flags in moved.items() if flags}

    def _one_model(self) -> bool:
        """Predictions pooled from other folds' models rightly depend on each other's rows."""
        run = self.base.run
        other_folds = self.side.given and any(
            not is_ours(split) and not split.inner and split.rows == len(run.labels)
            for split in run.trace.splits
        )
        sure = any(cover.sure for cover in self.covers.values())
        return self.side.held_out and (sure or not other_folds)

    def _winners(self, reading: Reading) -> list[Guess]:
        side = self.side
        return [] if side.position is None else reading.winners(side.rows, side.position)

    def _only_candidate(self, effect: Effect) -> bool:
        """Whether one model was scored, once, and that was the reported score in both runs."""
        readings = (self.base, Reading(self.experiment, effect.run))
        return (
            [cover.sure for cover in self.covers.values()] == [True]
            and self.covers.keys() <= effect.moved.keys()
            and all(len(each.calls_on(self.side.rows)) == 1 for each in readings)
            and all(any(guess.call for guess in self._winners(each)) for each in readings)
            and all(any(c.sure for c in covers(each, self.side)) for each in readings)
        )

    def _feeds(self, moved: dict[str, Moved]) -> bool:
        """Falsify what moved, on the plain data: a score that is only printed changes nothing."""
        spoil: dict[str, Ints | None] = {
            key: self.covers[key].at if key in self.covers else None
            for key in moved
            if key != REPORTED
        }
        run = self.experiment.attempt(spoil=spoil) if spoil else None
        before, position = self.base.run.scores, self.side.position
        if run is None or run.scores.shape != before.shape:
            return False
        if position is None:
            return not same(before, run.scores)
        # By count, as the scores may have been sorted.
        own = np.full(len(before), before[position])
        lost = differs(run.scores, own).sum() > differs(before, own).sum()
        return bool(lost and differs(run.scores, own)[position])
