"""Tiling and fusion: the controls, and the transformation that they ask for."""

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import mlirlab
from mlirlab.diagrams.index import Index
from mlirlab.ir import Error, Module, Op
from mlirlab.releases import Release
from mlirlab.runtime import Schedule
from mlirlab.scene.replay import Replay
from mlirlab.tools.check.inputs import Call, make_call
from mlirlab.transforms.steps import Transformed
from mlirlab.transforms.tiling import Loop, find_ops, fusable_producers, loops_of, tileable_ops
from mlirlab.transforms.tiling.rewiring import RewiringRule, destinations_only, every_use, rule_of
from mlirlab.transforms.tiling.session import Tiling
from mlirlab_widgets.core.controls import Controls
from mlirlab_widgets.core.programs import Program
from mlirlab_widgets.panels import Panel, column, details, listing, problem, row
from mlirlab_widgets.panels.prose import NotApplicable
from mlirlab_widgets.views.parts import tile_panels
from mlirlab_widgets.views.parts.inputs import told_call
from mlirlab_widgets.views.scene import Scene, as_versions

CONTROLS = ("op", "sizes", "loops", "order", "fuse", "rule")
RULES: dict[str, RewiringRule] = {"MLIR 15": every_use, "16 and later": destinations_only}
MOST_ITERATIONS = 1024
MOST_ORDERS = 24


@dataclass(frozen=True)
class Settings:
    """What the controls say."""

    op: Op
    sizes: tuple[int, ...]
    order: tuple[int, ...]
    parallel: bool
    producers: tuple[Op, ...]
    rule: RewiringRule
    release: Release


class TileView(Scene):
    """Tile an op and fuse its producers, then follow each iteration in a scene.

    The keywords say where the controls start: `target` is the op (the last that can be tiled), `fuse`
    the producers (all), and `release` the rule for `iter_args`. `rewire` adds a rule of your own.
    The view shows what MLIR 22 does, with its faults; `release=None` shows what mlirlab does instead.
    `controls` picks from op, sizes, loops, order, fuse and rule. A mapping of programs gives a choice.
    Missing `arguments` are made up.
    """

    title = "Tiles"

    def __init__(
        self,
        program: Program | Mapping[str, Program],
        *arguments: Any,
        target: str | None = None,
        sizes: Sequence[int] | None = None,
        fuse: Collection[str] | None = None,
        parallel: bool = False,
        release: int | Release | None = 22,
        rewire: RewiringRule | None = None,
        controls: Collection[str] = CONTROLS,
    ) -> None:
        if unknown := set(controls) - set(CONTROLS):
            raise Error(f"there is no control '{min(unknown)}'; the controls are {', '.join(CONTROLS)}")
        self.programs = program if isinstance(program, Mapping) else {}
        super().__init__(
            next(iter(program.values()), "") if isinstance(program, Mapping) else program, *arguments
        )
        self.controls = controls
        self.target, self.sizes, self.fuse, self.parallel = target, sizes, fuse, parallel
        self.rules = RULES | ({"yours": rewire} if rewire else {})
        self.release = mlirlab.release(release)
        self.rule = rewire or rule_of(self.release)

    def frame(self, ui: Controls) -> Panel:
        program = self.program
        if self.programs:
            program = ui.choice("program", "Program", self.programs, resets=["source", "op"])
        module = ui.source(program, suits=tileable_ops)
        op = self.ask_op(ui, module)
        call = told_call(ui, self.once(self.call_around, module, op))
        settings = self.ask(ui, module, op, call, has_room=ui.live or not self.programs)
        made, chosen, below = self.once(self.show, module, call, settings)
        return column(self.figure(ui, made, chosen, "rule"), below)

    # The controls.

    def ask_op(self, ui: Controls, module: Module) -> Op:
        ops = list(tileable_ops(module))
        if not ops:
            raise NotApplicable("there is nothing to tile: this view needs an op such as linalg.matmul")
        usual = [op for op in find_ops(module, self.target) if op in ops] if self.target else []
        if "source" not in ui.state:
            self.once(self.try_keywords, module, ops[-1])
        if "op" not in self.controls or len(ops) == 1 or not ui.live:
            return (usual or ops)[-1]
        return ui.choice("op", "Tile", _labels(ops), (usual or ops)[-1])

    def try_keywords(self, module: Module, last: Op) -> None:
        """They must fit the program as it was given, and the library says why they do not."""
        mlirlab.tile(module, self.target or last, self.sizes or [], release=self.release)
        for name in self.fuse or ():
            mlirlab.tile(module, name, [])

    def ask(self, ui: Controls, module: Module, op: Op, call: Call, has_room: bool) -> Settings:
        loops = loops_of(module, op)
        given = [size for argument in call.arguments for size in getattr(argument, "shape", ())]
        longest = max(given, default=4)
        extents = [longest if loop.extent is None else loop.extent for loop in loops]
        usual = list(_halves(loops, extents) if self.sizes is None else self.sizes)
        sizes = [*usual, *[0] * len(loops)][: len(loops)]
        for number, (loop, extent) in enumerate(zip(loops, extents, strict=True)):
            if "sizes" in self.controls and has_room and (ui.live or number < len(usual)):
                label = f"Tile size {loop.name}"
                if loop.kind == "reduction":
                    label += " (reduction)"
                options = _size_options(extent, sizes[number], ui.live)
                sizes[number] = ui.slider(loop.name, label, options, sizes[number])
        parallel, rule = self.parallel, self.rule
        if "loops" in self.controls:
            parallel = ui.choice("loops", "Loops", {"scf.for": False, "scf.forall": True}, parallel)
        cut = tuple(number for number, size in enumerate(sizes) if size)
        if "order" in self.controls and len(cut) > 1 and not parallel:
            orders = itertools.islice(itertools.permutations(cut), MOST_ORDERS)
            cut = ui.choice("order", "Order", {", ".join(loops[n].name for n in o): o for o in orders})
        producers = self.ask_producers(ui, module, op)
        if "rule" in self.controls and not parallel:
            rule = ui.choice("rule", "Rule", self.rules, rule)
        total = math.prod(-(-extents[number] // sizes[number]) for number in cut)
        if total > MOST_ITERATIONS:
            raise NotApplicable(
                f"that makes {total:,} tiles, and this view follows {MOST_ITERATIONS:,}; enlarge them"
            )
        order = (*cut, *(number for number in range(len(loops)) if number not in cut))
        return Settings(op, tuple(sizes), order, parallel, producers, rule, self.release)

    def ask_producers(self, ui: Controls, module: Module, op: Op) -> tuple[Op, ...]:
        named = {found for name in self.fuse or () for found in find_ops(module, name)}
        chosen = []
        for label, producer in _labels(fusable_producers(op) if op.results else []).items():
            wanted = self.fuse is None or producer in named
            if "fuse" in self.controls:
                wanted = ui.toggle(f"fuse {label}", f"Fuse {label}", wanted)
            if wanted:
                chosen.append(producer)
        return tuple(chosen)

    # What they lead to.

    def call_around(self, module: Module, op: Op) -> Call:
        names = (outer.attrs["sym_name"] for outer in op.ancestors() if outer.name == "func.func")
        return make_call(module, next(names, None), self.arguments, replace=True)

    def show(self, module: Module, call: Call, settings: Settings) -> tuple[dict[str, Replay], str, Panel]:
        """The versions, the one that the controls ask for, and what is said under its picture."""
        tiled = transformed(module, settings)
        rules = self.rules if "rule" in self.controls and not settings.parallel else {"tiled": settings.rule}
        versions = {
            label: tiled if rule is settings.rule else transformed(module, replace(settings, rule=rule))
            for label, rule in rules.items()
        }
        # Without threads, fusion and the old rule, tiling is right. That shows what each tile should read.
        rewired = replace(settings, rule=destinations_only)
        safe = {"rewired": rewired, "plain": replace(rewired, parallel=False, producers=())}
        hidden = {label: transformed(module, each) for label, each in safe.items() if each != settings}
        made = self.play(module, call, as_versions(versions | hidden), Schedule())
        chosen = next(label for label in versions if versions[label] is tiled)
        programs = {"not tiled": module} | {label: version.module for label, version in versions.items()}
        wiring = tile_panels.wiring(Index(tiled.module), tiled.evidence)
        return (
            {label: made[label] for label in versions},
            chosen,
            column(
                *tile_panels.remarks(tiled.evidence, made[chosen]),
                row(
                    details("The tiled program", *map(problem, tiled.warnings), wiring),
                    details("Allocations and copies", tile_panels.buffers(programs, tiled.module, call)),
                    details("The program before tiling", listing(module, written=True, prefix="old-")),
                    tight=True,
                ),
            ),
        )


def transformed(module: Module, settings: Settings) -> Transformed[Tiling]:
    op, sizes, order, rule = settings.op, settings.sizes, settings.order, settings.rule
    options: dict[str, Any] = {"interchange": order, "rewire": rule, "release": settings.release}
    if settings.producers:
        return mlirlab.fuse(
            module, op, sizes, producers=settings.producers, parallel=settings.parallel, **options
        )
    if settings.parallel:
        return mlirlab.tile_forall(module, op, sizes, release=settings.release)
    return mlirlab.tile(module, op, sizes, **options)


def _labels(ops: Sequence[Op]) -> dict[str, Op]:
    """Each op by its result, and by its line too where that alone is not clear."""
    names = [repr(op.results[0]) if op.results else op.name for op in ops]
    return {
        name if names.count(name) == 1 else f"{name}, line {op.span.line if op.span else '?'}": op
        for name, op in zip(names, ops, strict=True)
    }


def _halves(loops: Sequence[Loop], extents: Sequence[int]) -> list[int]:
    """Sizes that halve the first two parallel loops, or else the first loop."""
    cut = [n for n, loop in enumerate(loops) if loop.kind == "parallel" and extents[n] > 1][:2] or [0]
    return [-(-extent // 2) if n in cut else 0 for n, extent in enumerate(extents[: cut[-1] + 1])]


def _size_options(extent: int, usual: int, live: bool) -> dict[str, int]:
    """A page has room for tiles that divide, tiles that do not, and one single tile, or none."""
    half = -(-extent // 2)
    sizes = {usual, half}
    if usual or live:
        sizes |= {min(half + max(1, extent // 8), extent), extent}
    if live:
        sizes |= {*range(min(extent, 12)), *(extent // parts for parts in range(2, 9))}
        sizes |= {2**power for power in range(extent.bit_length())} | {0}
    return {str(size or "whole"): size for size in sorted(sizes)}
