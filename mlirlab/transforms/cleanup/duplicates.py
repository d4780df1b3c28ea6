"""Common subexpressions: an op is not needed if an equal one dominates it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any

from mlirlab.analysis.dominance import Dominance
from mlirlab.interfaces.ops import STRUCTURED, effects
from mlirlab.ir import Block, Op, Region, Trait, Value

Known = dict[Hashable, Op]


def merge_duplicates(root: Op, removable: Callable[[Op], bool] = lambda op: True) -> int:
    """Walk down the dominator tree, remembering the ops on the way. Gives the number of ops removed."""
    dominance, count = Dominance(root), 0

    def visit_region(region: Region, known: Known) -> None:
        children: dict[Block | None, list[Block]] = defaultdict(list)
        if len(region.blocks) > 1:
            for block, parent in dominance.tree(region).parent.items():
                children[parent].append(block)
        pending: list[Block | list[Hashable]] = list(region.blocks[:1])
        while pending:
            if isinstance(item := pending.pop(), Block):
                pending += [
                    visit_block(item, known),
                    *(child for child in children[item] if child is not item),
                ]
            else:  # all that the block dominates is done, so its ops are forgotten
                for key in item:
                    del known[key]

    def visit_block(block: Block, known: Known) -> list[Hashable]:
        nonlocal count
        added: list[Hashable] = []
        reads: Known = {}  # these hold only until the next write
        for op in block.ops:
            for region in op.regions:
                visit_region(region, known if op.definition and not op.has(Trait.ISOLATED) else {})
            if op.regions and op not in STRUCTURED:
                reads.clear()
            elif not (does := effects(op)) <= {"read"}:
                reads = reads if does == {"allocate"} else {}
            elif op.results and not op.has(Trait.TERMINATOR):
                table, key = reads if does else known, _key(op, {})
                if key not in table:
                    table[key] = op
                    added += [key] if table is known else []
                elif removable(op):
                    op.replace_with(table[key].results)
                    count += 1
        return added

    for region in root.regions:
        visit_region(region, {})
    return count


def _key(op: Op, local: dict[Value, int]) -> Hashable:
    """Equal for ops that compute the same. Values defined inside an op are numbered, since they differ."""
    operands: Any = tuple(local.get(value, value) for value in op.operands)
    bodies = []
    for block in (block for region in op.regions for block in region.blocks):
        for value in [*block.arguments, *(result for inner in block.ops for result in inner.results)]:
            local[value] = len(local)
        bodies.append(tuple(_key(inner, local) for inner in block.ops))
    operands = frozenset(operands) if op.has(Trait.COMMUTATIVE) else operands
    return op.name, operands, frozenset(op.attrs.items()), tuple(r.type for r in op.results), tuple(bodies)
