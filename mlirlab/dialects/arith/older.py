"""MLIR 15 and 16 had one float maximum and one minimum. Both propagate NaN."""

from mlirlab.interfaces.ods import renamed

renamed("arith.maxf", "arith.maximumf", since=18)
renamed("arith.minf", "arith.minimumf", since=18)
