"""Track down a confirmed leak: its kind, the smallest change that shows it, and its line."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace

import numpy as np
from hypothesis import strategies as st

from autograder.checks import Wrong, falsify
from autograder.leaks.bystanders import Bystanders
from autograder.leaks.experiment import PLAIN, Change, Experiment
from autograder.leaks.movement import FITTED, Moved
from autograder.leaks.origin import origin
from autograder.leaks.probe import Effect, Probe
from autograder.model.findings import LeakKind
from autograder.tracing.records import Fit, Ints, Site
from autograder.tracing.sketch import same

_AMOUNTS = (1, 4, 16, None)  # of the rows in a change; None is all of them


def fit_on_relabelled(probe: Probe, effect: Effect) -> Fit | None:
    """A fit that has the same rows as before with other labels: those rows are the changed ones."""
    after = {fit.key: fit for fit in effect.run.trace.fits}
    cover = probe.culprit(effect)
    for number in cover.prediction.fits if cover else ():
        old = probe.base.run.trace.fits[number]
        new = after.get(old.key)
        if new and same(old.data.sketch, new.data.sketch) and not same(old.labels, new.labels):
            return old
    return None


def kind_for_labels(probe: Probe, effect: Effect) -> LeakKind:
    if effect.flags & (FITTED | Moved.INPUTS):
        return "temporal-leak" if probe.experiment.ordered else "target-leak"
    if any(cover.prediction.fits for cover in probe.covers.values()):
        # The same training data, and yet other predictions. A choice needs to know which row
        # has which label; a share of the classes, such as the churn rate, does not.
        traded = probe.narrow(effect, replace(effect.change, keep_counts=True))
        chose = traded or Moved.SETTINGS in effect.flags or tried_several(probe)
        return "selection-leak" if chose else "target-leak"
    if probe.experiment.splitter and probe.base.per_fold:
        crowd = Bystanders(probe.experiment)
        if crowd.reach_scores(crowd.labels):
            return "overlap-leak" if crowd.are_trained_on() else "target-leak"
    return "selection-leak" if tried_several(probe) else "target-leak"


def tried_several(probe: Probe) -> bool:
    scores = {guess.true_score for guess in probe.base.guesses(probe.side.rows)}
    return sum(0 < score < 1 for score in scores) > 1


def smallest(probe: Probe, effect: Effect, labels: bool) -> Effect:
    whole, least = effect.change, effect
    X = probe.experiment.X
    # A column with gaps and many values shows imputing as well as scaling.
    names = sorted(whole.columns or (), key=lambda n: (not X[n].hasnans, -X[n].nunique()))
    columns: list[tuple[Hashable, ...] | None] = [(name,) for name in names[:8]]

    def test(case: tuple[int | None, tuple[Hashable, ...] | None]) -> None:
        nonlocal least
        amount, chosen = case
        if labels:
            change = replace(whole, relabelled=whole.relabelled[:amount])
        else:
            rows, none = whole.rows[:amount], PLAIN.relabelled
            change = replace(whole, rows=rows, columns=chosen, relabelled=none)
        if found := probe.narrow(effect, change):
            least = found
            raise Wrong("It still leaks.")

    cases = st.tuples(
        st.sampled_from(_AMOUNTS),
        st.sampled_from([None] if labels else [*columns, whole.columns]),
    )
    with suppress(Wrong):
        falsify(cases, test, seed=probe.experiment.seed, examples=3, shrinks=2)
    return least


def origin_site(probe: Probe, effect: Effect) -> Site | None:
    cover, trace = probe.culprit(effect), probe.base.run.trace
    starts = [(s.order, s.site) for s in trace.scores if s.key in effect.moved]
    if probe.side.position is not None:
        winners = probe.base.winners(probe.side.rows, probe.side.position)
        starts += [(guess.order, guess.site) for guess in winners]
    if cover and cover.prediction.fits and effect.moved[cover.prediction.key] & FITTED:
        fit = trace.fits[cover.prediction.fits[-1]]
        starts = [(fit.order, fit.site)]
    elif cover:
        starts = [(cover.prediction.order, cover.prediction.site)]
    order, site = starts[0] if starts else (-1, None)
    before, after = probe.control, probe.repeat(effect.change)
    if before is None or after is None:
        return site
    changed = np.union1d(effect.change.rows, effect.change.relabelled)
    masks = [~np.isin(rows, changed) for rows in (np.arange(len(before.labels)), probe.side.rows)]
    return origin(before.trace, after.trace, order, site, masks)


def fit_site(probe: Probe, effect: Effect) -> Site | None:
    cover = probe.culprit(effect)
    fits = cover.prediction.fits if cover else ()
    return probe.base.run.trace.fits[fits[-1]].site if fits else None


def split_site(probe: Probe, effect: Effect) -> Site | None:
    size = len(probe.side.rows)
    splits = probe.base.run.trace.splits
    sites = (s.site for s in splits if any(len(test) == size for _, test in s.folds))
    return next(sites, fit_site(probe, effect))


def result_site(experiment: Experiment, change: Change, changed: Ints) -> Site | None:
    """Where a change to these rows starts on its way to the result, if we saw no model move."""
    watched = replace(experiment, watch=True)
    before, after = watched.attempt(), watched.attempt(change)
    if before is None or after is None:
        return None
    untouched = ~np.isin(np.arange(len(watched.y)), changed)
    masks = [untouched, np.zeros(len(changed), bool)]
    return origin(before.trace, after.trace, -1, None, masks)
