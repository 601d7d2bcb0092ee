"""The course's own SQL database: its tables, transactions and migrations."""

from autograder.db.database import Database

__all__ = ["Database"]
