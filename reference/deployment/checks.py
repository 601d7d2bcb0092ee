"""Checks for the deployment lab."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ks_2samp

from autograder.checks import (
    Case,
    Crashed,
    Draw,
    Function,
    Wrong,
    check,
    compare,
    expect,
    matches_reference,
    unordered,
)

from ..leak_names import naming_leaks, new_rows_apart
from ..mercafresh import NUMERIC, PUBLIC_SEED, churn, numeric_xy
from .live import later_month, offers


def public_files() -> dict[str, pd.DataFrame]:
    return {
        "churn.csv": churn(PUBLIC_SEED),
        "later_month.csv": later_month(PUBLIC_SEED + 1),
        "offers.csv": offers(PUBLIC_SEED + 2),
    }


@matches_reference(
    "faulty_fields",
    points=2,
    view=unordered,
    what="the list of fields",
    advice="Go through the fields of the limits, not of the record. Try a value on a limit, "
    "a zero outside its limits, a gap, an absent field, text and infinity.",
)
def finds_every_fault(rng: np.random.Generator) -> Iterator[Case]:
    """Every faulty field is named, and no sound one."""
    # A sound request with every kind of edge, one with every kind of fault, and an empty one.
    top = int(rng.integers(5, 90))
    sound = [0, top, float(top), top / 3, None, float("nan")]
    faulty = [-0.5, top + 1, "3", "", float("inf"), 1, None]
    for values in (sound, faulty, []):
        fields = rng.permutation(NUMERIC).tolist()[: 6 if values is sound else 8]
        record = {"plan": "plus", "visits": -1, **dict(zip(fields, values, strict=False))}
        yield record, dict.fromkeys(sorted(fields), (0, top))
    yield {"satisfaction": 0, "balance": -top}, {"satisfaction": (1, 10), "balance": (-99, 99)}


def service(draw: Draw, label: object) -> tuple[pd.DataFrame, float, pd.DataFrame]:
    """A saved model, and a batch with gaps, shuffled columns and one that it must ignore."""
    rng = draw.rng(label)
    X = numeric_xy(draw.seed(label), rows=200)[0].drop(columns=rng.choice(NUMERIC))
    saved = X.agg(["median", "mean", "std"]).T.assign(weight=rng.normal(0, 0.4, X.shape[1]))
    batch = X[:12].mask(rng.random((12, X.shape[1])) < 0.2).assign(plan="plus", balance=-5.0)
    batch.index = rng.choice(500, 12, replace=False)
    return saved, rng.normal(-1, 0.3), batch[rng.permutation(batch.columns)]


def served(function: Any, X: pd.DataFrame, y: pd.Series, batch: pd.DataFrame) -> Any:
    return function(X.agg(["median", "mean", "std"]).T.assign(weight=0.3), -1.0, batch)


@naming_leaks(new_rows_apart(served, numeric_xy))
@matches_reference(
    "predict_churn",
    points=2,
    at_least=1,
    what="the array of probabilities",
    advice="Pick the columns by the saved names, and fill and scale with the saved numbers, "
    "never with those of the batch.",
)
def saved_numbers_only(draw: Draw) -> Iterator[Case]:
    """The probabilities are right, with gaps, extra columns and columns in any order."""
    for n in range(3):
        yield service(draw, n)


@check("predict_churn", points=1, needs=saved_numbers_only, examples=5)
@given(rows=st.lists(st.integers(0, 11), min_size=1, max_size=3, unique=True))
def same_by_row_or_batch(student: Function, draw: Draw, rows: list[int]) -> None:
    """A customer gets the same answer alone as in any batch."""
    saved, intercept, batch = service(draw, 0)
    together = expect(student(saved, intercept, batch)).array((len(batch),))
    apart = student(saved, intercept, batch.iloc[rows])
    expect(apart, "the result for a smaller batch").close_to(together[rows])


def refuses(function: Any, *arguments: Any) -> bool:
    try:
        function(*arguments)
    except ValueError:
        return True
    return False


@check("predict_churn", points=1, needs=saved_numbers_only)
def refuses_bad_input(student: Function, draw: Draw) -> None:
    """An absent column, a negative value and an infinite one each raise `ValueError`."""
    saved, intercept, batch = service(draw, 0)
    name = draw.rng("column").choice(saved.index)
    sound = np.arange(len(batch)) != draw.rng("row").integers(len(batch))
    spoilt = {
        "A table that lacks a feature does not raise `ValueError`.": batch.drop(columns=name),
        "A negative value does not raise `ValueError`.": batch.assign(
            **{name: batch[name].where(sound, -0.5)}
        ),
        "An infinite value does not raise `ValueError`.": batch.assign(
            **{name: batch[name].where(sound, np.inf)}
        ),
    }
    for message, table in spoilt.items():
        try:
            refused = student.through(refuses, saved, intercept, table) is True
        except Crashed:
            refused = False
        if not refused:
            raise Wrong(
                message,
                kind="bad-input-accepted",
                advice="Test for it before you compute, and raise the error yourself. A caller "
                "can act on a clear refusal, but not on a made-up number or a stray `KeyError`.",
            )


@matches_reference(
    "stability_index",
    points=2,
    what="the PSI",
    advice="Take the bin edges from the training values alone, leave the outer bins open, "
    "and treat an empty bin as the task says.",
)
def index_values(draw: Draw) -> Iterator[Case]:
    """The PSI is right, with values beyond the training range and with an empty bin."""
    # No quantile of 200 values is one of them, so it cannot matter which side of a bin is shut.
    for n, bins in enumerate((10, 5, 7)):
        rng = draw.rng(n)
        training, live = rng.lognormal(3.5, 0.4, 200), rng.lognormal(3.7, 0.7, 150)
        # The second leaves the lowest bin empty.
        yield training, live + (np.median(training) if n == 1 else 0), bins


@check("stability_index", points=0.5, needs=index_values, examples=3)
@given(bins=st.integers(2, 12), copies=st.integers(1, 3))
def no_shift_scores_zero(student: Function, draw: Draw, bins: int, copies: int) -> None:
    """More of the same customers is no drift: the PSI is zero."""
    training = draw.rng("same").normal(size=200)
    expect(student(training, np.tile(training, copies), bins), "the PSI").close_to(0)


def months(draw: Draw, n: int) -> Case:
    """One column moves, one only spreads, and one is suspect until the level is corrected."""
    rng = draw.rng(n)
    columns, alpha = rng.permutation(NUMERIC).tolist()[: 6 + n % 3], (0.05, 0.1)[n % 2]
    while True:
        training, live = (rng.normal(size=(rows, len(columns))) for rows in (200, 150))
        live[:, :3] = live[:, :3] * [1, 4, 1] + [1, 0, 0.3]
        training[rng.random(training.shape) < 0.1] = np.nan
        live[rng.random(live.shape) < 0.1] = np.nan
        if n == 1:  # hardly a row is complete
            live[np.arange(2, 150), np.arange(2, 150) % len(columns)] = np.nan
        p = ks_2samp(training, live, nan_policy="omit").pvalue * len(columns) / alpha
        # Far from the level, so that exact and approximate p-values agree on every column.
        if (p[:2] < 0.3).all() and (p[2:] > 2).all() and p[2] < 0.8 * len(columns):
            tables = (pd.DataFrame(t, columns=columns) + 20 for t in (training, live))
            return *(table.sort_index(axis=1) for table in tables), alpha


@matches_reference(
    "drifted_columns",
    points=2,
    at_least=2,
    view=unordered,
    what="the list of columns",
    advice="Drop each column's gaps separately, and divide `alpha` by the number of columns.",
)
def corrected_alarms(draw: Draw) -> Iterator[Case]:
    """The columns named are those that moved by more than chance."""
    for n in range(5):
        yield months(draw, n)


@matches_reference(
    "group_report",
    points=2.5,
    what="the report",
    advice="Each rate has its own denominator within the group. Where that is 0, the rate is "
    "NaN and not 0.",
)
def rates_by_group(draw: Draw) -> Iterator[Case]:
    """Each group's rates are right, and unknown ones are NaN."""
    for n, by in enumerate(("age_group", "plan")):
        trial = offers(draw.seed(n), rows=300).sample(frac=0.9, random_state=draw.seed("order", n))
        groups = trial[by].copy()
        if n:  # a group in which nobody left, and one in which nobody stayed
            groups.loc[trial.index[trial["churn"] == 0][:4]] = "student"
            groups.loc[trial.index[trial["churn"] == 1][:3]] = "trial"
        yield trial["churn"], trial["flagged"], groups


def mailing_lists(draw: Draw) -> Iterator[Case]:
    for n, keep in enumerate((["age_group", "churn"], ["plan"])):
        table = offers(draw.seed(n), rows=8)
        table.loc[5, "email"] = f" {table['email'][0].upper()} "
        yield table[::-1], draw.rng("key", n).bytes(16), keep


@check("pseudonymise", points=2)
def keyed_and_minimal(student: Function, reference: Function, draw: Draw) -> None:
    """One person gets one keyed pseudonym, and only the columns asked for are kept."""
    cases = list(mailing_lists(draw))
    compare(
        student,
        reference,
        cases,
        at_least=2,
        what="the table",
        advice="Trim and lower-case each address before you hash it with the key, and keep only "
        "the columns that the task names.",
    )
    if any("@" in str(label) for label in student(*cases[0]).index):
        raise Wrong(
            "The addresses are still in the table's index.",
            advice="The index is shared along with the columns. Leave the addresses out of it too.",
            kind="addresses-in-the-index",
        )


def crowd(draw: Draw, label: object) -> pd.DataFrame:
    table = offers(draw.seed(label), rows=120)
    decade = (table["age"] // 10).mask(draw.rng("gaps", label).random(len(table)) < 0.1)
    return table.assign(decade=decade)


@matches_reference(
    "exposed_share",
    points=1.5,
    at_least=2,
    what="the share",
    advice="Count rows, not crowds, in crowds of fewer than `k`. `groupby` drops rows with "
    "gaps unless you pass `dropna=False`.",
)
def small_crowds(draw: Draw) -> Iterator[Case]:
    """The share of rows in small crowds is right, gaps included."""
    known = ["decade", "plan", "churn"]
    for n in range(8):
        yield crowd(draw, n), known[: 3 - n % 2], 3 + n % 3


@check("exposed_share", points=0.5, needs=small_crowds, examples=3)
@given(columns=st.permutations(["decade", "plan", "churn", "postcode"]), k=st.integers(1, 12))
def knowing_more_exposes_more(student: Function, draw: Draw, columns: list[str], k: int) -> None:
    """Knowing one more column never hides anyone."""
    table = crowd(draw, "property")
    fewer, more = (expect(student(table, columns[:n], k)).number() for n in (1, 2))
    if fewer > more + 1e-9:
        raise Wrong(
            "The share fell when a column was added.",
            advice="Try a list of one column, and keep the rows with gaps as a crowd of their own.",
        )
