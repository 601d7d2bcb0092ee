"""Self-contained HTML pages, and sanitisers for the notebook that formgrader shows."""

from autograder.reports.audit import audit_page
from autograder.reports.cohort import class_page
from autograder.reports.feedback import feedback_page
from autograder.reports.sanitise import sanitise_cell, sanitise_markdown, sanitise_outputs

__all__ = [
    "audit_page",
    "class_page",
    "feedback_page",
    "sanitise_cell",
    "sanitise_markdown",
    "sanitise_outputs",
]
