"""The transforms that tile and fuse."""

from dataclasses import replace

from mlirlab.interfaces.value_bounds import Entry
from mlirlab.ir import INDEX, Builder, IntArray, Op
from mlirlab.tools.script.state import TRANSFORMS, Handles, Script, index_result
from mlirlab.transforms.tiling.containing import fuse_into_op
from mlirlab.transforms.tiling.fusion import tile_and_fuse, tile_op
from mlirlab.transforms.tiling.loops import Nest, Plan
from mlirlab.transforms.tiling.session import tiling_of


def _tiles_and_loops(transform: Op, nests: list[Nest]) -> Handles:
    """The tiled ops, and then a handle for each depth of loop."""
    depths = range(len(transform.results) - 1)
    loops = [[loop for nest in nests for loop in nest.loops[depth : depth + 1]] for depth in depths]
    return [[nest.tile.op for nest in nests], *loops]


@TRANSFORMS.register("transform.structured.tile_using_for")
def tile_using_for(script: Script, transform: Op) -> Handles:
    targets, nests = script.consume(transform), []
    interchange = transform.attrs["interchange"].values if "interchange" in transform.attrs else ()
    for number, op in enumerate(targets):
        entries = transform.mixed("dynamic_sizes")
        sizes = [script.size(transform, entry, number, len(targets)) for entry in entries]
        for loop, scalable in enumerate(transform.attrs.get("scalable_sizes", IntArray(())).values):
            if scalable:  # `[4]` means four times the length of the hardware's vectors
                builder = Builder.before(op)
                scale = builder.insert(Op("vector.vscale", (), [INDEX], span=op.span)).result
                unscaled = builder.index(sizes[loop])
                sizes[loop] = builder.create("arith.muli", lhs=unscaled, rhs=scale, name="step").result
        nests.append(tile_op(script.session, op, Plan(sizes, interchange)))
    return _tiles_and_loops(transform, nests)


@TRANSFORMS.register("transform.structured.tile_using_forall")
def tile_using_forall(script: Script, transform: Op) -> Handles:
    def listed(name: str) -> list[Entry]:
        packed = [op for handle in transform.group(f"packed_{name}") for op in script.read(transform, handle)]
        written = [script.size(transform, entry) for entry in transform.mixed(name)]
        return written + [index_result(transform, op) for op in packed]

    threads, mapping = listed("num_threads"), transform.attrs.get("mapping", ())
    plan, nests = Plan(threads or listed("tile_sizes"), (), True, bool(threads), mapping), []
    for op in script.consume(transform):
        has_loops = tiling_of(op).iterators  # MLIR lets an op of rank 0 through, whatever the sizes
        nests.append(tile_op(script.session, op, plan if has_loops else replace(plan, sizes=())))
    return _tiles_and_loops(transform, nests)


@TRANSFORMS.register("transform.structured.fuse")
def fuse(script: Script, transform: Op) -> Handles:
    interchange = [entry for entry in transform.mixed("tile_interchange") if isinstance(entry, int)]
    if transform.group("tile_interchange"):
        raise transform.error("needs its interchange written as numbers")
    sizes = [script.size(transform, entry) for entry in transform.mixed("tile_sizes")]
    plan = Plan(sizes, interchange, "use_forall" in transform.attrs)
    cleanup = "apply_cleanup" in transform.attrs
    nests = [tile_and_fuse(script.session, op, plan, cleanup=cleanup) for op in script.consume(transform)]
    return _tiles_and_loops(transform, nests)


@TRANSFORMS.register("transform.structured.fuse_into_containing_op")
def fuse_into_containing_op(script: Script, transform: Op) -> Handles:
    containers = script.read(transform, transform.operands[1])
    if len(containers) != 1:
        raise transform.error(f"requires exactly one containing_op handle (got {len(containers)})")
    producers = script.consume(transform)
    return [fuse_into_op(script.session, producers, containers[0]), containers]
