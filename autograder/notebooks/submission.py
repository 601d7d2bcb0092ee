"""Find each of the assignment's notebooks among the files that were handed in."""

import posixpath
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from autograder.model import Assignment, Notebook, Program, Submission, Ungradable
from autograder.notebooks import code
from autograder.notebooks.document import MAX_CELLS, Allowance, TooLarge
from autograder.notebooks.files import beside, is_notebook, other_forms, unzip
from autograder.notebooks.folder import RECEIPTS, is_clutter, is_supplied
from autograder.notebooks.ipynb import UNREADABLE, read_notebook
from autograder.notebooks.matching import ANSWERS
from autograder.notebooks.mends import apply_mends
from autograder.notebooks.merge import Merged, merge, unanswered

MAX_NOTEBOOKS = 100
MAX_REPAIRS = 50


class Rebuilt(NamedTuple):
    notebooks: tuple[Notebook, ...]
    # The student's other files, by their path beside the notebooks. Supplied files are left out.
    files: dict[str, bytes]
    repairs: tuple[str, ...]


def rebuild(assignment: Assignment, submission: Submission) -> Rebuilt:
    """The instructor's notebooks with the student's answers and own cells in them."""
    repairs = list(submission.repairs)
    files = {
        path: Program(data) if path in submission.executable else data
        for path, data in sorted(submission.files.items())
        if not is_clutter(path)
        and path not in RECEIPTS
        and not is_supplied(path, assignment.supplied)
    }
    sources = assignment.notebooks
    archives, unopened = unzip(files, sources, _names(assignment))
    unpacked = {path: data for entries in archives.values() for path, data in entries.items()}
    loose = {path: data for path, data in files.items() if path not in archives}
    found, problems = _sort_out(loose | unpacked, sources)
    problems |= unopened
    # Where the work is in files of its own, a notebook may have nothing of the student's in it.
    in_files = any(posixpath.basename(path) in _names(assignment) for path in files | unpacked)
    all_in_files = in_files and not any(c.role in ANSWERS for s in sources for c in s.cells)
    if not any(found.values()) and not all_in_files:
        causes = [*problems.values()] or [_nothing_found(sources, files), *repairs[:5]]
        raise Ungradable(" ".join(causes[:6]))

    notebooks, paths = [], []
    for source in sources:
        name = f"{source.name}.ipynb"
        # A damaged file of the right name may be newer than any copy that we can read.
        if name in problems and not (found[source.name] and isinstance(problems[name], _Foreign)):
            raise Ungradable(problems[name])
        mends = assignment.mends.get(source.name, {})
        versions = {
            path: merge(source, apply_mends(handed, source, mends))
            for path, handed in found[source.name].items()
        }
        if not versions and all_in_files:
            repairs.append(f"`{name}` was not handed in, so the instructor's was used.")
            notebooks.append(unanswered(source))
            continue
        if not any(each.work for each in versions.values()) and not all_in_files:
            # The file that we cannot use may well be the one that was meant.
            if problems:
                raise Ungradable(next(iter(problems.values())))
            if others := other_forms(source, (files | unpacked).keys() - assignment.own_files):
                raise Ungradable(
                    f"No answers were found for `{name}`, and `{others[0]}` cannot be graded in "
                    "its place. Hand in the notebook with your work in it."
                )
            if not versions:
                repairs.append(f"`{name}` was not handed in, so its questions are unanswered.")
                notebooks.append(unanswered(source))
                continue
        path = _choose(name, versions, repairs)
        merged = versions[path]
        repairs += _lost_characters(source, merged.notebook, path)
        prefix = f"In `{name}`: " if len(sources) > 1 else ""
        repairs += [prefix + repair for repair in merged.repairs]
        notebooks.append(merged.notebook)
        paths.append(path)
    for archive, entries in archives.items():
        # An archive that does not hold the work stays as it is, since the code may open it.
        if entries.keys() & paths or (all_in_files and not paths):
            del files[archive]
            files |= entries
            repairs.insert(0, f"`{archive}` was unpacked.")
    files = beside(paths, files, assignment)
    repairs += _place_own_files(files, assignment)
    if len(repairs) > MAX_REPAIRS:
        repairs[MAX_REPAIRS:] = [f"There were {len(repairs) - MAX_REPAIRS} more repairs."]
    return Rebuilt(tuple(notebooks), files, tuple(repairs))


def _names(assignment: Assignment) -> set[str]:
    return set(map(posixpath.basename, assignment.own_files))


def _place_own_files(files: dict[str, bytes], assignment: Assignment) -> Iterator[str]:
    """Put each file that students write where the notebook looks for it, and say what that took."""
    for name in sorted(assignment.own_files.keys() - files.keys()):
        others = sorted(files.keys() - assignment.own_files)
        match [path for path in others if posixpath.basename(path) == posixpath.basename(name)]:
            case [path]:
                files[name] = files[path]
                yield f"`{path}` was graded as `{name}`."
            case _:
                yield f"`{name}` was not handed in, so the tests that need it fail."


class _Foreign(str):
    """The complaint about a file that certainly holds none of this assignment's work."""


def _sort_out(
    files: dict[str, bytes], sources: Sequence[Notebook]
) -> tuple[dict[str, dict[str, Notebook]], dict[str, str]]:
    """The files that could be each notebook, and what is wrong with the others."""
    found: dict[str, dict[str, Notebook]] = {source.name: {} for source in sources}
    problems: dict[str, str] = {}
    paths = [path for path, data in files.items() if is_notebook(path, data, sources)]
    if len(paths) > MAX_NOTEBOOKS:
        raise Ungradable(f"The submission has more than {MAX_NOTEBOOKS} notebooks.")
    allowance, cells = Allowance(), 0
    for path in paths:
        try:
            handed = read_notebook(files[path], path, allowance)
        except TooLarge:
            raise
        except Ungradable as error:
            is_empty = not files[path] or files[path].isspace()
            problems[path] = _Foreign(error) if is_empty else str(error)
            continue
        if (cells := cells + len(handed.cells)) > 2 * MAX_CELLS:
            raise Ungradable(f"The notebooks have more than {2 * MAX_CELLS:,} cells in all.")
        name = posixpath.basename(path).lower()
        # The name decides between notebooks that are alike, and the content otherwise.
        fits = [
            _kinship(source, handed)
            * (3 if name == f"{source.name.lower()}.ipynb" else 1 + (source.name.lower() in name))
            for source in sources
        ]
        if not any(fits):
            cause = "has none of this assignment's questions" if handed.cells else "has no cells"
            problems[path] = _Foreign(f"`{path}` {cause}. Is it the right notebook?")
        elif fits.count(max(fits)) > 1:
            problems[path] = f"`{path}` could be more than one of the notebooks. Restore its name."
        else:
            found[sources[fits.index(max(fits))].name][path] = handed
    return found, problems


def _kinship(source: Notebook, handed: Notebook) -> float:
    """The share of the instructor's cells that show in a notebook; 0 if it is another one.

    Ids such as `q1`, a course's header and a bare stub also turn up in other assignments.
    """
    texts = {code.tidy(cell.source) for cell in handed.cells}
    ids = {cell.grade_id for cell in handed.cells if cell.grade_id}
    whole = "\n".join(cell.source for cell in handed.cells)
    defined = code.defines(whole)
    ours = {cell.grade_id for cell in source.cells if cell.grade_id}
    fixed = [c for c in source.cells if c.role not in ANSWERS and c.source.strip()]
    same = [cell for cell in fixed if code.tidy(cell.source) in texts]
    answers = [cell for cell in source.cells if cell.role in ANSWERS]
    functions = sum(bool(code.defines(cell.code) & defined) for cell in answers)
    shared = len(ids & ours)
    if functions or any(cell.role in ("test", "task") for cell in same):
        related = True
    elif ids:
        related = 2 * shared > len(ids) and (2 * len(same) >= len(fixed) or ids == ours)
        related = related and (bool(same) or not any(code.defines(c.source) for c in answers))
    else:
        tested = code.words("\n".join(c.code for c in source.cells if c.role == "test"))
        wanted = tested & frozenset().union(*(code.binds(cell.code) for cell in answers))
        given = frozenset().union(*(code.binds(cell.source) for cell in handed.cells))
        related = 2 * len(same) > len(fixed) or 2 * len(wanted & given) > len(wanted)
    return related * (1 + len(same) + functions + shared) / (1 + len(source.cells) + len(ours))


def _nothing_found(sources: Sequence[Notebook], files: dict[str, bytes]) -> str:
    expected = " and ".join(f"`{source.name}.ipynb`" for source in sources)
    others = ", ".join(f"`{path}`" for path in list(files)[:5])
    return f"No notebook was handed in{f', only {others}' if files else ''}. Expected {expected}."


def _choose(name: str, versions: dict[str, Merged], repairs: list[str]) -> str:
    """The file with the work in it. The right name settles it, unless another has more answers."""
    paths = sorted(versions, key=lambda p: (p != name, posixpath.basename(p) != name, len(p)))
    filled = [path for path in paths if versions[path].answered]
    best, *others = filled or [path for path in paths if versions[path].work] or paths
    rivals = [path for path in others if versions[path].work != versions[best].work]
    if best != name:
        repairs.append(f"`{best}` was graded as `{name}`.")
    for path in rivals:
        named = best == name or posixpath.basename(best) == name != posixpath.basename(path)
        if not named or not versions[path].answered <= versions[best].answered:
            raise Ungradable(
                f"`{best}` and `{path}` are different versions of `{name}`, "
                "and it is not clear which to grade. Hand in only one."
            )
        repairs.append(f"`{path}` is another version of `{name}` and was not graded.")
    return best


def _lost_characters(source: Notebook, rebuilt: Notebook, path: str) -> list[str]:
    """Characters that could not be decoded are harmless in comments and in most strings."""
    cells = [c for c in rebuilt.cells if c.role in ("own", *ANSWERS) and UNREADABLE in c.source]
    for cell in cells:
        if cell.cell_type != "code":
            continue
        broken = not code.parse(cell.source) and code.parse(cell.source.replace(UNREADABLE, "x"))
        in_code = any(UNREADABLE in line.partition("#")[0] for line in cell.source.split("\n"))
        tests = (each.code for each in source.cells if each.role == "test")
        if broken or (in_code and not all(map(str.isascii, tests))):
            raise Ungradable(
                f"The code in cell {cell.number} of `{path}` has characters that are not UTF-8. "
                "Save the notebook from Jupyter and hand it in again."
            )
    return [f"Characters in `{path}` that are not valid text were replaced."] if cells else []
