"""Source code as highlighted, numbered lines."""

import re
from collections.abc import Collection
from functools import cache, lru_cache
from html import escape
from typing import Any

from markupsafe import Markup

MAX_HIGHLIGHTED = 20_000  # characters; a longer cell is pasted data, and colour is not worth it
MAX_LINES = 1_000
_LINE_BREAK = re.compile(r"\r\n?|\n")  # Python's own, which are fewer than `splitlines` has


def listing(source: str, marked: Collection[int] = (), around: int | None = None) -> Markup:
    """A cell's code with some lines marked. With `around`, only so many lines near the marks."""
    source = _LINE_BREAK.sub("\n", source).rstrip()
    lines = _highlighted(source) if len(source) <= MAX_HIGHLIGHTED else escape(source).split("\n")
    first, last = 1, len(lines)
    marked = [number for number in marked if first <= number <= last]
    if around is not None and marked:
        first, last = max(first, min(marked) - around), min(last, max(marked) + around)
    rows = []
    for number in range(first, last + 1)[:MAX_LINES]:
        tag = "mark" if number in marked else "span"
        rows.append(f'<{tag} class="line" data-line="{number}">{lines[number - 1]}\n</{tag}>')
    if left_out := last + 1 - first - len(rows):
        rows.append(f'<span class="line c">[{left_out} more lines]</span>')
    return Markup(f'<pre class="code" tabindex="0"><code>{"".join(rows)}</code></pre>')


@lru_cache(maxsize=512)
def _highlighted(source: str) -> tuple[str, ...]:
    parts = []
    for _, token, text in _lexer().get_tokens_unprocessed(source + "\n"):
        text = escape(text, quote=False)
        if style := _style(token):
            text = "\n".join(f'<span class="{style}">{part}</span>' for part in text.split("\n"))
        parts.append(text)
    return tuple("".join(parts).split("\n")[:-1])


@cache
def _lexer() -> Any:
    from pygments.lexers.python import PythonLexer

    return PythonLexer()


@cache
def _style(token: Any) -> str | None:
    from pygments.token import Comment, Keyword, Name, Number, Operator, String

    styles = {
        Comment: "c",
        Keyword: "k",
        Operator.Word: "k",
        String: "s",
        Number: "n",
        Name.Function: "f",
        Name.Class: "f",
    }
    return next((style for parent, style in styles.items() if token in parent), None)
