"""What branches do."""

from typing import Any

import numpy as np

from mlirlab.interfaces.semantics.numbers import Fault
from mlirlab.interfaces.semantics.protocol import Jump, Thread, Values, runs
from mlirlab.interfaces.semantics.values import Tensor, defined
from mlirlab.ir import Op


@runs("cf.br")
def branch(op: Op, thread: Thread, *arguments: Any) -> Jump:
    return Jump(op.successors[0], arguments)


@runs("cf.cond_br")
def branch_if(op: Op, thread: Thread, condition: Any, *arguments: Any) -> Jump:
    on_true, on_false = op.successors
    count = len(on_true.arguments)
    return Jump(on_true, arguments[:count]) if condition else Jump(on_false, arguments[count:])


@runs("cf.assert", elementwise=True)
def check_assertion(op: Op, thread: Thread, condition: Any) -> Values:
    if not defined(Tensor.of(condition, np.dtype(bool))).all():
        raise Fault(f"fails: {op.attrs['msg']}")
    return ()
