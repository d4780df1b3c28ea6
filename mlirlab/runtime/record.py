"""The record of a run. The interpreter writes it, and writing it never changes the run.

All else is derived from it afterwards: races, traces with their traffic, scenes, and the coverage of `check`.
"""

import enum
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from mlirlab.interfaces.semantics.memory import Allocation, Buffer, ThreadId
from mlirlab.interfaces.semantics.protocol import Values
from mlirlab.interfaces.semantics.values import Tensor
from mlirlab.ir import Block, Op
from mlirlab.runtime.accesses import Access, take

ROOM = 400_000_000
"""The bytes of values that a record keeps. After that, it only notes who touches which memory."""
_BYTES_OF_AN_ENTRY = 1_000

Iteration = tuple[tuple[Op, tuple[int, ...]], ...]
"""The loops around an op, outermost first, each with its counters."""


class Detail(enum.IntEnum):
    """How much is recorded. Each level has what the one before it has, and takes longer."""

    BLOCKS = 0
    """The blocks that ran, and the ops that are watched."""
    THREADS = 1
    """Where threads touch memory that they share, and when they meet. That is enough to find races."""
    MEMORY = 2
    """Every allocation, and every access with its values."""
    OPS = 3
    """Every op, with its operands and results."""


class Execution(NamedTuple):
    """One op has finished. An op with regions comes after the ops inside it."""

    op: Op
    thread: ThreadId
    iteration: Iteration
    operands: Values
    results: Values
    accesses: Sequence[Access]
    rounds: int
    """For a watched op: how often its first block ran."""


class Meeting(NamedTuple):
    """All the threads that `parent` has started are at a barrier, or have ended."""

    parent: ThreadId


class Record:
    def __init__(self, detail: Detail, watched: Collection[Op] = ()) -> None:
        self.detail, self.watched = detail, watched
        self.blocks: set[Block] = set()
        self.threads: dict[ThreadId, None] = {}
        self.sharing: list[Access | Meeting] = []
        self.timeline: list[Allocation | Execution] = []
        self.room = ROOM
        self.pending: list[tuple[Access, Buffer]] = []
        """The accesses of the op that is running."""
        self._rounds: Counter[tuple[Op, tuple[int, ...]]] = Counter()

    def entered(self, thread: ThreadId, block: Block, is_forked: bool) -> None:
        self.blocks.add(block)
        if self.watched and (op := block.owner) in self.watched and block is op.body:
            self._rounds[op, thread.path[:-1] if is_forked else thread.path] += 1

    def allocated(self, allocation: Allocation) -> None:
        if self.detail >= Detail.MEMORY:
            self.timeline.append(allocation)

    def accessed(self, access: Access, buffer: Buffer) -> None:
        """An op is about to touch memory."""
        if access.thread.path and access.buffer.thread is not access.thread:  # else nobody shares it
            self.sharing.append(access)
        if self.detail >= Detail.MEMORY:
            self.pending.append((access, buffer))
            if not access.writes and self.detail >= Detail.OPS:
                self._keep_values(access, buffer)

    def finished(
        self, op: Op, thread: ThreadId, iteration: Iteration, operands: Values, results: Values
    ) -> None:
        for access, buffer in self.pending:
            access.frees = buffer.ended_by is access.op
            if access.writes and not access.frees:
                self._keep_values(access, buffer)
        accesses = [access for access, _ in self.pending]
        self.pending.clear()
        if self.detail >= Detail.OPS and self.room > 0:
            owned = (result.data for result in results if isinstance(result, Tensor))
            self.room -= _BYTES_OF_AN_ENTRY + sum(array.nbytes for array in owned if array.base is None)
        elif op not in self.watched:
            if not accesses:
                return
            operands = results = ()
        rounds = self._rounds.pop((op, thread.path), 0) if op.regions else 0
        self.timeline.append(Execution(op, thread, iteration, operands, results, accesses, rounds))

    def met(self, parent: ThreadId) -> None:
        if self.detail >= Detail.THREADS:
            self.sharing.append(Meeting(parent))

    def _keep_values(self, access: Access, buffer: Buffer) -> None:
        if self.room > 0:
            access.values = Tensor.marked(take(buffer.data, access.where), take(buffer.marks, access.where))
            self.room -= access.values.data.nbytes
