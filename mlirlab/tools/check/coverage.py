"""Which branches, loop counts and outcomes of comparisons the runs of a program have seen."""

import math
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from mlirlab.analysis.bufferization.decisions import mention
from mlirlab.interfaces.ops import LOOP, STRUCTURED, loop_of
from mlirlab.interfaces.semantics.protocol import MEANING
from mlirlab.ir import I1, INDEX, Block, Op, Trait, Value, is_memref
from mlirlab.runtime.record import Execution, Record


def input_dependent(scope: Op) -> set[Value]:
    """The values that an argument may affect. Whatever is read from memory counts."""
    found: set[Value] = set()

    def visit(op: Op) -> None:
        depends = any(operand in found or is_memref(operand.type) for operand in op.operands)
        fixed: Sequence[Value] = ()
        if op in LOOP and not _bounds(op) & found:
            fixed = loop_of(op).induction_variables
        for block in op.blocks:
            if depends or op not in LOOP:
                found.update(argument for argument in block.arguments if argument not in fixed)
            for inner in block.ops:
                visit(inner)
                depends |= any(result in found for result in inner.results)
        if depends:
            found.update(op.results)

    visit(scope)
    return found


def _bounds(loop: Op) -> set[Value]:
    carried = {entry.init.number for entry in loop_of(loop).iter_args}
    return {use.value for use in loop.uses() if use.number not in carried}


def arithmetic(function: Op, dependent: set[Value]) -> set[tuple[str, ...]]:
    """The kinds of computation on the inputs' values. A pass that only moves data or loops keeps them."""
    ops = list((function.parent or function).walk())
    takes_indices = any(parameter.type == INDEX for parameter in function.body.arguments)
    takes_indices |= any(op.name.startswith("arith.index_cast") and op.result.type == INDEX for op in ops)
    found = set()
    for op in ops:
        if not (_computes(op) and op.results[0] in dependent):
            continue
        if takes_indices or any(value.type != INDEX for value in (*op.operands, *op.results)):
            found.add((op.name, str(op.attrs), *(_origin(operand, function) for operand in op.operands)))
    return found


def _computes(op: Op) -> bool:
    meaning = MEANING.get(op)
    return bool(meaning and meaning.elementwise and op.results)


def _origin(value: Value, function: Op) -> str:
    """Which constant or scalar parameter it is, or which kind of op computes it; otherwise only its type."""
    if value.producer and value.producer.has(Trait.CONSTANT):
        return str(value.producer.attrs.get("value"))[:200]
    if value.producer and _computes(value.producer):
        return f"{value.producer.name} {value.type}"
    if value in function.body.arguments:
        return f"parameter {function.body.arguments.index(value)}"
    return str(value.type)


class Coverage:
    def __init__(self, module: Op) -> None:
        self.dependent = input_dependent(module)
        self.seen: set[Hashable] = set()
        """Blocks; loops and branches with their rounds, up to 2; comparisons with their gap's sign."""
        self.gaps: dict[Op, float] = {}
        """For each comparison, its second operand less its first, where they came closest in the last run."""
        self.watched: set[Op] = set()
        self._blocks: list[Block] = []
        self._wanted: list[tuple[Op, int]] = []
        for op in module.walk():
            self._plan(op)

    def _plan(self, op: Op) -> None:
        meaning = MEANING.get(op)
        for region in op.regions:
            self._blocks += region.blocks if meaning and meaning.suspends else region.blocks[1:]
        if any(outer in STRUCTURED for outer in op.ancestors()):
            return  # the body of a linalg op runs on whole arrays at once
        outcomes: Sequence[int] = ()
        if op in LOOP:
            if _bounds(op) & self.dependent:
                outcomes = (0, 1, 2)
        elif op.name == "scf.while":
            outcomes = (1, 2)
        elif op.regions and not op.regions[-1].blocks and op.operands:
            outcomes = (0,)  # a conditional with no `else`
        elif "predicate" in op.attrs and op.results[0].type == I1 and op.results[0] in self.dependent:
            outcomes = (-1, 0, 1)
        if outcomes:
            self.watched.add(op)
            self._wanted += [(op, outcome) for outcome in outcomes]

    def learn(self, record: Record) -> None:
        """Add what one run has done. Its record must have watched the ops in `watched`."""
        self.seen |= record.blocks
        self.gaps = {}
        for execution in record.timeline:
            if not isinstance(execution, Execution) or (op := execution.op) not in self.watched:
                continue
            if op.regions:
                self.seen.add((op, min(2, execution.rounds)))
            elif all(isinstance(operand, int | np.generic) for operand in execution.operands):
                first, second = (
                    each if isinstance(each, int) else float(each) for each in execution.operands
                )
                if math.isfinite(gap := second - first):
                    self.seen.add((op, (gap > 0) - (gap < 0)))
                    self.gaps[op] = min(gap, self.gaps.get(op, gap), key=abs)

    def missed(self) -> list[tuple[Op, int]]:
        """The outcomes that no run has had, of the ops that some run has reached."""
        return [pair for pair in self._wanted if pair not in self.seen and pair[0].block in self.seen]

    def missed_blocks(self) -> list[Block]:
        """The outermost ones: those beside or just inside a block that has run."""
        missed = []
        for block in self._blocks:
            owner = block.owner
            is_reached = owner.block in self.seen or owner.regions[0].blocks[0] in self.seen
            if is_reached and block not in self.seen:
                missed.append(block)
        return missed

    def gaps_in_words(self) -> Iterator[str]:
        """What was never exercised, each with its line."""
        for block in self.missed_blocks():
            if block.owner in LOOP:
                yield f"the body of {mention(block.owner)} never ran"
            elif block.ops[0].span:
                yield f"the branch of {mention(block.owner)} to line {block.ops[0].span.line} was never taken"
            else:
                yield f"a branch of {mention(block.owner)} was never taken"
        for op, outcome in self.missed():
            if not op.regions or op.regions[0].blocks[0] not in self.seen:
                continue
            if outcome == 2:
                yield f"{mention(op)} never ran twice"
            elif outcome == 0 and op not in LOOP:
                yield f"the condition of {mention(op)} was never false"
