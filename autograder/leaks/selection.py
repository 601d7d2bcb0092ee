"""Leaks through a choice. We make a losing candidate look perfect, and see what follows it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, starmap

import numpy as np

from autograder.leaks import wording
from autograder.leaks.evaluations import ScoredRows, has_final, known, may_lack_its_test
from autograder.leaks.movement import movement
from autograder.leaks.subject import Subject, lines_moved
from autograder.model import Finding
from autograder.tracing.records import Comparison, Intervention, Ints, Shown, Site
from autograder.tracing.sketch import same

_MAX_CONTESTS = 6

Round = list[tuple[Comparison, ScoredRows]]  # the candidates' scores on one set of rows


@dataclass(eq=False)
class Contest:
    """Candidates that are scored alike, on one set of rows or on several folds."""

    rounds: list[Round]
    one_line: bool  # else each is scored on a line of its own

    @cached_property
    def scored(self) -> list[ScoredRows]:
        return [each for candidates in self.rounds for _, each in candidates]

    @cached_property
    def merits(self) -> np.ndarray:
        return np.array([[_merit(c) for c, _ in candidates] for candidates in self.rounds])

    @property
    def means(self) -> np.ndarray:
        return np.asarray(self.merits.mean(axis=0))

    @property
    def since(self) -> int:
        """When there was first something to choose between."""
        return self.rounds[0][:2][-1][0].order

    @property
    def last(self) -> Comparison:
        return self.rounds[-1][-1][0]

    @property
    def winner(self) -> tuple[str, ...]:
        best = self.means.argmax()
        return tuple(candidates[best][0].key for candidates in self.rounds)

    def losers(self, rounds: list[Round] | None = None) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The keys to promote, and those to demote, which are never the sole best of a fold."""
        means = self.means
        places = np.flatnonzero(means < means.max())
        if self.one_line or not len(places):
            places = np.flatnonzero(means == means.min())[-1:]
        keys = [
            (candidates[n][0].key, len(merits) == 1 or merits[n] <= np.delete(merits, n).max())
            for candidates, merits in zip(self.rounds, self.merits, strict=True)
            if rounds is None or any(candidates is each for each in rounds)
            for n in places
        ]
        return tuple(key for key, _ in keys), tuple(key for key, beaten in keys if beaten)


class Selection:
    def __init__(self, subject: Subject, everything: list[ScoredRows]) -> None:
        self._subject, self._trace, self._everything = subject, subject.trace, everything
        self.contests = [each for each in _contests(everything) if self._may_choose(each)]
        self.chosen: set[ScoredRows] = set()
        self.untested: list[Comparison] = []

    def leaks(self, judged: list[ScoredRows]) -> Iterator[tuple[ScoredRows, Finding]]:
        lines = {
            (each.site, each.fit_site): each for each in judged if each.held_out and not each.inner
        }
        by_rows = defaultdict(list)
        for each in lines.values():
            by_rows[each.ids.tobytes()].append(each)
        for alike in by_rows.values():
            yield from self._chosen_on_its_rows(alike)
        undecided = [each for each in self.contests if not self._is_tested(each)]
        self.untested += [each.last for each in undecided[_MAX_CONTESTS:]]
        for contest in undecided[:_MAX_CONTESTS]:
            if self.chosen.isdisjoint(contest.scored) and (finding := self._best_shown(contest)):
                self.chosen.update(contest.scored)
                yield contest.scored[-1], finding

    def _may_choose(self, contest: Contest) -> bool:
        """Whether anything was ranked after it. If not, only a person can have chosen."""
        ranked = any(ranking.order >= contest.since for ranking in self._trace.rankings)
        unranked = contest.last.inner or self._subject.only_reported
        return ranked or unranked or bool(self._shown_again(contest))

    def _is_tested(self, contest: Contest) -> bool:
        if has_final(self._everything, contest.scored):
            return True
        if contest.last.inner:  # a search's own score may stand beside that of a nested one
            outer = (each for each in self._everything if each.held_out and not each.inner)
            nested = any(each.fits and each.fits[-1].searched for each in outer)
            return nested or not (self._trace.search_read or self._subject.only_reported)
        each = contest.scored[0]
        spare = len(each.ids) + len(each.own_training) < 0.95 * each.source.rows
        return spare and may_lack_its_test(self._trace)

    def _chosen_on_its_rows(self, alike: list[ScoredRows]) -> Iterator[tuple[ScoredRows, Finding]]:
        """A model that changes with the order of merit on the very rows that it is scored on."""
        ids, end = alike[0].ids, max(each.comparisons[-1][0].order for each in alike)
        promote: tuple[str, ...] = ()
        demote = promote
        used: list[Contest] = []
        for contest in self.contests:
            earlier = (r for r in contest.rounds if r[-1][0].order < end + (not contest.one_line))
            rounds = [r for r in earlier if np.isin(_ids(*r[0]), ids).any()]
            several = contest.one_line or len(contest.rounds[0]) > 2
            if rounds and (several or contest.last.order < end):
                # A choice on earlier days for later ones is fair, so only these rows may change.
                over = contest.last.order < alike[-1].first.order
                whole = over or (len(rounds) > 1 and not alike[0].over_time)
                better, worse = contest.losers(None if whole else rounds)
                promote, demote, used = promote + better, demote + worse, [*used, contest]
        if not used or has_final(self._everything, alike[-1:]):
            return
        everyone = np.ones(len(ids), bool)
        tied = any(np.ptp(contest.means) == 0 or contest.means.max() == 1 for contest in used)
        interventions = [Intervention(promote=promote), *[Intervention(demote=demote)] * tied]
        # A winner that is carried over from other folds may be this contest's loser already.
        if len(used) > 1 and self._subject.only_reported:
            interventions.append(Intervention(promote=used[0].winner))
        for intervention in interventions:
            after = self._subject.run(intervention, "Changing the order of merit")
            moved = [e for e in alike if (m := movement(e, after)) and m.of(everyone)]
            for each in moved:
                control = movement(each, self._subject.control)
                if control and not control.of(everyone) and self._subject.reports([each]):
                    loops = [c for c in used if c.one_line and c.since <= each.first.order]
                    contest = loops[-1] if loops else used[0]
                    self.chosen.update(alike, *(c.scored for c in used))
                    site = self._ranking(contest, each.comparisons[-1][0].order - 1)
                    site = site or contest.last.site
                    yield each, wording.chosen(self._subject, site, each, contest.last.inner)
                    return

    def _best_shown(self, contest: Contest) -> Finding | None:
        """A number that follows a loser up, but not down, is the best of the scores."""
        better, worse = contest.losers()
        every = tuple(c.key for candidates in contest.rounds for c, _ in candidates)
        up = self._moved(Intervention(promote=better), contest)
        again = self._shown_again(contest)
        if not (up or again) or (down := self._moved(Intervention(demote=worse), contest)) is None:
            return None
        lines = [line for line in self._trace.shown if line.site in set(up or ()) - set(down)]
        if lines and not contest.last.sweeps:  # the winner's setting is no score
            scores = self._moved(Intervention(demote=every), contest) or ()
            lines = [line for line in lines if line.site in scores]
        if lines and not self._is_a_range(contest, down):
            site = lines[0].site if contest.last.inner else self._ranking(contest, lines[0].order)
            return wording.best_shown(site or contest.last.site)
        if again and again.site not in down:
            followed = self._moved(Intervention(demote=contest.winner), contest) or ()
            return wording.best_by_hand(again.site) if again.site in followed else None
        return None

    def _moved(self, intervention: Intervention, contest: Contest) -> list[Site | None] | None:
        after = self._subject.run(intervention, "Changing the order of merit")
        if after is None:
            self.untested.append(contest.last)
        return None if after is None else lines_moved(self._trace, after)

    def _is_a_range(self, contest: Contest, down: list[Site | None]) -> bool:
        """Whether one model's luckiest split is shown as one end of a range."""
        splits = len({each.ids.tobytes() for _, each in contest.rounds[0]}) > 1
        after = (line for line in self._trace.shown if line.order >= contest.last.order)
        return splits and any(
            line.site in down and len(line.values) < 4 and line.site != contest.last.site
            for line in after
        )

    def _shown_again(self, contest: Contest) -> Shown | None:
        """A line that shows the best score alone, once all the candidates' have been shown."""
        means = contest.means
        sole = len(means) > 2 and (means == means.max()).sum() == 1
        if not sole or contest.last.value is None or self._subject.only_reported:
            return None
        earlier = np.zeros(len(means), bool)
        singles = []
        for line in self._trace.shown:
            values = np.abs(line.values)[:, None]
            near = [np.isclose(values, scale * np.abs(means), rtol=1e-6) for scale in (1, 100)]
            here = np.any(near, axis=(0, 1))
            if earlier.all() and here.sum() == 1:
                singles.append((line, here.argmax()))
            earlier |= here
        if len({n for _, n in singles}) != 1:
            return None
        self._subject.needs_true_scores = True
        return singles[0][0] if singles[0][1] == means.argmax() else None

    def _ranking(self, contest: Contest, until: int) -> Site | None:
        """Where the candidates were ranked."""
        between = [r for r in self._trace.rankings if contest.since <= r.order <= until]
        scores = [ranking for ranking in between if ranking.of_scores] or between
        return scores[-1].site if scores and not contest.last.inner else None


def _contests(everything: list[ScoredRows]) -> list[Contest]:
    on_rows: dict[object, Round] = defaultdict(list)
    done = set()
    for each in (each for each in everything if not (each.seen.all() or each.is_training_set)):
        for comparison, _ in each.comparisons:
            if comparison.key not in done and comparison.how != "in a table":
                done.add(comparison.key)
                alike = comparison.name, comparison.inner, each.ids.tobytes()
                on_rows[alike].append((comparison, each))
    contests: list[Contest] = []
    alone: dict[object, Round] = defaultdict(list)
    for candidates in on_rows.values():
        lines: dict[object, Round] = defaultdict(list)
        for comparison, each in candidates:
            lines[comparison.site].append((comparison, each))
        singles = [line[0] for line in lines.values() if len(line) == 1 and not line[0][0].inner]
        for rivals, one_line in (*((line, True) for line in lines.values()), (singles, False)):
            if _are_rivals(rivals):
                _add(contests, rivals, one_line)
        for comparison, each in singles:
            if comparison.sweeps:
                contests.append(Contest([[(comparison, each)]], True))
            elif each.split and each.split.name == "train_test_split":
                whole = known(each.split.rows.layers[:1] if each.split.rows else ())
                alone[comparison.name, comparison.site, whole.tobytes()].append((comparison, each))
    # The luckiest of many splits of the same rows is a choice too.
    repeats = (tries for tries in alone.values() if len({id(e.split) for _, e in tries}) > 2)
    return contests + [Contest([tries], True) for tries in repeats]


def _are_rivals(candidates: Round) -> bool:
    """One model has rivals in its thresholds or rounds, but not in scrambled inputs."""
    models = {tuple(fit.key for fit in each.fits) for _, each in candidates}
    inputs = {each.prediction and each.prediction.data.sketch.tobytes() for _, each in candidates}
    distinct = {(c.predicted.sketch.tobytes(), c.actual.sketch.tobytes()): c for c, _ in candidates}
    pairs = combinations(distinct.values(), 2)
    return len(models) > 1 or (len(inputs) == 1 and any(starmap(_compete, pairs)))


def _compete(a: Comparison, b: Comparison) -> bool:
    """Two cells of a confusion matrix do not: they count another class, predicted or true."""
    ours, theirs = a.predicted.sketch, b.predicted.sketch
    if same(ours, theirs) or ours.shape != theirs.shape:
        return not same(ours, theirs)
    flags = np.isin([ours, theirs], (0, 1)).all()
    return not flags or (same(a.actual.sketch, b.actual.sketch) and bool(ours @ theirs))


def _add(contests: list[Contest], rivals: Round, one_line: bool) -> None:
    """Join the contest of which these are one more fold, or one more batch."""
    (comparison, each), sites = rivals[0], [c.site for c, _ in rivals]
    for contest in reversed(contests[-20:]):
        first, other = contest.rounds[0][0]
        alike = first.name == comparison.name and [c.site for c, _ in contest.rounds[0]] == sites
        used = known(candidates[0][1].ids for candidates in contest.rounds) if alike else each.ids
        crossed = np.isin(other.ids, each.trained).any() or not each.fits
        batch = [fit.key for fit in each.fits] == [fit.key for fit in other.fits]
        if (
            alike
            and (crossed or batch)
            and each.split is other.split
            and not np.isin(each.ids, used).any()
        ):
            contest.rounds.append(rivals)
            return
    contests.append(Contest([rivals], one_line))


def _ids(comparison: Comparison, each: ScoredRows) -> Ints:
    """All of its rows, of which `each` has only one fold's if the predictions are pooled."""
    return known([each.ids, *(comparison.actual.rows.layers if comparison.actual.rows else ())])


def _merit(comparison: Comparison) -> float:
    if comparison.value is not None:
        return float(np.nan_to_num(comparison.value * (1 if comparison.higher_is_better else -1)))
    return -float(np.nanmean(np.abs(comparison.predicted.sketch - comparison.actual.sketch)))
