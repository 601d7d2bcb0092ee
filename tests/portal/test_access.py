import re
import shutil
import zipfile
from io import BytesIO

import pytest

from autograder import people
from autograder.model import UserError
from autograder.people.links import invite, revoke
from tests.support.portal import PAGE, Visitor, words

STUDENT, MARKER, INSTRUCTOR = "student", "marker", "instructor"
# Who may reach each route. A route that is not listed here fails the test.
ALLOWED = {
    (STUDENT, MARKER, INSTRUCTOR): "signin.account signin.join home.home",
    (STUDENT, INSTRUCTOR): """students.assignment students.upload students.handout practice.check
        students.handout_file students.attempt students.attempt_status students.attempt_files""",
    (STUDENT,): "students.grade students.regrade_requests",
    (MARKER, INSTRUCTOR): """marking.questions marking.question marking.save marking.answers
        marking.notebook groups.groups groups.group rubrics.rubric requests.queue
        requests.answer""",
    (INSTRUCTOR,): """teaching.assignment teaching.rules teaching.deadline teaching.regrade
        teaching.moves teaching.class_report teaching.grades teaching.release work.student
        work.student_report work.extend work.received work.settle work.attempts roster.everyone
        roster.add roster.enrol roster.download_links roster.person roster.invite roster.remove
        roster.change_join term.grades term.download term.waiting term.log""",
}
OPEN_TO_ALL = """access.sign_in access.sign_out signin.start signin.finish health.health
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
