"""Starting the warm interpreter, and opening sandboxes from it."""

import os
import pickle
import socket
import subprocess
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self

import msgspec
import psutil
from msgspec import Struct

from autograder.model import Limits, UserError
from autograder.sandbox import usage, wire
from autograder.sandbox.process import Process, Stopped, channel_pair
from autograder.sandbox.view import PACKAGE, View, import_path, view_of

Mode = Literal["namespaces", "landlock", "unconfined"]

# Past this many bytes a run's supplied files are linked, and copied only if it writes to them.
_COPY_BUDGET = 1 << 20
_START = "from autograder.sandbox.zygote import main; main()"
_NO_SANDBOX = (
    "There is no sandbox on this machine ({}). Use Linux 5.12 or later with user namespaces, or "
    "6.2 or later with Landlock; on macOS or Windows that means a Linux virtual machine, a "
    "container or WSL 2. To run code that you trust with no sandbox, pass --unconfined."
)
WITHIN_LIMITS, REST = b".", b"z"
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMEXPR")}


class Order(Struct, frozen=True):
    """What the judge asks of a keeper."""

    limits: Limits
    view: View


class Opened(Struct, frozen=True):
    """The keeper's answer."""

    keeper: int
    mode: Mode | None
    pinned: bool  # its processes cannot leave the keeper's session
    refusal: str = ""


class Sandbox:
    """A warm interpreter that has never held a secret, a solution or a submission.

    It can be passed to worker processes, and ends when the last holder closes it or dies.
    """

    def __init__(self, unconfined: bool = False, *, mode: Mode | None = None) -> None:
        if not hasattr(os, "fork"):
            raise UserError("Notebooks cannot be run on Windows itself. Install under WSL 2.")
        self._control, theirs = socket.socketpair()
        wanted = "unconfined" if unconfined else mode or "best"
        with theirs:
            self._zygote: subprocess.Popen[bytes] | None = subprocess.Popen(
                [sys.executable, "-P", "-c", _START, str(theirs.fileno()), wanted, *import_path()],
                env=_environment(),
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is the judge's to handle
            )

    def __getstate__(self) -> dict[str, Any]:
        return {"_control": self._control, "_zygote": None}

    def open(
        self, files: Mapping[str, bytes | Path], limits: Limits, private: Iterable[Path] = ()
    ) -> "Session":
        """A new kernel, in a folder of its own with these files. `private` is never visible."""
        copied, linked = _split(files)
        order = Order(limits, view_of(linked.values(), private))
        (lifeline, far_lifeline), (channel, far_channel) = socket.socketpair(), channel_pair()
        try:
            with far_lifeline, far_channel:
                ends = [far_lifeline.fileno(), far_channel.fileno()]
                socket.send_fds(self._control, [b"+"], ends)
            lifeline.sendall(wire.frame(pickle.dumps(order)))
            opened = msgspec.msgpack.decode(wire.read_request(lifeline)[0], type=Opened)
            if opened.mode is None:
                raise UserError(_NO_SANDBOX.format(opened.refusal))
        except BaseException as error:
            lifeline.close()
            channel.close()
            if isinstance(error, OSError | EOFError):
                raise UserError("The sandbox stopped unexpectedly. Run this again.") from error
            raise
        return Session(lifeline, channel, opened, copied, linked)

    def close(self) -> None:
        self._control.close()
        if self._zygote is not None:
            self._zygote.kill()
            self._zygote.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Session:
    """One confined kernel and its forks. Closing it, or the judge's death, ends them all."""

    def __init__(
        self,
        lifeline: socket.socket,
        channel: socket.socket,
        opened: Opened,
        copied: dict[str, bytes],
        linked: dict[str, Path],
    ) -> None:
        self.mode = opened.mode
        self._lifeline, self._opened = lifeline, opened
        self._breach: wire.Reason | None = None
        try:
            self.kernel = Process(channel, self)
            self.kernel.request("furnish", copied, linked, seconds=120)
        except Exception as error:
            self.close()
            raise UserError(f"The sandbox could not be set up: {error}") from error

    def processes(self) -> list[psutil.Process]:
        return usage.members(self._opened.keeper, self._opened.pinned)

    def check_totals(self) -> None:
        """Have the keeper look now. Raises `Stopped` if it ends the session."""
        with suppress(OSError):
            self._lifeline.sendall(b"?")
            if self._lifeline.recv(1, socket.MSG_PEEK) == WITHIN_LIMITS:
                self._lifeline.recv(1)
                return
        raise Stopped(self.breach() or "crash")

    def trust(self) -> None:
        """Stop watching the totals, which would cost CPU for as long as a reference stays open."""
        with suppress(OSError):
            self._lifeline.sendall(REST)

    def breach(self) -> wire.Reason | None:
        """The limit for which the keeper ended this session, if it did."""
        with suppress(OSError, ValueError):
            if said := self._lifeline.recv(64, socket.MSG_DONTWAIT):
                self._breach = msgspec.convert(said.decode(), wire.Reason)
        return self._breach

    def close(self) -> None:
        self._lifeline.close()
        if kernel := getattr(self, "kernel", None):
            kernel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _environment() -> dict[str, str]:
    kept = ("LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "TMPDIR")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return {
        **{name: os.environ[name] for name in kept if name in os.environ},
        **ONE_THREAD,
        # LightGBM asks for threads by number, and a fork would wait for ever on its parent's.
        "OMP_THREAD_LIMIT": "1",
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), "/usr/bin", "/bin"]),
        "PYTHONPATH": os.pathsep.join([*import_path(), str(PACKAGE.parent)]),
        "PYTHONHASHSEED": "0",
        "LANG": "C.UTF-8",
        "USER": "student",
        "NBGRADER_EXECUTION": "autograde",  # as nbgrader sets it
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",
        "MPLCONFIGDIR": str(cache / "ml-autograder" / "matplotlib"),  # keeps the font list
    }


def _split(files: Mapping[str, bytes | Path]) -> tuple[dict[str, bytes], dict[str, Path]]:
    copied, linked, budget = {}, {}, _COPY_BUDGET
    for name, content in files.items():
        if isinstance(content, bytes):
            copied[name] = content
        elif (small := _read_within(content, budget)) is None:
            linked[name] = content.resolve()
        else:
            copied |= {str(Path(name, inner)): data for inner, data in small.items()}
            budget -= sum(map(len, small.values()))
    return copied, linked


def _read_within(path: Path, budget: int) -> dict[Path, bytes] | None:
    files = []
    for file in path.rglob("*") if path.is_dir() else [path]:
        if file != path and file.is_symlink():
            return None  # left for the sandbox to follow, if it can
        if file.is_file():
            files.append(file)
            budget -= max(file.stat().st_size, 4096)
            if budget < 0:
                return None
    return {file.relative_to(path): file.read_bytes() for file in files} or None
