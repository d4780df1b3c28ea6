"""Tensors: arrays as values that never change."""
