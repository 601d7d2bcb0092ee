"""The queue of regrade requests, and the page on which one is answered."""

from flask import Blueprint, abort, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import NotFound
from wtforms.validators import DataRequired, Length

from autograder.marking import requests
from autograder.marking.requests import RegradeRequest
from autograder.portal.answers import FoundAnswer, find_answer, label, reading, take_in_rubrics
from autograder.portal.context import NUMBER, done, person, record, services
from autograder.portal.forms import Lines
from autograder.portal.mark_form import MarkForm
from autograder.record.marks import NewMark, add_marks
from autograder.record.results import read_result

pages = Blueprint("requests", __name__, url_prefix="/requests")
LISTED = 200


class ReplyForm(MarkForm):
    reply = Lines(
        "Reply",
        validators=[
            DataRequired("Write a reply, which the student sees."),
            Length(max=requests.MAX_TEXT, message="Keep the reply under 5,000 characters."),
        ],
    )


@pages.get("")
def queue() -> str:
    waiting = requests.open_requests(record)
    return render_template("requests.html", waiting=waiting[:LISTED], total=len(waiting))


@pages.route(f"/{NUMBER}", methods=["GET", "POST"])
def answer(number: int) -> ResponseReturnValue:
    asked, sent = requests.find_request(record, number) or abort(404), request.method == "POST"
    name = asked.assignment
    if found := _answer(asked):
        take_in_rubrics(name)
        services.take_in(name, found.members)
    with record.writing():
        asked = requests.find_request(record, number) or abort(404)
        if (found := _answer(asked)) is None:
            if sent and asked.reply is None:
                requests.reply(record, asked, _GONE, person.id)
                return done("The request is closed.", url_for(".queue"))
            return render_template("request.html", asked=asked, found=None, gone=_GONE)
        form = ReplyForm(found.grade.policy, found.question, found.mark, sent=sent)
        saved = sent and _save(asked, found, form)
    if saved:
        services.changed(name, found.members)
        return done("The reply is sent.", url_for(".queue"))
    page = render_template(
        "request.html",
        asked=asked,
        found=found,
        label=label(found),
        reading=reading(name, read_result(record, found.score), asked.key),
        form=form,
    )
    return page, form.status


_GONE = "The question or the submission that this request is about no longer counts."


def _answer(asked: RegradeRequest) -> FoundAnswer | None:
    try:
        return find_answer(asked.assignment, asked.key, asked.submission)
    except NotFound:
        return None


def _save(asked: RegradeRequest, found: FoundAnswer, form: ReplyForm) -> bool:
    if asked.reply is not None:
        form.conflict = [("Reply", asked.reply, form.reply.data)]
        return False
    # With no mark filled in, the score stays as it is.
    given = NewMark.like(found.mark)
    if form.score.data is None and given.points is None and not (form.items.data or given.items):
        mark = given if form.validate() else None
    else:
        mark = form.read(needs_reason=False)
    if mark is None or form.overtaken(mark):
        return False
    if mark != given:
        if found.question.kind == "test":
            mark = NewMark(
                points=mark.points, extra_credit=mark.extra_credit, comment=form.reply.data
            )
        add_marks(record, asked.assignment, [(found.score.attempt, asked.key, mark)], person.id)
    requests.reply(record, asked, form.reply.data, person.id)
    return True
