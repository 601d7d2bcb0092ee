"""Digests of values and of files. Records hold them, so every release must compute the same."""

import hashlib
import os
from functools import lru_cache
from pathlib import Path

import msgspec


def digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(parts, order="deterministic")).hexdigest()


def files_digest(path: Path) -> str:
    """The contents of a file, or the names and contents of everything in a folder."""
    if path.is_dir():
        return digest([(os.fsencode(each.name), files_digest(each)) for each in _entries(path)])
    if not path.is_file():
        return ""
    stat = path.stat()
    return _file_digest(path, stat.st_ino, stat.st_size, stat.st_ctime_ns)


@lru_cache(maxsize=65536)
def _file_digest(path: Path, *_version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _entries(folder: Path) -> list[Path]:
    caches = ("__pycache__", ".ipynb_checkpoints", ".git")
    return sorted(each for each in folder.iterdir() if each.name not in caches)
