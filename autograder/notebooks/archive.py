"""Read zip archives that others made: a student's own, or a whole class's."""

import re
import stat
import unicodedata
import zipfile
import zlib
from io import BytesIO
from pathlib import Path

from autograder.model import UserError
from autograder.notebooks.folder import MAX_DEPTH, MB, is_clutter

# What zipfile raises on damaged, encrypted or unsupported data.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


class Archive:
    """An open zip file whose entries are all regular files with safe paths, within limits."""

    def __init__(self, source: Path | bytes, name: str, *, max_bytes: int, max_files: int) -> None:
        self.name = name
        try:
            self._zip = zipfile.ZipFile(BytesIO(source) if isinstance(source, bytes) else source)
        except _DAMAGE as error:
            raise UserError(f"`{name}` cannot be read as a zip archive: {error}.") from None
        try:
            self.entries = self._list(max_bytes, max_files)
        except UserError:
            self._zip.close()
            raise

    def __enter__(self) -> "Archive":
        return self

    def __exit__(self, *_: object) -> None:
        self._zip.close()

    def read(self, path: str) -> bytes:
        entry = self.entries[path]
        try:
            with self._zip.open(entry) as file:
                # Asking for a length bounds the memory used when the entry understates its size.
                return file.read(entry.file_size + 1)
        except _DAMAGE:
            raise UserError(f"`{path}` in `{self.name}` is damaged or needs a password.") from None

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
