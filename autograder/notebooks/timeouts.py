"""The time that one cell may take."""

import pickle

from autograder.model import Assignment, Cell, UserError

NO_TIMEOUT = 24 * 3600


def as_seconds(timeout: float | None) -> float:
    """In nbgrader, None, 0 and a negative number all mean no limit."""
    return timeout if timeout and timeout > 0 else NO_TIMEOUT


def cell_seconds(assignment: Assignment, cell: Cell) -> float:
    if assignment.timeout_func is None:
        return assignment.limits.cell_seconds
    from nbformat import from_dict  # slow to import

    function = pickle.loads(assignment.timeout_func)  # the instructor's own
    node = {"cell_type": "code", "id": cell.id, "source": cell.code, "metadata": cell.metadata}
    try:
        return as_seconds(function(from_dict(node | {"outputs": [], "execution_count": None})))
    except Exception as error:
        if cell.role not in ("given", "test"):  # no student's cell may stop the class
            return assignment.limits.cell_seconds
        raise UserError(
            f"c.Execute.timeout_func raised {error!r} on a cell of {assignment.name}. "
            "Make it return a number of seconds for every code cell."
        ) from error
