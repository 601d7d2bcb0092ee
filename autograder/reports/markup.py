"""Untrusted Markdown and HTML in, HTML that runs nothing and fetches nothing out."""

import base64
import re
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from html import escape
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import nh3
from markupsafe import Markup

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/svg+xml")
# Longer Markdown is shown as plain text: no answer is this long, and parsing it takes seconds.
MAX_MARKDOWN = 20_000
# Parsing HTML takes time in proportion to the square of its depth.
MAX_TAGS = 20_000

_TAGS = set(
    "a b blockquote br caption center code dd del details div dl dt em font h1 h2 h3 h4 h5 h6 hr "  # noqa: SIM905
    "i img ins kbd li mark ol p pre s small span strong sub summary sup table tbody td tfoot th "
    "thead tr tt u ul".split()
)
_MATHML = set(
    "math mfrac mi mn mo mover mpadded mphantom mroot mrow mspace msqrt mstyle msub msubsup msup "  # noqa: SIM905
    "mtable mtd mtext mtr munder munderover".split()
)
# No id, class or style: with those, a student could cover the score or pose as a marker's field.
_ATTRIBUTES = {
    "*": set[str](),
    "a": {"href"},
    "img": {"src", "alt", "width"},
    "ol": {"start"},
    "td": {"colspan", "rowspan"},
    "th": {"colspan", "rowspan"},
    "math": {"display"},
    "mfrac": {"linethickness"},
    "mi": {"mathvariant"},
    "mo": {"stretchy"},
    "mspace": {"width"},
}
_EMBEDDED = re.compile(rf"data:({'|'.join(map(re.escape, IMAGE_TYPES))});base64,[\w+/=\s]*", re.A)
# A "<" that opens no tag of ours is prose, as in `a<b and c>d` or `<class 'int'>`.
_PROSE = re.compile(
    rf"""<(?!!--|/?(?:{"|".join(sorted(_TAGS))})"""
    r"""(?:\s+(?:[\w-]+\s*=\s*(?:"[^"]*"|'[^']*'|[^\s"'<>]+)|open))*\s*/?>)""",
    re.IGNORECASE,
)
_ATTACHMENT = re.compile(r'(?<=src=")attachment:([^"]*)')
_BARE_IMAGE = re.compile(r'<img(?: (?:alt="([^"]*)"|width="[^"]*"))*>')


def joined(text: Any) -> str:
    """A notebook's text, which may be stored as a list of lines."""
    return "".join(map(str, text)) if isinstance(text, list | tuple) else str(text)


def image_address(bundle: Any) -> str | None:
    """The first picture in a MIME bundle, as a `data:` address."""
    for kind in IMAGE_TYPES:
        if isinstance(bundle, Mapping) and kind in bundle:
            content = joined(bundle[kind])
            if kind == "image/svg+xml" and "<" in content:
                content = base64.b64encode(content.encode(errors="replace")).decode()
            address = f"data:{kind};base64,{''.join(content.split())}"
            if _EMBEDDED.fullmatch(address):
                return address
    return None


def _keep(tag: str, attribute: str, value: str) -> str | None:
    if attribute == "src":
        return value if _EMBEDDED.fullmatch(value) else None
    if attribute == "href":
        return value if value.lower().startswith(("https://", "http://", "mailto:")) else None
    return value


_CLEANER = nh3.Cleaner(
    tags=_TAGS | _MATHML,
    attributes=_ATTRIBUTES,
    attribute_filter=_keep,
    url_schemes={"data", "http", "https", "mailto"},
)


def _describe(image: re.Match[str]) -> str:
    description = f": {image[1]}" if image[1] else ""
    return f"<em>[image not in the notebook{description}]</em>"


def clean_html(html: str) -> Markup:
    if html.count("<") > MAX_TAGS:
        return Markup("<p><em>[too large to show]</em></p>")
    cleaned = _CLEANER.clean(html.encode(errors="replace").decode())
    # The second pass is because the description moves out of an attribute.
    described, count = _BARE_IMAGE.subn(_describe, cleaned)
    return Markup(_CLEANER.clean(described) if count else cleaned)


def markdown(source: str, attachments: Mapping[str, Any] = {}, *, tex: bool = False) -> Markup:
    """Render Markdown. Formulas become MathML, or with `tex` stay as they are for MathJax."""
    if not attachments and len(source) <= MAX_MARKDOWN:
        return _without_attachments(source, tex)

    def embed(name: re.Match[str]) -> str:
        return image_address(attachments.get(unquote(name[1])) or attachments.get(name[1])) or ""

    # Only the first few, or one large picture named many times would fill the disk.
    return clean_html(_ATTACHMENT.sub(embed, _unsafe_html(source, tex), count=len(attachments) + 2))


@lru_cache(maxsize=512)  # most cells are the instructor's, and the same for the whole class
def _without_attachments(source: str, tex: bool) -> Markup:
    return clean_html(_unsafe_html(source, tex))


def _unsafe_html(source: str, tex: bool) -> str:
    if len(source) > MAX_MARKDOWN and len(_EMBEDDED.sub("", source)) > MAX_MARKDOWN:
        return f"<pre>{escape(source)}</pre>"
    return str(_parser().render(source, {"tex": tex}))


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt
    from mdit_py_plugins.amsmath import amsmath_plugin
    from mdit_py_plugins.dollarmath import dollarmath_plugin

    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"]).use(amsmath_plugin)
    # Without digits beside the signs, "$5 or $10" stays money.
    parser.use(dollarmath_plugin, allow_labels=False, allow_digits=False, double_inline=True)
    for rule in ("math_inline", "math_inline_double", "math_block", "amsmath"):
        parser.add_render_rule(rule, _formula)
    for rule in ("html_inline", "html_block"):
        parser.add_render_rule(rule, _raw_html)
    return parser


def _raw_html(_: Any, tokens: Sequence["Token"], index: int, *__: Any) -> str:
    return _PROSE.sub("&lt;", tokens[index].content)


def _formula(_: Any, tokens: Sequence["Token"], index: int, __: Any, env: dict[str, bool]) -> str:
    token = tokens[index]
    inline = token.type == "math_inline"
    sign = "$" if inline else "$$"
    if env["tex"]:
        return escape(f"{sign}{token.content}{sign}")
    from latex2mathml.converter import convert

    try:
        # Macros can expand without end, and the converter passes a "<" in text through as it is.
        if not re.search(r"\\(def|(re)?new[a-z]+)\b|\\text.*<", token.content):
            return convert(token.content, display="inline" if inline else "block")
    except Exception:  # it has no common base class for bad TeX
        pass
    return f"<code>{escape(token.content)}</code>"
