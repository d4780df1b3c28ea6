"""The three steps of a Winograd convolution. mlirlab reads, verifies and tiles them, but does not run them.

`fmr(F_4_3)` says that each patch gives `m = 4` outputs of a filter of size `r = 3`, from `m + r - 1` inputs.
"""

from mlirlab.interfaces.ods import define, enumeration, require
from mlirlab.interfaces.ops import DESTINATIONS, VERIFY, shape_of
from mlirlab.ir import I32, Op, Size, TensorType, Trait, TypeConstraint, sizes_agree

VARIANTS = {"F_2_3": (2, 3), "F_4_3": (4, 3), "F_2_5": (2, 5)}
FILTER, INPUT, OUTPUT = (f"linalg.winograd_{step}_transform" for step in ("filter", "input", "output"))


def _of_rank(rank: int) -> TypeConstraint:
    return TypeConstraint(f"{rank}D tensor", lambda type: isinstance(type, TensorType) and type.rank == rank)


def _declare(name: str, operand: str, *ranks: int) -> None:
    given, made = map(_of_rank, ranks)
    define(
        name,
        f"attr-dict fmr($fmr) ins(${operand} : type(${operand})) "
        "outs($output : type($output)) -> type($result)",
        operands={operand: given, "output": made},
        results={"result": made},
        properties={"fmr": enumeration(list(VARIANTS), I32)},
        traits=[Trait.PURE],
    )
    DESTINATIONS.register(name)(lambda op: [op.use(1)])


_declare(FILTER, "filter", 4, 4)
_declare(INPUT, "input", 4, 6)
_declare(OUTPUT, "value", 6, 4)


def variant(op: Op) -> tuple[int, int]:
    """`m` and `r`."""
    return list(VARIANTS.values())[int(op.attrs["fmr"].value)]


@VERIFY.register(FILTER, INPUT, OUTPUT)
def verify_winograd(op: Op) -> None:
    """A height or width of 1 is left alone, which gives the convolution in one dimension."""
    (m, r), given, made = variant(op), shape_of(op.operands[0]), shape_of(op.operands[1])
    patch = m + r - 1
    expected: list[Size]
    if op.name == FILTER:
        if not set(given[1:3]) <= {1, r} or r not in given[1:3]:
            raise op.error("expect filter height and width to be r or 1")
        expected = [*(patch if size == r else 1 for size in given[1:3]), given[3], given[0]]
    elif op.name == INPUT:
        counts = [
            size and (1 if alpha == 1 else (size - r + 1) // m)
            for size, alpha in zip(given[1:3], made, strict=False)
        ]
        expected = [*(1 if alpha == 1 else patch for alpha in made[:2]), *counts, given[0], given[3]]
    else:
        if not set(given[:2]) <= {1, patch, None}:
            raise op.error("expect input height and width to be the patch size or 1")
        sizes = [
            alpha and count and count * (1 if alpha == 1 else m)
            for alpha, count in zip(given, given[2:4], strict=False)
        ]
        expected = [given[4], *sizes, given[5]]
    require(sizes_agree(made, expected), op, "the output shape is not expected")
    require(op.result.type == op.operands[1].type, op, "expected the result to have the type of the output")
