import re
import shutil
import zipfile
from collections import Counter
from io import BytesIO
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

import pytest
from bs4 import BeautifulSoup

from autograder import people
from autograder.model import UserError
from autograder.people.links import invite, revoke
from tests.support.portal import PAGE, Visitor, words

STUDENT, MARKER, INSTRUCTOR = "student", "marker", "instructor"
# Who may reach each route. A route that is not listed here fails the test.
ALLOWED = {
    (STUDENT, MARKER, INSTRUCTOR): "signin.account signin.join home.home",
    (STUDENT, INSTRUCTOR): """students.assignment students.upload students.handout practice.check
        students.handout_file students.attempt students.attempt_status students.attempt_files
        leaderboard.standings
        students.practice_handout""",
    (STUDENT,): "students.grade students.regrade_requests",
    (MARKER, INSTRUCTOR): """marking.questions marking.question marking.save marking.answers
        marking.notebook groups.groups groups.group rubrics.rubric requests.queue
        requests.answer""",
    (INSTRUCTOR,): """teaching.assignment teaching.rules teaching.deadline teaching.regrade
        teaching.moves teaching.class_report teaching.grades teaching.release work.student
        work.student_report work.extend work.received work.settle work.attempts roster.everyone
        roster.add roster.enrol roster.download_links roster.person roster.invite roster.remove
        roster.change_join term.grades term.download term.waiting term.log
        leaderboard.teaching.manage leaderboard.teaching.change
        similar.pairs similar.pair handouts.strays handouts.accept
        lms.overview lms.invite lms.add lms.link lms.change""",
}
OPEN_TO_ALL = """lti.login lti.launch lti.keys lti.register
    access.sign_in access.sign_out signin.start signin.finish health.health
    static""".split()  # noqa: SIM905
ROLES = {route: roles for roles, routes in ALLOWED.items() for route in routes.split()}


def routes(portal):
    """Every route, filled in so as to reach ana's work."""
    values = {"name": "ps1", "student": "ana", "who": "cy", "number": 1, "file": "data.csv"}
    values |= {"notebook": "problem1", "cell": "essay"}
    for rule in portal.app.url_map.iter_rules():
        if rule.endpoint not in OPEN_TO_ALL:
            address = rule.build({key: values[key] for key in rule.arguments})[1]
            address += "?answer=1" * (rule.endpoint == "marking.save")
            for method in sorted(rule.methods - {"HEAD", "OPTIONS"}):
                yield rule.endpoint, method, address


def request(visitor, method, address):
    headers = {"Authorization": f"Bearer {getattr(visitor, 'link', '').partition('token=')[2]}"}
    if address.endswith("/check"):
        return visitor.client.post(address, headers=headers)
    fields = {"visible": "yes", "submission": 1, "restore": 1}
    return visitor.get(address) if method == "GET" else visitor.post(address, **fields)


@pytest.fixture
def asked(portal):
    """ana has handed in, and has asked for a regrade."""
    portal.ana = portal.visitor("ana")
    portal.visitor("cy")
    portal.upload(portal.ana, essay="PRIVATE WORDS")
    assert portal.ana.submit(f"{PAGE}/regrade", reason="Please.").status_code == 303
    return portal


def test_every_route_with_every_role(asked):
    visitors = {STUDENT: asked.ana, MARKER: asked.visitor("ta", MARKER), INSTRUCTOR: asked.teacher}
    stranger, classmate = Visitor(asked.app.test_client()), asked.visitor("ben")
    assert {route for route, _, _ in routes(asked)} == ROLES.keys()
    for route, method, address in routes(asked):
        assert request(stranger, method, address).status_code in (401, 403), address
        assert b"PRIVATE WORDS" not in request(classmate, method, address).data, address
        for role, visitor in visitors.items():
            reply = request(visitor, method, address)
            assert (reply.status_code != 404) == (role in ROLES[route]), (role, method, address)
            assert reply.status_code < (400 if method == "GET" and role in ROLES[route] else 500)
            assert (
                "default-src 'none'; script-src 'self';" in reply.headers["Content-Security-Policy"]
            )
        if method == "POST" and route != "practice.check":
            assert "form has expired" in visitors[ROLES[route][0]].client.post(address).text, (
                address
            )


def test_nothing_leads_out_of_the_prefix(asked):
    """Every route, every address on every page, and each form's redirect, for every role."""
    base = "http://localhost/my/course"
    asked.services.stop()
    asked.configure("c.Portal.url = '/my/course'")
    asked.restart()
    asked.services.start()
    reached = set()

    def endpoint(address, method):
        path = unquote(urlsplit(address).path).removeprefix("/my/course")
        return asked.app.url_map.bind("localhost").match(path, method)[0]

    def addresses(reply, page):
        """Those of the portal's own that it names, and its forms."""
        assert reply.status_code < 500, page
        for cookie in reply.headers.getlist("Set-Cookie"):
            assert "Path=/my/course" in cookie, page
        text = reply.text if reply.mimetype.startswith("text/") else ""
        soup = BeautifulSoup(text if reply.mimetype == "text/html" else "", "html.parser")
        assert not re.search(r"(http://localhost|url=)/(?!my/course/)", text), page
        named = [reply.location or ""]
        for tag in soup.find_all():
            named += [
                value
                for key, value in tag.attrs.items()
                if key in ("href", "src") or (key.startswith("data-") and value.startswith("/"))
            ]
        own = [urldefrag(urljoin(page, each)).url for each in filter(None, named)]
        own = [each for each in own if urlsplit(each).netloc == "localhost"]
        forms = [(urljoin(page, form.get("action", "")), form) for form in soup.select("form")]
        for address in own + [action for action, _ in forms]:
            assert address.startswith(f"{base}/"), (page, address)
        return own, [each for each in forms if each[1].get("method") == "post"]

    for who, role in (("ana", STUDENT), ("ta", MARKER), ("teacher", INSTRUCTOR)):
        client, seen, forms = asked.app.test_client(), Counter(), {}
        waiting = [invite(asked.record(), [who], base, "dr", role)[who]]
        waiting += [base + address for _, method, address in routes(asked) if method == "GET"]
        for page in waiting:
            seen[route := endpoint(page, "GET")] += 1
            if seen[route] <= 3:
                own, found = addresses(reply := client.get(page), page)
                waiting += [each for each in dict.fromkeys(own) if each not in waiting]
                forms |= {endpoint(action, "POST"): (action, form) for action, form in found}
                reached |= {route} if reply.status_code < 400 else set()
        for route in sorted(forms, key=lambda route: route.endswith(("remove", "sign_out"))):
            action, form = forms[route]
            fields = {
                each["name"]: (each.option or each).get("value") or "1"
                for each in form.select("input[name], textarea, select")
            }
            addresses(client.post(action, data=fields), action)
    assert reached >= {route for route, method, _ in routes(asked) if method == "GET"} | {"static"}


def test_closing_leaves_students_their_reports_and_nothing_else(asked):
    ben = asked.visitor("ben")
    asked.teacher.submit("/teach/ps1", "/release", visible="no")
    assert "PRIVATE WORDS" in asked.ana.get(f"{PAGE}/report").text
    assert 'type="file"' not in asked.ana.get(PAGE).text
    refused = asked.ana.post(PAGE, files=(BytesIO(asked.notebook()), "problem1.ipynb"))
    assert (refused.status_code, "is closed. Your upload was not" in words(refused)) == (403, True)
    assert asked.ana.get(f"{PAGE}/handout.zip").status_code == 404
    for route, method, address in routes(asked):
        assert (
            request(ben, method, address).status_code == 404
            or route in ALLOWED[STUDENT, MARKER, INSTRUCTOR].split()
        )


def test_a_new_assignment_is_closed_until_it_is_opened(idle):
    shutil.copytree(idle.source.parent, idle.root / "source/ps2")
    ana, page = idle.visitor("ana"), "/assignments/ps2"
    mistyped = idle.teacher.submit(
        "/teach/ps2", "/release", visible="later", opens="2999-01-01T09:00"
    )
    assert (mistyped.status_code, "has no time zone" in words(mistyped)) == (400, True)
    idle.teacher.submit(
        "/teach/ps2", "/release", visible="later", opens="2999-01-01T09:00", zone="UTC"
    )
    assert ana.get(page).status_code == 404
    idle.teacher.submit(
        "/teach/ps2", "/release", visible="later", opens="2001-01-01T09:00", zone="UTC"
    )
    handout = ana.get(f"{page}/files/problem1.ipynb").text
    assert "YOUR CODE HERE" in handout
    assert "model answer" not in handout


def test_signing_out_ends_the_session_on_the_server(idle):
    ana, other_device = idle.visitor("ana"), idle.visitor("ana")
    name = idle.app.config["SESSION_COOKIE_NAME"]
    stolen = ana.client.get_cookie(name).value
    ana.post("/signout")
    ana.client.set_cookie(name, stolen)
    assert (ana.get("/").status_code, other_device.get("/").status_code) == (403, 200)


def test_the_handout_has_its_data_and_nothing_from_outside_release(idle):
    (idle.release / "linked.ipynb").symlink_to(idle.source)
    ana = idle.visitor("ana")
    names = zipfile.ZipFile(BytesIO(ana.get(f"{PAGE}/handout.zip").data)).namelist()
    assert names == ["ps1/problem1.ipynb", "ps1/data.csv"]
    for path in ("linked.ipynb", "../../source/ps1/problem1.ipynb"):
        assert ana.get(f"{PAGE}/files/{path}").status_code == 404


def test_a_link_works_again_and_is_stored_nowhere(idle):
    link = idle.visitor("ana").link  # as a mail scanner would
    owner = idle.app.test_client()
    reply = owner.get(link, base_url="https://localhost")
    assert (reply.location, reply.headers["Referrer-Policy"]) == ("/", "no-referrer")
    assert {"Secure", "HttpOnly", "SameSite=Lax"} <= set(reply.headers["Set-Cookie"].split("; "))
    assert owner.get(PAGE, base_url="https://localhost").status_code == 200
    token = re.search("token=(.*)", link)[1].encode()
    assert not any(token in path.read_bytes() for path in idle.root.rglob("*") if path.is_file())


def test_revoking_ends_the_link_and_its_sessions(idle):
    ana, ben = idle.visitor("ana"), idle.visitor("ben")
    revoke(idle.record(), ["ana"], "dr")
    idle.visitor("ana")  # a new link does not revive the old session
    assert ana.get(PAGE).status_code == 403
    assert "revoked" in words(ana.get(ana.link, follow_redirects=True))
    assert ben.get(PAGE).status_code == 200
    with pytest.raises(UserError, match="no link to revoke for anna"):
        revoke(idle.record(), ["anna"], "dr")


def test_another_site_cannot_swap_who_is_signed_in(idle):
    ana, ben = idle.visitor("ana"), idle.visitor("ben")
    ana.get(ben.link, headers={"Sec-Fetch-Site": "cross-site"})
    assert "signed in as ana" in words(ana.get("/"))
    ana.post("/signout")
    assert ana.get("/").status_code == 403


def test_a_bad_id_or_address_invites_nobody(idle):
    for ids, url in ((["ana", "../x"], "http://localhost"), (["ana"], "localhost:8000")):
        with pytest.raises(UserError):
            invite(idle.record(), ids, url, "dr")
    assert list(people.everyone(idle.record())) == ["teacher"]


def test_the_page_that_asks_for_a_sign_in_does_not_link_to_itself(portal):
    page = BeautifulSoup(portal.app.test_client().get("/").text, "html.parser").main
    assert (page.h1.text, page.a) == ("Please sign in", None)
