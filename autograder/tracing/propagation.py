"""Tag what each operation returns, or changes in place."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.impute import SimpleImputer

from autograder.sandbox import inside
from autograder.tracing import lineage, roles
from autograder.tracing.libraries import Libraries
from autograder.tracing.lineage import MIN_ROWS, PANDAS, is_table, length, positions_in, size
from autograder.tracing.operations import Operation, names
from autograder.tracing.recorder import Recorder
from autograder.tracing.records import Rows
from autograder.tracing.simulation import Simulation
from autograder.tracing.tags import CONTAINERS, UNMARKED, Marks, Tag

_LAGS = names("shift rolling ewm expanding diff pct_change")
_LOW = names("min amin nanmin median nanmedian quantile percentile nanpercentile mode clip")
_SAVES = names("to_csv to_parquet to_pickle to_feather to_excel to_json save savetxt")
_DRAWS = names("binomial poisson normal gamma lognormal exponential negative_binomial")
_EMPTY = names("zeros ones empty full eye identity")
_ACROSS = names("eval query groupby nlargest sort_values apply value_counts pivot_table corr")
_TO_LIST = names("list tolist to_list to_dict")
_NEAREST = names("argmin argmax argsort argpartition kneighbors")
_SPLITS = names("split array_split vsplit")
_MAX_PARTS = 50


class Propagation:
    def __init__(self, recorder: Recorder, libraries: Libraries) -> None:
        self._libraries = libraries
        self._recorder, self._tags, self._follower = recorder, recorder.tags, recorder.follower
        self._simulation = Simulation(recorder)
        self._saved: dict[Path, Tag] = {}  # tables that the notebook wrote, and may read back
        self._columns: dict[str, Marks] = {}  # a column of predictions marks no other column

    def called(self, operation: Operation, result: Any, made: Marks) -> None:
        name, receiver = operation.name, operation.receiver
        first = next((tag for _, tag in operation.operands if tag.rows), None)
        if first and first.rows:
            self._note(operation, first.rows)
        path = next((Path(a) for a in operation.args if isinstance(a, str | os.PathLike)), None)
        if path and first and name in _SAVES:
            self._saved[path.absolute()] = first
        elif path and is_table(result) and roles.kind_of(operation) == "file":
            saved = self._saved.get(path.absolute())
            if saved and saved.rows and size(saved.rows) == length(result):
                self._tags.put(result, saved)
                return
        if result is None and operation.kwargs.get("inplace"):
            self._in_place(operation)
        elif result is None and name == "insert" and isinstance(receiver, pd.DataFrame):
            self.stored(receiver, operation.args[1], operation.args[2])
        elif result is None and name == "sort":
            self._tags.put(receiver, Tag(marks=_marks(operation, made)))
        elif isinstance(receiver, BaseEstimator) and name.startswith(("fit", "partial_fit")):
            self._fitted(operation, result)
        elif name not in _EMPTY:
            self.of(operation, result, made)

    def of(self, operation: Operation, result: Any, made: Marks = UNMARKED) -> None:
        if not (operation.operands or made or is_table(result) or isinstance(result, tuple | dict)):
            if isinstance(result, list):  # as from `train_test_split` of unknown tables
                self._parts(operation, result, made)
            return
        marks = _marks(operation, made)
        if isinstance(result, tuple | list | Mapping) and self._parts(operation, result, marks):
            return
        if isinstance(result, pd.DataFrame):
            self._name_columns([operation.kwargs, *operation.args[:1]])
        self._tag(operation, result, marks)

    def attribute(self, operation: Operation, result: Any) -> None:
        (owner, tag), name = operation.operands[0], operation.name
        if isinstance(owner, BaseEstimator):
            scores = name in ("best_score_", "cv_results_")
            self._put(operation, result, None, tag.marks if scores else Marks(learned=True))
        elif name == "T" and len(owner.shape) == 2:
            step = self._tags.step(name, result, tag.across, operation.operands)
            self._tags.put(result, Tag(tag.across, tag.marks, step, across=tag.rows))
        elif isinstance(owner, pd.DataFrame) and isinstance(result, pd.Series) and name in owner:
            self.selected(operation, result, tag.rows)
        elif (tag.table is not None and tag.labels is not None) or (
            tag.rows and name in ("index", "columns", "shape", "dtypes", "dtype", "device")
        ):
            self._put(operation, result, None, UNMARKED)
        else:
            self.of(operation, result)

    def item(self, owner: Any, key: Any, result: Any, replay: bool) -> Any:
        sliced = type(owner) is list and type(key) is slice and owner and type(owner[0]) is list
        if isinstance(owner, pd.DataFrame) or sliced:
            self.adopt(owner)
        if not isinstance(key, int | np.integer):
            self.adopt_filled([owner])
        tag = self._tags.get(owner)
        if tag is None:
            if owner is np.r_ or owner is np.c_:
                name = "r_" if owner is np.r_ else "c_"
                self.of(Operation(name, self._tags.within([key]), [key]), result)
            elif is_table(result) and not isinstance(owner, CONTAINERS):
                self.of(Operation("getitem", self._tags.within([key]), [key], {}, owner), result)
            return result
        operation = Operation(
            "getitem", [(owner, tag), *self._tags.within([key])], [key], {}, owner
        )
        table = owner if tag.table is None else tag.table
        indexer = owner is table or getattr(owner, "name", None) in ("loc", "iloc")
        if tag.across and type(key) is tuple and np.ndim(result) == 2:  # a column for each example
            across = lineage.take(tag.across, np.arange(size(tag.across))[key[-1]])
            step = self._tags.step("getitem", result, None, operation.operands)
            self._tags.put(result, Tag(None, tag.marks, step, across=across))
        elif not (tag.rows and indexer):
            if not (isinstance(owner, CONTAINERS) and self._tags.get(result)):
                self.of(operation, result)
        elif not (is_table(result) or (isinstance(table, list) and isinstance(key, slice))):
            column = table if len(getattr(table, "shape", "1")) == 1 else None
            self._tags.put(result, Tag(marks=tag.marks, column=column))
        elif neighbours := self._looked_up(tag.rows, key):
            self._put(operation, result, neighbours, Marks(learned=True))
        else:
            # Labels picked by their predictions, as for recall at k, or the other way round.
            compared = self._picked(table, tag, key)
            select = self._recorder.filters.subscript
            result, rows = select(owner, table, tag.rows, key, result, replay)
            self.selected(operation, result, rows, compared)
        return result

    def _looked_up(self, rows: Rows, key: Any) -> Rows | None:
        """The rows of `labels[nearest]`: those that asked, and not those that were found."""
        tag = self._tags.get(key) or Tag()
        if tag.marks.predictions or not (tag.rows and tag.marks.learned):
            return None
        # Positions from `where` or `setdiff1d` are a table of their own, and no row asked for them.
        if lineage.array_of(key).dtype.kind not in "iu" or self._follower.is_derived(tag.rows):
            return None
        ours, theirs = (lineage.positions_of(each.layers[0]) for each in (rows, tag.rows))
        return None if np.array_equal(ours, theirs) else tag.rows

    def _picked(self, column: Any, tag: Tag, key: Any) -> Marks:
        made, comparisons = (self._tags.get(key) or Tag()).marks, self._recorder.comparisons
        if len(getattr(column, "shape", ())) != 1 or not is_table(key):
            return UNMARKED
        if lineage.array_of(key).dtype == bool:
            return comparisons.meet("getitem", [column, key])
        if len(made.predictions) == 1 and not tag.marks.of_a_model:
            output = self._recorder.trace.predictions[min(made.predictions)].output
            if len(output) == len(column):
                comparisons.record("getitem", "in a table", column, output, made)
        return UNMARKED

    def extended(self, items: Any, added: Tag) -> None:
        """A list that gathers the labels or predictions of several folds or batches."""
        own = self._tags.peek(items) or Tag()
        rows = added.rows
        if len(items):
            whole = own.rows and rows and size(own.rows) == len(items)
            rows = lineage.stacked([own.rows, rows]) if whole else None  # type: ignore[list-item]
        self._tags.put(items, Tag(rows, Marks.of([own.marks, added.marks]), added.step))

    def selected(
        self, operation: Operation, result: Any, rows: Rows | None, made: Marks = UNMARKED
    ) -> None:
        tag = operation.operands[0][1]
        marks = tag.marks
        if isinstance(result, pd.Series) and (tag.table is None) == is_table(operation.receiver):
            table = operation.receiver if tag.table is None else tag.table
            if isinstance(table, pd.DataFrame) and tag.rows:
                marks = self._columns.get(str(result.name), UNMARKED)
        self._put(operation, result, rows, Marks.of([marks, made]), "select")

    def stored(self, owner: Any, key: Any, value: Any) -> None:
        table = roles.table_of(owner)
        tag = self._tags.get(table) or Tag()
        given = self._tags.within([value])
        parts = [tag.rows] if tag.rows else []
        role = "store"
        for part, about in given:
            if tag.rows and about.rows and size(about.rows) < length(table):
                self._simulation.note_part(tag.rows, about.rows)
            labelled = isinstance(part, PANDAS) and isinstance(table, PANDAS)
            if labelled and about.rows and not part.index.equals(table.index):
                role = "store" if part.index.isin(table.index).all() else "misaligned"
            elif about.rows and tag.rows and lineage.is_scrambled(about.rows, tag.rows):
                role = "misaligned"  # on purpose, to see how much the column matters
            elif about.rows and size(about.rows) == length(table):
                parts.append(about.rows)
        if len(parts) == 2 and isinstance(key, str) and self._simulation.draws(table, *parts):
            parts.append(self._simulation.column(table, key))
        rows = self._follower.together(parts) if parts else None
        marks = Marks.of(about.marks for _, about in given)
        column = key[-1] if isinstance(key, tuple) and key else key
        written = [column] if isinstance(column, str) else []
        if isinstance(table, pd.DataFrame) and isinstance(column, list | pd.Index):
            written = [name for name in column if isinstance(name, str)]
        for name in written:
            earlier = self._columns.get(name, UNMARKED) if owner is not table else UNMARKED
            self._columns[name] = Marks.of([earlier, marks])
        operands = [(table, tag), *given, *self._tags.within([key])]
        step = self._tags.step("store", table, rows, operands, role, lambda: written)
        filled = rows is None and isinstance(table, np.ndarray)
        self._tags.put(table, Tag(rows, Marks.of([tag.marks, marks]), step, filled=filled))

    def side_by_side(self, table: Any, method: str) -> None:
        """A method that weighs a table's columns together may score the predictions in one."""
        tag = self._tags.get(table)
        if method not in _ACROSS or not (tag and tag.rows and tag.marks.predictions):
            return
        if isinstance(table, pd.DataFrame):
            ours = [c for c in table if self._columns.get(str(c), UNMARKED).predictions]
            others = [c for c in table if c not in ours]
            truth = [c for c in others if c in self._recorder.label_names or len(others) == 1]
            for name in ours if truth else ():
                made = self._columns[str(name)]
                pair = table[truth[0]].copy(), table[name].copy()
                for column in pair:
                    self._tags.put(column, Tag(tag.rows))
                self._recorder.comparisons.record(method, "in a table", *pair, made)

    def changed_part(self, table: Any) -> Any:
        """The rows whose features this run distorts, if the table has any, or else all of it."""
        change, rows = self._recorder.intervention.change, self._tags.rows(table)
        if change is None or rows is None or not is_table(table):
            return table
        changed = np.isin(rows.layers[0], change.features)
        return table[changed] if changed.any() else table

    def adopt(self, table: Any) -> None:
        if self._tags.get(table) is None and len(table) >= MIN_ROWS:
            self._recorder.adopt(table, new=isinstance(table, list))

    def adopt_filled(self, values: Iterable[Any]) -> None:
        """An array that was filled in a loop counts as loaded when it is first used as a whole."""
        for value in values:
            if (tag := self._tags.get(value)) and tag.filled and not tag.marks.of_a_model:
                self._recorder.adopt(value, new=True)

    def _parts(self, operation: Operation, result: Any, marks: Marks) -> bool:
        """Tag the tables in a tuple, list or dict. Returns whether it has any."""
        if len(result) > _MAX_PARTS:
            return False
        items = result.values() if isinstance(result, Mapping) else result
        tables = [item for item in items if is_table(item)]
        whole = operation.name in _SPLITS and self._tags.rows(operation.args[0])
        if whole and sum(map(length, tables)) == size(whole):
            ends = np.cumsum([length(table) for table in tables])
            for table, at in zip(tables, np.split(np.arange(ends[-1]), ends[:-1]), strict=True):
                self.selected(operation, table, lineage.take(whole, at))
            return True
        for table in tables:
            own = self._tags.get(table)
            if own is None:
                self._tag(operation, table, marks)
            elif own.rows and operation.module.startswith(("sklearn", "imblearn")):
                # Each part of a split stems from its own table alone.
                own.step = self._tags.step(operation.name, table, own.rows, [(table, own)])
        return bool(tables)

    def _tag(self, operation: Operation, result: Any, marks: Marks) -> None:
        lender = next(((v, tag) for v, tag in operation.operands if tag.rows), None)
        rows, shape = None, tuple(getattr(result, "shape", None) or [])
        alike = [
            tag
            for value, tag in operation.operands
            if is_table(value) and value.shape[:1] == shape[:1]
        ]
        inherited = [tag for _, tag in operation.operands if tag.marks.compared]
        if inherited and not any(tag.marks.compared for tag in alike):
            marks = replace(marks, compared=False)
        if operation.name in _NEAREST:
            marks = replace(marks, learned=True)
        if (
            len(shape) == 2
            and not lender
            and (across := next((t.across for t in alike if t.across), None))
            and shape[1] == size(across)
        ):
            step = self._tags.step(operation.name, result, None, operation.operands)
            self._tags.put(result, Tag(None, marks, step, across=across))
            return
        if is_table(result):
            own = self._tags.get(result)
            fresh = not any(result is value for value, _ in operation.operands)
            rows = own.rows if own and fresh else None
            if own and fresh and own.marks.predictions:
                marks = own.marks
            rows = rows or self._follower.rows(operation, result)
            if rows is None and lender and lender[1].rows and len(result.shape) == 2:
                across = lender[1].rows if result.shape[1] == size(lender[1].rows) else None
                if across and result.shape[0] < MIN_ROWS:
                    step = self._tags.step(operation.name, result, None, operation.operands)
                    self._tags.put(result, Tag(None, marks, step, across=across))
                    return
            if rows and operation.name in _DRAWS and operation.module.startswith("numpy"):
                rows = self._follower.together([rows, self._simulation.noise(result)])
            if rows and self._simulation.assembles(operation, rows):
                self._put(operation, result, self._simulation.table(result, rows), marks)
                return
            if rows is None and not marks.of_a_model and length(result) >= MIN_ROWS:
                marks = Marks.of([marks, self._libraries.solved(operation)])
                if not marks.of_a_model:
                    kind = roles.kind_of(operation)
                    listed = any(type(each) is list for each in operation.args[:1])
                    name = self._tags.key("derive")[0] if kind == "derived" or listed else None
                    rows = self._recorder.sources.add(result, kind, name)
        elif lender and roles.stands_for_rows(result):
            value, tag = lender
            step = max(tag.step for _, tag in operation.operands)
            table = value if tag.table is None else tag.table
            self._tags.put(result, Tag(tag.rows, marks, step, table))
            return
        elif lender and type(result) is list and operation.name in _TO_LIST:
            rows = lender[1].rows if len(result) == size(lender[1].rows) else None  # type: ignore[arg-type]
        if rows is None and operation.operands:
            marks = Marks.of([marks, self._libraries.solved(operation)])
        self._put(operation, result, rows, marks, self._role(operation))

    def _put(
        self, operation: Operation, result: Any, rows: Rows | None, marks: Marks, role: str = ""
    ) -> None:
        def columns() -> Iterable[Any]:
            if role != "select" or not isinstance(result, PANDAS):
                return ()
            return [result.name] if result.ndim == 1 else result.columns

        role = role or ("score" if marks.scores else "")
        step = self._tags.step(operation.name, result, rows, operation.operands, role, columns)
        self._tags.put(result, Tag(rows, marks, step))

    def _role(self, operation: Operation) -> str:
        change = self._recorder.intervention.change
        return roles.role_of(operation, self._recorder.sources.outcomes, change)

    def _in_place(self, operation: Operation) -> None:
        table, tag = operation.receiver, self._tags.get(operation.receiver) or Tag()
        self._put(operation, table, tag.rows, _marks(operation, UNMARKED))

    def _fitted(self, operation: Operation, result: Any) -> None:
        estimator = operation.receiver
        marks = (self._tags.get(estimator) or Tag()).marks  # the recorder marks a search
        # What it learnt before is gone.
        operation.operands = [each for each in operation.operands if each[0] is not estimator]
        self._put(operation, estimator, None, marks, self._role(operation))
        if result is not estimator:
            operation.operands += self._tags.within([estimator])
            operation.name = "transform"
            self.of(operation, result)

    def _name_columns(self, mappings: Iterable[Any]) -> None:
        for mapping in mappings:
            for name, value in mapping.items() if isinstance(mapping, dict) else ():
                if tag := self._tags.get(value):
                    self._columns[str(name)] = tag.marks

    def _note(self, operation: Operation, rows: Rows) -> None:
        name, trace = operation.name, self._recorder.trace
        trace.lowest |= name in _LOW or isinstance(operation.receiver, SimpleImputer)
        if name in _LAGS:
            self._follower.note_lag(rows)
            if name != "shift" or (*operation.args, operation.kwargs.get("periods", 1))[0] > 0:
                self._recorder.lagged_columns.add(str(getattr(operation.receiver, "name", "")))
        backwards = name in ("bfill", "backfill", "interpolate")
        if backwards and isinstance(operation.receiver, PANDAS):
            gaps = lineage.as_frame(operation.receiver).isna().any(axis=1).to_numpy()
            number = lineage.source_of(rows.layers[0])
            if gaps.any() and size(rows) == trace.sources[number].rows:
                trace.sources[number].gaps = positions_in(number, rows.layers[0][gaps])
                trace.sources[number].filled = inside.where()


def _marks(operation: Operation, made: Marks) -> Marks:
    """The marks of an operation's result. `made` are those of what happened within it."""
    if made.scores:  # a new score, whichever others set its threshold
        return made
    # A search's marks are for its `best_score_`, and not for all that it is used for.
    given = (tag for value, tag in operation.operands if not isinstance(value, BaseEstimator))
    return Marks.of([made, *(tag.marks for tag in given)])
