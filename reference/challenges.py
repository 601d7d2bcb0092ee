"""Asking a student's model about several sets of hidden rows, for the price of one fit."""

from typing import Any

from sklearn.exceptions import NotFittedError

from autograder.checks import Function, Wrong, expect


def predictions(
    function: Function, train: tuple[Any, Any], *tables: Any, method: str = "predict"
) -> list[Any]:
    """What the model from `function(*train)` says of each table.

    Only the first table may make it crash. For a later one that does, there is None.
    """
    outputs = function.through(_fit_and_ask, train, tables, method)
    if outputs is None:
        raise Wrong(
            "The result is not a model with the method that the task asks for.",
            kind="not-a-model",
            advice="Return the fitted model itself, not its predictions or its score.",
        )
    if isinstance(outputs, str):
        raise Wrong(
            "The model has not been fitted.",
            kind="never-refitted",
            advice="Cross-validation fits copies and throws them away. Fit the model that you "
            "return, on all the rows that you are given.",
        )
    return expect(outputs, "the predictions").items(len(tables))


def _fit_and_ask(function: Any, train: tuple[Any, Any], tables: Any, method: str) -> Any:
    """Runs in the sandbox."""
    predict = getattr(function(*train), method, None)
    if predict is None:
        return None
    try:
        outputs = [predict(tables[0].copy())]
    except NotFittedError:
        return "unfitted"
    for table in tables[1:]:
        try:
            outputs.append(predict(table.copy()))
        except Exception:  # the check that wants this table says what it means
            outputs.append(None)
    return outputs
