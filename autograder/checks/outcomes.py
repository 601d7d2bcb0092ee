"""How a check says that it failed, or partly passed."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass

from msgspec import structs

from autograder.model import Evidence, Experiment, Finding
from autograder.sandbox import Error
from autograder.sandbox.explain import builtin_name, explain_error

WRONG_RESULT = "wrong-result"
LOW_SCORE = "low-score"
FULL_MARKS = "Full marks"  # the bar that shows where they start


class Wrong(Exception):
    """The answer is wrong. Values that came from the student belong in `detail`."""

    def __init__(
        self,
        message: str,
        *,
        advice: str | None = None,
        detail: str | None = None,
        kind: str = WRONG_RESULT,
        credit: float = 0.0,
        cell: int | None = None,
        line: int | None = None,
        evidence: Iterable[Evidence] = (),
        experiment: Experiment | None = None,
    ) -> None:
        super().__init__(message)
        if not 0 <= credit < 1:
            raise ValueError("credit is the share of the points kept, from 0 to below 1")
        self.credit = credit
        # Our own messages never quote the student. An instructor's might, by an f-string.
        self.ours = str(sys._getframe(1).f_globals.get("__name__")).startswith("autograder.")
        self.finding = Finding(
            kind=kind,
            message=message,
            advice=advice,
            detail=detail,
            cell=cell,
            line=line,
            evidence=tuple(evidence),
            experiment=experiment,
        )

    @classmethod
    def of(cls, finding: Finding, cell: int | None = None) -> "Wrong":
        """Fail with one of our own findings, in `cell` if it names none."""
        wrong = cls(finding.message)
        wrong.finding = structs.replace(finding, cell=finding.cell or cell)
        return wrong


class Crashed(Wrong):
    """The student's code raised an exception, whose nearest built-in class is `error_type`."""

    def __init__(self, error: Error) -> None:
        super().__init__("")
        self.finding = explain_error(error)
        self.error_type = builtin_name(error)
        self.args = (self.finding.message,)


class OverLimit(Wrong):
    """The student's code ran out of time or memory, or its process died."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.message)
        self.finding = finding


class Untested(Exception):
    """We could not test the answer, so a person has to. The text is for the instructor."""

    note = "We could not test this automatically, so your instructor will mark it."


class ReferenceFailed(Exception):
    """The instructor's own solution failed, which is a fault and never the student's."""


@dataclass(frozen=True)
class Credit:
    """A share of a check's points, with what was measured."""

    share: float
    note: str | None = None
    evidence: Iterable[Evidence] = ()
    finding: Finding | None = None  # why the share is below 1, and what to try
    too_easy: str | None = None  # as `CheckResult.too_easy`
