"""Read a submission's folder without following links."""

import os
import stat
from collections.abc import Iterable, Mapping
from fnmatch import fnmatch
from pathlib import Path

from autograder.model import Submission, Ungradable
from autograder.notebooks.ipynb import clean

MB = 2**20
MAX_BYTES = 200 * MB  # one submission, without the files that the instructor supplied
MAX_FILES = 5000
MAX_DEPTH = 20

# The files that nbgrader's exchange puts beside the notebooks.
RECEIPTS = ("timestamp.txt", "submission_secret.txt")
_CLUTTER = {
    *(".ipynb_checkpoints", ".virtual_documents", "__pycache__", ".git", ".venv"),
    *("__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini"),
}


def is_clutter(path: str) -> bool:
    """Whether an editor or an operating system made this, and not the student."""
    return any(part in _CLUTTER or part.startswith("._") for part in path.split("/"))


def is_supplied(path: str, supplied: Mapping[str, Path]) -> bool:
    """Whether the instructor has a file at this path, or in the way of it."""
    return any(
        not target.is_dir() or os.path.isfile(f"{target}{path[len(name) :]}")  # noqa: PTH113
        for name, target in supplied.items()
        if f"{path}/".startswith(f"{name}/")
    )


def read_submission(
    folder: Path,
    student: str,
    *,
    ignore: Iterable[str] = (),
    supplied: Mapping[str, Path] | None = None,
) -> Submission:
    """Read every regular file but those that match an `ignore` glob or that were `supplied`."""
    if folder.is_symlink() or (folder.parent.name == student and folder.parent.is_symlink()):
        raise Ungradable("The submission's folder is a symbolic link, and links are not followed.")
    reader = _Reader(tuple(ignore), supplied or {})
    try:
        reader.visit(str(folder), None, "")
    except OSError as error:
        name = clean(Path(error.filename or folder).name)
        raise Ungradable(f"`{name}` cannot be read: {error.strerror}.") from None
    return Submission(
        student=student,
        files=reader.files,
        executable=frozenset(reader.executable),
        repairs=tuple(reader.repairs),
    )


class _Reader:
    """Opens each entry relative to its folder, so that one swapped for a link is not followed."""

    def __init__(self, ignore: tuple[str, ...], supplied: Mapping[str, Path]) -> None:
        self.ignore = ignore
        self.supplied = supplied
        self.files: dict[str, bytes] = {}
        self.executable: set[str] = set()
        self.repairs: list[str] = []
        self.room = MAX_BYTES
        self.entries = 0

    def visit(self, name: str, parent: int | None, prefix: str) -> None:
        if prefix.count("/") > MAX_DEPTH:
            raise Ungradable(f"The submission's folders are nested more than {MAX_DEPTH} deep.")
        folder = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
        try:
            with os.scandir(folder) as entries:
                names = sorted(entry.name for entry in entries)
            if prefix and "pyvenv.cfg" in names:  # a whole virtual environment
                return
            for each in names:
                path = prefix + clean(each)
                ignored = is_clutter(each) or any(fnmatch(each, glob) for glob in self.ignore)
                if not (ignored or path in RECEIPTS or is_supplied(path, self.supplied)):
                    self.take(each, folder, path)
        finally:
            os.close(folder)

    def take(self, name: str, folder: int, path: str) -> None:
        self.entries += 1
        if self.entries > MAX_FILES:
            raise Ungradable(f"The submission has more than {MAX_FILES:,} files.")
        found = os.stat(name, dir_fd=folder, follow_symlinks=False)
        if stat.S_ISDIR(found.st_mode):
            self.visit(name, folder, f"{path}/")
        elif stat.S_ISLNK(found.st_mode):
            self.repairs.append(f"`{path}` is a symbolic link and was left out.")
        elif not stat.S_ISREG(found.st_mode):
            self.repairs.append(f"`{path}` is not a regular file and was left out.")
        elif found.st_size > self.room:
            raise Ungradable(
                f"With `{path}`, the submission is over the limit of {MAX_BYTES // MB} MB."
            )
        else:
            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
            with os.fdopen(os.open(name, flags, dir_fd=folder), "rb") as file:
                self.files[path] = file.read(found.st_size)
            self.room -= found.st_size
            if found.st_mode & 0o111 and not path.endswith(".ipynb"):
                self.executable.add(path)
