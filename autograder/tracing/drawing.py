"""Drawing runs as it does outside, but nothing is rendered, and a missing library is no error."""

import importlib.machinery
import sys
from types import ModuleType
from typing import Any
from unittest.mock import MagicMock

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

LIBRARIES = frozenset(
    """matplotlib mpl_toolkits pylab seaborn plotly bokeh altair missingno graphviz pydotplus pydot
    cufflinks plotnine yellowbrick scikitplot wordcloud chart_studio folium
    pandas_profiling ydata_profiling google""".split()  # noqa: SIM905
)


class _Library(ModuleType):
    def __getattr__(self, name: str) -> Any:
        return [] if name == "__all__" else getattr(MagicMock(), name)


class _Finder:
    """Comes last, so it stands in only for what is not installed, Colab's helpers included."""

    def find_spec(self, name: str, *_: Any) -> importlib.machinery.ModuleSpec | None:
        parent = sys.modules.get(name.partition(".")[0])
        absent = parent is None or isinstance(parent, _Library) or name.startswith("google.colab")
        if name.partition(".")[0] not in LIBRARIES or not absent:
            return None
        return importlib.machinery.ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> ModuleType:
        return _Library(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass


def prepare() -> None:
    sys.meta_path.append(_Finder())
    plt.switch_backend("agg")
    plt.show = plt.pause = plt.waitforbuttonpress = lambda *_, **__: plt.close("all")  # type: ignore[assignment]
    Figure.tight_layout = lambda *_, **__: None  # type: ignore[method-assign]
    Figure.savefig = lambda *_, **__: None  # type: ignore[method-assign]
