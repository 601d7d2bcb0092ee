"""Time every portal page and the export on a small and a large class, in CPU time.

    python benchmarks/pages.py [--sizes 20 1000] [--attempts 10] [--labs 1] [--keep DIR]

A few `cv_exercises` notebooks are graded, and their results are stored again under other ids, each
with written answers of its own. The best attempt counts, and every other student has been marked.
"""

import argparse
import random
import re
import resource
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median

from classes import BIN, compile_bytecode, lab_class
from flask.testing import FlaskClient
from msgspec.structs import replace
from werkzeug.test import TestResponse

from autograder import people, times, views
from autograder.grades import Deadline, Rules, Timing
from autograder.grades.outline import outline_of
from autograder.grading import runs
from autograder.grading.batch import grade_class
from autograder.marking import requests
from autograder.model import Result, Submission
from autograder.opening import open_record
from autograder.people.links import invite
from autograder.portal.app import create_app
from autograder.portal.services import Services
from autograder.record import Record, settings
from autograder.record.marks import NewMark, add_marks
from autograder.record.results import Finished, read_result, save_run
from autograder.submissions.intake import Incoming, add_submissions, stored, work_of
from autograder.workers.pool import Pool

LAB = "cv_exercises"
REPEATS = 5
Model = tuple[Submission, Result]
Visit = Callable[[], TestResponse]


def graded_models(root: Path, pool: Pool) -> list[Model]:
    lab_class(root, 6, LAB)
    record = open_record(root)
    grade_class(record, LAB, pool)
    scores = [each.score for each in record.grades(LAB).values() if each.score]
    return [(work_of(record, stored(record, s.attempt.id)), read_result(record, s)) for s in scores]


def reworded(result: Result, rng: random.Random) -> Result:
    words = re.findall(r"\w+", " ".join(each.cell.source for each in result.notebooks[0].cells))
    cells = tuple(
        replace(
            each, cell=replace(each.cell, source=" ".join(rng.choices(words, k=40)), answered=True)
        )
        if each.cell.role == "written"
        else each
        for each in result.notebooks[0].cells
    )
    return replace(result, notebooks=(replace(result.notebooks[0], cells=cells),))


def grow(record: Record, name: str, models: list[Model], size: int, attempts: int) -> None:
    """Add students, each with that many graded uploads."""
    rng, assignment = random.Random(0), record.assignment(name)
    settings.set_opening(record, name, times.now(), "t")
    settings.set_rules(record, name, Rules(counts="best", attempts_a_day=100), "t")
    settings.set_deadline(
        record, name, Deadline(due=datetime(2030, 1, 1), zone="UTC", percent=10), "t"
    )
    students = [f"s{number:04}" for number in range(len(record.grades(name)), size)]
    people.enrol(record, {s: {"first_name": "Student", "last_name": s} for s in students}, "t")
    for attempt in range(attempts):
        chosen = [rng.choice(models) for _ in students]
        timing = Timing(
            datetime(2029, 12, 24 + attempt % 8) if attempt < 8 else datetime(2030, 1, 2)
        )
        incoming = [
            Incoming(work=replace(work, student=s), members=[s], source="portal", timing=timing)
            for s, (work, _) in zip(students, chosen, strict=True)
        ]
        results = [reworded(result, rng) for _, result in chosen[:50]]
        results = [(result, outline_of(result, {})) for result in results]
        with record.writing():
            add_submissions(record, name, incoming)
            runs.enqueue(
                record, name, [g.attempts[-1] for g in record.grades_of(name, students).values()]
            )
            for run in runs.queued(record, name):
                result, outline = rng.choice(results)
                if attempt == attempts // 2:
                    result = reworded(result, rng)
                    outline = outline_of(result, {})
                save_run(
                    record, assignment, Finished(run.id, run.submission, result, outline, False)
                )
            record.touch(name)
    scores = (each.score for each in record.grades_of(name, students[::2]).values())
    marks = [
        (
            score.attempt,
            question.key,
            NewMark(points=question.points, comment=f"Comment {number % 60}"),
        )
        for number, score in enumerate(filter(None, scores))
        for question in score.awaiting
    ]
    add_marks(record, name, marks, "t")
    views.publish(record, name)


def visits(services: Services) -> Iterator[tuple[str, Visit]]:
    record, app = services.record, create_app(services)
    who = max(key for key, each in record.grades(LAB).items() if each.score and not each.hold)
    score = record.grade(LAB, who).score
    assert score
    student, teacher = app.test_client(), app.test_client()
    student.get(invite(record, [who], "http://localhost", "t")[who])
    teacher.get(invite(record, ["t"], "http://localhost", "t", "instructor")["t"])
    requests.ask(record, LAB, who, next(iter(score.scores)), "Please.")
    asked = requests.open_requests(record)[-1].id
    page, teach = f"/assignments/{LAB}", f"/teach/{LAB}"
    own, question = f"{teach}/students/{who}", f"{teach}/mark/{LAB}/what_leaks"
    test = f"{teach}/mark/{LAB}/test_better_model"
    for title, client, address in (
        ("student: home", student, "/"),
        ("student: assignment", student, page),
        ("student: report", student, f"/attempts/{score.attempt.id}"),
        ("student: requests", student, f"{page}/regrade"),
        ("staff: home", teacher, "/"),
        ("assignment", teacher, teach),
        ("one student", teacher, own),
        ("class report", teacher, f"{teach}/report"),
        ("questions", teacher, f"{teach}/mark"),
        ("next answer", teacher, question),
        ("an answer", teacher, f"{question}?answer={score.attempt.id}"),
        ("all answers", teacher, f"{question}/all"),
        ("groups", teacher, f"{question}/groups"),
        ("groups of code", teacher, f"{test}/groups"),
        (
            "a group",
            teacher,
            re.findall(r'"([^"]*groups/\d+)"', teacher.get(f"{question}/groups").text)[0],
        ),
        ("rubric", teacher, f"{question}/rubric"),
        ("a request", teacher, f"/requests/{asked}"),
        ("grades", teacher, "/grades?sort=total"),
        ("waiting", teacher, "/waiting"),
        ("people", teacher, "/people"),
        ("one person", teacher, f"/people/{who}"),
        ("log", teacher, "/log"),
        ("download", teacher, f"{teach}/grades.csv"),
        ("download the term", teacher, "/grades.csv"),
    ):
        yield title, partial(client.get, address)
    send, turn = _sender(teacher), count()
    yield "POST a mark", lambda: send(f"{question}?student={who}", score=1, comment=next(turn))
    yield "POST an extension", lambda: send(f"{own}/extension", days=next(turn))


def _sender(client: FlaskClient) -> Callable[..., TestResponse]:
    [token] = re.findall(r'name="csrf_token" value="([^"]*)"', client.get("/").text)
    return lambda target, **fields: client.post(target, data=fields | {"csrf_token": token})


def milliseconds(visit: Visit, record: Record) -> tuple[float, float]:
    """On the first visit, and at the median of later ones, each after one student's grade moved."""
    taken = []
    for _ in range(1 + REPEATS):
        record.touch(LAB, ["s0010"])
        start = time.process_time()
        reply = visit()
        taken.append(1000 * (time.process_time() - start))
        if reply.status_code not in (200, 303):
            raise SystemExit(f"{reply.request.path} answered {reply.status}.")
    return taken[0], median(taken[1:])


def command_ms(root: Path, *words: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([BIN / "autograder", *words], cwd=root, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def measure(root: Path, pool: Pool) -> dict[str, tuple[float, float]]:
    services = Services(open_record(root), pool)
    for name in services.record.course.assignments():
        services.catch_up(name)  # as the server does when it starts
    column = {title: milliseconds(visit, services.record) for title, visit in visits(services)}
    exports = [command_ms(root, "export", LAB) for _ in range(1 + REPEATS)]
    return column | {"`export`, with start-up": (exports[0], median(exports[1:]))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--sizes", type=int, nargs="+", default=[20, 1000])
    parser.add_argument("--attempts", type=int, default=10)
    parser.add_argument("--labs", type=int, default=1, help="the others have one attempt each")
    parser.add_argument("--keep", type=Path, help="leave the course in this folder")
    options, columns = parser.parse_args(), []
    compile_bytecode()
    with tempfile.TemporaryDirectory() as scratch, Pool() as pool:
        root = (options.keep or Path(scratch, "course")).absolute()
        models = graded_models(root, pool)
        for number in range(1, options.labs):
            shutil.copytree(root / "source" / LAB, root / "source" / f"lab{number}")
        for size in sorted(options.sizes):
            record = open_record(root)
            for name in record.course.assignments():
                grow(record, name, models, size, options.attempts if name == LAB else 1)
            columns.append(measure(root, pool))
    print(f"{'CPU ms: first, then median':26}" + "".join(f"{n:14}" for n in sorted(options.sizes)))
    for title in columns[0]:
        print(
            f"{title:26}" + "".join("{:8.0f}{:6.0f}".format(*column[title]) for column in columns)
        )


if __name__ == "__main__":
    main()
