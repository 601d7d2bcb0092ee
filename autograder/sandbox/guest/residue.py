"""What code leaves outside its own memory, where one of its forks could find it."""

import os
import time
from pathlib import Path

from autograder.sandbox.guest import files
from autograder.sandbox.walls.namespaces import SCRATCH


class Residue:
    """Make one before any code runs. Reading the `notebook` file counts as a change."""

    def __init__(self, home: Path, notebook: Path, own_root: bool) -> None:
        self._home, self._notebook = home, notebook
        self._folders = (home, *SCRATCH) if own_root else (home,)
        self._first = self._now()
        time.sleep(files.CLOCK_TICK)

    def is_none(self) -> bool:
        """Ask once: it reads the notebook, to see whether this file system would tell of that."""
        if self._first is None or self._now() != self._first:
            return False
        unread = self._notebook.stat().st_atime_ns
        self._notebook.read_bytes()
        return self._notebook.stat().st_atime_ns != unread

    def _now(self) -> object:
        try:
            paths = (*self._folders, *files.within(self._home))
            maps = Path("/proc/self/maps").read_bytes().splitlines()
            return (
                {path: path.lstat().st_ctime_ns for path in paths},
                self._notebook.stat().st_atime_ns,
                [line for line in maps if b" rw-s " in line],
                self._open_files(),
            )
        except OSError:
            return None

    def _open_files(self) -> set[Path]:
        """Forks share their positions in these. A library's own, such as fonts, are left out."""
        links = (each for each in Path("/proc/self/fd").iterdir() if os.path.lexists(each))
        targets = (each.readlink() for each in links)
        return {each for each in targets if each.is_relative_to(self._home) or not each.is_file()}
