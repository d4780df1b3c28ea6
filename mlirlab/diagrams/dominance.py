"""The dominance view: control flow beside the dominator tree, and where a chosen value may be used."""

from collections import defaultdict, deque

from mlirlab.analysis.dominance import dominance
from mlirlab.diagrams.diagram import Diagram
from mlirlab.diagrams.folding import DEFAULT_SIZE, checked_size
from mlirlab.diagrams.graph import Graph, Line
from mlirlab.diagrams.index import Focus, Index, Part, short_name
from mlirlab.diagrams.palette import PALETTE, Tone
from mlirlab.ir import Block, Module, Op, Use, Value, count

OPS_PER_BLOCK = 5


def draw_dominance(module: Module, *, focus: Focus = None, size: int = DEFAULT_SIZE) -> Diagram:
    """With a value as `focus`, each op says whether it may use it. A block marks those it dominates."""
    return _DominanceView(Index(module), focus, checked_size(size)).finish()


class _DominanceView:
    def __init__(self, index: Index, focus: Focus, size: int) -> None:
        self.index, self.graph, self.facts = index, Graph(), dominance(index.module)
        self.focus = part = _value_or_block(index.find(focus))
        self.value = part if isinstance(part, Value) else None
        self.centre = part.block if isinstance(part, Value) else part
        self.parents: dict[Block, Block | None] = {}
        self.unreachable: set[Block] = set()
        for op in index.function_around(self.centre).walk():
            self.read_trees(op)
        self.stand_in = self.neighbourhood(max(2, size // 2))
        """For each block the one that is drawn for it: itself, or the nearest one that fits."""
        self.shown = [block for block in self.parents if self.stand_in.get(block) is block]
        self.flow_nodes: dict[Block, str] = {}

    def read_trees(self, op: Op) -> None:
        """Join the trees of the op's regions to the tree around them, under the op's own block."""
        if op is self.index.module and op.body.ops and all(inner.regions for inner in op.body.ops):
            return  # a block that only lists functions says nothing
        for region in (region for region in op.regions if region.blocks):
            tree = self.facts.tree(region)
            self.parents |= {block: tree.parent.get(block) for block in region.blocks}
            self.parents[region.blocks[0]] = op.block if op.block in self.parents else None
            self.unreachable |= {block for block in region.blocks if block not in tree.reachable}

    def neighbourhood(self, room: int) -> dict[Block, Block]:
        """Spread along the tree from the focus. Once the room is used up, blocks join the last one drawn."""
        neighbours = defaultdict(list)
        for block, parent in self.parents.items():
            if parent:
                neighbours[block].append(parent)
                neighbours[parent].append(block)
        stand_in: dict[Block, Block] = {}
        for start in [self.centre, *self.parents]:
            if start in self.parents and start not in stand_in and room > 0:
                waiting = deque([(start, start)])
                while waiting:
                    block, came_from = waiting.popleft()
                    stand_in[block] = block if room > 0 else stand_in[came_from]
                    room -= 1
                    waiting.extend((other, block) for other in neighbours[block] if other not in stand_in)
        return stand_in

    def finish(self) -> Diagram:
        with self.graph.box("control flow"):
            self.draw_flow()
        with self.graph.box("dominator tree"):
            self.draw_tree()
        return self.graph.finish(self.describe())

    # Control flow.

    def draw_flow(self) -> None:
        for block in self.shown:
            keys = self.index.keys_of(block, *block.arguments, *block.ops)
            style = "dotted" if block in self.unreachable else ""
            lines = [*self.heading(block), *self.op_lines(block)]
            self.flow_nodes[block] = self.graph.node(lines, keys, self.tone(block), style)
        drawn = set()
        for block in self.stand_in:
            parent = self.parents[block]
            edges = [(block, successor, "solid") for successor in block.successors]
            edges += [(parent, block, "dashed")] if parent and _is_entry(block) else []
            for tail, head, style in edges:
                if head in self.stand_in and (self.stand_in[tail] is tail or self.stand_in[head] is head):
                    ends = self.flow_node(tail), self.flow_node(head)
                    if ends not in drawn:
                        drawn.add(ends)
                        self.graph.edge(*ends, style=style)

    def flow_node(self, block: Block) -> str:
        """The block's node, or the one node for all that are folded together with it."""
        if block not in self.flow_nodes:
            folded = self.folded_at(self.stand_in[block])
            self.flow_nodes |= dict.fromkeys(folded, self.folded_node(folded))
        return self.flow_nodes[block]

    def heading(self, block: Block) -> list[Line]:
        lines = [Line(self.index.name(block), bold=True)]
        if block in self.unreachable:
            lines.append(Line("unreachable", faint=True))
        if block.arguments:
            arguments = ", ".join(map(self.index.name, block.arguments))
            tone: Tone | None = "definition" if self.value in block.arguments else None
            lines.append(Line(f"({arguments})", faint=True, tone=tone))
        return lines

    def op_lines(self, block: Block) -> list[Line]:
        ops = block.ops
        producer = self.value.producer if self.value else None
        start = max(0, ops.index(producer) - 1) if producer in ops and len(ops) > OPS_PER_BLOCK else 0
        end = start + OPS_PER_BLOCK
        lines = [Line(f"… {count(start, 'op')}", faint=True)] if start else []
        for op in ops[start:end]:
            results = "".join(f"{self.index.name(result)} = " for result in op.results[:1])
            lines.append(Line(results + short_name(op), faint=True, tone=self.verdict(op)))
        return lines + ([Line(f"… {count(len(ops) - end, 'op')}", faint=True)] if end < len(ops) else [])

    def verdict(self, op: Op) -> Tone | None:
        if self.value is None:
            return None
        if op is self.value.producer:
            return "definition"
        return "good" if self.facts.can_use(self.value, op) else "wrong"

    # The tree.

    def draw_tree(self) -> None:
        nodes = {}
        for block in (block for block in self.shown if block not in self.unreachable):
            tone = self.tone(block)
            sign = f"{PALETTE[tone].sign} " if tone else ""
            lines = [Line(sign + self.index.name(block), bold=True)]
            nodes[block] = self.graph.node(lines, [self.index.keys[block]], tone, "rounded")
        for block, node in nodes.items():
            parent, folded = self.parents[block], self.folded_at(block)
            below = self.descendants(block, folded)
            if parent in nodes:
                self.graph.edge(nodes[parent], node, style="dashed" if _is_entry(block) else "solid")
            elif above := [other for other in folded if other not in below]:
                self.graph.edge(self.folded_node(above), node)
            if below:
                self.graph.edge(node, self.folded_node([other for other in folded if other in below]))

    def descendants(self, block: Block, folded: list[Block]) -> set[Block]:
        """Those of `folded` that are under `block`. The search met each of them after its parent."""
        below = {block}
        for other in folded:
            if self.parents[other] in below:
                below.add(other)
        return below - {block}

    # Both halves.

    def folded_at(self, shown: Block) -> list[Block]:
        return [block for block, other in self.stand_in.items() if other is shown and block is not shown]

    def folded_node(self, blocks: list[Block]) -> str:
        keys = self.index.keys_of(*blocks)
        return self.graph.node([Line(f"⊞ {count(len(blocks), 'block')}")], keys, style="dashed")

    def tone(self, block: Block) -> Tone | None:
        if self.centre is None:
            return None
        if block is self.centre:
            return "definition" if self.value else "focus"
        if self.value:
            return "good" if block.first and self.facts.can_use(self.value, block.first) else None
        return "good" if self.facts.dominates(self.centre, block) else None

    def describe(self) -> str:
        name = self.index.name
        sentences = [f"Control flow and dominator tree of {count(len(self.parents), 'block')}."]
        for block in self.shown:
            if children := [name(child) for child in self.shown if self.parents[child] is block]:
                sentences.append(f"{name(block)} immediately dominates {', '.join(children)}.")
            if block in self.unreachable:
                sentences.append(f"{name(block)} is unreachable.")
        if self.focus:
            marked = ", ".join(name(block) for block in self.shown if self.tone(block) == "good")
            verb = "may be used in the rest of its block and in" if self.value else "dominates"
            sentences.append(f"{name(self.focus)} {verb} {marked or 'no other block'}.")
        if hidden := len(self.parents) - len(self.shown):
            sentences.append(f"Folded or left out: {count(hidden, 'block')}.")
        return " ".join(sentences)


def _value_or_block(part: Part | None) -> Value | Block | None:
    """An op stands for its result, or else for the block that it holds or is in."""
    if isinstance(part, Op):
        return part.results[0] if part.results else next(iter(part.blocks), part.block)
    return part.value if isinstance(part, Use) else part


def _is_entry(block: Block) -> bool:
    return block.region is not None and block is block.region.blocks[0]
