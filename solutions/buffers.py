"""Aliasing and privatization."""

from __future__ import annotations

from collections.abc import Sequence

from solutions.registry import edited, line_with, moved, solution, values


@solution("04-which-copied")
def which_copied(fates: Sequence[str]) -> str:
    """A tensor is copied if an op below the insert still reads it: an extract at any index, or an insert."""
    return values(
        name for name, fate in zip("pqrs", fates, strict=True) if fate not in ("read first", "new is read")
    )


@solution("04-swap")
def swap(starter: str) -> str:
    """Read both elements before the first write."""
    return moved(starter, "%y =", before="%half =")


@solution("04-in-a-loop")
def in_a_loop(starter: str) -> str:
    """The own element is still old in `%acc`. The next iteration gets it as its left-hand neighbour."""
    changes = {
        "  %r = ": "  %c0 = arith.constant 0 : index\n  %first = tensor.extract %t[%c0] : !t\n  %r, %last = ",
        "(%acc = %t) -> !t": "(%acc = %t, %left = %first) -> (!t, i32)",
        line_with(starter, "%before ="): "",
        line_with(starter, "%left ="): "",
        "%t[%i]": "%acc[%i]",
        "yield %next : !t": "yield %next, %here : !t, i32",
    }
    return edited(starter, changes)


@solution("04-comes-first")
def comes_first() -> str:
    """Go outwards from both ops until they stand in one block, and compare them there."""
    return """\
def comes_first(read, write):
    for a in read.ancestors():
        for b in write.ancestors():
            if a.block is b.block:
                return a is not b and a.is_before(b)
"""


@solution("05-shared-scratch")
def shared_scratch(start: int, order: Sequence[int]) -> str:
    """There is one buffer. Each thread doubles what it finds there, adds its number, and leaves that."""
    result, scratch = [0, 0, 0], start
    for thread in order:
        result[thread] = scratch = 2 * scratch + thread
    return str(result)


@solution("05-which-private")
def which_private(uses: Sequence[str], release: int) -> str:
    """Both privatize what is written and whose old contents are read. 22 adds what is only filled."""
    shared = {"only read"} if release == 22 else {"only read", "filled"}
    return values(name for name, use in zip("pqsu", uses, strict=True) if use not in shared)


@solution("05-private-buffer")
def private_buffer(starter: str) -> str:
    """Inside the loop, the allocation runs once for each thread."""
    return moved(starter, "memref.alloc", before="%x =")


@solution("05-own-slice")
def own_slice(starter: str) -> str:
    """The thread computes in its own slice of the shared output, which goes back to where it came from."""
    slot = "%slot = tensor.extract_slice %o[%i] [1] [1] : !t to !one\n    %mine ="
    return edited(starter, {"%mine =": slot, "into %scratch": "into %slot"})


@solution("05-break-16")
def break_16(starter: str) -> str:
    """A fill does not read the old contents, so MLIR 16 sees no conflict, and threads share the buffer."""
    fill = "linalg.fill ins(%v : index) outs(%scratch : !one) -> !one"
    return edited(starter, {"tensor.insert %v into %scratch[%c0] : !one": fill})


@solution("05-slip-past-16")
def slip_past_16(starter: str) -> str:
    """A slice that covers all of `%scratch` keeps none of it, so MLIR 16 sees no read of the old contents."""
    whole = (
        "%piece = tensor.from_elements %v : !one\n"
        "    %mine = tensor.insert_slice %piece into %scratch[0] [1] [1] : !one into !one"
    )
    return edited(starter, {"%mine = tensor.insert %v into %scratch[%c0] : !one": whole})


@solution("05-order-holds")
def order_holds() -> str:
    """The order fails in a loop of either kind that repeats the read and write, but not the definition."""
    return """\
def order_holds(home, read, write):
    loops = [op for op in read.ancestors() if op.name in ("scf.for", "scf.forall")]
    return not any(loop.contains(write) and not loop.contains(home) for loop in loops)
"""
