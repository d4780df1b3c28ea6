"""Which blocks of a large control-flow graph can share a node, so that the picture has no false cycle."""

import itertools
from collections.abc import Collection, Mapping, Sequence

from mlirlab.analysis.dominance import reverse_post_order
from mlirlab.ir import Block

Arrows = Mapping[Block, Sequence[Block]]


def folded_runs(arrows: Arrows, shown: Collection[Block]) -> list[list[Block]]:
    """The blocks that are not shown, in groups.

    The blocks are put in an order in which only a loop's own arrows point backwards. Folding neighbours
    in that order turns no arrow around. A loop that is partly shown shares no node with what is outside it.
    """
    runs: list[list[Block]] = []
    for is_opened, neighbours in itertools.groupby(
        _loops(arrows), lambda loop: any(b in shown for b in loop)
    ):
        loops = list(neighbours)
        if not is_opened:
            runs.append([block for loop in loops for block in loop])
            continue
        for loop in loops:
            for is_shown, run in itertools.groupby(loop, lambda block: block in shown):
                if not is_shown:
                    runs.append(list(run))
    return runs


def _loops(arrows: Arrows) -> list[list[Block]]:
    """The sets of blocks that all lead to each other, in the order of the arrows, by Kosaraju's method.

    A block that is in no loop is a set by itself.
    """
    top = Block()  # leads to every block, so that those which never run are found too
    order = reverse_post_order([top], lambda block: arrows if block is top else arrows[block][::-1])[1:]
    predecessors: dict[Block, list[Block]] = {block: [] for block in order}
    for block in order:
        for successor in arrows[block]:
            predecessors[successor].append(block)

    heads: dict[Block, Block] = {}
    loops: dict[Block, list[Block]] = {}

    def predecessors_in_no_set(block: Block) -> list[Block]:
        return [other for other in predecessors[block] if other not in heads]

    for block in order:
        if block not in heads:
            members = reverse_post_order([block], predecessors_in_no_set)
            heads |= dict.fromkeys(members, block)
        loops.setdefault(heads[block], []).append(block)
    return list(loops.values())
