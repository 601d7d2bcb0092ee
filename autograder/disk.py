"""Write files so that a reader never sees half of one."""

import os
from pathlib import Path

from autograder.model import UserError


def write_atomically(path: Path, data: bytes, mode: int, *, durable: bool = False) -> None:
    """Replace `path` in one step. Hold a lock: writers of one path share a temporary name."""
    draft = path.with_name(f".{path.name}.tmp")
    draft.unlink(missing_ok=True)  # left by a run that was killed
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            draft.chmod(mode)
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def write_output(path: Path, data: bytes, *, shared: bool) -> None:
    """Write a file that the user named. Only they can read it, or their group too if `shared`."""
    try:
        if path.exists() and not path.is_file():  # such as /dev/stdout
            path.write_bytes(data)
        else:
            make_folder(path.parent, None)
            write_atomically(path.resolve(), data, 0o660 if shared else 0o600)
    except OSError as error:
        raise UserError(f"{path} cannot be written: {error.strerror}.") from error


def make_folder(path: Path, mode: int | None) -> None:
    """Create `path` and its missing parents, with `mode` whatever the umask, if one is given."""
    if not path.is_dir():
        make_folder(path.parent, mode)
        path.mkdir(0o777 if mode is None else mode, exist_ok=True)
        if mode is not None:
            path.chmod(mode)
