"""What we ask of a run, and what it did. Both sides of the sandbox use these."""

import hashlib
from enum import IntEnum
from typing import Any, Literal, TypeAlias, get_args

import msgspec
import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

from autograder.sandbox.wire import Error

# Not NDArray: in newer NumPy that is an alias, which msgspec expands before our hook sees it.
Floats: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]
Ints: TypeAlias = np.ndarray[Any, np.dtype[np.int64]]
Mask: TypeAlias = NDArray[np.bool_]
Site: TypeAlias = tuple[int, int]  # the author's cell and line
Place: TypeAlias = tuple[int, int]  # a top-level statement: its cell's position, and its own
Push = Literal["up", "down"]
SourceKind = Literal["given", "file", "simulated", "generated", "derived"]

ROW_BITS = 28  # a row's id is its source's number, shifted by this much, plus its position there
UNKNOWN = -1
GIVEN = 1  # the number of the source that a check hands to a function
MONITOR = "validation_split"  # names a score on rows that a `fit` sets aside for itself
MAX_COLUMNS = 2000  # that are recorded one by one


def no_rows() -> Ints:
    return np.zeros(0, np.int64)


class Strength(IntEnum):
    """How far a change may go. Code that refuses one gets the next."""

    ANY_VALUE = 0
    NO_NEW_CATEGORIES = 1
    WITHIN_RANGE = 2
    ONLY_DECIMALS = 3


class Change(Struct, frozen=True, kw_only=True):
    """Rows, by their ids, that get other values as they are loaded."""

    features: Ints = field(default_factory=no_rows)
    labels: Ints = field(default_factory=no_rows)
    targets: dict[int, tuple[int, ...]] = {}  # by source, the columns that hold the outcome
    only: tuple[str, ...] = ()  # the features to change, if not all
    push: Push = "up"
    strength: Strength = Strength.ANY_VALUE
    donors: Ints | None = None  # rows whose features replace those of `features`, as they are


class Intervention(Struct, frozen=True, kw_only=True):
    """How a run departs from a plain one. Events are named by their keys."""

    change: Change | None = None
    promote: tuple[str, ...] = ()  # comparisons that are made to look perfect
    demote: tuple[str, ...] = ()  # and those, or predictions, that are made to look worse
    rows: dict[str, Ints] = {}  # by key, the positions to demote, where it is not all of them
    watch: bool = False  # record `Trace.steps`, which is slow
    until: Place | None = None  # the last statement to run
    enough: tuple[str, ...] = ()  # comparisons after which a function need not go on


class Replay(Struct, frozen=True, kw_only=True):
    """What the first run decided from the values, which a rerun must not decide anew."""

    splits: dict[str, list[tuple[Ints, Ints]]] = {}
    row_filters: dict[str, Ints] = {}
    join_keys: list[str] = []
    drawings: list[Place] = []  # statements that only draw, and are left out


class Code(Struct, frozen=True):
    source: str
    number: int | None  # None for a cell that is run, but is not the author's own


class Declared(Struct, frozen=True, kw_only=True):
    """What only the author knows about the data."""

    ordered: bool = False  # any table with dates is a time series
    time: str | None = None
    group: str | None = None
    after_outcome: tuple[str, ...] = ()


class Rows(Struct, frozen=True, kw_only=True):
    """Which rows a table holds. It has a layer of ids for each source that its columns are from."""

    layers: tuple[Ints, ...]
    cut: Site | None = None  # where rows were last left out
    repeated: Site | None = None  # where some were first repeated
    shuffled: Site | None = None  # where they first lost their order


class Input(Struct, frozen=True, kw_only=True):
    """A table that a model was given, reduced to one number a row. Equal rows have equal ones."""

    sketch: Floats = field(default_factory=lambda: np.zeros(0))  # empty if we cannot see in
    width: int = 0
    rows: Rows | None = None
    step: int = -1


class Event(Struct, frozen=True, kw_only=True):
    key: str = ""  # names the same event in another run of the same code
    order: int = 0  # among the events of all kinds
    site: Site | None = None
    name: str = ""  # of the class or function: the author's text, so never shown as it is
    inner: bool = False  # made by an estimator, such as a search, on the author's behalf
    place: Place = (0, 0)
    steps: int = 0  # recorded by then


class Fit(Event, frozen=True, kw_only=True):
    data: Input  # without the rows whose weight is zero
    labels: Input = Input()  # its sketch holds the labels themselves
    weights: Floats | None = None  # of rows and classes
    settings: str = ""  # a digest of the other parameters
    columns: Floats | None = None  # for a final estimator, a number for each column that varies
    recoded: Floats | None = None  # for an outermost one, the sketch with any codes renumbered
    stock: bool = False  # an outermost estimator that `estimators.is_stock`
    may_stop: bool = False  # early, on rows that it was given to watch
    searched: bool = False  # it scored candidates of its own

    def __post_init__(self) -> None:
        if self.columns is not None and len(self.columns) > MAX_COLUMNS:
            raise ValueError("too many columns")


class Prediction(Event, frozen=True, kw_only=True):
    data: Input
    output: Floats  # a number a row; of two probabilities, the second
    fit: int | None = None  # the model's own last fit, in `Trace.fits`
    fits: tuple[int, ...] = ()  # every fit that its final estimators still remember
    inputs: tuple[Floats, ...] = ()  # the sketches of what those were given


class Comparison(Event, frozen=True, kw_only=True):
    """Predictions held against the truth.

    A `guess` may be no such thing, as nothing says that either column came from a model.
    """

    how: Literal["metric", "by hand", "in a table", "guess"]
    predicted: Input  # the sketches hold the values themselves
    actual: Input
    predictions: tuple[int, ...] = ()  # in `Trace.predictions`
    fits: tuple[int, ...] = ()  # behind predictions that no model was seen to make
    value: float | None = None  # None for a matrix, curve or report
    higher_is_better: bool = True
    sweeps: bool = False  # it scores many thresholds at once


class Split(Event, frozen=True, kw_only=True):
    """A call of `train_test_split`, or of a splitter's `split` and the folds taken from it."""

    size: int
    rows: Rows | None
    labels: Floats | None
    grouped: bool
    folds: list[tuple[Ints, Ints]]


class Ranking(Struct, frozen=True):
    """Numbers were put in order, or the largest or smallest was taken."""

    order: int
    site: Site | None
    of_scores: bool  # they are known to come from comparisons


class Shown(Struct):
    """The decimals that one line printed or displayed, once something had been scored."""

    order: int
    site: Site | None
    values: list[float]
    comparisons: set[int]  # that its single numbers come from


class Source(Struct, kw_only=True):
    """A table whose rows came from nowhere that we could follow."""

    kind: SourceKind
    site: Site | None
    rows: int
    width: int
    lagged: bool = False  # shifts or windows were taken along it
    gaps: Ints | None = None  # rows that were filled from later ones
    filled: Site | None = None  # and where
    # The rest is only found out for a source that a model was fitted on or asked about.
    columns: tuple[str, ...] = ()
    times: Ints | None = None  # each row's rank in time
    series: bool = False  # whether it is a time series
    events: bool = False  # of irregularly timed rows, of which nothing is known in advance
    groups: Ints | None = None  # the customer, or the like, of each row
    group_column: str | None = None
    declared_groups: bool = False
    rare_gaps: Ints | None = None  # the rows that lack a value which nearly all have
    copies: Ints | None = None  # equal for rows that are equal by more than chance


class Outcome(Struct, frozen=True):
    """The columns that some labels come from."""

    columns: dict[int, tuple[int, ...]]  # by source
    same_row: bool  # a row's label is its own value there, and not a later row's


class Resampling(Struct, frozen=True):
    site: Site | None
    source: int  # of the rows that were made up
    given: Ints


class Step(Struct, frozen=True, kw_only=True):
    """One operation, and the earlier ones whose results it used."""

    key: str
    site: Site | None
    name: str
    role: Literal["", "select", "store", "fit", "supervised", "score", "categories", "misaligned"]
    parents: tuple[int, ...]
    values: Floats  # one a row, if it has `ids`
    ids: Ints | None
    columns: tuple[str, ...]  # that it kept, or wrote


class Failure(Struct, frozen=True):
    error: Error
    place: Place
    missing: str | None  # the file or library
    cause: int  # the failure that this one follows from, or else itself, in `Trace.failures`
    evaluates: bool  # the statement may have scored a model


class Trace(Struct, kw_only=True):
    fits: list[Fit] = []
    predictions: list[Prediction] = []
    comparisons: list[Comparison] = []
    splits: list[Split] = []
    rankings: list[Ranking] = []
    shown: list[Shown] = []
    steps: list[Step] = []
    result_step: int = -1  # of what a function returned
    sources: dict[int, Source] = {}
    outcomes: dict[str, Outcome] = {}  # by the key of a comparison
    resamplings: list[Resampling] = []
    replay: Replay = field(default_factory=Replay)
    failures: list[Failure] = []
    affected: list[tuple[Place, int]] = []  # statements that ran on what a failure left behind
    found_files: dict[str, str] = {}  # paths that lead nowhere, and the files read in their place
    outdated: set[str] = set()  # what the code uses that a library has removed
    unfollowed: set[Site] = set()  # where a model was scored in a way that we cannot change
    size_read: dict[int, int] = {}  # by cell, the first statement to ask for a model's size
    shrunk: bool = False  # a model was made smaller, so the order of merit may not be the true one
    cut_short: bool = False  # by `Intervention.until` or `enough`
    out_of_bag: bool = False  # a forest's out-of-bag score was read
    drawn_by_class: Site | None = None  # the last line that makes up features for some rows
    search_read: bool = False  # so were a search's own scores
    lowest: bool = False  # a statistic was taken that high values may not move
    intact: bool = False  # our hooks were still in place at the end
    wrote: bool = False  # the files that it was given are no longer as they were

    def __post_init__(self) -> None:
        fits = [n for p in self.predictions for n in (*p.fits, p.fit) if n is not None]
        fits += [n for each in self.comparisons for n in each.fits]
        predictions = [n for each in self.comparisons for n in each.predictions]
        for numbers, events in ((fits, self.fits), (predictions, self.predictions)):
            if not all(0 <= n < len(events) for n in numbers):
                raise ValueError("an event refers to one that is not there")


def pack(trace: Trace) -> NDArray[np.uint8]:
    """Equal arrays are sent once: a search gives each of its candidates the same rows."""
    arrays: list[bytes] = []
    numbers: dict[bytes, int] = {}

    def number(array: NDArray[Any]) -> int:
        data = array.tobytes()
        found = numbers.setdefault(hashlib.sha1(data, usedforsecurity=False).digest(), len(arrays))
        if found == len(arrays):
            arrays.append(data)
        return found

    body = msgspec.msgpack.encode(trace, enc_hook=number)
    return np.frombuffer(msgspec.msgpack.encode((body, arrays)), np.uint8)


def unpack(data: bytes) -> Trace:
    """Check and decode what a sandbox sent. Raises `msgspec.DecodeError`."""
    body, arrays = msgspec.msgpack.decode(data, type=tuple[bytes, list[bytes]])
    table = dict(enumerate(arrays))

    def array(kind: Any, number: int) -> NDArray[Any]:
        whole = get_args(kind) == get_args(Ints)
        return np.frombuffer(table.get(number, b"?"), np.int64 if whole else np.float64)

    return msgspec.msgpack.decode(body, type=Trace, dec_hook=array)
