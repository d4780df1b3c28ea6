"""Which elements a loop's slices reach, found by trying its iterations.

Dimensions that share no counter are tried one by one, so a loop over a million tiles takes thousands of
tries. A size that is only known when the program runs is tried with a few examples.
"""

import itertools
import math
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mlirlab.interfaces.ops import DESTINATIONS, LOOP, constant_int, loop_of, shape_of, sizes_in
from mlirlab.interfaces.subsets import Slice
from mlirlab.interfaces.value_bounds import FORMULA, Entry, value_at
from mlirlab.ir import Const, Op, Result, Trait, Value

_MOST_ITERATIONS = 20_000
_MOST_ELEMENTS = 5_000_000
_MOST_EXAMPLES = 300


class Reach(NamedTuple):
    misses: bool
    """Some element is in no slice."""
    repeats: bool
    """Some element is in two."""


def coverage(window: Slice, whole: Value, inside: Op, container: Op) -> Reach | None:
    """Of a slice at `inside`, over all of `container`. None if it depends on more than the loops."""
    loops = loops_between(inside, container)
    groups: list[list[int]] = []
    counters: list[set[Value]] = []
    for axis, entries in enumerate(zip(*window, strict=True)):
        inputs = _inputs(entries, loops)
        if inputs is None:
            return None
        counters.append(inputs.counters)
        linked = [group for group in groups if any(counters[other] & inputs.counters for other in group)]
        groups = [group for group in groups if group not in linked] + [[axis, *itertools.chain(*linked)]]
    # A loop that tiling has made shares its place in the source with its inserts.
    from_tiling = container.span is not None and container.span == container.body.terminator.span
    misses = repeats = False
    for axes in groups:
        reach = _reach(window, whole, axes, loops, from_tiling)
        if reach is None:
            return None
        misses, repeats = misses or reach.misses, repeats or reach.repeats
    for loop in map(loop_of, loops):
        for counter, count in zip(loop.induction_variables, loop.trip_counts(), strict=True):
            if not any(counter in used for used in counters):
                misses, repeats = misses or count == 0, repeats or count not in (0, 1)
    return Reach(misses, repeats)


def _reach(window: Slice, whole: Value, axes: list[int], loops: list[Op], from_tiling: bool) -> Reach | None:
    """The same for some dimensions of the slice."""
    entries = [part[axis] for axis in axes for part in window]
    lengths = [_length(whole, axis) for axis in axes]
    inputs = _inputs([*entries, *(length for length in lengths if not isinstance(length, tuple))], loops)
    if inputs is None:
        return None
    names = dict.fromkeys([*inputs.unknowns.values(), *(name for name in lengths if isinstance(name, tuple))])
    large = 2 * inputs.largest + len(names) + 3
    misses = repeats = False
    # The unknowns are small, or large enough for several tiles, and each is once larger than another.
    series = [(large, 1), (large + 1, 1), (large, -1), *((small, 0) for small in range(1, 7))]
    for start, step in series if names else [(0, 0)]:
        example: dict[Hashable, int] = dict(zip(names, itertools.count(start, step), strict=False))
        rows, given = _rows(entries, loops, inputs, example), inputs.given(example)
        if rows is None or sum(math.prod(row[1::3]) for row in rows) > _MOST_ELEMENTS:
            return None
        elements = [element for row in rows for element in _elements(row)]
        reached, limits = set(elements), []
        for number, (axis, length) in enumerate(zip(axes, lengths, strict=True)):
            size = window.sizes[axis]
            is_formula = isinstance(size, Result) and size.op.name == "affine.apply"
            if names and from_tiling and not is_formula:  # the tiled op's operands had to agree in size
                limits.append(max((element[number] + 1 for element in reached), default=1))
            elif isinstance(length, tuple):
                limits.append(example[length])
            else:
                limits += value_at([length], given) or [_MOST_ELEMENTS]
        misses = misses or not all(element in reached for element in itertools.product(*map(range, limits)))
        repeats = repeats or len(reached) < len(elements)
    if misses and not all(isinstance(name, tuple) for name in names):
        return None  # the examples may be numbers that the program never has
    return Reach(misses, repeats)


def _elements(row: Sequence[int]) -> list[tuple[int, ...]]:
    """Of a box that is given as an offset, a size and a stride for each dimension."""
    spans = zip(row[::3], row[1::3], row[2::3], strict=True)
    indices = ([offset + n * stride for n in range(size)] for offset, size, stride in spans)
    return list(itertools.product(*indices))


def samples(inside: Op, entries: Sequence[Entry]) -> list[tuple[int, ...]] | None:
    """What some indices can be in the loops around `inside`, for tensors of any size. None if unknown."""
    *_, root = inside.ancestors()
    loops = loops_between(inside, root)
    inputs = _inputs(entries, loops)
    if inputs is None or not all(isinstance(name, tuple) for name in inputs.unknowns.values()):
        return None
    count = 4 * inputs.largest + 16 if inputs.unknowns else 1
    if count > _MOST_EXAMPLES:
        return None
    found: set[tuple[int, ...]] = set()
    for size in range(1, count + 1):
        rows = _rows(entries, loops, inputs, dict.fromkeys(inputs.unknowns.values(), size))
        if rows is None:
            return None
        found.update(map(tuple, rows))
    return sorted(found)


def loops_between(inside: Op, container: Op) -> list[Op]:
    """Outermost first, with both ends."""
    return [op for op in itertools.takewhile(container.contains, inside.ancestors()) if op in LOOP][::-1]


def iterations(
    loops: Sequence[Op], given: dict[Value, int], only: Collection[Value] | None = None
) -> list[dict[Value, int]] | None:
    """The induction variables, or `only` some, in each iteration of a nest; None if unknown, or too many."""
    points = [given]
    for op in loops:
        loop = loop_of(op)
        if len(loop.bounds) < len(loop.induction_variables):
            return None
        for variable, entries in loop.bounds.items():
            if only is not None and variable not in only:
                continue
            inner: list[dict[Value, int]] = []
            for point in points:
                bounds = value_at(entries, point)
                if bounds is None or bounds[2] <= 0:
                    return None
                inner += [point | {variable: number} for number in range(*bounds)[: _MOST_ITERATIONS + 1]]
                if len(inner) > _MOST_ITERATIONS:
                    return None
            points = inner
    return points


# What an index is computed from


@dataclass
class _Inputs:
    counters: set[Value] = field(default_factory=set)
    unknowns: dict[Value, Hashable] = field(default_factory=dict)
    """The values from outside the loops. Those with the same name here are the same number."""
    largest: int = 1
    """Of the constants."""

    def given(self, example: dict[Hashable, int]) -> dict[Value, int]:
        return {value: example[name] for value, name in self.unknowns.items()}


def _inputs(entries: Sequence[Entry], loops: Sequence[Op]) -> _Inputs | None:
    """None if an entry needs something from inside the loops that is no formula, such as a load."""
    bounds = {counter: entries for op in loops for counter, entries in loop_of(op).bounds.items()}
    inputs, pending, seen = _Inputs(), list(entries), set[Entry]()
    while pending:
        entry = pending.pop()
        if entry in seen:
            continue
        seen.add(entry)
        if isinstance(entry, int) or constant_int(entry) is not None:
            inputs.largest = max(inputs.largest, abs(constant_int(entry) or 0))
            continue
        op, is_inside = entry.producer, bool(loops) and loops[0].contains(entry.owner)
        if entry in bounds:
            inputs.counters.add(entry)
            pending += bounds[entry]
        elif op and op in FORMULA and (is_inside or not FORMULA[op](op).pick or value_at([entry], {})):
            parts = (part for expr in FORMULA[op](op).map.results for part in expr.walk())
            pending += [*op.operands, *(part.value for part in parts if isinstance(part, Const))]
        elif op and op.has(Trait.DIM) and (axis := constant_int(op.operands[1])) is not None:
            if axis not in range(len(shape_of(op.operands[0]))):
                return None
            if (size := sizes_in(op.operands[0])[axis]) is not None:
                pending.append(size)
                continue
            name = _length(op.operands[0], axis)
            source = name[0] if isinstance(name, tuple) else name
            if isinstance(source, Value) and loops and loops[0].contains(source.owner):
                return None
            inputs.unknowns[entry] = entry if isinstance(name, int) else name
        elif is_inside:
            return None
        else:
            inputs.unknowns[entry] = entry
    return inputs


def _length(value: Value, axis: int) -> Entry | tuple[Value, int]:
    """The size of a dimension. If no op computes it, then the oldest value that has it, and the axis."""
    while (size := sizes_in(value)[axis]) is None:
        op = value.owner
        carried = loop_of(op).iter_args if op in LOOP and loop_of(op).parallel else ()
        if isinstance(value, Result) and op in DESTINATIONS:
            value = DESTINATIONS[op](op)[value.index].value
        elif entry := next((entry for entry in carried if value in (entry.argument, entry.result)), None):
            value = entry.init.value
        else:
            return value, axis
    if isinstance(size, Result) and size.op.has(Trait.DIM):
        other = constant_int(size.op.operands[1])
        if other is not None and other in range(len(shape_of(size.op.operands[0]))):
            return _length(size.op.operands[0], other)
    return size


def _rows(
    entries: Sequence[Entry], loops: Sequence[Op], inputs: _Inputs, example: dict[Hashable, int]
) -> list[list[int]] | None:
    """The entries in each iteration."""
    points = iterations(loops, inputs.given(example), inputs.counters)
    if points is None:
        return None
    rows = [row for point in points if (row := value_at(entries, point)) is not None]
    return rows if len(rows) == len(points) else None
