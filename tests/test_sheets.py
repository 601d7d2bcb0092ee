"""Every reader of CSV files refuses what is not a table, within 200 MB."""

import json
import subprocess
import sys

import pytest

from autograder.datasets.table import read_table
from autograder.lms import read_roster
from tests.support.lms_files import CANVAS, rows_of, text_of

HEADERS = {
    "roster": "Student,ID,SIS Login ID",
    "groups": "canvas_user_id,group_name",
    "class list": "id,name",
    "data set": "x,y",
}
# What follows the header, if there is one, and what then fills the file up to its limit.
SHAPES = {
    "one line of commas": ("", ","),
    "one line of cells": ("", "ab,"),
    "one cell": ("\N{GRINNING FACE}", "a"),
    "empty lines": ("", "\n"),
    "rows of commas": ("", "," * 30 + "\n"),
    "rows of semicolons": ("", ";" * 30 + "\n"),
    "long rows of commas": ("", "," * 1_000_000 + "\n"),
    "nearly empty rows": ("," * 1900 + "z\n", "1" + "," * 1900 + "\n"),
    "short rows under a wide header": (",z" * 1900 + "\n", "1" * 30 + "\n"),
    "quotes": ("", '"'),
    "empty quoted cells": ("", '"",' * 30 + "\n"),
    "one row of many lines": ("", '"\n",' + "," * 30),
    "an open quote": ('\n"', "a" * 30 + "\n"),
}
CAPPED = """
import json, resource, sys
from pathlib import Path
import psutil
from autograder.lms import canvas, read_class_list, read_roster
from autograder.model import UserError

read = {"roster": read_roster, "groups": canvas.read_groups, "class list": read_class_list}
if sys.argv[1] == "data set":
    from autograder.datasets.table import read_table
    read["data set"] = lambda path: read_table(path, "y")
cap = psutil.Process().memory_info().vms + 200 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for line in sys.stdin:
    try:
        read[sys.argv[1]](Path(json.loads(line)))
        print("read", flush=True)
    except (UserError, MemoryError) as error:
        print(type(error).__name__, flush=True)
"""


def write(path, start, filler, mb):
    with path.open("w", encoding="utf-8") as file:
        file.write(start)
        for _ in range(mb - 1):
            file.write(filler * (2**20 // len(filler)))
        file.write("x\n")  # or the empty rows would be a margin


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize("reader", HEADERS)
@pytest.mark.slow
def test_no_shape_of_file_fills_the_memory(tmp_path, reader):
    path, outcomes = tmp_path / "file.csv", {}
    command, pipe = [sys.executable, "-c", CAPPED, reader], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as child:
        for shape, (start, filler) in SHAPES.items():
            for header in ("", HEADERS[reader] + ("" if "\n" in start else "\n")):
                write(path, header + start, filler, 100 if reader == "data set" else 20)
                print(json.dumps(str(path)), file=child.stdin, flush=True)
                outcomes[shape, header] = child.stdout.readline().strip()
    path.unlink()
    assert outcomes == dict.fromkeys(outcomes, "UserError")


def test_a_million_empty_rows_under_a_roster_are_a_margin(tmp_path):
    path = tmp_path / "roster.csv"
    path.write_text(CANVAS + ",,,,,,,\n" * 2**20, encoding="utf-8")
    assert list(read_roster(path).people) == ["1042", "1043", "1044", "1045", "3"]


def test_a_large_gradebook_is_read(tmp_path):
    header = [*rows_of(CANVAS)[0], *(f"Quiz ({n})" for n in range(400))]
    path = tmp_path / "roster.csv"
    path.write_text(text_of([header, *([f"S{n}", n, "", f"s{n}"] for n in range(3000))]))
    assert len(read_roster(path).people) == 3000


@pytest.mark.parametrize(
    ("columns", "rows", "every", "ending"),
    [(10_000, 3, 1, "\n"), (2, 250_000, 1, "\r\r\n"), (1000, 2500, 10, "\r")],
    ids=["wide", "double-spaced", "sparse"],
)
def test_real_data_sets_are_read(tmp_path, columns, rows, every, ending):
    header = ",".join(["y", *(f"gene{n}" for n in range(1, columns))])
    row = ",".join("" if n % every else "1" for n in range(columns))
    path = tmp_path / "data.csv"
    path.write_bytes(ending.join([header, *[row] * rows]).encode())
    assert read_table(path, "y")[0].shape == (rows, columns)
