"""Branches, and `cf.assert`."""

from dataclasses import replace

from mlirlab.interfaces.ods import A_BOOL, ANY, INTEGERS, TEXT, define, many, maybe, require
from mlirlab.interfaces.ops import BRANCH_OPERANDS, EFFECTS, VERIFY, always
from mlirlab.ir import I32, IntArray, Op, Trait

WEIGHTS = replace(INTEGERS, read=lambda numbers: IntArray(tuple(numbers), I32))

define(
    "cf.br",
    "successor($destOperands) attr-dict",
    operands={"destOperands": many(ANY)},
    traits=[Trait.PURE, Trait.TERMINATOR],
    successors=1,
)
define(
    "cf.cond_br",
    "$condition {{weights($branch_weights)}}, successor($trueDestOperands), "
    "successor($falseDestOperands) attr-dict",
    operands={"condition": A_BOOL, "trueDestOperands": many(ANY), "falseDestOperands": many(ANY)},
    properties={"branch_weights": maybe(WEIGHTS)},
    traits=[Trait.PURE, Trait.TERMINATOR],
    successors=2,
)

BRANCH_OPERANDS.register("cf.br")(lambda op: [op.uses()])
BRANCH_OPERANDS.register("cf.cond_br")(lambda op: [op.uses("trueDestOperands"), op.uses("falseDestOperands")])


@VERIFY.register("cf.br", "cf.cond_br")
def verify(op: Op) -> None:
    for number, (block, uses) in enumerate(zip(op.successors, BRANCH_OPERANDS[op](op), strict=True)):
        problem = (
            f"branch has {len(uses)} operands for successor #{number}, "
            f"but target block has {len(block.arguments)}"
        )
        require(len(uses) == len(block.arguments), op, problem)
        for argument, use in zip(block.arguments, uses, strict=True):
            problem = f"type mismatch for bb argument #{argument.index} of successor #{number}"
            require(use.value.type == argument.type, op, problem)


define("cf.assert", "$arg, $msg attr-dict", operands={"arg": A_BOOL}, properties={"msg": TEXT})
EFFECTS.register("cf.assert")(always({"write"}))
