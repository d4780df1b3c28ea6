"""What tensors and buffers share about shapes: indexing, dynamic sizes and reshapes."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from mlirlab.interfaces.ods import AN_INDEX, DOWNGRADE, INTEGER, SINCE, array_of, define, mixed, require
from mlirlab.interfaces.ops import shape_of
from mlirlab.interfaces.subsets import static
from mlirlab.ir import (
    DYNAMIC,
    Builder,
    IntArray,
    Op,
    ShapedType,
    Trait,
    TypeConstraint,
    UnrankedType,
    Value,
    element_type,
    ints,
    is_memref,
    product,
)
from mlirlab.syntax.forms import UPGRADE


def size_of(builder: Builder, value: Value, dimension: int) -> int | Value:
    """The size of one dimension: a number if the type has it, else a `dim` op."""
    size = shape_of(value)[dimension]
    if size is not None:
        return size
    name = "memref.dim" if is_memref(value.type) else "tensor.dim"
    return builder.create(name, source=value, index=builder.index(dimension), name="dim").result


def dynamic_sizes(builder: Builder, value: Value) -> list[Value]:
    """One value for each `?` in the type."""
    sizes = (size_of(builder, value, dimension) for dimension in range(len(shape_of(value))))
    return [size for size in sizes if isinstance(size, Value)]


def static_sizes(value: Value) -> IntArray:
    return IntArray(tuple(DYNAMIC if size is None else size for size in shape_of(value)))


def verify_indices(op: Op, container: str) -> None:
    rank, count = len(shape_of(op.operand(container))), len(op.group("indices"))
    require(rank == count, op, f"incorrect number of indices: expected {rank} but got {count}")


def verify_dynamic_sizes(op: Op, sizes: Sequence[Value]) -> None:
    expected = shape_of(op.results[0]).count(None)
    if len(sizes) != expected:
        raise op.error(f"incorrect number of dynamic sizes, has {len(sizes)}, expected {expected}")


def define_dim(dialect: str, constraint: TypeConstraint) -> None:
    def accepts(type: Any) -> bool:
        return constraint.accepts(type) and (isinstance(type, UnrankedType) or type.rank > 0)

    source = TypeConstraint(f"non-0-ranked or unranked {dialect}", accepts)
    define(
        f"{dialect}.dim",
        "attr-dict $source, $index : type($source)",
        operands={"source": source, "index": AN_INDEX},
        results={"result": AN_INDEX},
        traits=[Trait.PURE, Trait.DIM],
    )


# Reshapes. `[[0, 1], [2]]` says that the first two dimensions on one side are one on the other.


_GROUPS = array_of(array_of(INTEGER))


def reassociation(op: Op) -> list[list[int]]:
    return [ints(group) for group in op.attrs["reassociation"]]


def define_reshapes(dialect: str, constraint: TypeConstraint) -> None:
    shared: dict[str, Any] = {
        "results": {"result": constraint},
        "properties": {"reassociation": _GROUPS},
        "traits": [Trait.PURE],
    }
    collapse = "$src $reassociation attr-dict : type($src) into type($result)"
    expand = "$src $reassociation {{output_shape $output_shape}} attr-dict : type($src) into type($result)"
    define(f"{dialect}.collapse_shape", collapse, operands={"src": constraint}, **shared)
    name = f"{dialect}.expand_shape"
    define(name, expand, operands={"src": constraint, "output_shape": mixed("static_output_shape")}, **shared)
    UPGRADE.register(name)(_add_output_shape)
    DOWNGRADE.register(name)(_drop_output_shape)
    SINCE[name] = 19


def verify_collapse(op: Op) -> None:
    _verify_groups(op, wide=op.operands[0], narrow=op.result)


def verify_expand(op: Op) -> None:
    _verify_groups(op, wide=op.result, narrow=op.operands[0])
    sizes, shape = static(op.mixed("output_shape")), shape_of(op.result)
    if len(sizes) != len(shape):
        raise op.error(f"expected number of static shape dims to be equal to the output rank ({len(shape)})")
    for position, (size, extent) in enumerate(zip(sizes, shape, strict=True)):
        require(extent is None or size == extent, op, f"invalid output shape provided at pos {position}")


def _verify_groups(op: Op, wide: Value, narrow: Value) -> None:
    groups, expanded, collapsed = reassociation(op), shape_of(wide), shape_of(narrow)
    if element_type(wide.type) != element_type(narrow.type):
        raise op.error("expects the same element type on both sides")
    problem = (
        f"expected collapsed rank ({len(collapsed)}) to equal the "
        f"number of reassociation maps ({len(groups)})"
    )
    require(len(groups) == len(collapsed), op, problem)
    if not groups:
        require(all(size == 1 for size in expanded), op, "rank 0 can only be reshaped to and from all ones")
        return
    in_order = all(groups) and list(chain(*groups)) == list(range(len(expanded)))
    require(in_order, op, "expected reassociation indices to be contiguous and to cover every dimension")
    for position, group in enumerate(groups):
        size = product([expanded[dimension] for dimension in group])
        wanted = "dynamic" if size is None else size
        if collapsed[position] != size:
            raise op.error(f"expected dimension {position} of collapsed type to be {wanted}")


def _add_output_shape(op: Op) -> None:
    """Before `output_shape`, a group had at most one dynamic size, which follows from the others."""
    shaped = [isinstance(value.type, ShapedType) for value in (*op.operands, *op.results)]
    is_well_formed = shaped == [True, True] and _GROUPS.accepts(op.attrs.get("reassociation", False))
    if "static_output_shape" in op.attrs or len(op.results) != 1 or not is_well_formed:
        return
    _verify_groups(op, wide=op.result, narrow=op.operands[0])
    builder, shape, sizes = Builder.before(op), shape_of(op.result), []
    for position, group in enumerate(reassociation(op)):
        known = [size for dimension in group if (size := shape[dimension]) is not None]
        if len(group) - len(known) > 1:
            raise op.error("needs an output_shape to split one dimension into several dynamic ones")
        if len(known) < len(group):
            whole, rest = size_of(builder, op.operands[0], position), builder.index(product(known) or 1)
            sizes.append(builder.create("arith.divsi", lhs=whole, rhs=rest, name="size").result)
    op.attrs["static_output_shape"] = static_sizes(op.result)
    op.set_operands([*op.operands, *sizes])


def _drop_output_shape(op: Op, _release: int) -> None:
    del op.attrs["static_output_shape"]
    op.set_operands(op.operands[:1])
