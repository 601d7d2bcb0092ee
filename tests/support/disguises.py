"""What a student does to hide a copy. Each level includes those before it."""

import ast
import random

LEVELS = ("verbatim", "reformatted", "renamed", "reordered", "padded")
NAMES = [
    "res",
    "out",
    "tmp",
    "val",
    "cur",
    "acc",
    "item",
    "data",
    "values",
    "answer",
    "total",
    "thing",
    "first",
    "store",
    "aux",
    "my_var",
]
PADDING = ("{} = 0", "{} = []", "print('checking', {!r})", "{} = None", "assert True, {!r}")
MIRRORED = {ast.Lt: ast.Gt, ast.Gt: ast.Lt, ast.LtE: ast.GtE, ast.GtE: ast.LtE, ast.Eq: ast.Eq}


def disguise(source: str, level: str, rng: random.Random) -> str:
    if level == "verbatim":
        return source
    tree = ast.parse(source)
    for step in (_rename, _reorder, _pad)[: LEVELS.index(level) - 1]:
        step(tree, rng)
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and ast.get_docstring(node) and node.body[1:]:
            del node.body[0]
    return ast.unparse(ast.fix_missing_locations(tree))


def _names(node, context):
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, context)}


def _rename(tree, rng):
    own = _names(tree, ast.Store) | {n.arg for n in ast.walk(tree) if isinstance(n, ast.arg)}
    numbers = rng.sample(range(1000), len(own))
    new = {name: f"{rng.choice(NAMES)}{n}" for name, n in zip(sorted(own), numbers, strict=True)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = new.get(node.id, node.id)
        elif isinstance(node, ast.arg):
            node.arg = new[node.arg]


def _bodies(tree):
    return [n.body for n in ast.walk(tree) if isinstance(n, ast.FunctionDef | ast.For | ast.While)]


def _reorder(tree, rng):
    if all(isinstance(each, ast.FunctionDef) for each in tree.body):
        rng.shuffle(tree.body)
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            rng.shuffle(node.keywords)
        elif isinstance(node, ast.Compare) and not node.ops[1:] and type(node.ops[0]) in MIRRORED:
            node.ops = [MIRRORED[type(node.ops[0])]()]
            node.left, node.comparators = node.comparators[0], [node.left]
    for body in _bodies(tree):
        for n in range(len(body) - 1):
            one, other = body[n : n + 2]
            if isinstance(one, ast.Assign) and isinstance(other, ast.Assign):
                stored = [_names(each, ast.Store) for each in (one, other)]
                used = [_names(each, ast.expr_context) for each in (other, one)]
                if all(
                    names and not names & rest for names, rest in zip(stored, used, strict=True)
                ):
                    body[n : n + 2] = other, one


def _pad(tree, rng):
    """Add idle statements, give some steps a variable, and write `a += b` out."""
    for body in _bodies(tree):
        changed = []
        for node in body:
            name = f"{rng.choice(NAMES)}_{rng.randrange(1000)}"
            if rng.random() < 0.25:
                changed += ast.parse(rng.choice(PADDING).format(f"{name}_")).body
            if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
                value = ast.BinOp(ast.Name(node.target.id, ast.Load()), node.op, node.value)
                node = ast.Assign([node.target], value)
            elif isinstance(node, ast.Return | ast.If) and rng.random() < 0.5:
                field = "value" if isinstance(node, ast.Return) else "test"
                if value := getattr(node, field):
                    changed.append(ast.Assign([ast.Name(name, ast.Store())], value))
                    setattr(node, field, ast.Name(name, ast.Load()))
            changed.append(node)
        body[:] = changed
