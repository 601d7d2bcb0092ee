"""The tables of the record. Times are UTC, without a zone. A change here needs a migration."""

from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    DateTime,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()


def _id() -> Column[int]:
    return Column("id", Integer, primary_key=True)


def _key(name: str, target: str | None = None, **options: Any) -> Column[Any]:
    """A foreign key, by default to the table that has the column's name."""
    options = {"nullable": False} | options
    return Column(name, ForeignKey(target or f"{name}.id"), **options)


def _text(name: str, default: str = "") -> Column[str]:
    return Column(name, Text, nullable=False, default=default)


def _flag(name: str, default: bool = False) -> Column[bool]:
    return Column(name, Boolean, nullable=False, default=default)


def _count(name: str, default: int = 0) -> Column[int]:
    return Column(name, Integer, nullable=False, default=default)


def _signed() -> list[Column[Any]]:
    """Who made the row, and when."""
    return [_text("author"), Column("at", DateTime, nullable=False)]


def _question() -> list[Column[Any]]:
    return [_text("notebook"), _text("cell")]


def _timing() -> list[Column[Any]]:
    """See `grades.Timing`."""
    return [
        Column("received", DateTime),
        _text("local_time"),
        Column("zone", Text),
        _flag("flagged_late"),
        _text("timestamp"),
        _flag("unreadable"),
    ]


# One row, which ties the database to its course folder.
course = Table(
    "course",
    metadata,
    Column("id", Text, primary_key=True),
    _count("gradebook_revision"),  # the last number that we wrote into the gradebook
)

person = Table(
    "person",
    metadata,
    Column("id", Text, primary_key=True),
    _text("role", "student"),
    _text("first_name"),
    _text("last_name"),
    _text("email"),
    _text("lms_user_id"),
    _text("team_name"),  # those who share one hand in together from now on
    _flag("removed"),
    Column("in_gradebook", JSON(none_as_null=True)),  # their name and email as last seen there
)

link = Table(
    "link",
    metadata,
    Column("id", Text, primary_key=True),  # the SHA-256 of its token
    _key("person", index=True),
    _text("role"),
)

# An account at an identity provider, a hub or an LMS.
identity = Table(
    "identity",
    metadata,
    _id(),
    _text("issuer"),
    _text("subject"),
    _key("person", index=True),
    _text("label"),  # what its issuer calls it, for an instructor to read
    _flag("claimed"),  # joined by the person herself, so revoking her links undoes it
    _flag("undone"),  # kept, so that the next sign-in does not make the same join again
    *_signed(),
    Index("ix_identity_account", "issuer", "subject", unique=True),
)

# Started either with a link or with an identity.
session = Table(
    "session",
    metadata,
    Column("id", Text, primary_key=True),  # the SHA-256 of its token
    _key("link", index=True, nullable=True),
    _key("identity", index=True, nullable=True),
    Column("ends", DateTime),
)

# A fixed set of people, so that a later change of teams leaves earlier work with its authors.
team = Table("team", metadata, _id(), Column("members", Text, nullable=False, unique=True))
team_member = Table(
    "team_member",
    metadata,
    _key("team", primary_key=True),
    _key("person", primary_key=True, index=True),
)

assignment = Table(
    "assignment",
    metadata,
    Column("id", Text, primary_key=True),  # its folder's name
    Column("opens", DateTime),
    Column("due", DateTime),
    Column("zone", Text),
    Column("percent", Double),
    Column("lms_zone", Text),
    _count("attempts_a_day", 10),
    _text("counts", "latest"),
    _text("feedback", "immediate"),
    _text("late", "accepted"),
    _text("teams", "shared"),
    _text("marking", "anonymous"),
    _count("request_days", 7),
    _count("checks_an_hour", 20),
    Column("feedback_released", DateTime),
    _count("revision"),  # grows with every change that can move a grade
    _count("regrade"),  # the number of the latest regrade
    Column("in_gradebook", JSON(none_as_null=True)),  # its row's id and due date as last seen there
)

extension = Table(
    "extension",
    metadata,
    _key("assignment", primary_key=True),
    _key("person", primary_key=True),
    Column("until", DateTime),
    Column("seconds", Double),
)

submission = Table(
    "submission",
    metadata,
    _id(),
    _key("assignment"),
    _key("team"),
    _key("by", "person.id"),
    _text("source"),
    Column("taken", DateTime, nullable=False),  # orders the attempts
    *_timing(),
    _text("digest"),  # of its files
    _text("secret"),  # under which nbgrader's exchange returns feedback
    _text("form"),  # a digest of the form's nonce and files, to notice a double click
    _text("problem"),  # why its folder could not be read
    Column("repairs", JSON, nullable=False, default=[]),
    _flag("withdrawn"),
    _flag("passed_over"),  # see `grades.Attempt`
    Index("ix_submission_team", "assignment", "team"),
    Index("ix_submission_taken", "assignment", "taken"),
)

file = Table(
    "file",
    metadata,
    _key("submission", primary_key=True),
    Column("path", Text, primary_key=True),
    _text("sha256"),
    _flag("executable"),
)

# A correction of the time at which a submission was handed in. The latest one applies.
correction = Table(
    "correction", metadata, _id(), _key("submission", index=True), *_timing(), *_signed()
)

# This table is also the queue.
# A run is `queued`, then `done`, and `replaced` when a later one is done.
run = Table(
    "run",
    metadata,
    _id(),
    _key("submission", index=True),
    Column("status", Text, nullable=False, index=True),
    Column("regrade", Integer),  # null for a submission's first run
    _text("fingerprint"),
    _text("environment"),
    Column("sandbox", Text),
    _flag("faulty"),
    _flag("lacks_library"),
    Column("finished", DateTime),
    Column("outline", LargeBinary),
    Column("moves", JSON(none_as_null=True)),  # the scores that differ from the run before
)

# Results have a table of their own, since they are large and seldom read.
result = Table(
    "result",
    metadata,
    _key("run", primary_key=True),
    Column("diagnosis", LargeBinary, nullable=False),
    Column("content", LargeBinary, nullable=False),
)

# The last grading of the instructor's own solutions that found no reason to stop.
reference_run = Table(
    "reference_run",
    metadata,
    _key("assignment", primary_key=True),
    _text("fingerprint"),
    _text("environment"),
    _flag("strict"),
    Column("points", JSON, nullable=False),
    Column("warnings", JSON, nullable=False),
)

rubric_item = Table(
    "rubric_item",
    metadata,
    _id(),
    _key("assignment", index=True),
    *_question(),
    Column("points", Double, nullable=False),
    _text("text"),
    Column("in_lesson", JSON(none_as_null=True)),  # the points and text that the lesson last had
    _flag("removed"),
)

# A mark is never changed or deleted: a later row takes its place.
mark = Table(
    "mark",
    metadata,
    _id(),
    _key("assignment"),
    _key("team"),
    _key("submission", nullable=True),  # null if the work that was read is not in the record
    *_question(),
    Column("answer", LargeBinary),  # its digest, filled in by the first run if that comes later
    Column("worth", Double),  # the question's points at the time, filled in likewise
    Column("points", Double),
    _text("items"),  # the ids of rubric items, with spaces between
    Column("extra_credit", Double, nullable=False, default=0.0),
    _text("comment"),
    *_signed(),
    Index("ix_mark_team", "assignment", "team"),
)

# Keeps two markers off one answer.
claim = Table(
    "claim",
    metadata,
    _key("submission", primary_key=True),
    Column("notebook", Text, primary_key=True),
    Column("cell", Text, primary_key=True),
    *_signed(),
)

regrade_request = Table(
    "regrade_request",
    metadata,
    _id(),
    _key("assignment", index=True),
    _key("submission", index=True),
    *_question(),
    _text("reason"),
    *_signed(),
    Column("reply", Text),
    _text("replied_by"),
)

# What a person made of two similar pieces of work. A later row takes its place.
similarity_decision = Table(
    "similarity_decision",
    metadata,
    _id(),
    _key("assignment", index=True),
    _text("a"),  # the authors, as in `team.members`
    _text("b"),  # empty for a solution
    _text("verdict"),
    _text("note"),
    _count("seen"),  # the id of the latest of their submissions that was compared
    *_signed(),
)

event = Table(
    "event",
    metadata,
    _id(),
    _key("assignment", nullable=True, index=True),
    _key("person", nullable=True, index=True),
    _text("text"),
    *_signed(),
)

leaderboard = Table(
    "leaderboard",
    metadata,
    _key("assignment", primary_key=True),
    Column("exercise", Text, primary_key=True),
    _flag("shown"),
    Column("closed", DateTime),  # when the final ranks were asked for
)

# What a run's submission scored on a leaderboard's rows. It can always be computed again.
leaderboard_score = Table(
    "leaderboard_score",
    metadata,
    _id(),
    _key("assignment", index=True),
    _text("exercise"),
    _flag("final"),
    _text("fingerprint"),
    Column("run", Integer),  # null for the instructor's solutions
    Column("outcome", LargeBinary, nullable=False),
)

# Whose each row of an LMS's roster is, and which versions of their work have been imported.
lms_entry = Table(
    "lms_entry",
    metadata,
    _key("assignment", primary_key=True),
    Column("key", Text, primary_key=True),  # such as Canvas/1042
    _key("person"),
    Column("versions", JSON, nullable=False, default=[]),
    Column("serial", Text, nullable=False, default="0"),  # too large for an integer column
    Column("prefixes", JSON, nullable=False, default={}),
    _flag("extended"),
    _text("due"),
)

# What nbgrader's folders and gradebook last held for a student. Anything else is a person's change.
view = Table(
    "view",
    metadata,
    _key("assignment", primary_key=True),
    _key("person", primary_key=True),
    _count("changed"),  # the assignment's revision when this student's grade last could move
    _count("published"),  # the value of `changed` that the views show
    Column("submitted", LargeBinary),
    Column("gradebook", LargeBinary),
    _text("autograded"),
    _text("feedback"),
)

# An LMS that knows the portal as an LTI tool. This alone lets nobody in.
lti_platform = Table(
    "lti_platform",
    metadata,
    _id(),
    *map(_text, ("issuer", "client_id", "login_url", "token_url", "keys_url", "audience")),
)

# A course there that an instructor has linked. Its rows stay when it is unlinked.
lti_course = Table(
    "lti_course",
    metadata,
    _id(),
    _key("platform", "lti_platform.id"),
    *map(_text, ("deployment", "context", "title", "family", "members_url", "columns_url")),
    _flag("linked"),
    Column("read", DateTime),  # when its roster and columns were last asked for
    _text("read_problem"),
    _text("problem"),  # why no grade can be sent just now
    _count("tries"),
    Column("retry", DateTime),
)

lti_member = Table(
    "lti_member",
    metadata,
    _key("course", "lti_course.id", primary_key=True),
    Column("subject", Text, primary_key=True),
    *map(_text, ("role", "first_name", "last_name", "email", "login", "sis_id", "user_id")),
    _flag("active"),
    _flag("listed"),  # whether a roster has had them, and not only a launch
)

# A column of the LMS's gradebook, which LTI calls a line item.
lti_column = Table(
    "lti_column",
    metadata,
    _id(),
    _key("course", "lti_course.id"),
    *map(_text, ("assignment", "url", "tag")),
    _flag("gone"),
    Column("maximum", Double),
)

# What was last offered to the LMS. What is still to send follows from this and the grades.
lti_score = Table(
    "lti_score",
    metadata,
    _key("column", "lti_column.id", primary_key=True),
    Column("subject", Text, primary_key=True),
    Column("points", Double),  # null to clear the grade
    Column("maximum", Double),
    Column("submission", Integer),
    Column("stamp", DateTime, nullable=False),
    _flag("delivered"),
    Column("shown", Double),  # the points that the LMS has, or may have
    Column("counted", Integer),  # the last submission that the LMS is known to have
    _text("problem"),
    _count("tries"),
    Column("retry", DateTime),
)

# Values that can be used once: a launch's state and nonce, and the codes to register and to link.
lti_ticket = Table(
    "lti_ticket",
    metadata,
    Column("id", Text, primary_key=True),  # the SHA-256 of its token
    _text("kind"),
    Column("content", JSON, nullable=False),
    Column("expires", DateTime, nullable=False, index=True),
)

# A personal handout that someone was given, or that an instructor let them hand in.
handout = Table(
    "handout",
    metadata,
    _id(),
    _key("assignment", index=True),
    _text("person"),  # who need not be enrolled yet. Empty for everyone
    _text("handout"),  # its id, or its whole stamp if it was accepted for one person
    _flag("accepted"),
    *_signed(),
)
