"""A model's global state. Older exports from PyTorch declare a random seed with it."""
