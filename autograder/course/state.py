"""The course's private folder: its secret, its locks and its files."""

import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from autograder.disk import make_folder, write_atomically
from autograder.model import UserError

FOLDER = ".autograder"
SECRET_BYTES = 32
LOCK_SECONDS = 30
RECORD_FILE = "record.db"
POINTER_FILE = "record.json"  # says that the course has a record, and which
_NEED_THE_SECRET = (POINTER_FILE, "results", "portal.db")
_NEW_SECRET = (
    "Restore it from a backup. If there is none, run `openssl rand -hex 32 > {}`, which draws new "
    "hidden data, and grade again."
)


class State:
    """`.autograder/`: for the course's owner alone, or its group in a `groupshared` course."""

    def __init__(self, root: Path, *, shared: bool) -> None:
        self.folder = root / FOLDER
        self._folder_mode, self._file_mode = (0o2770, 0o660) if shared else (0o700, 0o600)

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """Exclude other threads and processes. The system frees the lock if its holder dies."""
        if (held := self.try_lock(name, LOCK_SECONDS)) is None:
            raise UserError(
                f"Another autograder has held {self.folder / 'locks' / name} for {LOCK_SECONDS} "
                "seconds. Wait for it to finish or stop it, and then try again."
            )
        try:
            yield
        finally:
            held.release()

    def try_lock(self, name: str, seconds: float = 0) -> BaseFileLock | None:
        """The lock, for the caller to release, or None if another keeps it for that long."""
        path = self.folder / "locks" / name
        make_folder(path.parent, self._folder_mode)
        lock = FileLock(path, mode=self._file_mode, thread_local=False)
        try:
            lock.acquire(seconds, poll_interval=0.005)
        except Timeout:
            return None
        except (OSError, NotImplementedError) as error:
            raise UserError(
                f"{path} cannot be locked ({error}). Keep the course on a file system that you can "
                "write to and that supports `flock`."
            ) from error
        return lock

    def read(self, name: str) -> bytes | None:
        try:
            return (self.folder / name).read_bytes()
        except FileNotFoundError:
            return None

    def write(self, name: str, data: bytes, *, durable: bool = False) -> None:
        """Replace a file in one step. The caller must hold a lock that covers `name`."""
        path = self.folder / name
        make_folder(path.parent, self._folder_mode)
        write_atomically(path, data, self._file_mode, durable=durable)

    @cached_property
    def secret(self) -> bytes:
        """The key to all hidden data, made on first use."""
        path = self.folder / "secret"
        with self.lock("secret"):
            if (text := self.read("secret")) is None:
                if any((self.folder / name).exists() for name in _NEED_THE_SECRET):
                    raise UserError(f"{path} is missing. {_NEW_SECRET.format(path)}")
                text = f"{secrets.token_hex(SECRET_BYTES)}\n".encode()
                self.write("secret", text, durable=True)
            if self.read(".gitignore") is None:
                self.write(".gitignore", b"*\n")
        text = text.strip()
        cut_short = re.fullmatch(rb"[0-9a-f]*", text) and len(text) < 2 * SECRET_BYTES
        if cut_short or re.search(rb"[\0-\x08]", text):
            raise UserError(f"{path} is cut short or damaged. {_NEW_SECRET.format(path)}")
        return text
