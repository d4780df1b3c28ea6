"""`scf.forall`: a loop whose iterations are threads, and the shared outputs that they write."""

import re
from collections.abc import Sequence
from typing import Any

from mlirlab.interfaces.ods import (
    ANY,
    ANY_ATTRIBUTE,
    RANKED_TENSOR,
    array_of,
    define,
    many,
    maybe,
    mixed,
    require,
    require_terminator,
)
from mlirlab.interfaces.ops import LOOP, VERIFY, IterArg, LoopLike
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
    types = printer.arrow(op, brackets=True)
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
