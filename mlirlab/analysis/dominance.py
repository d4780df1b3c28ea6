"""Dominance: `a` dominates `b` if every path from the entry to `b` goes through `a`.

Post-dominance is the same question asked backwards, from the exits. A block that no path reaches is
dominated by every block, because there is no path to say otherwise; MLIR sees it the same way.
"""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence

from mlirlab.ir import Block, BlockArgument, Op, Region, Trait, Value, require_module
from mlirlab.ir.collector import collector_paused

Edges = Callable[[Block], Iterable[Block]]
OpOrBlock = Op | Block


def reverse_post_order(roots: Sequence[Block], successors: Edges) -> list[Block]:
    """The blocks that the roots lead to, each before its successors unless a loop forbids it."""
    order, seen = [], set(roots)
    stack = [(root, iter(successors(root))) for root in roots]
    while stack:
        block, rest = stack[-1]
        if (unseen := next((other for other in rest if other not in seen), None)) is None:
            order.append(block)
            stack.pop()
        else:
            seen.add(unseen)
            stack.append((unseen, iter(successors(unseen))))
    return order[::-1]


def in_running_order(region: Region) -> list[Block]:
    """All blocks, each after those that dominate it. Those that cannot run come last."""
    if len(region.blocks) < 2:
        return region.blocks
    reachable = reverse_post_order(region.blocks[:1], lambda block: block.successors)
    return list(dict.fromkeys(reachable + region.blocks))


def immediate_dominators(root: Block, successors: Edges) -> dict[Block, Block]:
    """Each reachable block's nearest strict dominator, by the method of Cooper, Harvey and Kennedy.

    A block's dominator is where the dominators of its predecessors meet. Repeat until nothing moves.
    """
    order = reverse_post_order([root], successors)
    rank = {block: number for number, block in enumerate(order)}
    predecessors = _reverse(order, successors)
    parent = {root: root}

    def meet(a: Block, b: Block) -> Block:
        while a is not b:
            a, b = (parent[a], b) if rank[a] > rank[b] else (a, parent[b])
        return a

    changed = True
    while changed:
        changed = False
        for block in order[1:]:
            nearest, *others = (other for other in predecessors[block] if other in parent)
            for other in others:
                nearest = meet(nearest, other)
            changed |= parent.get(block) is not nearest
            parent[block] = nearest
    del parent[root]
    return parent


def _reverse(blocks: Sequence[Block], successors: Edges) -> dict[Block, list[Block]]:
    predecessors: dict[Block, list[Block]] = {block: [] for block in blocks}
    for block in blocks:
        for successor in successors(block):
            predecessors[successor].append(block)
    return predecessors


class Tree:
    """A dominator tree. `parent` maps a block to its immediate dominator; a root has none."""

    @collector_paused()
    def __init__(self, roots: Sequence[Block], successors: Edges) -> None:
        top = Block()  # above the roots, since a region can have several exits
        parent = immediate_dominators(top, lambda block: roots if block is top else successors(block))
        self.reachable = frozenset(parent)
        self.parent: Mapping[Block, Block] = {
            block: above for block, above in parent.items() if above is not top
        }
        children = _reverse([top, *parent], lambda block: [parent[block]] if block in parent else [])
        order = reverse_post_order([top], children.__getitem__)  # each subtree is one run of this list
        self._first = {block: number for number, block in enumerate(order)}
        self._size = dict.fromkeys(order, 1)
        for block in reversed(order[1:]):
            self._size[parent[block]] += self._size[block]

    def dominates(self, a: Block, b: Block) -> bool:
        if b not in self.reachable:
            return True
        return a in self.reachable and 0 <= self._first[b] - self._first[a] < self._size[a]


class Dominance:
    """Answers dominance questions about the ops and blocks of a program, however deeply nested."""

    def __init__(self, root: Op) -> None:
        self.root = root
        self._trees: dict[Region, Tree] = {}
        self._post_trees: dict[Region, Tree] = {}

    def tree(self, region: Region) -> Tree:
        if region not in self._trees:
            self._trees[region] = Tree(region.blocks[:1], lambda block: block.successors)
        return self._trees[region]

    def post_tree(self, region: Region) -> Tree:
        """The tree of the reversed graph. Here `reachable` holds the blocks that lead to an exit."""
        if region not in self._post_trees:
            exits = [block for block in region.blocks if not block.successors]
            predecessors = _reverse(region.blocks, lambda block: block.successors)
            self._post_trees[region] = Tree(exits, predecessors.__getitem__)
        return self._post_trees[region]

    def dominates(self, a: OpOrBlock, b: OpOrBlock) -> bool:
        """Whether control has always passed `a` when it gets to `b`. An op dominates what it holds."""
        return self._precedes(a, b, backwards=False)

    def post_dominates(self, a: OpOrBlock, b: OpOrBlock) -> bool:
        """Whether control that leaves `b` always passes `a` before it leaves `a`'s region."""
        return self._precedes(a, b, backwards=True)

    def can_use(self, value: Value, user: Op) -> bool:
        """The SSA rule: the definition comes first on every path, and no isolated op lies between."""
        return self.is_defined_at(value, user) and isolating_op(value, user) is None

    def is_defined_at(self, value: Value, user: Op) -> bool:
        if isinstance(value, BlockArgument):
            return self.dominates(value.block, user)
        producer = value.owner
        if _is_graph(value.block.region):
            return lift(user, value.block.region) is not None
        return self.dominates(producer, user) and lift(user, value.block.region) is not producer

    def _precedes(self, a: OpOrBlock, b: OpOrBlock, backwards: bool) -> bool:
        block = a if isinstance(a, Block) else a.block
        if block is None or block.region is None:
            return isinstance(a, Op) and a.contains(b if isinstance(b, Op) else b.owner)
        b_here = lift(b, block.region)  # `b`, or the op in `a`'s region that holds it
        if b_here is None:
            return False
        other = b_here if isinstance(b_here, Block) else b_here.block
        assert other
        if other is not block:
            return (self.post_tree if backwards else self.tree)(block.region).dominates(block, other)
        if isinstance(a, Block) or a is b_here:
            return True
        if isinstance(b_here, Block):  # a block stands for its start
            return backwards
        return b_here.is_before(a) if backwards else a.is_before(b_here)

    def __repr__(self) -> str:
        lines = []
        for region in (region for op in self.root.walk() for region in op.regions if len(region.blocks) > 1):
            said = {block: f"immediate dominator {up!r}" for block, up in self.tree(region).parent.items()}
            said[region.blocks[0]] = "entry"
            lines += [f"{block!r}: {said.get(block, 'unreachable')}" for block in region.blocks]
        return "\n".join(lines) or "each region has one block: an op dominates what follows it"


def dominance(module: Op) -> Dominance:
    """The dominance relations of a program. Each region's tree is built when it is first needed."""
    require_module(module)
    return Dominance(module)


def lift(place: OpOrBlock, region: Region | None) -> OpOrBlock | None:
    """The place itself or the op around it, whichever stands directly in the region."""
    here: OpOrBlock | None = place
    while here is not None:
        block = here if isinstance(here, Block) else here.block
        if block is None or block.region is None:
            return None
        if block.region is region:
            return here
        here = block.region.op
    return None


def _is_graph(region: Region | None) -> bool:
    """In a graph region the order of ops means nothing. An unknown op's single block might be one."""
    op = region.op if region and len(region.blocks) == 1 else None
    return op is not None and (op.has(Trait.GRAPH) or op.definition is None)


def isolating_op(value: Value, user: Op) -> Op | None:
    """The op, such as a function, that stands between a value and a user and lets nothing in."""
    outer = user.parent
    while outer and outer is not value.block.owner:
        if outer.has(Trait.ISOLATED):
            return outer
        outer = outer.parent
    return None


def path_to(goal: Block, without: Block | None) -> list[Block]:
    """A shortest path from the entry of the goal's region that avoids one block. Empty if there is none."""
    assert goal.region
    entry = goal.region.blocks[0]
    came_from: dict[Block, Block | None] = {} if entry is without else {entry: None}
    waiting = deque(came_from)
    while waiting:
        block = waiting.popleft()
        for successor in block.successors:
            if successor is not without and successor not in came_from:
                came_from[successor] = block
                waiting.append(successor)
    path = [goal] if goal in came_from else []
    while path and (before := came_from[path[-1]]):
        path.append(before)
    return path[::-1]


def cut_off_by(removed: Block) -> list[Block]:
    """The other blocks that the entry leads to, but only through this one. Nested blocks count too."""
    assert removed.region
    tree = Tree(removed.region.blocks[:1], lambda block: block.successors)
    lost = [
        block for block in removed.region.blocks if block in tree.reachable and tree.dominates(removed, block)
    ]
    nested = [inner for block in lost for outer in block.ops for op in outer.walk() for inner in op.blocks]
    return [block for block in lost + nested if block is not removed]


def straight_blocks(region: Region) -> dict[Block, bool]:
    """The blocks that can run, in an order in which they can, each with whether it lies on the straight way.

    Such a block runs once, and before all later ones: no branch leads past it, forwards or backwards.
    """
    order = reverse_post_order(region.blocks[:1], lambda block: block.successors)
    position = {block: number for number, block in enumerate(order)}
    changes = [0] * (len(order) + 1)
    for here, block in enumerate(order):
        for there in (position[successor] for successor in block.successors):
            first, last = (here + 1, there - 1) if there > here else (there, here)
            changes[first] += 1
            changes[last + 1] -= 1
    return {block: not passing for block, passing in zip(order, itertools.accumulate(changes), strict=False)}
