"""`scf.parallel`: threads with no shared outputs, whose values an `scf.reduce` combines."""

from typing import Any

from mlirlab.dialects.scf.forall import LOOP_TRAITS
from mlirlab.interfaces.ods import (
    ANY,
    INDICES,
    define,
    many,
    require,
)
from mlirlab.interfaces.ops import LOOP, VERIFY, LoopLike, constant_int
from mlirlab.ir import INDEX, Op, Trait
from mlirlab.syntax.forms import Form
from mlirlab.syntax.printer import Printer
from mlirlab.syntax.reader import Draft
from mlirlab.syntax.tree import Argument


def read_parallel(draft: Draft, counters: Any, *parts: Any) -> Op:
    *bounds, inits, types, blocks, attrs = parts
    if any(len(values) != len(counters) for values in bounds):
        raise draft.error(f"expected {len(counters)} bounds, one for each induction variable")
    lower, upper, steps = map(draft.uses, bounds)
    body = draft.region(blocks, [Argument(counter, INDEX) for counter in counters], "scf.reduce")
    inits, types = draft.uses(inits or [], types or []), types or ()
    return draft.make(types, attrs, [body], lowerBound=lower, upperBound=upper, step=steps, initVals=inits)


def write_parallel(printer: Printer, op: Op) -> str:
    lower, upper, steps, inits = (printer.values(op.group(name)) for name in op.groups())
    text = f" ({printer.values(op.body.arguments)}) = ({lower}) to ({upper}) step ({steps})"
    if inits:
        text += f" init ({inits})"
    return text + printer.arrow(op) + printer.region(op.regions[0]) + printer.attrs(op)


def read_reduce(draft: Draft, parts: Any, attrs: Any) -> Op:
    """Before MLIR 18, the type stood behind the bracket."""
    if parts is None:
        return draft.make((), attrs)
    values, *types, regions = parts
    operands = draft.uses(values, types[0] if types else [])
    return draft.finish(operands, (), attrs, [draft.region(blocks) for blocks in regions])


def write_reduce(printer: Printer, op: Op) -> str:
    regions = ",".join(printer.region(region, header=True) for region in op.regions)
    if not op.operands:
        return printer.attrs(op)
    if printer.release < 18:
        return f"({printer.values(op.operands)}) : {printer.types(op.operands)}{regions}"
    return f"({printer.typed(op.operands)}){regions}{printer.attrs(op)}"


define(
    "scf.parallel",
    Form(
        '"(" values ")" "=" "(" values ")" "to" "(" values ")" "step" "(" values ")" '
        '["init" "(" values ")"] ["->" result_types] region attrs',
        read_parallel,
        write_parallel,
    ),
    operands={"lowerBound": INDICES, "upperBound": INDICES, "step": INDICES, "initVals": many(ANY)},
    results={"results": many(ANY)},
    traits=LOOP_TRAITS,
    regions=1,
)
define(
    "scf.reduce",
    Form('["(" some_values (":" types)? ")" (":" type)? region_list] attrs', read_reduce, write_reduce),
    operands={"operands": many(ANY)},
    traits=[Trait.TERMINATOR, Trait.RECURSIVE_EFFECTS, Trait.SINGLE_BLOCK],
    regions=None,
    parents=["scf.parallel"],
)
define(
    "scf.reduce.return",
    "$result attr-dict : type($result)",
    operands={"result": ANY},
    traits=[Trait.PURE, Trait.TERMINATOR],
    parents=["scf.reduce"],
)


@LOOP.register("scf.parallel")
def parallel_loop(op: Op) -> LoopLike:
    lower, upper, steps = map(op.group, ("lowerBound", "upperBound", "step"))
    return LoopLike(op, op.body.arguments, lower, upper, steps, [], parallel=True)


@VERIFY.register("scf.parallel")
def verify_parallel(op: Op) -> None:
    lower, upper, steps, inits = map(op.group, op.groups())
    require(len(lower) == len(upper) == len(steps) > 0, op, "needs as many bounds as steps, and at least one")
    for step in map(constant_int, steps):
        require(step is None or step > 0, op, "constant step operand must be positive")
    fits = op.regions[0].blocks and [counter.type for counter in op.body.arguments] == [INDEX] * len(steps)
    require(fits, op, "expects an induction variable of type index for each step")
    last = op.body.terminator
    require(last.name == "scf.reduce", op, "expects body to terminate with 'scf.reduce'")
    types = [[value.type for value in values] for values in (op.results, inits, last.operands)]
    if not types[0] == types[1] == types[2]:
        raise op.error("expects an initial value and a reduction for each result, of its type")


@VERIFY.register("scf.reduce")
def verify_reduce(op: Op) -> None:
    if len(op.regions) != len(op.operands):
        raise op.error("expects number of reduction regions and operands to be the same")
    for value, region in zip(op.operands, op.regions, strict=True):
        fits = (
            region.blocks and [argument.type for argument in region.blocks[0].arguments] == [value.type] * 2
        )
        require(fits, op, f"expected two block arguments with type '{value.type}' in each reduction region")
        last = region.blocks[0].terminator
        fits = last.name == "scf.reduce.return" and last.operands[0].type == value.type
        require(fits, op, f"reduction bodies must end with an 'scf.reduce.return' of type '{value.type}'")
