import stat
import zipfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.model import UserError
from autograder.notebooks.archive import Archive
from tests.support.awkward_files import zipped

quick = settings(max_examples=200, derandomize=True, database=None, deadline=None)
LINK = zipfile.ZipInfo("link")
LINK.external_attr = (stat.S_IFLNK | 0o777) << 16


def unpacked(data):
    with Archive(data, "a.zip", max_bytes=1000, max_files=5) as archive:
        return {path: archive.read(path) for path in archive.entries}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a/../../b": ""}, "points outside"),
        ({"..\\b": ""}, "points outside"),
        ({"/b": ""}, "points outside"),
        ({"C:\\b": ""}, "points outside"),
        ({LINK: "../source"}, "symbolic link"),
        ({"a": "", "a/b": ""}, "both a file and a folder"),
        ({"a": "1", "./a": "2"}, "appears twice"),
        ({"a" * 300: ""}, "too long"),
        ({"a": "0" * 1001}, "unpacks to more than"),
        (dict.fromkeys("abcdef", ""), "more than 5 entries"),
    ],
)
def test_refused(files, cause):
    with pytest.raises(UserError, match=cause):
        unpacked(zipped(files))


def test_windows_paths_are_read_and_clutter_is_not():
    assert unpacked(zipped({"a\\b": "1", "c/": "", "__MACOSX/._b": ""})) == {"a/b": b"1"}


@quick
@given(st.lists(st.text("a./\\:é ", min_size=1, max_size=8), max_size=3))
def test_no_name_leads_out_of_the_folder(names):
    try:
        files = unpacked(zipped(dict.fromkeys(names, "x")))
    except UserError:
        return
    assert all(Path("/no/where") in Path("/no/where", path).resolve().parents for path in files)


@quick
@given(st.integers(0, 130), st.binary(min_size=1, max_size=3))
def test_a_damaged_archive_never_gives_other_content(at, filler):
    data = zipped({"name": "some text " * 5})
    try:
        files = unpacked(data[:at] + filler + data[at + len(filler) :])
    except UserError:
        return
    assert set(files.values()) <= {b"some text " * 5}
