"""Data that the notebook makes up. How it is made up is no leak, so it counts as loaded then."""

from typing import Any

import numpy as np
import pandas as pd

from autograder.sandbox import inside
from autograder.tracing.distortion import is_key
from autograder.tracing.lineage import source_of
from autograder.tracing.operations import Operation
from autograder.tracing.recorder import Recorder
from autograder.tracing.records import Rows, SourceKind


class Simulation:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder, self._sources = recorder, recorder.trace.sources

    def assembles(self, operation: Operation, rows: Rows) -> bool:
        """Whether generated columns become a table. Labels alone await features drawn by class."""
        given = [c for each in operation.args if isinstance(each, dict) for c in each.values()]
        several = sum(np.ndim(c) == 1 and not is_key(pd.Series(c)) for c in given) > 1
        return several and operation.name == "DataFrame" and self._is_made_up(rows, "generated")

    def table(self, table: Any, columns: Rows) -> Rows:
        rows = self._add(table)
        repeats = [layer for layer in columns.layers if len(np.unique(layer)) < len(layer)]
        source = self._sources[source_of(rows.layers[0])]
        source.groups = max(repeats, key=lambda layer: len(np.unique(layer)), default=None)
        return rows

    def draws(self, table: Any, rows: Rows, column: Rows) -> bool:
        """Whether a column is made from a table's others and new noise, as an outcome is."""
        old, new = ({source_of(layer) for layer in each.layers} for each in (rows, column))
        made_up = all(self._is_made_up(each, "generated", "simulated") for each in (rows, column))
        return isinstance(table, pd.DataFrame) and made_up and bool(new & old and new - old)

    def note_part(self, rows: Rows, part: Rows) -> None:
        """New noise for only some of a table's rows is how one class is made to differ."""
        old, new = ({source_of(layer) for layer in each.layers} for each in (rows, part))
        noise = any(n in self._sources and self._sources[n].kind == "generated" for n in new - old)
        if noise and self._is_made_up(rows, "generated", "simulated"):
            self._recorder.trace.drawn_by_class = inside.where()

    def column(self, table: pd.DataFrame, name: str) -> Rows:
        values = table[name].copy()
        rows = self._add(values)
        table[name] = values
        return rows

    def noise(self, values: Any) -> Rows:
        """For random numbers whose distribution differs from row to row."""
        return self._add(values, "generated")

    def _add(self, table: Any, kind: SourceKind = "simulated") -> Rows:
        # It is known by its place in the code: a rerun may have changed what it is made from.
        return self._recorder.sources.add(table, kind, self._recorder.tags.key("make up")[0])

    def _is_made_up(self, rows: Rows, *kinds: str) -> bool:
        found = (self._sources.get(source_of(layer)) for layer in rows.layers)
        begun = self._recorder.trace.fits or self._recorder.trace.splits or rows.cut
        return not begun and all(source and source.kind in kinds for source in found)
