"""Buffers do change: `memref.store` has no result, and everyone who holds the buffer sees it."""

import itertools
from typing import Any

from mlirlab.dialects.arith.ops import ATOMIC_KINDS, combining_op
from mlirlab.interfaces.functions import VISIBILITIES
from mlirlab.interfaces.layouts import can_cast, collapsed_type, expanded_type, subview_type
from mlirlab.interfaces.ods import (
    AN_INDEX,
    ANY_ATTRIBUTE,
    BOOL,
    FLAG,
    FLAT_SYMBOL,
    INDICES,
    MEMREF,
    RANKED_MEMREF,
    STRING,
    define,
    define_cast,
    element_of,
    enumeration,
    kind,
    maybe,
    require,
    same_as,
)
from mlirlab.interfaces.ops import EFFECTS, SIZES, VERIFY, VERIFY_SYMBOLS, always
from mlirlab.interfaces.shapes import (
    define_dim,
    define_reshapes,
    reassociation,
    verify_collapse,
    verify_dynamic_sizes,
    verify_expand,
    verify_indices,
)
from mlirlab.interfaces.subsets import EXTRACTION, SLICE, SLICE_FORMAT, Slice, verify_slice
from mlirlab.ir import (
    I64,
    UNIT,
    AffineMap,
    IntAttr,
    IntType,
    MemRefType,
    Op,
    Property,
    StridedLayout,
    SymbolRef,
    SymbolTables,
    TensorType,
    Trait,
    attribute_text,
    element_type,
    sizes_agree,
)
from mlirlab.syntax import literals
from mlirlab.syntax.forms import Form
from mlirlab.syntax.lexer import unquote
from mlirlab.syntax.printer import Printer
from mlirlab.syntax.reader import Draft

PURE = [Trait.PURE]
POWER_OF_TWO = Property(
    "power of two", lambda a: isinstance(a, IntAttr) and a.value > 0 and a.value.bit_count() == 1
)
ALIGNMENT = {"alignment": maybe(POWER_OF_TWO)}
ACCESS = {"nontemporal": maybe(BOOL, default=False), **ALIGNMENT}

for name in ("memref.alloc", "memref.alloca"):
    define(
        name,
        "($dynamicSizes){{[$symbolOperands]}} attr-dict-with-properties : type($memref)",
        operands={"dynamicSizes": INDICES, "symbolOperands": INDICES},
        results={"memref": RANKED_MEMREF},
        properties=ALIGNMENT,
    )
define("memref.dealloc", "$memref attr-dict : type($memref)", operands={"memref": MEMREF})
define(
    "memref.load",
    "$memref[$indices] attr-dict-with-properties : type($memref)",
    operands={"memref": RANKED_MEMREF, "indices": INDICES},
    results={"result": element_of("memref")},
    properties=ACCESS,
)
define(
    "memref.store",
    "$value, $memref[$indices] attr-dict-with-properties : type($memref)",
    operands={"value": element_of("memref"), "memref": RANKED_MEMREF, "indices": INDICES},
    properties=ACCESS,
)
define(
    "memref.copy",
    "$source, $target attr-dict : type($source) to type($target)",
    operands={"source": MEMREF, "target": MEMREF},
)
define(
    "memref.subview",
    f"$source{SLICE_FORMAT} : type($source) to type($result)",
    operands={"source": RANKED_MEMREF, **SLICE},
    results={"result": RANKED_MEMREF},
    traits=PURE,
)
define(
    "memref.get_global",
    "$name : type($result) attr-dict",
    results={"result": RANKED_MEMREF},
    properties={"name": FLAT_SYMBOL},
    traits=PURE,
)
define_cast("memref.cast", {"source": MEMREF}, {"dest": MEMREF}, can_cast, traits=[*PURE, Trait.CAST])
define_dim("memref", MEMREF)
define_reshapes("memref", RANKED_MEMREF)

EFFECTS.register("memref.alloc", "memref.alloca")(lambda _: {"allocate"})
EFFECTS.register("memref.dealloc")(lambda _: {"free"})
EFFECTS.register("memref.load")(lambda _: {"read"})
EFFECTS.register("memref.store")(lambda _: {"write"})
EFFECTS.register("memref.copy")(lambda _: {"read", "write"})

VERIFY.register("memref.load", "memref.store")(lambda op: verify_indices(op, "memref"))


def _types(op: Op) -> tuple[Any, Any]:
    return op.operands[0].type, op.result.type


@VERIFY.register("memref.alloc", "memref.alloca")
def verify_alloc(op: Op) -> None:
    verify_dynamic_sizes(op, op.group("dynamicSizes"))
    layout, symbols = getattr(op.results[0].type, "layout", None), 0
    if isinstance(layout, AffineMap):
        symbols = layout.symbol_count
    elif isinstance(layout, StridedLayout):
        symbols = [layout.offset, *layout.strides].count(None)
    if len(op.group("symbolOperands")) != symbols:
        raise op.error(f"symbol operand count does not equal memref symbol count: expected {symbols}")
    scoped = any(outer.has(Trait.ALLOCATION_SCOPE) or not outer.definition for outer in op.ancestors())
    if op.name == "memref.alloca" and not scoped:
        raise op.error("requires an ancestor op with AutomaticAllocationScope trait")


@VERIFY.register("memref.copy")
def verify_copy(op: Op) -> None:
    source, target = (value.type for value in op.operands[-2:])
    if element_type(source) != element_type(target):
        raise op.error("requires the same element type for all operands")
    if isinstance(source, MemRefType) and isinstance(target, MemRefType):
        require(sizes_agree(source.shape, target.shape), op, "requires the same shape for all operands")


@VERIFY.register("memref.subview")
def verify_subview(op: Op) -> None:
    source, view = _types(op)
    if source.space != view.space:
        raise op.error("different memory spaces specified for base memref type and subview memref type")
    require(source.strided, op, f"base type '{source}' is not strided")
    verify_slice(op, whole=op.operands[0], part=op.result)
    window = Slice.of(op)
    ones = [dimension for dimension, size in enumerate(window.sizes) if size == 1]
    choices = itertools.islice(itertools.combinations(ones, source.rank - view.rank), 1000)
    fits = any(subview_type(source, window, dropped).strided == view.strided for dropped in choices)
    expected = subview_type(source, window)
    if not fits:
        raise op.error(
            f"expected result type to be '{expected}' or a rank-reduced version. (mismatch of result layout)"
        )


@VERIFY.register("memref.expand_shape")
def verify_expand_layout(op: Op) -> None:
    verify_expand(op)
    source, result = _types(op)
    require(source.strided, op, "invalid source layout map")
    expected = expanded_type(source, result.shape, reassociation(op))
    require(result == expected, op, f"expected expanded type to be '{expected}' but found '{result}'")


@VERIFY.register("memref.collapse_shape")
def verify_collapse_layout(op: Op) -> None:
    verify_collapse(op)
    source, result = _types(op)
    expected = collapsed_type(source, reassociation(op))
    require(expected, op, "invalid source layout map or collapsing non-contiguous dims")
    require(result == expected, op, f"expected collapsed type to be '{expected}' but found '{result}'")


# memref.global


def read_global(
    draft: Draft, visibility: Any, constant: Any, name: Any, type: Any, initial: Any, attrs: Any
) -> Op:
    if not isinstance(type, MemRefType):
        raise draft.error("type should be static shaped memref")
    attrs |= {"sym_name": unquote(name), "type": type}
    if visibility:
        attrs["sym_visibility"] = unquote(visibility)
    if constant:
        attrs["constant"] = UNIT
    if initial is True:
        attrs["initial_value"] = UNIT
    elif initial:
        attrs["initial_value"] = literals.typed(initial, TensorType(type.shape, type.element))
    return draft.make((), attrs)


def write_global(printer: Printer, op: Op) -> str:
    text = f" {attribute_text(op.attrs['sym_visibility'])}" if "sym_visibility" in op.attrs else ""
    if "constant" in op.attrs:
        text += " constant"
    text += f" {SymbolRef((op.attrs['sym_name'],))} : {op.attrs['type']}"
    if (initial := op.attrs.get("initial_value")) is not None:
        shown = "uninitialized" if initial is UNIT else str(initial).removesuffix(f" : {initial.type}")
        text += f" = {shown}"
    return text + printer.attrs(op, "sym_name", "sym_visibility", "type", "constant", "initial_value")


define(
    "memref.global",
    Form(
        '[STRING] ["constant"] SYMBOL ":" type ["=" ("uninitialized" | DENSE | ATTRIBUTE)] newer_attrs',
        read_global,
        write_global,
    ),
    properties={
        "sym_name": STRING,
        "sym_visibility": maybe(STRING),
        "type": kind("memref type", MemRefType),
        "initial_value": maybe(ANY_ATTRIBUTE),
        "constant": FLAG,
        **ALIGNMENT,
    },
)


@VERIFY.register("memref.global")
def verify_global(op: Op) -> None:
    type, initial = op.attrs["type"], op.attrs.get("initial_value", UNIT)
    require(type.is_static, op, f"type should be static shaped memref, but got '{type}'")
    require(op.attrs.get("sym_visibility", "public") in VISIBILITIES, op, "has an unknown visibility")
    contents = TensorType(type.shape, type.element)
    if initial is not UNIT and getattr(initial, "type", None) != contents:
        raise op.error(f"initial value expected to be of type '{contents}'")


@VERIFY_SYMBOLS.register("memref.get_global")
def verify_get_global(op: Op, tables: SymbolTables) -> None:
    target = tables.lookup(op, op.attrs["name"])
    if target is None or target.name != "memref.global":
        raise op.error(f"'{op.attrs['name'].path[0]}' does not reference a valid global memref")
    given, held = op.result.type, target.attrs["type"]
    require(given == held, op, f"result type '{given}' does not match type '{held}' of the global memref")


SIZES.register("memref.alloc", "memref.alloca")(lambda op: op.group("dynamicSizes"))
SIZES.register("memref.subview")(lambda op: op.group("sizes"))
EXTRACTION.register("memref.subview")(Slice.of)


# memref.view and memref.atomic_rmw

define(
    "memref.view",
    "$source[$byte_shift][$sizes] attr-dict : type($source) to type($result)",
    operands={"source": RANKED_MEMREF, "byte_shift": AN_INDEX, "sizes": INDICES},
    results={"result": RANKED_MEMREF},
    traits=PURE,
)
define(
    "memref.atomic_rmw",
    "$kind $value, $memref[$indices] attr-dict : (type($value), type($memref)) -> type($result)",
    operands={"value": element_of("memref"), "memref": RANKED_MEMREF, "indices": INDICES},
    results={"result": same_as("value")},
    properties={"kind": enumeration(ATOMIC_KINDS, I64)},
    traits=[Trait.ATOMIC],
)
EFFECTS.register("memref.atomic_rmw")(always({"read", "write"}))


@VERIFY.register("memref.view")
def verify_view(op: Op) -> None:
    source, view = _types(op)
    if (source.rank, source.element) != (1, IntType(8)):
        raise op.error("operand 'source' must be a 1-D memref of i8")
    require(source.layout is None and view.layout is None, op, "unsupported map for a memref type")
    if source.space != view.space:
        raise op.error("different memory spaces specified for base and view memref types")
    verify_dynamic_sizes(op, op.group("sizes"))


@VERIFY.register("memref.atomic_rmw")
def verify_atomic(op: Op) -> None:
    verify_indices(op, "memref")
    kind, type = ATOMIC_KINDS[op.attrs["kind"].value], op.result.type
    require(kind == "assign" or combining_op(kind, type), op, f"with kind '{kind}' cannot work on '{type}'")
