"""The two files that nbgrader's exchange puts beside a submission: its time and its secret."""

import os
import stat
from datetime import datetime
from pathlib import Path

from nbgrader.utils import parse_utc

from autograder.notebooks.folder import RECEIPTS

TIMESTAMP, SECRET = RECEIPTS
MAX_BYTES = 1024


def read_receipt(path: Path) -> str | None:
    """The file's text: None if it is missing, and "" if it is a link or cannot be read."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except FileNotFoundError:
        return None
    except OSError:
        return ""
    try:
        regular = stat.S_ISREG(os.fstat(descriptor).st_mode)
        data = os.read(descriptor, MAX_BYTES) if regular else b""
        return data.decode("utf-8-sig", "replace").replace("\0", "\ufffd")
    finally:
        os.close(descriptor)


def timestamp_of(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M:%S.%f} UTC"


def as_nbgrader_reads(text: str) -> datetime | None:
    """The time as nbgrader reads it, which formgrader expects even where it is wrong (+0100)."""
    try:
        if text.endswith(" UTC") and len(text) == len("2030-01-01 00:00:00.000000 UTC"):
            return datetime.fromisoformat(text.removesuffix(" UTC"))  # far quicker
        time: datetime = parse_utc(text.strip())
    except (ValueError, OverflowError):
        return None
    return time
