"""Make a student's notebook safe to open in formgrader, which shows whatever it is given."""

import re
from collections.abc import Iterable, Mapping
from html import escape, unescape
from typing import Any

from msgspec.structs import replace

from autograder.model import Cell, Output
from autograder.reports.markup import clean_html, image_address, joined, markdown

# MathJax commands that make links, load code or set styles and ids.
_TEX_COMMAND = re.compile(
    r"\\(?=(?:href|require|style|class|cssId|data|bbox|unicode|mmlToken|mml|Rule)(?![a-zA-Z]))"
)
# Everything that Markdown can turn into a tag, link, picture or diagram, or hide a command in.
_ACTIVE = re.compile(r"<[^\s\d=]|\]\s*[(:]|&#?\w+;|mermaid|" + _TEX_COMMAND.pattern)
_AS_ENTITIES = {ord(character): f"&#{ord(character)};" for character in "\n\r\f$\\"}
_CODE = re.compile(r"(<code>[^<]*</code>)")


def sanitise_markdown(source: str, attachments: Mapping[str, Any] = {}) -> str:
    """Markdown that looks the same and does nothing.

    No two Markdown parsers agree on where code ends and HTML begins, so a text with anything
    active in it is rendered here, and handed on as one line of HTML that every parser leaves alone.
    """
    if not _ACTIVE.search(source):
        return source
    html = _defused(markdown(source, attachments, tex=True).strip())
    return f"<div>{html.translate(_AS_ENTITIES)}</div>"


def sanitise_outputs(outputs: Iterable[Output]) -> list[Output]:
    """Keep text, tables and pictures. Scripts, widgets and metadata go."""
    return [
        {**output, "data": _bundle(output["data"]), "metadata": {}} if "data" in output else output
        for output in outputs
    ]


def sanitise_cell(cell: Cell) -> Cell:
    """A cell of a rebuilt notebook, with nothing active left in what the student could edit."""
    if cell.role in ("given", "test", "task"):
        return cell
    source = cell.source
    if cell.cell_type == "markdown":
        source = sanitise_markdown(source, cell.attachments)
    elif cell.cell_type == "raw" and _ACTIVE.search(source):
        source = f"<pre>{escape(source)}</pre>"
    graded = cell.role != "own" and "nbgrader" in cell.metadata
    metadata = {"nbgrader": cell.metadata["nbgrader"]} if graded else {}
    return replace(cell, source=source, metadata=metadata, attachments={})


def _defused(html: str) -> str:
    # MathJax skips code, so a code span may name any command.
    parts = _CODE.split(str(html))
    parts[::2] = (_TEX_COMMAND.sub(r"\\backslash ", part) for part in parts[::2])
    return "".join(parts)


def _bundle(data: Mapping[str, Any]) -> dict[str, str]:
    safe = {"text/plain": joined(data.get("text/plain", "[output not shown]"))}
    if address := image_address(data):
        kind, content = address.removeprefix("data:").split(";base64,")
        if kind in ("image/png", "image/jpeg"):
            return {**safe, kind: content}
        # Inside <img>, an SVG runs no script and loads nothing.
        return {**safe, "text/html": f'<img alt="Figure" src="{address}">'}
    if html := rich_html(data, tex=True):
        safe["text/html"] = _defused(html)
    return safe


def rich_html(data: Mapping[str, Any], *, tex: bool = False) -> str | None:
    """An output's HTML, Markdown or LaTeX as safe HTML, if it is better than its plain text."""
    if "text/html" in data:
        source = joined(data["text/html"])
        # scikit-learn's diagrams are a jumble of words without their styles and scripts.
        html = "" if "sk-top-container" in source else clean_html(source)
    else:
        html = markdown(joined(data.get("text/markdown") or data.get("text/latex", "")), tex=tex)
    return html if "<img" in html or unescape(re.sub("<[^>]*>", "", html)).strip() else None
