"""An assignment's list of similar pairs, kept until the work or the assignment changes."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

from autograder.digests import digest, files_digest
from autograder.grades import Score
from autograder.model import Ungradable
from autograder.record import Record
from autograder.record.results import read_diagnoses
from autograder.similarity.evidence import Match, Work, links
from autograder.similarity.parts import MAX_TEXT, Answers
from autograder.similarity.reading import Authors, Reader, Solution, authors_of

SOLUTIONS: dict[Solution, str] = {
    "instructor": "the instructor's solution",
    "published": "the published solution",
}
CUT = f"Only the first {MAX_TEXT:,} characters of its code and text were compared."


class Pair(Struct, frozen=True, kw_only=True):
    a: tuple[str, ...]  # a student, or the members of a team
    b: tuple[str, ...]  # nobody for a solution
    solution: Solution | None
    score: float
    identical: bool  # in all of its code, names and comments
    matches: list[Match]
    latest: int  # the id of the latest submission of either


class Similar(Struct, frozen=True, kw_only=True):
    version: str  # of this code, and of all that it read
    compared: int  # students and teams
    pairs: list[Pair]
    gaps: dict[str, str]  # by student: why her work was not compared in full


_lock = threading.Lock()
# For the assignment that was last compared, so that the portal reads only what is new.
_read: dict[tuple[str, str], tuple[Answers, str | None]] = {}


def find_similar(record: Record, name: str) -> Similar:
    reader, everyone = Reader(record, name), authors_of(record, name)
    mistakes = _mistakes(record, name)
    facts = [(e.people, sorted(e.circle), [(a.id, a.digest) for a in e.attempts]) for e in everyone]
    version = digest(_method(), reader.version, facts, mistakes)
    state, file = record.course.state, f"cache/{name}.similar.json"
    with _lock:
        with suppress(msgspec.DecodeError):
            kept = msgspec.json.decode(state.read(file) or b"", type=Similar)
            if kept.version == version:
                return kept
        similar = _compare(reader, everyone, mistakes, version)
        with state.lock("similar"):
            state.write(file, msgspec.json.encode(similar))
    return similar


def _compare(
    reader: Reader, everyone: Sequence[Authors], mistakes: dict[str, dict[str, str]], version: str
) -> Similar:
    for stale in [key for key in _read if key[0] != reader.version]:
        del _read[stale]
    works, gaps = [], {}
    known: dict[frozenset[int], frozenset[int]] = {}  # most answers outlast an attempt
    for authors in everyone:
        attempts: list[Answers] = []
        for attempt in authors.attempts:
            if (key := (reader.version, attempt.digest)) not in _read:
                try:
                    handout, parts = reader.attempt(attempt)
                    answers = {k: known.setdefault(v, v) for k, v in handout.answers(parts).items()}
                    is_cut = sum(len(part.text) for part in parts) > MAX_TEXT
                    _read[key] = answers, CUT if is_cut else None
                except Ungradable as error:
                    _read[key] = {}, str(error)
            answers, gap = _read[key]
            if gap and not attempts:
                gaps[authors.people[0]] = gap
            attempts.append(answers)
        works.append(Work(attempts, authors.circle, mistakes.get(authors.people[0], {})))
    solutions = reader.solutions()
    works += [Work([reader.handout.answers(parts)]) for parts in solutions.values()]
    pairs = []
    for link in links(works):
        sides = [everyone[n] for n in (link.a, link.b) if n < len(everyone)]
        pair = Pair(
            a=sides[0].people,
            b=sides[1].people if sides[1:] else (),
            solution=None if sides[1:] else [*solutions][link.b - len(everyone)],
            score=link.score,
            identical=link.identical,
            matches=link.matches,
            latest=max(attempt.id for side in sides for attempt in side.attempts),
        )
        pairs.append(pair)
    return Similar(version=version, compared=len(everyone), pairs=pairs, gaps=gaps)


def _mistakes(record: Record, name: str) -> dict[str, dict[str, str]]:
    """By student and question, for work that has been graded."""
    scores: dict[str, Score] = {s: g.score for s, g in record.grades(name).items() if g.score}
    diagnoses = read_diagnoses(record, scores.values())
    several = len(record.assignment(name).notebooks) > 1
    return {
        student: {
            f"{cell.notebook}: " * several + cell.cell.removeprefix("test_"): finding.message
            for cell in diagnoses[score.attempt.id].cells
            for finding in cell.findings[:1]
            if cell.attempted
        }
        for student, score in scores.items()
    }


@cache
def _method() -> list[str]:
    return [files_digest(each) for each in sorted(Path(__file__).parent.glob("*.py"))]
