"""Which parts of a large program to draw, and which to fold into one node.

A program is seen as a tree: an op holds blocks, and a block holds ops. Long lists are cut into runs,
so that a single block of 200 ops can be opened a piece at a time too.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from mlirlab.interfaces.ops import STRUCTURED
from mlirlab.ir import Block, Error, Op

DEFAULT_SIZE = 32
RUN = 8


@dataclass(eq=False)
class Foldable:
    """An op, a block, or (with no `part`) a run of neighbours."""

    part: Op | Block | None
    children: list[Foldable] = field(default_factory=list)
    is_open: bool = False

    def walk(self) -> Iterator[Foldable]:
        yield self
        for child in self.children:
            yield from child.walk()

    def ops(self) -> list[Op]:
        return [item.part for item in self.walk() if isinstance(item.part, Op)]

    def cost(self) -> int:
        """How many more nodes there are once this is open."""
        arguments = len(self.part.arguments) if isinstance(self.part, Block) else 0
        return len(self.children) + min(arguments, RUN) - (not isinstance(self.part, Op))


def fold(root: Op, focus: Op | Block | None, size: int) -> Foldable:
    """The tree of `root`, opened down to `focus`, and then outermost first until `size` nodes show."""
    tree = _item(root)
    room = checked_size(size)
    path = (focus and _path(tree, focus)) or [tree]
    for item in path:
        item.is_open = True
        room -= item.cost()
    for start in reversed(path):  # what is nearest to the focus gets the room first
        centre = next((at for at, child in enumerate(start.children) if child.is_open), 0)
        nearest = sorted(enumerate(start.children), key=lambda entry: abs(entry[0] - centre))
        waiting = deque(child for _, child in nearest if not child.is_open)
        while waiting:
            item = waiting.popleft()
            if item.cost() <= room or not item.children:
                item.is_open = True
                room -= item.cost() if item.children else 0
                waiting.extend(item.children)
    return tree


def checked_size(size: int) -> int:
    if not isinstance(size, int) or size < 1:
        raise Error(f"a diagram's size is a number of nodes, at least 1, not {size!r}")
    return size


def has_implied_body(op: Op) -> bool:
    """A named op such as `linalg.matmul` has a body, but not in its text."""
    return op in STRUCTURED and op.body.terminator.span == op.span


def _item(part: Op | Block) -> Foldable:
    inside: list[Op] | list[Block] = part.blocks if isinstance(part, Op) else part.ops
    if isinstance(part, Op) and has_implied_body(part):
        inside = []
    children = [_item(child) for child in inside]
    while len(children) > 2 * RUN:
        *others, last = children  # a block's terminator is never folded away
        runs = [others[start : start + RUN] for start in range(0, len(others), RUN)]
        children = [*(Foldable(None, run) if len(run) > 1 else run[0] for run in runs), last]
    return Foldable(part, children)


def _path(item: Foldable, focus: Op | Block) -> list[Foldable]:
    if item.part is focus:
        return [item]
    below = next(filter(None, (_path(child, focus) for child in item.children)), None)
    return [item, *below] if below else []
