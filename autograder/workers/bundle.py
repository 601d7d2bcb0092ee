"""An assignment packed with its files, and its grading on a Dask worker."""

import io
import shutil
import socket
import tarfile
import tempfile
import threading
import weakref
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

from msgspec import structs

from autograder.judge import grade
from autograder.model import Assignment, Limits, Result, Submission, UserError
from autograder.sandbox import Sandbox
from autograder.workers.libraries import Libraries, installed, require_explained, require_same

_lock = threading.Lock()


class AssignmentBundle:
    def __init__(self, assignment: Assignment, archive: bytes, libraries: Libraries) -> None:
        self.assignment, self.archive, self.libraries = assignment, archive, libraries
        self._unpacked: Assignment | None = None

    @classmethod
    def pack(cls, assignment: Assignment) -> Self:
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w", dereference=True) as archive:
            for name, path in _packed(assignment).items():
                archive.add(path, f"supplied/{name}")
            for name, path in assignment.own_files.items():
                archive.add(path, f"own/{name}")
            if assignment.reference:  # with the folder above it, which holds what labs share
                archive.add(assignment.reference.parent, "reference")
        return cls(assignment, buffer.getvalue(), installed())

    @cached_property
    def worker_libraries(self) -> Libraries:
        return installed()

    def arrive(self) -> Self:
        return self

    def unpacked(self, under: str) -> Assignment:
        """The assignment with its files on this machine, for as long as Dask keeps the bundle."""
        if self._unpacked is None:
            for path in self.assignment.shared.values():
                if not path.exists():
                    raise UserError(
                        f"The worker on {socket.gethostname()} has no {path}, which is in "
                        "c.Autograder.shared_folders. Mount it there, or stop that worker."
                    )
            folder = Path(tempfile.mkdtemp(dir=under))
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
            with tarfile.open(fileobj=io.BytesIO(self.archive)) as archive:
                # Not the `filter` argument, which Debian 12's Python 3.11.2 lacks.
                archive.extraction_filter = getattr(tarfile, "data_filter", None)
                archive.extractall(folder)
            there = self.assignment
            self._unpacked = structs.replace(
                there,
                supplied=there.supplied
                | {name: folder / "supplied" / name for name in _packed(there)},
                own_files={name: folder / "own" / name for name in there.own_files},
                reference=there.reference and folder / "reference" / there.reference.name,
                cache=None,
                private=(*there.private, Path(under)),
            )
        return self._unpacked

    def __reduce__(self) -> tuple[Any, ...]:
        return AssignmentBundle, (self.assignment, self.archive, self.libraries)

    def __sizeof__(self) -> int:
        return len(self.archive)


def grade_bundle(bundle: AssignmentBundle, submission: Submission, unconfined: bool) -> Result:
    from distributed import get_worker

    with _lock:
        assignment, sandbox = bundle.unpacked(get_worker().local_directory), _sandbox(unconfined)
    here = bundle.worker_libraries
    require_same(bundle.libraries, here, assignment, submission)
    result = grade(assignment, submission, sandbox)
    require_explained(bundle.libraries, here, result)
    return result


def open_sandbox(unconfined: bool) -> None:
    with _lock:
        sandbox = _sandbox(unconfined)
    sandbox.open({}, Limits()).close()


@cache
def _sandbox(unconfined: bool) -> Sandbox:
    """One warm interpreter for the worker's life. It ends when the worker does."""
    return Sandbox(unconfined)


def _packed(assignment: Assignment) -> dict[str, Path]:
    """The supplied files, less those that are in a folder which every machine has."""
    return {
        name: path
        for name, path in assignment.supplied.items()
        if not any(map(path.is_relative_to, assignment.shared.values()))
    }
