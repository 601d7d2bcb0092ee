"""What comes back from the sandbox is the same data, or is refused."""

import datetime as dt
import io
from contextlib import suppress

import msgspec
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from autograder.sandbox import wire
from autograder.sandbox.codec import Encoder, decode

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
scalars = st.none() | st.booleans() | st.integers(-(2**62), 2**62) | st.floats(allow_nan=False)


def sent(value):
    encoder = Encoder(lambda _: 0)
    reply = msgspec.msgpack.encode(wire.Reply(encoder.encode(value)))
    received, data = wire.read_reply(io.BytesIO(wire.frame(reply, encoder.arrays.getvalue())).read)
    return decode(received.value, data, lambda _, name: f"<{name}>")


def nested(parts):
    return st.lists(parts) | st.tuples(parts, parts) | st.dictionaries(scalars, parts)


@seeded
@given(st.recursive(scalars | st.text() | st.sets(scalars), nested, max_leaves=8))
def test_plain_data_arrives_as_it_was(value):
    assert sent(value) == value


@seeded
@given(arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, min_side=0)))
def test_arrays_arrive_as_they_were(array):
    np.testing.assert_array_equal(sent(array), array, strict=True)


def test_bins_periods_and_complex_numbers_are_values():
    """As handles they could not be compared, or looked up as labels."""
    counts = pd.cut(pd.Series([1, 2, 9]), [0, 5, 10]).value_counts().to_dict()
    months = list(pd.period_range("2024-01", periods=2, freq="M"))
    assert sent([counts, months, np.complex64(2j)]) == [counts, months, 2j]
    assert list(sent(pd.Series([1, 2], pd.PeriodIndex(months))).index) == months


def test_tables_keep_labels_and_gaps():
    frame = pd.DataFrame(
        {
            "when": pd.date_range("2024-01-01", periods=2),
            "count": pd.array([1, None], "Int64"),
            "plan": pd.Categorical(["a", "b"]),
            ("odd", 1): [True, False],
        },
        pd.MultiIndex.from_tuples([("x", 1), ("y", 2)], names=["k", "n"]),
    )
    expected = frame.astype({"count": float, "plan": str})
    pd.testing.assert_frame_equal(sent(frame), expected, check_dtype=False)
    pd.testing.assert_series_equal(sent(frame["when"]), frame["when"])


def test_other_things_are_converted_or_stay_inside():
    value = [np.float32(0.5), dt.date(2024, 1, 2), range(2), {1: 2}.keys(), print, 10**30]
    expected = [0.5, pd.Timestamp("2024-01-02"), [0, 1], [1], "<builtin_function_or_method>", 1e30]
    assert sent(value) == expected
    assert sent(scipy.sparse.eye(2)).tolist() == [[1, 0], [0, 1]]


WORDS = "list tuple set dict date duration array objects series frame handle <f8 |O |V9 <M8[D]"
words = st.sampled_from(WORDS.split())
trees = st.recursive(
    words | scalars | st.integers(0, 3), lambda parts: st.lists(parts, max_size=4), max_leaves=20
)


@seeded
@given(words, st.lists(trees, max_size=3), st.binary(max_size=32))
def test_a_forged_tree_is_plain_data_or_refused(tag, rest, data):
    with suppress(wire.Garbled):
        sent(decode([tag, *rest], data, lambda *_: None))


@seeded
@given(st.binary(max_size=60))
def test_forged_bytes_are_refused(data):
    with pytest.raises(wire.Garbled):
        wire.read_reply(io.BytesIO(wire.frame(data)).read)


@pytest.mark.parametrize(
    "tree",
    [
        ["array", "|O", [1]],
        ["array", "<f8", [10**12]],
        ["array", "<f8", [10**9, 0]],
        ["array", "<f8", [-1]],
        ["date", "now"],
    ],
)
def test_costly_or_unsafe_trees_are_refused(tree):
    with pytest.raises(wire.Garbled):
        decode(tree, bytes(8), print)


def test_deep_nesting_is_refused():
    body = b"\x82\xa4type\xa5Reply\xa5value" + b"\x91" * 10**6 + b"\xc0"
    with pytest.raises(wire.Garbled):
        wire.read_reply(io.BytesIO(wire.frame(body)).read)
