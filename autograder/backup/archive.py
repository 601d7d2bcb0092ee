"""A backup is a gzipped tar file: `backup.json`, and then the course under `course/`."""

import gzip
import io
import os
import shutil
import tarfile
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

import msgspec

from autograder.model import UserError

VERSION = 1
MANIFEST, TOP = "backup.json", "course"
MAX_ENTRIES = 2_000_000
MAX_DEPTH = 200
_MAX_READ = 4 * 2**20  # for the manifest or one header
_BLOCK = 4096  # the least that an entry takes on disk
_LABEL = "autograder-backup.tar"  # in gzip's header


class Fingerprints(msgspec.Struct, frozen=True):
    here: str  # as the runs have it
    anywhere: str  # leaves out where the course is


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    version: int = VERSION
    record: str  # the database's migration
    taken: datetime
    assignments: dict[str, Fingerprints]


class Entry(NamedTuple):
    """A file if it has `content`, a link if it has a `target`, and otherwise a folder."""

    name: str
    mode: int = 0o700
    content: IO[bytes] | None = None  # `size` bytes are read from where it stands
    size: int = 0
    target: str = ""


def holding(name: str, data: bytes) -> Entry:
    return Entry(name, 0o600, io.BytesIO(data), len(data))


def is_backup(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        start = file.read(10 + len(_LABEL))
        return start[:2] == b"\x1f\x8b" and start[10:] == _LABEL.encode()
    return False


def write(file: IO[bytes], manifest: Manifest, entries: Iterable[Entry]) -> None:
    # The quickest level: the higher ones take several times as long, for a little less.
    with gzip.GzipFile(_LABEL, "wb", 1, file) as stream, tarfile.TarFile(None, "w", stream) as tar:
        _add(tar, holding(MANIFEST, msgspec.json.encode(manifest)))
        _add(tar, Entry(TOP))
        for entry in entries:
            _add(tar, entry._replace(name=f"{TOP}/{entry.name}"))


def _add(tar: tarfile.TarFile, entry: Entry) -> None:
    info = tarfile.TarInfo(entry.name)
    info.mode, info.size, info.linkname = entry.mode & 0o2777, entry.size, entry.target
    info.mtime = int(time.time())
    if entry.content is None:
        info.type = tarfile.SYMTYPE if entry.target else tarfile.DIRTYPE
    tar.addfile(info, entry.content)


class _Stream(gzip.GzipFile):
    def read(self, size: int | None = -1) -> bytes:
        """tarfile reads a header of any length into memory."""
        if size is None or not 0 <= size <= _MAX_READ:
            raise tarfile.ReadError("a header is too long")
        return super().read(size)


class Archive:
    """Has read and checked the whole file by the time that it is made."""

    def __init__(self, path: Path, stream: _Stream, room: int) -> None:
        self._path, self._tar = path, tarfile.TarFile(None, "r", stream)
        self.manifest = self._manifest()
        self._members: dict[str, tarfile.TarInfo] = {}
        for member in iter(self._tar.next, None):
            self._check(member)
            self._members[member.name] = member
            room -= member.size + _BLOCK
            if room < 0:
                raise UserError(
                    f"{path} is too large: it holds more than there is room for on that disk. "
                    "Free some space, or name a folder on another disk."
                )
        # Only at the end does gzip compare its checksum.
        if stream.read(_MAX_READ).strip(b"\0") or stream.read(1):
            raise tarfile.ReadError("there is more after its last entry")

    def has_file(self, name: str) -> bool:
        return (member := self._members.get(f"{TOP}/{name}")) is not None and member.isreg()

    def entries(self) -> Iterator[Entry]:
        for member in list(self._members.values())[1:]:
            content = self._tar.extractfile(member) if member.isreg() else None
            target = member.linkname if member.issym() else ""
            yield Entry(member.name[len(TOP) + 1 :], member.mode, content, member.size, target)

    def _manifest(self) -> Manifest:
        first = self._tar.next()
        if not (first and first.name == MANIFEST and first.isreg() and first.size <= _MAX_READ):
            raise UserError(f"{self._path} was not written by `autograder backup`. Name another.")
        data = (self._tar.extractfile(first) or io.BytesIO()).read()
        version = msgspec.json.decode(data, type=dict).get("version")
        if isinstance(version, int) and version > VERSION:
            raise UserError(f"{self._path} is from a newer autograder. Upgrade autograder.")
        return msgspec.json.decode(data, type=Manifest)

    def _check(self, member: tarfile.TarInfo) -> None:
        name, members = member.name, self._members
        if len(members) >= MAX_ENTRIES or name.count("/") > MAX_DEPTH:
            raise UserError(
                f"{self._path} is over the limit of {MAX_ENTRIES:,} entries and {MAX_DEPTH} levels "
                "of folders. Use another backup."
            )
        # Each entry lies in a folder that came before it, and so never behind a link.
        above, _, last = name.rpartition("/")
        inside = above in members and members[above].isdir() if members else name == TOP
        if not inside or last in ("", ".", "..") or "\0" in name or name in members:
            raise UserError(
                f"{self._path} has the entry {name[:200]!r}, which is repeated or would land "
                "outside the course's folder. It is damaged or altered, so use another backup."
            )
        link = member.issym() and member.linkname and "\0" not in member.linkname
        if not (member.isreg() or member.isdir() or link) or member.issparse() or member.size < 0:
            raise tarfile.ReadError(f"{name[:200]!r} is no plain file, folder or link")


@contextmanager
def read(path: Path, room: int) -> Iterator[Archive]:
    """`room` is how many bytes it may unpack to."""
    if not path.is_file():
        raise UserError(f"There is no file {path}. Name one that `autograder backup` wrote.")
    with _Stream(path) as stream:
        try:
            archive = Archive(path, stream, room)
        except (
            *(tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError),
            *(msgspec.DecodeError, ValueError, RecursionError),
        ) as error:
            raise UserError(
                f"{path} is damaged or cut short, or is no backup ({error}). Use another copy."
            ) from error
        yield archive


def unpack(entries: Iterable[Entry], folder: Path) -> None:
    """Into an empty folder. Links are made last, so that nothing is written through one."""
    links = []
    for entry in entries:
        path = folder / PurePosixPath(entry.name)
        if entry.target:
            links.append((path, entry.target))
        elif entry.content is None:
            path.mkdir()
            path.chmod(entry.mode & 0o2777 | 0o700)
        else:
            with path.open("xb") as file:
                shutil.copyfileobj(entry.content, file)
                os.fchmod(file.fileno(), entry.mode & 0o777 | 0o600)
    for path, target in links:
        path.symlink_to(target)
