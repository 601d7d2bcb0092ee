"""Self-contained HTML pages, and sanitisers for the notebook that formgrader shows."""

from autograder.reports.feedback import feedback_page
from autograder.reports.sanitise import sanitise_cell, sanitise_markdown, sanitise_outputs

__all__ = ["feedback_page", "sanitise_cell", "sanitise_markdown", "sanitise_outputs"]
