"""Capturing shared outputs."""

from __future__ import annotations

from collections.abc import Sequence

from solutions.registry import edited, line_with, solution, values


@solution("03-result-order")
def result_order(order: Sequence[str], a: int, b: int, c: int) -> str:
    """The results belong to the inserts by position, whatever they are called."""
    return " ".join(str({"a": a, "b": b, "c": c}[name]) for name in order)


@solution("03-which-move")
def which_move(own: Sequence[bool]) -> str:
    """Only a slice with the insert's offset, size and stride moves. `%twice` is the same as `%start`."""
    return values(name for name, moves in zip("abcd", own, strict=True) if moves)


@solution("03-no-overlap")
def no_overlap(starter: str, count: int, width: int) -> str:
    """With the number of threads as the stride, the slices interleave and never meet."""
    return edited(starter, {f"[{width}] [1]": f"[{width}] [{count}]"})


@solution("03-capture-by-hand")
def capture_by_hand(starter: str) -> str:
    """The insert must go to `%o`. The neighbour is another thread's element, so it is read from `%t`."""
    return edited(starter, {"into %t[": "into %o[", "%o[%j]": "%t[%j]"})


@solution("03-two-pieces")
def two_pieces(starter: str) -> str:
    """The second loop computes both pieces, and inserts both into its one shared output."""
    first_loop = starter[starter.index("  %half =") : starter.index("  %r =")]
    high, insert = line_with(starter, "%high ="), line_with(starter, "slice %high")
    changes = {
        first_loop: "",
        "= %half": "= %t",
        high: high + "    %low = tensor.from_elements %j : !one\n",
        insert: insert + insert.replace("%high", "%low").replace("%at", "%j"),
    }
    return edited(starter, changes)


@solution("03-may-move")
def may_move() -> str:
    """The slice must be the very elements that the thread writes: the same offsets, sizes and strides."""
    return """\
def may_move(taken, written):
    return (
        taken.offsets == written.offsets
        and taken.sizes == written.sizes
        and taken.strides == written.strides
    )
"""


@solution("03-own-elements")
def own_elements() -> str:
    """With strides, only the sets of elements tell whether one slice lies in another."""
    return """\
def elements(part):
    return {part.offsets[0] + n * part.strides[0] for n in range(part.sizes[0])}


def may_move(taken, written):
    return elements(taken) <= elements(written)
"""
