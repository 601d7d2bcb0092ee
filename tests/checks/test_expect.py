import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.errors import Flaky

from autograder.checks import Draw, Wrong, expect, falsify

FRAME = pd.DataFrame({"a": [1.0, 2.0], "b": ["x", "y"]})


@pytest.mark.parametrize(
    ("found", "wanted"),
    [
        ([1, 2], np.array([1.0, 2.0])),
        (pd.Series([1, 2], [5, 9]), (1, 2 + 1e-9)),
        (pd.Series({"b": 2, "a": 1}), {"a": 1, "b": 2}),
        ({3: [0.5, 0.1]}, {3: (0.5, 0.1)}),
        (FRAME[["b", "a"]].set_axis([7, 8]), FRAME),
        (FRAME.set_index("b")[::-1], FRAME.set_index("b")),
        ([None, 1], [np.nan, 1]),
        (np.array([0.5]), 0.5),
        ([2, 1], {1, 2}),
        ([np.array([1]), np.array([2, 3])], [[1], [2, 3]]),
        (np.array(["a"], object), ["a"]),
        (np.inf, np.inf),
        (pd.Series({1: 0.2, 0: 0.8}), pd.Series([0.8, 0.2])),
        ({1: 0.2, 0: 0.8}, pd.Series([0.8, 0.2])),
        (FRAME.rename_axis("churn")[::-1], FRAME.rename_axis("churn")),
        (pd.Series(range(30), range(29, -1, -1)), pd.Series(range(30))),
        (np.array([1j + 1e-9]), np.array([1j])),
    ],
)
def test_the_same_in_another_form(found, wanted):
    assert expect(found).close_to(wanted) is None


@pytest.mark.parametrize(
    ("found", "wanted", "said"),
    [
        (None, [1.0], "expected an array"),
        (["1"], [1.0], "expected an array"),
        ("1", 1, "expected a number"),
        ([[1], [2]], [1, 2], "shape of"),
        ([1, np.nan], [1, 2], "missing value"),
        (np.nan, 1, "missing"),
        ([1, 2.001], [1, 2], "wrong values"),
        ({"3": 1}, {3: 1}, "The keys"),
        (pd.Series([0.8, 0.2], [1, 0]), pd.Series({0: 0.8, 1: 0.2}), "wrong values"),
        (pd.Series([0.2, 0.8]), pd.Series({1: 0.2, 0: 0.8}), "wrong values"),
        (pd.Series(range(30), range(39, 9, -1)), pd.Series(range(30), range(10, 40)), "wrong val"),
        (FRAME[["a"]], FRAME, "column is missing"),
        (FRAME.assign(c=1), FRAME, "does not ask for"),
        (FRAME[::-1], FRAME, "wrong values"),
        (1j, 2j, "wrong value"),
        (pd.Period("2024-02"), pd.Period("2024-01"), "wrong value"),
        ("A", "a", "wrong value"),
        ([], None, "wrong value"),
    ],
)
def test_each_stage_says_what_differs(found, wanted, said):
    with pytest.raises(Wrong, match=said) as failure:
        expect(found).close_to(wanted)
    assert failure.value.finding.advice


@pytest.mark.parametrize(
    ("found", "wanted", "detail", "about_rows"),
    [
        ([], ["age"], "We got [] where we expected ['age'].", False),
        (pd.Index(["age"]), [], "We got ['age'] where we expected [].", False),
        ([0.5], np.array([0.5, 0.25]), "We got [0.5] where we expected [0.5, 0.25].", True),
        (["a"], ["a"] * 40, "We got a length of 1 where we expected a length of 40.", True),
    ],
)
def test_short_lists_of_unequal_length_are_shown(found, wanted, detail, about_rows):
    with pytest.raises(Wrong) as failure:
        expect(found).close_to(wanted, advice="Try a zero.")
    finding = failure.value.finding
    assert finding.detail == detail and "age" not in finding.message
    assert finding.advice.endswith("Try a zero.") and ("rows" in finding.advice) == about_rows


def test_a_part_is_named_in_words():
    with pytest.raises(Wrong, match="A column is missing from the pair") as failure:
        expect((FRAME[["a"]], 1), "the pair").close_to((FRAME, 1))
    assert failure.value.finding.detail == "Look at the first item. There is no column 'b'."


@pytest.mark.parametrize(
    ("found", "said"),
    [([-0.31, -0.72], "opposite sign"), ([31, 72], "percentages"), ([0.72, 0.31], "wrong places")],
)
def test_a_simple_slip_is_named(found, said):
    with pytest.raises(Wrong) as failure:
        expect(found).close_to([0.31, 0.72], advice="Ours.")
    assert said in failure.value.finding.advice


leaves = st.none() | st.floats() | st.sampled_from(["a", FRAME, FRAME["b"], np.ones((2, 1)), {1}])
values = st.recursive(
    leaves, lambda parts: st.lists(parts, max_size=3) | st.dictionaries(st.just("k"), parts)
)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(values, values)
def test_no_result_can_break_a_comparison_or_get_into_its_message(found, wanted):
    expect(wanted).close_to(wanted)
    try:
        expect(["SAID", found]).close_to(["SAID", wanted])
    except Wrong as wrong:
        assert "SAID" not in wrong.finding.message


def test_draws_depend_on_key_and_labels_alone():
    draws = [Draw(b"one"), Draw(b"two"), Draw(b"one").within("x")]
    seeds = [draw.seed(*labels) for draw in draws for labels in ((), (1,), ("1", "2"), ("12",))]
    assert len(set(seeds)) == 12
    assert Draw(b"one").seed(np.int64(1)) == seeds[1]


def falsified(seed, **options):
    tried = []

    def test(number):
        tried.append(number)
        if number > 50:
            raise Wrong(str(number))

    with pytest.raises(Wrong) as failure:
        falsify(st.integers(0, 1000), test, seed=seed, **options)
    return str(failure.value), tried


def test_falsify_is_seeded_and_shrinks_within_its_budget():
    assert falsified(1, shrinks=200)[0] == "51"
    assert falsified(1) == falsified(1) != falsified(2)
    assert sum(number > 50 for number in falsified(1, shrinks=0)[1]) == 1


def test_an_unsteady_strategy_is_a_fault_and_not_a_pass():
    limits = iter(range(5, 10**6))
    unsteady = st.just(None).flatmap(lambda _: st.integers(0, next(limits)))
    with pytest.raises(Flaky):
        falsify(unsteady, lambda _: None, seed=1)


@pytest.mark.parametrize(
    ("found", "wanted", "rounded"),
    [
        (0.84, 0.8422, True),
        ([0.842, 0.5], np.array([0.8422, 0.5]), True),
        ({3: (0.84, 0.0123)}, {3: (0.8422, 0.0123)}, True),
        (FRAME.assign(a=[0.33, 0.67]), FRAME.assign(a=[1 / 3, 2 / 3]), True),
        ([0.84, 0.7], [0.8422, 0.6], False),
        (0.0, 0.001, False),
        ("0.84", 0.8422, False),
    ],
)
def test_rounding_gets_its_own_advice(found, wanted, rounded):
    with pytest.raises(Wrong) as failure:
        expect(found).close_to(wanted, advice="Ours.")
    assert ("rounded" in failure.value.finding.advice) == rounded
