"""Whether the branches of a region lead from one block to another, without a walk for each question."""

import bisect
from functools import cache

from mlirlab.analysis.dominance import reverse_post_order, straight_blocks
from mlirlab.ir import Block, Op, Region


class Paths:
    """Every path passes the straight blocks, in their order. So only what lies between them is walked."""

    def __init__(self, region: Region) -> None:
        self.is_straight = straight_blocks(region)
        self.position = {block: number for number, block in enumerate(self.is_straight)}
        self._straight = [block for block, is_straight in self.is_straight.items() if is_straight]
        self._stretch = cache(self._walk)

    def reaches(self, start: Block, goal: Block, avoiding: Block | None = None) -> bool:
        """Whether one or more branches lead from `start` to `goal`, and none of them to `avoiding`."""
        reached, exits = self._stretch(start, avoiding)
        return goal in reached or any(self._reaches_onwards(block, goal, avoiding) for block in exits)

    def _reaches_onwards(self, straight: Block, goal: Block, avoiding: Block | None) -> bool:
        here, limit = self.position[straight], self.position.get(goal, -1)
        if limit <= here:
            return False  # nothing leads back past a straight block
        if avoiding in self.position and here < self.position[avoiding] < limit:
            limit = self.position[avoiding]
        last_before = bisect.bisect_left(self._straight, limit, key=self.position.__getitem__) - 1
        return self.reaches(self._straight[last_before], goal, avoiding)

    def _walk(self, start: Block, avoiding: Block | None) -> tuple[set[Block], list[Block]]:
        """The blocks up to the next straight ones, and those straight ones."""

        def successors(block: Block) -> list[Block]:
            return [successor for successor in block.successors if successor is not avoiding]

        def within_the_stretch(block: Block) -> list[Block]:
            return [] if self.is_straight.get(block) else successors(block)

        reached = reverse_post_order(successors(start), within_the_stretch)
        return set(reached), [block for block in reached if self.is_straight.get(block)]


def blocks_in_cycles(root: Op) -> set[Block]:
    """Those that may run again before their region is left."""
    found = set()
    for region in (region for op in root.walk() for region in op.regions if len(region.blocks) > 1):
        order = reverse_post_order(region.blocks[:1], lambda block: block.successors)
        predecessors: dict[Block, list[Block]] = {}
        for block in order:
            for successor in block.successors:
                predecessors.setdefault(successor, []).append(block)
        # Kosaraju's method: what leads to a block, and is in no earlier group, is in a group with it.
        ungrouped = set(order)
        for head in order:
            group = [head] if head in ungrouped else []
            ungrouped.discard(head)
            for block in group:
                earlier = ungrouped.intersection(predecessors.get(block, ()))
                ungrouped -= earlier
                group += earlier
            if len(group) > 1 or head in head.successors:
                found.update(group)
    return found
