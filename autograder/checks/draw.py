"""Randomness that only the course secret can predict."""

import hmac

import numpy as np


class Draw:
    """Seeds by label: the same labels always give the same draw."""

    def __init__(
        self, key: bytes = b"public", *, hidden: bool = False, final: bool = False
    ) -> None:
        self._key = key
        self.hidden = hidden
        self.final = final  # for a leaderboard's final ranks, which need rows of their own

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Draw) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(self._key)

    def seed(self, *labels: object) -> int:
        """An integer below 2**32, as scikit-learn and NumPy take."""
        return int.from_bytes(self._digest(labels)[:4])

    def rng(self, *labels: object) -> np.random.Generator:
        return np.random.default_rng(int.from_bytes(self._digest(labels)))

    def within(self, *labels: object) -> "Draw":
        """An independent family of draws."""
        return Draw(self._digest(("within", *labels)), hidden=self.hidden, final=self.final)

    def _digest(self, labels: tuple[object, ...]) -> bytes:
        return hmac.digest(self._key, repr([str(label) for label in labels]).encode(), "sha256")
