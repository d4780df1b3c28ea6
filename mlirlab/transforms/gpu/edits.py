"""Small changes to a kernel's memory and barriers. All but the first can break it, which is their purpose.

They work on a `gpu.launch` and on a `gpu.func` alike.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

from mlirlab.dialects.gpu import launch
from mlirlab.ir import (
    BlockArgument,
    Builder,
    DictAttr,
    Error,
    MemRefType,
    Module,
    Op,
    SymbolTables,
    Type,
    Value,
    require_module,
)
from mlirlab.parsing import parse
from mlirlab.transforms.gpu.spaces import move_uses
from mlirlab.transforms.steps import Recorder, Transformed

T = TypeVar("T")


def kernels(module: Module) -> list[Op]:
    return [op for op in module.walk() if op.name in ("gpu.launch", "gpu.func")]


def barriers(module: Module) -> list[Op]:
    return [op for op in module.walk() if op.name == "gpu.barrier"]


def workgroup_buffers(module: Module) -> list[BlockArgument]:
    return [buffer for kernel in kernels(module) for buffer in launch.arguments_of(kernel).workgroup]


def add_attribution(
    module: Module, space: str, type: Type | str, name: str | None = None, *, kernel: int | None = None
) -> Transformed[BlockArgument]:
    """Give a launch or a `gpu.func` one more `workgroup` or `private` buffer, behind the others of its kind.

    A `type` such as `"memref<4xf32>"` gets the address space, if it has none. Of several kernels, `kernel`
    picks one, counting from 0. The evidence is the new region argument.
    """
    require_module(module)
    if kernel is None and len(kernels(module)) > 1:
        raise Error(f"the program has {len(kernels(module))} kernels; pick one, as in kernel=0")
    if name is not None and not re.fullmatch(r"%?[A-Za-z_$.][\w$.-]*", str(name), re.ASCII):
        raise Error(f"{name!r} cannot be the name of a value")
    given = _read_type(type) if isinstance(type, str) else type
    if isinstance(given, MemRefType) and given.space is None:
        given = replace(given, space=launch.address_space(space))

    def rewrite(copy: Module, recorder: Recorder) -> BlockArgument:
        op = _nth(kernels(copy), kernel or 0, "kernel")
        buffer = launch.add_attribution(op, space, given, (name or space).removeprefix("%"))
        recorder.step(
            f"Add the {space} attribution {buffer!r}",
            f"It is region argument {buffer.index}. Workgroup buffers come before private ones.",
        )
        return buffer

    return Transformed(module, rewrite)


def remove_barrier(module: Module, number: int) -> Transformed[None]:
    """Remove one of `barriers(module)`."""

    def rewrite(copy: Module, recorder: Recorder) -> None:
        _nth(barriers(copy), number, "barrier").erase()
        recorder.step("Remove the barrier", "Threads no longer wait for each other here.")

    return Transformed(module, rewrite)


def make_private(module: Module, number: int) -> Transformed[list[Value]]:
    """Turn one of `workgroup_buffers(module)` into a private attribution, which is the evidence."""

    def rewrite(copy: Module, recorder: Recorder) -> list[Value]:
        old = _nth(workgroup_buffers(copy), number, "workgroup buffer")
        type = _moved(old, launch.address_space("private"))
        new = launch.add_attribution(old.owner, "private", type, old.name)
        _replace(old, new)
        recorder.step(f"Make {new!r} private", "Each thread now has a buffer that no other thread can see.")
        return [new]

    return Transformed(module, rewrite)


def make_argument(module: Module, number: int) -> Transformed[list[Value]]:
    """Let the host allocate one of `workgroup_buffers(module)` and pass it. That is the evidence."""

    def rewrite(copy: Module, recorder: Recorder) -> list[Value]:
        old = _nth(workgroup_buffers(copy), number, "workgroup buffer")
        kernel, type, tables = old.owner, _moved(old, None), SymbolTables()
        if not type.is_static:
            raise Error(f"the host cannot allocate {old!r}, which has no static size", old.span)
        calls = [op for op in copy.walk() if op.name == "gpu.launch_func"]
        calls = [op for op in calls if tables.lookup(op, op.attrs["kernel"]) is kernel]
        passed: list[Value] = [
            Builder.before(start).create("gpu.alloc", [type], name=old.name).result
            for start in (calls if kernel.name == "gpu.func" else [kernel])
        ]
        for call, buffer in zip(calls, passed, strict=False):
            call.set_group("kernelOperands", [*call.group("kernelOperands"), buffer])
        _replace(old, _add_parameter(kernel, type, old.name) if kernel.name == "gpu.func" else passed[0])
        recorder.step(f"Pass {old!r} as an argument", "There is now one buffer, which all blocks share.")
        return passed

    return Transformed(module, rewrite)


def _nth(things: Sequence[T], number: int, noun: str) -> T:
    if number not in range(len(things)):
        raise Error(f"there is no {noun} {number!r}: the program has {len(things)}, counted from 0")
    return things[number]


def _read_type(text: str) -> Type:
    try:
        (function,) = parse(f"func.func private @f({text})").body.ops
        (type,) = function.attrs["function_type"].inputs
    except (Error, ValueError):
        raise Error(f"expected a type such as memref<4xf32>, not {text!r}") from None
    return type  # type: ignore[no-any-return]


def _moved(buffer: Any, space: str | None) -> MemRefType:
    type: MemRefType = buffer.type
    return replace(type, space=space)


def _replace(attribution: BlockArgument, new: Value) -> None:
    move_uses(list(attribution.uses), new)
    launch.remove_attribution(attribution.owner, attribution)


def _add_parameter(function: Op, type: Type, name: str | None) -> Value:
    signature = function.attrs["function_type"]
    function.attrs["function_type"] = replace(signature, inputs=(*signature.inputs, type))
    if "arg_attrs" in function.attrs:
        function.attrs["arg_attrs"] += (DictAttr.of({}),)
    return function.body.add_argument(type, name, index=len(signature.inputs))
