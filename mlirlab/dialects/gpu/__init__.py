"""Kernels, and the launches that run them."""
