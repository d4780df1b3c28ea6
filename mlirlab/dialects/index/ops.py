"""The `index` ops."""

from mlirlab.dialects.arith.ops import INT_PREDICATES, one_is_index
from mlirlab.interfaces.ods import A_BOOL, AN_INDEX, define, define_cast, keyword_for, number
from mlirlab.interfaces.traps import TRAPS, bad_divisor
from mlirlab.interfaces.value_bounds import FORMULA
from mlirlab.ir import INDEX, IndexType, IntType, OpaqueAttr, Trait, TypeConstraint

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
INTEGRAL = TypeConstraint("integer or index", lambda type: isinstance(type, IntType | IndexType))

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
TRAPS.register("index.divs", "index.divu", "index.rems", "index.remu")(bad_divisor)
for name in CASTS:
    define_cast(f"index.{name}", {"input": INTEGRAL}, {"output": INTEGRAL}, one_is_index, traits=[Trait.PURE])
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
