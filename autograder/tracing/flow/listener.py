"""The recorder, told which rows each fit, prediction and metric was given."""

import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from msgspec import structs
from sklearn.utils import _safe_indexing

from autograder.sandbox import inside
from autograder.tracing import patches
from autograder.tracing.flow import lineage, shortcuts
from autograder.tracing.flow.following import Follower
from autograder.tracing.flow.lineage import is_table, length, size
from autograder.tracing.flow.records import Order, Place, Report, Resampling, Rows, Use
from autograder.tracing.flow.scoring import Scoring, is_loss
from autograder.tracing.flow.selecting import Selector
from autograder.tracing.flow.sources import MIN_ROWS, Sources, ids_of
from autograder.tracing.flow.tags import UNMARKED, Marks, Tag, Tags
from autograder.tracing.recorder import Recorder, argument

_HISTORY = "_audit_fits"  # on a model, so that a copy or a pickle of it has them too


@contextmanager
def harmless() -> Iterator[None]:
    """What we cannot follow goes unfollowed; it must not become the notebook's exception."""
    with suppress(Exception), np.errstate(all="ignore"):
        yield


class Listener(Recorder):
    def __init__(self, order: Order) -> None:
        super().__init__(order.plan)
        self.order, self.report = order, Report(trace=self.trace)
        self.place: Place = (0, 0)
        self.tags = Tags(self.report.steps if order.watch else None)
        self.sources = Sources(self.report.sources, order.change, order.selections is None)
        self.follower = Follower(self.tags, self.report.sources)
        self.selector = Selector(self.tags, self.report.selections, order.selections)
        self.scoring = Scoring(self.report, self.tags, lambda: (self.events, self.place))
        self.entered = 0  # predictions made before the notebook's current call
        self.lagged_columns: set[str] = set()
        self.label_names: set[object] = set()
        for name, module in list(sys.modules.items()):
            if name.startswith(("sklearn.", "imblearn.", "autograder.tracing.recorder")) and (
                vars(module).get("_safe_indexing") is _safe_indexing
            ):
                module._safe_indexing = self._index  # type: ignore[attr-defined]

    def _index(self, table: Any, indices: Any, *, axis: int = 0) -> Any:
        """All of scikit-learn's splitting and resampling goes through this."""
        result = _safe_indexing(table, indices, axis=axis)
        if tag := self.tags.get(table):
            with harmless():
                rows = tag.rows
                if rows and axis == 0:
                    rows = lineage.take(rows, np.arange(size(rows))[np.asarray(indices)])
                self.tags.put(result, Tag(rows, tag.marks, tag.step))
        return result

    def hear(self, kind: str, name: str, call: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        was = None
        if self.order.quick and name in patches.FITS:
            with harmless():
                was = shortcuts.shrink(args[0], kwargs)
            call = shortcuts.on_fewer_rows(call) if name == "fit" else call
        if self._thread.quiet or kind == "split":
            return super().hear(kind, name, call, args, kwargs)
        trace = self.trace
        before = len(trace.fits), len(trace.predictions), len(trace.scores)
        compared = len(self.report.comparisons)
        data, labels = argument(args, kwargs, 1, "X"), argument(args, kwargs, 2, "y")
        given = Tag()
        if kind == "estimator":
            with harmless():
                given = self._known(data, new=not self._thread.stack)
                if name not in patches.FITS and _HISTORY in vars(args[0]):
                    self._history[id(args[0])] = vars(args[0])[_HISTORY]
        result = super().hear(kind, name, call, args, kwargs)
        with harmless():
            if kind == "metric":
                if len(trace.scores) > before[2]:
                    self._scored(name, [*args, *kwargs.values()])
                    return self._untied(name, result)
                return result
            marks = UNMARKED
            if name in patches.FITS and len(trace.fits) > before[0]:
                self._fitted(given, labels, kwargs.get("sample_weight"))
                self._remember(args[0], was, range(compared, len(self.report.comparisons)))
            elif name in patches.PREDICTIONS and len(trace.predictions) > before[1]:
                self.report.uses[trace.predictions[-1].key] = self._use(given.rows, given.step)
                marks = Marks(predictions=frozenset([len(trace.predictions) - 1]))
            if name == "fit_resample" and given.rows:
                return self._resampled(args[0], data, labels, given, result)
            if is_table(result) and result is not data and length(result) == length(data):
                self.tags.put(result, Tag(given.rows, marks, given.step))
        return result

    def adopt(self, table: Any, new: bool) -> None:
        """Find the rows of a table or list that reached us unseen, or else number `new` ones."""
        tag = self.tags.get(table) or Tag()
        if tag.rows or not (is_table(table) or isinstance(table, list)) or not length(table):
            return
        rows = self.follower.recognise(table) if length(table) >= MIN_ROWS else None
        if rows is None and new:
            rows = self.sources.add(table, "derived" if is_table(table) else "generated")
        step = self.tags.step("adopt", table, rows, self.tags.within([table]))
        self.tags.put(table, Tag(rows, tag.marks, step))

    def note_read(self, name: str) -> None:
        """The code has asked for an attribute or method of this name."""
        self.report.out_of_bag |= name == "oob_score_"
        if self.order.quick and shortcuts.SIZED.fullmatch(name):
            self.report.size_read.setdefault(*self.place)

    def _known(self, table: Any, new: bool) -> Tag:
        self.adopt(table, new)
        return self.tags.get(table) or Tag()

    def _fitted(self, given: Tag, labels: Any, weights: Any) -> None:
        fit = self.trace.fits[-1]
        about = self.tags.get(labels) or Tag()
        self.label_names.add(getattr(labels, "name", None))
        sides = [given.rows, about.rows]
        if given.rows and about.rows:
            self.follower.together([given.rows, about.rows])  # notes a lag between the two
        if given.rows and size(given.rows) != len(fit.data.sketch):
            sides = [rows and lineage.take(rows, np.flatnonzero(weights)) for rows in sides]
        use = self._use(sides[0], given.step, labels=sides[1], labels_step=about.step)
        self.report.uses[fit.key] = use

    def _remember(self, estimator: Any, was: object, comparisons: range) -> None:
        """`was` is its size before any shortcut, and `comparisons` are those within its fit."""
        fit = self.trace.fits[-1]
        self.trace.fits[-1] = structs.replace(fit, settings=f"{fit.settings} {was}")
        vars(estimator)[_HISTORY] = self._history[id(estimator)]
        if comparisons and "best_params_" in vars(estimator):
            self.tags.put(estimator, Tag(marks=self.scoring.searched(frozenset(comparisons))))

    def _use(self, rows: Rows | None, step: int, **labels: Any) -> Use:
        return Use(rows=rows, step=step, steps=len(self.report.steps), place=self.place, **labels)

    def _scored(self, name: str, given: list[Any]) -> None:
        score = self.trace.scores[-1]
        tags = [[tag for _, tag in self.tags.within([value])] for value in given[:2]]
        found = [Marks.of(tag.marks for tag in each).predictions for each in tags]
        ours = 0 if found[0] and not found[1] else 1  # people do swap the two
        predictions, latest = found[ours], score.prediction
        # A scorer, or a list comprehension, reshapes predictions out of our sight.
        unseen = not predictions and (not tags[1] or (latest or 0) >= self.entered)
        if latest is not None and unseen:
            fits = len(self.trace.predictions[latest].output) == len(score.predicted)
            predictions = frozenset([latest] if fits else [])
        if predictions:
            self.scoring.compared(name, score.key, given[1 - ours], given[ours], predictions)

    def _untied(self, name: str, score: Any) -> Any:
        """Reversing equal scores changes no choice, unless we also break their tie."""
        if self.trace.scores[-1].key not in self.plan.reverse or not isinstance(score, float):
            return score
        return score + (-1e-9 if is_loss(name) else 1e-9) * self.events * self.order.ties

    def _resampled(self, sampler: Any, data: Any, labels: Any, given: Tag, result: Any) -> Any:
        assert given.rows is not None
        positions = getattr(sampler, "sample_indices_", None)
        if positions is not None and len(positions) == length(result[0]):
            positions = np.asarray(positions, np.int64)
            first = self.selector.settle("resample", given.rows, positions)
            if first is not None:
                positions, result = first, tuple(_safe_indexing(t, first) for t in (data, labels))
            rows = lineage.take(given.rows, positions)
        else:
            rows = self._synthesised(data, given.rows, result[0])
        for part in result:
            self.tags.put(part, Tag(rows, step=given.step))
        return result

    def _synthesised(self, data: Any, given: Rows, result: Any) -> Rows:
        """The rows that a sampler kept, and new ids for those that it made up."""
        total, kept = length(result), length(data)
        source = zlib.crc32(self.tags.key("synthesise")[0].encode())
        self.report.resamplings.append(Resampling(inside.where(), source, given.layers[0]))
        start = lineage.by_content(data, given, _safe_indexing(result, slice(0, min(kept, total))))
        positions = np.full(total, -1)
        if start is not None:
            positions[: len(start)] = start
        rows = lineage.take(given, positions)
        made_up = ids_of(source, total)
        layers = tuple(np.where(positions < 0, made_up, layer) for layer in rows.layers)
        return Rows(layers=layers, cut=given.cut, repeated=given.repeated, shuffled=given.shuffled)
