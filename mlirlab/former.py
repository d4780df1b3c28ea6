"""Paths and names of earlier releases, which learners' copies of the lessons still import.

Nothing in the library uses these, so there is no need to read this file.
"""

from __future__ import annotations

import importlib
import pkgutil
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from operator import attrgetter
from types import ModuleType
from typing import Any

MOVED = {
    "dialects.bufferizable": "interfaces.bufferizable",
    "dialects.declare": "interfaces.ods",
    "dialects.interfaces": "interfaces.ops",
    "dialects.ports": "interfaces.ods",
    "dialects.tiles": "interfaces.tiling",
}
"""From a former module to the one that has its contents."""

RENAMED = {
    "ir": {"Port": "ir:TypeConstraint"},
    "interfaces.ods": {"Port": "ir:TypeConstraint"},
    "interfaces.ops": {"Carried": "interfaces.ops:IterArg", "Loop": "interfaces.ops:LoopLike"},
    "interfaces.bufferizable": {
        "Behaviour": "interfaces.bufferizable:BufferizableOpInterface",
        "BUFFERS": "interfaces.bufferizable:BUFFERIZABLE",
        "behaviour": "interfaces.bufferizable:bufferizable",
    },
    "interfaces.tiling": {
        "Box": "interfaces.tiling:OffsetsAndSizes",
        "Tile": "interfaces.tiling:TilingResult",
        "Tileable": "interfaces.tiling:TilingInterface",
    },
    "analysis.bufferization.rules": {"clearing_rule": "analysis.bufferization.conflicts:clearing_rule"},
    "transforms.capture": {"Verdict": "transforms.capture:CapturedUse"},
    "transforms.tiling": {"Rule": "transforms.tiling:RewiringRule"},
}
"""For a module: its former names, and where each thing is now."""

MEMBERS = {
    "interfaces.bufferizable:BufferizableOpInterface": {
        "carried": "yielded",
        "has_threads": "is_parallel_region",
        "repeats": "is_repetitive_region",
    },
    "interfaces.ops:LoopLike": {"carried": "iter_args", "counters": "induction_variables"},
    "analysis.bufferization.evidence:Analysis": {"facts": "state"},
    "analysis.bufferization.state:OneShotAnalysisState": {"behaviour": "bufferizable"},
}
"""For a class: the former and the present names of its members."""


def install() -> None:
    sys.meta_path.insert(0, _Finder())


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        package, _, inner = name.partition(".")
        if package != "mlirlab":
            return None
        if inner in MOVED:
            return ModuleSpec(name, _Forward(name, __file__))
        if inner in RENAMED or any(key.startswith(f"{inner}:") for key in MEMBERS):
            spec = PathFinder.find_spec(name, path)
            if spec and spec.origin:
                spec.loader = _WithFormerNames(name, spec.origin)
            return spec
        return None


class _Forward(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        present = MOVED[self.name.removeprefix("mlirlab.")]
        sys.modules[self.name] = importlib.import_module(f"mlirlab.{present}")


class _WithFormerNames(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        inner = self.name.removeprefix("mlirlab.")
        for former, present in RENAMED.get(inner, {}).items():
            setattr(module, former, pkgutil.resolve_name(f"mlirlab.{present}"))
        for key, names in MEMBERS.items():
            if key.startswith(f"{inner}:"):
                _keep_members(getattr(module, key.partition(":")[2]), names)


def _keep_members(base: type, names: dict[str, str]) -> None:
    """A method has both names in every subclass, so that it can be overridden under either."""

    def give_both_names(cls: type) -> None:
        for former, present in names.items():
            if method := vars(cls).get(present) or vars(cls).get(former):
                setattr(cls, former, method)
                setattr(cls, present, method)

    give_both_names(base)
    base.__init_subclass__ = classmethod(give_both_names)  # type: ignore[assignment, method-assign]
    for former, present in names.items():
        if not hasattr(base, former):
            setattr(base, former, property(attrgetter(present)))
