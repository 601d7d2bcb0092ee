"""Calling a wrong result a leak where it is one, in an exercise that has one right result."""

from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager

from autograder.checks import Crashed, OverLimit, Wrong


@contextmanager
def naming_leaks(*properties: Callable[[], object], allowed: Container[str] = ()) -> Iterator[None]:
    """If the comparison within fails, fail with the first leak that these properties find.

    An answer that agrees with the reference is never probed, so it cannot be accused and takes no
    longer to grade. Use this only where every leak moves the result.
    """
    try:
        yield
    except (Crashed, OverLimit):
        raise
    except Wrong:
        for assert_no_leak in properties:
            try:
                assert_no_leak()
            except Wrong as wrong:
                if wrong.finding.is_leak and wrong.finding.kind not in allowed:
                    raise
        raise
