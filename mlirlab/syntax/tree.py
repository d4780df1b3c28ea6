"""What the parser builds: finished types and attributes, and ops whose names are not resolved yet.

Each method of `TreeBuilder` belongs to the rule of the same name in `mlir.lark`.
"""

from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lark import Transformer

from mlirlab.ir import (
    I1,
    UNIT,
    AffineExpr,
    AffineMap,
    Attribute,
    Const,
    DictAttr,
    Dim,
    Error,
    FunctionType,
    IntArray,
    IntAttr,
    IntType,
    LimitError,
    OpaqueAttr,
    Size,
    Span,
    StridedLayout,
    Symbol,
    SymbolRef,
    Type,
    attribute_text,
)
from mlirlab.ir.limits import limits
from mlirlab.syntax import literals
from mlirlab.syntax.lexer import LONGEST_KNOWN, Token, too_deep, unquote

Children = list[Any]


@dataclass
class File:
    """What the parser knows about the file in hand."""

    aliases: dict[str, Attribute] = field(default_factory=dict)
    dictionaries: dict[str, dict[str, Attribute]] = field(default_factory=dict)
    """By their text."""
    last: Any = None
    """The span of the last token taken. When a rule is complete, that is where it ends."""


FILE: ContextVar[File] = ContextVar("file")


class ParsedOp(NamedTuple):
    results: list[tuple[Token, int]]
    head: Token
    """The op's name: a string in the generic form, else a bare word."""
    parts: Children
    span: Span


class Argument(NamedTuple):
    name: Token | None
    type: Type
    attrs: dict[str, Attribute] | None = None


class ParsedBlock(NamedTuple):
    label: Token | None
    arguments: Sequence[Argument]
    ops: list[ParsedOp]


class Scalable(NamedTuple):
    """An entry such as `[4]` in a list of tile sizes."""

    entry: int | Token


class TreeBuilder(Transformer[Any, Any]):
    """Called by lark each time that a rule is complete."""

    ops = values = types = arguments = bindings = entries = integers = names = list
    successors = regions = typed_values = binding = custom = generic = list
    region_list = sums = bounds = bound = loop_bound = offset = list
    array = tuple

    # Ops, blocks and regions

    def start(self, children: Children) -> list[ParsedOp]:
        return [child for child in children if child]

    def alias(self, children: Children) -> None:
        name, value = children
        if name.value in FILE.get().aliases:
            raise Error(f"redefinition of alias id '{name.value[1:]}'", name.span)
        if _depth(value) > limits.nesting:
            raise too_deep(name.span)
        FILE.get().aliases[name.value] = value

    def op(self, children: Children) -> ParsedOp:
        *results, (head, *parts) = children
        first = results[0][0].span if results else head.span
        return ParsedOp(results, head, parts, Span(first.source, first.start, FILE.get().last.end))

    def result(self, children: Children) -> tuple[Token, int]:
        return children[0], self.integer(children[1:]) if children[1:] else 1

    def region(self, children: Children) -> list[ParsedBlock]:
        ops, *blocks = children
        return [ParsedBlock(None, (), ops), *blocks] if ops else blocks

    def block(self, children: Children) -> ParsedBlock:
        return ParsedBlock(*children)

    def bare_block(self, children: Children) -> ParsedBlock:
        return ParsedBlock(children[0], (), children[1])

    def present(self, children: Children) -> Any:
        return tuple(children) if len(children) > 1 else children[0] if children else True

    def absent(self, children: Children) -> None:
        return None

    def argument(self, children: Children) -> Argument:
        return Argument(*children)

    def unnamed_argument(self, children: Children) -> Argument:
        return Argument(None, *children)

    def scalable_entry(self, children: Children) -> Scalable:
        return Scalable(children[0])

    def integer(self, children: Children) -> int:
        return literals.index_literal(children[0].value, children[0].span)

    def negative_integer(self, children: Children) -> int:
        return -self.integer(children)

    def flags(self, children: Children) -> list[str]:
        return [child.value for child in children]

    def successor(self, children: Children) -> tuple[Token, Any]:
        return children[0], children[1] if children[1:] else None

    def attrs(self, children: Children) -> dict[str, Attribute]:
        return children[0] if children else {}

    properties = attrs

    def newer_attrs(self, children: Children) -> dict[str, Attribute]:
        return {name: value for child in children for name, value in child.items()}

    def alignment(self, children: Children) -> dict[str, Attribute]:
        return {"alignment": IntAttr(children[0])}

    def nontemporal(self, children: Children) -> dict[str, Attribute]:
        return {"nontemporal": self.scalar(children)}

    # Types

    def token_value(self, children: Children) -> Any:
        return children[0].value

    def shaped_type(self, children: Children) -> Type:
        head, element, *extras = children
        return literals.shaped_type(head.value, element, extras, head.span)

    def function_type(self, children: Children) -> FunctionType:
        return FunctionType(tuple(children[0]), tuple(children[1]))

    # Attributes

    def element(self, children: Children) -> Token:
        return Token("NUMBER", "".join(child.value for child in children), children[0].span)

    def scalar(self, children: Children) -> Attribute:
        value = literals.number(children[0].value, children[1] if children[1:] else None, children[0].span)
        return bool(value.value) if value.type == I1 else value

    def string(self, children: Children) -> Attribute:
        return OpaqueAttr(children[0].value, children[1]) if children[1:] else unquote(children[0])

    def dense(self, children: Children) -> Attribute:
        return literals.dense(children[0].value, children[1], children[0].span)

    def opaque(self, children: Children) -> Attribute:
        value: Attribute = children[0].value
        return OpaqueAttr(attribute_text(value), children[1]) if children[1:] else value

    def unit(self, children: Children) -> Attribute:
        return UNIT

    def symbol(self, children: Children) -> SymbolRef:
        return SymbolRef(tuple(map(unquote, children)))

    def named(self, children: Children) -> tuple[Token, Attribute]:
        return children[0], children[1] if children[1:] else UNIT

    def dictionary(self, children: Children) -> dict[str, Attribute]:
        entries = {}
        for key, value in children:
            if (name := unquote(key)) in entries or not name:
                raise Error(f"empty or duplicate key '{name}' in dictionary attribute", key.span)
            entries[name] = value
        if children:
            first, file = children[0][0].span, FILE.get()
            if file.last.end - first.start < LONGEST_KNOWN:
                file.dictionaries[first.source.text[first.start - 1 : file.last.end]] = dict(entries)
        return entries

    def known_dictionary(self, children: Children) -> dict[str, Attribute]:
        return dict(children[0].value)

    def dictionary_attribute(self, children: Children) -> DictAttr:
        return DictAttr.of(children[0])

    def dense_array(self, children: Children) -> Attribute:
        type, *elements = children
        numbers = [literals.number(element.value, type, element.span) for element in elements]
        if isinstance(type, IntType):
            return IntArray(tuple(number.value for number in numbers if isinstance(number, IntAttr)), type)
        return OpaqueAttr(f"array<{type}{': ' if numbers else ''}{', '.join(n.literal for n in numbers)}>")

    def size(self, children: Children) -> Size:
        return children[0] if children else None

    def strided(self, children: Children) -> StridedLayout:
        *strides, offset = children
        return StridedLayout(tuple(strides), offset[0] if offset else 0)

    # Affine maps. An expression stays a tree of tokens until the map's names are known.

    affine_binary = affine_negation = list

    def affine_symbol(self, children: Children) -> Token:
        return Token("SYMBOL", children[0].value, children[0].span)

    def affine_map(self, children: Children) -> AffineMap:
        dims, symbols, *results = children
        names: dict[str, AffineExpr] = {}
        for kind, group in ((Dim, dims), (Symbol, symbols or [])):
            for position, name in enumerate(group):
                if name.value in names:
                    raise Error(f"redefinition of identifier '{name.value}'", name.span)
                names[name.value] = kind(position)
        return AffineMap(len(dims), len(symbols or []), tuple(_affine(tree, names) for tree in results))


def _affine(tree: Any, names: dict[str, AffineExpr], depth: int = 0) -> AffineExpr:
    if isinstance(tree, Token):
        if tree.type == "INTEGER":
            return Const(literals.index_literal(tree.value, tree.span))
        name = f"symbol({tree.value})" if tree.type == "SYMBOL" else tree.value
        if name not in names:
            raise Error(f"use of undeclared identifier '{name}'", tree.span)
        return names[name]
    if depth > limits.nesting:
        raise LimitError(f"this expression is too long: {limits.describe('nesting')}", FILE.get().last)
    if len(tree) == 1:
        return -_affine(tree[0], names, depth + 1)
    left, operator, right = _affine(tree[0], names, depth + 1), tree[1], _affine(tree[2], names, depth + 1)
    if operator.value in ("+", "-"):
        return left + right if operator.value == "+" else left - right
    if right.dims() and (left.dims() or operator.value != "*"):
        problem = f"non-affine expression: an operand of '{operator.value}' must be constant or symbolic"
        raise Error(problem, operator.span)
    methods = {"*": left.__mul__, "mod": left.__mod__, "floordiv": left.__floordiv__, "ceildiv": left.ceildiv}
    return methods[operator.value](right)


def map_of_values(trees: Children) -> tuple[AffineMap, list[Token]]:
    """`[%i + 1, symbol(%n)]` as a map, and the values that are its dimensions and then its symbols."""
    found: dict[str, dict[str, Token]] = {"VALUE": {}, "SYMBOL": {}}
    pending = trees[::-1]
    while pending:
        tree = pending.pop()
        if not isinstance(tree, Token):
            pending += tree[::-1]
        elif tree.type in found:
            found[tree.type].setdefault(tree.value, tree)
    dims, symbols = found.values()
    names: dict[str, AffineExpr] = {name: Dim(position) for position, name in enumerate(dims)}
    names |= {f"symbol({name})": Symbol(position) for position, name in enumerate(symbols)}
    results = tuple(_affine(tree, names) for tree in trees)
    return AffineMap(len(dims), len(symbols), results), [*dims.values(), *symbols.values()]


def _depth(attribute: Attribute) -> int:
    """How deep the brackets go. Aliases can pile up more of them than any one line shows."""
    depth = deepest = 0
    for character in attribute_text(attribute).replace("->", ""):
        depth += (character in "<([{") - (character in ">)]}")
        deepest = max(deepest, depth)
    return deepest
