"""Small scripts of our own, model-labelled. A comment marks the line and kind of each leak.

`script(name)` puts the imports that a case needs in front of it.
"""

import os
import re
import tomllib
from pathlib import Path

HERE = Path(__file__).parent
CASES = {
    name: source
    for path in sorted(HERE.glob("cases/*.toml"))
    for name, source in tomllib.loads(path.read_text()).items()
}
_NAMES = {
    "sklearn.compose": "ColumnTransformer",
    "sklearn.datasets": "load_breast_cancer load_diabetes load_iris load_wine make_classification",
    "sklearn.decomposition": "PCA",
    "sklearn.ensemble": "RandomForestClassifier",
    "sklearn.feature_selection": "SelectKBest",
    "sklearn.impute": "SimpleImputer",
    "sklearn.linear_model": "LinearRegression LogisticRegression Ridge SGDClassifier",
    "sklearn.metrics": "accuracy_score f1_score mean_absolute_error roc_auc_score",
    "sklearn.model_selection": """GridSearchCV GroupKFold KFold StratifiedKFold TimeSeriesSplit
        cross_val_predict cross_val_score train_test_split""",
    "sklearn.neighbors": "KNeighborsClassifier",
    "sklearn.pipeline": "make_pipeline",
    "sklearn.preprocessing": "LabelEncoder MinMaxScaler OneHotEncoder StandardScaler",
    "sklearn.tree": "DecisionTreeClassifier",
}
_SNIPPETS = {
    "CHURN": 'df = pd.read_csv("churn.csv")\nnum = list(df.columns[:8])',
    "DEMAND": 'df = pd.read_csv("demand.csv", parse_dates=["date"])',
    "CANCER": "X, y = load_breast_cancer(return_X_y=True)",
    "SPLIT": "Xa, Xb, ya, yb = train_test_split(X, y, stratify=y, random_state=1)",
    "SCORE": "print(DecisionTreeClassifier(max_depth=3).fit(Xa, ya).score(Xb, yb))",
    "FORECAST": (
        "past, future = df.iloc[:-90], df.iloc[-90:]\n"
        "model = Ridge().fit(past[cols], past['units'])\n"
        "print(mean_absolute_error(future['units'], model.predict(future[cols])))"
    ),
}


def script(name):
    body = re.sub(r"^[A-Z]+$", lambda m: _SNIPPETS[m[0]], CASES[name], flags=re.MULTILINE)
    imports = [
        f"from {module} import {each}"
        for module, names in _NAMES.items()
        for each in names.split()
        if each in body
    ]
    return "\n".join(["import numpy as np", "import pandas as pd", *imports, "", body])


def expected(source):
    """The verdict, and the kind of leak on each marked line."""
    lines = enumerate(source.splitlines(), 1)
    leaks = {n: found[1] for n, line in lines if (found := re.search(r"# (\w+-leak)$", line))}
    return "leak" if leaks else "inconclusive" if "# inconclusive" in source else "clean", leaks


def sample():
    """Every sixth case, or all of them with AUTOGRADER_TEST_EVERY_CASE, which CI sets."""
    return list(CASES)[:: 1 if os.environ.get("AUTOGRADER_TEST_EVERY_CASE") else 6]
