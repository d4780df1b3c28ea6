"""Where the results of a parallel loop come from, before and after its destinations are captured."""

from typing import Any

import mlirlab
from mlirlab.analysis.verifier import verify
from mlirlab.diagrams.index import Index
from mlirlab.diagrams.palette import Tone
from mlirlab.interfaces.ops import loop_of
from mlirlab.ir import Module, Op
from mlirlab.runtime import Schedule
from mlirlab.runtime.arguments import find_function
from mlirlab.scene.ending import ending_of
from mlirlab.tools.scenes import run_of
from mlirlab_widgets.core.controls import Controls
from mlirlab_widgets.core.programs import Program
from mlirlab_widgets.panels import Mark, Panel, column, grid, listing, note, row
from mlirlab_widgets.panels.prose import NotApplicable
from mlirlab_widgets.views.parts.inputs import Running, parallel_loops, shown_arguments


class Destinations(Running):
    """Swap the inserts of a parallel loop, with and without `shared_outs`, and compare the results.

    The inserts are meant to be concurrent, so their order in the text should not matter.
    """

    title = "Does the order of the inserts matter?"

    def __init__(
        self, program: Program, *arguments: Any, function: str | None = None, swapped: bool = False
    ) -> None:
        super().__init__(program, *arguments, function=function)
        self.swapped = swapped

    def frame(self, ui: Controls) -> Panel:
        swapped = ui.toggle("swapped", "Swap the inserts", self.swapped)
        captured = ui.toggle("captured", "Fix: shared_outs")
        source = ui.source(self.program, suits=parallel_loops)
        if not parallel_loops(source):
            raise NotApplicable("there are no inserts to swap: this view needs an scf.forall")
        call = self.ask_call(ui, source, parallel_loops)
        reference = mlirlab.capture(source).module if captured else source
        module = _with_inserts_reversed(reference) if swapped else reference
        meaning, run = run_of(call, reference, Schedule()), run_of(call, module, Schedule())
        record = run.trace
        if error := meaning.trace.error or record.error:
            raise error

        index = Index(module)
        marks: dict[Any, Tone] = {}
        for loop in parallel_loops(module):
            marks |= {insert.uses("dest")[0]: "write" for insert in _inserts(loop)}
            marks |= {carried.argument: "definition" for carried in loop_of(loop).iter_args}
        wrong = [output.wrong for output in ending_of(run, meaning).outputs[: len(record.results)]]
        returned = find_function(module, call.function).blocks[-1]
        grids = [
            grid(result, marks=[Mark(mask, "wrong")], title=f"`{index.name(value)}`")
            for value, result, mask in zip(returned.terminator.operands, record.results, wrong, strict=False)
        ]
        writes = [it for turn in record.turns for it in turn.accesses if it.buffer.kind == "result"]
        notes = {it.op: f"ends up in `{index.name(it.buffer.value)}`" for it in writes if it.buffer.value}
        return column(
            listing(index, marks=marks, notes=notes, editor="source"),
            row(*grids, tight=True),
            _verdict(swapped, sum(int(mask.sum()) for mask in wrong)),
            shown_arguments(source, call.function, call.arguments),
        )


def _inserts(loop: Op) -> list[Op]:
    return loop.body.terminator.body.ops


def _with_inserts_reversed(module: Module) -> Module:
    copy = module.clone()
    for loop in parallel_loops(copy):
        for insert in reversed(_inserts(loop)):
            loop.body.terminator.body.insert(insert)
    verify(copy)  # with results of different types, the swap is not even valid
    return copy


def _verdict(swapped: bool, wrong: int) -> Panel:
    if not swapped:
        return note("These are the results with the inserts as written. Now swap them.", "muted")
    if wrong:
        return note(
            f"Swapping two lines that run concurrently changed {wrong} of the results' elements.", "wrong"
        )
    return note("The inserts are swapped, and the results are the same.", "good")
