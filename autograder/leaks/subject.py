"""What the engine examines: code that can be run again with something changed."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from functools import cached_property

import numpy as np

from autograder.leaks.evaluations import ScoredRows
from autograder.tracing.records import Intervention, Place, Site, Strength, Trace
from autograder.tracing.sketch import same


class OutOfBudget(Exception):
    """A rerun ran out of time or memory, so there will be no more of them."""


class Subject(ABC):
    """A front end supplies the first `trace`, and `run`."""

    trace: Trace
    strength: Strength  # of the first change to try
    # Whether a score counts only if it reaches what the code reports. In a file, all of them do.
    only_reported: bool
    script = False  # its lines are in no cell
    after_outcome: tuple[str, ...] = ()
    needs_true_scores = False  # set by the engine, if a verdict rests on which candidate is best

    @abstractmethod
    def run(self, intervention: Intervention, purpose: str) -> Trace | None:
        """None if the code fails, which it has every right to do on what we made up."""

    def own_names(self, names: Iterable[str]) -> Collection[str]:
        """Those of these column names that a finding may quote."""
        return list(names)

    @cached_property
    def control(self) -> Trace | None:
        """A run with nothing changed, to which any movement is compared."""
        return self.run(Intervention(watch=True), "Checking that it repeats")

    def reports(self, scored: list[ScoredRows]) -> bool:
        """Whether these scores count. In a file, all of them do."""
        return True


def lines_moved(before: Trace, after: Trace) -> list[Site | None]:
    """The lines that show other numbers than they did."""
    later = {line.site: np.sort(line.values) for line in after.shown}
    shown = (line for line in before.shown if line.values and line.site in later)
    return [line.site for line in shown if not same(np.sort(line.values), later[line.site])]


def end_of(scored: Iterable[ScoredRows]) -> Place:
    return max(each.comparisons[-1][0].place for each in scored)
