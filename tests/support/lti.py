"""An LMS on loopback.

lti1p3platform, which shares no code with our side, signs its launches, checks our signatures and
guards its services. What Canvas and Moodle do besides is modelled here from their sources.
"""

import html
import re
import shutil
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
import pytest
from flask import Flask, abort, jsonify, make_response, redirect, request
from pylti1p3.dynamic_registration import generate_key_pair
from werkzeug.serving import WSGIRequestHandler, make_server

from autograder.lms.lti import courses, outbox, platforms
from autograder.lms.lti import launch as launches
from tests.support.portal import Portal, Visitor, hidden_fields, words

pytest.importorskip("lti1p3platform", reason="lti1p3platform is not installed")

from lti1p3platform.ltiplatform import LTI1P3PlatformConfAbstract
from lti1p3platform.message_launch import LTIAdvantageMessageLaunchAbstract
from lti1p3platform.oidc_login import OIDCLoginAbstract
from lti1p3platform.registration import Registration
from lti1p3platform.request import Request

CLAIM = "https://purl.imsglobal.org/spec/lti/claim/"
ROLE = "http://purl.imsglobal.org/vocab/lis/v2/"
STUDENT, TEACHER = [f"{ROLE}membership#Learner"], [f"{ROLE}membership#Instructor"]
ASSISTANT = [*TEACHER, f"{ROLE}membership/Instructor#TeachingAssistant"]
SCOPE = "https://purl.imsglobal.org/spec/lti-"
CANVAS = "https://canvas.instructure.com/lti/"
TOOL = "https://purl.imsglobal.org/spec/lti-tool-configuration"

_MOODLE = pytest.param("moodle", marks=pytest.mark.slow)
both = pytest.mark.parametrize("lms", ["canvas", _MOODLE], indirect=True)


@cache
def key_pair(name):
    return generate_key_pair(2048)


class _Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


@contextmanager
def serving(app, host="127.0.0.1"):
    server = make_server("127.0.0.1", 0, app, threaded=True, request_handler=_Quiet)
    thread = threading.Thread(target=server.serve_forever, args=[0.01])
    thread.start()
    try:
        yield f"http://{host}:{server.port}"
    finally:
        server.shutdown()
        thread.join()


class _Platform(LTI1P3PlatformConfAbstract):
    def init_platform_config(self):
        self._registration = Registration()

    def get_registration_by_params(self, **_):
        return self._registration


class _Login(OIDCLoginAbstract):
    def set_lti_message_hint(self, hint):
        self._lti_message_hint = hint

    def get_redirect(self, url):
        return url


class _Request(Request):
    def build_metadata(self, query):
        return {"get_data": query, "form_data": {}}


class _Launch(LTIAdvantageMessageLaunchAbstract):
    def render_launch_form(self, launch_data):
        return launch_data


@dataclass
class User:
    name: str = ""
    email: str = ""
    login: str = ""
    number: int | None = None  # Canvas's user id
    sis_id: str = ""
    roles: list = field(default_factory=lambda: STUDENT)
    status: str = "Active"


@dataclass
class Result:
    points: float | None = None
    stamp: datetime = datetime.min.replace(tzinfo=UTC)  # noqa: RUF009
    attempts: int = 0
    submitted: str | None = None


class Lms:
    def __init__(self, family):
        self.family, self.url, self.context = family, "", "course-1"
        self.platform = _Platform()
        self.registration = self.platform.get_registration()
        self.registration.set_client_id("1001").set_deployment_id("7:abc")
        self.rotate("first")
        self.users = {"t": User("Tess Teacher", "tess@uni.example", "tess", 9, roles=TEACHER)}
        self.columns, self.results, self.scores, self.asked = {}, {}, [], []
        self.hints, self.tool = {}, {}
        self.anonymous, self.published, self.attempts_allowed = False, True, None
        self.services, self.page_size = {"score", "lineitem", "contextmembership.readonly"}, 2
        self.faults = {}  # by endpoint: a function whose result, if any, is the reply
        self.app = app = Flask(__name__)
        app.before_request(self._before)
        for name in ("keys", "auth", "token", "members", "items", "chosen", "config", "register"):
            app.add_url_rule(f"/{name}", name, getattr(self, f"_{name}"), methods=["GET", "POST"])
        app.add_url_rule("/items/<int:item>/scores", "scores", self._scores, methods=["POST"])
        app.add_url_rule("/course", "course", lambda: self.page)

    def at(self, url):
        self.url = url
        self.issuer = "https://canvas.instructure.com" if self.family == "canvas" else url
        self.registration.set_iss(self.issuer)
        return self

    def rotate(self, name):
        private, public = key_pair(name)
        self.registration.set_platform_private_key(private).set_platform_public_key(public)

    def as_platform(self):
        return platforms.Platform(
            issuer=self.issuer,
            client_id=self.registration.get_client_id(),
            login_url=f"{self.url}/auth",
            token_url=f"{self.url}/token",
            keys_url=f"{self.url}/keys",
        )

    def install(self, login, launch, choose, keys):
        self.tool = {"launch": launch, "choose": choose}
        self.registration.set_oidc_login_url(login).set_launch_url(launch)
        self.registration.set_deeplink_launch_url(choose).set_tool_key_set_url(keys)

    def add_column(self, name, maximum=9):
        item = len(self.columns) + 1
        self.columns[item] = {"scoreMaximum": maximum, "resourceId": name, "tag": name}
        return item

    def grades(self, item=1):
        return {who: each.points for (at, who), each in self.results.items() if at == item}

    def start(self, subject, *, choose=False, **link):
        """The address of the tool's login, as a click on a link gives it."""
        hint = f"hint {len(self.asked)}+{len(self.hints)}&é"
        self.hints[hint] = link | {"choose": choose}
        login = _Login(None, self.platform)
        login.set_lti_message_hint(hint)
        return (login.set_deeplinking_launch_url() if choose else login).initiate_login(subject)

    def answer(self, query):
        """The form that the browser is given to post to the tool."""
        assert query["redirect_uri"] == self.tool["launch"]
        assert (query["scope"], query["response_type"]) == ("openid", "id_token")
        assert (query["response_mode"], query["prompt"]) == ("form_post", "none")
        link, subject = self.hints.pop(query["lti_message_hint"]), query["login_hint"]
        user, launch = self.users[subject], _Launch(_Request(query), self.platform)
        shared, item = self._shared(user), link.get("item")
        elsewhere = [f"{ROLE}institution/person#Instructor", f"{ROLE}system/person#User"]
        launch.set_user_data(subject, user.roles + elsewhere, shared["name"], shared["email"])
        launch.set_resource_link_claim("link-1")
        launch.set_launch_context_claim(link.get("context", self.context), [], "ML <101>")
        chosen = {"assignment": link["assignment"]} if "assignment" in link else {}
        launch.set_custom_parameters_claim(self._custom(user) | chosen)
        launch.set_extra_claims({f"{CLAIM}tool_platform": {"product_family_code": self.family}})
        launch.set_extra_claims({f"{CLAIM}lis": {"person_sourcedid": shared["sis_id"]}})
        if "score" in self.services:
            launch.set_ags(self._address("items"), item and self._address(f"items/{item}"))
        if "contextmembership.readonly" in self.services:
            launch.set_nrps(self._address("members"))
        if link["choose"]:
            launch.set_dl(f"{self.url}/chosen", extra_data={"opaque": "data"})
        launch.set_extra_claims(link.get("claims", {}))
        launch.set_id_token_expiration(link.get("lasts", 300))
        return launch.lti_launch()

    def _address(self, path):
        return f"{self.url}/{path}" + "?type_id=3" * (self.family == "moodle")

    def _shared(self, user):
        details = {key: getattr(user, key) for key in ("name", "email", "login", "sis_id")}
        return {key: None if self.anonymous else value or None for key, value in details.items()}

    def _custom(self, user):
        number = user.number if self.family == "canvas" and not self.anonymous else None
        login = self._shared(user)["login"]
        return {"login": login or "$User.username", "canvas_user_id": number or "$Canvas.user.id"}

    def _before(self):
        self.asked.append(request.endpoint)
        if self.family == "canvas" and re.fullmatch("|python.*", request.user_agent.string):
            abort(403)
        return self.faults.get(request.endpoint, lambda: None)()

    def _guard(self, scope):
        token = request.authorization.token
        if not self.platform.validate_token(token, [SCOPE + scope]):
            abort(401)
        if self.family == "moodle" and request.args.get("type_id") != "3":
            abort(403)

    def _keys(self):
        return self.platform.get_jwks()

    def _auth(self):
        form = self.answer(request.args.to_dict())
        inputs = (f'<input type=hidden name={k} value="{form[k]}">' for k in ("state", "id_token"))
        return (
            f'<form method=post action="{html.escape(form["launch_url"])}">{"".join(inputs)}'
            "</form><script>document.forms[0].submit()</script>"
        )

    def _token(self):
        assert all({"alg", "use"} <= key.keys() for key in self.platform.get_tool_key_set()["keys"])
        claims = jwt.decode(request.form["client_assertion"], options={"verify_signature": False})
        assert (claims["sub"], claims["aud"]) == (self.registration.get_client_id(), request.url)
        if any(each.split("/")[-1] not in self.services for each in request.form["scope"].split()):
            return {"error": "invalid_scope"}, 400
        return self.platform.get_access_token(request.form.to_dict())

    def _paged(self, rows, wrap):
        page = request.args.get("page", 0, int)
        reply = jsonify(wrap(rows[page * self.page_size :][: self.page_size]))
        if len(rows) > (page + 1) * self.page_size:
            query = urlencode(request.args.to_dict() | {"page": page + 1})
            following = f"<{request.base_url}?{query}>; rel="
            first = f'<{request.base_url}>; rel="first",'
            canvas = self.family == "canvas"
            reply.headers["Link"] = f'{first}{following}"next"' if canvas else f"{following}next"
        return reply

    def _members(self):
        self._guard("nrps/scope/contextmembership.readonly")
        rows = []
        for subject, user in self.users.items():
            shared = self._shared(user)
            row = {"user_id": subject, "status": user.status, "roles": user.roles}
            row |= {"name": shared["name"], "email": shared["email"]}
            row["lis_person_sourcedid"] = shared["sis_id"]
            if self.family == "moodle":
                row["roles"] = [each.replace(f"{ROLE}membership#", "") for each in user.roles]
                row["ext_user_username"] = shared["login"]
            elif request.args.get("rlid") == self.context:
                row["message"] = [{f"{CLAIM}custom": self._custom(user)}]
            rows.append({key: value for key, value in row.items() if value is not None})
        return self._paged(rows, lambda some: {"context": {"id": self.context}, "members": some})

    def _items(self):
        self._guard("ags/scope/lineitem")
        if request.method == "POST":
            assert request.content_type == "application/vnd.ims.lis.v2.lineitem+json"
            self.columns[item := len(self.columns) + 1] = request.json
            return request.json | {"id": self._address(f"items/{item}")}, 201
        rows = [each | {"id": self._address(f"items/{at}")} for at, each in self.columns.items()]
        return self._paged(rows, list)

    def _chosen(self):
        signed = jwt.decode(request.form["JWT"], options={"verify_signature": False})
        assert signed[f"{SCOPE}dl/claim/data"] == {"opaque": "data"}
        assert (signed["iss"], signed["aud"]) == ("1001", [self.issuer])
        assert signed[f"{CLAIM}deployment_id"] == "7:abc"
        [self.link] = self.platform.validate_deeplinking_resp(request.form)
        self.columns[len(self.columns) + 1] = self.link["lineItem"]
        return redirect("/course", 303)

    def _config(self):
        if self.family == "canvas" and request.authorization.token != "for-registering":
            abort(401)
        names = {"authorization_endpoint": "auth", "token_endpoint": "token", "jwks_uri": "keys"}
        names["registration_endpoint"] = "register"
        return {key: f"{self.url}/{path}" for key, path in names.items()} | {"issuer": self.issuer}

    def _register(self):
        if request.authorization.token != "for-registering":
            abort(401)
        tool, details = request.json, request.json[TOOL]
        [choose] = (m for m in details["messages"] if m["type"] == "LtiDeepLinkingRequest")
        [launch] = tool["redirect_uris"]
        self.install(
            tool["initiate_login_uri"], launch, choose["target_link_uri"], tool["jwks_uri"]
        )
        self.anonymous = (
            self.family == "canvas" and details.get(f"{CANVAS}privacy_level") != "public"
        )
        self.services = {each.split("/")[-1] for each in tool["scope"].split()}
        return tool | {"client_id": "1001"}

    def registering(self, address):
        given = {"openid_configuration": f"{self.url}/config"}
        return f"{address}&{urlencode(given | {'registration_token': 'for-registering'})}"

    def _scores(self, item):
        self._guard("ags/scope/score")
        assert request.content_type == "application/vnd.ims.lis.v1.score+json"
        score, canvas = request.json, self.family == "canvas"
        assert {"userId", "timestamp", "activityProgress", "gradingProgress"} <= score.keys()
        column = self.columns.get(item) or abort(404)
        user, stamp = self.users.get(score["userId"]), datetime.fromisoformat(score["timestamp"])
        result = self.results.get((item, score["userId"])) or Result()
        is_new = score.get(f"{CANVAS}submission", {}).get("new_submission", True)

        def refuse(status, message):
            body = {"errors": {"type": "error", "message": message}}
            abort(make_response(*((body, status) if canvas else ("", f"{status} {message}"))))

        if not user or user.roles != STUDENT:
            refuse(422 if canvas else 400, "User not found in course or is not a student")
        if canvas:
            if not self.published:
                refuse(422, "This assignment is still unpublished")
            if stamp < result.stamp:
                refuse(400, "Provided timestamp before last updated timestamp")
            if is_new and result.attempts == self.attempts_allowed:
                refuse(422, "The maximum number of allowed attempts has been reached")
            if is_new and score["activityProgress"] != "Initialized":
                result.attempts += 1
                result.submitted = score.get("submission", {}).get("submittedAt", "just now")
        elif stamp.replace(microsecond=0) <= result.stamp.replace(microsecond=0):
            refuse(409, "Refusing score with an earlier timestamp")
        keeps = score["gradingProgress"] in ("FullyGraded", "PendingManual")[: 1 + canvas]
        result.stamp, result.points = stamp, None
        if keeps and "scoreGiven" in score:
            result.points = score["scoreGiven"] * column["scoreMaximum"] / score["scoreMaximum"]
        self.results[item, score["userId"]] = result
        self.scores.append(score)
        return self.faults.get("stored", lambda: None)() or ({"resultUrl": "…"} if canvas else "")


class Connected(Portal):
    """A portal in this process with which `lms` is registered. Nothing runs in the background."""

    def __init__(self, root, pool, lms, template):
        shutil.copytree(template.root, root, dirs_exist_ok=True)
        self.root, self.pool, self.source = root, pool, root / "source/ps1/problem1.ipynb"
        self.restart()
        self.lms, record = lms, self.services.record
        record.course.state.write(platforms.KEY_FILE, key_pair("tool")[0].encode())
        launches._keys.clear()
        platforms.add(record, lms.as_platform(), "dr")
        base = "http://localhost/lti"
        lms.install(f"{base}/login", f"{base}/launch", f"{base}/launch?choose=1", "")
        lms.registration.set_tool_key_set(self.app.test_client().get("/lti/keys").json)

    def begin(self, subject, **link):
        """A new browser, and the form that the LMS has given it to post."""
        visitor = Visitor(self.app.test_client())
        reply = visitor.get(self.lms.start(subject, **link))
        assert reply.status_code == 303, words(reply)
        assert reply.location.startswith(f"{self.lms.url}/auth?")
        return visitor, self.lms.answer(dict(parse_qsl(urlsplit(reply.location).query)))

    def launch(self, subject, **link):
        """The browser, with the page that it ends on as its `reply`."""
        visitor, form = self.begin(subject, **link)
        visitor.reply = visitor.client.post("/lti/launch", data=form, follow_redirects=True)
        return visitor

    def link(self, **link):
        code = re.search(r"\w{4}-\w{4}-\w{4}", words(self.launch("t", **link).reply))[0]
        assert self.teacher.submit("/lms", "/link", code=code).status_code == 303
        return self

    @property
    def linked(self):
        return courses.linked(self.services.record)[0]

    def press(self, **button):
        """One of the buttons on the LMS page. Returns the text of the page that follows."""
        data = {"csrf_token": hidden_fields(self.teacher.get("/lms").text)["csrf_token"]} | button
        address = f"/lms/course?number={self.linked.id}"
        return words(self.teacher.client.post(address, data=data, follow_redirects=True))

    def send(self, *, hurry=False):
        """As a portal that has just been started would."""
        record = self.record()
        if hurry:
            outbox.hurry(record)
        return sum(outbox.send(record, each) for each in courses.linked(record))

    def states(self):
        record, course = self.record(), self.linked
        entries = outbox.entries(record, course, courses.columns(record, course)[0])
        return {each.student: f"{each.state}: {each.why}".rstrip(": ") for each in entries}
