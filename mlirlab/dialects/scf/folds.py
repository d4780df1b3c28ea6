"""Folding control flow whose course is known."""

from collections.abc import Sequence

from mlirlab.dialects.scf.forall import BOUNDS
from mlirlab.interfaces.folding import fold
from mlirlab.interfaces.ops import LOOP, constant_int, loop_of
from mlirlab.interfaces.subsets import Slice
from mlirlab.interfaces.value_bounds import expand, known
from mlirlab.ir import I1, Block, Op, Rewriter, Value


def _replace_by_block(op: Op, block: Block, arguments: Sequence[Value], rewriter: Rewriter) -> None:
    """The block's ops take the place of `op`, and what it yields takes the place of the results."""
    end = block.terminator
    rewriter.inline_block_before(block, op, arguments)
    rewriter.replace_op(op, end.operands)
    rewriter.erase_op(end)


@fold("scf.if")
def decided(op: Op, rewriter: Rewriter) -> None:
    """The condition is a constant, so only one branch can run."""
    condition = constant_int(op.operands[0])
    if condition is None:
        return
    blocks = op.regions[0 if condition else 1].blocks
    if blocks:
        _replace_by_block(op, blocks[0], [], rewriter)
    else:
        rewriter.erase_op(op)


@fold("scf.for", "scf.forall")
def never_runs(op: Op, rewriter: Rewriter) -> None:
    """The loop never runs, so its results are what it starts with."""
    loop = loop_of(op)
    lengths = [(expand(upper) - expand(lower)).number for lower, upper, _ in loop.bounds.values()]
    if "unsignedCmp" not in op.attrs and any(length is not None and length <= 0 for length in lengths):
        rewriter.replace_op(op, [entry.init.value for entry in loop.iter_args])
        return


@fold("scf.for")
def runs_once(op: Op, rewriter: Rewriter) -> None:
    """The loop runs once, so its body can stand alone."""
    if loop_of(op).trip_counts() != [1] or "unsignedCmp" in op.attrs:
        return
    _replace_by_block(op, op.body, [op.operands[0], *op.group("initArgs")], rewriter)


@fold("scf.forall")
def one_thread(op: Op, rewriter: Rewriter) -> None:
    """With a single thread that is mapped to no hardware, the inserts are ordinary ones."""
    loop = loop_of(op)
    if set(loop.trip_counts()) != {1} or op.attrs.get("mapping"):
        return
    results = [entry.init.value for entry in loop.iter_args]
    shared: list[Value] = [entry.argument for entry in loop.iter_args]
    numbers = [shared.index(insert.operand("dest")) for insert in op.body.terminator.body.ops]
    terminator = op.body.terminator
    rewriter.inline_block_before(op.body, op, [*map(rewriter.index, op.mixed("dynamicLowerBound")), *results])
    for number, insert in zip(numbers, terminator.body.ops, strict=True):
        window = Slice.of(insert)._asdict()
        source, dest = insert.operands[0], results[number]
        results[number] = rewriter.create("tensor.insert_slice", source=source, dest=dest, **window).result
    rewriter.erase_op(terminator)
    rewriter.replace_op(op, results)


@fold("scf.forall")
def constant_bounds(op: Op, rewriter: Rewriter) -> None:
    """Constant bounds are written as numbers."""
    bounds = {name: [known(entry) for entry in op.mixed(name)] for name in BOUNDS}
    if all(entries == op.mixed(name) for name, entries in bounds.items()):
        return
    with rewriter.modify_op_in_place(op):
        for name, entries in bounds.items():
            op.set_group(name, entries)


@fold("scf.for")
def handed_on_unchanged(op: Op, rewriter: Rewriter) -> None:
    """Each round yields what the loop started with."""
    for entry, yielded in zip(loop_of(op).iter_args, list(op.body.terminator.operands), strict=True):
        if yielded in (entry.argument, entry.init.value):
            rewriter.replace_all_uses_with(entry.argument, entry.init.value)
            rewriter.replace_all_uses_with(entry.result, entry.init.value)


@fold("scf.if")
def same_in_both(op: Op, rewriter: Rewriter) -> None:
    """Both branches yield the same value."""
    for result in op.results:
        first, second = (region.blocks[0].terminator.operands[result.index] for region in op.regions)
        if first is second:
            rewriter.replace_all_uses_with(result, first)


@fold("scf.execute_region")
def one_block(op: Op, rewriter: Rewriter) -> None:
    """A region with no branches can stand alone."""
    if len(op.regions[0].blocks) > 1 or "no_inline" in op.attrs:
        return
    _replace_by_block(op, op.body, [], rewriter)


@fold("scf.if")
def known_condition(op: Op, rewriter: Rewriter) -> None:
    """Inside a branch, the condition is known."""
    condition = op.operands[0]
    inside = [use for use in condition.uses if use.op is not op and op.contains(use.op)]
    for use in inside:
        branch = next(outer for outer in use.op.ancestors() if outer.parent is op)
        rewriter.set_operand(use.op, use.number, rewriter.constant(branch.block is op.body, I1))


@fold("scf.if", "scf.for", "scf.execute_region")
def unused_results(op: Op, rewriter: Rewriter) -> None:
    """Nothing needs one of the results."""
    ends = [block.terminator for block in op.blocks if not block.successors]
    carried = loop_of(op).iter_args if op in LOOP else []
    for result in reversed(op.results):
        index = result.index
        is_used_inside = carried and any(use != ends[0].use(index) for use in carried[index].argument.uses)
        if result.uses or is_used_inside:
            continue
        for end in ends:
            rewriter.erase_operand(end.use(index))
        if carried:
            rewriter.erase_argument(carried[index].argument)
            rewriter.erase_operand(carried[index].init)
        rewriter.erase_result(result)
        return


@fold("scf.while")
def passed_through(op: Op, rewriter: Rewriter) -> None:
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
    for old, new in replacements.items():
        rewriter.replace_all_uses_with(old, new)


@fold("scf.while")
def unused_in_while(op: Op, rewriter: Rewriter) -> None:
    """Nothing needs one of the values that the loop carries."""
    before, after = (region.blocks[0] for region in op.regions)
    for argument in before.arguments:
        if not argument.uses:
            rewriter.erase_operand(op.use(argument.index))
            rewriter.erase_operand(after.terminator.use(argument.index))
            rewriter.erase_argument(argument)
            return
    for argument, result in zip(after.arguments, op.results, strict=True):
        if not argument.uses and not result.uses:
            rewriter.erase_operand(before.terminator.use(result.index + 1))
            rewriter.erase_argument(argument)
            rewriter.erase_result(result)
            return
