"""Data that the notebook makes up. How it is made up is no leak, so it counts as loaded then."""

from typing import Any

import numpy as np
import pandas as pd

from autograder.tracing.flow.following import Operation
from autograder.tracing.flow.lineage import source_of
from autograder.tracing.flow.listener import Listener
from autograder.tracing.flow.records import Kind, Rows
from autograder.tracing.flow.sources import is_key


class Simulation:
    def __init__(self, listener: Listener) -> None:
        self._listener, self._sources = listener, listener.report.sources

    def assembles(self, operation: Operation, rows: Rows) -> bool:
        """Whether generated columns become a table. Labels alone await features drawn by class."""
        names = [name for given in operation.args if isinstance(given, dict) for name in given]
        several = sum(not is_key(name) for name in names) > 1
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

    def column(self, table: pd.DataFrame, name: str) -> Rows:
        values = table[name].copy()
        rows = self._add(values)
        table[name] = values
        return rows

    def noise(self, values: Any) -> Rows:
        """For random numbers whose distribution differs from row to row."""
        return self._add(values, "generated")

    def _add(self, table: Any, kind: Kind = "simulated") -> Rows:
        # It is known by its place in the code: a rerun may have changed what it is made from.
        return self._listener.sources.add(table, kind, self._listener.tags.key("make up")[0])

    def _is_made_up(self, rows: Rows, *kinds: str) -> bool:
        found = (self._sources.get(source_of(layer)) for layer in rows.layers)
        begun = self._listener.trace.fits or self._listener.trace.splits or rows.cut
        return not begun and all(source and source.kind in kinds for source in found)
