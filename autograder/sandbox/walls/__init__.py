"""Confinement: namespaces where the kernel allows them, and Landlock where it does not."""

import os
import sys
from pathlib import Path

from msgspec import Struct

from autograder.model import Limits
from autograder.sandbox.session import Mode
from autograder.sandbox.view import View, view_of
from autograder.sandbox.walls import landlock, linux, namespaces, seccomp


class Confinement(Struct, frozen=True):
    mode: Mode | None
    program: bytes = b""  # the system call filter
    refusal: str = ""  # why there is no mode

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

    def enter(self, view: View, limits: Limits, folder: Path | None) -> Path:
        """Confine the keeper's child for good, and return the one folder that is its own."""
        if folder is None:
            folder = namespaces.enter(view, limits)
        if self.mode != "unconfined":
            linux.prctl(linux.SET_PDEATHSIG, 9)
            linux.drop_privileges()
        if self.mode == "landlock":
            landlock.enter(view, folder)
        if self.program:
            seccomp.load(self.program)
        return folder


def choose(wanted: str) -> Confinement:
    """The strongest confinement that works here, found by trying it."""
    if wanted == "unconfined":
        return Confinement("unconfined")
    if sys.platform != "linux":
        return Confinement(None, refusal="it is not Linux")
    refusals = []
    modes: tuple[Mode, ...] = ("namespaces", "landlock")
    for mode in modes:
        if wanted in (mode, "best"):
            try:
                confinement = Confinement(mode, seccomp.program(mode == "namespaces"))
                _try(confinement)
            except OSError as error:
                refusals.append(f"{mode}: {error}")
            else:
                return confinement
    return Confinement(None, refusal="; ".join(refusals))


def _try(confinement: Confinement) -> None:
    view = view_of((), ())
    folder = None if confinement.mode == "namespaces" else Path(os.devnull)
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            confinement.before_fork()
            if os.fork() == 0:
                confinement.enter(view, Limits(), folder)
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
