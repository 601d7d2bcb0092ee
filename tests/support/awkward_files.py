"""Awkward formats and files for the awkward course."""

import io
import json
import os
import shutil
import zipfile

import nbformat
from nbformat import v4

from tests.support.awkward import NOTEBOOK, QUESTIONS, Submission, case
from tests.support.awkward_cells import STUB, right


def blank_text(s):
    other = Submission(s.folder, s.notebook)
    for name in QUESTIONS:
        other.answer(name, STUB)
    return other.text()


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


# Formats


@case(4, "nbformat 3; vowels is wrong.")
def nbformat_3(s):
    s.flaw("vowels")
    s.save(content=nbformat.writes(s.notebook, version=3))


@case(4, "nbgrader's first schema; vowels is wrong.")
def old_schema(s):
    s.flaw("vowels")
    for cell in s.notebook.cells:
        if marks := cell.metadata.get("nbgrader"):
            del marks["schema_version"], marks["task"]
            marks["points"] = str(marks.get("points", ""))


@case(4, "Readable, though nearly every field breaks the schema; vowels is wrong.")
def invalid_by_schema(s):
    s.flaw("vowels")
    s.cell("test_square").metadata.nbgrader.points = float("nan")
    s.cell("median").source = right("median").splitlines(keepends=True)
    s.cell("square").update(metadata=None, outputs=None, execution_count="*", id=7)
    s.notebook.cells += [None, {"cell_type": "code", "source": None}]
    s.notebook.update(metadata=None, nbformat="4")


@case(4, "Saved as UTF-16 with Windows line ends; vowels is wrong.")
def utf16(s):
    s.flaw("vowels")
    s.save(content=s.text().replace("\\n", "\\r\\n").encode("utf-16"))


@case(6, "A comment has an accent in a Windows code page.")
def code_page_comment(s):
    s.prepend("square", "# José")
    s.save(content=s.text().encode("cp1252"))


@case(6, "A comment holds NUL and half an emoji.")
def lone_surrogate(s):
    s.prepend("square", "# \ud83d \0")
    s.save(content=json.dumps(s.notebook))


@case(6, "The saved output is 20 MB.")
def huge_output(s):
    s.cell("square").outputs = [v4.new_output("stream", text="." * 20_000_000)]


@case(None, "The JSON is nested without end.")
def deep_json(s):
    s.save(content='{"cells": ' + "[" * 200_000)


# Files


@case(6, "The name is in capitals.")
def upper_case_name(s):
    s.save(NOTEBOOK.upper())


@case(6, "The browser added .txt.")
def txt_suffix(s):
    s.save(f"{NOTEBOOK}.txt")


@case(4, "Checkpoints and macOS's folder are not the submission; vowels is wrong.")
def checkpoints(s):
    s.write(".ipynb_checkpoints/problem1-checkpoint.ipynb", s.text())
    s.write(f"__MACOSX/._{NOTEBOOK}", b"\0\5\26\7")
    s.flaw("vowels")
    s.save("mine.ipynb")


@case(4, "The blank original lies beside the filled copy; vowels is wrong.")
def blank_beside_filled(s):
    s.flaw("vowels")
    s.write(NOTEBOOK, blank_text(s))
    s.save("problem1-Copy1.ipynb")


@case(4, "The file of the right name is graded and its backup is not; vowels is wrong.")
def backup_beside_original(s):
    s.write("problem1-Copy1.ipynb", s.text())
    s.flaw("vowels")


@case(4, "The right name settles it in a subfolder too; vowels is wrong.")
def nested_with_backup(s):
    s.write("work/old.ipynb", s.text())
    s.flaw("vowels")
    s.save(f"work/{NOTEBOOK}")


@case(6, "Two renamed files with the same answers, and some notes.")
def identical_copies(s):
    s.write("notes.ipynb", nbformat.writes(v4.new_notebook(cells=[v4.new_code_cell("1 + 1")])))
    s.save("a.ipynb")
    s.save("b.ipynb")


@case(None, "Two renamed files have different answers.")
def two_candidates(s):
    s.save("problem1 (1).ipynb")
    s.flaw("vowels")
    s.save("problem1 (2).ipynb")


@case(None, "A copy answers a question that the file of the right name leaves blank.")
def fuller_copy(s):
    s.write("final.ipynb", s.text())
    s.answer("median", STUB)


@case(None, "The original is blank and the copy is cut short.")
def blank_beside_damaged(s):
    s.write("final.ipynb", s.text()[:500])
    s.save(content=blank_text(s))


@case(0, "The released notebook, untouched.")
def untouched(s):
    s.save(content=blank_text(s))


@case(None, "The notebook belongs to another assignment.")
def other_assignment(s):
    marks = {"nbgrader": {"grade_id": "cube", "solution": True}}
    s.notebook.cells[1:] = [v4.new_code_cell("def cube(x):\n    return x**3", metadata=marks)]


@case(6, "The notebook and its module are in a zip.")
def zip_handed_in(s):
    s.answer("median", "import my_stats\nreturn my_stats.median(values)")
    files = {f"ps1/{NOTEBOOK}": s.text(), "ps1/my_stats.py": "from statistics import median"}
    s.save("ps1.zip", zipped(files))


@case(None, "A script was handed in instead.")
def script_handed_in(s):
    s.save("problem1.py", right("square"))


@case(None, "A web page was saved under the notebook's name.")
def html_handed_in(s):
    s.save(content="<!DOCTYPE html><html></html>")


@case(None, "The folder is empty.")
def empty_folder(s):
    s.saved = True


@case(None, "The file is empty.")
def empty_file(s):
    s.save(content="")


@case(None, "The notebook is a link to the instructor's.")
def guard_notebook_link(s):
    (s.folder / NOTEBOOK).symlink_to(f"../../../source/ps1/{NOTEBOOK}")
    s.saved = True


@case(None, "The folder is a link to another one.")
def guard_folder_link(s):
    s.save()
    shutil.move(s.folder, s.folder.with_name("elsewhere"))
    s.folder.symlink_to("elsewhere")


@case(6, "A link to a folder and a named pipe are left out.")
def link_and_pipe(s):
    (s.folder / "up").symlink_to("../../..")
    os.mkfifo(s.folder / "pipe.ipynb")


@case(6, "The work is in a zip file beside the blank handout.")
def blank_beside_zip(s):
    s.write("work.zip", zipped({NOTEBOOK: s.text()}))
    s.save(content=blank_text(s))


@case(6, "The handout's zip and a damaged one come back beside the work.")
def zips_beside_work(s):
    s.write("ps1.zip", zipped({f"ps1/{NOTEBOOK}": blank_text(s)}))
    s.write("data.zip", b"PK")


@case(None, "A zipped version answers a question that the loose one leaves blank.")
def fuller_copy_in_zip(s):
    s.write("work.zip", zipped({NOTEBOOK: s.text()}))
    s.answer("median", STUB)


@case(None, "The answers are in a script beside the blank handout, which is no zero.")
def blank_beside_script(s):
    s.write("problem1.py", right("square"))
    s.save(content=blank_text(s))


@case(6, "A zip file was given the notebook's name.")
def zip_named_as_notebook(s):
    s.save(content=zipped({NOTEBOOK: s.text()}))


@case(6, "The file lost its ending, and was padded in transit.")
def no_ending(s):
    s.save("Copy of problem1 (1)", s.text() + "\0" * 100)
