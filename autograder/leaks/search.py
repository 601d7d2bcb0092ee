"""Look for a leak in a function that evaluates a model."""

from dataclasses import replace

import numpy as np
from hypothesis import strategies as st

from autograder.checks import Credit, OverLimit, falsify
from autograder.leaks import choices, wording
from autograder.leaks.bystanders import Bystanders
from autograder.leaks.diagnosis import Diagnosis
from autograder.leaks.experiment import Change
from autograder.leaks.honest import assert_scores_respond
from autograder.leaks.layout import victims
from autograder.leaks.movement import Moved
from autograder.leaks.probe import Effect, Probe
from autograder.leaks.reading import Reading
from autograder.leaks.textbook import is_textbook
from autograder.tracing.distortion import PUSHES, Push

_MANY_FITS = 50  # in one call: a search, which is too slow for more than the hardest changes


def assert_no_leak(base: Reading, examples: int) -> Credit | None:
    probes = [Probe(base, side) for side in base.sides]
    try:
        _Search(base, probes).run(examples)
    except OverLimit:
        return wording.OUT_OF_BUDGET
    return wording.NOT_ALL_TESTED if not probes or any(p.refused for p in probes) else None


class _Search:
    def __init__(self, base: Reading, probes: list[Probe]) -> None:
        self.base, self.experiment, self.probes = base, base.experiment, probes
        self.diagnosis = Diagnosis(base)
        # The first side is probed before any other can disturb it. The last shows what is carried
        # over from one fold to the next.
        self.ends = list(dict.fromkeys(probes[:1] + probes[-1:]))

    def run(self, examples: int) -> None:
        if split := choices.split_with_copies(self.base):
            raise self.diagnosis.copies(split)
        if self.experiment.ordered:
            for probe in self.ends:
                self._future(probe)
        elif rival := choices.picked_as_best(self.base):
            raise self.diagnosis.best_of_several(rival)
        textbook = is_textbook(self.base)
        for probe in self.ends[:1] if textbook else self.ends:
            self._held_out(probe, self._change(probe))
        if len(self.probes) == 1:
            self._held_out(self.probes[0], self._change(self.probes[0], "down"))
            # Where no metric call gave the score, the search may have been out of our sight too.
            unseen = self.probes[0].side.given and not self.base.all_sources
            if unseen and (change := choices.moves_the_choice(self.base, self.probes[0].side)):
                raise self.diagnosis.moved_choice(self.probes[0], change)
        for probe in self.ends:
            self._siblings(probe)
        if self.probes:
            self._after_outcome(self.probes[0])
            self._generated(0 if textbook else examples)
        if self.experiment.splitter and self.base.per_fold and not self._traced():
            self._bystanders()
        assert_scores_respond(self.base)

    def _change(self, probe: Probe, push: Push | None = None, share: float = 1) -> Change:
        """The hardest change to a side's own rows, or a share of it."""
        rows, first = probe.side.rows, probe is self.probes[0]
        if self.experiment.ordered:  # the features of later rows may be known in advance
            later = np.sort(rows)[len(rows) // 2 :]
            return Change(relabelled=later, keep_counts=not first and self.base.target.discrete)
        chosen = victims(self.experiment.X, rows)
        return Change(
            rows=chosen[: max(1, int(share * len(chosen)))],
            columns=self.experiment.features,
            push=push or ("up" if first else "down"),
            relabelled=rows,
            keep_counts=not first and self.base.target.discrete,
        )

    def _held_out(self, probe: Probe, change: Change, choices_too: bool = True) -> None:
        earlier = probe.side.rows < change.relabelled[0] if self.experiment.ordered else None
        seen = probe.observe(change, earlier)
        effect = probe.confirm(seen)
        if effect and (overlap := self.diagnosis.overlap(probe, effect)):
            raise overlap
        saw = choices.scores_that_saw(self.base, probe.side, seen.run) if seen else []
        if saw and (choices_too or effect):
            turned = probe.observe(Change(reverse=tuple(score.key for score in saw)))
            if turned := probe.confirm(turned):
                raise self.diagnosis.chosen_by(probe, turned, saw[0])
        if effect:
            raise self.diagnosis.through_values(probe, effect)

    def _generated(self, examples: int) -> None:
        """The sides between the ends, and other directions, amounts and columns."""
        if self.experiment.ordered or not examples or len(self.base.run.trace.fits) > _MANY_FITS:
            return

        between = self.probes[1:-1] or self.probes

        def test(case: tuple[int, Push, float, set[int]]) -> None:
            number, push, share, spared = case
            probe = between[number]
            change = self._change(probe, push, share)
            kept = tuple(name for n, name in enumerate(self.experiment.features) if n not in spared)
            self._held_out(probe, replace(change, columns=kept), choices_too=False)

        columns = len(self.experiment.features)
        cases = st.tuples(
            st.integers(0, len(between) - 1),
            st.sampled_from(PUSHES),
            st.sampled_from([1.0, 0.5, 0.1]),
            st.sets(st.integers(0, max(columns - 1, 0)), max_size=columns // 2),
        )
        # The first case is the simplest, which the ends have had already.
        examples += between is self.probes
        falsify(cases, test, seed=self.experiment.seed, examples=examples, shrinks=0)

    def _outsiders(self, probe: Probe, change: Change) -> Effect | None:
        """The confirmed effect of changing rows that are not the side's own."""
        if not len(change.relabelled):
            return None
        before = probe.side.rows < change.relabelled.min() if self.experiment.ordered else None
        return probe.confirm(probe.observe(change, before))

    def _future(self, probe: Probe) -> None:
        rows = probe.side.rows
        later = np.setdiff1d(np.arange(rows.min(), len(self.experiment.y)), rows)
        if effect := self._outsiders(probe, Change(relabelled=later)):
            raise self.diagnosis.overlap(probe, effect) or self.diagnosis.future(probe, effect)

    def _siblings(self, probe: Probe) -> None:
        if (groups := self.experiment.groups) is None:
            return
        rows = probe.side.rows
        others = np.setdiff1d(np.flatnonzero(np.isin(groups, groups[rows])), rows)
        change = Change(others, self.experiment.features, relabelled=others, keep_counts=True)
        if effect := self._outsiders(probe, change):
            raise self.diagnosis.shared_groups(probe, effect)

    def _after_outcome(self, probe: Probe) -> None:
        everyone = np.ones(len(probe.side.rows), bool)
        for push in PUSHES if self.experiment.after_outcome else ():
            change = Change(probe.side.rows, self.experiment.after_outcome, push)
            if seen := probe.observe(change, everyone):
                # A model may be handed a column and leave it aside.
                used = {key: flags for key, flags in seen.moved.items() if Moved.OUTPUT in flags}
                if effect := probe.confirm(replace(seen, moved=used)):
                    raise self.diagnosis.after_outcome(probe, effect)

    def _traced(self) -> bool:
        """Whether each reported score is that of one model whose training data we saw."""
        return all(
            any(cover.sure and cover.prediction.fits for cover in probe.covers.values())
            and self.base.sources(position)
            for position, probe in enumerate(self.probes)
        )

    def _bystanders(self) -> None:
        crowd = Bystanders(self.experiment)
        for change in (crowd.labels, *crowd.features):
            if crowd.reach_scores(change):
                if crowd.are_trained_on():
                    return
                raise self.diagnosis.bystanders(crowd, change)
