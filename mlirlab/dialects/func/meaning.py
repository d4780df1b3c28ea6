"""What calls and returns do."""

from __future__ import annotations

from typing import Any

from mlirlab.interfaces.semantics.numbers import Fault
from mlirlab.interfaces.semantics.protocol import Running, Thread, pass_on, runs
from mlirlab.ir import Op


@runs("func.call")
def call(op: Op, thread: Thread, *arguments: Any) -> Running:
    function = thread.lookup(op, op.attrs["callee"])
    if not function.regions[0].blocks:
        raise Fault(f"calls {op.attrs['callee']}, which has no body to run")
    return (yield from thread.call(function, arguments))


runs("func.return")(pass_on)
