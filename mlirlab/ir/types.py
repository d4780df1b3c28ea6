"""Types. They are immutable, compare by value, and print as MLIR writes them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from mlirlab.ir.affine import AffineExpr, AffineMap, Binary, Const, Dim

Size = int | None
"""A size, stride or offset. `None` is MLIR's `?`: it is only known when the program runs."""


class Type:
    """The base of all types."""


@dataclass(frozen=True)
class IntType(Type):
    """`i32`. The `sign` is empty for the usual signless integers, else `s` or `u`."""

    width: int
    sign: str = ""

    def __str__(self) -> str:
        return f"{self.sign}i{self.width}"


@dataclass(frozen=True)
class IndexType(Type):
    """`index`: the integer type of sizes and loop counters."""

    width = 64

    def __str__(self) -> str:
        return "index"


@dataclass(frozen=True)
class FloatType(Type):
    """`f32`, `bf16`, `f8E5M2` and so on."""

    name: str

    @property
    def width(self) -> int:
        return 19 if self.name == "tf32" else int(self.name.lstrip("bf").partition("E")[0])

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class OpaqueType(Type):
    """A type that mlirlab carries along as text, such as `!gpu.async.token` or `complex<f32>`."""

    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class FunctionType(Type):
    inputs: tuple[Type, ...]
    results: tuple[Type, ...]

    def __str__(self) -> str:
        return f"({type_list(self.inputs)}) -> {result_list(self.results)}"


@dataclass(frozen=True)
class ShapedType(Type):
    """A tensor, memref or vector of known rank."""

    shape: tuple[Size, ...]
    element: Type

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_static(self) -> bool:
        return None not in self.shape

    @property
    def element_count(self) -> Size:
        return product(self.shape)

    def with_shape(self, shape: Iterable[Size]) -> Self:
        return replace(self, shape=tuple(shape))

    def _text(self, kind: str, *extras: object) -> str:
        sizes = "".join(f"{_size(size)}x" for size in self.shape)
        return f"{kind}<{sizes}{self.element}{''.join(f', {x}' for x in extras if x is not None)}>"


@dataclass(frozen=True)
class TensorType(ShapedType):
    """A value: it has contents, but no address, and it never changes."""

    encoding: str | None = None

    def __str__(self) -> str:
        return self._text("tensor", self.encoding)


@dataclass(frozen=True)
class StridedLayout:
    """Element `(i, j)` lives at `offset + i * strides[0] + j * strides[1]`."""

    strides: tuple[Size, ...]
    offset: Size = 0

    def __str__(self) -> str:
        offset = f", offset: {_size(self.offset)}" if self.offset != 0 else ""
        return f"strided<[{', '.join(map(_size, self.strides))}]{offset}>"


@dataclass(frozen=True)
class MemRefType(ShapedType):
    """A reference to memory. No `layout` means row-major; `space` is the address space as written."""

    layout: StridedLayout | AffineMap | None = None
    space: str | None = None

    @property
    def strided(self) -> StridedLayout | None:
        """The layout as strides and an offset, if it can be written that way."""
        if self.layout is None:
            return StridedLayout(tuple(product(self.shape[i + 1 :]) for i in range(self.rank)))
        if isinstance(self.layout, AffineMap):
            return _strides_of(self.layout)
        return self.layout

    def __str__(self) -> str:
        return self._text("memref", self.layout, self.space)


@dataclass(frozen=True)
class VectorType(ShapedType):
    """A few elements held in registers. `scalable` lists the dimensions written as `[4]`."""

    scalable: tuple[int, ...] = ()

    def __str__(self) -> str:
        sizes = "".join(f"[{n}]x" if i in self.scalable else f"{n}x" for i, n in enumerate(self.shape))
        return f"vector<{sizes}{self.element}>"


@dataclass(frozen=True)
class UnrankedType(Type):
    """`tensor<*xf32>` or `memref<*xf32>`; `kind` says which."""

    kind: str
    element: Type
    space: str | None = None

    def __str__(self) -> str:
        return f"{self.kind}<*x{self.element}{f', {self.space}' if self.space else ''}>"


INDEX = IndexType()
I1, I32, I64 = IntType(1), IntType(32), IntType(64)
F32, F64 = FloatType("f32"), FloatType("f64")


def is_tensor(type: Type) -> bool:
    return isinstance(type, TensorType) or (isinstance(type, UnrankedType) and type.kind == "tensor")


def is_memref(type: Type) -> bool:
    return isinstance(type, MemRefType) or (isinstance(type, UnrankedType) and type.kind == "memref")


def element_type(type: Type) -> Type:
    """The type of a container's elements. A scalar is its own element."""
    return type.element if isinstance(type, ShapedType | UnrankedType) else type


def is_scalar(type: Type) -> bool:
    return not isinstance(type, ShapedType | UnrankedType)


def with_element(type: Type, element: Type) -> Type:
    return replace(type, element=element) if isinstance(type, ShapedType | UnrankedType) else element


def product(sizes: Sequence[Size]) -> Size:
    return None if None in sizes else math.prod(size or 0 for size in sizes)


def sizes_agree(first: Sequence[Size], second: Sequence[Size]) -> bool:
    """Whether two shapes can be the same when the program runs."""
    pairs = zip(first, second, strict=False)
    return len(first) == len(second) and all(a is None or b is None or a == b for a, b in pairs)


def type_list(types: Iterable[Type]) -> str:
    return ", ".join(map(str, types))


def result_list(types: Sequence[Type]) -> str:
    """What follows an arrow: one plain type, or several in parentheses."""
    if len(types) == 1 and not isinstance(types[0], FunctionType):
        return str(types[0])
    return f"({type_list(types)})"


def _size(size: Size) -> str:
    return "?" if size is None else str(size)


def _strides_of(layout: AffineMap) -> StridedLayout | None:
    """Read `(d0, d1)[s0] -> (d0 * 8 + d1 + s0)` as strides `[8, 1]` and offset `?`."""
    terms: dict[int | None, Size] = {}  # from a dimension, or None for the offset, to its factor

    def collect(expr: AffineExpr, factor: Size) -> bool:
        if isinstance(expr, Binary) and expr.operator == "+":
            return collect(expr.left, factor) and collect(expr.right, factor)
        if isinstance(expr, Binary) and expr.operator == "*" and expr.dims():
            term, scale = (expr.left, expr.right) if expr.left.dims() else (expr.right, expr.left)
            return collect(term, product([factor, scale.value if isinstance(scale, Const) else None]))
        if isinstance(expr, Binary) and expr.dims():
            return False
        key = expr.position if isinstance(expr, Dim) else None
        if key is None:
            factor = product([factor, expr.value if isinstance(expr, Const) else None])
        before = terms.get(key, 0)
        terms[key] = None if before is None or factor is None else before + factor
        return True

    if len(layout.results) != 1 or not collect(layout.results[0], 1):
        return None
    return StridedLayout(tuple(terms.get(i, 0) for i in range(layout.dim_count)), terms.get(None, 0))
