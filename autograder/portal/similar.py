"""Similar work: the pairs, two of them side by side, and a person's decision."""

from functools import partial

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue
from wtforms import IntegerField, RadioField, SelectChoice
from wtforms.validators import InputRequired, Length
from wtforms.widgets import HiddenInput

from autograder.portal.context import done, look_at, person, record
from autograder.portal.forms import Lines, PageForm
from autograder.similarity.decisions import MAX_NOTE, VERDICTS, Sides, decide, decisions, side_of
from autograder.similarity.listing import OTHER_TITLE, listing
from autograder.similarity.pairs import SOLUTIONS, find_similar
from autograder.similarity.reading import Authors, Reader, authors_of
from autograder.similarity.sides import side_by_side

pages = Blueprint("similar", __name__, url_prefix="/teach/<name>/similar")
ROWS = 100


class DecisionForm(PageForm):
    verdict = RadioField(
        "Decision",
        [InputRequired("Choose one of the decisions.")],
        choices=[SelectChoice(*each) for each in VERDICTS.items()],
    )
    note = Lines(
        "Note",
        [Length(max=MAX_NOTE, message=f"Keep the note to {MAX_NOTE:,} characters.")],
        description="Only instructors see it.",
    )
    latest = IntegerField(widget=HiddenInput())


def address_of(name: str, sides: Sides) -> str:
    return url_for("similar.pair", name=name, a="/".join(sides[0]), b="/".join(sides[1]) or None)


@pages.get("")
def pairs(name: str) -> str:
    look_at(name)
    found, start = listing(record, name), max(request.args.get("start", 0, int), 0)
    listed = {(row.pair.a, row.pair.b) for row in found.rows}
    return render_template(
        "similar.html",
        name=name,
        found=found,
        start=start,
        end=start + ROWS,
        unlisted={k: v[0] for k, v in decisions(record, name).items() if k not in listed},
        verdicts=VERDICTS,
        address=partial(address_of, name),
    )


@pages.route("/pair", methods=["GET", "POST"])
def pair(name: str) -> ResponseReturnValue:
    """Also for two who are not listed, or are no longer."""
    back, sent = url_for(".pairs", name=name), request.method == "POST"
    a, b = (side_of(request.args.get(each, "")) for each in "ab")
    a, b = (min(a, b), max(a, b)) if b else (a, b)
    everyone = {each.people: each for each in authors_of(record, name)}
    found = next((p for p in find_similar(record, name).pairs if (p.a, p.b) == (a, b)), None)
    if found:  # the owner of a handout may not have handed in
        everyone = {side: Authors(side, frozenset(), {}) for side in (a, b) if side} | everyone
    if a == b or a not in everyone or (b and b not in everyone):
        return done("One of those two has no work here, so there is nothing to compare.", back)
    latest = max(each.id for side in (a, b) if side for each in everyone[side].attempts)
    form = DecisionForm(sent=sent, latest=latest)
    if sent and form.validate():
        seen = max(min(form.latest.data or 0, latest), 0)
        decide(record, name, (a, b), form.verdict.data, form.note.data, seen, person.id)
        return done("The decision is recorded. No grade has changed.", back)
    solution = (found and found.solution) or "instructor"
    questions = side_by_side(Reader(record, name), everyone[a], everyone[b] if b else solution)
    matches = {each.question: each for each in (found.matches if found else ())}
    page = render_template(
        "similar_pair.html",
        name=name,
        sides=(a, b),
        solution=SOLUTIONS[solution],
        pair=found,
        matches=matches,
        questions={each: questions[each] for each in (*matches, *questions) if each in questions},
        other=OTHER_TITLE,
        history=decisions(record, name).get((a, b), []),
        latest=latest,
        verdicts=VERDICTS,
        form=form,
    )
    # A notebook can hold half of a surrogate pair, which no page can.
    return page.encode(errors="replace"), 400 if sent else 200
