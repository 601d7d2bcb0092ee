"""Each worker keeps the answer keys that it has used, so a reference runs once for a class."""

import threading
from typing import TYPE_CHECKING

from autograder.model import Assignment
from autograder.sandbox import Sandbox

if TYPE_CHECKING:
    from autograder.judge.answer_key import AnswerKey

_KEPT = 16
_local = threading.local()  # a key's sandbox serves one conversation at a time


def answer_key_for(assignment: Assignment, sandbox: Sandbox) -> "AnswerKey | None":
    if assignment.reference is None:
        return None
    # Imported here, so that a plain nbgrader course never pays for pandas and Hypothesis.
    from autograder.judge.answer_key import AnswerKey

    keys: dict[tuple[str, bool], AnswerKey] = vars(_local).setdefault("keys", {})
    name = assignment.name, assignment.public
    key = keys.pop(name, None)
    if key is not None and (key.assignment != assignment or key.sandbox is not sandbox):
        key.close()
        key = None
    keys[name] = key = key or AnswerKey(assignment, assignment.reference, sandbox)
    if len(keys) > _KEPT:
        keys.pop(next(iter(keys))).close()
    return key
