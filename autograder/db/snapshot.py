"""Copy a database, as it is at one moment, into an SQLite file."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import URL, Table, inspect
from sqlalchemy.exc import DBAPIError

from autograder.db.database import WAIT_SECONDS, begin, cause_of, connect
from autograder.model import UserError


@contextmanager
def snapshot(
    url: URL, file: Path, tables: Iterable[Table], create: Callable[[URL], None]
) -> Iterator[None]:
    """Copy the database as it is when the block is entered. The file is whole after the block.

    SQLite is copied on entering. A server keeps that moment for us, so its rows are read on
    leaving, when the caller has let writers go on. `create` makes the tables for them.
    """
    try:
        if url.get_backend_name() == "sqlite":
            with closing(sqlite3.connect(file)) as copy:
                copy.execute("PRAGMA synchronous = OFF")
                with closing(sqlite3.connect(url.database or "", WAIT_SECONDS)) as source:
                    source.execute("BEGIN")
                    source.execute("SELECT count(*) FROM sqlite_master")  # takes the lock
                    source.backup(copy)
                yield
                if (found := copy.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                    raise sqlite3.DatabaseError(found)
            return
        with connect(url, pooled=False).begin() as db:
            begin(db)
            present = set(inspect(db).get_table_names())  # the first query fixes the moment
            yield
            create(target := URL.create("sqlite", database=str(file)))
            with connect(target, pooled=False).begin() as to:
                begin(to)
                for table in (each for each in tables if each.name in present):
                    table.create(to, checkfirst=True)
                    query = table.select().order_by(*table.primary_key)
                    for rows in db.execute(query.execution_options(yield_per=200)).partitions():
                        to.execute(table.insert(), [row._asdict() for row in rows])
    except (sqlite3.Error, DBAPIError) as error:
        cause = cause_of(error)
        name = url.database if url.get_backend_name() == "sqlite" else url
        raise UserError(
            f"The database {name} could not be copied ({cause}). If it is busy or a disk is full, "
            "mend that and try again; if it is damaged, restore it from an earlier backup."
        ) from error
