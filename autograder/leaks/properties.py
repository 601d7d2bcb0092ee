"""Leak experiments for a function that prepares or splits data, and scores no model."""

from collections.abc import Callable, Sequence
from itertools import permutations
from typing import Any

import numpy as np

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
    """Fail with a leak if marking the rows of one part of a split marks rows of another.

    Each part is the positions of its rows.
    """
    for marked, other in permutations((np.asarray(part) for part in parts), 2):
        if np.isin(other, marked).any():
            finding = wording.leak(
                wording.PARTS_OVERLAP,
                None,
                "We marked the rows of one part of your split.",
                "Rows of another part then had the mark too.",
                wording.picture("Rows that are on both sides", held_out="BBhh"),
                "Before that, no row had a mark.",
            )
            raise Wrong.of(finding, student.cell)
