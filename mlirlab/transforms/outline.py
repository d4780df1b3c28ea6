"""Kernel outlining: the body of each `gpu.launch` moves into a `gpu.func` of its own.

A function can see nothing around it. So each thing that the body could see needs a new source: an id or
a size becomes an op, a value from outside becomes a parameter, and a memory attribution of the launch
becomes the function's own attribution.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from mlirlab import releases
from mlirlab.dialects.gpu.launch import (
    BLOCK,
    CLUSTER,
    GRID,
    WORKGROUP_COUNT,
    add_attribution,
    arguments_of,
    captured_values,
    launches,
    refuse_attributions,
    sizes_of,
)
from mlirlab.dialects.gpu.ops import AXES
from mlirlab.dialects.interfaces import constant_int
from mlirlab.ir import (
    I32,
    INDEX,
    UNIT,
    Block,
    Builder,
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
    unique_name,
)
from mlirlab.transforms.sink import sink_all
from mlirlab.transforms.steps import Recorder, Transformed

INDEX_OPS = ["block_id", "thread_id", "grid_dim", "block_dim", "cluster_id", "cluster_dim"]
"""In the order of the launch's region arguments, three to each."""


@dataclass(frozen=True)
class Link:
    """What one thing that the body could see has become."""

    kind: str
    """`index`, `captured`, `workgroup` or `private`."""
    before: Value
    """In the program that was given; a launch's region argument, or a value from outside."""
    after: Value
    """In the outlined program."""


@dataclass(frozen=True)
class Kernel:
    function: Op
    call: Op
    links: tuple[Link, ...]


def outline(
    module: Module, release: int | releases.Release = 22, *, sink: bool = False
) -> Transformed[list[Kernel]]:
    """Outline every launch. With `sink`, cheap index computations are first copied into the launches."""
    rules = releases.release(release)
    for launch in () if rules.launch_attributions else launches(module):
        refuse_attributions(launch, rules.number)

    def rewrite(copy: Module, recorder: Recorder) -> list[Kernel]:
        originals = dict(zip(_values(copy), _values(module), strict=False))
        if sink:
            sink_all(copy, recorder)
        outliner = Outliner(copy, recorder, originals)
        functions = [op for op in copy.body.ops if "sym_name" in op.attrs]
        return [kernel for function in functions for kernel in outliner.outline_function(function)]

    return Transformed(module, rewrite)


def _values(root: Op) -> list[Value]:
    values: list[Value] = []
    for op in root.walk():
        values += [
            *op.results,
            *(a for region in op.regions for block in region.blocks for a in block.arguments),
        ]
    return values


class Outliner:
    def __init__(self, module: Module, recorder: Recorder, originals: dict[Value, Value]) -> None:
        self.module, self.recorder, self.originals = module, recorder, originals
        self.symbols = symbols(module)

    def outline_function(self, host: Op) -> list[Kernel]:
        behind_host = Builder.after(host)
        return [self._outline(launch, host, behind_host) for launch in launches(host)]

    def _outline(self, launch: Op, host: Op, place: Builder) -> Kernel:
        captured = captured_values(launch)
        name = (
            launch.attrs["function"].path[0]
            if "function" in launch.attrs
            else f"{host.attrs['sym_name']}_kernel"
        )
        function = self._declare(launch, name, captured, place)
        links = [
            Link("captured", value, parameter)
            for value, parameter in zip(captured, function.body.arguments, strict=True)
        ]
        names = ", ".join(map(repr, captured)) or "nothing"
        self.recorder.step(
            f"Make the function @{function.attrs['sym_name']}",
            f"The body captures {names} from outside. Each captured value becomes a parameter of a new gpu.func, "
            "in a gpu.module with a name that nothing else has.",
        )
        links += self._inject_indices(launch, function)
        links += self._map_attributions(launch, function)
        self._record_sizes(launch, function)
        self._copy_body(launch, function, {link.before: link.after for link in links})
        self._copy_symbols(function)
        call = self._replace_launch(launch, function, captured)
        return Kernel(
            function,
            call,
            tuple(Link(x.kind, self.originals.get(x.before, x.before), x.after) for x in links),
        )

    def _declare(self, launch: Op, name: str, captured: Sequence[Value], place: Builder) -> Op:
        wish = launch.attrs["module"].path[0] if "module" in launch.attrs else name
        container = self.symbols.get(wish) if "module" in launch.attrs else None
        if container is None or container.name != "gpu.module":
            attrs = {"sym_name": unique_name(wish, self.symbols)}
            container = self.symbols[attrs["sym_name"]] = place.create(
                "gpu.module", attrs=attrs, regions=[Region([Block()])]
            )
        body = Block()
        for value in captured:
            body.add_argument(value.type, value.name and value.name.replace("#", "_"))
        signature = FunctionType(tuple(value.type for value in captured), ())
        function = {
            "sym_name": unique_name(name, symbols(container)),
            "function_type": signature,
            "gpu.kernel": UNIT,
        }
        builder = Builder(container.body, span=launch.span)
        return builder.create(
            "gpu.func", attrs=function | {WORKGROUP_COUNT: IntAttr(0)}, regions=[Region([body])]
        )

    def _inject_indices(self, launch: Op, function: Op) -> list[Link]:
        builder, links = Builder(function.body, span=launch.span), []
        for argument in arguments_of(launch).leading:
            name, axis = INDEX_OPS[argument.index // 3], "xyz"[argument.index % 3]
            op = builder.insert(Op(f"gpu.{name}", (), [INDEX], {"dimension": AXES[axis]}, span=launch.span))
            op.result.name, op.inherent = argument.name, ["dimension"]
            links.append(Link("index", argument, op.result))
        self.recorder.step(
            "Inject the index ops",
            f"The launch gave its body {len(links)} ids and sizes as region arguments. A kernel asks the hardware for each.",
        )
        return links

    def _map_attributions(self, launch: Op, function: Op) -> list[Link]:
        links = []
        for space, buffers in zip(("workgroup", "private"), arguments_of(launch)[1:], strict=True):
            for buffer in buffers:
                own = add_attribution(function, space, buffer.type, buffer.name)
                links.append(Link(space, buffer, own))
                self.recorder.step(
                    f"Map the {space} attribution {buffer!r}",
                    f"Region argument {buffer.index} of the launch becomes argument {own.index} of the function. It is no "
                    f"parameter: the host passes nothing, and each {'block' if space == 'workgroup' else 'thread'} gets a buffer of its own.",
                )
        return links

    def _record_sizes(self, launch: Op, function: Op) -> None:
        for kind, names in (("block", BLOCK), ("grid", GRID)):
            sizes = [
                size
                for value in sizes_of(launch, names)
                if (size := constant_int(value)) is not None and 0 <= size < 2**32
            ]
            if len(sizes) == 3:
                signed = tuple(size - 2**32 * (size >= 2**31) for size in sizes)
                function.attrs[f"known_{kind}_size"] = IntArray(signed, I32)
                self.recorder.step(
                    f"Record the known {kind} size",
                    f"The {kind} is always {' x '.join(map(str, sizes))}. The constants stay on the host, so the function gets a note of them.",
                )

    def _copy_body(self, launch: Op, function: Op, replacements: dict[Value, Value]) -> None:
        entry, *others = launch.clone(dict(replacements)).regions[0].blocks
        copy = entry.owner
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

    def _copy_symbols(self, function: Op) -> None:
        container = nearest_table(function)
        assert container
        present, pending = symbols(container), [function]
        while pending:
            for reference in symbol_references(pending.pop()):
                name = reference.path[0]
                if len(reference.path) == 1 and name not in present and name in self.symbols:
                    present[name] = container.body.insert(self.symbols[name].clone())
                    pending.append(present[name])
                    self.recorder.step(
                        f"Copy {reference}",
                        "A gpu.module is compiled by itself, so it needs its own copy of each symbol that it uses.",
                    )

    def _replace_launch(self, launch: Op, function: Op, captured: Sequence[Value]) -> Op:
        assert function.parent
        kernel = SymbolRef((function.parent.attrs["sym_name"], function.attrs["sym_name"]))
        single = {
            name: value
            for name in (*GRID, *BLOCK, *CLUSTER, "dynamicSharedMemorySize")
            for value in launch.group(name)
        }
        call = Builder.before(launch).create(
            "gpu.launch_func",
            [result.type for result in launch.results],
            attrs={"kernel": kernel},
            name=launch.results[0].name if launch.results else None,
            asyncDependencies=launch.group("asyncDependencies"),
            kernelOperands=captured,
            **single,  # type: ignore[arg-type]
        )
        launch.replace_with(call.results)
        self.module.attrs["gpu.container_module"] = UNIT
        self.recorder.step(
            "Replace the launch", f"The host now starts {kernel}, and passes the captured values."
        )
        return call
