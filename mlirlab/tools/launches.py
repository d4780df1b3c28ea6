"""Running a kernel that nothing launches: it gets a host function with its name and its arguments."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, TypeVar

from mlirlab.dialects.gpu.launch import BLOCK, GRID
from mlirlab.ir import UNIT, Block, Builder, Error, Op, Region, SymbolRef, SymbolTables, symbols, unique_name
from mlirlab.runtime.arguments import functions, signature

OpT = TypeVar("OpT", bound=Op)
Sizes = Sequence[int] | None
HOW = "give its threads with --block X,Y,Z, and its blocks with --grid X,Y,Z (in Python, block= and grid=)"


def idle_kernels(module: Op) -> list[Op]:
    """Those that no op launches."""
    tables, ops = SymbolTables(), list(module.walk())
    launched = {tables.lookup(op, op.attrs["kernel"]) for op in ops if op.name == "gpu.launch_func"}
    kernels = [op for op in ops if op.name == "gpu.func" and "gpu.kernel" in op.attrs]
    return [kernel for kernel in kernels if kernel not in launched]


def with_launches(module: OpT, grid: Sizes = None, block: Sizes = None) -> OpT:
    """A size that is not given is the kernel's `known_grid_size` or `known_block_size`, or else one block."""
    if not idle_kernels(module):
        return module
    module = module.clone()
    for kernel in idle_kernels(module):
        blocks, threads = _sizes(kernel, "grid", grid), _sizes(kernel, "block", block)
        if threads:
            _add_host(kernel, [*(blocks or [1, 1, 1]), *threads])
    if not functions(module):
        kernel = idle_kernels(module)[0]
        raise Error(f"nothing launches the kernel @{kernel.attrs['sym_name']}; {HOW}", kernel.span)
    return module


def _sizes(kernel: Op, kind: str, given: Sizes) -> list[int]:
    if given is None:
        known = kernel.attrs.get(f"known_{kind}_size")
        return list(known.values) if known else []
    is_list = isinstance(given, Sequence) and 1 <= len(given) <= 3
    if not is_list or not all(isinstance(size, Integral) and 0 < size < 2**31 for size in given):
        raise Error(f"the sizes of a {kind} must be one to three positive whole numbers, not {given!r}")
    return [*map(int, given), 1, 1][:3]


def _add_host(kernel: Op, sizes: list[int]) -> None:
    _, gpu_module, container, *_ = kernel.ancestors()
    container.attrs["gpu.container_module"] = UNIT
    body = Block()
    for type, argument in zip(signature(kernel).inputs, kernel.body.arguments, strict=False):
        body.add_argument(type, argument.name).span = argument.span
    name = unique_name(kernel.attrs["sym_name"], symbols(container))
    attrs: dict[str, Any] = {"sym_name": name, "function_type": signature(kernel)}
    Builder(container.body, span=kernel.span).create("func.func", attrs=attrs, regions=[Region([body])])
    builder = Builder(body, span=kernel.span)
    operands: dict[str, Any] = dict(zip(GRID + BLOCK, map(builder.index, sizes), strict=True))
    target = {"kernel": SymbolRef((gpu_module.attrs["sym_name"], kernel.attrs["sym_name"]))}
    builder.create("gpu.launch_func", [], attrs=target, kernelOperands=body.arguments, **operands)
    builder.create("func.return")
