"""Small files that would take gigabytes to read. Each is tried with little memory to spare."""

import io
import json
import pickle
import subprocess
import sys
import zipfile

import pytest

from autograder.model import Assignment, Cell, Notebook, Submission
from autograder.notebooks import read_notebook

CAPPED = """
import pickle, resource, sys
import psutil
from autograder.model import Ungradable
from autograder.notebooks import rebuild
assignment, submission = pickle.load(sys.stdin.buffer)
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + (170 << 20),) * 2)
try:
    rebuild(assignment, submission)
except Ungradable as error:
    print(error)
"""
ANSWER = Cell(cell_type="code", role="answer", source="", grade_id="f")
ASSIGNMENT = Assignment(
    name="ps1", notebooks=(Notebook(name="p", cells=(ANSWER,)),), fingerprint="", secret=b""
)


def zipped(start, part, times, end=b"", names=("p.ipynb",)):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            with archive.open(name, "w") as entry:
                entry.write(start)
                for _ in range(times // 1000):
                    entry.write(part * 1000)
                entry.write(end)
    return {"work.zip": buffer.getvalue()}


def padded(files):
    """With enough that does not compress for the archive's ratio to look ordinary."""
    with zipfile.ZipFile(buffer := io.BytesIO(files["work.zip"]), "a") as archive:
        archive.writestr("padding", bytes(3 << 20))
    return {"work.zip": buffer.getvalue()}


def long_listing():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("a", b"")
    data = buffer.getvalue()
    start, end = data.index(b"PK\x01\x02"), data.index(b"PK\x05\x06")
    listing = data[start:end] * 10**6
    size = len(listing).to_bytes(4, "little")
    return {"work.zip": data[:start] + listing + data[end : end + 12] + size + data[end + 16 :]}


def one(start, part, times, end):
    return {"p.ipynb": start + part * times + end}


CELLS, CELL = b'{"cells":[', b'{"cells":[{"cell_type":"code",'
BOMBS = {
    "zipped cells": (lambda: zipped(CELLS, b"{},", 63 * 10**6, b"{}]}"), "unpacks to more than"),
    "padded zip": (lambda: padded(zipped(CELLS, b"{},", 63 * 10**6)), "10,000,000 values"),
    "listing": (long_listing, "entries"),
    "cells": (lambda: one(CELLS, b"{},", 10**7, b"{}]}"), "5,000 cells"),
    "not cells": (lambda: one(CELLS, b"[],", 5 * 10**6, b"[]]}"), "300,000"),
    "cut short": (lambda: one(b"[", b"{},", 10**7, b""), "damaged"),
    "old format": (lambda: one(b'{"worksheets":[', b"{},", 5 * 10**6, b"{}]}"), "300,000"),
    "lines": (lambda: one(CELL + b'"source":[', b'"ab",', 4 * 10**6, b'""]}]}'), "300,000"),
    "metadata": (lambda: one(CELL + b'"metadata":{"a":[', b"{},", 7 * 10**6, b"0]}}]}"), "300,000"),
    "wide text": (lambda: one(CELL + '"source":"😀'.encode(), b"a", 5 * 10**7, b'"}]}'), "24 MB"),
    "nesting": (lambda: one(CELL + b'"metadata":', b"[", 10**7, b""), "nested too deeply"),
    "many notebooks": (
        lambda: zipped(
            CELL + b'"metadata":{"a":[',
            b"{},",
            50_000,
            b"0]}}]}",
            map("{}.ipynb".format, range(99)),
        ),
        "300,000",
    ),
}


@pytest.mark.parametrize("name", BOMBS)
def test_it_is_refused_within_the_cap(name):
    make, cause = BOMBS[name]
    given = pickle.dumps((ASSIGNMENT, Submission(student="ana", files=make())))
    done = subprocess.run([sys.executable, "-c", CAPPED], input=given, capture_output=True)
    assert cause in done.stdout.decode(), done.stderr.decode()


def test_saved_outputs_and_widgets_count_for_nothing():
    plot = {"output_type": "display_data", "data": {"application/json": [0] * 10**6}}
    document = {
        "cells": [{"cell_type": "code", "source": "data = [" + "1," * 400_000, "outputs": [plot]}],
        "metadata": {"widgets": [0] * 10**6, "kernelspec": {"name": "python3"}},
    }
    notebook = read_notebook(json.dumps(document).encode(), "p")
    assert len(notebook.cells) == 1 and notebook.metadata["kernelspec"] == {"name": "python3"}
