"""The name of a handout, as its notebook carries it. A stamp tells nothing of what was drawn."""

import hmac
import re
import secrets
from typing import NamedTuple

from autograder.model import Assignment, Notebook

SAMPLE = "sample"  # the id of the handout in `release/`, which the public draw makes
SAMPLE_KEY = b"public"
PRACTICE = "practice"  # how the id of a practice handout starts
NOTICE = "autograder_notice"  # the field in which the stamp is shown
_ID = rf"(?:{PRACTICE})?[0-9a-f]{{12}}"
_STAMP = re.compile(rf"\bhandout-(?:({SAMPLE})|({_ID})-([0-9a-f]{{6}}))\b")
_NOTICES = {
    SAMPLE: "**This is the sample copy** (`{}`). Each student gets a handout of their own, from "
    "the course's portal or from the instructor. Work on this copy counts only if your instructor "
    "says so.",
    PRACTICE: "**This is a practice copy** (`{}`). You can check it with `check_my_work()`, but "
    "you cannot hand it in.",
    "": "**This handout was made for you or your team** (`{}`). Others have different ones, so "
    "work in this notebook, with the files that came with it.",
}


class Stamp(NamedTuple):
    id: str
    edition: str = ""

    def __str__(self) -> str:
        return f"handout-{self.id}-{self.edition}".rstrip("-")

    @property
    def is_practice(self) -> bool:
        return self.id.startswith(PRACTICE)

    @property
    def notice(self) -> str:
        return _NOTICES.get(PRACTICE if self.is_practice else self.id, _NOTICES[""]).format(self)

    @property
    def metadata(self) -> dict[str, str]:
        """For the notebook, so that deleting the notice loses nothing."""
        return {"autograder_handout": str(self)}


def id_for(assignment: Assignment, *owner: str) -> str:
    return keyed(assignment, "id", *owner).hex()[:12]


def practice_id() -> str:
    return PRACTICE + secrets.token_hex(6)


def is_practice_id(text: str) -> bool:
    return text.startswith(PRACTICE) and bool(re.fullmatch(_ID, text))


def keyed(assignment: Assignment, *labels: str) -> bytes:
    message = "\0".join(("handout", assignment.name, *labels)).encode(errors="replace")
    return hmac.digest(assignment.secret, message, "sha256")


def stamps_in(text: str) -> list[Stamp]:
    found = (Stamp(sample or id, edition) for sample, id, edition in _STAMP.findall(text))
    return list(dict.fromkeys(found))


def stamp_of(metadata: dict[str, object]) -> Stamp | None:
    """From the metadata of a notebook that we wrote, or of its result."""
    return next(iter(stamps_in(str(metadata.get("autograder_handout")))), None)


def shown_in(notebook: Notebook) -> list[Stamp]:
    """The stamps in the text cells that were handed in."""
    cells = (c for c in notebook.cells if c.number is not None and c.cell_type != "code")
    return stamps_in("\n".join(cell.source for cell in cells))
