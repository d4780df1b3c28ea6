"""LoopLike nests over whole tensors or buffers."""
