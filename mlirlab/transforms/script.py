"""Running a transform script: the sequence `@__transform_main`, which stands in the module that it changes.

A script's values are handles, each a list of ops. An op that is tiled is gone afterwards, so the
transform *consumes* its handle, and every other handle to that op, or to one inside it, stops being valid.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from mlirlab import releases
from mlirlab.dialects.linalg.tiling import tileable
from mlirlab.interfaces.ops import LOOP, STRUCTURED
from mlirlab.interfaces.value_bounds import Entry
from mlirlab.ir import INDEX, Builder, Error, Interface, Module, Op, Trait, Value
from mlirlab.releases import Release
from mlirlab.transforms.steps import Recorder, Transformed
from mlirlab.transforms.tiling.containing import fuse_into_op
from mlirlab.transforms.tiling.fusion import tile_and_fuse, tile_op
from mlirlab.transforms.tiling.loops import Nest, Plan
from mlirlab.transforms.tiling.rewiring import rule_of
from mlirlab.transforms.tiling.session import Session, Tiling, tiling_of

ENTRY_POINT = "__transform_main"
Handles = Sequence[list[Op]]


class Script:
    """The state of a running script."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.handles: dict[Value, list[Op]] = {}
        self.clock = 0
        self.made: dict[Value, int] = {}
        self.consumed: dict[object, tuple[int, Op]] = {}
        """When each op or handle was last consumed, and by which transform."""

    def run(self, transform: Op) -> None:
        if transform not in TRANSFORMS:
            known = ", ".join(name.rpartition(".")[2] for name in TRANSFORMS.table)
            raise transform.error(f"is not a transform that mlirlab can apply; it has {known}")
        try:
            results = TRANSFORMS[transform](self, transform)
        except Error as error:
            raise (
                error
                if error.span == transform.span
                else error.note("while applying this transform", transform.span)
            ) from None
        self.clock += 1
        for handle, ops in zip(transform.results, results, strict=True):
            self.bind(handle, ops)

    def bind(self, handle: Value, ops: list[Op]) -> None:
        promised = str(handle.type).partition('!transform.op<"')[2].removesuffix('">')
        for op in ops:
            if promised and op.name != promised:
                raise handle.owner.error(
                    f"gives an incompatible payload operation name: expected {promised} vs {op.name}"
                )
        self.handles[handle], self.made[handle] = ops, self.clock

    def read(self, transform: Op, handle: Value) -> list[Op]:
        for item in (handle, *self.handles[handle]):
            when, consumer = self.consumed.get(item, (-1, transform))
            if when >= self.made[handle] and consumer is not transform:
                error = transform.error("uses a handle invalidated by a previously executed transform op")
                raise error.note("this transform consumed it, or a handle to the same ops", consumer.span)
        return [op for op in self.handles[handle] if self.session.module.contains(op)]

    def consume(self, transform: Op, handle: Value) -> list[Op]:
        ops = self.read(transform, handle)
        for item in (handle, *(inner for op in ops for inner in op.walk())):
            self.consumed[item] = self.clock, transform
        return ops

    def size(self, transform: Op, entry: Entry, number: int = 0, count: int = 1) -> Entry:
        """A handle in a list of sizes has, for each of `count` targets, an op that computes the size."""
        if isinstance(entry, int):
            return entry
        ops = self.read(transform, entry)
        if len(ops) != count:
            raise transform.error(
                f"expected as many dynamic size-producing operations ({len(ops)}) as target ops ({count})"
            )
        return _index_result(transform, ops[number])


TRANSFORMS: Interface[Callable[[Script, Op], Handles]] = Interface("how it transforms a program")


def apply_script(module: Module, release: int | Release = 22) -> Transformed[Tiling]:
    """Do what `mlir-opt --transform-interpreter` does. The script stays in the module."""
    rule = rule_of(releases.release(release))

    def rewrite(module: Module, recorder: Recorder) -> Tiling:
        sequences = (
            op for op in module.walk() if op.name == "transform.named_sequence" and op.regions[0].blocks
        )
        main = next((op for op in sequences if op.attrs["sym_name"] == ENTRY_POINT), None)
        if main is None:
            raise Error(f"could not find a nested named sequence with name: {ENTRY_POINT}", module.span)
        if len(main.body.arguments) != 1:
            raise main.error("must take exactly one argument, the handle to the whole program")
        script = Script(Session(module, recorder, rule))
        script.bind(main.body.arguments[0], [module])
        for transform in main.body.ops[:-1]:
            script.run(transform)
        return script.session.finish()

    return Transformed(module, rewrite)


def _index_result(transform: Op, op: Op) -> Value:
    if [result.type for result in op.results] != [INDEX]:
        raise transform.error("expected sizes to be produced by ops with a single index-type result").note(
            "this op", op.span
        )
    return op.result


_INTERFACES: list[Callable[[Op], object]] = [  # in the order of their numbers in the `interface` attribute
    STRUCTURED.__contains__,
    tileable,
    lambda op: op in LOOP or op.has(Trait.REPEATS),
]


@TRANSFORMS.register("transform.structured.match")
def match(script: Script, transform: Op) -> Handles:
    """Inner ops come before the op around them."""
    roots, wanted = script.read(transform, transform.operands[0]), transform.attrs
    if len(roots) != 1:
        raise transform.error("requires exactly one target handle")

    def matches(op: Op) -> bool:
        operand_types = wanted.get("filter_operand_types")
        if operand_types is not None and len(operand_types) == 1:
            operand_types *= len(op.operands)  # a single type stands for all operands
        return bool(
            op.name in wanted.get("ops", [op.name])
            and ("interface" not in wanted or _INTERFACES[wanted["interface"].value](op))
            and ("op_attrs" not in wanted or all(op.attrs.get(k) == v for k, v in wanted["op_attrs"].entries))
            and (
                "filter_result_type" not in wanted
                or [r.type for r in op.results] == [wanted["filter_result_type"]]
            )
            and operand_types in (None, tuple(operand.type for operand in op.operands))
        )

    return [list(filter(matches, roots[0].walk(post_order=True)))]


@TRANSFORMS.register("transform.split_handle")
def split_handle(script: Script, transform: Op) -> Handles:
    ops, count, options = (
        script.read(transform, transform.operands[0]),
        len(transform.results),
        transform.attrs,
    )
    may_be_short = not options.get("fail_on_payload_too_small", True) or (
        not ops and options.get("pass_through_empty_handle", True)
    )
    overflow = options["overflow_result"].value if "overflow_result" in options else None
    if overflow is not None and not 0 <= overflow < count:
        raise transform.error("overflow_result is not a valid result index")
    if (len(ops) > count and overflow is None) or (len(ops) < count and not may_be_short):
        raise transform.error(f"expected to contain {count} payloads but it contains {len(ops)} payloads")
    return [ops[number : number + 1] + (ops[count:] if number == overflow else []) for number in range(count)]


def _tiles_and_loops(transform: Op, nests: list[Nest]) -> Handles:
    """The tiled ops, and then a handle for each depth of loop."""
    depths = range(len(transform.results) - 1)
    return [
        [nest.tile.op for nest in nests],
        *([loop for nest in nests for loop in nest.loops[d : d + 1]] for d in depths),
    ]


@TRANSFORMS.register("transform.structured.tile_using_for")
def tile_using_for(script: Script, transform: Op) -> Handles:
    targets, nests = script.consume(transform, transform.operands[0]), []
    interchange = transform.attrs["interchange"].values if "interchange" in transform.attrs else ()
    for number, op in enumerate(targets):
        sizes = [
            script.size(transform, entry, number, len(targets)) for entry in transform.mixed("dynamic_sizes")
        ]
        for loop, scalable in enumerate(transform.attrs["scalable_sizes"].values if sizes else ()):
            if scalable:  # `[4]` means four times the length of the hardware's vectors
                builder = Builder.before(op)
                scale = builder.insert(Op("vector.vscale", (), [INDEX], span=op.span)).result
                sizes[loop] = builder.create(
                    "arith.muli", lhs=builder.index(sizes[loop]), rhs=scale, name="step"
                ).result
        nests.append(tile_op(script.session, op, Plan(sizes, interchange)))
    return _tiles_and_loops(transform, nests)


@TRANSFORMS.register("transform.structured.tile_using_forall")
def tile_using_forall(script: Script, transform: Op) -> Handles:
    def listed(name: str) -> list[Entry]:
        packed = [op for handle in transform.group(f"packed_{name}") for op in script.read(transform, handle)]
        written = [script.size(transform, entry) for entry in transform.mixed(name)]
        return written + [_index_result(transform, op) for op in packed]

    threads, mapping = listed("num_threads"), transform.attrs.get("mapping", ())
    plan, nests = Plan(threads or listed("tile_sizes"), (), True, bool(threads), mapping), []
    for op in script.consume(transform, transform.operands[0]):
        has_loops = tiling_of(op).iterators  # MLIR lets an op of rank 0 through, whatever the sizes
        nests.append(tile_op(script.session, op, plan if has_loops else replace(plan, sizes=())))
    return _tiles_and_loops(transform, nests)


@TRANSFORMS.register("transform.structured.fuse")
def fuse(script: Script, transform: Op) -> Handles:
    interchange = [entry for entry in transform.mixed("tile_interchange") if isinstance(entry, int)]
    if transform.group("tile_interchange"):
        raise transform.error("needs its interchange written as numbers")
    sizes = [script.size(transform, entry) for entry in transform.mixed("tile_sizes")]
    plan, cleanup = (
        Plan(sizes, interchange, "use_forall" in transform.attrs),
        "apply_cleanup" in transform.attrs,
    )
    targets = script.consume(transform, transform.operands[0])
    return _tiles_and_loops(
        transform, [tile_and_fuse(script.session, op, plan, cleanup=cleanup) for op in targets]
    )


@TRANSFORMS.register("transform.structured.fuse_into_containing_op")
def fuse_into_containing_op(script: Script, transform: Op) -> Handles:
    containers = script.read(transform, transform.operands[1])
    if len(containers) != 1:
        raise transform.error(f"requires exactly one containing_op handle (got {len(containers)})")
    producers = script.consume(transform, transform.operands[0])
    return [fuse_into_op(script.session, producers, containers[0]), containers]
