"""Which op of one version of a program is which op of another, and so which touch is which.

An op keeps its identity when it is cloned or rewritten. Where that does not help, as for two programs that
were parsed apart, ops are paired by their structure.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from mlirlab.interfaces.ops import DESTINATIONS, LOOP, STRUCTURED, VIEW, constant_int, loop_of
from mlirlab.interfaces.subsets import EXTRACTION, INSERTION
from mlirlab.ir import BlockArgument, Op, Result, ShapedType, Trait, Value, is_memref
from mlirlab.scene.cells import Touch
from mlirlab.scene.run import Run

_KINDS = {
    **dict.fromkeys(("tensor.extract", "memref.load", "affine.load"), "read"),
    **dict.fromkeys(("tensor.insert", "memref.store", "affine.store"), "write"),
    "memref.copy": "move",
}


def kind_of(op: Op) -> str:
    """What an op has in common with the op that it becomes on buffers."""
    if op in STRUCTURED:
        return "loops"
    return "move" if op in INSERTION else _KINDS.get(op.name, op.name)


class Key(NamedTuple):
    """The same for a touch and its twin in another version."""

    op: int
    kind: str
    fills_new_buffer: bool
    counters: tuple[int, ...]
    on_gpu: tuple[int, ...]
    writes: bool
    number: int
    """Among the touches that agree in all of the above."""
    size: int


class Pairing:
    """Numbers the ops of several versions, so that ops which stand for each other have one number."""

    def __init__(self, modules: Sequence[Op]) -> None:
        self._numbers: dict[int, int] = {}
        self._keys: dict[Run, dict[Touch, Key]] = {}
        earlier: list[list[Op]] = []
        for module in modules:
            ops = [op for op in module.walk() if _touches_cells(op)]
            for others in earlier:
                self._pair(ops, others)
            for op in module.walk():
                self._numbers.setdefault(op.identity, len(self._numbers))
            earlier.append(ops)

    def number(self, op: Op) -> int:
        return self._numbers.setdefault(op.identity, len(self._numbers))

    def keys(self, run: Run) -> dict[Touch, Key]:
        if run not in self._keys:
            seen: Counter[Hashable] = Counter()
            keys = self._keys[run] = {}
            for touch in (touch for touch in run.touches if touch.role != "start"):
                on_gpu = touch.thread.path if "block" in touch.thread.kinds else ()
                counters = tuple(number for _, number in touch.counters)
                place = self.number(touch.op), kind_of(touch.op), touch.fills_new_buffer, counters, on_gpu
                seen[place, touch.writes] += 1
                keys[touch] = Key(*place, touch.writes, seen[place, touch.writes], touch.size)
        return self._keys[run]

    def twins(self, run: Run, other: Run) -> dict[Touch, Touch]:
        theirs = {key: touch for touch, key in self.keys(other).items()}
        return {touch: theirs[key] for touch, key in self.keys(run).items() if key in theirs}

    def _pair(self, ops: list[Op], others: list[Op]) -> None:
        """From the most telling likeness to the least. Alike ops are paired in the order of the text."""
        for likeness in _by_name, _by_operands, _by_source, kind_of:
            taken = {self._numbers.get(op.identity) for op in ops}
            ours, theirs = defaultdict(list), defaultdict(list)
            for op in (op for op in ops if op.identity not in self._numbers):
                ours[likeness(op)].append(op)
            for op in (op for op in others if ours and self._numbers[op.identity] not in taken):
                theirs[likeness(op)].append(op)
            for alike, group in ours.items():
                is_sure = len(group) == len(theirs[alike]) or likeness in (_by_name, _by_operands)
                for op, twin in zip(group, theirs[alike] if alike and is_sure else (), strict=False):
                    self._numbers.setdefault(op.identity, self._numbers[twin.identity])


def _touches_cells(op: Op) -> bool:
    if op.name == "memref.copy" and op.previous and op.previous.name == "memref.alloc":
        return False  # a copy that bufferization has added stands for no op
    moves_nothing = op in VIEW or op in EXTRACTION or op.has(Trait.TERMINATOR) or op.has(Trait.DIM)
    return not moves_nothing and any(isinstance(value.type, ShapedType) for value in op.operands)


def _by_name(op: Op) -> Hashable:
    """A name that somebody chose. MLIR's own are numbered."""
    name = op.results[0].name if op.results else None
    return (kind_of(op), name) if name and not re.search(r"(^|_)\d+$", name) else None


def _by_operands(op: Op) -> Hashable:
    scalars = [value for value in op.operands if not isinstance(value.type, ShapedType)]
    return _by_source(op), tuple(_describe(value, depth=3) for value in scalars)


def _by_source(op: Op) -> Hashable:
    shaped = [value for value in op.operands if isinstance(value.type, ShapedType)]
    return kind_of(op), op.name if op in STRUCTURED else "", tuple(map(_argument_behind, shaped))


def _describe(value: Value, depth: int) -> Hashable:
    """How a number is computed."""
    if isinstance(value, BlockArgument):
        return value.index, sum(1 for _ in value.owner.ancestors())
    op = value.owner
    operands = (it for it in op.operands if depth and not isinstance(it.type, ShapedType))
    return kind_of(op), constant_int(value), tuple(_describe(operand, depth - 1) for operand in operands)


def _argument_behind(value: Value, most_steps: int = 20) -> int | None:
    """The function's argument that a tensor or a memref is a view, an update or a copy of."""
    for _ in range(most_steps):
        op = value.owner
        carried = (
            [it for it in loop_of(op).iter_args if value in (it.argument, it.result)] if op in LOOP else []
        )
        if carried:
            value = carried[0].init.value
        elif not isinstance(value, Result):
            return op.body.arguments.index(value) if value in op.body.arguments else None
        elif op in DESTINATIONS and value.index < len(DESTINATIONS[op](op)):
            value = DESTINATIONS[op](op)[value.index].value
        elif op in VIEW or op in EXTRACTION or op.has(Trait.CAST):
            value = op.operands[0]
        elif is_memref(value.type) and op.next and op.next.name == "memref.copy":
            value = op.next.operands[0]
        else:
            break
    return None
