"""Programs that try arithmetic ops on each operand that a pattern may look for. Every result is returned."""

import random
from collections.abc import Sequence

GROUPS = [
    *("addi subi", "muli xori", "andi ori", "divsi divui", "remsi remui", "floordivsi ceildivsi"),
    *("shli shrsi shrui", "minsi maxsi minui maxui", "addf subf", "mulf divf", "maximumf minimumf"),
]
"""The ops of a group share a program."""


def arithmetic_program(names: Sequence[str], rng: random.Random) -> str:
    is_float = names[0].endswith("f")
    type = "f32" if is_float else "i32"
    constants = {number: f"%c{number}" for number in (0, 1, 2, 4, 8, -1, rng.choice([3, 5, 6, 7, 12]))}
    lines = [
        f"{name} = arith.constant {float(n) if is_float else n} : {type}" for n, name in constants.items()
    ]
    results: list[str] = []

    def compute(name: str, left: str, right: str) -> str:
        results.append(f"%v{len(results)}")
        lines.append(f"{results[-1]} = arith.{name} {left}, {right} : {type}")
        return results[-1]

    for name in names:
        divides, shifts = "div" in name or "rem" in name, name.startswith("sh")
        unsafe = 0 if divides and not is_float else -1 if shifts else None
        usable = [constant for number, constant in constants.items() if number != unsafe]
        for right in [*usable, "%x", "%y"]:
            compute(name, "%x", right)
        for left in "%c0", "%c1", "%c2":
            compute(name, left, "%y")
        compute(name, rng.choice(usable), rng.choice(usable))
        for other in name, rng.choice(names):
            first = rng.choice(usable)
            compute(other, compute(name, "%x", first), rng.choice(usable))
            compute(other, compute(name, "%x", "%y"), "%y")
    types = ", ".join([type] * len(results))
    head = f"func.func @main(%x: {type}, %y: {type}) -> ({types}) {{"
    return "\n".join([head, *lines, f"return {', '.join(results)} : {types}", "}"])
