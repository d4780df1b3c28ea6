"""Where an outlined kernel goes: a `gpu.module` with a unique name, and with the symbols that it needs."""

import itertools
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from typing import Any

from mlirlab.dialects.gpu.launch import WORKGROUP_COUNT
from mlirlab.ir import (
    UNIT,
    Block,
    Builder,
    Error,
    FunctionType,
    IntAttr,
    Module,
    Op,
    Region,
    Value,
    nearest_table,
    symbol_references,
    symbols,
)
from mlirlab.transforms.steps import Recorder


class KernelModules:
    def __init__(self, module: Module, recorder: Recorder) -> None:
        self.module, self.recorder = module, recorder
        self.tables: dict[Op, dict[str, Op]] = {module: symbols(module)}
        self.suffixes: dict[Any, Iterator[int]] = defaultdict(itertools.count)
        self.places: dict[Op, Builder] = {}

    def declare_kernel(self, launch: Op, parameters: Sequence[Value]) -> Op:
        """An empty gpu.func, in a gpu.module behind the function that has the launch."""
        if nearest_table(launch) is not self.module:
            raise launch.error("is in a nested module, from which its kernel could not be reached")
        host = next(op for op in launch.ancestors() if op.parent is self.module)
        place = self.places.setdefault(host, Builder.after(host))
        self.module.attrs["gpu.container_module"] = UNIT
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
        for value in parameters:
            body.add_argument(value.type, value.name and value.name.replace("#", "_"))
        type = FunctionType(tuple(value.type for value in parameters), ())
        function = self.tables[container][name] = Builder(container.body, span=launch.span).create(
            "gpu.func",
            attrs={"sym_name": name, "function_type": type, "gpu.kernel": UNIT, WORKGROUP_COUNT: IntAttr(0)},
            regions=[Region([body])],
        )
        return function

    def copy_symbols(self, function: Op) -> None:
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
                if present[name] is not nearest_table(present[name]):
                    pending.append(present[name])
                self.recorder.step(
                    f"Copy @{name}",
                    "A gpu.module is compiled by itself, so it needs a copy of each symbol that it uses.",
                )

    def _unique(self, wish: str, taken: Container[str], series: Any) -> str:
        """`wish`, or else that with the next number of a series. MLIR has one series for all gpu.modules."""
        numbered = (f"{wish}_{number}" for number in self.suffixes[series])
        return next(name for name in itertools.chain([wish], numbered) if name not in taken)


def _refuse_clash(function: Op, inner: Op, outer: Op) -> None:
    """The kernel means the symbol `outer`, but from inside its gpu.module it would find `inner`."""
    if inner.name == "gpu.func" and outer.name != "gpu.module":
        name = outer.attrs["sym_name"]
        error = Error(f"this launch uses @{name}, and a kernel in its module gets that name", function.span)
        raise error.note("rename this, or give the kernel another name with function(@name)", outer.span)
