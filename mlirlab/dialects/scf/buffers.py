"""Branches and loops on buffers.

A loop's block argument is not an alias of its init. The loop as a whole counts as one write of the
init, so the analysis can judge the body by itself.
"""

import itertools
from collections.abc import Iterable, Sequence

from mlirlab.dialects.scf.older import OLD_LOOP
from mlirlab.interfaces.bufferizable import (
    Alias,
    AnalysisState,
    BufferizableOpInterface,
    BufferTypes,
    Rewriter,
    bufferizable,
    drop_results,
    tensor_uses,
)
from mlirlab.interfaces.ods import require
from mlirlab.interfaces.ops import constant_int, loop_of
from mlirlab.ir import BlockArgument, Op, Result, Type, Use, Value, is_memref, is_tensor


def _yields(op: Op) -> list[Op]:
    return [block.terminator for block in op.blocks if block.terminator.name == "scf.yield"]


@bufferizable("scf.yield", "scf.condition")
class Yield(BufferizableOpInterface):
    always_in_place = True

    def aliases(self, use: Use, state: AnalysisState) -> list[Alias]:
        parent = use.op.parent
        if parent is None or parent.name not in ("scf.if", "scf.execute_region"):
            return []
        return [Alias(use, parent.results[use.number], definite=parent.name != "scf.if")]

    def receivers(self, use: Use) -> list[Value]:
        loop, number = use.op.parent, use.number
        if loop and loop.name == "scf.for":
            return [loop.body.arguments[number + 1], loop.results[number]]
        if loop and use.op.name == "scf.condition":
            return [loop.blocks[1].arguments[number - 1], loop.results[number - 1]]
        return [loop.body.arguments[number]] if loop and loop.name == "scf.while" else []

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        parent = op.parent
        assert parent
        feeds_before_region = parent.name == "scf.while" and op.name == "scf.yield"
        receivers: Sequence[Value] = parent.body.arguments if feeds_before_region else parent.results
        passed = op.uses("args") if op.name == "scf.condition" else op.uses()
        for use, receiver in zip(passed, receivers, strict=True):
            rewriter.convert(use, receiver.type)


@bufferizable("scf.execute_region")
class ExecuteRegion(BufferizableOpInterface):
    def check(self, op: Op) -> None:
        require(len(_yields(op)) == 1, op, "without unique scf.yield is not supported")

    def is_writable(self, value: Value) -> bool:
        return True

    def sources(self, value: Value, state: AnalysisState) -> list[Alias]:
        if isinstance(value, BlockArgument):
            return state.incoming(value)
        assert isinstance(value, Result)
        return [alias for end in _yields(value.op) for alias in state.aliases(end.use(value.index))]


@bufferizable("scf.if")
class If(ExecuteRegion):
    exclusive_regions = True

    def check(self, op: Op) -> None:
        pass


class Loop(BufferizableOpInterface):
    holds_buffers = True

    def writes(self, use: Use, state: AnalysisState) -> bool:
        return True

    def is_writable(self, value: Value) -> bool:
        """If the init may not be written, the loop gets a copy of it; the body never needs to know."""
        return True


class SequentialLoop(Loop):
    def is_repetitive_region(self, op: Op, state: AnalysisState) -> bool:
        return True

    def keeps_buffer(self, op: Op, index: int, state: AnalysisState) -> bool:
        """Whether each iteration hands on the very buffer that it got."""
        pairs = [(use, got) for use, got in self.yielded(op) if got and getattr(got, "index", None) == index]
        return len(pairs) == len(op.regions) and all(state.equivalent(use.value, got) for use, got in pairs)


@bufferizable("scf.for")
class For(SequentialLoop):
    def reads(self, use: Use, state: AnalysisState) -> bool:
        """A loop that never runs returns its init, and that is a read."""
        lower, upper = map(constant_int, use.op.operands[:2])
        may_not_run = lower is None or upper is None or upper <= lower
        return may_not_run or state.is_read(use.op.body.arguments[use.number - 2])

    def aliases(self, use: Use, state: AnalysisState) -> list[Alias]:
        body, index = use.op.body, use.number - 3
        same = state.equivalent(body.arguments[index + 1], body.terminator.operands[index])
        return [Alias(use, use.op.results[index], equivalent=same, definite=same)]

    def yielded(self, op: Op) -> Iterable[tuple[Use, Value | None]]:
        return [(use, op.body.arguments[use.number + 1]) for use in tensor_uses(op.body.terminator)]

    def extra_copies(self, op: Op, state: AnalysisState) -> Iterable[Use]:
        """A result may only alias its own init, so a buffer from anywhere else is copied."""

        def is_foreign(value: Value) -> bool:
            return value.owner is op or not op.contains(value.owner)

        return [
            use
            for use, argument in self.yielded(op)
            if any(alias is not argument and is_foreign(alias) for alias in state.sharing(use.value))
        ]

    def buffer_type(self, value: Value, types: BufferTypes) -> Type | None:
        op = value.owner
        index = op.results.index(value) if isinstance(value, Result) else op.body.arguments.index(value) - 1  # type: ignore[arg-type]
        return types.join(value, [op.operands[index + 3], op.body.terminator.operands[index]])

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        rewriter.retype(op)
        for carried in loop_of(op).iter_args:
            rewriter.convert(carried.init, carried.argument.type)

    def finish(self, op: Op) -> None:
        """A buffer that is handed on unchanged need not be carried at all."""
        end = op.body.terminator
        for carried in reversed(loop_of(op).iter_args):
            index = carried.result.index
            if is_memref(carried.argument.type) and end.operands[index] is carried.argument:
                carried.argument.replace_uses(carried.init.value)
                carried.result.replace_uses(carried.init.value)
                op.body.remove_argument(carried.argument)
                end.use(index).remove()
                carried.init.remove()
                carried.result.remove()


@bufferizable("scf.while")
class While(SequentialLoop):
    def aliases(self, use: Use, state: AnalysisState) -> list[Alias]:
        results = use.op.results[use.number : use.number + 1]
        same = self.keeps_buffer(use.op, use.number, state)
        return [Alias(use, result, same, same) for result in results if result.type == use.value.type]

    def yielded(self, op: Op) -> Iterable[tuple[Use, Value | None]]:
        for skipped, region in zip((1, 0), op.regions, strict=True):
            arguments = dict(enumerate(region.blocks[0].arguments, start=skipped))
            yield from ((use, arguments.get(use.number)) for use in tensor_uses(region.blocks[0].terminator))

    def entries(self, op: Op) -> Iterable[tuple[Value, Value]]:
        sides = (zip(region.blocks[0].arguments, op.results, strict=False) for region in op.regions[::-1])
        pairs = itertools.chain(*sides)
        return [(a, result) for a, result in pairs if is_tensor(a.type) and a.type == result.type]

    def extra_copies(self, op: Op, state: AnalysisState) -> Iterable[Use]:
        yielded = tensor_uses(op.body.terminator)
        return [use for use in yielded if not self.keeps_buffer(op, use.number - 1, state)]

    def buffer_type(self, value: Value, types: BufferTypes) -> Type | None:
        assert isinstance(value, Result | BlockArgument)
        op = value.owner
        if isinstance(value, BlockArgument) and value.block is op.body:
            return types.join(value, [op.operands[value.index], _yields(op)[0].operands[value.index]])
        return types.get(op.body.terminator.operands[value.index + 1])

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        rewriter.retype(op)
        for use, argument in zip(op.uses(), op.body.arguments, strict=True):
            rewriter.convert(use, argument.type)


@bufferizable("scf.forall")
class Forall(Loop):
    """A shared output, its block argument and its result are all one buffer."""

    def reads(self, use: Use, state: AnalysisState) -> bool:
        argument = next(shared.argument for shared in loop_of(use.op).iter_args if shared.init == use)
        may_not_run = not all(loop_of(use.op).trip_counts())  # then the result is the operand
        return state.release.shared_outs_always_read or may_not_run or state.is_read(argument)

    def aliases(self, use: Use, state: AnalysisState) -> list[Alias]:
        return [Alias(use, shared.result) for shared in loop_of(use.op).iter_args if shared.init == use]

    def is_parallel_region(self, op: Op) -> bool:
        return any(count is None or count > 1 for count in loop_of(op).trip_counts())

    def is_repetitive_region(self, op: Op, state: AnalysisState) -> bool:
        return state.release.repetitive_threads and self.is_parallel_region(op)

    def buffer_type(self, value: Value, types: BufferTypes) -> Type | None:
        carried = loop_of(value.owner).iter_args
        shared = next(shared for shared in carried if value in (shared.argument, shared.result))
        return types.get(shared.init.value)

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        for shared in loop_of(op).iter_args:
            shared.argument.replace_uses(shared.init.value)
            op.body.remove_argument(shared.argument)
        drop_results(op, op.group("outputs"))
        op.set_group("outputs", [])


@bufferizable(OLD_LOOP)
class ImplicitForall(Forall):
    """MLIR 15's loop has no tensor operands. To find a result's buffer, one must look in the terminator."""

    def sources(self, value: Value, state: AnalysisState) -> list[Alias]:
        assert isinstance(value, Result)
        return state.aliases(value.op.body.terminator.body.ops[value.index].use(1))

    def buffer_type(self, value: Value, types: BufferTypes) -> Type | None:
        return types.get(self.sources(value, types.state)[0].use.value)

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        drop_results(op, [insert.operands[1] for insert in op.body.terminator.body.ops])
