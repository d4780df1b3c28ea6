"""mlirlab: see how MLIR's tensor compiler reasons.

`__init__.pyi` lists the public names. Each is imported on first use, so that reading and printing a
file does not wait for NumPy or Graphviz. This file also ties the layers together.
"""

import lazy_loader

from mlirlab import former

former.install()

from mlirlab import dialects, ir, syntax  # noqa: E402

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

ir.Interface.load_job = dialects.load
ir.Op.printer = syntax.print_op
