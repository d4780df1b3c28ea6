"""Capturing shared outputs: from MLIR 15's parallel loop to the one with `shared_outs`.

The old loop does not list its destinations: they are whichever outside tensors its terminator happens
to insert into. The new loop takes each as an operand, and gives the body a block argument for it.

The block argument stands for the buffer that all threads write. So a use may move there only if it
touches nothing but the thread's own slice. Every other use must go on reading the tensor as it was.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from mlirlab.dialects.scf.older import OLD_LOOP, become_forall
from mlirlab.interfaces.subsets import Slice, extracts_from
from mlirlab.ir import Module, Op, Use, Value
from mlirlab.releases import Release
from mlirlab.transforms.steps import Recorder, Transformed


def capture_loop(loop: Op, rule: Callable[[Use, Op], CapturedUse], recorder: Recorder) -> list[CapturedUse]:
    """Give one loop its `shared_outs`. Upstream: the block arguments of scf::ForallOp."""
    inserts = loop.body.terminator.body.ops  # the terminator has a region, which holds the inserts
    outputs = [_destination_of(insert, loop) for insert in inserts]
    arguments = [loop.body.add_argument(output.type, _name_for(output)) for output in outputs]
    become_forall(loop, list(loop.operands), outputs)  # the old operands are the thread counts
    _tell_of_capture(recorder, outputs)

    decisions = []
    for insert, argument in zip(inserts, arguments, strict=True):
        for use in _uses_of_destination(insert, loop):
            decision = rule(use, insert)
            if decision.moves:
                use.set(argument)
            decisions.append(decision)
            _tell_of_use(recorder, decision)
    return _last_word_on_each_use(decisions)


def judge(use: Use, insert: Op) -> CapturedUse:
    """Whether a use of `insert`'s destination may move to the block argument."""
    if use == insert.use(1):  # operand 0 is the piece, and operand 1 the destination
        return CapturedUse(use, True, "an insert may only write into a shared output")
    taken = extracts_from(use)  # None, unless the op takes a slice of it
    if taken and taken.same_as(Slice.of(insert)):
        return CapturedUse(use, True, "it takes exactly the slice that this thread writes back")
    return CapturedUse(
        use, False, "it may touch elements that other threads write, so it needs the old contents"
    )


# The pass


@dataclass(frozen=True)
class CapturedUse:
    """What became of one use of a destination inside the loop."""

    use: Use
    moves: bool
    reason: str

    def __repr__(self) -> str:
        verb = "moves to" if self.moves else "stays on"
        return f"{self.use.op.name} {verb} {self.use.value!r}: {self.reason}"


def capture(module: Module) -> Transformed[list[CapturedUse]]:
    """Give each MLIR 15 loop its `shared_outs`. The evidence says which uses moved, and why."""
    return capture_by(module, judge)


def capture_by(module: Module, rule: Callable[[Use, Op], CapturedUse]) -> Transformed[list[CapturedUse]]:
    """The same with another rule in the place of `judge`, such as a learner's."""

    def rewrite(copy: Module, recorder: Recorder) -> list[CapturedUse]:
        loops = [op for op in copy.walk(post_order=True) if op.name == OLD_LOOP]
        return [decision for loop in loops for decision in capture_loop(loop, rule, recorder)]

    return Transformed(module, rewrite)


def captured_for(release: Release, module: Module) -> Module:
    """The module itself, unless it has an MLIR 15 loop and the release needs `shared_outs`."""
    needed = release.shared_outs and any(op.name == OLD_LOOP for op in module.walk())
    return capture(module).module if needed else module


# Bookkeeping and narration


def _destination_of(insert: Op, loop: Op) -> Value:
    output = insert.operand("dest")
    if loop.contains(output.owner):
        error = insert.error(
            f"writes into {output!r}, which is defined inside the loop and so cannot be shared"
        )
        raise error.note("each thread has its own; define it before the loop", output.span)
    return output


def _name_for(output: Value) -> str:
    return f"shared_{output.name or 'out'}".replace("#", "_")


def _uses_of_destination(insert: Op, loop: Op) -> list[Use]:
    """The insert's own comes first. That of another insert is left out: it gets its own block argument."""
    destinations = [other.use(1) for other in loop.body.terminator.body.ops]
    uses = [insert.use(1)]
    for op in loop.walk():
        if op is not loop:
            uses += [
                use for use in op.uses() if use.value is insert.operand("dest") and use not in destinations
            ]
    return uses


def _last_word_on_each_use(decisions: list[CapturedUse]) -> list[CapturedUse]:
    """If two inserts have one destination, a use may stay for the first and move for the second."""
    last = {decision.use: decision for decision in decisions}
    return [decision for decision in decisions if last[decision.use] is decision]


def _tell_of_capture(recorder: Recorder, outputs: list[Value]) -> None:
    recorder.step(
        "Capture the destinations",
        f"The terminator inserts into {', '.join(map(repr, outputs))}. The loop now lists each destination "
        "as a shared output, with a block argument and a result tied to it. It is not valid until the "
        "inserts use those arguments.",
    )


def _tell_of_use(recorder: Recorder, decision: CapturedUse) -> None:
    op, value = decision.use.op, decision.use.value
    user = f"{op.results[0]!r} = {op.name}" if op.results else op.name
    title = f"Move {user} to {value!r}" if decision.moves else f"Leave {user} on {value!r}"
    recorder.step(title, f"{decision.reason.capitalize()}.")
