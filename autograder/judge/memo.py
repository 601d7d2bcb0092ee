"""What functions returned, so that no call is made twice."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from cachetools import LRUCache
from msgspec import DecodeError, msgpack

from autograder.checks.function import Outcome
from autograder.judge.transcript import STUDENTS

_MEMORY_BYTES = 96 << 20
_FILE_BYTES = 2 << 20


class Memo(LRUCache[bytes, Outcome]):
    def __init__(self) -> None:
        super().__init__(_MEMORY_BYTES, _size)


class KeptMemo(Memo):
    """Also keeps results in `folder/version`, for other workers and later runs.

    Only time depends on the files, so one that cannot be read or written is no error.
    """

    def __init__(self, folder: Path, version: str) -> None:
        super().__init__()
        self._folder = folder / version
        for outdated in set(folder.glob("*")) - {self._folder, folder / STUDENTS}:
            shutil.rmtree(outdated, ignore_errors=True)
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)

    def __missing__(self, key: bytes) -> Outcome:
        try:
            data = (self._folder / key.hex()).read_bytes()
            outcome = msgpack.decode(data, type=tuple[bytes, bytes])
        except (OSError, DecodeError):
            raise KeyError(key) from None
        super().__setitem__(key, outcome)
        return outcome

    def __setitem__(self, key: bytes, outcome: Outcome) -> None:
        super().__setitem__(key, outcome)
        if isinstance(outcome, tuple) and _size(outcome) <= _FILE_BYTES:
            with suppress(OSError):
                with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as draft:
                    draft.write(msgpack.encode(outcome))
                Path(draft.name).replace(self._folder / key.hex())


def _size(outcome: Outcome) -> int:
    return 300 + (sum(map(len, outcome)) if isinstance(outcome, tuple) else 2000)
