"""Requests to an LMS, with limits on time, size and pages. No message holds a token."""

import re
import time
from collections.abc import Iterator
from io import BytesIO
from typing import Any, TypeVar
from urllib.parse import urljoin, urlsplit

import msgspec
import requests
import urllib3
from pylti1p3.exception import LtiException
from pylti1p3.service_connector import ServiceConnector

from autograder.lms.lti import platforms
from autograder.model import UserError
from autograder.record import Record

T = TypeVar("T")
SILENT_SECONDS = 10
REPLY_SECONDS = 30
MAX_BYTES = 10 * 2**20  # of one reply
MAX_PAGES = 500
LIST_SECONDS = 300  # for all the pages of one list
LIST_BYTES = 50 * 2**20

SCORES = "https://purl.imsglobal.org/spec/lti-ags/scope/score"
COLUMNS = "https://purl.imsglobal.org/spec/lti-ags/scope/lineitem"
MEMBERS = "https://purl.imsglobal.org/spec/lti-nrps/scope/contextmembership.readonly"
ENABLE = "Check that the tool is switched on there, with its services for grades and for members."


class LmsError(UserError):
    def __init__(self, message: str, status: int = 0, wait: int = 0) -> None:
        super().__init__(message)
        self.status, self.wait = status, wait
        self.untouched = 400 <= status < 500  # whether the LMS has surely changed nothing

    @property
    def is_refusal(self) -> bool:
        """Of this one request. Anything else would meet the next one too."""
        return 400 <= self.status < 500 and self.status not in (401, 408, 429)


class Session(requests.Session):
    """Raises `LmsError` for anything but a whole, successful reply. It follows no redirect."""

    def __init__(self, *, local: bool) -> None:
        super().__init__()
        self.local = local
        self.headers["User-Agent"] = "ml-autograder"  # Canvas refuses a request without one
        self.auth = lambda request: request  # or a `.netrc` would replace our token

    def request(self, method: Any, url: Any, **options: Any) -> requests.Response:  # type: ignore[override]
        try:
            platforms.check_address(url, local=self.local)
        except UserError as error:
            raise LmsError(str(error)) from None
        host, ends, body = urlsplit(url).netloc, time.monotonic() + REPLY_SECONDS, BytesIO()
        options |= {"allow_redirects": False, "stream": True, "timeout": SILENT_SECONDS}
        try:
            with super().request(method, url, **options) as reply:
                while chunk := reply.raw.read1(2**16, decode_content=True):
                    body.write(chunk)
                    if body.tell() > MAX_BYTES or time.monotonic() > ends:
                        raise LmsError(
                            f"The reply of the LMS at {host} was over {MAX_BYTES >> 20} MB or "
                            f"took over {REPLY_SECONDS} seconds, so it was not used."
                        )
        except requests.exceptions.SSLError:
            raise LmsError(
                f"The certificate of the LMS at {host} cannot be verified. If your institution "
                "signs its own, name its authority's file in REQUESTS_CA_BUNDLE."
            ) from None
        except (OSError, ValueError, urllib3.exceptions.HTTPError):  # which may quote a header
            raise LmsError(f"The LMS at {host} did not answer. Try again later.") from None
        body.seek(0)
        reply.raw = body
        if not 200 <= reply.status_code < 300:
            raise _error(host, reply)
        return reply

    def get_redirect_target(self, resp: requests.Response) -> None:
        """Or `requests` reads the body of a redirect, whatever its size."""


def decoded(reply: requests.Response, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(reply.content, type=shape, strict=False)
    except (ValueError, RecursionError):
        raise LmsError(
            f"The LMS at {urlsplit(reply.url).netloc} answered with a web page or other text, and "
            "not with the data that was asked for. It may be under maintenance; try again later."
        ) from None


class Client(ServiceConnector):
    """One platform's services. Close it after use."""

    def __init__(self, record: Record, platform: platforms.Platform) -> None:
        self._session = Session(local=platforms.is_local(platform.token_url))
        super().__init__(platforms.registration(record, platform), self._session)
        self._tokens: dict[str, str] = {}

    def close(self) -> None:
        self._session.close()

    def post(self, scope: str, url: str, media: str, content: dict[str, Any]) -> requests.Response:
        headers = {"Content-Type": media}
        return self._ask("POST", scope, url, headers, msgspec.json.encode(content))

    def pages(self, scope: str, url: str, media: str, shape: type[T]) -> Iterator[T]:
        ends, seen, size = time.monotonic() + LIST_SECONDS, set(), 0
        while True:
            seen.add(url)
            reply = self._ask("GET", scope, url, {"Accept": media})
            yield decoded(reply, shape)
            if not (following := reply.links.get("next", {}).get("url")):
                return
            try:
                following = urljoin(url, following)
            except ValueError:
                following = ""
            if urlsplit(following)[:2] != urlsplit(url)[:2]:
                raise LmsError("The LMS's list goes on at another site, which gets no token.")
            url, size = following, size + len(reply.content)
            if (
                url in seen
                or len(seen) >= MAX_PAGES
                or size > LIST_BYTES
                or time.monotonic() > ends
            ):
                raise LmsError(
                    f"The LMS's list did not end within {MAX_PAGES} pages, {LIST_BYTES >> 20} MB "
                    f"and {LIST_SECONDS} seconds, so none of it was used."
                )

    def _ask(
        self, method: str, scope: str, url: str, headers: dict[str, str], data: bytes | None = None
    ) -> requests.Response:
        while True:
            used = bool(self._tokens)
            headers["Authorization"] = f"Bearer {self._token(scope)}"
            try:
                return self._session.request(method, url, headers=headers, data=data)
            except LmsError as error:
                if error.status != 401 or not used:
                    raise
                self._tokens.clear()  # it may have expired

    def _token(self, scope: str) -> str:
        """One for each service, since Moodle switches them on one by one."""
        try:
            return self.get_access_token([scope])
        except LmsError as error:
            failure = LmsError(f"{error} {ENABLE}", 401) if error.is_refusal else error
        except (LtiException, KeyError, TypeError, RecursionError):
            failure = LmsError(
                "The LMS answered with a web page or other text, and not with an access token. "
                "It may be under maintenance; try again later."
            )
        failure.untouched = True
        raise failure

    def _get_cached_access_token(self, scope_key: str) -> str | None:
        return self._tokens.get(scope_key)

    def _cache_access_token(self, scope_key: str, access_token: str, expires_in: float) -> None:
        self._tokens[scope_key] = access_token


def _error(host: str, reply: requests.Response) -> LmsError:
    """Canvas gives its reason in the body, and Moodle in the status line."""
    status, said = reply.status_code, reply.reason or ""
    body = reply.content[:4000].decode(errors="replace")
    if found := re.search(r'"(?:message|error_description|reason|error)"\s*:\s*"([^"]+)', body):
        said = found[1]
    if token := str(reply.request.headers.get("Authorization", "")).removeprefix("Bearer "):
        said = said.replace(token, "…")
    said = "".join(filter(str.isprintable, re.sub(r"\S{40,}", "…", said)))[:200]
    message = f"The LMS at {host} answered {status}, “{said}”."
    wait = reply.headers.get("Retry-After", "")
    return LmsError(
        f"{message} {ENABLE}" if status == 401 else message,
        status,
        int(wait) if re.fullmatch("[0-9]{1,9}", wait) else 0,
    )
