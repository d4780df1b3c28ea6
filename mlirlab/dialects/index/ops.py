"""The `index` ops."""

from __future__ import annotations

from mlirlab.dialects.arith.ops import INT_PREDICATES, one_is_index
from mlirlab.interfaces.ods import A_BOOL, AN_INDEX, define, keyword_for, number, require
from mlirlab.interfaces.ops import VERIFY
from mlirlab.interfaces.value_bounds import FORMULA
from mlirlab.ir import INDEX, IndexType, IntType, Op, OpaqueAttr, Trait, TypeConstraint

TWINS = {
    "add": "addi",
    "sub": "subi",
    "mul": "muli",
    "divs": "divsi",
    "divu": "divui",
    "rems": "remsi",
    "remu": "remui",
}
CASTS = {"casts": "index_cast", "castu": "index_castui"}
PREDICATES = {word: OpaqueAttr(f"#index<cmp_predicate {word}>") for word in INT_PREDICATES}
OPERANDS = {"lhs": AN_INDEX, "rhs": AN_INDEX}

for name, twin in TWINS.items():
    define(
        f"index.{name}",
        "$lhs, $rhs attr-dict",
        operands=OPERANDS,
        results={"result": AN_INDEX},
        traits=[Trait.PURE],
    )
    if formula := FORMULA.table.get(f"arith.{twin}"):
        FORMULA.register(f"index.{name}")(formula)
for name in CASTS:
    define(
        f"index.{name}",
        "$input attr-dict : type($input) to type($output)",
        operands={
            "input": TypeConstraint("integer or index", lambda type: isinstance(type, IntType | IndexType))
        },
        results={
            "output": TypeConstraint("integer or index", lambda type: isinstance(type, IntType | IndexType))
        },
        traits=[Trait.PURE],
    )
define(
    "index.cmp",
    "$pred($lhs, $rhs) attr-dict",
    operands=OPERANDS,
    results={"result": A_BOOL},
    properties={"pred": keyword_for(PREDICATES)},
    traits=[Trait.PURE],
)
define(
    "index.constant",
    "attr-dict $value",
    results={"result": AN_INDEX},
    properties={"value": number(INDEX)},
    traits=[Trait.PURE, Trait.CONSTANT],
)


@VERIFY.register("index.casts", "index.castu")
def verify_cast(op: Op) -> None:
    before, after = op.operands[0].type, op.result.type
    require(
        one_is_index(before, after),
        op,
        f"operand type '{before}' and result type '{after}' are cast incompatible",
    )
