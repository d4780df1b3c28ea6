"""When the body of a loop may work in the loop's block argument, and not in the tensor that it starts as."""

import math
from collections.abc import Iterator

from mlirlab.interfaces.ops import DESTINATIONS, LOOP, IterArg, constant_int, loop_of, shape_of, sizes_in
from mlirlab.interfaces.subsets import EXTRACTION, INSERTION, Slice, is_parallel_insert
from mlirlab.interfaces.value_bounds import FORMULA, Sum, apply_map, expand, largest
from mlirlab.ir import Op, Result, Trait, Use, Value
from mlirlab.transforms.capture import judge


def step_back(use: Use) -> Use | None:
    """From a result to the destination or init that it was built on, if it has one."""
    value = use.value
    if not isinstance(value, Result):
        return None
    if value.op in DESTINATIONS:
        return DESTINATIONS[value.op](value.op)[value.index]
    entry = _iter_arg(value)
    return entry.init if entry and _builds_on_its_argument(entry) else None


def start_of(use: Use) -> Use:
    """Follow a tensor back to where it starts."""
    while earlier := step_back(use):
        use = earlier
    return use


def _builds_on_its_argument(entry: IterArg) -> bool:
    end = entry.argument.block.terminator  # that of a parallel loop has only inserts, and no operands
    return not end.operands or start_of(end.use(entry.result.index)).value is entry.argument


def _iter_arg(value: Value) -> IterArg | None:
    entries = loop_of(value.owner).iter_args if value.owner in LOOP else ()
    return next((entry for entry in entries if value in (entry.argument, entry.result)), None)


def is_own_slice(tile: Value, insert: Op) -> bool:
    """Whether `tile` is the very slice that `insert` overwrites, with the contents that it has by then."""
    op = tile.owner
    return op in EXTRACTION and judge(op.use(0), insert).moves and is_untouched(op.operands[0], insert)


def is_untouched(init: Value, insert: Op) -> bool:
    """Whether the destination of `insert` starts as `init`, and no other iteration writes the same slice."""
    dest, made, loops = insert.operands[1], insert.results[:1], []
    while dest is not init and not dest.producer and (entry := _iter_arg(dest)):
        inserts = [op for op in dest.users if is_parallel_insert(op) and op.operands[1] is dest]
        yielded = dest.block.terminator.operands[entry.result.index :][:1]
        if inserts != [insert] and not (yielded and yielded == made):
            return False  # the iteration writes more than this one slice
        loops.append(dest.owner)
        dest, made = entry.init.value, [entry.result]
    if not are_disjoint(Slice.of(insert), loops):
        return False
    # The inner loops may work on a tile of an outer loop.
    outer = [op for tile in made for op in tile.users if loops and op in INSERTION and op.operands[0] is tile]
    return dest is init or any(is_own_slice(dest, op) and is_own_slice(init, op) for op in outer)


def are_disjoint(window: Slice, loops: list[Op]) -> bool:
    """Whether it can be shown that no two iterations of a nest, innermost loop first, share an element."""
    counters: dict[object, tuple[int, float]] = {}  # the step of each, and how many steps it may take
    for loop in map(loop_of, loops):
        for variable, lower, step in zip(loop.induction_variables, loop.lower, loop.steps, strict=True):
            first, last, by = constant_int(lower), largest(variable), constant_int(step) or 1
            counters[variable] = by, math.inf if first is None or last is None else (last - first) // by
    unproven = {variable for variable, (_, steps) in counters.items() if steps > 0}
    for offset, size, stride in zip(*window, strict=True):
        terms, most, gap = expand(offset).terms, largest(size), constant_int(stride)
        if gap == 1:
            unproven -= set(_tile_counters(expand(offset), expand(size), loops))
        others = Sum(0, tuple(term for term in terms if term[0] not in counters)).values()
        varies = any(loops[-1].contains(value.owner) for value in others if loops)
        if most is None or gap is None or gap < 1 or varies:
            continue
        # Like the digits of a number, each counter must step over all that the smaller ones reach.
        digits = {
            t: abs(factor) * counters[t][0] for t, factor in terms if t in counters and counters[t][1] > 0
        }
        reach: float = (most - 1) * gap + 1
        for counter, jump in sorted(digits.items(), key=lambda digit: digit[1]):
            if jump < reach:
                break
            reach += jump * counters[counter][1]
        else:
            unproven -= digits.keys()
    return not unproven


def _tile_counters(offset: Sum, size: Sum, loops: list[Op]) -> Iterator[Value]:
    """The counter that moves `offset` on by a whole tile, for a tile size that is known only at run time."""
    for tile in _limits(size):
        for loop in map(loop_of, loops):
            for variable, step in zip(loop.induction_variables, loop.steps, strict=True):
                starts = [Sum.of(variable) * tile, tile * variable]
                if tile == expand(step):
                    starts.append(Sum.of(variable))
                for start in starts:
                    others = [*tile.values(), *(offset - start).values()]
                    if not any(loops[-1].contains(value.owner) for value in others):
                        yield variable


def _limits(size: Sum) -> set[Sum]:
    """Formulas that a size does not exceed, unless it is 0: each side of a `min`, and `x` in `max(0, x)`."""
    limits, pending = {size}, [size]
    while pending:
        limit = pending.pop()
        op = next((value.producer for value in limit.values() if limit == Sum.of(value)), None)
        if op and op in FORMULA:
            map, pick = FORMULA[op](op)
            sides = set(apply_map(map, [expand(operand) for operand in op.operands])) - {Sum(0)}
            if pick is min or len(sides) == 1:
                pending += sides - limits
                limits |= sides
    return limits


def has_shape_of(use: Use, argument: Value) -> bool:
    """Whether a yielded tensor is certain to be as large as the block argument."""
    entry, start = _iter_arg(argument), start_of(use).value
    models = [argument, *([entry.init.value, start_of(entry.init).value] if entry else [])]
    if use.value.type != argument.type or start.type != argument.type:
        return False
    for axis, size in enumerate(sizes_in(start)):
        op = size.producer if isinstance(size, Value) else None
        is_dim = (
            op and op.has(Trait.DIM) and op.operands[0] in models and constant_int(op.operands[1]) == axis
        )
        is_given = size is not None and any(sizes_in(model)[axis] is size for model in models)
        if shape_of(start)[axis] is None and start not in models and not is_dim and not is_given:
            return False
    return True
