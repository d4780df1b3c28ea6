"""`affine.for` and `affine.parallel`. A lower bound is the largest result of a map, an upper the least."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from mlirlab.dialects.affine.access import verify_map_operands, with_values
from mlirlab.dialects.arith.ops import ATOMIC_KINDS, combining_op
from mlirlab.interfaces.ods import (
    ANY,
    INDICES,
    INTEGER,
    MAP,
    array_of,
    define,
    define_yield,
    enumeration,
    many,
    require,
    require_terminator,
)
from mlirlab.interfaces.ops import LOOP, VERIFY, IterArg, LoopLike
from mlirlab.ir import (
    I32,
    I64,
    INDEX,
    SEGMENTS,
    AffineMap,
    Const,
    DenseAttr,
    Dim,
    IntArray,
    IntAttr,
    IntType,
    Op,
    Property,
    Symbol,
    TensorType,
    Trait,
    Type,
    Value,
    attribute_text,
    ints,
)
from mlirlab.syntax.forms import UPGRADE, Form
from mlirlab.syntax.lexer import Token, unquote
from mlirlab.syntax.printer import Printer
from mlirlab.syntax.reader import Draft
from mlirlab.syntax.tree import Argument, map_of_values

TRAITS = [Trait.RECURSIVE_EFFECTS, Trait.SINGLE_BLOCK, Trait.ALLOCATION_SCOPE]

define_yield("affine.yield", "operands", parents=["affine.for", "affine.if", "affine.parallel"])


class Bound(NamedTuple):
    map: AffineMap
    operands: Sequence[Value]

    def simple(self) -> int | Value | None:
        """The number or the value that it is, if it is no more than that."""
        match self.map.results:
            case [Const(value)]:
                return value
            case [Dim() | Symbol() as leaf]:
                found: Value = leaf.evaluate(self.operands, self.operands[self.map.dim_count :])
                return found
        return None


def bounds_of(op: Op, side: str) -> list[Bound]:
    """The `lower` or `upper` bound of each induction variable."""
    if op.name == "affine.for":
        return [Bound(op.attrs[f"{side}BoundMap"], op.group(f"{side}BoundOperands"))]
    whole, results, bounds = _whole_map(op, side), iter(op.attrs[f"{side}BoundsMap"].results), []
    for size in op.attrs[f"{side}BoundsGroups"].integers():
        map = replace(whole.map, results=tuple(itertools.islice(results, size)))
        bounds.append(Bound(map, whole.operands))
    return bounds


def _whole_map(op: Op, side: str) -> Bound:
    lower = op.attrs["lowerBoundsMap"]
    middle = lower.dim_count + lower.symbol_count
    operands = op.operands[:middle] if side == "lower" else op.operands[middle:]
    return Bound(op.attrs[f"{side}BoundsMap"], operands)


@LOOP.register("affine.for", "affine.parallel")
def affine_loop(op: Op) -> LoopLike:
    lower, upper = ([bound.simple() for bound in bounds_of(op, side)] for side in ("lower", "upper"))
    if op.name == "affine.parallel":
        return LoopLike(op, op.body.arguments, lower, upper, ints(op.attrs["steps"]), [], parallel=True)
    counter, *arguments = op.body.arguments
    carried = list(map(IterArg, op.uses("inits"), arguments, op.results))
    return LoopLike(op, [counter], lower, upper, [op.attrs["step"].value], carried, parallel=False)


def _write_body(printer: Printer, op: Op, *shown: str) -> str:
    types = printer.arrow(op, brackets=True)
    body = printer.region(op.regions[0], elide="affine.yield")
    return types + body + printer.attrs(op, *shown)


def _verify_body(op: Op, arguments: list[Type]) -> None:
    fits = op.regions[0].blocks and [argument.type for argument in op.body.arguments] == arguments
    require(fits, op, f"expected a body with the arguments ({', '.join(map(str, arguments))})")
    last = require_terminator(op, "affine.yield")
    if [value.type for value in last.operands] != [result.type for result in op.results]:
        wanted = "results of the same number and types as the yield operands"
        raise last.error(f"parent of yield must have {wanted}")


# affine.for


def _read_bound(draft: Draft, has_keyword: Any, parts: Any) -> tuple[AffineMap, list[Any]]:
    first, *lists = parts
    if isinstance(first, int):
        return AffineMap(0, 0, (Const(first),)), []
    if isinstance(first, Token):
        return AffineMap(0, 1, (Symbol(0),)), [draft.use(first)]
    if not isinstance(first, AffineMap) or len(lists[0]) != first.dim_count:
        raise draft.error("expected an affine map, and an operand for each of its dimensions")
    if len(first.results) > 1 and not has_keyword:
        raise draft.error("a loop bound with multiple results requires a 'max' or 'min' prefix")
    return first, draft.uses([token for tokens in lists for token in tokens])


def read_for(draft: Draft, counter: Any, *parts: Any) -> Op:
    has_max, lower, has_min, upper, step, carried, blocks, attrs = parts
    bindings, types = carried or ([], [])
    inits = draft.uses([outer for _, outer in bindings], types)
    attrs["lowerBoundMap"], lower = _read_bound(draft, has_max, lower)
    attrs["upperBoundMap"], upper = _read_bound(draft, has_min, upper)
    attrs["step"] = IntAttr(1 if step is None else step, INDEX)
    arguments = map(Argument, [counter, *(inner for inner, _ in bindings)], [INDEX, *types])
    body = draft.region(blocks, list(arguments), "affine.yield")
    return draft.make(types, attrs, [body], lowerBoundOperands=lower, upperBoundOperands=upper, inits=inits)


def _write_bound(printer: Printer, op: Op, side: str, keyword: str) -> str:
    (bound,) = bounds_of(op, side)
    map, operands = bound
    simple = bound.simple()
    if simple is not None and map.dim_count == 0 and map.symbol_count == isinstance(simple, Value):
        return printer.values([simple])
    symbols = f"[{printer.values(operands[map.dim_count :])}]" if map.symbol_count else ""
    text = f"{map}({printer.values(operands[: map.dim_count])}){symbols}"
    return f"{keyword} {text}" if len(map.results) > 1 else text


def write_for(printer: Printer, op: Op) -> str:
    counter, *carried = op.body.arguments
    start, end = _write_bound(printer, op, "lower", "max"), _write_bound(printer, op, "upper", "min")
    text = f" {printer.value(counter)} = {start} to {end}"
    if op.attrs["step"].value != 1:
        text += f" step {op.attrs['step'].value}"
    if carried:
        text += f" iter_args{printer.bindings(carried, op.group('inits'))}"
    return text + _write_body(printer, op, *FOR_PROPERTIES)


FOR_PROPERTIES = {"lowerBoundMap": MAP, "upperBoundMap": MAP, "step": INTEGER}
define(
    "affine.for",
    Form(
        'VALUE "=" ["max"] loop_bound "to" ["min"] loop_bound ["step" integer] '
        '["iter_args" bindings "->" result_types] region attrs',
        read_for,
        write_for,
    ),
    operands={"lowerBoundOperands": INDICES, "upperBoundOperands": INDICES, "inits": many(ANY)},
    results={"results": many(ANY)},
    properties=FOR_PROPERTIES,
    traits=TRAITS,
    regions=1,
)


@UPGRADE.register("affine.for")
def add_segments(op: Op) -> None:
    """Before MLIR 18, the maps had other names, and said by themselves which operands were theirs."""
    maps = [op.attrs.get(f"{side}_bound") for side in ("lower", "upper")]
    if SEGMENTS not in op.attrs and isinstance(maps[0], AffineMap) and isinstance(maps[1], AffineMap):
        for side in ("lower", "upper"):
            op.attrs[f"{side}BoundMap"] = op.attrs.pop(f"{side}_bound")
        sizes = [map.dim_count + map.symbol_count for map in maps if map]
        op.attrs[SEGMENTS] = IntArray((*sizes, len(op.operands) - sum(sizes)), I32)


@VERIFY.register("affine.for")
def verify_for(op: Op) -> None:
    types = [result.type for result in op.results]
    require(op.attrs["step"].value > 0, op, "expected step to be a positive integer")
    fits = [init.type for init in op.group("inits")] == types
    require(fits, op, "mismatch between the loop-carried values and the results")
    _verify_body(op, [INDEX, *types])
    for bound in (*bounds_of(op, "lower"), *bounds_of(op, "upper")):
        require(bound.map.results, op, "expected each bound map to have at least one result")
        verify_map_operands(op, *bound)


# affine.parallel


def read_parallel(draft: Draft, counters: Any, *parts: Any) -> Op:
    lower, upper, steps, reductions, types, blocks, attrs = parts
    operands = []
    for side, keyword, bounds in (("lower", "max", lower), ("upper", "min", upper)):
        if any(len(bound) > 1 and bound[0].value != keyword for bound in bounds):
            raise draft.error(f"expected '{keyword}' in a {side} bound")
        groups = [bound[2] if len(bound) > 1 else bound for bound in bounds]
        attrs[f"{side}BoundsMap"], values = map_of_values([tree for group in groups for tree in group])
        sizes = tuple(IntAttr(len(group), I32) for group in groups)
        attrs[f"{side}BoundsGroups"] = DenseAttr(sizes, TensorType((len(sizes),), I32))
        operands += draft.uses(values)
    if not all(isinstance(step, int) for step in steps or []):
        raise draft.error("steps must be constant integers")
    attrs["steps"] = tuple(map(IntAttr, steps or [1] * len(counters)))
    tokens = [reductions] if isinstance(reductions, Token) else reductions or []
    kinds = [unquote(token) for token in tokens]
    if unknown := set(kinds) - set(ATOMIC_KINDS):
        raise draft.error(f"invalid reduction value: {min(unknown)}")
    attrs["reductions"] = tuple(IntAttr(ATOMIC_KINDS.index(kind)) for kind in kinds)
    body = draft.region(blocks, [Argument(counter, INDEX) for counter in counters], "affine.yield")
    return draft.finish(operands, types or (), attrs, [body])


def write_parallel(printer: Printer, op: Op) -> str:
    def side(name: str, keyword: str) -> str:
        groups = (with_values(printer, *bound) for bound in bounds_of(op, name))
        return ", ".join(f"{keyword}({', '.join(group)})" if len(group) > 1 else group[0] for group in groups)

    text = f" ({printer.values(op.body.arguments)}) = ({side('lower', 'max')}) to ({side('upper', 'min')})"
    if set(ints(op.attrs["steps"])) - {1}:
        text += f" step ({printer.values(ints(op.attrs['steps']))})"
    if op.results:
        text += f" reduce ({', '.join(map(attribute_text, reductions_of(op)))})"
    return text + _write_body(printer, op, *PARALLEL_PROPERTIES)


def reductions_of(op: Op) -> list[str]:
    return [ATOMIC_KINDS[number] for number in ints(op.attrs["reductions"])]


_GROUPS = Property(
    "32-bit integer elements",
    lambda value: (
        isinstance(value, DenseAttr) and value.type.element == I32 and (value.type.element_count or 0) < 1000
    ),
)
PARALLEL_PROPERTIES = {
    "lowerBoundsMap": MAP,
    "upperBoundsMap": MAP,
    "lowerBoundsGroups": _GROUPS,
    "upperBoundsGroups": _GROUPS,
    "steps": array_of(INTEGER),
    "reductions": array_of(enumeration(ATOMIC_KINDS, I64)),
}
define(
    "affine.parallel",
    Form(
        '"(" values ")" "=" "(" bounds ")" "to" "(" bounds ")" ["step" "(" entries ")"] '
        '["reduce" "(" STRING ("," STRING)* ")"] ["->" result_types] region attrs',
        read_parallel,
        write_parallel,
    ),
    operands={"mapOperands": INDICES},
    results={"results": many(ANY)},
    properties=PARALLEL_PROPERTIES,
    traits=TRAITS,
    regions=1,
)


@VERIFY.register("affine.parallel")
def verify_parallel(op: Op) -> None:
    steps = ints(op.attrs["steps"])
    require(min(steps, default=1) > 0, op, "expected each step to be a positive integer")
    _verify_body(op, [INDEX] * len(steps))
    for side in ("lower", "upper"):
        groups, whole = op.attrs[f"{side}BoundsGroups"].integers(), _whole_map(op, side)
        if len(groups) != len(steps) or min(groups, default=1) <= 0 or sum(groups) != len(whole.map.results):
            raise op.error(f"expected one {side} bound for each induction variable")
        verify_map_operands(op, *whole)
    require(len(reductions_of(op)) == len(op.results), op, "a reduction must be specified for each output")
    for kind, result in zip(reductions_of(op), op.results, strict=True):
        if kind in ("maxs", "mins", "maxu", "minu"):  # MLIR wants an `si32` or a `ui32` here
            fits = isinstance(result.type, IntType) and result.type.sign == kind[-1]
        else:
            fits = kind == "assign" or combining_op(kind, result.type) is not None
        require(fits, op, "result type cannot match reduction attribute")
