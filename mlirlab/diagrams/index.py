"""Names for the parts of a program: one for people, and a key that ties pictures to listings."""

from functools import cached_property
from typing import TypeAlias

from mlirlab.ir import Block, Error, Module, Op, Use, Value
from mlirlab.syntax import Listing, listing
from mlirlab.syntax.names import Names

Part: TypeAlias = Op | Value | Block | Use
Focus: TypeAlias = Part | str | int | None


class Index:
    """Keys count parts in program order, so two readings of the same text give the same keys."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.names = Names(module)
        self.keys: dict[Part, str] = {}
        for op in module.walk():
            self._add(op, "op")
            for use in op.uses():
                self._add(use, "use")
            for result in op.results:
                self._add(result, "value")
            for block in op.blocks:
                self._add(block, "block")
                for argument in block.arguments:
                    self._add(argument, "value")
        self.parts = {key: part for part, key in self.keys.items()}

    @cached_property
    def listing(self) -> Listing:
        return listing(self.module)

    def _add(self, part: Part, kind: str) -> None:
        self.keys[part] = f"{kind}{len(self.keys)}"

    def keys_of(self, *parts: Part) -> list[str]:
        return [self.keys[part] for part in parts]

    def name(self, part: Part) -> str:
        """What the program's text calls this part."""
        if isinstance(part, Use):
            return self.name(part.value)
        if isinstance(part, Value):
            return self.names[part]
        if isinstance(part, Block):
            return self._block_name(part)
        symbol = part.attrs.get("sym_name")
        return f"{part.name} @{symbol}" if isinstance(symbol, str) else part.name

    def _block_name(self, block: Block) -> str:
        assert block.region
        if block is not block.region.blocks[0]:
            return self.names[block]
        owner = block.owner
        if isinstance(symbol := owner.attrs.get("sym_name"), str):
            return f"@{symbol} entry"
        which = f"region {owner.regions.index(block.region) + 1}" if len(owner.regions) > 1 else "body"
        return f"{short_name(owner)} {which}"

    def function_around(self, block: Block | None) -> Op:
        """The outermost op around `block` short of the module, or else the module."""
        around = list(block.owner.ancestors()) if block else []
        return around[-2] if len(around) > 1 else self.module

    def find(self, focus: Focus) -> Part | None:
        """The part that `focus` stands for: itself, a key, a name such as `%sum`, or a line number."""
        if focus is None:
            return None
        if isinstance(focus, str) and focus.isdecimal():
            focus = int(focus)
        if isinstance(focus, int):
            inner = (op for op in self.module.walk() if op is not self.module)
            found: Part | None = next((op for op in inner if op.span and op.span.line == focus), None)
        elif isinstance(focus, str):
            parts = (part for part in self.keys if not isinstance(part, Use))
            named = (part for part in parts if focus in self.name(part).split(" ", 1))
            found = self.parts.get(focus) or next(named, None)
        else:
            found = focus if focus in self.keys else None
        if found is None:
            what = f"op on line {focus}" if isinstance(focus, int) else repr(focus)
            raise Error(f"the program has no {what}; name a %value, a ^block, an @function or a line")
        return found


def short_name(op: Op) -> str:
    """An op's name, or its last part if it is as long as `scf.forall.in_parallel`."""
    return op.name.rpartition(".")[2] if len(op.name) > 20 else op.name
