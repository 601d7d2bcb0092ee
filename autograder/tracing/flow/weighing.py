"""Which of a table's scores a choice was made by, when it holds several kinds."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from autograder.tracing.flow.following import Operation
from autograder.tracing.flow.records import Comparison
from autograder.tracing.flow.tags import Basis, Tags

_ROUNDINGS = (2, 3, 4, 5, 12)  # decimals


def weighed(operation: Operation) -> list[float]:
    """The numbers that were ranked, or none if they are not plain numbers."""
    with suppress(LookupError, TypeError, ValueError):
        given = operation.keys or _column(operation)
        return [float(x) for x in (given.values() if isinstance(given, dict) else given)]
    return []


def basis(
    operation: Operation, scores: frozenset[int], tags: Tags, comparisons: Sequence[Comparison]
) -> Basis | None:
    """A table forgets where each cell came from, so its scores are recognised by their values."""
    numbers = {round(number, 12) for number in weighed(operation)}
    if numbers <= {0, 1}:  # any kind of score may be perfect
        return None
    values: dict[Hashable, set[float]] = defaultdict(set)
    behind: dict[Hashable, set[int]] = defaultdict(set)
    for value, own in tags.scores():
        if own < scores:
            # A kind is the scores on one set of rows, or the means over so many sets.
            sets = {comparisons[number].actual.tobytes() for number in own}
            kind = sets.pop() if len(sets) == 1 else len(sets)
            if found := numbers.intersection(round(value, n) for n in _ROUNDINGS):
                values[kind] |= found
                behind[kind] |= own
    kinds = [kind for kind in values if values[kind] == numbers]
    if len(kinds) != 1:
        return None
    called_test = isinstance(kinds[0], bytes) and "test" in _name(operation).lower()
    return Basis(frozenset(behind[kinds[0]]), called_test)


def _column(operation: Operation) -> Any:
    table, args = operation.receiver, operation.args
    if isinstance(table, pd.DataFrame):
        by = operation.kwargs.get("by") or operation.kwargs.get("columns") or args[-1]
        return table[by[0] if isinstance(by, list) else by]
    return table if isinstance(table, pd.Series | np.ndarray | list) else args[0]


def _name(operation: Operation) -> str:
    """What the author calls the numbers: a column's name, or the field that a `key` looks up."""
    if code := getattr(operation.kwargs.get("key"), "__code__", None):
        return " ".join(each for each in code.co_consts if isinstance(each, str))
    return str(getattr(_column(operation), "name", ""))
