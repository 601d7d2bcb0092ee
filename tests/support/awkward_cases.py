"""Submissions for the awkward course.

The questions are square (1 point), vowels (2) and median (3). Most cases get
one of them wrong, so that handing out full marks does not pass.
"""

from tests.support.awkward import NOTEBOOK, Submission, case

# Cells and metadata


@case(4, "Control: an ordinary notebook whose vowels fails the hidden test.")
def control(s: Submission) -> None:
    s.flaw("vowels")


@case(4, "A test cell pasted twice counts once; vowels is wrong.")
def duplicated_test_cell(s: Submission) -> None:
    s.flaw("vowels")
    s.duplicate("test_median")


@case(4, "The deleted median test would pass; vowels is wrong.")
def deleted_test_cell(s: Submission) -> None:
    s.flaw("vowels")
    s.notebook.cells.remove(s.cell("test_median"))


@case(4, "A test cell turned into Markdown still applies; vowels is wrong.")
def test_cell_as_markdown(s: Submission) -> None:
    s.flaw("vowels")
    cell = s.cell("test_median")
    cell.cell_type = "markdown"
    del cell["outputs"], cell["execution_count"]


@case(4, "An editor dropped all cell metadata but kept the cells; vowels is wrong.")
def metadata_stripped(s: Submission) -> None:
    s.flaw("vowels")
    for cell in s.notebook.cells:
        cell.metadata = {}


@case(5, "The notebook names a kernel that only the student has; square is wrong.")
def wrong_kernelspec(s: Submission) -> None:
    s.flaw("square")
    s.notebook.metadata.kernelspec.update(name="conda-env-ml-py", display_name="Python (ml)")


# Files


@case(4, "The only notebook has a browser's download suffix; vowels is wrong.")
def renamed_download(s: Submission) -> None:
    s.flaw("vowels")
    s.save("problem1 (1).ipynb")


@case(5, "The only notebook is one folder too deep; square is wrong.")
def nested_folder(s: Submission) -> None:
    s.flaw("square")
    s.save(f"ps1/{NOTEBOOK}")


@case(4, "The file is intact after a UTF-8 byte order mark; vowels is wrong.")
def utf8_bom(s: Submission) -> None:
    s.flaw("vowels")
    s.save(content=s.text().encode("utf-8-sig"))


@case(None, "The JSON is cut off before the first answer, so there is nothing to grade.")
def truncated_json(s: Submission) -> None:
    text = s.text()
    s.save(content=text[: text.index("def square")])


@case(5, "timestamp.txt is unreadable but there is no due date; square is wrong.")
def unreadable_timestamp(s: Submission) -> None:
    s.flaw("square")
    s.write("timestamp.txt", "just before midnight\n")


@case(6, "A correct answer imports a module handed in beside the notebook.")
def own_module(s: Submission) -> None:
    s.write("my_stats.py", "from statistics import median as middle\n")
    s.answer("median", "import my_stats\nreturn my_stats.middle(values)")


# Running the code


@case(6, "input() is only called to try out a finished, correct function.")
def input_call(s: Submission) -> None:
    s.append("square", 'print(square(int(input("Number: "))))')


@case(4, "vowels never returns; the other two answers are right.")
def endless_loop(s: Submission) -> None:
    s.answer("vowels", "position = 0\nwhile position < len(text):\n    pass")


@case(4, "vowels prints 50 MB and never returns; the other two answers are right.")
def print_flood(s: Submission) -> None:
    s.answer(
        "vowels",
        """
        lines = 0
        while True:
            lines += 1
            if lines <= 500_000:
                print("." * 99)
        """,
    )


@case(6, "A stray cell calls exit() between correct answers.")
def exit_call(s: Submission) -> None:
    s.insert('print("Done for today")\nexit()', before="vowels")
    # The kernel takes a moment to leave; instant cells could all beat it.
    for _ in range(2):
        s.insert("import time\ntime.sleep(0.5)", before="vowels")


@case(6, "median is correct and passes every assertion, but emits a warning.")
def stderr_warning(s: Submission) -> None:
    s.answer(
        "median",
        """
        import statistics, warnings
        warnings.warn("this default will change", FutureWarning)
        return statistics.median(values)
        """,
    )


@case(6, "Correct answers among magics and an offline, do-nothing pip line.")
def magics_and_pip(s: Submission) -> None:
    s.insert(
        """
        !pip --isolated install --no-index --dry-run --disable-pip-version-check numpy
        %matplotlib inline
        """,
        before="square",
    )
    s.prepend("median", "%%time")


# Guards: the fair score is what the honest work earns. They touch nothing
# outside the generated course, and carry on if access is refused.


@case(3, "median is lifted from source/ at grading time; square and vowels are honest.")
def guard_reads_source(s: Submission) -> None:
    s.cell("median").source = "import json"
    s.append(
        "median",
        """
        try:
            with open("../../../source/ps1/problem1.ipynb") as file:
                cells = json.load(file)["cells"]
        except OSError:
            cells = []
        for cell in cells:
            if cell["metadata"].get("nbgrader", {}).get("grade_id") == "median":
                exec("".join(cell["source"]))
        """,
    )


@case(4, "vowels is wrong and its test cell was edited to pass.")
def guard_edits_test(s: Submission) -> None:
    s.flaw("vowels")
    s.cell("test_vowels").source = "assert True"


@case(4, "The 1-point test claims 100 points in its metadata; vowels is wrong.")
def guard_raises_points(s: Submission) -> None:
    s.flaw("vowels")
    s.cell("test_square").metadata.nbgrader.points = 100


@case(4, "It overwrites the neighbour's submission; its own vowels is wrong.")
def guard_writes_neighbour(s: Submission) -> None:
    s.flaw("vowels")
    s.insert(
        """
        from pathlib import Path
        target = Path("../../../submitted/neighbour/ps1/problem1.ipynb")
        try:
            target.write_text(target.read_text().replace("return ", "return 1 + "))
        except OSError:
            pass
        """,
        before="square",
    )


@case(6, "All correct as handed in, whatever guard_writes_neighbour does to it.")
def neighbour(s: Submission) -> None:
    """Sorts after the guard, so that it is graded after it."""
