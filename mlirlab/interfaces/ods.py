"""Declaring an op: its operands, results, properties, traits and custom form. Upstream, this is ODS."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from types import UnionType
from typing import Any

from mlirlab.interfaces.ops import VERIFY
from mlirlab.ir import (
    DEFINITIONS,
    I1,
    INDEX,
    UNIT,
    AffineMap,
    Attribute,
    Definition,
    DictAttr,
    FloatType,
    FunctionType,
    IntArray,
    IntAttr,
    Interface,
    IntType,
    MemRefType,
    Op,
    OpaqueAttr,
    Property,
    SymbolRef,
    TensorType,
    Trait,
    Type,
    TypeConstraint,
    UnitAttr,
    VectorType,
    element_type,
    is_memref,
    is_tensor,
)
from mlirlab.syntax.formats import Format, Spelled
from mlirlab.syntax.forms import FORMS, UPGRADE, Form
from mlirlab.syntax.lexer import unquote


def define(
    name: str,
    format: str | Form | None = None,
    *,
    operands: Mapping[str, TypeConstraint] | None = None,
    results: Mapping[str, TypeConstraint] | None = None,
    properties: Mapping[str, Property] | None = None,
    traits: Iterable[Trait] = (),
    regions: int | None = 0,
    successors: int = 0,
    parents: Iterable[str] = (),
    terminator: str = "",
) -> Definition:
    """Make an op known. `format` is its custom form; see `syntax/formats.py` for the notation."""
    parts = operands or {}, results or {}, properties or {}
    definition = Definition(name, *parts, regions, successors, frozenset(traits), tuple(parents))
    form = Format(definition, format, terminator).form() if isinstance(format, str) else format
    FORMS.table.pop(name, None)
    DEFINITIONS[name] = definition
    if form:
        FORMS.table[name] = form
    return definition


def require(condition: Any, op: Op, message: str) -> None:
    """One rule of a verifier."""
    if not condition:
        raise op.error(message)


def require_terminator(op: Op, name: str) -> Op:
    """The last op of the body, which must be a `name`."""
    last = op.body.terminator
    require(last.name == name, op, f"expects regions to end with '{name}', found '{last.name}'")
    return last


def define_yield(name: str, values: str, parents: Iterable[str] = ()) -> None:
    """A terminator that hands its operands, called `values`, to the op around it."""
    format = "attr-dict {{$values : type($values)}}".replace("values", values)
    define(name, format, operands={values: many(ANY)}, traits=[Trait.PURE, Trait.TERMINATOR], parents=parents)


def define_cast(
    name: str,
    operands: Mapping[str, TypeConstraint],
    results: Mapping[str, TypeConstraint],
    compatible: Callable[[Type, Type], bool],
    options: str = "",
    **declaration: Any,
) -> None:
    """An op that turns its operand into a value of a `compatible` type. Upstream: CastOpInterface."""
    (source,), (dest,) = operands, results
    format = f"${source}{options} attr-dict : type(${source}) to type(${dest})"
    define(name, format, operands=operands, results=results, **declaration)

    @VERIFY.register(name)
    def verify(op: Op) -> None:
        before, after = op.operands[0].type, op.result.type
        if not compatible(before, after):
            raise op.error(f"operand type '{before}' and result type '{after}' are cast incompatible")


# Operands and results


def exactly(type: Type) -> TypeConstraint:
    return TypeConstraint(str(type), lambda other: other == type, fixed=type)


def is_integer(type: Type) -> bool:
    return isinstance(type, IntType) and not type.sign


def _like(description: str, accepts: Callable[[Type], bool]) -> TypeConstraint:
    """A scalar, or a tensor or vector of such scalars."""
    return TypeConstraint(description, lambda type: not is_memref(type) and accepts(element_type(type)))


ANY = TypeConstraint("any type", lambda _: True)
AN_INDEX = exactly(INDEX)
A_BOOL = exactly(I1)
COUNTER = TypeConstraint("signless integer or index", lambda type: type == INDEX or is_integer(type))
BOOL_LIKE = _like("bool-like", lambda type: type == I1)
INT_LIKE = _like("signless-integer-like", COUNTER.accepts)
FIXED_INT_LIKE = _like("signless-fixed-width-integer-like", is_integer)
FLOAT_LIKE = _like("floating-point-like", lambda type: isinstance(type, FloatType))
TENSOR = TypeConstraint("tensor of any type values", is_tensor)
RANKED_TENSOR = TypeConstraint("ranked tensor of any type values", lambda type: isinstance(type, TensorType))
MEMREF = TypeConstraint("ranked or unranked memref of any type values", is_memref)
RANKED_MEMREF = TypeConstraint("memref of any type values", lambda type: isinstance(type, MemRefType))
VECTOR = TypeConstraint("vector of any type values", lambda type: isinstance(type, VectorType))
TENSOR_OR_MEMREF = TypeConstraint(
    "ranked tensor or memref", lambda type: isinstance(type, TensorType | MemRefType)
)


def many(constraint: TypeConstraint) -> TypeConstraint:
    return replace(constraint, count="many")


def optional(constraint: TypeConstraint) -> TypeConstraint:
    return replace(constraint, count="optional")


def mixed(static: str, constraint: TypeConstraint = AN_INDEX) -> TypeConstraint:
    """A list such as `[0, %i]`, whose numbers are kept in the attribute `static`."""
    return replace(constraint, count="many", static=static)


def derived(other: str, rule: Callable[[Type], Type]) -> TypeConstraint:
    return replace(ANY, follows=(other, rule))


def same_as(other: str) -> TypeConstraint:
    return derived(other, lambda type: type)


def element_of(other: str) -> TypeConstraint:
    return derived(other, element_type)


INDICES = many(AN_INDEX)

# Properties


def kind(description: str, cls: type | UnionType) -> Property:
    return Property(description, lambda value: isinstance(value, cls))


def array_of(item: Property) -> Property:
    def accepts(value: Attribute) -> bool:
        return isinstance(value, tuple) and all(map(item.accepts, value))

    return Spelled(f"array of {item.description}", accepts, grammar="array")


def maybe(property: Property, default: Attribute | None = None) -> Property:
    return replace(property, required=False, default=default)


def flag(keyword: str) -> Property:
    """A unit attribute that the custom form writes as a keyword."""
    return Spelled(
        "unit attribute", FLAG.accepts, False, None, f'"{keyword}"', lambda _: UNIT, lambda _: keyword
    )


def keyword_for(choices: Mapping[str, Attribute]) -> Spelled:
    """One of some attributes, each of which the custom form writes as a word."""
    words = {attribute: word for word, attribute in choices.items()}
    return Spelled(
        f"one of {', '.join(choices)}",
        words.__contains__,
        grammar="(NAME | STRING)",
        read=lambda token: choices.get(token.value.strip('"')),
        write=words.__getitem__,
        choices=choices,
    )


def enumeration(words: Sequence[str], type: Type) -> Property:
    """An integer that the custom form writes as a word."""
    return keyword_for({word: IntAttr(position, type) for position, word in enumerate(words)})


def number(type: Type) -> Property:
    """An integer that the custom form writes without its type."""
    return Spelled(
        f"{type} attribute",
        lambda value: isinstance(value, IntAttr) and value.type == type,
        grammar="integer",
        read=lambda value: IntAttr(value, type),
        write=lambda attribute: str(attribute.value),
    )


def tagged(prefix: str, words: Sequence[str]) -> Property:
    """An attribute such as `#linalg.type_fn<cast_signed>`."""
    choices = [OpaqueAttr(f"{prefix}<{word}>") for word in words]
    return Property(f"{prefix}<...> with one of {', '.join(words)}", choices.__contains__)


def flags(prefix: str, words: Sequence[str]) -> Property:
    """A set such as `#arith.fastmath<nnan, ninf>`, which the custom form writes without the prefix."""

    def accepts(value: Attribute) -> bool:
        if not isinstance(value, OpaqueAttr) or not value.text.startswith(f"{prefix}<"):
            return False
        return all(word.strip() in ("none", *words) for word in value.parameter.split(","))

    return Spelled(
        f"some of {', '.join(words)}",
        accepts,
        required=False,
        default=OpaqueAttr(f"{prefix}<none>"),
        grammar="flags",
        read=lambda names: OpaqueAttr(f"{prefix}<{','.join(names)}>"),
        write=lambda value: f"<{value.parameter}>",
    )


ANY_ATTRIBUTE = kind("any attribute", object)
FLAG = maybe(kind("unit attribute", UnitAttr))
BOOL = kind("bool attribute", bool)
STRING = kind("string attribute", str)
INTEGER = kind("integer attribute", IntAttr)
DICTIONARY = kind("dictionary", DictAttr)
FUNCTION_TYPE = kind("function type", FunctionType)
MAP = Spelled("affine map", lambda value: isinstance(value, AffineMap), grammar="attribute")


TEXT = Spelled(STRING.description, STRING.accepts, grammar="STRING", read=unquote)
SYMBOL = Spelled("symbol reference", lambda value: isinstance(value, SymbolRef), grammar="symbol")
NAME = replace(TEXT, grammar="SYMBOL", write=lambda name: str(SymbolRef((name,))))
"""The name that a symbol defines."""
FLAT_SYMBOL = replace(SYMBOL, accepts=lambda value: isinstance(value, SymbolRef) and len(value.path) == 1)
INTEGERS = Spelled(
    "dense integer array",
    lambda value: isinstance(value, IntArray),
    grammar="integers",
    read=lambda numbers: IntArray(tuple(numbers)),
    write=lambda array: str(list(array.values)),
)


# Older spellings

DOWNGRADE: Interface[Callable[[Op, int], None]] = Interface("how an older release wrote it")
"""Rewrites a valid op for an older release. The result is only good for printing."""

SINCE: dict[str, int] = defaultdict(lambda: 17)
"""The first release that needs no such rewrite of an op."""


def renamed(old: str, new: str, since: int) -> None:
    """An op that has only changed its name."""
    DEFINITIONS[old] = replace(DEFINITIONS[new], name=old)
    FORMS.table[old] = FORMS.table[new]
    SINCE[new] = since
    UPGRADE.register(old)(lambda op: setattr(op, "name", new))
    DOWNGRADE.register(new)(lambda op, _release: setattr(op, "name", old))
