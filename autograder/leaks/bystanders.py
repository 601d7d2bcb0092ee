"""For models that we cannot see into: add rows that no fold uses, and distort those."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from autograder.leaks.experiment import PLAIN, Care, Change, Experiment, Run, is_ours
from autograder.tracing.distortion import PUSHES
from autograder.tracing.sketch import same


class Bystanders:
    def __init__(self, experiment: Experiment) -> None:
        total = len(experiment.y)
        # More of them than of the real rows, so that they decide any median.
        order = np.arange(total * 9 // 4) % total
        self.rows = np.arange(total, len(order))
        self.experiment = replace(
            experiment,
            X=experiment.X.iloc[order].reset_index(drop=True),
            y=pd.Series(experiment.y.iloc[order]).reset_index(drop=True),
            replay={},
            watch=False,
        )
        self.labels = Change(relabelled=self.rows)
        self.features = [
            Change(self.rows, experiment.features, push, Care.NO_NEW_CATEGORIES)
            for push in (() if experiment.ordered else PUSHES)
        ]

    def reach_scores(self, change: Change) -> bool:
        if self._plain is None:
            return False
        run = self._run(self.experiment, change)
        if run is None and len(change.rows):
            run = self._run(self.experiment, replace(change, care=Care.WITHIN_RANGE))
        if run is None or same(run.scores, self._plain.scores):
            return False
        controls = (self._run(self.experiment, PLAIN, nonce) for nonce in (1, 2))
        return all(run and same(run.scores, self._plain.scores) for run in controls)

    def are_trained_on(self) -> bool:
        """Whether it makes no difference to list them as training rows.

        Code may rightly train on whatever is not held out.
        """
        folds = [(np.r_[train, self.rows], test) for train, test in self.experiment.folds]
        listed = self._run(replace(self.experiment, folds=folds), self.labels)
        unlisted = self._run(self.experiment, self.labels)
        return listed is None or unlisted is None or same(listed.scores, unlisted.scores)

    @cached_property
    def _plain(self) -> Run | None:
        return self._run(self.experiment, PLAIN)

    @staticmethod
    def _run(experiment: Experiment, change: Change, nonce: int = 0) -> Run | None:
        """None unless the function took our folds for the whole table, and scored each."""
        run = experiment.attempt(change, nonce=nonce)
        if run is None or not np.isfinite(run.scores).all():
            return None
        whole = [is_ours(s) for s in run.trace.splits if s.rows == len(experiment.y)]
        return run if whole and all(whole) else None
