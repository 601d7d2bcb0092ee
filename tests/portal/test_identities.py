"""Joining accounts to people, and the sessions that they start."""

import pytest

from autograder import people, times
from autograder.model import UserError
from autograder.people import identities, links, sessions
from tests.support.plain_course import PlainCourse

ISSUER = "https://login.example.org"


@pytest.fixture
def record(tmp_path):
    made = PlainCourse(tmp_path).record()
    emails = {"ana": "Ana.K@example.org", "ben": "twins@example.org", "cy": "twins@example.org"}
    people.enrol(made, {who: {"email": email} for who, email in emails.items()}, "dr")
    return made


def recognised(record, subject, **claims):
    person = identities.recognise(record, ISSUER, subject, **claims)
    return person and person.id


def test_an_account_is_known_by_its_subject_once_it_is_joined(record):
    assert recognised(record, "1", verified_email="ana.k@EXAMPLE.org") == "ana"
    assert recognised(record, "1", verified_email="new@example.org", login="ben") == "ana"
    assert identities.find(record, "https://other.example.org", "1") is None
    with pytest.raises(UserError, match="already joined to someone else"):
        identities.join(record, ISSUER, "1", "ben", "dr")


@pytest.mark.parametrize(
    "claims",
    [
        {},
        {"verified_email": "stranger@example.org"},
        {"verified_email": "twins@example.org"},
        {"verified_email": "ana.\N{KELVIN SIGN}@example.org"},
        {"verified_email": "ana.k@example.org", "login": "ben"},
    ],
)
def test_nothing_is_joined_on_a_guess(record, claims):
    assert recognised(record, "1", **claims) is None
    assert (identities.listed(record), len(people.everyone(record))) == ([], 3)


@pytest.mark.parametrize("role", ["marker", "instructor"])
def test_a_name_alone_never_signs_anyone_in_as_a_teacher(record, role):
    people.enrol(record, {"teacher": {"role": role, "email": "dr@example.org"}}, "dr")
    assert recognised(record, "1", login="teacher") is None
    assert recognised(record, "2", verified_email="dr@example.org") == "teacher"


def test_an_address_that_is_handed_on_does_not_take_the_person_with_it(record):
    assert recognised(record, "1", verified_email="ana.k@example.org") == "ana"
    assert recognised(record, "2", verified_email="ana.k@example.org") is None


def test_a_join_that_was_undone_is_not_made_again(record):
    recognised(record, "1", login="ana")
    token = sessions.start_by_identity(record, ISSUER, "1")
    identities.unlink(record, ISSUER, "1", "dr")
    assert sessions.holder(record, token) is None
    assert recognised(record, "1", login="ana") is None
    assert sessions.start_by_identity(record, ISSUER, "1") is None
    assert recognised(record, "1", login="ben") == "ben"


def test_a_session_follows_its_person(record):
    identities.join(record, ISSUER, "1", "ana", "dr")
    token = sessions.start_by_identity(record, ISSUER, "1")
    for role in ("instructor", "student"):
        people.enrol(record, {"ana": {"role": role}}, "dr")
        assert sessions.holder(record, token).role == role
    people.remove(record, people.find(record, "ana"), "dr")
    assert sessions.start_by_identity(record, ISSUER, "1") is None
    people.enrol(record, {"ana": {}}, "dr")
    assert sessions.holder(record, token) is None


def test_a_session_ends_when_it_is_revoked_or_old(record, monkeypatch):
    identities.join(record, ISSUER, "1", "ana", "dr")
    revoked = sessions.start_by_identity(record, ISSUER, "1")
    links.revoke(record, ["ana"], "dr")
    old = sessions.start_by_identity(record, ISSUER, "1")
    assert (sessions.holder(record, revoked), sessions.holder(record, old).id) == (None, "ana")
    later = times.now() + 2 * sessions.IDENTITY_LASTS
    monkeypatch.setattr(times, "now", lambda: later)
    assert sessions.holder(record, old) is None
