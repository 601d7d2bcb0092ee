"""What is believed of a request. `test_access.py` crawls the portal under a prefix."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from werkzeug import Request
from werkzeug.test import create_environ

from autograder.portal.proxies import BehindProxies
from autograder.portal.settings import Portal
from tests.support.plain_course import run

NAMED = ["10.0.0.1", "10.1.0.0/16", "::1"]


def seen(peer, senders="", *, path="/", scheme="https", host="example.org", **options):
    headers = {"X-Forwarded-For": senders, "X-Forwarded-Proto": scheme, "X-Forwarded-Host": host}
    environ = create_environ(path, headers=headers, environ_base={"REMOTE_ADDR": peer})
    return BehindProxies(lambda environ, _: Request(environ), Portal(**options))(environ, None)


@pytest.mark.parametrize(
    ("peer", "senders", "sender"),
    [
        ("10.0.0.1", "192.0.2.7", "192.0.2.7"),
        ("10.0.0.1", "192.0.2.7, 10.1.2.3", "192.0.2.7"),
        ("10.0.0.1", "10.1.2.3, 192.0.2.7", "192.0.2.7"),
        ("::ffff:10.0.0.1", "192.0.2.7:5000", "192.0.2.7"),
        ("::1", "[2001:db8::7]:5000", "2001:db8::7"),
        ("10.0.0.1", "192.0.2.7, unknown", "10.0.0.1"),
        ("10.0.0.1", "", "10.0.0.1"),
    ],
)
def test_a_named_proxy_is_believed(peer, senders, sender):
    request = seen(peer, senders, proxies=NAMED)
    assert (request.remote_addr, request.url) == (sender, "https://example.org/")


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text("10.:[], abc") | st.ip_addresses().map(str))
def test_nothing_that_a_client_sends_changes_who_she_is(forged):
    direct = seen("192.0.2.7", forged, proxies=NAMED)
    assert (direct.remote_addr, direct.url) == ("192.0.2.7", "http://localhost/")
    lists = {"scheme": f"{forged}, https, http", "host": f"{forged}, example.org, inner"}
    passed = seen("10.0.0.1", f"{forged}, 192.0.2.7, 10.1.0.1", proxies=NAMED, **lists)
    assert (passed.remote_addr, passed.url) == ("192.0.2.7", "https://example.org/")


def test_an_unnamed_proxy_on_this_machine_gives_only_the_scheme():
    request = seen("127.0.0.1", "192.0.2.7")
    assert (request.remote_addr, request.url) == ("127.0.0.1", "https://localhost/")
    assert seen("127.0.0.1", proxies=NAMED).scheme == seen("192.0.2.7").scheme == "http"


@pytest.mark.parametrize(
    ("path", "own"), [("/ml/log", "/log"), ("/log", "/log"), ("/ml", "/"), ("/mlx", "/mlx")]
)
def test_the_public_address_overrules_every_header(path, own):
    request = seen("10.0.0.1", path=path, scheme="http", url="https://uni.test/ml/", proxies=NAMED)
    assert (request.url_root, request.path) == ("https://uni.test/ml/", own)


def test_bad_links_are_limited_by_sender_and_keep_out_no_good_one(idle):
    idle.configure("c.Portal.proxies = ['127.0.0.1']")
    idle.restart()
    client, link = idle.app.test_client(), idle.visitor("ana").link

    def status(address, sender):
        return client.get(address, headers={"X-Forwarded-For": sender}).status_code

    assert {status(f"/signin?token={n}", "192.0.2.1") for n in range(150)} == {303, 429}
    assert (status("/signin?token=x", "192.0.2.2"), status(link, "192.0.2.1")) == (303, 303)


def test_invite_uses_the_public_address(idle):
    idle.configure("c.Portal.url = 'https://uni.test/ml/'")
    printed = run(idle.root, "autograder", "invite", "ana").stdout
    assert printed.startswith("ana\thttps://uni.test/ml/signin?token=")
