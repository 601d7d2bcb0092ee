"""The API for writing checks. See docs/checks.md."""

from autograder.checks.answers import Answer
from autograder.checks.compare import Case, compare
from autograder.checks.declare import Check, Work, check, preview
from autograder.checks.draw import Draw
from autograder.checks.expect import expect
from autograder.checks.function import Function, Handle
from autograder.checks.loading import Checks, load_checks
from autograder.checks.outcomes import Crashed, Credit, OverLimit, Wrong
from autograder.checks.properties import falsify

__all__ = [
    "Answer",
    "Case",
    "Check",
    "Checks",
    "Crashed",
    "Credit",
    "Draw",
    "Function",
    "Handle",
    "OverLimit",
    "Work",
    "Wrong",
    "check",
    "compare",
    "expect",
    "falsify",
    "load_checks",
    "preview",
]
