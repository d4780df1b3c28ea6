"""What a kernel can ask of the GPU beyond memory: to print, and to reduce over a block."""

from mlirlab.dialects.arith.ops import REDUCTION_KINDS, combining_op
from mlirlab.interfaces.ods import (
    ANY,
    STRING,
    define,
    define_yield,
    flag,
    keyword_for,
    many,
    maybe,
    require,
    same_as,
)
from mlirlab.interfaces.ops import EFFECTS, VERIFY, always
from mlirlab.ir import (
    Op,
    OpaqueAttr,
    Trait,
    attribute_text,
)
from mlirlab.syntax.forms import Form
from mlirlab.syntax.lexer import unquote

REDUCTIONS = {kind: OpaqueAttr(f"#gpu<all_reduce_op {kind}>") for kind in REDUCTION_KINDS}


define(
    "gpu.printf",
    Form(
        'STRING attrs ["," typed_values]',
        lambda draft, text, attrs, values: draft.make(
            (), attrs | {"format": unquote(text)}, args=draft.typed(values)
        ),
        lambda printer, op: (
            f" {attribute_text(op.attrs['format'])}{printer.attrs(op, 'format')}"
            + (f"{',' if printer.release > 19 else ''} {printer.typed(op.operands)}" if op.operands else "")
        ),
    ),
    operands={"args": many(ANY)},
    properties={"format": STRING},
)
define(
    "gpu.all_reduce",
    "{{$op}} $value {{$uniform}} region attr-dict : functional-type",
    operands={"value": ANY},
    results={"result": same_as("value")},
    properties={"op": maybe(keyword_for(REDUCTIONS)), "uniform": flag("uniform")},
    traits=[Trait.ISOLATED],
    regions=1,
)
define_yield("gpu.yield", "values")
EFFECTS.register("gpu.printf")(always({"write"}))


@VERIFY.register("gpu.all_reduce")
def verify_all_reduce(op: Op) -> None:
    type, blocks = op.result.type, op.regions[0].blocks
    require(bool(blocks) != ("op" in op.attrs), op, "expected either an op attribute or a non-empty body")
    if not blocks:
        kind = op.attrs["op"].parameter.split()[-1]
        if not combining_op(kind, type):
            raise op.error(f"`{kind}` reduction operation is not compatible with type '{type}'")
        return
    if [a.type for a in op.body.arguments] != [type, type]:
        raise op.error(f"expected two region arguments of type '{type}'")
    ends = [block.terminator for block in blocks if block.terminator.name == "gpu.yield"]
    require(ends, op, "expected gpu.yield op in region")
    for end in ends:
        require([value.type for value in end.operands] == [type], op, "incorrect gpu.yield type")
