"""The form for a mark, on the pages for one answer, for a group and for a regrade request."""

from wtforms import HiddenField, SelectMultipleField
from wtforms.validators import Length

from autograder.grades import GivenMark, Policy, Question, points_of
from autograder.portal.forms import Lines, Number, PageForm
from autograder.record.marks import MAX_COMMENT, NewMark
from autograder.record.rubrics import describe_item, items_of

_TOO_LONG = f"Keep the comment under {MAX_COMMENT:,} characters."


class MarkForm(PageForm):
    seen = HiddenField(name="mark_seen")
    items = SelectMultipleField(coerce=int, validate_choice=False)
    score = Number("Points")
    comment = Lines("Comment", validators=[Length(max=MAX_COMMENT, message=_TOO_LONG)])
    reuse = SelectMultipleField(validate_choice=False)

    def __init__(
        self, policy: Policy, question: Question, given: GivenMark | None, *, sent: bool
    ) -> None:
        mark = NewMark() if sent else NewMark.like(given)
        super().__init__(sent=sent, items=mark.items, score=mark.points, comment=mark.comment)
        self.policy, self.question, self.given = policy, question, given
        self.rubric = items_of(policy, question.key)
        self.show(given and given.id)

    def read(self, *, needs_reason: bool = True) -> NewMark | None:
        """None if something is wrong with it, which the form then says."""
        if not self.validate():
            return None
        question, points = self.question, self.score.data
        items = tuple(item.id for item in self.rubric if item.id in (self.items.data or ()))
        lines = self.comment.data.splitlines()
        reused = (line for line in dict.fromkeys(self.reuse.data or ()) if line not in lines)
        comment = "\n".join([*lines, *reused])
        total = sum(self.policy.items[each].points for each in items) + (points or 0)
        if len(items) < len(set(self.items.data or ())):
            self.score.errors = ["An item that you ticked has since been removed. Check the mark."]
        elif not items and points is None:
            self.score.errors = [
                "Tick an item or give points, which may be 0."
                if self.rubric
                else "Give the points."
            ]
        elif points is not None and not (
            0 <= total <= question.points + 1e-9 or (items and not points)
        ):
            self.score.errors = [f"Give a mark from 0 to {question.points:g} in all."]
        elif len(comment) > MAX_COMMENT:
            self.comment.errors = [_TOO_LONG]
        elif (
            needs_reason and question.kind == "test" and question.score is not None and not comment
        ):
            self.comment.errors = ["Give a reason for overruling the score. The student sees it."]
        if self.errors:
            return None
        extra = NewMark.like(self.given).extra_credit
        return NewMark(points=points, items=items, extra_credit=extra, comment=comment)

    def overtaken(self, mark: NewMark) -> bool:
        """Whether someone has saved another mark since the page was opened."""
        saved = NewMark.like(self.given)
        rows = zip(self._described(saved).items(), self._described(mark).values(), strict=True)
        return self.is_stale(
            self.given and self.given.id, {title: (old, new) for (title, old), new in rows}
        )

    def _described(self, mark: NewMark) -> dict[str, str]:
        items = (self.policy.items[each] for each in mark.items if each in self.policy.items)
        points = points_of(self.policy, mark, self.question)
        return {
            "Mark": "None" if points is None else f"{points:g} of {self.question.points:g}",
            "Items": ", ".join(describe_item(item.points, item.text) for item in items) or "None",
            "Comment": mark.comment or "None",
        }
