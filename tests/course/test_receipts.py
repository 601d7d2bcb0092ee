import os
from datetime import datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.course.receipts import parse_time, read_receipt

NOON = datetime(2030, 7, 4, 12)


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
def test_spellings_of_one_moment(tmp_path, text):
    (tmp_path / "timestamp.txt").write_text(text)
    assert read_receipt(tmp_path, "Europe/Madrid").submitted_at == NOON


@pytest.mark.parametrize(
    "text",
    [
        *("", "just before midnight", "5", "12:00", "2030-07-04", "04/07/2030 12:00", "9" * 900),
        *("2030-07-04 12:00 XYZT", "Thu Jul  4 12:00:00 XYZT 2030", "2030-07-04 12:00 ../../x"),
    ],
)
def test_a_doubtful_time_is_not_guessed(tmp_path, text):
    (tmp_path / "timestamp.txt").write_text(text)
    receipt = read_receipt(tmp_path, "UTC")
    assert (receipt.unreadable, receipt.submitted_at, receipt.text) == (True, None, "")


def test_links_and_pipes_are_not_read(tmp_path):
    (tmp_path / "elsewhere").write_text("the course's secret")
    (tmp_path / "submission_secret.txt").symlink_to("elsewhere")
    os.mkfifo(tmp_path / "timestamp.txt")
    receipt = read_receipt(tmp_path, "UTC")
    assert (receipt.secret, receipt.unreadable) == ("", True)


@settings(derandomize=True, database=None, deadline=None)
@given(st.datetimes(datetime(1990, 1, 1), datetime(2090, 1, 1)), st.integers(-48, 56))
def test_any_offset_is_converted(moment, quarters):
    offset = timedelta(minutes=15 * quarters)
    local = (moment + offset).replace(tzinfo=timezone(offset))
    assert parse_time(local.strftime("%Y-%m-%d %H:%M:%S.%f %z")) == moment
