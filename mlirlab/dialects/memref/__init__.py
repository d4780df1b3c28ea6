"""Buffers: arrays in memory."""
