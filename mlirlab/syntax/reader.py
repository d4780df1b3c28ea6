"""Turns the parsed tree into IR: it looks up each name, and builds the ops, blocks and regions."""

import difflib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from mlirlab.ir import (
    DEFINITIONS,
    INDEX,
    Attribute,
    Block,
    Error,
    FunctionType,
    Module,
    Op,
    Region,
    Source,
    Span,
    Trait,
    Type,
    Value,
)
from mlirlab.ir.core import flatten_groups
from mlirlab.ir.errors import DominanceError
from mlirlab.syntax.forms import FORMS, UPGRADE
from mlirlab.syntax.lexer import Token, unquote
from mlirlab.syntax.older import upgrade_attributes
from mlirlab.syntax.parser import Parser
from mlirlab.syntax.printer import RESOURCES
from mlirlab.syntax.tree import Argument, ParsedBlock, ParsedOp


def read(source: Source) -> Module:
    """The module that a text describes. It is not verified."""
    parser, reader = Parser(source), Reader()
    try:
        body = reader.region([ParsedBlock(None, (), parser.parse())], "builtin")
        reader.require_definitions(since=0)
    except Error as later:
        raise reader.out_of_scope or later from None
    ops = body.blocks[0].ops
    if len(ops) == 1 and isinstance(ops[0], Module):
        module = ops[0].detach()
    else:
        module = Module("builtin.module", regions=[body], span=Span(source, 0, len(source.text)))
    if parser.resources:
        module.attrs[RESOURCES] = parser.resources
    if reader.out_of_scope:
        reader.out_of_scope.module = module
        raise reader.out_of_scope
    return module


def read_ops(source: Source, given: Mapping[str, Value | Block]) -> list[Op]:
    """The ops of a piece of text, in which some names, such as `%x` or `^exit`, stand for `given` things."""
    reader, block = Reader(), Block()
    for name, thing in given.items():
        if isinstance(thing, Block):
            reader.labels[name] = thing
        else:
            reader.values[name] = [thing]
    try:
        for parsed in Parser(source).parse():
            reader.op(parsed, block, "func")
        reader.require_definitions(since=0)
    except Error:
        for op in block.ops:  # or the given values would keep these uses
            op.erase()
        raise
    return block.ops


class Operand(NamedTuple):
    value: Value
    span: Span


class Reader:
    """The names that are in scope. A name may be used before its definition; the verifier judges that."""

    def __init__(self) -> None:
        self.values: dict[str, Sequence[Value]] = {}
        self.awaited: dict[str, dict[int, Value]] = {}  # stand-ins for names used but not defined yet
        self.expired: dict[str, Sequence[Value]] = {}  # names whose region has ended, to explain errors
        self.out_of_scope: DominanceError | None = None  # the first use of such a name
        self.defined_here: list[str] = []
        self.labels: dict[str, Block] = {}

    def use(self, token: Token, type: Type) -> Operand:
        name, _, number = token.value.partition("#")
        index = int(number[:9] or 0)
        if name in self.values:
            value = self._result(name, index, token.span)
        else:
            value = self.awaited.setdefault(name, {}).setdefault(index, Value(type, name, token.span))
        _require_type(token.value, value, type, token.span)
        return Operand(value, token.span)

    def _result(self, name: str, index: int, span: Span | None) -> Value:
        if index >= len(self.values[name]):
            raise Error(f"reference to invalid result number: '{name}' has no result {index}", span)
        return self.values[name][index]

    def define(self, token: Token, values: Sequence[Value]) -> None:
        name = token.value
        if "#" in name:
            raise Error("result number not allowed in a definition", token.span)
        if name in self.values:
            error = Error(f"redefinition of SSA value '{name}'", token.span)
            raise error.note("previously defined here", self.values[name][0].span)
        for index, value in enumerate(values):
            value.name, value.span = name[1:] + (f"#{index}" if len(values) > 1 else ""), token.span
        self.values[name] = values
        self.defined_here.append(name)
        for index, stand_in in self.awaited.pop(name, {}).items():
            value = self._result(name, index, stand_in.span)
            _require_type(name, value, stand_in.type, stand_in.span)
            stand_in.replace_uses(value)

    def require_definitions(self, since: int) -> None:
        """Complain about a name that was used after the position `since`, and never defined."""
        for name, stand_ins in list(self.awaited.items()):
            span = next(iter(stand_ins.values())).span
            if not span or span.start < since:
                continue
            message = f"use of undeclared SSA value name '{name}'"
            if name not in self.expired:
                error = Error(message, span)
                close = difflib.get_close_matches(name, [*self.values, *self.expired], n=1, cutoff=0.75)
                raise error.note(f"did you mean '{close[0]}'?") if close else error
            refusal = DominanceError(message, span)
            refusal.note("it is defined here, in a region that has ended", self.expired[name][0].span)
            for index, stand_in in self.awaited.pop(name).items():
                stand_in.replace_uses(self.expired_value(stand_in, index, refusal))

    def expired_value(self, stand_in: Value, index: int, error: DominanceError) -> Value:
        """The value that a name had in a region that has ended.

        The error waits until the whole program has been read, so that it can be drawn.
        """
        self.out_of_scope = self.out_of_scope or error
        values = self.expired.get(stand_in.name or "", ())
        if index >= len(values) or values[index].type != stand_in.type:
            raise error
        return values[index]

    def label(self, token: Token) -> Block:
        if token.value not in self.labels:
            raise Error(f"reference to an undefined block '{token.value}'", token.span)
        return self.labels[token.value]

    def region(self, parsed: Sequence[ParsedBlock], dialect: str) -> Region:
        outer = self.defined_here, self.labels
        self.defined_here, self.labels = [], {}
        region = Region(self._declare_block(block.label) for block in parsed)
        for block, (label, arguments, ops) in zip(region.blocks, parsed, strict=True):
            for name, type, attrs in arguments:
                if name is None or attrs:
                    raise Error("expected block arguments such as '%x: f32'", label.span if label else None)
                self.define(name, [block.add_argument(type)])
            for op in ops:
                self.op(op, block, dialect)
        self.expired.update((name, self.values.pop(name)) for name in self.defined_here)
        self.defined_here, self.labels = outer
        return region

    def _declare_block(self, label: Token | None) -> Block:
        block = Block()
        if label:
            if self.labels.setdefault(label.value, block) is not block:
                raise Error(f"redefinition of block '{label.value}'", label.span)
            block.name, block.span = label.value[1:], label.span
        return block

    def op(self, parsed: ParsedOp, block: Block, dialect: str) -> None:
        if parsed.head.type == "STRING":
            op = _read_generic(Draft(self, unquote(parsed.head), parsed.span), *parsed.parts)
        else:
            name = _full_name(parsed.head, dialect)
            op = FORMS.table[name].read(Draft(self, name, parsed.span, bool(parsed.results)), *parsed.parts)
        named = sum(count for _, count in parsed.results)
        if parsed.results and (named != len(op.results) or not all(count for _, count in parsed.results)):
            problem = f"operation defines {len(op.results)} results but was provided {named} to bind"
            raise Error(problem, op.span)
        start = 0
        for token, count in parsed.results:
            self.define(token, op.results[start : (start := start + count)])
        block.insert(op)
        if op.regions and op.has(Trait.ISOLATED):
            self.require_definitions(since=parsed.span.start)
            self.expired.clear()
        if upgrade := UPGRADE.get(op):
            upgrade(op)
        if op.attrs:
            upgrade_attributes(op)


@dataclass
class Draft:
    """An op that is being read. A custom form's `read` function uses it to make the op."""

    reader: Reader
    name: str
    span: Span
    named: bool = True
    """Whether the text gives its results names."""

    def error(self, message: str) -> Error:
        return Error(f"custom op '{self.name}' {message}", self.span)

    def use(self, token: Token, type: Type = INDEX) -> Operand:
        return self.reader.use(token, type)

    def uses(self, tokens: Sequence[Token], types: Sequence[Type] | Type = INDEX) -> list[Operand]:
        if isinstance(types, Type):
            types = [types] * len(tokens)
        if len(tokens) != len(types):
            raise self.error(
                f"{len(tokens)} operands present, but expected {len(types)} (number of operands and types "
                f"do not match: got {len(tokens)} operands and {len(types)} types)"
            )
        return [self.reader.use(token, type) for token, type in zip(tokens, types, strict=True)]

    def typed(self, typed_values: tuple[Sequence[Token], Sequence[Type]] | None) -> list[Operand]:
        """The operands of `%a, %b : f32, i1`."""
        return self.uses(*typed_values) if typed_values else []

    def mixed(self, entries: Iterable[Any], type: Type = INDEX) -> list[int | Operand]:
        if not all(isinstance(entry, int | Token) for entry in entries):
            raise self.error("expected SSA value or integer")
        return [entry if isinstance(entry, int) else self.use(entry, type) for entry in entries]

    def spread(self, groups: Mapping[str, Any], types: Sequence[Type]) -> dict[str, Any]:
        """Share out the input types of a function type among the operands, in their declared order."""
        definition = DEFINITIONS[self.name]
        entries = flatten_groups(definition, groups, {})
        if not all(isinstance(entry, Token) for entry in entries):
            raise self.error("expected SSA value or integer")
        operands = iter(self.uses(entries, types))

        def resolve(given: Any) -> Any:
            if isinstance(given, list):
                return [resolve(entry) for entry in given]
            return given if isinstance(given, int) else next(operands)

        return {name: resolve(groups[name]) for name in definition.operands if name in groups}

    def region(
        self,
        blocks: Sequence[ParsedBlock],
        arguments: Sequence[Argument] = (),
        terminator: str | Callable[[], Op] | None = None,
    ) -> Region:
        """`arguments` belong to the entry block. `terminator` is the one that the text may leave out."""
        if arguments and blocks and blocks[0].label:
            raise Error("invalid block name in region with named arguments", blocks[0].label.span)
        if any(argument.name is None for argument in arguments):
            raise self.error("expected arguments with names, such as '%x: f32'")
        if arguments or (terminator and not blocks):
            plain = [Argument(name, type) for name, type, _ in arguments]
            blocks = [ParsedBlock(None, plain, blocks[0].ops if blocks else []), *blocks[1:]]
        form = FORMS.table.get(self.name)
        region = self.reader.region(blocks, form.default_dialect if form else "")
        if terminator and not ((last := region.blocks[-1].last) and last.has(Trait.TERMINATOR)):
            end = Op(terminator) if isinstance(terminator, str) else terminator()
            region.blocks[-1].insert(end).span = Span(self.span.source, self.span.end - 1, self.span.end)
        return region

    def make(
        self,
        types: Sequence[Type] = (),
        attrs: Mapping[str, Attribute] | None = None,
        regions: Iterable[Region] = (),
        successors: Iterable[Token] = (),
        **groups: Any,
    ) -> Op:
        """The op, with its operands given by name."""
        attributes = dict(attrs or {})
        operands = flatten_groups(DEFINITIONS[self.name], groups, attributes)
        return self.finish(operands, types, attributes, regions, successors)

    def finish(
        self,
        operands: Sequence[Operand],
        types: Sequence[Type],
        attrs: Mapping[str, Attribute],
        regions: Iterable[Region] = (),
        successors: Iterable[Token] = (),
    ) -> Op:
        """The op, with its operands given as one list."""
        kind = Module if self.name == "builtin.module" else Op
        values = [operand.value for operand in operands]
        for number, value in enumerate(values):  # a name may have been defined inside the op's own regions
            if type(value) is Value and value.name not in self.reader.awaited:
                message = f"operand #{number} does not dominate this use"
                reason = f"{value.name} is defined inside this op, and its operands are outside"
                error = DominanceError(f"{message}: {reason}", operands[number].span)
                values[number] = self.reader.expired_value(value, 0, error)
        op = kind(self.name, values, types, attrs, regions, map(self.reader.label, successors), self.span)
        op.operand_spans = [operand.span for operand in operands]
        return op


def _read_generic(
    draft: Draft,
    operands: list[Token],
    successors: list[Token],
    properties: dict[str, Attribute],
    regions: list[list[ParsedBlock]],
    attrs: dict[str, Attribute],
    type: FunctionType,
) -> Op:
    if not draft.name:
        raise Error("empty operation name is invalid", draft.span)
    if len(operands) != len(type.inputs):
        raise Error(f"expected {len(operands)} operand types but had {len(type.inputs)}", draft.span)
    bodies = [draft.reader.region(region, "") for region in regions]
    op = draft.finish(draft.uses(operands, type.inputs), type.results, attrs | properties, bodies, successors)
    op.inherent = tuple(properties)
    return op


def _full_name(head: Token, dialect: str) -> str:
    name: str = head.value if "." in head.value else f"{dialect}.{head.value}"
    if name not in FORMS.table:
        full = next(full for full in (f"func.{head.value}", f"builtin.{head.value}") if full in FORMS.table)
        raise Error(f"custom op '{head.value}' is unknown here; write '{full}'", head.span)
    return name


def _require_type(name: str, value: Value, type: Type, span: Span | None) -> None:
    if value.type != type:
        problem = f"use of value '{name}' expects different type than prior uses: '{type}' vs '{value.type}'"
        raise Error(problem, span).note(f"it has type '{value.type}' here", value.span)
