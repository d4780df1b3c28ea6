"""Symbols: ops such as functions, which are referred to by name and not through a value."""

from collections.abc import Container, Iterator

from mlirlab.ir.attributes import Attribute, DictAttr, SymbolRef
from mlirlab.ir.core import Op
from mlirlab.ir.definition import Trait


def symbols(table: Op) -> dict[str, Op]:
    """The symbols directly inside a module, by name."""
    ops = (op for block in table.blocks for op in block.ops)
    return {op.attrs["sym_name"]: op for op in ops if isinstance(op.attrs.get("sym_name"), str)}


def nearest_table(op: Op) -> Op | None:
    return next((outer for outer in op.ancestors() if outer.has(Trait.SYMBOL_TABLE)), None)


class SymbolTables:
    """Looks symbols up, reading each module only once. Make a new one after adding a symbol."""

    def __init__(self) -> None:
        self._tables: dict[Op, dict[str, Op]] = {}

    def lookup(self, user: Op, reference: SymbolRef) -> Op | None:
        """What `reference` names, seen from the nearest module around `user`."""
        found = nearest_table(user)
        for name in reference.path:
            if found is None:
                return None
            if found not in self._tables:
                self._tables[found] = symbols(found)
            found = self._tables[found].get(name)
        return found


def symbol_references(root: Op) -> Iterator[SymbolRef]:
    """Every `@name` in the attributes of `root` and of the ops inside it.

    The order is MLIR's: a region's own ops, and then the regions inside them, from the last to the first.
    """
    pending = [[root]]
    while pending:
        for op in pending.pop():
            for _, attribute in sorted(op.attrs.items()):
                yield from _references(attribute)
            pending += [[inner for block in region.blocks for inner in block.ops] for region in op.regions]


def _references(attribute: Attribute) -> Iterator[SymbolRef]:
    if isinstance(attribute, SymbolRef):
        yield attribute
    elif isinstance(attribute, DictAttr):
        yield from _references(attribute.entries)
    elif isinstance(attribute, tuple):
        for item in attribute:
            yield from _references(item)


def unique_name(wish: str, taken: Container[str]) -> str:
    """`wish`, or else `wish_0`, `wish_1` and so on."""
    name, attempt = wish, 0
    while name in taken:
        name, attempt = f"{wish}_{attempt}", attempt + 1
    return name
