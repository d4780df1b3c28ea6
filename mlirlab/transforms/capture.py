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
from mlirlab.dialects.slices import Slice
from mlirlab.ir import Module, Op, Use
from mlirlab.releases import Release
from mlirlab.transforms.steps import Recorder, Transformed


@dataclass(frozen=True)
class Verdict:
    """What became of one use of a destination inside the loop."""

    use: Use
    moves: bool
    reason: str

    def __repr__(self) -> str:
        return (
            f"{self.use.op.name} {'moves to' if self.moves else 'stays on'} {self.use.value!r}: {self.reason}"
        )


def capture(module: Module) -> Transformed[list[Verdict]]:
    """Give each MLIR 15 loop its `shared_outs`. The evidence says which uses moved, and why."""
    return capture_by(module, judge)


def capture_by(module: Module, rule: Callable[[Use, Op], Verdict]) -> Transformed[list[Verdict]]:
    """The same with another rule in the place of `judge`, such as a learner's."""

    def rewrite(copy: Module, recorder: Recorder) -> list[Verdict]:
        loops = [op for op in copy.walk(post_order=True) if op.name == OLD_LOOP]
        return [verdict for loop in loops for verdict in _capture_loop(loop, rule, recorder)]

    return Transformed(module, rewrite)


def captured_for(release: Release, module: Module) -> Module:
    """The module itself, unless it has an MLIR 15 loop and the release needs `shared_outs`."""
    needed = release.shared_outs and any(op.name == OLD_LOOP for op in module.walk())
    return capture(module).module if needed else module


def judge(use: Use, insert: Op) -> Verdict:
    """Whether a use of `insert`'s destination may move to the block argument."""
    if use == insert.use(1):
        return Verdict(use, True, "an insert may only write into a shared output")
    if use.op.name == "tensor.extract_slice" and Slice.of(use.op).same_as(Slice.of(insert)):
        return Verdict(use, True, "it takes exactly the slice that this thread writes back")
    return Verdict(use, False, "it may touch elements that other threads write, so it needs the old contents")


def _capture_loop(loop: Op, rule: Callable[[Use, Op], Verdict], recorder: Recorder) -> list[Verdict]:
    inserts = loop.body.terminator.body.ops
    outputs = [insert.operand("dest") for insert in inserts]
    for insert, output in zip(inserts, outputs, strict=True):
        if loop.contains(output.owner):
            error = insert.error(
                f"writes into {output!r}, which is defined inside the loop and so cannot be shared"
            )
            raise error.note("each thread has its own; define it before the loop", output.span)
    arguments = [
        loop.body.add_argument(output.type, f"shared_{output.name or 'out'}".replace("#", "_"))
        for output in outputs
    ]
    become_forall(loop, list(loop.operands), outputs)
    recorder.step(
        "Capture the destinations",
        f"The terminator inserts into {', '.join(map(repr, outputs))}. The loop now lists each destination "
        "as a shared output, with a block argument and a result tied to it. It is not valid until the "
        "inserts use those arguments.",
    )
    verdicts = []
    for insert, argument in zip(inserts, arguments, strict=True):
        output = insert.operand("dest")
        uses = [use for op in loop.walk() if op is not loop for use in op.uses() if use.value is output]
        for use in sorted(uses, key=lambda use: use != insert.use(1)):
            if use.op in inserts and use.number == 1 and use.op is not insert:
                continue  # the destination of another result, which has a block argument of its own
            verdicts.append(verdict := rule(use, insert))
            if verdict.moves:
                use.set(argument)
            action = (
                f"Move {_describe(use)} to {argument!r}"
                if verdict.moves
                else f"Leave {_describe(use)} on {output!r}"
            )
            recorder.step(action, f"{verdict.reason.capitalize()}.")
    final = {verdict.use: verdict for verdict in sorted(verdicts, key=lambda verdict: verdict.moves)}
    return [verdict for verdict in verdicts if final[verdict.use] is verdict]


def _describe(use: Use) -> str:
    return f"{use.op.results[0]!r} = {use.op.name}" if use.op.results else use.op.name
