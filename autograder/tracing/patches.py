"""Put hooks into scikit-learn and everything built on it.

Nothing is patched until `install`, which is meant for a throwaway process. A hook passes straight
through while no listener is set.
"""

import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from types import CellType, FunctionType
from typing import Any

from sklearn import metrics, model_selection
from sklearn.base import BaseEstimator
from sklearn.utils import _safe_indexing

FITS = ("fit", "partial_fit", "fit_transform", "fit_predict", "fit_resample")
PREDICTIONS = ("predict", "predict_proba", "predict_log_proba", "decision_function")
_METHODS = frozenset((*FITS, *PREDICTIONS, "transform"))
_SPLITTERS = (
    model_selection.BaseCrossValidator,
    model_selection.BaseShuffleSplit,
    model_selection.RepeatedKFold,
    model_selection.RepeatedStratifiedKFold,
)


listener: Any = None  # its `intercept` makes each hooked call, and returns the result

_Patch = Callable[[], None]
_pending: list[_Patch] = []
_seen: set[type] = set()


def _hook(kind: str, name: str, call: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(call)
    def hooked(*args: Any, **kwargs: Any) -> Any:
        if listener is None:
            return call(*args, **kwargs)
        return listener.intercept(kind, name, call, args, kwargs)

    return hooked


def _class_patches(cls: type, kind: str) -> Iterator[_Patch]:
    for owner in cls.__mro__[:-1]:
        if owner in _seen:
            continue
        _seen.add(owner)
        for name in (_METHODS if kind == "estimator" else {"split"}) & vars(owner).keys():
            method = vars(owner)[name]
            if isinstance(method, FunctionType):
                yield functools.partial(setattr, owner, name, _hook(kind, name, method))
            elif isinstance(getattr(method, "fn", None), FunctionType):  # under `available_if`
                yield functools.partial(setattr, method, "fn", _hook(kind, name, method.fn))


def _function_patches(function: Any, kind: str) -> Iterator[_Patch]:
    """Hook a decorated function from within, which reaches those who have already imported it."""
    cells: tuple[CellType, ...] = getattr(function, "__closure__", None) or ()
    wrapped = getattr(function, "__wrapped__", None)
    for cell in cells:
        if wrapped is not None and cell.cell_contents is wrapped:
            hooked = _hook(kind, function.__name__, wrapped)
            # scikit-learn asks for the signature at every call.
            hooked.__signature__ = inspect.signature(wrapped)  # type: ignore[attr-defined]
            yield functools.partial(setattr, cell, "cell_contents", hooked)


def _family(root: type) -> Iterator[type]:
    yield root
    children: list[type] = type.__subclasses__(root)
    for child in children:
        yield from _family(child)


def prepare() -> None:
    """Build the hooks for the classes imported so far, so that forks need not."""
    for root in (BaseEstimator, *_SPLITTERS):
        kind = "estimator" if root is BaseEstimator else "split"
        for cls in _family(root):
            if cls not in _seen:
                _pending.extend(_class_patches(cls, kind))


def install() -> None:
    """Hook every estimator, splitter and metric, and estimators that are defined later."""
    prepare()
    for name, module in list(sys.modules.items()) if _pending else ():
        if (
            name.startswith(("sklearn.", "imblearn."))
            and vars(module).get("_safe_indexing") is _safe_indexing
        ):
            vars(module)["_safe_indexing"] = _indexing
    while _pending:
        _pending.pop()()


def reach(wanted: object) -> bool:
    """Whether the hooks are in place, and lead to this listener."""
    return not _pending and _canary() is wanted


def _adopt_new_estimators() -> None:
    def new(cls: type, *args: Any, **kwargs: Any) -> Any:
        # Not `__init_subclass__`: mixins and decorators still change a class after that.
        if cls not in _seen:
            for patch in _class_patches(cls, "estimator"):
                patch()
        return super(BaseEstimator, cls).__new__(cls)

    BaseEstimator.__new__ = new


def _prepare_functions() -> None:
    _pending.extend(_function_patches(model_selection.train_test_split, "split"))
    for function in vars(metrics).values():
        if isinstance(function, FunctionType):
            first = next(iter(inspect.signature(function).parameters), None)
            if first in ("y_true", "y1"):
                _pending.extend(_function_patches(function, "metric"))


_canary = _hook("canary", "canary", lambda: None)
_indexing = _hook("index", "index", _safe_indexing)
_pending.append(_adopt_new_estimators)
_prepare_functions()
prepare()
