"""Review a group of like answers, and mark them once."""

import re
from difflib import SequenceMatcher

from flask import Blueprint, abort, render_template, request, url_for
from flask.typing import ResponseReturnValue
from markupsafe import Markup, escape

from autograder.course.release import is_personal
from autograder.grades import Key
from autograder.marking import claims
from autograder.marking.groups import Group
from autograder.marking.questions import Answer, Answers
from autograder.portal.answers import reading, take_in_rubrics
from autograder.portal.context import NUMBER, done, look_at, person, record, services
from autograder.portal.mark_form import MarkForm
from autograder.portal.marking import QUESTION, answers_to
from autograder.record.marks import NewMark, add_marks
from autograder.record.results import read_result

pages = Blueprint("groups", __name__, url_prefix=f"/teach/<name>{QUESTION}/groups")


def _open_to_change(answers: Answers) -> list[Answer]:
    """The answers that await a mark. An instructor also gets code that lost points to checks."""
    if answers.question.kind != "test" or person.role != "instructor":
        return answers.to_mark
    worth = answers.question.points
    unmarked = (each for each in answers.all if each.diagnosis.attempted and not _has_points(each))
    return [each for each in unmarked if (each.points or 0) < worth]


def _has_points(answer: Answer) -> bool:
    return bool(answer.mark and answer.mark.gives_points)


def _groups(name: str, key: Key) -> list[Group]:
    answers, taken = answers_to(name, key), claims.claimed_by_others(record, key, person.id)
    if answers.question.kind != "test" and is_personal(record.course, name):
        return []  # the same words can be right for one handout and wrong for another
    free = (each for each in _open_to_change(answers) if each.id not in taken)
    return services.groupers[name, key].groups(free)


@pages.get("")
def groups(name: str, notebook: str, cell: str) -> str:
    key = notebook, cell
    return render_template(
        "groups.html", name=name, answers=answers_to(name, key), groups=_groups(name, key)
    )


@pages.route(f"/{NUMBER}", methods=["GET", "POST"])
def group(name: str, notebook: str, cell: str, number: int) -> ResponseReturnValue:
    """The group that has the answer with this number."""
    key, sent = (notebook, cell), request.method == "POST"
    back = url_for(".groups", name=name, notebook=notebook, cell=cell)
    take_in_rubrics(name)
    look_at(name)
    answers = answers_to(name, key)
    form = MarkForm(record.policy(name), answers.question, None, sent=sent)
    # Each box stands for the answers that had one text when the page was made, and for no others.
    ticked = {n for box in request.form.getlist("answers") for n in box.split()}
    overtaken: list[Answer] = []
    if sent and (mark := form.read(needs_reason=False)):
        if answers.question.kind == "test" and not mark.comment:
            form.comment.errors = ["Give a reason for the score. The students see it."]
        elif not ticked:
            form.score.errors = ["Tick at least one of the answers."]
        elif not (overtaken := _save(name, key, ticked, mark)):
            services.changed(name)
            return done(f"The mark is saved for {len(ticked):,} of the answers.", back)
    with record.writing():
        known = {*ticked, str(number)}
        mine = (
            each for each in _groups(name, key) if any(str(a.id) in known for a in each.answers)
        )
        found = next(mine, None)
        claims.claim(record, key, [each.id for each in found.answers] if found else [], person.id)
    if not (found or overtaken):
        return done("That group has been marked, or another marker has it.", back)
    first = (found.answers if found else overtaken)[0]
    page = render_template(
        "group.html",
        name=name,
        answers=answers,
        group=found,
        ticked=ticked if sent else None,
        overtaken=overtaken,
        differences=_differences,
        reading=reading(name, read_result(record, first.score), key),
        form=form,
    )
    return page, 409 if overtaken else form.status


def _save(name: str, key: Key, ticked: set[str], mark: NewMark) -> list[Answer]:
    """Mark the ticked answers. If any was marked meanwhile, mark none and return those."""
    services.answers(name)  # so that little is left to compute while others wait to write
    with record.writing():
        answers = answers_to(name, key)
        chosen = [each for each in answers.all if str(each.id) in ticked]
        if overtaken := [each for each in chosen if _has_points(each)]:
            return overtaken
        if not {each.id for each in chosen} <= {each.id for each in _open_to_change(answers)}:
            abort(404)
        marks = [(each.score.attempt, key, _keeping(each, mark)) for each in chosen]
        add_marks(record, name, marks, person.id)
        ticked &= {str(each.id) for each in chosen}  # the others no longer count
    return []


def _keeping(answer: Answer, mark: NewMark) -> NewMark:
    """The group's mark, with any comment or extra credit that this answer already had."""
    own = NewMark.like(answer.mark)
    comment = "\n".join(filter(None, (own.comment, mark.comment)))
    return NewMark(
        points=mark.points, items=mark.items, extra_credit=own.extra_credit, comment=comment
    )


def _differences(text: str, first: str) -> Markup:
    """The text, with the words marked in which it differs from the group's first."""
    ours, theirs = (re.findall(r"\S+\s*", each) for each in (text, first))
    matcher = SequenceMatcher(None, [*map(str.strip, theirs)], [*map(str.strip, ours)], False)
    parts = []
    for change, _, _, start, end in matcher.get_opcodes():
        words = escape("".join(ours[start:end]))
        parts.append(
            words if change == "equal" else Markup("<mark>{}</mark>").format(words or "… ")
        )
    return Markup("").join(parts)
