"""What a thread may do with a shared output.

On tensors, a thread sees a shared output as it was before the loop. On buffers, it sees what the other
threads write. The two agree only on the slice that the thread itself inserts. Any other use is a *stray*,
and is right only if it takes the loop's init, which the analysis then keeps apart from the loop's buffer.
"""

from collections.abc import Iterator, Sequence

from mlirlab.analysis.bufferization.state import OneShotAnalysisState
from mlirlab.interfaces.ops import IterArg, is_parallel_loop, loop_of
from mlirlab.interfaces.subsets import EXTRACTION, Slice, extracts_from, is_parallel_insert
from mlirlab.ir import Op, ShapedType, Use, Value


def strays(state: OneShotAnalysisState, shared: Value) -> list[Use]:
    """The uses of a shared output's block argument that may see or spoil what is not the thread's own."""
    destinations = [use for use in shared.uses if is_parallel_insert(use.op) and state.writes(use)]
    own = [Slice.of(use.op) for use in destinations]
    if _has_it_all_to_itself(shared, own):
        return []
    others_write = bool(own) and state.bufferizable(shared.owner).is_parallel_region(shared.owner)
    found = []
    for use in shared.uses:
        touched = _touched(use)
        if use in destinations or (touched and any(window.contains(touched) for window in own)):
            continue
        if state.leads_to_write(use) or (others_write and state.counts_as_read(use)):
            found.append(use)
    return found


def _has_it_all_to_itself(shared: Value, own: list[Slice]) -> bool:
    """Whether the loop has one thread, and that inserts all of the shared output."""
    loop = loop_of(shared.owner)
    if any(count != 1 for count in loop.trip_counts()) or not isinstance(shared.type, ShapedType):
        return False
    maker = next(entry.init.value.producer for entry in loop.iter_args if entry.argument is shared)
    sizes: Sequence[int | Value] = [size for size in shared.type.shape if size is not None]
    if len(sizes) < shared.type.rank and maker and maker in EXTRACTION:
        sizes = Slice.of(maker).sizes
    whole = Slice([0] * len(sizes), sizes, [1] * len(sizes))
    return any(window.same_as(whole) for window in own)


def _touched(use: Use) -> Slice | None:
    """The elements that an op takes from its operand, if it says which."""
    if use.op.name == "tensor.extract":
        indices = use.op.group("indices")
        return Slice(indices, [1] * len(indices), [1] * len(indices))
    return extracts_from(use)


def shared_outputs(state: OneShotAnalysisState, op: Op) -> list[IterArg]:
    if is_parallel_loop(op) and state.bufferizable(op).entries(op):
        return list(loop_of(op).iter_args)
    return []


def uses_for_the_init(state: OneShotAnalysisState, root: Op) -> Iterator[tuple[Use, Use]]:
    """Each use that the release moves from a shared output to its init, with that init.

    Inner loops come first, because their init may be an outer loop's shared output.
    """
    release = state.release
    if not (release.isolate_threads or release.copy_for_parallel_inserts):
        return
    for loop in root.walk(post_order=True):
        for shared in shared_outputs(state, loop):
            moved = strays(state, shared.argument) if release.isolate_threads else []
            if release.copy_for_parallel_inserts:
                moved += [use for use in shared.argument.uses if _is_never_copied(state, use)]
            for use in dict.fromkeys(moved):
                yield use, shared.init


def _is_never_copied(state: OneShotAnalysisState, use: Use) -> bool:
    """If such a use conflicted with an insert, neither of the two could make way."""
    if is_parallel_insert(use.op):
        return use.number == 0 and bool(use.op.previous or use.op.next)
    return state.bufferizable(use.op).always_in_place and bool(state.aliases(use))
