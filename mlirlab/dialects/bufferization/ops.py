"""Ops that say where a tensor lives, and that cross between tensors and buffers."""

from typing import Any

from mlirlab.interfaces.ods import (
    AN_INDEX,
    ANY,
    ANY_ATTRIBUTE,
    FLAG,
    INDICES,
    MEMREF,
    RANKED_TENSOR,
    TENSOR,
    define,
    flag,
    maybe,
    optional,
    require,
    same_as,
)
from mlirlab.interfaces.ops import DESTINATIONS, EFFECTS, VERIFY, always
from mlirlab.interfaces.shapes import verify_dynamic_sizes
from mlirlab.ir import (
    UNIT,
    MemRefType,
    Op,
    ShapedType,
    TensorType,
    Trait,
    Type,
    UnrankedType,
    element_type,
    is_memref,
    is_tensor,
    sizes_agree,
)
from mlirlab.syntax.forms import Form
from mlirlab.syntax.printer import Printer
from mlirlab.syntax.reader import Draft

define(
    "bufferization.alloc_tensor",
    "($dynamic_sizes) {{copy($copy)}} {{size_hint=$size_hint}} attr-dict-with-properties : type($result)",
    operands={"dynamic_sizes": INDICES, "copy": optional(same_as("result")), "size_hint": optional(AN_INDEX)},
    results={"result": RANKED_TENSOR},
    properties={"memory_space": maybe(ANY_ATTRIBUTE)},
)
define(
    "bufferization.materialize_in_destination",
    "$source in {{$restrict}} {{$writable}} $dest attr-dict : functional-type",
    operands={"source": TENSOR, "dest": ANY},
    results={"result": optional(TENSOR)},
    properties={"restrict": flag("restrict"), "writable": flag("writable")},
)


def tensor_type_of(buffer: Type) -> Type:
    if isinstance(buffer, MemRefType):
        return TensorType(buffer.shape, buffer.element)
    return UnrankedType("tensor", element_type(buffer))


def _crossing(keywords: list[str], to_tensor: bool) -> Form:
    """`%x keywords : from to into`. Older releases wrote only the buffer's type."""

    def read(draft: Draft, operand: Any, *parts: Any) -> Op:
        *present, attrs, first, second = parts
        if second is None:
            first, second = (first, tensor_type_of(first)) if to_tensor else (tensor_type_of(first), first)
        attrs |= {keyword: UNIT for keyword, found in zip(keywords, present, strict=True) if found}
        return draft.finish([draft.use(operand, first)], [second], attrs)

    def write(printer: Printer, op: Op) -> str:
        types = [op.operands[0].type, op.result.type]
        shown = types if printer.release > 19 else list(filter(is_memref, types))
        words = "".join(f" {keyword}" for keyword in keywords if keyword in op.attrs and printer.release > 16)
        head = f" {printer.value(op.operands[0])}{words}{printer.attrs(op, *keywords)}"
        return head + printer.colon(" to ".join(map(str, shown)))

    optionals = " ".join(f'["{keyword}"]' for keyword in keywords)
    return Form(f'VALUE {optionals} attrs ":" type ["to" type]', read, write)


define(
    "bufferization.clone",
    "$input attr-dict : type($input) to type($output)",
    operands={"input": MEMREF},
    results={"output": MEMREF},
)
define(
    "bufferization.to_tensor",
    _crossing(["restrict", "writable"], to_tensor=True),
    operands={"buffer": MEMREF},
    results={"result": TENSOR},
    properties={"restrict": FLAG, "writable": FLAG},
)
define(
    "bufferization.to_buffer",
    _crossing(["read_only"], to_tensor=False),
    operands={"tensor": TENSOR},
    results={"buffer": MEMREF},
    properties={"read_only": FLAG},
    traits=[Trait.PURE],
)

EFFECTS.register("bufferization.to_tensor")(lambda _: {"read"})
EFFECTS.register("bufferization.materialize_in_destination")(lambda op: set() if op.results else {"write"})
DESTINATIONS.register("bufferization.materialize_in_destination")(lambda op: [op.use(1)])


def _require_same_contents(op: Op, first: Type, second: Type) -> None:
    require(element_type(first) == element_type(second), op, "requires the same element type on both sides")
    if isinstance(first, ShapedType) and isinstance(second, ShapedType):
        require(sizes_agree(first.shape, second.shape), op, "source/destination shapes are incompatible")


@VERIFY.register("bufferization.to_tensor", "bufferization.to_buffer")
def verify_crossing(op: Op) -> None:
    first, second = op.operands[0].type, op.result.type
    _require_same_contents(op, first, second)
    if getattr(first, "shape", None) != getattr(second, "shape", None):
        raise op.error("tensor and buffer shapes do not match")


@VERIFY.register("bufferization.alloc_tensor")
def verify_alloc_tensor(op: Op) -> None:
    if op.group("copy"):
        require(not op.group("dynamic_sizes"), op, "dynamic sizes not needed when copying a tensor")
    else:
        verify_dynamic_sizes(op, op.group("dynamic_sizes"))


@VERIFY.register("bufferization.materialize_in_destination")
def verify_materialize(op: Op) -> None:
    source, dest = (value.type for value in op.operands)
    require(is_tensor(dest) or is_memref(dest), op, "'dest' must be a tensor or a memref")
    expected = [dest] if is_tensor(dest) else []
    if [result.type for result in op.results] != expected:
        raise op.error("has a result, of its type, exactly if 'dest' is a tensor")
    if "restrict" in op.attrs and not is_memref(dest):
        raise op.error("'restrict' is valid only for memref destinations")
    problem = "'writable' must be specified if and only if the destination is of memref type"
    require(("writable" in op.attrs) == is_memref(dest), op, problem)
    _require_same_contents(op, source, dest)


@VERIFY.register("bufferization.clone")
def verify_clone(op: Op) -> None:
    _require_same_contents(op, op.operands[0].type, op.result.type)


EFFECTS.register("bufferization.clone")(always({"allocate", "read", "write"}))
