"""Branches, and `cf.assert`."""

from __future__ import annotations

from typing import Any

from mlirlab.interfaces.ods import A_BOOL, ANY, INTEGERS, TEXT, define, many, maybe, require
from mlirlab.interfaces.ops import BRANCH_OPERANDS, EFFECTS, VERIFY, always
from mlirlab.ir import I1, I32, IntArray, Op, Trait
from mlirlab.syntax.forms import Form
from mlirlab.syntax.printer import Printer
from mlirlab.syntax.reader import Draft


def read_br(draft: Draft, target: Any, attrs: Any) -> Op:
    return draft.make((), attrs, successors=[target[0]], destOperands=draft.typed(target[1]))


def read_cond_br(draft: Draft, condition: Any, weights: Any, true: Any, false: Any, attrs: Any) -> Op:
    return draft.make(
        attrs=attrs | ({"branch_weights": IntArray(tuple(weights), I32)} if weights else {}),
        successors=[true[0], false[0]],
        condition=draft.use(condition, I1),
        trueDestOperands=draft.typed(true[1]),
        falseDestOperands=draft.typed(false[1]),
    )


def write_targets(printer: Printer, op: Op) -> str:
    targets = [
        printer.names[block] + (f"({printer.typed([use.value for use in uses])})" if uses else "")
        for block, uses in zip(op.successors, BRANCH_OPERANDS[op](op), strict=True)
    ]
    return f" {', '.join(targets)}{printer.attrs(op)}"


def write_cond_br(printer: Printer, op: Op) -> str:
    return f" {printer.value(op.operands[0])},{write_targets(printer, op)}"


define(
    "cf.br",
    Form("successor attrs", read_br, write_targets),
    operands={"destOperands": many(ANY)},
    traits=[Trait.PURE, Trait.TERMINATOR],
    successors=1,
)
define(
    "cf.cond_br",
    Form('VALUE ["weights" "(" integers ")"] "," successor "," successor attrs', read_cond_br, write_cond_br),
    operands={"condition": A_BOOL, "trueDestOperands": many(ANY), "falseDestOperands": many(ANY)},
    properties={"branch_weights": maybe(INTEGERS)},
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
