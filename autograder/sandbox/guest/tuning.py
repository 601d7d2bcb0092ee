"""Savings for every fork of the warm interpreter. None changes what any code computes."""

import gc
import sys
from contextlib import suppress
from pathlib import Path

from autograder.sandbox.walls.linux import libc

_HUGE_PAGE = 2 << 20
_COLLAPSE = 25


def settle_memory() -> None:
    gc.collect()
    gc.freeze()  # a collection in a fork would copy every page
    gc.set_threshold(10_000)
    if sys.platform != "linux":
        return
    # A fork copies one entry for a huge page, where it would copy 512 for small ones.
    for line in Path("/proc/self/maps").read_text().splitlines():
        span, access, _, _, inode, *_ = line.split()
        start, end = (int(address, 16) for address in span.split("-"))
        if access == "rw-p" and inode == "0":
            for page in range(start + -start % _HUGE_PAGE, end - _HUGE_PAGE + 1, _HUGE_PAGE):
                with suppress(OSError):
                    libc("madvise", page, _HUGE_PAGE, _COLLAPSE)
