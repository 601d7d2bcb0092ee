"""Run code that uses what its libraries have since removed, where today's form does the same."""

import re
from collections.abc import Callable
from typing import Any

import pandas as pd

from autograder.tracing.lineage import PANDAS
from autograder.tracing.operations import names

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
    "keras.utils.np_utils": "keras.utils",
    **{f"keras.layers.{old}": "keras.layers" for old in ("core", "recurrent", "convolutional")},
}
_REFUSED = re.compile(r"(?:unexpected keyword argument |not recognized: \{)'(\w+)'")


class Outdated:
    """`found` gets the old names that the code uses. If it is None, they fail as they would."""

    def __init__(self, found: set[str] | None) -> None:
        self._found = found

    def module(self, name: str | None) -> str | None:
        return _MODULES[name] if name in _MODULES and self._note(name) else name

    def attribute(self, owner: Any, name: str) -> Any:
        try:
            return getattr(owner, name)
        except AttributeError:
            if name in _ATTRIBUTES and hasattr(owner, _ATTRIBUTES[name]) and self._note(name):
                return getattr(owner, _ATTRIBUTES[name])
            raise

    def method(self, owner: Any, name: str, args: Any, kwargs: Any) -> tuple[Any, str, Any]:
        """The owner, name and arguments that do the job of a removed method of pandas."""
        if name == "append" and isinstance(owner, PANDAS) and args and self._note(name):
            added = pd.DataFrame(args) if isinstance(args[0], dict) else args[0]
            return pd, "concat", ([owner, added],)
        if name == "fillna" and kwargs.get("method") in ("ffill", "bfill") and self._note("method"):
            return owner, kwargs.pop("method"), args
        return owner, name, args

    def item(self, owner: Any, key: Any) -> Any:
        by_position = (
            type(key) is int and type(owner) is pd.Series and owner.index.dtype.kind == "O"
        )
        if by_position and key not in owner.index and self._note("series[position]"):
            return owner.iloc[key]
        return owner[key]

    def call(self, function: Callable[..., Any], kwargs: dict[str, Any], *args: Any) -> Any:
        for name, value in kwargs.items() if hasattr(function, "get_params") else ():
            if type(value) is str and (name, value) in _VALUES and self._note(f"{name}={value!r}"):
                kwargs[name] = _VALUES[name, value]
        try:
            return function(*args, **kwargs)
        except (TypeError, ValueError) as error:
            name = "".join(_REFUSED.findall(str(error))[:1])
            known = name in {*_KEYWORDS, *_DROPPED, "early_stopping_rounds"}
            if not (known and name in kwargs and self._note(name)):
                raise
        kept = {_KEYWORDS.get(name, "") if k == name else k: v for k, v in kwargs.items()}
        kept.pop("", None)
        if name == "multi_class" and kept.get("solver") == "liblinear":  # now for two classes only
            kept["solver"] = "saga"
        if name == "early_stopping_rounds":  # now a setting of the model, or of `lightgbm.train`
            owner = getattr(function, "__self__", None)
            (args[0].update if owner is None else owner.set_params)(**{name: kwargs[name]})
        return self.call(function, kept, *args)

    def _note(self, name: str) -> bool:
        if self._found is not None:
            self._found.add(name)
        return self._found is not None
