"""What a leaderboard asks of the judge, and what it gets back. No row or label is in either."""

from msgspec import Struct


class Round(Struct, frozen=True, kw_only=True):
    """Score a submission on a leaderboard's rows, which are the same for all, and grade nothing."""

    final: bool = False
    exercise: str | None = None  # None for every exercise
    check: str | None = None  # None for the exercise's first check that scores predictions
    unused: bytes | None = None  # as `Measurement.unused`; None to work it out


class Measurement(Struct, frozen=True, kw_only=True, gc=False):
    """A score, with what a paired test against another score on the same rows needs."""

    metric: str
    higher_is_better: bool
    rows: int
    baseline: float
    reference: float
    score: float
    jackknife: tuple[float, ...]  # the score with each block of rows left out in turn
    right: bytes | None = None  # for accuracy: one bit for each row, set if it was right
    unused: bytes | None = None  # in a final round: a bit for each row that nothing has used yet
