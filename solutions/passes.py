"""The passes of lessons 14 to 16."""

from solutions.registry import edited, line_with, solution

_MOVE = "    rewriter.move_before(op, loop)"


@solution("14-power-of-two")
def power_of_two(starter: str) -> str:
    """6 is even, but no power of two. A power of two has exactly one bit set."""
    return edited(starter, {"number % 2 == 0": "number.bit_count() == 1"})


@solution("14-make-it-stop")
def make_it_stop(starter: str) -> str:
    """With two constants, a swap leaves a constant on the left again."""
    return edited(starter, {"is not None:": "is not None and constant_value(right) is None:"})


@solution("14-hoist-arithmetic")
def hoist_arithmetic(starter: str) -> str:
    """An op must come after the definitions of its operands, so none of them may be in the loop."""
    check = "    if any(loop.contains(value.owner) for value in op.operands):\n        return\n"
    return edited(starter, {_MOVE: check + _MOVE})


@solution("14-hoist-loads")
def hoist_loads(starter: str) -> str:
    """A load may give another number after any write, to whatever name. Arithmetic does not care."""
    check = '    if "read" in effects(op) and "write" in effects(loop):\n        return\n'
    return edited(starter, {_MOVE: check + _MOVE})


@solution("14-hoist-divisions")
def hoist_divisions(starter: str) -> str:
    """In front of the loop the op always runs. That is safe if it cannot trap, or would have run anyway."""
    check = "    if may_trap(op) and not loop_of(loop).trip_counts()[0]:\n        return\n"
    return edited(starter, {_MOVE: check + _MOVE})


@solution("14-lower-for")
def lower_for(starter: str) -> str:
    """The branch back to the header takes the place of the yield, and passes on what that yields."""
    changes = {
        "rewriter.constant(1, counter.type)": "step",
        "[following, *carried]": "[following, *end.operands]",
    }
    return edited(starter, changes)


@solution("15-shared-output")
def shared_output(starter: str) -> str:
    """No other thread writes the slice that this thread writes back."""
    move = "                    rewriter.set_operand(use.op, use.number, shared)"
    own = """\
                    is_slice = use.op.name == "tensor.extract_slice"
                    if is_slice and slice_of(use.op).same_as(slice_of(insert)):
    """
    return edited(starter, {move: own + move})


@solution("15-privatize")
def privatize(starter: str) -> str:
    """The new buffer belongs inside the loop. Only an insert needs the old contents."""
    changes = {
        line_with(
            starter, "set_insertion_point"
        ): '        old = written if op.name == "tensor.insert" else None\n',
        "copy=written": "copy=old",
    }
    return edited(starter, changes)


@solution("15-tile-matmul")
def tile_matmul(starter: str) -> str:
    """The inputs go on reading the init. Only the destination is a slice of the iter_arg."""
    return edited(starter, {line_with(starter, "acc if value is init"): "", "source=init": "source=acc"})


@solution("15-outline")
def outline(starter: str) -> str:
    """The kernel declares the buffers, so each block and each thread gets its own."""
    declared = """\
    shared = ", ".join(f"%w{n}: {value.type}" for n, value in enumerate(workgroup))
    own = ", ".join(f"%m{n}: {value.type}" for n, value in enumerate(private))
"""
    changes = {
        line_with(starter, "memref.alloc"): declared,
        "    passed = captured + buffers\n": "",
        "enumerate(passed)": "enumerate(captured)",
        "kernelOperands=passed": "kernelOperands=captured",
        "({parameters}) kernel": "({parameters}) workgroup({shared}) private({own}) kernel",
    }
    return edited(starter, changes)


@solution("16-later-block")
def later_block(starter: str) -> str:
    """A write between the block and a read of its argument is dominated by the block, wherever it is."""
    old = starter[starter.index("    # MLIR 22") :]
    return edited(starter, {old: "    return not dominates(block, write)"})


@solution("16-test-later-block")
def later_block_test() -> str:
    """Two variables tell the argument from the new buffer."""
    return """\
// CHECK: func.func @main(%[[ROW:[a-z0-9_]+]]:
// CHECK: %[[NEW:.*]] = memref.alloc()
// CHECK: linalg.fill {{.*}} outs(%[[NEW]] :
// CHECK: memref.load %[[ROW]][
"""


@solution("16-twin-results")
def twin_results(starter: str) -> str:
    """A caller takes each result for a buffer of its own. A copy in the callee makes that true."""
    body = '''\
    """A result that may be the buffer of an earlier one is copied."""
    *_, module = op.ancestors()
    for aliases in mlirlab.analyze(module, 22).alias_sets():
        twins = [use for use in op.uses() if use.value in aliases]
        for use in twins[1:]:
            own = rewriter.create("bufferization.alloc_tensor", [use.value.type], copy=use.value)
            rewriter.set_operand(op, use.number, own)'''
    return edited(starter, {line_with(starter, "Say here"): body})
