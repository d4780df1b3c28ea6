"""Scripts that transform other IR."""
