"""The repair of a program that MLIR would miscompile: it spells out the copies that MLIR misses."""

from collections.abc import Iterator, Sequence

from mlirlab.analysis.bufferization.shared_outputs import shared_outputs
from mlirlab.analysis.bufferization.state import OneShotAnalysisState
from mlirlab.interfaces.ops import loop_of
from mlirlab.interfaces.subsets import is_parallel_insert, place_before
from mlirlab.ir import Diagnostic, Error, TensorType, Use
from mlirlab.ir.rewriter import Rewriter
from mlirlab.tools.account.account import Account, Item
from mlirlab.tools.fix.edits import Edit, Rewrite
from mlirlab.transforms.bufferize.copies import new_buffer


def missing_copies(account: Account, _: Sequence[Item]) -> Iterator[Edit]:
    """One for each buffer at a time, since it may take away the later faults of that buffer too."""
    state, repaired = account.analysis.state, set()
    for use in (fault.use for fault in account.faults):
        buffer = state.sharing(use.value)[0]
        if buffer in repaired or not _can_be_copied(state, use):
            continue
        repaired.add(buffer)
        loop = use.value.owner
        shared = next((one for one in shared_outputs(state, loop) if one.argument is use.value), None)
        if shared:
            yield _take_old_contents, use, shared.init in state.in_place
        elif _can_be_made_at(use):
            yield _make_at, use
        else:
            keeps_contents = state.counts_as_read(use) or state.bufferizable(use.op).leaves_elements(use)
            keeps_contents &= bool(state.definitions(use.value))
            yield _copy, use, state, keeps_contents, account.spaces.get(use.value)


def faults_of_script(account: Account) -> list[Diagnostic]:
    """Where MLIR goes wrong as it runs the program's transform script. No rewrite repairs that."""
    module = account.analysis.module
    holders = (op for op in (module, *module.body.ops) if "transform.with_named_sequence" in op.attrs)
    if not any(holders):
        return []
    from mlirlab.tools.script import apply_script  # most programs should not wait for it

    release = account.analysis.state.release
    try:
        result = apply_script(module, release)
    except Error:
        return []  # `opt` says what is wrong with the script
    pads = {op.span for op in module.walk() if op.name == "tensor.pad"}  # those warnings are about mlirlab
    return [it for it in result.warnings if it.severity == "warning" and it.span not in pads]


def _can_be_copied(state: OneShotAnalysisState, use: Use) -> bool:
    """Some writes are meant for that very buffer."""
    is_fixed = state.bufferizable(use.op).always_in_place or is_parallel_insert(use.op)
    return isinstance(use.value.type, TensorType) and not (is_fixed and state.writes(use))


def _can_be_made_at(use: Use) -> bool:
    """Whether it is the only use of a tensor that another block makes out of scalars."""
    maker = use.value.producer
    if not maker or maker.name not in ("tensor.from_elements", "tensor.splat"):
        return False
    return len(use.value.uses) == 1 and maker.block is not place_before(use.op).block


def _make_at(rewriter: Rewriter, use: Use) -> None:
    """It then gets a new buffer each time, and needs no copy."""
    assert use.value.producer
    rewriter.move_before(use.value.producer, place_before(use.op))


def _copy(
    rewriter: Rewriter, use: Use, state: OneShotAnalysisState, keeps_contents: bool, space: str | None
) -> None:
    rewriter.set_operand(use.op, use.number, new_buffer(state, rewriter, use.value, keeps_contents, space))


def _take_old_contents(rewriter: Rewriter, use: Use, init_is_overwritten: bool) -> None:
    """A copy made before the loop lets the loop itself stay in place, which a loop around it may need."""
    loop = use.value.owner
    old = next(shared.init.value for shared in loop_of(loop).iter_args if shared.argument is use.value)
    if init_is_overwritten:
        snapshot = loop.previous
        if not (snapshot and snapshot.name == "bufferization.alloc_tensor" and snapshot.operands == [old]):
            rewriter.set_insertion_point(loop)
            snapshot = rewriter.create("bufferization.alloc_tensor", [old.type], copy=old, name="before_loop")
        old = snapshot.result
    rewriter.set_operand(use.op, use.number, old)


REPAIR = Rewrite(
    "Add the copy or the new buffer that MLIR misses",
    "A bufferization.alloc_tensor always gets a buffer of its own, and so does a tensor that is made "
    "where it is written. Then nothing else is overwritten.",
    missing_copies,
)
