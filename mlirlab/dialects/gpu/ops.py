"""Kernels as functions of their own, and the ops that a thread uses."""

from dataclasses import replace
from typing import Any

from mlirlab.dialects.builtin.ops import MODULE_TRAITS, verify_module_body
from mlirlab.dialects.gpu import builtins as builtins
from mlirlab.dialects.gpu import host as host
from mlirlab.dialects.gpu.launch import (
    ATTRIBUTIONS_GRAMMAR,
    BLOCK,
    CLUSTER,
    GRID,
    WORKGROUP_COUNT,
    define_async,
    sizes_of,
    verify_attributions,
    write_attributions,
)
from mlirlab.interfaces.functions import (
    SIGNATURE,
    SIGNATURE_PROPERTIES,
    read_signature,
    verify_function,
    verify_return,
    write_signature,
)
from mlirlab.interfaces.ods import (
    AN_INDEX,
    ANY,
    ANY_ATTRIBUTE,
    COUNTER,
    DICTIONARY,
    INTEGERS,
    NAME,
    SYMBOL,
    array_of,
    define,
    define_yield,
    exactly,
    keyword_for,
    many,
    maybe,
    number,
    optional,
    require,
    same_as,
)
from mlirlab.interfaces.ops import VERIFY, VERIFY_SYMBOLS
from mlirlab.ir import (
    I32,
    INDEX,
    UNIT,
    DictAttr,
    IntArray,
    IntAttr,
    Op,
    OpaqueAttr,
    SymbolRef,
    SymbolTables,
    Trait,
)
from mlirlab.syntax.formats import Spelled
from mlirlab.syntax.forms import Form
from mlirlab.syntax.printer import Printer
from mlirlab.syntax.reader import Draft

AXES = {axis: OpaqueAttr(f"#gpu<dim {axis}>") for axis in "xyz"}
AXIS = keyword_for(AXES)
BOUND = maybe(number(INDEX))

for name in ("thread_id", "block_id", "block_dim", "grid_dim", "global_id"):
    define(
        f"gpu.{name}",
        "$dimension {{upper_bound $upper_bound}} attr-dict",
        results={"result": AN_INDEX},
        properties={"dimension": AXIS, "upper_bound": BOUND},
        traits=[Trait.PURE],
    )
define("gpu.barrier", "attr-dict")
define_yield("gpu.return", "operands", parents=["gpu.func"])
VERIFY.register("gpu.return")(verify_return)


# gpu.module


define(
    "gpu.module",
    "$sym_name {{<$offloadingHandler>}} {{$targets}} attr-dict-with-keyword region",
    properties={
        "sym_name": NAME,
        "targets": maybe(array_of(ANY_ATTRIBUTE)),
        "offloadingHandler": Spelled("any attribute", ANY_ATTRIBUTE.accepts, False, grammar="alias_use"),
    },
    traits=MODULE_TRAITS,
    regions=1,
)
VERIFY.register("gpu.module")(verify_module_body)

# gpu.func


def read_func(draft: Draft, name: Any, arguments: Any, results: Any, *parts: Any) -> Op:
    workgroup, private, is_kernel, extra, blocks = parts
    attrs = (extra or {}) | read_signature(draft, name, arguments, results)
    attrs[WORKGROUP_COUNT] = IntAttr(len(workgroup or []))
    for space, buffers in (("workgroup", workgroup or []), ("private", private or [])):
        if any(buffer.attrs for buffer in buffers):
            attrs[f"{space}_attrib_attrs"] = tuple(DictAttr.of(buffer.attrs) for buffer in buffers)
    body = draft.region(blocks, [*arguments, *(workgroup or []), *(private or [])])
    return draft.make((), attrs | ({"gpu.kernel": UNIT} if is_kernel else {}), [body])


def write_func(printer: Printer, op: Op) -> str:
    head = write_signature(printer, op) + write_attributions(printer, op)
    head += " kernel" if "gpu.kernel" in op.attrs else ""
    shown = "sym_name", "gpu.kernel", WORKGROUP_COUNT, *SIGNATURE_PROPERTIES
    attrs = printer.attrs(op, *shown, keyword="attributes")
    return head + (printer.wrap(3) + attrs if attrs else "") + printer.region(op.regions[0])


KNOWN_SIZE = replace(
    maybe(INTEGERS), accepts=lambda sizes: isinstance(sizes, IntArray) and len(sizes.values) == 3
)
define(
    "gpu.func",
    Form(
        f'{SIGNATURE} {ATTRIBUTIONS_GRAMMAR} ["kernel"] ["attributes" dictionary] region',
        read_func,
        write_func,
    ),
    properties={
        **SIGNATURE_PROPERTIES,
        **{f"{space}_attrib_attrs": maybe(array_of(DICTIONARY)) for space in ("workgroup", "private")},
        **{f"known_{kind}_size": KNOWN_SIZE for kind in ("block", "grid", "cluster")},
    },
    traits=[Trait.ISOLATED, Trait.ALLOCATION_SCOPE],
    regions=1,
    parents=["gpu.module"],
)


@VERIFY.register("gpu.func")
def verify_func(op: Op) -> None:
    require(isinstance(op.attrs.get("sym_name"), str), op, "requires string attribute 'sym_name'")
    verify_attributions(op)
    verify_function(op, extra_arguments=True)
    returns = op.attrs["function_type"].results
    require(not (returns and "gpu.kernel" in op.attrs), op, "expected void return type for kernel function")


# gpu.launch_func


def read_launch_func(draft: Draft, stream: Any, kernel: Any, *parts: Any) -> Op:
    cluster, grid, block, type, memory, arguments, attrs = parts
    if any(len(three) != 3 for three in (grid, block, cluster or grid)):
        raise draft.error("expected three sizes, for x, y and z")
    if any(argument.name is None for argument in arguments or []):
        raise draft.error("expected arguments such as '%x : f32'")
    sizes: list[Any] = draft.uses(grid + block + (cluster or []), type or INDEX)
    return draft.make(
        (),
        attrs | {"kernel": kernel},
        dynamicSharedMemorySize=memory and draft.use(memory, I32),
        kernelOperands=[draft.use(argument.name, argument.type) for argument in arguments or []],
        asyncObject=stream and draft.use(*stream),
        **dict(zip(GRID + BLOCK + CLUSTER, sizes, strict=False)),
    )


def write_launch_func(printer: Printer, op: Op) -> str:
    stream = "".join(f" <{printer.typed([value])}>" for value in op.group("asyncObject"))
    groups = (("clusters", CLUSTER), ("blocks", GRID), ("threads", BLOCK))
    sizes = [
        f"{word} in ({printer.values(sizes_of(op, names))})" for word, names in groups if op.group(names[0])
    ]
    text = f"{stream} {op.attrs['kernel']}{printer.wrap()}{' '.join(sizes)}"
    if (type := op.operand("gridSizeX").type) != INDEX:
        text += f" : {type}"
    for size in op.group("dynamicSharedMemorySize"):
        text += f" dynamic_shared_memory_size {printer.value(size)}"
    if arguments := op.group("kernelOperands"):
        text += f"{printer.wrap()}args({', '.join(printer.typed([value]) for value in arguments)})"
    return text + printer.attrs(op, "kernel")


_SIZES = '"in" "(" some_values ")"'
define_async(
    "gpu.launch_func",
    Form(
        f'["<" VALUE ":" type ">"] symbol ["clusters" {_SIZES}] '
        f'"blocks" {_SIZES} "threads" {_SIZES} '
        '[":" type] ["dynamic_shared_memory_size" VALUE] ["args" arguments] attrs',
        read_launch_func,
        write_launch_func,
    ),
    operands={
        "gridSizeX": COUNTER,
        **dict.fromkeys(GRID[1:] + BLOCK, same_as("gridSizeX")),
        **dict.fromkeys(CLUSTER, optional(same_as("gridSizeX"))),
        "dynamicSharedMemorySize": optional(exactly(I32)),
        "kernelOperands": many(ANY),
        "asyncObject": optional(ANY),
    },
    properties={"kernel": SYMBOL},
)


@VERIFY_SYMBOLS.register("gpu.launch_func")
def verify_launch_func(op: Op, tables: SymbolTables) -> None:
    host = next(outer for outer in op.ancestors() if outer.name == "builtin.module")
    problem = "expected the closest surrounding module to have the 'gpu.container_module' attribute"
    require("gpu.container_module" in host.attrs, op, problem)
    if not op.parent or op.parent.parent is not host:
        return  # like MLIR, check only the launches that stand directly in a function
    path = op.attrs["kernel"].path
    container, kernel = tables.lookup(host, SymbolRef(path[:1])), tables.lookup(host, op.attrs["kernel"])
    require(container, op, f"kernel container '{path[0]}' is undefined")
    if container and not container.definition:
        return  # a compiled binary
    require(kernel and len(path) == 2, op, f"kernel function '{op.attrs['kernel']}' is undefined")
    assert kernel
    require("gpu.kernel" in kernel.attrs, op, "kernel function is missing the 'gpu.kernel' attribute")
    if kernel.name == "gpu.func":
        given, expected = op.group("kernelOperands"), kernel.attrs["function_type"].inputs
        if len(given) != len(expected):
            raise op.error(f"got {len(given)} kernel operands but expected {len(expected)}")
        for position, (value, type) in enumerate(zip(given, expected, strict=True)):
            require(value.type == type, op, f"type of function argument {position} does not match")
