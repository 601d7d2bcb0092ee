"""What `restore` refuses. It then leaves nothing behind."""

import gzip
import io
import random
import re
import tarfile

import pytest

from autograder.backup import archive
from autograder.backup.restoring import restore
from autograder.backup.saving import back_up
from autograder.model import UserError
from tests.support.plain_course import PlainCourse


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    folder = tmp_path_factory.mktemp("good")
    back_up(PlainCourse(folder / "course").record(), folder / "backup")
    return (folder / "backup").read_bytes()


def refusal(tmp_path, data):
    (tmp_path / "backup").write_bytes(data)
    with pytest.raises(UserError) as caught:
        restore(tmp_path / "backup", tmp_path / "there")
    assert [each.name for each in tmp_path.iterdir()] == ["backup"]
    return str(caught.value)


def altered(good, *added, without="", edit=lambda data: data):
    """Each added entry is a name, a type and a link's target."""
    output = io.BytesIO()
    with tarfile.open(fileobj=io.BytesIO(good)) as old, tarfile.open(None, "w:gz", output) as new:
        for member in (each for each in old if each.name != without):
            data = old.extractfile(member).read() if member.isreg() else b""
            data = edit(data) if member.name == "backup.json" else data
            member.size = len(data)
            new.addfile(member, io.BytesIO(data))
        for name, kind, target in added:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = kind, target
            new.addfile(member)
    return output.getvalue()


def test_any_damage_is_noticed(tmp_path, good):
    stored = gzip.compress(gzip.decompress(good), 0)  # in which every byte counts
    for share in [*(random.Random(seed).random() for seed in range(40)), 1]:
        assert "damaged" in refusal(tmp_path, good[: int(share * (len(good) - 1))])
        flipped = bytearray(stored)
        flipped[11 + int(share * (len(stored) - 12))] ^= 0x55
        assert re.search("damaged|not written by|newer", refusal(tmp_path, flipped))
    for data in (b"", b"PK\3\4", gzip.compress(b"text")):
        assert "is no backup" in refusal(tmp_path, data)
    assert "was not written by" in refusal(tmp_path, altered(good, without="backup.json"))


@pytest.mark.parametrize("field", [b'"version":', b'"record":"'])
def test_a_newer_one(tmp_path, good, field):
    newer = altered(good, edit=lambda data: data.replace(field, field + b"9"))
    assert "from a newer autograder" in refusal(tmp_path, newer)


def test_entries_that_would_land_elsewhere(tmp_path, good):
    outside, link = str(tmp_path / "outside"), ("course/link", tarfile.SYMTYPE, str(tmp_path))
    for name in (outside, "../outside", "course/../../outside", "course/..", "course/link/outside"):
        assert "outside the course" in refusal(tmp_path, altered(good, link, (name, b"0", "")))
    assert "repeated" in refusal(tmp_path, altered(good, link, ("course/link", b"0", "")))
    for kind in (tarfile.LNKTYPE, tarfile.FIFOTYPE):
        assert "no plain file" in refusal(tmp_path, altered(good, ("course/x", kind, outside)))
    name = "course/gradebook.db"
    linked = altered(good, (name, tarfile.SYMTYPE, outside), without=name)
    assert "has no gradebook.db" in refusal(tmp_path, linked)


def test_oversized_ones(tmp_path, good, monkeypatch):
    start = gzip.decompress(good)[:1536]  # the manifest, and the top folder
    for kind, said in ((tarfile.REGTYPE, "too large"), (tarfile.XHDTYPE, "header is too long")):
        member = tarfile.TarInfo("course/large")
        member.type, member.size = kind, 2**60
        assert said in refusal(tmp_path, gzip.compress(start + member.tobuf(tarfile.GNU_FORMAT)))
    monkeypatch.setattr(archive, "MAX_ENTRIES", 5)
    assert "over the limit of 5 entries" in refusal(tmp_path, good)


def test_only_an_empty_folder_is_filled(tmp_path, good):
    (tmp_path / "backup").write_bytes(good)
    (tmp_path / "there").mkdir()
    restore(tmp_path / "backup", tmp_path / "there")
    for taken in ("there", "backup"):
        with pytest.raises(UserError, match="not an empty folder"):
            restore(tmp_path / "backup", tmp_path / taken)
