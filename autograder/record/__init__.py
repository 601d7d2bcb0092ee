"""The record of the term: read its facts as grades, and add to them."""

from autograder.record.record import Record

__all__ = ["Record"]
