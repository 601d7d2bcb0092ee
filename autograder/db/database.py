"""Transactions on SQLite or PostgreSQL. Writers take turns, and a reader sees one moment."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    Connection,
    Engine,
    Integer,
    NullPool,
    UpdateBase,
    create_engine,
    event,
    inspect,
    text,
)
from sqlalchemy.exc import DBAPIError, IntegrityError, SQLAlchemyError

from autograder.db.tables import metadata
from autograder.model import UserError

HEAD = "2"  # the newest migration, known here because Alembic is slow to import
WAIT_SECONDS = 30
_WRITERS = 0x6175746F  # the number of a PostgreSQL advisory lock


def connect(url: URL, *, pooled: bool = True) -> Engine:
    """An engine on which `begin` opens the transactions, since SQLite's driver opens too few."""
    # SQLite keeps its default journal: WAL mode does not work on network file systems.
    options: dict[str, Any] = {"connect_args": {"timeout": WAIT_SECONDS, "isolation_level": None}}
    if url.get_backend_name() != "sqlite":
        options = {"pool_pre_ping": True}
    options |= {"max_overflow": -1} if pooled else {"poolclass": NullPool}
    try:
        return create_engine(url, **options)
    except (ImportError, SQLAlchemyError) as error:
        raise UserError(f"Install the database driver for {url} ({error}).") from error


def begin(db: Connection, *, lock: str | None = None) -> None:
    """Start a transaction. `lock` is PostgreSQL's statement for keeping other writers out."""
    if db.dialect.name == "sqlite":
        db.exec_driver_sql("BEGIN IMMEDIATE" if lock else "BEGIN")
    elif db.dialect.name == "postgresql":
        wait = f"SET LOCAL lock_timeout = '{WAIT_SECONDS}s'; {lock}"
        db.exec_driver_sql(wait if lock else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")


def cause_of(error: Exception) -> str:
    """The driver's own message on one line, without SQLAlchemy's copy of the statement."""
    return " ".join(str(getattr(error, "orig", error)).split())


class Database:
    """Safe to share between threads. A transaction inside another is part of it."""

    def __init__(self, url: URL) -> None:
        if url.get_backend_name() not in ("sqlite", "postgresql"):
            raise UserError("c.Autograder.db_url must name a PostgreSQL or SQLite database.")
        self.file = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        self.name = str(self.file or url)
        self._engine = connect(url)
        self._thread = threading.local()
        event.listen(self._engine, "after_execute", self._count_change)

    @contextmanager
    def transaction(self, *, writes: bool = False) -> Iterator[Connection]:
        if (outer := getattr(self._thread, "open", None)) is not None:
            if writes and not self._thread.writes:
                raise RuntimeError("A transaction that only reads cannot hold one that writes.")
            yield outer
            return
        try:
            with self._engine.begin() as db:
                begin(db, lock=f"SELECT pg_advisory_xact_lock({_WRITERS})" if writes else None)
                self._thread.open, self._thread.writes = db, writes
                try:
                    yield db
                finally:
                    self._thread.open = None
        except IntegrityError:
            raise  # a fault in our code, which no advice to the user would mend
        except DBAPIError as error:
            cause = cause_of(error)
            raise UserError(
                f"The database {self.name} cannot be used ({cause}). If it is busy, full or out of "
                "reach, mend that and try again; if it is damaged, restore it from a backup."
            ) from error

    def changes(self) -> int:
        """How many inserts, updates and deletes this thread has run."""
        return getattr(self._thread, "changes", 0)

    def _count_change(self, db: Connection, statement: object, *_: object) -> None:
        self._thread.changes = self.changes() + isinstance(statement, UpdateBase)

    def version(self) -> str | None:
        """The latest migration that the database has had, or None if it is empty."""
        with self.transaction() as db:
            if not inspect(db).has_table("alembic_version"):
                return None
            found: str | None = db.scalar(text("SELECT version_num FROM alembic_version"))
            return found

    def migrate(self) -> None:
        from alembic import command
        from alembic.config import Config

        if int(self.version() or 0) > int(HEAD):
            raise UserError(f"{self.name} is from a newer autograder. Upgrade autograder.")
        with self.transaction(writes=True) as db:
            config = Config(attributes={"connection": db})
            folder = str(Path(__file__).with_name("migrations"))
            config.set_main_option("script_location", folder.replace("%", "%%"))
            command.upgrade(config, "head")

    def copy_from(self, other: "Database") -> None:
        """Fill empty tables with the rows of another database of the same version."""
        with other.transaction() as source, self.transaction(writes=True) as db:
            for table in metadata.sorted_tables:
                for rows in source.execute(table.select()).mappings().partitions(500):
                    db.execute(table.insert(), [dict(row) for row in rows])
            self.renumber()

    def renumber(self) -> None:
        """Have PostgreSQL number new rows past those that were added with ids of their own."""
        with self.transaction(writes=True) as db:
            for name, table in metadata.tables.items() if db.dialect.name == "postgresql" else ():
                if "id" in table.c and isinstance(table.c.id.type, Integer):
                    sequence = f"pg_get_serial_sequence('{name}', 'id')"
                    db.exec_driver_sql(f'SELECT setval({sequence}, max(id)) FROM "{name}"')

    def close(self) -> None:
        self._engine.dispose()
