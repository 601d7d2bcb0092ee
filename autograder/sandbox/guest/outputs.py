"""Collects what a cell prints and displays, up to a limit."""

import base64
import io
import os
import sys
import tempfile
from typing import Any, Literal

from autograder.sandbox import wire
from autograder.sandbox.codec import text

_MAX_PRINTED = 50_000
_MAX_DISPLAYED = 3 << 20
_MAX_OUTPUTS = 500
_CUT = wire.Stream("stderr", "\n[The rest of this cell's output was left out.]\n")
_KEPT = ("text/", "image/")

_Name = Literal["stdout", "stderr"]
_Output = wire.Stream | wire.Display | wire.Value | wire.Traceback


class Outputs:
    def __init__(self) -> None:
        self._files: dict[_Name, int] = {}
        self._reset()

    def _reset(self) -> None:
        self._items: list[_Output] = []
        self._printed = self._displayed = 0
        self._cut = False

    def attach(self) -> None:
        """Take over this process's standard streams, those of C code and subprocesses too."""
        names: dict[_Name, int] = {"stdout": 1, "stderr": 2}
        for name, descriptor in names.items():
            if not self._files.get(name):
                setattr(sys, name, _Writer(self, name, descriptor))
            with tempfile.TemporaryFile() as file:
                os.dup2(file.fileno(), descriptor)
        self._files = names

    def write(self, name: _Name, printed: str) -> None:
        room = _MAX_PRINTED - self._printed
        self._cut |= len(printed) > room
        if not (printed := text(printed[:room])):
            return
        self._printed += len(printed)
        last = self._items[-1] if self._items else None
        if isinstance(last, wire.Stream) and last.name == name:
            last.text += printed
        elif len(self._items) < _MAX_OUTPUTS:
            self._items.append(wire.Stream(name, printed))

    def display(self, kind: type[wire.Display], data: dict[str, Any], metadata: Any) -> None:
        kept = {
            mime: base64.b64encode(content).decode()
            if isinstance(content, bytes)
            else text(content)
            for mime, content in data.items()
            if mime.startswith(_KEPT) and isinstance(content, str | bytes)
        }
        size = sum(len(content.encode()) for content in kept.values())
        if self._displayed + size > _MAX_DISPLAYED or len(self._items) >= _MAX_OUTPUTS:
            self._cut = True
        elif kept:
            self._displayed += size
            self.add(kind(kept, _sizes(metadata or {}, kept)))

    def add(self, output: _Output) -> None:
        self.drain()
        self._items.append(output)

    def clear(self) -> None:
        self._reset()

    def drain(self) -> None:
        for name, descriptor in self._files.items():
            try:
                if written := os.pread(descriptor, _MAX_PRINTED + 1, 0):
                    os.ftruncate(descriptor, 0)
                    os.lseek(descriptor, 0, os.SEEK_SET)
                    self.write(name, written.decode(errors="replace"))
            except OSError:  # the notebook closed or replaced it
                continue

    def take(self) -> list[_Output]:
        self.drain()
        items = [*self._items, _CUT] if self._cut else self._items
        self._reset()
        return items


def _sizes(metadata: dict[str, Any], data: dict[str, str]) -> dict[str, dict[str, int]]:
    return {
        mime: {key: int(about[key]) for key in ("width", "height") if type(about.get(key)) is int}
        for mime, about in metadata.items()
        if mime in data and isinstance(about, dict)
    }


class _Writer(io.TextIOBase):
    encoding = "UTF-8"

    def __init__(self, outputs: Outputs, name: _Name, descriptor: int) -> None:
        self._outputs, self.name, self._descriptor = outputs, name, descriptor

    def write(self, printed: str, /) -> int:
        if not isinstance(printed, str):
            raise TypeError(f"write() argument must be str, not {type(printed).__name__}")
        self._outputs.write(self.name, printed)
        return len(printed)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor
