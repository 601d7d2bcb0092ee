"""What we ask of one run of a whole notebook, and what it reports. Both sides use these."""

import hashlib
from typing import Any, Literal

import msgspec
from msgspec import Struct, field
from numpy.typing import NDArray

from autograder.sandbox.wire import Error
from autograder.tracing.records import Floats, Ints, Plan, Site, Trace, array_hook

# A row's id is its source's number, shifted by this much, plus its position there.
ROW_BITS = 28
UNKNOWN = -1
IN_A_TABLE = "in a table"  # the name of a comparison that may be none

Kind = Literal["file", "simulated", "generated", "derived"]
Place = tuple[int, int]  # a top-level statement: the cell's position in the program, and its own


class Code(Struct, frozen=True):
    source: str
    number: int | None  # None for a cell that is run, but is not the author's own


class Change(Struct, frozen=True, kw_only=True):
    """Rows to distort as they are loaded."""

    rows: Ints  # their ids
    targets: dict[int, tuple[int, ...]]  # by source, the columns that hold the outcome
    labels: bool  # whether to change those columns, or all the others
    push: Literal["up", "down"] = "up"
    care: int = 0  # 1 stays within each column's range; 2 also leaves all but decimals alone


class Order(Struct, frozen=True, kw_only=True):
    cells: tuple[Code, ...]
    script: str | None = None  # the file's name, if it is not a notebook
    ordered: bool = False  # any table with dates is a time series
    after_outcome: tuple[str, ...] = ()  # columns that count as the outcome
    plan: Plan = field(default_factory=lambda: Plan(seed=0))
    selections: dict[str, Ints] | None = None  # to replay; None in the first run
    change: Change | None = None
    ties: int = 1  # of equal scores that `plan` reverses, 1 favours the last and -1 the first
    watch: bool = False  # record `Report.steps`, which is slow
    quick: bool = True  # take the `shortcuts`
    until: Place | None = None  # the last statement to run


class Rows(Struct, frozen=True, kw_only=True):
    """Which rows a table holds. It has a layer of ids for each source that its columns are from."""

    layers: tuple[Ints, ...]
    cut: Site | None = None  # where rows were last left out
    repeated: Site | None = None  # where some were first repeated
    shuffled: Site | None = None  # where they first lost their order


class Use(Struct, frozen=True, kw_only=True):
    """What a fit or a prediction was given."""

    rows: Rows | None
    labels: Rows | None = None
    step: int = -1
    labels_step: int = -1
    steps: int = 0  # recorded by the time it ended
    place: Place = (0, 0)


class Comparison(Struct, frozen=True, kw_only=True):
    """Predictions held against the truth, by a metric or by hand."""

    order: int
    site: Site | None
    name: str
    key: str | None  # of the metric's event
    predictions: tuple[int, ...]  # in `Trace.predictions`
    rows: Rows | None
    truth: Rows | None
    predicted: Floats
    actual: Floats
    place: Place


class Choice(Struct, kw_only=True):
    """The best of some comparisons was picked."""

    order: int
    site: Site | None
    how: Literal["search", "value", "winner", "branch", "worst"]
    among: tuple[int, ...]  # in `Report.comparisons`
    beside: tuple[int, ...] = ()  # those in the same table that played no part
    called_test: bool = False  # the author's name for the scores that did
    highest: bool = True
    shown: Site | None = None  # where the winning score was printed


class Source(Struct, kw_only=True):
    """A table whose rows came from nowhere that we could follow."""

    kind: Kind
    site: Site | None
    rows: int
    width: int
    lagged: bool = False  # shifts or windows were taken along it
    gaps: Ints | None = None  # rows that were filled from later ones
    filled: Site | None = None  # and where
    # The rest is only found out for a source that a model was fitted on or asked about.
    times: Ints | None = None  # each row's rank in time
    series: bool = False  # whether it is a time series
    events: bool = False  # of irregularly timed rows, of which nothing is known in advance
    groups: Ints | None = None  # the customer, or the like, of each row
    people: bool = False  # their column's name says that the groups are people
    rare_gaps: Ints | None = None  # the rows that lack a value which nearly all have
    copies: Ints | None = None  # equal for rows that are equal by more than chance


class Target(Struct, frozen=True):
    """The columns that one model's labels come from."""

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
    role: Literal["", "select", "store", "fit", "supervised", "score", "categories", "misaligned"]
    parents: tuple[int, ...]
    values: Floats  # one a row, if it has `ids`
    ids: Ints | None
    columns: tuple[str, ...]  # that it kept, or wrote


class Failure(Struct, frozen=True):
    error: Error
    place: Place
    reshapes: bool  # it may leave columns in a table that the author meant to take out
    tests: bool  # it may have been the score on held-out rows


class Report(Struct, kw_only=True):
    trace: Trace = field(default_factory=Trace)
    uses: dict[str, Use] = {}  # by the event's key
    targets: dict[str, Target] = {}  # by the fit's key
    comparisons: list[Comparison] = []
    choices: list[Choice] = []
    sources: dict[int, Source] = {}
    resamplings: list[Resampling] = []
    selections: dict[str, Ints] = {}
    steps: list[Step] = []
    failures: list[Failure] = []
    size_read: dict[int, int] = {}  # by cell, the first statement to ask for a model's size
    cut_short: bool = False  # by `Order.until`
    out_of_bag: bool = False  # a forest's out-of-bag score was read
    lowest: bool = False  # a statistic was taken that high values may not move
    wrote: bool = False  # the files that it was given are no longer as they were


def pack_report(report: Report) -> bytes:
    """Equal arrays are sent once: a search gives each of its candidates the same rows."""
    arrays: list[bytes] = []
    numbers: dict[bytes, int] = {}

    def number(array: NDArray[Any]) -> int:
        data = array.tobytes()
        found = numbers.setdefault(hashlib.sha1(data, usedforsecurity=False).digest(), len(arrays))
        if found == len(arrays):
            arrays.append(data)
        return found

    return msgspec.msgpack.encode((msgspec.msgpack.encode(report, enc_hook=number), arrays))


def unpack_report(data: bytes) -> Report:
    """Check and decode what a sandbox sent. Raises `msgspec.DecodeError`."""
    body, arrays = msgspec.msgpack.decode(data, type=tuple[bytes, list[bytes]])
    table = dict(enumerate(arrays))
    return msgspec.msgpack.decode(
        body, type=Report, dec_hook=lambda kind, number: array_hook(kind, table.get(number, b"?"))
    )
