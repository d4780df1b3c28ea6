"""The rewrite from tensors to buffers. It visits definitions before uses, and each op rewrites itself."""

from collections.abc import Sequence
from dataclasses import replace

from mlirlab.analysis.bufferization.evidence import Analysis
from mlirlab.analysis.dominance import in_running_order
from mlirlab.interfaces.bufferizable import UNKNOWN, tensor_uses, tensors_of
from mlirlab.interfaces.layouts import can_cast
from mlirlab.interfaces.shapes import dynamic_sizes
from mlirlab.ir import (
    UNIT,
    Attribute,
    Builder,
    IntAttr,
    MemRefType,
    Module,
    Op,
    SymbolRef,
    Type,
    Use,
    Value,
    is_tensor,
    nearest_table,
    symbols,
    unique_name,
)
from mlirlab.transforms.bufferize.buffer_types import InferredTypes


class Repacking(str):
    """The reason for a copy that is made only to get another layout."""


class BufferRewriter:
    def __init__(self, module: Module, analysis: Analysis) -> None:
        self.module = module
        self.state = analysis.state
        self.types = InferredTypes(module, self.state)
        ops = list(module.walk())
        self.signatures = {
            op: s for op in ops if op.regions and (s := self.state.bufferizable(op).signature(op, self.types))
        }
        self.tensor_types = {use: use.value.type for op in ops for use in tensor_uses(op)}
        self.pending = (
            {use.op for use in self.tensor_types} | {value.owner for value in self.types} | {*self.signatures}
        )
        self.builder = Builder(module.body)
        alignment = self.state.options.buffer_alignment
        self.aligned = {"alignment": IntAttr(alignment)} if alignment else {}
        self.in_hand: Op = module
        self.origins: dict[Op, tuple[Op, str]] = {}
        """For each allocation and copy: the op that was being rewritten, and its reason if it gave one."""
        self._globals: dict[tuple[Op, Attribute], SymbolRef] = {}

    def rewrite_inside(self, owner: Op) -> None:
        for region in owner.regions:
            for op in (op for block in in_running_order(region) for op in block.ops):
                behaviour = self.state.bufferizable(op)
                if op in self.pending:
                    self.builder, self.in_hand = Builder.replacing(op), op
                    behaviour.rewrite(op, self)
                if op.regions:
                    self.rewrite_inside(op)
                if op in self.pending:
                    behaviour.finish(op)

    # What the behaviours build with

    def retype(self, op: Op) -> None:
        for value in tensors_of(op):
            value.type = self.types[value]

    def replace(self, op: Op, *buffers: Value) -> None:
        for result, buffer in zip(op.results, buffers, strict=True):
            if buffer.name is None:
                buffer.name, buffer.span = result.name, result.span
        op.replace_with(buffers)

    def allocate(self, type: Type, sizes: Sequence[Value]) -> Value:
        op = self.builder.create("memref.alloc", [type], attrs=self.aligned, dynamicSizes=sizes)
        self.origins[op] = self.in_hand, ""
        return op.result

    def copy(self, source: Value, target: Value, why: str = "") -> None:
        """`why` is for a copy that the analysis knows nothing of."""
        if source is not target:
            self.origins[self.builder.create("memref.copy", source=source, target=target)] = self.in_hand, why

    def convert(self, use: Use, type: Type) -> None:
        """Give an operand another layout: by a cast if that is certain to be right, or else by a copy."""
        if is_tensor(type):  # a branch in a function whose boundaries are left alone
            self.back_to_tensor(use)
        if not _always_fits(use.value.type, type) and isinstance(type, MemRefType):
            self.repack(use, replace(type, layout=None))
        if use.value.type != type:
            if not can_cast(use.value.type, type):
                raise use.op.error(f"needs a '{type}', and cannot get one from a '{use.value.type}'")
            use.set(self.builder.create("memref.cast", [type], source=use.value, name="cast").result)

    def repack(self, use: Use, type: Type) -> None:
        """Let an operand be a row-major copy of itself."""
        packed = self.allocate(type, dynamic_sizes(self.builder, use.value))
        packed.name = "packed"
        why = Repacking(
            f"{use.op.name} copies {use.value!r}: it needs a row-major buffer, and has a {use.value.type}"
        )
        self.origins[packed.owner] = self.in_hand, why
        self.copy(use.value, packed, why)
        use.set(packed)

    def constant(self, value: Attribute, type: Type) -> Value:
        """A read-only global with these contents. Equal constants share one."""
        table = nearest_table(self.builder.block.owner) or self.module
        if (table, value) not in self._globals:
            shape = str(type).removeprefix("memref<").removesuffix(">")
            name = unique_name(f"__constant_{shape}", symbols(table))
            attrs: dict[str, Attribute] = {"sym_name": name, "sym_visibility": "private", "type": type}
            attrs |= {"initial_value": value, "constant": UNIT, **self.aligned}
            Builder.at_start(table.body, self.builder.span).create("memref.global", attrs=attrs)
            self._globals[table, value] = SymbolRef((name,))
        symbol = self._globals[table, value]
        return self.builder.create("memref.get_global", [type], attrs={"name": symbol}).result

    def back_to_tensor(self, use: Use) -> None:
        buffer, origin = use.value, use.value.producer
        if origin and origin.name == "bufferization.to_buffer":
            use.set(origin.operands[0])
            if not buffer.uses:
                origin.erase()
        elif not is_tensor(buffer.type):
            type = self.tensor_types[use]
            use.set(self.builder.create("bufferization.to_tensor", [type], buffer=buffer).result)

    def keep_on_tensors(self, op: Op) -> None:
        """Put `to_tensor` in front of an unknown op, and `to_buffer` behind it."""
        for use in op.uses():
            if use in self.tensor_types:
                self.back_to_tensor(use)
        for value in tensors_of(op):
            uses = [use for use in value.uses if self.state.bufferizable(use.op) is not UNKNOWN]
            if uses:
                builder = Builder.after(op) if value.producer else Builder.at_start(value.block, op.span)
                buffer = builder.create("bufferization.to_buffer", [self.types[value]], tensor=value).result
                for use in uses:
                    use.set(buffer)


def _always_fits(source: Type, target: Type) -> bool:
    """A cast from `?` to a number is a promise that nobody checks, so it does not count."""
    if source == target or not isinstance(source, MemRefType) or not isinstance(target, MemRefType):
        return True
    given, wanted = source.strided, target.strided
    if not given or not wanted or not can_cast(source, target):
        return False
    pairs = zip((given.offset, *given.strides), (wanted.offset, *wanted.strides), strict=True)
    return all(a is not None or b is None for a, b in pairs)
