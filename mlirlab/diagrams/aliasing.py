"""The aliasing view: a box for each buffer with the tensors that live in it, and the copies between them."""

from collections.abc import Sequence

from mlirlab.analysis.bufferization.decisions import Conflict, Decision
from mlirlab.analysis.bufferization.evidence import Analysis, Copy
from mlirlab.analysis.bufferization.places import Place, links, places
from mlirlab.analysis.sizes import bytes_of, bytes_text
from mlirlab.diagrams.diagram import Diagram
from mlirlab.diagrams.folding import DEFAULT_SIZE, checked_size
from mlirlab.diagrams.graph import Graph, Line
from mlirlab.diagrams.index import Focus, Index, Part, short_name
from mlirlab.diagrams.palette import Tone
from mlirlab.ir import Module, Use, Value, count
from mlirlab.releases import Release
from mlirlab.transforms.bufferize import analyze

FEW = 5
"""With more buffers than this, only those in which something happens are drawn."""
AROUND_A_CONFLICT = 10
"""And of those, only so many tensors near the chosen conflict."""


def draw_aliasing(
    module: Module, *, focus: Focus = None, size: int = DEFAULT_SIZE, release: int | Release = 22
) -> Diagram:
    """The conflict that `focus` takes part in is drawn; with no focus, the first that costs a copy."""
    index = Index(module)
    part = index.find(focus)
    analysis = analyze(module, release)
    if analysis.module is not module:  # an MLIR 15 loop was captured
        name, index = index.name(part) if part else None, Index(analysis.module)
        part = index.find(name if isinstance(part, Value) else None)
    return draw_decisions(index, analysis, analysis.decisions, part, size)


def draw_decisions(
    index: Index,
    analysis: Analysis,
    made: Sequence[Decision],
    focus: Part | None = None,
    size: int = DEFAULT_SIZE,
) -> Diagram:
    """The buffers as they are once some of the analysis' decisions have been made."""
    return _AliasingView(index, analysis, made, focus, checked_size(size)).finish()


class _AliasingView:
    def __init__(
        self, index: Index, analysis: Analysis, made: Sequence[Decision], focus: Part | None, size: int
    ) -> None:
        self.index, self.analysis, self.focus, self.graph = index, analysis, focus, Graph()
        self.keys_of = index.keys_of
        self.centre = focus.value if isinstance(focus, Use) else focus
        decided = {decision.use for decision in made}
        self.in_place = [decision.use for decision in reversed(made) if decision.in_place]
        self.copies = [copy for copy in analysis.copies if copy.use in decided]
        self.conflict = _conflict_at(focus, made, self.copies)
        self.buffers = places(analysis, self.in_place)
        self.fresh = {value: copy for copy in self.copies for value in self.receivers(copy)}
        self.shown = self.choose(size)
        self.nodes: dict[Value, str] = {}
        self.boxes: dict[Value, str] = {}
        """By the first tensor in each."""

    def receivers(self, copy: Copy) -> list[Value]:
        """The tensors that live in a copy."""
        return [link.value for link in links(self.analysis, [copy.use])]

    def is_eventful(self, buffer: Place) -> bool:
        """With a conflict, only its own buffers count. Else any that has more than one tensor in it."""
        if conflict := self.conflict:
            uses = [use for use in (conflict.write, conflict.read) if use]
            aliases = [link.value for link in links(self.analysis, uses)]
            return not {conflict.definition, *(use.value for use in uses), *aliases}.isdisjoint(buffer.walk())
        first, *others = buffer.walk()
        touched = [copy.use.value for copy in self.copies] + [self.centre]
        return bool(others) or first in self.fresh or first in touched

    def choose(self, size: int) -> set[Value]:
        """The conflict and the focus, and then what is nearest to those in the text."""
        buffers = filter(self.is_eventful, self.buffers) if len(self.buffers) > FEW else self.buffers
        values = [value for buffer in buffers for value in buffer.walk()]
        if self.conflict and len(self.buffers) > FEW:
            size = min(size, AROUND_A_CONFLICT)
        place = {part: number for number, part in enumerate(self.index.keys)}
        wanted = [self.conflict.definition, self.conflict.write.value] if self.conflict else []
        centre = place[self.conflict.write] if self.conflict else place[self.centre] if self.centre else 0
        return {*sorted(values, key=lambda value: abs(place[value] - centre))[:size], *wanted}

    # Boxes and nodes.

    def add_place(self, place: Place, title: str) -> None:
        tone: Tone | None = "copy" if place.values[0] in self.fresh else None
        with self.graph.box(title, (), tone, "dashed" if title == "slice" else "") as box:
            self.boxes[place.values[0]] = box
            for value in filter(self.shown.__contains__, place.values):
                self.add_value(value)
            drawn = [inner for inner in place.slices if self.shown.intersection(inner.walk())]
            for inner in drawn:
                self.add_place(inner, "slice")
            apart = {value for inner in drawn for value in inner.walk()}
            if hidden := [value for value in place.walk() if value not in self.shown and value not in apart]:
                self.graph.node([Line(f"⊞ {count(len(hidden), 'more tensor')}")], self.keys_of(*hidden))

    def add_value(self, value: Value) -> None:
        owner = self.index.name(value.owner).split(" ", 1)[-1]
        maker = short_name(value.owner) if value.producer else f"argument of {owner}"
        lines = [Line(self.index.name(value), bold=True), Line(maker, faint=True)]
        tone: Tone | None = "focus" if value is self.focus else None
        if self.conflict and value is self.conflict.definition:
            tone = "definition"
            lines.append(Line("definition" if self.conflict.read else "not writable", tone=tone))
        keys = self.keys_of(value, *([value.owner] if value.producer else []))
        self.nodes[value] = self.graph.node(lines, keys, tone, "rounded")

    def title(self, number: int, buffer: Place) -> str:
        copy = self.fresh.get(buffer.values[0])
        size = bytes_of(buffer.values[0]).number
        title = f"buffer {number}" if size is None else f"buffer {number}, {bytes_text(size)}"
        return f"{title}: {_action(copy)}" if copy else title

    # Arrows.

    def add_arrow(self, use: Use, value: Value, label: str, tone: Tone | None, **attributes: str) -> None:
        if use.value in self.nodes and value in self.nodes:
            ends = self.nodes[use.value], self.nodes[value]
            self.graph.edge(*ends, label, self.keys_of(use), tone, **attributes)

    def add_flow(self) -> None:
        state = self.analysis.state
        for link in links(self.analysis, self.in_place):
            self.add_arrow(link.use, link.value, "overwrite" if state.writes(link.use) else "", None)
        for op in self.analysis.module.walk():
            ends = {use.value for use, _ in state.bufferizable(op).yielded(op)}
            for argument, result in state.bufferizable(op).entries(op):
                last = next((end for end in ends if state.equivalent(end, argument)), argument)
                if last in self.nodes and result in self.nodes:
                    self.graph.edge(self.nodes[last], self.nodes[result], "at the end", style="dotted")

    def add_copy(self, copy: Copy) -> None:
        label = "copy" if copy.keeps_contents else "not copied"
        style = "solid" if copy.keeps_contents else "dashed"
        for value in self.receivers(copy):
            at_border = {"lhead": self.boxes[value], "minlen": "2"} if value in self.boxes else {}
            self.add_arrow(copy.use, value, label, "copy", style=style, **at_border)
        if not self.receivers(copy) and copy.use.value in self.nodes:
            lines = [Line(_action(copy), tone="copy"), Line(f"for {short_name(copy.use.op)}", faint=True)]
            node = self.graph.node(lines, self.keys_of(copy.use.op), "copy", "rounded")
            source = self.nodes[copy.use.value]
            self.graph.edge(source, node, label, self.keys_of(copy.use), "copy", style=style)

    def add_conflict(self, conflict: Conflict) -> None:
        write = self.add_access(conflict.write, "write", "write")
        self.graph.edge(self.nodes[conflict.definition], write, "would be lost", tone="wrong", style="dashed")
        if conflict.read:
            read = self.add_access(conflict.read, "read", "read")
            repeat = "other threads" if conflict.between_threads else "next iteration"
            when = repeat if conflict.loop else "comes before"
            self.graph.edge(write, read, when, tone="wrong", style="dashed")

    def add_access(self, use: Use, verb: str, tone: Tone) -> str:
        where = f"{short_name(use.op)}, line {use.op.span.line}" if use.op.span else short_name(use.op)
        lines = [Line(f"{verb} of {self.index.name(use)}", tone=tone), Line(where, faint=True)]
        return self.graph.node(lines, self.keys_of(use.op, use), tone)

    def finish(self) -> Diagram:
        drawn = [buffer for buffer in self.buffers if self.shown.intersection(buffer.walk())]
        numbers = {buffer: number for number, buffer in enumerate(self.buffers, 1)}
        for buffer in drawn:
            self.add_place(buffer, self.title(numbers[buffer], buffer))
        if len(drawn) < len(self.buffers) or not drawn:
            rest = f"⊞ {count(len(self.buffers) - len(drawn), 'more buffer')}"
            self.graph.node([Line(rest if self.buffers else "no tensors")], style="dashed")
        self.add_flow()
        for copy in self.copies:
            self.add_copy(copy)
        if self.conflict:
            self.add_conflict(self.conflict)
        return self.graph.finish(self.describe(drawn))

    def describe(self, drawn: list[Place]) -> str:
        groups = (", ".join(self.index.name(v) for v in place.walk() if v in self.shown) for place in drawn)
        text = f"Diagram of {count(len(self.buffers), 'buffer')}"
        text += f": {'; '.join(groups)}." if drawn else "."
        text += f" {count(len(self.copies), 'operand')} with a new buffer." if self.copies else ""
        return text + (f" Conflict: {self.conflict.sentence}." if self.conflict else "")


def _action(copy: Copy) -> str:
    return "a copy" if copy.keeps_contents else "new"


def _conflict_at(focus: Part | None, made: Sequence[Decision], copies: Sequence[Copy]) -> Conflict | None:
    """One that costs a copy goes before one that costs only a buffer."""
    copied = {copy.use for copy in copies if copy.keeps_contents}
    from_the_top = list(reversed(made))
    for decision in sorted(from_the_top, key=lambda decision: decision.use not in copied):
        use, conflict = decision.use, decision.conflict
        if conflict and (focus is None or focus in (use, use.op, use.value, *use.op.results)):
            return conflict
    return None
