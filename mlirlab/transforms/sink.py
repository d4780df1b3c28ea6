"""Sinking: a value that is cheap to compute again inside a launch need not be passed to the kernel."""

from __future__ import annotations

from mlirlab.dialects.gpu.launch import captured_values, launches
from mlirlab.ir import Builder, Module, Op, Trait, Value
from mlirlab.transforms.steps import Recorder, Transformed

CHEAP = ("memref.dim", "arith.select", "arith.cmpi")
"""Besides constants, these are worth computing again in the kernel, to save a parameter."""


def sink(module: Module) -> Transformed[None]:
    """Copy cheap index computations into each launch, so that they need not be passed to the kernel."""
    return Transformed(module, sink_all)


def sink_all(module: Module, recorder: Recorder) -> None:
    for launch in launches(module):
        captured = captured_values(launch)
        chosen: dict[Op, None] = {}
        for value in captured:
            if value.producer:
                _choose(value.producer, set(captured), chosen)
        builder, copies = Builder.at_start(launch.body), {}  # type: ignore[var-annotated]
        for op in chosen:
            copy = builder.insert(op.clone(copies))
            for old, new in zip(op.results, copy.results, strict=True):
                old.replace_uses(new, lambda use: use.op is not launch and launch.contains(use.op))  # noqa: B023
            recorder.step(
                f"Sink {op.results[0]!r}",
                f"{op.name} is cheap, and needs nothing that the kernel does not get anyway.",
            )


def _choose(op: Op, captured: set[Value], chosen: dict[Op, None]) -> bool:
    """Add `op` behind what it needs, if each of its operands can be sunk or is a parameter already."""
    if op not in chosen and (op.has(Trait.CONSTANT) or op.name in CHEAP):
        if all(
            (value.producer and _choose(value.producer, captured, chosen)) or value in captured
            for value in op.operands
        ):
            chosen[op] = None
    return op in chosen
