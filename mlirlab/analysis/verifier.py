"""Decides whether a program is valid.

There are four rounds, and each may rely on those before it: every op fits its declaration, every op
keeps its own rules, every value is defined before it is used, and every symbol exists.
"""

from collections.abc import Hashable, Mapping, Sequence

from mlirlab.analysis.dominance import Dominance, isolating_op, lift, path_to
from mlirlab.interfaces.ods import require
from mlirlab.interfaces.ops import VERIFY, VERIFY_SYMBOLS
from mlirlab.ir import (
    DEFINITIONS,
    DYNAMIC,
    SEGMENTS,
    Block,
    Definition,
    Error,
    IntArray,
    Module,
    Op,
    SymbolTables,
    Trait,
    TypeConstraint,
    Use,
    Value,
    count,
    require_module,
)
from mlirlab.ir.errors import DominanceError
from mlirlab.ir.views import Operands
from mlirlab.syntax.names import Names

LONGEST_PATH = 8
"""A message names this many blocks of a path."""


def verify(module: Op, dominance: Dominance | None = None) -> None:
    """Raise the `Error` that `parse` would, at the first fault in a module. Return nothing if it is valid.

    A `dominance` of your own takes the place of mlirlab's.
    """
    require_module(module)
    ops, declared = list(module.walk()), set[Hashable]()
    for op in ops:
        if definition := DEFINITIONS.get(op.name):
            _verify_declaration(op, definition, declared)
        if op.regions:
            _verify_regions(op)
    for op in ops:
        if op.name in VERIFY.table:
            VERIFY[op](op)
    dominance, tables = dominance or Dominance(module), SymbolTables()
    for op in ops:
        _verify_uses(op, dominance)
    for op in ops:
        if op.regions and op.has(Trait.SYMBOL_TABLE):
            _verify_unique_symbols(op)
        if op.name in VERIFY_SYMBOLS.table:
            VERIFY_SYMBOLS[op](op, tables)


def fault_in(module: Op) -> Error | None:
    try:
        verify(module)
    except Error as fault:
        return fault
    return None


# Round one: declarations and structure


def _verify_declaration(op: Op, definition: Definition, declared: set[Hashable]) -> None:
    """`declared` remembers which ops with which types have passed, as most ops are like an earlier one."""
    if definition.regions not in (None, len(op.regions)) or len(op.successors) != definition.successors:
        raise op.error(f"requires {definition.regions} regions and {definition.successors} successors")
    if definition.parents and not (op.parent and op.parent.name in definition.parents):
        raise op.error(f"expects parent op {' or '.join(map(repr, definition.parents))}")
    if op.next and Trait.TERMINATOR in definition.traits:
        error = op.error("must be the last operation in the parent block")
        raise error.note(f"'{op.next.name}' comes after it")
    for name, property in definition.properties.items():
        if name in op.attrs and not property.accepts(op.attrs[name]):
            raise op.error(f"attribute '{name}' failed to satisfy constraint: {property.description}")
        if property.required and name not in op.attrs:
            raise op.error(f"requires attribute '{name}'")
    try:
        likeness = (op.name, len(op.results), *[id(value.type) for value in (*op.operands, *op.results)])
    except AttributeError:
        raise op.error("has an operand that is no value") from None
    if likeness not in declared or definition.has_segments or definition.statics:
        values = _operand_groups(op, definition) | _result_groups(op, definition)
        _verify_types(op, "operand", definition.operands, values)
        _verify_types(op, "result", definition.results, values)
        declared.add(likeness)


def _operand_groups(op: Op, definition: Definition) -> dict[str, Sequence[Value]]:
    constraints = definition.operands
    if definition.has_segments:
        sizes = op.attrs.get(SEGMENTS)
        if not isinstance(sizes, IntArray) or len(sizes.values) != len(constraints) or min(sizes.values) < 0:
            raise op.error(f"requires attribute '{SEGMENTS}' with {len(constraints)} sizes")
    groups = {name: op.operands[numbers.start : numbers.stop] for name, numbers in op.groups().items()}
    total = sum(op.attrs[SEGMENTS].values) if definition.has_segments else sum(map(len, groups.values()))
    if total != len(op.operands):
        raise op.error(f"expected {total} operands, but found {len(op.operands)}")
    for name, constraint in constraints.items():
        if constraint.static:
            static = op.attrs.get(constraint.static, IntArray(()))
            fits = isinstance(static, IntArray) and static.values.count(DYNAMIC) == len(groups[name])
            require(fits, op, f"expected one operand for each dynamic entry of '{constraint.static}'")
    return dict(groups)


def _result_groups(op: Op, definition: Definition) -> dict[str, Sequence[Value]]:
    """Only the last group of results can be a list."""
    groups: dict[str, Sequence[Value]] = {
        name: op.results[number : number + 1 if constraint.count == "one" else None]
        for number, (name, constraint) in enumerate(definition.results.items())
    }
    if sum(map(len, groups.values())) != len(op.results):
        raise op.error(f"requires {len(definition.results)} results, but has {len(op.results)}")
    return groups


def _verify_types(
    op: Op, kind: str, constraints: Mapping[str, TypeConstraint], groups: Mapping[str, Sequence[Value]]
) -> None:
    for name, constraint in constraints.items():
        values = groups[name]
        if len(values) != 1 and (constraint.count == "one" or (constraint.count == "optional" and values)):
            raise op.error(f"expects one {kind} '{name}', but has {len(values)}")
        for value in values:
            if not constraint.accepts(value.type):
                raise op.error(f"{kind} '{name}' must be {constraint.description}, but got '{value.type}'")
            if constraint.follows and groups[constraint.follows[0]]:
                expected = constraint.follows[1](groups[constraint.follows[0]][0].type)
                if value.type != expected:
                    other = constraint.follows[0]
                    problem = f"requires {kind} '{name}' to have type '{expected}', to match '{other}'"
                    raise op.error(f"{problem}, but got '{value.type}'")


def _verify_regions(op: Op) -> None:
    for number, region in enumerate(op.regions):
        single = len(region.blocks) <= 1
        if op.has(Trait.SINGLE_BLOCK) and not single:
            raise op.error(f"expects region #{number} to have 0 or 1 blocks")
        may_be_open = single and (op.has(Trait.NO_TERMINATOR) or not op.definition)
        for block in region.blocks:
            _verify_block(op, block, needs_terminator=not may_be_open)
            if any(target.region is not region for target in block.successors):
                raise block.terminator.error("branches to a block that is not in its own region")
            if region.blocks[0] in block.successors:
                raise op.error("entry block of region may not have predecessors")


def _verify_block(owner: Op, block: Block, needs_terminator: bool) -> None:
    for op in block.ops:
        if op.successors and op.next:
            raise op.error("has block successors, so it must terminate its parent block")
    last = block.last
    if needs_terminator and last is None:
        raise Error("empty block: expect at least a terminator", block.span or owner.span)
    if needs_terminator and last and last.definition and not last.has(Trait.TERMINATOR):
        error = Error(f"block with no terminator, has '{last.name}' as its last op", last.span)
        raise error.note(
            f"each block of '{owner.name}' must end with an op such as a return, a yield or a branch"
        )


# Round three: uses. Like MLIR, it does not look at the order of things in a block that never runs.


def _verify_uses(op: Op, dominance: Dominance) -> None:
    block = op.block
    if not op.operands or not block or not block.region:
        return
    if type(op.operands) is not Operands:
        raise op.error(f"has been given another list of operands. {Operands.advice}")
    for number, value in enumerate(op.operands):
        producer = value.producer
        if producer and producer.block is block and producer.is_before(op) and value in producer.results:
            continue
        if _is_gone(value, op):
            kind = "the result of an op" if producer else "a block argument"
            error = op.error(f"uses {value!r} as operand #{number}, which is {kind} that has been erased")
            raise error.note(
                "a clone keeps the operands of its original, unless its mapping has others for them"
            )
        if value.block is block and producer is None:
            continue
        if _is_undominated(value, op, dominance):
            raise dominance_error(Use(op, number))
        if wall := isolating_op(value, op):
            error = Error(f"'{op.name}' op using value defined outside the region", op.span)
            error.note(f"{value!r} is defined here", value.span)
            raise error.note("required by region isolation constraints", wall.span)


def _is_gone(value: Value, user: Op) -> bool:
    """Whether the value is no longer in the program that `user` is in."""
    if value.producer:
        is_listed = value.producer.block is not None and value in value.producer.results
    else:
        is_listed = value in value.block.arguments
    region = value.block.region if is_listed else None
    if region is None or region.op is None:
        return True
    if value.block is user.block or region.op.contains(user):
        return False
    *_, outermost = user.ancestors()
    return not outermost.contains(region.op)


def _is_undominated(value: Value, user: Op, dominance: Dominance) -> bool:
    block = user.block
    if not block or not block.region or dominance.is_defined_at(value, user):
        return False
    return block in dominance.tree(block.region).reachable or not value.block.owner.contains(user)


def undominated_use(root: Op) -> Use | None:
    """The first use that breaks the rule of dominance."""
    dominance = Dominance(root)
    uses = (use for op in root.walk() for use in op.uses() if use.value.owner.block or not use.value.producer)
    return next((use for use in uses if _is_undominated(use.value, use.op, dominance)), None)


def dominance_error(use: Use) -> DominanceError:
    """MLIR's message, followed by the reason."""
    error = DominanceError(
        f"operand #{use.number} does not dominate this use: {why_undominated(use)}", use.op.span
    )
    error.note(f"{use.value!r} is defined here", use.value.span)
    *_, outermost = use.op.ancestors()
    error.module = outermost if isinstance(outermost, Module) else None
    return error


def why_undominated(use: Use) -> str:
    *_, outermost = use.op.ancestors()
    value, names = use.value, Names(outermost)
    name, user = names[value], lift(use.op, value.block.region)
    if not isinstance(user, Op) or not user.block:
        return f"{name} is defined inside a region, and the use is outside that region"
    if user is value.producer:
        whose = "this op itself" if user is use.op else f"the '{user.name}' that this op is inside"
        return f"{name} is a result of {whose}"
    if user.block is value.block:
        return f"{name} is defined by a later op"
    steps = ["entry", *(names[block] for block in path_to(user.block, without=value.block)[1:])]
    if len(steps) > LONGEST_PATH:
        half = LONGEST_PATH // 2
        steps[half:-half] = [f"({count(len(steps) - LONGEST_PATH, 'more block')})"]
    where = f"{name} is defined in {names[value.block]}"
    if len(steps) == 1:
        return f"{where}, but the use is in the entry block, which runs first"
    return f"{where}, but the path {' -> '.join(steps)} reaches the use without passing through it"


def _verify_unique_symbols(table: Op) -> None:
    seen: dict[str, Op] = {}
    for op in table.body.ops:
        name = op.attrs.get("sym_name")
        if isinstance(name, str) and seen.setdefault(name, op) is not op:
            error = Error(f"redefinition of symbol named '{name}'", op.span)
            raise error.note("see existing symbol definition here", seen[name].span)
