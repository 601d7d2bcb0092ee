"""Run code that uses what its libraries have since removed, where today's form does the same."""

import ast
import builtins
import importlib
import re
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd
from pandas.api.typing import DataFrameGroupBy
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer

from autograder.tracing.lineage import PANDAS
from autograder.tracing.operations import names
from autograder.tracing.rewrite import DETACHED, parse

_ATTRIBUTES = {
    "NaN": "nan", "NAN": "nan", "Inf": "inf", "float": "float64", "int": "int64",
    "object": "object_", "as_matrix": "to_numpy", "iteritems": "items", "applymap": "map",
    "get_feature_names": "get_feature_names_out", "with_column": "with_columns",
    "groupby": "group_by",
}  # fmt: skip
_KEYWORDS = {
    "base_estimator": "estimator", "sparse": "sparse_output", "n_alphas": "alphas",
    "columns": "schema", "lr": "learning_rate", "nb_epoch": "epochs",
}  # fmt: skip
# These say how a model learns or what is printed, and never from which rows.
_DROPPED = names("""normalize multi_class min_impurity_split presort algorithm iid squared verbose
    verbose_eval eval_metric infer_datetime_format""")
_VALUES = {
    ("max_features", "auto"): "sqrt", ("criterion", "mse"): "squared_error",
    ("loss", "deviance"): "log_loss", ("loss", "log"): "log_loss", ("penalty", "none"): None,
}  # fmt: skip
_MODULES = {
    "sklearn.cross_validation": "sklearn.model_selection",
    "sklearn.grid_search": "sklearn.model_selection",
    "sklearn.datasets.samples_generator": "sklearn.datasets",
    "keras.utils.np_utils": "keras.utils",
    **{f"keras.layers.{old}": "keras.layers" for old in ("core", "recurrent", "convolutional")},
}
_EXPERIMENTAL = {
    "sklearn.model_selection": "halving_search_cv",
    "sklearn.impute": "iterative_imputer",
}
_REFUSED = re.compile(
    r"(?:unexpected keyword argument |not recognized: \{|Invalid parameter )'(\w+)'"
)
_RENAMED = re.compile(r"'(\w+)' is no longer supported for offsets. Please use '(\w+)'")
_OF_NUMBERS = names("corr cov mean median std var skew quantile")  # these once passed over text
_PRINT = re.compile(r"^([ \t]*)print[ \t]+([^(=\s].*?)([ \t]+#[^'\"\n]*)?$", re.MULTILINE)
_IN_PLACE = names("fillna replace clip interpolate ffill bfill mask where")
_COLUMN = "_written_column"


class Outdated:
    """`found` gets the old names that the code uses. If it is None, they fail as they would."""

    def __init__(self, found: set[str] | None) -> None:
        self._found = found

    def install(self, sources: Iterable[str]) -> None:
        """Change the libraries themselves, for the rest of a throwaway process."""
        if self._found is None:
            return
        # Older code finds its text columns by `dtype == object`.
        if not any(re.search(r"""['"]str['"]""", source) for source in sources):
            pd.set_option("future.infer_string", False)
        setattr(builtins, DETACHED, self._is_detached)
        set_params = BaseEstimator.set_params  # which is how a search tries its candidates
        BaseEstimator.set_params = lambda model, **new: self.call(set_params, new, model)

    def parse(self, source: str, filename: str) -> list[ast.stmt]:
        try:
            statements = parse(source, filename)
        except SyntaxError as error:
            if "call to 'print'" not in error.msg or not self._note("print value"):
                raise
            statements = parse(_PRINT.sub(r"\1print(\2)", source), filename)
        for each in statements:
            if isinstance(each, ast.ImportFrom) and each.module in _MODULES:
                each.module = _MODULES[each.module] if self._note(each.module) else each.module
            if isinstance(each, ast.ImportFrom) and each.names[0].name == "*":
                self._enable(each.module)
        return statements

    def _enable(self, module: str | None) -> None:
        """`import *` now asks for a module's experimental names too, and fails on them."""
        if module in _EXPERIMENTAL and self._found is not None:
            importlib.import_module(f"sklearn.experimental.enable_{_EXPERIMENTAL[module]}")

    def statement(self, statement: ast.stmt) -> Any:
        return statement if self._found is None else _ChainedWrites().visit(statement)

    def attribute(self, owner: Any, name: str) -> Any:
        try:
            return getattr(owner, name)
        except AttributeError:
            if name in _ATTRIBUTES and hasattr(owner, _ATTRIBUTES[name]) and self._note(name):
                return getattr(owner, _ATTRIBUTES[name])
            raise

    def method(self, owner: Any, name: str, args: Any, kwargs: Any) -> tuple[Any, str, Any]:
        """The owner, name and arguments that do the job of a method which no longer runs."""
        if name in ("cuda", "to") and hasattr(owner, "cpu"):  # a sandbox has no graphics card
            on_card = name == "cuda" or (len(args) == 1 and str(args[0]).startswith("cuda"))
            return (owner, "cpu", ()) if on_card and self._note("cuda") else (owner, name, args)
        if not isinstance(owner, PANDAS):
            return owner, name, args
        if name == "append" and args and self._note(name):
            added = pd.DataFrame(args) if isinstance(args[0], dict) else args[0]
            return pd, "concat", ([owner, added],)
        if name == "fillna" and kwargs.get("method") in ("ffill", "bfill") and self._note("method"):
            return owner, kwargs.pop("method"), args
        if name == "drop" and len(args) == 2 and self._note("drop(labels, 1)"):
            args, kwargs["axis"] = args[:1], args[1]
        if name == "drop" and {"columns", "axis"} <= kwargs.keys() and self._note("axis"):
            del kwargs["axis"]
        return owner, name, args

    def item(self, owner: Any, key: Any) -> Any:
        by_position = (
            type(key) is int and type(owner) is pd.Series and owner.index.dtype.kind == "O"
        )
        if by_position and key not in owner.index and self._note("series[position]"):
            return owner.iloc[key]
        return owner[key]

    def call(self, function: Callable[..., Any], kwargs: dict[str, Any], *args: Any) -> Any:
        called = str(getattr(function, "__name__", ""))
        sets_up = hasattr(function, "get_params") or called == "set_params"
        for name, value in kwargs.items() if sets_up else ():
            if type(value) is str and (name, value) in _VALUES and self._note(f"{name}={value!r}"):
                kwargs[name] = _VALUES[name, value]
        try:
            result = function(*args, **kwargs)
        except (TypeError, ValueError) as error:
            if self._found is None or not (again := self._mended(function, kwargs, args, error)):
                raise
            return self.call(*again)
        if called == "replace" and isinstance(result, PANDAS) and self._found is not None:
            # A column whose every text is replaced by a number once became numeric.
            return result if kwargs.get("inplace") else result.infer_objects()
        return result

    def _mended(self, function: Any, kwargs: Any, args: Any, error: Exception) -> Any:
        """Today's form of a call that failed, as the arguments of `call`, if we know of one."""
        owner, called = getattr(function, "__self__", None), str(getattr(function, "__name__", ""))
        if (alias := _RENAMED.search(str(error))) and alias[1] in map(str, args[:1]):
            self._note(f"{called}({alias[1]!r})")
            return function, kwargs, alias[2], *args[1:]
        of_table = isinstance(owner, pd.DataFrame | DataFrameGroupBy) and called in _OF_NUMBERS
        if of_table and "numeric_only" not in kwargs:
            self._note(f"{called}() over text")
            return function, kwargs | {"numeric_only": True}, *args
        if "random_state has no effect" in str(error) and "random_state" in kwargs:
            self._note("random_state without shuffle")
            return function, {k: v for k, v in kwargs.items() if k != "random_state"}, *args
        name, kept = "".join(_REFUSED.findall(str(error))[:1]), dict(kwargs)
        if name not in kept:
            return None
        value = kept.pop(name)
        if name in _KEYWORDS:
            kept[_KEYWORDS[name]] = value
        elif name == "early_stopping_rounds":  # now a setting of the model, or of `lightgbm.train`
            (args[0].update if owner is None else owner.set_params)(**{name: value})
        elif name == "categorical_features" and called == "OneHotEncoder":
            function, args = ColumnTransformer, ([("codes", function(**kept), value)],)
            kept = {"remainder": "passthrough", "sparse_threshold": 1}
        elif name not in _DROPPED:
            return None
        if name == "multi_class" and kept.get("solver") == "liblinear":  # now for two classes only
            kept["solver"] = "saga"
        self._note(name)
        return function, kept, *args

    def _is_detached(self, table: Any, column: Any) -> bool:
        taken = isinstance(table, pd.DataFrame) and isinstance(column, pd.Series)
        return taken and column.name in table.columns and self._note("chained assignment")

    def _note(self, name: str) -> bool:
        if self._found is not None:
            self._found.add(name)
        return self._found is not None


class _ChainedWrites(ast.NodeTransformer):
    """`df["a"][rows] = 0` and `df.a.fillna(0, inplace=True)` once changed `df`, and not a copy."""

    def visit_Assign(self, node: ast.Assign) -> Any:
        write = node.targets[0]
        if not isinstance(write, ast.Subscript):
            return node
        indexer = isinstance(write.value, ast.Attribute) and write.value.attr in ("loc", "iloc")
        return self._written_back(node, write.value if indexer else write)

    def visit_Expr(self, node: ast.Expr) -> Any:
        match node.value:
            case ast.Call(ast.Attribute() as method, _, options) if (
                any(option.arg == "inplace" for option in options) and method.attr in _IN_PLACE
            ):
                return self._written_back(node, method)
        return node

    def _written_back(self, node: ast.stmt, write: Any) -> Any:
        match column := write.value:
            case ast.Subscript(ast.Name(table), ast.Name() | ast.Constant()) | ast.Attribute(
                ast.Name(table)
            ):
                taken, write.value = ast.unparse(column), ast.Name(_COLUMN, ast.Load())
            case _:
                return node
        block: Any = ast.parse(
            f"if True:\n {_COLUMN} = {taken}\n"
            f" if {DETACHED}({table}, {_COLUMN}): {taken} = {_COLUMN}.infer_objects()"
        ).body[0]
        for part in (write.value, *ast.walk(block)):
            ast.copy_location(part, node)
        block.body.insert(1, node)
        return block
