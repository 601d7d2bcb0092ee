import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.tracing.distortion import changed_table, relabel
from autograder.tracing.records import Change, Strength

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "amount": np.where(RNG.random(80) < 0.2, np.nan, RNG.gamma(2, size=80)),
        "count": RNG.integers(0, 500, 80),
        "nullable": pd.array([None, *RNG.integers(-50, 50, 79)], dtype="Int8"),
        "stars": RNG.integers(1, 6, 80),
        "flag": RNG.random(80) < 0.3,
        "town": RNG.choice(list("abcdefghijkl"), 80),
        "size": pd.Categorical(RNG.choice(["s", "m", "l"], 80)),
        "day": pd.date_range("2024-01-01", periods=80),
    }
)
ROWS = st.lists(st.integers(0, 79), min_size=1, unique=True).map(np.array)
QUICK = settings(derandomize=True, database=None, deadline=None, max_examples=25)


def distort(table, rows, push, gentle=False):
    strength = Strength.WITHIN_RANGE if gentle else Strength.ANY_VALUE
    return changed_table(table, 0, Change(features=rows, push=push, strength=strength))


def test_a_column_is_left_alone_for_its_values_and_not_for_its_name():
    table = pd.DataFrame({"age": RNG.permutation(80) + 1001, "id": TABLE["count"]})
    changed = distort(table, np.arange(40, 80), "up")
    assert [name for name in table if changed[name].equals(table[name])] == ["age"]


@QUICK
@given(ROWS, st.sampled_from(["up", "down"]), st.booleans())
def test_what_describes_a_table_stays(rows, push, gentle):
    changed = distort(TABLE, rows, push=push, gentle=gentle)
    assert changed.drop(index=rows).equals(TABLE.drop(index=rows))
    assert changed.dtypes.equals(TABLE.dtypes)
    assert changed.isna().equals(TABLE.isna())
    assert changed["amount"].min() > 0
    for name in ("town", "size", "flag", *["stars"] * gentle):
        assert list(changed[name].unique()) == list(TABLE[name].unique())


def test_every_column_but_a_date_changes():
    for push in ("up", "down"):
        changed = distort(TABLE, np.arange(40, 80), push=push)
        assert [name for name in TABLE if changed[name].equals(TABLE[name])] == ["day"]


@QUICK
@given(ROWS, st.sampled_from(["flag", "town", "count"]))
def test_labels_change_or_are_traded(rows, name):
    labels = TABLE[name]
    assert list(np.flatnonzero(relabel(labels, rows) != labels)) == sorted(rows)
    assert sorted(relabel(labels, rows, keep_counts=True)) == sorted(labels)
