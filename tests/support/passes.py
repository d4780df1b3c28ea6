"""Passes as a learner might write them: each with a known bug, and without it."""

import mlirlab
from mlirlab.ir import INDEX
from mlirlab.queries import constant_value, effects, loop_of, may_trap, slice_of
from mlirlab.transforms.tiling import tileable_ops


def is_invariant(op):
    loop = op.parent
    return loop.name == "scf.for" and not any(loop.contains(value.owner) for value in op.operands)


@mlirlab.pattern("arith.addi", "memref.load")
def hoist(op, rewriter):
    """An op that uses nothing from its loop can run once, before the loop."""
    if is_invariant(op):
        rewriter.move_before(op, op.parent)


@mlirlab.pattern("arith.addi", "memref.load")
def hoist_if_unwritten(op, rewriter):
    if is_invariant(op) and not may_trap(op) and not (effects(op) and "write" in effects(op.parent)):
        rewriter.move_before(op, op.parent)


@mlirlab.pattern("arith.divsi", "arith.divui")
def hoist_division(op, rewriter):
    if is_invariant(op):
        rewriter.move_before(op, op.parent)


@mlirlab.pattern("arith.divsi", "arith.divui")
def hoist_safe_division(op, rewriter):
    if is_invariant(op) and (not may_trap(op) or loop_of(op.parent).trip_counts()[0]):
        rewriter.move_before(op, op.parent)


def merging_loads(minds_writes):
    @mlirlab.pattern("memref.load")
    def merge_loads(op, rewriter):
        earlier = op.previous
        while earlier and not (minds_writes and "write" in effects(earlier)):
            if earlier.name == op.name and earlier.operands == op.operands:
                return rewriter.replace_op(op, earlier)
            earlier = earlier.previous
        return None

    return merge_loads


def halving(division, shift):
    @mlirlab.pattern(division)
    def halve(op, rewriter):
        if constant_value(op.operands[1]) == 2:
            one = rewriter.constant(1, op.result.type)
            rewriter.replace_op(op, rewriter.create(shift, lhs=op.operands[0], rhs=one))

    return halve


def bufferize(module, **options):
    return mlirlab.bufferize(module, allow_return_allocs_from_loops=True, **options)


def all_in_place(module):
    analysis = mlirlab.analyze(module, allow_return_allocs_from_loops=True)
    return bufferize(module, force=[copy.use for copy in analysis.copies])


def tiling(release):
    def tile_last(module):
        matmuls = [op for op in tileable_ops(module) if op.name == "linalg.matmul"]
        return mlirlab.fuse(module, matmuls[-1], [2, 2], release=release) if matmuls else module

    return tile_last


def rewiring(own_tile_only):
    @mlirlab.pattern("tensor.extract_slice")
    def use_iter_arg(op, rewriter):
        for entry in loop_of(op.parent).iter_args if op.parent.name == "scf.for" else ():
            is_unchanged = op.parent.body.terminator.operands[entry.result.index] is entry.argument
            if op.operands[0] is entry.init.value and (
                not own_tile_only or is_unchanged or is_own(op, entry)
            ):
                rewriter.set_operand(op, 0, entry.argument)

    def is_own(op, entry):
        insert = op.parent.body.terminator.operands[entry.result.index].producer
        if not insert or insert.name != "tensor.insert_slice" or insert.operands[1] is not entry.argument:
            return False
        window, step = slice_of(insert), constant_value(op.parent.operand("step"))
        pairs = zip(window.offsets, window.sizes, strict=True)
        return window.same_as(slice_of(op)) and (op.parent.body.arguments[0], step) in pairs

    return use_iter_arg


BUGS = {
    "a load above a store": (hoist, hoist_if_unwritten),
    "a division out of a loop": (hoist_division, hoist_safe_division),
    "two loads across a store": (merging_loads(False), merging_loads(True)),
    "a shift for a division": (halving("arith.divsi", "arith.shrsi"), halving("arith.divui", "arith.shrui")),
    "a write in place": (all_in_place, bufferize),
    "a tile of the iter_arg, by tiling": (tiling(15), tiling(None)),
    "a tile of the iter_arg, by a pattern": (rewiring(False), rewiring(True)),
}


@mlirlab.pattern("scf.for")
def lower_for(op, rewriter):
    """A loop is a header that tests, a body that counts, and a block behind it."""
    if op.parent.name != "func.func":
        return
    lower, upper, step, *inits = op.operands
    start, body, end = op.block, op.body, op.body.terminator
    after = rewriter.split_block(start, op)
    rewriter.inline_region_before(op.regions[0], after)
    header = rewriter.create_block(body, [argument.type for argument in body.arguments])
    more = rewriter.create("arith.cmpi", attrs={"predicate": "slt"}, lhs=header.arguments[0], rhs=upper)
    rewriter.create("cf.cond_br", condition=more, trueDestOperands=header.arguments, successors=[body, after])
    rewriter.set_insertion_point_to_end(start)
    rewriter.create("cf.br", destOperands=[lower, *inits], successors=[header])
    rewriter.set_insertion_point(end)
    following = rewriter.create("arith.addi", lhs=body.arguments[0], rhs=step)
    rewriter.create("cf.br", destOperands=[following, *end.operands], successors=[header])
    rewriter.erase_op(end)
    rewriter.replace_op(op, header.arguments[1:])


@mlirlab.pattern("scf.for")
def strip_mine(op, rewriter):
    """A loop in steps of 1 becomes a loop over tiles of 2, with a loop over each tile."""
    lower, upper, step, *inits = op.operands
    if constant_value(step) != 1 or "tile" in op.attrs:
        return
    two = rewriter.constant(2, INDEX)
    types = [value.type for value in inits]
    outer = rewriter.create("scf.for", types, lowerBound=lower, upperBound=upper, step=two, initArgs=inits)
    start, *carried = rewriter.create_block(outer.regions[0], ["index", *types]).arguments
    end = rewriter.create_from_text(
        "%e = arith.addi %i, %two : index\narith.minsi %e, %n : index", i=start, two=two, n=upper
    )
    inner = rewriter.clone(op)
    for number, value in enumerate([start, end, step, *carried]):
        rewriter.set_operand(inner, number, value)
    rewriter.set_attribute(inner, "tile", True)
    rewriter.create("scf.yield", results=inner.results)
    rewriter.replace_op(op, outer)
