"""The dominance view: control flow beside the dominator tree, and where a chosen value may be used.

If the program breaks the rule of dominance, the view shows the definition, the use and a path between
the entry and the use on which the value is not defined.
"""

import itertools
import textwrap
from collections import defaultdict, deque
from dataclasses import replace

from mlirlab.analysis.dominance import cut_off_by, dominance, path_to
from mlirlab.analysis.verifier import dominance_error, undominated_use, why_undominated
from mlirlab.diagrams.block_folding import folded_runs
from mlirlab.diagrams.diagram import Diagram
from mlirlab.diagrams.folding import DEFAULT_SIZE, checked_size
from mlirlab.diagrams.graph import LINE_WIDTH, Graph, Line
from mlirlab.diagrams.index import Focus, Index, Part, short_name
from mlirlab.diagrams.palette import PALETTE, Tone
from mlirlab.ir import Block, Error, Module, Op, Use, Value, count
from mlirlab.syntax.brief import BriefPrinter

OPS_PER_BLOCK = 5


def draw_dominance(
    module: Module,
    *,
    focus: Focus = None,
    size: int = DEFAULT_SIZE,
    tree: bool = True,
    without: Focus = None,
) -> Diagram:
    """With a value as `focus`, each op says whether it may use it. A block marks those it dominates.

    `tree=False` leaves out the dominator tree. `without` takes a block away, and marks those that can
    then no longer be reached.
    """
    index = Index(module)
    removed = index.find(without)
    if removed is not None and not isinstance(removed, Block):
        raise Error(f"only a block can be taken away, and {without!r} is not one")
    return _DominanceView(index, index.find(focus), checked_size(size), removed).finish(tree)


class _DominanceView:
    def __init__(self, index: Index, focus: Part | None, size: int, removed: Block | None) -> None:
        self.index, self.graph, self.facts = index, Graph(), dominance(index.module)
        self.printer = BriefPrinter(index.module)
        self.fault = undominated_use(index.module)
        self.use = self.fault or (focus if isinstance(focus, Use) else None)
        self.focus = _value_or_block(self.use or focus)
        self.value = self.focus if isinstance(self.focus, Value) else None
        self.centre = _block_of(self.focus)
        self.removed = removed

        self.parents: dict[Block, Block | None] = {}
        """The dominator tree, in which a nested region hangs under the block of its op."""
        self.unreachable: set[Block] = set()
        around = [self.centre, _block_of(_value_or_block(focus)), removed, self.use and self.use.op.block]
        centres = [block for block in around if block]
        for function in dict.fromkeys(map(index.function_around, centres)) or [index.module]:
            for op in function.walk():
                self.read_trees(op)
        self.arrows = {block: list(block.successors) for block in self.parents}
        for block, parent in self.parents.items():
            if parent and _is_entry(block):
                self.arrows[parent].append(block)

        self.path = self.path_around_definition(self.fault) if self.fault else []
        self.cut_off = set(cut_off_by(removed) if removed else ())
        near = self.neighbourhood(centres, max(2, size // 2 - 1))  # each half also has folded nodes
        self.shown = {block: None for block in self.parents if block in near}
        """A set that keeps the order of the text."""

    def read_trees(self, op: Op) -> None:
        """Join the trees of the op's regions to the tree around them, under the op's own block."""
        if op is self.index.module and op.body.ops and all(_only_holds(inner) for inner in op.body.ops):
            return  # a block that only lists functions says nothing
        for region in (region for region in op.regions if region.blocks):
            tree = self.facts.tree(region)
            self.parents |= {block: tree.parent.get(block) for block in region.blocks}
            self.parents[region.blocks[0]] = op.block if op.block in self.parents else None
            self.unreachable |= {block for block in region.blocks if block not in tree.reachable}

    def path_around_definition(self, use: Use) -> list[Block]:
        """From the function's entry to the use, through each region around the use."""
        path: list[Block] = []
        for op in use.op.ancestors():
            if op.block and op.block in self.parents:
                avoided = None if op.block is use.value.block else use.value.block
                path = (path_to(op.block, avoided) or [op.block]) + path
        return path

    def entries_above(self, blocks: list[Block]) -> list[Block]:
        """For each block, the entry of the outermost region that is drawn around it."""
        entries = []
        for block in blocks:
            around = [block, *(op.block for op in block.owner.ancestors())]
            regions = [outer.region for outer in around if outer and outer in self.parents]
            entries += [region.blocks[0] for region in regions[-1:] if region]
        return entries

    def neighbourhood(self, centres: list[Block], room: int) -> set[Block]:
        """The centres, their entries, the whole path, and as many neighbours in the tree as fit."""
        neighbours = defaultdict(list)
        for block, parent in self.parents.items():
            if parent:
                neighbours[block].append(parent)
                neighbours[parent].append(block)
        near = {*centres, *self.entries_above(centres), *self.path}
        seen: set[Block] = set()
        for starts in [centres, *([block] for block in self.parents)]:
            waiting = deque(starts)
            while waiting and len(near) < room:
                if (block := waiting.popleft()) not in seen:
                    seen.add(block)
                    near.add(block)
                    waiting.extend(neighbours[block])
        return near

    def finish(self, with_tree: bool) -> Diagram:
        if with_tree:
            with self.graph.box("control flow"):
                self.draw_flow()
            with self.graph.box("dominator tree"):
                self.draw_tree()
            if self.fault:
                self.graph.caption(self.explain(self.fault))
        else:
            self.draw_flow()
        diagram = self.graph.finish(self.describe(with_tree))
        return replace(diagram, error=dominance_error(self.fault)) if self.fault else diagram

    # Control flow.

    def draw_flow(self) -> None:
        nodes = {}
        for block in self.shown:
            keys = self.index.keys_of(block, *block.arguments, *block.ops)
            style = "dotted" if self.is_out_of_reach(block) else ""
            lines = [*self.heading(block), *self.op_lines(block)]
            nodes[block] = self.graph.node(lines, keys, self.tone(block), style)
        functions = set(self.entries_above(list(self.shown)))
        drawn = [block for block in self.parents if self.entries_above([block])[0] in functions]
        for run in folded_runs({block: self.arrows[block] for block in drawn}, self.shown):
            nodes |= dict.fromkeys(run, self.folded_node(run))

        on_path = set(itertools.pairwise(self.path))
        joined = set()
        for tail in drawn:
            for head in self.arrows[tail]:
                ends = nodes[tail], nodes[head]
                if ends not in joined and (tail in self.shown or ends[0] != ends[1]):
                    joined.add(ends)
                    self.draw_arrow(ends, tail, head, (tail, head) in on_path)

    def draw_arrow(self, ends: tuple[str, str], tail: Block, head: Block, is_on_path: bool) -> None:
        style = "dashed" if _is_entry(head) else "solid"
        if self.removed in (tail, head) or (tail in self.cut_off and tail in self.shown):
            self.graph.edge(*ends, style="dotted", arrowhead="empty")
        elif is_on_path:
            self.graph.edge(*ends, PALETTE["wrong"].sign, tone="wrong", style=style, weight="4")
        else:
            self.graph.edge(*ends, style=style)

    def is_out_of_reach(self, block: Block) -> bool:
        return block is self.removed or block in self.cut_off or block in self.unreachable

    def heading(self, block: Block) -> list[Line]:
        lines = [Line(self.index.name(block), bold=True)]
        if block is self.removed:
            lines.append(Line("taken away", tone="focus"))
        elif block in self.cut_off:
            lines.append(Line("now out of reach", tone="muted"))
        elif block in self.unreachable:
            lines.append(Line("unreachable", faint=True))
        if block.arguments:
            arguments = ", ".join(map(self.index.name, block.arguments))
            tone: Tone | None = "definition" if self.value in block.arguments else None
            lines += self.wrapped(f"({arguments})", tone) if tone else [Line(f"({arguments})", faint=True)]
        return lines

    def op_lines(self, block: Block) -> list[Line]:
        lines = []
        listed = self.listed_ops(block)
        for is_listed, run in itertools.groupby(block.ops, lambda op: op in listed):
            if is_listed:
                lines += [line for op in run for line in self.lines_of(op)]
            else:
                lines.append(Line(f"… {count(len(list(run)), 'op')}", faint=True))
        return lines

    def listed_ops(self, block: Block) -> list[Op]:
        """The ops that get a line. The definition and the use always do."""
        ops, producer = block.ops, self.value.producer if self.value else None
        if self.use is None:
            start = max(0, ops.index(producer) - 1) if producer in ops and len(ops) > OPS_PER_BLOCK else 0
            return ops[start : start + OPS_PER_BLOCK]
        if len(ops) <= OPS_PER_BLOCK and len(self.parents) == len(self.shown) <= DEFAULT_SIZE:
            return ops
        ends = [*self.use.op.ancestors(), *self.use.value.owner.ancestors()]
        return [op for op in ops if op in ends]

    def lines_of(self, op: Op) -> list[Line]:
        if self.use is None:
            results = "".join(f"{self.index.name(result)} = " for result in op.results[:1])
            return [Line(results + short_name(op), faint=True, tone=self.verdict(op))]
        text, name = self.printer.heading(op), self.index.name(self.use)
        verdict: Tone = "wrong" if self.fault else "good"
        lines = self.wrapped(text, "definition") if op is self.use.value.producer else []
        if op is self.use.op:
            return (
                [*lines, Line(f"uses {name} itself", tone=verdict)] if lines else self.wrapped(text, verdict)
            )
        if op.contains(self.use.op):
            return [*(lines or [Line(text)]), Line(f"  uses {name} inside", tone=verdict)]
        return lines or [Line(text, faint=True)]

    def wrapped(self, text: str, tone: Tone | None) -> list[Line]:
        """The start of a long text, and the part of it that names the value."""
        assert self.value
        name = self.index.name(self.value)
        first, *rest = textwrap.wrap(text, LINE_WIDTH - 4, break_long_words=False, break_on_hyphens=False)
        if len(rest) > 1:
            rest = [f"… {name} …" if name in text and name not in first else "…"]
        return [Line(first, tone=tone), *(Line(f"    {part}") for part in rest)]

    def verdict(self, op: Op) -> Tone | None:
        if self.value is None:
            return None
        if op is self.value.producer:
            return "definition"
        return "good" if self.facts.can_use(self.value, op) else "wrong"

    # The tree.

    def draw_tree(self) -> None:
        """The folded blocks under one that is shown share a node."""
        children = defaultdict(list)
        for block, parent in self.parents.items():
            children[parent].append(block)
        shown = [block for block in self.shown if block not in self.unreachable]
        nodes = {}
        for block in shown:
            tone = self.tone(block)
            sign = f"{PALETTE[tone].sign} " if tone else ""
            lines = [Line(sign + self.index.name(block), bold=True)]
            nodes[block] = self.graph.node(lines, [self.index.keys[block]], tone, "rounded")
        for block in shown:
            folded = [child for child in children[block] if child not in self.shown]
            for other in folded:  # the list grows as it is read
                folded += [child for child in children[other] if child not in self.shown]
            if folded:
                nodes |= dict.fromkeys(folded, self.folded_node(folded))
                self.graph.edge(nodes[block], nodes[folded[0]])
        for block in shown:
            if (parent := self.parents[block]) and parent in nodes:
                self.graph.edge(nodes[parent], nodes[block], style="dashed" if _is_entry(block) else "solid")

    # Both halves.

    def folded_node(self, blocks: list[Block]) -> str:
        keys = self.index.keys_of(*blocks)
        return self.graph.node([Line(f"⊞ {count(len(blocks), 'block')}")], keys, style="dashed")

    def tone(self, block: Block) -> Tone | None:
        if self.centre is None or block is self.removed or block in self.cut_off:
            return None
        if block is self.centre:
            return "definition" if self.value else "focus"
        if self.use:
            return "wrong" if self.fault and block is self.use.op.block else None
        if self.value:
            return "good" if block.first and self.facts.can_use(self.value, block.first) else None
        return "good" if self.facts.dominates(self.centre, block) else None

    def explain(self, fault: Use) -> str:
        return f"The use (✗) is not dominated by the definition (◆): {why_undominated(fault)}."

    def describe(self, with_tree: bool) -> str:
        name = self.index.name
        what = "Control flow and dominator tree" if with_tree else "Control flow"
        sentences = [f"{what} of {count(len(self.parents), 'block')}."]
        if self.fault:
            sentences.append(self.explain(self.fault))
        for block in self.shown:
            children = [name(child) for child in self.shown if self.parents[child] is block]
            if children and with_tree:
                sentences.append(f"{name(block)} immediately dominates {', '.join(children)}.")
            if block in self.unreachable:
                sentences.append(f"{name(block)} is unreachable.")
        if self.focus and not self.use:
            marked = ", ".join(name(block) for block in self.shown if self.tone(block) == "good")
            verb = "may be used in the rest of its block and in" if self.value else "dominates"
            sentences.append(f"{name(self.focus)} {verb} {marked or 'no other block'}.")
        if self.removed:
            lost = count(len(self.cut_off), "other block")
            sentences.append(f"Without {name(self.removed)}, {lost} can no longer be reached.")
        if hidden := len(self.parents) - len(self.shown):
            sentences.append(f"Folded or left out: {count(hidden, 'block')}.")
        return " ".join(sentences)


def _value_or_block(part: Part | None) -> Value | Block | None:
    """An op stands for its result, or else for the block that it holds or is in."""
    if isinstance(part, Op):
        return part.results[0] if part.results else next(iter(part.blocks), part.block)
    return part.value if isinstance(part, Use) else part


def _block_of(part: Value | Block | None) -> Block | None:
    return part.block if isinstance(part, Value) else part


def _only_holds(op: Op) -> bool:
    return bool(op.regions) and not op.operands and not op.results


def _is_entry(block: Block) -> bool:
    return block.region is not None and block is block.region.blocks[0]
