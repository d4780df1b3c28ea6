"""The values of literals: numbers, shapes and `dense<...>` constants."""

import binascii
import functools
import re
from collections.abc import Sequence

from mlirlab.ir import (
    F64,
    I1,
    I64,
    INDEX,
    AffineMap,
    Attribute,
    DenseAttr,
    Error,
    FloatAttr,
    FloatType,
    FunctionType,
    IndexType,
    IntAttr,
    IntType,
    MemRefType,
    OpaqueAttr,
    OpaqueType,
    ShapedType,
    Span,
    StridedLayout,
    TensorType,
    Type,
    UnrankedType,
    VectorType,
    attribute_text,
    is_tensor,
)
from mlirlab.ir.limits import limits
from mlirlab.syntax.lexer import Token, too_deep

_FLOAT = re.compile(r"f(16|32|64|80|128)|bf16|tf32|f[468]E\dM\d[A-Z0-9]*")
_NUMBER = re.compile(r"-?(0x[0-9a-fA-F]+|\d+(\.\d*([eE][-+]?\d+)?)?)|true|false", re.ASCII)


@functools.lru_cache(maxsize=256)
def scalar_type(word: str) -> Type | None:
    if match := re.fullmatch(r"([su]?)i(\d{1,7})", word):
        return IntType(int(match[2]), match[1])
    if _FLOAT.fullmatch(word):
        return FloatType(word)
    return {"index": INDEX, "none": OpaqueType("none")}.get(word)


@functools.lru_cache(maxsize=256)
def groups(text: str) -> Attribute:
    """The lists of `[[0, 1], [2]]`."""
    return tuple(tuple(IntAttr(int(n), I64) for n in group.split(",")) for group in text[2:-2].split("], ["))


def integer(text: str, span: Span) -> int:
    if len(text) > 1000:
        raise Error("integer constant out of range", span)
    return int(text, 16 if "x" in text else 10)


def index_literal(text: str, span: Span) -> int:
    if abs(value := integer(text, span)) >= 2**63:
        raise Error("integer value too large", span)
    return value


def number(text: str, type: Type | None, span: Span) -> IntAttr | FloatAttr:
    """A number or a boolean, checked against its type."""
    if text in ("true", "false"):
        if type not in (None, I1):
            raise Error("expected i1 type for 'true' or 'false' values", span)
        return IntAttr(int(text == "true"), I1)
    type = type or (F64 if "." in text else I64)
    if isinstance(type, FloatType):
        return _float(text, type, span)
    if "." in text:
        raise Error(f"floating point value not valid for specified type '{type}'", span)
    if not isinstance(type, IntType | IndexType):
        raise Error(f"integer literal not valid for specified type '{type}'", span)
    value, span_of_type = integer(text, span), 1 << type.width
    sign = type.sign if isinstance(type, IntType) else "s"
    low, high = (0 if sign == "u" else -span_of_type // 2), span_of_type // 2 if sign == "s" else span_of_type
    if not low <= value < high:
        raise Error(f"integer constant out of range for attribute of type '{type}'", span)
    return _integer_from_bits(value % span_of_type, type)


def _integer_from_bits(bits: int, type: IntType | IndexType) -> IntAttr:
    signed = type != I1 and getattr(type, "sign", "") != "u" and type.width and bits >> (type.width - 1)
    return IntAttr(bits - (1 << type.width) if signed else bits, type)


def _float(text: str, type: FloatType, span: Span) -> FloatAttr:
    if "." in text:
        value = float(text)
        return FloatAttr(text, type) if abs(value) == float("inf") else FloatAttr.of(value, type)
    if not text.startswith("0x"):
        raise Error(f"unexpected integer literal for a floating point value; write {text}.0", span)
    if integer(text, span) >> type.width:
        raise Error("hexadecimal float constant out of range for type", span)
    return FloatAttr(f"0x{text[2:].upper()}", type)


def dense(text: str, type: Type, span: Span) -> Attribute:
    if not isinstance(type, ShapedType) or type.element_count is None:
        raise Error("elements literal type must have static shape", span)
    body = text.partition("<")[2].removesuffix(">").strip()
    if not isinstance(type.element, IntType | IndexType | FloatType):
        return OpaqueAttr(text, type)
    if body.startswith('"'):
        return _dense_from_bytes(body, type, span)
    parts = re.findall(r"[][,]|[^][,\s]+", re.sub(r"//.*", "", body))
    shape, literals = _nested_lists(parts, span)
    if (shape and shape != list(type.shape)) or (not parts and type.element_count):
        raise Error(f"inferred shape of elements literal ({shape}) does not match type '{type}'", span)
    if not type.element_count:
        return DenseAttr((), type)
    known = {literal: number(literal, type.element, span) for literal in set(literals)}
    return DenseAttr(tuple(known[literal] for literal in (literals if len(known) > 1 else known)), type)


def _nested_lists(parts: Sequence[str], span: Span) -> tuple[list[int], list[str]]:
    """The shape of `[[1, 2], [3, 4]]`, and its numbers."""
    position, literals = 0, []

    def take() -> str:
        nonlocal position
        position += 1
        return parts[position - 1] if position <= len(parts) else ">"

    def item(depth: int) -> list[int]:
        if depth > limits.nesting:
            raise too_deep(span)
        if (part := take()) != "[":
            if not _NUMBER.fullmatch(part):
                raise Error(f"expected a number in the elements literal, but found '{part[:40]}'", span)
            literals.append(part)
            return []
        if parts[position : position + 1] == ["]"]:
            take()
            return [0]
        shapes = [item(depth + 1)]
        while (part := take()) == ",":
            shapes.append(item(depth + 1))
        if part != "]" or any(shape != shapes[0] for shape in shapes):
            raise Error("the lists of the elements literal are malformed or differ in shape", span)
        return [len(shapes), *shapes[0]]

    shape = item(0) if parts else []
    if position < len(parts):
        raise Error("expected '>' after the elements literal", span)
    return shape, literals


def _dense_from_bytes(body: str, type: ShapedType, span: Span) -> Attribute:
    """mlir-opt prints a large constant as its bytes: `dense<"0x0000803F...">`. It stays that way."""
    element = type.element
    assert isinstance(element, IntType | IndexType | FloatType)
    try:
        data = binascii.unhexlify(body[3:-1]) if body.startswith('"0x') and body.endswith('"') else None
    except ValueError:
        data = None
    if data is None:
        raise Error("expected string containing hex digits starting with `0x`", span)
    size, length = element.width // 8, len(data)
    if element.width in (8, 16, 32, 64):
        if length == size:
            bits = int.from_bytes(data, "little")
            if isinstance(element, FloatType):
                return DenseAttr((FloatAttr(f"0x{bits:X}", element),), type)
            return DenseAttr((_integer_from_bits(bits, element),), type)
        if length != size * (type.element_count or 0):
            raise Error(f"elements hex data size is invalid for provided type '{type}'", span)
    if element == I1 and data in (b"\x00", b"\xff"):
        return DenseAttr((IntAttr(int(data != b"\x00"), I1),), type)
    return OpaqueAttr(f"dense<{body}>", type)


def shaped_type(head: str, element: Type, extras: Sequence[Attribute], span: Span) -> Type:
    """The type that starts with `head`, such as `tensor<4x?x`."""
    kind, _, dimensions = "".join(head.split()).partition("<")
    sizes = dimensions.split("x")[:-1]
    is_nested = is_tensor(element) or (kind == "vector" and isinstance(element, ShapedType))
    if is_nested or isinstance(element, FunctionType):
        raise Error(f"invalid {kind} element type '{element}'", span)
    layouts = [it for it in extras[:2] if kind == "memref" and isinstance(it, AffineMap | StridedLayout)]
    layout = layouts[0] if layouts and layouts[0] is extras[0] else None
    rest, extra = extras[1:] if layout else extras, None
    if len(rest) > (kind != "vector") or len(layouts) > 1:
        raise Error(f"too many parameters for a {kind} type", span)
    if rest and (kind == "tensor" or rest[0] != IntAttr(0)):
        extra = attribute_text(rest[0], nested=True)
    if sizes == ["*"] and kind != "vector" and not layout and not (kind == "tensor" and extra):
        return UnrankedType(kind, element, extra)
    scalable = tuple(i for i, size in enumerate(sizes) if size.startswith("["))
    if "*" in sizes or ({"?", "0", "[0]"} & set(sizes) if kind == "vector" else scalable):
        raise Error(f"invalid shape for a {kind} type", span)
    shape = tuple(None if size == "?" else index_literal(size.strip("[]"), span) for size in sizes)
    if kind == "vector":
        return VectorType(shape, element, scalable)
    if kind == "tensor":
        return TensorType(shape, element, extra)
    if layout and len(shape) != (layout.dim_count if isinstance(layout, AffineMap) else len(layout.strides)):
        raise Error(f"memref layout mismatch: {layout} does not have rank {len(shape)}", span)
    is_default = isinstance(layout, AffineMap) and layout.is_identity
    return MemRefType(shape, element, None if is_default else layout, extra)


def typed(token: Token, type: ShapedType) -> Attribute:
    """A constant whose type is written elsewhere, as in `memref.global`."""
    if token.type == "DENSE":
        return dense(token.value, type, token.span)
    return OpaqueAttr(token.value.text, type) if isinstance(token.value, OpaqueAttr) else token.value
