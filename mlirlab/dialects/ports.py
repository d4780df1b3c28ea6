"""The kinds of operands, results and properties that declarations are made of."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from types import UnionType
from typing import Any

from mlirlab.ir import (
    I1,
    INDEX,
    UNIT,
    AffineMap,
    Attribute,
    DictAttr,
    FloatType,
    FunctionType,
    IntArray,
    IntAttr,
    IntType,
    MemRefType,
    OpaqueAttr,
    Port,
    Property,
    SymbolRef,
    TensorType,
    Type,
    UnitAttr,
    VectorType,
    element_type,
    is_memref,
    is_tensor,
)
from mlirlab.syntax.formats import Spelled

# Operands and results


def exactly(type: Type) -> Port:
    return Port(str(type), lambda other: other == type, fixed=type)


def is_integer(type: Type) -> bool:
    return isinstance(type, IntType) and not type.sign


def _like(description: str, accepts: Callable[[Type], bool]) -> Port:
    """A scalar, or a tensor or vector of such scalars."""
    return Port(description, lambda type: not is_memref(type) and accepts(element_type(type)))


ANY = Port("any type", lambda _: True)
AN_INDEX = exactly(INDEX)
A_BOOL = exactly(I1)
COUNTER = Port("signless integer or index", lambda type: type == INDEX or is_integer(type))
BOOL_LIKE = _like("bool-like", lambda type: type == I1)
INT_LIKE = _like("signless-integer-like", COUNTER.accepts)
FIXED_INT_LIKE = _like("signless-fixed-width-integer-like", is_integer)
FLOAT_LIKE = _like("floating-point-like", lambda type: isinstance(type, FloatType))
TENSOR = Port("tensor of any type values", is_tensor)
RANKED_TENSOR = Port("ranked tensor of any type values", lambda type: isinstance(type, TensorType))
MEMREF = Port("ranked or unranked memref of any type values", is_memref)
RANKED_MEMREF = Port("memref of any type values", lambda type: isinstance(type, MemRefType))
VECTOR = Port("vector of any type values", lambda type: isinstance(type, VectorType))
TENSOR_OR_MEMREF = Port("ranked tensor or memref", lambda type: isinstance(type, TensorType | MemRefType))


def many(port: Port) -> Port:
    return replace(port, count="many")


def optional(port: Port) -> Port:
    return replace(port, count="optional")


def mixed(static: str, port: Port = AN_INDEX) -> Port:
    """A list such as `[0, %i]`, whose numbers are kept in the attribute `static`."""
    return replace(port, count="many", static=static)


def derived(other: str, rule: Callable[[Type], Type]) -> Port:
    return replace(ANY, follows=(other, rule))


def same_as(other: str) -> Port:
    return derived(other, lambda type: type)


def element_of(other: str) -> Port:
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


def enumeration(words: Sequence[str], type: Type) -> Property:
    """An integer that the custom form writes as a word."""

    def read(token: Any) -> IntAttr | None:
        word = token.value.strip('"')
        return IntAttr(words.index(word), type) if word in words else None

    choices = [IntAttr(number, type) for number in range(len(words))]
    description = f"one of {', '.join(words)}"
    return Spelled(
        description,
        choices.__contains__,
        grammar="(NAME | STRING)",
        read=read,
        write=lambda a: words[a.value],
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
SYMBOL = Spelled("symbol reference", lambda value: isinstance(value, SymbolRef), grammar="symbol")
FLAT_SYMBOL = replace(SYMBOL, accepts=lambda value: isinstance(value, SymbolRef) and len(value.path) == 1)
INTEGERS = Spelled(
    "dense integer array",
    lambda value: isinstance(value, IntArray),
    grammar="integers",
    read=lambda numbers: IntArray(tuple(numbers)),
    write=lambda array: str(list(array.values)),
)
