"""What the portal's forms share: times with a picker, and refusing a save from an older page."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from flask import request
from wtforms import Field, FloatField, Form, HiddenField, StringField, TextAreaField
from wtforms.validators import ValidationError
from wtforms.widgets import DateTimeLocalInput, NumberInput

from autograder import times
from autograder.digests import digest
from autograder.model import UserError


def _tidy(text: str | None) -> str:
    return (text or "").replace("\0", "").replace("\r\n", "\n").strip()


class Line(StringField):  # type: ignore[misc]
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, filters=[_tidy], **options)


class Lines(TextAreaField):  # type: ignore[misc]
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, filters=[_tidy], **options)


class Time(Line):
    """Picked in the form's zone. Text that names a zone of its own is taken too."""

    widget = DateTimeLocalInput()


class Number(FloatField):  # type: ignore[misc]
    """None if it is left empty."""

    widget = NumberInput(step="any")

    def _value(self) -> str:
        if self.raw_data:
            return str(self.raw_data[0])
        return "" if self.data is None else f"{self.data:g}"

    def process_formdata(self, values: list[str]) -> None:
        self.data = None
        if values and values[0].strip():
            try:
                number = float(values[0])
            except ValueError:
                number = math.nan
            if not math.isfinite(number):
                raise ValueError("Give a number, such as 1.5.")
            self.data = number


class PageForm(Form):  # type: ignore[misc]
    """A form that shows the `saved` values or, if `sent`, what this request posted."""

    # The version of what was saved when the form was opened. Each form gives the field a name of
    # its own, since one page can have several forms.
    seen: HiddenField

    def __init__(self, *, sent: bool = False, **saved: Any) -> None:
        super().__init__(request.form if sent else None, data=saved)
        self.conflict: list[tuple[str, str, str]] = []  # a title, what is saved, and what was sent

    def show(self, saved: object) -> None:
        """Put the version of what is saved in `seen`, unless the form came back with one."""
        self.seen.data = self.seen.data or _version(saved)

    def is_stale(self, saved: object, rows: Mapping[str, tuple[str, str]]) -> bool:
        """Whether someone has saved another version meanwhile. Saving again replaces theirs."""
        if self.seen.data in (None, "", version := _version(saved)):
            return False
        self.seen.data = version
        differing = [(title, *both) for title, both in rows.items() if both[0] != both[1]]
        self.conflict = differing
        return bool(differing)

    @contextmanager
    def blaming(self, field: Field) -> Iterator[None]:
        """Show a `UserError` beside this field."""
        try:
            yield
        except UserError as error:
            field.errors = [*field.errors, str(error)]

    @property
    def status(self) -> int:
        return 409 if self.conflict else 400 if self.errors else 200


def zone_field() -> Line:
    return Line("Time zone", validators=[_is_zone], description="such as Europe/Madrid")


def picked(time: datetime | None, zone: str | None) -> str:
    """A time as the browser's picker takes it."""
    if time is None:
        return ""
    return f"{times.local_time(time, zone):%Y-%m-%dT%H:%M:%S}".removesuffix(":00")


def zone_of(form: PageForm, known: str | None) -> str | None:
    typed: str = form.zone.data
    return times.read_zone(typed) if typed and typed != known else known


def _is_zone(_: Form, field: Field) -> None:
    try:
        if field.data and field.data != field.object_data:
            times.read_zone(field.data)
    except UserError as error:
        raise ValidationError(str(error)) from None


def _version(saved: object) -> str:
    return digest(saved)[:16]
