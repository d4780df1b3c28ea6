"""A real model."""

import re

from solutions.registry import solution


@solution("11-copied-bytes")
def copied_bytes(number: int, rows: int, columns: int) -> str:
    """Every matmul but the last works on a copy of the zeros."""
    return f"{number - 1} {(number - 1) * rows * columns * 4}"


@solution("11-own-fills")
def own_fills(starter: str) -> str:
    """No matmul then overwrites what another starts from."""
    fill = r"  %z\1 = linalg.fill ins(%zero : f32) outs(%empty : !y) -> !y"
    return re.sub(r"  %y([1-9])(.*)%zeros", rf"{fill}\n  %y\1\2%z\1", starter)
