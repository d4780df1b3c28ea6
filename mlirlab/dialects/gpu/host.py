"""What a host does around its launches, and a kernel's `printf` and `all_reduce`."""

from __future__ import annotations

from typing import Any

from mlirlab.dialects.arith.ops import REDUCTION_KINDS, combining_op
from mlirlab.dialects.gpu.launch import (
    ASYNC_GRAMMAR,
    ASYNC_OPERANDS,
    ASYNC_RESULTS,
    TOKEN,
    read_token,
    write_async,
)
from mlirlab.dialects.memref.ops import verify_alloc, verify_copy
from mlirlab.interfaces.ods import (
    ANY,
    INDICES,
    RANKED_MEMREF,
    STRING,
    define,
    flag,
    keyword_for,
    many,
    maybe,
    require,
    same_as,
)
from mlirlab.interfaces.ops import EFFECTS, VERIFY, always
from mlirlab.ir import Op, OpaqueAttr, Result, Trait, TypeConstraint, UnrankedType, attribute_text, is_memref
from mlirlab.syntax.formats import Format
from mlirlab.syntax.forms import FORMS, Form
from mlirlab.syntax.lexer import unquote
from mlirlab.syntax.printer import Printer
from mlirlab.syntax.reader import Draft

REDUCTIONS = {kind: OpaqueAttr(f"#gpu<all_reduce_op {kind}>") for kind in REDUCTION_KINDS}


def define_async(name: str, format: str, operands: Any, results: Any, properties: Any = None) -> None:
    """An op that may wait for tokens and give one. `format` is for what follows `async [%token]`."""
    declaration = define(
        name,
        operands={**ASYNC_OPERANDS, **operands},
        results={**results, **ASYNC_RESULTS},
        properties=properties,
    )
    rest = Format(declaration, format)

    def read(draft: Draft, is_async: Any, dependencies: Any, *parts: Any) -> Op:
        op = rest.read(draft, *parts)
        waits_for = [operand.value for operand in draft.uses(dependencies or [], TOKEN)]
        op.set_group("asyncDependencies", waits_for)
        op.results += [Result(op, len(op.results), type) for type in read_token(draft, is_async)]
        return op

    def write(printer: Printer, op: Op) -> str:
        return write_async(printer, op) + rest.write(printer, op)

    FORMS.table[name] = Form(f"{ASYNC_GRAMMAR} {rest.form().grammar}", read, write)


define_async(
    "gpu.alloc",
    "{{$hostShared}} ($dynamicSizes){{[$symbolOperands]}} attr-dict : type($memref)",
    {"dynamicSizes": INDICES, "symbolOperands": INDICES},
    {"memref": RANKED_MEMREF},
    {"hostShared": flag("host_shared")},
)
define_async("gpu.wait", "attr-dict", {}, {})
define_async("gpu.dealloc", "$memref attr-dict : type($memref)", {"memref": RANKED_MEMREF}, {})
define_async(
    "gpu.memcpy",
    "$dst, $src : type($dst), type($src) attr-dict",
    {"dst": RANKED_MEMREF, "src": RANKED_MEMREF},
    {},
)
define(
    "gpu.host_register",
    "$value attr-dict : type($value)",
    operands={
        "value": TypeConstraint(
            "unranked memref", lambda type: is_memref(type) and isinstance(type, UnrankedType)
        )
    },
)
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
define(
    "gpu.yield",
    "attr-dict {{$values : type($values)}}",
    operands={"values": many(ANY)},
    traits=[Trait.PURE, Trait.TERMINATOR],
)
EFFECTS.register("gpu.alloc")(always({"allocate"}))
EFFECTS.register("gpu.dealloc")(always({"free"}))
EFFECTS.register("gpu.memcpy")(always({"read", "write"}))
EFFECTS.register("gpu.printf")(always({"write"}))
VERIFY.register("gpu.alloc")(verify_alloc)
VERIFY.register("gpu.memcpy")(verify_copy)


@VERIFY.register("gpu.all_reduce")
def verify_all_reduce(op: Op) -> None:
    type, blocks = op.result.type, op.regions[0].blocks
    require(bool(blocks) != ("op" in op.attrs), op, "expected either an op attribute or a non-empty body")
    if not blocks:
        kind = op.attrs["op"].parameter.split()[-1]
        require(
            combining_op(kind, type), op, f"`{kind}` reduction operation is not compatible with type '{type}'"
        )
        return
    require(
        [a.type for a in op.body.arguments] == [type, type],
        op,
        f"expected two region arguments of type '{type}'",
    )
    ends = [block.terminator for block in blocks if block.terminator.name == "gpu.yield"]
    require(ends, op, "expected gpu.yield op in region")
    for end in ends:
        require([value.type for value in end.operands] == [type], op, "incorrect gpu.yield type")
