"""The ops view: each op is a node, each region a box, and each operand an arrow from its definition."""

from collections import Counter

from mlirlab.diagrams.diagram import Diagram
from mlirlab.diagrams.folding import DEFAULT_SIZE, RUN, Foldable, fold, has_implied_body
from mlirlab.diagrams.graph import Graph, Line
from mlirlab.diagrams.index import Focus, Index, Part
from mlirlab.diagrams.palette import Tone
from mlirlab.interfaces.ops import DESTINATIONS, LOOP, LoopLike, loop_of
from mlirlab.interfaces.subsets import INSERTION
from mlirlab.ir import Block, FloatAttr, IntAttr, Module, Op, Trait, Use, Value, count

EDGES_PER_NODE = 2
"""Beyond this many, the longest arrows are left out: they cost the most layout time and tell the least."""


def draw_ops(module: Module, *, focus: Focus = None, size: int = DEFAULT_SIZE) -> Diagram:
    index = Index(module)
    return _OpsView(index, index.find(focus), size).finish()


class _OpsView:
    def __init__(self, index: Index, focus: Part | None, size: int) -> None:
        self.index, self.size, self.graph = index, size, Graph()
        self.keys_of = index.keys_of
        self.focus = focus.value if isinstance(focus, Use) else focus
        self.nodes: dict[Part, str] = {}
        """The node that stands for each op, block and value. Many folded ones share a node."""
        self.exits: dict[Op, tuple[str, str]] = {}
        """For an open op with regions: its last node and its box, from which its results leave."""
        self.order: dict[str, int] = {}
        self.folded: set[str] = set()
        centre = (self.focus.producer or self.focus.block) if isinstance(self.focus, Value) else self.focus
        for item in fold(index.module, centre, size).children:
            self.add(item)

    # Nodes and boxes.

    def add(self, item: Foldable) -> None:
        if not item.is_open:
            self.add_folded(item)
        elif isinstance(item.part, Op):
            self.add_op(item.part, item)
        elif item.part and len(item.part.owner.regions) + len(item.part.owner.regions[0].blocks) > 2:
            title = self.index.name(item.part)
            with self.graph.box(title, self.keys_of(item.part), self.tone(item.part), "dashed"):
                self.add_contents(item)
        else:
            self.add_contents(item)

    def add_contents(self, item: Foldable) -> None:
        first = len(self.order)
        if isinstance(item.part, Block):
            self.add_arguments(item.part)
        for child in item.children:
            self.add(child)
        if isinstance(item.part, Block) and len(self.order) > first:
            self.nodes[item.part] = list(self.order)[first]

    def add_arguments(self, block: Block) -> None:
        for argument in block.arguments[:RUN]:
            lines = [Line(self.index.name(argument), bold=True), Line(str(argument.type), faint=True)]
            self.node([argument], lines, self.tone(argument), "rounded")
        if rest := block.arguments[RUN:]:
            self.node([*rest], [Line(count(len(rest), "more argument"))], self.tone(*rest), "rounded,dashed")

    def add_op(self, op: Op, item: Foldable) -> None:
        if not item.children:
            self.node([op, *op.results], self.label(op), self.tone(op, *op.results))
            return
        has_head = bool(op.operands or op.results) or len(item.ops()) == 1
        title, tone = "" if has_head else self.index.name(op), self.tone(op, *op.results)
        with self.graph.box(title, self.keys_of(op), tone) as box:
            if has_head:
                self.node([op, *op.results], self.label(op), tone, "bold")
            for child in item.children:
                self.add(child)
        self.exits[op] = next(reversed(self.order)), box

    def add_folded(self, item: Foldable) -> None:
        ops = item.ops()
        parts: list[Part] = []
        for inner in item.walk():
            if inner.part:
                values = inner.part.results if isinstance(inner.part, Op) else inner.part.arguments
                parts += [inner.part, *values]
        if isinstance(item.part, Op):
            lines = [*self.label(item.part), Line(f"⊞ {count(len(ops) - 1, 'op')} inside")]
        else:
            commonest = Counter(op.name for op in ops).most_common(1)
            lines = [Line(f"⊞ {count(len(ops), 'op')}", bold=True)]
            lines += [Line(f"{times} × {name}", faint=True) for name, times in commonest]
            if results := [self.index.name(result) for op in ops for result in op.results]:
                lines.append(Line(f"{results[0]} … {results[-1]}", faint=True))
        self.folded.add(self.node(parts, lines, None, "dashed"))

    def node(self, parts: list[Part], lines: list[Line], tone: Tone | None, style: str = "") -> str:
        name = self.graph.node(lines, self.keys_of(*parts), tone, style)
        self.nodes.update(dict.fromkeys(parts, name))
        self.order[name] = len(self.order)
        return name

    def label(self, op: Op) -> list[Line]:
        results = ", ".join(map(self.index.name, op.results))
        value = op.attrs.get("value")
        if op.has(Trait.CONSTANT) and isinstance(value, IntAttr | FloatAttr):
            return [Line(f"{results} = {value.value:.7g}"), Line(op.name, faint=True)]
        lines = [Line(self.index.name(op), bold=True)]
        if op.results:
            lines.append(Line(f"{results} : {', '.join(str(r.type) for r in op.results)}", faint=True))
        return lines

    def tone(self, *parts: Part) -> Tone | None:
        if self.focus not in parts:
            return None
        return "definition" if isinstance(self.focus, Value) else "focus"

    # Arrows.

    def finish(self) -> Diagram:
        ops = [op for op in self.index.module.walk() if op.parent and not has_implied_body(op.parent)]
        arrows = self.arrows(ops)
        ranked = sorted(arrows, key=lambda ends: self.priority(ends, arrows[ends]))
        kept = set(ranked[: EDGES_PER_NODE * self.size])
        for ends, uses in arrows.items():
            if ends in kept:
                self.add_arrow(*ends, uses)
        self.add_structure(ops, {head for _, head in kept})
        for op in ops:
            if op in LOOP and op in self.exits:
                self.add_carried_values(loop_of(op))
        return self.graph.finish(self.describe(ops, len(arrows) - len(kept)))

    def arrows(self, ops: list[Op]) -> dict[tuple[str, str], list[Use]]:
        arrows: dict[tuple[str, str], list[Use]] = {}
        for use in (use for op in ops for use in op.uses()):
            if self.nodes[use.value] != self.nodes[use.op]:
                arrows.setdefault((self.nodes[use.value], self.nodes[use.op]), []).append(use)
        return arrows

    def priority(self, ends: tuple[str, str], uses: list[Use]) -> int:
        if any(self.focus in (use.value, use.op) for use in uses):
            return 0
        return abs(self.order[ends[0]] - self.order[ends[1]])

    def add_arrow(self, tail: str, head: str, uses: list[Use]) -> None:
        values = list(dict.fromkeys(use.value for use in uses))
        label = "" if head in self.folded else ", ".join(dict.fromkeys(filter(None, map(_role, uses))))
        leaving = {}
        producer = values[0].producer
        if producer in self.exits and not producer.contains(uses[0].op):
            tail, leaving["ltail"] = self.exits[producer]
        tones = [tone_of_use(use) for use in uses if use.value is self.focus]
        tone: Tone | None = "write" if "write" in tones else "read" if tones else None
        self.graph.edge(tail, head, label, self.keys_of(*values, *uses), tone, **leaving)

    def add_carried_values(self, loop: LoopLike) -> None:
        """An `iter_arg` gets its first value from the init, and each later one from the terminator."""
        for carried in loop.iter_args[:RUN]:
            argument, keys = self.nodes[carried.argument], self.keys_of(carried.argument)
            if argument in self.folded:
                continue
            self.graph.edge(self.nodes[carried.init.value], argument, "at first", keys, style="dashed")
            if not loop.parallel:
                end = self.nodes[loop.op.body.terminator]
                self.graph.edge(argument, end, "next time", keys, style="dashed", dir="back")

    def add_structure(self, ops: list[Op], fed: set[str]) -> None:
        """Dashed arrows for branches, and unseen ones that keep a region's contents under its op."""
        branches = {(self.nodes[op], self.nodes[block]): block for op in ops for block in op.successors}
        for (tail, head), block in list(branches.items())[: EDGES_PER_NODE * self.size]:
            if tail != head:
                self.graph.edge(tail, head, self.index.name(block), style="dashed", arrowhead="empty")
        for op in (op for op in self.exits if op in self.nodes):
            first, last = self.order[self.nodes[op]], self.order[self.exits[op][0]]
            for position, name in enumerate(list(self.order)[first + 1 : last + 1]):
                if position == 0 or name not in fed:
                    self.graph.edge(self.nodes[op], name, style="invis")

    def describe(self, ops: list[Op], left_out: int) -> str:
        kinds = Counter(op.name for op in ops).most_common(6)
        text = f"Diagram of {count(len(ops), 'op')}"
        if kinds:
            more = ", …" if sum(times for _, times in kinds) < len(ops) else ""
            text += f" ({', '.join(f'{times} {name}' for name, times in kinds)}{more})"
        text += f" and {count(sum(len(op.operands) for op in ops), 'operand')}."
        if self.focus:
            text += f" {self.index.name(self.focus)} is marked."
        if self.folded:
            text += f" Folded: {count(len(self.folded), 'part')}."
        return text + (f" Left out: the longest {count(left_out, 'arrow')}." if left_out else "")


def _role(use: Use) -> str:
    """The operand's name, unless that says nothing: an addition's two operands need no telling apart."""
    if use.role in ("operands", "results") or (use.role in ("lhs", "rhs") and use.op.has(Trait.COMMUTATIVE)):
        return ""
    return use.role


def tone_of_use(use: Use) -> Tone:
    """A destination is marked as written, here as in every other view."""
    inserted_into = use.op in INSERTION and use.number == 1
    is_outs = use.op in DESTINATIONS and use in DESTINATIONS[use.op](use.op)
    return "write" if inserted_into or is_outs else "read"
