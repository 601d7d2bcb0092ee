"""Keep what one fit or fold draws at random from changing what the next one draws."""

import random
import sys
import zlib
from types import FrameType
from typing import Any

import numpy as np

from autograder.sandbox import inside

_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)


def pin(seed: int, key: str) -> None:
    """Seed the global generators, and those in the student's variables, for this event."""
    seed = zlib.crc32(f"{seed} {key}".encode())
    inside.pin_random(seed)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)
    for generator in _generators():
        if isinstance(generator, np.random.Generator):
            generator.bit_generator.state = type(generator.bit_generator)(seed).state
        elif not isinstance(generator, random.SystemRandom):
            generator.seed(seed)


def _generators() -> list[np.random.Generator | np.random.RandomState | random.Random]:
    scopes: dict[int, dict[str, Any]] = {}
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if inside.cell_number(frame.f_code.co_filename) is not None:
            scopes |= {id(scope): scope for scope in (frame.f_globals, frame.f_locals)}
        frame = frame.f_back
    return [
        value
        for scope in scopes.values()
        for value in list(scope.values())
        if issubclass(type(value), _GENERATORS)
    ]
