"""Time the portal on cv_exercises: one upload against `nbgrader validate`, and a deadline rush.

    python benchmarks/portal.py [--repeats 5] [--uploads 300] [--seconds 60] [--right 0.6]

`--repeats 0` or `--uploads 0` leaves that part out. `--right` is the share of right answers.
The rush kills the server with SIGKILL half way through, and starts it again at once.
"""

import argparse
import itertools
import re
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median, quantiles

import nbformat
import requests
from classes import BIN, compile_bytecode, lab_class, timed

from autograder.grading import runs
from autograder.opening import open_record
from autograder.people.links import invite
from autograder.record import Record
from autograder.workers.quota import usable_cores

LAB = "cv_exercises"


class Server:
    def __init__(self, root: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.root, self.url = root, f"http://127.0.0.1:{self.port}"
        self.start()

    def start(self) -> None:
        command = [str(BIN / "autograder"), "serve", "--port", str(self.port)]
        self.process = subprocess.Popen(command, cwd=self.root, stdout=subprocess.PIPE)
        if not (self.process.stdout and self.process.stdout.readline()):
            raise SystemExit("The portal did not start.")

    def kill(self) -> None:
        self.process.kill()
        self.process.communicate()


class Student:
    """Behaves as a browser does, and sends a request again while the server is down."""

    def __init__(self, server: Server, link: str, notebook: Path) -> None:
        self.url, self.link, self.notebook = server.url, link, notebook
        self.session = requests.Session()
        self.session.trust_env = False
        self.waits: list[float] = []
        self.attempt = ""

    def ask(self, send: Callable[..., requests.Response], address: str) -> requests.Response:
        for _ in range(600):
            start = time.perf_counter()
            try:
                reply = send(address, allow_redirects=False, timeout=120)
            except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
                time.sleep(1 + start % 2)
                continue
            self.waits.append(time.perf_counter() - start)
            reply.raise_for_status()
            return reply
        raise SystemExit("The portal never came back.")

    def open_form(self) -> None:
        self.ask(self.session.get, self.link)
        page = self.ask(self.session.get, f"{self.url}/assignments/{LAB}").text
        self.fields = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page))

    def hand_in(self) -> None:
        """Upload and wait for the report, asking as often as the page's script does."""
        files = {"files": (self.notebook.name, self.notebook.read_bytes())}
        post = partial(self.session.post, data=self.fields, files=files)
        self.attempt = self.ask(post, f"{self.url}/assignments/{LAB}").headers["Location"]
        address = self.url + self.attempt
        self.ask(self.session.get, address)
        for round_ in itertools.count():
            progress = self.ask(self.session.get, f"{address}/status").json()
            if progress["graded"]:
                break
            time.sleep(min(0.2 + round_ / 50 + progress["ahead"] / 5, 10))
        if 'class="total"' not in self.ask(self.session.get, address).text:
            raise SystemExit(f"{self.attempt} was not graded.")


def upload(student: Student, pause: float) -> float:
    student.open_form()
    time.sleep(pause)  # choosing the file
    start = time.perf_counter()
    student.hand_in()
    return time.perf_counter() - start


def validate(root: Path, student: Student) -> float:
    folder = shutil.copytree(root / "release" / LAB, root / "validated", dirs_exist_ok=True)
    return timed(root, "nbgrader", "validate", str(shutil.copy(student.notebook, folder))).seconds


def change_answer(student: Student, which: int) -> None:
    notebook = nbformat.read(student.notebook, 4)
    code = (cell for cell in notebook.cells if cell.cell_type == "code")
    answers = [cell for cell in code if cell.metadata.get("nbgrader", {}).get("solution")]
    answers[which].source += "\nchanged = True"
    nbformat.write(notebook, student.notebook)


def one_at_a_time(root: Path, students: list[Student]) -> None:
    """The first upload comes as soon as the server answers, and nothing has been graded yet."""
    first, *students = students
    times = {"The first upload after the start": [upload(first, 0)]}
    time.sleep(45)  # the other workers warm up once the queue has been quiet for a while
    times["Upload to report"] = [upload(each, 2) for each in students]
    for label, which in (("last", -1), ("first", 0)):
        for each in students:
            change_answer(each, which)
        times[f"After changing the {label} answer"] = [upload(each, 2) for each in students]
    stock = median(validate(root, each) for each in students)
    print(f"{'nbgrader validate':34} {stock:5.2f} s")
    for label, found in times.items():
        each = ", ".join(f"{seconds:.1f}" for seconds in found)
        print(f"{label:34} {median(found):5.2f} s, ratio {stock / median(found):.1f}  ({each})")


def rush(server: Server, students: list[Student], seconds: float) -> None:
    start = time.perf_counter()

    def arrive(number: int) -> None:
        time.sleep(max(0, start + seconds * number / len(students) - time.perf_counter()))
        students[number].open_form()
        students[number].hand_in()

    restart = threading.Timer(seconds / 2, lambda: (server.kill(), server.start()))
    restart.start()
    with ThreadPoolExecutor(len(students)) as threads:
        list(threads.map(arrive, range(len(students))))
    restart.join()
    waits = [wait for student in students for wait in student.waits]
    slow, taken = quantiles(waits, n=20)[-1], time.perf_counter() - start
    print(f"{len(students)} uploads in {seconds:g} s: all graded after {taken:.0f} s")
    print(f"{len(waits)} requests: median {median(waits):.3f} s, 95th percentile {slow:.3f} s")


def audit(record: Record, students: dict[str, Student]) -> None:
    """Each acknowledged upload is one attempt with one result, and is published."""
    grades = record.grades(LAB)
    for name, student in students.items():
        once = [f"/attempts/{each.id}" for each in grades[name].attempts] == [student.attempt]
        published = any(record.course.folder("feedback", LAB, name).glob("*.html"))
        if (
            not (once and grades[name].score and published)
            or runs.latest_regrade(record, LAB).total
        ):
            raise SystemExit(f"{name}'s upload was lost, doubled or not published.")
    print(f"Each of {len(students)} acknowledged uploads has one attempt and one published result.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--uploads", type=int, default=300)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--right", type=float, default=0.6)
    options = parser.parse_args()
    singly = options.repeats and options.repeats + 1
    compile_bytecode()
    print(f"{usable_cores()} cores, shared by the server and its clients")
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "course")
        lab_class(root, singly + options.uploads, LAB, options.right)
        work = (root / "submitted").rename(root.parent / "work")
        timed(root, "autograder", "open", LAB)
        record, server = open_record(root), Server(root)
        try:
            links = invite(record, sorted(each.name for each in work.iterdir()), server.url, "t")
            students = {
                name: Student(server, link, work / name / LAB / f"{LAB}.ipynb")
                for name, link in links.items()
            }
            if singly:
                one_at_a_time(root, list(students.values())[:singly])
            if rushing := dict(list(students.items())[singly:]):
                rush(server, list(rushing.values()), options.seconds)
                audit(record, rushing)
        finally:
            server.kill()


if __name__ == "__main__":
    main()
