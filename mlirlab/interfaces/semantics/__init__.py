"""What the `meaning.py` of each dialect is written with: run-time values, memory, and the protocol.

This package needs NumPy, so it is imported only when a program runs.
"""
