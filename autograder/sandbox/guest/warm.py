"""What is imported and exercised once, before any sandbox is forked."""

import importlib
import importlib.util
import io
import warnings

import joblib
import threadpoolctl
from joblib.parallel import SequentialBackend

from autograder.sandbox import inside
from autograder.sandbox.guest import system, tuning

# Nothing experimental: an import that fails for the student must fail here too.
_SKLEARN = """
    calibration cluster compose datasets decomposition dummy ensemble feature_extraction.text
    feature_selection impute linear_model metrics model_selection naive_bayes neighbors
    neural_network pipeline preprocessing svm tree
"""
_OTHERS = "asyncio statistics numpy.testing pandas scipy.stats matplotlib.pyplot"
# Named here, not imported: it belongs to a higher layer, and is out of sight after the fork.
_TRACING = "autograder.tracing"


class _InProcess(SequentialBackend):  # type: ignore[misc]
    supports_inner_max_num_threads = True  # as loky, for which it stands in


def up(mode: str) -> None:
    for name in (*_OTHERS.split(), *(f"sklearn.{part}" for part in _SKLEARN.split())):
        importlib.import_module(name)
    # Workers cost seconds to start, and would run out of the tracer's sight.
    for backend in ("loky", "multiprocessing", "threading"):
        joblib.register_parallel_backend(backend, _InProcess)
    # Under Landlock a fork cannot read /proc/self/maps. The other way to list libraries works.
    threadpoolctl._HAS_PROCFS = False
    if mode == "landlock":
        system.do_without_dev_shm()
    system.own_up_to_kills()
    inside.replace_entropy()
    with warnings.catch_warnings(action="ignore"):
        _exercise()
    importlib.import_module("autograder.sandbox.guest.kernel")
    if importlib.util.find_spec(_TRACING):
        importlib.import_module(_TRACING)
    tuning.settle_memory()


def _exercise() -> None:
    """Fill the caches and lazy imports that nearly every notebook would pay for."""
    import numpy as np
    import pandas as pd
    from matplotlib.figure import Figure
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.tree import DecisionTreeClassifier

    joblib.cpu_count(only_physical_cores=True)  # remembered, and not to be found out later
    table = pd.read_csv(io.StringIO("a,b\n" + "1.5,0\n2.5,1\n" * 10))
    table.describe()._repr_html_()
    repr(table), repr(np.ones(2))
    for model in (LogisticRegression(), DecisionTreeClassifier(random_state=0)):
        pipeline = make_pipeline(SimpleImputer(), StandardScaler(), model)
        cross_val_score(pipeline, table[["a"]], table["b"], cv=4, scoring="f1")
    figure = Figure(figsize=(1, 1))
    figure.subplots().plot([0, 1])
    figure.savefig(io.BytesIO(), format="png")
