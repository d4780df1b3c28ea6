"""Control flow as jumps between blocks."""
