"""Tools for an engineer's own programs. They are built on the core, which does not need them."""
