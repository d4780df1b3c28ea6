"""Where each op in tiled loops gets its tensors from. Slices are arrows here, and indices are left out."""

from __future__ import annotations

from mlirlab.diagrams.diagram import Diagram
from mlirlab.diagrams.graph import Graph, Line
from mlirlab.diagrams.index import Index, short_name
from mlirlab.diagrams.palette import PALETTE, Tone
from mlirlab.interfaces.ops import DESTINATIONS, loop_of
from mlirlab.interfaces.subsets import EXTRACTION, INSERTION
from mlirlab.ir import Op, ShapedType, Use, Value, count
from mlirlab.transforms.tiling import Tiling


def wire_tones(tiling: Tiling) -> dict[Use, Tone]:
    """The uses of an init in the loops: a destination, an input, or moved although it should stay."""
    tones: dict[Use, Tone] = {}
    for wire in tiling.kept:
        user = wire.operand.op
        is_written = user in DESTINATIONS and wire.operand in DESTINATIONS[user](user)
        tones[wire.use] = "write" if is_written else "read"
    tones |= {wire.use: "write" if wire.is_destination else "wrong" for wire in tiling.rewired}
    return tones


def draw_wiring(index: Index, tiling: Tiling) -> Diagram:
    """`index` is that of the tiled module, and `tiling` the evidence for one nest of loops."""
    graph, tones, nodes = Graph(), wire_tones(tiling), dict[Value, str]()
    nest = tiling.loops[0]
    inside = [op for op in nest.walk() if op in (*tiling.tiled, *tiling.fused) or op in INSERTION]
    carried = {loop: loop_of(loop).iter_args for loop in tiling.loops}
    uses = [entry.init for entry in carried[nest]]
    uses += [use for op in inside for use in op.uses() if isinstance(use.value.type, ShapedType)]

    def behind(use: Use) -> Use:
        """The use that picks the tensor: that of the slice or cast, if there is one in between."""
        op = use.value.producer
        return behind(op.use(0)) if op and nest.contains(op) and op not in inside and op.operands else use

    def add(values: list[Value], kind: str, style: str = "", op: Op | None = None) -> str:
        lines = [Line(", ".join(map(index.name, values)), bold=True)] if values else []
        keys = [index.keys[value] for value in values] + ([index.keys[op]] if op else [])
        name = graph.node([*lines, Line(kind, faint=True)], keys, None, style)
        nodes.update(dict.fromkeys(values, name))
        return name

    for value in dict.fromkeys(behind(use).value for use in uses):
        if not nest.contains(value.owner):
            add([value], value.producer.name if value.producer else "argument", "rounded")
    with graph.box(keys=[index.keys[nest]]):
        for loop, entries in carried.items():
            for entry in entries:
                kind = f"{loop.name} {'shared_outs' if loop_of(loop).parallel else 'iter_arg'}"
                name = add([entry.argument], kind, "rounded")
                graph.edge(nodes[entry.init.value], name, "init", [index.keys[entry.init]])
        heads = {op: add([*op.results], short_name(op), op=op) for op in inside}
    for use in (use for use in uses if use.op in heads):
        source, role = behind(use), _role(use)
        tone = tones.get(source)
        label = f"slice, {role}" if source.op in EXTRACTION else role
        if tone:
            label = f"{PALETTE[tone].sign} {'MISWIRED' if tone == 'wrong' else label}"
        if source.value in nodes:
            keys = [index.keys[source], index.keys[use]]
            graph.edge(
                nodes[source.value],
                heads[use.op],
                label,
                keys,
                tone,
                style=("dashed" if tone == "wrong" else ""),
            )
    moved = ", ".join(f"{wire.operand.role} of {wire.operand.op.name}" for wire in tiling.miswired)
    return graph.finish(
        f"Diagram of the tensors that reach {count(len(inside), 'op')} in the loops."
        + (f" Wrongly cut from the iter_arg: {moved}." if moved else "")
    )


def _role(use: Use) -> str:
    if use.op in INSERTION:
        return "into" if use.number else "tile"
    return "outs" if use.op in DESTINATIONS and use in DESTINATIONS[use.op](use.op) else "ins"
