"""What a notebook finds beside it, and what the marker finds beside its text."""

import base64
import io
import zipfile

import pytest

from autograder.judge import grade
from autograder.model import Submission, UserError
from autograder.reports.markup import markdown
from tests.support.small_course import SmallCourse, answer, cell, filled, graded, scores

OWN = 'c.Autograde.exclude_overwriting = {"ps1": ["solver.py"]}'
READ = "text = open({!r}).read()"
PNG = b"\x89PNG\r\n\x1a\n"


def reading(root, path, config=""):
    cells = [answer("read", READ.format(str(path))), graded("t", "assert text == '1,2'")]
    return SmallCourse(root, cells, config)


def test_a_linked_folder_is_followed_but_never_to_the_course(tmp_path, sandbox):
    course = reading(tmp_path, "data/inner/prices.csv")
    course.write("elsewhere/prices.csv", "1,2")
    course.write("datasets/solution.ipynb", "kept")
    for link, target in {
        "source/ps1/data": "datasets",
        "datasets/inner": "elsewhere",
        "datasets/loop": "datasets",
        "source/ps1/course": ".",
        "source/ps1/state": ".autograder",
    }.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    assert list(course.assignment.supplied) == ["data/inner"]
    assert scores(course.grade(sandbox)) == {"t": 1}


@pytest.mark.parametrize("way", ["absolute", "through a link", "relative", "linked in source"])
def test_a_shared_folder_is_shown_once_it_is_listed(tmp_path, sandbox, way):
    folder = tmp_path / ("course/data" if way == "relative" else "data")
    folder.mkdir(parents=True)
    (folder / "prices.csv").write_text("1,2")
    (tmp_path / "alias").symlink_to(folder)
    listed, used = {
        "absolute": (folder, folder),
        "through a link": (tmp_path / "alias", tmp_path / "alias"),
        "relative": ("data", "../../../data"),
        "linked in source": (folder, "data"),
    }[way]
    course = reading(tmp_path / "course", f"{used}/prices.csv")
    if way == "linked in source":
        (course.root / "source/ps1/data").symlink_to(folder)
    else:
        with pytest.raises(UserError, match=r"c\.Autograder\.shared_folders"):
            course.prove(sandbox)
        assert "shared_folders" in course.grade(sandbox).notebooks[0].cells[0].error.advice
    before = course.assignment.fingerprint
    course.write("nbgrader_config.py", f"c.Autograder.shared_folders = [{str(listed)!r}]")
    assert scores(course.grade(sandbox)) == {"t": 1}
    assert course.assignment.fingerprint != before


@pytest.mark.parametrize("name", [".", "..", "source", "source/ps1", "missing"])
def test_a_shared_folder_that_would_show_the_course_is_refused(tmp_path, name):
    course = reading(tmp_path, "x", f"c.Autograder.shared_folders = [{name!r}]")
    with pytest.raises(UserError, match="shared_folders lists"):
        course.assignment  # noqa: B018


@pytest.fixture
def in_a_module(tmp_path):
    cells = [cell("from solver import root"), graded("t", "assert root(9) == 3")]
    course = SmallCourse(tmp_path, cells, OWN)
    course.write("source/ps1/solver.py", "root = lambda x: x ** 0.5")
    return course


def test_a_file_that_is_left_out_is_not_replaced_by_the_solution(in_a_module, sandbox):
    assert in_a_module.prove(sandbox) == ()
    result = in_a_module.grade(sandbox)
    assert scores(result) == {"t": 0} and result.lacks_library
    assert result.repairs == ("`solver.py` was not handed in, so the tests that need it fail.",)


def zipped(name, text, mode=0o644):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        entry = zipfile.ZipInfo(name)
        entry.external_attr = mode << 16
        archive.writestr(entry, text)
    return buffer.getvalue()


@pytest.mark.parametrize(("body", "score"), [("pow(x, 0.5)", 1), ("x / 2", 0)])
def test_work_that_is_all_in_a_module_is_graded(in_a_module, sandbox, body, score):
    module = f"root = lambda x: {body}".encode()
    notebook = in_a_module.submission().files
    for files in (
        notebook | {"solver.py": module},
        {"solver.py": module},
        {"work.zip": zipped("ps1/solver.py", module)},
    ):
        result = grade(in_a_module.assignment, Submission(student="ana", files=files), sandbox)
        assert scores(result) == {"t": score}


def test_a_program_in_a_zip_can_be_run(tmp_path, sandbox):
    course = SmallCourse(tmp_path, [answer("a", "x = !./go"), graded("t", "assert x == ['1']")])
    buffer = io.BytesIO(zipped("go", "#!/bin/sh\necho 1", 0o755))
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.writestr("p.ipynb", course.submission().files["p.ipynb"])
    submission = Submission(student="ana", files={"work.zip": buffer.getvalue()})
    assert scores(grade(course.assignment, submission, sandbox)) == {"t": 1}


def test_an_untouched_cell_takes_a_mend_even_after_a_second_release(tmp_path, sandbox):
    work = [answer("gross", "gross = 100 * (1 + RATE)"), graded("t", "assert gross == 125")]
    released = [cell("import math"), cell("RATE = 0.52"), *work]
    mended = [cell("import math"), cell("import os"), cell("half = 0.5\nRATE = half / 2"), *work]
    course = SmallCourse(tmp_path, mended)
    course.write("release/ps1/p.ipynb", released)
    assert scores(course.grade(sandbox, released)) == {"t": 1}
    before = course.assignment.fingerprint
    course.write("release/ps1/p.ipynb", mended)
    assert course.assignment.fingerprint == before
    assert scores(course.grade(sandbox, released)) == {"t": 1}
    edited = [cell("import math"), cell("RATE = 0.1"), *work]
    assert scores(course.grade(sandbox, edited)) == {"t": 0}


def test_a_mend_may_take_a_cell_out_but_not_what_the_student_leans_on(tmp_path, sandbox):
    work = [answer("root", "root = area ** 0.5"), graded("t", "assert root == 3")]
    released = [cell("import math\narea = 8"), cell("x = 0"), cell("area += 7"), *work]
    course = SmallCourse(tmp_path, [cell("area = 9"), cell("x = 0"), *work])
    course.write("release/ps1/p.ipynb", released)
    assert scores(course.grade(sandbox, filled(released, root="root = math.sqrt(area)"))) == {
        "t": 1
    }


@pytest.mark.parametrize(
    "text",
    [
        "![mine](figures/My%20plot.png)",
        '![mine](<./figures/my plot.PNG> "title")',
        '<img width="300" src="figures/My plot.png">',
        "![mine][1]\n\n[1]: figures/My%20plot.png",
        "![](drawn.png)",
    ],
)
def test_a_picture_in_a_written_answer_reaches_the_marker(tmp_path, sandbox, text):
    cells = [
        answer("draw", f"open('drawn.png', 'wb').write({PNG!r})"),
        graded("t", "pass", hidden="open('drawn.png', 'ab').write(b'a hidden value')"),
        cell("Why?", "markdown", "essay", grade=True, solution=True, points=1),
    ]
    course = SmallCourse(tmp_path, cells)
    course.write("submitted/ana/ps1/figures/My plot.png", PNG)
    essay = course.grade(sandbox, filled(cells, essay=text)).notebooks[0].cells[-1].cell
    address = f'src="data:image/png;base64,{base64.b64encode(PNG).decode()}"'
    assert address in markdown(essay.source, essay.attachments)


def test_a_failing_solution_is_shown_with_its_line(tmp_path, sandbox):
    solution = answer("f", "### BEGIN SOLUTION\nf = lambda x: x + 2\n### END SOLUTION")
    test = graded("t", "assert f(2) == 4", hidden="assert f(3) == (\n    6\n), 'not doubled'")
    with pytest.raises(UserError) as stop:
        SmallCourse(tmp_path, [solution, test]).prove(sandbox)
    assert "not doubled\n    line 3: assert f(3) == ( 6 ), 'not doubled'" in str(stop.value)
