"""Which elements a loop's slices reach, found by trying all its iterations. Only warnings rely on this."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from mlirlab.interfaces.ops import LOOP, loop_of, shape_of
from mlirlab.interfaces.subsets import Slice
from mlirlab.interfaces.value_bounds import value_at
from mlirlab.ir import Op, Trait, Value

_EXAMPLE_SIZE = 12
"""A dynamic size may be anything, so what goes wrong when each is this large does go wrong."""
_MOST_ITERATIONS = 20_000


class Reach(NamedTuple):
    misses: bool
    """Some element is in no slice."""
    repeats: bool
    """Some slice is taken twice."""


def coverage(window: Slice, whole: Value, inside: Op, container: Op) -> Reach | None:
    """Of a slice at `inside`, over all of `container`. None if it depends on more than the loops."""
    loops = [op for op in itertools.takewhile(container.contains, inside.ancestors()) if op in LOOP]
    *_, root = container.ancestors()
    sizes: dict[Value, int] = {}
    for op in root.walk():
        if op.has(Trait.DIM) and value_at(op.results, {}) is None:
            sizes[op.result] = _EXAMPLE_SIZE
    points = iterations(loops[::-1], sizes)
    if points is None:
        return None
    boxes = []
    for point in points:
        box = value_at([*window.offsets, *window.sizes], point)
        if box is None:
            return None
        offsets, lengths = tuple(box[: len(window.offsets)]), tuple(box[len(window.offsets) :])
        if all(length > 0 for length in lengths):
            boxes.append((offsets, lengths))
    reached = sum(math.prod(lengths) for _, lengths in set(boxes))
    total = math.prod(_EXAMPLE_SIZE if size is None else size for size in shape_of(whole))
    return Reach(misses=reached < total, repeats=len(set(boxes)) < len(boxes))


def iterations(loops: Sequence[Op], given: dict[Value, int]) -> list[dict[Value, int]] | None:
    """The induction variables in each iteration of a nest; None if they are unknown, or too many."""
    points = [given]
    for op in loops:
        loop = loop_of(op)
        if len(loop.bounds) < len(loop.induction_variables):
            return None
        for variable, entries in loop.bounds.items():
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
