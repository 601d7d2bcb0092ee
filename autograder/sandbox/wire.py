"""The messages between judge and sandbox.

Requests are pickles, since the sandbox trusts the judge. Replies are size-limited MessagePack of a
fixed shape, followed by the raw bytes of any arrays. Nothing from the sandbox is ever unpickled.
"""

import socket
import struct
from collections.abc import Callable
from typing import Any, Literal

import msgspec
from msgspec import Struct

MAX_MESSAGE = 6 << 20
MAX_ARRAYS = 64 << 20

Reason = Literal["time", "memory", "processes", "disk", "crash"]

_HEADER = struct.Struct("!QQ")


class Error(Struct, frozen=True):
    """An exception in the sandbox. The student controls every field."""

    type: str  # the nearest built-in class
    message: str
    cell: int | None = None  # the innermost frame in a numbered cell
    line: int | None = None
    top_line: int | None = None  # the line of the cell that was running


class Stream(Struct, tag="stream", tag_field="output_type"):
    name: Literal["stdout", "stderr"]
    text: str


class Display(Struct, tag="display_data", tag_field="output_type"):
    data: dict[str, str]
    metadata: dict[str, dict[str, int]] = {}


class Value(Display, tag="execute_result"):
    execution_count: int | None = None


class Traceback(Struct, tag="error", tag_field="output_type"):
    ename: str
    evalue: str
    traceback: list[str]


class Source(Struct, frozen=True):
    """A cell to run."""

    code: str
    shown: str  # its text in the input history, which never has a hidden test
    trusted: "Trusted | None" = None  # given with a test, to watch it as `guest.equality` says


class Trusted(Struct, frozen=True):
    """The instructor's part of a notebook."""

    cells: frozenset[int]
    files: frozenset[str]
    words: frozenset[str]


class Started(Struct, tag=True):
    """A cell has reached the statement on this line."""

    line: int


class Reply(Struct, tag=True):
    value: Any = None
    error: Error | None = None
    outputs: list[Stream | Display | Value | Traceback] = []
    limit: Literal["memory", "disk"] | None = None  # that it has passed, so that it cannot go on
    refused: bool = False  # the error comes from this machine, and would not on another
    too_equal: bool = False


class CellRun(Struct, frozen=True):
    outputs: tuple[dict[str, Any], ...] = ()
    error: Error | None = None
    value: float | bool | None = None  # the last expression, if it is a number or a truth value
    stopped: Reason | None = None  # the limit that ended the cell
    killed: bool = False  # from outside, each time that it was tried
    too_equal: bool = False  # it met an object that equals everything


class Status(Struct, frozen=True):
    """What a keeper has seen."""

    breach: Reason | None = None  # the limit for which it ends the session
    swollen: bool = False  # a process was lately near the memory limit
    refusals: int = 0  # requests that Landlock refused, and namespaces would have allowed


class Garbled(ValueError):
    """What came back is not a valid reply."""


_decoder = msgspec.msgpack.Decoder(Started | Reply)


def frame(message: bytes, arrays: bytes = b"") -> bytes:
    return _HEADER.pack(len(message), len(arrays)) + message + arrays


def read_reply(read: Callable[[int], bytes]) -> tuple[Started | Reply, bytes]:
    size, arrays = _HEADER.unpack(read(_HEADER.size))
    if size > MAX_MESSAGE or arrays > MAX_ARRAYS:
        raise Garbled("the reply is too large")
    body = read(size + arrays)
    try:
        return _decoder.decode(body[:size]), body[size:]
    except (ValueError, TypeError, OverflowError, RecursionError, MemoryError) as error:
        raise Garbled(str(error)) from None


def read_request(channel: socket.socket) -> tuple[bytes, list[int]]:
    """The next request and any descriptors sent with it. Raises EOFError once the judge is gone."""
    first, descriptors, _, _ = socket.recv_fds(channel, 1, 1)
    size, _ = _HEADER.unpack(first + _read(channel, _HEADER.size - 1))
    return _read(channel, size), descriptors


def _read(channel: socket.socket, size: int) -> bytes:
    data = bytearray()
    while len(data) < size:
        if not (chunk := channel.recv(min(size - len(data), 1 << 20))):
            raise EOFError
        data += chunk
    return bytes(data)
