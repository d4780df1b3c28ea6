"""When a fused tile may take its slice from the tensor that the loop is building.

That saves a buffer. But the slice must then hold what the original tensor holds, and belong to no other
thread. Both are so if it is the tile that this iteration inserts, and that no other iteration does.
"""

from itertools import pairwise

from mlirlab.dialects.linalg.tiling import tileable
from mlirlab.interfaces.ops import DESTINATIONS, LOOP, IterArg, loop_of
from mlirlab.interfaces.subsets import EXTRACTION, INSERTION, Slice
from mlirlab.interfaces.value_bounds import are_equal, are_equal_in_loops
from mlirlab.ir import BlockArgument, Op, Value
from mlirlab.transforms.tiling.coverage import coverage, loops_between


def may_slice(slice: Op, argument: BlockArgument, tensor: Value) -> bool:
    """Whether a slice of `tensor` can be taken from a loop's `argument` instead."""
    chain = _carried_from(argument, tensor)
    if not chain:
        return False
    outermost = chain[-1].argument.owner
    loops = [loop_of(op) for op in loops_between(argument.owner, outermost)]
    if all(count == 1 for loop in loops for count in loop.trip_counts()):
        return True
    if is_overwritten(slice):
        return True
    windows = _inserted(chain)
    if windows is None or not all(same_window(window, Slice.of(slice)) for window in windows):
        return False
    reach = coverage(Slice.of(slice), tensor, argument.owner, outermost)
    return reach is not None and not reach.repeats


def same_window(first: Slice, second: Slice) -> bool:
    return first.same_as(second, lambda a, b: are_equal(a, b) or are_equal_in_loops(a, b))


def is_overwritten(op: Op) -> bool:
    """Whether `op` is a slice whose elements nobody looks at, such as the destination of a fill."""
    if op not in EXTRACTION:
        return False
    for use in op.result.uses:
        tiling = tileable(use.op)
        outputs = DESTINATIONS[use.op](use.op) if tiling else []
        if not tiling or use not in outputs or tiling.reads(use.number):
            return False
        if not tiling.fills(outputs.index(use)):
            return False
    return True


def _carried_from(value: Value, tensor: Value) -> list[IterArg]:
    """The `iter_args` that hand `tensor` on to `value`, innermost first. Empty if it starts as another."""
    chain = []
    while value is not tensor:
        entries = loop_of(value.owner).iter_args if value.owner in LOOP else ()
        entry = next((entry for entry in entries if entry.argument is value), None)
        if entry is None:
            return []
        chain.append(entry)
        value = entry.init.value
    return chain


def _inserted(chain: list[IterArg]) -> list[Slice] | None:
    """The slices that an iteration changes. None if the loops may change the tensor in any other way."""
    for inner, outer in pairwise(chain):
        if loop_of(outer.argument.owner).parallel or _yielded(outer) is not inner.result:
            return None
    argument = chain[0].argument
    if loop_of(argument.owner).parallel:
        return [Slice.of(op) for op in argument.users if op in INSERTION and not op.results]
    windows, value = [], _yielded(chain[0])
    while value is not argument:
        if value.producer is None or value.producer not in INSERTION:
            return None
        windows.append(Slice.of(value.producer))
        value = value.producer.operands[1]
    return windows


def _yielded(entry: IterArg) -> Value:
    return entry.argument.owner.body.terminator.operands[entry.result.index]
