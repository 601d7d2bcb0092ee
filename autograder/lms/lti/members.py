"""What an LMS says about a person, in a launch or in its roster."""

from typing import Any

from msgspec import Struct, field, structs

from autograder.course.gradebook import MAX_NAME

CLAIM = "https://purl.imsglobal.org/spec/lti/claim/"
_IN_COURSE = "http://purl.imsglobal.org/vocab/lis/v2/membership"
_TEST_STUDENT = "http://purl.imsglobal.org/vocab/lti/system/person#TestUser"  # Canvas's
# The LMS fills these in. They are what its CSV files name a student by.
CUSTOM = {"login": "$User.username", "canvas_user_id": "$Canvas.user.id"}


class Member(Struct, frozen=True, kw_only=True):
    subject: str
    role: str = ""  # empty for someone who has no part here, such as an observer
    first_name: str = ""
    last_name: str = ""
    email: str = ""
    login: str = ""
    sis_id: str = ""
    user_id: str = ""  # Canvas's
    active: bool = True
    listed: bool = False

    @property
    def name(self) -> str:
        return f"{self.first_name} {self.last_name}".strip()

    @property
    def label(self) -> str:
        known_as = self.email or self.login or self.sis_id or self.subject
        return f"{self.name} ({known_as})" if self.name else known_as


class Named(Struct, kw_only=True):
    """Each may be missing: by default Canvas gives no name and no email."""

    name: str | None = None
    given_name: str | None = None
    family_name: str | None = None
    email: str | None = None

    def member(
        self, subject: str, roles: list[str], custom: dict[str, Any], login: Any, sis_id: Any
    ) -> Member:
        first, last = tidy(self.given_name), tidy(self.family_name)
        if not (first or last):
            first, _, last = tidy(self.name).rpartition(" ")
        return Member(
            subject=subject,
            role=role_of(roles),
            first_name=first,
            last_name=last,
            email=tidy(self.email),
            login=tidy(login) or tidy(custom.get("login")),
            sis_id=tidy(sis_id),
            user_id=tidy(custom.get("canvas_user_id")),
        )


class _Message(Struct):
    custom: dict[str, Any] | None = field(name=f"{CLAIM}custom", default=None)


class Listed(Named, kw_only=True):
    """One entry of a roster."""

    user_id: str | int
    roles: list[str]
    status: str | None = None
    lis_person_sourcedid: Any = None
    ext_user_username: Any = None  # Moodle's
    message: list[_Message] | _Message | None = None

    def read(self) -> Member:
        messages = self.message if isinstance(self.message, list) else [self.message]
        custom = next((each.custom for each in messages if each and each.custom), {})
        login, sis_id = self.ext_user_username, self.lis_person_sourcedid
        member = self.member(str(self.user_id), self.roles, custom, login, sis_id)
        return structs.replace(member, listed=True)


def role_of(roles: list[str]) -> str:
    """Only a role in the course counts: Canvas also lists those that one has anywhere else."""
    own = {each.removeprefix(_IN_COURSE).lstrip("#/") for each in roles}
    if _TEST_STUDENT in own:
        return ""
    # An assistant comes as an instructor too.
    if any(each.startswith(("Instructor#TeachingAssistant", "Instructor#Grader")) for each in own):
        return "marker"
    return "instructor" if "Instructor" in own else "student" if "Learner" in own else ""


def tidy(value: object) -> str:
    """A variable that the LMS does not know comes back as it was asked for, with its `$`."""
    text = " ".join(str(value).split()) if type(value) in (str, int) else ""
    return "" if text.startswith("$") else "".join(filter(str.isprintable, text))[:MAX_NAME]
