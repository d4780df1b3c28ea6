"""Outlining one `gpu.launch`: its body moves into a `gpu.func` of its own.

A function can see nothing around it. So each thing that the body could see needs a new source: a value
from outside becomes a parameter, an id or a size becomes an op, and a memory attribution of the launch
becomes the function's own attribution.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from mlirlab.dialects.gpu.launch import (
    BLOCK,
    CLUSTER,
    GRID,
    add_attribution,
    arguments_of,
    attributions,
    captured_values,
    sizes_of,
)
from mlirlab.dialects.gpu.ops import AXES
from mlirlab.interfaces.ops import constant_int
from mlirlab.ir import (
    I32,
    Builder,
    IntArray,
    Op,
    SymbolRef,
    Value,
)
from mlirlab.transforms.outline.modules import KernelModules
from mlirlab.transforms.outline.narration import Narrator


def outline_launch(launch: Op, modules: KernelModules, say: Narrator) -> Kernel:
    """Make the function, give each value its new source, copy the body, and call the function.

    A `Link` pairs a value with its new source. `say` only takes notes for the steps.
    Upstream: outlineKernelFuncImpl, createKernelModule and convertToLaunchFuncOp.
    """
    captured = captured_values(launch)
    function = modules.declare_kernel(launch, parameters=captured)
    links = []
    for value, parameter in zip(captured, function.body.arguments, strict=True):
        links.append(Link("captured", value, parameter))
    say.declared(function, captured)

    links += inject_indices(launch, function)
    say.injected(len(links) - len(captured))

    for link in map_attributions(launch, function):
        links.append(link)
        say.mapped(link.kind, link.before)

    record_known_sizes(launch, function, say)
    copies = copy_body(launch, function, {link.before: link.after for link in links})
    say.copied_body()
    modules.copy_symbols(function)  # each @name that the body refers to must be in its gpu.module too
    call = replace_launch(launch, function, captured)
    say.replaced(call)
    return Kernel(function, call, tuple(links), copies)


def map_attributions(launch: Op, function: Op) -> Iterator[Link]:
    """Each buffer of the launch becomes an attribution of the function, and not a parameter."""
    for space, buffer in attributions(launch):
        own = add_attribution(function, space, buffer.type, buffer.name)
        yield Link(space, buffer, own)


def inject_indices(launch: Op, function: Op) -> list[Link]:
    """A kernel asks the hardware for each id and size. Upstream: injectGpuIndexOperations."""
    builder, links = Builder(function.body, span=launch.span), []
    for argument in arguments_of(launch).leading:  # the ids and sizes, each as x, y and z
        name, axis = INDEX_OPS[argument.index // 3], AXES["xyz"[argument.index % 3]]
        op = builder.insert(Op(f"gpu.{name}", (), [argument.type], {"dimension": axis}, span=launch.span))
        op.result.name, op.inherent = argument.name, ["dimension"]
        links.append(Link("index", argument, op.result))
    return links


def record_known_sizes(launch: Op, function: Op, say: Narrator) -> None:
    """If all three sizes of the block, or of the grid, are constants, note them on the function."""
    for kind, names in (("block", BLOCK), ("grid", GRID)):
        known = map(constant_int, sizes_of(launch, names))
        sizes = [size for size in known if size is not None and 0 <= size < 2**32]
        if len(sizes) == 3:
            # The attribute holds signed 32-bit numbers, so a size from 2**31 up wraps around.
            signed = tuple(size if size < 2**31 else size - 2**32 for size in sizes)
            function.attrs[f"known_{kind}_size"] = IntArray(signed, I32)
            say.recorded(kind, sizes)


def copy_body(launch: Op, function: Op, replacements: dict[Value, Value]) -> dict[Any, Any]:
    """Clone the launch, and move the clone's ops into the function. Returns the copy of each part."""
    copies: dict[Any, Any] = dict(replacements)
    copy = launch.clone(copies)  # this replaces the captured values, but makes new region arguments
    entry, *others = copy.regions[0].blocks
    for argument, clone in zip(launch.body.arguments, entry.arguments, strict=True):
        clone.replace_uses(replacements[argument])
    for op in entry.ops:
        function.body.insert(op)
    for block in others:
        function.regions[0].add(block)
    copy.set_operands(())  # the emptied clone is thrown away, and must not count as a user of anything
    for block in function.regions[0].blocks:
        if block.terminator.name == "gpu.terminator":
            block.terminator.name, block.terminator.attrs = "gpu.return", {}
    return copies


def replace_launch(launch: Op, function: Op, captured: Sequence[Value]) -> Op:
    """Put a `gpu.launch_func` in the launch's place, with the same sizes and the captured values."""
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
    launch.replace_with(call.results)
    return call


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
    copies: dict[Any, Any] = field(default_factory=dict, repr=False, compare=False)
    """From each op and value of the launch to its copy in the function."""
