import os
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor

import nbformat
import pytest
from nbformat import v4

from autograder.course import Course
from autograder.course.source import supplied_files
from autograder.course.state import State
from autograder.model import UserError
from tests.support.plain_course import PlainCourse


@pytest.fixture
def plain(tmp_path):
    return PlainCourse(tmp_path)


def cells(plain):
    (notebook,) = plain.open().assignment("ps1").notebooks
    return {cell.grade_id: cell for cell in notebook.cells}


def write(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(name)


def test_cells_have_the_released_text_and_the_instructors(plain):
    found = cells(plain)
    assert "raise NotImplementedError" in found["square"].source
    assert "x * x" in found["square"].hidden_source
    assert "Ice Age" not in found["test_vowels"].source
    assert "Ice Age" in found["test_vowels"].code
    assert found["test_square"].hidden_source is None
    assert (found["essay"].source, found["essay"].code) == ("YOUR ANSWER HERE", "The model answer.")
    assert "Axes" not in found["sketch"].source
    assert "Axes" in found["sketch"].code


def test_header_stub_and_delimiters_follow_the_configuration(plain):
    nbformat.write(v4.new_notebook(cells=[v4.new_code_cell("NAME = ''")]), plain.root / "top.ipynb")
    with plain.editing() as (named, _):
        named["test_vowels"].source = named["test_vowels"].source.replace("HIDDEN TESTS", "SECRET")
    plain.configure(
        "c.IncludeHeaderFooter.header = 'top.ipynb'",
        "c.ClearSolutions.code_stub = {'python': '...'}",
        "c.ClearHiddenTests.begin_test_delimeter = 'BEGIN SECRET'",
        "c.ClearHiddenTests.end_test_delimeter = 'END SECRET'",
    )
    assert plain.open().assignment("ps1").notebooks[0].cells[0].source == "NAME = ''"
    assert cells(plain)["square"].source == "def square(x):\n    ..."
    assert "Ice Age" not in cells(plain)["test_vowels"].source


def test_limits_follow_the_configuration(plain):
    plain.configure("c.ExecutePreprocessor.timeout = 7", "c.Autograder.memory_mb = 300")
    assert (plain.open().limits.cell_seconds, plain.open().limits.memory_mb) == (7, 300)
    plain.configure("c.Execute.timeout = None")
    assert plain.open().limits.cell_seconds > 3600


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("import not_installed", "No module named 'not_installed'"),
        ("c.Execute.timeout = (", "SyntaxError"),
        ("c.Execute.timeout = 'soon'", "timeout"),
        ("c.Autograder.memory = 1", "c.Autograder.memory, which is not a setting"),
        ("c.AssignLatePenalties.plugin_class = 'no.Such'", "no.Such"),
    ],
)
def test_a_broken_configuration_stops(plain, line, cause):
    plain.configure(line)
    with pytest.raises(UserError, match=cause):
        plain.open()


def test_a_folder_that_is_no_course_and_a_name_that_is_no_assignment(plain):
    with pytest.raises(UserError, match="is not a course"):
        Course.open(plain.root / "source")
    for name in ("ps2", "../source/ps1", ""):
        with pytest.raises(UserError, match="It has: ps1"):
            plain.open().assignment(name)


def test_another_language_is_refused(plain):
    notebook = nbformat.read(plain.source, 4)
    notebook.metadata.kernelspec = {"name": "ir", "display_name": "R", "language": "R"}
    nbformat.write(notebook, plain.source)
    with pytest.raises(UserError, match=r"written in R \(kernel ir\). Only Python"):
        cells(plain)


def test_a_faulty_source_names_the_file_and_the_cause(plain):
    with plain.editing() as (named, _):
        named["test_vowels"].metadata.nbgrader.grade_id = "test_square"
    with pytest.raises(UserError, match=r"problem1.ipynb .* Duplicate grade id: test_square"):
        cells(plain)


def test_folders_follow_the_configuration(tmp_path):
    plain = PlainCourse(tmp_path / "[2030] course")
    (plain.root / "ps1").mkdir()
    plain.source.parent.rename(plain.root / "ps1/master")
    write(plain.root, *(f"ps1/in/{name}/x" for name in ("ana", "b[o]", "cy")), "ps1/in/stray.txt")
    plain.configure(
        "c.CourseDirectory.directory_structure = '{assignment_id}/{nbgrader_step}/{student_id}'",
        "c.CourseDirectory.source_directory = 'master'",
        "c.CourseDirectory.submitted_directory = 'in'",
        "c.CourseDirectory.student_id_exclude = 'cy'",
    )
    (tmp_path / "nbgrader_config.py").write_text(f"c.CourseDirectory.root = {str(plain.root)!r}")
    for course in (plain.open(), Course.open(tmp_path)):
        assert (course.assignments(), course.students("ps1")) == (["ps1"], ["ana", "b[o]"])


def test_a_folder_is_supplied_whole_only_if_nothing_in_it_is_withheld(tmp_path):
    write(tmp_path, "a.csv", "a.ipynb", "own.py", "whole/deep/b.csv", "part/c.csv", "part/key.txt")
    write(tmp_path, "nested/d.csv", "nested/solved.ipynb", ".ipynb_checkpoints/a.csv", "linked/e")
    (tmp_path / "linked/f").symlink_to("../a.csv")
    supplied = supplied_files(tmp_path, ["key.*", ".ipynb_checkpoints"], ["own.py"])
    assert set(supplied) == {"a.csv", "whole", "part/c.csv", "nested/d.csv", "linked/e", "linked/f"}
    assert supplied["linked/f"] == tmp_path / "a.csv"


def test_private_folders_include_those_outside_the_course(tmp_path):
    plain = PlainCourse(
        tmp_path / "course",
        f"c.Exchange.root = '{tmp_path}/exchange'",
        "c.CourseDirectory.db_url = 'sqlite:///../marks.db'",
        "c.CourseDirectory.submitted_directory = '../in'",
    )
    private = plain.open().assignment("ps1").private
    assert {tmp_path / name for name in ("course", "exchange", "marks.db", "in")} <= set(private)


def test_the_secret_is_made_once_for_its_owner_and_git_ignores_it(tmp_path):
    umask = os.umask(0)
    try:
        with ThreadPoolExecutor(8) as threads:
            secrets = set(threads.map(lambda _: State(tmp_path, shared=False).secret, range(8)))
    finally:
        os.umask(umask)
    assert [len(secret) for secret in secrets] == [64]
    assert stat.S_IMODE((tmp_path / ".autograder").stat().st_mode) == 0o700
    assert stat.S_IMODE((tmp_path / ".autograder/secret").stat().st_mode) == 0o600
    subprocess.run(["git", "init", "--quiet"], cwd=tmp_path, check=True)
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=tmp_path) == b""
    assert State(tmp_path / "other", shared=False).secret not in secrets


def test_a_supplied_file_whose_name_is_not_utf8_is_named(plain):
    (plain.source.parent / os.fsdecode(b"donn\xe9es.csv")).write_text("x")
    with pytest.raises(UserError, match=r"donn.es\.csv is not in UTF-8"):
        plain.open().assignment("ps1")
