"""A launch above the kernel that it becomes, with an arrow from each thing to what takes its place."""

from typing import Any

import mlirlab
from mlirlab.diagrams.diagram import Diagram
from mlirlab.diagrams.graph import Graph, Line
from mlirlab.diagrams.index import Index
from mlirlab.diagrams.palette import Tone
from mlirlab.dialects.gpu.launch import OWNERS, launches
from mlirlab.ir import BlockArgument, Error, Module, Op, count
from mlirlab.transforms.gpu.edits import kernels
from mlirlab.transforms.outline.launch import Kernel, Link
from mlirlab_widgets.core.controls import Controls
from mlirlab_widgets.core.programs import Program
from mlirlab_widgets.core.widget import Widget
from mlirlab_widgets.panels import Panel, chip, column, details, listing, note, picture, problem, table
from mlirlab_widgets.panels.prose import NotApplicable
from mlirlab_widgets.views.parts.inputs import has_launch

KINDS: dict[str, tuple[Tone, str]] = {
    "captured": ("read", "becomes a parameter"),
    "workgroup": ("definition", "becomes an attribution"),
    "private": ("definition", "becomes an attribution"),
    "sunk": ("copy", "is computed again"),
}
ADDED = "memref<2xf32>"
AFTER = "after-"
"""In front of the keys of the outlined program."""


class Outlining(Widget):
    """The kernel lifted out of its launch. Add attributions, and watch the argument numbers move."""

    title = "Outlining"

    def __init__(self, program: Program) -> None:
        self.program = program

    def frame(self, ui: Controls) -> Panel:
        release = ui.choice("release", "MLIR", [16, 22], default=22)
        sink = ui.toggle("sink", "Sink first")
        added = tuple(ui.choice(space, f"Add {space}", range(3)) for space in OWNERS)
        source = ui.source(self.program, suits=has_launch)
        places = {f"line {op.span.line}" if op.span else "launch": op for op in launches(source)}
        if not places:
            raise NotApplicable("there is nothing to outline: this view needs a gpu.launch")
        chosen = ui.choice("launch", "Launch", places) if len(places) > 1 else next(iter(places.values()))
        number = kernels(source).index(chosen)
        module = self.once(_with_attributions, source, number, added)
        launch, host = kernels(module)[number], self.once(Index, module)
        function = host.function_around(launch.block)
        try:
            result = mlirlab.outline(module, release, sink=sink)
        except Error as error:
            shown = listing(host, marks={launch: "wrong"}, only=function, editor="source")
            return column(problem(error), shown)
        kernel = next((k for k in result.evidence if _is_from(k, launch)), None)
        if kernel is None:
            raise launch.error("is not in a function of the outermost module, so outlining skips it")
        device, links = Index(result.module), [link for link in kernel.links if link.before in host.keys]
        named = [link for link in links if link.kind != "index"]
        before: dict[Any, Tone] = {link.before: KINDS[link.kind][0] for link in named}
        after: dict[Any, Tone] = {link.after: KINDS[link.kind][0] for link in named}
        as_written = {argument.name: argument.index for argument in chosen.body.arguments}
        passed, own = (sum(link.kind in kinds for link in links) for kinds in (["captured"], OWNERS))
        summary = f"The host passes {count(passed, 'parameter')}. The kernel has {count(own, 'attribution')}."
        return column(
            picture(_lifted(host, links)),
            note(summary),
            *map(problem, result.warnings),
            details("The numbers of the arguments", _numbers(host, links, as_written)),
            details(
                "The same in real IR",
                listing(host, marks=before, only=function, title="The host, with its launch"),
                listing(device, marks=after, only=kernel.function.parent, prefix=AFTER, title="The kernel"),
                listing(
                    device, only=kernel.call, prefix=AFTER, title="What the host does in place of the launch"
                ),
            ),
        )


def _lifted(host: Index, links: list[Link]) -> Diagram:
    """The launch above the function, with an arrow for each thing that its body can see."""
    graph = Graph()
    named, ids = [link for link in links if link.kind != "index"], sum(link.kind == "index" for link in links)

    def node(link: Link, role: str) -> str:
        lines = [Line(host.name(link.before), bold=True), Line(role, faint=True)]
        return graph.node(lines, [host.keys[link.before]], KINDS[link.kind][0], "rounded")

    with graph.box("before: the host"):
        ends = {link: node(link, "outside") for link in named if link.kind not in OWNERS}
        with graph.box("gpu.launch"):
            ends |= {link: node(link, link.kind) for link in named if link.kind in OWNERS}
            bundle = graph.node([Line(f"{ids} ids, sizes"), Line("arguments", faint=True)], style="rounded")
    with graph.box("after: a gpu.func", labelloc="b"):
        for link in named:
            role = {"captured": "parameter", "sunk": "op"}.get(link.kind, link.kind)
            graph.edge(ends[link], node(link, role), tone=KINDS[link.kind][0], minlen="3")
        ops = graph.node([Line(f"{ids} ops"), Line("ask the GPU", faint=True)], style="rounded")
        graph.edge(bundle, ops, penwidth="5", minlen="3")
    fates = [f"{host.name(link.before)} {KINDS[link.kind][1]}" for link in named]
    return graph.finish(f"Outlining: {'; '.join([*fates, f'{ids} ids and sizes become ops'])}.")


def _with_attributions(module: Module, kernel: int, added: tuple[int, ...]) -> Module:
    for space, how_many in zip(OWNERS, added, strict=True):
        for number in range(how_many):
            name = f"{space}{number + 1}"
            module = mlirlab.add_attribution(module, space, ADDED, name, kernel=kernel).module
    return module


def _is_from(kernel: Kernel, launch: Op) -> bool:
    return any(link.kind == "index" and link.before.owner is launch for link in kernel.links)


def _numbers(host: Index, links: list[Link], as_written: dict[str | None, int]) -> Panel:
    """The launch's region arguments, in order."""
    indices = sum(link.kind == "index" for link in links)
    rows: list[list[object]] = [[f"0 to {indices - 1}", "ids and sizes", f"{indices} ops"]]
    for link in links:
        old, new = link.before, link.after
        if link.kind in OWNERS and isinstance(old, BlockArgument) and isinstance(new, BlockArgument):
            was = as_written.get(old.name)
            change = "" if was == old.index else " (new)" if was is None else f" (was {was})"
            name = chip(f"{link.kind} `{host.name(old)}`", keys=[host.keys[old]])
            number = chip(f"{old.index}{change}", "focus") if change else old.index
            rows.append([number, name, f"argument {new.index}"])
    return table(["Region argument", "What it is", "In the kernel"], rows)
