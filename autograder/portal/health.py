"""What a monitor asks. Anyone may, so the answer says nothing of the course."""

import shutil

from flask import Blueprint
from flask.typing import ResponseReturnValue
from sqlalchemy import select

from autograder.db import tables as t
from autograder.model import UserError
from autograder.portal.context import record, services
from autograder.submissions.uploads import MAX_BYTES

pages = Blueprint("health", __name__)
ROOM = 4 * MAX_BYTES  # an upload is also written to the views


@pages.get("/health")
def health() -> ResponseReturnValue:
    """A paused assignment is no failure here: it needs its instructor, and not a restart."""
    checks = {"database": _has_record(), "disk": _has_room(), "queue": services.running}
    well = all(checks.values())
    return {"status": "ok" if well else "failing", "checks": checks}, 200 if well else 503


def _has_record() -> bool:
    try:
        with record.reading() as db:
            found = db.scalar(select(t.course.c.id))
    except UserError:
        return False
    # An open connection goes on reading a file that has been deleted.
    return bool(found) and (record.database.file is None or record.database.file.exists())


def _has_room() -> bool:
    try:
        return shutil.disk_usage(record.course.state.folder).free >= ROOM
    except OSError:
        return False
