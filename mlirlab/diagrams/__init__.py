"""Graphviz pictures of a program. They present what the IR and the analyses say, and decide nothing."""
