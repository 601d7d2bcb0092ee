"""The portal's own records, in `.autograder/portal.db`. Grades are in the gradebook, not here."""

import sqlite3
import threading
from typing import Any

from autograder.course.state import State
from autograder.model import UserError

FILE = "portal.db"
VERSION = 1
SCHEMA = f"""
CREATE TABLE IF NOT EXISTS links (
    digest TEXT PRIMARY KEY, person TEXT NOT NULL, instructor INTEGER NOT NULL
);
CREATE TABLE IF NOT EXISTS attempts (
    id INTEGER PRIMARY KEY, assignment TEXT NOT NULL, student TEXT NOT NULL, time TEXT NOT NULL,
    post TEXT NOT NULL, placed INTEGER NOT NULL DEFAULT 0,
    runs_wanted INTEGER NOT NULL DEFAULT 1, runs_done INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX IF NOT EXISTS attempts_by_student ON attempts (assignment, student);
PRAGMA user_version = {VERSION};
"""


class Database:
    """One connection for all threads. Each statement is on disk when it returns."""

    def __init__(self, state: State) -> None:
        _ = state.secret  # makes the private folder, and keeps it out of Git
        self._path = state.folder / FILE
        self._lock = threading.Lock()
        with state.lock("portal-database"):
            if not self._path.exists():
                state.write(FILE, b"")  # with the folder's private mode
            self._connection = sqlite3.connect(
                self._path, timeout=60, isolation_level=None, check_same_thread=False
            )
            self._connection.row_factory = sqlite3.Row
            version = self.run("PRAGMA user_version")[0][0]
            if version > VERSION:
                raise UserError(f"{self._path} is from a newer autograder. Upgrade.")
            if version < VERSION:
                self._connection.executescript(SCHEMA)

    def run(self, statement: str, *values: Any) -> list[sqlite3.Row]:
        with self._lock:
            try:
                return self._connection.execute(statement, values).fetchall()
            except sqlite3.DatabaseError as error:
                raise UserError(f"{self._path} cannot be used: {error}.") from error
