"""Kernel outlining: the body of each `gpu.launch` moves into a `gpu.func` of its own.

A function can see nothing around it. So each thing that the body could see needs a new source: an id or
a size becomes an op, a value from outside becomes a parameter, and a memory attribution of the launch
becomes the function's own attribution.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mlirlab import releases
from mlirlab.dialects.gpu.launch import (
    BLOCK,
    CLUSTER,
    GRID,
    OWNERS,
    WORKGROUP_COUNT,
    add_attribution,
    arguments_of,
    attributions,
    captured_values,
    launches,
    refuse_attributions,
    sizes_of,
)
from mlirlab.dialects.gpu.ops import AXES
from mlirlab.dialects.interfaces import constant_int
from mlirlab.ir import (
    I32,
    UNIT,
    Block,
    Builder,
    Error,
    FunctionType,
    IntArray,
    IntAttr,
    Module,
    Op,
    Region,
    SymbolRef,
    Value,
    nearest_table,
    symbol_references,
    symbols,
)
from mlirlab.transforms.sink import Sunk, sink_all
from mlirlab.transforms.steps import Recorder, Transformed

INDEX_OPS = ["block_id", "thread_id", "grid_dim", "block_dim", "cluster_id", "cluster_dim"]
"""In the order of the launch's region arguments, three to each."""


@dataclass(frozen=True)
class Link:
    """What one thing that the body could see has become."""

    kind: str
    """`captured`, `index`, `workgroup`, `private` or `sunk`."""
    before: Value
    """In the program that was given; a launch's region argument, or a value from outside."""
    after: Value
    """In the outlined program."""


@dataclass(frozen=True)
class Kernel:
    """One outlined launch: its `gpu.func`, the `gpu.launch_func` that starts it, and what went where."""

    function: Op
    call: Op
    links: tuple[Link, ...]


def outline(
    module: Module, release: int | releases.Release = 22, *, sink: bool = False
) -> Transformed[list[Kernel]]:
    """Move the body of each `gpu.launch` into a `gpu.func`. The evidence is a `Kernel` for each.

    With `sink`, cheap index computations are first copied into the launches.
    """
    rules = releases.release(release)

    def rewrite(copy: Module, recorder: Recorder) -> list[Kernel]:
        for launch in () if rules.launch_attributions else launches(copy):
            refuse_attributions(launch, rules.number)
        outliner = Outliner(copy, recorder, sink_all(copy, recorder) if sink else {})
        hosts = [op for op in copy.body.ops if "sym_name" in op.attrs]
        return [kernel for host in hosts for kernel in outliner.outline_function(host)]

    result = Transformed(module, rewrite)
    originals = {copy: original for original, copy in result.copies.items()}
    result.evidence = [
        replace(
            kernel, links=tuple(replace(x, before=originals.get(x.before, x.before)) for x in kernel.links)
        )
        for kernel in result.evidence
    ]
    return result


def map_attributions(launch: Op, function: Op) -> Iterator[Link]:
    """Each buffer of the launch becomes an attribution of the function, and not a parameter."""
    for space, buffer in attributions(launch):
        own = add_attribution(function, space, buffer.type, buffer.name)
        yield Link(space, buffer, own)


def _refuse_clash(function: Op, inner: Op, outer: Op) -> None:
    """The kernel means the symbol `outer`, but from inside its gpu.module it would find `inner`."""
    if inner.name == "gpu.func" and outer.name != "gpu.module":
        name = outer.attrs["sym_name"]
        error = Error(f"this launch uses @{name}, and a kernel in its module gets that name", function.span)
        raise error.note("rename this, or give the kernel another name with function(@name)", outer.span)


class Outliner:
    def __init__(self, module: Module, recorder: Recorder, sunk: Sunk) -> None:
        self.module, self.recorder, self.sunk = module, recorder, sunk
        self.tables: dict[Op, dict[str, Op]] = {module: symbols(module)}
        self.suffixes: dict[Any, Iterator[int]] = defaultdict(itertools.count)
        self.renamed: dict[Value, Value] = {}
        """From the token of each new call to that of the launch that it replaced."""

    def outline_function(self, host: Op) -> list[Kernel]:
        behind_host = Builder.after(host)
        return [self._outline(launch, host, behind_host) for launch in launches(host)]

    def _outline(self, launch: Op, host: Op, place: Builder) -> Kernel:
        if nearest_table(launch) is not self.module:
            raise launch.error("is in a nested module, from which its kernel could not be reached")
        captured = captured_values(launch)
        function = self._declare(launch, host, captured, place)
        links = [Link("captured", *pair) for pair in zip(captured, function.body.arguments, strict=True)]
        links += self._inject_indices(launch, function)
        for link in map_attributions(launch, function):
            links.append(link)
            self.recorder.step(
                f"Map the {link.kind} attribution {link.before!r}",
                f"The function gets an attribution of its own. It is no parameter: the host passes nothing, "
                f"and each {OWNERS[link.kind]} gets a fresh buffer.",
            )
        self._record_sizes(launch, function)
        copies = self._copy_body(launch, function, {link.before: link.after for link in links})
        links += [Link("sunk", value, copies[copy]) for value, copy in self.sunk.get(launch, {}).items()]
        self._copy_symbols(function)
        links = [replace(link, before=self.renamed.get(link.before, link.before)) for link in links]
        return Kernel(function, self._replace_launch(launch, function, captured), tuple(links))

    def _unique(self, wish: str, taken: Container[str], series: Any) -> str:
        """`wish`, or else that with the next number of a series. MLIR has one series for all gpu.modules."""
        numbered = (f"{wish}_{number}" for number in self.suffixes[series])
        return next(name for name in itertools.chain([wish], numbered) if name not in taken)

    def _declare(self, launch: Op, host: Op, captured: Sequence[Value], place: Builder) -> Op:
        wishes = {key: launch.attrs[key].path[0] for key in ("module", "function") if key in launch.attrs}
        name, outer = wishes.get("function", f"{host.attrs['sym_name']}_kernel"), self.tables[self.module]
        container = outer.get(wishes.get("module", ""))
        if container is None or container.name != "gpu.module":
            attrs = {"sym_name": self._unique(wishes.get("module", name), outer, self.module)}
            container = place.create("gpu.module", attrs=attrs, regions=[Region([Block()])])
            outer[attrs["sym_name"]] = container
        if container not in self.tables:
            self.tables[container] = symbols(container)
        name, body = self._unique(name, self.tables[container], (container, name)), Block()
        for value in captured:
            body.add_argument(value.type, value.name and value.name.replace("#", "_"))
        type = FunctionType(tuple(value.type for value in captured), ())
        function = self.tables[container][name] = Builder(container.body, span=launch.span).create(
            "gpu.func",
            attrs={"sym_name": name, "function_type": type, "gpu.kernel": UNIT, WORKGROUP_COUNT: IntAttr(0)},
            regions=[Region([body])],
        )
        self.recorder.step(
            f"Make the function @{name}",
            f"The body captures {', '.join(map(repr, captured)) or 'nothing'} from outside. Each captured "
            "value becomes a parameter of a new gpu.func, which stands in a gpu.module with a unique name.",
        )
        return function

    def _inject_indices(self, launch: Op, function: Op) -> list[Link]:
        builder, links = Builder(function.body, span=launch.span), []
        for argument in arguments_of(launch).leading:
            name, axis = INDEX_OPS[argument.index // 3], AXES["xyz"[argument.index % 3]]
            op = builder.insert(Op(f"gpu.{name}", (), [argument.type], {"dimension": axis}, span=launch.span))
            op.result.name, op.inherent = argument.name, ["dimension"]
            links.append(Link("index", argument, op.result))
        self.recorder.step(
            "Inject the index ops",
            f"The launch gave its body {len(links)} ids and sizes as region arguments. "
            "A kernel asks the hardware for each.",
        )
        return links

    def _record_sizes(self, launch: Op, function: Op) -> None:
        for kind, names in (("block", BLOCK), ("grid", GRID)):
            known = map(constant_int, sizes_of(launch, names))
            sizes = [size for size in known if size is not None and 0 <= size < 2**32]
            if len(sizes) == 3:
                signed = tuple(size - 2**32 * (size >= 2**31) for size in sizes)
                function.attrs[f"known_{kind}_size"] = IntArray(signed, I32)
                self.recorder.step(
                    f"Record the known {kind} size",
                    f"The {kind} is always {'×'.join(map(str, sizes))}. The constants stay on the host, "
                    "so the function gets a note of them.",
                )

    def _copy_body(self, launch: Op, function: Op, replacements: dict[Value, Value]) -> dict[Any, Any]:
        copies: dict[Any, Any] = dict(replacements)
        copy = launch.clone(copies)
        entry, *others = copy.regions[0].blocks
        for argument, twin in zip(launch.body.arguments, entry.arguments, strict=True):
            twin.replace_uses(replacements[argument])
        for op in entry.ops:
            function.body.insert(op)
        for block in others:
            function.regions[0].add(block)
        copy.set_operands(())
        for block in function.regions[0].blocks:
            if block.terminator.name == "gpu.terminator":
                block.terminator.name, block.terminator.attrs = "gpu.return", {}
        self.recorder.step(
            "Copy the body", "Each id, size, buffer and captured value is replaced by what it has become."
        )
        return copies

    def _copy_symbols(self, function: Op) -> None:
        container = nearest_table(function)
        assert container
        present, outer, pending = self.tables[container], self.tables[self.module], [function]
        while pending:
            for reference in symbol_references(pending.pop()):
                name = reference.path[0]
                if name in present and name in outer:
                    _refuse_clash(function, present[name], outer[name])
                if name in present or reference.path[-1] in present:
                    continue
                if name not in outer:
                    self.recorder.warn(function, f"the kernel refers to @{name}, which is not defined")
                    continue
                present[name] = container.body.insert(outer[name].clone())
                pending += [] if present[name] is nearest_table(present[name]) else [present[name]]
                self.recorder.step(
                    f"Copy @{name}",
                    "A gpu.module is compiled by itself, so it needs a copy of each symbol that it uses.",
                )

    def _replace_launch(self, launch: Op, function: Op, captured: Sequence[Value]) -> Op:
        assert function.parent
        kernel = SymbolRef((function.parent.attrs["sym_name"], function.attrs["sym_name"]))
        names = (*GRID, *BLOCK, *CLUSTER, "dynamicSharedMemorySize")
        sizes: dict[str, Any] = {name: value for name in names for value in launch.group(name)}
        call = Builder.before(launch).create(
            "gpu.launch_func",
            [result.type for result in launch.results],
            attrs={"kernel": kernel},
            name=launch.results[0].name if launch.results else None,
            asyncDependencies=launch.group("asyncDependencies"),
            kernelOperands=captured,
            **sizes,
        )
        self.renamed.update(zip(call.results, launch.results, strict=True))
        launch.replace_with(call.results)
        self.module.attrs["gpu.container_module"] = UNIT
        self.recorder.step(
            "Replace the launch", f"The host now starts {kernel}, and passes the captured values."
        )
        return call
