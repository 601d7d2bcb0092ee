"""Find answers that are so alike that a marker can read them together and decide once."""

import re
import threading
from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from rapidfuzz import fuzz, process

from autograder.marking.questions import Answer
from autograder.notebooks.code import tidy

LIKENESS = 85  # percent of characters that an answer has in common with its group's first
MAX_VERSIONS = 30  # different texts in a group, which is as many as anyone reads in one go
_WORD = re.compile(r"\d+(?:[.,]\d+)?|\w+(?:['’]t)?|[<>=+%*/-]")
# A small change to one of these turns an answer's meaning round, so they must be the same.
_DECISIVE = re.compile(r"\d.*|[<>=]|no|not|never|none|neither|nor|cannot|without|\w+n['’]?t")


class Group(NamedTuple):
    """Like answers. The marker sees every different text, with the answers that have it."""

    versions: dict[str, list[Answer]]  # the commonest first

    @property
    def answers(self) -> list[Answer]:
        return [answer for answers in self.versions.values() for answer in answers]


class Grouper:
    """Groups one question's answers. It remembers each text, so only new ones are compared."""

    def __init__(self) -> None:
        self._firsts: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._known: dict[str, str] = {}
        self._lock = threading.Lock()

    def learn(self, answers: Iterable[Answer]) -> None:
        """Do the comparing ahead of time."""
        for answer in answers:
            if answer.diagnosis.text is not None and not answer.diagnosis.checks:
                with self._lock:
                    self._first(answer.diagnosis.text)

    def groups(self, answers: Iterable[Answer]) -> list[Group]:
        """The largest first. An answer that is like no other is in none."""
        alike: dict[Hashable, dict[str, list[Answer]]] = defaultdict(lambda: defaultdict(list))
        with self._lock:
            for answer in answers:
                if (text := answer.diagnosis.text) is not None:
                    kind = _diagnosis(answer) if answer.diagnosis.checks else self._first(text)
                    alike[kind][tidy(text)].append(answer)
        groups = []
        for versions in alike.values():
            ranked = sorted(versions.items(), key=lambda each: -len(each[1]))
            for start in range(0, len(ranked), MAX_VERSIONS):
                groups.append(Group(dict(ranked[start : start + MAX_VERSIONS])))
        return sorted((g for g in groups if len(g.answers) > 1), key=lambda g: -len(g.answers))

    def _first(self, text: str) -> str:
        """The words of the first text that was like this one."""
        if text not in self._known:
            words = _WORD.findall(text.casefold())
            firsts = self._firsts[tuple(word for word in words if _DECISIVE.fullmatch(word))]
            plain = " ".join(words)
            match = process.extractOne(plain, firsts, scorer=fuzz.ratio, score_cutoff=LIKENESS)
            if match is None:
                firsts.append(plain)
            self._known[text] = match[0] if match else plain
        return self._known[text]


def _diagnosis(answer: Answer) -> Hashable:
    """What the checks made of code, apart from line numbers, names and measured values."""
    found = answer.diagnosis
    said = ((each.kind, re.sub(r"`[^`]*`|\d[\d.,]*", "", each.message)) for each in found.findings)
    return answer.points, tuple(check.status for check in found.checks), tuple(said)
