"""The ops of a transform script. Its values are handles: each stands for some ops of the program."""

from typing import Any

from mlirlab.interfaces.functions import FUNCTION_PROPERTIES, function_form, verify_function
from mlirlab.interfaces.ods import (
    ANY_ATTRIBUTE,
    BOOL,
    DICTIONARY,
    FLAG,
    INTEGER,
    INTEGERS,
    STRING,
    SYMBOL,
    array_of,
    define,
    enumeration,
    flag,
    keyword_for,
    many,
    maybe,
    mixed,
    number,
    optional,
    require,
    same_as,
)
from mlirlab.interfaces.ops import VERIFY, VERIFY_SYMBOLS
from mlirlab.ir import (
    I1,
    I32,
    I64,
    DictAttr,
    IntArray,
    IntAttr,
    Op,
    Property,
    SymbolTables,
    Trait,
    TypeConstraint,
    attribute_text,
)
from mlirlab.syntax.formats import Spelled
from mlirlab.syntax.forms import UPGRADE, Form
from mlirlab.syntax.lexer import Token
from mlirlab.syntax.printer import Printer
from mlirlab.syntax.reader import Draft
from mlirlab.syntax.tree import Scalable

HANDLE = TypeConstraint(
    "a transform handle or parameter", lambda type: str(type).startswith(("!transform.", "!pdl.operation"))
)
INTERFACES = ["LinalgOp", "TilingInterface", "LoopLikeInterface"]
NO_NUMBERS = IntArray(())

define(
    "transform.named_sequence",
    function_form("", terminator="transform.yield"),
    properties=FUNCTION_PROPERTIES,
    traits=[Trait.ISOLATED, Trait.SINGLE_BLOCK],
    regions=1,
)
define(
    "transform.yield",
    "{{$operands}} attr-dict {{: type($operands)}}",
    operands={"operands": many(HANDLE)},
    traits=[Trait.TERMINATOR],
)
define(
    "transform.split_handle",
    "$handle attr-dict : functional-type",
    operands={"handle": HANDLE},
    results={"results": many(HANDLE)},
    properties={
        "pass_through_empty_handle": maybe(BOOL, default=True),
        "fail_on_payload_too_small": maybe(BOOL, default=True),
        "overflow_result": maybe(INTEGER),
    },
)
define(
    "transform.structured.match",
    "{{ops{$ops}}} {{interface{$interface}}} {{attributes $op_attrs}} "
    "{{filter_result_type = $filter_result_type}} {{filter_operand_types = $filter_operand_types}} "
    "in $target attr-dict : functional-type",
    operands={"target": HANDLE},
    results={"results": HANDLE},
    properties={
        "ops": maybe(array_of(STRING)),
        "interface": maybe(enumeration(INTERFACES, I32)),
        "op_attrs": Spelled("dictionary", DICTIONARY.accepts, False, grammar="dictionary", read=DictAttr.of),
        "filter_result_type": Spelled("type", ANY_ATTRIBUTE.accepts, False, grammar="type"),
        "filter_operand_types": maybe(array_of(ANY_ATTRIBUTE)),
    },
)
define(
    "transform.structured.fuse",
    "$target {{tile_sizes $tile_sizes}} {{interchange $tile_interchange}} attr-dict : functional-type",
    operands={
        "target": HANDLE,
        "tile_sizes": mixed("static_tile_sizes", HANDLE),
        "tile_interchange": mixed("static_tile_interchange", HANDLE),
    },
    results={"transformed": HANDLE, "loops": many(HANDLE)},
    properties={"apply_cleanup": FLAG, "use_forall": FLAG},
)
define(
    "transform.structured.fuse_into_containing_op",
    "$producer_op into $containing_op attr-dict : functional-type",
    operands={"producer_op": HANDLE, "containing_op": HANDLE},
    results={"fused_op": HANDLE, "new_containing_op": HANDLE},
)


def read_tile_using_for(
    draft: Draft, target: Any, sizes: Any, interchange: Any, attrs: Any, signature: Any
) -> Op:
    attrs["scalable_sizes"] = IntArray(tuple(int(isinstance(size, Scalable)) for size in sizes), I1)
    attrs.setdefault("interchange", IntArray(tuple(interchange or ())))
    sizes = [size.entry if isinstance(size, Scalable) else size for size in sizes]
    operands = draft.spread({"target": target, "dynamic_sizes": sizes}, signature.inputs)
    return draft.make(signature.results, attrs, **operands)


def write_tile_using_for(printer: Printer, op: Op) -> str:
    pairs = zip(op.mixed("dynamic_sizes"), op.attrs.get("scalable_sizes", NO_NUMBERS).values, strict=True)
    texts = [(printer.values([size]), scalable) for size, scalable in pairs]
    sizes = ", ".join(f"[{text}]" if scalable else text for text, scalable in texts)
    order = f" interchange = {list(op.attrs['interchange'].values)}" if "interchange" in op.attrs else ""
    attrs = printer.attrs(op, "interchange", "scalable_sizes")
    types = printer.colon(printer.signature(op))
    return f" {printer.value(op.operands[0])} tile_sizes [{sizes}]{order}{attrs}{types}"


define(
    "transform.structured.tile_using_for",
    Form(
        'VALUE "tile_sizes" mixed ["interchange" "=" integers] attrs ":" function_type',
        read_tile_using_for,
        write_tile_using_for,
    ),
    operands={"target": HANDLE, "dynamic_sizes": mixed("static_sizes", HANDLE)},
    results={"tiled_linalg_op": HANDLE, "loops": many(HANDLE)},
    properties={"interchange": maybe(INTEGERS, default=NO_NUMBERS), "scalable_sizes": maybe(INTEGERS)},
)


def read_tile_using_forall(
    draft: Draft, target: Any, threads: Any, sizes: Any, mapping: Any, attrs: Any, signature: Any
) -> Op:
    given = {"num_threads": threads, "tile_sizes": sizes}
    lists = {name: entries for name, entries in given.items() if isinstance(entries, list)}
    packed = {f"packed_{name}": handle for name, handle in given.items() if isinstance(handle, Token)}
    operands = draft.spread({"target": target, **lists, **packed}, signature.inputs)
    attrs |= {} if mapping is None else {"mapping": mapping}
    return draft.make(signature.results, attrs, **operands)


def write_tile_using_forall(printer: Printer, op: Op) -> str:
    text = f" {printer.value(op.operands[0])}"
    for name in ("num_threads", "tile_sizes"):
        if packed := op.group(f"packed_{name}"):
            text += f" {name} *({printer.values(packed)})"
        elif op.mixed(name):
            text += f" {name} [{printer.values(op.mixed(name))}]"
    if "mapping" in op.attrs:
        text += f" (mapping = {attribute_text(op.attrs['mapping'])})"
    return f"{text}{printer.attrs(op, 'mapping')}{printer.colon(printer.signature(op))}"


_SIZES = '(mixed | "*" "(" VALUE ")")'
define(
    "transform.structured.tile_using_forall",
    Form(
        f'VALUE ["num_threads" {_SIZES}] ["tile_sizes" {_SIZES}] '
        '["(" "mapping" "=" array ")"] attrs ":" function_type',
        read_tile_using_forall,
        write_tile_using_forall,
    ),
    operands={
        "target": HANDLE,
        "num_threads": mixed("static_num_threads", HANDLE),
        "tile_sizes": mixed("static_tile_sizes", HANDLE),
        "packed_num_threads": optional(HANDLE),
        "packed_tile_sizes": optional(HANDLE),
    },
    results={"tiled_op": HANDLE, "forall_op": HANDLE},
    properties={"mapping": maybe(array_of(ANY_ATTRIBUTE))},
)


@UPGRADE.register("transform.structured.fuse", "transform.structured.tile_using_forall")
def drop_empty_lists(op: Op) -> None:
    op.attrs = {name: value for name, value in op.attrs.items() if value != NO_NUMBERS}


@VERIFY.register("transform.named_sequence")
def verify_named_sequence(op: Op) -> None:
    verify_function(op)
    marked = op.parent and "transform.with_named_sequence" in op.parent.attrs
    require(
        marked, op, "expects the parent symbol table to have the 'transform.with_named_sequence' attribute"
    )
    if op.regions[0].blocks:
        last = op.body.terminator
        require(last.name == "transform.yield", op, "expected 'transform.yield' as terminator")
        if tuple(value.type for value in last.operands) != op.attrs["function_type"].results:
            raise last.error(
                "expected terminator to have as many operands as the parent op has results, of the same types"
            )


def _require_loop_results(op: Op, expected: int) -> None:
    found = len(op.results) - 1
    if found != expected:
        raise op.error(
            f"expected number of loops to tile ({expected}) to match number of `loops` results ({found})"
        )


@VERIFY.register("transform.structured.tile_using_for")
def verify_tile_using_for(op: Op) -> None:
    sizes = op.mixed("dynamic_sizes")
    fits = len(sizes) == len(op.attrs.get("scalable_sizes", NO_NUMBERS).values)
    require(fits, op, "expected same number of sizes and scalable sizes")
    _require_loop_results(op, sum(size != 0 for size in sizes))


@VERIFY.register("transform.structured.fuse")
def verify_fuse(op: Op) -> None:
    order, rank = op.mixed("tile_interchange"), len(op.mixed("tile_sizes"))
    require(len(order) <= rank, op, f"interchange length exceeds iteration space dimensions ({rank})")
    axes = [entry for entry in order if isinstance(entry, int)]
    for place, axis in enumerate(axes):
        within = f"expects interchange values to be in range [0, {rank}), found: {axis}"
        require(0 <= axis < rank, op, within)
        require(axis not in axes[:place], op, f"found duplicate interchange value: {axis}")
    loops = sum(size != 0 for size in op.mixed("tile_sizes"))
    _require_loop_results(op, 1 if "use_forall" in op.attrs else loops)


@VERIFY.register("transform.structured.tile_using_forall")
def verify_tile_using_forall(op: Op) -> None:
    for name in ("num_threads", "tile_sizes"):
        if op.mixed(name) and op.group(f"packed_{name}"):
            raise op.error(f"{name} and packed_{name} are mutually exclusive")
    given = len(op.operands) > 1 or op.mixed("num_threads") or op.mixed("tile_sizes")
    require(given, op, "either (packed_)num_threads or (packed_)tile_sizes must be specified")


# Finding ops, and control flow

ONE_TO_ONE: dict[str, Any] = {"operands": {"target": HANDLE}, "results": {"result": HANDLE}}


def one_to_one(name: str, format: str, /, **properties: Property) -> None:
    """An op that takes the handle `target` and gives another. Its text ends with their types."""
    define(name, f"{format} attr-dict : functional-type", properties=properties, **ONE_TO_ONE)


define("transform.cast", "$target attr-dict : type($target) to type($result)", **ONE_TO_ONE)
define(
    "transform.merge_handles",
    "{{$deduplicate}} $handles attr-dict : type($result)",
    operands={"handles": many(same_as("result"))},
    results={"result": HANDLE},
    properties={"deduplicate": flag("deduplicate")},
)
one_to_one(
    "transform.get_parent_op",
    "$target",
    **dict.fromkeys(["isolated_from_above", "allow_empty_results", "deduplicate"], FLAG),
    op_name=maybe(STRING),
    nth_parent=maybe(Property("positive integer", lambda a: isinstance(a, IntAttr) and a.value > 0)),
)
one_to_one("transform.get_producer_of_operand", "$target[$operand_number]", operand_number=number(I64))
define(
    "transform.include",
    "$target failures($failure_propagation_mode) ($operands) attr-dict : functional-type",
    operands={"operands": many(HANDLE)},
    results={"results": many(HANDLE)},
    properties={
        "target": SYMBOL,
        "failure_propagation_mode": keyword_for({"propagate": IntAttr(1, I32), "suppress": IntAttr(2, I32)}),
    },
)
define(
    "transform.foreach",
    "$targets {{$with_zip_shortest}} : type($targets) {{-> type($results)}} region attr-dict",
    operands={"targets": many(HANDLE)},
    results={"results": many(HANDLE)},
    properties={"with_zip_shortest": flag("with_zip_shortest")},
    terminator="transform.yield",
    traits=[Trait.SINGLE_BLOCK],
    regions=1,
)
define(
    "transform.print",
    "{{$target}} attr-dict {{: type($target)}}",
    operands={"target": optional(HANDLE)},
    properties={
        "name": maybe(STRING),
        **dict.fromkeys(["assume_verified", "use_local_scope", "skip_regions"], FLAG),
    },
)


@VERIFY.register("transform.foreach")
def verify_foreach(op: Op) -> None:
    require(op.regions[0].blocks, op, "expects a body")
    for inside, outside in ((op.body.arguments, op.operands), (op.body.terminator.operands, op.results)):
        if len(inside) != len(outside):
            raise op.error("expects a body that takes each target and yields each result")


@VERIFY_SYMBOLS.register("transform.include")
def verify_include(op: Op, tables: SymbolTables) -> None:
    callee = tables.lookup(op, op.attrs["target"])
    if callee is None or callee.name != "transform.named_sequence":
        raise op.error("does not reference a named transform sequence")
    type = callee.attrs["function_type"]
    fits = type.inputs == tuple(value.type for value in op.operands) and len(type.results) == len(op.results)
    require(fits, op, f"does not fit the callee's type {type}")


# Running passes

LAYOUT_OPTIONS = ["InferLayoutMap", "IdentityLayoutMap", "FullyDynamicLayoutMap"]
BUFFERIZE_SWITCHES = [
    *("allow_return_allocs_from_loops", "allow_unknown_ops", "bufferize_function_boundaries"),
    *("check_parallel_regions", "dump_alias_sets", "print_conflicts", "test_analysis_only"),
]

one_to_one("transform.structured.generalize", "$target")
define("transform.apply_cse", "to $target attr-dict : type($target)", operands={"target": HANDLE})
define(
    "transform.apply_patterns",
    "to $target region attr-dict : type($target)",
    operands={"target": HANDLE},
    properties={"apply_cse": FLAG, "max_iterations": maybe(INTEGER), "max_num_rewrites": maybe(INTEGER)},
    traits=[Trait.SINGLE_BLOCK, Trait.NO_TERMINATOR],
    regions=1,
)
define("transform.apply_patterns.canonicalization", "attr-dict")
one_to_one(
    "transform.bufferization.one_shot_bufferize",
    "{{layout{$function_boundary_type_conversion}}} $target",
    function_boundary_type_conversion=maybe(enumeration(LAYOUT_OPTIONS, I32)),
    memcpy_op=maybe(STRING),
    **dict.fromkeys(BUFFERIZE_SWITCHES, maybe(BOOL)),
)
one_to_one(
    "transform.gpu.map_forall_to_blocks",
    "$target {{$generate_gpu_launch}} {{grid_dims = $grid_dims}}",
    generate_gpu_launch=flag("generate_gpu_launch"),
    grid_dims=maybe(INTEGERS, default=NO_NUMBERS),
)
one_to_one(
    "transform.gpu.map_nested_forall_to_threads",
    "$target block_dims = $block_dims {{sync_after_distribute = $sync_after_distribute}} "
    "{{warp_size = $warp_size}}",
    block_dims=INTEGERS,
    sync_after_distribute=maybe(keyword_for({"true": True, "false": False})),
    warp_size=maybe(number(I64)),
)
