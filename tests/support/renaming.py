"""Give every column, variable, function and class a misleading name."""

import ast
import builtins
import random
import re
from functools import partial

WORDS = "test val best id key index patient customer loss Search Group Imputer tëst 試験 тест"
# Columns whose names a library uses too, so that the text alone does not say which is meant.
AMBIGUOUS = {"date"}


def renamed(source, columns, seed, kept=()):
    """The code with its lines where they were, and a function that renames columns in a text."""
    rng, tree = random.Random(seed), ast.parse(source)
    nodes = list(ast.walk(tree))
    own = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    own |= {n.name for n in tree.body if isinstance(n, ast.FunctionDef | ast.ClassDef)}
    # A name that is also a keyword argument, or is read from a query's text, has to stay.
    own -= {n.arg for n in nodes if isinstance(n, ast.keyword)} | {*vars(builtins), *kept}
    own -= set(re.findall(r"@(\w+)", source))
    columns = {column for column in columns if len(column) > 2}
    names = sorted(own | columns - AMBIGUOUS)
    new = {
        old: f"{rng.choice(WORDS.split())}{n}_{rng.choice(WORDS.split())}"
        for n, old in enumerate(names)
    }
    lines = [line.encode() for line in source.splitlines()]
    spots = [(n, n.id) for n in nodes if isinstance(n, ast.Name)]
    spots += [(n, n.arg) for n in nodes if isinstance(n, ast.arg)]
    for node, old in sorted(spots, key=lambda spot: -spot[0].col_offset):
        if old in own - columns:
            line, start = lines[node.lineno - 1], node.col_offset
            lines[node.lineno - 1] = (
                line[:start] + new[old].encode() + line[start + len(old.encode()) :]
            )
    text = b"\n".join(lines).decode()
    text = re.sub(
        r"^(def|class) (\w+)", lambda m: f"{m[1]} {new.get(m[2], m[2])}", text, flags=re.M
    )
    pattern = re.compile(rf"\b({'|'.join(columns - AMBIGUOUS)})\b(?!\.csv)")
    rename = partial(pattern.sub, lambda match: new[match[1]])
    return rename(text), rename
