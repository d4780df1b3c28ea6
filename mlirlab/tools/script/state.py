"""The state of a running script: which ops each handle stands for, and which handles are used up."""

from collections.abc import Callable, Sequence

from mlirlab.interfaces.value_bounds import Entry
from mlirlab.ir import INDEX, Block, Error, Interface, Op, Value
from mlirlab.ir.limits import limits
from mlirlab.transforms.tiling.session import Session

Handles = Sequence[list[Op]]


class Script:
    """The state of a running script."""

    def __init__(self, session: Session) -> None:
        self.session, self.release = session, session.release
        self.running: set[Block] = set()
        self.handles: dict[Value, list[Op]] = {}
        self.clock = 0
        self.made: dict[Value, int] = {}
        self.consumed: dict[object, tuple[int, Op]] = {}
        """When each op or handle was last consumed, and by which transform."""

    def run(self, transform: Op) -> None:
        if transform not in TRANSFORMS:
            known = ", ".join(name.rpartition(".")[2] for name in TRANSFORMS.table)
            raise transform.error(f"is not a transform that mlirlab can apply; it has {known}")
        if self.clock > limits.steps // 100:
            raise transform.error(
                f"is still running after {self.clock:,} transforms; {limits.describe('steps')}"
            )
        try:
            results = TRANSFORMS[transform](self, transform)
        except Error as error:
            if error.span != transform.span:
                error.note("while applying this transform", transform.span)
            raise error from None
        self.clock += 1
        for handle, ops in zip(transform.results, results, strict=True):
            self.bind(handle, ops)

    def run_block(self, block: Block, arguments: Handles) -> Handles:
        """Gives what the block yields."""
        if block in self.running:
            raise block.owner.error("includes itself, and recursion is not allowed in named sequences")
        for handle, ops in zip(block.arguments, arguments, strict=True):
            self.bind(handle, ops)
        self.running.add(block)
        try:
            for transform in block.ops[:-1]:
                self.run(transform)
        finally:
            self.running.remove(block)
        return [self.read(block.terminator, handle) for handle in block.terminator.operands]

    def bind(self, handle: Value, ops: list[Op]) -> None:
        promised = str(handle.type).partition('!transform.op<"')[2].removesuffix('">')
        for op in ops:
            if promised and op.name != promised:
                raise handle.owner.error(
                    f"gives an incompatible payload operation name: expected {promised} vs {op.name}"
                )
        self.handles[handle], self.made[handle] = ops, self.clock

    def read(self, transform: Op, handle: Value | None = None) -> list[Op]:
        """By default, the ops of its first operand."""
        handle = handle or transform.operands[0]
        for item in (handle, *self.handles[handle]):
            when, consumer = self.consumed.get(item, (-1, transform))
            if when >= self.made[handle] and consumer is not transform:
                error = transform.error("uses a handle invalidated by a previously executed transform op")
                raise error.note("this transform consumed it, or a handle to the same ops", consumer.span)
        return [op for op in self.handles[handle] if self.session.module.contains(op)]

    def consume(self, transform: Op) -> list[Op]:
        ops = self.read(transform)
        unfused = self.session.evidence.unfused  # each is in a handle once for each use that was left out
        ops = [op for number, op in enumerate(ops) if op not in unfused or op not in ops[:number]]
        for item in (transform.operands[0], *(inner for op in ops for inner in op.walk())):
            self.consumed[item] = self.clock, transform
        return ops

    def size(self, transform: Op, entry: Entry, number: int = 0, count: int = 1) -> Entry:
        """A handle in a list of sizes has, for each of `count` targets, an op that computes the size."""
        if isinstance(entry, int):
            return entry
        ops = self.read(transform, entry)
        if len(ops) != count:
            raise transform.error(
                f"expected as many dynamic size-producing operations ({len(ops)}) as target ops ({count})"
            )
        return index_result(transform, ops[number])


TRANSFORMS: Interface[Callable[[Script, Op], Handles]] = Interface("how it transforms a program")


def index_result(transform: Op, op: Op) -> Value:
    if [result.type for result in op.results] != [INDEX]:
        error = transform.error("expected sizes to be produced by ops with a single index-type result")
        raise error.note("this op", op.span)
    return op.result
