"""A function's blocks and jumps: the path that makes a use invalid, and what a block dominates."""

import os
import re
from typing import Any, NamedTuple

from mlirlab.analysis.dominance import cut_off_by
from mlirlab.analysis.verifier import undominated_use, why_undominated
from mlirlab.diagrams.dominance import draw_dominance
from mlirlab.diagrams.index import Index
from mlirlab.ir import Block, Error, Module, Source, Use, listed
from mlirlab.ir.errors import DominanceError
from mlirlab_widgets.core.controls import Controls
from mlirlab_widgets.core.programs import read
from mlirlab_widgets.panels import Panel, code, column, details, picture, problem
from mlirlab_widgets.panels.prose import say
from mlirlab_widgets.views.scene import WITH_PICTURE
from mlirlab_widgets.views.verifier import Verifier

NOTHING = "nothing"


class ControlFlow(Verifier):
    """The control-flow graph of a program that may have a dominance error. `edits` are as in `Verifier`.

    The reader can take a block away, to see which others can still be reached.
    """

    title = "Is the value defined on every path?"

    def frame(self, ui: Controls) -> Panel:
        source = ui.piece(self.ask_text(ui), None, self.program)
        module, error = self.once(_read_even_if_refused, source)
        index = self.once(Index, module)
        fault = undominated_use(module)
        use = fault or _use_at(index, self.once(_refused_place, self.original))
        blocks = _removable_blocks(index, use)
        removed = ui.choice("without", "Take away", {NOTHING: None, **blocks}) if blocks else None
        clicks = {
            index.keys[block]: {"without": NOTHING if block is removed else name}
            for name, block in blocks.items()
        }
        return column(
            _loss(index, removed) if removed else _verdict(index, use, is_valid=fault is None),
            picture(draw_dominance(module, focus=use, tree=False, without=removed), clicks=clicks),
            details("The program as text", code(source), problem(str(error)) if error else None),
        )

    def _repr_mimebundle_(self, **options: object) -> tuple[dict[str, Any], dict[str, Any]]:
        data, metadata = super()._repr_mimebundle_(**options)
        if os.environ.get(WITH_PICTURE) and not self._covered:
            module, _ = _read_even_if_refused(Source(self.original))
            data["image/svg+xml"] = draw_dominance(module, tree=False).svg
        return data, metadata


class _Place(NamedTuple):
    """Where a use is, in words that most fixes leave as they are."""

    block: str
    op: str
    operand: int


def _read_even_if_refused(source: Source) -> tuple[Module, Error | None]:
    try:
        return read(source), None
    except DominanceError as error:
        if error.module is None:
            raise
        return error.module, error


def _refused_place(text: str) -> _Place | None:
    try:
        module, _ = _read_even_if_refused(Source(text))
    except Error:
        return None
    use = undominated_use(module)
    return _place(Index(module), use) if use else None


def _place(index: Index, use: Use) -> _Place:
    assert use.op.block
    return _Place(index.name(use.op.block), use.op.name, use.number)


def _use_at(index: Index, place: _Place | None) -> Use | None:
    return next((part for part in index.keys if isinstance(part, Use) and _place(index, part) == place), None)


def _removable_blocks(index: Index, use: Use | None) -> dict[str, Block]:
    """By label. Without an entry block nothing would be left."""
    function = index.function_around(use.op.block if use else None)
    regions = (region for op in function.walk() for region in op.regions)
    return {index.name(block): block for region in regions for block in region.blocks[1:]}


def _verdict(index: Index, use: Use | None, is_valid: bool) -> Panel:
    if use is None:
        return say("The program is valid.", "good")
    if is_valid:
        return say(
            f"Every path to the use of {index.name(use)} defines it first, so the program is valid.", "good"
        )
    reason = re.sub(r"\^[\w$.-]+", r"`\g<0>`", why_undominated(use)).replace(" -> ", " → ")
    return say(f"MLIR refuses this program: {reason}.", "wrong")


def _loss(index: Index, removed: Block) -> Panel:
    name, lost = f"`{index.name(removed)}`", [f"`{index.name(block)}`" for block in cut_off_by(removed)]
    if not lost:
        return say(f"With {name} gone, every other block that could be reached still can.", "focus")
    them = "them" if len(lost) > 1 else "it"
    return say(
        f"With {name} gone, {listed(lost)} cannot be reached. Every path to {them} goes through {name}.",
        "focus",
    )
