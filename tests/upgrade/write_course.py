"""Have release 0.1.0 store a small term, and pack it as `course-0.1.0.tar.xz`.

    python write_course.py

Run it in an environment that has that release, and `nbgrader` on the PATH. It uses only the
commands, the portal and nbgrader's API. The archive also has what that release then exported.
"""

import io
import json
import os
import re
import subprocess
import sys
import tarfile
import tempfile
import time
import zipfile
from contextlib import contextmanager
from pathlib import Path

import requests
from nbgrader.api import Gradebook

ROOT = Path(tempfile.gettempdir(), f"course-{os.getpid()}")
CHECKS = '''from autograder.checks import check, expect


@check("double", points=4)
def doubles(student, draw):
    """It doubles any number."""
    number = int(draw.rng().integers(3, 1000))
    expect(student(number)).close_to(2 * number)
'''
CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,essays (7)
"Roe, Gil",11,S1,gil,A,
"Kim, Hal",12,S2,hal,A,
"Ito, Ida",13,S3,ida,A,
"""
MOODLE = """Identifier,Full name,Email address,Status,Grade,Maximum Grade,Grade can be changed,\
Last modified (submission),Last modified (grade),Feedback comments
Participant 5,Jo Lee,jo@example.edu,Submitted for grading,,7.00,Yes,\
"Tuesday, 3 March 2026, 12:59 AM",-,
"""


def cell(name, source, kind="code", **flags):
    marks = {"grade": False, "solution": False, "locked": False, "task": False} | flags
    metadata = {"nbgrader": {"schema_version": 3, "grade_id": name} | marks}
    made = {"cell_type": kind, "source": source, "metadata": metadata}
    return made | ({"outputs": [], "execution_count": None} if kind == "code" else {})


def notebook(body="2 * x", essay="It scales.", extra=False):
    cells = [
        cell("double", f"def double(x):\n    return {body}", solution=True),
        cell("test_double", "assert double(2) == 4", grade=True, locked=True, points=4),
        cell("why", essay, "markdown", grade=True, solution=True, points=3),
    ]
    if extra:
        cells.append(cell("bonus", "A bonus.", "markdown", grade=True, solution=True, points=1))
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    whole = {"nbformat": 4, "nbformat_minor": 4, "metadata": {"kernelspec": kernel}}
    return json.dumps(whole | {"cells": cells})


def write(path, text):
    (ROOT / path).parent.mkdir(parents=True, exist_ok=True)
    (ROOT / path).write_text(text)


def run(*words):
    command = [sys.executable, "-m", "autograder", *words]
    return subprocess.run(command, cwd=ROOT, check=True, capture_output=True).stdout


def hand_in(student, name, *content, at="2026-03-01 10:00:00 UTC", **more):
    write(f"submitted/{student}/{name}/p.ipynb", notebook(*content, **more))
    write(f"submitted/{student}/{name}/timestamp.txt", at)


def download(roster, files, *options):
    write("roster.csv", roster)
    with zipfile.ZipFile(ROOT / "in.zip", "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    run("import", "essays", "in.zip", "--roster", "roster.csv", *options)


def mark(student, name, score, comment=None, extra=None, cell="why"):
    with Gradebook(f"sqlite:///{ROOT}/gradebook.db") as book:
        grade = book.find_grade(cell, "p", name, student)
        grade.manual_score, grade.extra_credit, grade.needs_manual_grade = score, extra, False
        if comment:
            book.find_comment(cell, "p", name, student).manual_comment = comment
        book.db.commit()


@contextmanager
def portal():
    command = [sys.executable, "-m", "autograder", "serve", "--port", "0", "--jobs", "1"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"at (\S+)\.", server.stdout.readline())[1]
        finally:
            server.terminate()


class Browser:
    def __init__(self, url, person, *role):
        self.link = json.loads(run("invite", person, "--url", url, "--json", *role))["links"][
            person
        ]
        self.url, self.session = url, requests.Session()
        self.session.trust_env = False
        self.session.get(self.link)

    def post(self, address, files=None, **fields):
        token = re.search(r'csrf_token" value="([^"]*)', self.session.get(self.url).text)[1]
        reply = self.session.post(self.url + address, fields | {"csrf_token": token}, files=files)
        reply.raise_for_status()
        return reply

    def upload(self, *content):
        reply = self.post("/assignments/uploads", {"files": ("p.ipynb", notebook(*content))})
        while 'http-equiv="refresh"' in self.session.get(reply.url).text:
            time.sleep(0.2)


def unowned(entry):
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    return entry


def main():
    write("nbgrader_config.py", "c = get_config()\n")
    for name in ("essays", "uploads", "hidden"):
        write(f"source/{name}/p.ipynb", notebook(extra=name == "essays"))
        write(f"release/{name}/p.ipynb", notebook("None", "YOUR ANSWER HERE"))
    write("reference/uploads/checks.py", CHECKS)

    run("deadline", "essays", "2026-03-02 23:59 Europe/Madrid", "--penalty", "10")
    for student in ("ana", "rewrote", "unmarked", "ungraded"):
        hand_in(student, "essays", extra=True)
    for student in ("late", "extended"):
        hand_in(student, "essays", at="2026-03-04 10:00:00 UTC")
    write("submitted/cut/essays/p.ipynb", "{")
    run("extend", "essays", "extended", "--days", "3")
    run("extend", "essays", "absent", "--until", "2026-03-09 12:00", "--enrol")
    download(CANVAS, {"roegil_11_100_p.ipynb": notebook("x")})
    files = {"roegil_11_101_p.ipynb": notebook(), "kimhal_LATE_12_102_p.ipynb": notebook()}
    download(CANVAS, files | {"itoida_LATE_13_103_p.ipynb": notebook()})
    run("received", "essays", "ida", "2026-03-03 08:00")
    download(MOODLE, {"Jo Lee_5_assignsubmission_file/p.ipynb": notebook()})
    run("grade", "essays")
    for student in ("rewrote", "ungraded", "late", "extended", "gil", "hal", "ida", "jo"):
        mark(student, "essays", 2)
    mark("ana", "essays", 2.5, "Well put.", 0.25)
    mark("ana", "essays", 1, cell="bonus")
    write("source/essays/p.ipynb", notebook())
    hand_in("rewrote", "essays", "2 * x", "Second thoughts.")
    run("grade", "essays")
    hand_in("ungraded", "essays", "x + x")

    with portal() as url:
        teacher = Browser(url, "dr", "--instructor")
        teacher.post("/teach/uploads/rules", counts="best", attempts_a_day=5, late="refused")
        teacher.post("/teach/hidden/rules", feedback="held")
        teacher.post("/teach/hidden/release", visible="no")
        bea, cy = Browser(url, "bea"), Browser(url, "cy")
        bea.upload("x + 2", "First words.")
        bea.upload("2 * x", "Best words.")
        bea.upload("2 * x + 0", "YOUR ANSWER HERE")
        cy.upload("x + x", "One answer.")
        cy.upload("2 * x", "Another answer.")
    mark("bea", "uploads", 1.5, "Say more.")
    mark("cy", "uploads", 1)
    links = {
        name: each.link.partition("token=")[2] for name, each in {"dr": teacher, "bea": bea}.items()
    }

    write("roster.csv", CANVAS)
    kept = {"links.json": json.dumps(links).encode()}
    for name in ("essays", "uploads"):
        run("feedback", name)
        kept[f"{name}.csv"] = run("export", name)
    kept["canvas.csv"] = run("export", "essays", "--roster", "roster.csv")
    with tarfile.open(Path(__file__).with_name("course-0.1.0.tar.xz"), "w:xz") as archive:
        archive.add(ROOT, "course", filter=unowned)
        for name, data in kept.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))


if __name__ == "__main__":
    main()
