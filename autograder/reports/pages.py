"""The Jinja2 environment that every page shares."""

import re
from datetime import UTC, datetime
from functools import cache
from math import isfinite
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from autograder.model import Bars, Output
from autograder.reports.code import listing
from autograder.reports.markup import image_address, joined, markdown
from autograder.reports.sanitise import rich_html

TEMPLATES = Path(__file__).with_name("templates")
MAX_OUTPUT = 5_000  # characters of one text output
_ANSI = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]")


def prose(text: str) -> Markup:
    """Plain text in which `backticks` mark code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def points(value: float) -> str:
    return f"{round(value, 2) + 0.0:.2f}".rstrip("0").rstrip(".")


def measure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:#.3g}".rstrip(".")


def plural(count: float, noun: str) -> str:
    return f"{points(count)} {noun}{'' if count == 1 else 's'}"


def moment(time: datetime) -> str:
    # nbgrader's times are UTC with no zone.
    time = time if time.tzinfo else time.replace(tzinfo=UTC)
    return f"{time.day} {time:%b %Y, %H:%M %Z}"


def kind_name(kind: str) -> str:
    return re.sub("[-_]", " ", kind).capitalize()


def spans(chart: Bars) -> list[tuple[float, float]]:
    """Each bar's start and length in percent, on an axis that includes zero."""
    values = [value if isfinite(value) else 0.0 for _, value in chart.bars]
    low, high = min([0.0, *values]), max([0.0, *values])
    scale = 100 / (high - low or 1)
    return [(round((min(v, 0) - low) * scale, 1), round(abs(v) * scale, 1)) for v in values]


def output_html(output: Output) -> Markup:
    data = output.get("data", {})
    if address := image_address(data):
        return Markup('<img alt="A figure drawn by this cell" src="{}">').format(address)
    if html := rich_html(data):
        return Markup('<div class="text scroll" tabindex="0">{}</div>').format(Markup(html))
    if output["output_type"] == "error":
        text = f"{output['ename']}: {output['evalue']}"
    else:
        text = joined(output.get("text") or data.get("text/plain", ""))
    if len(text) > MAX_OUTPUT:
        text = f"{text[: MAX_OUTPUT // 2]}\n[…]\n{text[-MAX_OUTPUT // 2 :]}"
    return Markup("<pre>{}</pre>").format(_ANSI.sub("", text).rstrip())


def configure(environment: Environment) -> Environment:
    """Give an environment what the shared templates need."""
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.undefined = StrictUndefined
    filters = (
        kind_name,
        listing,
        markdown,
        measure,
        moment,
        output_html,
        plural,
        points,
        prose,
        spans,
    )
    environment.filters.update({function.__name__: function for function in filters})
    return environment


@cache
def _environment() -> Environment:
    loader = FileSystemLoader(TEMPLATES)
    return configure(Environment(loader=loader, autoescape=True, auto_reload=False))


def render(template: str, **values: Any) -> str:
    # A notebook can hold half of a surrogate pair, which no file can.
    return _environment().get_template(template).render(values).encode(errors="replace").decode()
