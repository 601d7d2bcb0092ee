"""The folders outside `source/` that students' code may read."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from autograder.model import UserError


def shared_folders(names: Sequence[str], root: Path, private: Sequence[Path]) -> dict[str, Path]:
    """`c.Autograder.shared_folders` as `Assignment.shared`."""
    shared = {}
    for name in names:
        path = Path(os.path.normpath(root / Path(name).expanduser()))
        real = path.resolve()
        if not real.exists():
            raise UserError(
                f"c.Autograder.shared_folders lists {path}, which does not exist. Correct the name."
            )
        # Other sandboxes have their folders among the temporary files.
        holds = (*private, Path(tempfile.gettempdir()).resolve())
        within = (each for each in private if each != root.resolve())
        if any(each.is_relative_to(real) for each in holds) or any(
            map(real.is_relative_to, within)
        ):
            raise UserError(
                f"c.Autograder.shared_folders lists {path}, which would show students' code the "
                "solutions, the grades or others' work. Put the data in a folder of its own."
            )
        shared[str(path)] = real
        if path.is_relative_to(root):
            shared[path.relative_to(root).as_posix()] = real
    return shared
