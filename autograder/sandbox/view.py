"""Which of this machine's files a sandbox may see."""

import importlib.util
import os
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from msgspec import Struct

import autograder

PACKAGE = Path(autograder.__file__).resolve().parent

# Never a whole prefix: a virtual environment may share its folder with the course.
_IN_A_PREFIX = ("bin", "include", "lib", "lib64", "libexec", "share", "pyvenv.cfg")
_SYSTEM = (
    "/bin /lib /lib64 /etc/alternatives /etc/fonts /etc/ld.so.cache /etc/localtime /etc/mime.types"
    " /etc/os-release /etc/debian_version /etc/timezone /etc/protocols /etc/services"
)
DEVICES = tuple(Path("/dev", name) for name in ("null", "zero", "random", "urandom"))


class View(Struct, frozen=True):
    """Real paths. Where one holds another the inner one decides, and `hidden` wins a tie."""

    visible: tuple[Path, ...]
    hidden: tuple[Path, ...]
    aliases: dict[Path, Path]  # other names of visible paths

    def layers(self) -> list[tuple[Path, bool]]:
        """The paths at which visibility changes, outermost first."""
        rules = dict.fromkeys(self.visible, True) | dict.fromkeys(self.hidden, False)
        return [
            (path, shown)
            for path, shown in sorted(rules.items())
            if shown != next((rules[up] for up in path.parents if up in rules), False)
        ]


@cache
def import_path() -> tuple[str, ...]:
    """Where Python and its libraries are, without what an editable install or a script adds."""
    numpy = importlib.util.find_spec("numpy")
    libraries = Path(numpy.origin).parents[1] if numpy and numpy.origin else None
    homes = [Path(sys.base_prefix, name) for name in ("lib", "lib64")]
    return tuple(
        entry
        for entry in dict.fromkeys(sys.path)
        if Path(entry).name in ("site-packages", "dist-packages")
        or Path(entry) == libraries
        or any(Path(entry).is_relative_to(home) for home in homes)
    )


@cache
def _installation() -> tuple[dict[Path, Path], tuple[Path, ...]]:
    prefixes = {sys.prefix, sys.base_prefix, "/usr", "/usr/local"}
    wanted = [Path(prefix, name) for prefix in prefixes for name in _IN_A_PREFIX]
    extra = os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
    wanted += map(Path, (*_SYSTEM.split(), *import_path(), *extra))
    real = {path: path.resolve() for path in wanted if path.is_absolute() and path.exists()}
    # Every installed copy of this package carries the bundled solutions.
    patterns = (PACKAGE.name, f"python3*/*-packages/{PACKAGE.name}")
    copies = {copy for path in real.values() for each in patterns for copy in path.glob(each)}
    return real, (PACKAGE, *(copy.resolve() for copy in copies if copy.is_dir()))


def view_of(shown: Iterable[Path], private: Iterable[Path]) -> View:
    """Python, and the paths that are `shown`, under these names and under their real ones."""
    installed, copies = _installation()
    real = installed | {path: path.resolve() for path in shown}
    return View(
        visible=tuple(real.values()),
        hidden=(*copies, *(path.resolve() for path in private if path.exists())),
        aliases={name: path for name, path in real.items() if name != path},
    )
