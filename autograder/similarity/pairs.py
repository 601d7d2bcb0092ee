"""An assignment's list of similar pairs, kept until the work or the assignment changes."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct, structs

from autograder.digests import digest, files_digest
from autograder.grades import Attempt, Score
from autograder.model import Ungradable
from autograder.record import Record
from autograder.record.results import read_diagnoses
from autograder.similarity.evidence import Match, Work, links
from autograder.similarity.parts import MAX_TEXT, OTHER, Answers, question_of
from autograder.similarity.reading import Authors, Reader, Solution, authors_of
from autograder.submissions.handouts import Stray, strays

SOLUTIONS: dict[Solution, str] = {
    "instructor": "the instructor's solution",
    "published": "the published solution",
}
CUT = f"Only the first {MAX_TEXT:,} characters of its code and text were compared."


class Pair(Struct, frozen=True, kw_only=True):
    a: tuple[str, ...]  # a student, or the members of a team
    b: tuple[str, ...]  # nobody for a solution
    solution: Solution | None
    score: float = 0
    identical: bool = False  # in all of its code, names and comments
    matches: list[Match] = []
    stray: Stray | None = None  # work that one of them did on the other's handout
    latest: int = 0  # the id of the latest submission of either


class Similar(Struct, frozen=True, kw_only=True):
    version: str  # of this code, and of all that it read
    compared: int  # students and teams
    pairs: list[Pair]
    gaps: dict[str, str]  # by student: why her work was not compared in full
    strays: list[Stray]


class _Read(NamedTuple):
    answers: Answers
    solution: Answers  # of a personal handout
    gap: str | None
    is_repair: bool = False  # so that being like that solution is no evidence


_lock = threading.Lock()
# The attempts that were last compared, so that the portal reads only those that are new.
_kept: dict[object, _Read] = {}


def find_similar(record: Record, name: str) -> Similar:
    reader, everyone = Reader(record, name), authors_of(record, name)
    mistakes, holders = _mistakes(record, name), reader.holders
    facts = [(e.people, sorted(e.circle), [(a.id, a.digest) for a in e.attempts]) for e in everyone]
    dealt = holders and (holders.owners(), [holders.allowed(each.people) for each in everyone])
    version = digest(_method(), reader.version, facts, mistakes, dealt)
    state, file = record.course.state, f"cache/{name}.similar.json"
    with _lock:
        with suppress(msgspec.DecodeError):
            kept = msgspec.json.decode(state.read(file) or b"", type=Similar)
            if kept.version == version:
                return kept
        read, astray = _read_all(reader, everyone), strays(record, name)
        pairs = _with_strays(_pairs(reader, everyone, read, mistakes), everyone, astray)
        gaps = {
            e.people[0]: own[0].gap for e, own in zip(everyone, read, strict=True) if own[0].gap
        }
        similar = Similar(
            version=version, compared=len(everyone), pairs=pairs, gaps=gaps, strays=astray
        )
        with state.lock("similar"):
            state.write(file, msgspec.json.encode(similar))
    return similar


def _read_all(reader: Reader, everyone: Sequence[Authors]) -> list[list[_Read]]:
    known: dict[frozenset[int], frozenset[int]] = {}  # most answers outlast an attempt
    before = dict(_kept)
    _kept.clear()

    def read(attempt: Attempt, authors: Authors) -> _Read:
        try:
            handout, parts, solution = reader.attempt(attempt, authors)
        except Ungradable as error:
            return _Read({}, {}, str(error))
        answers = {key: known.setdefault(v, v) for key, v in handout.answers(parts).items()}
        is_cut = sum(len(part.text) for part in parts) > MAX_TEXT
        gap = CUT if is_cut else None
        return _Read(answers, handout.answers(solution), gap, handout.is_repair(solution))

    def recall(attempt: Attempt, authors: Authors) -> _Read:
        allowed = reader.holders and reader.holders.allowed(authors.people)
        key = reader.version, attempt.digest, allowed
        return _kept.setdefault(key, before.get(key) or read(attempt, authors))

    return [[recall(each, authors) for each in authors.attempts] for authors in everyone]


def _pairs(
    reader: Reader,
    everyone: Sequence[Authors],
    read: list[list[_Read]],
    mistakes: dict[str, dict[str, str]],
) -> list[Pair]:
    works = [
        Work([each.answers for each in own], authors.circle, mistakes.get(authors.people[0], {}))
        for authors, own in zip(everyone, read, strict=True)
    ]
    solutions = dict(enumerate(reader.solutions().items(), len(works)))
    works += [Work([reader.handout.answers(parts)]) for _, parts in solutions.values()]
    works += [Work([own[0].solution], owner=n) for n, own in enumerate(read) if own[0].solution]
    pairs = []
    for link in links(works):
        if works[link.b].owner is not None and read[link.a][0].is_repair:
            continue
        sides = [everyone[n] for n in (link.a, link.b) if n < len(everyone)]
        solution: Solution = solutions[link.b][0] if link.b in solutions else "instructor"
        pair = Pair(
            a=sides[0].people,
            b=sides[1].people if sides[1:] else (),
            solution=None if sides[1:] else solution,
            score=link.score,
            identical=link.identical,
            matches=link.matches,
        )
        pairs.append(pair)
    return pairs


def _with_strays(pairs: list[Pair], everyone: Sequence[Authors], astray: list[Stray]) -> list[Pair]:
    """Work on another's handout makes a pair with its owner, which comes before all others."""
    found = {(each.a, each.b): each for each in pairs}
    by_attempt = {attempt.id: authors for authors in everyone for attempt in authors.attempts}
    by_person = {person: authors for authors in everyone for person in authors.people}
    for stray in astray:
        if (authors := by_attempt.get(stray.attempt) or by_person.get(stray.student)) is None:
            continue
        if stray.kind == "another's" and stray.owners:
            owner = by_person.get(stray.owners[0])
            if owner and owner.circle & authors.circle:
                continue
            a, b = sorted([authors.people, owner.people if owner else stray.owners])
        elif stray.kind == "sample" and not stray.whole:
            a, b = authors.people, ()
        else:
            continue
        pair = found.get((a, b)) or Pair(a=a, b=b, solution=None if b else "published")
        found[a, b] = structs.replace(pair, stray=stray)
    latest = {each.people: max(attempt.id for attempt in each.attempts) for each in everyone}
    return [
        structs.replace(each, latest=max(latest.get(each.a, 0), latest.get(each.b, 0)))
        for each in sorted(found.values(), key=lambda each: each.stray is None)
    ]


def _mistakes(record: Record, name: str) -> dict[str, dict[str, str]]:
    """By student and question, for work that has been graded."""
    scores: dict[str, Score] = {s: g.score for s, g in record.grades(name).items() if g.score}
    diagnoses = read_diagnoses(record, scores.values())
    notebooks, tested = record.assignment(name).notebooks, {}
    for notebook in notebooks:
        question = OTHER
        for each in notebook.cells:
            question = question_of(each, notebook, notebooks) if each.role == "answer" else question
            tested[notebook.name, each.grade_id] = question
    return {
        student: {
            tested.get((cell.notebook, cell.cell), OTHER): finding.message
            for cell in diagnoses[score.attempt.id].cells
            for finding in cell.findings[:1]
            if cell.attempted
        }
        for student, score in scores.items()
    }


@cache
def _method() -> list[str]:
    return [files_digest(each) for each in sorted(Path(__file__).parent.glob("*.py"))]
