"""The bytes of submitted files, each stored once under its SHA-256."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path
from uuid import uuid4

from autograder.disk import make_folder, write_atomically
from autograder.model import UserError


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class FileStore:
    def __init__(self, folder: Path, *, shared: bool) -> None:
        self._folder = folder
        self._folder_mode, self._file_mode = (0o2770, 0o660) if shared else (0o700, 0o600)

    def add(self, contents: Iterable[bytes]) -> None:
        """Store these files. It returns only when they would survive a power cut."""
        folders = set()
        for data in contents:
            path = self._path(sha256(data))
            if path.is_file() and path.read_bytes() == data:
                continue
            make_folder(path.parent, self._folder_mode)
            # Two students can hand in the same file at once, so each writes a name of its own.
            draft = path.with_name(uuid4().hex)
            write_atomically(draft, data, self._file_mode, durable=True)
            draft.replace(path)
            folders |= {path.parent, self._folder}
        for folder in folders:  # their entries are new too
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def read(self, digest: str) -> bytes:
        path = self._path(digest)
        if not path.is_file() or sha256(data := path.read_bytes()) != digest:
            raise UserError(
                f"{path} is a student's file, and is missing or damaged. Restore it from a backup."
            )
        return data

    def _path(self, digest: str) -> Path:
        return self._folder / digest[:2] / digest[2:]
