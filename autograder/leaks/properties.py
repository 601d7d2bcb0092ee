"""Leak experiments for a function that prepares or splits data, and scores no model."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.neighbors import KNeighborsRegressor

from autograder.checks import Function, Wrong
from autograder.leaks import wording
from autograder.leaks.wording import Mistake
from autograder.tracing import calls


def assert_unmoved(
    student: Function,
    plain: tuple[Any, ...],
    changed: tuple[Any, ...],
    differ: Callable[[Any, Any], bool],
    mistake: Mistake,
    *,
    change: str,
    moved: str,
) -> None:
    """Fail with `mistake` if the results for the two sets of arguments `differ`.

    `change` and `moved` are the sentences that tell of the experiment.
    """
    results = student.through(calls.each_call, [plain, changed, plain])
    if type(results) is not list or len(results) != 3 or any(each is None for each in results):
        return
    before, after, control = results
    if differ(before, after) and not differ(before, control):
        sketch = wording.picture("The changed values reach the result", "!")
        raise Wrong.of(wording.leak(mistake, None, change, moved, sketch), student.cell)


def assert_apart(student: Function, parts: Sequence[Any]) -> None:
    """Fail with a leak if the labels of one part of a split reach a model trained on another.

    Each part is the positions of its rows.
    """
    columns = [np.reshape(part, (-1, 1)) for part in parts if len(part)]
    for train, test in combinations(columns, 2):
        # All labels are 0, but that the second run sets those of the held-out rows to 1.
        before, after, control = (
            KNeighborsRegressor(1).fit(train, label * np.isin(train, test)).predict(test)
            for label in (0, 1, 0)
        )
        if not np.array_equal(before, after) and np.array_equal(before, control):
            finding = wording.leak(
                wording.PARTS_OVERLAP,
                None,
                "We trained a model on one part of your split, changed the labels of the rows in "
                "another part, and trained it again.",
                "Its predictions for those rows followed their labels.",
                wording.picture("Rows that are on both sides", held_out="BBhh"),
            )
            raise Wrong.of(finding, student.cell)
