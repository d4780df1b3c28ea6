"""Transformations. Each returns a `Transformed` and leaves its input as it was."""
