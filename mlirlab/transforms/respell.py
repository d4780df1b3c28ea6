"""Writing a program the way an older release spelled it."""

from dataclasses import replace

from mlirlab.interfaces.bufferizable import IN_PLACE, tensor_uses
from mlirlab.interfaces.ods import DOWNGRADE, SINCE
from mlirlab.ir import (
    DYNAMIC,
    SEGMENTS,
    AffineExpr,
    AffineMap,
    DenseAttr,
    Dim,
    FunctionType,
    IntArray,
    IntAttr,
    MemRefType,
    Module,
    Op,
    Size,
    StridedLayout,
    Symbol,
    Type,
    VectorType,
    as_expr,
)
from mlirlab.syntax import print_op


def spell(module: Module, release: int = 22, generic: bool = False, locations: bool = False) -> str:
    """The text that `mlir-opt` of this release reads."""
    if release >= 22:
        return print_op(module, generic, locations=locations)
    old = module.clone()
    for op in old.walk(post_order=True):
        if release < SINCE[op.name] and (downgrade := DOWNGRADE.get(op)):
            downgrade(op, release)
            _realign_marks(op)
    for op in old.walk():
        if release == 15:
            _spell_layouts_as_maps(op)
        if generic and release <= 16:
            _spell_attributes(op, release)
    return print_op(old, generic, release, locations)


def _realign_marks(op: Op) -> None:
    """The older op may have other operands, and the analysis has left a mark for each."""
    marks = [mark for mark in op.attrs.pop(IN_PLACE, ()) if mark != "none"]
    if marks and tensor_uses(op):
        by_use = dict(zip(tensor_uses(op), marks, strict=False))
        op.attrs[IN_PLACE] = tuple(by_use.get(use, "none") for use in op.uses())


def _spell_layouts_as_maps(op: Op) -> None:
    for value in op.defined_values():
        value.type = _without_strided(value.type)
    op.attrs |= {name: _without_strided(type) for name, type in op.attrs.items() if isinstance(type, Type)}


def _without_strided(type: Type) -> Type:
    """MLIR 15 has no `strided<[4, 1], offset: ?>`; it writes `(d0, d1)[s0] -> (d0 * 4 + s0 + d1)`."""
    if isinstance(type, FunctionType):
        return FunctionType(*(tuple(map(_without_strided, types)) for types in (type.inputs, type.results)))
    if not isinstance(type, MemRefType) or not isinstance(type.layout, StridedLayout):
        return type
    symbols: list[Symbol] = []

    def term(size: Size) -> AffineExpr:
        if size is not None:
            return as_expr(size)
        symbols.append(Symbol(len(symbols)))
        return symbols[-1]

    address = term(type.layout.offset)
    for dimension, stride in enumerate(type.layout.strides):
        step = Dim(dimension) * term(stride)
        address = address + step if dimension else step + address
    return replace(type, layout=AffineMap(type.rank, len(symbols), (address,)))


def _spell_attributes(op: Op, release: int) -> None:
    """What only the generic form shows: the reverse of `syntax/older.py`."""
    if not op.definition:
        return
    if sizes := op.attrs.pop(SEGMENTS, None):
        elements = tuple(IntAttr(size, sizes.element) for size in sizes.values)
        dense = DenseAttr(elements, VectorType((len(elements),), sizes.element))
        op.attrs["operand_segment_sizes"] = dense if release == 15 else sizes
    for name, value in op.attrs.items():
        if release == 15 and name.startswith("static_") and isinstance(value, IntArray):
            unknown = -1 if name == "static_sizes" else DYNAMIC
            op.attrs[name] = tuple(IntAttr(unknown if n == DYNAMIC else n) for n in value.values)
        if release == 15 and name == "iterator_types":
            op.attrs[name] = tuple(kind.parameter for kind in value)
