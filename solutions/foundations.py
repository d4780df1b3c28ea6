"""Reading MLIR, and dominance."""

from __future__ import annotations

from collections.abc import Sequence

from mlirlab.classroom.exercises.catalog.dominance import SHAPES
from solutions.registry import edited, moved, solution, values


@solution("01-old-values")
def old_values(a: int, b: int, base: str, at: int) -> str:
    """`%x` reads `%t`, which is still 1, and `%y` reads `%u`. Only a result built on `%u` has its insert."""
    result = [a if base == "%u" else 1, 2, 3]
    result[at] = 1 + a + b
    return str(result)


@solution("01-running-sum")
def running_sum(starter: str) -> str:
    """Each iteration must add to `%sum`, the value so far. After the loop, the last one is `%total`."""
    return edited(starter, {"addi %zero": "addi %sum", "muli %next": "muli %total"})


@solution("02-usable-values")
def usable_values(shape: str, names: Sequence[str]) -> str:
    """A value may be used in `^exit` if no path from the entry gets there without its block."""
    unavoidable = [(0, 3), (1, 2), (0, 1, 3), (3,)][SHAPES.index(shape)]
    return values(names[place] for place in unavoidable)


@solution("02-pass-it-along")
def pass_it_along(starter: str) -> str:
    """The constant moves to the entry, which dominates all. The path's own value is a block argument."""
    changes = {
        "%factor : i32\n  cf.br ^join": "%factor : i32\n  cf.br ^join(%product : i32)",
        "%extra : i32\n  cf.br ^join": "%extra : i32\n  cf.br ^join(%sum : i32)",
        "^join:": "^join(%v: i32):",
        "subi %product": "subi %v",
    }
    return moved(edited(starter, changes), "%factor =", before="cf.cond_br")


@solution("02-dominates")
def dominates() -> str:
    """Suppose that everything dominates everything, and strike out what some predecessor lacks."""
    return """\
def dominates(graph, a, b):
    above = {block: set(graph) for block in graph} | {"entry": {"entry"}}
    changed = True
    while changed:
        changed = False
        for block, targets in graph.items():
            for target in targets:
                left = above[target] & (above[block] | {target})
                changed |= left != above[target]
                above[target] = left
    return a in above[b]
"""
