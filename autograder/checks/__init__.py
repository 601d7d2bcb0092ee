"""The API for writing checks. See docs/checks.md."""

from autograder.checks.answers import Answer
from autograder.checks.cases import matches_reference
from autograder.checks.compare import Case, compare
from autograder.checks.declare import Check, Work, check, preview
from autograder.checks.draw import Draw
from autograder.checks.expect import expect
from autograder.checks.function import Function, Handle
from autograder.checks.invariants import assert_seeded, assert_unchanged
from autograder.checks.loading import Checks, load_checks
from autograder.checks.outcomes import Crashed, Credit, OverLimit, Untested, Wrong
from autograder.checks.properties import falsify
from autograder.checks.views import as_partition, predictions_on, unordered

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
    "Untested",
    "Work",
    "Wrong",
    "as_partition",
    "assert_seeded",
    "assert_unchanged",
    "check",
    "compare",
    "expect",
    "falsify",
    "load_checks",
    "matches_reference",
    "predictions_on",
    "preview",
    "unordered",
]
