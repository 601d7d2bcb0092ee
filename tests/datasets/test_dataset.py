"""The parts of a data set share no row, duplicate row, group or future."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.checks import Draw
from autograder.datasets import Dataset
from autograder.model import UserError

HIDDEN = Draw(b"secret", hidden=True)
FINAL = Draw(b"secret", hidden=True, final=True)


def visits(seed=0, rows=400):
    """Several rows a customer and a day; a fifth repeat another row under a new id."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "customer": [f"c{n}" for n in rng.integers(rows // 5, size=rows)],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(90, size=rows), "D"),
            "spend": rng.permutation(rows) + 0.25,
            "left": rng.choice(["Yes", "No"], rows),
        }
    )
    table = pd.concat([table, table.sample(rows // 4, random_state=seed)], ignore_index=True)
    return table.assign(id=[f"v{n}" for n in range(len(table))])


def load(folder, table, **options):
    table.to_csv(folder / "visits.csv", index=False)
    return Dataset(folder / "visits.csv", target="left", **options)


def parts(data):
    """All that a check can get of the public, labelled and scored rows."""
    draws = [HIDDEN.within(n) for n in range(4)]
    labelled = pd.concat(data.sample(draw, 10_000) for draw in draws)
    return data.public, labelled, pd.concat(data.train_test(draw)[2] for draw in draws)


@settings(max_examples=12, derandomize=True, database=None, deadline=None)
@given(
    seed=st.integers(0, 1000),
    time=st.sampled_from([None, "day"]),
    group=st.sampled_from([None, "customer"]),
    drop=st.sampled_from([(), ["id"]]),
)
def test_nothing_is_in_common(tmp_path_factory, seed, time, group, drop):
    data = load(tmp_path_factory.mktemp("d"), visits(seed, 800), time=time, group=group, drop=drop)
    public, labelled, scored = parts(data)
    for first, second in ((public, labelled), (public, scored), (labelled, scored)):
        assert not {*first["spend"]} & {*second["spend"]}
        assert not group or not {*first[group]} & {*second[group]}
        assert not time or first[time].max() < second[time].min()
    assert not time or all(
        each[time].is_monotonic_increasing for each in (public, data.xy(HIDDEN)[0])
    )


def test_groups_that_share_a_row_stay_together(tmp_path):
    table = visits()
    table.loc[400:439, "id"] = [f"v{n}" for n in range(40)]
    public, *hidden = parts(load(tmp_path, table, group="id"))
    for column in ("id", "spend"):
        assert not {*public[column]} & {*pd.concat(hidden)[column]}


@pytest.mark.parametrize("options", [{}, {"time": "day"}, {"group": "customer"}])
def test_a_public_run_sees_only_public_rows(tmp_path, options):
    data = load(tmp_path, visits(), **options)
    X_train, y_train, X_test, y_test = data.train_test(Draw())
    assert {*X_train["id"], *X_test["id"], *data.xy(Draw())[0]["id"]} <= {*data.public["id"]}
    assert not {*X_train["spend"]} & {*X_test["spend"]}
    assert X_train.index.equals(y_train.index)
    assert X_test.index.equals(pd.RangeIndex(len(y_test)))


def test_the_cut_depends_on_the_rows_alone(tmp_path):
    public = load(tmp_path, visits(), hidden=0.3).public
    assert abs(len(public) - 350) <= 2
    shuffled = visits().sample(frac=1, random_state=1).iloc[:, ::-1]
    assert load(tmp_path, shuffled, hidden=0.3).public[public.columns].equals(public)


def test_samples_follow_the_draw(tmp_path):
    data = load(tmp_path, visits())
    assert data.sample(HIDDEN, 50).equals(data.sample(HIDDEN, 50))
    for other in (data.sample(HIDDEN, label=1), data.sample(Draw(b"other", hidden=True))):
        assert {*other["id"]} != {*data.sample(HIDDEN)["id"]}


def test_test_days_come_straight_after_training_days(tmp_path):
    days = pd.date_range("2024-01-01", periods=120)
    data = load(tmp_path, pd.DataFrame({"day": days, "left": range(120)})[::-1], time="day")
    _, y_train, _, y_test = data.train_test(HIDDEN)
    assert (list(y_train), list(y_test)) == ([*range(90)], [*range(90, 105)])
    _, y_train, _, y_test = data.train_test(FINAL)
    assert (list(y_train), list(y_test)) == ([*range(105)], [*range(105, 120)])
    assert list(data.sample(FINAL, 20)["left"]) == [*range(100, 120)]


@pytest.mark.parametrize("options", [{}, {"time": "day"}, {"group": "customer"}])
def test_the_final_rows_are_in_no_other_draw(tmp_path, options):
    data = load(tmp_path, visits(rows=800), **options)
    final = {*data.train_test(FINAL.within("lab"))[2]["spend"]}
    assert len(final) > 50
    assert not final & {*pd.concat(parts(data))["spend"]}


def test_a_small_file_keeps_its_rows_for_reports(tmp_path):
    data = load(tmp_path, pd.DataFrame({"day": range(66), "left": range(66)}), time="day")
    assert list(data.train_test(HIDDEN)[3]) == list(data.train_test(FINAL)[3]) == [*range(55, 66)]


def test_students_read_the_same_types_that_checks_pass(tmp_path):
    table = visits().assign(flag=lambda t: t["spend"] > 99, gaps=lambda t: t["spend"].shift())
    data = load(tmp_path, table)
    released = pd.read_csv(io.StringIO(data.public.to_csv(index=False)))
    assert released.dtypes.equals(data.sample(HIDDEN).dtypes)


@pytest.mark.parametrize(
    ("rows", "options", "words"),
    [
        (30, {}, "each needs 10"),
        (400, {"hidden": 1}, "between 0 and 1"),
        (400, {"drop": "left"}, "only one of"),
        (400, {"group": "custmer"}, "Did you mean 'customer'"),
        (400, {"time": "customer"}, "line 2: .* not a date"),
        (400, {"positive": "Gone"}, "no row where left is 'Gone'"),
    ],
)
def test_bad_options(tmp_path, rows, options, words):
    with pytest.raises(UserError, match=words):
        load(tmp_path, visits(rows=rows), **options)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_public_file_is_the_file_less_its_hidden_rows(tmp_path, line_end):
    table = visits().assign(note=lambda t: "two\nlines, " + t["id"])
    table.to_csv(tmp_path / "visits.csv", sep=";", lineterminator=line_end, encoding="utf-8-sig")
    data = Dataset(tmp_path / "visits.csv", target="left", drop=["note"])
    whole, part = (
        pd.read_csv(each, sep=";", index_col=0)
        for each in (data.path, io.BytesIO(data.public_file))
    )
    assert part.equals(whole[whole["id"].isin(data.public["id"])])
