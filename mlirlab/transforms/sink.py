"""Sinking: a value that is cheap to compute again inside a launch need not be passed to the kernel."""

from collections.abc import Sequence
from typing import Any

from mlirlab.dialects.gpu.launch import captured_values, launches
from mlirlab.ir import Builder, Module, Op, Trait, Value
from mlirlab.transforms.steps import Recorder, Transformed

CHEAP = ("memref.dim", "arith.select", "arith.cmpi")
"""Besides constants, these are worth computing again in the kernel, to save a parameter."""

Sunk = dict[Op, dict[Value, Value]]
"""For each launch, from each value that was sunk to its copy inside."""


def sink(module: Module) -> Transformed[Sunk]:
    """Copy cheap index computations into each launch, so that they need not be passed to the kernel."""
    return Transformed(module, sink_all)


def sink_all(module: Module, recorder: Recorder) -> Sunk:
    return {launch: _sink_into(launch, recorder) for launch in launches(module)}


def _sink_into(launch: Op, recorder: Recorder) -> dict[Value, Value]:
    chosen = worth_sinking(captured_values(launch))
    uses = [use for op in launch.walk() if op is not launch for use in op.uses()]
    builder, copies = Builder.at_start(launch.body), dict[Any, Any]()
    for op in chosen:
        builder.insert(op.clone(copies))
    sunk: dict[Value, Value] = {result: copies[result] for op in chosen for result in op.results}
    for use in uses:
        if use.value in sunk:
            use.set(sunk[use.value])
    if sunk:
        recorder.step(
            f"Sink {', '.join(map(repr, sunk))}",
            "The body computes cheap values again for itself, if they need nothing that it does not get "
            "anyway. Each saves one parameter.",
        )
    return sunk


def worth_sinking(captured: Sequence[Value]) -> list[Op]:
    """The cheap ops whose operands are all captured or sunk themselves, each behind those that it needs."""
    available, seen, chosen = set(captured), set[Op](), []
    pending = [(value.producer, 0) for value in reversed(captured)]
    while pending:  # a recursion, written as a loop so that a long chain cannot exhaust the stack
        op, done = pending.pop()
        if op is None or not (op.has(Trait.CONSTANT) or op.name in CHEAP):
            continue
        if op.operands[done - 1] not in available if done else op in seen:
            continue
        seen.add(op)
        if done < len(op.operands):
            pending += [(op, done + 1), (op.operands[done].producer, 0)]
        else:
            chosen.append(op)
            available.update(op.results)
    return chosen
