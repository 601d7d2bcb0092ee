"""Audit any notebook or script for leaks by running it. See docs/audit.md."""

from autograder.audit.check import assert_clean
from autograder.audit.files import Document, files_beside, read_document
from autograder.audit.verdict import Audit, audit

__all__ = ["Audit", "Document", "assert_clean", "audit", "files_beside", "read_document"]
