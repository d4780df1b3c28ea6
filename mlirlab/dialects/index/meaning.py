"""Each `index` op computes what its twin in `arith` does."""

from mlirlab.dialects.arith.meaning import FUNCTIONS, compare_integers, constant
from mlirlab.dialects.index.ops import CASTS, PREDICATES, TWINS
from mlirlab.interfaces.semantics.elementwise import elementwise
from mlirlab.interfaces.semantics.protocol import prepares

for _name, _twin in (TWINS | CASTS).items():
    elementwise(f"index.{_name}", FUNCTIONS[_twin])
elementwise("index.cmp", lambda op: compare_integers(list(PREDICATES.values()).index(op.attrs["pred"]), op))
prepares("index.constant", elementwise=True)(constant)
