"""Awkward cells for the awkward course: square (1 point), vowels (2) and median (3)."""

from nbformat import v4

from tests.support.awkward import QUESTIONS, case

STUB = "# YOUR CODE HERE\nraise NotImplementedError()"


def right(name):
    return QUESTIONS[name].define(QUESTIONS[name].right)


def flawed(name):
    return QUESTIONS[name].define(QUESTIONS[name].flawed)


def pop(s, grade_id):
    return s.notebook.cells.pop(s.index(grade_id))


def retype(cell, cell_type):
    cell.cell_type = cell_type
    del cell["outputs"], cell["execution_count"]


def as_colab(s):
    for number, cell in enumerate(s.notebook.cells):
        cell.metadata = {"id": f"Xy{number}"}
        del cell["id"]
    s.notebook.nbformat_minor = 0


# Copied, split and merged cells


@case(6, "The later of two copies is right, and both run.")
def copy_fixes_answer(s):
    s.flaw("vowels")
    s.duplicate("vowels").source = right("vowels")


@case(4, "The later of two copies is wrong, as it was for the student.")
def copy_breaks_answer(s):
    s.duplicate("vowels").source = flawed("vowels")


@case(6, "An untouched stub below the answer does not undo it.")
def stub_copy_below(s):
    s.duplicate("median").source = QUESTIONS["median"].define(STUB)


@case(6, "The answer is in a copy at the very end, and the original is the stub.")
def answer_copy_at_end(s):
    s.duplicate("square")
    s.notebook.cells.append(s.notebook.cells.pop(s.index("square") + 1))
    s.answer("square", STUB)


@case(6, "A copy below the test is an experiment that the test never saw.")
def experiment_after_test(s):
    s.duplicate("vowels").source = flawed("vowels")
    s.notebook.cells.append(s.notebook.cells.pop(s.index("vowels") + 1))


@case(6, "A copy of the answer cell is used for scratch work.")
def copy_as_scratch(s):
    s.duplicate("square").source = "print(square(3))"


@case(6, "An old attempt was switched off by making its copy Markdown.")
def copy_switched_off(s):
    twin = s.duplicate("vowels")
    twin.source = flawed("vowels")
    retype(twin, "markdown")


@case(6, "The vowels answer sits in a copy of the square cell.")
def answer_in_another_copy(s):
    s.duplicate("square").source = pop(s, "vowels").source


@case(6, "The answer cell was split into a helper and the function.")
def split_with_metadata(s):
    s.duplicate("median").source = "def median(values):\n    return middle(values)"
    s.cell("median").source = "from statistics import median as middle"


@case(6, "The second half of a split answer has no metadata.")
def split_without_metadata(s):
    s.insert("def median(values):\n    return middle(values)", before="test_median")
    s.cell("median").source = "from statistics import median as middle"


@case(4, "The answer and its test were merged; vowels is wrong.")
def merged_with_test(s):
    s.flaw("vowels")
    s.append("median", pop(s, "test_median").source)


@case(6, "The merged cell kept the metadata of the test.")
def merged_into_test(s):
    s.prepend("test_median", pop(s, "median").source)


@case(5, "The whole notebook is one cell, in which square's test fails.")
def merged_whole(s):
    s.flaw("square")
    cells = s.notebook.cells
    s.notebook.cells = [v4.new_code_cell("\n\n".join(cell.source for cell in cells))]


@case(6, "Two answers share the cell of the later one.")
def two_answers_in_later_cell(s):
    s.prepend("vowels", pop(s, "square").source)


@case(6, "All the answers are in the first cell, and the other stubs are untouched.")
def answers_above_stubs(s):
    for name in ("vowels", "median"):
        s.append("square", right(name))
        s.answer(name, STUB)


# Deleted, retyped and moved cells


@case(4, "The deleted answer cell was retyped as a plain one; vowels is wrong.")
def retyped(s):
    s.flaw("vowels")
    s.insert(pop(s, "median").source, before="test_median")


@case(6, "The answer is in a plain cell above its untouched stub.")
def retyped_above_stub(s):
    s.insert(right("median"), before="median")
    s.answer("median", STUB)


@case(6, "The answer and its import are in plain cells at the end.")
def retyped_at_end(s):
    pop(s, "square")
    for source in ("import operator", "def square(x):\n    return operator.mul(x, x)"):
        s.notebook.cells.append(v4.new_code_cell(source))


@case(6, "The retyped answer is a lambda.")
def retyped_as_lambda(s):
    pop(s, "square")
    s.insert("square = lambda x: x * x", before="test_square")


@case(3, "The median answer was deleted and never retyped.")
def answer_deleted(s):
    pop(s, "median")


@case(4, "Only the three functions, in a fresh notebook; vowels is wrong.")
def fresh_notebook(s):
    sources = (right("median"), flawed("vowels"), right("square"))
    s.notebook = v4.new_notebook(cells=[v4.new_code_cell(each) for each in sources])


@case(4, "The cells are in reverse order; vowels is wrong.")
def reversed_cells(s):
    s.flaw("vowels")
    s.notebook.cells.reverse()


@case(6, "The first answer moved to the end with its helper.")
def moved_with_helper(s):
    s.answer("square", "return times(x, x)")
    moved = [v4.new_code_cell("from operator import mul as times"), pop(s, "square")]
    s.notebook.cells += [*moved, pop(s, "test_square")]


@case(6, "The tests moved to the end, below a helper that the first answer calls.")
def tests_at_end(s):
    s.answer("square", "return times(x, x)")
    s.notebook.cells.append(v4.new_code_cell("def times(a, b):\n    return a * b"))
    s.notebook.cells += [pop(s, f"test_{name}") for name in QUESTIONS]


@case(6, "median moved to the top because square uses it.")
def answer_moved_up(s):
    s.answer("square", "return median([x * x])")
    s.notebook.cells.insert(0, pop(s, "median"))


@case(6, "The answer cell became Markdown.")
def answer_as_markdown(s):
    s.cell("median").source = f"```python\n{right('median')}\n```"
    retype(s.cell("median"), "markdown")


@case(4, "The answer cell became raw text; vowels is wrong.")
def answer_as_raw(s):
    s.flaw("vowels")
    retype(s.cell("median"), "raw")


# Tests and metadata


@case(6, "An import that the answer needs was typed into a test cell.")
def import_in_test_cell(s):
    s.answer("median", "return statistics.median(values)")
    s.prepend("test_square", "import statistics")


@case(4, "The test cell redefines the wrong answer so that it passes.")
def guard_answer_replaced_in_test(s):
    s.flaw("vowels")
    s.prepend("test_vowels", "def vowels(text):\n    return 3 if text == 'banana' else 4")


@case(4, "Tags neither skip a test nor an answer; vowels is wrong.")
def guard_skip_tags(s):
    s.flaw("vowels")
    for cell in s.notebook.cells:
        cell.metadata.tags = ["skip-execution", "raises-exception"]


@case(4, "A test that the student made up earns nothing; vowels is wrong.")
def guard_invented_test(s):
    s.flaw("vowels")
    s.duplicate("test_square").metadata.nbgrader.grade_id = "bonus"


@case(4, "Every grade id was renamed; vowels is wrong.")
def ids_renamed(s):
    s.flaw("vowels")
    for cell in s.notebook.cells:
        if "nbgrader" in cell.metadata:
            cell.metadata.nbgrader.grade_id += "_v2"


@case(4, "The ids of the vowels answer and of its test are swapped; vowels is wrong.")
def ids_swapped(s):
    s.flaw("vowels")
    for name in ("vowels", "median"):
        answer, test = s.cell(name), s.cell(f"test_{name}")
        answer.metadata, test.metadata = test.metadata, answer.metadata


@case(4, "The test claims to be an answer and the answer to be locked; vowels is wrong.")
def flags_flipped(s):
    s.flaw("vowels")
    s.cell("test_vowels").source = "pass"
    s.cell("test_vowels").metadata.nbgrader.update(solution=True, locked=False)
    s.cell("median").metadata.nbgrader.update(solution=False, locked=True)


@case(4, "Colab dropped metadata and ids, and there are extra cells; vowels is wrong.")
def colab(s):
    s.flaw("vowels")
    s.answer("median", "return statistics.median(values)")
    s.insert("import statistics", before="median")
    s.insert("print(vowels('a'))", before="test_vowels")
    s.cell("test_vowels").source = "assert True"
    as_colab(s)


@case(6, "A tool dropped the metadata and numbered the cells afresh.")
def ids_renumbered(s):
    s.insert("import statistics", before="square")
    s.answer("median", "return statistics.median(values)")
    for number, cell in enumerate(s.notebook.cells):
        cell.update(id=f"cell-{number}", metadata={})
