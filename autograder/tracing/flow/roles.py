"""What sort of operation a call is, as far as the audit cares."""

from typing import Any

from autograder.tracing.flow.following import Operation, names
from autograder.tracing.flow.records import Kind

# A list of categories may be taken from all rows.
_LISTINGS = names("get_dummies factorize unique Categorical codes ngroup crosstab label_binarize")
_ENCODERS = names("""LabelEncoder OneHotEncoder OrdinalEncoder LabelBinarizer MultiLabelBinarizer
    DictVectorizer CountVectorizer FunctionTransformer""")
_LENDERS = (
    "pandas.core.groupby",
    "pandas.core.window",
    "pandas.core.indexing",
    "pandas.api.typing",
)


def kind_of(operation: Operation) -> Kind:
    """Of a table that this operation makes, when we cannot tell whose rows it has."""
    if any(tag.rows for _, tag in operation.operands):
        return "derived"
    if operation.name.startswith(("read_", "load", "fetch_", "genfromtxt")):
        return "file"
    return "simulated" if operation.name.startswith("make_") else "generated"


def role_of(operation: Operation) -> str:
    name, receiver = operation.name, operation.receiver
    if name in _LISTINGS or (name == "astype" and "category" in map(str, operation.args)):
        return "categories"
    if name in ("map", "replace") and len(operation.operands) == 1:
        return "categories"  # by a dict that we did not see made, which numbers them
    if not name.startswith("fit") and not operation.module.startswith(
        "sklearn.preprocessing._data"
    ):
        return ""
    if _only_encodes(receiver):
        return "categories"
    given = len(operation.args) > 1 or "y" in operation.kwargs
    needed = hasattr(receiver, "get_support") or hasattr(receiver, "predict")
    return "supervised" if given and (needed or "Target" in type(receiver).__name__) else "fit"


def stands_for_rows(value: Any) -> bool:
    """Whether it is a `groupby`, a window, a `loc` or an accessor such as `dt`."""
    kind = type(value)
    return kind.__module__.startswith("pandas") and (
        kind.__module__.startswith(_LENDERS)
        or kind.__name__.endswith(("Methods", "Properties", "Accessor", "Resampler"))
    )


def _only_encodes(estimator: Any) -> bool:
    parts = getattr(estimator, "transformers", None) or getattr(estimator, "steps", None)
    if parts:
        return all(isinstance(part[1], str) or _only_encodes(part[1]) for part in parts)
    return type(estimator).__name__ in _ENCODERS
