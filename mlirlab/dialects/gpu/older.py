"""The generic forms of MLIR 15 to 18, before clusters and streams, and when a module had a terminator."""

from mlirlab.ir import I32, SEGMENTS, IntArray, Op
from mlirlab.syntax.forms import UPGRADE
from mlirlab.syntax.older import upgrade_attributes


@UPGRADE.register("gpu.launch", "gpu.launch_func")
def add_missing_segments(op: Op) -> None:
    """The clusters' sizes come after the seven groups that every release has, and a stream comes last."""
    upgrade_attributes(op)
    sizes = op.attrs.get(SEGMENTS)
    if isinstance(sizes, IntArray) and len(sizes.values) in (8, 9, 10):
        values = (*sizes.values[:7], 0, 0, 0, *sizes.values[7:])
        op.attrs[SEGMENTS] = IntArray((*values, 0) if len(sizes.values) == 9 else values, I32)


@UPGRADE.register("gpu.module")
def drop_terminator(op: Op) -> None:
    if op.regions and op.regions[0].blocks and op.body.last and op.body.last.name == "gpu.module_end":
        op.body.last.erase()
