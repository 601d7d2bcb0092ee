"""Leak experiments for a function that prepares or splits data, and scores no model."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.neighbors import KNeighborsRegressor

from autograder.checks import Function, Untested, Wrong
from autograder.leaks import wording
from autograder.leaks.exercise import one_result_each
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

    `change` and `moved` are the sentences that describe the experiment.
    """
    cases = [plain, changed, plain]
    before, after, control = one_result_each(student.through(calls.each_call, cases), cases)
    if before is None and student.through(calls.pinned, *plain) is None:  # a crash is raised here
        raise Wrong("Your function returns nothing.", advice="End it with a `return` statement.")
    if before is None or after is None or control is None:
        raise Untested("The answer fails on the changed arguments, or when it is called again.")
    if not differ(before, after):
        return
    if differ(before, control):
        raise Untested("Two calls with the same arguments give different results.")
    sketch = wording.picture("The changed values reach the result", "!")
    raise Wrong.of(wording.leak(mistake, None, change, moved, sketch), student.cell)


def assert_apart(student: Function, parts: Sequence[Any]) -> None:
    """Fail with a leak if the labels of one part of a split reach a model trained on another.

    Each part is the positions of its rows.
    """
    columns = [np.reshape(part, (-1, 1)) for part in parts if len(part)]
    for train, test in combinations(columns, 2):
        # Every label is 0, except that the second run gives the held-out rows a 1.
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
