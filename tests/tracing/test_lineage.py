import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.tracing import lineage
from autograder.tracing.lineage import ids_of
from autograder.tracing.records import UNKNOWN, Rows

quick = settings(max_examples=40, derandomize=True, database=None, deadline=None)
picks = st.lists(st.integers(0, 19), min_size=1, max_size=30).map(np.array)
ROWS = Rows(layers=(ids_of(7, 20),))


@quick
@given(picks, picks)
def test_stacking_two_selections_is_selecting_both(first, second):
    stacked = lineage.stacked([lineage.take(ROWS, first), lineage.take(ROWS, second)])
    assert stacked.layers[0].tolist() == ROWS.layers[0][np.r_[first, second]].tolist()


@quick
@given(st.lists(st.integers(0, 60), min_size=20, max_size=20), st.permutations(range(20)))
def test_a_row_is_placed_rightly_or_not_at_all(values, order):
    table = pd.DataFrame({"a": values})
    found = lineage.by_content(table, ROWS, table.iloc[order].reset_index(drop=True))
    wanted = [row if values.count(values[row]) == 1 else UNKNOWN for row in order]
    if list(order) == sorted(order) or table.a[order].tolist() == values:
        wanted = list(range(20))
    if wanted.count(UNKNOWN) > 10:
        assert found is None
    else:
        assert found.tolist() == wanted
