"""Models that are not scikit-learn's: what a call to any other library says about them.

No library is needed to find a leak, since predictions are seen where they meet the labels. This
adds which rows a model was trained on, and what it was given: a tree's output may not move
although its input did.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec import structs

from autograder.sandbox import inside
from autograder.tracing import estimators, lineage
from autograder.tracing.lineage import is_table, length, size
from autograder.tracing.operations import Operation, names
from autograder.tracing.recorder import Recorder
from autograder.tracing.records import MONITOR, Fit, Input, Rows
from autograder.tracing.sketch import column_of, sketch_of
from autograder.tracing.tags import Marks, Operand, Tag

# Their functions work on tables. Any other library that is given rows may hold a model.
TABLES = names("numpy pandas scipy sklearn imblearn polars torch tqdm") | sys.stdlib_module_names
_SOLVERS = names("matmul dot lstsq solve polyfit pinv curve_fit minimize einsum linregress")
_MAX_FITS = 200  # on one line; a training loop adds nothing after that
_MAX_PREDICTIONS = 300


class Libraries:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder, self._tags, self._trace = recorder, recorder.tags, recorder.trace
        self._fits: dict[object, int] = {}
        self._asked: dict[int, tuple[Any, Any]] = {}  # by a network's id: itself and its last input
        self._loaders = self._formulas = False

    def solved(self, operation: Operation) -> Marks:
        """Arithmetic that turns rows into weights, which is how a model is fitted by hand."""
        given = [tag.rows or tag.across for _, tag in operation.operands]
        rows = next(filter(None, given), None)
        if rows is None or operation.name not in _SOLVERS:
            return Marks(learned=rows is not None)
        # Labels come as one column, or as one for each class beside wider features.
        widths = {np.prod(v.shape) // size(rows) for v, _ in operation.operands if is_table(v)}
        if len(widths) < 2 and 1 not in widths:
            return Marks(learned=True)
        return self._fit(operation.name, rows, None, None)

    def called(self, operation: Operation, function: Any, result: Any) -> bool:
        """Tag the result of a call to another library. Returns whether it was about a model."""
        tables = [(value, tag) for value, tag in operation.operands if tag.rows]
        marks = Marks.of(tag.marks for value, tag in operation.operands if not tag.rows)
        scores = operation.name in ("evaluate", "score") and hasattr(operation.receiver, "predict")
        if operation.name == "cv" and tables:
            self._lose_sight()
            self._cross_validate(operation, tables[0][1])
        elif scores and len(tables) < 2:
            self._lose_sight()
        elif scores:
            made = self._evaluate(operation.receiver, marks, tables[0][0], tables[1][0], "evaluate")
            for value in result if isinstance(result, list) else [result]:
                self._tags.put(value, Tag(marks=made))
        elif is_table(result):
            asked = next((each for each in tables if size(each[1].rows) == length(result)), None)  # type: ignore[arg-type]
            if not marks.fits:
                return False
            self._predict(operation.name, marks, asked, result)
        elif hasattr(result, "predicted_mean") or _moves_on(operation):
            self._tags.put(result, Tag(marks=marks))
        elif tables and (isinstance(function, type) or _is_unfitted(operation, result)):
            self._hold(tables, result)
        elif tables and not isinstance(result, float | str | tuple | dict):
            self._train(operation, tables, result)
        else:
            return False
        return True

    def own_method(self, operation: Operation, before: list[int], result: Any) -> None:
        """An object of the author's that keeps something of features and labels is a model."""
        model, tables = operation.receiver, [each for each in operation.operands if each[1].rows]
        marks = (self._tags.get(model) or Tag()).marks
        changed = before != [id(value) for value in vars(model).values()]
        if changed and len(tables) > 1 and (result is None or result is model):
            self._tags.put(model, Tag(marks=self._fit("fit", tables[0][1].rows, None, None)))  # type: ignore[arg-type]
        elif marks.fits and len(tables) == 1 and (is_table(result) or isinstance(result, list)):
            own, given = self._tags.get(result) or Tag(), tables[0][1]
            if not own.marks.predictions and length(result) == size(given.rows):  # type: ignore[arg-type]
                marks = Marks.of([own.marks, marks])
                self._tags.put(result, Tag(given.rows, marks, max(own.step, given.step)))

    def forward(self, network: Any, args: Any, result: Any) -> None:
        """A call of a PyTorch module."""
        tag = self._tags.get(args[0])
        if tag and tag.rows and is_table(result) and length(result) == size(tag.rows):
            if getattr(result, "requires_grad", False):
                self._asked[id(network)] = network, args[0]
            marks = Marks.of([(self._tags.get(network) or Tag()).marks, tag.marks])
            self._predict("forward", marks, (args[0], tag), result)

    def backward(self, loss: Any) -> None:
        """A network is trained on its latest input if the loss's graph reaches its weights."""
        weights, seen, todo = set(), set(), [loss.grad_fn]
        while todo and self._asked:
            if (node := todo.pop()) is not None and node not in seen:
                seen.add(node)
                weights.add(id(getattr(node, "variable", None)))
                todo += [parent for parent, _ in node.next_functions]
        for network, batch in self._asked.values():
            if any(id(each) in weights for each in network.parameters()):
                tag = self._tags.get(batch) or Tag()
                table = batch if tag.batch_of is None else tag.batch_of
                if rows := self._tags.rows(table):
                    made = self._fit("backward", rows, table, None, id(network))
                    own = self._tags.get(network) or Tag()
                    self._tags.put(network, Tag(marks=Marks.of([own.marks, made])))
        self._asked.clear()

    def follow_loaders(self) -> None:
        """Tag the batches of PyTorch's `DataLoader`, which come from no line of the author's."""
        module = sys.modules.get("torch.utils.data._utils.fetch")
        if self._loaders or module is None:
            return
        self._loaders, fetch = True, module._MapDatasetFetcher.fetch

        def tagged(fetcher: Any, indices: Any) -> Any:
            batch = self._recorder.opaquely(fetch, fetcher, indices)
            if whole := self._whole(fetcher.dataset):
                self._tags.dataset = hash(tuple(whole[1].rows.layers[0][:9] % 2**20))  # type: ignore[union-attr]
                rows = lineage.take(whole[1].rows, np.asarray(indices, np.int64).reshape(-1))  # type: ignore[arg-type]
                parts = batch.values() if isinstance(batch, dict) else batch
                for part in [batch] if is_table(batch) else parts:
                    if is_table(part) and length(part) == size(rows):
                        self._tags.put(part, Tag(rows, step=whole[1].step, batch_of=whole[0]))
            else:
                self._lose_sight()
            return batch

        module._MapDatasetFetcher.fetch = tagged
        # Workers would fetch the batches out of our sight.
        loader = sys.modules["torch.utils.data.dataloader"]
        loader.DataLoader._get_iterator = lambda each: loader._SingleProcessDataLoaderIter(each)

    def _lose_sight(self) -> None:
        if site := inside.where():
            self._trace.unfollowed.add(site)

    def _whole(self, dataset: Any) -> Operand | None:
        """The widest table in a data set, with the rows of all its tables."""
        held = {"items": dataset} if is_table(dataset) else getattr(dataset, "__dict__", {})
        if "_whole" not in held:
            found: list[Operand] = self._tags.within(held.values(), 2)
            found = [
                (v, t) for v, t in found if t.rows and is_table(v) and length(v) == len(dataset)
            ]
            if {"dataset", "indices"} <= held.keys() and (outer := self._whole(held["dataset"])):
                at = np.asarray(held["indices"], np.int64)
                rows = lineage.take(outer[1].rows, at)  # type: ignore[arg-type]
                found = [(lineage.array_of(outer[0])[at], Tag(rows, step=outer[1].step))]
            held["_whole"] = None
            if found:
                table, tag = max(found, key=lambda each: np.prod(each[0].shape))
                rows = self._recorder.follower.together([t.rows for _, t in found if t.rows])
                held["_whole"] = table, Tag(rows, step=tag.step)
                self._tags.put(*held["_whole"])
        return held["_whole"]  # type: ignore[no-any-return]

    def _hold(self, tables: list[Operand], holder: Any) -> None:
        """An object that stands for its table, such as a `DMatrix` or a formula's model."""
        tables = [each for each in tables if each[1].table is None] or tables
        table, tag = max(tables, key=lambda each: len(getattr(each[0], "shape", ())))
        labels = next((value for value, _ in tables if value is not table), None)
        table = table if tag.table is None else tag.table
        if getattr(holder, "exog", None) is not None:  # only the columns that a formula uses
            if len(holder.exog) != size(tag.rows):  # type: ignore[arg-type]
                at = lineage.by_index(table, holder.data.orig_exog)
                tag = Tag(None if at is None else lineage.take(tag.rows, at), step=tag.step)  # type: ignore[arg-type]
            self._formulas = True
            table, labels = holder.exog.copy(), holder.endog.copy()
            for part in (table, labels):
                self._tags.put(part, Tag(tag.rows, step=tag.step))
        watched = labels is not None and self._tags.steps is not None
        both = np.c_[sketch_of(table), sketch_of(labels)] if watched else table
        step = self._tags.step("hold", both, tag.rows, tables)
        self._tags.put(holder, Tag(tag.rows, step=step, table=table, labels=labels))

    def _train(self, operation: Operation, tables: list[Operand], result: Any) -> None:
        (table, tag), model = tables[0], operation.receiver
        labels = tables[1][0] if len(tables) > 1 and is_table(tables[1][0]) else None
        if tag.table is not None:
            table, labels = tag.table, tag.labels
        rows, share = tag.rows, operation.kwargs.get("validation_split")
        validation = operation.kwargs.get("validation_data")
        assert rows is not None
        if share and labels is not None:  # Keras holds out the last rows
            ends = np.split(np.arange(size(rows)), [int(size(rows) * (1 - share))])
            (table, labels), validation = (
                [self._part(t, at) for t in (table, labels)] for at in ends
            )
            rows = lineage.take(rows, ends[0])
        made = self._fit(operation.name, rows, table, labels, object(), operation)
        role = "fit" if result is None and labels is None else "supervised"
        step = self._tags.step(operation.name, None, None, tables, role)
        self._tags.put(result, Tag(marks=made, step=step))
        if model is not None and self._tags.rows(model) is None:
            own = self._tags.get(model) or Tag()
            # A network goes on from where it was. Other models start afresh.
            made = Marks.of([own.marks, made]) if hasattr(model, "layers") else made
            self._tags.put(model, Tag(marks=made))
            if validation is not None:
                name = MONITOR if share else "evaluate"
                self._evaluate(model, made, validation[0], validation[1], name)

    def _cross_validate(self, operation: Operation, data: Tag) -> None:
        """`xgboost.cv` and `lightgbm.cv` keep their folds apart, so one fold shows enough."""
        folds, every = operation.kwargs.get("folds"), np.arange(length(data.table))
        if split := getattr(folds, "split", None):
            folds = list(split(data.table, data.labels))
        train, test = folds[-1] if folds else (every[every % 3 > 0], every[::3])
        table, labels, asked, truth = (
            self._part(each, at) for at in (train, test) for each in (data.table, data.labels)
        )
        made = self._fit("cv", self._tags.rows(table), table, labels, object(), operation)  # type: ignore[arg-type]
        self._score(made, asked, truth, np.zeros(len(test)), "evaluate")

    def _part(self, table: Any, at: Any) -> Any:
        part, tag = lineage.array_of(table)[at], self._tags.get(table) or Tag()
        self._tags.put(part, Tag(tag.rows and lineage.take(tag.rows, at), step=tag.step))
        return part

    def _evaluate(self, model: Any, marks: Marks, table: Any, labels: Any, name: str) -> Marks:
        """Keras and others compare in compiled code, so we ask for the predictions ourselves."""
        options = {"verbose": 0, "batch_size": 4096} if hasattr(model, "layers") else {}
        return self._score(marks, table, labels, model.predict(table, **options), name)

    def _score(self, marks: Marks, table: Any, labels: Any, output: Any, name: str) -> Marks:
        self._predict("evaluate", marks, (table, self._tags.get(table) or Tag()), output)
        made = (self._tags.get(output) or Tag()).marks
        self._recorder.comparisons.record(name, "metric", labels, output, made)
        return Marks(scores=frozenset([len(self._trace.comparisons) - 1]))

    def _fit(
        self, name: str, rows: Rows, table: Any, labels: Any, model: object = None, call: Any = None
    ) -> Marks:
        key = inside.where(), model, hash(rows.layers[0].tobytes())
        if key not in self._fits:
            if self._tags.key("fit by hand")[1] > _MAX_FITS:
                return Marks(learned=True)
            data = Input() if table is None else self._recorder.input(table)
            self._fits[key] = len(self._trace.fits)
            fit = Fit(
                **self._recorder.event("train", name, size(rows)),
                data=structs.replace(data, rows=rows),
                labels=Input() if labels is None else self._recorder.comparisons.column(labels),
                may_stop=bool(call) and estimators.may_stop(call.kwargs, call.receiver),
            )
            self._trace.fits.append(fit)
        return Marks(fits=frozenset([self._fits[key]]), learned=True)

    def _predict(self, name: str, marks: Marks, asked: Operand | None, result: Any) -> None:
        table, tag = asked or (None, Tag())
        table, fits = table if tag.table is None else tag.table, sorted(marks.fits)
        made = Marks(fits=marks.fits, learned=True)
        training = getattr(result, "requires_grad", False) and not fits
        if tag.rows and not training and self._tags.key(name)[1] <= _MAX_PREDICTIONS:
            data = structs.replace(self._recorder.input(table), rows=tag.rows, step=tag.step)
            # A model with a formula is handed columns that it never looks at.
            formula = hasattr(table, "columns") and self._formulas
            event = self._recorder.event("predict", name, length(result))
            inputs = [] if formula else [data.sketch]
            last = fits[-1] if fits else None
            made = self._recorder.predicted(event, data, column_of(result), last, fits, inputs)
        self._tags.put(result, Tag(tag.rows, made, tag.step))


def _moves_on(operation: Operation) -> bool:
    """Whether a fitted forecaster is handed later values, and keeps its parameters."""
    return operation.name in ("append", "extend", "apply") and not operation.kwargs.get("refit")


def _is_unfitted(operation: Operation, result: Any) -> bool:
    return operation.name != "fit" and hasattr(result, "fit") and hasattr(result, "endog")


def is_network(function: Callable[..., Any]) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(function, torch.nn.Module)
