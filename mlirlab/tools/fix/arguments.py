"""What a program writes into its caller's tensors. A rewrite may add to that only with the author's leave.

MLIR takes every tensor argument to be writable. But a caller may rely on one that the program has so far
left alone. So the author's permission is `{bufferization.writable = true}`, written out.
"""

from collections import Counter

from mlirlab.analysis.bufferization.state import OneShotAnalysisState
from mlirlab.dialects.func.buffers import WRITABLE, argument_attribute
from mlirlab.ir import BlockArgument, DictAttr, Op, Value, is_tensor
from mlirlab.ir.rewriter import Rewriter
from mlirlab.tools.account.account import Account

Write = tuple[int, int]
"""An op's identity, and the number of the operand that it writes."""


def newly_written(before: Account, after: Account) -> list[BlockArgument]:
    """The arguments of `before` that some op writes in `after`, although it did not, and may not."""
    found = []
    for old, new in zip(_public_functions(before), _public_functions(after), strict=True):
        for argument, twin in zip(old.body.arguments, new.body.arguments, strict=True):
            if is_tensor(twin.type) and not is_permitted(twin):
                writes = _writes_into(after.analysis.state, twin)
                if writes and writes - _writes_into(before.analysis.state, argument):
                    found.append(argument)
    return found


def overwritten(account: Account) -> list[BlockArgument]:
    """The tensor arguments in whose buffers the program writes, so that the caller loses their contents."""
    state, found = account.analysis.state, []
    for function in _public_functions(account) if state.options.bufferize_function_boundaries else ():
        found += [it for it in function.body.arguments if is_tensor(it.type) and _writes_into(state, it)]
    return found


def is_permitted(argument: BlockArgument) -> bool:
    return argument_attribute(argument.owner, argument.index, WRITABLE) is True


def describe(argument: Value) -> str:
    return f"the argument {argument!r} of @{argument.owner.attrs['sym_name']}"


def mark_writable(rewriter: Rewriter, function: Op, index: int, writable: bool) -> None:
    attributes = list(function.attrs.get("arg_attrs", [DictAttr()] * len(function.body.arguments)))
    attributes[index] = DictAttr.of({**dict(attributes[index].entries), WRITABLE: writable})
    rewriter.set_attribute(function, "arg_attrs", tuple(attributes))


def _public_functions(account: Account) -> list[Op]:
    """Those that may have a caller which the analysis does not see."""
    names = {function.attrs["sym_name"] for function in account.meter.calls.entries}
    functions = (op for op in account.analysis.module.body.ops if op.name == "func.func" and op.blocks)
    return [f for f in functions if f.attrs["sym_name"] in names or "sym_visibility" not in f.attrs]


def _writes_into(state: OneShotAnalysisState, argument: Value) -> Counter[Write]:
    """It follows the buffer into the bodies of loops and callees."""
    writes: Counter[Write] = Counter()
    pending, seen = [argument], set()
    while pending:
        sharing = state.sharing(pending.pop())
        if sharing[0] in seen:
            continue
        seen.add(sharing[0])
        for use in (use for value in sharing for use in value.uses if state.writes_in_place(use)):
            writes[use.op.identity, use.number] += 1
            results = [alias.value for alias in state.aliases(use)]
            pending += [inner for inner, it in state.bufferizable(use.op).entries(use.op) if it in results]
            callee = "callee" in use.op.attrs and state.symbols.lookup(use.op, use.op.attrs["callee"])
            if callee and callee.blocks:
                pending.append(callee.body.arguments[use.number])
    return writes
