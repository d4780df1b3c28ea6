"""The memory timeline: a bar for each buffer while it is alive, as thick as its bytes."""

import textwrap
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
from mlirlab.tools.account.account import Account, Item, Total, account
from mlirlab.tools.account.calls import function_of
from mlirlab.tools.account.lifetimes import Lifetime, Lifetimes

WIDTH, THINNEST, THICKEST, LETTER, LINE = 380, 3, 26, 8.1, 18.0
"""In points."""
NAMED = 12
"""How many of the buffers that are alive at the peak are listed."""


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
    function = function_of(part if isinstance(part, Op) else part.op if isinstance(part, Use) else part.owner)
    return function.attrs["sym_name"] if function else None


def functions_by_bytes(account: Account) -> dict[str, Op]:
    weights: Counter[str | None] = Counter()
    for item in account.items:
        weights[item.function] += item.total.guess
    functions = sorted(account.meter.calls.sites, key=lambda op: -weights[op.attrs["sym_name"]])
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
    time, peak = lives.peak()
    at_peak = set(lives.alive_at(time))
    ends = {item: [*item.op.operands, *item.op.results][:2] for _, item in lives.copies}
    copied = {life for values in ends.values() for value in values for life in lives.homes_of(value)}
    wanted = [life for life in lives.buffers if life.owned or life in copied]
    ranked = sorted(wanted, key=lambda life: (life not in at_peak, life not in copied, -life.size.guess))
    chosen = set(ranked[: checked_size(size)])
    shown = [life for life in wanted if life in chosen]
    scale = max(
        [1, *(life.size.guess for life in shown), *(item.size.guess for item in (beside or account).items)]
    )

    def x(time: float) -> float:
        return time * WIDTH / max(len(lives.ops), 1)

    def keys_of(item: Item | None) -> list[str]:
        return [keys[item.origin]] if item and item.origin in keys else []

    def name_row(y: float, label: Line, item: Item | None = None) -> None:
        graph.pin(-10 - LETTER * len(label.text) / 2, y, [label], keys_of(item))

    rows, bottom = {}, LINE
    for life in shown:
        height = max(THINNEST, THICKEST * life.size.guess / scale)
        rows[life], bottom = bottom + max(height, LINE) / 2, bottom + max(height, LINE) + 4
        tone: Tone = "muted" if not life.owned else "copy" if life.item and life.item.copy else "write"
        graph.bar(x(life.first), x(life.last + 1), rows[life], height, keys_of(life.item), tone)
        amount = f"{life.size} bytes" if life.size.number is None else bytes_text(life.size.number)
        name_of_buffer = _name(life) if len(_name(life)) <= 22 else f"{_name(life)[:21]}…"
        label = f"{name_of_buffer}, {amount}"[:LINE_WIDTH]
        name_row(rows[life], Line(label, faint=life not in at_peak, bold=life in at_peak), life.item)
    others = bottom + LINE / 2
    if len(shown) < len(wanted):
        name_row(others, Line(f"⊞ {count(len(wanted) - len(shown), 'more buffer')}", faint=True))
        graph.bar(0, WIDTH, others, THINNEST, [], "muted")
        bottom += LINE
    for moment, item in lives.copies:
        source, target = (
            next((rows[life] for life in lives.homes_of(value) if life in rows), others)
            for value in ends[item]
        )
        if source == target:
            source -= LINE
        across = x(moment + 0.5)
        graph.edge(graph.pin(across, source), graph.pin(across, target), "", keys_of(item), "copy")
    free = -WIDTH
    for moment, op in enumerate(lives.ops):
        if op.span and x(moment) >= free:
            graph.pin(x(moment + 0.5), bottom + LINE / 2, [Line(f"line {op.span.line}", faint=True)])
            free = int(x(moment) + LETTER * len(f"line {op.span.line}    "))
    text = f"@{name} has {count(len(wanted), 'buffer')} that it allocates or copies."
    if peak.count:
        across = x(time + 0.2)
        line = {"style": "dashed", "arrowhead": "none"}
        graph.edge(graph.pin(across, LINE / 2), graph.pin(across, bottom), "", (), "focus", **line)
        graph.pin(across, -3, [Line(f"peak: {peak.size}", bold=True)])
        alive = [_name(life) for life in ranked[: min(len(at_peak), NAMED)]]
        if peak.count > len(alive):
            alive.append(f"and {peak.count - len(alive)} more")
        below = f"Alive at the peak: {', '.join(alive)}."
        text += f" The peak is {peak.size}. {below}"
    else:
        below = "Nothing is allocated." if shown else "Nothing is allocated or copied."
    lines = [Line(line) for line in textwrap.wrap(below, LINE_WIDTH, break_on_hyphens=False)]
    graph.pin(WIDTH / 2, bottom + LINE * (1.5 + len(lines) / 2), lines)
    return graph.finish(f"Memory timeline. {text}")


def alive_at_peak(account: Account, function: str | None = None) -> list[str]:
    """A line for each buffer, the largest first. The function is the one that `draw_timeline` shows."""
    functions, lines = functions_by_bytes(account), []
    if not functions:
        return []
    lives = Lifetimes(account, functions[function if function in functions else next(iter(functions))])
    time, _ = lives.peak()
    for life in lives.alive_at(time):
        place = f", {life.item.place}" if life.item else ""
        lines.append(f"{_name(life)}: {Total.of([life.size]).size}{place}")
    for moment, size in lives.briefly:
        if moment == time and size.factor:
            lines.append(f"inside the call: {Total.of([size]).size}")
    return lines


def _name(life: Lifetime) -> str:
    """What the program on tensors calls it."""
    if life.item is None:
        return repr(life.buffer) if life.buffer.name else life.buffer.owner.name
    if life.item.copy and life.item.copy.keeps_contents:
        return f"copy of {life.item.copy.value!r}"
    return repr(life.item.origin.results[0]) if life.item.origin.results else life.item.origin.name
