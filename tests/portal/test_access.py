import re
import shutil
import zipfile
from io import BytesIO

import pytest

from autograder.model import UserError
from autograder.portal.links import invite, revoke
from tests.support.portal import PAGE, Visitor, words

# Routes that show the visitor their own things or the handout, whoever they are.
SHARED = {"sign_in", "sign_out"} | {
    f"students.{name}" for name in ("home", "assignment", "upload", "handout", "handout_file")
}


def routes(portal):
    """Every route, filled in so as to reach ana's work."""
    values = {"name": "ps1", "student": "ana", "number": 1, "file": "data.csv"}
    values |= {"notebook": "problem1", "cell": "essay"}
    for rule in portal.app.url_map.iter_rules():
        address = rule.build({key: values[key] for key in rule.arguments})[1]
        for method in rule.methods - {"HEAD", "OPTIONS"}:
            if not rule.endpoint.startswith("sign_"):
                yield rule.endpoint, method, address


def request(visitor, method, address):
    return visitor.get(address) if method == "GET" else visitor.post(address)


def test_every_route_as_a_stranger_the_wrong_student_and_the_instructor(portal):
    ana, ben, stranger = (
        portal.visitor("ana"),
        portal.visitor("ben"),
        Visitor(portal.app.test_client()),
    )
    ana.upload(portal.notebook(essay="PRIVATE WORDS"))
    portal.graded()
    assert "PRIVATE WORDS" in ana.get("/attempts/1").text
    for endpoint, method, address in routes(portal):
        assert request(stranger, method, address).status_code == 403, address
        reply = request(ben, method, address)
        assert b"PRIVATE WORDS" not in reply.data, address
        assert (reply.status_code == 404) == (endpoint not in SHARED), address
        assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
        if method == "POST":
            assert "form has expired" in portal.teacher.client.post(address).text, address
        elif endpoint != "students.grade":
            assert portal.teacher.get(address).status_code == 200, address

    portal.teacher.post("/teach/ps1/release", visible="no")
    assert "ps1" not in ana.get("/").text
    for endpoint, method, address in routes(portal):
        assert request(ana, method, address).status_code == 404 or endpoint == "students.home"


def test_an_assignment_is_hidden_until_it_is_released(idle):
    shutil.rmtree(idle.release)
    ana = idle.visitor("ana")
    assert ana.get(PAGE).status_code == 404
    assert idle.teacher.post("/teach/ps1/release", visible="yes").status_code == 303
    handout = ana.get(f"{PAGE}/files/problem1.ipynb").text
    assert "YOUR CODE HERE" in handout
    assert "model answer" not in handout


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
    revoke(idle.course, ["ana"])
    idle.visitor("ana")  # a new link does not revive the old session
    assert ana.get(PAGE).status_code == 403
    assert "revoked" in words(ana.get(ana.link, follow_redirects=True))
    assert ben.get(PAGE).status_code == 200
    with pytest.raises(UserError, match="no link to revoke for anna"):
        revoke(idle.course, ["anna"])


def test_another_site_cannot_swap_who_is_signed_in(idle):
    ana, ben = idle.visitor("ana"), idle.visitor("ben")
    ana.get(ben.link, headers={"Sec-Fetch-Site": "cross-site"})
    assert "signed in as ana" in words(ana.get("/"))
    ana.post("/signout")
    assert ana.get("/").status_code == 403


def test_a_bad_id_or_address_invites_nobody(idle):
    for people, url in ((["ana", "../x"], "http://localhost"), (["ana"], "localhost:8000")):
        with pytest.raises(UserError):
            invite(idle.course, people, url)
    assert not idle.course.gradebook.students()
