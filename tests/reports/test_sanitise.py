"""What a student writes stays inert, on our pages and through nbconvert, as in formgrader."""

import base64

import nbformat
import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from nbconvert import HTMLExporter
from nbconvert.filters.markdown_mistune import markdown2html_mistune

from autograder.model import Finding, ShownMark
from autograder.reports import (
    class_page,
    feedback_page,
    sanitise_cell,
    sanitise_markdown,
    sanitise_outputs,
)
from autograder.reports.markup import markdown
from tests.support.browser import fits_a_phone
from tests.support.grades import cell, check, in_class, lesson, standing_of, ungradable

RUN = "window.ran=1"
REMOTE = "https://remote.invalid/x"
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABAQAAAAA3bvkkAAAACk"
PNG += "lEQVR4AWNgAAAAAgABc3UBGAAAAABJRU5ErkJggg=="
SVG = f'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="{RUN}">'
SVG += f'<image href="{REMOTE}"/></svg>'
ACTIVE = [
    f"<script>{RUN}</script>",
    f"<img src=x onerror={RUN}>",
    f"<details open ontoggle={RUN}>x</details>",
    f"[link](javascript:{RUN}) <a href='java&#9;script:{RUN}'>link</a> <javascript:{RUN}>",
    f"[link]\n\n[link]: javascript:{RUN}",
    f"![picture]({REMOTE}) ![gone](attachment:missing.png)",
    f"<style>@import '{REMOTE}';</style><p style='background:url({REMOTE})'>x</p>",
    f"$`$<img src=x onerror={RUN}>`",
    f"`$`<img src=x onerror={RUN}>$",
    f"<div>\n\n`<img src=x onerror={RUN}>`\n</div>",
    f"$\\text{{<img src=x onerror={RUN}>}}$ $\\href{{javascript:{RUN}}}{{x}}$",
    f"<img alt='<img src=x onerror={RUN}>'>",
    f"<iframe src='{REMOTE}'></iframe><form action='{REMOTE}'><input id=reply class=score></form>",
    SVG,
]
OUTPUTS = [
    {"output_type": "display_data", "data": data, "metadata": metadata}
    for data, metadata in [
        *(({kind: text}, {}) for text in ACTIVE for kind in ("text/html", "text/markdown")),
        ({"application/javascript": RUN}, {}),
        ({"image/svg+xml": SVG}, {}),
        ({"text/latex": ACTIVE[1]}, {}),
        ({"image/png": f'"><img src=x onerror={RUN}>'}, {}),
        ({"image/png": PNG}, {"filenames": {"image/png": REMOTE}}),
        ({"application/vnd.jupyter.widget-view+json": {"model_id": "a"}}, {}),
    ]
]
CELLS = [
    *(cell("own", text, kind=kind) for text in ACTIVE for kind in ("markdown", "raw")),
    cell("own", "1", metadata={"tags": [f'"><img src=x onerror={RUN}>']}, outputs=tuple(OUTPUTS)),
    cell(
        "own",
        "![a](attachment:a)",
        kind="markdown",
        attachments={"a": {"image/png": f'" onerror="{RUN}'}},
    ),
]
ACTIVE_ELEMENTS = (
    "script, iframe, form, input, style, svg:not(.icon), [href^=java], [onerror], [ontoggle]"
)


def visit(page, html):
    """Whether a script ran, what was fetched, and which active elements are in the body."""
    fetched = []
    page.route("**/*", lambda route: (fetched.append(route.request.url), route.abort()))
    page.set_content(html)
    active = page.locator("body").locator(ACTIVE_ELEMENTS).count()
    return bool(page.evaluate("window.ran")), fetched, active


def through_nbconvert(cells):
    nodes = [
        {"cell_type": c.cell_type, "source": c.source, "metadata": c.metadata, "id": f"c{n}"}
        | (
            {"outputs": list(outputs), "execution_count": 1}
            if c.cell_type == "code"
            else {"attachments": c.attachments}
        )
        for n, (c, outputs) in enumerate(cells)
    ]
    notebook = nbformat.from_dict({**nbformat.v4.new_notebook(), "cells": nodes})
    exporter = HTMLExporter(template_name="classic", template_file="base.html.j2")
    return exporter.from_notebook_node(notebook)[0]


def test_nothing_runs_or_loads_through_nbconvert(page):
    html = through_nbconvert((sanitise_cell(c.cell), sanitise_outputs(c.outputs)) for c in CELLS)
    assert visit(page, html) == (False, [], 0)
    assert page.locator("img[src^='data:image/svg']").evaluate("image => image.naturalWidth") == 9


def test_the_same_text_runs_when_it_is_not_sanitised(page):
    assert visit(page, through_nbconvert([(CELLS[0].cell, ())]))[0]


def test_our_pages_are_inert_even_without_their_content_policy(page):
    text = ACTIVE[1]
    finding = Finding(kind=text, message=f"`{text}`", advice=text, detail=text)
    grade = standing_of(
        *CELLS,
        cell("test", text, "t", points=2, checks=(check(text, "failed", finding, note=text),)),
        student=text,
        name=text,
        repairs=(text,),
        marks={"cv_exercises": {"t": ShownMark(comment=text)}},
    )
    for html in (
        feedback_page(grade, "cv_exercises"),
        class_page(text, [in_class(grade), in_class(ungradable(text, text))], 13),
    ):
        assert "default-src 'none'" in html
        assert visit(page, html.replace("Content-Security-Policy", "off")) == (False, [], 0)


def test_pages_fit_a_phone(page):
    grade = lesson(essay="x" * 300, fault="y" * 300)
    for html in (
        feedback_page(grade, "cv_exercises"),
        class_page("cv_exercises", [in_class(grade)], 13),
    ):
        page.set_content(html)
        assert fits_a_phone(page)


def shown(source):
    return BeautifulSoup(markdown2html_mistune(sanitise_markdown(source)), "html.parser")


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("a < b and b > c", "a < b and b > c"),
        ("a<b and c>d", "a<b and c>d"),
        ("It is <class 'int'>, p<0.05", "It is <class 'int'>, p<0.05"),
        ("Use `x[0](y) <b> &amp; \\href`", "Use x[0](y) <b> &amp; \\href"),
        ("```python\nif a<b:\n\n    c = 1\n```", "if a<b:\n\n    c = 1"),
        (r"$a_1<b_2 \pm c*d*e$", r"$a_1<b_2 \pm c*d*e$"),
        ("$5 or $10, <b>no</b> more", "$5 or $10, no more"),
    ],
)
def test_honest_answers_read_as_written(source, text):
    assert shown(source).get_text().strip() == text


def test_an_answer_with_nothing_active_is_left_alone():
    source = "# Why\n\n* a < b\n* $x^2$"
    assert sanitise_markdown(source) == source


@pytest.mark.parametrize(
    "source", [r"$\href{x}{y}$", "$&#92;href{x}{y}$", r"\\(\hr<!-- -->ef{x}{y}\\)"]
)
def test_mathjax_gets_no_command_that_makes_a_link(source):
    assert "\\href" not in shown(source).get_text()


def test_tables_links_and_attached_pictures_survive():
    source = "|a|b|\n|-|-|\n|1|2|\n\n[docs](https://example.org/) ![plot](attachment:my%20plot.png)"
    attachments = {"my plot.png": {"image/png": PNG}}
    for html in (
        markdown(source, attachments),
        markdown2html_mistune(sanitise_markdown(source, attachments)),
    ):
        soup = BeautifulSoup(html, "html.parser")
        assert (soup.td.text, soup.a["href"]) == ("1", "https://example.org/")
        assert base64.b64decode(soup.img["src"].split(",")[1]).startswith(b"\x89PNG")


def test_formulas_become_mathml_or_stay_as_source():
    assert "<mfrac>" in markdown(r"$\frac{a}{b}$")
    assert r"<code>\frac{a}{b}^^</code>" in markdown(r"$\frac{a}{b}^^$")


PIECES = [
    *ACTIVE,
    *"`$\\<>[]()!\n\"'",
    "\n\n",
    "```",
    "    ",
    "<!--",
    "-->",
    "<pre>",
    "</div>",
    "$$",
    "> ",
]


@settings(derandomize=True, database=None, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=8).map("".join))
def test_no_mixture_becomes_active(source):
    soup = shown(source)
    assert not soup.select(ACTIVE_ELEMENTS)
    assert all(image["src"].startswith("data:") for image in soup.select("img"))
