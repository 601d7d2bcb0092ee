"""The leak engine. Each evaluation comes out leaky, tested or untested. See docs/leaks.md."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from autograder.leaks.batches import Batch, after_gaps, batches, from_the_start
from autograder.leaks.evaluations import ScoredRows, evaluations
from autograder.leaks.mixed_rows import has_held_out_score, is_mixed
from autograder.leaks.probes import Probes
from autograder.leaks.selection import Selection
from autograder.leaks.subject import OutOfBudget, Subject
from autograder.leaks.suspects import Suspect, may_be_pooled, suspect
from autograder.model import Finding
from autograder.tracing.records import Push, Site

Reason = Literal[
    "refused", "unrepeatable", "out of budget", "lost", "mixed", "too many", "unreached"
]

_MAX_BATCHES = 24
_MAX_FOLDS = 6  # of one line that are each probed; the rest of a long loop is like them


class Engine:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.everything, self.lost = evaluations(subject.trace)
        self.tested: set[ScoredRows] = set()
        self.untested: dict[Site | None, Reason] = {}
        self._undecided: set[ScoredRows] = set()  # mixed ones, of which we could not tell
        self._unmix()

    def leaks(
        self, judged: list[ScoredRows], every_fold: bool, pushes: int = 1, choices: bool = True
    ) -> Iterator[Finding]:
        """One finding for each line at fault. Read `untested` once all have been taken.

        Without `every_fold`, folds that a library makes alike are tested on one of them.
        """
        told: set[object] = set()
        try:
            for each, finding in self._leaks(judged, every_fold, pushes, choices):
                self.tested.add(each)
                if (place := (finding.cell, finding.line)) not in told:
                    told.add(place)
                    yield finding
        except OutOfBudget:
            waiting = (each for each in judged if each not in self.tested)
            self.untested.setdefault(next(waiting, judged[-1]).site, "out of budget")

    def _unmix(self) -> None:
        """Leave the training rows out of each evaluation whose held-out rows are scored alone."""
        lines: dict[Site | None, list[ScoredRows]] = defaultdict(list)
        for each in filter(is_mixed, self.everything):
            # In a file, one that has an honest score beside it is already excused.
            if self.subject.only_reported or suspect(each, self.everything):
                lines[each.site].append(each)
        for folds in lines.values():
            apart = None
            with suppress(OutOfBudget):
                apart = has_held_out_score(self.subject, folds)
            if apart:
                self.everything = [e.held_out_part() if e in folds else e for e in self.everything]
            elif apart is None:  # a metric scores all that it is given
                self._undecided.update(each for each in folds if each.first.how != "metric")

    def _leaks(
        self, judged: list[ScoredRows], every_fold: bool, pushes: int, choices: bool
    ) -> Iterator[tuple[ScoredRows, Finding]]:
        lines: dict[object, list[ScoredRows]] = defaultdict(list)
        for each in judged:
            model, outcome = each.fits[-1].name if each.fits else "", each.outcome.columns.items()
            lines[each.site, each.fit_site, id(each.source), model, *outcome].append(each)
        explained: set[ScoredRows] = set()
        ends = [each for folds in lines.values() for each in _ends(folds, 10, 10)]
        yield from self._by_rows(ends, explained)
        selection = Selection(self.subject, self.everything if choices else [])
        yield from selection.leaks(judged)
        self.untested |= {comparison.site: "refused" for comparison in selection.untested}
        wanted = []
        for line in lines.values():
            if folds := [each for each in line if not (each.seen.all() or each.is_training_set)]:
                wanted += _each_fold(folds) if every_fold or _is_own_loop(folds) else [folds]
        probes, found = (
            Probes(self.subject, self.everything, explained | selection.chosen),
            batches(wanted),
        )
        self.untested |= {
            e.site: "too many" for batch in found[_MAX_BATCHES:] for e in batch.scored
        }
        for batch, push in _with_pushes(found[:_MAX_BATCHES], pushes):
            yield from probes.leaks(batch, push)
            self.tested |= probes.tested
        gaps = next(filter(None, map(after_gaps, judged)), [])
        for batch in (*gaps, *from_the_start(found[:_MAX_BATCHES])):
            yield from probes.leaks(batch, "up")
        for each in (each for batch in found[:_MAX_BATCHES] for each in batch.scored):
            reasons: dict[Reason, bool] = {
                "unrepeatable": each in probes.unrepeatable,
                "lost": each in probes.unexplained,
                "unreached": each in probes.unreached,
                "refused": each not in probes.tested,
            }
            if reason := next((name for name, holds in reasons.items() if holds), None):
                self.untested[each.site] = reason
        self.untested |= {e.site: "lost" for e in judged if may_be_pooled(e, self.everything)}

    def _by_rows(
        self, judged: list[ScoredRows], explained: set[ScoredRows]
    ) -> Iterator[tuple[ScoredRows, Finding]]:
        alike: dict[object, list[Suspect]] = defaultdict(list)
        for each in judged:
            if found := suspect(each, self.everything):
                alike[found.mistake, found.site].append(found)
        for suspects in alike.values():
            scored = [each.scored for each in suspects]
            if not self.subject.reports(scored):
                continue
            if scored[-1] in self._undecided:
                self.untested[scored[-1].site] = "mixed"
                continue
            result: Finding | bool = False
            for fold in dict.fromkeys([suspects[-1], suspects[0]]):  # it may show in only one
                if not isinstance(result, Finding):
                    result = fold.confirm(self.subject) or result
            if isinstance(result, Finding):
                explained.update(scored)
                yield scored[-1], result
            elif not result or scored[-1].seen.all():
                self.untested[scored[-1].site] = "refused"


def _is_own_loop(folds: list[ScoredRows]) -> bool:
    """Whether the author's code sees each fold, and so may treat one unlike the others."""
    split = folds[0].split
    return bool(
        split
        and len(split.folds) > 1
        and split.site != folds[0].site
        and not folds[0].inner
        and split.site != folds[0].fit_site
    )


def _each_fold(folds: list[ScoredRows]) -> list[list[ScoredRows]]:
    by_rows: dict[bytes, list[ScoredRows]] = defaultdict(list)
    for each in folds:
        by_rows[each.ids.tobytes()].append(each)
    distinct = list(by_rows.values())
    chosen = (
        distinct if len(distinct) <= _MAX_FOLDS else [*distinct[: _MAX_FOLDS - 1], distinct[-1]]
    )
    return [[each] for alike in chosen for each in _ends(alike, 8, 2)]


def _ends(scored: list[ScoredRows], first: int, last: int) -> list[ScoredRows]:
    """The first and last few rounds of a long loop, which stand for the rest."""
    return scored[:first] + scored[first:][-last:]


def _with_pushes(found: list[Batch], pushes: int) -> Iterator[tuple[Batch, Push]]:
    """Each batch's values are pushed up. A minimum may not follow, so further pushes go down."""
    yield from ((batch, "up") for batch in found)
    yield from ((batch, "down") for batch in found[::-1][: pushes - 1])
