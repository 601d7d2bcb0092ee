"""Code that `build` copies into handouts. It runs on students' machines, so it needs no library."""

import ast
from pathlib import Path


def code_of(name: str) -> str:
    """The text of the module `name` in this folder, from below its docstring."""
    text = Path(__file__).with_name(f"{name}.py").read_text(encoding="utf-8")
    return "\n".join(text.split("\n")[ast.parse(text).body[0].end_lineno :]).strip()
