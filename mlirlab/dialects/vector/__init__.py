"""Vectors: a few elements in registers."""
