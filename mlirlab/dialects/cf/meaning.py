"""What branches do."""

from __future__ import annotations

from typing import Any

from mlirlab.interfaces.semantics.protocol import Jump, Thread, runs
from mlirlab.ir import Op


@runs("cf.br")
def branch(op: Op, thread: Thread, *arguments: Any) -> Jump:
    return Jump(op.successors[0], arguments)


@runs("cf.cond_br")
def branch_if(op: Op, thread: Thread, condition: Any, *arguments: Any) -> Jump:
    on_true, on_false = op.successors
    count = len(on_true.arguments)
    return Jump(on_true, arguments[:count]) if condition else Jump(on_false, arguments[count:])
