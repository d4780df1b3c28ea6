"""Every allocation and every copy that is left after `--one-shot-bufferize --cse --canonicalize`.

The list is read off the program on buffers, so it cannot miss a kind. Each op in it is then traced back
to what made it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from mlirlab import releases
from mlirlab.analysis.bufferization.evidence import Analysis, Copy
from mlirlab.analysis.bufferization.yields import stray_yields, yield_errors
from mlirlab.analysis.sizes import Amount, bytes_text
from mlirlab.interfaces.ops import STRUCTURED
from mlirlab.ir import Diagnostic, Module, Op, Value, count, is_memref
from mlirlab.ir.collector import collector_paused
from mlirlab.syntax.frames import Frame, frames_of, own_frame
from mlirlab.syntax.printer import print_without_weights
from mlirlab.tools.account.calls import Meter, function_of
from mlirlab.tools.account.causes import (
    NEW_TENSOR,
    WRITTEN,
    cause_of_copy,
    cause_of_new_tensor,
    cause_of_op,
    writer_of,
)
from mlirlab.transforms.bufferize import analyze
from mlirlab.transforms.bufferize.buffer_types import InferredTypes
from mlirlab.transforms.bufferize.copies import insert_copies
from mlirlab.transforms.bufferize.hazards import Fault, faults
from mlirlab.transforms.bufferize.rewriter import BufferRewriter
from mlirlab.transforms.cleanup import simplify
from mlirlab.transforms.steps import Recorder

Key = TypeVar("Key")
JSON_VERSION = 1
IS_COPY = {"memref.alloc": [False], "memref.copy": [True], "bufferization.clone": [False, True]}
"""The ops that are listed. Each has one item for each entry here."""
BLANKS = ("tensor.empty", "bufferization.alloc_tensor")


@dataclass(frozen=True, eq=False)
class Item:
    """One allocation or one copy. A `bufferization.clone` is both, and so has two items."""

    op: Op
    """In the program on buffers."""
    origin: Op
    """The op of the tensor program that it is there for."""
    copy: Copy | None
    """The decision behind it, if an operand could not be in place."""
    cause: str
    reason: str
    is_copy: bool
    size: Amount
    """In bytes, each time that it runs. Of tiles that differ, it is the largest."""
    runs: Amount
    """In one call of the entry function."""
    total: Amount
    """The bytes of all those runs."""
    writer: Op | None = None
    """For a `tensor.empty` and its like, the op of the tensor program whose result goes there."""

    @property
    def frame(self) -> Frame | None:
        """The line of the model that it is there for, if the program has locations."""
        return (self.writer and own_frame(self.writer)) or own_frame(self.origin)

    @property
    def line(self) -> int | None:
        return self.origin.span.line if self.origin.span else None

    @property
    def place(self) -> str:
        return f"line {self.line}" + (f" ({self.frame})" if self.frame else "")

    @property
    def bytes(self) -> int | None:
        return self.size.number

    @property
    def function(self) -> str | None:
        function = function_of(self.origin)
        return function.attrs["sym_name"] if function else None

    def data(self) -> dict[str, Any]:
        return {
            **{name: getattr(self, name) for name in ("line", "function", "cause", "reason", "bytes")},
            "op": self.origin.name,
            "writer": self.writer
            and {"op": self.writer.name, "line": self.writer.span and self.writer.span.line},
            "location": self.frame and self.frame._asdict(),
            "frames": [frame._asdict() for frame in frames_of(self.writer or self.origin)],
            "bytes_formula": str(self.size),
            "times": self.runs.number,
            "times_formula": str(self.runs),
            "total": self.total.number,
        }

    def __repr__(self) -> str:
        size = f"{self.size} bytes" if self.bytes is None else bytes_text(self.bytes)
        size = size if self.total.number == (self.size * self.runs).number else f"up to {size}"
        return f"{size}{'' if self.runs == Amount() else f', {self.runs} times'}: {self.reason}"


@dataclass(frozen=True)
class Total:
    """Of some items."""

    count: int
    bytes: int
    """Of those whose size and number of runs are known."""
    dynamic: int
    """How many others there are."""
    weight: int
    """A guess at the bytes of all."""

    @staticmethod
    def of(amounts: Iterable[Amount]) -> Total:
        amounts = list(amounts)
        known = [amount.factor for amount in amounts if not amount.unknowns]
        weight = sum(amount.guess for amount in amounts)
        return Total(len(amounts), sum(known), len(amounts) - len(known), weight)

    @property
    def number(self) -> int | None:
        return None if self.dynamic else self.bytes

    @property
    def size(self) -> str:
        if self.dynamic == self.count and self.count:
            return "dynamic size"
        return bytes_text(self.bytes) + (f" and {self.dynamic} of dynamic size" if self.dynamic else "")


class Cost(NamedTuple):
    """What a rewrite should lower, the most important first."""

    refused: int
    """How many tensors MLIR does not let their loops yield."""
    copies: int
    copied_bytes: int
    allocated_bytes: int
    allocations: int

    def is_better_than(self, other: Cost) -> bool:
        """More bytes may be copied only so that MLIR accepts the program."""
        return self < other and (self.refused < other.refused or self.copied_bytes <= other.copied_bytes)


@dataclass(frozen=True, repr=False)
class Account:
    analysis: Analysis
    buffers: Module
    """The program on buffers, cleaned up."""
    items: tuple[Item, ...]
    """In the order of the program."""
    everything: tuple[Item, ...]
    """The same, or more if this is a part of an account."""
    meter: Meter
    heaps: dict[bool, Any] = field(default_factory=dict, compare=False)
    """What `lifetimes.heap` has worked out so far."""

    @cached_property
    def text(self) -> str:
        """The program on tensors, for a diff."""
        return print_without_weights(self.analysis.module)

    @cached_property
    def item_of(self) -> dict[Op, Item]:
        return {item.op: item for item in self.everything}

    @property
    def copies(self) -> list[Item]:
        return [item for item in self.items if item.is_copy]

    @property
    def allocations(self) -> list[Item]:
        return [item for item in self.items if not item.is_copy]

    @cached_property
    def copied(self) -> Total:
        return Total.of(item.total for item in self.copies)

    @cached_property
    def allocated(self) -> Total:
        return Total.of(item.total for item in self.allocations)

    def written_by(self, name: str) -> Total:
        """A `linalg.fill` or a `linalg.copy` takes no less time than a copy for writing the same bytes."""
        ops = [op for op in self._writers if op.name == name]
        return Total.of(self.meter.measure(op, op.operands[1:])[2] for op in ops)

    @cached_property
    def written(self) -> Total:
        """What the copies and the linalg ops write, in one call. Stores of single elements are left out."""
        outputs = [use for op in self._writers for use in STRUCTURED[op](op).outputs]
        results = (self.meter.measure(use.op, [use.value])[2] for use in outputs if is_memref(use.value.type))
        return Total.of([*results, *(item.total for item in self.copies)])

    @cached_property
    def _writers(self) -> list[Op]:
        return [op for op in self.buffers.walk() if op in STRUCTURED]

    @cached_property
    def refused_ops(self) -> list[Op]:
        """With any of these, MLIR does not bufferize the program."""
        return self.analysis.refused_ops() if self.unknown_ops else []

    @cached_property
    def spaces(self) -> dict[Value, str | None]:
        """The memory space of each tensor. It is empty for a program that names none."""
        if not any(op.name.startswith("bufferization.") for op in self.analysis.module.walk()):
            return {}
        types = InferredTypes(self.analysis.module, self.analysis.state)
        return {value: types.space(value) for value in types}

    @cached_property
    def unknown_ops(self) -> list[Op]:
        """With any of these, the account is incomplete."""
        return self.analysis.unknown_ops()

    @cached_property
    def doubts(self) -> list[Fault]:
        """Where MLIR's reasoning is wrong, with or without harm."""
        return faults(self.analysis)

    @property
    def faults(self) -> list[Fault]:
        """Where MLIR may miscompile the program."""
        return [fault for fault in self.doubts if fault.does_harm]

    @property
    def warnings(self) -> list[Diagnostic]:
        return [fault.warning for fault in self.doubts]

    @cached_property
    def cost(self) -> Cost:
        analysis, refused = self.analysis, 0
        if any(yield_errors(analysis)):
            refused = sum(
                len(stray_yields(analysis.state, op)) for op in analysis.module.walk() if op.regions
            )
        copied, allocated = self.copied, self.allocated
        return Cost(refused, copied.count, copied.weight, allocated.weight, allocated.count)

    def within(self, function: str) -> Account:
        """What the function itself allocates and copies in one call."""
        whole = account_of(self.analysis, function)
        return replace(whole, items=tuple(item for item in whole.items if item.function == function))

    def by_cause(self) -> dict[str, Account]:
        """The causes with the most bytes come first."""
        return self._grouped(lambda item: item.cause)

    def by_source(self) -> dict[Frame | None, Account]:
        """The same for each line of the model. The items that have no location are under None."""
        return self._grouped(lambda item: item.frame and item.frame._replace(column=None))

    def _grouped(self, key: Callable[[Item], Key]) -> dict[Key, Account]:
        groups = defaultdict(list)
        for item in self.items:
            groups[key(item)].append(item)
        parts = {name: replace(self, items=tuple(items)) for name, items in groups.items()}
        return dict(sorted(parts.items(), key=lambda part: -part[1].copied.weight - part[1].allocated.weight))

    def data(self) -> dict[str, Any]:
        """What `mlirlab explain --json` prints."""
        return {
            "version": JSON_VERSION,
            "complete": not self.unknown_ops,
            "refused": bool(self.refused_ops or self.cost.refused),
            "copies": [item.data() for item in self.copies],
            "allocations": [item.data() for item in self.allocations],
        }

    def __repr__(self) -> str:
        copies = count(self.copied.count, "copy", "copies")
        parts = ((copies, self.copied), (count(self.allocated.count, "allocation"), self.allocated))
        told = [f"{what} ({total.size})" for what, total in parts if total.count]
        return " and ".join(told) or "no copy and no allocation"


@collector_paused()
def account(module: Module, release: int | releases.Release = 22, **options: Any) -> Account:
    """What bufferizing would allocate and copy, and why. The options are those of `bufferize`."""
    return account_of(analyze(module, release, **options))


@collector_paused()
def account_of(analysis: Analysis, entry: str | None = None) -> Account:
    """`entry` is the function that is called once. By default it is @main, or one that nothing calls."""
    clones: dict[Any, Any] = {}
    buffers = analysis.module.clone(clones)
    originals = {clone: op for op, clone in clones.items() if isinstance(op, Op)}
    quiet = Recorder(buffers, keep_steps=False)
    inserted = insert_copies(analysis, buffers, quiet)
    rewriter = BufferRewriter(buffers, analysis)
    rewriter.rewrite_inside(buffers)
    simplify(buffers, quiet, fold=False, merge=True)
    simplify(buffers, quiet, fold=True, merge=False)

    items, meter = [], Meter(buffers, entry)
    for op in buffers.walk():
        if op.name not in IS_COPY:
            continue
        maker, why = rewriter.origins.get(op, (op, ""))
        writer = None
        if copy := inserted.get(maker):
            origin, (cause, reason) = copy.use.op, cause_of_copy(analysis, copy)
            writer = origin if copy.use.value.owner.name in BLANKS else None
        elif maker is op:
            origin, cause, reason = originals[op], WRITTEN, f"the program has a {op.name}"
        else:
            origin = originals[maker]
            cause, reason = cause_of_op(analysis, origin, why, op.name == "memref.copy")
            if (
                cause == NEW_TENSOR
                and origin.name in BLANKS
                and (writer := writer_of(analysis, origin.result))
            ):
                cause, reason = cause_of_new_tensor(origin, writer)
        amounts = meter.measure(op, [*op.results, *op.operands] if op.name != "memref.alloc" else op.results)
        items += [
            Item(op, origin, copy, cause, reason, is_copy, *amounts, writer) for is_copy in IS_COPY[op.name]
        ]
    return Account(analysis, buffers, tuple(items), tuple(items), meter)
