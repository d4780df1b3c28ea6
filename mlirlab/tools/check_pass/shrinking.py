"""Making a program on which something goes wrong as small as we can.

Each way to simplify is a pattern that need not keep the program's meaning. A try is kept if the result is
valid and still goes wrong.
"""

from collections.abc import Callable, Iterator
from functools import partial

from mlirlab.analysis.verifier import verify
from mlirlab.dialects.cf.folds import go_straight_to, unused_argument
from mlirlab.dialects.scf.folds import unused_results
from mlirlab.interfaces.ops import DESTINATIONS, LOOP, loop_of, made_by
from mlirlab.ir import Error, FunctionType, Module, Op, Rewriter, Trait, Value, symbol_references
from mlirlab.parsing import parse
from mlirlab.queries import can_use
from mlirlab.transforms.cleanup import remove_unused

Try = Callable[[Op, Rewriter], object]
MOST_TRIES = 1_500


def shrink(module: Module, still_fails: Callable[[Module], object]) -> Module:
    """The smallest program found for which `still_fails` is true. Its functions keep their arguments."""
    seen = {str(module)}

    def attempt(place: Op, change: Try) -> Module | None:
        copies: dict[object, Op] = {}
        smaller = module.clone(copies)
        try:
            rewriter = Rewriter.before(copies[place])
            change(copies[place], rewriter)
            if not rewriter.deeds:
                return None
            remove_unused(rewriter.neighbours)
            verify(smaller)
            if (text := str(smaller)) in seen or len(seen) > MOST_TRIES:
                return None
            seen.add(text)
            return smaller if still_fails(smaller) else None
        except Error:
            return None

    for tries_for in removals, replacements, removals:
        has_shrunk = True
        while has_shrunk:
            has_shrunk, position = False, 0
            ops = _last_to_first(module)
            while position < len(ops):
                for change in tries_for(ops[position]):
                    if smaller := attempt(ops[position], change):
                        module, has_shrunk = smaller, True
                        ops = _last_to_first(module)
                        break
                else:
                    position += 1
    return parse(str(module))


def _last_to_first(module: Module) -> list[Op]:
    """An op comes before those inside it, so that a whole loop can go at once."""
    return list(module.walk(post_order=True))[-2::-1]


def removals(op: Op) -> Iterator[Try]:
    """Ways to do without the op, or without a part of it."""
    if op.name == "func.func":
        if op.previous or op.next:
            yield _erase
        for number in range(len(op.attrs["function_type"].results)):
            yield partial(_drop_result, number)
    elif op.successors:
        for number in range(len(op.successors)):
            yield partial(go_straight_to, number)
        yield _join_blocks
        yield unused_argument
    elif op.has(Trait.CONSTANT):  # it is plainer than an argument, so it goes only when it is unused
        yield _erase
    elif not op.has(Trait.TERMINATOR):
        for choice in range(3 if op.results else 1):
            yield partial(_bypass, choice)
        if op.name.startswith("scf."):
            for number in range(len(op.regions)):
                yield partial(_run_once, number)
        if op.name in ("scf.for", "scf.if"):
            yield unused_results
        if op.name == "scf.if":
            yield _drop_else


def replacements(op: Op) -> Iterator[Try]:
    """Ways to let one operand be an earlier value, after which the ops that made it may be unused."""
    for use in op.uses():
        if use.value.producer and not use.value.producer.has(Trait.CONSTANT):
            for choice in range(3):
                yield partial(_use_earlier, use.number, choice)


def _stand_ins(value: Value, user: Op) -> list[Value]:
    """Values of the same type that `user` could use: those that it was made from, and then plain ones."""
    op, function = value.owner, list(user.ancestors())[-2]
    offers = [use.value for use in DESTINATIONS[op](op)] if op in DESTINATIONS else []
    offers += sorted(op.operands, key=lambda operand: not made_by(operand, Trait.CONSTANT))
    for earlier in op.operands:
        offers += earlier.owner.operands if earlier.producer else []
    if function.name == "func.func":
        offers += [inner.result for inner in function.body.ops[:10] if inner.has(Trait.CONSTANT)]
        offers += function.body.arguments
    fitting = [offer for offer in dict.fromkeys(offers) if offer.type == value.type and offer is not value]
    fitting = [offer for offer in fitting if offer.owner.name != "tensor.empty"]  # it has no numbers to show
    return [offer for offer in fitting if can_use(offer, op) and can_use(offer, user)]


def _erase(op: Op, rewriter: Rewriter) -> None:
    rewriter.erase_op(op)


def _bypass(choice: int, op: Op, rewriter: Rewriter) -> None:
    for result in op.results:
        offers = _stand_ins(result, op) if result.uses else []
        if choice < len(offers):
            rewriter.replace_all_uses_with(result, offers[choice])
    rewriter.erase_op(op)


def _use_earlier(number: int, choice: int, op: Op, rewriter: Rewriter) -> None:
    offers = _stand_ins(op.operands[number], op)
    if choice < len(offers):
        rewriter.set_operand(op, number, offers[choice])


def _run_once(number: int, op: Op, rewriter: Rewriter) -> None:
    """One region takes the place of the op, as in a loop's first iteration."""
    blocks = op.regions[number].blocks
    if len(blocks) != 1 or blocks[0].terminator.name != "scf.yield":
        return
    end, arguments = blocks[0].terminator, []
    if op in LOOP:
        arguments = [op.operands[0], *(entry.init.value for entry in loop_of(op).iter_args)]
    rewriter.inline_block_before(blocks[0], op, arguments)
    rewriter.replace_op(op, end.operands)
    rewriter.erase_op(end)


def _drop_else(op: Op, rewriter: Rewriter) -> None:
    rewriter.erase_block(*op.regions[1].blocks)


def _join_blocks(op: Op, rewriter: Rewriter) -> None:
    """The rewriter refuses this if another branch leads there too."""
    if op.name == "cf.br":
        target, passed = op.successors[0], list(op.operands)
        rewriter.erase_op(op)
        rewriter.merge_blocks(target, rewriter.block, passed)


def _drop_result(number: int, function: Op, rewriter: Rewriter) -> None:
    type = function.attrs["function_type"]
    results = type.results[:number] + type.results[number + 1 :]
    rewriter.set_attribute(function, "function_type", FunctionType(type.inputs, results))
    rewriter.set_attribute(function, "res_attrs", None)
    for block in function.blocks:
        if block.terminator.name == "func.return":
            rewriter.erase_operand(block.terminator.use(number))


def without_unused_arguments(module: Module) -> Module:
    """Only a function that nothing calls loses them."""
    module = module.clone()
    called = {reference.path[-1] for reference in symbol_references(module)}
    for function in module.body.ops:
        if function.name == "func.func" and function.blocks and function.attrs["sym_name"] not in called:
            rewriter, entry = Rewriter.before(function), function.body
            if attributes := function.attrs.get("arg_attrs"):
                kept = tuple(attributes[each.index] for each in entry.arguments if each.uses)
                rewriter.set_attribute(function, "arg_attrs", kept or None)
            for argument in [each for each in entry.arguments if not each.uses]:
                rewriter.erase_argument(argument)
            inputs = tuple(argument.type for argument in entry.arguments)
            type = FunctionType(inputs, function.attrs["function_type"].results)
            rewriter.set_attribute(function, "function_type", type)
    return parse(str(module))
