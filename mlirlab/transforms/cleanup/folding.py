"""Applying folds, and keeping constants in one place."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from mlirlab import dialects
from mlirlab.interfaces.folding import FOLDS
from mlirlab.ir import Block, Builder, Op, Trait
from mlirlab.transforms.steps import Recorder

dialects.load("folds")


def fold_everything(module: Op, recorder: Recorder) -> bool:
    """One sweep in program order, so that an op sees its operands already folded. True if it changed any."""
    changed = False
    for op in list(module.walk()):
        changed |= module.contains(op) and _fold(op, recorder)
    if gather_constants(module):
        recorder.step(
            "Gather the constants", "Each constant is needed only once, at the start of its function."
        )
    return changed


def _fold(op: Op, recorder: Recorder) -> bool:
    for fold in FOLDS.get(op) or ():
        replacement = fold(op, Builder.before(op))
        if replacement is not None:
            if replacement is not op.results:  # otherwise the op itself was changed
                op.replace_with(list(replacement))
            recorder.step(f"Fold {op.name}", (fold.__doc__ or "").partition("\n")[0])
            return True
    return False


def gather_constants(root: Op, movable: Callable[[Op], bool] = lambda op: True) -> bool:
    """Move constants to the start of their function, where equal ones become one. True if any moved."""
    homes: dict[Block, dict[Any, Op]] = {}
    ends: dict[Block, Op] = {}
    changed = False
    for op in root.walk():
        home = _home(op) if op.has(Trait.CONSTANT) else None
        if home is None:
            continue
        gathered, key = homes.setdefault(home, {}), frozenset(op.attrs.items())
        in_place = op.block is home and op.previous is ends.get(home)
        if key in gathered and movable(op):
            op.replace_with(gathered[key].results)
            changed = True
        elif in_place or movable(op):
            if not in_place:
                home.insert(op, ends[home].next if home in ends else home.first)
            gathered.setdefault(key, op)
            ends[home], changed = op, changed or not in_place
    return changed


def _home(constant: Op) -> Block | None:
    """The entry block of the nearest region that may not, or might not, use values from outside."""
    for op in constant.ancestors():
        parent = op.parent
        if parent and op.block and op.block.region and (parent.has(Trait.ISOLATED) or not parent.definition):
            return op.block.region.blocks[0]
    return None
