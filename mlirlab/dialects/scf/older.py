"""`scf.foreach_thread`, as MLIR 15 and 16 called `scf.forall`.

MLIR 16's loop has shared outputs, and becomes an `scf.forall` as it is read. In MLIR 15, result `i` is
whatever the `i`-th insert of the terminator writes into. That has no later spelling, so such a loop
stays as it is until the capture transformation runs.
"""

from collections.abc import Sequence
from typing import Any

from mlirlab.dialects.scf.forall import (
    LOOP_TRAITS,
    define_terminator,
    forall_loop,
    read_threads,
    verify_threads,
    write_threads,
)
from mlirlab.interfaces.ods import ANY, DOWNGRADE, INDICES, SINCE, define, many, require
from mlirlab.interfaces.ops import LOOP, VERIFY, LoopLike, constant_int
from mlirlab.ir import DEFINITIONS, I32, INDEX, SEGMENTS, Builder, IntArray, IntAttr, Op, OpaqueAttr, Value
from mlirlab.ir.core import flatten_groups
from mlirlab.syntax.forms import UPGRADE, Form
from mlirlab.syntax.printer import Printer
from mlirlab.syntax.reader import Draft

OLD_LOOP, OLD_TERMINATOR = "scf.foreach_thread", "scf.foreach_thread.perform_concurrently"
THREAD_DIMENSIONS = {IntAttr(number): OpaqueAttr(f"#gpu.thread<{axis}>") for number, axis in enumerate("xyz")}


def read(draft: Draft, counters: Any, counts: Any, bindings: Any, types: Any, blocks: Any, attrs: Any) -> Op:
    shared_types = (types or []) if bindings else []
    body, outputs = read_threads(draft, counters, bindings or [], shared_types, blocks, OLD_TERMINATOR)
    if len(counts) != len(counters):
        raise draft.error(f"expected {len(counters)} thread counts, one for each thread index")
    return draft.finish(draft.uses(counts) + outputs, types or (), attrs, [body])


def write(printer: Printer, op: Op) -> str:
    counts, outputs = _split_operands(op)
    counters = op.body.arguments[: len(counts)]
    text = write_threads(printer, op, outputs)
    arrow = " -> ()" if printer.release == 15 and not op.results else ""
    return f" ({printer.values(counters)}) in ({printer.values(counts)}){arrow}{text}"


def _split_operands(op: Op) -> tuple[list[Value], list[Value]]:
    rank = sum(value.type == INDEX for value in op.operands)
    return op.operands[:rank], op.operands[rank:]


define(
    OLD_LOOP,
    Form(
        '"(" values ")" "in" "(" values ")" ["shared_outs" bindings] ["->" result_types] region attrs',
        read,
        write,
    ),
    operands={"num_threads": INDICES},
    results={"results": many(ANY)},
    traits=LOOP_TRAITS,
    regions=1,
)
define_terminator(OLD_TERMINATOR, OLD_LOOP)


@LOOP.register(OLD_LOOP)
def old_loop(op: Op) -> LoopLike:
    rank = len(op.operands)
    return LoopLike(op, op.body.arguments, [0] * rank, op.operands, [1] * rank, [], parallel=True)


@VERIFY.register(OLD_LOOP)
def verify(op: Op) -> None:
    inserts = verify_threads(op, len(op.operands), 0, OLD_TERMINATOR)
    problem = f"produces {len(op.results)} results, but its terminator yields {len(inserts)} value(s)"
    require(len(inserts) == len(op.results), op, problem)
    for result, insert in zip(op.results, inserts, strict=True):
        type = insert.operand("dest").type
        problem = f"type mismatch between result {result.index} ('{result.type}') and terminator ('{type}')"
        require(result.type == type, op, problem)


@UPGRADE.register(OLD_LOOP)
def upgrade(op: Op) -> None:
    counts, outputs = _split_operands(op)
    if op.attrs.get("thread_dim_mapping") == ():
        del op.attrs["thread_dim_mapping"]
    last = op.body.last if op.regions and op.regions[0].blocks else None
    inserts = last and last.regions and last.regions[0].blocks and last.body.first
    if last and (outputs or not (op.results or inserts)):
        spans = op.operand_spans
        become_forall(op, counts, outputs)
        op.operand_spans = spans


def become_forall(op: Op, counts: Sequence[Value], outputs: Sequence[Value]) -> None:
    """Rename a loop whose body already has a block argument for each of `outputs`."""
    op.name = "scf.forall"
    if op.body.terminator.name == OLD_TERMINATOR:
        op.body.terminator.name = "scf.forall.in_parallel"
    op.attrs.pop("operand_segment_sizes", None)
    rank = len(counts)
    groups = {"dynamicLowerBound": [0] * rank, "dynamicUpperBound": counts, "dynamicStep": [1] * rank}
    op.set_operands(flatten_groups(DEFINITIONS[op.name], groups | {"outputs": outputs}, op.attrs))
    mapping = op.attrs.get("thread_dim_mapping")
    if isinstance(mapping, tuple) and len(mapping) == rank and all(n in THREAD_DIMENSIONS for n in mapping):
        op.attrs["mapping"] = tuple(map(THREAD_DIMENSIONS.get, op.attrs.pop("thread_dim_mapping")))


@DOWNGRADE.register("scf.forall")
def downgrade(op: Op, release: int) -> None:
    loop, builder = forall_loop(op), Builder.before(op)
    if set(map(constant_int, loop.lower)) - {0} or set(map(constant_int, loop.steps)) - {1}:
        raise op.error(f"must start at 0 and step by 1 to be written for MLIR {release}")
    counts, outputs = [builder.index(count) for count in op.mixed("dynamicUpperBound")], op.group("outputs")
    for name in ("staticLowerBound", "staticUpperBound", "staticStep", SEGMENTS):
        del op.attrs[name]
    if release == 15:
        _release_outputs(loop)
        numbers = {dimension: number for number, dimension in THREAD_DIMENSIONS.items()}
        if (mapping := op.attrs.get("mapping")) and all(entry in numbers for entry in mapping):
            op.attrs["thread_dim_mapping"] = tuple(numbers[entry] for entry in op.attrs.pop("mapping"))
    op.name, op.body.terminator.name = OLD_LOOP, OLD_TERMINATOR
    op.set_operands(counts + (outputs if release > 15 else []))
    if release > 15:
        op.attrs[SEGMENTS] = IntArray((len(counts), len(outputs)), I32)


def _release_outputs(loop: LoopLike) -> None:
    """The reverse of capturing: the body goes back to naming its destinations directly."""
    inserts = loop.op.body.terminator.body
    for shared in loop.iter_args:
        writers = [insert for insert in inserts.ops if insert.operand("dest") is shared.argument]
        if len(writers) != 1:
            raise loop.op.error("needs exactly one insert per shared output to be written for MLIR 15")
        inserts.insert(writers[0])  # the order of the inserts is the order of the results
        shared.argument.replace_uses(shared.init.value)
        loop.op.body.remove_argument(shared.argument)


@UPGRADE.register("scf.parallel")
def gather_reductions(op: Op) -> None:
    """Before MLIR 18, each reduction was an op of its own, and an `scf.yield` ended the body."""
    if not (op.regions and op.regions[0].blocks and op.body.last):
        return
    parts = [inner for inner in op.body.ops if inner.name == "scf.reduce"]
    if any(len(part.operands) != 1 for part in parts[:-1]):
        return  # the old op always had one operand, so this is a terminator in the wrong place
    if op.body.last.name == "scf.yield" and not op.body.last.operands:
        parts.append(op.body.last)
    if parts and parts[-1] is op.body.last and (len(parts) > 1 or parts[0].name == "scf.yield"):
        values = [value for part in parts for value in part.operands]
        regions = [region for part in parts for region in part.regions]
        op.body.insert(Op("scf.reduce", values, regions=regions, span=parts[0].span))
        for part in parts:
            part.regions = []
            part.erase()


@DOWNGRADE.register("scf.reduce")
def split_reductions(op: Op, _release: int) -> None:
    for value, region in zip(op.operands, op.regions, strict=True):
        Builder.before(op).insert(Op("scf.reduce", [value], regions=[region]))
    op.name, op.regions = "scf.yield", []
    op.set_operands(())


SINCE["scf.reduce"] = 18
