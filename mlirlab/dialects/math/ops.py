"""Functions of one float."""

from mlirlab.dialects.arith.ops import unary

for name in ("absf", "exp", "log", "sqrt", "rsqrt", "tanh"):
    unary(f"math.{name}")
