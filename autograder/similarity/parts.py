"""What a student wrote, question by question, with the handout taken out."""

import ast
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Literal, NamedTuple

from autograder.model import Cell, Notebook
from autograder.notebooks import code
from autograder.notebooks.matching import ANSWERS
from autograder.notebooks.rubric import without_items
from autograder.similarity.features import Feature, imports, read_code, read_prose

MAX_TEXT = 200_000  # characters of one submission that are compared
OTHER = ""  # in place of a question, for what belongs to none
FILES = (".py", ".md")

Kind = Literal["code", "wording", "prose"]
# The features of one attempt, by question and kind.
Answers = dict[tuple[str, Kind], frozenset[int]]


class Part(NamedTuple):
    question: str
    is_code: bool
    text: str
    place: str = ""  # where it is in what was handed in


def question_of(cell: Cell, notebook: Notebook, notebooks: Sequence[Notebook]) -> str:
    return f"{notebook.name}: " * (len(notebooks) > 1) + (cell.grade_id or OTHER)


def written_parts(notebooks: Sequence[Notebook], files: Mapping[str, bytes]) -> list[Part]:
    """The answers, the student's own cells and her files, or else the instructor's solutions."""
    answers, others = [], []
    for notebook in notebooks:
        for cell in notebook.cells:
            place = f"cell {cell.number} of {notebook.name}.ipynb" if cell.number else ""
            is_code = cell.cell_type == "code"
            if cell.role in ANSWERS and cell.answered:
                text = cell.source if cell.hidden_source is None else without_items(cell)
                answers.append(Part(question_of(cell, notebook, notebooks), is_code, text, place))
            elif cell.role == "own":
                others.append(Part(OTHER, is_code, cell.source, place))
    for path, data in sorted(files.items()):
        if path.lower().endswith(FILES):
            text = re.sub(r"\r\n?", "\n", _decoded(data[: 4 * MAX_TEXT]))
            others.append(Part(OTHER, path.lower().endswith(".py"), text, path))
    return answers + others


def _decoded(data: bytes) -> str:
    is_wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))
    return data.decode("utf-16" if is_wide else "utf-8-sig", "replace")


class Handout:
    """All that the student was given, none of which is evidence."""

    def __init__(
        self, notebooks: Sequence[Notebook], files: Mapping[str, bytes], earlier: Iterable[str] = ()
    ) -> None:
        """`earlier` is code that was released before, and has since been changed."""
        parts = written_parts((), files)
        starters = [part.text for part in parts if part.is_code]
        # The question of each function that the student is to write.
        self._asked = {name: name for text in starters for name in code.defines(text)}
        for notebook in notebooks:
            for cell in notebook.cells:
                parts.append(Part(OTHER, cell.cell_type == "code", cell.source))
                if cell.role in ANSWERS:
                    starters.append(cell.source)
                    question = question_of(cell, notebook, notebooks)
                    self._asked |= dict.fromkeys(code.defines(cell.source), question)
        parts += [Part(OTHER, True, text) for text in earlier]
        self._imported = imports("\n".join(part.text for part in parts if part.is_code))
        self._lines = {line.strip() for text in starters for line in text.split("\n")}
        self._given: set[int] = set()
        known = tuple(self._imported.items())
        for part in parts:
            self._given |= _all_features(part.text, part.is_code, known)

    def arrange(self, parts: Iterable[Part]) -> list[Part]:
        """Up to the limit, with each function under the question that asks for it or uses it."""
        arranged: list[Part] = []
        left = MAX_TEXT
        for part in parts:
            part = part._replace(text=part.text[:left])
            left -= len(part.text)
            if part.text.strip():
                is_loose = part.is_code and part.question == OTHER
                arranged += self._split(part) if is_loose else [part]
        for _ in range(2):  # a helper's helper
            users = [(p.question, code.words(p.text)) for p in arranged if p.is_code and p.question]
            for n, part in enumerate(arranged):
                if part.question == OTHER and part.is_code and (names := code.defines(part.text)):
                    question = next((each for each, words in users if names & words), OTHER)
                    arranged[n] = part._replace(question=question)
        return arranged

    def _split(self, part: Part) -> Iterator[Part]:
        tree = code.parse(part.text) if code.defines(part.text) else None
        lines = part.text.split("\n")
        for node in tree.body if tree else ():
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                span = slice(node.lineno - 1, node.end_lineno)
                question = self._asked.get(node.name, OTHER)
                yield Part(question, True, "\n".join(lines[span]), part.place)
                lines[span] = [""] * len(lines[span])
        if rest := re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip("\n"):
            yield part._replace(text=rest)

    def read(self, parts: Sequence[Part]) -> Iterator[tuple[Part, list[Feature], set[int]]]:
        """Each part with its features, and those of its wording, that the handout lacks."""
        imported = self._imported | imports("\n".join(p.text for p in parts if p.is_code))
        for part in parts:
            if not part.is_code:
                yield part, self._prose(part), set()
                continue
            choices, wording = read_code(part.text, imported)
            # A line of starter code reads differently once the lines above it have changed.
            starter = [line.strip() in self._lines for line in part.text.split("\n")]
            new = [
                (feature, first, last)
                for feature, first, last in choices
                if feature not in self._given and not all(starter[first - 1 : last])
            ]
            yield part, new, wording - self._given

    def _prose(self, part: Part) -> list[Feature]:
        found = read_prose(part.text)
        new = [each for each in found if each[0] not in self._given]
        if part.question != OTHER or len(new) == len(found):
            return new
        # An instruction that was reworded after the release looks like a cell of her own.
        kept: list[Feature] = []
        for paragraph in re.finditer(r"(?:.+\n?)+", part.text):
            first, last = (bisect_left(found, at, key=itemgetter(1)) for at in paragraph.span())
            inside = found[first:last]
            fresh = [each for each in inside if each[0] not in self._given]
            kept += fresh if len(fresh) > 0.7 * len(inside) else ()
        return kept

    def is_repair(self, solution: Iterable[Part]) -> bool:
        """Whether it is mostly starter code, so that any right answer is much like it."""
        lines = [line.strip() for p in solution if p.is_code for line in p.text.split("\n")]
        return 2 * sum(len(line) for line in lines if line in self._lines) > sum(map(len, lines))

    def answers(self, parts: Iterable[Part]) -> Answers:
        found: dict[tuple[str, Kind], set[int]] = defaultdict(set)
        for part, features, wording in self.read(self.arrange(parts)):
            found[part.question, "code" if part.is_code else "prose"] |= {f[0] for f in features}
            found[part.question, "wording"] |= wording
        return {key: frozenset(features) for key, features in found.items() if features}


@lru_cache(maxsize=1024)  # personal handouts have most of their cells in common
def _all_features(text: str, is_code: bool, imported: tuple[tuple[str, str], ...]) -> set[int]:
    found = {each[0] for each in read_prose(text)}
    if is_code:
        choices, wording = read_code(text, dict(imported))
        found |= wording | {each[0] for each in choices}
    # The instructions may name a variable, or show code.
    return found | set(map(hash, code.words(text)))
