"""Leaks through a choice: the best of several scores, reported as if it were a fresh one."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np
from msgspec import structs

from autograder.audit.evaluations import Evaluation, has_final, known, may_lack_its_test
from autograder.audit.findings import Teller
from autograder.audit.rows import split_of
from autograder.audit.runs import Runs, Unfinished
from autograder.leaks.movement import model_moved
from autograder.model import Finding
from autograder.tracing.flow.records import Choice, Report
from autograder.tracing.sketch import same

_MAX_RERUNS = 6


class Selection:
    """Sorts a run's choices into those that a fresh score follows, and those that none does."""

    def __init__(self, report: Report, everything: list[Evaluation]) -> None:
        self._report, self._everything = report, everything
        self.validation: set[Evaluation] = set()  # they only serve a choice that is then tested
        self._open: list[tuple[Choice, list[Evaluation]]] = []
        by_comparison = defaultdict(list)
        for each in everything:
            for number in each.comparisons:
                by_comparison[number].append(each)
        # A choice in a loop is made many times, among ever more scores.
        for choice in {(c.site, c.how): c for c in report.choices}.values():
            among = [*dict.fromkeys(e for n in choice.among for e in by_comparison[n])]
            among = [each for each in among if not each.seen.all()]
            if not among or choice.how == "worst" or not self._has_rivals(choice, among):
                continue
            if _has_two_sets(among):
                continue  # a table of both scores, and we cannot tell which one was looked at
            # Scores on other rows in the same table test the winner, unless "test" ones picked it.
            beside = {e for n in choice.beside for e in by_comparison[n]}
            finals = [e for e in everything if not (choice.called_test and e in beside)]
            if has_final(
                finals, among, beside | self._tested_too(choice, among)
            ) or self._is_nested(choice):
                again = [e for e in self._later(choice, among) if has_final(everything, [e])]
                self.validation.update(among, again)
            elif not self._may_be_tested(among):
                self._open.append((choice, among))

    def leaks(self, runs: Runs, tell: Teller) -> Iterator[Finding]:
        told: set[int] = set()
        for choice, among in islice(self._open, _MAX_RERUNS):
            if told.issuperset(choice.among):
                continue
            if later := self._depends(runs, choice, among):
                message = "The model scored {scored} was chosen by its score on those same rows."
                yield tell.leak("selection-leak", message, choice.site, later)
            elif choice.shown and choice.how != "branch":
                what = "The search's best score" if choice.how == "search" else "The best score"
                message = (
                    f"{what} is reported {tell.where(choice.shown)}, but it was picked for being "
                    "the best on those rows, and no other rows test the winner."
                )
                site = choice.shown if choice.how == "search" else choice.site
                yield tell.leak("selection-leak", message, site, among[-1])
            else:
                continue
            told.update(choice.among)

    def _has_rivals(self, choice: Choice, among: list[Evaluation]) -> bool:
        """Whether different candidates were weighed, and not the folds or metrics of just one."""
        comparisons = [self._report.comparisons[number] for number in choice.among]
        if any(each.name.endswith("_curve") for each in comparisons):
            return choice.how == "winner"
        # The best may be shown as one end of a range.
        if choice.how == "value" and any(
            other.among == choice.among and other.highest != choice.highest
            for other in self._report.choices
        ):
            return False
        seen, wanted = defaultdict(set), set(choice.among)
        for each in among:
            for number in wanted.intersection(each.comparisons):
                comparison = self._report.comparisons[number]
                blend = len(comparison.predictions) > 1  # its models are one candidate
                maker = comparison.predictions if blend else each.fit.key
                rival = (maker, comparison.predicted.tobytes())
                seen[comparison.name, each.ids.tobytes()].add(rival)
        if choice.how == "search":  # one candidate is no choice
            return any(len(rivals) > 1 for rivals in seen.values())
        fits = {each.fit.key for each in among}
        # One model has rivals in its thresholds, but not in scrambled copies of its input.
        thresholds = (
            len(wanted) > 2 and len({e.prediction.data.sketch.tobytes() for e in among}) == 1
        )
        if any(len(rivals) > 1 for rivals in seen.values()) and (len(fits) > 1 or thresholds):
            return True
        splits = [split_of(each) for each in among[:3]]  # the luckiest of many
        return len({s.key for s in splits if s and s.name == "train_test_split"}) > 2

    def _tested_too(self, choice: Choice, among: list[Evaluation]) -> set[Evaluation]:
        """The other scores of cross-validated candidates, if each has one, however early."""
        if choice.how == "search" or len({each.ids.tobytes() for each in among}) < 2:
            return set()
        used, candidates = known(e.ids for e in among), {e.fit.settings for e in among}
        others = {
            each
            for each in self._everything
            if each.fit.settings in candidates and not np.isin(each.ids, used).any()
        }
        return others if {each.fit.settings for each in others} == candidates else set()

    def _may_be_tested(self, among: list[Evaluation]) -> bool:
        """Whether rows were set aside for a final score that failed."""
        each = among[0]
        spare = len(each.ids) + len(each.training.layers[0]) < 0.95 * each.source.rows
        return spare and may_lack_its_test(self._report)

    def _is_nested(self, choice: Choice) -> bool:
        """A search's own score may stand beside that of a search within cross-validation."""
        return (
            choice.how == "search"
            and any(
                each.held_out and "Search" in each.fit.name and not each.prediction.inner
                for each in self._everything
            )
            and not self._later(choice, [])
        )

    def _later(self, choice: Choice, among: list[Evaluation]) -> list[Evaluation]:
        """The evaluations after a choice, on rows that it was made with."""
        used = known(each.ids for each in among)
        return [
            each
            for each in self._everything
            if not each.prediction.inner
            and each.held_out
            and self._report.comparisons[each.comparisons[-1]].order > choice.order
            and np.isin(each.ids, used).mean() > 0.5
        ]

    def _depends(self, runs: Runs, choice: Choice, among: list[Evaluation]) -> Evaluation | None:
        """A later evaluation that changes when the worst candidate is made to look the best."""
        report, later = self._report, self._later(choice, among)
        keys = tuple(filter(None, (report.comparisons[number].key for number in choice.among)))
        if not later or not keys:
            return None
        plan = structs.replace(runs.order.plan, reverse=keys)
        until = max(report.comparisons[each.comparisons[-1]].place for each in later)
        tied = len({score.value for score in report.trace.scores if score.key in keys}) == 1
        with suppress(Unfinished):
            for ties in (1, -1) if tied else (1,):
                after = runs.run("Reversing a choice", plan=plan, ties=ties, until=until)
                if changed := [each for each in later if _differs(each, choice, after)]:
                    again = runs.control
                    return next((e for e in changed if not _differs(e, choice, again)), None)
        return None


def _has_two_sets(among: list[Evaluation]) -> bool:
    """Whether one candidate was scored on validation rows and on test rows."""
    same_fit = [each for each in among if each.fit is among[0].fit]
    if any(not np.isin(each.ids, among[0].ids).any() for each in same_fit):
        return True
    # Or its folds cover the training rows, and the test rows lie outside them.
    final = max(among, key=lambda each: len(each.trained))
    folds = [each for each in among if np.isin(each.ids, final.trained).all()]
    return (
        bool(folds)
        and np.array_equal(known(each.ids for each in folds), final.own_training)
        and not any(np.isin(final.ids, each.trained).any() for each in folds)
    )


def _differs(each: Evaluation, choice: Choice, after: Report) -> bool:
    before = each.report
    others = {comparison.key: comparison for comparison in after.comparisons}
    for comparison in (before.comparisons[number] for number in each.comparisons):
        other = others.get(comparison.key)
        if comparison.order <= choice.order or comparison.key is None or other is None:
            continue
        old, new = each.prediction, after.trace.predictions[other.predictions[-1]]
        if len(other.predictions) == 1 and model_moved(before.trace, old, after.trace, new):
            return True
        if not same(comparison.predicted, other.predicted):
            return True
    return False
