import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, available_timezones

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder import times
from autograder.model import UserError

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
moments = st.datetimes(datetime(2020, 1, 1), datetime(2036, 1, 1)).map(
    lambda moment: moment.replace(second=0, microsecond=0, fold=0)
)
places = st.sampled_from(
    sorted(z for z in available_timezones() if z.startswith(("Am", "As", "Au", "Eu", "Af", "Pa")))
)
MADRID, LA, NEW_YORK = "Europe/Madrid", "America/Los_Angeles", "America/New_York"


@pytest.fixture
def machine(monkeypatch):
    """Sets the zone of the machine, which starts as UTC."""
    from dateutil import tz

    def move(zone):
        monkeypatch.setenv("TZ", zone)
        time.tzset()
        tz.gettz.cache_clear()

    move("UTC")
    yield move
    monkeypatch.undo()
    time.tzset()
    tz.gettz.cache_clear()


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        (MADRID, [MADRID, "europe/madrid", " EUROPE/MADRID "]),
        (NEW_YORK, ["america/new york", "ET"]),
        ("UTC", ["UTC", "utc", "GMT", "Z", "Etc/UTC", "UTC+0", "-00:00"]),
        ("UTC+02:00", ["UTC+02:00", "UTC+2", "utc +02:00", "GMT + 2", "+0200", "+2"]),
        ("UTC-03:30", ["UTC-3:30", "UTC\u22120330", "-330"]),
        ("UTC-12:00", ["AoE"]),
        ("Asia/Tokyo", ["JST"]),
    ],
)
def test_a_zone_has_one_name(name, spellings):
    assert {times.read_zone(each) for each in spellings} == {name}


@pytest.mark.parametrize(
    "text",
    ["", "CST", "IST", "CET", "pst", "Etc/GMT+2", "UTC+25", "UTC+5.5", "localtime", "../x", "Asia"],
)
def test_a_doubtful_zone_is_refused(text):
    with pytest.raises(UserError):
        times.read_zone(text)


@pytest.mark.parametrize(
    ("text", "zone", "utc"),
    [
        ("2030-03-02 23:59 UTC +02:00", LA, "2030-03-02 21:59"),
        ("2030-03-02 23:59 GMT", MADRID, "2030-03-02 23:59"),
        ("2030-03-02T23:59", MADRID, "2030-03-02 22:59"),
        ("2030-03-02T23:59", "utc", "2030-03-02 23:59"),
        ("2030-03-02T23:59", "UTC+02:00", "2030-03-02 21:59"),
        ("2030-07-02T23:59", "CET", "2030-07-02 21:59"),
        ("2030-03-02T23:59Z", MADRID, "2030-03-02 23:59"),
        ("20300302235900", "UTC", "2030-03-02 23:59"),
        ("20300302T235900Z", None, "2030-03-02 23:59"),
        ("2030-03-02T23:59+01:00[Europe/Madrid]", None, "2030-03-02 22:59"),
        ("2 March 2030 11:59 p.m. europe/madrid", None, "2030-03-02 22:59"),
        ("Saturday, March 2nd, 2030 at 5pm (PST)", None, "2030-03-03 01:00"),
        ("23:59 on 2nd March 2030 America/New York", None, "2030-03-03 04:59"),
        ("23:59 2030-03-02", MADRID, "2030-03-02 22:59"),
        ("Sat Mar 2 23:59:00 CET 2030", None, "2030-03-02 22:59"),
        ("Sat Mar 02 2030 23:59:00 GMT+0100 (CET)", None, "2030-03-02 22:59"),
        ("25/03/2030 23h59 America/Port-au-Prince", None, "2030-03-26 03:59"),
        ("2030-03-02 24:00 UTC", None, "2030-03-03 00:00"),
        ("2030-03-02 23:59 AoE", None, "2030-03-03 11:59"),
        ("2030-07-02 23:59 cest", LA, "2030-07-02 21:59"),
        ("2030-07-02 23:59 PT", None, "2030-07-03 06:59"),
        ("2030-07-02 23:59 MST", "America/Phoenix", "2030-07-03 06:59"),
        ("2030-03-02 23:59 CST", "America/Chicago", "2030-03-03 05:59"),
        ("2030-03-02 23:59 CST", "Asia/Shanghai", "2030-03-02 15:59"),
        ("2030-03-02 23:59 PST", "Asia/Manila", "2030-03-02 15:59"),
        ("2026-10-25 02:30 CEST", MADRID, "2026-10-25 00:30"),
        ("2026-10-25 02:30 CET", MADRID, "2026-10-25 01:30"),
        ("2026-10-25 02:30 +01:00 Europe/Madrid", None, "2026-10-25 01:30"),
    ],
)
def test_a_typed_time(text, zone, utc):
    assert times.read_time(text, zone) == datetime.fromisoformat(utc)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2030-03-02 23:59", "has no time zone"),
        ("2030-03-02 UTC", "not one certain"),
        ("March 2 23:59 UTC", "not one certain"),
        ("03/02/2030 23:59 UTC", "not one certain"),
        ("23:59 03/02/2030 UTC", "not one certain"),
        ("25/03/30 23:59 UTC", "not one certain"),
        ("2030-13-02 23:59 UTC", "not one certain"),
        ("Friday 2 March 2030 23:59 UTC", "not one certain"),
        ("2030-03-02 23:59 +01:00 +02:00", "not one certain"),
        ("2030-03-02 23:59 UTC+5.5", "not one certain"),
        ("9999-12-31 23:59 -12:00", "not one certain"),
        ("2030-03-02 23:59 CST", "not a time zone"),
        ("2030-03-02 23:59 Europe/Madird", "not a time zone"),
        ("2030-03-02 23:59 Etc/GMT+2", "opposite"),
        ("2030-07-02 23:59 PST", "not on PST"),
        ("2030-03-02 23:59 +05:00 Europe/Madrid", "either the zone or the offset"),
        ("2026-03-29 02:30 Europe/Madrid", "clocks change"),
        ("2026-10-25 02:30 Europe/Madrid", "clocks change"),
    ],
)
def test_a_doubtful_time_is_refused(text, cause):
    with pytest.raises(UserError, match=cause):
        times.read_time(text, None)


def test_a_repeated_hour_may_be_taken_the_first_time_round():
    moment = times.read_time("2026-10-25 02:30", MADRID, earliest=True)
    assert moment == datetime(2026, 10, 25, 0, 30)


@pytest.mark.parametrize(
    ("ending", "known", "zone"),
    [
        ("", None, None),
        ("", "UTC+02:00", None),
        (" europe/madrid", LA, MADRID),
        (" UTC +02:00", LA, "UTC+02:00"),
        (" GMT", LA, "UTC"),
        ("-05:00", None, "UTC-05:00"),
        ("-05:00", "utc", "UTC-05:00"),
        ("-05:00", MADRID, None),
        ("Z", "UTC+05:30", "UTC"),
        ("Z", MADRID, None),
        (" PST", None, "UTC-08:00"),
        (" PST", LA, None),
        (" ET", LA, NEW_YORK),
    ],
)
def test_the_zone_that_a_deadline_sets(ending, known, zone):
    assert times.zone_in(f"2030-03-02T23:59{ending}", known) == zone


@seeded
@given(
    moments,
    st.integers(-48, 56),
    st.sampled_from(["%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S", "%a %d %B %Y, %I:%M %p"]),
    st.sampled_from([" ", " UTC", " UTC ", " gmt", " GMT "]),
    st.sampled_from(["{}{:02}:{:02}", "{}{:02}{:02}", "{}{}:{:02}"]),
)
def test_no_spelling_of_an_offset_flips_its_sign(moment, quarters, form, base, spelling):
    offset = spelling.format("-" if quarters < 0 else "+", *divmod(15 * abs(quarters), 60))
    clock = (moment + timedelta(minutes=15 * quarters)).strftime(form)
    text = f"{clock}{base}{offset.removesuffix(':00')}"
    assert times.read_time(text, LA) == times.read_timestamp(text, LA) == moment
    assert times.read_time(clock, times.zone_in(text, None)) == moment


@seeded
@given(moments, places, st.sampled_from([str, str.lower, str.upper]))
def test_a_time_that_we_show_reads_back(moment, place, spell):
    text = spell(times.show_time(moment, place))
    repeated = moment.replace(tzinfo=UTC).astimezone(ZoneInfo(place)).fold
    assert (times.read_time(text, None, earliest=True) == moment) != repeated
    assert times.zone_in(text, "UTC") == place


@seeded
@given(moments, places)
def test_any_stamp_of_the_exchange_is_read(moment, place):
    assert times.read_timestamp(stamp(moment, place), place) == moment


def stamp(moment, place):
    return f"{moment.replace(tzinfo=UTC).astimezone(ZoneInfo(place)):%Y-%m-%d %H:%M:%S.%f %Z}"


@pytest.mark.parametrize(
    "text",
    [
        *("2030-07-04 12:00:00.000000 UTC\n", "2030-07-04 12:00", "2030-07-04 05:00:00 PDT"),
        *("2030-07-04 05:00:00 MST", "2030-07-04 14:00:00 +0200", "Thu Jul  4 14:00:00 CEST 2030"),
    ],
)
def test_a_timestamp_needs_no_help_from_the_exchanges_zone(text, machine):
    machine("Asia/Shanghai")
    assert times.read_timestamp(text, MADRID) == datetime(2030, 7, 4, 12)


@seeded
@given(st.lists(st.sampled_from([*"0123456789:-+/ TZ.,(", "2030-03-02", " 23:59", "UTC", "pm"])))
def test_any_text_is_a_time_or_a_message(parts):
    try:
        moment = times.read_timestamp("2030-03-02 23:59" + "".join(parts), MADRID)
    except UserError as error:
        assert str(error).endswith(".")
    else:
        assert abs(moment - datetime(2030, 3, 2, 23, 59)) < timedelta(hours=15)


@pytest.mark.parametrize("host", ["UTC", LA])
@pytest.mark.parametrize(
    "place", ["UTC", LA, NEW_YORK, MADRID, "Europe/London", "America/Sao_Paulo", "Asia/Kolkata"]
)
def test_the_gradebook_is_on_nbgraders_clock(place, host, machine):
    from nbgrader.utils import parse_utc

    machine(host)
    for month in range(1, 13):
        moment = datetime(2030, month, 20, 23, 59)
        stored = parse_utc(stamp(moment, place))
        assert times.to_gradebook(moment, place) == stored
        assert times.from_gradebook(stored, place) == moment


@pytest.mark.parametrize(
    ("stored", "zone", "utc"),
    [
        ("2026-03-02 23:59", None, "2026-03-02 23:59"),
        ("2026-03-02 23:59", "UTC+02:00", "2026-03-02 23:59"),
        ("2026-03-02 23:59", LA, "2026-03-03 07:59"),
        ("2026-11-01 01:30", LA, "2026-11-01 09:30"),
        ("2026-07-02 23:59", MADRID, "2026-07-02 21:59"),
        ("2026-03-02 22:59", MADRID, "2026-03-02 22:59"),
        ("2026-03-08 04:59", NEW_YORK, "2026-03-08 04:59"),
        ("2026-11-01 03:59", NEW_YORK, "2026-11-01 03:59"),
    ],
)
def test_a_stored_due_date(stored, zone, utc, machine):
    assert times.from_gradebook(datetime.fromisoformat(stored), zone) == datetime.fromisoformat(utc)
