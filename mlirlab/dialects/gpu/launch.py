"""`gpu.launch`: a kernel written in place, with the memory that it declares.

The region's arguments are, in this order: block ids, thread ids, grid sizes and block sizes (three of
each), then the workgroup buffers, then the private ones. Clusters add six more ids and sizes.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from mlirlab.interfaces.ods import (
    AN_INDEX,
    DOWNGRADE,
    FLAT_SYMBOL,
    define,
    exactly,
    many,
    maybe,
    optional,
    require,
)
from mlirlab.interfaces.ops import VERIFY
from mlirlab.interfaces.value_bounds import COUNTS_THROUGH
from mlirlab.ir import (
    I32,
    INDEX,
    BlockArgument,
    DictAttr,
    IntAttr,
    MemRefType,
    Op,
    OpaqueType,
    Result,
    Trait,
    Type,
    Value,
)
from mlirlab.syntax.forms import FORMS, Form
from mlirlab.syntax.printer import Printer
from mlirlab.syntax.reader import Draft
from mlirlab.syntax.tree import Argument

TOKEN = OpaqueType("!gpu.async.token")
GRID, BLOCK, CLUSTER = ([f"{kind}Size{axis}" for axis in "XYZ"] for kind in ("grid", "block", "cluster"))
WORKGROUP_COUNT = "workgroup_attributions"
ATTRIBUTIONS_GRAMMAR = '["workgroup" arguments] ["private" arguments]'
OWNERS = {"workgroup": "block", "private": "thread"}
"""The two kinds of attribution, and who gets one buffer of each."""


class Arguments(NamedTuple):
    """The arguments of a launch or a `gpu.func`. The leading ones are ids and sizes, or parameters."""

    leading: Sequence[BlockArgument]
    workgroup: Sequence[BlockArgument]
    private: Sequence[BlockArgument]


def _leading_count(op: Op) -> int:
    if op.name == "gpu.func":
        return len(op.attrs["function_type"].inputs)
    return 18 if op.group("clusterSizeX") else 12


def arguments_of(op: Op) -> Arguments:
    """Nothing marks where the private buffers start but the number of workgroup buffers."""
    arguments, start = op.body.arguments, _leading_count(op)
    middle = start + op.attrs.get(WORKGROUP_COUNT, IntAttr(0)).value
    return Arguments(arguments[:start], arguments[start:middle], arguments[middle:])


def attributions(op: Op) -> list[tuple[str, BlockArgument]]:
    """Each buffer of a launch or a `gpu.func` with its kind, `workgroup` or `private`."""
    groups = zip(OWNERS, arguments_of(op)[1:], strict=True)
    return [(space, buffer) for space, buffers in groups for buffer in buffers]


def address_space(space: str) -> str:
    return f"#gpu.address_space<{space}>"


def add_attribution(op: Op, space: str, type: Type, name: str | None = None) -> BlockArgument:
    """Add a `workgroup` or `private` buffer, behind the others of its kind."""
    require(space in OWNERS, op, f"has workgroup and private attributions, not '{space}'")
    _verify_attribution(op, space, type)
    if (key := f"{space}_attrib_attrs") in op.attrs:
        op.attrs[key] += (DictAttr.of({}),)
    if space == "private":
        return op.body.add_argument(type, name)
    leading, workgroup, _ = arguments_of(op)
    op.attrs[WORKGROUP_COUNT] = IntAttr(len(workgroup) + 1)
    return op.body.add_argument(type, name, index=len(leading) + len(workgroup))


def remove_attribution(op: Op, buffer: BlockArgument) -> None:
    """Take away a buffer that is no longer used."""
    for space, buffers in zip(OWNERS, arguments_of(op)[1:], strict=True):
        if buffer in buffers and (key := f"{space}_attrib_attrs") in op.attrs:
            at = buffers.index(buffer)
            op.attrs[key] = op.attrs[key][:at] + op.attrs[key][at + 1 :]
    if buffer in (workgroup := arguments_of(op).workgroup):
        op.attrs[WORKGROUP_COUNT] = IntAttr(len(workgroup) - 1)
    op.body.remove_argument(buffer)


def launches(root: Op) -> list[Op]:
    return [op for op in root.walk(post_order=True) if op.name == "gpu.launch"]


def captured_values(launch: Op) -> list[Value]:
    """The values from outside that the body uses, in the order in which MLIR comes across them."""
    used = (value for op in launch.walk(post_order=True) if op is not launch for value in op.operands)
    return [value for value in dict.fromkeys(used) if not launch.contains(value.owner)]


def write_attributions(printer: Printer, op: Op) -> str:
    groups = zip(OWNERS, arguments_of(op)[1:], strict=True)
    texts = [f"{space}{printer.arguments(buffers)}" for space, buffers in groups if buffers]
    return "".join(printer.wrap() + text for text in texts)


def verify_attributions(op: Op) -> None:
    require(op.regions[0].blocks, op, "body region is empty")
    count = op.attrs.get(WORKGROUP_COUNT, IntAttr(0))
    require(isinstance(count, IntAttr) and count.value >= 0, op, f"expected a count in '{WORKGROUP_COUNT}'")
    needed = _leading_count(op) + count.value
    if len(op.body.arguments) < needed:
        raise op.error(f"unexpected number of region arguments: expected at least {needed}")
    for space, buffer in attributions(op):
        _verify_attribution(op, space, buffer.type)


def _verify_attribution(op: Op, space: str, type: Type) -> None:
    if not isinstance(type, MemRefType):
        raise op.error("expected memref type in attribution")
    if (type.space or "").startswith("#gpu.address_space"):  # what a number means is up to the target
        require(type.space == address_space(space), op, f"expected memory space {space} in attribution")


def define_async(name: str, form: str | Form, operands: Any, results: Any = None, **declaration: Any) -> None:
    """An op that may wait for tokens and give one. `form` is for what follows `async [%token]`."""
    operands = {"asyncDependencies": many(exactly(TOKEN)), **operands}
    results = {**(results or {}), "asyncToken": optional(exactly(TOKEN))}
    define(name, form, operands=operands, results=results, **declaration)
    rest = FORMS.table[name]

    def read(draft: Draft, is_async: Any, dependencies: Any, *parts: Any) -> Op:
        op = rest.read(draft, *parts)
        if is_async:
            if not draft.named:
                raise draft.error("needs to be named when marked 'async'")
            op.results.append(Result(op, len(op.results), TOKEN))
        if dependencies:
            spans = [*(token.span for token in dependencies), *op.operand_spans]
            op.set_group("asyncDependencies", [operand.value for operand in draft.uses(dependencies, TOKEN)])
            op.operand_spans = spans
        return op

    def write(printer: Printer, op: Op) -> str:
        text = " async" if any(result.type == TOKEN for result in op.results) else ""
        if dependencies := op.group("asyncDependencies"):
            text += f" [{printer.values(dependencies)}]"
        return text + rest.write(printer, op)

    FORMS.table[name] = Form(f'["async"] ["[" values "]"] {rest.grammar}', read, write)


def read_launch(draft: Draft, clusters: Any, *parts: Any) -> Op:
    block_ids, grid, thread_ids, block, memory, module, function, workgroup, private, blocks, attrs = parts
    cluster_ids, cluster = clusters or ([], [])
    if any(len(part) != 3 for part in (block_ids, grid, thread_ids, block, *(clusters or ()))):
        raise draft.error("expected three ids and three sizes, for x, y and z")
    size_names, given = zip(*grid, *block, *cluster, strict=True)
    names = [*block_ids, *thread_ids, *size_names[:6], *cluster_ids, *size_names[6:]]
    leading = [Argument(name, INDEX) for name in names]
    body = draft.region(blocks, [*leading, *(workgroup or []), *(private or [])])
    attrs |= {key: value for key, value in (("module", module), ("function", function)) if value}
    sizes: dict[str, Any] = dict(zip(GRID + BLOCK + CLUSTER, draft.uses(given), strict=False))
    attrs[WORKGROUP_COUNT] = IntAttr(len(workgroup or []))
    return draft.make((), attrs, [body], dynamicSharedMemorySize=memory and draft.use(memory, I32), **sizes)


def sizes_of(op: Op, names: Sequence[str]) -> list[Value]:
    return [value for name in names for value in op.group(name)]


def write_launch(printer: Printer, op: Op) -> str:
    arguments = op.body.arguments

    def dimensions(keyword: str, ids: int, sizes: int, names: Sequence[str]) -> str:
        bindings = printer.bindings(arguments[sizes : sizes + 3], sizes_of(op, names))
        return f"{keyword}({printer.values(arguments[ids : ids + 3])}) in {bindings}"

    lines = [dimensions("clusters", 12, 15, CLUSTER)] if op.group("clusterSizeX") else []
    lines += [dimensions("blocks", 0, 6, GRID), dimensions("threads", 3, 9, BLOCK)]
    for size in op.group("dynamicSharedMemorySize"):
        lines.append(f"dynamic_shared_memory_size {printer.value(size)}")
    lines += [f"{key}({op.attrs[key]})" for key in ("module", "function") if key in op.attrs]
    head = f" {printer.wrap().join(lines)}{write_attributions(printer, op)}"
    return head + printer.region(op.regions[0]) + printer.attrs(op, "module", "function", WORKGROUP_COUNT)


_DIMENSIONS = '"(" values ")" "in" bindings'
define_async(
    "gpu.launch",
    Form(
        f'["clusters" {_DIMENSIONS}] "blocks" {_DIMENSIONS} "threads" {_DIMENSIONS} '
        '["dynamic_shared_memory_size" VALUE] ["module" "(" symbol ")"] ["function" "(" symbol ")"] '
        f"{ATTRIBUTIONS_GRAMMAR} region attrs",
        read_launch,
        write_launch,
    ),
    operands={
        **dict.fromkeys(GRID + BLOCK, AN_INDEX),
        **dict.fromkeys(CLUSTER, optional(AN_INDEX)),
        "dynamicSharedMemorySize": optional(exactly(I32)),
    },
    properties={"module": maybe(FLAT_SYMBOL), "function": maybe(FLAT_SYMBOL)},
    traits=[Trait.RECURSIVE_EFFECTS, Trait.ALLOCATION_SCOPE],
    regions=1,
)
define("gpu.terminator", "attr-dict", traits=[Trait.PURE, Trait.TERMINATOR], parents=["gpu.launch"])


@VERIFY.register("gpu.launch")
def verify_launch(op: Op) -> None:
    require(len(sizes_of(op, CLUSTER)) in (0, 3), op, "cluster size must be all present")
    verify_attributions(op)
    if not all(id.type == INDEX for id in arguments_of(op).leading):
        raise op.error("expects its ids and sizes to be indices")
    for block in op.regions[0].blocks:
        ends = block.successors or block.terminator.name == "gpu.terminator"
        require(ends, block.terminator, "expected 'gpu.terminator' or a terminator with successors")


def refuse_attributions(op: Op, release: int) -> None:
    """Before attributions, a launch's region had exactly twelve arguments."""
    _, workgroup, private = arguments_of(op)
    if workgroup or private:
        error = op.error(f"cannot have workgroup or private memory attributions in MLIR {release}")
        raise error.note("there, such memory takes a memref.global, or a gpu.func written by hand")


DOWNGRADE.register("gpu.launch")(refuse_attributions)


@COUNTS_THROUGH.register("gpu.launch")
def id_range(argument: BlockArgument) -> tuple[int, Value] | None:
    """The first six arguments are the ids of the block and the thread."""
    launch = argument.owner
    if argument in launch.body.arguments[:6]:
        return 0, sizes_of(launch, GRID + BLOCK)[argument.index]
    return None
