"""Skip all drawing: plotting libraries are replaced by objects that accept anything."""

import dis
import importlib.machinery
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
from sklearn import calibration, inspection, metrics, model_selection, tree

LIBRARIES = frozenset(
    """matplotlib mpl_toolkits pylab seaborn plotly bokeh altair missingno graphviz pydotplus pydot
    cufflinks plotnine yellowbrick scikitplot wordcloud ipywidgets chart_studio folium
    pandas_profiling ydata_profiling""".split()  # noqa: SIM905
)


class Blank:
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def _itself(self, *_: Any, **__: Any) -> "Blank":
        return self

    __call__ = __getitem__ = __setitem__ = __enter__ = __neg__ = _itself
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = _itself

    def __exit__(self, *_: Any) -> None:
        pass

    def __format__(self, _: str) -> str:
        return ""

    def __iter__(self) -> Iterator["Blank"]:
        """Empty in a loop, and as long as is wanted in `a, b = ...`."""
        frame = sys._getframe(1)
        operation, count = frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 2]
        return iter([self] * count if dis.opname[operation] == "UNPACK_SEQUENCE" else [])


_BLANK = Blank()


def _subplots(nrows: int = 1, ncols: int = 1, *, squeeze: bool = True, **_: Any) -> Any:
    axes = np.empty((nrows, ncols), object)
    axes.fill(_BLANK)
    return _BLANK, axes.squeeze()[()] if squeeze else axes


_subplots.__module__ = "__main__"  # so that its axes are not taken for data


def _load_dataset(*_: Any, **__: Any) -> Any:
    raise ConnectionError("seaborn downloads its data sets, and there is no network here")


class _Library(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return []
        real = {"subplots": _subplots, "load_dataset": _load_dataset, "__version__": "3.9.0"}
        return real.get(name) or getattr(_BLANK, name)


class _Finder:
    def find_spec(self, name: str, *_: Any) -> importlib.machinery.ModuleSpec | None:
        if name.partition(".")[0] not in LIBRARIES:
            return None
        return importlib.machinery.ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> ModuleType:
        return _Library(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass


def skip() -> None:
    for name in [name for name in sys.modules if name.partition(".")[0] in LIBRARIES]:
        del sys.modules[name]
    sys.meta_path.insert(0, _Finder())
    for owner in (
        pd.DataFrame,
        pd.Series,
        pd.api.typing.DataFrameGroupBy,
        pd.api.typing.SeriesGroupBy,
    ):
        for name in ("plot", "hist", "boxplot", "style"):
            if hasattr(owner, name):
                setattr(owner, name, _BLANK)
    for name in ("scatter_matrix", "autocorrelation_plot", "lag_plot", "parallel_coordinates"):
        setattr(pd.plotting, name, _BLANK)
    tree.plot_tree = _BLANK
    # These still predict and compute what they would show, which may be the only evaluation.
    for module in (metrics, calibration, inspection, model_selection):
        for name, display in vars(module).items():
            if name.endswith("Display"):
                display.plot = _BLANK
