"""Turn a cell into statements whose calls, subscripts and operators go through our hooks."""

import ast
import copy
import re
from typing import Any, TypeVar

from IPython.core.inputtransformer2 import TransformerManager

HOOKS = "__flow__"
DETACHED = "__detached__"  # a function that `outdated` has the code call

# These look at their caller's frame, or cannot carry anything that we follow.
_LEFT_ALONE = {
    *"super locals globals vars eval exec dir get_ipython len range isinstance enumerate".split(),  # noqa: SIM905
    DETACHED,
}
_OPERATORS: dict[type, str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.Mod: "mod",
    ast.FloorDiv: "floordiv", ast.Pow: "pow", ast.MatMult: "matmul", ast.BitAnd: "and",
    ast.BitOr: "or", ast.BitXor: "xor", ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt",
    ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge", ast.USub: "neg", ast.Invert: "invert",
}  # fmt: skip
_TIMED = re.compile(r"^[ \t]*%%(time|timeit|capture|prun)\b.*|(?:(?<=\s)|^)%time +", re.MULTILINE)
# There is nothing to draw in, and no network to install from.
_SET_UP = re.compile(
    r"get_ipython\(\)\.\w+\('\s*"
    r"(matplotlib|config|load_ext|watermark|autoreload|pip3?|conda|apt|wget|curl|python3? -m pip)\b"
)
_to_python = TransformerManager().transform_cell

_Node = TypeVar("_Node", bound=ast.AST)


def parse(source: str, filename: str) -> list[ast.stmt]:
    """The statements of a cell. One missing name does not cost an import its others."""
    magic = "get_ipython()" in source
    try:
        tree = ast.parse(source, filename)
    except SyntaxError:
        magic = True
        source = _TIMED.sub("", source)
        blank = source[: len(source) - len(source.lstrip())].count("\n")  # IPython drops these
        tree = ast.parse("\n" * blank + _to_python(source), filename)
    statements: list[ast.stmt] = []
    for node in tree.body:
        if isinstance(node, ast.ImportFrom):
            parts = (ast.ImportFrom(node.module, [name], node.level) for name in node.names)
            statements += (ast.copy_location(part, node) for part in parts)
        elif isinstance(node, ast.Import):
            statements += (ast.copy_location(ast.Import([name]), node) for name in node.names)
        elif not (magic and _SET_UP.match(ast.unparse(node))):
            statements.append(node)
    return statements


def rewrite(statement: ast.stmt, displayed: bool) -> ast.Module:
    """`displayed` is for the end of a cell, whose value Jupyter shows."""
    changed = _Rewriter().visit(statement)
    if displayed and isinstance(changed, ast.Expr):
        changed.value = _hook("show", changed, changed.value)
    return ast.fix_missing_locations(ast.Module([changed], []))


def _hook(name: str, at: ast.AST, *args: ast.expr | str | bool) -> ast.Call:
    function = ast.Attribute(ast.Name(HOOKS, ast.Load()), name, ast.Load())
    values = [arg if isinstance(arg, ast.expr) else ast.Constant(arg) for arg in args]
    return _placed(ast.Call(function, values, []), at)


def _placed(node: _Node, at: Any) -> _Node:
    """In a chain of methods over several lines, each is on the line of its name."""
    line = at.end_lineno if isinstance(at, ast.Attribute) else at.lineno
    vars(node).update(lineno=line, end_lineno=line, col_offset=0, end_col_offset=0)
    return node


class _Rewriter(ast.NodeTransformer):
    def __init__(self) -> None:
        self._replay = True

    def generic_visit(self, node: ast.AST) -> ast.AST:
        # Libraries read annotations, and a pattern may hold only plain names.
        spared = {name: vars(node).get(name) for name in ("annotation", "returns", "pattern")}
        spared = {name: part for name, part in spared.items() if part is not None}
        vars(node).update(dict.fromkeys(spared))
        super().generic_visit(node)
        vars(node).update(spared)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        function = node.func
        if isinstance(function, ast.Name) and function.id in _LEFT_ALONE:
            return self.generic_visit(node)
        if isinstance(function, ast.Attribute) and not function.attr.startswith("__"):
            call = _hook("method", function, self.visit(function.value), function.attr)
        else:
            call = _hook("call", node, self.visit(function))
        call.args += map(self.visit, node.args)
        call.keywords = [self.visit(keyword) for keyword in node.keywords]
        return call

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        if node.attr.startswith("_") or isinstance(node.ctx, ast.Del):
            return node
        if isinstance(node.ctx, ast.Load):
            return _hook("attribute", node, node.value, node.attr)
        node.value = _hook("into", node, node.value)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load):
            node.value = _hook("of", node, node.value, self._replay)
        elif isinstance(node.ctx, ast.Store):
            node.value = _hook("into", node, node.value)
        return node

    def visit_Assign(self, node: ast.Assign | ast.AugAssign) -> ast.AST:
        # In `a[mask] = b[mask]` both sides must pick the same rows, and the left is not replayed.
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        masked = isinstance(target, ast.Subscript) and not isinstance(target.slice, ast.Constant)
        self._replay = not masked
        self.generic_visit(node)
        self._replay = True
        if isinstance(target, ast.Tuple):
            node.value = _hook("unpack", node, node.value)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        current = copy.deepcopy(node.target)
        self.visit_Assign(node)
        # The target is then worked out twice, which must do no harm.
        plain = not any(isinstance(part, ast.Call | ast.NamedExpr) for part in ast.walk(current))
        if isinstance(current, ast.Attribute) or not plain or type(node.op) not in _OPERATORS:
            return node
        current.ctx = ast.Load()
        value = _hook("operate", node, f"i{_OPERATORS[type(node.op)]}", current, node.value)
        return ast.copy_location(ast.Assign([node.target], value), node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        name = _OPERATORS.get(type(node.op))
        return _hook("operate", node, name, node.left, node.right) if name else node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        name = _OPERATORS.get(type(node.op))
        plain = name is None or isinstance(node.operand, ast.Constant)
        return node if plain else _hook("operate", node, str(name), node.operand)

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        name = _OPERATORS.get(type(node.ops[0]))
        if name is None or len(node.ops) > 1:
            return node
        return _hook("operate", node, name, node.left, node.comparators[0])

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.AST:
        node.value = _hook("show", node.value, self.visit(node.value))
        return node
