"""Folds: patterns that leave a program simpler and its results as they are."""

from collections.abc import Callable

from mlirlab.interfaces.layouts import can_cast, can_cast_tensor
from mlirlab.interfaces.ops import constant_int, shape_of
from mlirlab.interfaces.patterns import Function, Pattern
from mlirlab.interfaces.subsets import Slice
from mlirlab.interfaces.tiling import cast, extent
from mlirlab.interfaces.value_bounds import known
from mlirlab.ir import Op, Rewriter, ShapedType, Trait, Value, is_memref

FOLDS: list[Pattern] = []


def fold(*names: str) -> Callable[[Function], Function]:
    """Like `mlirlab.pattern`, and `canonicalize` applies it."""

    def register(function: Function) -> Function:
        FOLDS.append(Pattern(function, names))
        return function

    return register


def before_cast(value: Value) -> Value:
    """The operand of a cast that only forgets static sizes. Any other value stays as it is."""
    op = value.producer
    if not op or not op.has(Trait.CAST) or not isinstance(op.operands[0].type, ShapedType):
        return value
    sizes = zip(shape_of(op.operands[0]), shape_of(value), strict=False)
    return op.operands[0] if all(old is not None or new is None for old, new in sizes) else value


def with_constants(window: Slice, whole: Value) -> Slice:
    """The slice with numbers in place of constants, unless the verifier would then find it out of bounds."""
    folded = Slice(*([known(entry) for entry in entries] for entries in window))
    return folded if fits(folded, whole) else window


def fits(window: Slice, whole: Value) -> bool:
    for length, offset, size, stride in zip(shape_of(whole), *window, strict=True):
        if any(isinstance(entry, int) and entry < 0 for entry in (offset, size)):
            return False
        if length is not None and isinstance(offset, int):
            reach = (size - 1) * stride if isinstance(size, int) and isinstance(stride, int) else 0
            if max(offset, offset + reach) >= length:
                return False
    return True


def is_whole(op: Op, whole: Value, part: Value) -> bool:
    """Whether a slice is plainly all of `whole`."""
    shape = shape_of(whole)
    everything = Slice([0] * len(shape), [size or 0 for size in shape], [1] * len(shape))
    return whole.type == part.type and None not in shape and Slice.of(op).same_as(everything)


def known_dimension(op: Op, rewriter: Rewriter) -> None:
    """The size is in the type, or is one that the value was made from."""
    source, dimension = op.operands[0], constant_int(op.operands[1])
    if dimension is None or not 0 <= dimension < len(shape_of(source)):
        return
    mark = op.previous
    size = extent(rewriter, source, dimension)
    if op.previous and size in op.previous.results and op.previous.operands[:1] == [source]:
        while op.previous and op.previous is not mark:  # it is the same question again
            rewriter.erase_op(op.previous)
        return
    rewriter.replace_op(op, rewriter.index(size))


def same_type(op: Op, rewriter: Rewriter) -> None:
    """A cast to the same type does nothing."""
    if op.operands[0].type == op.result.type:
        rewriter.replace_op(op, op.operands)


def cast_of_cast(op: Op, rewriter: Rewriter) -> None:
    """Two casts in a row are one, if the first only forgets sizes."""
    source, type = before_cast(op.operands[0]), op.result.type
    compatible = can_cast if is_memref(type) else can_cast_tensor
    if source is op.operands[0] or not compatible(source.type, type):
        return
    rewriter.replace_op(op, cast(rewriter, source, type))
