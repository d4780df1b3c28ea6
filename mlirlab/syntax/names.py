"""Gives each value and block a name to be printed under, keeping the user's names wherever it can."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence

from mlirlab.ir import Block, Op, Region, Trait, Value

_VALID = re.compile(r"\d+|[A-Za-z$._-][\w$.-]*", re.ASCII)


class Names(dict[Value | Block, str]):
    """From each value and block under `root` to its name, such as `%sum`, `%r#1` or `^bb1`.

    As in the parser, a name is free again once its region ends. Values that a pass has made never
    take a name that the user wrote anywhere in the same function.
    """

    def __init__(self, root: Op) -> None:
        super().__init__()
        self._visible: set[str] = set()
        self._written: set[str] = set()
        self._attempts: Counter[str] = Counter()
        self._name_op(root, [], outermost=True)

    def __missing__(self, key: Value | Block) -> str:
        return repr(key)  # defined outside of what is being printed

    def _name_op(self, op: Op, scope: list[str], outermost: bool = False) -> None:
        outer = self._written, self._attempts
        if op.regions and (outermost or op.has(Trait.ISOLATED)):
            values = (value for inner in op.walk() for value in inner.defined_values())
            self._written = {value.name.partition("#")[0] for value in values if value.span and value.name}
            self._attempts = Counter()
        for region in op.regions:
            any_order = len(region.blocks) > 1 or op.has(Trait.GRAPH) or not op.definition
            self._name_region(region, any_order)
        self._written, self._attempts = outer
        self._name_results(op, scope)

    def _name_region(self, region: Region, any_order: bool) -> None:
        scope: list[str] = []
        labels: set[str] = set()
        for number, block in enumerate(region.blocks):
            label = block.name or f"bb{number}"
            while label in labels:
                label = f"bb{(number := number + 1)}"
            labels.add(label)
            self[block] = f"^{label}"
            for argument in block.arguments:
                self._name([argument], scope)
            if any_order:  # a use can come before its definition, so reserve all the names first
                for op in block.ops:
                    self._name_results(op, scope)
        for block in region.blocks:
            for op in block.ops:
                self._name_op(op, scope)
        self._visible.difference_update(scope)

    def _name_results(self, op: Op, scope: list[str]) -> None:
        if not op.results or op.results[0] in self:
            return
        for _, run in itertools.groupby(op.results, _wish):  # results that share one name, as in `%r:2`
            self._name(list(run), scope)

    def _name(self, values: Sequence[Value], scope: list[str]) -> None:
        name = wish = _wish(values[0])
        stem = "" if not wish or wish.isdecimal() else f"{wish}_"
        by_user = values[0].span is not None
        while not name or name in self._visible or (name in self._written and not (by_user and name == wish)):
            name = f"{stem}{self._attempts[stem]}"
            self._attempts[stem] += 1
        self._visible.add(name)
        scope.append(name)
        for index, value in enumerate(values):
            self[value] = f"%{name}#{index}" if len(values) > 1 else f"%{name}"


def _wish(value: Value) -> str:
    name = (value.name or "").partition("#")[0]
    if not name or _VALID.fullmatch(name):
        return name
    return "_" + re.sub(r"[^\w$.-]", "_", name, flags=re.ASCII)
