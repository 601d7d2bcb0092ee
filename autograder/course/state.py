"""The course's private folder, and writing files so that a reader never sees half of one."""

import os
import secrets
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import msgspec
from filelock import FileLock

from autograder.model import UserError

FOLDER = ".autograder"
SECRET_BYTES = 32
T = TypeVar("T")


def write_atomically(path: Path, data: bytes, mode: int, *, durable: bool = False) -> None:
    """Replace `path` in one step. Hold a lock: writers of one path share a temporary name."""
    draft = path.with_name(f".{path.name}.tmp")
    draft.unlink(missing_ok=True)  # left by a run that was killed
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            draft.chmod(mode)
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def write_output(path: Path, data: bytes, *, shared: bool) -> None:
    """Write a file that the user named, for their eyes only, or their group's if `shared`."""
    try:
        if path.exists() and not path.is_file():  # such as /dev/stdout
            path.write_bytes(data)
        else:
            make_folder(path.parent, None)
            write_atomically(path.resolve(), data, 0o660 if shared else 0o600)
    except OSError as error:
        raise UserError(f"{path} cannot be written: {error.strerror}.") from error


def make_folder(path: Path, mode: int | None) -> None:
    """Create `path` and its missing parents, with `mode` whatever the umask, if one is given."""
    if not path.is_dir():
        make_folder(path.parent, mode)
        path.mkdir(0o777 if mode is None else mode, exist_ok=True)
        if mode is not None:
            path.chmod(mode)


class State:
    """`.autograder/`: for the course's owner alone, or its group in a `groupshared` course."""

    def __init__(self, root: Path, *, shared: bool) -> None:
        self.folder = root / FOLDER
        self._folder_mode, self._file_mode = (0o2770, 0o660) if shared else (0o700, 0o600)

    def lock(self, name: str) -> AbstractContextManager[object]:
        """Exclude other threads and processes. The system frees the lock if its holder dies."""
        path = self.folder / "locks" / name
        make_folder(path.parent, self._folder_mode)
        return FileLock(path, mode=self._file_mode).acquire(poll_interval=0.005)

    def read(self, name: str) -> bytes | None:
        try:
            return (self.folder / name).read_bytes()
        except FileNotFoundError:
            return None

    def load(self, name: str, kind: type[T]) -> T | None:
        """A JSON record that cannot be made again, so that damage is an error."""
        if (data := self.read(name)) is None:
            return None
        try:
            if msgspec.json.decode(data, type=dict).get("version") != 1:
                raise UserError(f"{self.folder / name} is from a newer autograder. Upgrade.")
            return msgspec.json.decode(data, type=kind)
        except msgspec.DecodeError as error:
            raise UserError(f"{self.folder / name} is damaged ({error}). Restore it.") from None

    def write(self, name: str, data: bytes, *, durable: bool = False) -> None:
        """Hold a lock that covers `name`."""
        path = self.folder / name
        make_folder(path.parent, self._folder_mode)
        write_atomically(path, data, self._file_mode, durable=durable)

    @cached_property
    def secret(self) -> bytes:
        """The key to all hidden data, made on first use."""
        with self.lock("secret"):
            if self.read(".gitignore") is None:
                self.write(".gitignore", b"*\n")
            if (text := self.read("secret")) is None:
                text = f"{secrets.token_hex(SECRET_BYTES)}\n".encode()
                self.write("secret", text, durable=True)
        if not text.strip():
            raise UserError(
                f"{self.folder / 'secret'} is empty. Restore it, or delete it to draw new hidden "
                "data and regrade everyone."
            )
        return text.strip()
