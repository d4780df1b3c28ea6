"""Sequential control flow: `scf.for`, `scf.if`, `scf.while` and `scf.execute_region`."""

from collections.abc import Sequence
from typing import Any

from mlirlab.dialects.scf import forall as forall
from mlirlab.dialects.scf import parallel as parallel
from mlirlab.interfaces.ods import (
    A_BOOL,
    ANY,
    COUNTER,
    FLAG,
    define,
    define_yield,
    flag,
    many,
    require,
    same_as,
)
from mlirlab.interfaces.ops import LOOP, VERIFY, IterArg, LoopLike
from mlirlab.ir import INDEX, UNIT, FunctionType, Op, Trait, Value
from mlirlab.syntax.forms import Form
from mlirlab.syntax.printer import Printer
from mlirlab.syntax.reader import Draft
from mlirlab.syntax.tree import Argument

STRUCTURED_TRAITS = [Trait.RECURSIVE_EFFECTS, Trait.SINGLE_BLOCK]

define_yield(
    "scf.yield", "results", ["scf.execute_region", "scf.for", "scf.if", "scf.index_switch", "scf.while"]
)
define(
    "scf.condition",
    "($condition) attr-dict {{$args : type($args)}}",
    operands={"condition": A_BOOL, "args": many(ANY)},
    traits=[Trait.PURE, Trait.TERMINATOR],
    parents=["scf.while"],
)


def _terminator(op: Op, number: int, name: str) -> Op:
    region = op.regions[number]
    require(region.blocks, op, f"region #{number} failed to verify constraint: region with 1 blocks")
    last = region.blocks[0].terminator
    require(last.name == name, op, f"expects region #{number} to end with '{name}', found '{last.name}'")
    return last


def _require_flow(
    op: Op, source: str, given: Sequence[Value], target: str, expected: Sequence[Value]
) -> None:
    """The values that leave one place must fit those that receive them."""
    edge = f"along control flow edge from {source} to {target}"
    problem = f"{edge}: source has {len(given)} operands, but target successor needs {len(expected)}"
    require(len(given) == len(expected), op, problem)
    for number, (a, b) in enumerate(zip(given, expected, strict=True)):
        problem = f"{edge}: source type #{number} '{a.type}' should match input type #{number} '{b.type}'"
        require(a.type == b.type, op, problem)


# scf.for


def read_for(draft: Draft, unsigned: Any, counter: Any, *parts: Any) -> Op:
    *bounds, carried, type, blocks, attrs = parts
    bindings, types = carried or ([], [])
    if len(bindings) != len(types):
        raise draft.error("mismatch in number of loop-carried values and defined values")
    arguments = map(Argument, [counter, *(inner for inner, _ in bindings)], [type or INDEX, *types])
    body = draft.region(blocks, list(arguments), "scf.yield")
    operands = draft.uses(bounds, type or INDEX) + draft.uses([outer for _, outer in bindings], types)
    return draft.finish(operands, types, attrs | ({"unsignedCmp": UNIT} if unsigned else {}), [body])


def write_for(printer: Printer, op: Op) -> str:
    counter, *carried = op.body.arguments
    lower, upper, step = map(printer.value, op.operands[:3])
    text = " unsigned" if "unsignedCmp" in op.attrs else ""
    text += f" {printer.value(counter)} = {lower} to {upper} step {step}"
    if op.results:
        text += f" iter_args{printer.bindings(carried, op.operands[3:])}{printer.arrow(op, brackets=True)}"
    if counter.type != INDEX:
        text += printer.colon(counter.type)
    return text + printer.region(op.regions[0], elide="scf.yield") + printer.attrs(op, "unsignedCmp")


define(
    "scf.for",
    Form(
        '["unsigned"] VALUE "=" VALUE "to" VALUE "step" VALUE ["iter_args" bindings "->" result_types] '
        '[":" type] region attrs',
        read_for,
        write_for,
    ),
    operands={
        "lowerBound": COUNTER,
        "upperBound": same_as("lowerBound"),
        "step": same_as("lowerBound"),
        "initArgs": many(ANY),
    },
    results={"results": many(ANY)},
    properties={"unsignedCmp": FLAG},
    traits=[*STRUCTURED_TRAITS, Trait.ALLOCATION_SCOPE],
    regions=1,
)


@VERIFY.register("scf.for")
def verify_for(op: Op) -> None:
    yielded = _terminator(op, 0, "scf.yield").operands
    arguments, inits = op.body.arguments, op.operands[3:]
    same = arguments and arguments[0].type == op.operands[0].type
    require(same, op, "expected induction variable to be same type as bounds and step")
    require(len(inits) == len(op.results), op, "mismatch in number of loop-carried values and defined values")
    _require_flow(op, "the inits", inits, "the iter_args", arguments[1:])
    _require_flow(op, "the inits", inits, "the results", op.results)
    _require_flow(op, "the yield", yielded, "the iter_args", arguments[1:])


@LOOP.register("scf.for")
def for_loop(op: Op) -> LoopLike:
    counter, *arguments = op.body.arguments
    carried = list(map(IterArg, op.uses()[3:], arguments, op.results))
    lower, upper, step = op.operands[:3]
    return LoopLike(op, [counter], [lower], [upper], [step], carried, parallel=False)


# scf.if


define(
    "scf.if",
    "$condition {{-> result-types}} region {{else region}} attr-dict",
    operands={"condition": A_BOOL},
    results={"results": many(ANY)},
    traits=[*STRUCTURED_TRAITS, Trait.CONDITIONAL],
    regions=2,
    terminator="scf.yield",
)


@VERIFY.register("scf.if")
def verify_if(op: Op) -> None:
    require(op.regions[1].blocks or not op.results, op, "must have an else block if defining values")
    for number in range(1 + len(op.regions[1].blocks)):
        yielded = _terminator(op, number, "scf.yield").operands
        _require_flow(op, "the yield", yielded, "the results", op.results)
        require(not op.regions[number].blocks[0].arguments, op, f"region #{number} should have no arguments")


# scf.while


def read_while(draft: Draft, bindings: Any, type: FunctionType, before: Any, after: Any, attrs: Any) -> Op:
    bindings = bindings or []
    if len(bindings) != len(type.inputs):
        raise draft.error(
            f"expected as many input types as operands (expected {len(bindings)} got {len(type.inputs)})"
        )
    arguments = list(map(Argument, [inner for inner, _ in bindings], type.inputs))
    regions = [draft.region(before, arguments), draft.region(after)]
    inits = draft.uses([outer for _, outer in bindings], type.inputs)
    return draft.make(type.results, attrs, regions, inits=inits)


def write_while(printer: Printer, op: Op) -> str:
    bindings = f" {printer.bindings(op.body.arguments, op.operands)}" if op.operands else ""
    regions = f"{printer.region(op.regions[0])} do{printer.region(op.regions[1], header=True)}"
    return bindings + printer.colon(printer.signature(op)) + regions + printer.attrs(op, keyword="attributes")


define(
    "scf.while",
    Form(
        '[bindings] ":" function_type region "do" region ["attributes" dictionary]', read_while, write_while
    ),
    operands={"inits": many(ANY)},
    results={"results": many(ANY)},
    traits=[*STRUCTURED_TRAITS, Trait.REPEATS],
    regions=2,
)


@VERIFY.register("scf.while")
def verify_while(op: Op) -> None:
    passed = _terminator(op, 0, "scf.condition").operands[1:]
    yielded = _terminator(op, 1, "scf.yield").operands
    before, after = (region.blocks[0].arguments for region in op.regions)
    _require_flow(op, "the inits", op.operands, "the 'before' region", before)
    _require_flow(op, "the condition", passed, "the 'after' region", after)
    _require_flow(op, "the condition", passed, "the results", op.results)
    _require_flow(op, "the yield", yielded, "the 'before' region", before)


# scf.execute_region


define(
    "scf.execute_region",
    "{{-> result-types}} {{$no_inline}} region attr-dict",
    results={"results": many(ANY)},
    properties={"no_inline": flag("no_inline")},
    traits=[Trait.RECURSIVE_EFFECTS],
    regions=1,
)


@VERIFY.register("scf.execute_region")
def verify_execute_region(op: Op) -> None:
    require(op.regions[0].blocks, op, "region needs to have at least one block")
    require(not op.body.arguments, op, "region cannot have any arguments")
    for block in op.regions[0].blocks:
        if block.terminator.name == "scf.yield":
            _require_flow(op, "the yield", block.terminator.operands, "the results", op.results)
