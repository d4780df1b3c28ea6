"""What a programmer can do about a conflict."""

from __future__ import annotations

from mlirlab.analysis.bufferization.decisions import Conflict, mention
from mlirlab.analysis.bufferization.state import OneShotAnalysisState
from mlirlab.interfaces.bufferizable import UNKNOWN
from mlirlab.ir import Op, Trait


def way_out(conflict: Conflict, state: OneShotAnalysisState) -> str:
    write, read, loop, value = conflict.write.op, conflict.read, conflict.loop, conflict.definition
    if read is None and state.bufferizable(value.owner) is UNKNOWN:
        return f"write elsewhere; nothing says that the buffers of {value.owner.name} may be written"
    if read is None and not value.producer:
        return f"let the function overwrite {value!r}: drop its `bufferization.writable = false`"
    if read is None:
        return "if the old contents are not needed, write into a tensor.empty"
    if conflict.between_threads:
        return "each thread needs memory of its own; a slice of a shared output costs nothing"
    if loop:
        return "if each round may go on from the last one's result, carry the tensor in iter_args"
    if can_move_above(read.op, write):
        return f"read earlier; move {mention(read.op)} above {mention(write)}"
    return "both the old and the new contents are needed, so two buffers are; only another algorithm helps"


def can_move_above(reader: Op, writer: Op) -> bool:
    """Whether the reader, with whatever it is computed from, could run before the writer."""
    if reader.has(Trait.TERMINATOR) or reader.block is not writer.block or not writer.is_before(reader):
        return False
    needed, pending = {reader}, [reader]
    while pending:
        producers = {value.producer for op in pending.pop().walk() for value in op.operands}
        fresh = [op for op in producers if op and op not in needed]
        needed.update(fresh)
        pending += fresh
    return writer not in needed
