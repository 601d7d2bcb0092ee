"""Sign-in against a provider that misbehaves on request. Real ones are in `tests/e2e`."""

import logging
import socket
import threading
import time
from urllib.parse import parse_qsl, urlsplit

import pytest
from bs4 import BeautifulSoup
from flask import Flask, request
from joserfc import jwt
from joserfc.jwk import KeySet, OctKey, RSAKey
from werkzeug.serving import make_server

from autograder import people
from autograder.model import UserError
from autograder.people import identities, links
from autograder.portal import providers
from tests.support.portal import PAGE, Portal, Visitor, words

SECRET = "the-secret-of-the-client-0123456789"
KEY, OTHER_KEY = (RSAKey.generate_key(2048, {"kid": "one"}) for _ in range(2))
ANA = {"sub": "1", "email": "ana@example.org", "email_verified": True}


class Provider:
    """`answers` has what each of its addresses says."""

    def __init__(self):
        app = Flask(__name__)
        app.route("/<path:name>", methods=["GET", "POST"])(self._answer)
        self.server = make_server("127.0.0.1", 0, app)
        self.issuer = f"http://127.0.0.1:{self.server.port}"
        self.metadata = {"issuer": self.issuer, "jwks_uri": f"{self.issuer}/keys"}
        self.metadata["id_token_signing_alg_values_supported"] = ["RS256", "HS256", "none"]
        for name in ("authorization", "token", "userinfo"):
            self.metadata[f"{name}_endpoint"] = f"{self.issuer}/{name}"
        self.answers = {
            ".well-known/openid-configuration": self.metadata,
            "keys": KeySet([KEY]).as_dict(private=False),
            "userinfo": {"sub": "1"},
        }
        self.thread = threading.Thread(target=self.server.serve_forever, args=[0.01])
        self.thread.start()

    def _answer(self, name):
        self.form = request.form or getattr(self, "form", None)
        return self.answers[name]

    def stop(self):
        self.server.shutdown()
        self.thread.join()

    def callback(self, visitor, claims=ANA, *, key=KEY, alg="RS256", start="/signin/oidc"):
        """Start a sign-in, and get ready to answer it with these claims."""
        sent = dict(parse_qsl(urlsplit(visitor.get(start).location).query))
        now = int(time.time())
        usual = {"iss": self.issuer, "aud": "portal", "iat": now, "exp": now + 3600}
        claims = usual | {"nonce": sent["nonce"]} | claims
        token = jwt.encode({"alg": alg, "kid": "one"}, claims, key)
        self.answers["token"] = {"access_token": "a", "token_type": "Bearer", "id_token": token}
        return f"{sent['redirect_uri']}?code=c&state={sent['state']}"

    def sign_in(self, visitor, claims=ANA, **options):
        return visitor.get(self.callback(visitor, claims, **options), follow_redirects=True)


@pytest.fixture
def provider():
    made = Provider()
    yield made
    made.stop()


@pytest.fixture
def site(tmp_path, pool, provider, monkeypatch):
    monkeypatch.setenv("AUTOGRADER_OIDC_SECRET", SECRET)
    settings = f"c.Portal.oidc_issuer = {provider.issuer!r}", "c.Portal.oidc_client_id = 'portal'"
    made = Portal(tmp_path, pool, *settings)
    emails = {who: {"email": f"{who}@example.org"} for who in ("ana", "ben")}
    people.enrol(made.record(), emails, "dr")
    return made


def newcomer(site):
    return Visitor(site.app.test_client())


def who(visitor):
    found = BeautifulSoup(visitor.get("/").text, "html.parser").select_one(".me")
    return found and found.text


def test_signing_in_leads_to_the_page_that_was_asked_for_and_never_elsewhere(site, provider):
    ana = newcomer(site)
    button = BeautifulSoup(ana.get(f"{PAGE}?a=b").text, "html.parser").select_one("a.button")
    assert ana.get(provider.callback(ana, start=button["href"])).location == f"{PAGE}?a=b"
    assert (who(ana), "code_verifier" in provider.form) == ("ana", True)
    for elsewhere in (
        "//example.org",
        "https://example.org",
        "/%5Cexample.org",
        "/%09/example.org",
    ):
        reply = ana.get(provider.callback(ana, start=f"/signin/oidc?next={elsewhere}"))
        assert reply.location == "/"


def test_bad_tokens_are_refused_and_explained(site, provider):
    public = OctKey.import_key(KEY.as_dict(private=False)["n"])
    for claims, options, said in [
        ({}, {"key": OTHER_KEY}, "is not genuine"),
        ({}, {"key": public, "alg": "HS256"}, "is not genuine"),
        ({"iss": "https://example.org"}, {}, "is not genuine"),
        ({"exp": int(time.time()) - 3600}, {}, "has expired"),
        ({"aud": "another"}, {}, "is for another site"),
        ({"nonce": "earlier"}, {}, "is from another sign-in"),
    ]:
        visitor = newcomer(site)
        reply = provider.sign_in(visitor, ANA | claims, **options)
        assert (reply.status_code, said in words(reply), who(visitor)) == (403, True, None), said
    address = provider.callback(visitor)
    body = provider.answers["token"]["id_token"].split(".")[1]
    provider.answers["token"]["id_token"] = f"eyJhbGciOiJub25lIn0.{body}."  # {"alg":"none"}
    assert "is not genuine" in words(visitor.get(address))
    assert identities.listed(site.record()) == []


def test_a_sign_in_works_once_and_in_the_browser_that_began_it(site, provider):
    ana, thief = newcomer(site), newcomer(site)
    address = provider.callback(ana)
    stolen = provider.answers["token"]
    assert "began in another browser" in words(thief.get(address))
    assert [ana.get(address).status_code for _ in range(2)] == [303, 400]
    address = provider.callback(thief)
    provider.answers["token"] = stolen
    assert "from another sign-in" in words(thief.get(address))
    assert (who(ana), who(thief)) == ("ana", None)


def test_a_provider_in_trouble_costs_nobody_her_session_and_leaks_no_secret(site, provider, caplog):
    ben = site.visitor("ben")
    caplog.set_level(logging.DEBUG)
    refusal = {"error": "invalid_client", "error_description": f"{SECRET} is wrong"}
    unchecked = {"access_token": "a", "token_type": "Bearer", "userinfo": ANA}
    for answer, said in [
        (("<h1>Down for repairs</h1>", 503), "not answering properly"),
        ("<h1>Welcome</h1>", "not answering properly"),
        (unchecked, "not answering properly"),
        ((refusal, 401), "does not accept the portal's settings"),
    ]:
        address = provider.callback(ben)
        provider.answers["token"] = answer
        assert said in words(ben.get(address))
    for subject in ("", 7, "x" * 300, "a\0"):
        assert provider.sign_in(ben, ANA | {"sub": subject}).status_code in (403, 502)
    assert "cancelled" in words(ben.get("/signin/oidc/callback?error=access_denied"))
    address = provider.callback(ben)
    provider.stop()
    assert "not answering properly" in words(ben.get(address))
    site.restart()
    assert "not answering properly" in words(newcomer(site).get("/signin/oidc"))
    assert (who(ben), who(site.visitor("ana"))) == ("ben", "ana")
    assert ("invalid_client" in caplog.text, SECRET in caplog.text) == (True, False)


def test_a_provider_that_hangs_is_given_up_on(site, monkeypatch):
    monkeypatch.setattr(providers, "WAIT_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        site.configure(f"c.Portal.oidc_issuer = 'http://127.0.0.1:{silent.getsockname()[1]}'")
        site.restart()
        assert {newcomer(site).get("/signin/oidc").status_code for _ in range(6)} == {502}


def test_only_a_verified_address_joins_and_no_claim_gives_a_role(site, provider):
    visitor, email = newcomer(site), {"email": "ana@example.org"}
    for claims, more in [
        (ANA | {"email": "stranger@example.org"}, {}),
        (ANA | {"email_verified": False}, {}),
        (ANA | {"email_verified": "false"}, {}),
        (email | {"preferred_username": "ana"}, {}),
        ({"email_verified": True}, email),
        (email, {"email_verified": True}),
        (email, {"email": "stranger@example.org", "email_verified": True}),
    ]:
        provider.answers["userinfo"] = {"sub": "1"} | more
        assert "joined to nobody" in words(provider.sign_in(visitor, {"sub": "1"} | claims))
    provider.answers["userinfo"] = ANA
    assert provider.sign_in(visitor, {"sub": "2"}).status_code == 502  # it speaks of another
    provider.sign_in(visitor, {"sub": "1", "role": "instructor", "groups": ["admin"]})
    assert (who(visitor), len(people.everyone(site.record()))) == ("ana", 3)
    site.teacher.post("/people/ana/remove")
    assert (who(visitor), "not enrolled" in words(provider.sign_in(visitor))) == (None, True)


def test_a_claim_can_be_named_as_the_id_and_the_secret_can_be_posted(site, provider):
    provider.metadata["token_endpoint_auth_methods_supported"] = ["client_secret_post"]
    site.configure("c.Portal.oidc_id_claim = 'uid'")
    site.restart()
    provider.sign_in(ben := newcomer(site), {"sub": "1", "uid": "BEN"})
    assert (who(ben), provider.form["client_secret"]) == ("ben", SECRET)


def test_a_join_made_with_a_link_is_confirmed_and_ends_with_the_link(site, provider):
    holder, private = site.visitor("ben"), {"sub": "1", "email": "<b>x</b>@example.com"}
    assert "<b>x</b>@example.com (not verified) is ben" in words(provider.sign_in(holder, private))
    assert provider.sign_in(newcomer(site), private).status_code == 403
    holder.post("/account", subject="1")
    provider.sign_in(other := newcomer(site), private)
    assert who(other) == "ben"
    links.revoke(site.record(), ["ben"], "dr")
    assert (who(other), provider.sign_in(other, private).status_code) == (None, 403)


def test_an_instructor_sees_a_join_undoes_it_and_makes_it_again(site, provider):
    provider.sign_in(ana := newcomer(site))
    assert "ana student none joined" in words(site.teacher.get("/people"))
    assert "ana@example.org at http://127.0.0.1" in words(site.teacher.get("/log"))
    (joined,) = identities.listed(site.record())
    site.teacher.post("/people/ben/account", undo=joined.id)
    assert who(ana) == "ana"
    site.teacher.post("/people/ana/account", undo=joined.id)
    assert (who(ana), provider.sign_in(ana).status_code) == (None, 403)
    site.teacher.post("/people/ana/account", again=joined.id)
    assert (provider.sign_in(ana).status_code, who(ana)) == (200, "ana")


def test_a_student_with_no_link_can_check_her_notebook(site, provider):
    provider.sign_in(ana := newcomer(site))
    link = BeautifulSoup(ana.get("/account").text, "html.parser").select_one("[readonly]")["value"]
    notebook = newcomer(site)

    def check():
        headers = {"Authorization": f"Bearer {link.partition('/signin?token=')[2]}"}
        return notebook.client.post(f"{PAGE}/check", data=site.notebook(), headers=headers)

    notebook.get(link)
    assert (check().status_code, who(notebook)) == (200, None)
    ana.post("/signout")
    assert check().status_code == 401


def test_a_cookie_of_the_first_release_still_signs_in(idle):
    token = idle.visitor("ana").link.partition("token=")[2]
    for expected in ("ana", None):
        visitor = newcomer(idle)
        with visitor.client.session_transaction() as session:
            session["link"] = links.digest(token)
        assert who(visitor) == expected
        if expected:
            links.revoke(idle.record(), ["ana"], "dr")


def test_bad_settings_are_named_and_not_quoted(site, monkeypatch):
    config = site.root / "nbgrader_config.py"
    good = config.read_text()
    for line, said in [
        (f"oidc_secret = {SECRET!r}", "c.Portal.oidc_secret, which is not a setting"),
        (f"oidc_secret_file = {SECRET!r}", "must name a file"),
        (f"oidc_issuer = 'https://a:{SECRET}@example.org'", "must be an address"),
        ("oidc_issuer = 'http://example.org'", "must start with https"),
        ("oidc_client_id = ''", "Set both"),
        ("hub_url = 'hub.example.org'", "c.Portal.hub_url must be an address"),
        ("hub_url = 'https://hub.example.org'", "AUTOGRADER_HUB_TOKEN"),
        ("url = 'example.org/ml'", "must be like"),
        ("url = '//example.org'", "must be like"),
        ("url = 3", "cannot be used"),
        ("proxies = ['nginx']", "by its address"),
        ("proxies = ['0.0.0.0/0']", "Anyone could pose"),
    ]:
        config.write_text(f"{good}c.Portal.{line}\n")
        with pytest.raises(UserError, match=said) as error:
            site.restart()
        assert SECRET not in str(error.value)
    # In a terminal on a hub, these are the instructor's own, and not a service's.
    monkeypatch.setenv("JUPYTERHUB_SERVICE_PREFIX", "/user/dr/")
    monkeypatch.setenv("JUPYTERHUB_BASE_URL", "/")
    config.write_text(good)
    site.restart()
    assert site.teacher.get("/signin/hub").status_code == 404
