"""`autograder serve` with a real provider, a real hub and real proxies, mostly in a browser."""

import os
import re
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
import requests
from requests.adapters import HTTPAdapter

from autograder import people
from autograder.people import identities
from autograder.people.links import invite
from tests.support import counterparts
from tests.support.browser import fits_a_phone
from tests.support.plain_course import command, run
from tests.support.portal import PAGE, ReleasedCourse, running

SECRET = "s3cret+of/the%20client:~0123456789="


@pytest.fixture
def course(tmp_path):
    made = ReleasedCourse(tmp_path / "course")
    emails = {who: {"email": f"{who}@example.org"} for who in ("ana", "ben")}
    people.enrol(made.record(), emails, "dr")
    (made.root / "secret").write_text(f"{SECRET}\n")
    return made


@pytest.fixture
def reserve():
    """Gives that many ports, which no other test or connection can get until this test ends."""
    with ExitStack() as held:
        yield lambda count: [held.enter_context(counterparts.reserved_port()) for _ in range(count)]


@pytest.fixture
def visit(browser):
    """Open an address in a browser that has no cookies."""
    contexts = []

    def visit(address):
        contexts.append(context := browser.new_context(ignore_https_errors=True))
        context.set_default_timeout(120_000)
        # The provider's own pages ask for a font from the internet.
        context.route(
            re.compile(r"^https?://(?!(127\.0\.0\.1|[\w.-]+\.localhost):)"),
            lambda route: route.abort(),
        )
        page = context.new_page()
        page.goto(address)
        return page

    yield visit
    for context in contexts:
        context.close()


def at_the_provider(page, login, button="Sign in with"):
    page.get_by_role("link", name=button).click()
    page.fill("[name=login]", login)
    page.fill("[name=password]", "any")
    page.get_by_role("button", name="Sign-in").click()
    page.get_by_role("button", name="Continue").click()
    return page


def at_the_hub(page, login):
    page.get_by_role("link", name="Sign in with JupyterHub").click()
    page.fill("[name=username]", login)
    page.fill("[name=password]", "any")
    page.click("#login_submit")
    return page


def shows(page, text):
    page.get_by_text(text).first.wait_for()
    return True


def test_openid_connect_under_a_prefix(course, visit, reserve, tmp_path):
    (port,) = reserve(1)
    callback = f"http://127.0.0.1:{port}/ml/signin/oidc/callback"
    client = {"client_id": "portal", "client_secret": SECRET, "redirect_uris": [callback]}
    with counterparts.oidc_provider(tmp_path, **client) as issuer:
        course.configure(
            f"c.Portal.oidc_issuer = {issuer!r}",
            "c.Portal.oidc_client_id = 'portal'",
            "c.Portal.oidc_secret_file = 'secret'",
        )
        with running(course.root, "serve", "--jobs", 1, "--url", "/ml", port=port) as (_, url, _):
            ana, asked = visit(url + PAGE), []
            ana.on("request", lambda request: asked.append(request.url))
            at_the_provider(ana, "ana")
            assert (ana.inner_text(".me"), ana.url) == ("ana", url + PAGE)
            ana.goto(next(each for each in asked if each.startswith(callback)))
            assert shows(ana, "was already used")

            for login in ("stranger", "unverified-ben"):
                assert shows(at_the_provider(visit(url), login), "joined to nobody")
            assert list(people.everyone(course.record())) == ["ana", "ben"]

            ben = visit(invite(course.record(), ["ben"], url, "dr")["ben"])
            ben.get_by_role("link", name="Account").click()
            assert shows(at_the_provider(ben, "unverified-ben", "Join"), "Is this account yours?")
            assert fits_a_phone(ben)
            ben.get_by_role("button", name="Join this account").click()
            ben.get_by_role("button", name="Sign out").click()
            ben.get_by_role("link", name="Sign in with").click()
            assert ben.inner_text(".me") == "ben"

            teacher = visit(invite(course.record(), ["dr"], url, "dr", "instructor")["dr"])
            teacher.goto(f"{url}/people/ana")
            assert fits_a_phone(teacher)
            teacher.get_by_role("button", name="Undo the join").click()
            assert shows(teacher, "is signed out")
            ana.goto(url)
            ana.get_by_role("link", name="Sign in with").click()
            assert shows(ana, "joined to nobody")


@pytest.mark.parametrize("subdomains", [False, True])
def test_a_service_that_the_hub_starts(course, visit, reserve, tmp_path, subdomains):
    *ports, port = reserve(4)
    host = "grader--service.hub.localhost" if subdomains else "127.0.0.1"
    url = f"http://{host}:{ports[0]}/jupyter/services/grader"
    settings = {"subdomain_host": f"http://hub.localhost:{ports[0]}"} if subdomains else {}
    service = {
        "name": "grader",
        "url": f"http://127.0.0.1:{port}",
        "command": command("autograder", "serve", "--jobs", 1, "--port", port),
        "cwd": str(course.root),
        "environment": {"PATH": os.environ["PATH"]},
        "oauth_no_confirm": True,
        "timeout": 240,
    }
    with counterparts.jupyterhub(tmp_path, ports, service, **settings):
        ana = visit(url + PAGE)
        at_the_hub(ana, "Ana")
        assert (ana.inner_text(".me"), ana.url) == ("ana", url + PAGE)
        # An administrator of the hub is nobody here, and the hub itself turns eve away.
        assert shows(at_the_hub(visit(url), "stranger"), "joined to nobody")
        assert shows(at_the_hub(visit(url), "eve"), "403")
    assert [each.person for each in identities.listed(course.record())] == ["ana"]
    assert ("shares the hub's host name" in (tmp_path / "hub.log").read_text()) != subdomains


def test_a_service_at_an_address_of_its_own(course, visit, reserve, tmp_path):
    ports = reserve(3)
    hub = f"http://127.0.0.1:{ports[0]}/jupyter"
    course.configure(f"c.Portal.hub_url = {hub!r}", "c.Portal.hub_token_file = 'secret'")
    with running(course.root, "serve", "--jobs", 1) as (_, url, _):
        service = {
            "name": "autograder",
            "api_token": SECRET,
            "oauth_redirect_uri": f"{url}/oauth_callback",
            "oauth_no_confirm": True,
        }
        with counterparts.jupyterhub(tmp_path, ports, service):
            ana, asked = visit(url), []
            ana.on("request", lambda request: asked.append(request.url))
            ana.get_by_role("link", name="Sign in with JupyterHub").click()
            before = ana.context.cookies(url)
            ana.goto(url)
            at_the_hub(ana, "ana")
            assert ana.inner_text(".me") == "ana"
            # A code that the hub never gave, with a state that the portal did.
            ana.context.add_cookies([each for each in before if "autograder" in each["name"]])
            state = re.search(r"state=(\w+)", next(a for a in asked if "/authorize" in a))[1]
            ana.goto(f"{url}/oauth_callback?code=forged&state={state}")
            assert shows(ana, "expired, was already used")


class From(HTTPAdapter):
    def __init__(self, address):
        self.address = address
        super().__init__()

    def init_poolmanager(self, *args, **options):
        super().init_poolmanager(*args, source_address=(self.address, 0), **options)


def test_behind_two_proxies_with_tls(course, visit, reserve, tmp_path):
    """The outer one has the guide's settings. Each machine has a loopback address of its own."""
    counterparts.installed("nginx/usr/sbin/nginx")
    outer, inner = reserve(2)
    certificate = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout grader.key"
    certificate += " -out grader.crt -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *certificate.split()], cwd=tmp_path, check=True, capture_output=True)
    guide = (Path(__file__).parents[2] / "docs/portal.md").read_text()
    servers = re.search(r"```nginx\n(.*?)```", guide, re.S)[1]
    servers = re.sub(r"/etc/ssl|/var/log/nginx", str(tmp_path), servers)
    servers = servers.replace("listen 443", f"listen 127.0.0.1:{outer}")
    servers = servers.replace("127.0.0.1:8000;", f"127.0.0.1:{inner}; proxy_bind 127.0.0.2;")
    public = f"https://127.0.0.1:{outer}/ml"
    options = "--url", "/ml", "--proxy", "127.0.0.2", "--proxy", "127.0.0.3"
    with running(course.root, "serve", "--jobs", 1, *options) as (_, url, _):
        servers += f"""server {{ listen 127.0.0.1:{inner}; location /ml/ {{
            proxy_pass {url.removesuffix("/ml")}/; proxy_bind 127.0.0.3;
            proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for; }} }}"""
        with counterparts.nginx(tmp_path, servers, outer):
            printed = run(
                course.root, "autograder", "invite", "dr", "--instructor", "--url", public
            )
            teacher = visit(printed.stdout.split()[1])
            assert [(c["path"], c["secure"]) for c in teacher.context.cookies()] == [("/ml", True)]
            teacher.goto(f"{public}/people/ana")
            teacher.get_by_role("button", name="Make a link").click()
            link = teacher.input_value("input[readonly]")
            assert link.startswith(f"{public}/signin?token=")

            ana = visit(link)
            ana.goto(public + PAGE)
            notebook = {"name": "problem1.ipynb", "mimeType": "application/json"}
            ana.set_input_files("[type=file]", notebook | {"buffer": course.notebook()})
            ana.click("button.main")
            ana.wait_for_selector("text=Attempt 1")
            ana.wait_for_selector("[data-progress]", state="detached")
            assert ana.url == f"{public}/attempts/1"

            def is_stopped(address, guesses):
                with requests.Session() as client:
                    client.mount("https://", From(address))
                    replies = (
                        client.get(
                            f"{public}/signin?token={number}",
                            headers={"X-Forwarded-For": f"192.0.2.{number % 250}"},
                            verify=tmp_path / "grader.crt",
                            allow_redirects=False,
                        )
                        for number in range(guesses)
                    )
                    assert next(replies).status_code == 303
                    return any(each.status_code == 429 for each in replies)

            assert is_stopped("127.0.0.4", 2000)
            assert not is_stopped("127.0.0.5", 2)
    assert link.partition("=")[2] not in (tmp_path / "portal.log").read_text()
