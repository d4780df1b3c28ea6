"""`func.func`, `func.call` and `func.return`."""

from mlirlab.interfaces.functions import (
    ARGUMENT_ATTRIBUTES,
    FUNCTION_PROPERTIES,
    function_form,
    verify_function,
    verify_return,
)
from mlirlab.interfaces.ods import ANY, FLAG, FLAT_SYMBOL, define, define_yield, many, require
from mlirlab.interfaces.ops import VERIFY, VERIFY_SYMBOLS
from mlirlab.ir import Op, SymbolTables, Trait

define(
    "func.func",
    function_form("func"),
    properties={**FUNCTION_PROPERTIES, "no_inline": FLAG},
    traits=[Trait.ISOLATED, Trait.ALLOCATION_SCOPE],
    regions=1,
)
define_yield("func.return", "operands", parents=["func.func"])
define(
    "func.call",
    "$callee($operands) attr-dict : functional-type",
    operands={"operands": many(ANY)},
    results={"results": many(ANY)},
    properties={"callee": FLAT_SYMBOL, **ARGUMENT_ATTRIBUTES, "no_inline": FLAG},
)

VERIFY.register("func.func")(verify_function)
VERIFY.register("func.return")(verify_return)


@VERIFY_SYMBOLS.register("func.call")
def verify_call(op: Op, tables: SymbolTables) -> None:
    callee = tables.lookup(op, op.attrs["callee"])
    if callee is None or callee.name != "func.func":
        raise op.error(f"'{op.attrs['callee'].path[0]}' does not reference a valid function")
    signature = callee.attrs["function_type"]
    sides = ("operand", op.operands, signature.inputs), ("result", op.results, signature.results)
    for kind, values, types in sides:
        require(len(values) == len(types), op, f"incorrect number of {kind}s for callee")
        for number, (value, type) in enumerate(zip(values, types, strict=True)):
            problem = f"expected '{type}', but provided '{value.type}' for {kind} {number}"
            require(value.type == type, op, f"{kind} type mismatch: {problem}")
