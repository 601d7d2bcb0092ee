"""A deliberately weak model, which a fair check must not give full marks."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from autograder.leaks.metrics import Target
from autograder.tracing.records import Floats

_COLUMNS, _DEPTH = 30, 3


def one_column_tree(task: Target, X: Any, y: Any, X_new: Any) -> Floats:
    """Predictions of the small tree that does best on one numeric column, if there is one."""
    labels = task.encode(y)
    tables = isinstance(X, pd.DataFrame | np.ndarray) and X.ndim == 2
    if not tables or (task.metric.probabilities and len(np.unique(labels)) != 2):
        return np.empty(0)
    old, new = (pd.DataFrame(each).select_dtypes(["number", "bool"]) for each in (X, X_new))
    # With one column in all, such a tree may be as good as any model.
    if np.shape(X)[1] < 2 or old.empty or not old.columns.equals(new.columns):
        return np.empty(0)
    old, new = (np.nan_to_num(t.to_numpy(np.float32, na_value=np.nan)) for t in (old, new))
    kind = DecisionTreeClassifier if task.discrete else DecisionTreeRegressor

    def predictions(column: int, rows: Floats) -> Floats:
        tree = kind(max_depth=_DEPTH, random_state=0).fit(old[:, [column]], labels)
        if task.metric.probabilities:
            return np.asarray(tree.predict_proba(rows[:, [column]])[:, -1])
        return np.asarray(tree.predict(rows[:, [column]]))

    sign = 1 if task.metric.higher_is_better else -1
    columns = range(min(old.shape[1], _COLUMNS))
    return predictions(
        max(columns, key=lambda c: sign * task.metric(labels, predictions(c, old))), new
    )
