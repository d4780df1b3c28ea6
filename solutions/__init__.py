"""A worked solution for every exercise, in every variant. This folder is not in the package."""

from solutions import buffers, foundations, kernels, loops, tiles  # noqa: F401
from solutions.registry import SOLUTIONS, solve

__all__ = ["SOLUTIONS", "solve"]
