"""Find the files that an assignment's checks use, by reading their code and running none of it."""

import ast
import glob
import io
import os
import tokenize
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

# Code that lists a folder may read any file in it.
_LISTINGS = {"iterdir", "listdir", "scandir", "walk"}


class _Module(NamedTuple):
    code: bytes  # without its comments
    imports: tuple[tuple[int, str], ...] = ()  # how many packages up, and a dotted name
    texts: frozenset[str] = frozenset()  # its strings
    patterns: frozenset[str] = frozenset()  # the file names that its strings could make
    lists: bool = False


def used_files(folder: Path) -> list[Path]:
    """`checks.py` and `answers.toml`, the modules that are imported, and the files they name."""
    top = folder.parent
    modules = [folder / "checks.py"]
    for path in modules:  # grows as we go
        modules += sorted(set(_imported(path, top)) - set(modules))
    read = [_module(path) for path in modules]
    patterns = {pattern for module in read for pattern in module.patterns}
    homes = {path.parent for path in modules}
    listed = any(module.lists for module in read)

    def named(path: Path) -> bool:
        return any(fnmatchcase(path.name, pattern) for pattern in patterns)

    def data(here: Path) -> Iterator[Path]:
        for path in here.iterdir():
            if path.name.startswith(".") or path.name in ("__pycache__", "answers.toml"):
                continue
            if not path.is_dir():
                everything = listed and here == folder
                if path.suffix != ".py" and (everything or named(path) or path.stem in patterns):
                    yield path
            elif path in homes or (named(path) and (path / "checks.py").exists()):
                yield from data(path)
            elif named(path):
                yield path

    # A data file may also lie outside `reference/`, under a path that is written out in full.
    texts = {text for module in read for text in module.texts}
    places = (base / text for base in (folder, top.parent) for text in texts)
    written = (Path(os.path.normpath(path)) for path in places if os.path.isfile(path))  # noqa: PTH113
    return sorted({*modules, folder / "answers.toml", *data(top), *written})


def code_of(path: Path) -> bytes:
    """A module's text, less the comments and the lines that hold nothing else."""
    return _module(path).code


def _imported(path: Path, top: Path) -> Iterator[Path]:
    if path.parent != top and (package := path.with_name("__init__.py")).is_file():
        yield package
    for level, name in _module(path).imports:
        base = path.parents[min(level, len(path.parents)) - 1] if level else top.parent
        target = base.joinpath(*name.split("."))
        for each in (target.with_name(f"{target.name}.py"), target / "__init__.py"):
            if each.is_relative_to(top) and each.is_file():
                yield each


def _module(path: Path) -> _Module:
    return _parse(path.read_bytes())


@lru_cache(maxsize=256)
def _parse(source: bytes) -> _Module:
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):  # loading the checks reports it
        return _Module(source)
    imports: list[tuple[int, str]] = []
    texts = set()
    templates = set()
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            names = [node.module, *(f"{node.module or ''}.{each.name}" for each in node.names)]
            imports += [(node.level, name.strip(".")) for name in names if name]
        elif isinstance(node, ast.Import):
            imports += [(0, each.name) for each in node.names]
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            texts.add(node.value)
        elif isinstance(node, ast.JoinedStr):
            parts = (str(p.value) if isinstance(p, ast.Constant) else "*" for p in node.values)
            templates.add("".join(parts))
    texts = {text for text in texts if len(text) < 256 and "\n" not in text}
    names_in = {part for text in texts | templates for part in text.split("/")}
    # With no extension, a template is a message far more often than a file's name.
    globs = {name for name in names_in if "*" in name and Path(name).suffix[1:].isalnum()}
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    return _Module(
        _without_comments(source),
        tuple(imports),
        frozenset(texts),
        frozenset(globs | {glob.escape(name) for name in names_in}),
        bool(attributes & _LISTINGS) or ("glob" in attributes and "*" in texts),
    )


def _without_comments(source: bytes) -> bytes:
    lines = dict(enumerate(source.splitlines(), 1))
    for token in tokenize.tokenize(io.BytesIO(source).readline):
        number = token.start[0]
        if token.type == tokenize.COMMENT:
            lines[number] = lines[number].rpartition(token.string.encode())[0].rstrip()
        elif token.type == tokenize.NL and not lines.get(number, b"").strip():
            lines.pop(number, None)
    return b"\n".join(lines.values())
