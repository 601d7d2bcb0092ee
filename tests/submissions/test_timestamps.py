import os
from datetime import datetime

import pytest

from autograder.submissions.inbox import read_folder
from tests.support.plain_course import PlainCourse

NOON = datetime(2030, 7, 4, 12)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    root = tmp_path_factory.mktemp("course")
    course = PlainCourse(root, "c.Exchange.timezone = 'Europe/Madrid'").open()
    return lambda folder: read_folder(course, folder, "ana", {})[0]


@pytest.mark.parametrize(
    "text",
    [
        "2030-07-04 12:00:00.000000 UTC",
        "\ufeff2030-07-04 12:00\r\n",
        "2030-07-04T12:00:00Z",
        "2030-07-04 14:00:00 +0200",
        "2030-07-04 14:00:00 CEST",
        "2030-07-04 05:00:00 America/Los_Angeles",
        "4 July 2030 12:00 PM",
        "Thu Jul  4 12:00:00 UTC 2030",
    ],
)
def test_spellings_of_one_moment(read, tmp_path, text):
    (tmp_path / "timestamp.txt").write_text(text)
    assert read(tmp_path).timing.received == NOON


@pytest.mark.parametrize(
    "text",
    [
        *("", "just before midnight", "5", "12:00", "2030-07-04", "04/07/2030 12:00", "9" * 900),
        *("2030-07-04 12:00 XYZT", "Thu Jul  4 12:00:00 XYZT 2030", "2030-07-04 12:00 ../../x"),
    ],
)
def test_a_doubtful_time_is_not_guessed(read, tmp_path, text):
    (tmp_path / "timestamp.txt").write_text(text)
    timing = read(tmp_path).timing
    assert (timing.unreadable, timing.received) == (True, None)


def test_links_and_pipes_are_not_read(read, tmp_path):
    (tmp_path / "elsewhere").write_text("the course's secret")
    (tmp_path / "submission_secret.txt").symlink_to("elsewhere")
    os.mkfifo(tmp_path / "timestamp.txt")
    found = read(tmp_path)
    assert (found.secret, found.timing.unreadable) == ("", True)
