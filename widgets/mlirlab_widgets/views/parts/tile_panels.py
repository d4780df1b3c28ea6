"""What `TileView` says under its scene: the wiring, and the cost of fusion and of buffers."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping

import mlirlab
from mlirlab.diagrams.index import Index
from mlirlab.diagrams.palette import Tone
from mlirlab.ir import Error, Module, Op, Use
from mlirlab.runtime.accesses import size_of
from mlirlab.scene.replay import Replay
from mlirlab.scene.run import Run
from mlirlab.tools.check.inputs import Call
from mlirlab.transforms.tiling.session import Tiling
from mlirlab_widgets.panels import Panel, column, details, listing, note, problem, table


def remarks(tiling: Tiling, replay: Replay) -> Iterator[Panel]:
    if tiling.miswired and replay.ending.is_right:
        luck = "that op never reads its elements"
        if any(wire.is_read for wire in tiling.miswired):
            luck = "no iteration reads there what an earlier one wrote"
        yield note(f"**The numbers are right, by luck.** An operand is wired wrongly, but {luck}.", "focus")
    before, after = _written(replay.meaning), _written(replay.run)
    for op in tiling.fused:
        if (done := after[op.identity]) > (size := before[op.identity]) > 0:
            yield note(f"The fused `{op.name}` computes {done:,} elements in all, for a tensor of {size:,}.")


def _written(run: Run) -> Counter[int]:
    elements: Counter[int] = Counter()
    for touch in run.touches:
        if touch.writes and touch.role == "drawn":
            elements[touch.op.identity] += touch.size
    return elements


def wiring(index: Index, tiling: Tiling) -> Panel:
    tones: dict[Use, Tone] = {wire.use: "read" for wire in tiling.kept}
    tones |= {wire.use: "write" if wire.is_destination else "wrong" for wire in tiling.rewired}
    notes = {
        wire.use.op: f"{wire.operand.op.name} needs {index.name(wire.init)} here, as it was before the loop"
        for wire in tiling.miswired
    }
    return listing(index, marks=tones, notes=notes, only=index.function_around(tiling.tiled[0].block))


def buffers(programs: Mapping[str, Module], shown: Module, call: Call) -> Panel:
    """What each version allocates and copies when it runs, and the code of the one that is `shown`."""
    try:
        results = {label: mlirlab.bufferize(module, 22).module for label, module in programs.items()}
        rows = [[label, *_costs(module, call)] for label, module in results.items()]
    except Error as error:
        return problem(error)
    label = next(label for label, module in programs.items() if module is shown)
    marks: dict[Op, Tone] = {
        op: "copy" for op in results[label].walk() if op.name in ("memref.alloc", "memref.copy")
    }
    head = ["program", "allocations", "elements allocated", "copies", "elements copied"]
    text = listing(results[label], marks=marks, prefix="buffers-")
    return column(
        table(head, rows, title="After bufferization, in one run"),
        details(f"The bufferized program ({label})", text),
    )


def _costs(module: Module, call: Call) -> list[str]:
    record = call.trace(module)
    if record.error and not record.finished:
        raise record.error
    allocated = [math.prod(buffer.shape) for buffer in record.allocations if buffer.kind == "alloc"]
    copied = [size_of(turn.accesses[-1].where) for turn in record.turns if turn.op.name == "memref.copy"]
    return [f"{number:,}" for number in (len(allocated), sum(allocated), len(copied), sum(copied))]
