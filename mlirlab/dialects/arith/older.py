"""MLIR 15 and 16 had one float maximum and one minimum. Both propagate NaN."""

from mlirlab.dialects.arith.ops import ATOMIC_KINDS
from mlirlab.interfaces.ods import renamed
from mlirlab.ir import IntAttr, Op

renamed("arith.maxf", "arith.maximumf", since=18)
renamed("arith.minf", "arith.minimumf", since=18)


OLD_ATOMIC_KINDS = [
    *("addf", "addi", "assign", "maximumf", "maxs", "maxu", "minimumf", "mins", "minu"),
    *("mulf", "muli", "ori", "andi", "maxnumf", "minnumf"),
]


def renumber_atomic_kinds(module: Op) -> None:
    """For a generic form from before MLIR 22, which put the kinds in alphabetical order."""

    def renumbered(kind: IntAttr) -> IntAttr:
        return IntAttr(ATOMIC_KINDS.index(OLD_ATOMIC_KINDS[kind.value]))

    for op in module.walk():
        if op.name == "memref.atomic_rmw":
            op.attrs["kind"] = renumbered(op.attrs["kind"])
        elif op.name == "affine.parallel":
            op.attrs["reductions"] = tuple(map(renumbered, op.attrs["reductions"]))
