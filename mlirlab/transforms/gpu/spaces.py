"""Moving a buffer to another kind of memory. Its type changes, and so does that of every view of it."""

from mlirlab.dialects.gpu.launch import add_attribution, address_space
from mlirlab.dialects.memref.views import only_reads
from mlirlab.interfaces.layouts import subview_type
from mlirlab.interfaces.ops import EFFECTS, VIEW, sizes_in
from mlirlab.interfaces.subsets import Slice
from mlirlab.interfaces.value_bounds import largest
from mlirlab.ir import Builder, Error, MemRefType, Op, Type, Use, Value


def move_uses(uses: list[Use], new: Value) -> None:
    """Let these uses take `new`, a memref of the same shape in another memory or layout."""
    pending: list[tuple[Use, Type]] = [(use, use.value.type) for use in uses]
    for use in uses:
        use.set(new)
    while pending:
        use, old = pending.pop()
        op = use.op
        if use.value.type == old:
            continue
        if op in VIEW and (type := VIEW[op](op, old, use.value.type)):
            pending += [(further, op.result.type) for further in op.result.uses]
            op.result.type = type
        elif op not in EFFECTS and not only_reads(use):
            error = op.error(f"needs {use.value!r} to stay a {old}, so it cannot become a {use.value.type}")
            raise error.note("a buffer can move only if it is just viewed, read and written")


def attribution_like(kernel: Op, space: str, model: Value, name: str, builder: Builder) -> Value:
    """A new attribution that can stand for `model`. If that varies in size, a view of one large enough."""
    type, sizes = model.type, sizes_in(model)
    shape = [None if size is None else largest(size) for size in sizes]
    if not isinstance(type, MemRefType) or None in shape:
        error = Error(f"{model!r} cannot go into {space} memory: its size has no known limit", model.span)
        raise error.note("an attribution's size is fixed when the kernel is compiled; tile by a constant")
    whole = MemRefType(tuple(shape), type.element, space=address_space(space))
    if type.is_static:
        return add_attribution(kernel, space, whole, name)
    window = Slice([0] * type.rank, [size or 0 for size in sizes], [1] * type.rank)
    source = add_attribution(kernel, space, whole, f"{name}_room")
    view = subview_type(whole, window)
    return builder.create("memref.subview", [view], name=name, source=source, **window._asdict()).result
