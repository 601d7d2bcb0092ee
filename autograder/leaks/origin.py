"""Find the operation where a leak starts, by walking back from the model through what moved."""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np

from autograder.tracing.records import Ints, Step, Trace
from autograder.tracing.sketch import differs

_FITS = ("fit", "supervised")


def is_at_fault(step: Step) -> bool:
    """Random numbers drawn in another order, one more category, or misaligned rows, are no leak."""
    return bool(step.parents) and step.role not in ("categories", "misaligned")


def _comes_from_a_loop(step: Step) -> bool:
    """Whether it picks columns, or makes a table, from a list whose filling we did not see."""
    return step.role == "select" or (
        not step.parents and step.name in ("adopt", "array", "DataFrame")
    )


class Origins:
    """Compares two watched runs, in the second of which at most the rows `changed` were changed."""

    def __init__(self, before: Trace, after: Trace, changed: Ints) -> None:
        self._steps, self._changed = before.steps, changed
        self._after = {step.key: step for step in after.steps}
        self._spread = cache(self._has_spread)

    def spreading(self, start: int, end: int) -> list[Step]:
        """Where the change first reached other rows, or a statistic, on its way to step `start`.

        No step from `end` on can be to blame.
        """
        path = sorted(set(self._walk(start, self._spread)))
        roots = [n for n in path if not any(map(self._spread, self._steps[n].parents))]
        if not path or all(_comes_from_a_loop(self._steps[n]) for n in roots):
            # Or from a transformer that was fitted earlier and put in a pipeline.
            limit = min(roots, default=end)
            fitted = [] if path else self._latest_statistic(limit, fitted=True)
            roots = fitted or self._latest_statistic(limit, fitted=False) or roots
        # Far into a loop, a step's parents are no longer all recorded.
        roots = [n for n in roots if not self.is_unprompted(self._steps[n])] or roots
        later = [n for n in path if n not in roots and self._learns_from_changed(n)]
        found = [self._role_after(self._steps[n]) for n in roots]
        return found + [self._steps[n] for n in later if any(map(is_at_fault, found))]

    def own_label(self, start: int, rows: Ints | tuple[()] = ()) -> Step | None:
        """Where the label of one of these rows, or of any, got into its own features."""

        def moves(number: int) -> bool:  # in other rows, an honest lag moves too
            ids, moved = self._steps[number].ids, self._differs(number)
            ours = np.isin([] if ids is None else ids, rows)
            return bool((moved[ours] if ours.any() else moved).any())

        path = [self._steps[n] for n in sorted(set(self._walk(start, moves)))]
        moved = [list(map(moves, step.parents)) for step in path]
        written = (
            step
            for step, parents in zip(path, moved, strict=True)
            if step.role == "store" and any(parents[1:]) and not self._rewrites(step)
        )
        joined = (
            step
            for step, parents in zip(path, moved, strict=True)
            if step.role == "" and step.ids is not None and len(parents) > 1
        )
        picked = (s for s in self._narrowings(path))
        return next(written, None) or next(joined, None) or next(picked, None)

    def use_of(self, step: Step) -> str:
        """The name of the first operation to use a step's result."""
        own = next((n for n, each in enumerate(self._steps) if each.key == step.key), -1)
        return next((each.name for each in self._steps[own + 1 :] if own in each.parents), "")

    def input_of(self, step: Step) -> tuple[tuple[str, ...], Ints | None]:
        """The columns and rows that a step learns from, as far as we know them."""
        own = next((each for each in self._steps if each.key == step.key), step)
        columns, rows = own.columns, None
        for _ in range(3):
            parents = [self._steps[n] for n in own.parents]
            if (own := next((p for p in parents if p.ids is not None), None)) is None:  # type: ignore[assignment]
                break
            rows = own.ids if rows is None else rows
            if columns := own.columns if own.role == "select" else ():
                break
        return columns, rows

    def is_unprompted(self, step: Step) -> bool:
        """Whether a step moved although its tables did not, so a setting must have."""
        own = next(each for each in self._steps if each.key == step.key)
        return not any(self._differs(n).any() for n in own.parents)

    def has_other_rows(self, step: Step) -> bool:
        """Whether a step picked other rows in the second run than in the first."""
        first = next(each.ids for each in self._steps if each.key == step.key)
        return first is not None and step.ids is not None and not np.array_equal(first, step.ids)

    def _role_after(self, step: Step) -> Step:
        """Only a run that changes something is told which columns hold the labels."""
        return self._after.get(step.key, step)

    def _narrowings(self, path: list[Step]) -> Iterator[Step]:
        """The steps that picked the columns, latest first."""
        for step in reversed(path):
            parent = self._steps[step.parents[0]] if step.parents else step
            if len(step.columns) > 1 and step.columns != parent.columns:
                yield step

    def _rewrites(self, step: Step) -> bool:
        """Whether a column is only recoded from itself, as an outcome of Yes and No is."""
        todo = list(step.parents[1:])
        read: set[str] = set()
        while todo:
            each = self._steps[todo.pop()]
            if each.columns:
                read.update(each.columns)
            else:
                todo += each.parents[:3]
        return read <= set(step.columns) and bool(read)

    def _walk(self, start: int, moves: Callable[[int], bool]) -> Iterator[int]:
        """The moved steps behind `start`, without those that wrote a column that is not used."""
        todo: list[tuple[int, frozenset[str] | None]] = [(start, None)] if start >= 0 else []
        seen = set(todo)
        while todo:
            number, wanted = todo.pop()
            if not moves(number):
                continue
            step = self._steps[number]
            parents = step.parents
            unused = step.role == "store" and wanted and step.columns
            if unused and wanted and wanted.isdisjoint(step.columns):
                parents = parents[:1]
            else:
                yield number
            if step.role == "select" and step.columns:
                names = frozenset(step.columns)
                wanted = wanted if wanted and wanted <= names else names
            elif step.role != "store":
                wanted = None
            following = {(n, wanted) for n in parents if n < number} - seen
            seen |= following
            todo += following

    def _differs(self, number: int) -> np.ndarray:
        step = self._steps[number]
        other = self._after.get(step.key)
        if other is None or len(other.values) != len(step.values):
            return np.full(max(len(step.values), 1), other is not None)
        return differs(step.values, other.values)

    def _has_spread(self, number: int) -> bool:
        step = self._steps[number]
        if step.role in _FITS and step.ids is None:  # we cannot see into a tree
            return any(self._differs(n).any() for n in step.parents)
        moved, ids = self._differs(number), step.ids
        return bool(moved.any() if ids is None else moved[~np.isin(ids, self._changed)].any())

    def _learns_from_changed(self, number: int) -> bool:
        step = self._steps[number]
        given = (self._steps[n].ids for n in step.parents)
        learns = step.role == "supervised" or (step.role == "fit" and any(self._differs(number)))
        return (learns and step.ids is None) and any(
            ids is not None and np.isin(ids, self._changed).any() for ids in given
        )

    def _latest_statistic(self, limit: int, fitted: bool) -> list[int]:
        for number in reversed(range(limit)):
            step = self._steps[number]
            if fitted and step.role not in _FITS:
                continue
            if self._spread(number) and step.parents and not any(map(self._spread, step.parents)):
                return [number]
        return []
