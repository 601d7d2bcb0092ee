"""Starting the warm interpreter, and opening sandboxes from it."""

import math
import os
import pickle
import select
import shutil
import socket
import subprocess
import sys
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal, Self

import msgspec
import psutil
from msgspec import Struct

from autograder.model import Limits, UserError
from autograder.sandbox import usage, wire
from autograder.sandbox.process import Killed, Process, Raised, Stopped, channel_pair
from autograder.sandbox.view import PACKAGE, View, import_path, view_of
from autograder.sandbox.workspace import Workspace, contents, plan_workspace

Mode = Literal["namespaces", "landlock", "unconfined"]

ATTEMPTS = 3  # at anything that is killed from outside
_START = "from autograder.sandbox.zygote import main; main()"
_PROGRAMS = ("/usr/local/bin", "/usr/bin", "/bin")
_SET_UP_SECONDS = 3600  # only our own code runs, but it may have gigabytes to copy
# What the judge can tell a keeper.
REPORT, MEASURE, REST = b"r", b"m", b"z"
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMEXPR")}

_reviving = threading.Lock()


class NoSandbox(UserError):
    def __init__(self, refusal: str, remedy: str) -> None:
        super().__init__(refusal, remedy)
        self.refusal, self.remedy = refusal, remedy

    def __str__(self) -> str:
        return (
            f"There is no sandbox on this machine ({self.refusal}).\n{self.remedy}\n"
            "To run code that you trust with no sandbox, pass --unconfined."
        )


class Order(Struct, frozen=True):
    """What the judge asks of a keeper."""

    limits: Limits
    view: View
    workspace: Workspace


class Opened(Struct, frozen=True):
    """The keeper's answer."""

    keeper: int
    folder: str
    mode: Mode | None
    pinned: bool  # its processes cannot leave the keeper's session
    refusal: str  # why there is no better mode
    remedy: str


class Sandbox:
    """A warm interpreter that has never held a secret, a solution or a submission.

    It can be passed to worker processes, and ends when the last holder closes it or dies.
    """

    def __init__(self, unconfined: bool = False, *, mode: Mode | None = None) -> None:
        if not hasattr(os, "fork"):
            raise UserError("Notebooks cannot be run on Windows itself. Install under WSL 2.")
        self.wanted = "unconfined" if unconfined else mode or "best"
        self._start()

    def _start(self) -> None:
        self._control, theirs = socket.socketpair()
        with theirs:
            arguments = [str(theirs.fileno()), self.wanted, *import_path()]
            self._zygote: subprocess.Popen[bytes] | None = subprocess.Popen(
                [sys.executable, "-P", "-c", _START, *arguments],
                env=_environment(),
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is the judge's to handle
            )

    def __getstate__(self) -> dict[str, Any]:
        self._revive()
        return vars(self) | {"_zygote": None}

    def open(
        self,
        files: Mapping[str, bytes | Path],
        limits: Limits,
        private: Iterable[Path] = (),
        *,
        folder: str = "",
        shared: Mapping[str, Path] = MappingProxyType({}),
        left: bytes | None = None,
        link_past: float = math.inf,
    ) -> "Session":
        """A new kernel, with its own copy of these files. `private` is never visible.

        The path of its working folder ends in `folder`. `shared` is as in an `Assignment`. `left`
        is what `RestartingKernel.changes` gave for an earlier notebook, or empty for the first of
        several. Past `link_past` bytes, files are linked, and only Python code can write to them.
        """
        workspace = plan_workspace(folder, files, shared, left or b"", link_past)
        names = (Path(name) for name in shared if Path(name).is_absolute())
        order = Order(limits, view_of([*workspace.linked.values(), *names], private), workspace)
        for _ in range(ATTEMPTS):
            self._revive()
            with suppress(Killed):
                return self._open(order, contents(files), left)
        raise UserError(
            f"The sandbox died {ATTEMPTS} times as it started. Mend any error that is shown above, "
            "check that this machine has memory to spare, and run this again."
        )

    def _open(
        self, order: Order, files: dict[str, tuple[int, bytes]], left: bytes | None
    ) -> "Session":
        (lifeline, far_lifeline), (channel, far_channel) = socket.socketpair(), channel_pair()
        try:
            with far_lifeline, far_channel:
                ends = [far_lifeline.fileno(), far_channel.fileno()]
                socket.send_fds(self._control, [b"+"], ends)
            lifeline.sendall(wire.frame(pickle.dumps(order)))
            opened = msgspec.msgpack.decode(wire.read_request(lifeline)[0], type=Opened)
            if opened.mode is None:
                raise NoSandbox(opened.refusal, opened.remedy)
            return Session(lifeline, channel, opened, files, left)
        except BaseException as error:
            lifeline.close()
            channel.close()
            if isinstance(error, OSError | EOFError):
                raise Killed from error
            raise

    def _revive(self) -> None:
        """Replace a warm interpreter that has died. Each holder then has one of its own."""
        with _reviving:
            if self._control.fileno() < 0:
                raise UserError("The sandbox has been closed.")
            poll = select.poll()
            poll.register(self._control, select.POLLHUP)
            if poll.poll(0):
                self.close()
                self._start()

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
        files: dict[str, tuple[int, bytes]],
        left: bytes | None,
    ) -> None:
        self.mode, self.refusal, self.remedy = opened.mode, opened.refusal, opened.remedy
        self.killed = False  # one of its processes was, from outside
        self._lifeline, self._opened = lifeline, opened
        self._status, self._refusals = wire.Status(), 0
        try:
            self.kernel = Process(channel, self, _SET_UP_SECONDS)
            self.kernel.request("furnish", files, left, seconds=_SET_UP_SECONDS)
        except (Raised, Stopped) as error:
            raise UserError(f"The sandbox could not be set up: {error}") from error

    def processes(self) -> list[psutil.Process]:
        return usage.members(self._opened.keeper, self._opened.pinned)

    def check_totals(self) -> None:
        """Have the keeper look now. Raises `Stopped` if it ends the session."""
        if breach := self.status(MEASURE).breach:
            raise Stopped(breach)
        if self.killed:
            raise Killed

    def trust(self) -> None:
        """Stop watching the totals, which would cost CPU for as long as a reference stays open."""
        with suppress(OSError):
            self._lifeline.sendall(REST)

    def note(self, reply: wire.Reply) -> None:
        self._refusals += reply.refused

    def refusals(self) -> int:
        """How often this machine has refused what another would allow."""
        return self._refusals + (self.status().refusals if self.mode == "landlock" else 0)

    def status(self, request: bytes = REPORT) -> wire.Status:
        if self._status.breach or self._lifeline.fileno() < 0:
            return self._status
        with suppress(OSError):  # a keeper that has ended the session has said why
            self._lifeline.sendall(request)
        try:
            self._status = msgspec.msgpack.decode(
                wire.read_request(self._lifeline)[0], type=wire.Status
            )
        except (OSError, EOFError):
            self._bury()
        return self._status

    def _bury(self) -> None:
        """Clean up for a keeper that was killed, which no code in the sandbox can do to it."""
        self.killed = True
        self._lifeline.close()
        for process in self.processes():
            with suppress(psutil.Error):
                process.kill()
        shutil.rmtree(self._opened.folder, ignore_errors=True)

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
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), *_PROGRAMS]),
        "PYTHONPATH": os.pathsep.join([*import_path(), str(PACKAGE.parent)]),
        "PYTHONHASHSEED": "0",
        "LANG": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": "1",  # git stops at a file that is there and cannot be read
        "SHELL": "/bin/bash" if Path("/bin/bash").exists() else "/bin/sh",
        "NBGRADER_EXECUTION": "autograde",  # as nbgrader sets it
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",
        "MPLCONFIGDIR": str(cache / "ml-autograder" / "matplotlib"),  # keeps the font list
    }
