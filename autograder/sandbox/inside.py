"""For code that runs inside the sandbox."""

import random
import re
import sys
from types import FrameType, FunctionType
from typing import Any

_CELL = re.compile(r"<cell (\d+)>")
# Objects that stayed here while a handle went to the judge.
held: list[Any] = []
_entropy = random.Random(0)


def namespace() -> dict[str, Any]:
    """The notebook's globals."""
    return vars(sys.modules["__main__"])


def cell_number(filename: str) -> int | None:
    match = _CELL.fullmatch(filename)
    return int(match[1]) if match else None


def where(frame: FrameType | None = None) -> tuple[int, int] | None:
    """The cell and line of the innermost notebook code on the stack."""
    frame = frame or sys._getframe()
    while frame is not None:
        if (number := cell_number(frame.f_code.co_filename)) is not None:
            return number, frame.f_lineno
        frame = frame.f_back
    return None


def pin_random(seed: int) -> None:
    """Seed the global generators, and those that are later made with no seed."""
    import numpy as np

    random.seed(seed)
    np.random.seed(seed % 2**32)
    _entropy.seed(seed)


def replace_entropy() -> None:
    """Make a generator with no seed take one from `pin_random` instead of the system."""
    import numpy as np

    seed = random.Random.seed

    def pinned(self: random.Random, a: Any = None, version: int = 2) -> None:
        seed(self, _entropy.getrandbits(128) if a is None else a, version)

    random.Random.seed = pinned  # type: ignore[method-assign]
    random.seed = random._inst.seed
    np.random.bit_generator.randbits = _entropy.getrandbits  # type: ignore[attr-defined]


def answer(name: str) -> Any:
    try:
        return namespace()[name]
    except KeyError:
        raise NameError(f"name {name!r} is not defined") from None


def defined_in(name: str) -> tuple[bool, int | None]:
    """Whether the notebook has this name and, for a function, the cell that defined it."""
    value = namespace().get(name)
    code = value.__code__ if isinstance(value, FunctionType) else None
    return name in namespace(), cell_number(code.co_filename) if code else None


def call_answer(name: str, wrapper: Any, args: Any, kwargs: Any, seed: int) -> Any:
    function = answer(name)
    pin_random(seed)
    return function(*args, **kwargs) if wrapper is None else wrapper(function, *args, **kwargs)


def use_held(index: int, operation: Any, args: Any, kwargs: Any) -> Any:
    return operation(held[index], *args, **kwargs)
