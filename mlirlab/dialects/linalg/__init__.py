"""Loop nests over whole tensors or buffers."""
