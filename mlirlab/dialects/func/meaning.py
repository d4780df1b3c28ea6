"""What calls and returns do."""

import re
from typing import Any

from mlirlab.dialects.func.runner_utils import RUNNER_UTILS
from mlirlab.interfaces.semantics.protocol import Running, Thread, pass_on, runs
from mlirlab.ir import Op


@runs("func.call")
def call(op: Op, thread: Thread, *arguments: Any) -> Running:
    function = thread.lookup(op, op.attrs["callee"])
    if not function.regions[0].blocks:
        type, run = RUNNER_UTILS.get(function.attrs["sym_name"], ("", pass_on))
        if re.fullmatch(type, str(function.attrs["function_type"])):
            return run(op, thread, *arguments)
        return thread.call_outside(op, function, arguments)
    return (yield from thread.call(function, arguments))


runs("func.return")(pass_on)
