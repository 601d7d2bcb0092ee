"""What a traced run did, and what we ask of one. Both sides of the sandbox use these."""

from typing import Any, Literal, TypeAlias, get_args

import msgspec
import numpy as np
from msgspec import Struct, field
from numpy.typing import NDArray

# Not NDArray: in newer NumPy that is an alias, which msgspec expands before `array_hook` sees it.
Floats: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]
Ints: TypeAlias = np.ndarray[Any, np.dtype[np.int64]]
Site: TypeAlias = tuple[int, int]  # the student's cell and line

MAX_COLUMNS = 2000  # that are recorded one by one


class Rows(Struct, frozen=True):
    """A table, reduced to one number a row. Equal rows have equal numbers."""

    sketch: Floats
    width: int
    index: Ints | None = None  # its pandas index, if that is whole numbers


class Event(Struct, frozen=True, kw_only=True):
    key: str  # names the same event in another run of the same code
    order: int  # among the events of all kinds
    site: Site | None
    name: str  # of the class or function: student-controlled, so never shown
    inner: bool  # made by an estimator, such as a search, on the student's behalf


class Fit(Event, frozen=True, kw_only=True):
    """A call of `fit`, `partial_fit`, `fit_transform`, `fit_predict` or `fit_resample`."""

    role: Literal["model", "transformer", "sampler"]
    data: Rows  # without the rows whose weight is zero
    labels: Floats | None
    weights: Floats  # of rows and classes
    settings: str  # a digest of the other parameters
    columns: Floats | None = None  # for a final estimator, a number for each column that varies
    recoded: Floats | None = None  # for an outermost one, the sketch with any codes renumbered
    stock: bool = False  # an outermost estimator that `estimators.is_stock`

    def __post_init__(self) -> None:
        if self.columns is not None and len(self.columns) > MAX_COLUMNS:
            raise ValueError("too many columns")


class Prediction(Event, frozen=True, kw_only=True):
    """An outermost `predict`, `predict_proba` or `decision_function`."""

    method: Literal["predict", "predict_proba", "predict_log_proba", "decision_function"]
    data: Rows
    output: Floats  # a number a row; of two probabilities, the second
    fit: int | None  # the estimator's own last fit, in `Trace.fits`
    inputs: tuple[Rows, ...]  # what its final estimators were given
    fits: tuple[int, ...]  # every fit that those final estimators still remember


class Score(Event, frozen=True, kw_only=True):
    """A call of one of scikit-learn's metrics, directly or through a scorer."""

    truth: Floats
    predicted: Floats
    index: Ints | None  # of the true labels
    value: float | None  # None for a matrix, curve or report
    prediction: int | None  # the latest one before it, in `Trace.predictions`


class Split(Event, frozen=True, kw_only=True):
    """A call of `train_test_split`, or of a splitter's `split` and the folds taken from it."""

    rows: int
    index: Ints | None
    labels: Floats | None
    folds: list[tuple[Ints, Ints]]


class Step(Struct, frozen=True):
    """One statement of the student's, with the variables that it read and those it changed."""

    key: str
    order: int  # of the next event, when the statement ended
    site: Site
    reads: tuple[str, ...]
    writes: dict[str, Floats]


class Trace(Struct, frozen=True):
    fits: list[Fit] = field(default_factory=list)
    predictions: list[Prediction] = field(default_factory=list)
    scores: list[Score] = field(default_factory=list)
    splits: list[Split] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)

    def __post_init__(self) -> None:
        fits = [n for p in self.predictions for n in (*p.fits, p.fit) if n is not None]
        predictions = [s.prediction for s in self.scores if s.prediction is not None]
        if not all(0 <= n < len(self.fits) for n in fits) or not all(
            0 <= n < len(self.predictions) for n in predictions
        ):
            raise ValueError("an event refers to one that is not there")


class Plan(Struct, frozen=True, kw_only=True):
    """How a traced run departs from a plain one. Events are named by their keys."""

    seed: int | None = None  # pin random state around every event
    replay: dict[str, list[tuple[Ints, Ints]]] = field(default_factory=dict)  # splits' folds
    # Predictions to falsify, at these positions or all, to see what depends on them.
    # A metric named here is handed other predictions.
    spoil: dict[str, Ints | None] = field(default_factory=dict)
    reverse: tuple[str, ...] = ()  # metrics whose order of merit is turned round
    watch: bool = False  # record `Trace.steps`, which is slow


def pack(record: Struct) -> bytes:
    return msgspec.msgpack.encode(record, enc_hook=lambda array: array.tobytes())


def unpack_trace(data: bytes) -> Trace:
    """Check and decode what a sandbox sent. Raises `msgspec.DecodeError`."""
    return _DECODER.decode(data)


def array_hook(kind: Any, data: bytes) -> NDArray[Any]:
    """Decode the arrays in a packed record; a `dec_hook` for msgspec."""
    return np.frombuffer(data, np.int64 if get_args(kind) == get_args(Ints) else np.float64)


_DECODER = msgspec.msgpack.Decoder(Trace, dec_hook=array_hook)
