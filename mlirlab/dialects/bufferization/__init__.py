"""The border between tensors and buffers."""
