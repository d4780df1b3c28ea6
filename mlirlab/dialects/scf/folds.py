"""Folding control flow whose course is known."""

from collections.abc import Sequence

from mlirlab.dialects.scf.forall import BOUNDS
from mlirlab.interfaces.folding import Replacement, fold
from mlirlab.interfaces.ops import LOOP, constant_int, loop_of
from mlirlab.interfaces.subsets import Slice
from mlirlab.interfaces.value_bounds import expand, known
from mlirlab.ir import I1, Block, Builder, IntAttr, Op, Value


def _inline(block: Block, arguments: Sequence[Value], builder: Builder) -> Op:
    """Move a block's ops to the builder, and give its terminator, which stays behind."""
    for argument, value in zip(block.arguments, arguments, strict=True):
        argument.replace_uses(value)
    for op in block.ops[:-1]:
        builder.insert(op)
    return block.terminator


@fold("scf.if")
def decided(op: Op, builder: Builder) -> Replacement:
    """The condition is a constant, so only one branch can run."""
    condition = constant_int(op.operands[0])
    if condition is None:
        return None
    blocks = op.regions[0 if condition else 1].blocks
    return list(_inline(blocks[0], [], builder).operands) if blocks else []


@fold("scf.for", "scf.forall")
def never_runs(op: Op, builder: Builder) -> Replacement:
    """The loop never runs, so its results are what it starts with."""
    loop = loop_of(op)
    lengths = [(expand(upper) - expand(lower)).number for lower, upper, _ in loop.bounds.values()]
    if "unsignedCmp" not in op.attrs and any(length is not None and length <= 0 for length in lengths):
        return [entry.init.value for entry in loop.iter_args]
    return None


@fold("scf.for")
def runs_once(op: Op, builder: Builder) -> Replacement:
    """The loop runs once, so its body can stand alone."""
    if loop_of(op).trip_counts() != [1] or "unsignedCmp" in op.attrs:
        return None
    return list(_inline(op.body, [op.operands[0], *op.group("initArgs")], builder).operands)


@fold("scf.forall")
def one_thread(op: Op, builder: Builder) -> Replacement:
    """With a single thread that is mapped to no hardware, the inserts are ordinary ones."""
    loop = loop_of(op)
    if set(loop.trip_counts()) != {1} or op.attrs.get("mapping"):
        return None
    results = [entry.init.value for entry in loop.iter_args]
    shared: list[Value] = [entry.argument for entry in loop.iter_args]
    numbers = [shared.index(insert.operand("dest")) for insert in op.body.terminator.body.ops]
    terminator = _inline(op.body, [*map(builder.index, op.mixed("dynamicLowerBound")), *results], builder)
    for number, insert in zip(numbers, terminator.body.ops, strict=True):
        window = Slice.of(insert)._asdict()
        source, dest = insert.operands[0], results[number]
        results[number] = builder.create("tensor.insert_slice", source=source, dest=dest, **window).result
    return results


@fold("scf.forall")
def constant_bounds(op: Op, builder: Builder) -> Replacement:
    """Constant bounds are written as numbers."""
    bounds = {name: [known(entry) for entry in op.mixed(name)] for name in BOUNDS}
    if all(entries == op.mixed(name) for name, entries in bounds.items()):
        return None
    for name, entries in bounds.items():
        op.set_group(name, entries)
    return op.results


@fold("scf.for")
def handed_on_unchanged(op: Op, builder: Builder) -> Replacement:
    """Each round yields what the loop started with."""
    changed = False
    for entry, yielded in zip(loop_of(op).iter_args, list(op.body.terminator.operands), strict=True):
        if yielded in (entry.argument, entry.init.value) and (entry.argument.uses or entry.result.uses):
            entry.argument.replace_uses(entry.init.value)
            entry.result.replace_uses(entry.init.value)
            changed = True
    return op.results if changed else None


@fold("scf.if")
def same_in_both(op: Op, builder: Builder) -> Replacement:
    """Both branches yield the same value."""
    changed = False
    for result in op.results:
        first, second = (region.blocks[0].terminator.operands[result.index] for region in op.regions)
        if first is second and result.uses:
            result.replace_uses(first)
            changed = True
    return op.results if changed else None


@fold("scf.execute_region")
def one_block(op: Op, builder: Builder) -> Replacement:
    """A region with no branches can stand alone."""
    if len(op.regions[0].blocks) > 1 or "no_inline" in op.attrs:
        return None
    return list(_inline(op.body, [], builder).operands)


@fold("scf.if")
def known_condition(op: Op, builder: Builder) -> Replacement:
    """Inside a branch, the condition is known."""
    condition = op.operands[0]
    inside = [use for use in condition.uses if use.op is not op and op.contains(use.op)]
    for use in inside:
        branch = next(outer for outer in use.op.ancestors() if outer.parent is op)
        use.set(builder.constant(IntAttr(int(branch.block is op.body), I1)))
    return op.results if inside else None


@fold("scf.if", "scf.for", "scf.execute_region")
def unused_results(op: Op, builder: Builder) -> Replacement:
    """Nothing needs one of the results."""
    ends = [block.terminator for block in op.blocks if not block.successors]
    carried = loop_of(op).iter_args if op in LOOP else []
    for result in reversed(op.results):
        index = result.index
        is_used_inside = carried and any(use != ends[0].use(index) for use in carried[index].argument.uses)
        if result.uses or is_used_inside:
            continue
        for end in ends:
            end.use(index).remove()
        if carried:
            op.body.remove_argument(carried[index].argument)
            carried[index].init.remove()
        result.remove()
        return op.results
    return None


@fold("scf.while")
def passed_through(op: Op, builder: Builder) -> Replacement:
    """A value goes round the loop unchanged."""
    before, after = (region.blocks[0] for region in op.regions)
    passed, replacements = before.terminator.operands[1:], dict[Value, Value]()
    for init, argument, yielded in zip(op.operands, before.arguments, after.terminator.operands, strict=True):
        sent = dict[Value, Value](zip(after.arguments, passed, strict=True)).get(yielded, yielded)
        if sent in (argument, init):
            replacements[argument] = init
    for value, argument, result in zip(passed, after.arguments, op.results, strict=True):
        if not op.contains(value.owner):
            replacements[argument] = replacements[result] = value
    changed = any(old.uses for old in replacements)
    for old, new in replacements.items():
        old.replace_uses(new)
    return op.results if changed else None


@fold("scf.while")
def unused_in_while(op: Op, builder: Builder) -> Replacement:
    """Nothing needs one of the values that the loop carries."""
    before, after = (region.blocks[0] for region in op.regions)
    for argument in before.arguments:
        if not argument.uses:
            op.use(argument.index).remove()
            after.terminator.use(argument.index).remove()
            before.remove_argument(argument)
            return op.results
    for argument, result in zip(after.arguments, op.results, strict=True):
        if not argument.uses and not result.uses:
            before.terminator.use(result.index + 1).remove()
            after.remove_argument(argument)
            result.remove()
            return op.results
    return None
