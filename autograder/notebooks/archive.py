"""Read zip archives that others made: a student's own, or a whole class's."""

import re
import stat
import unicodedata
import zipfile
import zlib
from contextlib import ExitStack
from io import BufferedReader, BytesIO, FileIO
from pathlib import Path
from typing import Any

from autograder.model import UserError
from autograder.notebooks.folder import MAX_DEPTH, MB, is_clutter

# What zipfile raises on damaged, encrypted or unsupported data.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
_CHUNK = 1 << 16
_LISTING_BYTES = 512  # for each entry, on average
# In a notebook's JSON, outputs included. A plot of a million points has a fifth of this.
_MAX_NOTEBOOK_VALUES = 10_000_000


class _LongListing(Exception):
    pass


class _File(BufferedReader):
    """zipfile reads the list of entries in one piece, and builds them all before we can count."""

    longest_read = 0

    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > self.longest_read:
            raise _LongListing
        return super().read(size)


class Archive:
    """An open zip file whose entries are all regular files with safe paths, within limits."""

    def __init__(self, source: Path | bytes, name: str, *, max_bytes: int, max_files: int) -> None:
        self.name = name
        with ExitStack() as stack:
            try:
                raw: Any = BytesIO(source) if isinstance(source, bytes) else FileIO(source)
                file = stack.enter_context(_File(raw))
                file.longest_read = 2 * _CHUNK + _LISTING_BYTES * max_files
                self._zip = stack.enter_context(zipfile.ZipFile(file))
            except _LongListing:
                raise UserError(f"`{name}` has more than {max_files:,} entries.") from None
            except _DAMAGE as error:
                raise UserError(f"`{name}` cannot be read as a zip archive: {error}.") from None
            self.entries = self._list(max_bytes, max_files)
            self._stack = stack.pop_all()

    def __enter__(self) -> "Archive":
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def is_executable(self, path: str) -> bool:
        return bool(self.entries[path].external_attr >> 16 & 0o111)

    def read(self, path: str) -> bytes:
        unpacked, values = BytesIO(), 0
        try:
            with self._zip.open(self.entries[path]) as file:  # it stops at the size that is listed
                while chunk := file.read(_CHUNK):
                    unpacked.write(chunk)
                    if path.lower().endswith(".ipynb"):
                        values += len(chunk) - len(chunk.translate(None, b"{[,"))
                    if values > _MAX_NOTEBOOK_VALUES:
                        raise UserError(
                            f"`{path}` in `{self.name}` holds more than {_MAX_NOTEBOOK_VALUES:,} "
                            "values. Clear its outputs, and hand it in again."
                        )
        except _DAMAGE:
            raise UserError(f"`{path}` in `{self.name}` is damaged or needs a password.") from None
        return unpacked.getvalue()

    def _list(self, max_bytes: int, max_files: int) -> dict[str, zipfile.ZipInfo]:
        listed = self._zip.infolist()
        if len(listed) > max_files:
            raise UserError(f"`{self.name}` has more than {max_files:,} entries.")
        if sum(entry.file_size for entry in listed) > max_bytes:
            raise UserError(f"`{self.name}` unpacks to more than {max_bytes // MB:,} MB.")
        entries: dict[str, zipfile.ZipInfo] = {}
        for entry in listed:
            name = unicodedata.normalize("NFC", entry.filename).replace("\\", "/")
            parts = [part for part in name.split("/") if part not in ("", ".")]
            path = "/".join(parts)
            if ".." in parts or re.match("/|[A-Za-z]:/", name):
                raise self._refusal(name, "points outside the archive")
            if stat.S_ISLNK(entry.external_attr >> 16):
                raise self._refusal(name, "is a symbolic link")
            if len(parts) > MAX_DEPTH or any(len(part.encode()) > 255 for part in parts):
                raise self._refusal(name, "has too long a path")
            if not path or name.endswith("/") or is_clutter(path):
                continue
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise self._refusal(name, "is not compressed with Deflate")
            if path in entries and entries[path].CRC != entry.CRC:
                raise self._refusal(name, "appears twice")
            entries[path] = entry
        for path in entries:
            for slash in re.finditer("/", path):
                if path[: slash.start()] in entries:
                    raise self._refusal(path[: slash.start()], "is both a file and a folder")
        return entries

    def _refusal(self, entry: str, cause: str) -> UserError:
        return UserError(f"`{self.name}` was refused: its entry {entry[:200]!r} {cause}.")
