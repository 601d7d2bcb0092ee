import pytest

from autograder.audit import files, files_beside, read_document
from autograder.model import UserError


def given(folder, code, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("x")
    (folder / "a.py").write_text(code)
    found, private = files_beside(folder / "a.py", read_document(folder / "a.py"))
    return found.keys() - {"a.py"}, private


def test_dotfiles_are_left_out_at_any_depth(tmp_path):
    names = ".env", ".git/config", "data/.key", "data/a.csv", "more/b.csv", "c.csv"
    assert given(tmp_path, "", *names)[0] == {"data/a.csv", "more", "c.csv"}


@pytest.mark.parametrize("course", ["", "teaching/ml/"])
def test_a_courses_private_parts_are_left_out(tmp_path, course):
    private = [
        "nbgrader_config.py",
        "gradebook.db",
        "reference/a.py",
        "source/a",
        "submitted/ana/a",
    ]
    names = [course + name for name in (*private, "release/lab/a.csv")]
    found, hidden = given(tmp_path, "open('reference/a.py')", *names)
    assert found == {f"{course}release"}
    assert (tmp_path / "source" in hidden) == (not course)


def test_a_link_may_lead_to_data_but_to_nothing_private(tmp_path):
    given(tmp_path, "", "nbgrader_config.py", "source/a", ".ssh/id", "shared/big.csv")
    folder = tmp_path / "submitted" / "ana"
    folder.mkdir(parents=True)
    links = {
        "one": "shared/big.csv",
        "two": "source/a",
        "three": ".ssh/id",
        "four": "",
        "loop": "submitted/ana/loop",
    }
    for name, target in links.items():
        (folder / name).symlink_to(tmp_path / target)
    assert given(folder, " ".join(links))[0] == {"one"}


def test_of_a_crowd_only_what_the_code_names_is_given(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_ENTRIES", 3)
    names = [f"{folder}{n}.csv" for folder in ("", "photos/", "rows/") for n in range(5)]
    code = "import helper\nread('2.csv'), glob('rows/*')"
    assert given(tmp_path, code, *names, "helper.py")[0] == {"2.csv", "rows", "helper.py"}


@pytest.mark.parametrize(
    ("name", "data", "said"),
    [
        ("a.R", b"x", "neither a notebook"),
        ("a.ipynb", b"<html>", "web page"),
        ("a.py", b"x = '\xff'", "could not be read"),
    ],
)
def test_unreadable_input_is_refused_with_its_cause(tmp_path, name, data, said):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(UserError, match=said):
        read_document(tmp_path / name)


def test_a_script_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "A.PY").write_bytes("\ufeffx = 'é'\r\ny = 2\r\n".encode())
    assert read_document(tmp_path / "A.PY").code[0].source == "x = 'é'\ny = 2\n"
