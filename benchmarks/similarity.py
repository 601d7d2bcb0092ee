"""Copies found and false pairs, against copydetect and Dolos. See docs/similarity.md.

python -m benchmarks.similarity [--refactory DIR] [--dolos DIR] [--tuning] [--speed]
"""

import argparse
import ast
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from difflib import SequenceMatcher
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from autograder.authoring.scaffold import init_course
from autograder.checks.answers import read_answers
from autograder.model import Cell, Notebook
from autograder.notebooks import answer_with, read_notebook
from autograder.opening import record_of
from autograder.people.links import invite
from autograder.portal.app import create_app
from autograder.portal.services import Services
from autograder.record import Record
from autograder.similarity.evidence import Work, links
from autograder.similarity.parts import Handout, Part
from tests.support.disguises import LEVELS, disguise

ROOT = Path(__file__).parent.parent
PARTLY = "padded, in part"
TUNED_ON = """capstone cv_exercises deployment inference model_comparison overfitting segmentation
    tournament"""
HELD_OUT = """churn_pipeline demand_forecast ensembles metrics model_selection projects splitting
    workflow"""
RECALLS = (0.7, 0.8, 0.9)


class Task(NamedTuple):
    given: str  # the handout's code, apart from the stubs
    stubs: dict[str, str]
    answers: dict[str, list[str]]  # what honest students write, by question
    solution: dict[str, str]
    real: bool  # whether each answer is one person's, and so is dealt once


def refactory(folder: Path, tuning: bool) -> list[Task]:
    """Real answers to five exercises. The first half of each folder was used for tuning."""
    stubs, answers, solutions = {}, {}, {}
    for question in sorted(folder.glob("question_*")):
        solutions[question.name] = solution = (question / "code/reference/reference.py").read_text()
        heads = (line for line in solution.split("\n") if line.startswith("def "))
        stubs[question.name] = "\n".join(f"{head}\n    pass" for head in heads)
        kept: list[str] = []
        for kind in ("correct", "wrong"):
            paths = sorted((question / "code" / kind).glob("*.py"))
            for path in paths[: len(paths) // 2] if tuning else paths[len(paths) // 2 :]:
                text = path.read_text()
                # The set names no authors, and one student's attempts follow each other.
                if all(SequenceMatcher(None, text, each).ratio() < 0.75 for each in kept[-3:]):
                    kept.append(text)
        answers[question.name] = kept
    return [Task("", stubs, answers, solutions, True)]


def labs(names: list[str]) -> list[Task]:
    """Each lab's solution, other right answers and known mistakes."""
    tasks = []
    for lab in names:
        source, release = (
            read_notebook((ROOT / step / lab / f"{lab}.ipynb").read_bytes(), lab).cells
            for step in ("source", "release")
        )
        known = read_answers(ROOT / "reference" / lab / "answers.toml")
        answers = {
            c.grade_id: [c.code, *(a.source(c.code) for a in known if a.exercise == c.grade_id)]
            for c in source
            if c.role == "answer"
        }
        given = "\n".join(c.source for c in release if c.cell_type == "code" and c.role != "answer")
        stubs = {c.grade_id: c.source for c in release if c.role == "answer"}
        tasks.append(
            Task(given, stubs, answers, {q: texts[0] for q, texts in answers.items()}, False)
        )
    return tasks


def simulate(task: Task, size: int, rng: random.Random) -> tuple[list[dict[str, str]], dict]:
    """A class in which a fifth have copied, one group of them from one source."""
    decks = {
        question: rng.sample(texts, size)
        if task.real
        else [disguise(text, "renamed", rng) for text in rng.choices(texts, k=size)]
        for question, texts in task.answers.items()
    }
    students = [{question: deck[n] for question, deck in decks.items()} for n in range(size)]
    copies = {}  # by copier: her source, and how she hid it
    for n in range(size // 5):
        source, level = size - 1 - (n if n >= size // 20 else 0), rng.choice([*LEVELS, PARTLY])
        taken = rng.sample(sorted(decks), round(len(decks) * (0.6 if level == PARTLY else 1)))
        for question in taken:
            students[n][question] = disguise(students[source][question], level.split(",")[0], rng)
        copies[n] = source, level
    return students, copies


def ours(task: Task, students: list[dict[str, str]], _: Path) -> dict:
    cells = [Cell(cell_type="code", role="given", source=task.given)]
    cells += [
        Cell(cell_type="code", role="answer", source=text, grade_id=question)
        for question, text in task.stubs.items()
    ]
    handout = Handout([Notebook(name="task", cells=tuple(cells))], {})
    works = [
        Work([handout.answers(Part(q, True, text) for q, text in own.items())], frozenset([str(n)]))
        for n, own in enumerate(students)
    ]
    works.append(Work([handout.answers(Part(q, True, t) for q, t in task.solution.items())]))
    return {(each.a, each.b): each.score for each in links(works, least=0.01)}


def copydetect(task: Task, students: list[dict[str, str]], folder: Path) -> dict:
    from copydetect import CodeFingerprint, compare_files

    given = list(CodeFingerprint(str(folder / "handout.py"), 25, 1).hashes)
    prints = [
        CodeFingerprint(str(folder / f"class/{n}.py"), 25, 1, given) for n in range(len(students))
    ]
    pairs = combinations(range(len(students)), 2)
    return {(a, b): sum(compare_files(prints[a], prints[b])[1]) / 2 for a, b in pairs}


def dolos(home: Path, folder: Path) -> dict:
    script = Path(__file__).with_name("dolos.mjs").read_text()
    command = ["node", "--input-type=module", "-e", script, folder / "class", folder / "handout.py"]
    printed = subprocess.run(command, cwd=home, check=True, stdout=subprocess.PIPE).stdout
    return {(min(a, b), max(a, b)): score for a, b, score in json.loads(printed)}


def measure(title: str, tasks: list[Task], size: int, classes: int, tools: dict) -> None:
    """Each tool gets the best threshold for each class. Ours is also shown at its fixed one."""
    false, found, planted, honest = Counter(), Counter(), Counter(), 0
    for seed in range(classes):
        task = tasks[seed % len(tasks)]
        students, copies = simulate(task, size, random.Random(seed))
        origin = {n: copies.get(n, (n,))[0] for n in range(size)}
        innocent = [(a, b) for a, b in combinations(range(size), 2) if origin[a] != origin[b]]
        honest += len(innocent)
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            (folder / "class").mkdir()
            (folder / "handout.py").write_text("\n".join([task.given, *task.stubs.values()]))
            for n, own in enumerate(students):
                (folder / f"class/{n}.py").write_text("\n".join(own.values()))
            scores = {name: tool(task, students, folder) for name, tool in tools.items()}
        for name, score in scores.items():
            true = sorted((score.get((n, s), 0) for n, (s, _) in copies.items()), reverse=True)
            for recall in RECALLS if true else ():
                least = true[round(recall * len(true)) - 1]
                false[name, recall] += sum(score.get(pair, 0) >= least for pair in innocent)
        false["listed"] += sum(scores["autograder"].get(pair, 0) >= 1 for pair in innocent)
        false["solution"] += sum(scores["autograder"].get((n, size), 0) >= 1 for n in range(size))
        for n, (source, level) in copies.items():
            planted[level] += 1
            found[level] += scores["autograder"].get((n, source), 0) >= 1
    print(
        f"\n{title}: {classes} classes of {size}, {planted.total()} copies, {honest} honest pairs"
    )
    for name in tools if planted else ():
        print(f"  {name:11}", *(f"{false[name, r]:5} false at {r:.0%}" for r in RECALLS))
    levels = ", ".join(f"{level} {found[level]}/{planted[level]}" for level in sorted(planted))
    print(f"  By default: {false['listed']} false pairs, {found.total()} copies ({levels})")
    print(f"  Students listed against the solution, which none pasted: {false['solution']}")


def speed(size: int, lab: str = "model_comparison") -> None:
    """The whole command, on work that is still in `submitted/`, for the lab with the most code."""
    [task] = labs([lab])
    rng = random.Random(0)
    words = [n.id for n in ast.walk(ast.parse(task.given)) if isinstance(n, ast.Name)]
    with tempfile.TemporaryDirectory() as scratch:
        course = init_course(Path(scratch) / "course", [lab])
        assignment = course.assignment(lab)
        cells = assignment.notebooks[0].cells
        for n, own in enumerate(simulate(task, size, rng)[0]):
            own |= {
                c.grade_id: " ".join(rng.choices(words, k=80)) for c in cells if c.role == "written"
            }
            folder = course.folder("submitted", lab, f"s{n:04}")
            folder.mkdir(parents=True)
            for name, data in answer_with(assignment, "", own).files.items():
                (folder / name).write_bytes(data)
        for run in ("first", "second"):
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            command = [Path(sys.executable).with_name("autograder"), "similar", lab, "--json"]
            done = subprocess.run(command, cwd=course.root, check=True, stdout=subprocess.PIPE)
            used = resource.getrusage(resource.RUSAGE_CHILDREN)
            seconds, pairs = sum(used[:2]) - before, len(json.loads(done.stdout)["pairs"])
            print(f"{size} submissions, {run} run: {seconds:.1f} CPU-seconds, {pairs} pairs")
        time_pages(record_of(course), lab)


def time_pages(record: Record, lab: str) -> None:
    client = create_app(Services(record, None)).test_client()
    client.get(invite(record, ["dr"], "http://localhost", "dr", "instructor")["dr"])
    for page in ("similar", "similar/pair?a=s0000&b=s0001"):
        client.get(address := f"/teach/{lab}/{page}")
        before = time.process_time()
        status = client.get(address).status
        print(f"  {address}: {status}, {time.process_time() - before:.2f} CPU-seconds")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--refactory", type=Path, help="the data/ folder of Refactory's data.zip")
    parser.add_argument("--dolos", type=Path, help="a folder in which npm has installed Dolos")
    parser.add_argument("--alone", action="store_true", help="without copydetect")
    parser.add_argument("--tuning", action="store_true", help="use the half that was tuned on")
    parser.add_argument("--speed", action="store_true", help="only time the command and the pages")
    options = parser.parse_args()
    if options.speed:
        speed(20)
        return speed(1000)
    tools = {"autograder": ours} | ({} if options.alone else {"copydetect": copydetect})
    if options.dolos:
        tools["Dolos"] = lambda task, students, folder: dolos(options.dolos, folder)
    material = {"Labs": labs((TUNED_ON if options.tuning else HELD_OUT).split())}
    if options.refactory:
        material["Refactory"] = refactory(options.refactory, options.tuning)
    for title, tasks in material.items():
        measure(title, tasks, 60, 8, tools)
        for size, classes in ((15, 24), (5, 48), (2, 200)):
            measure(title, tasks, size, classes, {"autograder": ours})
    return None


if __name__ == "__main__":
    main()
