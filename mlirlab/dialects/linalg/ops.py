"""`linalg.generic`, and the rules that hold for every structured op."""

from typing import Any

from mlirlab.dialects.linalg import named as named
from mlirlab.dialects.linalg import shaped as shaped
from mlirlab.dialects.linalg import windows as windows
from mlirlab.dialects.linalg.rare import pack as pack
from mlirlab.dialects.linalg.rare import winograd as winograd
from mlirlab.dialects.linalg.structured import (
    OPERANDS,
    OPERANDS_GRAMMAR,
    RESULTS,
    define_structured,
    implement,
    write_operands,
)
from mlirlab.interfaces.ods import (
    AN_INDEX,
    ANY,
    MAP,
    STRING,
    TENSOR_OR_MEMREF,
    array_of,
    define,
    many,
    maybe,
    number,
    optional,
    require,
    same_as,
    tagged,
)
from mlirlab.interfaces.ops import DESTINATIONS, EFFECTS, STRUCTURED, VERIFY, Structured, shape_of
from mlirlab.ir import (
    I32,
    I64,
    SEGMENTS,
    Attribute,
    DictAttr,
    IntArray,
    Op,
    OpaqueAttr,
    Trait,
    attribute_text,
    is_tensor,
    sizes_agree,
)
from mlirlab.ir.attributes import dictionary_text
from mlirlab.syntax.forms import UPGRADE, Form
from mlirlab.syntax.printer import Printer
from mlirlab.syntax.reader import Draft

ITERATOR = tagged("#linalg.iterator_type", ["parallel", "reduction"])
PROPERTIES = {
    "indexing_maps": array_of(MAP),
    "iterator_types": array_of(ITERATOR),
    "doc": maybe(STRING),
    "library_call": maybe(STRING),
}


def iterator_types(kinds: Any) -> tuple[Attribute, ...]:
    """`parallel` and `reduction` as the attribute of a `linalg.generic`."""
    return tuple(
        OpaqueAttr(f"#linalg.iterator_type<{kind}>") if isinstance(kind, str) else kind for kind in kinds
    )


def read_generic(
    draft: Draft, traits: Any, inputs: Any, outputs: Any, extra: Any, blocks: Any, types: Any
) -> Op:
    attrs = dict(traits.entries) if isinstance(traits, DictAttr) else traits
    if not isinstance(attrs, dict):
        raise draft.error("expected a dictionary with indexing_maps and iterator_types")
    ins, outs = draft.typed(inputs), draft.typed(outputs)
    return draft.make(types or (), attrs | (extra or {}), [draft.region(blocks)], inputs=ins, outputs=outs)


def write_generic(printer: Printer, op: Op) -> str:
    kinds = tuple(getattr(kind, "parameter", kind) for kind in op.attrs["iterator_types"])
    rest = sorted((name, op.attrs[name]) for name in ("doc", "library_call") if name in op.attrs)
    maps = f" {{{printer.wrap()}indexing_maps = {attribute_text(op.attrs['indexing_maps'])},"
    traits = maps + printer.wrap() + dictionary_text([("iterator_types", kinds), *rest])[1:]
    operands = printer.wrap(3) + write_operands(printer, op)
    body = printer.attrs(op, *PROPERTIES, keyword="attrs =") + printer.region(op.regions[0], header=True)
    return traits + operands + body + printer.arrow(op)


define_structured(
    "linalg.generic",
    Form(
        f'(dictionary | alias_use) {OPERANDS_GRAMMAR} ["attrs" "=" dictionary] region ["->" result_types]',
        read_generic,
        write_generic,
    ),
    operands=OPERANDS,
    results=RESULTS,
    properties=PROPERTIES,
)


@UPGRADE.register("linalg.generic")
def read_iterator_strings(op: Op) -> None:
    if isinstance(op.attrs.get("iterator_types"), tuple):
        op.attrs["iterator_types"] = iterator_types(op.attrs["iterator_types"])


@implement("linalg.generic")
def generic_loops(op: Op) -> Structured:
    kinds = [kind.parameter for kind in op.attrs["iterator_types"]]
    return Structured(op, op.uses("inputs"), op.uses("outputs"), op.attrs["indexing_maps"], kinds)


define(
    "linalg.yield",
    "{{$values}} attr-dict {{: type($values)}}",
    operands={"values": many(ANY)},
    traits=[Trait.PURE, Trait.TERMINATOR],
)
define(
    "linalg.index",
    "$dim attr-dict : type($result)",
    results={"result": AN_INDEX},
    properties={"dim": number(I64)},
    traits=[Trait.PURE],
)


def _enclosing(op: Op) -> Structured | None:
    """The structured op around `op`; None if that is a linalg op which we do not know."""
    parent = op.parent
    known = parent and (parent in STRUCTURED or (not parent.definition and parent.name.startswith("linalg.")))
    require(known, op, "expected parent op with LinalgOp interface")
    return STRUCTURED[parent](parent) if parent and parent in STRUCTURED else None


@VERIFY.register("linalg.yield")
def verify_yield(op: Op) -> None:
    _enclosing(op)


@VERIFY.register("linalg.index")
def verify_index(op: Op) -> None:
    if nest := _enclosing(op):
        loop, count = op.attrs["dim"].value, len(nest.iterators)
        if not 0 <= loop < count:
            raise op.error(f"expected dim ({loop}) to be lower than the number of loops ({count})")


# linalg.softmax is no loop nest: each element of its result depends on a whole row.

define(
    "linalg.softmax",
    "attr-dict dimension($dimension) ins($input : type($input)) "
    "outs($output : type($output)) {{-> type($result)}}",
    operands={"input": TENSOR_OR_MEMREF, "output": TENSOR_OR_MEMREF},
    results={"result": optional(same_as("output"))},
    properties={"dimension": number(I64)},
)
DESTINATIONS.register("linalg.softmax")(lambda op: [op.use(1)])
EFFECTS.register("linalg.softmax")(lambda op: set() if op.results else {"read", "write"})


@VERIFY.register("linalg.softmax")
def verify_softmax(op: Op) -> None:
    source, target = map(shape_of, op.operands)
    require(sizes_agree(source, target), op, "incompatible output shape")
    require(0 <= op.attrs["dimension"].value < len(source), op, "incorrect dimension specified")
    if bool(op.results) != is_tensor(op.operands[1].type):
        raise op.error("has a result exactly if it writes a tensor")


def generalize(op: Op) -> None:
    """Turn any structured op into the `linalg.generic` that it stands for."""
    nest = STRUCTURED[op](op)
    if op.definition:
        for name in op.definition.properties:
            op.attrs.pop(name, None)
    op.name = "linalg.generic"
    op.attrs["indexing_maps"], op.attrs["iterator_types"] = tuple(nest.maps), iterator_types(nest.iterators)
    op.attrs[SEGMENTS] = IntArray((len(nest.inputs), len(nest.outputs)), I32)
