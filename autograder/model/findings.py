"""What a check has to say. All of it is shown to the student."""

from typing import Any, Literal

from msgspec import Struct, StructMeta, structs

LeakKind = Literal[
    "preprocessing-leak", "target-leak", "overlap-leak", "temporal-leak", "selection-leak"
]


class Table(Struct, frozen=True, tag=True):
    caption: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]


class Bars(Struct, frozen=True, tag=True):
    """Scores side by side, such as a baseline, the student and the reference."""

    caption: str
    bars: tuple[tuple[str, float], ...]
    highlight: int | None = None  # index of the student's bar

    def __post_init__(self) -> None:
        # A score is often a NumPy number, which cannot be stored.
        bars = tuple((str(label), float(score)) for label, score in self.bars)
        structs.force_setattr(self, "bars", bars)


class Folds(Struct, frozen=True, tag=True):
    """A sketch of a split: a string for each fold, with a letter for each block of rows.

    `t` is trained on, `h` held out and `.` unused. `X` is held out and was changed by us, `!` is
    left alone but moved as a result, and `B` is on both sides.
    """

    caption: str
    folds: tuple[str, ...]
    labels: tuple[str, ...] = ()  # "Fold 1", "Fold 2", ... if empty


Evidence = Table | Bars | Folds


class Experiment(Struct, frozen=True, kw_only=True):
    """The rerun that proves a leak, in three whole sentences."""

    change: str  # what we changed
    moved: str  # what moved, although it must not
    control: str  # what a run without the change did
    picture: Folds | None = None


class _Proven(StructMeta):
    """Refuses a new leak finding that has no experiment.

    `__post_init__` would also run on decoding, and release 0.1.0 stored leaks without one.
    """

    def __call__(cls, **fields: Any) -> Any:
        finding = super().__call__(**fields)
        if finding.is_leak and finding.experiment is None:
            raise ValueError("a leak finding needs the `Experiment` that shows it")
        return finding


class Finding(Struct, frozen=True, kw_only=True, metaclass=_Proven):
    """One thing that is wrong. Text may hold `code` in backticks.

    A report shows `message`, `advice`, `cost` with `evidence`, and last, folded away, `experiment`.
    """

    kind: str
    message: str
    advice: str | None = None
    detail: str | None = None  # values and error text, from public data only
    cell: int | None = None  # as `Cell.number`
    line: int | None = None  # within the cell, from 1
    evidence: tuple[Evidence, ...] = ()
    cost: str | None = None  # how far a leak flattered the score, where that was measured
    experiment: Experiment | None = None

    @property
    def is_leak(self) -> bool:
        return self.kind.endswith("-leak")
