"""mlirlab: see how MLIR's tensor compiler reasons.

`__init__.pyi` lists the public names. Each is imported on first use, so that reading and printing a
file does not wait for NumPy or Graphviz.
"""

import lazy_loader

from mlirlab import dialects  # noqa: F401 (this declares the ops)

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
