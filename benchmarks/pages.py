"""Time every portal page on a small and a large class, in the server's CPU time.

    python benchmarks/pages.py [--sizes 20 1000]

A few `cv_exercises` notebooks are graded, and their results are stored again under other ids.
"""

import argparse
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from itertools import count, cycle
from pathlib import Path
from statistics import median

from classes import lab_class
from flask.testing import FlaskClient
from msgspec.structs import replace
from werkzeug.test import TestResponse

from autograder.course import Course, deadlines
from autograder.grading.batch import grade_class
from autograder.grading.inbox import Inbox
from autograder.model import Mark, Result
from autograder.portal.app import create_app
from autograder.portal.attempts import Outcome
from autograder.portal.counting import settle
from autograder.portal.graders import Graders
from autograder.portal.links import invite
from autograder.portal.site import Site
from autograder.workers.pool import Pool

LAB = "cv_exercises"
REPEATS = 5
Model = tuple[dict[str, bytes], Result]


def graded_models(root: Path, pool: Pool) -> list[Model]:
    lab_class(root, 4, LAB)
    course = Course.open(root)
    deadlines.set_deadline(course, LAB, "2030-01-01 00:00 UTC", 10)
    grade_class(course, LAB, pool)
    site = Site(course)
    inbox = Inbox(course, site.assignment(LAB))
    results = [each.result for each in site.ledger(LAB).standings()]
    return [(inbox.read(result.student).submission.files, result) for result in results]


def grow(site: Site, models: list[Model], size: int) -> None:
    """Add students, each with one graded upload. Every other one has been marked."""
    assignment = site.assignment(LAB)
    inbox = Inbox(site.course, assignment)
    numbers = range(len(site.course.students(LAB)), size)
    for number, (files, result) in zip(numbers, cycle(models)):
        student = f"s{number:04}"
        attempt = site.attempts.add(LAB, student, datetime(2030, 1, 1, 12), "", files)
        outcome = Outcome(
            run=1,
            fingerprint=assignment.fingerprint,
            digest=inbox.read(student, site.attempts.folder(attempt)).digest,
            final=True,
            result=replace(result, student=student),
        )
        site.attempts.save(attempt, outcome)
        settle(site, LAB, student)
        site.attempts.finish(attempt)
        for notebook, cell in result.graded_cells() if number % 2 else ():
            if cell.cell.role == "written" and cell.cell.grade_id:
                mark = Mark(score=0.5, comment=f"Comment {number % 30}")
                site.course.gradebook.mark(LAB, student, notebook, cell.cell.grade_id, mark)


def visits(site: Site, pool: Pool) -> Iterator[tuple[str, Callable[[], TestResponse]]]:
    app = create_app(site, Graders(site, pool))
    who = site.course.students(LAB)[-1]
    student, teacher = app.test_client(), app.test_client()
    student.get(invite(site.course, [who], "http://localhost")[who])
    teacher.get(invite(site.course, ["t"], "http://localhost", instructor=True)["t"])
    page, teach = f"/assignments/{LAB}", f"/teach/{LAB}"
    own = f"{teach}/students/{who}"
    for title, client, address in (
        ("student: home", student, "/"),
        ("student: assignment", student, page),
        ("student: attempt", student, f"/attempts/{site.attempts.of(LAB, who)[0].id}"),
        ("student: report", student, f"{page}/report"),
        ("instructor: home", teacher, "/"),
        ("teach page", teacher, teach),
        ("one student", teacher, own),
        ("their report", teacher, f"{own}/report"),
        ("class report", teacher, f"{teach}/report"),
        ("grades download", teacher, f"{teach}/grades.csv"),
    ):
        yield title, partial(client.get, address)
    question = re.findall(r'href="([^"]*/mark/[^"]*)"', teacher.get(teach).text)[0]
    yield "marking", partial(teacher.get, question)
    send, turn = _form(teacher, f"{question}?student={who}"), count()
    yield "POST a mark", lambda: send(f"{question}?student={who}", score=next(turn) % 2)
    until = (f"2030-01-{day:02} 00:00" for day in count(2))
    yield "POST an extension", lambda: send(f"{own}/extension", until=next(until))


def _form(client: FlaskClient, address: str) -> Callable[..., TestResponse]:
    hidden = dict(re.findall(r'"hidden" name="(\w+)" value="([^"]*)"', client.get(address).text))
    return lambda target, **fields: client.post(target, data=hidden | fields)


def milliseconds(visit: Callable[[], TestResponse]) -> float:
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        reply = visit()
        times.append(time.process_time() - start)
        if reply.status_code not in (200, 303):
            raise SystemExit(f"{reply.request.path} answered {reply.status}.")
    return 1000 * median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--sizes", type=int, nargs="+", default=[20, 1000])
    sizes = sorted(parser.parse_args().sizes)
    columns = []
    with tempfile.TemporaryDirectory() as scratch, Pool() as pool:
        root = Path(scratch, "course")
        models = graded_models(root, pool)
        site = Site(Course.open(root))
        for size in sizes:
            grow(site, models, size)
            columns.append({title: milliseconds(visit) for title, visit in visits(site, pool)})
    print(f"{f'CPU ms, median of {REPEATS}':22}" + "".join(f"{size:8}" for size in sizes))
    for title in columns[0]:
        print(f"{title:22}" + "".join(f"{column[title]:8.0f}" for column in columns))


if __name__ == "__main__":
    main()
