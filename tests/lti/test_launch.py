import json
import time
from datetime import timedelta

import jwt
import pytest
from bs4 import BeautifulSoup
from msgspec import structs

from autograder import people, times
from autograder.lms.lti import launch, platforms, tickets
from autograder.lms.lti.registration import Addresses, invite
from autograder.record.settings import set_opening
from tests.support.lti import ASSISTANT, CLAIM, ROLE, STUDENT, User, both, key_pair
from tests.support.portal import PAGE, Visitor, words

pytestmark = pytest.mark.slow


@pytest.fixture
def tool(tool, lms):
    lms.users["a"] = User("Ana Alves", "ana@uni.example", "ana", 11)
    return tool.link()


def refusal(visitor, reply=None):
    reply = reply or visitor.reply
    assert (reply.status_code, visitor.get("/").status_code) in [(403, 403), (502, 403)]
    return words(reply)


def post(visitor, form):
    return visitor.client.post("/lti/launch", data=form)


@both
def test_each_role_lands_on_its_own_page(tool, lms):
    lms.users["m"] = User("Max Marker", login="max", roles=ASSISTANT)
    pages = {who: tool.launch(who, assignment="ps1").reply.request.path for who in "amt"}
    assert pages == {"a": PAGE, "m": "/teach/ps1/mark", "t": "/teach/ps1"}
    roles = {key: each.role for key, each in people.everyone(tool.record()).items()}
    assert roles == {
        "ana": "student",
        "max": "marker",
        "tess": "instructor",
        "teacher": "instructor",
    }


def test_roles_outside_the_course_count_for_nothing(tool, lms):
    tester = [*STUDENT, "http://purl.imsglobal.org/vocab/lti/system/person#TestUser"]
    admin, observer = [f"{ROLE}institution/person#Administrator"], [f"{ROLE}membership#Mentor"]
    for number, roles in enumerate([[], admin, observer, tester]):
        lms.users[f"x{number}"] = User("X", login=f"x{number}", roles=roles)
        assert "Only the course's students" in refusal(tool.launch(f"x{number}"))
    assert people.everyone(tool.record()).keys() == {"ana", "tess", "teacher"}


def test_another_course_or_deployment_of_the_same_lms_grants_nothing(tool, lms):
    lms.users["e"] = User("Eve", login="eve", roles=lms.users["t"].roles)
    for elsewhere in ({"context": "course-2"}, {"claims": {f"{CLAIM}deployment_id": "8:def"}}):
        assert "not linked" in refusal(tool.launch("e", **elsewhere))
        assert "not linked" in refusal(tool.launch("e", choose=True, **elsewhere))
        assert "code" not in refusal(tool.launch("a", **elsewhere))
    assert "eve" not in people.everyone(tool.record())


def test_another_school_with_the_same_issuer_grants_nothing(tool, lms):
    lms.registration.set_client_id("2002")
    assert "does not know this LMS" in words(tool.app.test_client().get(lms.start("a")))
    platforms.add(tool.record(), lms.as_platform(), "dr")
    assert "not linked" in refusal(tool.launch("a"))


def test_a_code_links_once_and_only_for_an_instructor(tool):
    code = refusal(tool.launch("t", context="course-2")).split("code ")[1][:14]
    assert tool.launch("a").post("/lms/link", code=code).status_code == 404
    assert tool.teacher.submit("/lms", "/link", code=f" {code.upper()}").status_code == 303
    assert "mistyped, used" in words(tool.teacher.submit("/lms", "/link", code=code))


def test_unlinking_signs_its_people_out_and_linking_again_knows_them(tool):
    ana = tool.launch("a")
    assert "is unlinked" in tool.press(unlink="yes")
    assert ana.get("/").status_code == 403
    assert "not linked" in refusal(tool.launch("a"))
    assert "Ana Alves" in tool.link().launch("a").reply.text


def test_a_visitor_who_is_not_signed_in_is_sent_to_the_lms(tool):
    assert "from your course in the LMS" in words(tool.app.test_client().get(PAGE))


def test_a_launch_works_once_even_after_a_restart(tool):
    visitor, form = tool.begin("a")
    name = f"__Host-lti-{form['state'][:8]}"
    cookie = visitor.client.get_cookie(name)
    assert (cookie.secure, cookie.http_only, cookie.same_site) == (True, True, "None")
    tool.restart()

    def replay():
        again = Visitor(tool.app.test_client())
        again.client.set_cookie(name, cookie.value)
        return again, post(again, form)

    assert replay()[1].status_code == 303
    assert "used before" in refusal(*replay())
    other, fresh = tool.begin("a")
    assert "another launch" in refusal(other, post(other, fresh | {"id_token": form["id_token"]}))


def test_a_launch_cannot_be_finished_in_another_browser(tool):
    victim = Visitor(tool.app.test_client())
    assert "not started in this window" in refusal(victim, post(victim, tool.begin("a")[1]))
    # Choosing needs no cookie, which must not open a way to sign in without one.
    resource = {f"{CLAIM}message_type": "LtiResourceLinkRequest"}
    visitor, form = tool.begin("a", choose=True)
    assert "not started in this" in refusal(visitor, post(visitor, signed(form, resource)))


def signed(form, changes, key="first", algorithm="RS256"):
    token = form["id_token"]
    claims = jwt.decode(token, options={"verify_signature": False}) | changes
    claims = {name: value for name, value in claims.items() if value is not None}
    secret = {"RS256": key_pair(key)[0], "HS256": "k" * 32, "none": None}[algorithm]
    headers = {"kid": jwt.get_unverified_header(token)["kid"]}
    return form | {"id_token": jwt.encode(claims, secret, algorithm, headers)}


def test_bad_tokens_are_refused_with_their_cause(tool, caplog):
    now, signature, audience = time.time(), "LMS's signature", "for another tool"
    for changes, how, cause in [
        ({}, {"key": "forger"}, signature),
        ({}, {"algorithm": "none"}, signature),
        ({}, {"algorithm": "HS256"}, signature),
        ({"exp": now - 3600}, {}, "has expired"),
        ({"iat": now + 3600}, {}, "not valid yet"),
        ({"exp": None}, {}, "lacks something"),
        ({"sub": None}, {}, "lacks something"),
        ({f"{CLAIM}context": None}, {}, "inside a course"),
        ({f"{CLAIM}roles": "Instructor"}, {}, "lacks something"),
        ({"aud": "2002", "azp": None}, {}, audience),
        ({"aud": ["1001", "2002"], "azp": None}, {}, audience),
        ({"aud": ["1001", "2002"], "azp": "2002"}, {}, audience),
        ({"iss": "https://other.example"}, {}, audience),
        ({"sub": "a\0"}, {}, "kind of launch"),
        ({f"{CLAIM}message_type": "LtiSubmissionReviewRequest"}, {}, "kind of launch"),
    ]:
        visitor, form = tool.begin("a")
        assert cause in refusal(visitor, post(visitor, signed(form, changes, **how))), changes
    for token in ("", "a.b.c", "é" * 9, "x" * 300_000):
        visitor, form = tool.begin("a")
        refusal(visitor, post(visitor, form | {"id_token": token}))
    visitor, form = tool.begin("a")
    assert post(visitor, signed(form, {"aud": ["1001", "2002"]})).status_code == 303
    assert "eyJ" not in caplog.text


def test_a_launch_that_took_too_long_or_that_the_lms_refused(tool, monkeypatch):
    visitor, form = tool.begin("a")
    reply = post(visitor, {"state": form["state"], "error": "login_required"})
    assert "said “login_required”" in refusal(visitor, reply)
    visitor, form = tool.begin("a")
    later = times.now() + timedelta(minutes=11)
    monkeypatch.setattr(times, "now", lambda: later)
    assert "over ten minutes old" in refusal(visitor, post(visitor, form))


def test_keys_are_kept_through_an_outage_and_fetched_again_when_they_rotate(tool, lms, monkeypatch):
    monkeypatch.setattr(launch, "AGAIN_SECONDS", 0)
    for fault in (lambda: ("Down", 503), lambda: "<html>", lambda: {"keys": [1]}):
        lms.faults["keys"] = fault
        lms.rotate("first")
        assert tool.launch("a").reply.status_code == 200
        lms.rotate("second")
        assert "did not give us its keys" in refusal(tool.launch("a"))
    lms.faults.clear()
    assert tool.launch("a").reply.status_code == 200


def test_a_link_to_a_closed_or_deleted_assignment_says_so(tool):
    assert "no longer here" in words(tool.launch("a", assignment="../ps9").reply)
    set_opening(tool.record(), "ps1", None, "dr")
    assert "is not open" in words(tool.launch("a", assignment="ps1").reply)


def test_a_role_follows_a_change_in_the_lms_and_a_removal_holds(tool, lms):
    record, ana = tool.record(), lms.users["a"]
    people.enrol(record, {"ana": {"role": "marker"}}, "dr")
    assert "(marker)" in tool.launch("a").reply.text
    ana.roles = lms.users["t"].roles
    assert tool.launch("a").get("/lms").status_code == 200
    ana.roles = STUDENT
    assert tool.launch("a").get("/lms").status_code == 404
    people.remove(record, people.find(record, "ana"), "dr")
    ana.roles = ASSISTANT
    tool.press(read="yes")
    assert "have been removed" in refusal(tool.launch("a"))


@both
def test_choosing_an_assignment_makes_its_link_and_its_column(tool, lms):
    assert "Only an instructor" in refusal(tool.launch("a", choose=True))
    teacher = tool.launch("t", choose=True)
    assert teacher.get("/").status_code == 403  # it starts no session
    form = BeautifulSoup(teacher.reply.text, "html.parser").form
    assert teacher.reply.headers["Content-Security-Policy"].endswith(f"form-action {lms.url}")
    lms.app.test_client().post(form["action"], data={"JWT": form.button["value"]})
    assert (lms.link["custom"], lms.link["url"]) == ({"assignment": "ps1"}, lms.tool["launch"])
    assert lms.link["lineItem"]["scoreMaximum"] == 9
    assert "Nothing has been handed in" in tool.press(read="yes")


@both
def test_dynamic_registration_needs_a_code_which_works_once(tool, lms):
    record, stranger = tool.record(), tool.app.test_client()
    lms.asked.clear()
    assert "has been used" in words(stranger.get(lms.registering("/lti/register?code=guess")))
    assert not lms.asked

    page = BeautifulSoup(tool.teacher.submit("/lms", "/invitation").text, "html.parser")
    address = page.select_one("input[readonly]")["value"]
    assert "not for a browser" in words(stranger.get(address))
    assert "already registered" in words(stranger.get(lms.registering(address)))
    lms.issuer += "/new"
    for fault in (lambda: ("", 500), lambda: "<html>", lambda: ("", 302, {"Location": "/keys"})):
        lms.faults["register"] = fault
        assert "address still works" in words(stranger.get(lms.registering(address)))
    lms.faults.clear()
    assert "is registered" in words(stranger.get(lms.registering(address)))
    assert structs.replace(platforms.listed(record)[1], id=0) == lms.as_platform()
    assert (lms.anonymous, len(lms.services)) == (False, 3)
    assert "has been used" in words(stranger.get(lms.registering(address)))


def test_a_public_portal_does_not_register_with_its_own_machine(tool, lms):
    code = invite(tool.record(), Addresses(*["https://portal.example/lti"] * 4), "dr")
    lms.asked.clear()
    reply = tool.app.test_client().get(lms.registering(f"/lti/register?code={code}"))
    assert ("cannot be used" in words(reply), lms.asked) == (True, [])


def test_setting_up_by_hand(tool):
    page = BeautifulSoup(tool.teacher.get("/lms").text, "html.parser")
    key = json.loads(page.pre.text)
    assert key["extensions"][0]["privacy_level"] == "public"
    [public] = tool.app.test_client().get(key["public_jwk_url"]).json["keys"]
    assert public.keys() == {"alg", "use", "kid", "kty", "n", "e"}

    for site in ("", "http://moodle.example", "https://me:secret@moodle.example", "moodle"):
        reply = tool.teacher.submit("/lms", "/platform", kind="moodle", client_id="x", site=site)
        assert (reply.status_code, "secret" in words(reply)) == (400, False)
    tool.teacher.submit(
        "/lms", "/platform", kind="moodle", client_id="x", site="https://m.example/"
    )
    tool.teacher.submit("/lms", "/platform", kind="canvas", client_id="y")
    beta = platforms.known("canvas", "https://uni.beta.instructure.com", "z")
    assert beta.keys_url == "https://sso.beta.canvaslms.com/api/lti/security/jwks"
    assert [(each.issuer, each.login_url) for each in platforms.listed(tool.record())[1:]] == [
        ("https://m.example", "https://m.example/mod/lti/auth.php"),
        ("https://canvas.instructure.com", "https://sso.canvaslms.com/api/lti/authorize_redirect"),
    ]


def test_strangers_cannot_fill_the_database_with_launches(tool, monkeypatch):
    monkeypatch.setattr(tickets, "MAX_OPEN", 3)
    record = tool.record()
    code = tickets.issue(record, "registration", {"kept": True})
    states = [tickets.issue(record, "launch", {}) for _ in range(6)]
    assert [tickets.take(record, "launch", each) for each in states] == [None] * 3 + [{}] * 3
    assert tickets.take(record, "launch", code) is None
    assert tickets.take(record, "registration", code) == {"kept": True}
