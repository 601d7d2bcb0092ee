"""How the audit tells of a leak. Nothing here may come from the audited code but numbers."""

from dataclasses import dataclass

import numpy as np

from autograder.audit.evaluations import Evaluation
from autograder.leaks import wording
from autograder.model import Evidence, Finding, Folds
from autograder.model.findings import LeakKind
from autograder.tracing.records import Site

_BLOCKS = 24


@dataclass(frozen=True)
class Teller:
    script: bool

    def where(self, site: Site | None) -> str:
        if site is None:
            return "in a cell that was given"
        return f"on line {site[1]}" if self.script else f"in cell {site[0]}, line {site[1]}"

    def leak(
        self,
        kind: LeakKind,
        message: str,
        site: Site | None,
        evaluation: Evaluation,
        evidence: Evidence | None = None,
        advice: str | None = None,
    ) -> Finding:
        """`{scored}` in the message becomes the place of the evaluation."""
        message = message.format(scored=self.where(evaluation.site))
        return wording.leak(
            kind, message, site, None, [evidence] if evidence else [], advice
        ).finding

    def spread(self, each: Evaluation, site: Site | None, training: bool, labels: bool) -> Finding:
        moved = "the training rows moved" if training else "other held-out rows moved"
        picture = wording.folds_picture(
            f"We changed some held-out rows, and {moved}",
            1,
            0,
            training="!" if training else "t",
            held_out="XXh" if training else "XX!",
        )
        message = (
            f"This learns from {'the labels of ' if labels else ''}held-out rows. We changed some "
            f"of them, and {moved} for the model scored {{scored}}."
        )
        kind: LeakKind = "target-leak" if labels else "preprocessing-leak"
        return self.leak(kind, message, site, each, picture)

    def future(self, each: Evaluation, site: Site | None) -> Finding:
        message = (
            "This uses the target from later on. We changed it from one time onwards, and earlier "
            "rows moved for the model scored {scored}."
        )
        picture = wording.time_picture("We changed the future, and the past moved")
        return self.leak("temporal-leak", message, site, each, picture)

    def own_label(self, each: Evaluation, site: Site | None) -> Finding:
        message = (
            "A feature gives the outcome away. We changed nothing but the outcome of some held-out "
            "rows, and their features moved for the model scored {scored}."
        )
        if each.source.lagged:
            return self.leak("temporal-leak", message, site, each)
        return self.leak("target-leak", message, site, each, advice=wording.OUTCOME_ADVICE)

    def tuned(self, each: Evaluation, site: Site | None) -> Finding:
        message = (
            "The model scored {scored} is tuned on its held-out rows. We changed some of their "
            "labels, and it changed too, though its training rows did not."
        )
        return self.leak("selection-leak", message, site, each)


def overlap_picture(share: float) -> Folds:
    both = max(1, round(share * 4))
    caption = "Rows that are both trained on and scored"
    return wording.folds_picture(caption, 1, 0, held_out="B" * both + "h" * (4 - both))


def days_picture(evaluation: Evaluation) -> Folds:
    """A stretch of days around the first that is scored."""
    scored = np.unique(evaluation.times(evaluation.ids[evaluation.own_scored]))
    days = np.union1d(scored, evaluation.times(evaluation.own_training))
    step = 1 if np.diff(scored[:_BLOCKS]).max(initial=1) > 1 else max(1, len(days) // _BLOCKS)
    letters = "".join(np.where(np.isin(days[::step][:_BLOCKS], scored), "h", "t"))
    return Folds("Training rows come after held-out ones", (letters,), ("Earlier to later",))
