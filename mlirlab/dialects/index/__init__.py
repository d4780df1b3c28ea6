"""Arithmetic on `index` alone. Each op has a twin in `arith`."""
