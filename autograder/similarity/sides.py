"""Two pieces of work side by side, with what they share."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from typing import NamedTuple

from autograder.model import Ungradable
from autograder.similarity.features import Feature
from autograder.similarity.parts import Part
from autograder.similarity.reading import Authors, Reader, Reading, Solution


class Marked(NamedTuple):
    part: Part
    lines: list[int]  # of code, from 1
    pieces: list[tuple[str, bool]]  # of prose, with whether each is shared


class Side(NamedTuple):
    attempt: int | None  # its number; none for a solution
    parts: list[Marked]


class _Version(NamedTuple):
    attempt: int | None
    parts: list[tuple[Part, list[Feature]]]

    @property
    def features(self) -> set[int]:
        return {feature for _, found in self.parts for feature, _, _ in found}


def side_by_side(reader: Reader, a: Authors, b: Authors | Solution) -> dict[str, tuple[Side, Side]]:
    """By question that both have answered, in the attempts in which they are most alike."""
    ours = _versions(attempts := _attempts(reader, a))
    if isinstance(b, Authors):
        theirs = _versions(_attempts(reader, b))
    elif b in (solutions := reader.solutions()):
        theirs = _versions([(None, Reading(reader.handout, solutions[b], []))])
    else:
        theirs = _versions([(None, each._replace(parts=each.solution)) for _, each in attempts])
    found = {}
    for question in (each for each in ours if each in theirs):
        choices = product(ours[question], theirs[question])
        one, other = max(choices, key=lambda two: len(two[0].features & two[1].features))
        shared = one.features & other.features
        found[question] = _marked(one, shared), _marked(other, shared)
    return found


_Attempts = Sequence[tuple[int | None, Reading]]


def _attempts(reader: Reader, authors: Authors) -> _Attempts:
    found = []
    for attempt, number in authors.attempts.items():
        with suppress(Ungradable):
            found.append((number, reader.attempt(attempt, authors)))
    return found


def _versions(attempts: _Attempts) -> dict[str, list[_Version]]:
    versions = defaultdict(list)
    for number, (handout, parts, _) in attempts:
        by_question = defaultdict(list)
        for part, features, _ in handout.read(handout.arrange(parts)):
            if features:
                by_question[part.question].append((part, features))
        for question, read in by_question.items():
            versions[question].append(_Version(number, read))
    return versions


def _marked(version: _Version, shared: set[int]) -> Side:
    return Side(
        version.attempt,
        [
            Marked(part, _lines(found, shared), [])
            if part.is_code
            else Marked(part, [], _pieces(part.text, [f for f in found if f[0] in shared]))
            for part, found in version.parts
        ],
    )


def _lines(features: list[Feature], shared: set[int]) -> list[int]:
    """Those on which at least half of the choices are shared."""
    votes: Counter[int] = Counter()
    for feature, first, last in features:
        for line in range(first, min(last, first + 20) + 1):
            votes[line] += 1 if feature in shared else -1
    return [line for line, vote in votes.items() if vote >= 0]


def _pieces(text: str, features: list[Feature]) -> list[tuple[str, bool]]:
    edges = [0, 0]  # a shared stretch starts at each even one
    for _, start, end in features:
        if start <= edges[-1] + 1:
            edges[-1] = end
        else:
            edges += [start, end]
    stretches = enumerate(zip(edges, [*edges[1:], len(text)], strict=True))
    return [(text[start:end], n % 2 == 0) for n, (start, end) in stretches if end > start]
