"""The structured ops whose loops follow from shapes: transpose, broadcast, map and reduce."""

from typing import Any

from mlirlab.dialects.linalg import bodies
from mlirlab.dialects.linalg.structured import (
    OPERANDS_GRAMMAR,
    define_structured,
    implement,
    rank_of,
    scalar_type,
    write_operands,
)
from mlirlab.interfaces.ods import INTEGERS, RANKED_TENSOR, TENSOR_OR_MEMREF, define, many, require
from mlirlab.interfaces.ops import STRUCTURED, Structured, shape_of
from mlirlab.ir import AffineMap, Block, Builder, IntArray, Op, Region, Trait, Value, is_tensor
from mlirlab.syntax.forms import Form
from mlirlab.syntax.printer import Printer
from mlirlab.syntax.reader import Draft

RESULTS = {"result": many(RANKED_TENSOR)}


def _make(draft: Draft, inputs: Any, outputs: Any, attrs: Any) -> Op:
    """The result types are not written: they are those of the tensors in `outs`."""
    ins, outs = draft.typed(inputs), draft.typed(outputs)
    if len(outs) != (len(ins) if draft.name == "linalg.reduce" else 1) or not outs:
        raise draft.error("has the wrong number of 'outs' operands")
    return draft.finish(ins + outs, [out.value.type for out in outs if is_tensor(out.value.type)], attrs)


def _nest(op: Op, maps: list[AffineMap], reduced: Any = ()) -> Structured:
    kinds = ["reduction" if loop in reduced else "parallel" for loop in range(maps[0].dim_count)]
    inputs, outputs = map(op.uses, op.groups())
    return Structured(op, inputs, outputs, maps, kinds)


def _without(rank: int, dimensions: Any) -> AffineMap:
    return AffineMap.projection(rank, [dimension for dimension in range(rank) if dimension not in dimensions])


def _require_shapes(op: Op) -> None:
    """Unlike in a `linalg.generic`, a `?` here only matches another `?`."""
    nest = STRUCTURED[op](op)
    extents: dict[Any, Any] = {}
    for value, map in zip(op.operands, nest.maps, strict=True):
        if rank_of(value) != len(map.results):
            raise op.error(f"expected an operand of rank {len(map.results)}, not '{value.type}'")
        for loop, size in zip(map.positions, shape_of(value), strict=True):
            if extents.setdefault(loop, size) != size:
                raise op.error(f"has operands whose sizes differ in dimension {loop}")


# linalg.transpose and linalg.broadcast only move elements.


def _define_mover(name: str, key: str) -> None:
    def read(draft: Draft, early: Any, inputs: Any, outputs: Any, numbers: Any, attrs: Any) -> Op:
        op = _make(draft, inputs, outputs, early | attrs | {key: IntArray(tuple(numbers))})
        require(len(op.operands) == 2, op, "expected 2 operands")
        bodies.build(op, lambda body: body.inputs[0])
        return op

    def write(printer: Printer, op: Op) -> str:
        return f"{write_operands(printer, op)} {key} = {list(op.attrs[key].values)}{printer.attrs(op, key)}"

    define_structured(
        name,
        Form(f'attrs {OPERANDS_GRAMMAR} "{key}" "=" integers attrs', read, write),
        operands={"input": TENSOR_OR_MEMREF, "init": TENSOR_OR_MEMREF},
        results=RESULTS,
        properties={key: INTEGERS},
    )


_define_mover("linalg.transpose", "permutation")
_define_mover("linalg.broadcast", "dimensions")


def _check_transpose(op: Op) -> None:
    permutation = op.attrs["permutation"].values
    require(sorted(permutation) == list(range(len(permutation))), op, "permutation is not valid")
    _require_shapes(op)


@implement("linalg.transpose", check=_check_transpose)
def transpose_loops(op: Op) -> Structured:
    permutation = op.attrs["permutation"].values
    rank = len(permutation)
    source = AffineMap.projection(rank, list(map(permutation.index, range(rank))))
    return _nest(op, [source, AffineMap.identity(rank)])


def _check_dimensions(op: Op, rank: int) -> None:
    dimensions = op.attrs["dimensions"].values
    fits = all(0 <= dimension < rank for dimension in dimensions) and len(set(dimensions)) == len(dimensions)
    require(fits, op, f"dimensions should be distinct and in the range [0, {rank - 1}]")


def _check_broadcast(op: Op) -> None:
    _check_dimensions(op, rank_of(op.operands[1]))
    _require_shapes(op)


@implement("linalg.broadcast", check=_check_broadcast)
def broadcast_loops(op: Op) -> Structured:
    rank = rank_of(op.operands[1])
    return _nest(op, [_without(rank, op.attrs["dimensions"].values), AffineMap.identity(rank)])


# linalg.map and linalg.reduce have a body. If it is a single op, they just name it: `{ arith.addf }`.


def _payload_operands(op: Op, block: Block) -> list[Value]:
    """A map's payload takes the inputs. A reduction's takes the accumulator first."""
    *inputs, output = block.arguments
    return [output, *inputs] if op.name == "linalg.reduce" else [*inputs]


def read_with_body(draft: Draft, payload: Any, inputs: Any, outputs: Any, *parts: Any) -> Op:
    *dimensions, attrs, explicit = parts
    if draft.name == "linalg.reduce":
        attrs["dimensions"] = IntArray(tuple(dimensions[0]))
    op = _make(draft, inputs, outputs, attrs)
    if (payload is None) == (explicit is None):
        raise draft.error("expected either a payload such as '{ arith.addf }' or a region")
    if payload:
        block = Block(map(scalar_type, op.operands))
        builder, (name, attrs) = Builder(block, span=op.span), payload
        inner = Op(name.value, _payload_operands(op, block), [block.arguments[-1].type], attrs, span=op.span)
        builder.create("linalg.yield", values=builder.insert(inner).results)
    op.regions = [Region([block]) if payload else draft.region(explicit[1], explicit[0])]
    op.regions[0].op = op
    return op


def write_with_body(printer: Printer, op: Op) -> str:
    text = write_operands(printer, op)
    if op.name == "linalg.reduce":
        text += f" dimensions = {list(op.attrs['dimensions'].values)}"
    text += printer.attrs(op, "dimensions")
    match op.body.ops:
        case [inner, last] if inner.definition and not inner.attrs and not inner.regions:
            yields_it = last.operands == inner.results and len(inner.results) == 1
            if yields_it and inner.operands == _payload_operands(op, op.body):
                return f" {{ {inner.name} }}{text}"
    return f"{text}{printer.wrap(2)}{printer.arguments(op.body.arguments)}{printer.region(op.regions[0])}"


PAYLOAD = '["{" NAME attrs "}"]'
define_structured(
    "linalg.map",
    Form(
        f'{PAYLOAD} ["ins" "(" typed_values ")"] "outs" "(" typed_values ")" attrs [arguments region]',
        read_with_body,
        write_with_body,
    ),
    operands={"inputs": many(TENSOR_OR_MEMREF), "init": TENSOR_OR_MEMREF},
    results=RESULTS,
)
define(
    "linalg.reduce",
    Form(
        f'{PAYLOAD} {OPERANDS_GRAMMAR} "dimensions" "=" integers attrs [arguments region]',
        read_with_body,
        write_with_body,
    ),
    operands={"inputs": many(TENSOR_OR_MEMREF), "inits": many(TENSOR_OR_MEMREF)},
    results=RESULTS,
    properties={"dimensions": INTEGERS},
    traits=[Trait.SINGLE_BLOCK, Trait.EQUAL_GROUPS],
    regions=1,
)


@implement("linalg.map", check=_require_shapes)
def map_loops(op: Op) -> Structured:
    return _nest(op, [AffineMap.identity(rank_of(op.operands[-1]))] * len(op.operands))


def _check_reduce(op: Op) -> None:
    require(op.operands, op, "expected at least one input")
    dimensions = op.attrs["dimensions"].values
    if list(dimensions) != sorted(dimensions):
        raise op.error("attribute 'dimensions' should be in increasing order")
    _check_dimensions(op, rank_of(op.operands[0]))
    _require_shapes(op)


@implement("linalg.reduce", check=_check_reduce)
def reduce_loops(op: Op) -> Structured:
    count, rank, reduced = len(op.operands) // 2, rank_of(op.operands[0]), op.attrs["dimensions"].values
    return _nest(op, [AffineMap.identity(rank)] * count + [_without(rank, reduced)] * count, reduced)
