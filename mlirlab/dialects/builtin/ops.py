"""`builtin.module`."""

from mlirlab.interfaces.ods import NAME, STRING, define, maybe, require
from mlirlab.interfaces.ops import VERIFY
from mlirlab.ir import Op, Trait
from mlirlab.syntax.printer import RESOURCES

MODULE_TRAITS = [Trait.ISOLATED, Trait.SYMBOL_TABLE, Trait.SINGLE_BLOCK, Trait.NO_TERMINATOR, Trait.GRAPH]


define(
    "builtin.module",
    "{{$sym_name}} attr-dict-with-keyword region",
    properties={"sym_name": maybe(NAME), "sym_visibility": maybe(STRING)},
    traits=MODULE_TRAITS,
    regions=1,
)


@VERIFY.register("builtin.module")
def verify_module(op: Op) -> None:
    verify_module_body(op)
    for name in op.attrs:
        known = "." in name or name in ("sym_name", "sym_visibility", RESOURCES)
        require(known, op, f"can only contain attributes with dialect-prefixed names, found: '{name}'")


def verify_module_body(op: Op) -> None:
    require(op.regions[0].blocks, op, "region #0 failed to verify constraint: region with 1 blocks")
    require(not op.body.arguments, op, "region should have no arguments")
