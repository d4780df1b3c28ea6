"""What all structured ops share: `ins` and `outs`, a loop nest, and the rules for it."""

from collections.abc import Callable
from functools import partial

from mlirlab.interfaces.ods import (
    ANY,
    RANKED_TENSOR,
    TENSOR_OR_MEMREF,
    define,
    many,
    require,
    require_terminator,
)
from mlirlab.interfaces.ops import DESTINATIONS, EFFECTS, STRUCTURED, VERIFY, Structured, effects, shape_of
from mlirlab.ir import Dim, Op, Trait, Type, UnrankedType, Use, Value, element_type, is_memref, is_tensor
from mlirlab.syntax.printer import Printer

OPERANDS = {"inputs": many(ANY), "outputs": many(TENSOR_OR_MEMREF)}
RESULTS = {"result_tensors": many(RANKED_TENSOR)}
OPERANDS_GRAMMAR = '["ins" "(" typed_values ")"] ["outs" "(" typed_values ")"]'
define_structured = partial(define, traits=[Trait.SINGLE_BLOCK], regions=1)
Loops = Callable[[Op], Structured]


def write_operands(printer: Printer, op: Op) -> str:
    groups = zip(("ins", "outs"), map(op.group, op.groups()), strict=True)
    return "".join(f" {word}({printer.typed(values)})" for word, values in groups if values)


def scalar_type(value: Value) -> Type:
    """What the body sees of an operand. A vector is passed whole."""
    return element_type(value.type) if is_tensor(value.type) or is_memref(value.type) else value.type


def rank_of(value: Value) -> int:
    return len(shape_of(value)) if scalar_type(value) != value.type else 0


def implement(*names: str, check: Callable[[Op], None] | None = None) -> Callable[[Loops], Loops]:
    """A decorator for the function that gives an op's loops. `check` first verifies what it relies on."""

    def register(loops: Loops) -> Loops:
        def verify(op: Op) -> None:
            if check:
                check(op)
            verify_structured(loops(op))

        STRUCTURED.register(*names)(loops)
        VERIFY.register(*names)(verify)
        DESTINATIONS.register(*names)(_last_group)
        EFFECTS.register(*names)(_effects)
        return loops

    return register


def _last_group(op: Op) -> list[Use]:
    *_, numbers = op.groups().values()
    return [Use(op, number) for number in numbers]


def _effects(op: Op) -> set[str]:
    own = {"read", "write"} if any(is_memref(value.type) for value in op.operands) else set()
    return own.union(*map(effects, op.body.ops))


def verify_structured(nest: Structured) -> None:
    op, types = nest.op, [value.type for value in nest.op.operands]
    require(not any(isinstance(type, UnrankedType) for type in types), op, "expected ranked operands")
    mixes = any(map(is_tensor, types)) and any(map(is_memref, types))
    require(not mixes, op, "expected to have pure tensor or buffer semantics")
    tensors = [use.value.type for use in nest.outputs if is_tensor(use.value.type)]
    problem = (
        f"expected the number of tensor results ({len(op.results)}) to be equal "
        f"to the number of output tensors ({len(tensors)})"
    )
    require(len(tensors) == len(op.results), op, problem)
    for type, result in zip(tensors, op.results, strict=True):
        if type != result.type:
            raise op.error(
                f"expected type of operand ('{type}') to match type of corresponding result ('{result.type}')"
            )
    _verify_maps(nest)
    _verify_extents(nest)
    _verify_body(nest)


def _verify_maps(nest: Structured) -> None:
    op, loops = nest.op, len(nest.iterators)
    problem = (
        f"expected the number of indexing_map ({len(nest.maps)}) to be equal to the "
        f"number of input/output operands ({len(op.operands)})"
    )
    require(len(nest.maps) == len(op.operands), op, problem)
    for number, (value, map) in enumerate(zip(op.operands, nest.maps, strict=True)):
        require(not map.symbol_count, op, f"unexpected symbols in indexing_map #{number}")
        if map.dim_count != loops:
            raise op.error(
                f"expected indexing_map #{number} to have {loops} dim(s) to match the number of loops"
            )
        problem = (
            f"expected operand rank ({rank_of(value)}) to match the result rank "
            f"of indexing_map #{number} ({len(map.results)})"
        )
        require(rank_of(value) == len(map.results), op, problem)
    if len(nest.loop_sources()) != loops:
        raise op.error("invalid indexing maps are non-invertible: no operand gives the extent of some loop")


def _verify_extents(nest: Structured) -> None:
    """If all extents are known, the first and last iteration must stay inside each operand."""
    extents = [shape_of(use.value)[dimension] for use, dimension in nest.loop_sources()]
    if None in extents:
        return
    first, last = [0] * len(extents), [(extent or 0) - 1 for extent in extents]
    for use, map in zip(nest.op.uses(), nest.maps, strict=True):
        for dimension, (expr, size) in enumerate(zip(map.results, shape_of(use.value), strict=False)):
            if not size:
                continue
            try:
                low, high = sorted([expr.evaluate(first), expr.evaluate(last)])
            except ZeroDivisionError:
                raise nest.op.error(f"divides by zero in indexing_map #{use.number}") from None
            if low < 0:
                raise nest.op.error(f"unexpected result less than 0 at expression #{dimension} in {map}")
            fits = high + 1 == size if isinstance(expr, Dim) else high < size
            if not fits:
                raise nest.op.error(
                    f"inferred input/output operand #{use.number} has shape's dimension "
                    f"#{dimension} to be {high + 1}, but found {size}"
                )


def _verify_body(nest: Structured) -> None:
    op = nest.op
    require(op.regions[0].blocks, op, "expects to have 1 region with 1 block")
    if len(nest.body.arguments) != len(op.operands):
        wanted = "as many non-induction variable region arguments as the number of input/output operands"
        raise op.error(f"expected {wanted}")
    for argument, value in zip(nest.body.arguments, op.operands, strict=True):
        if argument.type != scalar_type(value):
            raise op.error(
                f"expected type of bb argument #{argument.index} ('{argument.type}') to match element or "
                f"self type of the corresponding operand ('{scalar_type(value)}')"
            )
    last = require_terminator(op, "linalg.yield")
    problem = (
        f"expected number of yield values ({len(last.operands)}) to match the "
        f"number of inits / outs operands ({len(nest.outputs)})"
    )
    require(len(last.operands) == len(nest.outputs), last, problem)
    for value, output in zip(last.operands, nest.outputs, strict=True):
        if value.type != scalar_type(output.value):
            raise last.error(
                f"type of yield operand ('{value.type}') doesn't match the element type "
                f"of the enclosing op ('{scalar_type(output.value)}')"
            )
