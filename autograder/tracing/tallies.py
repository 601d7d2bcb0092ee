"""Scores that are counted one row at a time, as in `if guess == label: right += 1`."""

from autograder.sandbox import inside
from autograder.tracing.lineage import MIN_ROWS, array_of, length
from autograder.tracing.recorder import Recorder
from autograder.tracing.tags import UNMARKED


def is_single(value: object) -> bool:
    return isinstance(value, int | str | float) or getattr(value, "shape", None) == ()


class Tally:
    """The pairs that one `==` has compared. They are a score if one side runs through a column."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder, self._pairs = recorder, list[tuple[object, ...]]()
        self._columns: list[tuple[object, list[object], int]] = []  # each with its values and side
        self._scored: set[int] = set()

    def add(self, *pair: object) -> None:
        done, recorder = len(self._pairs), self._recorder
        if not done:
            tables = (table for table, _ in recorder.tags.recent(60) if len(table.shape) == 1)
            columns = ((t, array_of(t).tolist()) for t in tables if length(t) >= MIN_ROWS)
            self._columns = [(*column, side) for column in columns for side in (0, 1)]
        elif not self._columns:
            return
        pair = tuple(each.item() if hasattr(each, "item") else each for each in pair)
        self._pairs.append(pair)
        self._columns = [c for c in self._columns if c[1][done] == pair[c[2]]]
        whole = [column for column in self._columns if len(column[1]) == done + 1]
        if not whole:
            return
        labels, values, side = whole[-1]
        guesses, self._pairs = [each[1 - side] for each in self._pairs], []
        # It may only pick out one class, or hold two columns of the data side by side.
        if len(set(guesses)) > 1 and all(other == values for _, other, _ in whole):
            recorder.comparisons.record("eq", "by hand", labels, guesses, UNMARKED)
            if id(labels) in self._scored and (site := inside.where()):
                recorder.trace.unfollowed.add(site)  # we cannot change which candidate wins
            self._scored.add(id(labels))
