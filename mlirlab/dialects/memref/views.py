"""Views: memrefs that are the memory of another memref, and whose type follows from its type."""

import itertools
from dataclasses import replace
from typing import Any

from mlirlab.interfaces.layouts import can_cast, collapsed_type, expanded_type, subview_type
from mlirlab.interfaces.ops import STRUCTURED, VIEW, effects
from mlirlab.interfaces.shapes import reassociation
from mlirlab.interfaces.subsets import Slice
from mlirlab.ir import Op, Trait, Type, Use, Value, is_memref


@VIEW.register("memref.subview")
def _subview(op: Op, old: Any, new: Any) -> Type | None:
    window, view = Slice.of(op), op.result.type
    ones = [dimension for dimension, size in enumerate(window.sizes) if size == 1]
    for dropped in itertools.combinations(ones, old.rank - getattr(view, "rank", 0)):
        before: Any = subview_type(old, window, dropped)
        if (before.shape, before.strided) == (getattr(view, "shape", ()), getattr(view, "strided", None)):
            return subview_type(new, window, dropped)
    return None


@VIEW.register("memref.cast")
def _cast(op: Op, old: Any, new: Any) -> Type | None:
    wanted: Any = op.result.type
    moved: Type = replace(wanted, space=new.space)
    return moved if can_cast(new, moved) else replace(new, shape=wanted.shape, layout=new.strided)


VIEW.register("memref.collapse_shape")(lambda op, old, new: collapsed_type(new, reassociation(op)))
VIEW.register("memref.expand_shape")(
    lambda op, old, new: expanded_type(new, getattr(op.result.type, "shape", ()), reassociation(op))
)


def viewed(value: Value) -> Value:
    """The memref that `value` is, or is a view of, or a view of a view."""
    while value.producer and value.producer in VIEW:
        value = value.producer.operands[0]
    return value


def only_reads(use: Use) -> bool:
    """Whether this use of a memref is known neither to write it nor to pass it on."""
    op = use.op
    if op in STRUCTURED:
        return use in STRUCTURED[op](op).inputs
    if op.name == "memref.copy":
        return use.role == "source"
    passes_on = op.has(Trait.TERMINATOR) or op.regions or any(is_memref(r.type) for r in op.results)
    return not passes_on and effects(op) <= {"read"}
