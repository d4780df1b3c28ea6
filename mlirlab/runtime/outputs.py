"""All that the world outside a function can see of two runs, side by side."""

from collections.abc import Iterator
from typing import NamedTuple

from mlirlab.interfaces.ops import STRUCTURED, effects
from mlirlab.interfaces.semantics.constants import constant_array
from mlirlab.interfaces.semantics.values import Tensor
from mlirlab.ir import DenseAttr, Op, Trait, Use, Value, is_memref, is_tensor
from mlirlab.runtime.arguments import signature
from mlirlab.runtime.running import Outcome


class Pair(NamedTuple):
    """One output, as the first program leaves it and as the second does."""

    kind: str
    """`result`, `argument`, `global`, or `call` for what a declared function could read."""
    number: int
    """Of the result, the argument or the call."""
    wanted: Tensor
    got: Tensor


def moved_results(first: Op, second: Op) -> list[int]:
    """The numbers of the results that `--buffer-results-to-out-params` has turned into last parameters."""
    a, b = signature(first), signature(second)
    shaped = [number for number, type in enumerate(a.results) if is_tensor(type) or is_memref(type)]
    added = b.inputs[len(a.inputs) :]
    return shaped if len(added) == len(shaped) and all(map(is_memref, added)) else []


class Outputs:
    """Pairs the outputs of the runs of two functions."""

    def __init__(self, first: Op, second: Op) -> None:
        self.first, self.moved = first, moved_results(first, second)
        modules = first.parent or first, second.parent or second
        self.ours, self.theirs = ({op.attrs["sym_name"]: op for op in _symbols(each)} for each in modules)
        self.read_globals = {name for module in modules for name in _read_globals(module)}

    def results(self, actual: Outcome) -> list[Tensor]:
        """The second function's, with those that have become parameters back in their places."""
        results = list(actual.results or ())
        if actual.function is not self.first:
            for parameter, number in enumerate(self.moved, len(self.first.body.arguments)):
                results.insert(number, actual.final(parameter))
        return results

    def pairs(self, expected: Outcome, actual: Outcome) -> dict[str, Pair]:
        """By name. The buffer of an argument that was a tensor is free to overwrite, so it is left out."""
        pairs = {}
        calls = zip(expected.machine.outside.calls, actual.machine.outside.calls, strict=False)
        for number, (ours, theirs) in enumerate(calls, 1):
            for label in ours.seen:
                if label in theirs.seen:
                    name = f"{label} {'of' if label.startswith('argument') else 'at'} call {number}"
                    pair = Pair("call", number, ours.seen[label], theirs.seen[label])
                    pairs[f"{name}, to @{ours.callee},"] = pair
        for number, results in enumerate(zip(expected.results or (), self.results(actual), strict=False)):
            pairs[f"result {number}"] = Pair("result", number, *results)
        attributes, buffers = self.first.attrs.get("arg_attrs", ()), expected.buffers
        for number, parameter in enumerate(self.first.body.arguments):
            kept = bool(attributes) and attributes[number].get("bufferization.writable") is False
            if number in buffers or (kept and number in actual.buffers):
                pair = Pair("argument", number, expected.final(number), actual.final(number))
                pairs[f"argument {number} ({parameter!r})"] = pair
        return pairs | dict(self._globals(expected, actual))

    def _globals(self, expected: Outcome, actual: Outcome) -> Iterator[tuple[str, Pair]]:
        """A private global counts only if the program can read what an earlier call left in it."""
        touched = {op.attrs["sym_name"] for outcome in (expected, actual) for op in outcome.machine.globals}
        for name, op in self.ours.items():
            other = self.theirs.get(name)
            if name not in touched or "constant" in op.attrs or (other and other.name != op.name):
                continue
            if op.attrs.get("sym_visibility") == "private" and name not in self.read_globals:
                continue
            wanted, got = _global_after(op, expected), _global_after(other, actual) if other else None
            if got is None and op in expected.machine.globals:
                got = expected.machine.globals[op].buffer.allocation.start
            if wanted is not None and got is not None:
                yield f"@{name}", Pair("global", 0, wanted, got)


def prints_the_same(expected: Outcome, actual: Outcome) -> bool:
    """Under another schedule, threads may print in another order."""
    if expected.schedule == actual.schedule:
        return "".join(expected.machine.output) == "".join(actual.machine.output)
    return sorted("".join(expected.machine.output)) == sorted("".join(actual.machine.output))


def _symbols(module: Op) -> list[Op]:
    return [op for op in module.walk() if "sym_name" in op.attrs]


def _global_after(op: Op, outcome: Outcome) -> Tensor | None:
    """What the global holds, whether or not the run has touched it."""
    if op in outcome.machine.globals:
        return outcome.machine.globals[op].live
    initial = op.attrs.get("initial_value")
    return Tensor(constant_array(initial, op)) if isinstance(initial, DenseAttr) else None


def _read_globals(module: Op) -> Iterator[str]:
    for op in module.walk():
        if op.name == "memref.get_global" and _may_be_read(op.result):
            yield op.attrs["name"].path[-1]


def _may_be_read(memref: Value) -> bool:
    """Whether anything may see what it held before this call."""
    for use in memref.uses:
        views = [result for result in use.op.results if is_memref(result.type)]
        if use.op.has(Trait.DIM) or (views and use.op.has(Trait.PURE)):
            if any(map(_may_be_read, views)):
                return True
        elif not _only_writes(use) and not _reads_back(use.op):
            return True
    return False


def _only_writes(use: Use) -> bool:
    if use.op in STRUCTURED:
        return not STRUCTURED[use.op](use.op).reads(use)
    return effects(use.op) == {"write"} or (use.op.name == "memref.copy" and use.number == 1)


def _reads_back(op: Op) -> bool:
    """Whether it loads the very element that an earlier op of its block has stored."""
    if op.name != "memref.load" or op.block is None:
        return False
    stores = [each for each in op.block.ops[: op.block.ops.index(op)] if each.name == "memref.store"]
    return any(list(store.operands[1:]) == list(op.operands) for store in stores)
