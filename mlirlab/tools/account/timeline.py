"""The memory timeline: a bar for each buffer while it is alive, as thick as its bytes."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping

from mlirlab.analysis.sizes import bytes_text
from mlirlab.diagrams.diagram import Diagram
from mlirlab.diagrams.folding import DEFAULT_SIZE, checked_size
from mlirlab.diagrams.graph import LINE_WIDTH, Graph, Line
from mlirlab.diagrams.index import Focus, Index, Part
from mlirlab.diagrams.palette import Tone
from mlirlab.ir import Module, Op, Use, count
from mlirlab.releases import Release
from mlirlab.tools.account.account import Account, Item, account
from mlirlab.tools.account.lifetimes import Lifetime, Lifetimes

WIDTH, THINNEST, THICKEST, LETTER = 380, 3, 26, 6.4
"""In points."""
TICKS = 6


def draw_memory(
    module: Module, *, focus: Focus = None, size: int = DEFAULT_SIZE, release: int | Release = 22
) -> Diagram:
    """Of the function that `focus` is in; with no focus, of the one that allocates the most."""
    found = account(module, release)
    return draw_timeline(Index(found.analysis.module).keys, found, _function_at(Index(module), focus), size)


def _function_at(index: Index, focus: Focus) -> str | None:
    part = index.find(focus)
    if part is None:
        return None
    op = part if isinstance(part, Op) else part.op if isinstance(part, Use) else part.owner
    return next((outer.attrs["sym_name"] for outer in op.ancestors() if "function_type" in outer.attrs), None)


def functions_by_bytes(account: Account) -> dict[str, Op]:
    weights: Counter[str | None] = Counter()
    for item in account.items:
        weights[item.function] += item.total.guess
    functions = [op for op in account.buffers.walk() if op.name == "func.func" and op.regions[0].blocks]
    functions.sort(key=lambda op: -weights[op.attrs["sym_name"]])
    return {op.attrs["sym_name"]: op for op in functions}


def draw_timeline(
    keys: Mapping[Part, str],
    account: Account,
    function: str | None = None,
    size: int = DEFAULT_SIZE,
    beside: Account | None = None,
) -> Diagram:
    """`keys` are those of the tensor program. Bars have the same scale as those of the account `beside`."""
    functions, graph = functions_by_bytes(account), Graph()
    if not functions:
        graph.node([Line("no function")], style="dashed")
        return graph.finish("The program has no function, so there is no timeline.")
    name = function if function in functions else next(iter(functions))
    lives = Lifetimes(account, functions[name])
    copied = {
        life for _, item in lives.copies for value in item.op.operands for life in lives.homes_of(value)
    }
    wanted = [life for life in lives.buffers if life.item or life in copied]
    largest = {*sorted(wanted, key=lambda life: -life.size.guess)[: checked_size(size)]}
    shown = [life for life in wanted if life in largest]
    scale = max(
        [1, *(life.size.guess for life in shown), *(item.size.guess for item in (beside or account).items)]
    )

    def x(time: float) -> float:
        return time * WIDTH / max(len(lives.ops), 1)

    def keys_of(item: Item | None) -> list[str]:
        return [keys[item.origin]] if item and item.origin in keys else []

    rows, bottom = {}, 12.0
    for life in shown:
        height = max(THINNEST, THICKEST * life.size.guess / scale)
        rows[life], bottom = bottom + max(height, 12) / 2, bottom + max(height, 12) + 5
        tone: Tone | None = "muted" if life.item is None else "copy" if life.item.copy else "write"
        graph.bar(x(life.first), x(life.last + 1), rows[life], height, keys_of(life.item), tone)
        label = _label(life)[:LINE_WIDTH]
        graph.pin(-10 - LETTER * len(label) / 2, rows[life], [Line(label, faint=True)], keys_of(life.item))
    for time, item in lives.copies:
        ends = [
            next((rows[life] for life in lives.homes_of(value) if life in rows), None)
            for value in item.op.operands
        ]
        if ends[0] is not None and ends[1] is not None:
            start = ends[0] - 12 if ends[0] == ends[1] else ends[0]
            graph.edge(
                graph.pin(x(time + 0.5), start), graph.pin(x(time + 0.5), ends[1]), "", keys_of(item), "copy"
            )
    for time in range(0, len(lives.ops), max(1, math.ceil(len(lives.ops) / TICKS))):
        if span := lives.ops[time].span:
            graph.pin(x(time + 0.5), bottom + 8, [Line(f"line {span.line}", faint=True)])
    time, peak = lives.peak()
    if peak.count:
        graph.edge(
            graph.pin(x(time + 0.2), 6),
            graph.pin(x(time + 0.2), bottom),
            tone="wrong",
            style="dashed",
            arrowhead="none",
        )
        graph.pin(x(time + 0.2), -3, [Line(f"peak: {peak.size}", bold=True)])
    text = f"@{name} has {count(len(wanted), 'buffer')} that it allocates or copies"
    text += f"; the peak is {peak.size}." if peak.count else "."
    if len(shown) < len(wanted) or not shown:
        rest = (
            f"⊞ {count(len(wanted) - len(shown), 'more buffer')}, none larger"
            if shown
            else "nothing is allocated or copied"
        )
        graph.pin(WIDTH / 2, bottom + 26, [Line(rest)])
    return graph.finish(f"Memory timeline. {text}")


def _label(life: Lifetime) -> str:
    size = f"{life.size} bytes" if life.size.number is None else bytes_text(life.size.number)
    name = f"{life.buffer!r}" if life.buffer.name else life.buffer.owner.name
    return f"{name[:22]}, {size}"
