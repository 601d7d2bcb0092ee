"""Mark one question at a time across the class, and overrule an automatic score."""

from typing import Any

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from msgspec import structs

from autograder.grades import Key, Score
from autograder.marking import claims
from autograder.marking.questions import Answers, position
from autograder.marking.requests import open_requests
from autograder.portal.answers import (
    FoundAnswer,
    find_answer,
    graded_submission,
    label,
    reading,
    take_in_rubrics,
)
from autograder.portal.context import (
    NUMBER,
    done,
    graded,
    look_at,
    person,
    record,
    report,
    services,
)
from autograder.portal.mark_form import MarkForm
from autograder.record.marks import NewMark, add_marks
from autograder.record.results import read_result

pages = Blueprint("marking", __name__, url_prefix="/teach/<name>")
QUESTION = "/mark/<notebook>/<cell>"


def answers_to(name: str, key: Key) -> Answers:
    return services.answers(name).get(key) or abort(404)


def may_mark(found: FoundAnswer) -> bool:
    """Overruling a check is for instructors, unless the student has asked for a regrade."""
    automatic = found.question.kind == "test" and found.question.score is not None
    return person.role == "instructor" or not automatic


@pages.get("/mark")
def questions(name: str) -> str:
    look_at(name)
    asked = [each for each in open_requests(record) if each.assignment == name]
    return render_template(
        "questions.html", name=name, questions=services.answers(name).values(), requests=len(asked)
    )


@pages.get(QUESTION)
def question(name: str, notebook: str, cell: str) -> ResponseReturnValue:
    """Show the answer that `?answer=` names, or claim the next free one after `?after=`."""
    key, number = (notebook, cell), _asked_for(name)
    if number is not None:
        return _page(name, _fresh(name, key, number))
    answers, after = answers_to(name, key), request.args.get("after", type=int)
    passed = -1 if after is None else position(after)
    with record.writing():
        taken = claims.claimed_by_others(record, key, person.id)
        free = [each.id for each in answers.to_mark if each.id not in taken]
        chosen = sorted(free, key=lambda each: position(each) <= passed)[:1]
        claims.claim(record, key, chosen, person.id)
    if chosen:
        # The answer is named in the address, so that reloading and going back stay on it.
        return redirect(url_for(".question", **_here(name, key), answer=chosen[0], last=after), 303)
    if answers.to_mark:
        message = f"Other markers have all the answers to “{answers.title}” that are left."
    else:
        message = f"Every answer to “{answers.title}” is marked."
    return done(message, url_for(".questions", name=name))


@pages.post(QUESTION)
def save(name: str, notebook: str, cell: str) -> ResponseReturnValue:
    key, number = (notebook, cell), _asked_for(name) or abort(404)
    members = _fresh(name, key, number).members
    with record.writing():
        found = find_answer(name, key, number)
        if not may_mark(found):
            abort(404)
        form = MarkForm(found.grade.policy, found.question, found.mark, sent=True)
        mark = NewMark() if "remove" in request.form else form.read()
        if mark and form.overtaken(mark):
            mark = None
        if mark and mark != NewMark.like(found.mark):
            add_marks(record, name, [(found.score.attempt, key, mark)], person.id)
    if mark is None:
        return _page(name, found, form)
    services.changed(name, members)
    if "student" in request.args and person.role == "instructor":
        address = url_for("work.student", name=name, student=request.args["student"])
        return done("The mark is saved.", address)
    return redirect(url_for(".question", **_here(name, key), after=number), 303)


@pages.get(f"{QUESTION}/all")
def answers(name: str, notebook: str, cell: str) -> str:
    found = answers_to(name, (notebook, cell))
    whole_class = found.question.kind != "test" or person.role == "instructor"
    listed = found.all if whole_class else [a for a in found.by_hand if _broke(a.score, a.key)]
    address = url_for(".question", **_here(name, (notebook, cell)))
    return render_template("answers.html", name=name, answers=found, listed=listed, address=address)


@pages.get(f"/work/{NUMBER}")
def notebook(name: str, number: int) -> str:
    """The whole notebook, for work that a question's own cell does not hold."""
    grade, score = graded_submission(name, number)
    shown = graded(grade, score)
    if grade.policy.rules.marking == "anonymous":  # a repair may quote the name of a file
        result = structs.replace(shown.result, student=f"Answer {number}", repairs=())
        shown = structs.replace(shown, result=result, name=None)
    return report(shown, [("Marking", url_for(".questions", name=name))])


def _broke(score: Score, key: Key) -> bool:
    question = score.run.outline.find(*key)
    return question is not None and question.score is None


def _here(name: str, key: Key) -> dict[str, Any]:
    return {"name": name, "notebook": key[0], "cell": key[1]}


def _asked_for(name: str) -> int | None:
    number = request.args.get("answer", type=int)
    if number is not None:
        return number if 0 < number <= 10**9 else abort(404)
    if (student := request.args.get("student")) is None:
        return None
    score = (
        person.role == "instructor" and student.isprintable() and record.grade(name, student).score
    )
    return score.attempt.id if score else abort(404)


def _fresh(name: str, key: Key, number: int) -> FoundAnswer:
    """Find the answer, after taking in any mark that was given in formgrader."""
    take_in_rubrics(name)
    services.take_in(name, find_answer(name, key, number).members)
    return find_answer(name, key, number)


def _page(name: str, found: FoundAnswer, form: MarkForm | None = None) -> ResponseReturnValue:
    if not may_mark(found):
        abort(404)
    key, number = found.question.key, found.score.attempt.id
    other = None
    if found.score.scores[key] is None:
        with record.writing():
            if not (other := claims.claimed_by_others(record, key, person.id).get(number)):
                claims.claim(record, key, [number], person.id)
    form = form or MarkForm(found.grade.policy, found.question, found.mark, sent=False)
    student = request.args.get("student") if person.role == "instructor" else None
    theirs = found.grade.work.marks_for(found.score.attempt)
    earlier = [each for each in theirs if each.cell == key[1] and each is not found.mark]
    page = render_template(
        "mark.html",
        name=name,
        here=_here(name, key),
        found=found,
        label=label(found, named=student is not None),
        student=student,
        reading=reading(name, read_result(record, found.score), key),
        answers=services.answers(name).get(key),
        form=form,
        other=other,
        earlier=earlier[-1] if earlier and not found.mark else None,
        last=request.args.get("last", type=int),
    )
    return page, form.status
