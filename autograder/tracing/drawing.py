"""Drawing runs as it does outside, but nothing is rendered, and a missing library is no error."""

import dis
import importlib.machinery
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

LIBRARIES = frozenset(
    """matplotlib mpl_toolkits pylab seaborn plotly bokeh altair missingno graphviz pydotplus pydot
    cufflinks plotnine yellowbrick scikitplot wordcloud chart_studio folium
    pandas_profiling ydata_profiling google""".split()  # noqa: SIM905
)


class Blank:
    """Accepts anything."""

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


class _Library(ModuleType):
    def __getattr__(self, name: str) -> Any:
        return [] if name == "__all__" else getattr(_BLANK, name)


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
