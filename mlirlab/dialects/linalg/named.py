"""The named ops, such as `linalg.matmul`: each is a row that gives its loops and its body."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from mlirlab.dialects.linalg import bodies
from mlirlab.dialects.linalg.structured import (
    OPERANDS,
    OPERANDS_GRAMMAR,
    RESULTS,
    define_structured,
    implement,
    rank_of,
    write_operands,
)
from mlirlab.interfaces.ods import MAP, array_of, maybe, require, tagged
from mlirlab.interfaces.ops import Structured
from mlirlab.ir import AffineMap, Op, OpaqueAttr, Property, attribute_text
from mlirlab.syntax.forms import IMPLIED, UPGRADE, Form
from mlirlab.syntax.printer import Printer
from mlirlab.syntax.reader import Draft

Maps = Callable[[Op], Sequence[AffineMap]]
CAST = {"cast": maybe(tagged("#linalg.type_fn", ["cast_signed", "cast_unsigned"]))}
OWN_MAPS = {"indexing_maps": maybe(array_of(MAP))}
KIND = {"kind": tagged("#linalg.elementwise_kind", list(bodies.ARITIES))}
GRAMMAR = (
    '["kind" "=" alias_use | flags] ["indexing_maps" "=" (array | alias_use)] properties attrs '
    f'{OPERANDS_GRAMMAR} attrs ["->" result_types]'
)


def einsum(loops: str, *operands: str) -> Maps:
    """Maps from letters: `einsum("mnk", "mk", "kn", "mn")` is a matrix product."""
    positions = [[loops.index(letter) for letter in letters] for letters in operands]
    maps = [AffineMap.projection(len(loops), each) for each in positions]
    return lambda _: maps


def pointwise(op: Op) -> list[AffineMap]:
    return [AffineMap.identity(rank_of(op.operands[-1]))] * len(op.operands)


def broadcasting_scalars(op: Op) -> list[AffineMap]:
    rank = rank_of(op.operands[-1])
    return [AffineMap.identity(rank) if rank_of(value) else AffineMap(rank, 0, ()) for value in op.operands]


def filling(op: Op) -> list[AffineMap]:
    rank = rank_of(op.operands[-1])
    return [AffineMap(rank, 0, ()), AffineMap.identity(rank)]


def named(
    name: str,
    arity: int | Callable[[Op], int],
    maps: Maps,
    recipe: bodies.Recipe,
    properties: Mapping[str, Property] | None = None,
) -> None:
    """Declare an op with `arity` inputs and one output. Loops that the output lacks are reductions."""
    properties = properties or {}

    def check(op: Op) -> None:
        for key, property in properties.items():
            fits = property.accepts(op.attrs[key]) if key in op.attrs else not property.required
            require(fits, op, f"requires attribute '{key}' to be {property.description}")
        count = arity if isinstance(arity, int) else arity(op)
        fits = (len(op.group("inputs")), len(op.group("outputs"))) == (count, 1)
        require(fits, op, f"expects {count} input(s) and one output")

    def read(draft: Draft, kind: Any, own_maps: Any, *parts: Any) -> Op:
        inherent, attrs, inputs, outputs, late_attrs, types = parts
        if isinstance(kind, list):  # after MLIR 22, it is written as `<exp>`
            kind = OpaqueAttr(f"#linalg.elementwise_kind<{','.join(kind)}>")
        attrs |= inherent | late_attrs
        attrs |= {key: value for key, value in (("kind", kind), ("indexing_maps", own_maps)) if value}
        op = draft.make(types or (), attrs, inputs=draft.typed(inputs), outputs=draft.typed(outputs))
        check(op)
        bodies.build(op, recipe)
        return op

    def write(printer: Printer, op: Op) -> str:
        shown = [key for key in ("kind", "indexing_maps") if key in properties and key in op.attrs]
        head = "".join(f" {key}={attribute_text(op.attrs[key])}" for key in shown) + printer.attrs(op, *shown)
        return head + write_operands(printer, op) + printer.arrow(op)

    form = Form(GRAMMAR, read, write)
    define_structured(name, form, operands=OPERANDS, results=RESULTS, properties=properties)

    @implement(name, check=check)
    def loops(op: Op) -> Structured:
        all_maps = (op.attrs.get("indexing_maps") if "indexing_maps" in properties else None) or maps(op)
        kept = all_maps[-1].positions if "kind" not in properties else range(all_maps[-1].dim_count)
        kinds = ["parallel" if loop in kept else "reduction" for loop in range(all_maps[-1].dim_count)]
        return Structured(op, op.uses("inputs"), op.uses("outputs"), all_maps, kinds)

    if "indexing_maps" in properties:
        IMPLIED.register(name)(lambda op: {"indexing_maps": tuple(maps(op))})

    @UPGRADE.register(name)
    def drop_implied(op: Op) -> None:
        """The generic form spells out the maps. They are kept only if they are not the usual ones."""
        op.attrs.pop("linalg.memoized_indexing_maps", None)
        has_usual_maps = op.operands and name != "linalg.contract"
        if has_usual_maps and "indexing_maps" in op.attrs and op.attrs["indexing_maps"] == tuple(maps(op)):
            del op.attrs["indexing_maps"]


def _kind(op: Op) -> str:
    return str(op.attrs["kind"].parameter)


named("linalg.fill", 1, filling, bodies.copy)
named("linalg.copy", 1, pointwise, bodies.copy, CAST)
for _name in bodies.UNARY:
    named(f"linalg.{_name}", 1, pointwise, bodies.function(_name))
for _name in ("add", "sub", "mul", "div", "powf"):
    named(f"linalg.{_name}", 2, pointwise, bodies.function(_name))
named("linalg.max", 2, pointwise, bodies.function("max_signed"))
named("linalg.min", 2, pointwise, bodies.function("min_signed"))
named("linalg.select", 3, pointwise, bodies.function("select"))
named("linalg.vecmat", 2, einsum("nk", "k", "kn", "n"), bodies.multiply_add)
named("linalg.batch_matvec", 2, einsum("bmk", "bmk", "bk", "bm"), bodies.multiply_add)
named("linalg.batch_vecmat", 2, einsum("bnk", "bk", "bkn", "bn"), bodies.multiply_add)
named("linalg.dot", 2, einsum("k", "k", "k", ""), bodies.multiply_add)
named("linalg.matvec", 2, einsum("mk", "mk", "k", "m"), bodies.multiply_add)
named("linalg.matmul", 2, einsum("mnk", "mk", "kn", "mn"), bodies.multiply_add, CAST | OWN_MAPS)
named("linalg.batch_matmul", 2, einsum("bmnk", "bmk", "bkn", "bmn"), bodies.multiply_add, CAST | OWN_MAPS)
named("linalg.contract", 2, pointwise, bodies.multiply_add, CAST | {"indexing_maps": array_of(MAP)})
named(
    "linalg.elementwise",
    lambda op: bodies.ARITIES[_kind(op)],
    pointwise,
    lambda body: body.apply(_kind(body.op), *body.inputs),
    KIND | OWN_MAPS,
)
