"""Change a question's rubric while marking."""

from collections import Counter

from flask import Blueprint, abort, render_template, request
from flask.typing import ResponseReturnValue
from wtforms import HiddenField
from wtforms.validators import DataRequired, Length

from autograder.grades import RubricItem
from autograder.portal.answers import take_in_rubrics
from autograder.portal.context import done, here, look_at, person, record, services
from autograder.portal.forms import Line, Number, PageForm
from autograder.portal.marking import QUESTION, answers_to
from autograder.record import rubrics

pages = Blueprint("rubrics", __name__, url_prefix="/teach/<name>")


class ItemForm(PageForm):
    seen = HiddenField(name="item_seen")
    item = HiddenField()
    points = Number("Points")
    text = Line(
        "Description",
        validators=[
            DataRequired("Say what the item is for."),
            Length(max=rubrics.MAX_TEXT, message="Keep the description under 1,000 characters."),
        ],
    )

    def __init__(self, item: RubricItem | None) -> None:
        number = str(item.id) if item else "new"
        saved = {"points": item.points, "text": item.text} if item else {}
        self.sent = request.form.get("item") == number
        super().__init__(sent=self.sent, item=number, **saved)
        self.saved = item
        self.show(item)


@pages.route(f"{QUESTION}/rubric", methods=["GET", "POST"])
def rubric(name: str, notebook: str, cell: str) -> ResponseReturnValue:
    key = notebook, cell
    answers = answers_to(name, key)
    if answers.question.kind == "test":
        abort(404)
    take_in_rubrics(name)
    look_at(name)
    with record.writing():
        forms = [*map(ItemForm, rubrics.items_of(record.policy(name), key)), ItemForm(None)]
        sent = next((form for form in forms if form.sent), None)
        saved = sent is not None and _save(name, key, answers.question.points, sent)
    if saved:
        services.changed(name)
        return done("The rubric is saved, and so is every mark that uses it.", here())
    if request.method == "POST" and not sent:
        return done("Someone has removed that item, so your change was not saved.", here())
    used = Counter(item for each in answers.by_hand if each.mark for item in each.mark.items)
    page = render_template(
        "rubric.html",
        name=name,
        answers=answers,
        forms=forms,
        used=used,
        answer=request.args.get("answer", type=int),
    )
    return page, sent.status if sent else 200


def _save(name: str, key: tuple[str, str], worth: float, form: ItemForm) -> bool:
    item, removing = form.saved, "remove" in request.form
    if not removing and not form.validate():
        return False
    points, text = form.points.data or 0.0, form.text.data
    if not removing and (form.points.data is None or abs(points) > worth):
        form.points.errors = [f"Give from {-worth:g} to {worth:g} points."]
        return False
    if item:
        yours = "Removed" if removing else rubrics.describe_item(points, text)
        if form.is_stale(item, {"Item": (rubrics.describe_item(item.points, item.text), yours)}):
            return False
    with form.blaming(form.text):
        if item and removing:
            rubrics.remove_item(record, name, item, person.id)
        elif item:
            rubrics.change_item(record, name, item, points, text, person.id)
        elif not removing:
            rubrics.add_item(record, name, key, points, text, person.id)
    return not form.errors
