"""A worked solution for every exercise, in every variant. This folder is not in the package."""

import importlib
import pkgutil

from solutions.registry import SOLUTIONS, solve

__all__ = ["SOLUTIONS", "solve"]

for _module in pkgutil.iter_modules(__path__):
    if not _module.name.startswith("_"):
        importlib.import_module(f"{__name__}.{_module.name}")
