"""Seeded images of handwriting-like digits. A published set could be learned by heart."""

import numpy as np
import pandas as pd

SIDE = 12
# The path of the pen, as (across, down) pairs of digits on a grid of 0 to 8. Some have two styles.
STROKES = [
    ["40 12 16 48 76 72 40", "50 22 16 38 66 72 50 31"],
    ["40 48", "22 50 58"],
    ["12 30 60 72 45 18 78", "11 40 61 54 18 26 78"],
    ["11 40 71 63 34 65 77 48 17", "10 70 43 75 67 38 17"],
    ["58 50 05 85", "20 14 74 61 68"],
    ["70 20 14 53 75 67 38 17", "70 20 23 64 67 28"],
    ["60 31 15 28 58 76 54 15", "50 23 17 48 76 44 26"],
    ["10 70 38", "12 10 70 54 48"],
    ["61 40 11 23 65 77 48 17 25 62 61", "70 30 22 66 48 26 70"],
    ["71 40 11 13 44 71 75 58 28", "61 30 12 34 62 61 68"],
]
_DOTS = 48  # of ink along a stroke


def digits(seed: int, rows: int = 800, *, moved: bool = False) -> tuple[pd.DataFrame, pd.Series]:
    """Images as rows of pixels from 0 to 9, and the digits that they show.

    With `moved`, each lies a whole pixel up, down, left or right of where it would have been.
    """
    rng = np.random.default_rng(seed)
    digit = rng.integers(10, size=rows)
    paths = np.array([[_path(style) for style in styles] for styles in STROKES])
    dots = paths[digit, rng.integers(2, size=rows)]
    # Each writer has a wobble, a slant and a size.
    along = np.linspace(0, 1, _DOTS)[:, None]
    for waves in (1, 2, 3):
        phase, size = rng.uniform(0, 7, (rows, 1, 2)), rng.normal(0, 0.45, (rows, 1, 2))
        dots = dots + size * np.sin(np.pi * waves * along + phase)
    hand = np.diag([0.72, 0.85]) + rng.normal(0, 1, (rows, 2, 2)) * [[0.09, 0.08], [0.15, 0.07]]
    dots = (dots - dots.mean(axis=1, keepdims=True)) @ hand + (SIDE - 1) / 2
    dots += rng.normal(0, 0.15, (rows, 1, 2))
    dots += moved * rng.choice([[0, 1], [0, -1], [1, 0], [-1, 0]], (rows, 1))

    pen = rng.uniform(0.38, 0.62, (rows, 1, 1, 1))
    blur = np.exp(-0.5 * ((dots[..., None] - np.arange(SIDE)) / pen) ** 2)
    ink = (blur[:, :, 1].transpose(0, 2, 1) @ blur[:, :, 0]).reshape(rows, -1)
    pixels = rng.uniform(6, 9, (rows, 1)) * np.tanh(ink / 2)
    pixels += (rng.random(pixels.shape) < 0.02) * rng.uniform(1, 5, pixels.shape)  # dust
    table = pd.DataFrame(pixels.round().clip(0, 9).astype(int)).add_prefix("pixel_")
    return table, pd.Series(digit, name="digit")


def _path(stroke: str) -> np.ndarray:
    """Evenly spaced dots along the stroke."""
    corners = np.array([[int(across), int(down)] for across, down in map(tuple, stroke.split())])
    reached = np.r_[0, np.linalg.norm(np.diff(corners, axis=0), axis=1).cumsum()]
    steps = np.linspace(0, reached[-1], _DOTS)
    return np.column_stack([np.interp(steps, reached, axis) for axis in corners.T])
