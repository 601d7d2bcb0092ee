"""Attach the picture files that a student's text shows, so that every view of it has them."""

import base64
import html
import posixpath
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from urllib.parse import unquote

from msgspec.structs import replace

from autograder.model import Cell

MAX_BYTES = 20 << 20  # of all the pictures of one notebook
_MAX_PICTURES = 100
_TYPES = {
    "png": "image/png",
    "jpg": "image/jpeg",
    "jpeg": "image/jpeg",
    "gif": "image/gif",
    "webp": "image/webp",
    "svg": "image/svg+xml",
}
# The address in `![text](address)`, in `[label]: address` or in `<img src="address">`.
_ADDRESS = re.compile(
    r"""(\]\(\s{0,9}<?|\]:[ \t]{0,9}<?|\bsrc\s{0,9}=\s{0,9}["']?)"""
    rf"""([^\n<>"\[\]:]{{1,255}}?\.({"|".join(_TYPES)}))(?:\?[\w=&]{{0,99}})?(?=[\s)>"']|$)""",
    re.IGNORECASE,
)


class Pictures:
    """`made` gives a file that the notebook's code wrote."""

    def __init__(
        self, files: Mapping[str, bytes | Path], made: Callable[[str, int], bytes | None]
    ) -> None:
        self._files = {name.casefold(): content for name, content in files.items()} | {**files}
        self._made = made
        self._room, self._sought = MAX_BYTES, 0

    def attached(self, cell: Cell) -> Cell:
        if cell.cell_type != "markdown" or cell.role not in ("written", "answer", "own"):
            return cell
        if cell.source.lower().count("src") > _MAX_PICTURES:  # no real text, and slow to search
            return cell
        attachments = dict(cell.attachments)

        def attach(found: re.Match[str]) -> str:
            path = posixpath.normpath(unquote(html.unescape(found[2])).replace("\\", "/"))
            if (data := self._read(path)) is None:
                return found[0]
            self._room -= len(data)
            name = f"{len(attachments) + 1}-{re.sub(r'[^A-Za-z0-9.]', '-', path)}"
            attachments[name] = {_TYPES[found[3].lower()]: base64.b64encode(data).decode()}
            return f"{found[1]}attachment:{name}"

        source = _ADDRESS.sub(attach, cell.source)
        return replace(cell, source=source, attachments=attachments)

    def _read(self, path: str) -> bytes | None:
        self._sought += 1
        if self._sought > _MAX_PICTURES or path.startswith(("/", "..")):
            return None
        # macOS and Windows, where the student saw the picture, ignore the case of names.
        given = self._files.get(path, self._files.get(path.casefold()))
        data = given if isinstance(given, bytes) else self._made(path, self._room)
        return data if data and len(data) <= self._room else None
