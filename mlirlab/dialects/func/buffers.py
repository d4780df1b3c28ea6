"""Function boundaries. Callees are analysed first, so a call knows what happens to its operands."""

from __future__ import annotations

import contextlib
import graphlib
from collections.abc import Sequence
from dataclasses import replace

from mlirlab.interfaces.bufferizable import (
    UNKNOWN,
    Alias,
    AnalysisState,
    BufferizableOpInterface,
    BufferTypes,
    Rewriter,
    Summary,
    bufferizable,
)
from mlirlab.ir import (
    AffineMap,
    Attribute,
    BlockArgument,
    DictAttr,
    FunctionType,
    MemRefType,
    Op,
    Result,
    StridedLayout,
    Type,
    Use,
    Value,
    is_tensor,
)

ACCESS, WRITABLE, LAYOUT = (f"bufferization.{name}" for name in ("access", "writable", "buffer_layout"))


def argument_attribute(function: Op, index: int, name: str) -> Attribute | None:
    return function.attrs["arg_attrs"][index].get(name) if "arg_attrs" in function.attrs else None


def returns(function: Op) -> list[Op]:
    return [block.terminator for block in function.blocks if block.terminator.name == "func.return"]


def callee(call: Op, state: AnalysisState) -> Op:
    function = state.symbols.lookup(call, call.attrs["callee"])
    assert function
    return function


def call_order(module: Op, state: AnalysisState) -> tuple[list[Op], list[Op]]:
    """The functions with callees first, and then those that recursion leaves over."""
    functions = [op for op in module.body.ops if op.name == "func.func"]
    calls = {f: [op for op in f.walk() if op.name == "func.call" and _passes_tensors(op)] for f in functions}
    sorter = graphlib.TopologicalSorter({f: [callee(call, state) for call in calls[f]] for f in functions})
    with contextlib.suppress(graphlib.CycleError):
        sorter.prepare()
    ordered: dict[Op, None] = {}
    while ready := sorter.get_ready():
        ordered.update(dict.fromkeys(ready))
        sorter.done(*ready)
    return list(ordered), [function for function in functions if function not in ordered]


def _passes_tensors(call: Op) -> bool:
    return any(is_tensor(value.type) for value in (*call.operands, *call.results))


def summarize(function: Op, state: AnalysisState) -> Summary:
    signature = function.attrs["function_type"]
    inputs = [i for i, type in enumerate(signature.inputs) if is_tensor(type)]
    outputs = [j for j, type in enumerate(signature.results) if is_tensor(type)]
    declared = {i: str(given) for i in inputs if (given := argument_attribute(function, i, ACCESS))}
    if not function.regions[0].blocks:
        return Summary(dict.fromkeys(inputs, "read-write") | declared, dict.fromkeys(inputs, outputs), {})
    arguments, ends = function.body.arguments, returns(function)
    access, returned, equivalent = {}, {}, dict[int, int]()
    for i in inputs:
        does = {"read": state.is_read(arguments[i]), "write": state.is_written(arguments[i])}
        access[i] = "-".join(kind for kind in does if does[kind]) or "none"
        sharing = set(state.sharing(arguments[i]))
        returned[i] = [j for j in outputs if any(end.operands[j] in sharing for end in ends)]
        for j in outputs:
            if ends and all(state.equivalent(end.operands[j], arguments[i]) for end in ends):
                equivalent[j] = i
    return Summary(access | declared, returned, equivalent)


def _at_boundary(type: Type, types: BufferTypes, space: str | None = None) -> Type:
    if types.state.options.function_boundary_type_conversion == "identity-layout-map":
        return types.fresh(Value(type), space)
    return types.dynamic(Value(type), space)


def _input_type(function: Op, index: int, types: BufferTypes) -> Type:
    type: Type = function.attrs["function_type"].inputs[index]
    if not is_tensor(type):
        return type
    buffer, layout = _at_boundary(type, types), argument_attribute(function, index, LAYOUT)
    if not isinstance(layout, AffineMap | StridedLayout) or not isinstance(buffer, MemRefType):
        return buffer
    return replace(buffer, layout=None if getattr(layout, "is_identity", False) else layout)


def _result_type(function: Op, index: int, types: BufferTypes) -> Type | None:
    """None while the types of the returned values are still unknown."""
    type: Type = function.attrs["function_type"].results[index]
    if not is_tensor(type):
        return type
    returned = [end.operands[index] for end in returns(function)]
    if types.state.options.function_boundary_type_conversion == "infer-layout-map" and returned:
        return types.join(Value(type, span=function.span), returned)
    return _at_boundary(type, types, types.space(returned[0]) if returned else None)


def _convert_all(op: Op, types: Sequence[Type], rewriter: Rewriter) -> None:
    for use, type in zip(op.uses(), types, strict=True):
        rewriter.convert(use, type)


@bufferizable("func.func")
class Function(BufferizableOpInterface):
    is_boundary = True

    def sources(self, value: Value, state: AnalysisState) -> list[Alias]:
        assert isinstance(value, BlockArgument)
        return [] if value.block is value.owner.body else state.incoming(value)

    def is_writable(self, value: Value) -> bool:
        """The caller is expected to make a copy if it still needs its tensor."""
        assert isinstance(value, BlockArgument)
        is_parameter = value.block is value.owner.body
        return not is_parameter or argument_attribute(value.owner, value.index, WRITABLE) is not False

    def buffer_type(self, value: Value, types: BufferTypes) -> Type | None:
        assert isinstance(value, BlockArgument)
        if value.block is value.owner.body:
            return _input_type(value.owner, value.index, types)
        return super().buffer_type(value, types)

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        op.attrs["function_type"] = rewriter.signatures[op]
        rewriter.retype(op)
        given = [attrs.entries for attrs in op.attrs.pop("arg_attrs", ())]
        kept = tuple(DictAttr(tuple(it for it in each if it[0] not in (WRITABLE, LAYOUT))) for each in given)
        if any(attrs.entries for attrs in kept):
            op.attrs["arg_attrs"] = kept

    def signature(self, op: Op, types: BufferTypes) -> FunctionType | None:
        tensors = op.attrs["function_type"]
        inputs = [_input_type(op, index, types) for index in range(len(tensors.inputs))]
        results = [
            _result_type(op, index, types) or types.dynamic(Value(type))
            for index, type in enumerate(tensors.results)
        ]
        return FunctionType(tuple(inputs), tuple(results))


@bufferizable("func.return")
class Return(BufferizableOpInterface):
    is_boundary = True

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        assert op.parent
        _convert_all(op, rewriter.signatures[op.parent].results, rewriter)


@bufferizable("func.call")
class CallOp(BufferizableOpInterface):
    is_boundary = True
    holds_buffers = True

    def _access(self, use: Use, state: AnalysisState) -> str:
        summary = state.summaries.get(callee(use.op, state))
        return summary.access[use.number] if summary else "read-write"

    def reads(self, use: Use, state: AnalysisState) -> bool:
        return "read" in self._access(use, state)

    def writes(self, use: Use, state: AnalysisState) -> bool:
        return "write" in self._access(use, state)

    def aliases(self, use: Use, state: AnalysisState) -> list[Alias]:
        summary = state.summaries.get(callee(use.op, state))
        if summary is None:
            return UNKNOWN.aliases(use, state)
        results = summary.returned[use.number]
        same = len(results) == 1 and results[0] in summary.equivalent  # like MLIR, even to another operand
        if same and state.release.see_twin_results:
            same = summary.equivalent[results[0]] == use.number
        return [Alias(use, use.op.results[index], same, same) for index in results]

    def returned(self, result: Value, state: AnalysisState) -> list[Use]:
        assert isinstance(result, Result)
        return [end.use(result.index) for end in returns(callee(result.op, state))]

    def buffer_type(self, value: Value, types: BufferTypes) -> Type | None:
        assert isinstance(value, Result)
        return _result_type(callee(value.op, types.state), value.index, types)

    def rewrite(self, op: Op, rewriter: Rewriter) -> None:
        _convert_all(op, rewriter.signatures[callee(op, rewriter.types.state)].inputs, rewriter)
        rewriter.retype(op)
