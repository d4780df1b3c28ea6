"""Running a tiled program, and noting which part of which tensor each iteration reads and writes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlirlab.interfaces.ops import DESTINATIONS, LOOP, loop_of
from mlirlab.interfaces.semantics.numbers import Array
from mlirlab.interfaces.semantics.shapes import slice_reader
from mlirlab.interfaces.subsets import EXTRACTION, INSERTION
from mlirlab.ir import Op, ShapedType, Unsupported, Use, Value
from mlirlab.runtime import Event, trace
from mlirlab.transforms.steps import Transformed
from mlirlab.transforms.tiling.session import Tiling


@dataclass(frozen=True, eq=False)
class Touch:
    """One operand of one op, in one iteration."""

    use: Use
    whole: Value
    """What the operand is a slice of, or else the operand itself."""
    contents: Array
    """Of `whole`. For an insert they are those afterwards."""
    tile: Array
    """True at the elements of `whole` that the operand has."""
    writes: bool
    finished: Array
    """True where earlier iterations have inserted into `whole`."""
    is_exposed: bool
    """The op goes wrong if it meets such an element."""

    @property
    def spoiled(self) -> Array:
        return self.tile & self.finished & self.is_exposed


@dataclass(frozen=True, eq=False)
class Iteration:
    """One run of the innermost loop's body, or one thread."""

    counters: dict[Value, int]
    ops: dict[Op, list[Touch]]
    inserts: list[Touch]

    @property
    def spoiled(self) -> list[Touch]:
        touches = [*(touch for touches in self.ops.values() for touch in touches), *self.inserts]
        return [touch for touch in touches if touch.spoiled.any()]


def iterations(tiled: Transformed[Tiling], function: str, *arguments: Any) -> list[Iteration]:
    """What one call of `tile`, `tile_forall` or `fuse` on one op has made, as it runs on `arguments`."""
    record = trace(tiled.module, function, *arguments)
    if not record.events_complete:
        raise Unsupported("this run is too large to follow tile by tile; try smaller tensors or larger tiles")
    if record.error and not record.finished:
        raise record.error
    evidence, found = tiled.evidence, list[Iteration]()
    shown, watcher, at = {*evidence.tiled, *evidence.fused}, _Watcher(evidence), None
    for event in record.events:
        op, inside = event.op, bool(evidence.loops) and evidence.loops[-1].contains(event.op)
        if evidence.loops and op is evidence.loops[0]:  # it has ended, and may be entered again
            watcher, at = _Watcher(evidence), None
        elif inside and op in EXTRACTION:
            watcher.slices[op.result] = event
        elif op in shown:
            if at != event.iteration or op in found[-1].ops:
                at = event.iteration
                found.append(Iteration(_counters(event), {}, []))
            shaped = (use for use in op.uses() if isinstance(use.value.type, ShapedType))
            found[-1].ops[op] = [watcher.operand(event, use) for use in shaped]
        elif inside and op in INSERTION:
            found[-1].inserts.append(watcher.insert(event))
    return found


class _Watcher:
    """Follows one run of the loops."""

    def __init__(self, evidence: Tiling) -> None:
        self.slices: dict[Value, Event] = {}
        self.built: dict[Value, tuple[Array, Array]] = {}
        """For each `iter_arg` or shared output: its contents so far, and where they have been inserted."""
        self.exposed = {wire.operand for wire in evidence.miswired if wire.is_read}
        self.exposed |= {  # a producer of the destination is meant to come before all inserts there
            wire.operand
            for wire in evidence.rewired
            if wire.is_destination and wire.operand.op in evidence.fused
        }

    def operand(self, event: Event, use: Use) -> Touch:
        if cut := self.slices.get(use.value):
            whole, contents = cut.op.operands[0], cut.operands[0]
            tile = _mask(contents.shape, _window(cut, contents.shape))
        else:
            whole, contents = use.value, event.operands[use.number]
            tile = np.ones(contents.shape, bool)
        finished = self.built[whole][1] if whole in self.built else np.zeros(contents.shape, bool)
        writes = use in DESTINATIONS[use.op](use.op)
        return Touch(use, whole, contents, tile, writes, finished, use in self.exposed)

    def insert(self, event: Event) -> Touch:
        use, (source, start) = event.op.use(1), event.operands[:2]
        contents, finished = self.built.get(use.value) or (start, np.zeros(start.shape, bool))
        contents, tile = np.ma.array(contents, copy=True), _mask(start.shape, _window(event, start.shape))
        contents[tile] = source.ravel()
        self.built[use.value] = contents, finished | tile
        among_threads = not event.op.results
        return Touch(use, use.value, contents, tile, True, finished, among_threads)


def _counters(event: Event) -> dict[Value, int]:
    return {
        counter: number
        for loop, numbers in event.iteration
        if loop in LOOP
        for counter, number in zip(loop_of(loop).induction_variables, numbers, strict=False)
    }


def _window(event: Event, shape: Sequence[int]) -> Sequence[range]:
    return slice_reader(event.op)(event.operands, tuple(shape))


def _mask(shape: Sequence[int], window: Sequence[range]) -> Array:
    mask = np.zeros(shape, bool)
    mask[np.ix_(*(np.array(part, int) for part in window))] = True
    return mask
