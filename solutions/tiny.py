"""The four fixes of the tiny compiler."""

from solutions.registry import edited, solution


@solution("13-capture")
def capture(starter: str) -> str:
    """The loop takes the destination, and only the put uses its name inside the body."""
    changes = {
        "    body = ": '    shared = Value("shared", TENSOR)\n    body = ',
        "[destination, index, number])]": "[shared, index, number])]",
        "[], loop.arguments": "[destination], [*loop.arguments, shared]",
    }
    return edited(starter, changes)


@solution("13-privatize")
def privatize(starter: str) -> str:
    """A parallel loop's body runs many times too."""
    return edited(starter, {'loop.kind == "for"': 'loop.kind in ("for", "forall")'})


@solution("13-rewire")
def rewire(starter: str) -> str:
    """Only the slice that becomes the tile's destination moves."""
    return edited(starter, {"return True": "return op.result == tiled_op.operands[0]"})


@solution("13-attribution")
def attribution(starter: str) -> str:
    """A buffer that the launch declares exists once in each block."""
    body = """own = Value("own", WORKGROUP)
    body = [with_value(op, allocation.result, own) for op in work]
    return [Op(None, "launch", [], [*loop.arguments, own], body)]"""
    return edited(starter, {starter[starter.index("return [allocation") :]: body})
