"""`affine.load` and `affine.store`, and the rule that makes an index affine.

A *symbol* is a value that stays the same throughout a loop nest. A *dimension* is a symbol, an induction
variable of an affine loop, or an `affine.apply` of dimensions.
"""

import re
from collections.abc import Sequence
from typing import Any

from mlirlab.interfaces.ods import INDICES, MAP, RANKED_MEMREF, define, element_of, require
from mlirlab.interfaces.ops import EFFECTS, SIZES, VERIFY, always, constant_int, shape_of
from mlirlab.ir import AffineMap, MemRefType, Op, Trait, Value
from mlirlab.syntax.forms import Form
from mlirlab.syntax.printer import Printer
from mlirlab.syntax.reader import Draft
from mlirlab.syntax.tree import map_of_values


def is_symbol(value: Value, user: Op) -> bool:
    scope = next(op for op in user.ancestors() if op is not user and _is_scope(op))
    pending, seen = [value], {value}
    while pending:
        value = pending.pop()
        producer = value.producer
        if value.block.owner is scope or not scope.contains(value.block.owner):
            continue
        if producer is None or not producer.has(Trait.PURE):
            return False
        sources = producer.operands
        if producer.has(Trait.DIM) and (maker := sources[0].producer) and maker in SIZES:
            sources = _sizes_asked_for(producer, maker)
        pending += [source for source in sources if source not in seen]
        seen.update(sources)
    return True


def _sizes_asked_for(dim: Op, maker: Op) -> list[Value]:
    """The operands of `maker` that the answer of a `dim` op may depend on."""
    dynamic = [axis for axis, size in enumerate(shape_of(dim.operands[0])) if size is None]
    asked = constant_int(dim.operands[1])
    return [size for axis, size in zip(dynamic, SIZES[maker](maker), strict=False) if asked in (axis, None)]


def _is_scope(op: Op) -> bool:
    return op.has(Trait.ISOLATED) or op.name == "gpu.launch" or not op.definition


def is_dimension(value: Value, user: Op) -> bool:
    pending, seen = [value], {value}
    while pending:
        value = pending.pop()
        owner = value.owner
        if owner.name == "affine.apply":
            pending += [source for source in owner.operands if source not in seen]
            seen.update(owner.operands)
        elif owner.name in ("affine.for", "affine.parallel") and not value.producer:
            if owner.name == "affine.for" and value is not owner.body.arguments[0]:
                return False
        elif owner.definition and not is_symbol(value, user):
            return False
    return True


def verify_map_operands(op: Op, map: AffineMap, operands: Sequence[Value]) -> None:
    if len(operands) != map.dim_count + map.symbol_count:
        raise op.error("expects as many operands as its map has inputs")
    for value in operands[: map.dim_count]:
        require(is_dimension(value, op), op, f"operand {value!r} cannot be used as a dimension id")
    for value in operands[map.dim_count :]:
        require(is_symbol(value, op), op, f"operand {value!r} cannot be used as a symbol")


def with_values(printer: Printer, map: AffineMap, operands: Sequence[Value]) -> list[str]:
    """Each result of the map, with values in the place of `d0` and `s0`."""

    def value(match: re.Match[str]) -> str:
        if match[1] == "d":
            return printer.value(operands[int(match[2])])
        return f"symbol({printer.value(operands[map.dim_count + int(match[2])])})"

    return [re.sub(r"\b([ds])(\d+)", value, str(result)) for result in map.results]


def read(draft: Draft, *parts: Any) -> Op:
    *stored, memref, subscripts, attrs, type = parts
    if not isinstance(type, MemRefType):
        raise draft.error("expected a memref type")
    map, indices = map_of_values(subscripts)
    operands = [*draft.uses(stored, type.element), draft.use(memref, type), *draft.uses(indices)]
    return draft.finish(operands, [] if stored else [type.element], attrs | {"map": map})


def write(printer: Printer, op: Op) -> str:
    named = op.operands[: op.groups()["indices"].start]
    subscripts = ", ".join(with_values(printer, op.attrs["map"], op.group("indices")))
    return f" {printer.values(named)}[{subscripts}]{printer.attrs(op, 'map')}{printer.colon(named[-1].type)}"


_ACCESS = 'VALUE "[" sums "]" attrs ":" type'
define(
    "affine.load",
    Form(_ACCESS, read, write),
    operands={"memref": RANKED_MEMREF, "indices": INDICES},
    results={"result": element_of("memref")},
    properties={"map": MAP},
)
define(
    "affine.store",
    Form(f'VALUE "," {_ACCESS}', read, write),
    operands={"value": element_of("memref"), "memref": RANKED_MEMREF, "indices": INDICES},
    properties={"map": MAP},
)
EFFECTS.register("affine.load")(always({"read"}))
EFFECTS.register("affine.store")(always({"write"}))


@VERIFY.register("affine.load", "affine.store")
def verify(op: Op) -> None:
    fits = len(op.attrs["map"].results) == len(shape_of(op.operand("memref")))
    require(fits, op, "affine map num results must equal memref rank")
    verify_map_operands(op, op.attrs["map"], op.group("indices"))
