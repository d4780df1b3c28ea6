"""How large an input may be before mlirlab refuses it.

The limits sit well above classroom use. They exist so that an endless loop or a huge tensor gives a
clear error and leaves the kernel alive. Raise one from Python (`mlirlab.limits.steps = 10**9`) or
from the environment (`MLIRLAB_LIMIT_STEPS=1000000000`).
"""

import os
from dataclasses import dataclass, fields


@dataclass(slots=True)
class Limits:
    """The current limits. Assign to a field to change one."""

    file_size: int = 250_000_000
    """Bytes in one file, or characters in one text."""
    nesting: int = 100
    """Brackets or regions inside one another."""
    tensor_size: int = 50_000_000
    """Elements in one tensor or buffer."""
    threads: int = 65_536
    """Threads of one parallel loop or kernel launch."""
    steps: int = 5_000_000
    """Ops that one run executes."""
    rewrites: int = 20_000
    """Changes that patterns make in one pass, beyond twenty for each op of the program."""
    native_seconds: int = 60
    """How long `mlir-runner` may take for one run, with `--real`."""
    call_depth: int = 64
    """Calls inside one another."""
    fused_tiles: int = 512
    """Tiles of one producer that are fused into one loop."""
    diagram_size: int = 1_000
    """Nodes in one diagram."""
    alias_size: int = 20_000_000
    """Characters that the aliases of one input stand for."""

    def describe(self, name: str) -> str:
        """The end of a refusal: which limit was passed, and how to raise it."""
        limit = getattr(self, name)
        return f"the limit is {limit:,}; raise it with mlirlab.limits.{name} or {_variable(name)}"


def _variable(name: str) -> str:
    return f"MLIRLAB_LIMIT_{name.upper()}"


_given = {field.name: os.environ.get(_variable(field.name), "") for field in fields(Limits)}
limits = Limits(**{name: int(text) for name, text in _given.items() if text.isdecimal()})
