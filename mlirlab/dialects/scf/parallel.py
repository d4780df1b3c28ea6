"""Loops whose iterations are threads. First comes `scf.forall`, and the shared outputs that it writes."""

import re
from collections.abc import Sequence
from typing import Any

from mlirlab.interfaces.ods import (
    ANY,
    ANY_ATTRIBUTE,
    INDICES,
    RANKED_TENSOR,
    array_of,
    define,
    many,
    maybe,
    mixed,
    require,
    require_terminator,
)
from mlirlab.interfaces.ops import LOOP, VERIFY, IterArg, LoopLike, constant_int
from mlirlab.ir import INDEX, Block, Op, Region, Trait, Type, Value
from mlirlab.syntax.forms import Form
from mlirlab.syntax.printer import Printer
from mlirlab.syntax.reader import Draft
from mlirlab.syntax.tree import Argument

LOOP_TRAITS = [Trait.RECURSIVE_EFFECTS, Trait.SINGLE_BLOCK, Trait.ALLOCATION_SCOPE]
BOUNDS = ("dynamicLowerBound", "dynamicUpperBound", "dynamicStep")
_DEVICE_ID = re.compile(
    r"#gpu\.(?:block|warpgroup|warp|thread|lane)<(?:[xyz]|(linear_dim_\d))>|#gpu\.m\w+<.*>"
)


def read_threads(
    draft: Draft, counters: Any, bindings: Any, types: Sequence[Type], blocks: Any, terminator: str
) -> tuple[Region, list[Any]]:
    """The body of a parallel loop, and its shared outputs."""
    outputs = draft.uses([outer for _, outer in bindings], types)
    arguments = [Argument(counter, INDEX) for counter in counters]
    arguments += map(Argument, [inner for inner, _ in bindings], types)
    return draft.region(blocks, arguments, lambda: Op(terminator, regions=[Region([Block()])])), outputs


def write_threads(printer: Printer, op: Op, outputs: Sequence[Value]) -> str:
    """The shared outputs, the body and the attributes. A terminator with nothing in it is left out."""
    arguments, terminator = op.body.arguments, op.body.last
    shared = f" shared_outs{printer.bindings(arguments[-len(outputs) :], outputs)}" if outputs else ""
    types = f" -> ({printer.types(op.results)})" if op.results else ""
    elide = ""
    if terminator and terminator.regions and not (terminator.body.first or terminator.attrs or op.results):
        elide = terminator.name
    return shared + types + printer.region(op.regions[0], elide=elide) + printer.attrs(op)


def read_forall(
    draft: Draft, counters: Any, counts: Any, ranges: Any, shared: Any, blocks: Any, attrs: Any
) -> Op:
    if (counts is None) == (ranges is None):
        raise draft.error("expected either 'in (...)' or '= (...) to (...) step (...)'")
    bounds = ranges or ([0] * len(counts), counts, [1] * len(counts))
    if any(len(entries) != len(counters) for entries in bounds):
        raise draft.error(f"expected {len(counters)} bounds, one for each thread index")
    bindings, types = shared or ([], [])
    body, outputs = read_threads(draft, counters, bindings, types, blocks, "scf.forall.in_parallel")
    groups: dict[str, Any] = dict(zip(BOUNDS, map(draft.mixed, bounds), strict=True))
    return draft.make(types, attrs, [body], outputs=outputs, **groups)


def write_forall(printer: Printer, op: Op) -> str:
    loop = forall_loop(op)
    lower, upper, steps = (printer.values(op.mixed(name)) for name in BOUNDS)
    is_normalized = all(start == 0 for start in loop.lower) and all(step == 1 for step in loop.steps)
    bounds = f"in ({upper})" if is_normalized else f"= ({lower}) to ({upper}) step ({steps})"
    threads = write_threads(printer, op, op.group("outputs"))
    return f" ({printer.values(loop.induction_variables)}) {bounds}{threads}"


define(
    "scf.forall",
    Form(
        '"(" values ")" ["in" "(" entries ")"] ["=" "(" entries ")" '
        '"to" "(" entries ")" "step" "(" entries ")"] '
        '["shared_outs" bindings "->" result_types] region attrs',
        read_forall,
        write_forall,
    ),
    operands={
        "dynamicLowerBound": mixed("staticLowerBound"),
        "dynamicUpperBound": mixed("staticUpperBound"),
        "dynamicStep": mixed("staticStep"),
        "outputs": many(RANKED_TENSOR),
    },
    results={"results": many(ANY)},
    properties={"mapping": maybe(array_of(ANY_ATTRIBUTE))},
    traits=LOOP_TRAITS,
    regions=1,
)


def define_terminator(name: str, loop: str) -> None:
    traits = [Trait.PURE, Trait.TERMINATOR, Trait.SINGLE_BLOCK, Trait.NO_TERMINATOR, Trait.GRAPH]
    define(name, "region attr-dict", traits=traits, regions=1, parents=[loop])


define_terminator("scf.forall.in_parallel", "scf.forall")


@LOOP.register("scf.forall")
def forall_loop(op: Op) -> LoopLike:
    """Output `i` is tied to the `i`-th block argument after the thread indices, and to result `i`."""
    lower, upper, steps = map(op.mixed, BOUNDS)
    counters, arguments = op.body.arguments[: len(upper)], op.body.arguments[len(upper) :]
    shared = list(map(IterArg, op.uses("outputs"), arguments, op.results))
    return LoopLike(op, counters, lower, upper, steps, shared, parallel=True)


@VERIFY.register("scf.forall")
def verify_forall(op: Op) -> None:
    outputs, rank = op.group("outputs"), len(op.mixed("dynamicUpperBound"))
    for bounds in ("dynamicLowerBound", "dynamicStep"):
        require(len(op.mixed(bounds)) == rank, op, f"expected {rank} lower bounds and steps")
    problem = f"produces {len(op.results)} results, but has only {len(outputs)} outputs"
    require(len(op.results) == len(outputs), op, problem)
    inserts = verify_threads(op, rank, len(outputs), "scf.forall.in_parallel")
    shared = op.body.arguments[rank:]
    for i, (output, argument, result) in enumerate(zip(outputs, shared, op.results, strict=True)):
        if argument.type != output.type:
            raise op.error(f"type mismatch between {i}-th output and corresponding block argument")
        if result.type != output.type:
            raise op.error(f"type mismatch between {i}-th output and corresponding result")
    for insert in inserts:
        require(insert.operand("dest") in shared, insert, "may only insert into an output block argument")
    verify_mapping(op, rank)


def verify_threads(op: Op, rank: int, shared: int, terminator: str) -> list[Op]:
    """Check the thread indices and the terminator, and return the inserts in it."""
    require(op.regions[0].blocks, op, "region #0 failed to verify constraint: region with 1 blocks")
    problem = f"region expects {rank} arguments for its thread indices, and {shared} for its shared outputs"
    require(len(op.body.arguments) == rank + shared, op, problem)
    for i, counter in enumerate(op.body.arguments[:rank]):
        require(counter.type == INDEX, op, f"expects {i}-th block argument to be an index")
    last = require_terminator(op, terminator)
    require(last.regions[0].blocks and not last.body.arguments, last, "expects one block with no arguments")
    only = "expected only tensor.parallel_insert_slice ops (expected only ParallelCombiningOpInterface)"
    require(all(insert.name == "tensor.parallel_insert_slice" for insert in last.body.ops), last, only)
    return last.body.ops


def verify_mapping(op: Op, rank: int) -> None:
    """A mapping names the piece of hardware, such as `#gpu.thread<x>`, that each dimension runs on."""
    mapping = [str(entry) for entry in op.attrs.get("mapping", ())]
    matches = [_DEVICE_ID.fullmatch(entry) for entry in mapping]
    foreign = [entry.startswith("#") and not entry.startswith("#gpu") for entry in mapping]
    problem = "attribute 'mapping' failed to satisfy constraint: Device Mapping array attribute"
    require(all(a or b for a, b in zip(matches, foreign, strict=True)), op, problem)
    dimensions = [entry for entry in mapping if not entry.startswith("#gpu.mask")]
    require(not mapping or len(dimensions) == rank, op, "mapping attribute size must match op rank")


# `scf.parallel`: threads with no shared outputs, whose values an `scf.reduce` combines.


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
