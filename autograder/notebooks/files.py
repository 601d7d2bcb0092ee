"""Which of a submission's files are notebooks, or may hold the student's work."""

import posixpath
import re
from collections.abc import Container, Iterable, Mapping, Sequence

from autograder.model import Assignment, Notebook, Program, UserError
from autograder.notebooks import code
from autograder.notebooks.archive import Archive
from autograder.notebooks.folder import MAX_BYTES, MAX_FILES, MB, is_supplied

_OTHER_ARCHIVES = (".rar", ".7z", ".tar", ".tar.gz", ".tgz")
_ZIP = b"PK\x03\x04"
_MAX_ARCHIVES = 50
# Past its first bytes, no real archive unpacks to this many times its size.
_MAX_RATIO, _ANY_RATIO = 100, 32 * MB


def is_notebook(path: str, data: bytes, sources: Sequence[Notebook]) -> bool:
    """By its name, or by its content, since browsers and mail programs change the ending."""
    name = posixpath.basename(path).lower()
    bare = name.removesuffix(".txt").removesuffix(".json")
    if bare.endswith(".ipynb") or any(name == source.name.lower() for source in sources):
        return True
    return bool(re.match(rb"(\xef\xbb\xbf)?\s*\{", data)) and b'"nbformat":' in data


def unzip(
    files: Mapping[str, bytes], sources: Sequence[Notebook], own_names: Container[str]
) -> tuple[dict[str, dict[str, bytes]], dict[str, str]]:
    """The entries of each zip file that holds the work, and why any cannot be read."""
    archives = [
        path
        for path, data in files.items()
        if path.lower().endswith(".zip") or (".ipynb" in path.lower() and data.startswith(_ZIP))
    ]
    unpacked, problems = {}, {}
    if len(archives) > _MAX_ARCHIVES:  # they may be data, which the code opens
        problem = f"There are more than {_MAX_ARCHIVES} zip files, so none was unpacked."
        return {}, {archives[0]: problem}
    for path in archives:
        size = min(MAX_BYTES, _ANY_RATIO + _MAX_RATIO * len(files[path]) * len(archives))
        limits = {"max_bytes": size // len(archives), "max_files": MAX_FILES // len(archives)}
        try:
            with Archive(files[path], path, **limits) as archive:
                entries = {f"{path}/{entry}": _entry(archive, entry) for entry in archive.entries}
        except UserError as error:
            problems[path] = str(error)
            continue
        if any(
            is_notebook(entry, data, sources) or posixpath.basename(entry) in own_names
            for entry, data in entries.items()
        ):
            unpacked[path] = entries
    return unpacked, problems


def _entry(archive: Archive, path: str) -> bytes:
    data = archive.read(path)
    # Some tools mark every file. A notebook is no program, and may be too large to copy.
    return Program(data) if archive.is_executable(path) and not data.startswith(b"{") else data


def other_forms(source: Notebook, paths: Iterable[str]) -> list[str]:
    """Files that may be this notebook as a script, a page or an archive that we cannot open."""
    used = code.words("\n".join(cell.code for cell in source.cells if cell.cell_type == "code"))
    exports = () if source.name in used else (".py", ".html", ".pdf")
    return [
        path
        for path in sorted(paths)
        if (name := posixpath.basename(path).lower()).endswith(_OTHER_ARCHIVES)
        or (source.name.lower() in name and name.endswith(exports))
    ]


def beside(paths: list[str], files: dict[str, bytes], assignment: Assignment) -> dict[str, bytes]:
    """The files other than the notebooks at `paths`. Those beside a nested one move up with it."""
    moved: dict[str, bytes] = {}
    for folder in dict.fromkeys([*map(posixpath.dirname, paths), ""]):
        prefix = f"{folder}/" if folder else ""
        for path in [path for path in files if path.startswith(prefix) and path not in paths]:
            moved.setdefault(path.removeprefix(prefix), files.pop(path))
    reserved = [*assignment.supplied, *(f"{each.name}.ipynb" for each in assignment.notebooks)]
    folders = {path[:n] for path in (*moved, *reserved) for n, c in enumerate(path) if c == "/"}
    return {
        path: data
        for path, data in moved.items()
        if not (path in reserved or path in folders or is_supplied(path, assignment.supplied))
    }
