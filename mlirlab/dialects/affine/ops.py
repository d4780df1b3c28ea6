"""Index arithmetic. The operands of an op with a map are the map's dimensions, and then its symbols."""

from typing import Any

from mlirlab.dialects.affine import loops as loops
from mlirlab.dialects.affine.access import with_values
from mlirlab.interfaces.ods import AN_INDEX, INDICES, MAP, define, flag, maybe, mixed, require
from mlirlab.interfaces.ops import VERIFY, always
from mlirlab.interfaces.traps import TRAPS
from mlirlab.interfaces.value_bounds import FORMULA, Formula
from mlirlab.ir import INDEX, AffineMap, Const, Op, Trait
from mlirlab.syntax.forms import Form
from mlirlab.syntax.printer import Printer
from mlirlab.syntax.reader import Draft


def read(draft: Draft, map: Any, dims: Any, symbols: Any, attrs: Any) -> Op:
    if not isinstance(map, AffineMap):
        raise draft.error("expected an affine map")
    if draft.name == "affine.apply" and len(dims) != map.dim_count:
        raise draft.error("dimension or symbol index mismatch")
    return draft.finish(draft.uses([*dims, *(symbols or [])]), [INDEX], attrs | {"map": map})


def write(printer: Printer, op: Op) -> str:
    map = op.attrs["map"]
    if printer.is_brief:  # as in the subscripts of `affine.load`
        return f" ({', '.join(with_values(printer, map, op.operands))}){printer.attrs(op, 'map')}"
    dims, symbols = op.operands[: map.dim_count], op.operands[map.dim_count :]
    brackets = f"[{printer.values(symbols)}]" if symbols else ""
    return f" {map}({printer.values(dims)}){brackets}{printer.attrs(op, 'map')}"


FORM = Form('(affine_map | alias_use) "(" values ")" ["[" values "]"] attrs', read, write)

for name, operands in (("apply", "mapOperands"), ("min", "operands"), ("max", "operands")):
    define(
        f"affine.{name}",
        FORM,
        operands={operands: INDICES},
        results={"result": AN_INDEX},
        properties={"map": MAP},
        traits=[Trait.PURE],
    )


@TRAPS.register("affine.apply", "affine.min", "affine.max")
def may_divide_badly(op: Op) -> bool:
    divisors = [divisor for result in op.attrs["map"].results for divisor in result.divisors()]
    return not all(isinstance(divisor, Const) and divisor.value > 0 for divisor in divisors)


@VERIFY.register("affine.apply", "affine.min", "affine.max")
def verify(op: Op) -> None:
    map = op.attrs["map"]
    fits = len(op.operands) == map.dim_count + map.symbol_count
    require(fits, op, "operand count and affine map dimension and symbol count must match")
    require(map.results, op, "affine map expect at least one result")
    require(op.name != "affine.apply" or len(map.results) == 1, op, "mapping must produce one value")


FORMULA.register("affine.apply")(lambda op: Formula(op.attrs["map"]))
FORMULA.register("affine.min")(lambda op: Formula(op.attrs["map"], min))
FORMULA.register("affine.max")(lambda op: Formula(op.attrs["map"], max))


# From several indices to one and back. The basis lists the sizes, and may leave out the outermost.


define(
    "affine.linearize_index",
    "{{$disjoint}} [$multi_index] by (entries($dynamic_basis)) attr-dict : type($linear_index)",
    operands={"multi_index": INDICES, "dynamic_basis": mixed("static_basis")},
    results={"linear_index": AN_INDEX},
    properties={"disjoint": maybe(flag("disjoint"), default=False)},  # MLIR writes `disjoint = false`
    traits=[Trait.PURE],
)
define(
    "affine.delinearize_index",
    "$linear_index into (entries($dynamic_basis)) attr-dict : type($multi_index)",
    operands={"linear_index": AN_INDEX, "dynamic_basis": mixed("static_basis")},
    results={"multi_index": INDICES},
    traits=[Trait.PURE],
)


TRAPS.register("affine.linearize_index", "affine.delinearize_index")(always(True))


@VERIFY.register("affine.linearize_index", "affine.delinearize_index")
def verify_basis(op: Op) -> None:
    basis, splits = op.mixed("dynamic_basis"), op.name == "affine.delinearize_index"
    spare = len(op.results if splits else op.group("multi_index")) - len(basis)
    require(spare in (0, 1), op, "should have an index for each basis element and up to one extra index")
    positive = all(size > 0 for size in basis if isinstance(size, int))
    require(positive or not splits, op, "no basis element may be statically non-positive")
