"""The choices that a text shows, in a form that outlasts a disguise.

A feature of code is a small piece of its syntax tree, in which a variable stands for what it was
last set to. So names, layout, the order of statements and of keyword arguments, and whether a step
has a variable of its own make no difference. A feature of prose is three words in a row.
"""

import ast
import builtins
import re
import textwrap
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from autograder.notebooks import code

# A hash, and the range that it came from: lines (from 1) in code, and characters in prose.
Feature = tuple[int, int, int]

_IMPORT = re.compile(r"^[ \t]*(?:from +[\w.]+ +)?import +(\([^()]*\)|[\w.,* ]+)", re.MULTILINE)
_SENTENCE = re.compile(r"(?:[^.!?;。\n]|[.!?;](?!\s|$)|\n(?![ \t]*(?:\n|[-*+#>|]|\d+\.)))+")
# Chinese and Japanese have no spaces, so there each character is a word.
_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W_]+")
_ADDRESS = re.compile(r"(?:data:\w+/|https?://|attachment:)\S+|</?[a-z][^<>\n]{0,200}>")
_STRING_OR_COMMENT = re.compile(r'''("""|\'\'\')(?s:(.*?))\1|"[^"\n]*"|'[^'\n]*'|#(.*)''')
_TOKEN = re.compile(r"\w+|\S")
_MIRRORED = {ast.Gt: "Lt", ast.GtE: "LtE"}
_UNORDERED = {"Add", "Mult", "BitAnd", "BitOr", "And", "Or", "Eq", "NotEq"}
_IDLE = (ast.Import, ast.ImportFrom, ast.Pass, ast.Global, ast.Nonlocal)


class _Label(NamedTuple):
    """An expression, seen to three depths."""

    head: int
    shallow: int
    deep: int


def _leaf(*what: object) -> _Label:
    return _Label(*[hash(what)] * 3)


_VARIABLE, _MODULE = _leaf("variable"), _leaf("module")
_BUILTINS = {name: _leaf(name) for name in dir(builtins) if name != "_"}


def imports(source: str) -> dict[str, str]:
    """What each imported name is really called; nothing for a module."""
    found = {}
    for match in _IMPORT.finditer(source):
        for words in map(str.split, match[1].strip("()").split(",")):
            if words:
                is_module = match[0].lstrip().startswith("import")
                found[words[-1].partition(".")[0]] = "" if is_module else words[0]
    return found


class Code(NamedTuple):
    choices: list[Feature]
    wording: set[int]  # the names and the comments


def read_code(source: str, imported: Mapping[str, str]) -> Code:
    reader = _Reader(imported)
    with suppress(RecursionError):  # what was read until then still counts
        if tree := code.parse(textwrap.dedent(source)):
            reader.block(tree.body)
        else:
            reader.line_by_line(source)
    remarks = (found[2] or found[3] or "" for found in _STRING_OR_COMMENT.finditer(source))
    wording = {each for remark in remarks if remark for each, _, _ in read_prose(remark)}
    return Code(reader.found, wording | set(map(hash, reader.names)))


def read_prose(text: str) -> list[Feature]:
    text = _ADDRESS.sub(lambda found: " " * len(found[0]), text)
    features = []
    for sentence in _SENTENCE.finditer(text):
        found = list(_WORD.finditer(text, *sentence.span()))
        words = [unicodedata.normalize("NFKC", each[0]).casefold() for each in found]
        for n, three in enumerate(zip(words, words[1:], words[2:], strict=False)):
            features.append((hash(three), found[n].start(), found[n + 2].end()))
    return features


class _Reader:
    def __init__(self, imported: Mapping[str, str]) -> None:
        self.found: list[Feature] = []
        self.names: set[str] = set()
        self._imported = imported
        self._values: dict[str, _Label] = {}
        self._offset = 0

    def line_by_line(self, source: str) -> None:
        """One slip must not hide a whole answer."""
        for self._offset, line in enumerate(map(str.strip, source.split("\n"))):
            line = line.partition("#")[0].rstrip()
            whole = f"{line.replace('elif ', 'if ', 1)} pass" if line.endswith(":") else line
            if tree := code.parse(whole):
                self.block(tree.body)
                continue
            tokens, number = _TOKEN.findall(line), self._offset + 1
            self.found += [
                (hash(tuple(tokens[n : n + 4])), number, number)
                for n in range(0, len(tokens) - 3, 2)
            ]

    def block(self, body: Sequence[ast.AST], under: _Label | None = None) -> None:
        for node in body:
            label = self._statement(node)
            if label and under:
                self._add(hash((under.head, label.shallow)), node)

    def _statement(self, node: ast.AST) -> _Label | None:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self.names.add(node.name)
                self._function(node)
            case (
                ast.Assign(targets=[target, *_], value=value)
                | ast.AnnAssign(target=target, value=ast.expr() as value)
            ):
                return self._assign(target, self._read(value))
            case ast.AugAssign(target=target, op=op, value=value):
                both = [self._read(target), self._read(value)]
                return self._assign(target, self._node(type(op).__name__, both, node))
            case ast.For() | ast.AsyncFor():
                loop = self._loop(node.target, node.iter)
                self.block([*node.body, *node.orelse], loop)
            case ast.If() | ast.While():
                test = self._read(node.test)
                self.block(node.body, self._node(type(node).__name__, [test], node.test))
                self.block(node.orelse, _leaf("else"))
            case ast.Expr(value=value):
                return None if isinstance(value, ast.Constant) else self._read(value)
            case ast.Return() | ast.Raise() | ast.Assert() | ast.Delete() | ast.Break():
                return self._node(type(node).__name__, self._children(node), node)
            case ast.expr():
                return self._read(node)
            case _ if not isinstance(node, (*_IDLE, ast.AnnAssign)):
                self.block(list(ast.iter_child_nodes(node)))
        return None

    def _function(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> None:
        outer, self._values = self._values, {}  # so that the order of functions is no matter
        if not isinstance(node, ast.ClassDef):
            self._parameters(node.args)
        self.block(node.body)
        self._values = outer

    def _parameters(self, args: ast.arguments) -> None:
        for position, each in enumerate([*args.posonlyargs, *args.args, *args.kwonlyargs]):
            self._values[each.arg] = _leaf("parameter", position)
            self.names.add(each.arg)

    def _loop(self, target: ast.expr, over: ast.expr) -> _Label:
        loop = self._node("each", [self._read(over)], over)
        self._assign(target, loop)
        return loop

    def _assign(self, target: ast.expr, value: _Label) -> _Label | None:
        match target:
            case ast.Name(id=name):
                self._values[name] = value
                self.names.add(name)
            case ast.Tuple(elts=targets) | ast.List(elts=targets):
                for n, each in enumerate(targets):
                    item = _Label(hash(("item", n)), hash((n, value.head)), hash((n, value[1])))
                    self._assign(each, item)
            case _:
                return self._node("set", [self._read(target), value], target)
        return None

    def _read(self, node: ast.AST) -> _Label:
        match node:
            case ast.Name(id=name):
                if name in self._values:
                    return self._values[name]
                if (real := self._imported.get(name)) is not None:
                    return _leaf(real) if real else _MODULE
                return _BUILTINS.get(name, _VARIABLE)
            case ast.Constant(value=value):
                return _leaf("constant", type(value).__name__, value)
            case ast.Call():
                return self._call(node)
            case ast.Attribute(value=value, attr=name):
                if (owner := self._read(value)) == _MODULE:
                    return _leaf(name)
                return self._node(f".{name}", [owner], node)
            case ast.Compare(left=left, ops=[op], comparators=[right]):
                sides = [self._read(left), self._read(right)]
                if mirrored := _MIRRORED.get(type(op)):
                    sides.reverse()
                return self._node(mirrored or type(op).__name__, sides, node)
            case ast.BinOp(op=op) | ast.BoolOp(op=op) | ast.UnaryOp(op=op):
                return self._node(type(op).__name__, self._children(node), node)
            case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
                outer, parts = dict(self._values), []
                for each in node.generators:
                    parts += [self._loop(each.target, each.iter), *map(self._read, each.ifs)]
                parts += self._children(node)
                self._values = outer
                return self._node("comprehension", parts, node)
            case ast.Lambda():
                outer = dict(self._values)
                self._parameters(node.args)
                body, self._values = self._read(node.body), outer
                return self._node("lambda", [body], node)
        head = "List" if isinstance(node, ast.Tuple) else type(node).__name__
        return self._node(head, self._children(node), node)

    def _call(self, node: ast.Call) -> _Label:
        arguments, function = [], node.func
        if isinstance(function, ast.Attribute):
            head = _leaf(function.attr).head
            if (owner := self._read(function.value)) != _MODULE:
                arguments.append(owner)
        else:
            head = self._read(function).head
        arguments += map(self._read, node.args)
        for each in sorted(node.keywords, key=lambda each: each.arg or ""):
            value = self._read(each.value)
            arguments.append(_Label(*(hash((each.arg, depth)) for depth in value)))
            self._add(hash((head, arguments[-1].head)), each)
        return self._node(head, arguments, node)

    def _children(self, node: ast.AST) -> list[_Label]:
        children: Iterator[ast.AST] = ast.iter_child_nodes(node)
        return [self._read(each) for each in children if isinstance(each, ast.expr)]

    def _node(self, head: object, children: list[_Label], node: ast.AST) -> _Label:
        heads, shallows = [each.head for each in children], [each.shallow for each in children]
        if head in _UNORDERED:
            heads, shallows = sorted(heads), sorted(shallows)
        label = _Label(hash(head), hash((head, *heads)), hash((head, *shallows)))
        self._add(label.shallow, node)
        if label.deep != label.shallow:
            self._add(label.deep, node)
        return label

    def _add(self, feature: int, node: ast.AST) -> None:
        first = getattr(node, "lineno", 1)
        last = getattr(node, "end_lineno", None) or first
        self.found.append((feature, first + self._offset, last + self._offset))
