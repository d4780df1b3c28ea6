"""What `TileView` shows: one iteration, the results, the wiring, and the buffers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

import mlirlab
from mlirlab.diagrams.index import Index
from mlirlab.diagrams.palette import Tone
from mlirlab.diagrams.wiring import draw_wiring, wire_tones
from mlirlab.ir import Error, Module, Op, count
from mlirlab.runtime import trace
from mlirlab.tools.check.verdicts import Compared
from mlirlab.transforms.tiling import Tiling
from mlirlab.transforms.tiling.iterations import Iteration, Touch
from mlirlab_widgets.panels import (
    Mark,
    Panel,
    chip,
    column,
    details,
    grid,
    legend,
    listing,
    note,
    picture,
    problem,
    row,
    table,
)
from mlirlab_widgets.views.parts.verdicts import expected_and_actual

MOST_OPS = 8
"""How many ops of an iteration are shown: the last ones."""


def stop(number: int, rounds: Sequence[Iteration]) -> str:
    """An iteration as the slider names it."""
    return f"{number + 1} of {len(rounds)}"


def verdict(tiling: Tiling, outputs: Sequence[Compared], rounds: Sequence[Iteration]) -> Panel:
    wrong, total = (sum(map(measure, (o.wrong for o in outputs))) for measure in (np.sum, np.size))
    first = next((stop(number, rounds) for number, round in enumerate(rounds) if round.spoiled), None)
    if wrong:
        said = note(
            f"**{wrong:,} of {count(total, 'element')} {'is' if wrong == 1 else 'are'} wrong.**", "wrong"
        )
    elif not tiling.miswired or first:
        said = note(f"**On this input, all {count(total, 'element')} are right.**", "good")
    else:
        luck = (
            "no iteration reads there what an earlier one wrote"
            if any(wire.is_read for wire in tiling.miswired)
            else "that op never looks at its elements"
        )
        said = note(f"**The numbers are right, by luck.** An operand is wired wrongly, but {luck}.", "good")
    jump = chip(f"Show where it first goes wrong: {first}", click={"iteration": first}) if first else None
    return row(said, jump, tight=True) if jump else said


def iteration(index: Index, rounds: Sequence[Iteration], at: int) -> Panel:
    """Each op, with the tensors that its operands are cut from."""
    now, rows, remarks = rounds[at], [], []
    for op, touches in list(now.ops.items())[-MOST_OPS:]:
        grids = [_operand(index, touch) for touch in touches]
        if op is list(now.ops)[-1]:
            grids += [_inserted(index, touch) for touch in now.inserts]
        names = ", ".join(map(index.name, op.results))
        heading = f"`{names} = {op.name}`" if names else f"`{op.name}`"
        rows.append(column(note(heading, keys=[index.keys[op]]), row(*grids, tight=True)))
        if repeats := _repeats(rounds, op):
            remarks.append(note(f"{heading} {repeats}."))
    meanings: dict[Tone, str] = {"read": "the tile of an input", "write": "the tile of a destination"}
    meanings |= {"muted": "not inserted yet"} if now.inserts else {}
    meanings |= {"wrong": "an earlier iteration has written here"} if now.spoiled else {}
    where = ", ".join(f"`{index.name(counter)} = {number}`" for counter, number in now.counters.items())
    left_out = f" (the last {MOST_OPS} of {len(now.ops)} ops)" if len(now.ops) > MOST_OPS else ""
    title = f"At {where}{left_out}" if where else "With no loop cut"
    return column(row(*rows, tight=True), *remarks, legend(meanings), title=title)


def _operand(index: Index, touch: Touch) -> Panel:
    marks = [Mark(touch.tile, "write" if touch.writes else "read", index.keys[touch.use.value])]
    title = f"{'outs' if touch.writes else 'ins'}: `{index.name(touch.whole)}`"
    return grid(touch.contents, marks=[*marks, Mark(touch.spoiled, "wrong")], title=title)


def _inserted(index: Index, touch: Touch) -> Panel:
    marks = [
        Mark(~touch.finished & ~touch.tile, "muted"),
        Mark(touch.tile, "write", index.keys[touch.use.op]),
    ]
    title = f"→ inserted into `{index.name(touch.whole)}`"
    return grid(touch.contents, marks=[*marks, Mark(touch.spoiled, "wrong")], title=title)


def _repeats(rounds: Sequence[Iteration], op: Op) -> str:
    """For a fused producer whose tiles overlap: how much more it computes than before."""
    tiles = [
        touch
        for round in rounds
        for touch in round.ops.get(op, ())[-1:]
        if touch.whole is not touch.use.value
    ]
    if op is list(rounds[0].ops)[-1] or len({touch.tile.shape for touch in tiles}) != 1:
        return ""
    done, size = sum(int(touch.tile.sum()) for touch in tiles), tiles[0].tile.size
    return f"computes {done:,} elements over all iterations, for a tensor of {size:,}" if done > size else ""


def comparison(outputs: Sequence[Compared]) -> Panel:
    rows = (expected_and_actual(o.expected, o.actual, o.wrong, o.name * (len(outputs) > 1)) for o in outputs)
    return column(*rows, title="The result of the whole program, before and after tiling")


def wiring(index: Index, tiling: Tiling) -> Panel:
    tones = wire_tones(tiling)
    notes = {
        wire.use.op: f"{wire.operand.op.name} wants {index.name(wire.init)} here, as it was before the loop"
        for wire in tiling.miswired
    }
    function = index.function_around(tiling.tiled[0].block)
    text = listing(index, marks=tones, notes=notes, only=function, title="The tiled program")
    if not tiling.loops:
        return text
    meanings: dict[Tone, str] = {
        "write": "a destination; only that of the loop's own tile is cut from the `iter_arg`",
        "wrong": "moved to the `iter_arg`, though it is no destination of the loop",
        "read": "an input, which keeps the tensor from before the loop",
    }
    return column(
        row(text, picture(draw_wiring(index, tiling), title="Where each operand comes from"), weights=(3, 2)),
        legend({tone: meaning for tone, meaning in meanings.items() if tone in tones.values()}),
    )


def buffers(programs: Mapping[str, Module], shown: Module, call: Sequence[Any]) -> Panel:
    """What each version allocates and copies when it runs, and the code of the one that is `shown`."""
    summary = "Allocations and copies after bufferization"
    try:
        results = {label: mlirlab.bufferize(module) for label, module in programs.items()}
        rows = [[label, *_costs(result.module, call)] for label, result in results.items()]
    except Error as error:
        return details(summary, problem(error))
    label = next(label for label, module in programs.items() if module is shown)
    module = results[label].module
    marks: dict[Op, Tone] = {op: "copy" for op in module.walk() if op.name in ("memref.alloc", "memref.copy")}
    head = ["program", "allocations", "elements allocated", "copies", "elements copied"]
    text = listing(module, marks=marks, prefix="buffers-")
    if len(programs) == 2:  # there are no rules to compare
        return details(summary, table(head, rows), text)
    return column(
        table(head, rows, title=f"{summary}, in one run"), details(f"The bufferized program ({label})", text)
    )


def _costs(module: Module, call: Sequence[Any]) -> list[str]:
    record = trace(module, *call, events=False)
    if record.error and not record.finished:
        raise record.error
    allocated = [int(np.prod(buffer.shape)) for buffer in record.allocations if buffer.kind == "alloc"]
    copied = [len(turn.accesses[-1].addresses) for turn in record.turns if turn.op.name == "memref.copy"]
    return [f"{number:,}" for number in (len(allocated), sum(allocated), len(copied), sum(copied))]
