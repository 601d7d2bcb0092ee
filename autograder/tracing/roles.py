"""What sort of operation a call is, as far as leaks go."""

from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils import get_tags

from autograder.tracing.lineage import library_of
from autograder.tracing.operations import Operation, names
from autograder.tracing.records import Change, SourceKind, Strength

# A list of categories may be taken from all rows.
_LISTINGS = names(
    "get_dummies factorize unique Categorical codes ngroup crosstab label_binarize set "
    "to_dummies to_categorical one_hot"
)
_ENCODERS = names("""LabelEncoder OneHotEncoder OrdinalEncoder LabelBinarizer MultiLabelBinarizer
    DictVectorizer CountVectorizer FunctionTransformer""")
# With other values for these, an encoder keeps the categories or words that are common.
_BY_COUNT = {
    "min_frequency": None,
    "max_categories": None,
    "max_features": None,
    "min_df": 1,
    "max_df": 1,
}
_ASSOCIATIONS = names("""corr corrwith corrcoef pearsonr spearmanr ttest_ind f_classif f_regression
    chi2 mutual_info_classif mutual_info_regression""")
_LENDERS = (
    "pandas.core.groupby",
    "pandas.core.window",
    "pandas.core.indexing",
    "pandas.api.typing",
)


def kind_of(operation: Operation) -> SourceKind:
    """Of a table that this operation makes, when we cannot tell whose rows it has."""
    if any(tag.rows for _, tag in operation.operands):
        return "derived"
    if operation.name.startswith(("read_", "scan_", "load", "fetch_", "genfromtxt")):
        return "file"
    return "simulated" if operation.name.startswith("make_") else "generated"


def role_of(operation: Operation, outcomes: set[str], change: Change | None) -> str:
    """`outcomes` are the names of the columns that hold labels."""
    name, receiver = operation.name, operation.receiver
    if name in _ASSOCIATIONS:
        columns = set(map(str, getattr(receiver, "columns", ())))
        return "supervised" if len(operation.operands) > 1 or columns & outcomes else ""
    if name in ("permutation", "permuted", "shuffle"):
        return "misaligned"
    if name == "crosstab" and any(str(getattr(a, "name", "")) in outcomes for a in operation.args):
        return "supervised"
    if name in _LISTINGS or (name == "astype" and "category" in map(str, operation.args)):
        return "categories"
    if name in ("map", "replace") and len(operation.operands) == 1:
        # A dict that we did not see made numbers them, unless it follows the labels.
        fills = bool(operation.args) and isinstance(operation.args[0], int | float)
        return "" if fills or (change and len(change.labels)) else "categories"
    if operation.module.startswith("sklearn.preprocessing._data") and receiver is None:
        return "fit"  # `scale` and the like
    if not (isinstance(receiver, BaseEstimator) and name.startswith(("fit", "transform"))):
        return ""
    encodes = _encodes(receiver)
    # A change may add a category, as to a postcode that was read as a number.
    adds_values = change and len(change.features) and change.strength < Strength.WITHIN_RANGE
    if all(encodes) or (adds_values and any(encodes)):
        return "categories"
    given = len(operation.args) > 1 or "y" in operation.kwargs
    needed = hasattr(receiver, "get_support") or get_tags(receiver).target_tags.required
    return "supervised" if given and needed else "fit"


def stands_for_rows(value: Any) -> bool:
    """Whether it is a `groupby`, a window, a `loc` or an accessor such as `dt`."""
    kind = type(value)
    return kind.__module__.startswith("pandas") and (
        kind.__module__.startswith(_LENDERS)
        or kind.__name__.endswith(("Methods", "Properties", "Accessor", "Resampler"))
    )


def table_of(owner: Any) -> Any:
    """What `owner[key] = value` writes to."""
    return owner.obj if type(owner).__module__ == "pandas.core.indexing" else owner


def _encodes(estimator: Any) -> list[bool]:
    """For each of its parts, whether that only lists categories."""
    parts = getattr(estimator, "transformers", None) or getattr(estimator, "steps", None)
    if parts:
        return [
            each for part in parts if not isinstance(part[1], str) for each in _encodes(part[1])
        ]
    constant = getattr(estimator, "strategy", None) == "constant"
    counts = any(getattr(estimator, name, usual) != usual for name, usual in _BY_COUNT.items())
    stock = library_of(estimator) == "sklearn" and type(estimator).__name__ in _ENCODERS
    return [(stock and not counts) or constant]
