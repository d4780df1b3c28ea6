"""Deciding which uses of a loop's init, inside the loop, move to its `iter_arg`."""

from __future__ import annotations

from mlirlab.ir import INDEX, Use
from mlirlab.transforms.tiling.loops import Nest
from mlirlab.transforms.tiling.session import Rule, Session, Wire, destinations_only


def wires(nest: Nest, use: Use) -> list[Wire]:
    """One for each `iter_arg` that starts as the used tensor."""
    is_slice = use.op.name == "tensor.extract_slice"
    operand = next(iter(use.op.result.uses), use) if is_slice else use
    return [
        Wire(use, init.value, iter_arg, nest.destinations.get(use.op) == number, operand)
        for number, (init, iter_arg) in enumerate(zip(nest.inits, nest.iter_args, strict=True))
        if init.value is use.value
    ]


def rule_for(session: Session, nest: Nest) -> Rule:
    """The old rule was about `scf.for`. A parallel loop has only ever rewired its destinations."""
    return destinations_only if nest.loops[0].name == "scf.forall" else session.rule


def rewire(session: Session, nest: Nest, is_final: bool = True) -> None:
    """Put each use of an init to the rule."""
    rule, inits, moved = rule_for(session, nest), {init.value for init in nest.inits}, []
    for op in (inner for outer in nest.loops[-1].body.ops for inner in outer.walk()):
        asks_size = op.name == "tensor.dim" and op.result.type == INDEX
        for use in op.uses():
            candidates = wires(nest, use) if use.value in inits and not asks_size else []
            if chosen := next((wire for wire in candidates if rule(wire)), None):
                use.set(chosen.iter_arg)
                moved.append(chosen)
            elif candidates and is_final:
                session.evidence.kept.append(candidates[0])
                _warn_if_sums_are_lost(session, nest, use)
    session.evidence.rewired += moved
    for wire in moved:
        if not wire.is_destination and wire.is_read:
            session.warn(
                wire.operand.op,
                f"this op needs {wire.init!r} as it was before the loop, "
                "but now reads the iter_arg, which earlier iterations may have written to",
            )
    if moved:
        others = sum(not wire.is_destination for wire in moved)
        reason = "A tile's destination is cut from the tensor that the loop is building."
        also = (
            f" This rule also moves {others} use{'s' * (others > 1)} that wanted the original tensor."
            * bool(others)
        )
        session.recorder.step(
            f"Rewire to {', '.join(dict.fromkeys(repr(wire.iter_arg) for wire in moved))}", reason + also
        )


def _warn_if_sums_are_lost(session: Session, nest: Nest, kept: Use) -> None:
    """No release leaves a destination on the init, but a learner's rule may."""
    number = nest.destinations.get(kept.op)
    if number is not None and any(nest.tiling.revisits(number, loop) for loop in nest.repeats):
        session.warn(
            nest.tile.op,
            f"each tile starts from {kept.value!r} again, so the partial results in the iter_arg are lost",
        )
