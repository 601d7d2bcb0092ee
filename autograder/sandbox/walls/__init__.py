"""Confinement: namespaces where the kernel allows them, and Landlock where it does not."""

import os
import sys
import tempfile
from pathlib import Path

from msgspec import Struct, structs

from autograder.model import Limits
from autograder.sandbox.session import Mode, Order
from autograder.sandbox.view import view_of
from autograder.sandbox.walls import landlock, linux, namespaces, seccomp
from autograder.sandbox.walls.remedies import remedy
from autograder.sandbox.walls.supervisor import Supervisor
from autograder.sandbox.workspace import Workspace


class Confinement(Struct, frozen=True):
    mode: Mode | None
    program: bytes = b""  # the system call filter
    calls: dict[int, str] = {}  # those that the filter hands to the supervisor, by number
    refusal: str = ""  # why there is no better mode
    remedy: str = ""

    @property
    def pinned(self) -> bool:
        """Whether processes are kept in their session and group, which the filter sees to."""
        return bool(self.program)

    def before_fork(self) -> None:
        """Prepare the keeper, so that everything that its child starts stays beneath it."""
        if self.mode == "namespaces":
            namespaces.create()
        elif sys.platform == "linux":
            linux.prctl(linux.SET_CHILD_SUBREAPER, 1)

    def enter(self, order: Order, folder: Path, supervisor: Supervisor) -> Path:
        """Confine the keeper's child for good, and return the one folder that is its own."""
        if self.mode == "namespaces":
            home = namespaces.enter(order, folder)
        else:
            order.workspace.copy_to(home := folder, order.view.hidden)
        if self.mode != "unconfined":
            linux.prctl(linux.SET_PDEATHSIG, 9)
            linux.drop_privileges()
        if self.mode == "landlock":
            landlock.enter(order.view, folder)
            supervisor.hand_over(seccomp.load_supervised(self.program))
        elif self.program:
            seccomp.load(self.program)
        return home


def choose(wanted: str) -> Confinement:
    """The strongest confinement that works here, found by trying it."""
    if wanted == "unconfined":
        return Confinement("unconfined")
    if sys.platform != "linux":
        return Confinement(None, refusal="it is not Linux", remedy=remedy({}))
    refusals: dict[str, str] = {}
    found = Confinement(None)
    modes: tuple[Mode, ...] = ("namespaces", "landlock")
    for mode in modes:
        if wanted in (mode, "best"):
            try:
                program = seccomp.program(mode == "namespaces")
                calls = seccomp.supervised_calls() if mode == "landlock" else {}
                _try(Confinement(mode, program, calls))
            except OSError as error:
                refusals[mode] = str(error)
            else:
                found = Confinement(mode, program, calls)
                break
    refusal = "; ".join(f"{mode}: {cause}" for mode, cause in refusals.items())
    return structs.replace(found, refusal=refusal, remedy=remedy(refusals) if refusals else "")


def _try(confinement: Confinement) -> None:
    order = Order(Limits(), view_of((), ()), Workspace("", {}, {}, 0, 0))
    reader, writer = os.pipe()
    with tempfile.TemporaryDirectory(prefix="autograder-") as folder:
        if (child := os.fork()) == 0:
            try:
                supervisor = Supervisor(confinement.calls, Path(folder), order.view)
                confinement.before_fork()
                if os.fork() == 0:
                    confinement.enter(order, Path(folder), supervisor)
                    os.write(writer, b"ok")
                else:
                    os.wait()
            except Exception as error:
                os.write(writer, str(error).encode())
            finally:
                os._exit(0)
        os.close(writer)
        with os.fdopen(reader) as pipe:
            said = pipe.read()
        os.waitpid(child, 0)
    if said != "ok":
        raise OSError(said or "the attempt was killed")
