"""`ml_program.global`. It only declares, so it has nothing to run."""

from dataclasses import replace

from mlirlab.interfaces.functions import VISIBILITIES
from mlirlab.interfaces.ods import ANY_ATTRIBUTE, NAME, define, flag, keyword_for, maybe
from mlirlab.interfaces.ops import VERIFY
from mlirlab.ir import Op, Type
from mlirlab.syntax.formats import Spelled

VISIBILITY = keyword_for({word: word for word in VISIBILITIES})

define(
    "ml_program.global",
    "$sym_visibility {{$is_mutable}} $sym_name{{($value)}} : $type attr-dict",
    properties={
        "sym_name": NAME,
        "sym_visibility": replace(VISIBILITY, required=False, unless_given="public"),
        "type": Spelled("type", lambda value: isinstance(value, Type), grammar="type"),
        "is_mutable": flag("mutable"),
        "value": maybe(ANY_ATTRIBUTE),
    },
)


@VERIFY.register("ml_program.global")
def verify(op: Op) -> None:
    if "is_mutable" not in op.attrs and "value" not in op.attrs:
        raise op.error("immutable global must have an initial value")
