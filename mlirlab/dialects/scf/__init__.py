"""Structured control flow: loops and branches with regions."""
