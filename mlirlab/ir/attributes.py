"""Attributes: the constant data on an op.

Where Python has a fitting type, that is the attribute: a string is a `str`, `true` is a `bool`, and
`[a, b]` is a `tuple`. A type, an affine map and a strided layout are attributes as they are.
"""

from __future__ import annotations

import math
import re
import struct
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import TypeAlias

from mlirlab.ir.affine import AffineMap
from mlirlab.ir.location import Error
from mlirlab.ir.types import F64, I1, I64, FloatType, IndexType, IntType, ShapedType, StridedLayout, Type

DYNAMIC = -(2**63)
"""In a list of static offsets or sizes, this entry stands for "the next operand"."""


@dataclass(frozen=True)
class UnitAttr:
    """An attribute that only says "present"."""

    def __str__(self) -> str:
        return "unit"


UNIT = UnitAttr()


@dataclass(frozen=True)
class IntAttr:
    """An integer of some type. Signless integers are kept in their signed range."""

    value: int
    type: Type = I64

    @property
    def literal(self) -> str:
        return str(self.value) if self.type != I1 else "true" if self.value else "false"

    def __str__(self) -> str:
        return self.literal if self.type == I1 else f"{self.value} : {self.type}"


@dataclass(frozen=True)
class FloatAttr:
    """A float, kept as its literal: MLIR writes NaN and infinity as bit patterns in hexadecimal."""

    literal: str
    type: FloatType = F64

    @staticmethod
    def of(value: float, type: FloatType) -> FloatAttr:
        if math.isfinite(value):
            return FloatAttr(re.sub(r"^(-?\d+)e", r"\1.0e", repr(float(value))), type)
        code, padding = _PACKING.get(type.name, _PACKING["f32"])
        return FloatAttr(f"0x{int.from_bytes(struct.pack(code, value)) >> padding:X}", type)

    @property
    def value(self) -> float:
        """The number, not yet rounded to the type. NaN for a bit pattern of a rare float type."""
        if not self.literal.startswith("0x"):
            return float(self.literal)
        if self.type.name not in _PACKING:
            return math.nan
        code, padding = _PACKING[self.type.name]
        data = (int(self.literal, 16) << padding).to_bytes(struct.calcsize(code))
        return float(struct.unpack(code, data)[0])

    def __str__(self) -> str:
        return f"{self.literal} : {self.type}"


_PACKING = {"f16": (">e", 0), "bf16": (">f", 16), "f32": (">f", 0), "f64": (">d", 0)}


@dataclass(frozen=True)
class DenseAttr:
    """`dense<[1, 2]> : tensor<2xi32>`. The elements are in row-major order; a single one fills all."""

    elements: tuple[IntAttr | FloatAttr, ...]
    type: ShapedType

    def integers(self) -> list[int]:
        """One for each element, even if a single one fills all."""
        numbers = [int(element.value) for element in self.elements]
        return numbers * (self.type.element_count or 0) if len(numbers) == 1 else numbers

    def __str__(self) -> str:
        rows = [element.literal for element in self.elements]
        if len(rows) > 1:
            for size in reversed(self.type.shape):
                rows = [f"[{', '.join(rows[i : i + (size or 1)])}]" for i in range(0, len(rows), size or 1)]
        return f"dense<{''.join(rows)}> : {self.type}"


@dataclass(frozen=True)
class IntArray:
    """`array<i64: 1, 2>`."""

    values: tuple[int, ...]
    element: Type = I64

    def __str__(self) -> str:
        items = ", ".join(IntAttr(value, self.element).literal for value in self.values)
        return f"array<{self.element}{': ' if items else ''}{items}>"


@dataclass(frozen=True)
class DictAttr:
    entries: tuple[tuple[str, Attribute], ...] = ()

    @staticmethod
    def of(entries: Mapping[str, Attribute]) -> DictAttr:
        return DictAttr(tuple(sorted(entries.items())))

    def get(self, name: str) -> Attribute | None:
        return dict(self.entries).get(name)

    def __str__(self) -> str:
        return dictionary_text(self.entries)


@dataclass(frozen=True)
class SymbolRef:
    """`@name`, or `@module::@name`."""

    path: tuple[str, ...]

    def __str__(self) -> str:
        return "::".join(f"@{name_text(name)}" for name in self.path)


@dataclass(frozen=True)
class OpaqueAttr:
    """An attribute that mlirlab carries along as text, such as `#gpu.thread<x>`."""

    text: str
    type: Type | None = None

    @property
    def parameter(self) -> str:
        """What stands between the angle brackets."""
        return self.text.partition("<")[2].removesuffix(">").strip()

    def __str__(self) -> str:
        return f"{self.text} : {self.type}" if self.type else self.text


Attribute: TypeAlias = (
    "bool | str | tuple[Attribute, ...] | Type | AffineMap | StridedLayout | UnitAttr | IntAttr | FloatAttr"
    " | DenseAttr | IntArray | DictAttr | SymbolRef | OpaqueAttr"
)
"""An op's definition says which kind each of its attributes is, and the verifier checks that."""
KINDS = (
    *(bool, str, tuple, Type, AffineMap, StridedLayout, UnitAttr, IntAttr, FloatAttr),
    *(DenseAttr, IntArray, DictAttr, SymbolRef, OpaqueAttr),
)


def number_attribute(number: float, type: Type | None) -> IntAttr | FloatAttr:
    """A Python number as an attribute of a scalar type."""
    if isinstance(type, FloatType) and isinstance(number, Real):
        return FloatAttr.of(float(number), type)
    if not (isinstance(type, IntType | IndexType) and isinstance(number, Integral)):
        raise Error(f"a constant needs a number and a scalar type that fit, not {number!r} and {type}")
    whole, half = int(number), 2 ** (type.width - 1)
    if not -half <= whole < 2 * half:
        raise Error(f"{whole} does not fit in the type {type}")
    return IntAttr(whole - 2 * half if whole >= half and type != I1 else whole, type)


def ints(attribute: Sequence[IntAttr]) -> list[int]:
    """The numbers of an attribute such as `[0, 1]`."""
    return [item.value for item in attribute]


def attribute_text(attribute: Attribute, nested: bool = False) -> str:
    """Inside an array, MLIR leaves out the default type `i64`."""
    match attribute:
        case bool():
            return str(attribute).lower()
        case str():
            return quoted(attribute)
        case tuple():
            return f"[{', '.join(attribute_text(item, nested=True) for item in attribute)}]"
        case IntAttr(value, type) if nested and type == I64:
            return str(value)
    return str(attribute)


def dictionary_text(entries: Iterable[tuple[str, Attribute]]) -> str:
    items = [name_text(name) + ("" if it is UNIT else f" = {attribute_text(it)}") for name, it in entries]
    return f"{{{', '.join(items)}}}"


def name_text(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_][\w$.]*", name, re.ASCII) else quoted(name)


def quoted(text: str) -> str:
    """A string literal. Whatever is not plain ASCII is written byte by byte, as MLIR does."""
    data = text.encode("utf-8", "surrogateescape")
    escaped = re.sub(rb'[^ -~]|"', lambda match: b"\\%02X" % match[0][0], data.replace(b"\\", b"\\\\"))
    return f'"{escaped.decode()}"'
